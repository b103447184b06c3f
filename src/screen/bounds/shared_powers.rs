//! All the powers of one drift rate, from weighted sums of an [anchor's](super::tones) half bins, with a proved error.
//!
//! 1. What the tones miss of the factor, mirrored at the block's end, has a Fourier series in tones half a bin apart.
//!    So a bin's error is itself a weighted sum of the anchor's half bins. Whatever the samples, it is at most e: the
//!    sum of the sizes of that series' terms, times the anchor's strongest amplitude.
//! 2. A sum of n powers whose mean is p is then off by at most n (2 e sqrt p + e^2) (Cauchy and Schwarz). That is
//!    within [`ERROR`] of it wherever p is over the [`floor`], which in noise is about a seventh of the mean power.

use std::sync::LazyLock;

use super::SLACK;
use super::tones::Tones;

/// How many half bins of the anchor's spectrum make one bin of a trial's.
pub const TAPS: usize = 10;
/// The relative error of a sum of such powers, rounding included.
pub const ERROR: f32 = 0.012;
/// The sum of the sizes of the series' terms, at any shift and any bend that is allowed. A test holds it to this.
const SERIES_SIZE: f32 = 5.5e-4;

pub static TONES: LazyLock<Tones<TAPS>> = LazyLock::new(|| Tones::new(0.0));

/// The least mean power at which [`ERROR`] holds, given the highest power at any of the anchor's half bins.
pub fn floor(strongest: f32) -> f32 {
    strongest * (SERIES_SIZE / ((1.0 + ERROR - SLACK).sqrt() - 1.0)).powi(2)
}

#[cfg(test)]
mod tests {
    use super::super::tones::MAX_BEND;
    use super::*;

    #[test]
    fn what_the_tones_miss_has_a_small_series_at_every_bend_and_shift() {
        let size = TONES.series_size(MAX_BEND);
        assert!(size < SERIES_SIZE, "{size}");
    }
}
