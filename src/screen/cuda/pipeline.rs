//! Everything that the trials of one FFT length go through.
//!
//! To add a search of each bin's powers, give it a field here and count it in `keeps_powers`: every length can store
//! its powers as `[trial][spectrum][bin]`.

use std::ops::Range;
use std::sync::Arc;

use super::carriers::Carriers;
use super::chunk::{Chunk, Needs, Setup, Workspace};
use super::gaussians::{self, Gaussians};
use super::kernels::{self, FindAutocorrs, FindSpikes, Record, Records};
use super::launch::{Queue, Shapes, pieces};
use super::memory::Buffer;
use super::peaks::Peaks;
use super::pulses::Pulses;
use super::transform::Transform;
use super::triplets::Triplets;
use crate::plan::{Cell, Plan};
use crate::screen::bounds::GaussianFilter;
use crate::screen::{Bars, ScreenError, Suspect};

pub struct Pipeline {
    shapes: Shapes,
    /// The plan's trials of this length, in order. Those of a batch are next to each other.
    trials: Vec<kernels::Trial>,
    trials_on_card: Buffer<kernels::Trial>,
    transform: Transform,
    spikes: Option<Peaks<FindSpikes>>,
    autocorrs: Option<Peaks<FindAutocorrs>>,
    gaussians: Option<Gaussians>,
    triplets: Option<Triplets>,
    pulses: Option<Pulses>,
    carriers: Option<Carriers>,
}

/// A batch on its way to the card.
pub struct Batch<'a> {
    pub plan: &'a Plan,
    pub trials: Range<usize>,
    pub bars: Bars,
    pub queue: &'a Queue,
    pub workspace: &'a Workspace,
    pub records: Records,
}

impl Pipeline {
    /// Builds every launch that these trials need.
    pub fn new(setup: &Setup, trials: Vec<kernels::Trial>, filter: &Arc<GaussianFilter>) -> Result<Self, ScreenError> {
        let (length, analysis) = (setup.length, &setup.job.header.analysis);
        let folds = length.folds.as_ref().filter(|_| trials.iter().any(|trial| trial.folds != 0));
        let keeps_powers = length.gaussians || length.triplets || folds.is_some() || length.carriers.is_some();
        Ok(Self {
            shapes: setup.shapes,
            trials_on_card: Buffer::holding(setup.stream, &trials)?,
            trials,
            transform: Transform::new(setup, keeps_powers)?,
            spikes: length.spikes.then(|| Peaks::new(setup, analysis.spike_thresh, &setup.mean_powers)).transpose()?,
            autocorrs: length.autocorrs.then(|| Peaks::new(setup, analysis.autocorr_thresh, &[])).transpose()?,
            gaussians: length.gaussians.then(|| Gaussians::new(setup, filter)).transpose()?,
            triplets: length.triplets.then(|| Triplets::new(setup)).transpose()?,
            pulses: folds.map(|folds| Pulses::new(setup, folds)).transpose()?,
            carriers: length.carriers.map(|search| Carriers::new(setup, search.thresh)).transpose()?,
        })
    }

    pub fn needs(&self) -> Needs {
        Needs { folds: self.pulses.as_ref().map_or(0, Pulses::workspace_len), ..self.transform.needs }
    }

    /// Queues this length's share of a batch.
    pub fn run(&mut self, batch: &Batch) -> Result<(), ScreenError> {
        let Batch { queue, workspace, records, bars, .. } = *batch;
        let Shapes { samples, fft_len, .. } = self.shapes;
        let before = |index: usize| self.trials.partition_point(|trial| (trial.index as usize) < index);
        for piece in pieces(before(batch.trials.start)..before(batch.trials.end), self.shapes.batch) {
            let arguments = kernels::Chunk {
                trials: self.trials_on_card.address().after(piece.start),
                count: piece.len() as u32,
                samples: samples as u32,
                log_len: fft_len.ilog2(),
                spectra: (samples / fft_len) as u32,
            };
            let chunk = Chunk { queue, workspace, trials: &self.trials[piece], arguments, records };
            self.transform.run(&chunk)?;
            if let Some(spikes) = &self.spikes {
                spikes.run(&chunk, &workspace.spikes, bars.spike)?;
            }
            if let Some(autocorrs) = &self.autocorrs {
                autocorrs.run(&chunk, &workspace.autocorrs, bars.autocorr)?;
            }
            if let Some(gaussians) = &mut self.gaussians {
                gaussians.run(&chunk, &batch.plan.gaussian, bars.gaussian)?;
            }
            if let Some(triplets) = &self.triplets {
                triplets.run(&chunk)?;
            }
            if let Some(pulses) = &self.pulses {
                pulses.run(&chunk, bars.pulse)?;
            }
            if let Some(carriers) = &self.carriers {
                carriers.run(&chunk)?;
            }
        }
        Ok(())
    }

    /// The suspect, if any, that the records of one cell amount to. Only a Gaussian's or a carrier's has several.
    ///
    /// The outer `None` is for records that name no cell of this length, which only a faulty card leaves.
    pub fn suspect(&self, plan: &Plan, records: &[Record], bars: &Bars) -> Option<Option<Suspect>> {
        let record = &records[0];
        let (trial, place, window) = (record.trial as usize, record.place, record.window);
        let length = plan.length(&plan.trials[trial]);
        let is_spectrum = (place as usize) < length.spectra;
        let is_bin = (1..length.fft_len).contains(&(place as usize)) && (window as usize) < length.windows.count();
        match record.kind {
            kernels::SPIKE if is_spectrum => {
                Some(self.spikes.as_ref()?.suspect(record, Cell::Spike { spectrum: place }, bars.spike))
            }
            kernels::AUTOCORR if is_spectrum => {
                Some(self.autocorrs.as_ref()?.suspect(record, Cell::Autocorr { spectrum: place }, bars.autocorr))
            }
            kernels::GAUSSIAN if is_bin && length.gaussians => {
                Some(gaussians::suspect(&plan.gaussian, records, bars.gaussian))
            }
            kernels::TRIPLET if is_bin && length.triplets => {
                Some(Some(Suspect::unscored(trial, Cell::Triplet { bin: place, window })))
            }
            kernels::PULSE if is_bin => self.pulses.as_ref()?.suspect(record).map(Some),
            kernels::CARRIER => Some(self.carriers.as_ref()?.suspect(records)),
            _ => None,
        }
    }
}
