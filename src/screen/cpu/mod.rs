//! The screen for the CPU's vector units.
//!
//! It is written once, generic over the vector width, and compiled for each instruction set. Neighbouring bins sit
//! in a vector's lanes, so the searches along time need no shuffles.

mod along;
mod batch;
mod carrier;
mod gaussian;
mod interpolate;
mod lanes;
mod length;
mod powers;
mod pulse;
mod share;
mod transform;
mod trial;
mod triplet;

use std::sync::Arc;

use fearless_simd::Level;

use super::{Device, Screen, ScreenError};
use crate::detect::Job;
use batch::CpuScreen;

/// The widest vectors that the screen may use. All give the same results.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Vectors {
    /// What every processor of this kind has: SSE2, or NEON
    Baseline,
    Avx2,
    #[default]
    Avx512,
}

/// This machine's processor.
pub struct Cpu {
    name: &'static str,
    start: Box<dyn Fn(Arc<Job>) -> Box<dyn Screen> + Send + Sync>,
}

impl Cpu {
    /// Uses the widest vectors that the processor has, up to `widest`.
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    pub fn new(widest: Vectors) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = Level::new().as_avx512().filter(|_| widest >= Vectors::Avx512) {
            return Self::with(simd, "AVX-512");
        } else if let Some(simd) = Level::new().as_avx2().filter(|_| widest >= Vectors::Avx2) {
            return Self::with(simd, "AVX2");
        }
        #[cfg(target_arch = "x86_64")]
        return Self::with(Level::baseline().as_sse2().expect("x86-64 always has SSE2"), "SSE2");
        #[cfg(not(target_arch = "x86_64"))]
        fearless_simd::dispatch!(Level::new(), simd => Self::with(simd, std::env::consts::ARCH))
    }

    fn with<S: fearless_simd::Simd>(simd: S, name: &'static str) -> Self {
        Self { name, start: Box::new(move |job| Box::new(CpuScreen::new(simd, job))) }
    }
}

impl Device for Cpu {
    fn describe(&self) -> String {
        let threads = rayon::current_num_threads();
        format!("the CPU ({}, {threads} thread{})", self.name, if threads == 1 { "" } else { "s" })
    }

    fn screen(&self, job: Arc<Job>) -> Result<Box<dyn Screen>, ScreenError> {
        Ok((self.start)(job))
    }
}
