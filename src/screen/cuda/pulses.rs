//! Pulses: sorts the periods into families, runs the kernels of `pulses.cu`, and reads their records.
//!
//! The card scores in f32, so its score for a cell is the true one to within [`SLACK`] of the fold's top.

use super::chunk::{Chunk, Setup, WindowTable};
use super::kernels::{self, Family, Gate, PulseSearch, Record};
use super::launch::{FoldLaunch, FoldLayout, Grid};
use super::memory::Buffer;
use crate::plan::{Cell, Folds, Period};
use crate::screen::bounds::{SLACK, fold_bar, pulse_score_margin};
use crate::screen::{ScreenError, Suspect};

pub struct Pulses {
    launch: FoldLaunch,
    layout: FoldLayout,
    windows: WindowTable,
    families: Buffer<Family>,
    family_count: usize,
    rises: Buffer<f32>,
    depth: usize,
    /// The first period of each part, and then the number of periods.
    part_starts: Vec<u32>,
    /// The margin of a score of 0.
    least_error: f32,
}

/// The runs of periods that share a number of stretches and a fold length.
pub fn families(folds: &Folds) -> Vec<Family> {
    let periods: Vec<(Period, u32)> = folds.periods().zip(0..).collect();
    let key = |(period, _): &(Period, u32)| (period.adds as u32, period.fold_len() as u32);
    let family = |run: &[(Period, u32)]| {
        let (adds, fold_len) = key(&run[0]);
        let members = run.iter().map(|(period, _)| 1 << (period.span % (period.adds - 1))).sum();
        Family { adds, fold_len, members, first_period: run[0].1 }
    };
    periods.chunk_by(|one, next| key(one) == key(next)).map(family).collect()
}

impl Pulses {
    pub fn new(setup: &Setup, folds: &Folds) -> Result<Self, ScreenError> {
        let families = families(folds);
        let (launch, layout) = setup.shapes.pulses(&setup.length.windows, families.len(), folds.depth)?;
        let rises = families.iter().flat_map(|family| {
            let period = folds.period(family.first_period as usize);
            (0..folds.depth).map(move |halvings| fold_bar(folds, period, halvings, 1.0) - 1.0)
        });
        let rises: Vec<f32> = rises.collect();
        let part_starts = families.iter().step_by(layout.families_per_part).map(|family| family.first_period);
        Ok(Self {
            launch,
            layout,
            windows: setup.windows(layout.columns)?,
            families: Buffer::holding(setup.stream, &families)?,
            family_count: families.len(),
            rises: Buffer::holding(setup.stream, &rises)?,
            depth: folds.depth,
            part_starts: part_starts.chain([folds.period_count() as u32]).collect(),
            least_error: pulse_score_margin(folds, 0.0, SLACK),
        })
    }

    /// The words that it needs of [`Workspace::folds`](super::chunk::Workspace::folds).
    pub fn workspace_len(&self) -> usize {
        if let FoldLaunch::Long(_, words) = self.launch { words } else { 0 }
    }

    pub fn run(&self, chunk: &Chunk, bar: f32) -> Result<(), ScreenError> {
        let Some(last) = chunk.trials.iter().rposition(|trial| trial.folds != 0) else { return Ok(()) };
        let arguments = |grid: &Grid| PulseSearch {
            chunk: kernels::Chunk { trials: chunk.arguments.trials.after(grid.trials.start), ..chunk.arguments },
            records: chunk.records,
            windows: self.windows.arguments(chunk, grid.trials.start),
            families: self.families.address(),
            rises: self.rises.address(),
            workspace: chunk.workspace.folds.address(),
            gate: Gate { bar, thresh: 1.0, error: SLACK, least_error: self.least_error },
            family_count: self.family_count as u32,
            families_per_part: self.layout.families_per_part as u32,
            parts: self.layout.parts as u32,
            depth: self.depth as u32,
            stride: self.layout.stride as u32,
            scratch: self.layout.scratch as u32,
            first_block: grid.blocks.start as u64,
        };
        match &self.launch {
            FoldLaunch::Shared(launch) => launch.run(chunk.queue, last + 1, arguments),
            FoldLaunch::Long(launch, _) => launch.run(chunk.queue, last + 1, arguments),
        }
    }

    /// `None` where the record names no part.
    pub fn suspect(&self, record: &Record) -> Option<Suspect> {
        let &[start, end, ..] = self.part_starts.get(record.part as usize..)? else { return None };
        let cell = Cell::Pulse { bin: record.place, window: record.window, periods: start..end };
        let unscored = Suspect::unscored(record.trial as usize, cell);
        if !record.score.is_finite() {
            return Some(unscored);
        }
        let margin = SLACK * record.score.abs() + self.least_error;
        let at_most = record.score + margin;
        Some(Suspect { at_least: record.score - margin, at_most, reportable: at_most >= 1.0, ..unscored })
    }
}
