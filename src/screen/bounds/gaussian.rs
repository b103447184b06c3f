//! A proved, linear test that every Gaussian fit that matters must pass.
//!
//! Write y for the profile over its base, s for the peak over the base, and m = s w for the model's height above the
//! base at each element. With g = m / (1 + 2 sqrt m), the two chi-squares differ by
//!
//! ```text
//! (null_chisqr - chisqr) G / R  =  sum of 2 g y  -  sum of (2 + m) g
//! ```
//!
//! 1. A fit that is reportable or reaches the bar has a difference of at least some `gap` ([`least_gap`]).
//! 2. The shape of g hardly changes with s, so for fixed taps k there is a gain(s) with 2 g <= gain(s) k at every
//!    distance. As y is never negative, the first sum is at most gain(s) (sum of k y).
//! 3. So sum of k y >= (gap G / R + second sum) / gain(s), and the least of the right side over s is a limit that
//!    needs no s. The gain and the second sum both rise with s, so on each step of a grid one is taken at the top and
//!    the other at the bottom.

use std::ops::Range;

use crate::detect::gaussian::{Fit, Profile};
use crate::plan::{Cell, GaussianModel};
use crate::screen::Suspect;

/// The taps follow g at this ratio of peak to base, about that of the weakest fits that matter.
const TYPICAL_RATIO: f64 = 5.0;
/// The ratio between neighbouring values of s on the grid.
const GRID_STEP: f64 = 1.02;
/// The grid's ends. From the top one up, the limit is at least s x `FLOOR` / 2, as gain(s) <= 2 g(s) / `FLOOR`.
const GRID: Range<f64> = 0.05..1e5;
/// A chi-square's error is at most this many times that of the powers: it squares them over a base as uncertain.
const CHISQR_ERROR_GAIN: f32 = 4.0;

/// The filter of the bound. It depends only on the plan.
pub struct GaussianFilter {
    /// The filter's height above [`Self::FLOOR`] at each distance from the centre, for as long as it has any.
    pub taps: Vec<f32>,
    /// For each step of the grid: the gain at its top, and the second sum at its bottom for each centre.
    grid: Vec<(f64, Vec<f64>)>,
}

/// The limits that the filter is held to, for one bar and one FFT length. Both are indexed by centre, from the first.
///
/// Let p be a bin's sums over each element, in any scale, `total` their sum, and `near` their sum over
/// [`GaussianModel::under_peak`]. A centre matters only if both of these hold; the first is cheaper, and looser:
///
/// ```text
/// near >= near_share x total
/// sum of taps[|i - centre|] p[i] + FLOOR x total >= filter_limit x (total - near)
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct GaussianBound {
    pub near_share: Vec<f32>,
    pub filter_limit: Vec<f32>,
}

fn g(height: f64) -> f64 {
    height / (1.0 + 2.0 * height.sqrt())
}

impl GaussianFilter {
    /// The filter's least height, at any distance.
    pub const FLOOR: f32 = 0.01;

    pub fn new(model: &GaussianModel) -> Self {
        let floor = f64::from(Self::FLOOR);
        let heights = |ratio: f64| model.weights[..model.len].iter().map(move |weight| ratio * f64::from(*weight));
        let shape: Vec<f64> = heights(TYPICAL_RATIO).map(|height| (g(height) / g(TYPICAL_RATIO)).max(floor)).collect();
        let step = |bottom: f64, top: f64| {
            let gain = heights(top).zip(&shape).map(|(height, tap)| 2.0 * g(height) / tap).fold(0.0, f64::max);
            let mut out_to = vec![0.0];
            for height in heights(bottom) {
                out_to.push(out_to[out_to.len() - 1] + (2.0 + height) * g(height));
            }
            let both_sides = |centre: usize| out_to[centre + 1] + out_to[model.len - centre] - out_to[1];
            (gain, model.centres.clone().map(both_sides).collect())
        };
        let least = (f64::from(model.least_fitted_ratio()) / GRID_STEP).clamp(0.0, GRID.end / 2.0);
        let edges: Vec<f64> = std::iter::successors(Some(least), |edge| Some((edge * GRID_STEP).max(GRID.start)))
            .take_while(|edge| *edge < GRID.end * GRID_STEP)
            .collect();
        Self {
            taps: shape.iter().take_while(|tap| **tap > floor).map(|tap| (tap - floor) as f32).collect(),
            grid: edges.windows(2).map(|pair| step(pair[0], pair[1])).collect(),
        }
    }

