//! Carriers: runs the kernel of `carrier.cu`, and reads its records.

use super::chunk::{Chunk, Setup};
use super::kernels::{CarrierSearch, FindCarriers, Gate, Record};
use super::launch::Launch;
use crate::plan::Cell;
use crate::screen::bounds::{SLACK, peak_suspect};
use crate::screen::{ScreenError, Suspect};

pub struct Carriers {
    launch: Launch<FindCarriers>,
    thresh: f32,
}

impl Carriers {
    pub fn new(setup: &Setup, thresh: f32) -> Result<Self, ScreenError> {
        Ok(Self { launch: setup.shapes.carriers()?, thresh })
    }

    pub fn run(&self, chunk: &Chunk) -> Result<(), ScreenError> {
        // Only a trial's highest score is wanted. With no threshold, a warp records just those that may be its own.
        let gate = Gate { bar: self.thresh, thresh: f32::INFINITY, error: SLACK, least_error: SLACK };
        let powers = chunk.workspace.powers.address();
        let search = CarrierSearch { chunk: chunk.arguments, records: chunk.records, powers, gate };
        self.launch.run(chunk.queue, chunk.trials.len(), |_| search)
    }

    /// The suspect, if any, that one trial's records amount to.
    pub fn suspect(&self, records: &[Record]) -> Option<Suspect> {
        let trial = records[0].trial as usize;
        if !records.iter().all(|record| record.score.is_finite()) {
            return Some(Suspect::unscored(trial, Cell::Carrier));
        }
        let highest = records.iter().map(|record| record.score).fold(0.0, f32::max);
        peak_suspect(trial, Cell::Carrier, highest, self.thresh, self.thresh.into())
    }
}
