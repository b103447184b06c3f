//! Spikes and autocorrelations: runs the kernels of `peaks.cu`, and reads their records.

use super::chunk::{Chunk, Setup};
use super::kernels::{Gate, Kernel, Peak, PeakSearch, Record};
use super::launch::Launch;
use super::memory::Buffer;
use crate::plan::Cell;
use crate::screen::bounds::{SLACK, peak_suspect};
use crate::screen::{ScreenError, Suspect};

pub struct Peaks<K> {
    launch: Launch<K>,
    thresh: f64,
}

impl<K: Kernel<Arguments = PeakSearch>> Peaks<K> {
    pub fn new(setup: &Setup, thresh: f64) -> Result<Self, ScreenError> {
        Ok(Self { launch: setup.shapes.peaks()?, thresh })
    }

    pub fn run(&self, chunk: &Chunk, peaks: &Buffer<Peak>, bar: f32) -> Result<(), ScreenError> {
        // The margin of `peak_suspect`. A peak's error is under 1e-5 of the mean amplitude times its own, and its sum
        // is a tree of at most 300 additions deep, so both are far inside it.
        let gate = Gate { bar, thresh: self.thresh as f32, error: SLACK, least_error: SLACK };
        let search = PeakSearch { chunk: chunk.arguments, records: chunk.records, peaks: peaks.address(), gate };
        self.launch.run(chunk.queue, chunk.trials.len(), |_| search)
    }

    pub fn suspect(&self, record: &Record, cell: Cell, bar: f32) -> Option<Suspect> {
        if !record.score.is_finite() {
            return Some(Suspect::unscored(record.trial as usize, cell));
        }
        peak_suspect(record.trial as usize, cell, record.score, bar, self.thresh)
    }
}
