//! What the screen prepares once for each FFT length, and all threads share.

use fearless_simd::prelude::*;

use super::lanes::Complexes;
use super::powers::Floors;
use super::transform::{LEAST_LEN, Transform};
use crate::detect::Job;
use crate::screen::bounds::FAINT;

/// The samples as one length's transform reads them.
pub(super) struct Blocks<S: Simd> {
    pub transform: Transform<S>,
    arranged: Vec<Complexes<S>>,
}

impl<S: Simd> Blocks<S> {
    pub fn block(&self, spectrum: usize) -> &[Complexes<S>] {
        &self.arranged[spectrum * self.transform.vectors()..][..self.transform.vectors()]
    }
}

pub(super) struct Prepared<S: Simd> {
    /// `None` for the shortest lengths. They have under 1% of the trials, and take their spectra from `detect`.
    pub blocks: Option<Blocks<S>>,
    /// Each spectrum's mean power. It is its block's energy whatever the drift rate, by Parseval's theorem.
    pub means: Vec<f32>,
    pub floors: Floors,
}

impl<S: Simd> Prepared<S> {
    pub fn new(simd: S, job: &Job, fft_len: usize) -> Self {
        let blocks = (fft_len >= LEAST_LEN).then(|| {
            let transform = Transform::new(simd, fft_len);
            Blocks { arranged: transform.arrange(&job.samples), transform }
        });
        let energy = |block: &[num_complex::Complex32]| {
            let eights = block.chunks(8).map(|eight| eight.iter().map(|sample| sample.norm_sqr()).sum::<f32>());
            eights.map(f64::from).sum::<f64>() as f32
        };
        let means: Vec<f32> = job.samples.chunks_exact(fft_len).map(energy).collect();
        Self { blocks, floors: Floors::new(means.iter().map(|mean| FAINT * mean)), means }
    }
}
