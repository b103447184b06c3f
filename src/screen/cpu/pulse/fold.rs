//! Folds in small integers whose every element is an upper bound on the true one.
//!
//! Powers are divided by their window's mean, scaled, and rounded up. A first fold and its first halving add them, and
//! each later halving takes the mean of two elements, rounded up. So an element is never below its true value unless
//! it, or one before it, reached the type's ceiling, and one that does is always over its limit.

use std::ops::Range;

use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::Strip;
use super::family::{FamilyFolds, work_len};
use super::precision::Precision;
use crate::plan::{Folds, Period};
use crate::screen::bounds::fold_bar;
use crate::screen::cpu::lanes::vectorized;
use crate::screen::cpu::powers::STRIP;

/// The periods that have the same number of stretches and the same fold length. They share most of their loads.
pub(super) struct Family {
    /// The one with the shortest span that the family could have, which may be outside the search.
    pub least: Period,
    /// Their places in [`Folds::periods`].
    pub periods: Range<usize>,
}

impl Family {
    pub fn all(folds: &Folds) -> Vec<Self> {
        let mut families: Vec<Self> = Vec::new();
        for (index, period) in folds.periods().enumerate() {
            let least = Period { span: period.fold_len() * (period.adds - 1), ..period };
            match families.last_mut() {
                Some(family) if family.least == least => family.periods.end += 1,
                _ => families.push(Self { least, periods: index..index + 1 }),
            }
        }
        families
    }
}

/// Folds as many bins as a vector of `P` has lanes.
pub(super) struct IntegerFolder<S: Simd, P: Precision<S>> {
    simd: S,
    depth: usize,
    /// By family, then halvings: the highest element that is surely under the bar.
    limits: Vec<P::Element>,
    work: Vec<P::Vector>,
}

/// A family's longest period reads this many elements past the window, at most.
const OVERRUN: usize = 4;
/// So many families of a long window are worth a thread's while.
const FAMILIES_A_TASK: usize = 32;

impl<S: Simd, P: Precision<S>> IntegerFolder<S, P> {
    /// How many vectors of f32 make one of `P`.
    pub const TRACKS: usize = P::Vector::LEN / S::f32s::LEN;

    pub fn new(simd: S, folds: &Folds) -> Self {
        let work = vec![P::Vector::splat(simd, P::element(0.0)); work_len(folds.depth)];
        Self { simd, depth: folds.depth, limits: Vec::new(), work }
    }

    /// `error` is the most by which a fold over its window's mean may be low.
    pub fn set_bar(&mut self, folds: &Folds, families: &[Family], bar: f32, error: f32) {
        self.limits.clear();
        for family in families {
            self.limits.extend((0..folds.depth).map(|halvings| {
                let reached = fold_bar(folds, family.least, halvings, bar) * (1.0 - error);
                P::element(
                    (P::SCALE * (family.least.adds << halvings.min(1)) as f32 * reached).ceil().min(P::CEILING) - 1.0,
                )
            }));
        }
    }

    /// Rounds up the powers of the tracks from `first_slot` on, each over its mean.
    pub fn quantise(&self, strip: &Strip<S>, first_slot: usize, window: &mut Vec<P::Vector>) {
        let simd = self.simd;
        window.resize(strip.window_len + OVERRUN, P::Vector::splat(simd, P::element(0.0)));
        vectorized!(simd, {
            let (rows, gains) = (strip.powers.rows(strip.tracks, strip.window_len), &strip.gains[first_slot..]);
            let mut wholes = [S::i32s::splat(simd, 0); STRIP];
            for (offset, packed) in window[..strip.window_len].iter_mut().enumerate() {
                for slot in 0..Self::TRACKS {
                    let power = rows.at(first_slot + slot, offset);
                    wholes[slot] = power.mul_add(gains[slot] * P::SCALE, 1.0).min(P::CEILING).to_int();
                }
                *packed = P::pack(&wholes);
            }
        });
    }

    /// The first family from `start` on in which a `live` lane is over a limit, with the lanes that are.
    pub fn next_over(
        &mut self,
        window: &[P::Vector],
        families: &[Family],
        start: usize,
        live: u64,
    ) -> Option<(usize, u64)> {
        let mut work = std::mem::take(&mut self.work);
        let found = self.first_over(window, families, start, live, &mut work);
        self.work = work;
        found
    }

    /// All the families in `range` in which a `live` lane is over a limit, found on every idle thread.
    pub fn all_over(&self, window: &[P::Vector], families: &[Family], range: Range<usize>, live: u64) -> Vec<usize> {
        let over =
            |work: &mut Vec<P::Vector>, index: usize| self.first_over(window, &families[..=index], index, live, work);
        let tasks = range.into_par_iter().with_min_len(FAMILIES_A_TASK);
        tasks.map_init(|| self.work.clone(), over).flatten().map(|(index, _)| index).collect()
    }

    fn first_over(
        &self,
        window: &[P::Vector],
        families: &[Family],
        start: usize,
        live: u64,
        work: &mut [P::Vector],
    ) -> Option<(usize, u64)> {
        let simd = self.simd;
        vectorized!(simd, {
            for (index, family) in families.iter().enumerate().skip(start) {
                let (fold_len, limits) = (family.least.fold_len(), &self.limits[index * self.depth..][..self.depth]);
                let over = match family.least.adds {
                    3 => FamilyFolds::<S, P, 3, 2> { simd, window, fold_len, limits }.over(work),
                    4 => FamilyFolds::<S, P, 4, 3> { simd, window, fold_len, limits }.over(work),
                    _ => FamilyFolds::<S, P, 5, 4> { simd, window, fold_len, limits }.over(work),
                };
                let lanes = over.simd_gt(P::element(0.0)).to_bitmask() & live;
                if lanes != 0 {
                    return Some((index, lanes));
                }
            }
            None
        })
    }
}
