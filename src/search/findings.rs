//! The signals confirmed so far, and the bars that follow from them.

use serde::{Deserialize, Serialize};

use crate::detect::{Detection, Job, Place};
use crate::plan::GaussianModel;
use crate::result::{Kind, SearchResult, Signal};
use crate::screen::Bars;

/// The reported signals in order, and the best of each kind.
///
/// The best is the highest score, and the earliest place on a tie, so candidates may be offered in any order.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    reported: Vec<Signal>,
    /// In the order of [`Kind::ALL`].
    best: [Option<Detection>; 5],
    /// Unreported Gaussians compete to be the best only before this place.
    first_gaussian: Option<Place>,
}

impl Findings {
    pub fn reported(&self) -> &[Signal] {
        &self.reported
    }

    /// How many more signals may be reported. At 0 the search has overflowed.
    pub(super) fn room(&self, job: &Job) -> usize {
        job.header.analysis.max_signals.max(1).saturating_sub(self.reported.len())
    }

    /// The score that a candidate must reach to have a chance of being the best of its kind.
    pub(super) fn best_score(&self, job: &Job, kind: Kind) -> f32 {
        let floor = match kind {
            Kind::Gaussian => GaussianModel::LEAST_SCORE,
            Kind::Pulse => job.header.analysis.pulse_display_thresh as f32,
            _ => 0.0,
        };
        self.best[kind as usize].as_ref().map_or(floor, |best| best.score)
    }

    /// What a cell of a later trial must reach to matter.
    pub fn bars(&self, job: &Job) -> Bars {
        let (analysis, best) = (&job.header.analysis, |kind| self.best_score(job, kind));
        Bars {
            spike: best(Kind::Spike).min(analysis.spike_thresh as f32),
            autocorr: best(Kind::Autocorr).min(analysis.autocorr_thresh as f32),
            gaussian: if self.first_gaussian.is_some() { f32::INFINITY } else { best(Kind::Gaussian) },
            pulse: best(Kind::Pulse).min(1.0),
        }
    }

    /// Makes changes, and undoes them if that fails.
    pub(super) fn all_or_nothing<E>(&mut self, change: impl FnOnce(&mut Self) -> Result<(), E>) -> Result<(), E> {
        let (reported, best, first_gaussian) = (self.reported.len(), self.best.clone(), self.first_gaussian);
        change(self).inspect_err(|_| {
            self.reported.truncate(reported);
            (self.best, self.first_gaussian) = (best, first_gaussian);
        })
    }

    /// Adds the next reported signal. Unlike candidates, these must come in order.
    pub(super) fn report(&mut self, detection: Detection) {
        if detection.signal.kind() == Kind::Gaussian {
            self.first_gaussian.get_or_insert(detection.place);
        }
        self.reported.push(detection.signal.clone());
        self.compete(detection);
    }

    /// Offers an unreported signal as the best of its kind. Every signal reported before its place must be known.
    pub(super) fn offer(&mut self, detection: Detection) {
        let too_late = self.first_gaussian.is_some_and(|first| first < detection.place);
        if !(too_late && detection.signal.kind() == Kind::Gaussian) {
            self.compete(detection);
        }
    }

    fn compete(&mut self, candidate: Detection) {
        let best = &mut self.best[candidate.signal.kind() as usize];
        let wins = match best {
            Some(best) => {
                candidate.score > best.score || (candidate.score == best.score && candidate.place < best.place)
            }
            None => candidate.score > GaussianModel::LEAST_SCORE,
        };
        if wins {
            *best = Some(candidate);
        }
    }

    pub(super) fn into_result(self, job: &Job) -> SearchResult {
        let overflowed = self.room(job) == 0;
        let best = self.best.into_iter().flatten().filter(|_| !overflowed).map(|best| best.signal).collect();
        SearchResult { header_text: job.header_text.clone(), signals: self.reported, best, overflowed }
    }
}
