//! Pulses: one bin's power, folded at many periods so that a repeating burst adds up.

use std::ops::Range;

use super::fields::{Locator, Measurement};
use super::{Examined, Spectra, largest, mean};
use crate::plan::{Folds, Period};
use crate::result::Detail;

pub(super) fn examine(
    at: &Locator,
    spectra: &mut Spectra,
    bin: usize,
    window: usize,
    periods: Range<usize>,
) -> Examined {
    let (length, analysis) = (spectra.length(), &at.job.header.analysis);
    let span = length.windows.span(window);
    let Some(mut folder) =
        length.folds.as_ref().and_then(|folds| Folder::new(folds, spectra.series(bin, span.clone())))
    else {
        return Examined::default();
    };
    let (mut best, mut strongest) = (None::<Fold>, None::<Fold>);
    for period_index in periods {
        folder.fold(period_index, |fold, _| {
            if best.is_none_or(|best| fold.score() > best.score()) {
                best = Some(fold);
            }
            if fold.excess > strongest.map_or(0.0, |strongest| strongest.excess) {
                strongest = Some(fold);
            }
        });
    }

    let offset_s = at.seconds((span.start + span.len() / 2) as f64 + 0.5);
    let mut describe = |fold: Fold| {
        let Fold { period_index, halvings, peak_power, snr, thresh, .. } = fold;
        let period = folder.folds.period(period_index);
        let fold_len = period.fold_len() >> halvings;
        let profile = if fold_len < analysis.pulse_pot_length { folder.profile(&fold) } else { Vec::new() };
        let period_s = at.seconds(period.spectra() / f64::from(1 << halvings)) as f32;
        let detail = Detail::Pulse { period_s, snr, thresh, fold_len, profile };
        let pulse = Measurement { bin: Some(bin), offset_s, peak_power, mean_power: folder.mean, detail };
        at.detection(period_index * folder.folds.depth + halvings, fold.score(), pulse)
    };
    Examined {
        reported: strongest.map(&mut describe).into_iter().collect(),
        unreported: best.filter(|best| best.score() > analysis.pulse_display_thresh as f32).map(describe),
        excess: strongest.map_or(0.0, |strongest| strongest.excess),
        top_score: best.map(|best| best.score()),
    }
}

/// The highest element of one fold, against its limit.
#[derive(Clone, Copy)]
pub(crate) struct Fold {
    period_index: usize,
    halvings: usize,
    peak_power: f32,
    snr: f32,
    thresh: f32,
    /// Positive where the fold is reportable.
    excess: f32,
}

impl Fold {
    /// Over 1 where the fold is reportable.
    pub(crate) fn score(&self) -> f32 {
        self.snr / self.thresh
    }
}

/// Folds one bin's powers in one window.
pub(crate) struct Folder<'a> {
    folds: &'a Folds,
    powers: Vec<f32>,
    mean: f32,
    sums: Vec<f32>,
}

impl<'a> Folder<'a> {
    /// `None` where the window has no power.
    pub(crate) fn new(folds: &'a Folds, powers: Vec<f32>) -> Option<Self> {
        let mean = Some(mean(&powers)).filter(|mean| *mean > 0.0)?;
        Some(Self { folds, powers, mean, sums: Vec::new() })
    }

    /// Shows `visit` the first fold at one period and then each halving, with its sums.
    pub(crate) fn fold(&mut self, period_index: usize, mut visit: impl FnMut(Fold, &[f32])) {
        let period = self.folds.period(period_index);
        self.first_fold(period);
        for halvings in 0..self.folds.depth {
            if halvings > 0 {
                self.halve();
            }
            let (mean, adds) = (self.mean, (period.adds << halvings) as f32);
            let top = largest(&self.sums) / adds;
            let limit = self.folds.level(period, halvings) / adds * mean;
            let in_sigmas = |power: f32| (power - mean) * adds.sqrt() / mean;
            let (snr, thresh, peak_power) = (in_sigmas(top), in_sigmas(limit), top / mean - 1.0);
            visit(Fold { period_index, halvings, peak_power, snr, thresh, excess: top - limit }, &self.sums);
        }
    }

    fn first_fold(&mut self, period: Period) {
        self.sums.clear();
        self.sums.extend_from_slice(&self.powers[..period.fold_len()]);
        for stretch in 1..period.adds {
            add(&mut self.sums, &self.powers[period.offset(stretch)..]);
        }
    }

    fn halve(&mut self) {
        let len = self.sums.len();
        let (front, back) = self.sums.split_at_mut(len.div_ceil(2));
        add(front, back);
        self.sums.truncate(len / 2);
    }

    fn profile(&mut self, wanted: &Fold) -> Vec<u8> {
        let mut profile = Vec::new();
        self.fold(wanted.period_index, |fold, sums| {
            if fold.halvings == wanted.halvings {
                let (least, most) = (sums.iter().copied().fold(f32::INFINITY, f32::min), largest(sums));
                profile.extend(sums.iter().map(|sum| (255.0 * f64::from((sum - least) / (most - least))) as u8));
            }
        });
        profile
    }
}

fn add(sums: &mut [f32], powers: &[f32]) {
    sums.iter_mut().zip(powers).for_each(|(sum, power)| *sum += power);
}
