//! Joins the traces of one signal: from neighbouring bands, from stretch after stretch, and along a curve.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Trace, Track};
use crate::result::Kind;

/// A signal may fade for as long as it has been seen to last, within these limits, and still be the same.
const GAP_S: std::ops::RangeInclusive<f64> = 2.0..=120.0;

/// One signal, over the whole recording.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Found {
    /// The trace of its rarest hit.
    pub best: Trace,
    /// Its earliest and its latest trace.
    ends: [Trace; 2],
    /// The traces that a later one might still join.
    recent: Vec<Trace>,
}

impl Found {
    /// The straight line from where it starts to where it ends.
    pub fn track(&self) -> Track {
        let (best, [first, last]) = (&self.best.track, &self.ends);
        // A trace that barely outlasts the best one has no say, and one that is in doubt says only how long it lasts.
        let end = |trace: &Trace, time_s: f64, best_s: f64| {
            let (own_hz, best_hz) = (trace.track.hz_at(time_s), best.hz_at(time_s));
            let agrees = trace.doubt_hz > 0.0 && (own_hz - best_hz).abs() <= trace.doubt_hz + self.best.reach_hz.end;
            match (time_s - best_s).abs() > best.duration_s() / 8.0 {
                true => (time_s, if agrees { best_hz } else { own_hz }),
                false => (best_s, best.hz_at(best_s)),
            }
        };
        let (start_s, start_hz) = end(first, first.track.start_s, best.start_s);
        let (end_s, end_hz) = end(last, last.track.end_s, best.end_s);
        if (start_s, end_s) == (best.start_s, best.end_s) {
            return *best;
        }
        Track { start_s, end_s, start_hz, drift_hz_per_s: (end_hz - start_hz) / (end_s - start_s) }
    }

    fn times_s(&self) -> Range<f64> {
        self.ends[0].track.start_s..self.ends[1].track.end_s
    }

    fn absorb(&mut self, other: Self) {
        let (own_s, other_s, [first, last]) = (self.times_s(), other.times_s(), other.ends);
        if other.best.hit.rarity > self.best.hit.rarity {
            self.best = other.best;
        }
        if other_s.start < own_s.start {
            self.ends[0] = first;
        }
        if other_s.end > own_s.end {
            self.ends[1] = last;
        }
        self.recent.extend(other.recent);
    }

    /// Two signals that are on the air together are two, even if some wide burst touches both.
    fn could_be(&self, other: &Self) -> bool {
        let [one, two] = [self, other].map(Self::times_s);
        let shared_s = one.end.min(two.end) - one.start.max(two.start);
        shared_s < (one.end - one.start).min(two.end - two.start) / 2.0 || are_one(&self.best, &other.best)
    }
}

/// The signals so far. It keeps one entry for each, however many traces come.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Joiner {
    open: Vec<Found>,
    closed: Vec<Found>,
}

impl Joiner {
    pub fn add(&mut self, trace: Trace) {
        let touches = |found: &mut Found| found.recent.iter().any(|recent| are_one(recent, &trace));
        let mut touched: Vec<Found> = self.open.extract_if(.., touches).collect();
        touched.sort_by(|one, other| other.best.hit.rarity.total_cmp(&one.best.hit.rarity));
        let new = Found { ends: [trace.clone(), trace.clone()], recent: vec![trace.clone()], best: trace };
        let mut touched = touched.into_iter();
        let Some(mut found) = touched.next() else { return self.open.push(new) };
        // A strong trace may show that weaker ones, from the edge of another band, were all parts of it.
        let is_strongest = new.best.hit.rarity > found.best.hit.rarity;
        for other in touched {
            if is_strongest || found.could_be(&other) { found.absorb(other) } else { self.open.push(other) }
        }
        found.absorb(new);
        self.open.push(found);
    }

    /// Notes that no trace to come starts before this time.
    pub fn advance(&mut self, time_s: f64) {
        for found in &mut self.open {
            found.recent.retain(|trace| trace.track.end_s + GAP_S.end() >= time_s);
        }
        self.closed.extend(self.open.extract_if(.., |found| found.recent.is_empty()));
    }

    /// Every signal, the rarest first.
    pub fn found(&self) -> Vec<&Found> {
        let mut found: Vec<&Found> = self.closed.iter().chain(&self.open).collect();
        found.sort_by(|one, other| other.best.hit.rarity.total_cmp(&one.best.hit.rarity));
        found
    }
}

