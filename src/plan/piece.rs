//! The plans for one piece of a recording, and the thresholds that keep a whole run's false alarms under one.
//!
//! A drift step moves a signal by one bin over the time that its search adds up: a spectrum for spikes and
//! autocorrelations, and the whole stretch for the rest.

use serde::{Deserialize, Serialize};

use super::carrier::level_of_rarity;
use super::cost::TrialShape;
use super::{Carriers, Folds, GaussianModel, Length, Plan, Trial, Windows};
use crate::result::Kind;
use crate::work_unit::{Header, MAX_FFT_LEN};

/// The longest spectra, which find the weakest carriers; those for carriers that wobble; and the shortest.
const LONGEST_S: f64 = 13.4;
const WOBBLE_S: f64 = LONGEST_S / 32.0;
const SHORTEST_S: f64 = LONGEST_S / 512.0;
const LEAST_FFT_LEN: usize = 64;
/// The fewest spectra in which to look for something that wobbles or repeats.
const LEAST_SPECTRA: usize = 32;
/// How rare a signal must be in noise to be taken in [`Stage::Strong`].
const STRONG_RARITY: f64 = 100.0;
/// The false alarms allowed in a whole run: to the carrier search with the longest spectra, and to each other search.
const FALSE_ALARMS: [f64; 2] = [0.3, 0.04];

/// The stages of a piece's search. What one finds is erased before the next.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Stage {
    /// Strong carriers and spikes, in short spectra. These trials are few, and such signals would hit in all others.
    #[default]
    Strong,
    /// Carriers and spikes at every length, down to the noise.
    Faint,
    Autocorrs,
    /// Pulses and triplets.
    Repeating,
}

impl Stage {
    pub const ALL: [Self; 4] = [Self::Strong, Self::Faint, Self::Autocorrs, Self::Repeating];
}

/// The trials of one FFT length in one stage.
#[derive(Debug, Clone)]
struct Scan {
    kinds: Vec<Kind>,
    fft_len: usize,
    /// The samples that its search adds up.
    span: usize,
    /// The drift steps on each side of 0.
    steps: usize,
}

/// What is searched in pieces of one size.
#[derive(Debug, Clone)]
pub struct PieceSearch {
    samples: usize,
    sample_rate: f64,
    longest: usize,
    /// By stage.
    scans: [Vec<Scan>; 4],
}

/// One number for each search that has a threshold of its own.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct BySearch([f64; 6]);

impl BySearch {
    fn index(kind: Kind, is_longest: bool) -> usize {
        match kind {
            Kind::Carrier if is_longest => 0,
            Kind::Carrier | Kind::Gaussian => 1,
            Kind::Spike => 2,
            Kind::Autocorr => 3,
            Kind::Pulse => 4,
            Kind::Triplet => 5,
        }
    }

    /// Taking these as the chances that noise has in a whole run: how rare it must be in one to be reported.
    /// Neighbouring chances are not independent, so there are fewer false alarms than this allows.
    fn rarity(&self, kind: Kind, is_longest: bool) -> f64 {
        let index = Self::index(kind, is_longest);
        libm::log(self.0[index].max(1.0) / FALSE_ALARMS[index.min(1)])
    }
}

