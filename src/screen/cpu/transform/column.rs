//! Transforms of 16 to 512 points, each lane on its own, in two or three passes through the first-level cache.
//!
//! No pass reorders anything. Inputs and outputs are each in an order of their own, which the caller looks up.

use fearless_simd::prelude::*;
use num_complex::Complex32;

use super::butterfly::butterfly;
use super::sink::Sink;
use crate::detect::turn;
use crate::screen::cpu::lanes::{Complexes, vectorized};

/// The points in each butterfly of every pass but the last.
const RADIX: usize = 8;

/// A plan for one length.
pub(super) struct Column {
    pub len: usize,
    /// For each pass but the last, the twiddles after each of its butterflies.
    first_twiddles: Vec<[Complex32; RADIX]>,
    middle_twiddles: Vec<[Complex32; RADIX]>,
}

impl Column {
    pub fn new(len: usize) -> Self {
        let twiddles = |len: usize| {
            let twiddle = |power: usize| turn((power as u64) << (64 - len.ilog2()));
            (0..len / RADIX).map(|run| std::array::from_fn(|point| twiddle(run * point))).collect()
        };
        let middle_twiddles = if len > 16 * RADIX { twiddles(len / RADIX) } else { Vec::new() };
        Self { len, first_twiddles: twiddles(len), middle_twiddles }
    }

    /// The vectors of working space that a transform needs.
    pub fn work_len(&self) -> usize {
        RADIX * self.work_stride()
    }

    /// One more than a power of two, so that a butterfly's outputs fall in different sets of the cache.
    fn work_stride(&self) -> usize {
        self.len / RADIX + 1
    }

    /// The points in each butterfly of the last pass.
    fn last_radix(&self) -> usize {
        if self.middle_twiddles.is_empty() { self.len / RADIX } else { self.middle_twiddles.len() }
    }

    /// Which input stands at a position. It only moves the position's bits about, so it adds over them.
    pub fn input_at(&self, position: usize) -> usize {
        position / RADIX + position % RADIX * (self.len / RADIX)
    }

    /// Which output stands at a position. It too adds over the position's bits.
    pub fn output_at(&self, position: usize) -> usize {
        let (last, runs) = (self.last_radix(), self.len / self.last_radix());
        let (run, per_first) = (position / last, runs / RADIX);
        run / per_first + run % per_first * RADIX + position % last * runs
    }

    /// The first pass. Each input is first multiplied by its own vector and its own scalar.
    pub fn start<S: Simd>(
        &self,
        simd: S,
        input: &[Complexes<S>],
        vectors: &[Complexes<S>],
        scalars: (&[f32], &[f32]),
        work: &mut [Complexes<S>],
    ) {
        vectorized!(simd, {
            let (runs, stride) = (self.first_twiddles.len(), self.work_stride());
            let (input, vectors) = (&input.as_chunks::<RADIX>().0[..runs], &vectors.as_chunks::<RADIX>().0[..runs]);
            let (re, im) = (&scalars.0.as_chunks::<RADIX>().0[..runs], &scalars.1.as_chunks::<RADIX>().0[..runs]);
            let work = &mut work[..RADIX * stride];
            for (run, twiddles) in self.first_twiddles.iter().enumerate() {
                let mut points = [Complexes::zero(simd); RADIX];
                for (at, point) in points.iter_mut().enumerate() {
                    *point = input[run][at] * vectors[run][at] * Complex32::new(re[run][at], im[run][at]);
                }
                scatter(butterfly(points), twiddles, &mut work[run..], stride);
            }
        });
    }

    /// The passes after the first.
    pub fn finish<S: Simd>(&self, simd: S, work: &mut [Complexes<S>], sink: &mut (impl Sink<S> + ?Sized)) {
        match (self.middle_twiddles.is_empty(), self.last_radix()) {
            (true, 2) => self.finish_with::<S, 1, 2>(simd, work, sink),
            (true, 4) => self.finish_with::<S, 1, 4>(simd, work, sink),
            (true, 8) => self.finish_with::<S, 1, 8>(simd, work, sink),
            (true, _) => self.finish_with::<S, 1, 16>(simd, work, sink),
            (false, 4) => self.finish_with::<S, RADIX, 4>(simd, work, sink),
            (false, _) => self.finish_with::<S, RADIX, 8>(simd, work, sink),
        }
    }

    fn finish_with<S: Simd, const MIDDLE: usize, const LAST: usize>(
        &self,
        simd: S,
        work: &mut [Complexes<S>],
        sink: &mut (impl Sink<S> + ?Sized),
    ) {
        vectorized!(simd, {
            for (part, points) in work.chunks_exact_mut(MIDDLE * LAST + 1).take(RADIX).enumerate() {
                if MIDDLE > 1 {
                    for (run, twiddles) in self.middle_twiddles[..LAST].iter().enumerate() {
                        let mut strided = [Complexes::zero(simd); RADIX];
                        for (at, point) in strided.iter_mut().enumerate() {
                            *point = points[run + at * LAST];
                        }
                        scatter(butterfly(strided), twiddles, &mut points[run..], LAST);
                    }
                }
                for (run, last) in points.as_chunks::<LAST>().0[..MIDDLE].iter().enumerate() {
                    sink.put(part * MIDDLE + run, butterfly(*last));
                }
            }
        });
    }
}

/// Twiddles a butterfly's outputs, and stores them `stride` apart.
#[inline(always)]
fn scatter<S: Simd>(
    points: [Complexes<S>; RADIX],
    twiddles: &[Complex32; RADIX],
    to: &mut [Complexes<S>],
    stride: usize,
) {
    let to = &mut to[..=(RADIX - 1) * stride];
    to[0] = points[0];
    for at in 1..RADIX {
        to[at * stride] = points[at] * twiddles[at];
    }
}
