//! The general form of integer and bit instructions. Values are worked on as `i128`, in which nothing overflows.

use super::{Scalar, single};
use crate::ptx::{Opcode, Type};

pub fn build(opcode: &mut Opcode, kind: Type) -> Option<Scalar> {
    let bits = kind.bits();
    let unsigned = Type::Unsigned(bits);
    let binary = |combine: fn(i128, i128) -> i128| {
        single(move |[left, right, ..]| kind.extend(combine(kind.integer(left), kind.integer(right)) as u64))
    };
    Some(match opcode.name {
        "add" | "addc" | "sub" | "subc" => sum(opcode, kind),
        "mul" | "mad" | "madc" | "mul24" | "mad24" => product(opcode, kind)?,
        "div" => binary(|left, right| left.checked_div(right).unwrap_or(-1)),
        "rem" => binary(|left, right| left.checked_rem(right).unwrap_or(-1)),
        "min" => binary(i128::min),
        "max" => binary(i128::max),
        "abs" => binary(|value, _| value.abs()),
        "neg" => binary(|value, _| -value),
        "and" => binary(|left, right| left & right),
        "or" => binary(|left, right| left | right),
        "xor" => binary(|left, right| left ^ right),
        "not" => binary(|value, _| !value),
        "cnot" => binary(|value, _| (value == 0).into()),
        "popc" => binary(|value, _| value.count_ones().into()),
        "sad" => single(move |[left, right, addend, _]| {
            (kind.integer(left).abs_diff(kind.integer(right)) as u64).wrapping_add(addend)
        }),
        "shl" => single(move |[value, shift, ..]| kind.extend(value.unbounded_shl(shift as u32))),
        "shr" => single(move |[value, shift, ..]| kind.integer(value).unbounded_shr(shift as u32) as u64),
        "clz" => single(move |[value, ..]| (unsigned.extend(value).leading_zeros() - (64 - bits)).into()),
        "brev" => single(move |[value, ..]| value.reverse_bits() >> (64 - bits)),
        "bfind" => {
            let as_shift = opcode.take("shiftamt");
            single(move |[value, ..]| {
                let value = kind.integer(value);
                let highest = value.max(!value).checked_ilog2();
                highest.map_or(u32::MAX, |bit| if as_shift { bits - 1 - bit } else { bit }).into()
            })
        }
        "bfe" => single(move |[value, start, len, _]| match (len & 0xff).min(64) as u32 {
            0 => 0,
            len => {
                let field = if kind.is_signed() { Type::Signed(len) } else { Type::Unsigned(len) };
                field.extend(kind.integer(value).unbounded_shr(start as u32 & 0xff) as u64)
            }
        }),
        "bfi" => single(|[field, base, start, len]| {
            let start = start as u32 & 0xff;
            let mask = (!u64::MAX.unbounded_shl(len as u32 & 0xff)).unbounded_shl(start);
            base & !mask | field.unbounded_shl(start) & mask
        }),
        "shf" => {
            let left = opcode.choose(&[("l", true), ("r", false)])?;
            let clamp = opcode.choose(&[("clamp", true), ("wrap", false)])?;
            single(move |[low, high, shift, _]| {
                let shift = if clamp { (shift as u32).min(32) } else { shift as u32 % 32 };
                if left { join(low, high) << shift >> 32 } else { join(low, high) >> shift }
            })
        }
        "prmt" => single(|[low, high, selectors, _]| permute(low as u32, high as u32, selectors as u32).into()),
        "lop3" => single(|[first, second, third, table]| {
            let literal = |value: u64, wanted: u64| if wanted != 0 { value } else { !value };
            let term = |row: u64| literal(first, row & 4) & literal(second, row & 2) & literal(third, row & 1);
            (0..8).filter(|row| table >> row & 1 != 0).fold(0, |result, row| result | term(row))
        }),
        // Not PTX: the decoder's name for a `mov` that joins pieces of this type.
        "pack" if bits < 64 => {
            single(move |pieces| pieces.iter().rev().fold(0, |whole, &piece| whole << bits | unsigned.extend(piece)))
        }
        _ => return None,
    })
}

fn join(low: u64, high: u64) -> u64 {
    low & 0xffff_ffff | high << 32
}

/// Picks four of eight bytes, or their signs, as `prmt` does.
#[inline(always)]
pub fn permute(low: u32, high: u32, selectors: u32) -> u32 {
    let mut result = 0;
    for index in 0..4 {
        let selector = selectors >> (4 * index);
        let byte = (if selector & 4 == 0 { low } else { high }) >> (8 * (selector & 3)) & 0xff;
        result |= (if selector & 8 == 0 { byte } else { (byte >> 7) * 0xff }) << (8 * index);
    }
    result
}

fn sum(opcode: &mut Opcode, kind: Type) -> Scalar {
    let sign = if opcode.name.starts_with("sub") { -1 } else { 1 };
    if opcode.take("sat") {
        return single(move |[left, right, ..]| kind.saturate(kind.integer(left) + sign * kind.integer(right)) as u64);
    }
    opcode.ignore(&["cc"]);
    let unsigned = Type::Unsigned(kind.bits());
    Box::new(move |[left, right, _, carry]| {
        with_carry(unsigned, unsigned.integer(left) + sign * (unsigned.integer(right) + i128::from(carry)))
    })
}

fn product(opcode: &mut Opcode, kind: Type) -> Option<Scalar> {
    let bits = kind.bits();
    let (factor, high_shift) = match (opcode.name.ends_with("24"), kind.is_signed()) {
        (true, true) => (Type::Signed(24), 16),
        (true, false) => (Type::Unsigned(24), 16),
        (false, _) => (kind, bits),
    };
    let (shift, result_bits) =
        opcode.choose(&[("lo", (0, bits)), ("hi", (high_shift, bits)), ("wide", (0, 2 * bits))])?;
    let result = (result_bits <= 64).then_some(Type::Unsigned(result_bits))?;
    opcode.ignore(&["cc"]);
    Some(Box::new(move |[left, right, addend, carry]| {
        let part = factor.integer(left).wrapping_mul(factor.integer(right)) >> shift;
        with_carry(result, result.integer(part as u64) + result.integer(addend) + i128::from(carry))
    }))
}

/// A sum's bits, and whether it carried or borrowed.
fn with_carry(unsigned: Type, sum: i128) -> [u64; 2] {
    [unsigned.extend(sum as u64), (sum >> unsigned.bits() != 0).into()]
}
