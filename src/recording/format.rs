//! How one sample is stored, and its conversion to f32 with full scale at 1.

use num_complex::Complex32;

use super::{RecordingError, invalid};

/// A float beyond this is damage, not a sample: its power would swamp or overflow every sum.
const LARGEST_FLOAT: f32 = 1e12;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Number {
    Unsigned,
    Signed,
    Float,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Parts {
    Real,
    /// I, then Q.
    Complex,
    /// Two channels that hold one real signal between them, as when mono is saved as stereo.
    RealInStereo,
}

/// The layout of a sample.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Format {
    pub(super) parts: Parts,
    pub(super) number: Number,
    /// Of each part: 1 to 4 for integers, 4 or 8 for floats.
    pub(super) bytes: usize,
    pub(super) big_endian: bool,
}

impl Format {
    /// Reads a SigMF `core:datatype`, such as `ci16_le`.
    pub fn parse(datatype: &str) -> Result<Self, RecordingError> {
        let parsed = || {
            let (kind, order) = datatype.split_once('_').unwrap_or((datatype, ""));
            let (parts, number) = kind.split_at_checked(1)?;
            let (number, bytes) = match number {
                "u8" => (Number::Unsigned, 1),
                "u16" => (Number::Unsigned, 2),
                "u32" => (Number::Unsigned, 4),
                "i8" => (Number::Signed, 1),
                "i16" => (Number::Signed, 2),
                "i32" => (Number::Signed, 4),
                "f32" => (Number::Float, 4),
                "f64" => (Number::Float, 8),
                _ => return None,
            };
            let parts = [("r", Parts::Real), ("c", Parts::Complex)].iter().find(|known| known.0 == parts)?.1;
            let has_order = matches!((order, bytes), ("le" | "be", _) | ("", 1));
            has_order.then_some(Self { parts, number, bytes, big_endian: order == "be" })
        };
        parsed().map_or_else(
            || {
                invalid(format!(
                    "core:datatype is {datatype:.40?}; it must be c or r, then f32, f64, i8, i16, i32, u8, u16 or u32, \
                     then (but for 8 bits) _le or _be"
                ))
            },
            Ok,
        )
    }

    pub fn is_complex(self) -> bool {
        self.parts == Parts::Complex
    }

    pub fn sample_bytes(self) -> usize {
        self.bytes * if self.parts == Parts::Real { 1 } else { 2 }
    }

    /// The size from which a part counts as clipped. Floats have none.
    pub(super) fn clip_level(self) -> Option<f32> {
        (self.number != Number::Float).then(|| 1.0 - 1.01 / (1 << (8 * self.bytes.min(2) - 1)) as f32)
    }

    /// Converts whole samples. Those that are not finite, or are absurdly large, become 0, and are counted.
    pub(super) fn decode(self, bytes: &[u8], samples: &mut [Complex32]) -> usize {
        match (self.number, self.bytes) {
            (Number::Float, 4) => self.each(bytes, samples, f32::from_le_bytes),
            (Number::Float, _) => self.each(bytes, samples, |part| f64::from_le_bytes(part) as f32),
            (_, 1) => self.integers::<1>(bytes, samples),
            (_, 2) => self.integers::<2>(bytes, samples),
            (_, 3) => self.integers::<3>(bytes, samples),
            (_, _) => self.integers::<4>(bytes, samples),
        }
        if self.number != Number::Float {
            return 0;
        }
        let is_sound = |sample: &Complex32| (sample.re.abs() < LARGEST_FLOAT) & (sample.im.abs() < LARGEST_FLOAT);
        let damaged = samples.iter().filter(|sample| !is_sound(sample)).count();
        if damaged > 0 {
            samples.iter_mut().filter(|sample| !is_sound(sample)).for_each(|sample| *sample = Complex32::ZERO);
        }
        damaged
    }

    fn integers<const BYTES: usize>(self, bytes: &[u8], samples: &mut [Complex32]) {
        let sign_flip = if self.number == Number::Unsigned { i32::MIN } else { 0 };
        self.each(bytes, samples, |part: [u8; BYTES]| {
            let mut word = [0; 4];
            word[4 - BYTES..].copy_from_slice(&part);
            (i32::from_le_bytes(word) ^ sign_flip) as f32 / -(i32::MIN as f32)
        });
    }

    /// `value` takes a part's bytes, least significant first.
    fn each<const BYTES: usize>(self, bytes: &[u8], samples: &mut [Complex32], value: impl Fn([u8; BYTES]) -> f32) {
        let parts = bytes.as_chunks::<BYTES>().0;
        let read = |mut part: [u8; BYTES]| {
            if self.big_endian {
                part.reverse();
            }
            value(part)
        };
        let pairs = parts.as_chunks::<2>().0.iter().map(|pair| pair.map(read));
        let samples = samples.iter_mut();
        match self.parts {
            Parts::Real => samples.zip(parts).for_each(|(sample, part)| *sample = read(*part).into()),
            Parts::Complex => samples.zip(pairs).for_each(|(sample, [re, im])| *sample = Complex32::new(re, im)),
            Parts::RealInStereo => samples.zip(pairs).for_each(|(sample, [left, right])| {
                *sample = ((left + right) / 2.0).into();
            }),
        }
    }
}

impl std::fmt::Display for Format {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let number = if self.number == Number::Float { "floats" } else { "integers" };
        write!(out, "{}, {}-bit {number}", if self.is_complex() { "complex" } else { "real" }, 8 * self.bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(datatype: &str, bytes: &[u8]) -> (Complex32, usize) {
        let mut sample = [Complex32::ONE];
        let damaged = Format::parse(datatype).unwrap().decode(bytes, &mut sample);
        (sample[0], damaged)
    }

    #[test]
    fn every_datatype_has_full_scale_at_one() {
        let halves: [(&str, [&[u8]; 2]); 8] = [
            ("u8", [&[0xc0], &[0x40]]),
            ("i8", [&[0x40], &[0xc0]]),
            ("u16", [&[0xc0, 0], &[0x40, 0]]),
            ("i16", [&[0x40, 0], &[0xc0, 0]]),
            ("u32", [&[0xc0, 0, 0, 0], &[0x40, 0, 0, 0]]),
            ("i32", [&[0x40, 0, 0, 0], &[0xc0, 0, 0, 0]]),
            ("f32", [&0.5f32.to_be_bytes(), &(-0.5f32).to_be_bytes()]),
            ("f64", [&0.5f64.to_be_bytes(), &(-0.5f64).to_be_bytes()]),
        ];
        for (number, [plus, minus]) in halves {
            let little: Vec<u8> = plus.iter().rev().chain(minus.iter().rev()).copied().collect();
            assert_eq!(decoded(&format!("c{number}_be"), &[plus, minus].concat()).0, Complex32::new(0.5, -0.5));
            assert_eq!(decoded(&format!("c{number}_le"), &little).0, Complex32::new(0.5, -0.5));
            assert_eq!(decoded(&format!("r{number}_be"), minus).0, Complex32::new(-0.5, 0.0));
        }
    }

    #[test]
    fn damaged_floats_become_zero_and_are_counted() {
        for value in [f32::NAN, f32::INFINITY, -1e30] {
            assert_eq!(decoded("cf32_le", [1.0, value].map(f32::to_le_bytes).as_flattened()), (Complex32::ZERO, 1));
        }
    }

    #[test]
    fn a_datatype_must_be_whole() {
        for datatype in ["", "ci16", "cf16_le", "xi8", "ci8_me", "é"] {
            assert!(Format::parse(datatype).is_err(), "{datatype}");
        }
    }
}
