//! Triplets: runs the kernel of `triplets.cu`.

use super::chunk::{Chunk, Setup, WindowTable};
use super::kernels::{FindTriplets, TripletSearch};
use super::launch::Launch;
use crate::screen::ScreenError;
use crate::screen::bounds::SLACK;

pub struct Triplets {
    launch: Launch<FindTriplets>,
    windows: WindowTable,
    thresh: f32,
}

impl Triplets {
    pub fn new(setup: &Setup) -> Result<Self, ScreenError> {
        let (launch, bins) = setup.shapes.triplets(&setup.length.windows)?;
        Ok(Self { launch, windows: setup.windows(bins)?, thresh: setup.job.header.analysis.triplet_thresh as f32 })
    }

    pub fn run(&self, chunk: &Chunk) -> Result<(), ScreenError> {
        // A power and its window's mean may each be off by `SLACK`. One within that of the limit counts both as high
        // and as a gap, so every true triplet is one here too.
        let margin = 2.0 * SLACK * (self.thresh.abs() + 1.0);
        let search = TripletSearch {
            chunk: chunk.arguments,
            records: chunk.records,
            windows: self.windows.arguments(chunk, 0),
            high_from: self.thresh - margin,
            gap_below: self.thresh + margin,
        };
        self.launch.run(chunk.queue, chunk.trials.len(), |_| search)
    }
}
