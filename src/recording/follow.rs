//! Follows a hit through the plane, to learn where its signal starts and ends and how wide it is, and erases it.
//!
//! A strong signal hits at nearly every drift rate and length. Once it is erased those hits are gone, so it makes one
//! row, costs no more time, and hides nothing but what lies right under it.

use std::f64::consts::TAU;
use std::ops::{Range, RangeInclusive};

use num_complex::Complex64;

use super::floor::{MEDIAN_HZ, median};
use super::plane::side_lobe;
use super::{Hit, Plane, Trace, Track};
use crate::result::Kind;

/// How much a mean of n cells of noise varies, times the root of n. Neighbouring cells overlap, so it is over 1.
const SCATTER: f64 = 1.2;

/// A straight path over a run of frames, in bins.
#[derive(Clone)]
struct Path<'a> {
    plane: &'a Plane,
    frames: Range<usize>,
    at_frame_0: f64,
    slope: f64,
}

/// The power over the noise's, at one offset from a path.
#[derive(Clone, Copy)]
struct Column {
    mean: f64,
    /// It is raised by a signal's own skirt, and not by another that crosses.
    median: f64,
    /// What the mean must exceed not to be chance.
    chance: f64,
}

/// A signal's cross-section, in bins from its path.
struct Section {
    core: RangeInclusive<isize>,
    reach: RangeInclusive<isize>,
    /// The power over the noise's at the peak, and summed over the reach.
    peak: f64,
    total: f64,
}

impl<'a> Path<'a> {
    /// It covers every frame that overlaps the track.
    fn of(plane: &'a Plane, track: &Track) -> Self {
        let frame = |time_s: f64| (time_s - plane.start_s) / plane.hop_s();
        let end = ((frame(track.end_s) - 1e-6).ceil() as usize + 1).min(plane.frames());
        Self {
            plane,
            frames: ((frame(track.start_s) + 1e-6) as usize).min(end - 1)..end,
            at_frame_0: (track.hz_at(plane.start_s) - plane.low_hz) / plane.bin_hz(),
            slope: track.drift_hz_per_s * plane.hop_s() / plane.bin_hz(),
        }
    }

    fn track(&self, times_s: Range<f64>) -> Track {
        let plane = self.plane;
        let start_hz = plane.low_hz + self.position((times_s.start - plane.start_s) / plane.hop_s()) * plane.bin_hz();
        let drift_hz_per_s = self.slope * plane.bin_hz() / plane.hop_s();
        Track { start_s: times_s.start, end_s: times_s.end, start_hz, drift_hz_per_s }
    }

    /// From the middle of its first frame to the middle of its last. Frame 0, which is always erased, counts with
    /// either end of the piece.
    fn times_s(&self) -> Range<f64> {
        let first = if self.frames.start <= 1 { 0 } else { self.frames.start };
        let last = if self.frames.end == self.plane.frames() { self.frames.end } else { self.frames.end - 1 };
        let time_s = |frame: usize| self.plane.start_s + frame as f64 * self.plane.hop_s();
        time_s(first)..time_s(last)
    }

    fn position(&self, frame: f64) -> f64 {
        self.at_frame_0 + self.slope * frame
    }

    fn bin(&self, frame: usize) -> isize {
        self.position(frame as f64).round() as isize
    }

    fn middle(&self) -> f64 {
        (self.frames.start + self.frames.end - 1) as f64 / 2.0
    }

    /// Moves its middle by `shift` bins, and adds `tilt` to its slope.
    fn adjust(&mut self, shift: f64, tilt: f64) {
        self.at_frame_0 += shift - tilt * self.middle();
        self.slope += tilt;
    }

    /// The bins each side that a hit of this resolution covers, with the smear of its drift.
    fn half_width(&self, hit: &Hit) -> isize {
        ((hit.resolution_hz / self.plane.bin_hz() / 2.0).ceil() + self.slope.abs() / 2.0) as isize
    }

