//! Screens for Gaussians with the two linear tests of [`GaussianBound`]. Only the bins that pass both are fitted.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::prelude::*;

use super::batch::Context;
use super::lanes::{set_lanes, vectorized};
use super::powers::{Powers, STRIP};
use crate::plan::{Cell, GaussianModel};
use crate::screen::Suspect;
use crate::screen::bounds::{GaussianBound, GaussianFilter, gaussian_suspect};

/// The first test looks at this many centres at once.
const RUN: usize = 10;

pub(super) struct GaussianSearch<'a, S: Simd> {
    model: &'a GaussianModel,
    filter: &'a GaussianFilter,
    bound: Arc<GaussianBound>,
    bar: f32,
    error: f32,
    per_element: usize,
    /// By centre.
    near: Vec<Range<usize>>,
    /// The sums of a strip's profiles before each element.
    before: Vec<[S::f32s; STRIP]>,
}

impl<'a, S: Simd> GaussianSearch<'a, S> {
    /// For trials of this many spectra, whose sums have a relative `error`.
    pub fn new(context: &'a Context<S>, spectra: usize, bar: f32, error: f32) -> Self {
        let (model, filter) = (&context.job.plan.gaussian, &context.filter);
        let zeros = [S::f32s::splat(context.simd, 0.0); STRIP];
        Self {
            model,
            filter,
            bound: context.gaussian_bound(spectra, bar, error),
            bar,
            error,
            per_element: model.spectra_per_element(spectra),
            near: model.centres.clone().map(|centre| model.under_peak(centre)).collect(),
            before: vec![zeros; model.len + 1],
        }
    }

    pub fn run(&mut self, powers: &Powers<S>, trial: usize, suspects: &mut Vec<Suspect>) {
        let (simd, model, per_element) = (powers.simd, self.model, self.per_element);
        let (used, before, near) = (per_element * model.len, &mut self.before[..], &self.near[..]);
        let GaussianBound { near_share, filter_limit } = &*self.bound;
        let zeros = [S::f32s::splat(simd, 0.0); STRIP];
        // Each slot, lane and centre that passed both tests.
        let mut passed = Vec::new();
        vectorized!(simd, {
            for mut strip in powers.strips(std::iter::once(0..used)) {
                let rows = powers.rows(&strip, used);
                let (mut total, mut sum, mut element, mut left) = (zeros, zeros, 0, per_element);
                for spectrum in 0..used {
                    (sum, left) = (add::<S>(sum, rows.row(spectrum)), left - 1);
                    if left == 0 {
                        (total, sum, element, left) = (add::<S>(total, sum), zeros, element + 1, per_element);
                        before[element] = total;
                    }
                }
                for (track, total) in strip.iter_mut().zip(total) {
                    for lane in track.drop_faint::<S>(total) {
                        suspects.push(Suspect::unscored(trial, Cell::Gaussian { bin: powers.bin(track.column, lane) }));
                    }
                }

                for first in (0..near.len()).step_by(RUN) {
                    let run = first..near.len().min(first + RUN);
                    let mut lead = [S::f32s::splat(simd, f32::MIN); STRIP];
                    for (near, &share) in near[run.clone()].iter().zip(&near_share[run.clone()]) {
                        let (from, to) = (&before[near.start], &before[near.end]);
                        for slot in 0..STRIP {
                            lead[slot] = lead[slot].max(total[slot].mul_add(-share, to[slot] - from[slot]));
                        }
                    }
                    let mut slots = 0;
                    for slot in 0..STRIP {
                        slots |= u64::from(lead[slot].simd_ge(0.0).to_bitmask() & strip[slot].live != 0) << slot;
                    }
                    for slot in set_lanes(slots) {
                        let total = before[model.len][slot];
                        for index in run.clone() {
                            let near = before[near[index].end][slot] - before[near[index].start][slot];
                            if near.simd_ge(total * near_share[index]).any_true() {
                                let centre = model.centres.start + index;
                                let filtered = filtered::<S>(&self.filter.taps, before, slot, centre);
                                let lanes = filtered.simd_ge((total - near) * filter_limit[index]).to_bitmask();
                                passed.extend(set_lanes(lanes & strip[slot].live).map(|lane| (slot, lane, centre)));
                            }
                        }
                    }
                }

                passed.sort_unstable();
                for fits in passed.chunk_by(|one, next| (one.0, one.1) == (next.0, next.1)) {
                    let (track, lane, centres) = (&strip[fits[0].0], fits[0].1, fits.iter().map(|fit| fit.2));
                    let (place, series) = ((trial, powers.bin(track.column, lane)), powers.series(track, lane, used));
                    suspects.extend(gaussian_suspect(model, place, &series, centres, self.bar, self.error));
                }
                passed.clear();
            }
        });
    }
}

/// The filter's output at one centre. The filter is a stack of boxes, and each box's sum is a difference in `before`.
#[inline(always)]
fn filtered<S: Simd>(taps: &[f32], before: &[[S::f32s; STRIP]], slot: usize, centre: usize) -> S::f32s {
    let len = before.len() - 1;
    let (mut sum, mut beyond) = (before[len][slot] * GaussianFilter::FLOOR, 0.0);
    for (distance, &tap) in taps.iter().enumerate().rev() {
        let within = before[len.min(centre + distance + 1)][slot] - before[centre.saturating_sub(distance)][slot];
        (sum, beyond) = (within.mul_add(tap - beyond, sum), tap);
    }
    sum
}

#[inline(always)]
fn add<S: Simd>([a, b, c, d]: [S::f32s; STRIP], [e, f, g, h]: [S::f32s; STRIP]) -> [S::f32s; STRIP] {
    [a + e, b + f, c + g, d + h]
}
