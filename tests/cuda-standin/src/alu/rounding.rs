//! Float formats and directed rounding.
//!
//! A result is held as the nearest `f64` and a residual, whose sign says on which side of it the true value lies. That
//! is enough to round it in any direction to any format.

use crate::ptx::Type;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    TowardZero,
    Down,
    Up,
}

impl Rounding {
    pub const TO_FLOAT: [(&str, Self); 4] =
        [("rn", Self::Nearest), ("rz", Self::TowardZero), ("rm", Self::Down), ("rp", Self::Up)];
    pub const TO_INTEGER: [(&str, Self); 4] =
        [("rni", Self::Nearest), ("rzi", Self::TowardZero), ("rmi", Self::Down), ("rpi", Self::Up)];

    pub fn to_integer(self, value: f64) -> f64 {
        match self {
            Self::Nearest => value.round_ties_even(),
            Self::TowardZero => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
        }
    }

    /// Whether this direction takes a value of this sign toward zero.
    fn shrinks(self, value: f64) -> bool {
        self == Self::TowardZero || self == if value > 0.0 { Self::Down } else { Self::Up }
    }
}

#[derive(Clone, Copy)]
pub struct Exact {
    pub nearest: f64,
    pub residual: f64,
}

impl From<f64> for Exact {
    fn from(nearest: f64) -> Self {
        Self { nearest, residual: 0.0 }
    }
}

impl Exact {
    /// The result of an operation on finite values, in which an infinity can only be an overflow.
    pub fn of_finite(nearest: f64, residual: f64) -> Self {
        Self { nearest, residual: if nearest.is_infinite() { -nearest } else { residual } }
    }

    /// `left * right + addend`. With factors of double precision the residual may be lost to underflow.
    pub fn fused(left: f64, right: f64, addend: f64, rounding: Rounding) -> Self {
        let nearest = left.mul_add(right, addend);
        if !(left.is_finite() && right.is_finite() && addend.is_finite()) {
            return nearest.into();
        }
        if nearest == 0.0 && rounding == Rounding::Down {
            // Terms that cancel give a negative zero when rounding down.
            return (-(-left).mul_add(right, -addend)).into();
        }
        // Boldo and Muller's exact error of a fused multiply-add.
        let product = left * right;
        let (inner, inner_error) = two_sum(addend, left.mul_add(right, -product));
        let (outer, outer_error) = two_sum(product, inner);
        Self::of_finite(nearest, ((outer - nearest) + outer_error) + inner_error)
    }

    /// The bits of this value in the format `kind`.
    pub fn round(self, kind: Type, rounding: Rounding) -> u64 {
        let Self { nearest, residual } = self;
        let inexact = residual.abs() > 0.0;
        let neighbour = if residual > 0.0 { nearest.next_up() } else { nearest.next_down() };
        if kind == Type::Float(64) {
            let wants_neighbour = rounding.shrinks(nearest) == (neighbour.abs() < nearest.abs());
            let moves = inexact && rounding != Rounding::Nearest && wants_neighbour;
            return if moves { neighbour } else { nearest }.to_bits();
        }
        // Rounding to an odd last bit first keeps the second rounding from going the wrong way.
        narrow(if inexact && nearest.to_bits() & 1 == 0 { neighbour } else { nearest }, kind, rounding)
    }
}

fn two_sum(left: f64, right: f64) -> (f64, f64) {
    let sum = left + right;
    let right_part = sum - left;
    (sum, (left - (sum - right_part)) + (right - right_part))
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

fn narrow(value: f64, kind: Type, rounding: Rounding) -> u64 {
    let (fraction_bits, least_exponent, infinity) =
        if kind.bits() == 16 { (10, -14, 0x7c00) } else { (23, -126, 0x7f80_0000) };
    let sign_bit = 1 << (kind.bits() - 1);
    if value.is_nan() {
        return sign_bit - 1;
    }
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).max(least_exponent);
    let steps = rounding.to_integer(value / power_of_two(exponent - fraction_bits)).abs() as u64;
    let magnitude = (((exponent - least_exponent) as u64) << fraction_bits).saturating_add(steps);
    let largest = infinity - u64::from(value.is_finite() && rounding.shrinks(value));
    magnitude.min(largest) | if value.is_sign_negative() { sign_bit } else { 0 }
}

/// The value of a register that holds the float format `kind`.
pub fn widen(register: u64, kind: Type) -> f64 {
    match kind.bits() {
        64 => f64::from_bits(register),
        32 => f32::from_bits(register as u32).into(),
        _ => {
            let magnitude = match ((register >> 10 & 0x1f) as i32, register & 0x3ff) {
                (0, fraction) => fraction as f64 * power_of_two(-24),
                (31, 0) => f64::INFINITY,
                (31, _) => f64::NAN,
                (exponent, fraction) => (fraction + 0x400) as f64 * power_of_two(exponent - 25),
            };
            if register & 0x8000 == 0 { magnitude } else { -magnitude }
        }
    }
}

/// Flushes a single-precision subnormal to zero if `wanted`, as `.ftz` does.
pub fn flush(register: u64, kind: Type, wanted: bool) -> u64 {
    if wanted && kind == Type::Float(32) && register & 0x7f80_0000 == 0 { register & 0x8000_0000 } else { register }
}

#[cfg(test)]
mod tests {
    use super::Rounding::{Down, Nearest, TowardZero, Up};
    use super::*;

    #[test]
    fn every_half_survives_widening_and_narrowing() {
        for bits in (0..=0xffff).filter(|bits| bits & 0x7fff <= 0x7c00) {
            for rounding in [Nearest, TowardZero, Down, Up] {
                assert_eq!(narrow(widen(bits, Type::Float(16)), Type::Float(16), rounding), bits);
            }
        }
    }

    #[test]
    fn halves_round_in_the_direction_asked() {
        let halves = |value| [Nearest, TowardZero, Down, Up].map(|rounding| narrow(value, Type::Float(16), rounding));
        assert_eq!(halves(1.0001), [0x3c00, 0x3c00, 0x3c00, 0x3c01]);
        assert_eq!(halves(-1.0001), [0xbc00, 0xbc00, 0xbc01, 0xbc00]);
        assert_eq!(halves(1e6), [0x7c00, 0x7bff, 0x7bff, 0x7c00]);
        assert_eq!(halves(1e-30), [0, 0, 0, 1]);
    }

    #[test]
    fn a_tiny_addend_moves_a_directed_sum() {
        for (kind, one) in [(Type::Float(32), 1f32.to_bits().into()), (Type::Float(64), 1f64.to_bits())] {
            let sums = |addend| {
                [Nearest, TowardZero, Down, Up].map(|mode| Exact::fused(1.0, 1.0, addend, mode).round(kind, mode))
            };
            assert_eq!(sums(1e-30), [one, one, one, one + 1]);
            assert_eq!(sums(-1e-30), [one, one - 1, one - 1, one]);
        }
    }
}
