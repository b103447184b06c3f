//! Runs the kernels of `transform.cu` and `cosine.cu`.

use super::chunk::{Chunk, Needs, Setup};
use super::kernels;
use super::launch::{CosineLaunch, Grid, TransformLaunch};
use crate::screen::ScreenError;

pub struct Transform {
    launch: TransformLaunch,
    cosine: Option<CosineLaunch>,
    pub needs: Needs,
}

impl Transform {
    /// `keeps_powers` is whether any search reads them afterwards.
    pub fn new(Setup { length, shapes, .. }: &Setup, keeps_powers: bool) -> Result<Self, ScreenError> {
        let launch = shapes.transform(length.autocorrs)?;
        let fused = matches!(launch, TransformLaunch::WithCosine(..));
        let for_batch = |needed: bool, values: usize| if needed { shapes.batch * values } else { 0 };
        let needs = Needs {
            middle: for_batch(fused || matches!(launch, TransformLaunch::TwoPasses(..)), shapes.samples),
            powers: for_batch(keeps_powers || (length.autocorrs && !fused), shapes.samples),
            cosines: for_batch(fused, shapes.samples / 2),
            spikes: for_batch(length.spikes, length.spectra),
            autocorrs: for_batch(length.autocorrs, length.spectra),
            folds: 0,
        };
        Ok(Self { launch, cosine: length.autocorrs.then(|| shapes.cosine()).transpose()?, needs })
    }

    pub fn run(&self, chunk: &Chunk) -> Result<(), ScreenError> {
        let (queue, workspace, trials) = (chunk.queue, chunk.workspace, chunk.trials.len());
        let arguments = |grid: &Grid| kernels::Transform {
            chunk: chunk.arguments,
            samples: workspace.samples.address(),
            middle: workspace.middle.address(),
            powers: workspace.powers.address_if(self.needs.powers > 0),
            spikes: workspace.spikes.address_if(self.needs.spikes > 0),
            cosines: workspace.cosines.address(),
            autocorrs: workspace.autocorrs.address(),
            trials_per_block: grid.trials_per_block as u64,
        };
        match &self.launch {
            TransformLaunch::Tiny(launch) => launch.run(queue, trials, arguments),
            TransformLaunch::Short(launch) => launch.run(queue, trials, arguments),
            TransformLaunch::Of8192(launch) => launch.run(queue, trials, arguments),
            TransformLaunch::Of16384(launch) => launch.run(queue, trials, arguments),
            TransformLaunch::TwoPasses(columns, rows) => {
                columns.run(queue, trials, arguments).and_then(|()| rows.run(queue, trials, arguments))
            }
            TransformLaunch::WithCosine(columns, rows) => {
                columns.run(queue, trials, arguments).and_then(|()| rows.run(queue, trials, arguments))
            }
        }?;
        match &self.cosine {
            Some(CosineLaunch::Tiny(launch)) => launch.run(queue, trials, arguments),
            Some(CosineLaunch::Short(launch)) => launch.run(queue, trials, arguments),
            Some(CosineLaunch::Columns(launch)) => launch.run(queue, trials, arguments),
            None => Ok(()),
        }
    }
}
