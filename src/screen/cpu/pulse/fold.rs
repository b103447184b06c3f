//! Folds in small integers whose every element is an upper bound on the true one.
//!
//! Powers are divided by their window's mean, scaled, and rounded up. A first fold adds them with saturation, and a
//! halving takes the mean of two elements, rounded up. So an element stays in the scale of its first fold, is never
//! below its true value unless it saturated, and a saturated one is always over its limit.

use fearless_simd::prelude::*;

use super::Strip;
use crate::plan::{Folds, Period};
use crate::screen::bounds::{SLACK, fold_bar};
use crate::screen::cpu::lanes::vectorized;
use crate::screen::cpu::powers::STRIP;

/// An integer type to fold in.
pub(super) trait Precision<S: Simd> {
    type Element: fearless_simd::SimdIntElement;
    type Vector: SimdInt<S, Element = Self::Element>;
    /// What a power equal to the mean becomes.
    const SCALE: f32;
    const MAX: f32;

    fn element(value: f32) -> Self::Element;
    /// The first vector's worth of these whole numbers, each at most `MAX`.
    fn pack(wholes: &[S::i32s]) -> Self::Vector;
    fn mean_rounded_up(one: Self::Vector, other: Self::Vector) -> Self::Vector;
}

macro_rules! precision {
    ($(#[$doc:meta])* $name:ident: $element:ident in $vector:ident, scale $scale:literal, |$wholes:ident| $pack:expr) => {
        $(#[$doc])*
        pub(super) struct $name;

        impl<S: Simd> Precision<S> for $name {
            type Element = $element;
            type Vector = S::$vector;
            const SCALE: f32 = $scale;
            const MAX: f32 = $element::MAX as f32;

            fn element(value: f32) -> $element {
                value as $element
            }

            #[inline(always)]
            fn pack($wholes: &[S::i32s]) -> S::$vector {
                $pack
            }

            #[inline(always)]
            fn mean_rounded_up(mut one: S::$vector, other: S::$vector) -> S::$vector {
                // The compiler knows this as one instruction.
                for (one, other) in one.as_mut_slice().iter_mut().zip(other.as_slice()) {
                    *one = ((u32::from(*one) + u32::from(*other) + 1) >> 1) as $element;
                }
                one
            }
        }
    };
}

precision! {
    /// Twice as fast, and some 10% high. It saturates at 25 mean powers, which noise hardly reaches in five terms.
    Bytes: u8 in u8s, scale 10.0, |wholes| {
        let [low, high] = [<Shorts as Precision<S>>::pack(wholes), <Shorts as Precision<S>>::pack(&wholes[2..])];
        low.relaxed_narrow(high)
    }
}

precision! {
    /// High by a few parts in a thousand.
    Shorts: u16 in u16s, scale 1000.0, |wholes| {
        wholes[0].cast_unsigned().relaxed_narrow(wholes[1].cast_unsigned())
    }
}

/// The periods that have the same number of stretches and the same fold length. They share most of their loads.
pub(super) struct Family {
    /// The one with the shortest span that the family could have, which may be outside the search.
    pub least: Period,
    /// Their places in [`Folds::periods`].
    pub periods: std::ops::Range<usize>,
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
    /// A halved fold for each period of a family, interleaved.
    halved: Vec<P::Vector>,
}

/// A family's longest period reads this many elements past the window, at most.
const OVERRUN: usize = 4;

impl<S: Simd, P: Precision<S>> IntegerFolder<S, P> {
    /// How many vectors of f32 make one of `P`.
    pub const TRACKS: usize = P::Vector::LEN / S::f32s::LEN;

    pub fn new(simd: S, folds: &Folds, window_len: usize) -> Self {
        let halved = vec![P::Vector::splat(simd, P::element(0.0)); window_len / 2 + OVERRUN];
        Self { simd, depth: folds.depth, limits: Vec::new(), halved }
    }

    pub fn set_bar(&mut self, folds: &Folds, families: &[Family], bar: f32) {
        self.limits.clear();
        for family in families {
            self.limits.extend((0..folds.depth).map(|halvings| {
                let reached = fold_bar(folds, family.least, halvings, bar) * (1.0 - 2.0 * SLACK);
                P::element((P::SCALE * family.least.adds as f32 * reached).ceil().min(P::MAX) - 1.0)
            }));
        }
    }

    /// Rounds up the powers of the tracks from `first_slot` on, each over its mean.
    pub fn quantise(&self, strip: &Strip<S>, first_slot: usize, window: &mut Vec<P::Vector>) {
        let simd = self.simd;
        window.resize(strip.window_len + OVERRUN, P::Vector::splat(simd, P::element(0.0)));
        vectorized!(simd, {
            let (tracks, gains) = (&strip.tracks[first_slot..][..Self::TRACKS], &strip.gains[first_slot..]);
            let mut wholes = [S::i32s::splat(simd, 0); STRIP];
            for (offset, packed) in window[..strip.window_len].iter_mut().enumerate() {
                for slot in 0..Self::TRACKS {
                    let power = strip.powers.at(&tracks[slot], offset);
                    wholes[slot] = power.mul_add(gains[slot] * P::SCALE, 1.0).min(P::MAX).to_int();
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
        vectorized!(self.simd, {
            for (index, family) in families.iter().enumerate().skip(start) {
                let (fold_len, limits) = (family.least.fold_len(), &self.limits[index * self.depth..][..self.depth]);
                let over = match family.least.adds {
                    3 => fold::<S, P, 3, 2>(self.simd, window, fold_len, limits, &mut self.halved),
                    4 => fold::<S, P, 4, 3>(self.simd, window, fold_len, limits, &mut self.halved),
                    _ => fold::<S, P, 5, 4>(self.simd, window, fold_len, limits, &mut self.halved),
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

/// Folds one family of `PERIODS` = `ADDS` - 1 periods. A lane of the result is not 0 where it passed a limit.
#[inline(always)]
fn fold<S: Simd, P: Precision<S>, const ADDS: usize, const PERIODS: usize>(
    simd: S,
    window: &[P::Vector],
    fold_len: usize,
    limits: &[P::Element],
    halved: &mut [P::Vector],
) -> P::Vector {
    let zero = P::Vector::splat(simd, P::element(0.0));
    let window = &window[..ADDS * fold_len + PERIODS - 1];
    let (mut len, back) = (fold_len / 2, fold_len.div_ceil(2));
    let halved = &mut halved.as_chunks_mut::<PERIODS>().0[..len];

    // The first fold and its first halving, in one pass.
    let (mut first_top, mut top) = (zero, zero);
    for (index, means) in halved.iter_mut().enumerate() {
        // SAFETY: `index` < `len`, and `len` + `back` = `fold_len`, so both are under `fold_len`, and `window` was cut
        // to the length that `first_fold` needs for that.
        let (front, rear) = unsafe {
            (
                first_fold::<S, P, ADDS, PERIODS>(window, fold_len, index),
                first_fold::<S, P, ADDS, PERIODS>(window, fold_len, index + back),
            )
        };
        for period in 0..PERIODS {
            means[period] = P::mean_rounded_up(front[period], rear[period]);
        }
        first_top = first_top.max(highest::<S, P, PERIODS>(front).max(highest::<S, P, PERIODS>(rear)));
        top = top.max(highest::<S, P, PERIODS>(*means));
    }
    if len < back {
        // SAFETY: `len` < `back` <= `fold_len`, and `window` is as above.
        let middle = unsafe { first_fold::<S, P, ADDS, PERIODS>(window, fold_len, len) };
        first_top = first_top.max(highest::<S, P, PERIODS>(middle));
    }

    let mut over = first_top.saturating_sub(limits[0]);
    for &limit in &limits[1..] {
        over |= top.saturating_sub(limit);
        let (front, rear) = halved[..len].split_at_mut(len.div_ceil(2));
        (len, top) = (len / 2, zero);
        for (front, rear) in front.iter_mut().zip(rear) {
            for period in 0..PERIODS {
                front[period] = P::mean_rounded_up(front[period], rear[period]);
            }
            top = top.max(highest::<S, P, PERIODS>(*front));
        }
    }
    over
}

/// Element `index` of the first fold at each period of a family.
///
/// # Safety
/// `index` must be under `fold_len`, and `window` at least `ADDS` x `fold_len` + `PERIODS` - 1 long.
#[inline(always)]
unsafe fn first_fold<S: Simd, P: Precision<S>, const ADDS: usize, const PERIODS: usize>(
    window: &[P::Vector],
    fold_len: usize,
    index: usize,
) -> [P::Vector; PERIODS] {
    // SAFETY: the caller keeps `index` under `fold_len`, which is inside `window`.
    let mut sums = [unsafe { *window.get_unchecked(index) }; PERIODS];
    for stretch in 1..ADDS {
        for (extra, sum) in sums.iter_mut().enumerate() {
            // This is a constant, so periods that start a stretch at the same place share its load and its sum.
            let late = Period { adds: ADDS, span: extra }.offset(stretch);
            // SAFETY: `stretch` < `ADDS`, `index` < `fold_len` and `late` <= `extra` < `PERIODS`.
            *sum = sum.saturating_add(unsafe { *window.get_unchecked(stretch * fold_len + index + late) });
        }
    }
    sums
}

#[inline(always)]
fn highest<S: Simd, P: Precision<S>, const PERIODS: usize>(values: [P::Vector; PERIODS]) -> P::Vector {
    let mut top = values[0];
    for value in &values[1..] {
        top = top.max(*value);
    }
    top
}
