//! A proved bound on the carriers of one drift rate, from weighted sums of an [anchor's](super::tones) half bins.
//!
//! Each amplitude is off by at most e, as in [`shared_powers`](super::shared_powers). So the root of a sum of n powers is
//! off by at most e sqrt n (Minkowski). A threshold is far above what noise gives in one trial, which leaves room for a
//! large e: fewer taps, and an anchor that reaches further.

use std::sync::LazyLock;

use super::SLACK;
use super::tones::Tones;

/// The largest bend, in turns, that these weights are good for.
pub const MAX_BEND: f64 = 0.8;
/// The sum of the sizes of the series' terms, at any shift and any bend that is allowed. A test holds it to this.
const SERIES_SIZE: f32 = 0.066;

pub static TONES: LazyLock<Tones<6>> = LazyLock::new(|| Tones::new(0.0));

/// The sum of so many `spectra`'s powers under which the true one is under `bar`, given the highest power at any of the
/// anchor's half bins.
pub fn limit(bar: f32, spectra: usize, strongest: f32) -> f32 {
    (bar.sqrt() * (1.0 - SLACK) - SERIES_SIZE * (spectra as f32 * strongest).sqrt()).max(0.0).powi(2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_tones_miss_has_a_small_series_at_every_bend_and_shift() {
        let size = TONES.series_size(MAX_BEND);
        assert!(size < SERIES_SIZE, "{size}");
    }
}
