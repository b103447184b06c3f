//! The screen for the CPU's vector units.

use std::sync::Arc;

use super::{Device, Exhaustive, Screen, ScreenError};
use crate::detect::Job;

/// This machine's processor.
#[derive(Default)]
pub struct Cpu;

impl Cpu {
    pub fn new() -> Self {
        Self
    }
}

impl Device for Cpu {
    fn describe(&self) -> String {
        "CPU".to_owned()
    }

    fn screen(&self, job: Arc<Job>) -> Result<Box<dyn Screen>, ScreenError> {
        Exhaustive.screen(job)
    }
}
