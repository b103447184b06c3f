//! The general form of float arithmetic, and of conversions.

use super::rounding::{Exact, Rounding, flush, widen};
use super::{Scalar, single};
use crate::ptx::{Opcode, Type};

/// The modifiers that say how a float result is made.
#[derive(Clone, Copy)]
struct Modifiers {
    rounding: Rounding,
    flush: bool,
    saturate: bool,
}

impl Modifiers {
    fn take(opcode: &mut Opcode) -> Self {
        let rounding = opcode.choose(&Rounding::TO_FLOAT).unwrap_or(Rounding::Nearest);
        Self { rounding, flush: opcode.take("ftz"), saturate: opcode.take("sat") }
    }

    fn read(self, register: u64, kind: Type) -> f64 {
        widen(flush(register, kind, self.flush), kind)
    }

    fn finish(self, result: Exact, kind: Type) -> u64 {
        let bits = flush(result.round(kind, self.rounding), kind, self.flush);
        if !self.saturate {
            return bits;
        }
        let value = widen(bits, kind);
        Exact::from(if value > 0.0 { value.min(1.0) } else { 0.0 }).round(kind, self.rounding)
    }
}

pub fn build(opcode: &mut Opcode, kind: Type) -> Option<Scalar> {
    let modifiers = Modifiers::take(opcode);
    opcode.ignore(&["approx", "full"]);
    let compute: fn([f64; 3], Rounding) -> Exact = match opcode.name {
        "add" => |[left, right, _], rounding| Exact::fused(left, 1.0, right, rounding),
        "sub" => |[left, right, _], rounding| Exact::fused(left, 1.0, -right, rounding),
        "mul" => |[left, right, _], rounding| Exact::fused(left, right, 0f64.copysign(left * right), rounding),
        "fma" | "mad" => |[left, right, addend], rounding| Exact::fused(left, right, addend, rounding),
        "div" => |[left, right, _], _| quotient(left, right),
        "rcp" => |[value, ..], _| quotient(1.0, value),
        "sqrt" => {
            |[value, ..], _| Exact { nearest: value.sqrt(), residual: value.sqrt().mul_add(-value.sqrt(), value) }
        }
        "rsqrt" => |[value, ..], _| value.sqrt().recip().into(),
        "sin" => |[value, ..], _| value.sin().into(),
        "cos" => |[value, ..], _| value.cos().into(),
        "ex2" => |[value, ..], _| value.exp2().into(),
        "lg2" => |[value, ..], _| value.log2().into(),
        "abs" => |[value, ..], _| value.abs().into(),
        "neg" => |[value, ..], _| (-value).into(),
        "copysign" => |[sign, magnitude, _], _| magnitude.copysign(sign).into(),
        "min" => {
            |[left, right, _], _| if left == right && left.is_sign_negative() { left } else { right.min(left) }.into()
        }
        "max" => {
            |[left, right, _], _| if left == right && left.is_sign_positive() { left } else { right.max(left) }.into()
        }
        _ => return None,
    };
    Some(single(move |[first, second, third, _]| {
        let values = [first, second, third].map(|register| modifiers.read(register, kind));
        modifiers.finish(compute(values, modifiers.rounding), kind)
    }))
}

fn quotient(dividend: f64, divisor: f64) -> Exact {
    let nearest = dividend / divisor;
    if dividend.is_finite() && divisor.is_finite() && divisor != 0.0 {
        Exact::of_finite(nearest, nearest.mul_add(-divisor, dividend) * divisor.signum())
    } else {
        nearest.into()
    }
}

pub fn convert(opcode: &mut Opcode, to: Type, from: Type) -> Option<Scalar> {
    let modifiers = Modifiers::take(opcode);
    let whole = opcode.choose(&Rounding::TO_INTEGER);
    Some(match (to.is_float(), from.is_float()) {
        (false, false) if modifiers.saturate => single(move |[value, ..]| to.saturate(from.integer(value)) as u64),
        (false, false) => single(move |[value, ..]| to.extend(from.extend(value))),
        (false, true) => {
            let whole = whole?;
            single(move |[value, ..]| to.saturate(whole.to_integer(modifiers.read(value, from)) as i128) as u64)
        }
        (true, false) => single(move |[value, ..]| {
            let value = from.integer(value);
            let nearest = value as f64;
            modifiers.finish(Exact { nearest, residual: (value - nearest as i128) as f64 }, to)
        }),
        (true, true) => single(move |[value, ..]| {
            let value = modifiers.read(value, from);
            modifiers.finish(whole.map_or(value, |whole| whole.to_integer(value)).into(), to)
        }),
    })
}
