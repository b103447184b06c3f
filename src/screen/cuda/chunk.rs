//! What the stages of one FFT length share: how they are set up, and the trials that they are run on.

use std::ops::Range;
use std::sync::Arc;

use num_complex::Complex32;

use super::kernels::{self, Peak};
use super::launch::{Queue, Shapes};
use super::memory::Buffer;
use super::stream::Stream;
use crate::detect::Job;
use crate::plan::Length;
use crate::screen::ScreenError;
use crate::screen::bounds::FAINT;
use crate::work_unit::MIN_FFT_LEN;

/// A card's transform has up to three times the error that [`FAINT`] allows for, since its sines are good to only
/// 5e-7. So a bin is faint here at nine times the power, where the error is the same share of its amplitude.
const FAINT_ON_CARD: f64 = 9.0 * FAINT as f64;

/// The energy of each run of samples as long as the shortest spectrum.
pub struct Energies(Vec<f32>);

impl Energies {
    pub fn new(samples: &[Complex32]) -> Self {
        Self(samples.chunks(MIN_FFT_LEN).map(|run| run.iter().map(Complex32::norm_sqr).sum()).collect())
    }

    /// The mean power of each spectrum, which is its samples' energy at any drift rate (Parseval).
    pub fn mean_powers(&self, fft_len: usize) -> Vec<f64> {
        self.0.chunks(fft_len / MIN_FFT_LEN).map(|runs| runs.iter().copied().map(f64::from).sum()).collect()
    }
}

/// What a stage is built from.
pub struct Setup<'a> {
    pub job: &'a Job,
    pub length: &'a Length,
    pub shapes: Shapes,
    pub stream: &'a Arc<Stream>,
    pub mean_powers: Vec<f64>,
}

impl Setup<'_> {
    /// The sum of a bin's powers over these spectra under which it is faint.
    pub fn faint(&self, spectra: Range<usize>) -> f32 {
        (FAINT_ON_CARD * self.mean_powers[spectra].iter().sum::<f64>()) as f32
    }

    /// The windows of this length, for blocks of so many columns.
    pub fn windows(&self, columns: usize) -> Result<WindowTable, ScreenError> {
        let windows = self.length.windows;
        let faint: Vec<f32> = (0..windows.count()).map(|window| self.faint(windows.span(window))).collect();
        Ok(WindowTable { windows, columns, faint: Buffer::holding(self.stream, &faint)? })
    }
}

pub struct WindowTable {
    windows: crate::plan::Windows,
    columns: usize,
    faint: Buffer<f32>,
}

impl WindowTable {
    /// The windows of a chunk's trials, from the one at `first` on.
    pub fn arguments(&self, chunk: &Chunk, first: usize) -> kernels::Windows {
        kernels::Windows {
            powers: chunk.workspace.powers.address().after(first * chunk.arguments.samples as usize),
            faint: self.faint.address(),
            len: self.windows.len as u32,
            advance: self.windows.advance as u32,
            count: self.windows.count() as u32,
            log_columns: self.columns.ilog2(),
        }
    }
}

/// How many values each buffer of a [`Workspace`] must hold.
#[derive(Debug, Clone, Copy, Default)]
pub struct Needs {
    pub middle: usize,
    pub powers: usize,
    pub cosines: usize,
    pub spikes: usize,
    pub autocorrs: usize,
    pub folds: usize,
}

/// The buffers that every chunk uses in its turn. `interface.h` gives their layouts.
pub struct Workspace {
    pub samples: Buffer<Complex32>,
    pub middle: Buffer<Complex32>,
    pub powers: Buffer<f32>,
    pub cosines: Buffer<Complex32>,
    pub spikes: Buffer<Peak>,
    pub autocorrs: Buffer<Peak>,
    pub folds: Buffer<f32>,
}

impl Workspace {
    /// The most that it takes for each sample of a chunk: 8 in the middle, 4 each of powers, cosines and folds, and 2
    /// of peaks.
    pub const BYTES_PER_SAMPLE: usize = 22;

    pub fn new(stream: &Arc<Stream>, samples: &[Complex32], needs: &[Needs]) -> Result<Self, ScreenError> {
        let most = |of: fn(&Needs) -> usize| needs.iter().map(of).max().unwrap_or(0);
        Ok(Self {
            samples: Buffer::holding(stream, samples)?,
            middle: Buffer::new(stream, most(|needs| needs.middle))?,
            powers: Buffer::new(stream, most(|needs| needs.powers))?,
            cosines: Buffer::new(stream, most(|needs| needs.cosines))?,
            spikes: Buffer::zeroed(stream, most(|needs| needs.spikes))?,
            autocorrs: Buffer::zeroed(stream, most(|needs| needs.autocorrs))?,
            folds: Buffer::new(stream, most(|needs| needs.folds))?,
        })
    }
}

/// Trials of one length that go through the stages together.
pub struct Chunk<'a> {
    pub queue: &'a Queue,
    pub workspace: &'a Workspace,
    pub trials: &'a [kernels::Trial],
    pub arguments: kernels::Chunk,
    pub records: kernels::Records,
}
