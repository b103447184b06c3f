//! Spreads a batch of trials over the threads.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::gaussian::GaussianSearch;
use super::length::Prepared;
use super::share::Sharing;
use super::trial::{Scratch, TrialSearch};
use crate::detect::Job;
use crate::screen::bounds::{GaussianBound, GaussianFilter, SLACK};
use crate::screen::{Bars, Screen, ScreenError, Suspect};

/// What every thread may use.
pub(super) struct Context<S: Simd> {
    pub simd: S,
    pub job: Arc<Job>,
    prepared: Vec<OnceLock<Prepared<S>>>,
    idle_scratch: Mutex<Vec<Scratch<S>>>,
}

impl<S: Simd> Context<S> {
    pub fn prepared(&self, length_index: u8) -> &Prepared<S> {
        let index = usize::from(length_index);
        self.prepared[index].get_or_init(|| Prepared::new(self.simd, &self.job, self.job.plan.lengths[index].fft_len))
    }

    /// Works on tasks in parallel, starting them in order, and gives all their outputs in any order.
    pub fn work_on<Task: Sync, Outputs: IntoIterator<Item: Send>>(
        &self,
        tasks: &[Task],
        work: impl Fn(&Task, &mut Scratch<S>) -> Outputs + Sync,
    ) -> Vec<Outputs::Item> {
        let idle = || self.idle_scratch.lock().expect("nothing panics while holding the list");
        let with_scratch = |task| {
            let mut scratch = idle().pop().unwrap_or_default();
            let outputs = work(task, &mut scratch);
            idle().push(scratch);
            outputs
        };
        tasks.iter().par_bridge().flat_map_iter(with_scratch).collect()
    }
}

pub(super) struct CpuScreen<S: Simd> {
    context: Context<S>,
    /// By length.
    sharing: Vec<Option<Sharing<S>>>,
    filter: GaussianFilter,
    /// The bar that they were worked out for, and the bound of each length that fits Gaussians.
    gaussian_bounds: (f32, Vec<Option<GaussianBound>>),
    submitted: Option<(Range<usize>, Bars)>,
}

impl<S: Simd> CpuScreen<S> {
    pub fn new(simd: S, job: Arc<Job>) -> Self {
        let lengths = job.plan.lengths.len();
        Self {
            sharing: (0..lengths as u8).map(|length_index| Sharing::new(&job.plan, length_index)).collect(),
            filter: GaussianFilter::new(&job.plan.gaussian),
            gaussian_bounds: (f32::NAN, Vec::new()),
            submitted: None,
            context: Context {
                simd,
                job,
                prepared: (0..lengths).map(|_| OnceLock::new()).collect(),
                idle_scratch: Mutex::default(),
            },
        }
    }

    fn screen(&mut self, trials: Range<usize>, bars: &Bars) -> Vec<Suspect> {
        let (context, plan) = (&self.context, &self.context.job.plan);
        if self.gaussian_bounds.0 != bars.gaussian {
            let bounds = plan.lengths.par_iter().map(|length| {
                length.gaussians.then(|| self.filter.bound(&plan.gaussian, length.spectra, bars.gaussian, SLACK))
            });
            self.gaussian_bounds = (bars.gaussian, bounds.collect());
        }

        let mut tasks: Vec<(usize, Range<usize>)> = Vec::new();
        for (sharing, length_index) in self.sharing.iter_mut().zip(0..) {
            let own: Vec<_> = trials.clone().filter(|&trial| plan.trials[trial].length_index == length_index).collect();
            match sharing.as_mut().and_then(|sharing| sharing.uncleared(context, &own, bars)) {
                Some(left) => tasks.extend(left.into_iter().map(|(trial, spectrum)| (trial, spectrum..spectrum + 1))),
                None => tasks
                    .extend(own.into_iter().map(|trial| (trial, 0..plan.lengths[usize::from(length_index)].spectra))),
            }
        }
        // The long folds start first, so that no thread is left with one at the end. Otherwise a length's trials
        // stay together, and its samples in the cache.
        tasks.sort_by_key(|&(trial, _)| (Reverse(plan.trials[trial].folds), plan.trials[trial].length_index));

        context.work_on(&tasks, |(trial, spectra), scratch| {
            let length_index = plan.trials[*trial].length_index;
            let gaussians = self.gaussian_bounds.1[usize::from(length_index)].as_ref().map(|bound| GaussianSearch {
                model: &plan.gaussian,
                filter: &self.filter,
                bound,
                bar: bars.gaussian,
            });
            let prepared = context.prepared(length_index);
            TrialSearch { simd: context.simd, job: &context.job, trial: *trial, prepared, bars, gaussians }
                .run(spectra.clone(), scratch)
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
