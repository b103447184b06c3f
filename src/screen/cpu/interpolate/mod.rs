//! Shares transforms between neighbouring drift rates, at the lengths that search along time.
//!
//! A trial of its own reads all the samples and writes all its powers, which no core's cache holds. Here a *group* of
//! trials has one anchor, and their [powers](shared_powers) are weighted sums of its spectra. That is worked a *tile* of
//! bins at a time, for one trial after another, and each tile is searched while it is in the cache.
//!
//! Those powers are too rough to score a suspect. They clear a trial, or else it is screened directly. Groups run a
//! little ahead of the batch: bars never fall, so what an earlier bar cleared stays cleared.

mod grid;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fearless_simd::prelude::*;

use super::along::{AlongTime, searches_along_time};
use super::batch::Context;
use super::lanes::{Complexes, lanes, vectorized};
use super::powers::{Bins, Floors, Powers, STRIP, columns, row_stride};
use super::trial::sized;
use crate::plan::{LEAST_SHARED_FFT_LEN, Plan};
use crate::screen::Bars;
use crate::screen::bounds::shared_powers::{self, ERROR, Taps};
use crate::screen::bounds::tones::{MAX_BEND, bend};
use grid::{Grid, MAX_SHIFT};

/// An anchor costs three or four trials' transforms, so it must serve at least this many.
const LEAST_GROUP: usize = 6;
/// Larger groups would save little.
const LARGEST_GROUP: usize = 48;
/// The most work in a group, in milliseconds of one core. More would delay a wish to stop.
const MOST_WORK: f64 = 150.0;
/// About how many vectors of powers make a tile.
const TILE: usize = 1024;

/// The shared search of one length.
pub(super) struct Interpolation {
    length_index: u8,
    /// The trials that have been in no group, last first: those that drift upward, and those that drift downward.
    waiting: [Vec<usize>; 2],
    /// How many trials have been taken from there.
    taken: usize,
    /// The trials that no batch has come to yet, and need not.
    cleared: BTreeSet<usize>,
}

impl Interpolation {
    /// `None` where this length's trials cannot share in this way.
    pub fn new(plan: &Plan, length_index: u8) -> Option<Self> {
        let length = &plan.lengths[usize::from(length_index)];
        let suits = searches_along_time(length) && !length.autocorrs && length.carriers.is_none();
        (suits && length.fft_len >= LEAST_SHARED_FFT_LEN).then(|| {
            let own = (0..plan.trials.len()).rev().filter(|&at| plan.trials[at].length_index == length_index);
            let (upward, downward) = own.partition(|&at| plan.trials[at].drift_index >= 0);
            Self { length_index, waiting: [upward, downward], taken: 0, cleared: BTreeSet::new() }
        })
    }

    /// Leaves those of a batch's trials that must be screened directly. `buffer` is working space.
    pub fn sift<S: Simd>(
        &mut self,
        context: &Context<S>,
        trials: &mut Vec<usize>,
        bars: &Bars,
        buffer: &mut Vec<Complexes<S>>,
    ) {
        let Some((&first, &last)) = trials.first().zip(trials.last()) else { return };
        for side in 0..2 {
            while let Some(&next) = self.waiting[side].last().filter(|&&next| next <= last) {
                // A search that was resumed starts partway.
                let group = if next >= first { self.group(&context.job.plan, side) } else { None };
                let size = group.as_ref().map_or(1, |group| group.trials.len());
                self.waiting[side].truncate(self.waiting[side].len() - size);
                self.taken += size;
                self.cleared.extend(group.into_iter().flat_map(|group| group.cleared(context, bars, buffer)));
            }
        }
        trials.retain(|trial| !self.cleared.remove(trial));
    }

    /// The next trials on one side that one anchor can serve, if they are enough.
    fn group(&self, plan: &Plan, side: usize) -> Option<Group> {
        let length = &plan.lengths[usize::from(self.length_index)];
        let reach = MAX_BEND.min((MAX_SHIFT - 1) as f64 / length.spectra as f64);
        let rate = |trial: usize| plan.chirp_rate(&plan.trials[trial]);
        let first = rate(*self.waiting[side].last()?);
        let (mut trials, mut lowest, mut highest) = (Vec::new(), 0, 0);
        let mut work = 0.0;
        // Early bars soon rise, so early groups are small.
        for &trial in self.waiting[side].iter().rev().take(LARGEST_GROUP.min(self.taken / 2)) {
            let change = rate(trial).wrapping_sub(first) as i64;
            let span = highest.max(change).abs_diff(lowest.min(change));
            work += plan.cost(trial..trial + 1) * plan.samples as f64 / f64::from(1 << 20);
            if bend(span / 2 + 1, length.fft_len).abs() > reach || work > MOST_WORK {
                break;
            }
            (lowest, highest) = (lowest.min(change), highest.max(change));
            trials.push(trial);
        }
        let rate = first.wrapping_add_signed(lowest.midpoint(highest));
        (trials.len() >= LEAST_GROUP).then_some(Group { length_index: self.length_index, rate, trials })
    }
}

/// Trials, and the chirp rate of their anchor.
struct Group {
    length_index: u8,
    rate: u64,
    trials: Vec<usize>,
}