    /// The mean power over the noise's in some cells of one frame. `None` where all are erased.
    fn excess(&self, frame: usize, offsets: &RangeInclusive<isize>) -> Option<f64> {
        let powers = offsets.clone().filter_map(|offset| self.plane.power(frame, self.bin(frame) + offset));
        let (sum, count) = powers.fold((0.0, 0.0), |(sum, count), power| (sum + f64::from(power), count + 1.0));
        (count > 0.0).then(|| sum / count - 1.0)
    }

    /// The frames with cells that are not erased, each with its excess.
    fn series(&self, offsets: &RangeInclusive<isize>) -> Vec<(usize, f64)> {
        self.frames.clone().filter_map(|frame| Some((frame, self.excess(frame, offsets)?))).collect()
    }

    fn column(&self, offset: isize) -> Option<Column> {
        let cells = self.frames.clone().filter_map(|frame| self.plane.power(frame, self.bin(frame) + offset));
        let mut powers: Vec<f32> = cells.collect();
        let count = Some(powers.len() as f64).filter(|count| *count > 0.0)?;
        Some(Column {
            mean: powers.iter().copied().map(f64::from).sum::<f64>() / count - 1.0,
            median: f64::from(median(&mut powers)) / std::f64::consts::LN_2 - 1.0,
            chance: 3.0 * SCATTER / count.sqrt(),
        })
    }

    fn is_mostly_erased(&self, offset: isize) -> bool {
        2 * self.series(&(offset..=offset)).len() < self.frames.len()
    }

    /// A track that leaves a band at one edge comes back at the other. This is the part that holds the signal.
    fn unwrapped(&self, offsets: &RangeInclusive<isize>) -> Option<Self> {
        let lap = |frame: &usize| self.bin(*frame).div_euclid(self.plane.bins as isize);
        let frames: Vec<usize> = self.frames.clone().collect();
        let parts = frames.chunk_by(|one, next| lap(one) == lap(next)).filter_map(|frames| {
            let at_frame_0 = self.at_frame_0 - (lap(&frames[0]) * self.plane.bins as isize) as f64;
            let part = Self { frames: frames[0]..frames[frames.len() - 1] + 1, at_frame_0, ..*self };
            let excess = part.series(offsets).into_iter().map(|(_, excess)| excess).reduce(|sum, more| sum + more)?;
            Some((excess, part))
        });
        parts.max_by(|one, other| one.0.total_cmp(&other.0)).map(|(_, part)| part)
    }

    /// The frames, among those of `whole`, in which the signal is present.
    fn extent(&self, whole: &Range<usize>, offsets: &RangeInclusive<isize>) -> Option<Range<usize>> {
        let mean = |part: &[(usize, f64)]| part.iter().map(|(_, excess)| excess).sum::<f64>() / part.len() as f64;
        let level = mean(&self.series(offsets));
        let toll = (level / 2.0).min(0.5).max(level / 20.0);
        let series = Self { frames: whole.clone(), ..*self }.series(offsets);
        // The run whose excess, less a toll for each frame, has the largest sum.
        let (mut best, mut best_sum, mut start, mut sum) = (0..series.len(), 0.0, 0, 0.0);
        for (at, (_, excess)) in series.iter().enumerate() {
            sum += excess - toll;
            if sum <= 0.0 {
                (start, sum) = (at + 1, 0.0);
            } else if sum > best_sum {
                (best, best_sum) = (start..at + 1, sum);
            }
        }
        // A weak signal's best run starts and ends by chance, so an end is cut off only where it is clearly emptier.
        let scatter = SCATTER * SCATTER / (offsets.clone().count() as f64).sqrt();
        let is_emptier = |end: &[(usize, f64)]| {
            let error = scatter * (1.0 / end.len() as f64 + 1.0 / best.len() as f64).sqrt();
            mean(&series[best.clone()]) - mean(end) > 5.0 * error
        };
        let first = if is_emptier(&series[..best.start]) { &series[best.start] } else { series.first()? };
        let last = if is_emptier(&series[best.end..]) { &series[best.end - 1] } else { series.last()? };
        Some(first.0..last.0 + 1)
    }

