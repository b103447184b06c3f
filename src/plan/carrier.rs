//! The carrier search, for recordings: each bin's power, added up over all of a trial's spectra.

use super::gamma::ln_tail;

/// The statistics of a bin's *score*: its mean power over `spectra` spectra, where noise has a mean of 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Carriers {
    spectra: f64,
    /// A score over this is reported.
    pub thresh: f32,
}

impl Carriers {
    /// The search whose threshold has this [rarity](Self::rarity).
    pub(crate) fn new(spectra: usize, rarity: f64) -> Self {
        let spectra = spectra as f64;
        Self { spectra, thresh: (level_of_rarity(spectra, rarity) / spectra) as f32 }
    }

    /// Noise reaches this score with a chance of exp(-rarity). It ranks scores of different searches.
    pub fn rarity(&self, score: f32) -> f64 {
        -ln_tail(self.spectra, f64::from(score) * self.spectra)
    }
}

/// The level that a sum of `shape` noise powers exceeds with a chance of exp(-`rarity`).
pub(super) fn level_of_rarity(shape: f64, rarity: f64) -> f64 {
    let (mut low, mut high) = (0.0, 2.0 * (shape + rarity) + 10.0);
    for _ in 0..60 {
        let middle = (low + high) / 2.0;
        *(if -ln_tail(shape, middle) < rarity { &mut low } else { &mut high }) = middle;
    }
    high
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threshold_has_the_rarity_asked_for() {
        assert!((Carriers::new(1, 24.0).thresh - 24.0).abs() < 1e-5);
        for spectra in [2, 8, 256, 4096] {
            let carriers = Carriers::new(spectra, 22.0);
            assert!((carriers.rarity(carriers.thresh) - 22.0).abs() < 1e-3, "{spectra}");
        }
    }
}
