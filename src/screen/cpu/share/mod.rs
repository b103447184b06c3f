//! Shares transforms between neighbouring drift rates, at the long lengths that search only within a spectrum.
//!
//! About one trial in ten is an *anchor*. Its spectra, taken at every half bin, clear the trials around it of
//! [spikes](shared_spike), and two anchors clear those between them of [autocorrelations](shared_autocorr). Where
//! they cannot, the interval is halved. Whatever is left, a spectrum here and there, is screened directly.
//!
//! Anchors run a little ahead of the batch. Bars never fall, so what an earlier bar cleared stays cleared.

mod anchor;

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use fearless_simd::prelude::*;

use super::along::searches_along_time;
use super::batch::Context;
use super::transform::Transform;
use super::trial::Scratch;
use crate::plan::Plan;
use crate::screen::Bars;
use crate::screen::bounds::shared_autocorr::{Envelope, EnvelopeBound, GUARD, TOO_LOUD, edge_reach};
use crate::screen::bounds::tones::{MAX_BEND, bend};
#[cfg(doc)]
use crate::screen::bounds::{shared_autocorr, shared_spike};
use anchor::Anchor;

/// Below this length the weights cost more than the transforms that they save.
const LEAST_FFT_LEN: usize = 4096;
/// An anchor costs two to four transforms, so it must serve at least this many trials.
const LEAST_INTERVAL: usize = 4;
/// Under these bars noise itself passes the tests too often for sharing to pay.
const LEAST_SPIKE_BAR: f32 = 15.0;
const LEAST_AUTOCORR_BAR: f32 = 11.0;

/// The shared search of one length. A *rung* is a trial's place among the length's trials, by rising drift rate.
pub(super) struct Sharing<S: Simd> {
    length_index: u8,
    fft_len: usize,
    /// By rung: the trial's place in the plan, and its chirp rate.
    ladder: Vec<(usize, u64)>,
    /// The anchors' rungs, rising, from the first rung to the last.
    anchors: Vec<usize>,
    anchor_is_done: Vec<bool>,
    /// Interval `i` runs from anchor `i` to anchor `i + 1`.
    interval_is_done: Vec<bool>,
    /// By anchor and spectrum, while an interval still needs them.
    envelopes: HashMap<(usize, usize), Envelope>,
    /// The trials and spectra that could not be cleared, and that no batch has taken yet.
    uncleared: BTreeSet<(usize, usize)>,
    envelope_transform: OnceLock<Transform<S>>,
}

impl<S: Simd> Sharing<S> {
    /// `None` where this length's trials cannot share.
    pub fn new(plan: &Plan, length_index: u8) -> Option<Self> {
        let length = &plan.lengths[usize::from(length_index)];
        if length.fft_len < LEAST_FFT_LEN || searches_along_time(length) {
            return None;
        }
        let mut trials: Vec<_> =
            (0..plan.trials.len()).filter(|&at| plan.trials[at].length_index == length_index).collect();
        trials.sort_by_key(|&trial| plan.trials[trial].drift_index);
        let ladder: Vec<_> = trials.iter().map(|&trial| (trial, plan.chirp_rate(&plan.trials[trial]))).collect();

        // Every rung must be within reach of the nearer anchor.
        let in_reach = |one: usize, other: usize| {
            bend(ladder[other].1.wrapping_sub(ladder[one].1), length.fft_len).abs() <= MAX_BEND
        };
        let last = ladder.len().checked_sub(1)?;
        let next = |&from: &usize| {
            let spans = |to: &usize| {
                (from..=*to)
                    .all(|rung| if rung <= from.midpoint(*to) { in_reach(from, rung) } else { in_reach(rung, *to) })
            };
            let narrow =
                |to: &usize| bend(ladder[*to].1.wrapping_sub(ladder[from].1), length.fft_len).abs() <= 2.0 * MAX_BEND;
            (from < last).then(|| {
                (from + 2..=last.min(from + 32)).take_while(|to| spans(to) && narrow(to)).last().unwrap_or(from + 1)
            })
        };
        let anchors: Vec<_> = std::iter::successors(Some(0), next).collect();
        (ladder.len() >= LEAST_INTERVAL * anchors.len()).then(|| Self {
            length_index,
            fft_len: length.fft_len,
            ladder,
            anchor_is_done: vec![false; anchors.len()],
            interval_is_done: vec![false; anchors.len() - 1],
            anchors,
            envelopes: HashMap::new(),
            uncleared: BTreeSet::new(),
            envelope_transform: OnceLock::new(),
        })
    }

