//! Which (drift rate, FFT length) trials a work unit asks for, and what each one searches.
//!
//! A plan is pure data, worked out from a header alone.

mod carrier;
mod cell;
mod cost;
mod folds;
mod gamma;
mod gaussian;
mod piece;
mod windows;

use std::ops::Range;

pub use carrier::Carriers;
pub use cell::Cell;
pub(crate) use cost::{LEAST_SHARED_FFT_LEN, MOST_SHARED_CARRIER_SPECTRA};
pub use folds::{Folds, Period};
pub use gaussian::GaussianModel;
pub use piece::{BySearch, PieceSearch, Stage};
pub use windows::Windows;

use crate::result::Kind;
use crate::work_unit::{Header, WorkUnitError};
use cost::TrialShape;

/// The most trials in a plan. Real ones have under 200,000.
pub const MAX_TRIALS: usize = 10_000_000;
/// The most work in a plan, in the units of [`Plan::cost`] times samples: some 500 real work units.
const MAX_WORK: f64 = 1e14;

/// Rounds halves up, as the stock application does.
fn round(value: f64) -> f64 {
    (value + 0.5).floor()
}

/// One drift rate and one FFT length, over all the samples.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Trial {
    /// The drift rate, in multiples of [`Plan::drift_unit`].
    pub drift_index: i64,
    /// Its place in [`Plan::lengths`].
    pub length_index: u8,
    /// Whether it folds for pulses. Only some trials of a length may.
    pub folds: bool,
}

impl Trial {
    /// Sorts trials as a plan lists them.
    fn order(&self) -> (i64, bool, u8) {
        (self.drift_index.abs(), self.drift_index < 0, self.length_index)
    }
}

/// What the trials of one FFT length search for.
#[derive(Debug)]
pub struct Length {
    pub fft_len: usize,
    /// How many spectra a trial has.
    pub spectra: usize,
    pub spikes: bool,
    pub autocorrs: bool,
    pub gaussians: bool,
    pub triplets: bool,
    /// Only in a recording. A length that searches for carriers searches for nothing else.
    pub carriers: Option<Carriers>,
    /// The stretches of time in which triplets and pulses are sought.
    pub windows: Windows,
    /// How a window is folded, where any trial of this length folds.
    pub folds: Option<Folds>,
    /// The gap between neighbouring drift rates, in Hz/s.
    pub drift_step: f64,
}

/// Every trial of a search, in the order in which results list their signals.
#[derive(Debug)]
pub struct Plan {
    pub samples: usize,
    pub sample_rate: f64,
    /// The drift rate of index 1, in Hz/s.
    pub drift_unit: f64,
    pub lengths: Vec<Length>,
    pub trials: Vec<Trial>,
    pub gaussian: GaussianModel,
}

impl Plan {
    /// Plans the search that a header asks for, or refuses the header.
    pub fn new(header: &Header) -> Result<Self, WorkUnitError> {
        header.validate()?;
        let sweep = Sweep::new(header);
        let gaussian = GaussianModel::new(header);
        let lengths: Vec<Length> = header.fft_lens().map(|fft_len| sweep.length(fft_len, &gaussian)).collect();
        let drift_unit = lengths.iter().map(|length| length.drift_step).fold(f64::INFINITY, f64::min);
        let trials = sweep.trials(&lengths, drift_unit)?;
        let (samples, sample_rate) = (header.data.nsamples, header.subband.sample_rate);
        let plan = Self { samples, sample_rate, drift_unit, lengths, trials, gaussian };
        plan.validate()?;
        Ok(plan)
    }

    fn validate(&self) -> Result<(), WorkUnitError> {
        let stuck = |trial: &Trial| {
            let length = self.length(trial);
            (length.triplets || trial.folds) && length.windows.advance == 0
        };
        if self.trials.iter().any(stuck) {
            return Err(WorkUnitError::field("pot_overlap_factor", "is so large that windows never advance"));
        }
        if self.cost(0..self.trials.len()) * self.samples as f64 > MAX_WORK {
            let problem = "asks, with pulse_max and pot_overlap_factor, for over 500 times the work of a real unit";
            return Err(WorkUnitError::field("chirp_limit", problem));
        }
        Ok(())
    }

