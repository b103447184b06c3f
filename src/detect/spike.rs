//! Spikes: the strongest bins of one spectrum, against its mean.

use super::fields::{Locator, Measurement};
use super::{Detection, Examined, Spectra, largest, mean};
use crate::result::Detail;

pub(super) fn examine(at: &Locator, spectra: &mut Spectra, spectrum: usize) -> Examined {
    let analysis = &at.job.header.analysis;
    let powers = spectra.powers(spectrum..spectrum + 1);
    let offset_s = at.seconds(spectrum as f64 + 0.5);
    strongest(powers, mean(powers), analysis.spike_thresh as f32, analysis.spikes_per_spectrum, |rank, bin, score| {
        let spike = Measurement { bin: Some(bin), offset_s, peak_power: score, mean_power: 1.0, detail: Detail::Spike };
        at.detection(rank, score, spike)
    })
}

/// The highest of some powers after the first, over their mean; 0 where the mean is 0.
pub(crate) fn top_score(powers: &[f32], mean: f32) -> f32 {
    if mean > 0.0 { largest(&powers[1..]) / mean } else { 0.0 }
}

/// Reports up to `count` of the powers after the first that are over `thresh` times `mean`: strongest first, and
/// lowest index first on a tie. `describe` takes a rank, an index and a score.
pub(super) fn strongest(
    powers: &[f32],
    mean: f32,
    thresh: f32,
    count: usize,
    describe: impl Fn(usize, usize, f32) -> Detection,
) -> Examined {
    let top = top_score(powers, mean);
    if top <= 0.0 {
        return Examined::default();
    }
    let score = |index: usize| powers[index] / mean;
    let is_peak = |score: f32| score > thresh || score == top;
    // Most runs hold no peak, which their largest shows quickly.
    const RUN: usize = 256;
    let runs = powers[1..].chunks(RUN).zip((1..).step_by(RUN)).filter(|(run, _)| is_peak(largest(run) / mean));
    let mut peaks: Vec<usize> =
        runs.flat_map(|(run, start)| start..start + run.len()).filter(|&index| is_peak(score(index))).collect();
    peaks.sort_by(|&one, &other| powers[other].total_cmp(&powers[one]));
    let mut detections = peaks.into_iter().take(count).enumerate().map(|(rank, at)| describe(rank, at, score(at)));
    if top > thresh {
        Examined { reported: detections.collect(), top_score: Some(top), ..Examined::default() }
    } else {
        Examined { unreported: detections.next(), top_score: Some(top), ..Examined::default() }
    }
}
