//! An anchor's spectra at every half bin, laid out so that a move by any number of bins needs no shuffle.
//!
//! Each lane holds its own part of the band, and neighbouring vectors hold neighbouring half bins. A spectrum's row has
//! a margin at each end, in which every lane runs on into the next lane's part.

use fearless_simd::prelude::*;

use crate::screen::bounds::shared_powers;
use crate::screen::bounds::tones::Taps;
use crate::screen::cpu::batch::Context;
use crate::screen::cpu::lanes::{Complexes, lanes, prefetch, vectorized};
use crate::screen::cpu::powers::{STRIP, columns};
use crate::screen::cpu::transform::Chirp;
use crate::screen::cpu::trial::{Scratch, sized};

/// The furthest that a trial's bins may lie from the anchor's.
pub(super) const MAX_SHIFT: usize = 15;
/// In half bins. It is odd, so that the rows' starts fall in all sets of the cache.
const MARGIN: usize = 2 * MAX_SHIFT + shared_powers::TAPS / 2;
/// The half bins from a strip's first sum to its last.
const SPREAD: usize = 2 * (STRIP - 1);

pub(super) struct Grid<'a, S: Simd> {
    simd: S,
    rows: &'a [Complexes<S>],
    row_len: usize,
    /// The highest power at any half bin of any spectrum.
    pub strongest: f32,
}

impl<'a, S: Simd> Grid<'a, S> {
    /// Transforms every block at one chirp rate, on all threads.
    pub fn new(context: &Context<S>, length_index: u8, rate: u64, buffer: &'a mut Vec<Complexes<S>>) -> Self {
        let (simd, prepared) = (context.simd, context.prepared(length_index));
        let blocks = prepared.blocks.as_ref().expect("only long lengths share");
        let (transform, zero) = (&blocks.transform, Complexes::zero(simd));
        let half_bins = 2 * columns::<S>(transform.len());
        let row_len = half_bins + 2 * MARGIN;
        let rows = sized(buffer, prepared.means.len() * row_len, zero);
        let peaks = context.work_on(rows.chunks_exact_mut(row_len).enumerate(), |(spectrum, target), scratch| {
            // The row is put together in the cache, and then goes to memory in order.
            let Scratch { work, blocks: [output, row, _], .. } = scratch;
            let (output, row) = (sized(output, transform.vectors(), zero), sized(row, row_len, zero));
            let whole = Chirp::from(rate, spectrum * transform.len());
            let mut strongest = S::f32s::splat(simd, 0.0);
            for (parity, chirp) in [whole, whole.between_bins(transform.len())].into_iter().enumerate() {
                transform.spectrum(blocks.block(spectrum), chirp, output, work);
                transform.part_by_lane(output, &mut row[MARGIN + parity..], 2);
            }
            vectorized!(simd, {
                for at in 0..MARGIN {
                    let (early, late) = (row[MARGIN + at], row[half_bins + at]);
                    row[at] = Complexes::from_fn(simd, |lane| late.lane((lane + lanes::<S>() - 1) % lanes::<S>()));
                    row[MARGIN + half_bins + at] =
                        Complexes::from_fn(simd, |lane| early.lane((lane + 1) % lanes::<S>()));
                }
                for value in &*row {
                    strongest = strongest.max(value.power());
                }
                target.copy_from_slice(row);
                [strongest.reduce_max()]
            })
        });
        Self { simd, rows, row_len, strongest: peaks.into_iter().fold(0.0, f32::max) }
    }

    /// Fills a table with one trial's powers in the `width` columns from `column` on, and gives the highest of them,
    /// each times its spectrum's gain. A lane of a column is one bin.
    pub fn powers<const TAPS: usize>(
        &self,
        taps: &[Taps<TAPS>],
        gains: &[f32],
        (column, width): (usize, usize),
        table: &mut [S::f32s],
    ) -> f32 {
        let (simd, stride) = (self.simd, table.len() / taps.len());
        vectorized!(simd, {
            let mut highest = S::f32s::splat(simd, 0.0);
            let start = |spectrum: usize| {
                let first = taps.get(spectrum).map_or(0, |taps| taps.first as isize);
                (spectrum * self.row_len + MARGIN + 2 * column).wrapping_add_signed(first)
            };
            for (spectrum, (powers, (taps, &gain))) in
                table.chunks_exact_mut(stride).zip(taps.iter().zip(gains)).enumerate()
            {
                let (row, ahead) = (&self.rows[start(spectrum)..], start(spectrum + 2));
                let mut largest = S::f32s::splat(simd, 0.0);
                for (run, powers) in powers[..width].as_chunks_mut::<STRIP>().0.iter_mut().enumerate() {
                    let near = &row[2 * STRIP * run..][..SPREAD + TAPS];
                    let mut sums = [Complexes::zero(simd); STRIP];
                    for tap in 0..TAPS {
                        // Rows are too far apart for the processor to foresee.
                        prefetch(self.rows, ahead + 2 * STRIP * run + tap);
                        prefetch(self.rows, ahead + 2 * STRIP * run + tap + SPREAD);
                        for slot in 0..STRIP {
                            sums[slot] = near[2 * slot + tap].mul_add(taps.weights[tap], sums[slot]);
                        }
                    }
                    for slot in 0..STRIP {
                        powers[slot] = sums[slot].power();
                        largest = largest.max(powers[slot]);
                    }
                }
                highest = highest.max(largest * gain);
            }
            highest.reduce_max()
        })
    }
}
