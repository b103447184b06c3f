//! The searches along time, over a table of powers: Gaussians, triplets and pulses.

use fearless_simd::prelude::*;

use super::batch::Context;
use super::gaussian::GaussianSearch;
use super::lanes::vectorized;
use super::powers::Powers;
use super::pulse::PulseSearch;
use super::triplet::{Summary, TripletSearch};
use crate::plan::{Cell, Length, Plan};
use crate::screen::{Bars, Suspect};

/// Whether a trial searches along time, and so needs all its spectra at once.
pub(super) fn searches_along_time(length: &Length) -> bool {
    length.gaussians || length.triplets || length.folds.is_some() || length.carriers.is_some()
}

/// The searches of one length, at one set of bars. It serves any number of tables.
pub(super) struct AlongTime<'a, S: Simd> {
    plan: &'a Plan,
    length: &'a Length,
    gaussians: Option<GaussianSearch<'a, S>>,
    triplets: Option<TripletSearch>,
    pulses: Option<PulseSearch<'a, S>>,
}

impl<'a, S: Simd> AlongTime<'a, S> {
    /// For tables whose sums have a relative `error`.
    pub fn new(context: &'a Context<S>, length_index: u8, bars: &Bars, error: f32) -> Self {
        let (plan, thresh) = (&context.job.plan, context.job.header.analysis.triplet_thresh as f32);
        let length = &plan.lengths[usize::from(length_index)];
        let window_len = length.windows.len;
        Self {
            plan,
            length,
            gaussians: length.gaussians.then(|| GaussianSearch::new(context, length.spectra, bars.gaussian, error)),
            triplets: length.triplets.then_some(TripletSearch { window_len, thresh, error }),
            pulses: (length.folds.as_ref())
                .map(|folds| PulseSearch::new(context.simd, folds, window_len, bars.pulse, error)),
        }
    }

    pub fn run(&mut self, powers: &Powers<S>, trial: usize, suspects: &mut Vec<Suspect>) {
        self.gaussians.iter_mut().for_each(|search| search.run(powers, trial, suspects));

        let windows = self.length.windows;
        let folds = self.length.folds.as_ref().filter(|_| self.plan.trials[trial].folds);
        let mut pulses = self.pulses.as_mut().filter(|_| folds.is_some());
        if self.triplets.is_none() && pulses.is_none() {
            return;
        }
        for mut strip in powers.strips((0..windows.count()).map(|window| windows.span(window))) {
            let summary = Summary::new(powers, &strip, windows.len);
            for (track, sums) in strip.iter_mut().zip(summary.sums) {
                for lane in vectorized!(powers.simd, track.drop_faint::<S>(sums)) {
                    let (bin, window) = (powers.bin(track.column, lane), track.window as u32);
                    let triplet = self.length.triplets.then_some(Cell::Triplet { bin, window });
                    let pulse = folds.map(|folds| Cell::Pulse { bin, window, periods: 0..folds.period_count() as u32 });
                    suspects.extend(triplet.into_iter().chain(pulse).map(|cell| Suspect::unscored(trial, cell)));
                }
            }
            self.triplets.iter().for_each(|search| search.run(powers, trial, &strip, &summary, suspects));
            pulses.iter_mut().for_each(|search| search.run(powers, trial, &strip, &summary.sums));
        }
        pulses.into_iter().for_each(|search| search.finish(suspects));
    }
}