impl PieceSearch {
    pub fn new(samples: usize, sample_rate: f64, kinds: &[Kind], max_drift_hz_per_s: f64) -> Self {
        let lasting = |seconds: f64, most: usize| {
            let nearest = 1usize << libm::log2(seconds * sample_rate).round() as u32;
            nearest.min(most).clamp(LEAST_FFT_LEN, MAX_FFT_LEN)
        };
        let (longest, wobble) = (lasting(LONGEST_S, samples), lasting(WOBBLE_S, samples / LEAST_SPECTRA));
        let shortest = lasting(SHORTEST_S, wobble);
        let scan = |searched: &[Kind], fft_len: usize| {
            let kinds: Vec<Kind> = searched.iter().copied().filter(|kind| kinds.contains(kind)).collect();
            let span = if matches!(kinds.first()?, Kind::Spike | Kind::Autocorr) { fft_len } else { samples };
            let step = sample_rate * sample_rate / (fft_len as f64 * span as f64);
            Some(Scan { kinds, fft_len, span, steps: (max_drift_hz_per_s / step).round() as usize })
        };
        let scans_to = |searched: &'static [Kind], most: usize| {
            (shortest.ilog2()..=most.min(longest).ilog2()).filter_map(move |bits| scan(searched, 1 << bits))
        };
        let carriers = |fft_len: usize| scan(&[Kind::Carrier], fft_len);
        let scans = [
            scans_to(&[Kind::Spike], 4 * wobble).chain(carriers(wobble)).collect(),
            scans_to(&[Kind::Spike], longest)
                .chain(carriers(wobble).filter(|_| wobble < longest))
                .chain(carriers(longest))
                .collect(),
            Vec::from_iter(scan(&[Kind::Autocorr], longest)),
            scans_to(&[Kind::Pulse, Kind::Triplet], (2 * wobble).min(samples / LEAST_SPECTRA)).collect(),
        ];
        Self { samples, sample_rate, longest, scans }
    }

    pub fn trials(&self, stage: Stage) -> usize {
        self.scans[stage as usize].iter().map(Scan::trials).sum()
    }

    /// About how long a stage takes where it finds nothing, in the units of [`Plan::cost`] times samples.
    pub fn work(&self, stage: Stage) -> f64 {
        let cost = |scan: &Scan| {
            let (fft_len, searches) = (scan.fft_len, |kind| scan.kinds.contains(&kind));
            let (step_bins, window_len) = (fft_len as f64 / scan.span as f64, self.samples / fft_len);
            TrialShape { fft_len, step_bins, searches, window_len, coverage: 1.0 }.cost()
        };
        self.scans[stage as usize].iter().map(|scan| cost(scan) * (scan.trials() * self.samples) as f64).sum()
    }

    /// Adds the chances that noise has, in this many pieces, to pass for a signal of each search.
    pub fn count_chances(&self, pieces: usize, chances: &mut BySearch) {
        for scan in self.scans[Stage::Faint as usize..].iter().flatten() {
            let (bins, spectra) = (scan.fft_len as f64, (self.samples / scan.fft_len) as f64);
            for &kind in &scan.kinds {
                let in_a_trial = match kind {
                    Kind::Carrier | Kind::Gaussian => bins,
                    Kind::Spike => bins * spectra,
                    Kind::Autocorr => bins * spectra / 2.0,
                    Kind::Pulse => {
                        bins * scan.folds(self.samples, 1.0).map_or(0, |it| it.period_count() * it.depth) as f64
                    }
                    // Each pair of spectra has one or two middles.
                    Kind::Triplet => bins * 0.75 * spectra * spectra,
                };
                chances.0[BySearch::index(kind, scan.fft_len == self.longest)] +=
                    in_a_trial * scan.trials() as f64 * pieces as f64;
            }
        }
    }

    /// Plans one stage of a run that has these `chances` in all, and sets the header's thresholds to match. The
    /// header must be that of a telescope that stands still.
    pub fn plan(&self, stage: Stage, chances: &BySearch, header: &mut Header) -> Plan {
        let rarity = |kind: Kind, is_longest: bool| match stage {
            Stage::Strong => STRONG_RARITY,
            _ => chances.rarity(kind, is_longest),
        };
        let analysis = &mut header.analysis;
        analysis.spike_thresh = rarity(Kind::Spike, false);
        // In noise, an autocorrelation's score is 0.4 times the square of a normal deviate.
        analysis.autocorr_thresh = 0.8 * level_of_rarity(0.5, rarity(Kind::Autocorr, false));
        analysis.autocorr_fftlen = self.longest;
        analysis.pulse_thresh = rarity(Kind::Pulse, false);
        analysis.pulse_display_thresh = 1.0;
        analysis.triplet_thresh = rarity(Kind::Triplet, false) / 3.0;
        header.subband.sample_rate = self.sample_rate;

        let (scans, analysis) = (&self.scans[stage as usize], &header.analysis);
        let drift_unit = self.sample_rate * self.sample_rate / (self.longest as f64 * self.samples as f64);
        let (mut lengths, mut trials) = (Vec::new(), Vec::new());
        for (scan, length_index) in scans.iter().zip(0..) {
            let (fft_len, spectra) = (scan.fft_len, self.samples / scan.fft_len);
            let searches = |kind: Kind| scan.kinds.contains(&kind);
            let stride = (self.longest / fft_len * (self.samples / scan.span)) as i64;
            let folds = scan.folds(self.samples, analysis.pulse_thresh).filter(|_| searches(Kind::Pulse));
            let trial = |step: i64| Trial { drift_index: step * stride, length_index, folds: folds.is_some() };
            trials.extend((-(scan.steps as i64)..=scan.steps as i64).map(trial));
            lengths.push(Length {
                fft_len,
                spectra,
                spikes: searches(Kind::Spike),
                autocorrs: searches(Kind::Autocorr),
                gaussians: false,
                triplets: searches(Kind::Triplet),
                carriers: searches(Kind::Carrier)
                    .then(|| Carriers::new(spectra, rarity(Kind::Carrier, fft_len == self.longest))),
                windows: Windows::new(header, spectra),
                folds,
                drift_step: stride as f64 * drift_unit,
            });
        }
        trials.sort_by_key(Trial::order);
        let gaussian = GaussianModel::new(header);
        Plan { samples: self.samples, sample_rate: self.sample_rate, drift_unit, lengths, trials, gaussian }
    }
}

impl Scan {
    fn trials(&self) -> usize {
        2 * self.steps + 1
    }

    fn folds(&self, samples: usize, pulse_thresh: f64) -> Option<Folds> {
        Folds::new(samples / self.fft_len, pulse_thresh as f32)
    }
}
