//! Complex numbers by the vector, with real and imaginary parts apart.

use std::ops::{Add, Mul, Sub};

use fearless_simd::prelude::*;
use num_complex::Complex32;

/// Runs a block compiled for the instruction set of `$simd`. Everything that it calls on vectors must be inlined.
macro_rules! vectorized {
    ($simd:expr, $body:expr) => {
        $simd.vectorize(
            #[inline(always)]
            || $body,
        )
    };
}
pub(super) use vectorized;

/// The most f32 lanes that any vector has.
pub(super) const MAX_LANES: usize = 16;

/// The f32 lanes of one vector.
pub(super) const fn lanes<S: Simd>() -> usize {
    S::f32s::LEN
}

/// The numbers of the bits that are set in a lane mask, rising.
#[inline(always)]
pub(super) fn set_lanes(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lane
    })
}

/// Asks for `items[index]` to be brought into the cache. An index past the end does no harm.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(super) fn prefetch<T>(items: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..size_of::<T>().div_ceil(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: x86-64 always has SSE, and a prefetch neither faults nor reads anything that the program sees.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(items.as_ptr().wrapping_add(index).cast::<i8>().wrapping_add(64 * line)) };
    }
}

/// One complex number in each lane.
#[derive(Clone, Copy)]
pub(super) struct Complexes<S: Simd> {
    pub re: S::f32s,
    pub im: S::f32s,
}

impl<S: Simd> Complexes<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: Complex32) -> Self {
        Self { re: S::f32s::splat(simd, value.re), im: S::f32s::splat(simd, value.im) }
    }

    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self::splat(simd, Complex32::ZERO)
    }

    #[inline(always)]
    pub fn from_fn(simd: S, mut value: impl FnMut(usize) -> Complex32) -> Self {
        let mut all = Self::zero(simd);
        for lane in 0..lanes::<S>() {
            Complex32 { re: all.re[lane], im: all.im[lane] } = value(lane);
        }
        all
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Complex32 {
        Complex32::new(self.re[lane], self.im[lane])
    }

    /// exp(2 pi i `phase` / 2^32), to within 3e-7.
    #[inline(always)]
    pub fn turn(simd: S, phase: S::u32s) -> Self {
        // Take off the nearest half turn, which only flips the sign, and sum the series over what is left.
        const SINE: [f32; 6] = [-1.0 / 39916800.0, 1.0 / 362880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0];
        const COSINE: [f32; 7] =
            [1.0 / 479001600.0, -1.0 / 3628800.0, 1.0 / 40320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0];
        let flip = (phase + (1 << 30)) & (1 << 31);
        let angle = S::f32s::float_from((phase << 1).cast_signed()) * (std::f32::consts::PI / 2f32.powi(32));
        let square = angle * angle;
        let (mut cosine, mut sine) = (S::f32s::splat(simd, COSINE[0]), S::f32s::splat(simd, SINE[0]));
        for &term in &COSINE[1..] {
            cosine = cosine.mul_add(square, term);
        }
        for &term in &SINE[1..] {
            sine = sine.mul_add(square, term);
        }
        Self {
            re: S::f32s::from_bits(cosine.to_bits() ^ flip),
            im: S::f32s::from_bits((sine * angle).to_bits() ^ flip),
        }
    }

    #[inline(always)]
    pub fn power(self) -> S::f32s {
        self.re.mul_add(self.re, self.im * self.im)
    }

    #[inline(always)]
    pub fn mul_add(self, factor: Complex32, sum: Self) -> Self {
        Self {
            re: self.re.mul_add(factor.re, (-self.im).mul_add(factor.im, sum.re)),
            im: self.re.mul_add(factor.im, self.im.mul_add(factor.re, sum.im)),
        }
    }

    /// `self` plus and minus i times `other`.
    #[inline(always)]
    pub fn plus_minus_i(self, other: Self) -> (Self, Self) {
        (
            Self { re: self.re - other.im, im: self.im + other.re },
            Self { re: self.re + other.im, im: self.im - other.re },
        )
    }
}

impl<S: Simd> Add for Complexes<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<S: Simd> Sub for Complexes<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

impl<S: Simd> Mul for Complexes<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self { re: self.re.mul_sub(other.re, self.im * other.im), im: self.re.mul_add(other.im, self.im * other.re) }
    }
}

impl<S: Simd> Mul<Complex32> for Complexes<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: Complex32) -> Self {
        self * Self::splat(self.re.token(), factor)
    }
}

/// Transposes the square of numbers in the first [`lanes`] vectors.
#[inline(always)]
pub(super) fn transpose<S: Simd>(rows: &mut [S::f32s; MAX_LANES]) {
    let half = lanes::<S>() / 2;
    for _ in 0..lanes::<S>().ilog2() {
        let before = *rows;
        for row in 0..half {
            (rows[2 * row], rows[2 * row + 1]) = before[row].interleave(before[row + half]);
        }
    }
}
