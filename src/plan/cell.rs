//! The smallest parts of a trial that can be examined alone.

use std::ops::Range;

use super::{Plan, Trial};
use crate::result::Kind;

/// One kind of signal in one place of a trial. Bins start at 1: no search reports bin 0.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Cell {
    Spike {
        spectrum: u32,
    },
    Autocorr {
        spectrum: u32,
    },
    Gaussian {
        bin: u32,
    },
    Triplet {
        bin: u32,
        window: u32,
    },
    /// `periods` are places in [`Folds::periods`](super::Folds::periods).
    Pulse {
        bin: u32,
        window: u32,
        periods: Range<u32>,
    },
    /// All the bins of a trial, bin 0 too.
    Carrier,
}

impl Cell {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Spike { .. } => Kind::Spike,
            Self::Autocorr { .. } => Kind::Autocorr,
            Self::Gaussian { .. } => Kind::Gaussian,
            Self::Triplet { .. } => Kind::Triplet,
            Self::Pulse { .. } => Kind::Pulse,
            Self::Carrier => Kind::Carrier,
        }
    }

    /// Sorts a trial's cells as results list their signals. The cells of one window's pulse sort as equal.
    pub fn order(&self) -> [u32; 4] {
        match *self {
            Self::Spike { spectrum } => [0, spectrum, 0, 0],
            Self::Autocorr { spectrum } => [0, spectrum, 1, 0],
            Self::Gaussian { bin } => [1, bin, 0, 0],
            Self::Triplet { bin, window } => [2, bin, window, 0],
            Self::Pulse { bin, window, .. } => [2, bin, window, 1],
            Self::Carrier => [3, 0, 0, 0],
        }
    }
}

impl Plan {
    /// Whether a trial searches for this kind of signal.
    pub fn searches(&self, trial: &Trial, kind: Kind) -> bool {
        let length = self.length(trial);
        match kind {
            Kind::Spike => length.spikes,
            Kind::Autocorr => length.autocorrs,
            Kind::Gaussian => length.gaussians,
            Kind::Pulse => trial.folds,
            Kind::Triplet => length.triplets,
            Kind::Carrier => length.carriers.is_some(),
        }
    }

    /// Every cell of a trial, in order.
    pub fn cells(&self, trial: &Trial) -> Vec<Cell> {
        let length = self.length(trial);
        let period_count = length.folds.as_ref().filter(|_| trial.folds).map(|folds| folds.period_count() as u32);
        let bins = 1..length.fft_len as u32;
        let mut cells = Vec::new();
        for spectrum in 0..length.spectra as u32 {
            cells.extend(length.spikes.then_some(Cell::Spike { spectrum }));
            cells.extend(length.autocorrs.then_some(Cell::Autocorr { spectrum }));
        }
        if length.gaussians {
            cells.extend(bins.clone().map(|bin| Cell::Gaussian { bin }));
        }
        if length.triplets || trial.folds {
            for (bin, window) in bins.flat_map(|bin| (0..length.windows.count() as u32).map(move |at| (bin, at))) {
                cells.extend(length.triplets.then_some(Cell::Triplet { bin, window }));
                cells.extend(period_count.map(|count| Cell::Pulse { bin, window, periods: 0..count }));
            }
        }
        cells.extend(length.carriers.map(|_| Cell::Carrier));
        cells
    }
}