    /// Walks out from the `half` bins each side, until the power sinks into the noise or climbs to another signal.
    fn section(&self, half: isize) -> Section {
        let mut columns: Vec<_> =
            (-half..=half).filter_map(|offset| Some((offset, self.column(offset)?.mean))).collect();
        let mut peak = columns.iter().map(|(_, mean)| *mean).fold(0.0, f64::max);
        let [lowest, highest] = [-1, 1].map(|side: isize| {
            let (mut valley, mut valley_mean) = (half, peak);
            let mut distance = half;
            while let Some(Column { mean, median, chance }) = self.column(side * (distance + 1)) {
                // The nulls between side lobes are no valleys.
                let lobes = peak * side_lobe(distance.unsigned_abs() + 1);
                if mean <= chance.max(peak / 10.0) && median <= (1.4 * chance).max(0.5) && lobes <= 1.0 {
                    break;
                }
                if valley_mean < peak / 4.0 && mean > 3.0 * (valley_mean.max(0.0) + lobes) + chance {
                    return side * valley;
                }
                distance += 1;
                columns.push((side * distance, mean));
                peak = peak.max(mean);
                if mean < valley_mean || mean > peak / 4.0 {
                    (valley, valley_mean) = (distance, mean);
                }
            }
            // A skirt goes on under the noise, and the further the wider it is.
            side * (distance + 1 + distance / 4)
        });
        columns.retain(|(offset, _)| (lowest..=highest).contains(offset));
        let core = || columns.iter().filter(|(_, mean)| *mean >= peak / 4.0).map(|(offset, _)| *offset);
        Section {
            core: core().min().unwrap_or(0)..=core().max().unwrap_or(0),
            reach: lowest..=highest,
            peak,
            total: columns.iter().map(|(_, mean)| mean).sum(),
        }
    }

    /// Moves the path onto the middle of the power near it, by least squares.
    fn centre(&mut self, offsets: &RangeInclusive<isize>, may_tilt: bool) {
        let mut fit = LineFit::default();
        for frame in self.frames.clone() {
            for bin in offsets.clone().map(|offset| self.bin(frame) + offset) {
                let excess = self.plane.power(frame, bin).map_or(0.0, |power| f64::from(power) - 1.0);
                fit.add(frame as f64 - self.middle(), bin as f64 - self.position(frame as f64), excess);
            }
        }
        let most = offsets.clone().count() as f64;
        let (shift, tilt) = fit.line(if may_tilt { most / self.frames.len() as f64 } else { 0.0 });
        self.adjust(shift.clamp(-most, most), tilt);
    }

    /// Where the signal keeps its phase, corrects the path by how that phase runs ahead from frame to frame. This is
    /// as exact as the longest spectra would be.
    fn lock(&mut self) {
        let stilled = |frame: usize| {
            let (bin, time) = (self.bin(frame), frame as f64);
            self.plane.power(frame, bin)?;
            let cell = self.plane.cells[frame * self.plane.bins + bin as usize];
            // A bin turns by half a circle from a frame's start to its middle, and again to the next frame's.
            let turns = (self.position(time / 2.0) * time + bin as f64) / 2.0;
            let (sin, cos) = libm::sincos(-TAU * turns.fract());
            Some(Complex64::new(cell.re.into(), cell.im.into()) * Complex64::new(cos, sin))
        };
        let (mut fit, mut sum, mut size) = (LineFit::default(), Complex64::ZERO, 0.0);
        for frame in self.frames.start + 1..self.frames.end {
            if let Some(step) = stilled(frame).zip(stilled(frame - 1)).map(|(now, before)| now * before.conj()) {
                let ahead_bins = 2.0 * libm::atan2(step.im, step.re) / TAU;
                fit.add(frame as f64 - 0.5 - self.middle(), ahead_bins, 1.0);
                (sum, size) = (sum + step, size + step.norm_sqr().sqrt());
            }
        }
        if sum.re > 0.85 * size {
            let (shift, tilt) = fit.line(1.0 / self.frames.len() as f64);
            self.adjust(shift, tilt);
        }
    }

