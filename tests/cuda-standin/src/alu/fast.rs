//! The common instructions, as loops over whole rows that the compiler turns into vector code.

use std::sync::Arc;

use super::Operation;
use super::integer::permute;
use crate::ptx::{Operands, Slot};
use crate::simd::{LANES, Mask, Row, Unit};

pub struct Fast {
    pub operation: Operation,
    pub rows_written: usize,
}

/// A type that a lane of one or two rows holds.
trait Lane: Copy {
    const ROWS: usize;
    fn from_halves(low: u32, high: u32) -> Self;
    fn to_register(self) -> u64;
}

macro_rules! lane_types {
    ($($kind:ty: $rows:literal, |$bits:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        impl Lane for $kind {
            const ROWS: usize = $rows;

            #[inline(always)]
            fn from_halves(low: u32, high: u32) -> Self {
                let $bits = u64::from(low) | u64::from(high) << 32;
                $from
            }

            #[inline(always)]
            fn to_register(self) -> u64 {
                let $value = self;
                $to
            }
        }
    )*};
}

lane_types! {
    bool: 1, |bits| bits as u32 != 0, |value| value.into();
    u16: 1, |bits| bits as u16, |value| value.into();
    i16: 1, |bits| bits as i16, |value| value as u64;
    u32: 1, |bits| bits as u32, |value| value.into();
    i32: 1, |bits| bits as i32, |value| value as u64;
    f32: 1, |bits| f32::from_bits(bits as u32), |value| value.to_bits().into();
    u64: 2, |bits| bits, |value| value;
    i64: 2, |bits| bits as i64, |value| value as u64;
    f64: 2, |bits| f64::from_bits(bits), |value| value.to_bits();
}

#[inline(always)]
fn lane_of<T: Lane>(rows: &[Row], slot: Slot, lane: usize) -> T {
    T::from_halves(rows[slot.low as usize][lane], if T::ROWS == 2 { rows[slot.high as usize][lane] } else { 0 })
}

fn vectorise<T: Lane>(result: impl Fn(&[Row], &[Slot; 5], usize) -> T + Copy + Send + Sync + 'static) -> Fast {
    let unit = Unit::widest();
    let operation = move |rows: &mut [Row], operands: &Operands, mask: Mask| {
        unit.run(
            #[inline(always)]
            move || {
                let (mut low, mut high) = (Row::default(), Row::default());
                for lane in 0..LANES {
                    let register = result(rows, &operands.inputs, lane).to_register();
                    (low[lane], high[lane]) = (register as u32, (register >> 32) as u32);
                }
                rows[operands.outputs[0].low as usize].assign(&low, mask);
                if T::ROWS == 2 {
                    rows[operands.outputs[0].high as usize].assign(&high, mask);
                }
            },
        );
    };
    Fast { operation: Arc::new(operation), rows_written: T::ROWS }
}

/// Each entry gives opcodes, and what they compute for one lane from their inputs in order.
macro_rules! table {
    ($($($opcode:literal)|+ => ($($input:ident: $kind:ty),+) $result:expr;)*) => {
        #[cfg(test)]
        const OPCODES: &[&str] = &[$($($opcode),+),*];

        pub fn find(opcode: &str) -> Option<Fast> {
            Some(match opcode {
                $($($opcode)|+ => vectorise(#[inline(always)] |rows, &[$($input),+, ..], lane| {
                    $(let $input: $kind = lane_of(rows, $input, lane);)+
                    $result
                }),)*
                _ => return None,
            })
        }
    };
}

