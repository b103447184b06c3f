//! The power spectra of one trial: de-chirp, transform, square.

use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};

use num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

use super::Job;
use super::autocorr::CosineTransform;
use crate::plan::{Length, Plan, Trial};

/// Spectra are worked out in runs of at least this many samples, so that short ones share the overhead.
const LEAST_RUN: usize = 4096;

/// Turns are tabled at two to this power of angles.
const TABLE_BITS: u32 = 10;

static TABLE: LazyLock<[Complex32; 1 << TABLE_BITS]> = LazyLock::new(|| {
    std::array::from_fn(|step| {
        let (sin, cos) = libm::sincos(TAU * step as f64 / f64::from(1 << TABLE_BITS));
        Complex32::new(cos as f32, sin as f32)
    })
});

/// The turn by the tabled angle nearest to a phase, and the rest of the phase in 2^-32 of the table's step.
fn look_up(table: &[Complex32; 1 << TABLE_BITS], phase: u64) -> (Complex32, i32) {
    let nearest = phase.wrapping_add(1 << (63 - TABLE_BITS)) >> (64 - TABLE_BITS);
    (table[nearest as usize], (phase >> (32 - TABLE_BITS)) as i32)
}

/// Turns on by the rest, with two terms of the series, which leave under 5e-9.
fn refine(nearest: Complex32, rest: i32) -> Complex32 {
    let rest = rest as f32 * (TAU / (1u64 << (32 + TABLE_BITS)) as f64) as f32;
    nearest + nearest * Complex32::new(-0.5 * rest * rest, rest)
}

/// exp(2 pi i `phase` / 2^64).
pub(crate) fn turn(phase: u64) -> Complex32 {
    let (nearest, rest) = look_up(&TABLE, phase);
    refine(nearest, rest)
}

/// Sets `values` to the samples from number `start` on, each times the [`turn`] by `rate` times its number squared.
fn dechirp(values: &mut [Complex32], samples: &[Complex32], rate: u64, start: u64) {
    // Looking up first, a few at a time, lets the arithmetic use vectors.
    const FEW: usize = 256;
    let (table, mut rests) = (&*TABLE, [0; FEW]);
    let (mut phase, mut step) = (rate.wrapping_mul(start * start), rate.wrapping_mul(2 * start + 1));
    for (values, samples) in values.chunks_mut(FEW).zip(samples.chunks(FEW)) {
        for (value, rest) in values.iter_mut().zip(&mut rests) {
            (*value, *rest) = look_up(table, phase);
            (phase, step) = (phase.wrapping_add(step), step.wrapping_add(rate.wrapping_mul(2)));
        }
        for ((value, sample), rest) in values.iter_mut().zip(samples).zip(&rests) {
            *value = sample * refine(*value, *rest);
        }
    }
}

/// The transforms of a plan, each prepared at its first use.
pub(super) struct Transforms {
    by_length: Vec<OnceLock<Arc<dyn Fft<f32>>>>,
    cosine: OnceLock<CosineTransform>,
}

impl Transforms {
    pub(super) fn new(plan: &Plan) -> Self {
        Self { by_length: plan.lengths.iter().map(|_| OnceLock::new()).collect(), cosine: OnceLock::new() }
    }
}

impl Job {
    pub(crate) fn cosine_transform(&self) -> &CosineTransform {
        self.transforms.cosine.get_or_init(|| CosineTransform::new(self.header.analysis.autocorr_fftlen))
    }
}

/// One trial's spectra, each worked out when it is first asked for.
pub struct Spectra<'a> {
    job: &'a Job,
    trial_index: usize,
    /// Indexed by spectrum, then bin.
    powers: Vec<f32>,
    run_is_ready: Vec<bool>,
    run: Vec<Complex32>,
    scratch: Vec<Complex32>,
    fft: &'a dyn Fft<f32>,
}

impl<'a> Spectra<'a> {
    /// The spectra of the trial at `trial_index` in the plan.
    pub fn new(job: &'a Job, trial_index: usize) -> Self {
        let trial = &job.plan.trials[trial_index];
        let fft_len = job.plan.length(trial).fft_len;
        // SETI@home analyses with exp(+2 pi i jk / n), which is rustfft's inverse direction.
        let fft = job.transforms.by_length[usize::from(trial.length_index)]
            .get_or_init(|| FftPlanner::new().plan_fft_inverse(fft_len));
        let run_len = fft_len.max(LEAST_RUN).min(job.samples.len());
        Self {
            job,
            trial_index,
            powers: vec![0.0; job.samples.len()],
            run_is_ready: vec![false; job.samples.len() / run_len],
            run: vec![Complex32::ZERO; run_len],
            scratch: vec![Complex32::ZERO; fft.get_inplace_scratch_len()],
            fft: fft.as_ref(),
        }
    }

    pub fn job(&self) -> &'a Job {
        self.job
    }

    pub fn trial_index(&self) -> usize {
        self.trial_index
    }

    pub fn trial(&self) -> &'a Trial {
        &self.job.plan.trials[self.trial_index]
    }

    pub fn length(&self) -> &'a Length {
        self.job.plan.length(self.trial())
    }

    /// The powers of a run of spectra, indexed by spectrum, then bin.
    pub fn powers(&mut self, spectra: Range<usize>) -> &[f32] {
        let (fft_len, run_len) = (self.length().fft_len, self.run.len());
        let wanted = spectra.start * fft_len..spectra.end * fft_len;
        for run in wanted.start / run_len..wanted.end.div_ceil(run_len) {
            if !std::mem::replace(&mut self.run_is_ready[run], true) {
                self.transform(run * run_len..(run + 1) * run_len);
            }
        }
        &self.powers[wanted]
    }

    /// One bin's power in each of a run of spectra.
    pub fn series(&mut self, bin: usize, spectra: Range<usize>) -> Vec<f32> {
        let fft_len = self.length().fft_len;
        self.powers(spectra).chunks_exact(fft_len).map(|spectrum| spectrum[bin]).collect()
    }

    fn transform(&mut self, span: Range<usize>) {
        let rate = self.job.plan.chirp_rate(self.trial());
        dechirp(&mut self.run, &self.job.samples[span.clone()], rate, span.start as u64);
        self.fft.process_with_scratch(&mut self.run, &mut self.scratch);
        for (power, value) in self.powers[span].iter_mut().zip(&self.run) {
            *power = value.norm_sqr();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_is_right_to_the_last_bits() {
        for phase in (0..10_000u64).map(|step| step.wrapping_mul(0x9e37_79b9_7f4a_7c15)).chain([u64::MAX]) {
            let (sin, cos) = (TAU * phase as f64 / 2f64.powi(64)).sin_cos();
            assert!((turn(phase) - Complex32::new(cos as f32, sin as f32)).norm() < 1.3e-7, "{phase}");
        }
    }
}
