//! Seeded work units of noise with planted signals, for trying the program, for tests and for benchmarks.

mod header;
mod plant;
mod request;

use num_complex::Complex32;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

pub use header::header;
pub use plant::{Plant, Shape};
pub use request::{Order, Planted, Request, RequestError};

use crate::work_unit::{self, Header, WorkUnit, WorkUnitError};

/// Everything that decides a synthetic work unit.
#[derive(Debug, Clone)]
pub struct Recipe {
    pub header: Header,
    pub seed: u64,
    pub plants: Vec<Plant>,
}

impl Recipe {
    /// Noise of power 1 with the planted signals, not yet rounded to the header's bit depth.
    pub fn samples(&self) -> Vec<Complex32> {
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        let mut part = || random.sample::<f32, _>(StandardNormal) * std::f32::consts::FRAC_1_SQRT_2;
        let mut samples: Vec<_> = (0..self.header.data.nsamples).map(|_| Complex32::new(part(), part())).collect();
        self.plants.iter().for_each(|plant| plant.add_to(&mut samples, &self.header));
        samples
    }

    /// The work unit's file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, WorkUnitError> {
        self.header.validate()?;
        Ok(work_unit::encode(&self.header, &self.samples()))
    }

    /// The work unit, as it reads back from its file.
    pub fn work_unit(&self) -> Result<WorkUnit, WorkUnitError> {
        WorkUnit::parse(&self.to_bytes()?)
    }
}
