//! The screen that screens nothing out.

use std::ops::Range;
use std::sync::Arc;

use super::{Bars, Device, Screen, ScreenError, Suspect};
use crate::detect::Job;

/// Hands every cell to `detect`. It is the oracle that the real screens are checked against.
pub struct Exhaustive;

impl Device for Exhaustive {
    fn describe(&self) -> String {
        "no screen".to_owned()
    }

    fn screen(&self, job: Arc<Job>) -> Result<Box<dyn Screen>, ScreenError> {
        Ok(Box::new(EveryCell { job, batch: 0..0 }))
    }
}

struct EveryCell {
    job: Arc<Job>,
    batch: Range<usize>,
}

impl Screen for EveryCell {
    fn submit(&mut self, trials: Range<usize>, _: Bars) -> Result<(), ScreenError> {
        self.batch = trials;
        Ok(())
    }

    fn collect(&mut self) -> Result<Vec<Suspect>, ScreenError> {
        Ok(self.batch.by_ref().flat_map(|trial| Suspect::whole_trial(&self.job.plan, trial)).collect())
    }
}
