//! The search itself, in plain code. It alone decides what is a signal, and with which fields.
//!
//! It is far too slow for a whole work unit, so a [screen](crate::screen) picks the cells that it examines.

pub(crate) mod autocorr;
mod baseline;
mod carrier;
mod fields;
pub(crate) mod gaussian;
pub(crate) mod pulse;
mod spectra;
pub(crate) mod spike;
pub(crate) mod triplet;

use num_complex::Complex32;
use serde::{Deserialize, Serialize};

pub use carrier::local_peaks;
pub use spectra::Spectra;
pub(crate) use spectra::turn;

use crate::plan::{Cell, Plan};
use crate::result::Signal;
use crate::work_unit::{Header, WorkUnit, WorkUnitError};

/// A work unit made ready to search: planned, and with its baseline flattened.
pub struct Job {
    pub header: Header,
    /// The header as the work unit had it, for the result.
    pub header_text: Vec<u8>,
    pub plan: Plan,
    /// The flattened samples.
    pub samples: Vec<Complex32>,
    /// A hash of the samples before flattening, whose rounding differs between processors.
    pub(crate) source_hash: u128,
    transforms: spectra::Transforms,
}

impl Job {
    /// Plans and flattens a work unit, or refuses its header.
    pub fn new(unit: WorkUnit) -> Result<Self, WorkUnitError> {
        let WorkUnit { header, header_text, mut samples } = unit;
        let plan = Plan::new(&header)?;
        if samples.len() != plan.samples {
            return Err(WorkUnitError::field("nsamples", format!("is not the {} samples given", samples.len())));
        }
        let source_hash = twox_hash::XxHash3_128::oneshot(bytemuck::cast_slice(&samples));
        baseline::flatten(&mut samples, header.analysis.bsmooth_chunk_size, header.analysis.bsmooth_boxcar_length);
        let transforms = spectra::Transforms::new(&plan);
        Ok(Self { header, header_text, plan, samples, source_hash, transforms })
    }

    /// A job for a piece of a recording, whose noise is level already, with a power of 1.
    pub(crate) fn of_level_samples(header: Header, plan: Plan, samples: Vec<Complex32>) -> Self {
        let transforms = spectra::Transforms::new(&plan);
        Self { header, header_text: Vec::new(), plan, samples, source_hash: 0, transforms }
    }
}

/// Where in the search a signal was met. Places sort in the order of the search.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// Its place in [`Plan::trials`].
    pub trial: usize,
    /// [`Cell::order`].
    pub cell: [u32; 4],
    /// A rank, a centre, a count or a fold, by the kind of signal.
    pub within: usize,
}

/// A signal that is reported, or that competes to be the best of its kind, or both.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Detection {
    pub place: Place,
    /// What the best of a kind is chosen by: peak power, or the score of a Gaussian or a pulse.
    pub score: f32,
    pub signal: Signal,
}

/// What one cell holds.
#[derive(Debug, Default)]
pub struct Examined {
    /// The signals over their threshold, in order.
    pub reported: Vec<Detection>,
    /// The highest-scoring signal that may compete to be the best although it is not in `reported`.
    pub unreported: Option<Detection>,
    /// For a reported pulse, its power over its limit. A window reports only its pulse with the most.
    pub excess: f32,
    /// The highest score in the cell, whether it matters or not; `None` where nothing has a score.
    pub top_score: Option<f32>,
}

impl Spectra<'_> {
    /// Searches one cell of this trial. At most `room` signals are reported.
    pub fn examine(&mut self, cell: &Cell, room: usize) -> Examined {
        let at = fields::Locator { job: self.job(), trial: self.trial_index(), cell: cell.order() };
        let mut examined = match *cell {
            Cell::Spike { spectrum } => spike::examine(&at, self, spectrum as usize),
            Cell::Autocorr { spectrum } => autocorr::examine(&at, self, spectrum as usize),
            Cell::Carrier => carrier::examine(self),
            Cell::Gaussian { bin } => gaussian::examine(&at, self, bin as usize),
            Cell::Triplet { bin, window } => triplet::examine(&at, self, bin as usize, window as usize, room),
            Cell::Pulse { bin, window, ref periods } => {
                pulse::examine(&at, self, bin as usize, window as usize, periods.start as usize..periods.end as usize)
            }
        };
        examined.reported.truncate(room);
        examined
    }
}

/// The mean of some powers, summed in f64 so that its error does not grow with their number.
pub(crate) fn mean(powers: &[f32]) -> f32 {
    let (eights, rest) = powers.as_chunks::<8>();
    let sums = eights
        .iter()
        .fold([0.0; 8], |sums: [f64; 8], eight| std::array::from_fn(|lane| sums[lane] + f64::from(eight[lane])));
    let total: f64 = sums.into_iter().chain(rest.iter().copied().map(f64::from)).sum();
    (total / powers.len() as f64) as f32
}

/// The largest of some powers; 0 for none.
pub(crate) fn largest(powers: &[f32]) -> f32 {
    // Powers are never negative, so they sort as their bits do, and that maximum vectorises.
    f32::from_bits(powers.iter().fold(0, |most, power| most.max(power.to_bits() as i32)) as u32)
}
