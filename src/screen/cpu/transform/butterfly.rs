//! Transforms of 2, 4, 8 and 16 points in registers, with the sign exp(+2 pi i jk / n), each lane on its own.

use std::f32::consts::FRAC_1_SQRT_2;

use fearless_simd::prelude::*;
use num_complex::Complex32;

use crate::screen::cpu::lanes::Complexes;

/// The transform of `N` points, with inputs and outputs in their natural order.
#[inline(always)]
pub(super) fn butterfly<S: Simd, const N: usize>(mut points: [Complexes<S>; N]) -> [Complexes<S>; N] {
    let input = points.as_slice();
    match N {
        2 => {
            let output = [input[0] + input[1], input[0] - input[1]];
            points.copy_from_slice(&output);
        }
        4 => {
            let output = four(input[0], input[1], input[2], input[3]);
            points.copy_from_slice(&output);
        }
        8 => {
            let output = eight(input);
            points.copy_from_slice(&output);
        }
        _ => {
            let output = sixteen(input);
            points.copy_from_slice(&output);
        }
    }
    points
}

#[inline(always)]
fn four<S: Simd>(a: Complexes<S>, b: Complexes<S>, c: Complexes<S>, d: Complexes<S>) -> [Complexes<S>; 4] {
    let (even, odd) = (a + c, b + d);
    let (first, third) = (a - c).plus_minus_i(b - d);
    [even + odd, first, even - odd, third]
}

/// `value` turned by a quarter of a circle.
#[inline(always)]
fn quarter<S: Simd>(value: Complexes<S>) -> Complexes<S> {
    Complexes { re: -value.im, im: value.re }
}

/// `value` turned by an eighth of a circle.
#[inline(always)]
fn eighth<S: Simd>(value: Complexes<S>) -> Complexes<S> {
    Complexes { re: (value.re - value.im) * FRAC_1_SQRT_2, im: (value.re + value.im) * FRAC_1_SQRT_2 }
}

#[inline(always)]
fn eight<S: Simd>(x: &[Complexes<S>]) -> [Complexes<S>; 8] {
    let (even, odd) = (four(x[0], x[2], x[4], x[6]), four(x[1], x[3], x[5], x[7]));
    let turned = eighth(odd[1]);
    let (second, sixth) = even[2].plus_minus_i(odd[2]);
    let (third, seventh) = even[3].plus_minus_i(eighth(odd[3]));
    [even[0] + odd[0], even[1] + turned, second, third, even[0] - odd[0], even[1] - turned, sixth, seventh]
}

#[inline(always)]
fn sixteen<S: Simd>(x: &[Complexes<S>]) -> [Complexes<S>; 16] {
    const ONE: Complex32 = Complex32::new(0.923_879_5, 0.382_683_43);
    const THREE: Complex32 = Complex32::new(ONE.im, ONE.re);
    let (a, b) = (four(x[0], x[4], x[8], x[12]), four(x[1], x[5], x[9], x[13]));
    let (c, d) = (four(x[2], x[6], x[10], x[14]), four(x[3], x[7], x[11], x[15]));

    let p = four(a[0], b[0], c[0], d[0]);
    let q = four(a[1], b[1] * ONE, eighth(c[1]), d[1] * THREE);
    let r = four(a[2], eighth(b[2]), quarter(c[2]), quarter(eighth(d[2])));
    let s = four(a[3], b[3] * THREE, quarter(eighth(c[3])), d[3] * -ONE);
    [p[0], q[0], r[0], s[0], p[1], q[1], r[1], s[1], p[2], q[2], r[2], s[2], p[3], q[3], r[3], s[3]]
}
