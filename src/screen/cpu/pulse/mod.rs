//! Screens for pulses, in three sieves: folds in bytes, then in 16 bits, then in f32 one bin at a time.
//!
//! The first two give upper bounds, so they miss nothing. The third scores what is left closely enough that few
//! suspects need a transform in `detect`.

mod family;
mod fold;
mod precision;

use std::collections::BTreeMap;
use std::ops::Range;

use fearless_simd::prelude::*;

use super::lanes::{lanes, set_lanes, vectorized};
use super::powers::{Powers, STRIP, Track};
use crate::detect::pulse::Folder;
use crate::plan::{Cell, Folds};
use crate::screen::Suspect;
use crate::screen::bounds::pulse_score_margin;
use fold::{Family, IntegerFolder};
use precision::{Bytes, Shorts};

/// In longer windows the deepest folds' limits are so near the mean that bytes pass too many.
const LONGEST_IN_BYTES: usize = 2100;
/// From this window on, one trial can outlast the rest of its batch, so idle threads help to fold it.
const LEAST_SHARED_WINDOW: usize = 8192;
/// They take this many families at a time, since the bar may rise between.
const SHARED_FAMILIES: usize = 1024;
/// After this many reportable families in a bin, all its periods go to `detect` unscored.
const MOST_REPORTABLE: usize = 16;
/// Periods this near each other go to `detect` as one suspect, with those between them.
const RUN_GAP: usize = 64;

/// The powers of one strip.
struct Strip<'a, S: Simd> {
    powers: &'a Powers<'a, S>,
    tracks: &'a [Track; STRIP],
    /// One over each bin's mean.
    gains: [S::f32s; STRIP],
    window_len: usize,
}

/// A bin that passed the integer sieves.
struct Lead<'a> {
    folder: Option<Folder<'a>>,
    /// The runs of periods that might reach the bar, each with its highest score. A long window's are far apart.
    runs: Vec<(Range<usize>, f32)>,
    reportable_families: usize,
}

/// Searches the strips of one table after another.
pub(super) struct PulseSearch<'a, S: Simd> {
    folds: &'a Folds,
    window_len: usize,
    families: Vec<Family>,
    /// The relative error of a sum of powers over their mean.
    error: f32,
    batch_bar: f32,
    /// The batch's bar, or a score that a fold of this table is sure to have where that is higher. No fold below
    /// such a score can be the best, so the first trials of a search do not let everything through.
    bar: f32,
    bytes: IntegerFolder<S, Bytes>,
    shorts: IntegerFolder<S, Shorts>,
    byte_window: Vec<S::u8s>,
    short_windows: [Vec<S::u16s>; 2],
    suspects: Vec<Suspect>,
}

impl<'a, S: Simd> PulseSearch<'a, S> {
    /// For tables whose sums have a relative `error`.
    pub fn new(simd: S, folds: &'a Folds, window_len: usize, bar: f32, error: f32) -> Self {
        let mut search = Self {
            folds,
            window_len,
            families: Family::all(folds),
            error: 2.0 * error,
            batch_bar: bar,
            bar,
            bytes: IntegerFolder::new(simd, folds),
            shorts: IntegerFolder::new(simd, folds),
            byte_window: Vec::new(),
            short_windows: Default::default(),
            suspects: Vec::new(),
        };
        search.set_bar(bar);
        search
    }

    fn set_bar(&mut self, bar: f32) {
        self.bar = bar;
        if self.window_len <= LONGEST_IN_BYTES {
            self.bytes.set_bar(self.folds, &self.families, bar, self.error);
        }
        self.shorts.set_bar(self.folds, &self.families, bar, self.error);
    }

