//! Searches the trials that one anchor serves, a tile at a time.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fearless_simd::prelude::*;

use super::grid::Grid;
use crate::plan::{Carriers, Length, Plan};
use crate::screen::Bars;
use crate::screen::bounds::shared_powers::ERROR;
use crate::screen::bounds::tones::{Taps, Tones, bend};
use crate::screen::bounds::{shared_carrier, shared_powers};
use crate::screen::cpu::along::AlongTime;
use crate::screen::cpu::batch::Context;
use crate::screen::cpu::carrier::highest_column_sum;
use crate::screen::cpu::lanes::{Complexes, lanes, vectorized};
use crate::screen::cpu::powers::{Bins, Floors, Powers, STRIP, columns, row_stride};
use crate::screen::cpu::trial::sized;

/// About how many vectors of powers make a tile.
const TILE: usize = 1024;

/// Trials, and the chirp rate of their anchor.
pub(super) struct Group {
    pub length_index: u8,
    pub rate: u64,
    pub trials: Vec<usize>,
}

/// One trial's powers in some of the bins, as `[spectrum][column]`.
struct Tile<'a, S: Simd> {
    trial: usize,
    table: &'a [S::f32s],
    bins: usize,
    /// The highest of them, each times its spectrum's gain.
    highest: f32,
}

