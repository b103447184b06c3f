//! Finds a result's signal again in its work unit.

use std::ops::Range;

use super::ReportError;
use crate::detect::{Job, Spectra, mean, pulse};
use crate::result::{Kind, ResultFile, Signal};
use crate::work_unit::Header;

/// Refuses a work unit that the result did not come from, whose pictures would be of something else.
pub(super) fn check(job: &Job, result: &ResultFile) -> Result<(), ReportError> {
    let (ours, theirs) = (&job.header, &result.header);
    // The stock application writes a header anew, to 14 digits.
    let pairs = [
        ("nsamples", ours.data.nsamples as f64, theirs.data.nsamples as f64),
        ("time_recorded_jd", ours.data.time_recorded_jd, theirs.data.time_recorded_jd),
        ("base", ours.subband.base, theirs.subband.base),
        ("sample_rate", ours.subband.sample_rate, theirs.subband.sample_rate),
    ];
    if let Some((field, ..)) = pairs.iter().find(|(_, here, there)| (here - there).abs() > 1e-12 * here.abs()) {
        return Err(ReportError::WrongInput(format!("their headers differ in {field}")));
    }
    let mut signals = result.entries().map(|entry| &entry.signal).filter(|signal| signal.power().is_finite());
    if let Some(spike) = signals.find(|signal| signal.kind() == Kind::Spike) {
        let mut source = Source::find(job, theirs, spike)?;
        let bin = source.bin;
        let powers = source.spectrum();
        if (powers[bin] / mean(powers) / spike.peak_power - 1.0).abs() > 0.05 {
            return Err(ReportError::WrongInput("its samples do not hold the result's first spike".to_owned()));
        }
    }
    Ok(())
}

/// The trial, the bin and the time at which a signal was found.
pub(super) struct Source<'a> {
    pub spectra: Spectra<'a>,
    pub bin: usize,
    /// In spectra from the first sample.
    pub time: f64,
    /// How long a spectrum lasts.
    pub spectrum_s: f64,
}

impl<'a> Source<'a> {
    /// `header` is the result's own.
    pub fn find(job: &'a Job, header: &Header, signal: &Signal) -> Result<Self, ReportError> {
        let plan = &job.plan;
        let drift_index = (signal.drift_hz_per_s / plan.drift_unit).round() as i64;
        let first = plan.trials.partition_point(|trial| trial.drift_index.unsigned_abs() < drift_index.unsigned_abs());
        let mut later = plan.trials[first..].iter();
        let trial = later.position(|it| it.drift_index == drift_index && plan.length(it).fft_len == signal.fft_len);
        let trial = trial.ok_or_else(|| {
            let (fft_len, drift) = (signal.fft_len, signal.drift_hz_per_s);
            ReportError::WrongInput(format!("it has no trial of FFT length {fft_len} at {drift} Hz/s"))
        })?;
        let spectra = Spectra::new(job, first + trial);
        let spectrum_s = signal.fft_len as f64 / plan.sample_rate;
        let bin = ((signal.freq_hz - header.subband.base) * spectrum_s).round() as i64;
        let time = (signal.offset_s(header) / spectrum_s).max(0.0).min(spectra.length().spectra as f64 - 0.5);
        Ok(Self { spectra, bin: bin.rem_euclid(signal.fft_len as i64) as usize, time, spectrum_s })
    }

    /// The spectrum that the signal's middle is in.
    pub fn spectrum(&mut self) -> &[f32] {
        self.spectra.powers(self.time as usize..self.time as usize + 1)
    }

    /// The spectra within `reach` of the signal's middle.
    pub fn around(&self, reach: f64) -> Range<usize> {
        let reach = reach.max(1.0);
        (self.time - reach) as usize..((self.time + reach).ceil() as usize).min(self.spectra.length().spectra)
    }

    /// The window that a pulse was folded over.
    pub fn window(&self) -> Range<usize> {
        let windows = self.spectra.length().windows;
        let spans = (0..windows.count()).map(|window| windows.span(window));
        spans.min_by_key(|span| (span.start + span.len() / 2).abs_diff(self.time as usize)).unwrap_or(0..0)
    }

    /// A pulse's fold, over its own mean. Results leave out the long ones.
    pub fn fold(&mut self, period_s: f32, fold_len: usize) -> Option<Vec<f32>> {
        let (folds, wanted) = (self.spectra.length().folds.as_ref()?, f64::from(period_s) / self.spectrum_s);
        let all = folds.periods().enumerate().flat_map(|it| (0..folds.depth).map(move |halvings| (it, halvings)));
        let errors = all.filter(|((_, period), halvings)| period.fold_len() >> halvings == fold_len).map(
            |((index, period), halvings)| {
                ((period.spectra() / f64::from(1 << halvings) - wanted).abs(), index, halvings)
            },
        );
        let (_, index, halvings) = errors.min_by(|one, other| one.0.total_cmp(&other.0))?;
        let powers = self.spectra.series(self.bin, self.window());
        let total = mean(&powers) * (folds.period(index).adds << halvings) as f32;
        let mut each = Vec::new();
        pulse::Folder::new(folds, powers)?.fold(index, |_, sums| each.push(sums.to_vec()));
        Some(each.get(halvings)?.iter().map(|sum| sum / total).collect())
    }
}