    pub fn length(&self, trial: &Trial) -> &Length {
        &self.lengths[usize::from(trial.length_index)]
    }

    pub fn drift_hz_per_s(&self, trial: &Trial) -> f64 {
        trial.drift_index as f64 * self.drift_unit
    }

    /// The de-chirp of a trial in fixed point: sample `j` is turned by `rate * j * j / 2^64` of a circle.
    ///
    /// The phase reaches millions of turns. Wrapping multiplication drops the whole ones exactly.
    pub fn chirp_rate(&self, trial: &Trial) -> u64 {
        // The stock application de-chirps at the rate rounded to f32, and reports the unrounded one.
        let drift = f64::from(self.drift_hz_per_s(trial) as f32);
        let turns = drift / (2.0 * self.sample_rate * self.sample_rate);
        (turns.fract() * 2f64.powi(64)).round() as i128 as u64
    }

    /// About how long a run of trials takes, in milliseconds of one core for each 2^20 samples.
    pub fn cost(&self, trials: Range<usize>) -> f64 {
        trials.map(|place| self.trial_cost(&self.trials[place]) + cost::while_bars_rise(place)).sum()
    }

    fn trial_cost(&self, trial: &Trial) -> f64 {
        let length = self.length(trial);
        let searches = |kind| match kind {
            Kind::Spike => length.spikes,
            Kind::Autocorr => length.autocorrs,
            Kind::Gaussian => length.gaussians,
            Kind::Triplet => length.triplets,
            Kind::Pulse => trial.folds,
            Kind::Carrier => length.carriers.is_some(),
        };
        let (fft_len, windows) = (length.fft_len, length.windows);
        let step_bins = length.drift_step * (fft_len as f64 / self.sample_rate).powi(2);
        let coverage = (windows.count() * windows.len) as f64 / length.spectra as f64;
        TrialShape { fft_len, step_bins, searches, window_len: windows.len, coverage }.cost()
    }
}

/// How the beam moves over the sky, which decides the searches and the drift steps of each length.
struct Sweep<'a> {
    header: &'a Header,
    /// Whether the beam moves at a rate at which a source would rise and fall as a Gaussian.
    drifting: bool,
    /// How long a point on the sky stays in the beam.
    in_beam_s: f64,
    /// The shortest and longest FFT lengths whose windows are of a size to fold.
    pulse_lo: f64,
    pulse_hi: f64,
    /// The longest FFT length whose window can hold a reportable pulse.
    longest_folded: usize,
}

impl<'a> Sweep<'a> {
    fn new(header: &'a Header) -> Self {
        let (analysis, angle) = (&header.analysis, header.data.true_angle_range);
        let samples = header.data.nsamples as f64;
        let beams = (angle / header.beam_deg()).max(1.0);
        let pulse_hi = (samples / (analysis.pulse_min as f64 * analysis.pulse_beams * beams)).floor();
        let pulse_hi = pulse_hi.min(analysis.pulse_fft_max as f64);
        let holds_a_pulse = |&fft_len: &usize| {
            let window_len = round(samples / fft_len as f64 / (analysis.pulse_beams * beams)) as usize;
            let fold_len = (window_len / 2).div_ceil(2);
            fft_len as f64 <= pulse_hi
                && fold_len > 0
                && folds::level(fold_len, 3, analysis.pulse_thresh as f32) <= window_len as f32
        };
        Self {
            header,
            drifting: (analysis.pot_min_slew..=analysis.pot_max_slew).contains(&(angle / header.duration_s())),
            in_beam_s: header.duration_s() / angle * header.beam_deg(),
            pulse_lo: (samples / (analysis.pulse_max as f64 * beams * analysis.pulse_beams)).ceil(),
            pulse_hi,
            longest_folded: header.fft_lens().rev().find(holds_a_pulse).unwrap_or(0),
        }
    }

