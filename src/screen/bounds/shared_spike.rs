//! A proved bound on the spikes of one drift rate, from weighted sums of an [anchor's](super::tones) half bins.
//!
//! - A sum's error is at most the fit's r.m.s. error times the root of the length, in mean amplitudes, whatever the
//!   samples (Cauchy and Schwarz).
//! - A bin can reach an amplitude only if one of its half bins reaches that amplitude over the sum of the weights'
//!   sizes, which is about 2. Few do, so few sums need working out.

use std::sync::LazyLock;

use num_complex::Complex32;

use super::SLACK;
use super::tones::{Tones, bend};

/// How many half bins of the anchor's spectrum make one bin of a trial's.
pub const TAPS: usize = 12;
/// The fit's r.m.s. error over the block, at any shift and any bend that is allowed. A test holds it to this.
const FIT_ERROR: f32 = 1e-4;

static TONES: LazyLock<Tones<TAPS>> = LazyLock::new(|| Tones::new(1e-7));

/// The weights for one spectrum of a trial whose chirp rate is `rate_change` above the anchor's.
///
/// Each bin of the trial has the size of their sum over one run of [`TAPS`] half bins that starts at a whole bin.
pub fn spike_weights(rate_change: u64, fft_len: usize, spectrum: usize) -> [Complex32; TAPS] {
    // Only the shift's fraction matters here, and wrapping keeps just that.
    let shift = rate_change.wrapping_mul((fft_len * fft_len * (2 * spectrum + 1)) as u64);
    TONES.weights(bend(rate_change, fft_len), shift.wrapping_add(3 << 62) as f64 / 2f64.powi(64) - 0.75)
}

/// The size, in mean amplitudes, under which a weighted sum shows that its bin is under `bar`.
pub fn spike_limit(bar: f32, fft_len: usize) -> f32 {
    bar.max(0.0).sqrt() * (1.0 - SLACK) - FIT_ERROR * (fft_len as f32).sqrt()
}

#[cfg(test)]
mod tests {
    use super::super::tones::MAX_BEND;
    use super::*;

    #[test]
    fn the_tones_fit_the_factor_at_every_bend_and_shift() {
        const LEN: usize = 256;
        for step in -200..=200 {
            let rate_change = (MAX_BEND * f64::from(step) / 200.0 * 2f64.powi(64) / (LEN * LEN) as f64) as i64 as u64;
            for spectrum in (0..400).step_by(13) {
                let (bend, weights) = (bend(rate_change, LEN), spike_weights(rate_change, LEN, spectrum));
                let shift = (bend * (2 * spectrum + 1) as f64 + 0.75).rem_euclid(1.0) - 0.75;
                let squares: f64 = Tones::errors(&weights, bend, shift, LEN).iter().map(|error| error.norm_sqr()).sum();
                let error = (squares / LEN as f64).sqrt();
                assert!(error < f64::from(FIT_ERROR), "bend {bend}, shift {shift}: {error}");
            }
        }
    }
}
