//! The screen for NVIDIA cards.

use super::{Device, ScreenError};

/// Opens the card with this CUDA number, or the first usable one, to use `share` of its memory.
pub fn open(_ordinal: Option<usize>, _share: f64) -> Result<Box<dyn Device>, ScreenError> {
    Err(ScreenError::Unavailable("this build has no CUDA kernels".to_owned()))
}
