//! The spectrum of one drift rate, from that of a nearby one.
//!
//! Measure time in a block as u, from -1/2 to 1/2. Against an *anchor*, a nearby drift rate multiplies the block by
//! exp(2 pi i (bend u^2 + shift u)): a slight quadratic phase, and a move by `shift` bins. Over the block, that factor
//! is very nearly a sum of a few tones half a bin apart. So each of the trial's bins is the same weighted sum of the
//! anchor's spectrum, taken at every half bin.

use std::f64::consts::PI;

use num_complex::{Complex32, Complex64};

use crate::detect::turn;

/// The largest bend, in turns, that the weights for a work unit are good for.
pub const MAX_BEND: f64 = 0.43;
/// The points of the block at which the tones are fitted.
const NODES: usize = 16;

/// The bend, in turns, between two trials whose [chirp rates](crate::plan::Plan::chirp_rate) differ by `rate_change`.
/// Their shift in a spectrum is (2 spectrum + 1) times this.
pub fn bend(rate_change: u64, fft_len: usize) -> f64 {
    rate_change as i64 as f64 * (fft_len as f64).powi(2) / 2f64.powi(64)
}

/// Chebyshev's points, which keep the error small at the block's ends too.
fn node(index: usize) -> f64 {
    0.5 * (PI * (index as f64 + 0.5) / NODES as f64).cos()
}

/// Bin b of a trial has the size of the sum of `weights` times the anchor's half bins from 2b + `first` on.
#[derive(Debug, Clone, Copy)]
pub struct Taps<const TAPS: usize> {
    pub first: i32,
    pub weights: [Complex32; TAPS],
}

/// Fits `TAPS` tones, of which the one at `TAPS / 2` has no shift. They fit best a shift of -1/4.
///
/// It holds each node's place, and what the factor's value there adds to each weight.
pub struct Tones<const TAPS: usize>([(f64, [Complex64; TAPS]); NODES]);

impl<const TAPS: usize> Tones<TAPS> {
    /// The tone of a tap, in half bins.
    fn tone(tap: usize) -> f64 {
        tap as f64 - (TAPS / 2) as f64
    }

    /// Least squares, with a `penalty` that keeps the weights small.
    pub fn new(penalty: f64) -> Self {
        // The nodes are symmetric, so the normal equations are real, and they are positive definite, so elimination
        // needs no pivoting.
        let (tone, penalty) = (Self::tone, penalty * NODES as f64);
        let overlap = |gap: f64| (0..NODES).map(|at| (PI * gap * node(at)).cos()).sum::<f64>();
        let mut rows: [([f64; TAPS], [Complex64; NODES]); TAPS] = std::array::from_fn(|tap| {
            let left =
                std::array::from_fn(|other| overlap(tone(tap) - tone(other)) + penalty * f64::from(tap == other));
            (left, std::array::from_fn(|at| Complex64::cis(-PI * tone(tap) * node(at))))
        });
        for pivot in 0..TAPS {
            let (pivot_left, pivot_right) = rows[pivot];
            for (_, (left, right)) in rows.iter_mut().enumerate().filter(|(row, _)| *row != pivot) {
                let factor = left[pivot] / pivot_left[pivot];
                left.iter_mut().zip(pivot_left).for_each(|(value, above)| *value -= factor * above);
                right.iter_mut().zip(pivot_right).for_each(|(value, above)| *value -= factor * above);
            }
        }
        // A transform counts time from the block's start, not its middle: a quarter turn for each half bin.
        let weight = |tap: usize, at| rows[tap].1[at] / rows[tap].0[tap] * Complex64::cis(-PI / 2.0 * tone(tap));
        Self(std::array::from_fn(|at| (node(at), std::array::from_fn(|tap| weight(tap, at)))))
    }

    #[inline(always)]
    pub fn weights(&self, bend: f64, shift: f64) -> [Complex32; TAPS] {
        let mut weights = [Complex64::ZERO; TAPS];
        for (place, shares) in &self.0 {
            let factor = turn((((bend * place + shift) * place * 2f64.powi(62)) as i64 as u64) << 2);
            let factor = Complex64::new(factor.re.into(), factor.im.into());
            for (weight, share) in weights.iter_mut().zip(shares) {
                *weight += share * factor;
            }
        }
        weights.map(|weight| Complex32::new(weight.re as f32, weight.im as f32))
    }

    /// For a spectrum with this bend, and this shift in bins.
    #[inline(always)]
    pub fn taps(&self, bend: f64, shift: f64) -> Taps<TAPS> {
        let half_bins = (2.0 * shift).ceil();
        Taps { first: half_bins as i32 - (TAPS / 2) as i32, weights: self.weights(bend, shift - half_bins / 2.0) }
    }

    /// The largest sum of the sizes of the terms in the [series](super::shared_powers) of what the tones miss, at any
    /// shift and any bend up to `max_bend`.
    #[cfg(test)]
    pub fn series_size(&self, max_bend: f64) -> f32 {
        // The sum has all but reached its limit at this length.
        const LEN: usize = 4096;
        let (fft, mut largest) = (rustfft::FftPlanner::new().plan_fft_forward(2 * LEN), 0.0f64);
        for bend in (-10..=10).map(|step| max_bend * f64::from(step) / 10.0) {
            for shift in (0..=20).map(|step| 3.0 - 0.024_999 * f64::from(step)) {
                let Taps { first, weights } = self.taps(bend, shift);
                assert_eq!(first, 6 - (TAPS / 2) as i32);
                let errors = Self::errors(&weights, bend, shift - 3.0, LEN);
                let mut series: Vec<_> = errors.iter().chain(errors.iter().rev()).copied().collect();
                fft.process(&mut series);
                largest = largest.max(series.iter().map(|term| term.norm()).sum::<f64>() / (2 * LEN) as f64);
            }
        }
        largest as f32
    }

    /// The weighted tones less the factor, at each sample of a block.
    #[cfg(test)]
    pub fn errors(weights: &[Complex32; TAPS], bend: f64, shift: f64, len: usize) -> Vec<Complex64> {
        let error = |from_start: f64| {
            let tones = weights.iter().enumerate().map(|(tap, weight)| {
                Complex64::new(weight.re.into(), weight.im.into()) * Complex64::cis(PI * Self::tone(tap) * from_start)
            });
            let place = from_start - 0.5;
            tones.sum::<Complex64>() - Complex64::cis(2.0 * PI * (bend * place + shift) * place)
        };
        (0..len).map(|sample| error(sample as f64 / len as f64)).collect()
    }
}
