//! Holds a screen to `detect` on small jobs of noise and planted signals.
//!
//! During a search, `detect` sees only what a screen hands it, so a device that *misses* signals shows only here. The
//! thresholds for spikes, autocorrelations and carriers are set so low that nearly every spectrum is a suspect, and so the
//! screen's score for each one is checked.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Device, Exhaustive, ScreenError, Suspect};
use crate::detect::{Job, Place, Spectra};
use crate::plan::{Carriers, GaussianModel, Length, Plan, Trial};
use crate::result::Kind;
use crate::screen::Bars;
use crate::synth::{self, Plant, Recipe, Shape};
use crate::work_unit::{WorkUnit, WorkUnitError};

/// Angle ranges at which the beam drifts across the sky, and follows it.
pub const DRIFTING: f64 = 0.44;
pub const TRACKING: f64 = 0.006;

/// A job of two trials at each of some lengths, with a signal planted for each search of a bin.
#[derive(Debug, Clone, Copy)]
pub struct Case {
    pub samples: usize,
    pub angle_range: f64,
    /// The sum of the FFT lengths.
    pub fft_lens: usize,
    pub autocorr_len: usize,
    /// Whether it searches for a recording's carriers, in place of a work unit's signals.
    pub carriers: bool,
}

/// The first has the folds. Between them they run every kernel of a card but the one for the longest windows.
const QUICK: [Case; 4] = [
    Case::new(4096, TRACKING, 8 + 64, 8),
    Case::new(32768, DRIFTING, 512 + 8192 + 16384 + 32768, 512),
    Case::new(32768, DRIFTING, 32768, 32768),
    Case { carriers: true, ..Case::new(4096, TRACKING, 512, 0) },
];

/// The known-answer test. It takes some milliseconds.
pub fn check(device: &dyn Device) -> Result<(), ScreenError> {
    QUICK.iter().try_for_each(|case| case.check(device))
}

/// The part of [`check`] that folds.
pub fn check_folds(device: &dyn Device) -> Result<(), ScreenError> {
    QUICK[0].check(device)
}

impl Case {
    const fn new(samples: usize, angle_range: f64, fft_lens: usize, autocorr_len: usize) -> Self {
        Self { samples, angle_range, fft_lens, autocorr_len, carriers: false }
    }

    /// Cases of one FFT length, in up to `most_samples`, that between them run every search that it can have. The
    /// last has the longest folds.
    pub fn all_of(fft_len: usize, most_samples: usize) -> [Self; 4] {
        let case = |spectra: usize, angle_range, autocorr_len| {
            Self::new((spectra * fft_len).max(1024).min(most_samples).max(fft_len), angle_range, fft_len, autocorr_len)
        };
        let carriers = Self { carriers: true, ..case(8, TRACKING, 0) };
        [carriers, case(64, DRIFTING, 0), case(256, DRIFTING, fft_len), case(1024, TRACKING, 0)]
    }

    /// Fails where the screen misses a reported or a best signal, or gives a range that the true score is outside.
    pub fn check(&self, device: &dyn Device) -> Result<(), ScreenError> {
        let job = self.job().map_err(|error| ScreenError::Failed(format!("cannot make {self:?}: {error}")))?;
        let job = Arc::new(job);
        let (expected, found) = (Answers::of(&Exhaustive, &job)?, Answers::of(device, &job)?);
        let wrong = |what: String| Err(ScreenError::Miscomputed(format!("in the known-answer test, it {what}")));
        if let Some((place, kind)) = expected.reported.difference(&found.reported).next() {
            let fft_len = job.plan.length(&job.plan.trials[place.trial]).fft_len;
            return wrong(format!("missed a signal ({}, FFT length {fft_len})", kind.name()));
        }
        match expected.best.iter().find(|(kind, score)| found.best.get(kind) != Some(score)) {
            Some((kind, _)) => wrong(format!("missed the best {}", kind.name())),
            None => Ok(()),
        }
    }

