//! The shape that a steady source traces as the beam passes over it, and the score of a fit to that shape.

use std::ops::Range;

use super::gamma::ln_tail;
use super::round;
use crate::work_unit::Header;

/// The Gaussian that is fitted to each bin's power over time, and the thresholds for a fit.
#[derive(Debug, Clone)]
pub struct GaussianModel {
    /// Elements in a profile.
    pub len: usize,
    /// The width, in elements.
    pub sigma: f32,
    /// The peak is weighed over this many elements each side of the centre, and the base outside twice as many.
    pub half_width: usize,
    pub centres: Range<usize>,
    /// The shape's height at each distance from its centre, up to `len`.
    pub weights: Vec<f32>,
    /// One over the sum of the weights within `half_width`.
    pub peak_scale: f32,
    pub power_thresh: f32,
    pub peak_power_thresh: f32,
    pub chi_sq_thresh: f32,
    pub null_chi_sq_thresh: f32,
    score_offset: f64,
}

impl GaussianModel {
    /// A fit must score above this to be the best one.
    pub const LEAST_SCORE: f32 = -12.0;

    pub(super) fn new(header: &Header) -> Self {
        let analysis = &header.analysis;
        let len = analysis.gauss_pot_length;
        let sigma = (header.beam_deg() / 2.35482 / (header.data.true_angle_range / len as f64)) as f32;
        let elements = |width: f64| round(width).min(len as f64) as usize;
        let (half_width, first) = (elements(f64::from(sigma)), elements(analysis.pot_t_offset * f64::from(sigma)));
        let weight = |distance: usize| match distance {
            0 => 1.0,
            _ => libm::exp(-0.693 * (distance as f64 / f64::from(sigma)).powi(2)) as f32,
        };
        let weights: Vec<f32> = (0..=len).map(weight).collect();
        let chi_sq_thresh = analysis.gauss_chi_sq_thresh as f32;
        let null_chi_sq_thresh = match analysis.gauss_null_chi_sq_thresh as f32 {
            0.0 => 1.89,
            given => given,
        };
        let half_len = len as f64 / 2.0;
        Self {
            len,
            sigma,
            half_width,
            centres: first..len - first,
            peak_scale: 1.0 / (2.0 * weights[..=half_width].iter().sum::<f32>() - 1.0),
            weights,
            power_thresh: analysis.gauss_power_thresh as f32,
            peak_power_thresh: analysis.gauss_peak_power_thresh as f32,
            chi_sq_thresh,
            null_chi_sq_thresh,
            score_offset: ln_tail(half_len - 0.5, f64::from(null_chi_sq_thresh) * half_len)
                - ln_tail(half_len - 1.0, f64::from(chi_sq_thresh) * half_len),
        }
    }

    /// How many of a trial's spectra are summed into one element. Any left over are dropped.
    pub fn spectra_per_element(&self, spectra: usize) -> usize {
        spectra / self.len
    }

    /// The least ratio of peak to base at which a centre is fitted.
    pub fn least_fitted_ratio(&self) -> f32 {
        self.peak_power_thresh / 3.0
    }

    /// The elements that the base leaves out at this centre.
    pub fn under_peak(&self, centre: usize) -> Range<usize> {
        centre.saturating_sub(2 * self.half_width)..self.len.min(centre + 2 * self.half_width + 1)
    }

    /// How much better than noise the Gaussian explains a profile. It is 0 for a fit at both thresholds, never
    /// rises with `chisqr`, and never falls with `null_chisqr`.
    pub fn score(&self, chisqr: f32, null_chisqr: f32) -> f32 {
        let half_len = self.len as f64 / 2.0;
        let tail = |shape: f64, chisqr: f32| ln_tail(shape, (f64::from(chisqr) * half_len).max(shape + 1.0));
        (self.score_offset + tail(half_len - 1.0, chisqr) - tail(half_len - 0.5, null_chisqr)) as f32
    }
}