    /// The spectra of these trials that must be screened directly; `None` for all of them.
    pub fn uncleared(&mut self, context: &Context<S>, trials: &[usize], bars: &Bars) -> Option<Vec<(usize, usize)>> {
        let plan = &context.job.plan;
        let length = &plan.lengths[usize::from(self.length_index)];
        if (length.spikes && bars.spike < LEAST_SPIKE_BAR) || (length.autocorrs && bars.autocorr < LEAST_AUTOCORR_BAR) {
            return None;
        }
        let (&first, &last) = trials.first().zip(trials.last())?;
        let interval_of = |&trial: &usize| {
            let drift_index = |trial: usize| plan.trials[trial].drift_index;
            let after = self.anchors.partition_point(|&rung| drift_index(self.ladder[rung].0) <= drift_index(trial));
            after.min(self.interval_is_done.len()) - 1
        };
        let intervals: BTreeSet<_> = trials.iter().map(interval_of).filter(|&at| !self.interval_is_done[at]).collect();
        let guard = if length.autocorrs { GUARD } else { 0 };
        let anchors: BTreeSet<_> =
            intervals.iter().flat_map(|&at| self.around(at, guard)).filter(|&at| !self.anchor_is_done[at]).collect();
        // A block's tasks stay together, and it in the cache.
        let by_spectrum = |all: &BTreeSet<usize>| -> Vec<_> {
            (0..length.spectra).flat_map(|spectrum| all.iter().map(move |&at| (at, spectrum))).collect()
        };

        let bound = EnvelopeBound::new(self.fft_len, bars.autocorr);
        let searched = context.work_on(by_spectrum(&anchors).into_iter(), |(anchor, spectrum), scratch| {
            let served = &self.ladder[self.served_by(anchor)];
            let mut spectra = self.anchor(context, self.anchors[anchor], spectrum, scratch);
            let spikes = if length.spikes { spectra.spikes(served, bars.spike) } else { Vec::new() };
            let envelope = length.autocorrs.then(|| self.envelope(&mut spectra, &bound, 2.0 * MAX_BEND));
            [((anchor, spectrum), spikes, envelope)]
        });
        for (key, spikes, envelope) in searched {
            self.uncleared.extend(spikes.into_iter().map(|trial| (trial, key.1)));
            self.envelopes.extend(envelope.map(|envelope| (key, envelope)));
        }
        if length.autocorrs {
            let left = context.work_on(by_spectrum(&intervals).into_iter(), |(interval, spectrum), scratch| {
                let rungs = self.autocorrs(context, &bound, interval, spectrum, scratch);
                rungs.into_iter().map(|rung| (self.ladder[rung].0, spectrum)).collect::<Vec<_>>()
            });
            self.uncleared.extend(left);
        }

        anchors.into_iter().for_each(|anchor| self.anchor_is_done[anchor] = true);
        intervals.into_iter().for_each(|interval| self.interval_is_done[interval] = true);
        let done = &self.interval_is_done;
        self.envelopes.retain(|&(anchor, _), _| {
            done[anchor.saturating_sub(GUARD + 1)..done.len().min(anchor + GUARD + 1)].contains(&false)
        });
        let later = self.uncleared.split_off(&(last + 1, 0));
        Some(std::mem::replace(&mut self.uncleared, later).into_iter().filter(|(trial, _)| *trial >= first).collect())
    }

    /// The anchors at an interval's ends, and `guard` more on each side.
    fn around(&self, interval: usize, guard: usize) -> RangeInclusive<usize> {
        interval.saturating_sub(guard)..=(interval + 1 + guard).min(self.anchors.len() - 1)
    }

    /// The rungs that are nearest to an anchor.
    fn served_by(&self, anchor: usize) -> RangeInclusive<usize> {
        let rung = self.anchors[anchor];
        let first = anchor.checked_sub(1).map_or(rung, |before| self.anchors[before].midpoint(rung) + 1);
        first..=self.anchors.get(anchor + 1).map_or(rung, |after| after.midpoint(rung))
    }

    fn anchor<'a>(
        &self,
        context: &'a Context<S>,
        rung: usize,
        spectrum: usize,
        scratch: &'a mut Scratch<S>,
    ) -> Anchor<'a, S> {
        Anchor::new(context.simd, context.prepared(self.length_index), self.ladder[rung].1, spectrum, scratch)
    }

    /// An anchor's envelope, good for intervals of up to `bend`.
    fn envelope(&self, anchor: &mut Anchor<S>, bound: &EnvelopeBound, bend: f64) -> Envelope {
        let transform = self.envelope_transform.get_or_init(|| anchor.transform.of_output());
        anchor.envelope(transform, bound.floor(bend, anchor.spectrum), edge_reach(bend, anchor.spectrum))
    }

    /// The rungs of an interval, ends included, that might have an autocorrelation at the bar in one spectrum.
    fn autocorrs(
        &self,
        context: &Context<S>,
        bound: &EnvelopeBound,
        interval: usize,
        spectrum: usize,
        scratch: &mut Scratch<S>,
    ) -> Vec<usize> {
        let envelope = |anchor: usize| &self.envelopes[&(anchor, spectrum)];
        let loudness_at = |anchor: usize| bound.loudness(envelope(anchor));
        let loudness = self.around(interval, GUARD).map(loudness_at).fold(0.0, f32::max);
        let end = |anchor: usize| (self.anchors[anchor], envelope(anchor).clone());
        let mut open = vec![(end(interval), end(interval + 1), loudness)];
        let loud_ends = (interval..=interval + 1).filter(|&anchor| loudness_at(anchor) >= 1.0);
        let mut left: Vec<_> = loud_ends.map(|anchor| self.anchors[anchor]).collect();
        while let Some((low, high, loudness)) = open.pop() {
            let bend = bend(self.ladder[high.0].1.wrapping_sub(self.ladder[low.0].1), self.fft_len);
            let (rung, is_near_bar) = (low.0.midpoint(high.0), loudness < TOO_LOUD);
            if is_near_bar && [&low, &high].iter().all(|end| bound.clears(&end.1, loudness, bend, spectrum)) {
                continue;
            }
            if is_near_bar && high.0 - low.0 >= LEAST_INTERVAL {
                let middle = self.envelope(&mut self.anchor(context, rung, spectrum, scratch), bound, bend);
                left.extend((bound.loudness(&middle) >= 1.0).then_some(rung));
                let loudness = loudness.max(bound.loudness(&middle));
                open.extend([(low, (rung, middle.clone()), loudness), ((rung, middle), high, loudness)]);
            } else {
                left.extend(low.0 + 1..high.0);
            }
        }
        left
    }
}
