//! One round of one stage: screens its trials, and confirms the hits that are nearly as rare as the rarest.
//!
//! Lesser hits are mostly the same signals at wrong drift rates, so they are left for the next round, when those are
//! erased. A suspect is passed over only where the screen's bounds prove that it is both a hit and a lesser one. So
//! a round's outcome is what `detect` would say of every cell, whatever the screen or the batches.

use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::detect::{Detection, Examined, Job, Spectra, local_peaks};
use crate::plan::Cell;
use crate::recording::{Hit, Track};
use crate::result::{Detail, Kind};
use crate::screen::{Bars, Screen, ScreenError, Suspect};
use crate::search::Sizer;

/// A hit is a lesser one if the rarest is this many times as rare.
const LESSER: f64 = 8.0;
/// The most hits that are kept of a trial, and of a round. The rest are met again in the next.
const HITS_A_TRIAL: usize = 256;
const HITS_A_ROUND: usize = 20_000;

/// What a round has found in its first trials.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tally {
    pub position: usize,
    /// The rarest first, and in the plan's order on a tie.
    pub hits: Vec<Hit>,
    /// The trials that have any hit.
    pub trials_hit: Vec<usize>,
}

pub(super) struct Round {
    pub job: Arc<Job>,
    pub screen: Box<dyn Screen>,
    pub sizer: Sizer,
    /// The time of the job's first sample, and the frequency of its bin 0.
    pub origin: (f64, f64),
}

impl Round {
    /// Adds the next batch of trials to the tally. After an error the tally is unchanged.
    pub fn step(&mut self, tally: &mut Tally) -> Result<(), ScreenError> {
        let (job, started) = (&*self.job, Instant::now());
        let analysis = &job.header.analysis;
        let (spike, autocorr) = (analysis.spike_thresh as f32, analysis.autocorr_thresh as f32);
        let bars = Bars { spike, autocorr, gaussian: f32::INFINITY, pulse: 1.0 };
        let batch = self.sizer.batch(&job.plan, tally.position);
        self.screen.submit(batch.clone(), bars)?;
        let mut suspects = self.screen.collect()?;
        suspects.retain(|suspect| suspect.reportable);
        suspects.par_sort_by_key(|suspect| {
            let first_period = if let Cell::Pulse { periods, .. } = &suspect.cell { periods.start } else { 0 };
            (suspect.trial, suspect.cell.order(), first_period)
        });

        let judge = Judge { job, bars, origin: self.origin };
        let proven = suspects.iter().filter(|suspect| judge.is_proven(suspect));
        let rarest = proven.map(|suspect| judge.rarity(suspect, suspect.at_least));
        let least = judge.least_kept(rarest.chain(tally.hits.first().map(|hit| hit.rarity)).fold(0.0, f64::max));
        let outcomes: Vec<_> = (suspects.par_chunk_by(|one, next| one.trial == next.trial))
            .map(|suspects| Ok(judge.trial(suspects, least)?.map(|hits| (suspects[0].trial, hits))))
            .collect::<Result<_, ScreenError>>()?;

        for (trial, hits) in outcomes.into_iter().flatten() {
            tally.trials_hit.push(trial);
            tally.hits.extend(hits);
        }
        keep_rarest(&mut tally.hits, HITS_A_ROUND);
        let least = judge.least_kept(tally.hits.first().map_or(0.0, |hit| hit.rarity));
        tally.hits.retain(|hit| hit.rarity >= least);
        tally.position = batch.end;
        self.sizer.record(job.plan.cost(batch), started.elapsed());
        Ok(())
    }
}

fn keep_rarest(hits: &mut Vec<Hit>, most: usize) {
    hits.sort_by(|one, other| other.rarity.total_cmp(&one.rarity));
    hits.truncate(most);
}

/// Turns suspects into hits.
struct Judge<'a> {
    job: &'a Job,
    bars: Bars,
    origin: (f64, f64),
}

