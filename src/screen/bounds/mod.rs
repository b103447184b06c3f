//! What lets a screen pass over a cell without missing a signal. It is worked out here, once, for both screens.

mod gaussian;
mod pulse;
pub mod shared_autocorr;
pub mod shared_carrier;
pub mod shared_powers;
pub mod shared_spike;
pub mod tones;

pub(crate) use gaussian::fits_suspect;
pub use gaussian::{FitLimits, GaussianBound, GaussianFilter, gaussian_suspect};
pub use pulse::{fold_bar, pulse_score_margin};

use super::Suspect;
use crate::plan::Cell;

/// The relative error allowed to any sum of powers that a screen works out in f32.
///
/// A transform's rounding error is about 3e-7 of the spectrum's mean amplitude in every bin, and under 2e-6 in the
/// worst. In a bin that is not [`FAINT`] that is at most 2e-4 of the bin's own mean amplitude, or 4e-4 in power.
pub const SLACK: f32 = 1e-3;

/// A bin whose mean power is under this share of its spectra's is lost in the rounding error of the other bins, so
/// its cells are always suspects. Only a receiver with far more range than a work unit's few bits makes such bins.
pub const FAINT: f32 = 1e-4;

/// The suspect, if any, for a spectrum whose highest spike or autocorrelation was worked out in f32 as `score`.
pub fn peak_suspect(trial: usize, cell: Cell, score: f32, bar: f32, thresh: f64) -> Option<Suspect> {
    let margin = SLACK * (score + 1.0);
    let (at_least, at_most) = (if score > margin { score - margin } else { f32::NEG_INFINITY }, score + margin);
    (at_most >= bar).then_some(Suspect { trial, cell, at_least, at_most, reportable: at_most >= thresh as f32 })
}
