//! Chooses how many trials go in a batch.

use std::ops::Range;
use std::time::Duration;

use crate::plan::Plan;

/// Sizes batches toward a set time each. It reads no clock: the caller says how long each batch took.
///
/// The first batch is one trial, and each is at most twice the last, since early bars are low and let much through.
#[derive(Debug, Clone)]
pub struct Sizer {
    pace: Duration,
    /// The next batch's size, in the units of [`Plan::cost`].
    budget: f64,
    /// The first trials cost the most by far, so a budget alone would soon take in hundreds of others.
    most_trials: usize,
}

impl Sizer {
    pub fn new(pace: Duration) -> Self {
        Self { pace, budget: 0.0, most_trials: 1 }
    }

    /// The batch that begins at `start`. It is empty only at the plan's end.
    pub fn batch(&self, plan: &Plan, start: usize) -> Range<usize> {
        let mut spent = 0.0;
        let fits = |&trial: &usize| {
            spent += plan.cost(trial..trial + 1);
            trial == start || spent <= self.budget
        };
        start..start + (start..plan.trials.len()).take(self.most_trials).take_while(fits).count()
    }

    /// Notes that a batch of this cost took this long.
    pub fn record(&mut self, cost: f64, took: Duration) {
        let at_pace = cost * self.pace.as_secs_f64() / took.as_secs_f64();
        self.budget = at_pace.min(2.0 * self.budget.max(cost));
        self.most_trials = self.most_trials.saturating_mul(2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_up_to_the_pace_and_shrinks_at_once() {
        let mut sizer = Sizer::new(Duration::from_secs(10));
        let mut record = |cost: f64, seconds: u64| {
            sizer.record(cost, Duration::from_secs(seconds));
            sizer.budget
        };
        assert_eq!([record(2.0, 2), record(4.0, 4), record(8.0, 8), record(10.0, 50)], [4.0, 8.0, 10.0, 2.0]);
    }

    #[test]
    fn early_batches_double_in_number_however_dear_the_first_trial() {
        let plan = Plan::new(&crate::synth::header(1 << 20, 0.0, 1.0)).unwrap();
        let mut sizer = Sizer::new(Duration::from_secs(10));
        for trials in [1, 2, 4, 8] {
            assert_eq!(sizer.batch(&plan, 0), 0..trials);
            sizer.record(1e9, Duration::from_secs(1));
        }
    }
}