    /// The cells within some offsets of it, as a run of bins in each frame.
    fn cells(&self, offsets: RangeInclusive<isize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let within = |bin: isize| bin.clamp(0, self.plane.bins as isize) as usize;
        self.frames.clone().map(move |frame| {
            (frame, within(self.bin(frame) + offsets.start())..within(self.bin(frame) + offsets.end() + 1))
        })
    }
}

/// The weighted sums for a straight line through some points.
#[derive(Default)]
struct LineFit {
    weight: f64,
    x: f64,
    y: f64,
    xx: f64,
    xy: f64,
}

impl LineFit {
    fn add(&mut self, x: f64, y: f64, weight: f64) {
        self.weight += weight;
        self.x += weight * x;
        self.y += weight * y;
        self.xx += weight * x * x;
        self.xy += weight * x * y;
    }

    /// Its height at 0, and its slope, which is at most `steepest` either way.
    fn line(&self, steepest: f64) -> (f64, f64) {
        let spread = self.xx * self.weight - self.x * self.x;
        if self.weight <= 0.0 || spread <= 0.0 {
            return (0.0, 0.0);
        }
        let slope = ((self.xy * self.weight - self.x * self.y) / spread).clamp(-steepest, steepest);
        ((self.y - slope * self.x) / self.weight, slope)
    }
}

impl Plane {
    /// Takes hits from the rarest down, and follows and erases each whose track crosses no rarer one's. The others are
    /// the same signals at a wrong drift rate, or will be met again in the next round.
    pub fn peel(&mut self, hits: &[Hit]) -> Vec<Trace> {
        let (mut crossed, mut traces) = (vec![false; self.cells.len()], Vec::new());
        for hit in hits {
            let path = Path::of(self, &hit.track);
            let half = path.half_width(hit);
            let mut is_crossed = false;
            for frame in path.frames.clone() {
                for bin in (-half..=half).map(|offset| (path.bin(frame) + offset).rem_euclid(self.bins as isize)) {
                    is_crossed |= std::mem::replace(&mut crossed[frame * self.bins + bin as usize], true);
                }
            }
            if let Some(trace) = if is_crossed { None } else { self.follow(hit) } {
                for (frame, bins) in self.cells_of(&trace) {
                    crossed[frame * self.bins..][bins].fill(true);
                }
                self.erase_trace(&trace);
                traces.push(trace);
            }
        }
        traces
    }

