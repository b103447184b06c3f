//! Folds one family of periods: `ADDS` stretches, at each of `PERIODS` = `ADDS` - 1 spans.
//!
//! The first fold itself is seldom worked out. Each of its elements is part of one in the first halving, which in noise
//! is nearly always under the first fold's limit too. And that halving is cheaper taken first, on the powers, where all
//! the family's periods share it.

use fearless_simd::prelude::*;

use super::precision::Precision;
use crate::plan::Period;
use crate::screen::cpu::lanes::vectorized;

/// A fold of up to this many elements is worked out whole. A longer one would not stay in the first-level cache, so
/// it is worked out a piece at a time, each piece being halved as soon as its partner exists.
const LONGEST_WHOLE: usize = 64;

/// The vectors of working space that folding needs, for this many folds at each period.
pub(super) fn work_len(depth: usize) -> usize {
    4 * LONGEST_WHOLE * depth
}

/// The folds of one family in one window.
pub(super) struct FamilyFolds<'a, S: Simd, P: Precision<S>, const ADDS: usize, const PERIODS: usize> {
    pub simd: S,
    pub window: &'a [P::Vector],
    pub fold_len: usize,
    /// By halvings: the highest element that is surely under the bar.
    pub limits: &'a [P::Element],
}

impl<S: Simd, P: Precision<S>, const ADDS: usize, const PERIODS: usize> FamilyFolds<'_, S, P, ADDS, PERIODS> {
    /// A lane of the result is not 0 where some fold passed its limit.
    #[inline(always)]
    pub fn over(&self, work: &mut [P::Vector]) -> P::Vector {
        let (fold_len, work) = (self.fold_len, work.as_chunks_mut::<PERIODS>().0);
        let whole_from = (1..).find(|halvings| fold_len >> halvings <= LONGEST_WHOLE).unwrap_or(1);
        let mut len = fold_len >> whole_from;
        let mut over = if whole_from == 1 {
            self.first_halving(0, &mut work[..len])
        } else {
            self.piece(whole_from, 0, len, work)
        };
        for &limit in self.limits.iter().skip(whole_from + 1) {
            let (front, rear) = work[..len].split_at_mut(len.div_ceil(2));
            over |= halve::<S, P, PERIODS>(self.simd, front, rear).saturating_sub(limit);
            len /= 2;
        }

        // Halving a fold of odd length drops its middle element, so nothing above has worked that one out.
        if fold_len % 2 == 1 {
            over |= self.first_fold(fold_len / 2, 1);
        }
        for halvings in (1..whole_from).filter(|halvings| (fold_len >> halvings) % 2 == 1) {
            over |= self.piece(halvings, fold_len >> (halvings + 1), 1, work);
        }
        over
    }

    /// Leaves `len` elements of a halved fold, from `start` on, at the front of `work`. It tests them, and all that
    /// went into them.
    fn piece(&self, halvings: usize, start: usize, len: usize, work: &mut [[P::Vector; PERIODS]]) -> P::Vector {
        vectorized!(self.simd, {
            if halvings == 1 {
                return self.first_halving(start, &mut work[..len]);
            }
            let back = (self.fold_len >> (halvings - 1)).div_ceil(2);
            let over = self.piece(halvings - 1, start, len, work);
            let (front, rear) = work.split_at_mut(len);
            let over = over | self.piece(halvings - 1, start + back, len, rear);
            over | halve::<S, P, PERIODS>(self.simd, front, rear).saturating_sub(self.limits[halvings])
        })
    }

    #[inline(always)]
    fn first_halving(&self, start: usize, halved: &mut [[P::Vector; PERIODS]]) -> P::Vector {
        let (len, back) = (halved.len(), self.fold_len.div_ceil(2));
        let top = sweep::<S, P, ADDS, PERIODS, true>(&self.window[start..], self.fold_len, len, back, halved);
        let mut over = top.saturating_sub(self.limits.get(1).copied().unwrap_or(P::element(f32::MAX)));
        if top.simd_gt(self.limits[0]).any_true() {
            over |= self.first_fold(start, len) | self.first_fold(start + back, len);
        }
        over
    }

    /// Tests some elements of the first fold.
    fn first_fold(&self, start: usize, len: usize) -> P::Vector {
        vectorized!(self.simd, {
            sweep::<S, P, ADDS, PERIODS, false>(&self.window[start..], self.fold_len, len, 0, &mut [])
                .saturating_sub(self.limits[0])
        })
    }
}

/// Replaces elements of `front` by their means with those of `rear`, and gives the highest.
#[inline(always)]
fn halve<S: Simd, P: Precision<S>, const PERIODS: usize>(
    simd: S,
    front: &mut [[P::Vector; PERIODS]],
    rear: &[[P::Vector; PERIODS]],
) -> P::Vector {
    let mut top = P::Vector::splat(simd, P::element(0.0));
    for (front, rear) in front.iter_mut().zip(rear) {
        let mut means = *front;
        for period in 0..PERIODS {
            means[period] = P::mean_rounded_up(means[period], rear[period]);
        }
        (*front, top) = (means, top.max(highest::<S, P, PERIODS>(means)));
    }
    top
}

/// The highest of the first `len` elements of a family's first folds.
///
/// With `HALVE`, each has the element `back` further on added to it, and is kept in `halved`.
#[inline(always)]
fn sweep<S: Simd, P: Precision<S>, const ADDS: usize, const PERIODS: usize, const HALVE: bool>(
    window: &[P::Vector],
    fold_len: usize,
    len: usize,
    back: usize,
    halved: &mut [[P::Vector; PERIODS]],
) -> P::Vector {
    // How late each period starts a stretch. These are constants, so periods that agree share their sums.
    let late = |stretch: usize, period: usize| Period { adds: ADDS, span: period }.offset(stretch);
    let mut top = P::Vector::splat(window[0].token(), P::element(0.0));
    // Each stretch's last few elements stay in registers, so that every power is loaded once.
    let mut recent = [[top; PERIODS]; ADDS];
    let mut sources = [(window, window); ADDS];
    for stretch in 0..ADDS {
        let latest = late(stretch, PERIODS - 1);
        let front = &window[stretch * fold_len..][..latest + len];
        let rear = &window[stretch * fold_len + back..][..latest + len];
        for early in 0..latest {
            recent[stretch][early + 1] = if HALVE { P::add(front[early], rear[early]) } else { front[early] };
        }
        sources[stretch] = (&front[latest..][..len], &rear[latest..][..len]);
    }
    let halved = &mut halved[..if HALVE { len } else { 0 }];
    for index in 0..len {
        let mut sums = [top; PERIODS];
        for stretch in 0..ADDS {
            let (latest, (front, rear)) = (late(stretch, PERIODS - 1), sources[stretch]);
            for early in 0..latest {
                recent[stretch][early] = recent[stretch][early + 1];
            }
            recent[stretch][latest] = if HALVE { P::add(front[index], rear[index]) } else { front[index] };
            for (period, sum) in sums.iter_mut().enumerate() {
                let term = recent[stretch][late(stretch, period)];
                *sum = if stretch == 0 { term } else { P::add(*sum, term) };
            }
        }
        if HALVE {
            halved[index] = sums;
        }
        top = top.max(highest::<S, P, PERIODS>(sums));
    }
    top
}

#[inline(always)]
fn highest<S: Simd, P: Precision<S>, const PERIODS: usize>(values: [P::Vector; PERIODS]) -> P::Vector {
    let mut top = values[0];
    for value in &values[1..] {
        top = top.max(*value);
    }
    top
}
