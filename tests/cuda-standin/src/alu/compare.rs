//! The general form of comparisons.

use super::rounding::{flush, widen};
use super::{Scalar, single};
use crate::ptx::{Opcode, Type};

// A comparison is the set of outcomes for which it holds.
const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

const COMPARISONS: [(&str, u8); 18] = [
    ("eq", EQUAL),
    ("ne", LESS | GREATER),
    ("lt", LESS),
    ("le", LESS | EQUAL),
    ("gt", GREATER),
    ("ge", GREATER | EQUAL),
    ("lo", LESS),
    ("ls", LESS | EQUAL),
    ("hi", GREATER),
    ("hs", GREATER | EQUAL),
    ("equ", EQUAL | UNORDERED),
    ("neu", !EQUAL),
    ("ltu", LESS | UNORDERED),
    ("leu", !GREATER),
    ("gtu", GREATER | UNORDERED),
    ("geu", !LESS),
    ("num", !UNORDERED),
    ("nan", UNORDERED),
];

pub fn build(opcode: &mut Opcode) -> Option<Scalar> {
    let (result, kind) = (*opcode.types.first()?, *opcode.types.last()?);
    let flushes = opcode.take("ftz");
    let outcome = move |left: u64, right: u64| {
        let order = if kind.is_float() {
            widen(flush(left, kind, flushes), kind).partial_cmp(&widen(flush(right, kind, flushes), kind))
        } else {
            Some(kind.integer(left).cmp(&kind.integer(right)))
        };
        order.map_or(UNORDERED, |order| [LESS, EQUAL, GREATER][(order as i8 + 1) as usize])
    };
    let truth = match (opcode.name, result) {
        ("testp", _) => return classify(opcode, kind),
        ("slct", _) => {
            return Some(single(
                move |[chosen, other, selector, _]| {
                    if outcome(selector, 0) & (GREATER | EQUAL) != 0 { chosen } else { other }
                },
            ));
        }
        ("setp", _) => 1,
        (_, Type::Float(32)) => 1f32.to_bits().into(),
        (_, Type::Float(_)) => return None,
        _ => u64::MAX,
    };
    let comparison = opcode.choose(&COMPARISONS)?;
    let combine = opcode.choose::<fn(bool, bool) -> bool>(&[
        ("and", |holds, other| holds & other),
        ("or", |holds, other| holds | other),
        ("xor", |holds, other| holds ^ other),
    ]);
    Some(Box::new(move |[left, right, other, _]| {
        let holds = outcome(left, right) & comparison != 0;
        [holds, !holds].map(|holds| truth * u64::from(combine.map_or(holds, |combine| combine(holds, other != 0))))
    }))
}

fn classify(opcode: &mut Opcode, kind: Type) -> Option<Scalar> {
    let test = opcode.choose::<fn(f64) -> bool>(&[
        ("finite", f64::is_finite),
        ("infinite", f64::is_infinite),
        ("number", |value| !value.is_nan()),
        ("notanumber", f64::is_nan),
    ])?;
    Some(single(move |[value, ..]| test(widen(value, kind)).into()))
}
