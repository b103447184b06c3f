//! Rows of 32 lanes, and running loops over them on the widest vector unit at hand.

use std::ops::{Deref, DerefMut};

pub const LANES: usize = 32;

/// One bit for each lane of a warp.
pub type Mask = u32;

/// A 32-bit register of a whole warp. A 64-bit register is two rows, and a predicate a row of zeros and ones.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Row(pub [u32; LANES]);

impl Deref for Row {
    type Target = [u32; LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Row {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl Row {
    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> u32) -> Self {
        let mut row = Self::default();
        for lane in 0..LANES {
            row[lane] = value(lane);
        }
        row
    }

    /// Takes the lanes in `mask` from `new`.
    #[inline(always)]
    pub fn assign(&mut self, new: &Row, mask: Mask) {
        if mask == Mask::MAX {
            *self = *new;
        } else {
            let old = *self;
            *self = Row::from_fn(|lane| old[lane] ^ ((old[lane] ^ new[lane]) & (mask >> lane & 1).wrapping_neg()));
        }
    }
}

/// The lanes that pass `test`.
#[inline(always)]
pub fn mask_where(test: impl Fn(usize) -> bool) -> Mask {
    let mut mask = 0;
    for lane in 0..LANES {
        mask |= Mask::from(test(lane)) << lane;
    }
    mask
}

/// The lowest lane of a mask that is not empty.
#[inline(always)]
pub fn first_lane(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % LANES
}

/// The lanes of a mask, from the lowest.
#[inline(always)]
pub fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| first_lane(mask));
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// A vector unit that this processor is known to have.
#[derive(Clone, Copy)]
pub struct Unit(Level);

#[derive(Clone, Copy)]
enum Level {
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Unit {
    pub fn widest() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("popcnt") {
                let wide = has!("avx512f") && has!("avx512vl") && has!("avx512dq") && has!("avx512bw");
                return Self(if wide { Level::Avx512 } else { Level::Avx2 });
            }
        }
        Self(Level::Baseline)
    }

    /// Runs `work`, of which whatever is inlined is compiled for this unit.
    #[inline(always)]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        match self.0 {
            Level::Baseline => on_baseline(work),
            // SAFETY: only `widest` makes this level, after detecting every feature that the function enables.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { on_avx2(work) },
            // SAFETY: only `widest` makes this level, after detecting every feature that the function enables.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { on_avx512(work) },
        }
    }
}

#[inline(never)]
fn on_baseline<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")]
fn on_avx2<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt,avx512f,avx512vl,avx512dq,avx512bw")]
fn on_avx512<T>(work: impl FnOnce() -> T) -> T {
    work()
}
