//! The two integer types that folds are worked in.

use fearless_simd::SimdIntElement;
use fearless_simd::prelude::*;

/// An integer type to fold in.
pub(super) trait Precision<S: Simd> {
    type Element: SimdIntElement + Sync;
    type Vector: SimdInt<S, Element = Self::Element>;
    /// What a power equal to the mean becomes.
    const SCALE: f32;
    /// A power is clipped to this, and a sum of up to ten is right while it is below this.
    const CEILING: f32;

    fn element(value: f32) -> Self::Element;
    /// The first vector's worth of these whole numbers, none over the ceiling.
    fn pack(wholes: &[S::i32s]) -> Self::Vector;
    fn add(one: Self::Vector, other: Self::Vector) -> Self::Vector;
    fn mean_rounded_up(one: Self::Vector, other: Self::Vector) -> Self::Vector;
}

/// The mean of two vectors, rounded up. x86 has an instruction for it that the portable crate lacks.
macro_rules! mean_rounded_up {
    ($vector:ident, $wide:ident by $avx512:ident, $narrow:ident by $avx2:ident) => {
        #[inline(always)]
        fn mean_rounded_up(one: S::$vector, other: S::$vector) -> S::$vector {
            #[cfg(target_arch = "x86_64")]
            {
                use fearless_simd::{Avx2, Avx512, kernel, $narrow, $wide};
                use std::arch::x86_64::{$avx2, $avx512};
                kernel!(
                    #[inline(always)]
                    fn wide(simd: Avx512, one: $wide<Avx512>, other: $wide<Avx512>) -> $wide<Avx512> {
                        $avx512(one.into(), other.into()).simd_into(simd)
                    }
                );
                kernel!(
                    #[inline(always)]
                    fn narrow(simd: Avx2, one: $narrow<Avx2>, other: $narrow<Avx2>) -> $narrow<Avx2> {
                        $avx2(one.into(), other.into()).simd_into(simd)
                    }
                );
                // The level is a constant in each instruction set's copy, so no test is left at run time.
                let (simd, one, other) = (one.token(), one.as_slice(), other.as_slice());
                if let Some(level) = simd.level().as_avx512() {
                    let mean = wide(level, $wide::from_slice(level, one), $wide::from_slice(level, other));
                    return S::$vector::from_slice(simd, mean.as_slice());
                } else if let Some(level) = simd.level().as_avx2() {
                    let mean = narrow(level, $narrow::from_slice(level, one), $narrow::from_slice(level, other));
                    return S::$vector::from_slice(simd, mean.as_slice());
                }
            }
            (one | other) - ((one ^ other) >> 1)
        }
    };
}

/// Twice as fast, and some 10% high. Sums saturate at 32 mean powers, which noise hardly reaches in ten terms.
pub(super) struct Bytes;

impl<S: Simd> Precision<S> for Bytes {
    type Element = u8;
    type Vector = S::u8s;
    const SCALE: f32 = 8.0;
    const CEILING: f32 = u8::MAX as f32;

    fn element(value: f32) -> u8 {
        value as u8
    }

    #[inline(always)]
    fn pack(wholes: &[S::i32s]) -> S::u8s {
        <Shorts as Precision<S>>::pack(wholes).relaxed_narrow(<Shorts as Precision<S>>::pack(&wholes[2..]))
    }

    #[inline(always)]
    fn add(one: S::u8s, other: S::u8s) -> S::u8s {
        one.saturating_add(other)
    }

    mean_rounded_up!(u8s, u8x64 by _mm512_avg_epu8, u8x32 by _mm256_avg_epu8);
}

/// High by under 1%. Ten clipped powers cannot overflow, so it needs no saturation, which is slower than adding.
pub(super) struct Shorts;

impl<S: Simd> Precision<S> for Shorts {
    type Element = u16;
    type Vector = S::u16s;
    const SCALE: f32 = 112.0;
    const CEILING: f32 = (u16::MAX / 10) as f32;

    fn element(value: f32) -> u16 {
        value as u16
    }

    #[inline(always)]
    fn pack(wholes: &[S::i32s]) -> S::u16s {
        wholes[0].cast_unsigned().relaxed_narrow(wholes[1].cast_unsigned())
    }

    #[inline(always)]
    fn add(one: S::u16s, other: S::u16s) -> S::u16s {
        one + other
    }

    mean_rounded_up!(u16s, u16x32 by _mm512_avg_epu16, u16x16 by _mm256_avg_epu16);
}
