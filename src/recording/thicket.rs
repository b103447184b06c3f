//! Folds a thicket of faint traces into one.
//!
//! A monitor's comb of lines, or a modem's many tones, would otherwise make a row for every line.

use super::Trace;
use crate::result::Kind;

/// A thicket has at least this many traces, each within this many of the plane's bins of the next.
const LEAST_TRACES: usize = 4;
const GAP_BINS: f64 = 32.0;
/// A rarer trace than this always keeps its own row.
const FAINT_RARITY: f64 = 100.0;

/// The traces of one piece, rarest first, with each thicket's rarest standing for it, as wide as all of it.
pub fn fold_thickets(traces: Vec<Trace>, bin_hz: f64) -> Vec<Trace> {
    let is_faint = |trace: &Trace| trace.hit.rarity < FAINT_RARITY && trace.hit.kind != Kind::Autocorr;
    let (mut faint, mut kept): (Vec<_>, Vec<_>) = traces.into_iter().partition(is_faint);
    let are_close = |one: &Trace, other: &Trace| {
        let (one, other) = (&one.track, &other.track);
        let shared_s = [one.start_s.max(other.start_s), one.end_s.min(other.end_s)];
        let is_near = |time_s: &f64| (one.hz_at(*time_s) - other.hz_at(*time_s)).abs() <= GAP_BINS * bin_hz;
        shared_s[0] < shared_s[1] && shared_s.iter().all(is_near)
    };
    faint.sort_by(|one, other| one.hit.rarity.total_cmp(&other.hit.rarity));
    while let Some(rarest) = faint.pop() {
        let (mut group, mut grown) = (vec![rarest], 0);
        while grown < group.len() {
            let close: Vec<Trace> = faint.extract_if(.., |trace| are_close(&group[grown], trace)).collect();
            group.extend(close);
            grown += 1;
        }
        if group.len() >= LEAST_TRACES {
            let offsets_hz = group.iter().map(|trace| trace.track.start_hz - group[0].track.hz_at(trace.track.start_s));
            let (lowest, highest) = offsets_hz.fold((0.0, 0.0), |(low, high), hz| (hz.min(low), hz.max(high)));
            group.truncate(1);
            let trace = &mut group[0];
            trace.reach_hz = lowest + trace.reach_hz.start..highest + trace.reach_hz.end;
            trace.width_hz += highest - lowest;
        }
        kept.append(&mut group);
    }
    kept.sort_by(|one, other| other.hit.rarity.total_cmp(&one.hit.rarity));
    kept
}
