//! Spreads a batch of trials over the threads.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::interpolate::Interpolation;
use super::lanes::Complexes;
use super::length::Prepared;
use super::share::Sharing;
use super::trial::{Scratch, TrialSearch};
use crate::detect::Job;
use crate::screen::bounds::{GaussianBound, GaussianFilter};
use crate::screen::{Bars, Screen, ScreenError, Suspect};

type BoundAtBar = (f32, Arc<GaussianBound>);

/// What every thread may use.
pub(super) struct Context<S: Simd> {
    pub simd: S,
    pub job: Arc<Job>,
    pub filter: GaussianFilter,
    prepared: Vec<OnceLock<Prepared<S>>>,
    /// Those of the last bar that was asked for, by number of spectra and the bits of the error.
    gaussian_bounds: Mutex<HashMap<(usize, u32), BoundAtBar>>,
    idle_scratch: Mutex<Vec<Scratch<S>>>,
}

impl<S: Simd> Context<S> {
    pub fn new(simd: S, job: Arc<Job>) -> Self {
        Self {
            simd,
            filter: GaussianFilter::new(&job.plan.gaussian),
            prepared: job.plan.lengths.iter().map(|_| OnceLock::new()).collect(),
            gaussian_bounds: Mutex::default(),
            idle_scratch: Mutex::default(),
            job,
        }
    }

    pub fn prepared(&self, length_index: u8) -> &Prepared<S> {
        let index = usize::from(length_index);
        self.prepared[index].get_or_init(|| Prepared::new(self.simd, &self.job, self.job.plan.lengths[index].fft_len))
    }

    /// As [`GaussianFilter::bound`], which takes too long to repeat for every trial.
    pub fn gaussian_bound(&self, spectra: usize, bar: f32, error: f32) -> Arc<GaussianBound> {
        let mut bounds = self.gaussian_bounds.lock().expect("nothing panics while holding the bounds");
        bounds.retain(|_, (for_bar, _)| *for_bar == bar);
        let bound = || (bar, Arc::new(self.filter.bound(&self.job.plan.gaussian, spectra, bar, error)));
        Arc::clone(&bounds.entry((spectra, error.to_bits())).or_insert_with(bound).1)
    }

    /// Works on tasks in parallel, starting them in order, and gives all their outputs in any order.
    pub fn work_on<Task: Send, Outputs: IntoIterator<Item: Send>>(
        &self,
        tasks: impl Iterator<Item = Task> + Send,
        work: impl Fn(Task, &mut Scratch<S>) -> Outputs + Sync,
    ) -> Vec<Outputs::Item> {
        let idle = || self.idle_scratch.lock().expect("nothing panics while holding the list");
        let with_scratch = |task| {
            let mut scratch = idle().pop().unwrap_or_default();
            let outputs = work(task, &mut scratch);
            idle().push(scratch);
            outputs
        };
        tasks.par_bridge().flat_map_iter(with_scratch).collect()
    }
}

pub(super) struct CpuScreen<S: Simd> {
    context: Context<S>,
    /// By length.
    sharing: Vec<Option<Sharing<S>>>,
    interpolation: Vec<Option<Interpolation>>,
    /// The spectra of the anchor that is being interpolated.
    grid: Vec<Complexes<S>>,
    submitted: Option<(Range<usize>, Bars)>,
}

impl<S: Simd> CpuScreen<S> {
    pub fn new(simd: S, job: Arc<Job>) -> Self {
        let lengths = job.plan.lengths.len();
        Self {
            sharing: (0..lengths as u8).map(|length_index| Sharing::new(&job.plan, length_index)).collect(),
            interpolation: (0..lengths as u8).map(|length_index| Interpolation::new(&job.plan, length_index)).collect(),
            grid: Vec::new(),
            submitted: None,
            context: Context::new(simd, job),
        }
    }

    fn screen(&mut self, trials: Range<usize>, bars: &Bars) -> Vec<Suspect> {
        let (context, plan) = (&self.context, &self.context.job.plan);
        let mut tasks: Vec<(usize, Range<usize>)> = Vec::new();
        for (sharing, length_index) in self.sharing.iter_mut().zip(0..) {
            let mut own = trials.clone().filter(|&trial| plan.trials[trial].length_index == length_index).collect();
            if let Some(interpolation) = &mut self.interpolation[usize::from(length_index)] {
                interpolation.sift(context, &mut own, bars, &mut self.grid);
            }
            match sharing.as_mut().and_then(|sharing| sharing.uncleared(context, &own, bars)) {
                Some(left) => tasks.extend(left.into_iter().map(|(trial, spectrum)| (trial, spectrum..spectrum + 1))),
                None => tasks
                    .extend(own.into_iter().map(|trial| (trial, 0..plan.lengths[usize::from(length_index)].spectra))),
            }
        }
        // The long folds start first, so that no thread is left with one at the end. Otherwise a length's trials
        // stay together, and its samples in the cache.
        tasks.sort_by_key(|&(trial, _)| (Reverse(plan.trials[trial].folds), plan.trials[trial].length_index));

        context.work_on(tasks.into_iter(), |(trial, spectra), scratch| {
            TrialSearch::new(context, trial, bars).run(spectra, scratch)
        })
    }
}

impl<S: Simd> Screen for CpuScreen<S> {
    fn submit(&mut self, trials: Range<usize>, bars: Bars) -> Result<(), ScreenError> {
        self.submitted = Some((trials, bars));
        Ok(())
    }

    fn collect(&mut self) -> Result<Vec<Suspect>, ScreenError> {
        Ok(self.submitted.take().map_or_else(Vec::new, |(trials, bars)| self.screen(trials, &bars)))
    }
}
