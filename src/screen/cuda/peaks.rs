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
    sums: Buffer<f32>,
}

impl<K: Kernel<Arguments = PeakSearch>> Peaks<K> {
    /// `means` is what each spectrum's mean must be, or empty where that is not known.
    pub fn new(setup: &Setup, thresh: f64, means: &[f64]) -> Result<Self, ScreenError> {
        let sums: Vec<f32> = means.iter().map(|mean| (mean * setup.length.fft_len as f64) as f32).collect();
        Ok(Self { launch: setup.shapes.peaks()?, thresh, sums: Buffer::holding(setup.stream, &sums)? })
    }

    pub fn run(&self, chunk: &Chunk, peaks: &Buffer<Peak>, bar: f32) -> Result<(), ScreenError> {
        // The margin of `peak_suspect`. An amplitude is off by under 1e-5 of the mean one, which moves a score by under
        // 1e-5 x (score + 1). A sum is at most 300 additions deep, and so off by under 2e-5 of itself.
        let gate = Gate { bar, thresh: self.thresh as f32, error: SLACK, least_error: SLACK };
        let (peaks, sums) = (peaks.address(), self.sums.address());
        let search = PeakSearch { chunk: chunk.arguments, records: chunk.records, peaks, sums, gate };
        self.launch.run(chunk.queue, chunk.trials.len(), |_| search)
    }

    pub fn suspect(&self, record: &Record, cell: Cell, bar: f32) -> Option<Suspect> {
        if !record.score.is_finite() {
            return Some(Suspect::unscored(record.trial as usize, cell));
        }
        peak_suspect(record.trial as usize, cell, record.score, bar, self.thresh)
    }
}
