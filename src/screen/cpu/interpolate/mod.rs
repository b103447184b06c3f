//! Shares transforms between neighbouring drift rates, at the lengths that search along time.
//!
//! A trial of its own reads all the samples and writes all its powers, which no core's cache holds. Here a *group* of
//! trials has one anchor, and their [powers](shared_powers) are weighted sums of its spectra. That is worked a *tile* of
//! bins at a time, for one trial after another, and each tile is searched while it is in the cache.
//!
//! Those powers are too rough to score a suspect. They clear a trial, or else it is screened directly. Groups run a
//! little ahead of the batch: bars never fall, so what an earlier bar cleared stays cleared.

mod grid;
mod group;

use std::collections::BTreeSet;

use fearless_simd::prelude::*;

use super::along::searches_along_time;
use super::batch::Context;
use super::lanes::Complexes;
use crate::plan::{LEAST_SHARED_FFT_LEN, MOST_SHARED_CARRIER_SPECTRA, Plan};
use crate::screen::Bars;
use crate::screen::bounds::shared_carrier;
#[cfg(doc)]
use crate::screen::bounds::shared_powers;
use crate::screen::bounds::tones::{MAX_BEND, bend};
use grid::MAX_SHIFT;
use group::Group;

/// An anchor costs three or four trials' transforms, so it must serve at least this many.
const LEAST_GROUP: usize = 6;
/// Larger groups would save little.
const LARGEST_GROUP: usize = 48;
/// The most work in a group, in milliseconds of one core. More would delay a wish to stop.
const MOST_WORK: f64 = 150.0;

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
        let suits = searches_along_time(length)
            && !length.autocorrs
            && (length.carriers.is_none() || length.spectra <= MOST_SHARED_CARRIER_SPECTRA);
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
        let max_bend = if length.carriers.is_some() { shared_carrier::MAX_BEND } else { MAX_BEND };
        let reach = max_bend.min((MAX_SHIFT - 1) as f64 / length.spectra as f64);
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
