//! The search of a recording: piece after piece, each in [stages](Stage), and each stage in rounds.
//!
//! A round screens and confirms, like a work unit's search. Then the signals that it found are erased from the piece,
//! and the next round looks again at the trials that had hits, until none has any.

mod round;

use std::path::Path;
use std::sync::Arc;

use num_complex::Complex32;
use serde::{Deserialize, Serialize};

use super::{Engine, Resumable, Sizer};
use crate::detect::Job;
use crate::plan::{BySearch, PieceSearch, Stage};
use crate::recording::{
    Channeliser, Joiner, Layout, Plane, Recording, RecordingError, Row, Rows, Trace, fold_thickets,
};
use crate::result::Kind;
use crate::screen::ScreenError;
use crate::synth;
use round::{Round, Tally};

/// The kinds of signal that a recording is searched for. It has no beam to trace a Gaussian.
pub const RECORDING_KINDS: [Kind; 5] = [Kind::Carrier, Kind::Spike, Kind::Autocorr, Kind::Pulse, Kind::Triplet];
/// The most rounds in a stage. Each clears up to 9 dB, so only a band that is full of signals needs them all.
const MAX_ROUNDS: usize = 40;

/// Why a recording's search stopped.
#[derive(Debug, thiserror::Error)]
pub enum RecordingSearchError {
    #[error(transparent)]
    Recording(#[from] RecordingError),
    #[error(transparent)]
    Screen(#[from] ScreenError),
}

/// The work that a layout asks for, and the thresholds that follow from it.
pub struct Workload {
    /// By grid.
    searches: Vec<PieceSearch>,
    chances: BySearch,
    /// The work before each grid, and then in all.
    work_before: Vec<f64>,
    pub trials: u64,
}

impl Workload {
    pub fn new(layout: &Layout, kinds: &[Kind]) -> Self {
        let mut load = Self { searches: Vec::new(), chances: BySearch::default(), work_before: vec![0.0], trials: 0 };
        for grid in &layout.grids {
            let search = PieceSearch::new(grid.samples, grid.sample_rate, kinds, layout.selection.max_drift_hz_per_s);
            search.count_chances(grid.pieces(), &mut load.chances);
            let work: f64 = Stage::ALL.iter().map(|&stage| search.work(stage)).sum();
            load.work_before.push(load.work() + work * grid.pieces() as f64);
            load.trials += Stage::ALL.iter().map(|&stage| (search.trials(stage) * grid.pieces()) as u64).sum::<u64>();
            load.searches.push(search);
        }
        load
    }

    /// In the units of [`Plan::cost`](crate::plan::Plan::cost) times samples. A core does about 10^9 a second.
    pub fn work(&self) -> f64 {
        self.work_before[self.work_before.len() - 1]
    }
}

/// How far a recording's search has come. It belongs to no device.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RecordingState {
    piece: usize,
    within: WithinPiece,
    joiner: Joiner,
    /// How many pieces still had signals after their last round.
    pub crowded_pieces: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct WithinPiece {
    stage: Stage,
    round: usize,
    /// This round's places in the stage's plan. `None` for all.
    trials: Option<Vec<usize>>,
    tally: Tally,
    /// What has been found. All but an autocorrelation is erased.
    traces: Vec<Trace>,
    is_crowded: bool,
}

/// A recording's search in progress.
pub struct RecordingSearch<'a> {
    engine: &'a Engine,
    recording: &'a Recording,
    layout: &'a Layout,
    workload: Workload,
    channeliser: Channeliser<'a>,
    state: RecordingState,
    plane: Option<Plane>,
    round: Option<Round>,
}

impl<'a> RecordingSearch<'a> {
    /// Carries on from a state of the same search, or starts from the default one. A wide recording needs room for a
    /// temporary file in `spill_folder`.
    pub fn resume(
        engine: &'a Engine,
        recording: &'a Recording,
        layout: &'a Layout,
        workload: Workload,
        spill_folder: &Path,
        state: RecordingState,
    ) -> Result<Self, RecordingError> {
        let channeliser = Channeliser::new(recording, layout, spill_folder)?;
        Ok(Self { engine, recording, layout, workload, channeliser, state, plane: None, round: None })
    }

    /// The signals so far that drift at least this fast, either way.
    pub fn rows(&self, min_drift_hz_per_s: f64) -> Rows {
        let rows = self.state.joiner.found().into_iter().map(|found| Row::new(self.recording, found));
        Rows::new(self.recording, rows.filter(|row| row.drift_hz_per_s.abs() >= min_drift_hz_per_s).collect())
    }

    fn piece_search(&self) -> &PieceSearch {
        &self.workload.searches[self.layout.slot(self.state.piece).grid]
    }

    fn load_plane(&mut self) -> Result<Plane, RecordingError> {
        let mut plane = Plane::new(self.channeliser.piece(self.layout.slot(self.state.piece))?);
        let erased = self.state.within.traces.iter().filter(|trace| trace.hit.kind != Kind::Autocorr);
        erased.for_each(|trace| plane.erase_trace(trace));
        Ok(plane)
    }

    fn start_round(&self, plane: &Plane) -> Result<Round, ScreenError> {
        let WithinPiece { stage, round, trials, .. } = &self.state.within;
        let seed = (self.state.piece * Stage::ALL.len() + *stage as usize) * MAX_ROUNDS + round;
        let mut samples = plane.unit_samples(seed as u64);
        if *stage > Stage::Strong {
            limit_impulses(&mut samples);
        }
        let mut header = synth::header(samples.len(), 0.0, 0.0);
        header.data.time_recorded_jd = 0.0;
        let mut plan = self.piece_search().plan(*stage, &self.workload.chances, &mut header);
        if let Some(places) = trials {
            plan.trials = places.iter().map(|&place| plan.trials[place]).collect();
        }
        let job = Arc::new(Job::of_level_samples(header, plan, samples));
        let screen = self.engine.device.screen(Arc::clone(&job))?;
        Ok(Round { job, sizer: Sizer::new(screen.pace()), screen, origin: (plane.start_s, plane.low_hz) })
    }

