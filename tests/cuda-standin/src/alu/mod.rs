//! Instructions that compute on registers alone.
//!
//! Each has a general form, which works on one lane at a time with any type and modifiers. The common ones also have a
//! form in `fast`, which works on whole rows and is tested against the general one.

mod compare;
mod fast;
mod float;
mod integer;
mod rounding;

use std::collections::HashMap;
use std::sync::Arc;

use crate::ptx::{Opcode, Operands, Slot, Type, fixed};
use crate::simd::{Mask, Row, lanes};

/// Computes the lanes in a mask.
pub type Operation = Arc<dyn Fn(&mut [Row], &Operands, Mask) + Send + Sync>;

/// Gives a word's new value from its old one and the instruction's two operands.
pub type Atomic = Box<dyn Fn(u64, u64, u64) -> u64 + Send + Sync>;

/// Gives one lane's outputs from its inputs.
type Scalar = Box<dyn Fn([u64; 4]) -> [u64; 2] + Send + Sync>;

/// The operations made so far for a module, by opcode and by the count of rows that they write.
#[derive(Default)]
pub struct Operations(HashMap<(String, usize), Operation>);

impl Operations {
    pub fn get(&mut self, text: &str, outputs: &[Slot]) -> Option<Operation> {
        let rows = outputs.iter().map(|slot| if slot.high == fixed::SINK { 1 } else { 2 }).sum();
        let key = (text.to_owned(), rows);
        if let Some(operation) = self.0.get(&key) {
            return Some(operation.clone());
        }
        let operation = match fast::find(text) {
            Some(fast) if fast.rows_written == rows && outputs.len() == 1 => fast.operation,
            _ => general(text)?,
        };
        self.0.insert(key, operation.clone());
        Some(operation)
    }
}

#[inline(always)]
pub fn read(rows: &[Row], slot: Slot, lane: usize) -> u64 {
    u64::from(rows[slot.low as usize][lane]) | u64::from(rows[slot.high as usize][lane]) << 32
}

#[inline(always)]
pub fn write(rows: &mut [Row], slot: Slot, lane: usize, value: u64) {
    rows[slot.low as usize][lane] = value as u32;
    rows[slot.high as usize][lane] = (value >> 32) as u32;
}

fn general(text: &str) -> Option<Operation> {
    let mut opcode = Opcode::new(text);
    let scalar = scalar(&mut opcode).filter(|_| opcode.is_understood())?;
    Some(Arc::new(move |rows, operands, mask| {
        for lane in lanes(mask) {
            let results = scalar([0, 1, 2, 3].map(|input| read(rows, operands.inputs[input], lane)));
            for (&slot, result) in operands.outputs.iter().zip(results) {
                write(rows, slot, lane, result);
            }
        }
    }))
}

fn scalar(opcode: &mut Opcode) -> Option<Scalar> {
    match (opcode.name, &opcode.types[..]) {
        ("mov", [_]) => Some(single(|[value, ..]| value)),
        ("selp", [_]) => Some(single(|[chosen, other, predicate, _]| if predicate != 0 { chosen } else { other })),
        ("setp" | "set" | "slct" | "testp", _) => compare::build(opcode),
        ("cvt", &[to, from]) => float::convert(opcode, to, from),
        (_, &[kind @ Type::Float(32 | 64)]) => float::build(opcode, kind),
        (_, &[kind]) if !kind.is_float() => integer::build(opcode, kind),
        _ => None,
    }
}

/// A scalar operation with one output.
fn single(result: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Scalar {
    Box::new(move |inputs| [result(inputs), 0])
}

/// The update that an `atom` or `red` instruction makes.
pub fn atomic(opcode: &mut Opcode, kind: Type) -> Option<Atomic> {
    let names = ["add", "min", "max", "and", "or", "xor", "exch", "cas", "inc", "dec"];
    Some(match opcode.choose(&names.map(|name| (name, name)))? {
        "exch" => Box::new(|_, new, _| new),
        "cas" => Box::new(move |old, expected, new| if kind.extend(old ^ expected) == 0 { new } else { old }),
        "inc" => Box::new(move |old, limit, _| if old >= kind.extend(limit) { 0 } else { old + 1 }),
        "dec" => Box::new(move |old, limit, _| if old == 0 || old > kind.extend(limit) { limit } else { old - 1 }),
        name => {
            let mut plain = Opcode::new(name);
            plain.types.push(kind);
            let combine = scalar(&mut plain)?;
            Box::new(move |old, operand, _| combine([old, operand, 0, 0])[0])
        }
    })
}
