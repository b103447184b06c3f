//! A proved bound on the spikes of one drift rate, from the spectrum of a nearby one.
//!
//! Measure time in a block as u, from -1/2 to 1/2. Against an *anchor*, a nearby drift rate multiplies the block by
//! exp(2 pi i (bend u^2 + shift u)): a slight quadratic phase, and a move by `shift` bins. Over the block, that factor
//! is very nearly a sum of [`TAPS`] tones half a bin apart. So each of the trial's bins is the same weighted sum of
//! the anchor's spectrum, taken at every half bin.
//!
//! - The sum's error is at most the fit's r.m.s. error times the root of the length, in mean amplitudes, whatever
//!   the samples (Cauchy and Schwarz).
//! - A bin can reach an amplitude only if one of its half bins reaches that amplitude over the sum of the weights'
//!   sizes, which is about 2. Few do, so few sums need working out.

use std::f64::consts::PI;
use std::sync::LazyLock;

use num_complex::{Complex32, Complex64};

use super::SLACK;
use crate::detect::turn;

/// How many half bins of the anchor's spectrum make one bin of a trial's.
pub const TAPS: usize = 12;
/// The largest bend, in turns, that the weights are good for.
pub const MAX_BEND: f64 = 0.43;
/// The fit's r.m.s. error over the block, at any shift and any bend up to [`MAX_BEND`]. A test holds it to this.
const FIT_ERROR: f32 = 1e-4;
/// The points of the block at which the tones are fitted.
const NODES: usize = 16;

/// Chebyshev's points, which keep the error small at the block's ends too.
fn node(index: usize) -> f64 {
    0.5 * (PI * (index as f64 + 0.5) / NODES as f64).cos()
}

/// The tone of a tap, in half bins from a whole bin. The wanted frequency is from 3/4 below that bin to 1/4 above.
fn tone(tap: usize) -> f64 {
    tap as f64 - (TAPS / 2) as f64
}

/// For each node, its place, and what the factor's value there adds to each weight.
static FIT: LazyLock<[(f64, [Complex64; TAPS]); NODES]> = LazyLock::new(|| {
    // Least squares, with a small penalty that keeps the weights small. The nodes are symmetric, so the normal
    // equations are real, and they are positive definite, so elimination needs no pivoting.
    const PENALTY: f64 = 1e-7 * NODES as f64;
    let overlap = |gap: f64| (0..NODES).map(|at| (PI * gap * node(at)).cos()).sum::<f64>();
    let mut rows: [([f64; TAPS], [Complex64; NODES]); TAPS] = std::array::from_fn(|tap| {
        let left = std::array::from_fn(|other| overlap(tone(tap) - tone(other)) + PENALTY * f64::from(tap == other));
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
    std::array::from_fn(|at| (node(at), std::array::from_fn(|tap| weight(tap, at))))
});

/// The bend, in turns, between two trials whose [chirp rates](crate::plan::Plan::chirp_rate) differ by `rate_change`.
pub fn bend(rate_change: u64, fft_len: usize) -> f64 {
    rate_change as i64 as f64 * (fft_len as f64).powi(2) / 2f64.powi(64)
}

/// The weights for one spectrum of a trial whose chirp rate is `rate_change` above the anchor's.
///
/// Each bin of the trial has the size of their sum over one run of [`TAPS`] half bins that starts at a whole bin.
pub fn spike_weights(rate_change: u64, fft_len: usize, spectrum: usize) -> [Complex32; TAPS] {
    let bend = bend(rate_change, fft_len);
    // The shift is (2 spectrum + 1) bend. Only its fraction matters here, and wrapping keeps just that.
    let shift = rate_change.wrapping_mul((fft_len * fft_len * (2 * spectrum + 1)) as u64);
    let shift = shift.wrapping_add(3 << 62) as f64 / 2f64.powi(64) - 0.75;
    let mut weights = [Complex64::ZERO; TAPS];
    for (place, shares) in FIT.iter() {
        let factor = turn((((bend * place + shift) * place * 2f64.powi(62)) as i64 as u64) << 2);
        let factor = Complex64::new(factor.re.into(), factor.im.into());
        weights.iter_mut().zip(shares).for_each(|(weight, share)| *weight += share * factor);
    }
    weights.map(|weight| Complex32::new(weight.re as f32, weight.im as f32))
}

/// The size, in mean amplitudes, under which a weighted sum shows that its bin is under `bar`.
pub fn spike_limit(bar: f32, fft_len: usize) -> f32 {
    bar.max(0.0).sqrt() * (1.0 - SLACK) - FIT_ERROR * (fft_len as f32).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tones_fit_the_factor_at_every_bend_and_shift() {
        const LEN: usize = 256;
        for step in -200..=200 {
            let rate_change = (MAX_BEND * f64::from(step) / 200.0 * 2f64.powi(64) / (LEN * LEN) as f64) as i64 as u64;
            for spectrum in (0..400).step_by(13) {
                let (bend, weights) = (bend(rate_change, LEN), spike_weights(rate_change, LEN, spectrum));
                let shift = (bend * (2 * spectrum + 1) as f64 + 0.75).rem_euclid(1.0) - 0.75;
                let squares = (0..LEN).map(|sample| {
                    let from_start = sample as f64 / LEN as f64;
                    let tones = weights.iter().enumerate().map(|(tap, weight)| {
                        Complex64::new(weight.re.into(), weight.im.into()) * Complex64::cis(PI * tone(tap) * from_start)
                    });
                    let place = from_start - 0.5;
                    (tones.sum::<Complex64>() - Complex64::cis(2.0 * PI * (bend * place + shift) * place)).norm_sqr()
                });
                let error = (squares.sum::<f64>() / LEN as f64).sqrt();
                assert!(error < f64::from(FIT_ERROR), "bend {bend}, shift {shift}: {error}");
            }
        }
    }
}