table! {
    "mov.b32" | "mov.u32" | "mov.s32" | "mov.f32" | "mov.b16" | "mov.u16" | "mov.pred" | "cvt.u32.u64" => (x: u32) x;
    "mov.b64" | "mov.u64" | "mov.s64" | "mov.f64" => (x: u64) x;
    "selp.b32" | "selp.u32" | "selp.s32" | "selp.f32" | "selp.b16" | "selp.u16" =>
        (x: u32, y: u32, first: bool) if first { x } else { y };
    "selp.b64" | "selp.u64" | "selp.s64" | "selp.f64" => (x: u64, y: u64, first: bool) if first { x } else { y };

    "and.b32" | "and.b16" | "and.pred" => (x: u32, y: u32) x & y;
    "or.b32" | "or.b16" | "or.pred" => (x: u32, y: u32) x | y;
    "xor.b32" | "xor.b16" | "xor.pred" => (x: u32, y: u32) x ^ y;
    "not.b32" => (x: u32) !x;
    "not.pred" => (x: u32) !x & 1;
    "and.b64" => (x: u64, y: u64) x & y;
    "or.b64" => (x: u64, y: u64) x | y;
    "shl.b32" | "shl.b16" => (x: u32, shift: u32) x.unbounded_shl(shift);
    "shr.u32" => (x: u32, shift: u32) x.unbounded_shr(shift);
    "shr.u16" => (x: u16, shift: u32) u32::from(x).unbounded_shr(shift);
    "shr.s32" => (x: i32, shift: u32) x >> shift.min(31);
    "shl.b64" => (x: u64, shift: u32) x.unbounded_shl(shift);
    "shr.u64" => (x: u64, shift: u32) x.unbounded_shr(shift);
    "shr.s64" => (x: i64, shift: u32) x >> shift.min(63);
    "brev.b32" => (x: u32) x.reverse_bits();
    "popc.b32" => (x: u32) x.count_ones();
    "clz.b32" => (x: u32) x.leading_zeros();
    "prmt.b32" => (x: u32, y: u32, selectors: u32) permute(x, y, selectors);
    "bfe.u32" => (x: u32, start: u32, len: u32) x.unbounded_shr(start & 0xff) & !u32::MAX.unbounded_shl(len & 0xff);
    "bfi.b32" => (field: u32, base: u32, start: u32, len: u32) {
        let mask = (!u32::MAX.unbounded_shl(len & 0xff)).unbounded_shl(start & 0xff);
        base & !mask | field.unbounded_shl(start & 0xff) & mask
    };
    "shf.r.wrap.b32" => (low: u32, high: u32, shift: u32) low >> (shift % 32) | high.unbounded_shl(32 - shift % 32);
    "pack.b16" => (x: u16, y: u16) u32::from(x) | u32::from(y) << 16;

    "add.s32" | "add.u32" | "add.s16" => (x: u32, y: u32) x.wrapping_add(y);
    "sub.s32" | "sub.u32" | "sub.s16" => (x: u32, y: u32) x.wrapping_sub(y);
    "neg.s32" => (x: u32) x.wrapping_neg();
    "abs.s32" => (x: i32) x.wrapping_abs();
    "mul.lo.s32" | "mul.lo.u32" | "mul.lo.s16" => (x: u32, y: u32) x.wrapping_mul(y);
    "mad.lo.s32" | "mad.lo.u32" => (x: u32, y: u32, z: u32) x.wrapping_mul(y).wrapping_add(z);
    "mul.hi.u32" => (x: u32, y: u32) ((u64::from(x) * u64::from(y)) >> 32) as u32;
    "mul.hi.s32" => (x: i32, y: i32) ((i64::from(x) * i64::from(y)) >> 32) as i32;
    "mul.wide.u16" => (x: u16, y: u16) u32::from(x) * u32::from(y);
    "mul.wide.u32" => (x: u32, y: u32) u64::from(x) * u64::from(y);
    "mul.wide.s32" => (x: i32, y: i32) i64::from(x) * i64::from(y);
    "div.u32" => (x: u32, y: u32) x.checked_div(y).unwrap_or(u32::MAX);
    "rem.u32" => (x: u32, y: u32) x.checked_rem(y).unwrap_or(u32::MAX);
    "div.s32" => (x: i32, y: i32) if y == 0 { -1 } else { x.wrapping_div(y) };
    "rem.s32" => (x: i32, y: i32) if y == 0 { -1 } else { x.wrapping_rem(y) };
    "min.s32" => (x: i32, y: i32) x.min(y);
    "max.s32" => (x: i32, y: i32) x.max(y);
    "min.u32" => (x: u32, y: u32) x.min(y);
    "max.u32" => (x: u32, y: u32) x.max(y);
    "max.u16" => (x: u16, y: u16) x.max(y);
    "add.s64" | "add.u64" => (x: u64, y: u64) x.wrapping_add(y);
    "sub.s64" | "sub.u64" => (x: u64, y: u64) x.wrapping_sub(y);
    "mul.lo.s64" | "mul.lo.u64" => (x: u64, y: u64) x.wrapping_mul(y);

    "add.f32" | "add.rn.f32" => (x: f32, y: f32) x + y;
    "sub.f32" | "sub.rn.f32" => (x: f32, y: f32) x - y;
    "mul.f32" | "mul.rn.f32" => (x: f32, y: f32) x * y;
    "fma.rn.f32" => (x: f32, y: f32, z: f32) x.mul_add(y, z);
    "div.rn.f32" | "div.approx.f32" | "div.full.f32" => (x: f32, y: f32) x / y;
    "rcp.rn.f32" | "rcp.approx.f32" => (x: f32) x.recip();
    "sqrt.rn.f32" | "sqrt.approx.f32" => (x: f32) x.sqrt();
    "sin.approx.f32" => (x: f32) f64::from(x).sin() as f32;
    "cos.approx.f32" => (x: f32) f64::from(x).cos() as f32;
    "neg.f32" => (x: f32) -x;
    "abs.f32" => (x: f32) x.abs();
    "min.f32" => (x: f32, y: f32) if x == y { f32::from_bits(x.to_bits() | y.to_bits()) } else { x.min(y) };
    "max.f32" => (x: f32, y: f32) if x == y { f32::from_bits(x.to_bits() & y.to_bits()) } else { x.max(y) };
    "add.f64" | "add.rn.f64" => (x: f64, y: f64) x + y;
    "sub.f64" | "sub.rn.f64" => (x: f64, y: f64) x - y;
    "mul.f64" | "mul.rn.f64" => (x: f64, y: f64) x * y;
    "fma.rn.f64" => (x: f64, y: f64, z: f64) x.mul_add(y, z);

    "cvt.u32.u16" | "cvt.u16.u32" => (x: u16) x;
    "cvt.s32.s16" => (x: i16) x;
    "cvt.u64.u32" => (x: u32) u64::from(x);
    "cvt.s64.s32" => (x: i32) i64::from(x);
    "cvt.rn.f32.s32" => (x: i32) x as f32;
    "cvt.rn.f32.u32" => (x: u32) x as f32;
    "cvt.rn.f32.u16" => (x: u16) f32::from(x);
    "cvt.rn.f64.s32" => (x: i32) f64::from(x);
    "cvt.rn.f32.f64" => (x: f64) x as f32;
    "cvt.f64.f32" => (x: f32) f64::from(x);
    "cvt.rzi.s32.f32" => (x: f32) x as i32;
    "cvt.rzi.u32.f32" => (x: f32) x as u32;
    "cvt.rni.s32.f32" => (x: f32) x.round_ties_even() as i32;
    "cvt.rpi.u32.f32" => (x: f32) x.ceil() as u32;
    "cvt.rni.f32.f32" => (x: f32) x.round_ties_even();
    "cvt.rpi.f32.f32" => (x: f32) x.ceil();
    "cvt.rmi.f32.f32" => (x: f32) x.floor();

    "setp.eq.s32" | "setp.eq.u32" | "setp.eq.b32" => (x: u32, y: u32) x == y;
    "setp.ne.s32" | "setp.ne.u32" | "setp.ne.b32" => (x: u32, y: u32) x != y;
    "setp.lt.s32" => (x: i32, y: i32) x < y;
    "setp.le.s32" => (x: i32, y: i32) x <= y;
    "setp.gt.s32" => (x: i32, y: i32) x > y;
    "setp.ge.s32" => (x: i32, y: i32) x >= y;
    "setp.lt.u32" => (x: u32, y: u32) x < y;
    "setp.le.u32" => (x: u32, y: u32) x <= y;
    "setp.gt.u32" => (x: u32, y: u32) x > y;
    "setp.ge.u32" => (x: u32, y: u32) x >= y;
    "setp.eq.s16" => (x: u16, y: u16) x == y;
    "setp.ne.s16" => (x: u16, y: u16) x != y;
    "setp.eq.s64" => (x: u64, y: u64) x == y;
    "setp.ne.s64" => (x: u64, y: u64) x != y;
    "setp.lt.u64" => (x: u64, y: u64) x < y;
    "setp.eq.f32" => (x: f32, y: f32) x == y;
    "setp.neu.f32" => (x: f32, y: f32) x != y;
    "setp.lt.f32" => (x: f32, y: f32) x < y;
    "setp.le.f32" => (x: f32, y: f32) x <= y;
    "setp.gt.f32" => (x: f32, y: f32) x > y;
    "setp.ge.f32" => (x: f32, y: f32) x >= y;
    "setp.ltu.f32" => (x: f32, y: f32) (x < y) | x.is_nan() | y.is_nan();
    "setp.leu.f32" => (x: f32, y: f32) (x <= y) | x.is_nan() | y.is_nan();
    "setp.gtu.f32" => (x: f32, y: f32) (x > y) | x.is_nan() | y.is_nan();
    "setp.geu.f32" => (x: f32, y: f32) (x >= y) | x.is_nan() | y.is_nan();
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::alu::rounding::widen;
    use crate::alu::{general, read};
    use crate::ptx::{Opcode, Type};

    /// Random bits, small numbers, floats near one and edge cases, in equal parts.
    fn awkward_value(state: &mut u64) -> u32 {
        const EDGES: [u32; 8] = [0, 1, 0x8000_0000, 0xffff_ffff, 0x7f80_0000, 0x7fc0_0000, 0x7f7f_ffff, 0x3f00_0000];
        *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let bits = (*state >> 28) as u32;
        [bits, bits % 70, bits & 0x81ff_ffff | 0x3e00_0000, EDGES[bits as usize % 8]][(*state >> 62) as usize]
    }

    #[test]
    fn fast_forms_agree_with_general_ones() {
        let slot = |index: u32| Slot { low: 2 * index, high: 2 * index + 1 };
        let mut state = 1;
        for &text in OPCODES {
            let (fast, general, opcode) = (find(text).unwrap(), general(text).unwrap(), Opcode::new(text));
            let kind = match opcode.name {
                "setp" | "pack" => Type::Unsigned(32),
                _ if text.contains("wide") => Type::Unsigned(2 * opcode.types[0].bits()),
                _ => opcode.types[0],
            };
            // Inputs that an instruction lacks are zero, and the general forms rely on that.
            let inputs = match opcode.name {
                "bfi" => 4,
                "mad" | "fma" | "selp" | "prmt" | "bfe" | "shf" => 3,
                _ => 2,
            };
            let operands = Operands { inputs: [0, 1, 2, 3, 4].map(slot), outputs: [5, 6, 6, 6].map(slot) };
            for round in 0..200 {
                let mut rows = [Row::default(); 14];
                rows[..2 * inputs].fill_with(|| Row::from_fn(|_| awkward_value(&mut state)));
                if opcode.name == "selp" {
                    rows[5] = Row::default();
                }
                let (mut expected, mask) = (rows, if round % 2 == 0 { Mask::MAX } else { awkward_value(&mut state) });
                (fast.operation)(&mut rows, &operands, mask);
                general(&mut expected, &operands, mask);
                for lane in 0..LANES {
                    let [got, wanted] = [&rows, &expected].map(|rows| kind.extend(read(rows, slot(5), lane)));
                    let both_nan = kind.is_float() && widen(got, kind).is_nan() && widen(wanted, kind).is_nan();
                    let given = [0, 1, 2].map(|input| read(&rows, slot(input), lane));
                    assert!(got == wanted || both_nan, "{text} of {given:x?}: {got:x}, not {wanted:x}");
                }
            }
        }
    }
}