    /// The limits for trials of this many spectra, on a screen whose sums have a relative error of up to `error`.
    pub fn bound(&self, model: &GaussianModel, spectra: usize, bar: f32, error: f32) -> GaussianBound {
        // The bound holds for `detect`'s own powers, whose chi-squares are rounded by far less than this.
        let gap = f64::from(least_gap(model, bar)) - 1e-3 * f64::from(model.chi_sq_thresh.abs());
        let needed = gap * model.len as f64 / model.spectra_per_element(spectra) as f64;
        let error = f64::from(error);
        let beyond_near = f64::from(self.taps.get(2 * model.half_width + 1).unwrap_or(&0.0) + Self::FLOOR);
        let limits = model.centres.clone().enumerate().map(|(index, centre)| {
            let outside = (model.len - model.under_peak(centre).len()) as f64;
            // A peak below the base breaks the algebra above, so thresholds that admit one admit everything.
            if gap <= 0.0 || model.least_fitted_ratio() < 0.0 || outside == 0.0 {
                return if outside == 0.0 { (f32::MAX, f32::MAX) } else { (0.0, 0.0) };
            }
            let on_grid = self.grid.iter().map(|(gain, sums)| (needed + sums[index]) / gain);
            let limit = on_grid.fold(GRID.end * f64::from(Self::FLOOR) / 2.0, f64::min) / outside * (1.0 - 2.0 * error);
            // The taps are at most 1 within `near`, so near >= (limit - beyond_near) x (total - near).
            let odds = (limit - beyond_near).max(0.0);
            ((odds / (1.0 + odds) * (1.0 - 1e-4)) as f32, (limit * (1.0 - 1e-4)) as f32)
        });
        let (near_share, filter_limit) = limits.unzip();
        GaussianBound { near_share, filter_limit }
    }
}

/// A lower bound on null_chisqr - chisqr over the sound fits that are reportable or score at least `bar`.
fn least_gap(model: &GaussianModel, bar: f32) -> f32 {
    const STEPS: u16 = 64;
    let reportable = model.null_chi_sq_thresh - model.chi_sq_thresh;
    if bar == f32::INFINITY {
        return reportable;
    }
    // On each step of chisqr, the null_chisqr that reaches the bar is least at the bottom, and chisqr most at the top.
    let chisqr = |step: u16| model.chi_sq_thresh * f32::from(step) / f32::from(STEPS);
    let too_low = |chisqr: f32| {
        let (mut low, mut high) = (0.0, model.null_chi_sq_thresh.max(0.0));
        for _ in 0..12 {
            let middle = (low + high) / 2.0;
            *(if model.score(chisqr, middle) < bar { &mut low } else { &mut high }) = middle;
        }
        low
    };
    (0..STEPS).map(|step| too_low(chisqr(step)) - chisqr(step + 1)).fold(reportable, f32::min)
}

/// Fits a bin at the centres that passed the bound, allowing for a relative `error` in `series`, its power in each
/// spectrum. It gives the suspect, if the bin still is one.
pub fn gaussian_suspect(
    model: &GaussianModel,
    (trial, bin): (usize, u32),
    series: &[f32],
    centres: impl Iterator<Item = usize>,
    bar: f32,
    error: f32,
) -> Option<Suspect> {
    let profile = Profile::new(model, series)?;
    let least_ratio = lowered(model.least_fitted_ratio(), error);
    // Errors that lean one way do not shrink as spectra are summed, and the noise that a chi-square is measured by does.
    let error = error * (1.0 + (model.spectra_per_element(series.len()) as f32).sqrt()) / 2.0;
    fits_suspect(model, (trial, bin), centres.filter_map(|centre| profile.fit(centre, least_ratio)), bar, error)
}

/// The suspect, if any, that a bin's fits amount to, where they were made from powers with a relative `error`.
pub(crate) fn fits_suspect(
    model: &GaussianModel,
    (trial, bin): (usize, u32),
    fits: impl Iterator<Item = Fit>,
    bar: f32,
    error: f32,
) -> Option<Suspect> {
    let chisqr_error = CHISQR_ERROR_GAIN * error;
    let (mut at_most, mut reportable) = (f32::NEG_INFINITY, false);
    for fit in fits {
        let (chisqr, null_chisqr) = (fit.chisqr * (1.0 - chisqr_error), fit.null_chisqr * (1.0 + chisqr_error));
        if chisqr <= model.chi_sq_thresh {
            at_most = at_most.max(model.score(chisqr, null_chisqr));
            reportable |= fit.peak >= fit.base * lowered(model.peak_power_thresh, error)
                && null_chisqr >= model.null_chi_sq_thresh;
        }
    }
    let cell = Cell::Gaussian { bin };
    (reportable || at_most >= bar).then_some(Suspect { trial, cell, at_least: f32::NEG_INFINITY, at_most, reportable })
}

/// The least that a ratio of peak to base can seem, from powers with a relative `error`.
fn lowered(ratio: f32, error: f32) -> f32 {
    ratio - 2.0 * error * (ratio.abs() + 1.0)
}

/// What every fit that matters satisfies, for a screen that makes fits but cannot score them:
/// peak >= base x `least_ratio`, chisqr <= `most_chisqr`, and null_chisqr >= chisqr x `gap_slope` + `least_gap`.
#[derive(Debug, Clone, Copy)]
pub struct FitLimits {
    pub least_ratio: f32,
    pub most_chisqr: f32,
    pub gap_slope: f32,
    pub least_gap: f32,
}

impl FitLimits {
    pub fn new(model: &GaussianModel, bar: f32, error: f32) -> Self {
        let (down, up) = (1.0 - CHISQR_ERROR_GAIN * error, 1.0 + CHISQR_ERROR_GAIN * error);
        Self {
            least_ratio: lowered(model.least_fitted_ratio(), error),
            most_chisqr: model.chi_sq_thresh / down,
            gap_slope: down / up,
            least_gap: least_gap(model, bar) / up,
        }
    }
}