/// Whether two traces are of the same signal. Tracks that merely cross are not.
fn are_one(one: &Trace, other: &Trace) -> bool {
    let (strong, weak) = if one.hit.rarity >= other.hit.rarity { (one, other) } else { (other, one) };
    let (strong_track, weak_track) = (&strong.track, &weak.track);
    let (from_s, to_s) = (strong_track.start_s.max(weak_track.start_s), strong_track.end_s.min(weak_track.end_s));
    let longest_s = strong_track.duration_s().max(weak_track.duration_s());
    if from_s - to_s > longest_s.clamp(*GAP_S.start(), *GAP_S.end()) {
        return false;
    }
    if [strong, weak].iter().any(|trace| trace.hit.kind == Kind::Autocorr) {
        // An echo has no frequency. Short delays mostly come from one thing, a band that is not quite level.
        let delays = strong.hit.repeat_s.zip(weak.hit.repeat_s).filter(|_| strong.hit.kind == weak.hit.kind);
        return delays.is_some_and(|(one, other)| (one - other).abs() <= 0.05 + one / 50.0);
    }

    let is_near = |time_s: f64, reaches: f64| {
        let offset_hz = (weak_track.hz_at(time_s) - strong_track.hz_at(time_s)) / reaches;
        (strong.reach_hz.start - weak.doubt_hz..=strong.reach_hz.end + weak.doubt_hz).contains(&offset_hz)
    };
    let runs_beside =
        |from_s: f64, to_s: f64| is_near(from_s.midpoint(to_s), 1.0) && is_near(from_s, 1.5) && is_near(to_s, 1.5);
    if from_s >= to_s {
        // The longer track has the surer drift, so it is the one that is carried over the gap.
        let shorter = if weak_track.duration_s() < longest_s { weak_track } else { strong_track };
        return is_near(if shorter.start_s == from_s { from_s } else { to_s }, 1.0);
    }
    let outlasts = weak_track.start_s < from_s && to_s < weak_track.end_s && 2.0 * (to_s - from_s) < longest_s;
    if outlasts {
        return runs_beside(weak_track.start_s, weak_track.end_s);
    }
    // What is left of a curve, once a straight track is erased, starts or ends at that track's side.
    let leaves_it = |time_s: f64| strong_track.start_s < time_s && time_s < strong_track.end_s && is_near(time_s, 1.0);
    runs_beside(from_s, to_s) || leaves_it(weak_track.start_s) || leaves_it(weak_track.end_s)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recording::Hit;

    fn trace(times_s: Range<f64>, start_hz: f64, drift_hz_per_s: f64, rarity: f64) -> Trace {
        let track = Track { start_s: times_s.start, end_s: times_s.end, start_hz, drift_hz_per_s };
        let hit =
            Hit { kind: Kind::Carrier, track, resolution_hz: 2.4, power: 2.0, threshold: 1.5, rarity, repeat_s: None };
        Trace { hit, track, reach_hz: -3.0..3.0, width_hz: 2.0, doubt_hz: 0.0, strength_hz: 1.0 }
    }

    fn joined(traces: impl IntoIterator<Item = Trace>) -> Vec<Track> {
        let mut joiner = Joiner::default();
        traces.into_iter().for_each(|trace| joiner.add(trace));
        joiner.found().iter().map(|found| found.track()).collect()
    }

    #[test]
    fn a_carrier_is_one_signal_through_every_stretch_and_keeps_few_traces() {
        let mut joiner = Joiner::default();
        for start_s in (0..100).map(|stretch| 90.0 * f64::from(stretch)) {
            joiner.advance(start_s);
            joiner.add(trace(start_s..start_s + 100.0, 2.0 * start_s, 2.0, 50.0 + start_s % 7.0));
        }
        let [found] = joiner.found()[..] else { panic!("{joiner:?}") };
        assert_eq!(found.track(), Track { start_s: 0.0, end_s: 9010.0, start_hz: 0.0, drift_hz_per_s: 2.0 });
        assert!(found.recent.len() <= 3);
    }

    #[test]
    fn tracks_that_cross_stay_apart() {
        assert_eq!(joined([trace(0.0..100.0, 0.0, 0.0, 1e6), trace(0.0..100.0, -50.0, 1.0, 30.0)]).len(), 2);
        assert_eq!(joined([trace(49.0..51.0, 0.0, 0.0, 1e6), trace(0.0..100.0, -50.0, 1.0, 30.0)]).len(), 2);
    }

    #[test]
    fn a_trace_joins_those_before_and_after_it_but_not_two_neighbours() {
        let parts = [0.0..10.0, 40.0..50.0, 10.0..40.0].map(|times_s| trace(times_s, 0.0, 0.0, 50.0));
        assert_eq!(joined(parts).len(), 1);
        let burst = Trace { doubt_hz: 20.0, ..trace(5.0..6.0, 7.0, 0.0, 30.0) };
        assert_eq!(joined([trace(0.0..100.0, 0.0, 0.0, 90.0), trace(0.0..100.0, 14.0, 0.0, 80.0), burst]).len(), 2);
    }
}
