//! The bar for a fold, as a power.

use crate::plan::{Folds, Period};

/// What an element of a fold must reach to score `bar`: its sum over its number of terms, in the window's mean power.
///
/// A fold's score is (top - 1) / (limit - 1) in those units. So a screen that folds upper bounds on the powers, and
/// rounds every step up, may pass over each fold whose elements are all below this.
pub fn fold_bar(folds: &Folds, period: Period, halvings: usize, bar: f32) -> f32 {
    1.0 + bar * (folds.level(period, halvings) / (period.adds << halvings) as f32 - 1.0)
}

/// How far the score of any fold of a window moves, when `top` has a relative error of up to `error`.
///
/// The score moves by error x top / (limit - 1), which is error x (score + 1 / (limit - 1)). The limit is least for
/// the shortest period's last halving.
pub fn pulse_score_margin(folds: &Folds, score: f32, error: f32) -> f32 {
    let shortest = folds.period(folds.period_count() - 1);
    error * (score.abs() + 1.0 / (fold_bar(folds, shortest, folds.depth - 1, 1.0) - 1.0).abs())
}
