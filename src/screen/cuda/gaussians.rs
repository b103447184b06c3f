//! Gaussians: keeps the card's copy of the bound up to the bar, runs the kernel of `gaussians.cu`, and scores its fits.

use std::sync::Arc;

use super::chunk::{Chunk, Setup};
use super::kernels::{FindGaussians, GaussianSearch, Record};
use super::launch::Launch;
use super::memory::Buffer;
use crate::detect::gaussian::Fit;
use crate::plan::{Cell, GaussianModel};
use crate::screen::bounds::{FitLimits, GaussianFilter, SLACK, fits_suspect};
use crate::screen::{ScreenError, Suspect};

pub struct Gaussians {
    launch: Launch<FindGaussians>,
    bins: usize,
    faint: f32,
    filter: Arc<GaussianFilter>,
    taps: Vec<f32>,
    tables: Buffer<f32>,
    /// The bar that the tables are for, once there are any, and the limits of a fit at that bar.
    current: Option<(f32, FitLimits)>,
}

impl Gaussians {
    pub fn new(setup: &Setup, filter: &Arc<GaussianFilter>) -> Result<Self, ScreenError> {
        let model = &setup.job.plan.gaussian;
        let mut taps = filter.taps.clone();
        taps.resize(taps.len().max(2 * model.half_width + 1), 0.0);
        let table_len = 2 * model.centres.len() + taps.len() + model.len;
        let (launch, bins) = setup.shapes.gaussians(model.len, table_len)?;
        let faint = setup.faint(0..model.len * model.spectra_per_element(setup.length.spectra));
        let tables = Buffer::new(setup.stream, table_len)?;
        Ok(Self { launch, bins, faint, filter: Arc::clone(filter), taps, tables, current: None })
    }

    pub fn run(&mut self, chunk: &Chunk, model: &GaussianModel, bar: f32) -> Result<(), ScreenError> {
        let spectra = chunk.arguments.spectra as usize;
        let limits = match self.current {
            Some((current, limits)) if current == bar => limits,
            _ => {
                let bound = self.filter.bound(model, spectra, bar, SLACK);
                let weights = &model.weights[..model.len];
                self.tables.write(&[&bound.near_share, &bound.filter_limit, &self.taps, weights].concat())?;
                self.current.insert((bar, FitLimits::new(model, bar, SLACK))).1
            }
        };
        let search = GaussianSearch {
            chunk: chunk.arguments,
            records: chunk.records,
            powers: chunk.workspace.powers.address(),
            tables: self.tables.address(),
            log_bins: self.bins.ilog2(),
            len: model.len as u32,
            spectra_per_element: model.spectra_per_element(spectra) as u32,
            first_centre: model.centres.start as u32,
            centres: model.centres.len() as u32,
            half_width: model.half_width as u32,
            taps: self.taps.len() as u32,
            floor: GaussianFilter::FLOOR,
            peak_scale: model.peak_scale,
            faint: self.faint,
            least_ratio: limits.least_ratio,
            most_chisqr: limits.most_chisqr,
            gap_slope: limits.gap_slope,
            least_gap: limits.least_gap,
        };
        self.launch.run(chunk.queue, chunk.trials.len(), |_| search)
    }
}

/// The suspect, if any, that the records of one bin amount to.
pub fn suspect(model: &GaussianModel, records: &[Record], bar: f32) -> Option<Suspect> {
    let (trial, bin) = (records[0].trial as usize, records[0].place);
    if records.iter().any(|record| !record.score.is_finite()) {
        return Some(Suspect::unscored(trial, Cell::Gaussian { bin }));
    }
    let fit = |&Record { score, chisqr, null_chisqr, .. }: &Record| Fit { peak: score, base: 1.0, chisqr, null_chisqr };
    fits_suspect(model, (trial, bin), records.iter().map(fit), bar, SLACK)
}
