//! Autocorrelations: a waveform that repeats after a delay puts a ripple on the power spectrum, and the spectrum's
//! cosine transform turns that ripple into one peak.

use std::sync::Arc;

use num_complex::Complex32;
use realfft::{RealFftPlanner, RealToComplex};

use super::fields::{Locator, Measurement};
use super::{Examined, Spectra, mean, spike, turn};
use crate::result::Detail;

pub(super) fn examine(at: &Locator, spectra: &mut Spectra, spectrum: usize) -> Examined {
    let analysis = &at.job.header.analysis;
    let (squares, mean) = at.job.cosine_transform().squares(spectra.powers(spectrum..spectrum + 1));
    let offset_s = at.seconds(spectrum as f64 + 0.5);
    let (thresh, count) = (analysis.autocorr_thresh as f32, analysis.autocorr_per_spectrum);
    spike::strongest(&squares, mean, thresh, count, |rank, delay, score| {
        let detail = Detail::Autocorr { delay_s: delay as f64 / at.job.plan.sample_rate };
        at.detection(rank, score, Measurement { bin: None, offset_s, peak_power: score, mean_power: 1.0, detail })
    })
}

/// The first half of the type-II cosine transform, through one real transform of the same length (Makhoul, 1980).
pub(crate) struct CosineTransform {
    fft: Arc<dyn RealToComplex<f32>>,
    /// exp(-i pi delay / 2n).
    twiddles: Vec<Complex32>,
}

impl CosineTransform {
    pub(super) fn new(len: usize) -> Self {
        let step = (1 << 62) / len as u64;
        let twiddles = (0..len as u64 / 2).map(|delay| turn(delay * step).conj()).collect();
        Self { fft: RealFftPlanner::new().plan_fft_forward(len), twiddles }
    }

    /// The square at each delay, and the "mean" that scores them: their sum over twice their number.
    pub(crate) fn squares(&self, powers: &[f32]) -> (Vec<f32>, f32) {
        // The even bins upward, and then the odd ones downward.
        let mut reordered = self.fft.make_input_vec();
        let (evens, odds) = reordered.split_at_mut(powers.len() / 2);
        for ((even, odd), pair) in evens.iter_mut().zip(odds.iter_mut().rev()).zip(powers.as_chunks().0) {
            [*even, *odd] = *pair;
        }
        let mut transformed = self.fft.make_output_vec();
        self.fft.process(&mut reordered, &mut transformed).expect("the buffers have the planned lengths");
        let squares: Vec<f32> =
            transformed.iter().zip(&self.twiddles).map(|(value, twiddle)| (value * twiddle).re.powi(2)).collect();
        let mean = mean(&squares) / 2.0;
        (squares, mean)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_sum_that_defines_it() {
        let powers: Vec<f32> = (0..16).map(|bin| (bin * bin % 7) as f32).collect();
        let (squares, _) = CosineTransform::new(16).squares(&powers);
        assert_eq!(squares.len(), 8);
        for (delay, square) in squares.iter().enumerate() {
            let angle = |bin: usize| std::f32::consts::PI * delay as f32 * (bin as f32 + 0.5) / 16.0;
            let sum: f32 = powers.iter().enumerate().map(|(bin, power)| power * angle(bin).cos()).sum();
            assert!((square.sqrt() - sum.abs()).abs() < 1e-4, "{delay}");
        }
    }
}