    /// `None` where the hit lies wholly in erased cells, and so was made by the noise that stands in for them.
    fn follow(&self, hit: &Hit) -> Option<Trace> {
        let seen = Path::of(self, &hit.track);
        let half = seen.half_width(hit);
        let mut path = seen.unwrapped(&(-half..=half))?;
        let (whole, is_carrier) = (path.frames.clone(), hit.kind == Kind::Carrier);
        // Longer spectra than a frame have placed the signal better than frames could.
        let is_coarse = hit.resolution_hz >= self.bin_hz();
        let mut offsets = -half..=half;
        for _ in 0..3 {
            if is_carrier {
                path.frames = path.extent(&whole, &offsets).unwrap_or(path.frames);
            }
            let Section { core, peak, .. } = path.section(half);
            offsets = (core.start() - 1).min(-half)..=(core.end() + 1).max(half);
            if is_coarse && peak > 0.5 {
                path.centre(&offsets, is_carrier && path.frames.len() >= 8);
            }
        }
        if is_coarse && is_carrier && path.frames.len() >= 8 {
            path.lock();
        }

        let Section { core, reach, total, .. } = path.section(half);
        let (covered_s, Track { start_s, end_s, .. }) = (path.times_s(), hit.track);
        let times_s = if is_carrier || path.frames != seen.frames { covered_s } else { start_s..end_s };
        // The search's own measure is the better one for a signal too weak to show in frames.
        let searched_hz = f64::from(hit.power - 1.0) * hit.resolution_hz;
        let is_summed = is_carrier || hit.kind == Kind::Spike;
        let framed_hz = total
            * self.bin_hz()
            * (path.frames.len() as f64 * self.hop_s() / (times_s.end - times_s.start).max(self.hop_s()));
        let is_cut = [core.start() - 1, core.end() + 1].iter().any(|&offset| path.is_mostly_erased(offset));
        let width_hz = core.count() as f64 * self.bin_hz();
        Some(Trace {
            hit: *hit,
            doubt_hz: if is_cut || !is_carrier { width_hz / 2.0 + self.bin_hz() } else { 0.0 },
            track: path.track(times_s),
            reach_hz: *reach.start() as f64 * self.bin_hz()..*reach.end() as f64 * self.bin_hz(),
            width_hz,
            strength_hz: if is_summed { framed_hz.max(searched_hz) } else { framed_hz },
        })
    }

    /// An autocorrelation is an echo of the whole band, so there is nothing to follow or erase. `None` where its
    /// ripple is so broad that it is only what the levelling left of the floor.
    pub fn echo(&self, hit: &Hit) -> Option<Trace> {
        let track = Track { start_hz: self.low_hz + self.sample_rate / 2.0, ..hit.track };
        let width_hz = self.sample_rate;
        let trace = Trace { hit: *hit, track, reach_hz: 0.0..0.0, width_hz, doubt_hz: 0.0, strength_hz: 0.0 };
        (hit.repeat_s? * MEDIAN_HZ > 1.0).then_some(trace)
    }

    fn cells_of(&self, trace: &Trace) -> Vec<(usize, Range<usize>)> {
        let [lowest, highest] =
            [trace.reach_hz.start, trace.reach_hz.end].map(|hz| (hz / self.bin_hz()).round() as isize);
        Path::of(self, &trace.track).cells(lowest..=highest).collect()
    }

    pub fn erase_trace(&mut self, trace: &Trace) {
        self.cells_of(trace).into_iter().for_each(|(frame, bins)| self.erase(frame, bins));
    }

    /// Erases the receiver's DC spike, if it shows, with its skirts. Gives the frequencies in which a steady signal
    /// is taken for it.
    pub(super) fn erase_dc(&mut self, dc_hz: f64) -> Range<f64> {
        let end_s = self.start_s + self.frames() as f64 * self.hop_s();
        let path = Path::of(self, &Track { start_s: self.start_s, end_s, start_hz: dc_hz, drift_hz_per_s: 0.0 });
        let height = |offset: isize| path.column(offset).map_or(0.0, |column| column.median);
        let mut reach_hz = (1.0 / (end_s - self.start_s)).max(1.0);
        if height(0) > 1.0 && height(0) > height(-2).max(height(2)) {
            let falls_to = |side: isize| {
                let is_skirt = |at: &isize| (0.5..2.0 * height(side * (at - 1))).contains(&height(side * at));
                (2..).take_while(is_skirt).last().unwrap_or(1)
            };
            // Skirts are alike on both sides, and a signal that passes by is not.
            let reach = falls_to(-1).min(falls_to(1)) * 5 / 4 + 1;
            reach_hz = (reach + 1) as f64 * self.bin_hz();
            let cells: Vec<_> = path.cells(-reach..=reach).collect();
            cells.into_iter().for_each(|(frame, bins)| self.erase(frame, bins));
        }
        dc_hz - reach_hz..dc_hz + reach_hz
    }
}