impl Judge<'_> {
    fn threshold(&self, suspect: &Suspect) -> f32 {
        let (plan, analysis) = (&self.job.plan, &self.job.header.analysis);
        match suspect.cell.kind() {
            Kind::Spike => self.bars.spike,
            Kind::Autocorr => self.bars.autocorr,
            Kind::Gaussian => self.bars.gaussian,
            Kind::Pulse => self.bars.pulse,
            Kind::Triplet => analysis.triplet_thresh as f32,
            Kind::Carrier => plan.length(&plan.trials[suspect.trial]).carriers.map_or(0.0, |search| search.thresh),
        }
    }

    /// Whether the screen's bounds show that there is a hit, and that its score is the cell's highest. A cell's
    /// reported pulse is not always its highest-scoring one.
    fn is_proven(&self, suspect: &Suspect) -> bool {
        let has_one_score = matches!(suspect.cell.kind(), Kind::Spike | Kind::Autocorr | Kind::Carrier);
        has_one_score && suspect.at_least > self.threshold(suspect) && suspect.at_most.is_finite()
    }

    /// See [`Hit::rarity`]. It rises with the score.
    fn rarity(&self, suspect: &Suspect, score: f32) -> f64 {
        let plan = &self.job.plan;
        match (plan.length(&plan.trials[suspect.trial]).carriers, suspect.cell.kind()) {
            (Some(carriers), _) => carriers.rarity(score),
            (_, Kind::Pulse) => f64::from(score) * self.job.header.analysis.pulse_thresh,
            _ => f64::from(score),
        }
    }

    /// An autocorrelation cannot be erased, so only the rarest is wanted.
    fn least_kept(&self, rarest: f64) -> f64 {
        if self.job.plan.lengths.iter().any(|length| length.autocorrs) { rarest } else { rarest / LESSER }
    }

    /// One trial's hits from the rarity `least` up. `None` where it has no hit, not even a lesser one.
    fn trial(&self, suspects: &[Suspect], least: f64) -> Result<Option<Vec<Hit>>, ScreenError> {
        let (mut spectra, mut hits, mut has_hit) = (None, Vec::new(), false);
        // Only a window's pulse suspects share an order. Screens split its periods as they like, and it has one hit.
        for rivals in suspects.chunk_by(|one, next| one.cell.order() == next.cell.order()) {
            let suspect = &rivals[0];
            if self.is_proven(suspect) && self.rarity(suspect, suspect.at_most) < least {
                has_hit = true;
                continue;
            }
            let spectra = spectra.get_or_insert_with(|| Spectra::new(self.job, suspect.trial));
            let mut winner = Examined::default();
            for rival in rivals {
                let examined = rival.examine(spectra, &self.bars, 1)?;
                if winner.reported.is_empty() || examined.excess > winner.excess {
                    winner = examined;
                }
            }
            let found = self.hits(spectra, suspect, winner.reported.first());
            has_hit |= !found.is_empty();
            hits.extend(found.into_iter().filter(|hit| hit.rarity >= least));
        }
        keep_rarest(&mut hits, HITS_A_TRIAL);
        Ok(has_hit.then_some(hits))
    }

    /// The hits in a cell, given the first signal that `detect` reports in it.
    fn hits(&self, spectra: &mut Spectra, suspect: &Suspect, reported: Option<&Detection>) -> Vec<Hit> {
        let (plan, length, threshold) = (&self.job.plan, spectra.length(), self.threshold(suspect));
        let (drift_hz_per_s, spectrum_s) =
            (plan.drift_hz_per_s(spectra.trial()), length.fft_len as f64 / plan.sample_rate);
        let resolution_hz = plan.sample_rate / length.fft_len as f64;
        let hit = |bin: usize, spectra: std::ops::Range<f64>, power: f32, repeat_s: Option<f64>| {
            let (start_s, end_s) =
                (self.origin.0 + spectra.start * spectrum_s, self.origin.0 + spectra.end * spectrum_s);
            let start_hz = self.origin.1 + bin as f64 * resolution_hz + drift_hz_per_s * spectra.start * spectrum_s;
            let (track, rarity) = (Track { start_s, end_s, start_hz, drift_hz_per_s }, self.rarity(suspect, power));
            Hit { kind: suspect.cell.kind(), track, resolution_hz, power, threshold, rarity, repeat_s }
        };
        let (one, all) = (|spectrum: u32| f64::from(spectrum)..f64::from(spectrum + 1), 0.0..length.spectra as f64);
        let peaks = |scores: Vec<f32>, spectra: std::ops::Range<f64>| {
            local_peaks(&scores, threshold).map(|(bin, score)| hit(bin, spectra.clone(), score, None)).collect()
        };
        let signal = reported.map(|found| (found.score, found.signal.time_jd, &found.signal.detail));
        match (&suspect.cell, signal) {
            (Cell::Carrier, _) => peaks(spectra.carrier_scores(), all),
            (&Cell::Spike { spectrum }, Some(_)) => peaks(spectra.spike_scores(spectrum as usize), one(spectrum)),
            (&Cell::Autocorr { spectrum }, Some((score, _, &Detail::Autocorr { delay_s }))) => {
                // A work unit's delay counts half cycles of the ripple, so it is twice the time to the echo.
                vec![hit(length.fft_len / 2, one(spectrum), score, Some(delay_s / 2.0))]
            }
            (&Cell::Pulse { bin, .. }, Some((score, _, &Detail::Pulse { period_s, .. }))) => {
                vec![hit(bin as usize, all, score, Some(period_s.into()))]
            }
            (&Cell::Triplet { bin, .. }, Some((score, days, &Detail::Triplet { period_s }))) => {
                let (middle, reach) = (days * 86400.0 / spectrum_s, f64::from(period_s) / spectrum_s + 0.5);
                vec![hit(bin as usize, (middle - reach).max(0.0)..middle + reach, score, Some(period_s.into()))]
            }
            _ => Vec::new(),
        }
    }
}
