//! Shares the FFT lengths out among lanes, and each batch with them.
//!
//! Short lengths have few trials, so their launches cannot fill a large card. In lanes of their own they run beside
//! those of the long lengths.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::Card;
use super::chunk::{Energies, Setup, Workspace};
use super::kernels;
use super::lane::Lane;
use super::launch::Shapes;
use super::pipeline::Pipeline;
use crate::detect::Job;
use crate::screen::bounds::GaussianFilter;
use crate::screen::{Bars, Screen, ScreenError, Suspect};

/// The most trials in a launch. More would save no time worth their memory.
const MAX_CHUNK: usize = 128;
/// A new lane starts below each of these FFT lengths, while there is memory for half of [`MAX_CHUNK`] in every lane.
const LANE_EDGES: [usize; 2] = [32768, 1024];

pub struct CardScreen {
    lanes: Vec<Lane>,
}

impl CardScreen {
    pub fn new(job: &Arc<Job>, card: &Card) -> Result<Self, ScreenError> {
        let plan = &job.plan;
        let room = card.memory_budget()? / (Workspace::BYTES_PER_SAMPLE * plan.samples);
        let edges = &LANE_EDGES[..(room / (MAX_CHUNK / 2)).saturating_sub(1).min(LANE_EDGES.len())];
        let most_trials = (room / (edges.len() + 1)).clamp(1, MAX_CHUNK);
        let (filter, energies) = (Arc::new(GaussianFilter::new(&plan.gaussian)), Energies::new(&job.samples));

        let mut trials_by_lane = vec![vec![Vec::new(); plan.lengths.len()]; edges.len() + 1];
        for (trial, index) in plan.trials.iter().zip(0..) {
            let lane = edges.partition_point(|&edge| plan.length(trial).fft_len < edge);
            let entry = kernels::Trial { rate: plan.chirp_rate(trial), index, folds: trial.folds.into() };
            trials_by_lane[lane][usize::from(trial.length_index)].push(entry);
        }
        trials_by_lane.retain(|by_length| by_length.iter().any(|trials| !trials.is_empty()));
        let lanes = trials_by_lane.into_iter().map(|by_length| {
            let queue = card.queue()?;
            let pipelines = plan.lengths.iter().zip(by_length).map(|(length, trials)| {
                let (fft_len, batch) = (length.fft_len, most_trials.min(trials.len()));
                let shapes = Shapes { samples: plan.samples, fft_len, batch, limits: card.info.limits };
                let setup =
                    || Setup { job, length, shapes, stream: &queue.stream, mean_powers: energies.mean_powers(fft_len) };
                (batch > 0).then(|| Pipeline::new(&setup(), trials, &filter)).transpose()
            });
            let pipelines = pipelines.collect::<Result<_, _>>()?;
            Lane::new(Arc::clone(job), queue, pipelines)
        });
        Ok(Self { lanes: lanes.collect::<Result<_, _>>()? })
    }
}

impl Screen for CardScreen {
    fn submit(&mut self, trials: Range<usize>, bars: Bars) -> Result<(), ScreenError> {
        self.lanes.iter_mut().try_for_each(|lane| lane.submit(trials.clone(), bars))
    }

    fn collect(&mut self) -> Result<Vec<Suspect>, ScreenError> {
        Ok(self.lanes.iter_mut().map(Lane::collect).collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn depth(&self) -> usize {
        2
    }

    /// Short enough that a desktop on the same card stays smooth.
    fn pace(&self) -> Duration {
        Duration::from_millis(15)
    }
}