    fn length(&self, fft_len: usize, gaussian: &GaussianModel) -> Length {
        let (header, analysis) = (self.header, &self.header.analysis);
        let spectra = header.data.nsamples / fft_len;
        let gaussians = self.drifting && spectra >= analysis.gauss_pot_length;
        let fft_s = header.duration_s() / spectra as f64;
        let search_s = if gaussians {
            2.0 * self.in_beam_s
        } else if fft_len as f64 <= self.pulse_hi && spectra >= analysis.triplet_min {
            self.in_beam_s.min(header.beam_deg() / analysis.pot_min_slew)
        } else {
            fft_s
        };
        let windows = Windows::new(header, spectra);
        let least_triplet_window = analysis.triplet_min.max((3.0 * analysis.triplet_thresh).ceil() as usize);
        let folds = (self.pulse_lo..=self.pulse_hi).contains(&(fft_len as f64))
            && (gaussians || !self.drifting)
            && fft_len <= self.longest_folded;
        Length {
            fft_len,
            spectra,
            spikes: analysis.spikes_per_spectrum > 0 && fft_len as f64 >= analysis.spike_thresh.ceil(),
            autocorrs: analysis.autocorr_per_spectrum > 0 && fft_len == analysis.autocorr_fftlen,
            gaussians: gaussians && !gaussian.centres.is_empty(),
            triplets: (least_triplet_window..=analysis.triplet_max).contains(&windows.len),
            carriers: None,
            folds: folds.then(|| Folds::new(windows.len, analysis.pulse_thresh as f32)).flatten(),
            windows,
            drift_step: analysis.chirp_resolution / (search_s * fft_s),
        }
    }

    fn trials(&self, lengths: &[Length], drift_unit: f64) -> Result<Vec<Trial>, WorkUnitError> {
        if drift_unit <= 0.0 || drift_unit.is_infinite() {
            return Err(WorkUnitError::field("pot_min_slew", "makes the step between drift rates 0 or less"));
        }
        let limit = |length: &Length| {
            let chirps = self.header.chirps.iter().filter(|chirp| chirp.fft_len_flags & length.fft_len != 0);
            chirps.map(|chirp| chirp.chirp_limit).fold(-1.0, f64::max)
        };
        let count: f64 = lengths.iter().map(|length| 2.0 * limit(length).max(0.0) / length.drift_step).sum();
        if count > MAX_TRIALS as f64 {
            let problem = format!("asks, with chirp_resolution, for {count:.1e} trials, and the limit is {MAX_TRIALS}");
            return Err(WorkUnitError::field("chirp_limit", problem));
        }

        let mut trials = Vec::new();
        for (length, length_index) in lengths.iter().zip(0..) {
            // Adding the step, as the stock application does, rounds differently from multiplying it.
            let (limit, drifts) = (limit(length), std::iter::successors(Some(0.0), |at| Some(at + length.drift_step)));
            for (step, drift) in drifts.take_while(|drift| *drift <= limit).enumerate() {
                let index = round(drift / drift_unit) as i64;
                let folds = length.folds.is_some() && (!self.drifting || step % 2 == 0);
                trials.extend([index, -index].map(|drift_index| Trial { drift_index, length_index, folds }));
            }
        }
        trials.sort_by_key(Trial::order);
        trials.dedup_by_key(|trial| (trial.drift_index, trial.length_index));
        if trials.is_empty() {
            let problem = "gives no trial: one needs a chirp_limit of 0 or more, and fft_len_flags of a length in use";
            return Err(WorkUnitError::field("chirps/chirp_parameter_t", problem));
        }
        Ok(trials)
    }
}
