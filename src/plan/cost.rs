//! A model of the CPU screen's time, fitted to profiles of real work units. It paces batches and progress.

use crate::result::Kind;

/// From this FFT length on, the screen shares transforms between drift rates that are close enough. Below it, the
/// weights cost more than the transforms that they save.
pub(crate) const LEAST_SHARED_FFT_LEN: usize = 2048;
/// Carriers share them up to this many spectra. With more, the threshold is too near the noise for that bound.
pub(crate) const MOST_SHARED_CARRIER_SPECTRA: usize = 16;

/// What a trial's time depends on.
pub(super) struct TrialShape<Searches> {
    pub fft_len: usize,
    /// How many bins apart neighbouring drift rates move within one spectrum.
    pub step_bins: f64,
    pub searches: Searches,
    pub window_len: usize,
    /// How many windows the average spectrum is in.
    pub coverage: f64,
}

impl<Searches: Fn(Kind) -> bool> TrialShape<Searches> {
    /// About how many milliseconds of one core the trial takes, for each 2^20 samples.
    pub fn cost(&self) -> f64 {
        let (runs, coverage) = (&self.searches, self.coverage);
        let is_shared = self.fft_len >= LEAST_SHARED_FFT_LEN
            && self.step_bins < 0.4
            && (!runs(Kind::Carrier) || self.window_len <= MOST_SHARED_CARRIER_SPECTRA);
        let needs_powers = [Kind::Gaussian, Kind::Triplet, Kind::Pulse].into_iter().any(runs);
        let parts = [
            (true, 0.35),
            (needs_powers, 0.4),
            (!is_shared, 0.8),
            (runs(Kind::Autocorr), if is_shared { 0.65 } else { 3.0 }),
            (runs(Kind::Gaussian) || runs(Kind::Carrier), 0.15),
            (runs(Kind::Triplet), 0.25 * coverage),
            (runs(Kind::Pulse), coverage * (0.1 + self.window_len as f64 / 350.0)),
        ];
        parts.iter().filter(|(applies, _)| *applies).map(|(_, cost)| cost).sum()
    }
}

/// What the trial at this place in a plan takes besides, in the same units. The chance that it beats a best signal
/// falls as one over its place, and so does the work that low bars let through.
pub(super) fn while_bars_rise(place: usize) -> f64 {
    500.0 / (100 + place) as f64
}