impl Group {
    /// For each spectrum of a trial. No bin is named here, so all of them are moved by the whole number of bins that
    /// keeps them nearest to the anchor's.
    fn taps<S: Simd>(&self, simd: S, plan: &Plan, trial: usize) -> Vec<Taps> {
        let (trial, length) = (&plan.trials[trial], &plan.lengths[usize::from(self.length_index)]);
        let bend = bend(plan.chirp_rate(trial).wrapping_sub(self.rate), length.fft_len);
        let midway = (bend * length.spectra as f64).round();
        let mut taps = Vec::with_capacity(length.spectra);
        vectorized!(simd, {
            for spectrum in 0..length.spectra {
                taps.push(Taps::new(bend, bend * (2 * spectrum + 1) as f64 - midway));
            }
        });
        taps
    }

    /// The trials in which nothing can reach a bar.
    fn cleared<S: Simd>(&self, context: &Context<S>, bars: &Bars, buffer: &mut Vec<Complexes<S>>) -> Vec<usize> {
        let (simd, plan) = (context.simd, &context.job.plan);
        let length = &plan.lengths[usize::from(self.length_index)];
        let grid = Grid::new(context, self.length_index, self.rate, buffer);
        let members = context
            .work_on(self.trials.iter(), |&trial, _| [(trial, self.taps(simd, plan, trial), AtomicBool::new(true))]);

        let floor = shared_powers::floor(grid.strongest);
        let floors = Floors::new(std::iter::repeat_n(floor, length.spectra));
        // A spike is one power, so the error holds for it only where the bar is over the floor.
        let means = &context.prepared(self.length_index).means;
        let gain = |mean: &f32| if *mean > 0.0 && length.spikes { (1.0 + ERROR) / mean } else { 0.0 };
        let gains: Vec<f32> = means.iter().map(gain).collect();
        let is_quiet = |score: f32| !length.spikes || score < bars.spike;
        if !gains.iter().all(|gain| is_quiet(floor * gain)) {
            return Vec::new();
        }

        let width = (TILE / length.spectra).clamp(STRIP, columns::<S>(length.fft_len));
        let bins = width * lanes::<S>();
        context.work_on((0..columns::<S>(length.fft_len)).step_by(width), |column, scratch| {
            let table = sized(&mut scratch.table, length.spectra * row_stride::<S>(bins), S::f32s::splat(simd, 0.0));
            let (mut searches, mut suspects) = (AlongTime::new(context, self.length_index, bars, ERROR), Vec::new());
            for (trial, taps, is_clear) in members.iter().filter(|(.., is_clear)| is_clear.load(Relaxed)) {
                let highest = grid.powers(taps, &gains, (column, width), table);
                searches.run(
                    &Powers { simd, table, bins, names: Bins::Unnamed, floors: &floors },
                    *trial,
                    &mut suspects,
                );
                if suspects.drain(..).next().is_some() || !is_quiet(highest) {
                    is_clear.store(false, Relaxed);
                }
            }
            None::<()>
        });
        members.into_iter().filter_map(|(trial, _, is_clear)| is_clear.into_inner().then_some(trial)).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use fearless_simd::{Level, dispatch};

    use super::*;
    use crate::detect::{Job, Spectra};
    use crate::synth::{self, Recipe};

    /// The worst error in any amplitude of the widest group's outermost trials, over the root of the floor.
    fn worst_error<S: Simd>(simd: S, job: &Arc<Job>, length_index: u8) -> f32 {
        let (context, plan) = (Context::new(simd, Arc::clone(job)), &job.plan);
        let interpolation = Interpolation { taken: usize::MAX, ..Interpolation::new(plan, length_index).unwrap() };
        let (group, mut buffer) = (interpolation.group(plan, 1).unwrap(), Vec::new());
        let grid = Grid::new(&context, length_index, group.rate, &mut buffer);
        let length = &plan.lengths[usize::from(length_index)];
        let (width, gains) = (columns::<S>(length.fft_len), vec![0.0; length.spectra]);
        let mut table = vec![S::f32s::splat(simd, 0.0); length.spectra * width];
        let mut worst = 0.0f32;
        for trial in [group.trials[0], group.trials[group.trials.len() - 1]] {
            grid.powers(&group.taps(simd, plan, trial), &gains, (0, width), &mut table);
            let bend = bend(plan.chirp_rate(&plan.trials[trial]).wrapping_sub(group.rate), length.fft_len);
            let moved = (bend * length.spectra as f64).round() as isize;
            for (at, power) in Spectra::new(job, trial).powers(0..length.spectra).iter().enumerate() {
                let bin = at.wrapping_add_signed(moved) % length.fft_len;
                let found = table[at / length.fft_len * width + bin % width][bin / width];
                worst = worst.max((found.sqrt() - power.sqrt()).abs());
            }
        }
        worst / shared_powers::floor(grid.strongest).sqrt()
    }

    #[test]
    fn every_power_is_within_the_bound() {
        let header = synth::header(1 << 17, 0.0, 1000.0);
        let job = Arc::new(Job::new(Recipe { header, seed: 1, plants: Vec::new() }.work_unit().unwrap()).unwrap());
        for fft_len in [2048, 4096] {
            let index = job.plan.lengths.iter().position(|length| length.fft_len == fft_len).unwrap() as u8;
            let error = dispatch!(Level::new(), simd => worst_error(simd, &job, index));
            assert!(error < ERROR / 2.2, "{fft_len}: {error}");
        }
    }
}
