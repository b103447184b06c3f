//! Screens: fast passes over every trial that name the few cells worth examining.
//!
//! A screen may over-report and must never miss. It fills in no field and decides nothing, so it is free to reorder,
//! fuse, quantise and bound. [`detect`](crate::detect) recomputes each suspect, so every screen gives the same bytes.

pub mod bounds;
pub mod cpu;
pub mod cuda;
mod exhaustive;
pub mod known_answer;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

pub use exhaustive::Exhaustive;

use crate::detect::{Examined, Job, Spectra};
use crate::plan::{Cell, Plan};
use crate::result::Kind;

/// The score that a cell must reach to matter: its kind's threshold, or the best score so far where that is lower.
///
/// Bars come from confirmed signals and never fall, so a stale bar costs time and never a signal. Triplets have
/// none: only reported ones matter.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bars {
    pub spike: f32,
    pub autocorr: f32,
    /// The best score so far, or infinity once one is reported. A reportable fit matters whatever its score.
    pub gaussian: f32,
    /// At most 1, the score above which a fold is reportable.
    pub pulse: f32,
}

/// A cell that might hold a reportable signal or the best of its kind.
#[derive(Debug, Clone, PartialEq)]
pub struct Suspect {
    /// Its place in [`Plan::trials`].
    pub trial: usize,
    pub cell: Cell,
    /// The cell's highest score is at least this; minus infinity where the screen does not know.
    pub at_least: f32,
    /// No score in the cell that reaches its bar is over this; infinity where the screen does not know.
    pub at_most: f32,
    /// Whether it might be reported. If not, it is examined only while `at_most` could beat the best.
    pub reportable: bool,
}

impl Suspect {
    /// A cell about which the screen can say nothing.
    pub fn unscored(trial: usize, cell: Cell) -> Self {
        Self { trial, cell, at_least: f32::NEG_INFINITY, at_most: f32::INFINITY, reportable: true }
    }

    /// Every cell of a trial.
    pub fn whole_trial(plan: &Plan, trial: usize) -> impl Iterator<Item = Self> {
        plan.cells(&plan.trials[trial]).into_iter().map(move |cell| Self::unscored(trial, cell))
    }

    /// Examines the cell. A score outside the screen's range for it means that the screen cannot be trusted.
    pub(crate) fn examine(&self, spectra: &mut Spectra, bars: &Bars, room: usize) -> Result<Examined, ScreenError> {
        let Self { trial, cell, at_least, at_most, reportable } = self;
        let examined = spectra.examine(cell, room);
        let bar = match cell.kind() {
            Kind::Spike => bars.spike,
            Kind::Autocorr => bars.autocorr,
            Kind::Gaussian => bars.gaussian,
            Kind::Pulse => bars.pulse,
            Kind::Triplet | Kind::Carrier => 0.0,
        };
        let score = examined.top_score.unwrap_or(f32::NEG_INFINITY);
        let in_range = score >= *at_least && (score <= *at_most || score < bar);
        if in_range && (*reportable || examined.reported.is_empty()) {
            return Ok(examined);
        }
        let fft_len = spectra.length().fft_len;
        Err(ScreenError::Miscomputed(format!(
            "it scored {cell:?} of trial {trial} (FFT length {fft_len}) from {at_least} to {at_most}, and the true \
             score is {score}"
        )))
    }
}

/// Why a screen could not start or go on.
#[derive(Debug, thiserror::Error)]
pub enum ScreenError {
    /// There is no such device, or its driver is missing, too old or being replaced. It may clear.
    #[error("{0}")]
    Unavailable(String),
    /// The device's memory is full. It may clear.
    #[error("{0}")]
    OutOfMemory(String),
    /// A launch or another call failed, and would fail again.
    #[error("{0}")]
    Failed(String),
    /// The screen's numbers are wrong.
    #[error("the device computes wrongly: {0}; check it for overclocking, overheating or failing memory")]
    Miscomputed(String),
}

/// Screens the trials of one job, a batch at a time.
pub trait Screen: Send {
    /// Starts on a batch, which follows the one submitted before it.
    fn submit(&mut self, trials: Range<usize>, bars: Bars) -> Result<(), ScreenError>;

    /// Waits for the oldest batch not yet collected, and gives its suspects in any order.
    fn collect(&mut self) -> Result<Vec<Suspect>, ScreenError>;

    /// How many batches may be submitted and not collected. Over 1, the screen works while the host confirms.
    fn depth(&self) -> usize {
        1
    }

    /// How long a batch should take.
    fn pace(&self) -> Duration {
        Duration::from_millis(200)
    }
}

/// A processor that is ready to screen one job after another.
pub trait Device: Send + Sync {
    /// What it is, for people.
    fn describe(&self) -> String;

    fn screen(&self, job: Arc<Job>) -> Result<Box<dyn Screen>, ScreenError>;
}