impl Group {
    fn length<'a>(&self, plan: &'a Plan) -> &'a Length {
        &plan.lengths[usize::from(self.length_index)]
    }

    /// For each spectrum of a trial. No bin is named here, so all of them are moved by the whole number of bins that
    /// keeps them nearest to the anchor's.
    fn taps<S: Simd, const TAPS: usize>(
        &self,
        simd: S,
        plan: &Plan,
        tones: &Tones<TAPS>,
        trial: usize,
    ) -> Vec<Taps<TAPS>> {
        let (trial, length) = (&plan.trials[trial], self.length(plan));
        let bend = bend(plan.chirp_rate(trial).wrapping_sub(self.rate), length.fft_len);
        let midway = (bend * length.spectra as f64).round();
        let mut taps = Vec::with_capacity(length.spectra);
        vectorized!(simd, {
            for spectrum in 0..length.spectra {
                taps.push(tones.taps(bend, bend * (2 * spectrum + 1) as f64 - midway));
            }
        });
        taps
    }

    /// The trials in which nothing can reach a bar.
    pub fn cleared<S: Simd>(&self, context: &Context<S>, bars: &Bars, buffer: &mut Vec<Complexes<S>>) -> Vec<usize> {
        let grid = Grid::new(context, self.length_index, self.rate, buffer);
        match self.length(&context.job.plan).carriers {
            Some(carriers) => self.clear_of_carriers(context, &grid, carriers),
            None => self.clear_of_the_rest(context, &grid, bars),
        }
    }

    fn clear_of_carriers<S: Simd>(&self, context: &Context<S>, grid: &Grid<S>, carriers: Carriers) -> Vec<usize> {
        let (plan, spectra) = (&context.job.plan, self.length(&context.job.plan).spectra);
        let limit = shared_carrier::limit(carriers.thresh * plan.samples as f32, spectra, grid.strongest);
        self.clear_in_every_tile(context, grid, &shared_carrier::TONES, &vec![0.0; spectra], || {
            |tile: Tile<S>| highest_column_sum(context.simd, tile.table, spectra, columns::<S>(tile.bins)) < limit
        })
    }

    fn clear_of_the_rest<S: Simd>(&self, context: &Context<S>, grid: &Grid<S>, bars: &Bars) -> Vec<usize> {
        let (simd, length) = (context.simd, self.length(&context.job.plan));
        let floor = shared_powers::floor(grid.strongest);
        let floors = &Floors::new(std::iter::repeat_n(floor, length.spectra));
        // A spike is one power, so the error holds for it only where the bar is over the floor.
        let means = &context.prepared(self.length_index).means;
        let gain = |mean: &f32| if *mean > 0.0 && length.spikes { (1.0 + ERROR) / mean } else { 0.0 };
        let gains: Vec<f32> = means.iter().map(gain).collect();
        let is_quiet = |score: f32| !length.spikes || score < bars.spike;
        if !gains.iter().all(|gain| is_quiet(floor * gain)) {
            return Vec::new();
        }
        self.clear_in_every_tile(context, grid, &shared_powers::TONES, &gains, || {
            let (mut searches, mut suspects) = (AlongTime::new(context, self.length_index, bars, ERROR), Vec::new());
            move |Tile { trial, table, bins, highest }: Tile<S>| {
                searches.run(&Powers { simd, table, bins, names: Bins::Unnamed, floors }, trial, &mut suspects);
                suspects.drain(..).next().is_none() && is_quiet(highest)
            }
        })
    }

    /// The trials whose every tile passes a test. One `new_test` serves all the trials' tiles of the same bins.
    fn clear_in_every_tile<S: Simd, const TAPS: usize, Test: FnMut(Tile<S>) -> bool>(
        &self,
        context: &Context<S>,
        grid: &Grid<S>,
        tones: &Tones<TAPS>,
        gains: &[f32],
        new_test: impl Fn() -> Test + Sync,
    ) -> Vec<usize> {
        let (simd, plan) = (context.simd, &context.job.plan);
        let length = self.length(plan);
        let members = context.work_on(self.trials.iter(), |&trial, _| {
            [(trial, self.taps(simd, plan, tones, trial), AtomicBool::new(true))]
        });
        let width = (TILE / length.spectra.next_power_of_two()).clamp(STRIP, columns::<S>(length.fft_len));
        let bins = width * lanes::<S>();
        context.work_on((0..columns::<S>(length.fft_len)).step_by(width), |column, scratch| {
            let table = sized(&mut scratch.table, length.spectra * row_stride::<S>(bins), S::f32s::splat(simd, 0.0));
            let mut passes = new_test();
            for (trial, taps, is_clear) in members.iter().filter(|(.., is_clear)| is_clear.load(Relaxed)) {
                let highest = grid.powers(taps, gains, (column, width), table);
                if !passes(Tile { trial: *trial, table, bins, highest }) {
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

    use super::super::Interpolation;
    use super::*;
    use crate::detect::{Job, Spectra, largest};
    use crate::plan::{BySearch, PieceSearch, Stage};
    use crate::result::Kind;
    use crate::synth::{self, Recipe};

    fn widest_group(plan: &Plan, length_index: u8) -> Group {
        Interpolation { taken: usize::MAX, ..Interpolation::new(plan, length_index).unwrap() }.group(plan, 1).unwrap()
    }

    /// The worst error in any amplitude of the widest group's outermost trials, over the root of the floor.
    fn worst_error<S: Simd>(simd: S, job: &Arc<Job>, length_index: u8) -> f32 {
        let (context, plan) = (Context::new(simd, Arc::clone(job)), &job.plan);
        let (group, mut buffer) = (widest_group(plan, length_index), Vec::new());
        let grid = Grid::new(&context, length_index, group.rate, &mut buffer);
        let length = &plan.lengths[usize::from(length_index)];
        let (width, gains) = (columns::<S>(length.fft_len), vec![0.0; length.spectra]);
        let mut table = vec![S::f32s::splat(simd, 0.0); length.spectra * width];
        let mut worst = 0.0f32;
        for trial in [group.trials[0], group.trials[group.trials.len() - 1]] {
            grid.powers(&group.taps(simd, plan, &shared_powers::TONES, trial), &gains, (0, width), &mut table);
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

    /// How many of a group's trials are cleared with the threshold at so many `times` their own highest score.
    fn cleared_of_carriers<S: Simd>(simd: S, job: &Arc<Job>, group: &Group, times: f32) -> usize {
        let (context, mut buffer) = (Context::new(simd, Arc::clone(job)), Vec::new());
        let grid = Grid::new(&context, group.length_index, group.rate, &mut buffer);
        let is_cleared = |&&trial: &&usize| {
            let mut carriers = group.length(&job.plan).carriers.unwrap();
            carriers.thresh = times * largest(&Spectra::new(job, trial).carrier_scores());
            Group { trials: vec![trial], ..*group }.clear_of_carriers(&context, &grid, carriers) == [trial]
        };
        group.trials.iter().filter(is_cleared).count()
    }

    #[test]
    fn a_carrier_at_the_threshold_is_never_cleared_and_one_well_under_it_is() {
        for seed in 0..20 {
            let mut header = synth::header(1 << 14, 0.0, 1.0);
            let mut job =
                Job::new(Recipe { header: header.clone(), seed, plants: Vec::new() }.work_unit().unwrap()).unwrap();
            let search = PieceSearch::new(1 << 14, 2048.0 / 13.4, &[Kind::Carrier], 0.1);
            job.plan = search.plan(Stage::Faint, &BySearch::default(), &mut header);
            let (group, job) = (widest_group(&job.plan, 1), Arc::new(job));
            assert_eq!(group.trials.len(), 26);
            let cleared = |times| dispatch!(Level::new(), simd => cleared_of_carriers(simd, &job, &group, times));
            assert_eq!([cleared(1.0), cleared(1.4)], [0, 26], "seed {seed}");
        }
    }
}
