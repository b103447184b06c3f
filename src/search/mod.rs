//! The search loop: screen a batch of trials, confirm its suspects, and raise the bars.

mod checkpoint;
mod confirm;
mod drive;
mod engine;
mod findings;
mod recording;
mod sizer;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use rayon::ThreadPool;
use serde::{Deserialize, Serialize};

pub use checkpoint::{Checkpoint, Identity, Unusable};
pub use drive::{Ending, Resumable, Supervisor, drive};
pub use engine::{Backend, Engine, Options};
pub use findings::Findings;
pub use recording::{RECORDING_KINDS, RecordingSearch, RecordingSearchError, RecordingState, Workload};
pub use sizer::Sizer;

use crate::detect::Job;
use crate::result::SearchResult;
use crate::screen::{Screen, ScreenError};

/// How far a search has come: a position in the plan, and everything found before it. It belongs to no device.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// How many trials are done.
    pub position: usize,
    pub findings: Findings,
}

/// A search in progress. The caller drives it a [step](Self::step) at a time, and so can pause, save or stop
/// between any two.
pub struct Search {
    job: Arc<Job>,
    screen: Box<dyn Screen>,
    pool: Arc<ThreadPool>,
    state: State,
    /// The batches submitted and not yet collected.
    in_flight: VecDeque<Range<usize>>,
    sizer: Sizer,
    cost_done: f64,
    cost_in_all: f64,
}

impl Search {
    /// Starts a search at its first trial.
    pub fn new(engine: &Engine, job: Arc<Job>) -> Result<Self, ScreenError> {
        Self::resume(engine, job, State::default())
    }

    /// Carries on from the state of an earlier search of the same job.
    pub fn resume(engine: &Engine, job: Arc<Job>, state: State) -> Result<Self, ScreenError> {
        let screen = engine.pool.install(|| engine.device.screen(Arc::clone(&job)))?;
        let trials = job.plan.trials.len();
        Ok(Self {
            sizer: Sizer::new(screen.pace()),
            cost_done: job.plan.cost(0..state.position.min(trials)),
            cost_in_all: job.plan.cost(0..trials),
            job,
            screen,
            pool: Arc::clone(&engine.pool),
            state,
            in_flight: VecDeque::new(),
        })
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn is_done(&self) -> bool {
        self.state.position >= self.job.plan.trials.len() || self.state.findings.room(&self.job) == 0
    }

    /// The share of the search's time that has passed, by the plan's model of its cost. It never falls.
    pub fn fraction_done(&self) -> f64 {
        if self.is_done() { 1.0 } else { self.cost_done / self.cost_in_all }
    }

    /// Searches one batch of trials, which takes a fraction of a second. After an error the state is unchanged, and
    /// the search is of no further use.
    pub fn step(&mut self) -> Result<(), ScreenError> {
        if self.is_done() {
            return Ok(());
        }
        Arc::clone(&self.pool).install(|| {
            let started = Instant::now();
            self.submit_batches()?;
            let suspects = self.screen.collect()?;
            let batch = self.in_flight.pop_front().expect("an unfinished search has a batch in flight");
            self.state.findings.all_or_nothing(|findings| confirm::confirm(&self.job, suspects, findings))?;
            self.state.position = batch.end;
            let cost = self.job.plan.cost(batch);
            self.cost_done += cost;
            self.sizer.record(cost, started.elapsed());
            Ok(())
        })
    }

    fn submit_batches(&mut self) -> Result<(), ScreenError> {
        while self.in_flight.len() < self.screen.depth() {
            let start = self.in_flight.back().map_or(self.state.position, |batch| batch.end);
            let batch = self.sizer.batch(&self.job.plan, start);
            if batch.is_empty() {
                break;
            }
            self.screen.submit(batch.clone(), self.state.findings.bars(&self.job))?;
            self.in_flight.push_back(batch);
        }
        Ok(())
    }

    /// Runs whatever is left of the search, and lets go of the device's memory.
    pub fn finish(mut self) -> Result<SearchResult, ScreenError> {
        while !self.is_done() {
            self.step()?;
        }
        Ok(self.state.findings.into_result(&self.job))
    }
}