    /// Searches a strip, given the sum of each bin's powers.
    pub fn run(&mut self, powers: &Powers<S>, trial: usize, tracks: &[Track; STRIP], sums: &[S::f32s; STRIP]) {
        let mut strip = Strip { powers, tracks, gains: *sums, window_len: self.window_len };
        vectorized!(powers.simd, {
            for gain in &mut strip.gains {
                *gain = S::f32s::splat(powers.simd, self.window_len as f32) / gain.max(f32::MIN_POSITIVE.sqrt());
            }
        });
        let mut live = tracks.iter().rev().fold(0, |live, track| live << lanes::<S>() | track.live);
        let mut leads = BTreeMap::new();
        let mut quantised = [false; 2];
        let half_lanes = 2 * lanes::<S>();
        let in_half = |bits: u64, half: usize| bits >> (half * half_lanes) & (u64::MAX >> (64 - half_lanes));
        // Takes some families through the later sieves, in the lanes of `wanted`.
        let mut sieve = |this: &mut Self, families: Range<usize>, wanted: u64, live: &mut u64| {
            for (half, quantised) in quantised.iter_mut().enumerate() {
                if in_half(wanted, half) == 0 {
                    continue;
                }
                if !std::mem::replace(quantised, true) {
                    this.shorts.quantise(&strip, 2 * half, &mut this.short_windows[half]);
                }
                let mut next = families.start;
                while let Some((family, over)) = this.shorts.next_over(
                    &this.short_windows[half],
                    &this.families[..families.end],
                    next,
                    in_half(wanted & *live, half),
                ) {
                    for lane in set_lanes(over << (half * half_lanes)) {
                        let lead = leads.entry(lane).or_insert_with(|| this.lead(&strip, lane));
                        this.score(lead, family);
                        *live &= !(u64::from(lead.reportable_families > MOST_REPORTABLE) << lane);
                    }
                    next = family + 1;
                }
            }
        };

        if self.window_len <= LONGEST_IN_BYTES {
            self.bytes.quantise(&strip, 0, &mut self.byte_window);
            let mut next = 0;
            while let Some((family, over)) = self.bytes.next_over(&self.byte_window, &self.families, next, live) {
                next = family + 1;
                sieve(self, family..next, over, &mut live);
            }
        } else if self.window_len < LEAST_SHARED_WINDOW || rayon::current_num_threads() == 1 {
            sieve(self, 0..self.families.len(), live, &mut live);
        } else {
            // With no families, it only rounds the powers.
            sieve(self, 0..0, live, &mut live);
            let count = self.families.len();
            for (start, half) in (0..count).step_by(SHARED_FAMILIES).flat_map(|start| [(start, 0), (start, 1)]) {
                let (families, wanted) = (start..count.min(start + SHARED_FAMILIES), in_half(live, half));
                if wanted == 0 {
                    continue;
                }
                for family in self.shorts.all_over(&self.short_windows[half], &self.families, families, wanted) {
                    sieve(self, family..family + 1, wanted << (half * half_lanes) & live, &mut live);
                }
            }
        }

        for (lane, lead) in leads {
            let track = &tracks[lane / lanes::<S>()];
            let (bin, window) = (powers.bin(track.column, lane % lanes::<S>()), track.window as u32);
            let cell =
                |periods: Range<usize>| Cell::Pulse { bin, window, periods: periods.start as u32..periods.end as u32 };
            if lead.reportable_families > MOST_REPORTABLE {
                self.suspects.push(Suspect::unscored(trial, cell(lead.runs[0].0.start..self.folds.period_count())));
                continue;
            }
            for (periods, score) in lead.runs {
                let (at_least, at_most) = (score - self.margin(score), score + self.margin(score));
                self.suspects.push(Suspect {
                    trial,
                    cell: cell(periods),
                    at_least,
                    at_most,
                    reportable: at_most >= 1.0,
                });
            }
        }
    }

    fn lead(&self, strip: &Strip<S>, lane: usize) -> Lead<'a> {
        let series = strip.powers.series(&strip.tracks[lane / lanes::<S>()], lane % lanes::<S>(), self.window_len);
        Lead { folder: Folder::new(self.folds, series), runs: Vec::new(), reportable_families: 0 }
    }

    fn margin(&self, score: f32) -> f32 {
        pulse_score_margin(self.folds, score, self.error)
    }

    /// Folds one bin at a family's periods in f32.
    fn score(&mut self, lead: &mut Lead, family: usize) {
        let Some(folder) = &mut lead.folder else { return };
        let mut top = 0.0f32;
        for period in self.families[family].periods.clone() {
            let mut score = 0.0f32;
            folder.fold(period, |fold, _| score = score.max(fold.score()));
            if score + self.margin(score) >= self.bar {
                match lead.runs.last_mut() {
                    Some((run, best)) if period < run.end + RUN_GAP => (run.end, *best) = (period + 1, best.max(score)),
                    _ => lead.runs.push((period..period + 1, score)),
                }
                top = top.max(score);
            }
        }
        lead.reportable_families += usize::from(top > 1.0);
        let sure = (top - self.margin(top)).min(1.0);
        if sure > self.bar {
            self.set_bar(sure);
        }
    }

    /// Ends a table, and gives the suspects that still reach the bar. The periods that each spans and that were passed
    /// over are below it.
    pub fn finish(&mut self, suspects: &mut Vec<Suspect>) {
        suspects.extend(self.suspects.drain(..).filter(|suspect| suspect.at_most >= self.bar));
        if self.bar != self.batch_bar {
            self.set_bar(self.batch_bar);
        }
    }
}
