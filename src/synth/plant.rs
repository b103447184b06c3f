//! The signals that can be planted.

use std::f64::consts::TAU;

use num_complex::{Complex32, Complex64};

use crate::work_unit::Header;

/// A signal, placed as a search at one FFT length and drift rate would see it.
#[derive(Debug, Clone, PartialEq)]
pub struct Plant {
    pub shape: Shape,
    pub fft_len: usize,
    /// Its frequency at the first sample, in bins. It need not be whole.
    pub bin: f64,
    pub drift_hz_per_s: f64,
    /// Its power in that bin at its strongest, over the noise's. For an echo, the peak power that it should score.
    pub power: f64,
}

/// How a planted signal varies with time, counted in spectra.
#[derive(Debug, Clone, PartialEq)]
pub enum Shape {
    /// A tone during `count` evenly spaced spectra: a spike, a triplet or a pulse.
    Bursts { first: usize, period: f64, count: usize },
    /// A tone that rises and falls as the beam passes. Its centre is a share of the unit's length.
    Gaussian { centre: f64 },
    /// One spectrum's noise, repeated so that the autocorrelation peaks at `delay`. It has no bin.
    Echo { spectrum: usize, delay: usize },
}

impl Shape {
    pub fn spike(spectrum: usize) -> Self {
        Self::Bursts { first: spectrum, period: 1.0, count: 1 }
    }
}

impl Plant {
    /// Adds the signal to noise of power 1. Any part beyond the samples is left out.
    pub fn add_to(&self, samples: &mut [Complex32], header: &Header) {
        let (fft_len, len) = (self.fft_len, samples.len());
        let amplitude = (self.power / fft_len as f64).sqrt();
        let span = |spectrum: usize| {
            spectrum.saturating_mul(fft_len).min(len)..(spectrum + 1).saturating_mul(fft_len).min(len)
        };
        let chirp_turns = |at: usize| self.drift_hz_per_s / 2.0 * (at as f64 / header.subband.sample_rate).powi(2);
        // Work units turn clockwise for a positive frequency.
        let phasor = |turns: f64| Complex64::cis(-TAU * turns.fract());
        let narrow = |value: Complex64| Complex32::new(value.re as f32, value.im as f32);
        let tone =
            |at: usize, size: f64| narrow(size * phasor(self.bin * at as f64 / fft_len as f64 + chirp_turns(at)));
        match self.shape {
            Shape::Bursts { first, period, count } => {
                for at in (0..count).flat_map(|burst| span(first + (burst as f64 * period).round() as usize)) {
                    samples[at] += tone(at, amplitude);
                }
            }
            Shape::Gaussian { centre } => {
                let sigma = header.beam_deg() / 2.35482 / header.data.true_angle_range;
                for (at, sample) in samples.iter_mut().enumerate() {
                    let distance = (at as f64 / len as f64 - centre) / sigma;
                    if distance.abs() < 5.0 {
                        *sample += tone(at, amplitude * (-0.693 * distance * distance / 2.0).exp());
                    }
                }
            }
            Shape::Echo { spectrum, delay } => {
                // A ripple of depth r on the power spectrum scores r^2 n / 5.
                let span = span(spectrum);
                let mut block: Vec<Complex32> =
                    span.clone().map(|at| samples[at] * narrow(phasor(-chirp_turns(at)))).collect();
                if block.len() < fft_len {
                    return;
                }
                let mut planner = rustfft::FftPlanner::new();
                planner.plan_fft_inverse(fft_len).process(&mut block);
                let depth = (5.0 * self.power / fft_len as f64).sqrt();
                for (bin, value) in block.iter_mut().enumerate() {
                    let ripple = (TAU / 2.0 * delay as f64 * (bin as f64 + 0.5) / fft_len as f64).cos();
                    *value *= ((1.0 + depth * ripple).max(0.0).sqrt() / fft_len as f64) as f32;
                }
                planner.plan_fft_forward(fft_len).process(&mut block);
                span.zip(block).for_each(|(at, value)| samples[at] = value * narrow(phasor(chirp_turns(at))));
            }
        }
    }
}