    fn job(&self) -> Result<Job, WorkUnitError> {
        const DRIFT_HZ_PER_S: f64 = 97.0;
        let mut header = synth::header(self.samples, self.angle_range, 0.0);
        header.chirps[0].fft_len_flags = self.fft_lens;
        let analysis = &mut header.analysis;
        (analysis.analysis_fft_lengths, analysis.autocorr_fftlen) = (self.fft_lens, self.autocorr_len);
        (analysis.spike_thresh, analysis.autocorr_thresh) = (3.0, 1.0);

        let plan = Plan::new(&header)?;
        let drift_index = (DRIFT_HZ_PER_S / plan.drift_unit).ceil() as i64;
        let drift_hz_per_s = drift_index as f64 * plan.drift_unit;
        let plants = plan.lengths.iter().flat_map(|length| plants(&plan, length, drift_hz_per_s)).collect();
        let recipe = Recipe { header, seed: self.fft_lens as u64, plants };
        let mut job = Job::new(WorkUnit { samples: recipe.samples(), header: recipe.header, header_text: Vec::new() })?;
        let at = |drift_index| plan.trials.iter().map(move |trial| Trial { drift_index, ..*trial });
        job.plan.trials = at(drift_index).chain(at(-drift_index)).collect();
        if self.carriers {
            for length in &mut job.plan.lengths {
                (length.spikes, length.triplets, length.folds) = (false, false, None);
                length.carriers = Some(Carriers::new(length.spectra, 0.0));
            }
            job.plan.trials.iter_mut().for_each(|trial| trial.folds = false);
        }
        Ok(job)
    }
}

fn plants(plan: &Plan, length: &Length, drift_hz_per_s: f64) -> impl Iterator<Item = Plant> {
    let (fft_len, window_len) = (length.fft_len, length.windows.len as f64);
    let bursts = |count: usize| Shape::Bursts { first: 1, period: (window_len / (count + 1) as f64).floor(), count };
    let per_element = plan.gaussian.spectra_per_element(length.spectra) as f64;
    let plants = [
        (length.gaussians && per_element == 1.0, Shape::Gaussian { centre: 0.4 }, 1, 12.0),
        (length.triplets, bursts(3), 4, 60.0),
        (length.folds.is_some(), bursts(5), 7, 25.0),
    ];
    plants.into_iter().filter(|(searched, ..)| *searched).map(move |(_, shape, eighths, power)| {
        let bin = (eighths * fft_len / 8) as f64;
        Plant { shape, fft_len, bin, drift_hz_per_s, power }
    })
}

/// What `detect` finds in the suspects that a screen names.
#[derive(Default)]
struct Answers {
    reported: BTreeSet<(Place, Kind)>,
    best: BTreeMap<Kind, f32>,
}

impl Answers {
    fn of(device: &dyn Device, job: &Arc<Job>) -> Result<Self, ScreenError> {
        let mut screen = device.screen(Arc::clone(job))?;
        let pulse = job.header.analysis.pulse_display_thresh as f32;
        let bars = Bars { spike: 0.0, autocorr: 0.0, gaussian: GaussianModel::LEAST_SCORE, pulse };
        screen.submit(0..job.plan.trials.len(), bars)?;
        let mut suspects = screen.collect()?;
        suspects.sort_by_key(|suspect| suspect.trial);
        let mut answers = Self::default();
        for suspects in suspects.chunk_by(|one, next| one.trial == next.trial) {
            let mut spectra = Spectra::new(job, suspects[0].trial);
            suspects.iter().try_for_each(|suspect| answers.add(&mut spectra, suspect, &bars))?;
        }
        Ok(answers)
    }

    fn add(&mut self, spectra: &mut Spectra, suspect: &Suspect, bars: &Bars) -> Result<(), ScreenError> {
        let (examined, kind) = (suspect.examine(spectra, bars, usize::MAX)?, suspect.cell.kind());
        self.reported.extend(examined.reported.iter().map(|detection| (detection.place, kind)));
        for detection in examined.reported.iter().chain(&examined.unreported) {
            self.offer(kind, detection.score);
        }
        // `detect` gives a carrier only a score.
        if let Some(score) = examined.top_score.filter(|_| kind == Kind::Carrier) {
            self.offer(kind, score);
        }
        Ok(())
    }

    fn offer(&mut self, kind: Kind, score: f32) {
        self.best.entry(kind).and_modify(|best| *best = best.max(score)).or_insert(score);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holds_a_signal_of_every_kind() {
        let answers = QUICK.map(|case| Answers::of(&Exhaustive, &Arc::new(case.job().unwrap())).unwrap());
        let kinds: BTreeSet<Kind> = answers.iter().flat_map(|found| &found.reported).map(|(_, kind)| *kind).collect();
        assert_eq!(kinds, Kind::ALL.into());
        assert!(answers.iter().any(|found| found.best.contains_key(&Kind::Carrier)));
    }
}
