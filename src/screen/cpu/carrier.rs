//! Carriers: adds up a trial's spectra bin by bin. Only the highest sum is wanted, so the bins need no sorting.

use fearless_simd::prelude::*;

use super::lanes::{Complexes, vectorized};
use super::length::Blocks;
use super::transform::Chirp;
use super::trial::{Scratch, TrialSearch, sized};
use crate::detect::{Spectra, largest};
use crate::plan::{Carriers, Cell};
use crate::screen::Suspect;
use crate::screen::bounds::peak_suspect;

impl<S: Simd> TrialSearch<'_, S> {
    pub(super) fn carrier(&self, carriers: Carriers, scratch: &mut Scratch<S>) -> Option<Suspect> {
        let score = match &self.prepared.blocks {
            Some(blocks) => self.highest_sum(blocks, scratch) / self.job.plan.samples as f32,
            None => largest(&Spectra::new(self.job, self.trial).carrier_scores()),
        };
        peak_suspect(self.trial, Cell::Carrier, score, carriers.thresh, carriers.thresh.into())
    }

    fn highest_sum(&self, blocks: &Blocks<S>, scratch: &mut Scratch<S>) -> f32 {
        let (simd, plan, transform) = (self.simd, &self.job.plan, &blocks.transform);
        let (rate, zero) = (plan.chirp_rate(&plan.trials[self.trial]), S::f32s::splat(simd, 0.0));
        let middle = sized(&mut scratch.blocks[0], transform.vectors(), Complexes::zero(simd));
        let (sums, powers) = sized(&mut scratch.table, 2 * transform.vectors(), zero).split_at_mut(transform.vectors());
        sums.fill(zero);
        for spectrum in 0..plan.samples / transform.len() {
            let chirp = Chirp::from(rate, spectrum * transform.len());
            transform.powers(blocks.block(spectrum), chirp, powers, middle, &mut scratch.work);
            vectorized!(simd, {
                for (sum, power) in sums.iter_mut().zip(&*powers) {
                    *sum += *power;
                }
            });
        }
        highest_column_sum(simd, sums, 1, sums.len())
    }
}

/// The highest sum of any bin in the first `columns` columns of a table of so many `rows`.
pub(super) fn highest_column_sum<S: Simd>(simd: S, table: &[S::f32s], rows: usize, columns: usize) -> f32 {
    let stride = table.len() / rows;
    vectorized!(simd, {
        let mut highest = S::f32s::splat(simd, 0.0);
        for column in 0..columns {
            let mut sum = table[column];
            for row in 1..rows {
                sum += table[row * stride + column];
            }
            highest = highest.max(sum);
        }
        highest.reduce_max()
    })
}
