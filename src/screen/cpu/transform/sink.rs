//! What becomes of a transform's outputs as they leave the registers.
//!
//! The last pass of a transform waits on arithmetic, not on memory. So it also asks for what the next column will
//! read or write, a little with each butterfly.

use fearless_simd::prelude::*;

use crate::screen::cpu::lanes::{Complexes, MAX_LANES, lanes, prefetch, transpose};

pub(super) trait Sink<S: Simd> {
    /// Takes the outputs at positions `N x run` onward. Runs come in order.
    fn put<const N: usize>(&mut self, run: usize, values: [Complexes<S>; N]);
}

/// Keeps the outputs as they are, in a group that the next one follows.
impl<S: Simd> Sink<S> for [Complexes<S>] {
    #[inline(always)]
    fn put<const N: usize>(&mut self, run: usize, values: [Complexes<S>; N]) {
        let runs = self.as_chunks_mut().0;
        prefetch(runs, runs.len() + run);
        runs[run] = values;
    }
}

/// Keeps only the outputs' powers, and the largest in each lane.
pub(super) struct Powers<'a, S: Simd> {
    pub powers: &'a mut [S::f32s],
    pub largest: S::f32s,
}

impl<S: Simd> Sink<S> for Powers<'_, S> {
    #[inline(always)]
    fn put<const N: usize>(&mut self, run: usize, values: [Complexes<S>; N]) {
        let (runs, mut largest) = (self.powers.as_chunks_mut::<N>().0, self.largest);
        prefetch(runs, runs.len() + run);
        for (power, value) in runs[run].iter_mut().zip(&values) {
            *power = value.power();
            largest = largest.max(*power);
        }
        self.largest = largest;
    }
}

/// Transposes the outputs a square at a time, each square into its own group of `middle`.
pub(super) struct Transposed<'a, S: Simd> {
    pub square: &'a mut [Complexes<S>; MAX_LANES],
    /// Where each lane's column goes within a group.
    pub positions: &'a [u32],
    pub middle: &'a mut [Complexes<S>],
    pub group_len: usize,
    /// The next column's input.
    pub next: &'a [Complexes<S>],
}

impl<S: Simd> Sink<S> for Transposed<'_, S> {
    #[inline(always)]
    fn put<const N: usize>(&mut self, run: usize, values: [Complexes<S>; N]) {
        prefetch(self.next.as_chunks::<N>().0, run);
        if N >= lanes::<S>() {
            for (index, square) in values.chunks_exact(lanes::<S>()).enumerate() {
                self.store(square, run * N / lanes::<S>() + index);
            }
        } else {
            let filled = run * N % lanes::<S>() + N;
            self.square[filled - N..filled].copy_from_slice(&values);
            if filled == lanes::<S>() {
                let square = *self.square;
                self.store(&square, run * N / lanes::<S>());
            }
        }
    }
}

impl<S: Simd> Transposed<'_, S> {
    #[inline(always)]
    fn store(&mut self, square: &[Complexes<S>], group: usize) {
        let to = &mut self.middle[group * self.group_len..][..self.group_len];
        let positions = &self.positions[..lanes::<S>()];
        let mut part = [square[0].re; MAX_LANES];
        for lane in 0..lanes::<S>() {
            part[lane] = square[lane].re;
        }
        transpose::<S>(&mut part);
        for lane in 0..lanes::<S>() {
            to[positions[lane] as usize].re = part[lane];
            part[lane] = square[lane].im;
        }
        transpose::<S>(&mut part);
        for lane in 0..lanes::<S>() {
            to[positions[lane] as usize].im = part[lane];
        }
    }
}
