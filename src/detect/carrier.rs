//! Carriers: a bin whose power is high on average, over all of a trial's spectra.
//!
//! The job's noise must have a power of 1, as a recording's pieces do. A strong signal then lowers no other's score.

use super::{Examined, Spectra, largest, mean};

pub(super) fn examine(spectra: &mut Spectra) -> Examined {
    Examined { top_score: Some(largest(&spectra.carrier_scores())), ..Examined::default() }
}

impl Spectra<'_> {
    /// Each bin's mean power, over the noise's.
    pub fn carrier_scores(&mut self) -> Vec<f32> {
        let (length, samples) = (self.length(), self.job().plan.samples as f64);
        let mut sums = vec![0.0; length.fft_len];
        for spectrum in self.powers(0..length.spectra).chunks_exact(length.fft_len) {
            sums.iter_mut().zip(spectrum).for_each(|(sum, power)| *sum += f64::from(*power));
        }
        sums.into_iter().map(|sum| (sum / samples) as f32).collect()
    }

    /// Each bin's power in one spectrum, over that spectrum's mean. Bin 0 holds no spike, and scores 0.
    pub fn spike_scores(&mut self, spectrum: usize) -> Vec<f32> {
        let powers = self.powers(spectrum..spectrum + 1);
        let mean = mean(powers);
        [0.0].into_iter().chain(powers[1..].iter().map(|power| power / mean)).collect()
    }
}

/// The bins that are over `thresh` and over their neighbours, with their scores.
pub fn local_peaks(scores: &[f32], thresh: f32) -> impl Iterator<Item = (usize, f32)> {
    let is_peak = move |&(bin, score): &(usize, f32)| {
        score > thresh && (bin == 0 || score > scores[bin - 1]) && scores.get(bin + 1).is_none_or(|next| score >= *next)
    };
    scores.iter().copied().enumerate().filter(is_peak)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_peak_is_reported_once() {
        let peaks: Vec<_> = local_peaks(&[9.0, 6.0, 1.0, 7.0, 7.0, 6.0, 1.0, 4.0, 1.0, 8.0], 5.0).collect();
        assert_eq!(peaks, [(0, 9.0), (3, 7.0), (9, 8.0)]);
    }
}