    /// Erases what a finished round found, and gives the trials for the stage's next round, if it needs one.
    fn finish_round(&mut self, plane: &mut Plane, job: &Job) -> Option<Vec<usize>> {
        let within = &mut self.state.within;
        let Tally { hits, mut trials_hit, .. } = std::mem::take(&mut within.tally);
        if within.stage == Stage::Autocorrs {
            within.traces.extend(hits.first().and_then(|hit| plane.echo(hit)));
            return None;
        }
        let traces = Some(plane.peel(&hits)).filter(|traces| !traces.is_empty())?;
        within.traces.extend(traces);
        if within.round + 1 == MAX_ROUNDS {
            within.is_crowded = true;
            return None;
        }
        // A strong signal raises its spectra's mean, so erasing it can bring out spikes in trials that had none.
        if within.stage == Stage::Strong {
            let plan = &job.plan;
            trials_hit.extend((0..plan.trials.len()).filter(|&trial| plan.length(&plan.trials[trial]).spikes));
            trials_hit.sort_unstable();
            trials_hit.dedup();
        }
        Some(trials_hit.into_iter().map(|at| within.trials.as_ref().map_or(at, |places| places[at])).collect())
    }

    /// Moves to the next stage, or past the last to the next piece.
    fn finish_stage(&mut self, plane: Plane) {
        let within = &mut self.state.within;
        if let Some(&stage) = Stage::ALL.get(within.stage as usize + 1) {
            (within.stage, within.round, within.trials) = (stage, 0, None);
            self.plane = Some(plane);
            return;
        }
        let WithinPiece { mut traces, is_crowded, .. } = std::mem::take(within);
        self.state.joiner.advance(plane.start_s);
        traces.retain(|trace| trace.hit.kind == Kind::Autocorr || !plane.is_dc(&trace.track));
        fold_thickets(traces, plane.bin_hz()).into_iter().for_each(|trace| self.state.joiner.add(trace));
        self.state.crowded_pieces += usize::from(is_crowded);
        self.state.piece += 1;
    }

    fn advance(&mut self) -> Result<(), RecordingSearchError> {
        let mut plane = self.plane.take().map_or_else(|| self.load_plane(), Ok)?;
        if self.piece_search().trials(self.state.within.stage) == 0 || plane.is_blank() {
            self.finish_stage(plane);
            return Ok(());
        }
        let mut round = self.round.take().map_or_else(|| self.start_round(&plane), Ok)?;
        round.step(&mut self.state.within.tally)?;
        if self.state.within.tally.position < round.job.plan.trials.len() {
            (self.plane, self.round) = (Some(plane), Some(round));
        } else if let Some(trials) = self.finish_round(&mut plane, &round.job) {
            self.state.within.round += 1;
            (self.state.within.trials, self.plane) = (Some(trials), Some(plane));
        } else {
            self.finish_stage(plane);
        }
        Ok(())
    }
}

impl Resumable for RecordingSearch<'_> {
    type State = RecordingState;
    type Error = RecordingSearchError;

    fn step(&mut self) -> Result<(), RecordingSearchError> {
        if self.is_done() { Ok(()) } else { self.engine.pool.install(|| self.advance()) }
    }

    fn is_done(&self) -> bool {
        self.state.piece >= self.layout.pieces()
    }

    /// Rounds after a stage's first cannot be foreseen, and count for nothing.
    fn fraction_done(&self) -> f64 {
        if self.is_done() {
            return 1.0;
        }
        let (slot, search, within) = (self.layout.slot(self.state.piece), self.piece_search(), &self.state.within);
        let pieces_done = (slot.stretch * self.layout.grids[slot.grid].bands() + slot.band) as f64;
        let share_done = |stage: Stage| match stage == within.stage && within.round == 0 {
            true => within.tally.position as f64 / search.trials(stage).max(1) as f64,
            false => f64::from(stage <= within.stage),
        };
        let in_grid: f64 = Stage::ALL.iter().map(|&stage| (pieces_done + share_done(stage)) * search.work(stage)).sum();
        (self.workload.work_before[slot.grid] + in_grid) / self.workload.work().max(1.0)
    }

    fn state(&self) -> &RecordingState {
        &self.state
    }

    fn taints(error: &RecordingSearchError) -> bool {
        matches!(error, RecordingSearchError::Screen(ScreenError::Miscomputed(_)))
    }
}

/// Turns down clicks and static, which are briefer than a frame and so outlast the levelling. In short spectra they
/// would raise every bin at once, and pass for pulses and triplets. Strong signals must be erased first, or they too
/// would be turned down, unevenly.
fn limit_impulses(samples: &mut [Complex32]) {
    const RUN: usize = 64;
    let powers: Vec<f32> = samples.chunks(RUN).map(|run| run.iter().map(Complex32::norm_sqr).sum()).collect();
    // Noise exceeds twice its mean in one run of 10^10.
    let usual = (powers.iter().copied().map(f64::from).sum::<f64>() / powers.len() as f64) as f32;
    for (run, power) in samples.chunks_mut(RUN).zip(powers).filter(|(_, power)| *power > 2.0 * usual) {
        let gain = (usual / power).sqrt();
        run.iter_mut().for_each(|sample| *sample *= gain);
    }
}
