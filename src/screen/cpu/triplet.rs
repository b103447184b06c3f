//! Screens for triplets. A bin needs three high powers, which few have; only those are searched one by one.

use fearless_simd::prelude::*;

use super::lanes::{set_lanes, vectorized};
use super::powers::{Powers, STRIP, Track};
use crate::detect::triplet::Highs;
use crate::plan::Cell;
use crate::screen::Suspect;

/// The sum of each bin's powers over a window, and the third highest of them.
pub(super) struct Summary<S: Simd> {
    pub sums: [S::f32s; STRIP],
    third: [S::f32s; STRIP],
}

impl<S: Simd> Summary<S> {
    pub fn new(powers: &Powers<S>, strip: &[Track; STRIP], window_len: usize) -> Self {
        // Summing in short runs keeps the rounding error far inside `SLACK` at any length.
        const RUN: usize = 256;
        vectorized!(powers.simd, {
            let rows = powers.rows(strip, window_len);
            let zeros = [S::f32s::splat(powers.simd, 0.0); STRIP];
            let [mut sums, mut first, mut second, mut third] = [zeros; 4];
            for start in (0..window_len).step_by(RUN) {
                let mut run = zeros;
                for offset in start..window_len.min(start + RUN) {
                    let row = rows.row(offset);
                    for slot in 0..STRIP {
                        run[slot] += row[slot];
                        third[slot] = third[slot].max(second[slot].min(row[slot]));
                        second[slot] = second[slot].max(first[slot].min(row[slot]));
                        first[slot] = first[slot].max(row[slot]);
                    }
                }
                for slot in 0..STRIP {
                    sums[slot] += run[slot];
                }
            }
            Self { sums, third }
        })
    }
}

pub(super) struct TripletSearch {
    pub window_len: usize,
    pub thresh: f32,
    /// The powers' relative error.
    pub error: f32,
}

impl TripletSearch {
    pub fn run<S: Simd>(
        &self,
        powers: &Powers<S>,
        trial: usize,
        strip: &[Track; STRIP],
        summary: &Summary<S>,
        suspects: &mut Vec<Suspect>,
    ) {
        // Both the power and the mean may be off.
        let [low, high] = [-2.0, 2.0].map(|errors| self.thresh * (1.0 + errors * self.error) / self.window_len as f32);
        vectorized!(powers.simd, {
            for (track, (sums, third)) in strip.iter().zip(summary.sums.iter().zip(&summary.third)) {
                for lane in set_lanes(third.simd_ge(*sums * low).to_bitmask() & track.live) {
                    let series = powers.series(track, lane, self.window_len);
                    if Highs::new(&series, sums[lane] * low, sums[lane] * high).triplets().next().is_some() {
                        let cell = Cell::Triplet { bin: powers.bin(track.column, lane), window: track.window as u32 };
                        suspects.push(Suspect::unscored(trial, cell));
                    }
                }
            }
        });
    }
}
