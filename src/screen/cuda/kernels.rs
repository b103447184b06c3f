//! The kernels and their argument types, as `build.rs` reads them from `kernels/`. `interface.h` describes each field.

use bytemuck::{Pod, Zeroable};
use num_complex::Complex32;

use super::memory::Address;

/// A kernel in the PTX.
pub trait Kernel {
    const NAME: &str;
    const SYMBOL: &str;
    /// The size of its blocks.
    const THREADS: usize;
    /// Its one parameter.
    type Arguments: Pod;
}

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
