//! A trial's powers, as the searches along time read them.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::lanes::{lanes, prefetch, set_lanes};
use super::transform::Transform;

/// How many tracks are searched side by side. Four vectors of f32 make one of bytes.
pub(super) const STRIP: usize = 4;

/// A table with a row for each spectrum. A column is a vector of bins.
pub(super) struct Powers<'a, S: Simd> {
    pub simd: S,
    pub table: &'a [S::f32s],
    /// How many bins a row holds.
    pub bins: usize,
    pub names: Bins<'a, S>,
    pub floors: &'a Floors,
}

/// Which bins a table holds.
pub(super) enum Bins<'a, S: Simd> {
    /// All of them, in their natural order.
    InOrder,
    /// All of them, as this transform leaves them.
    From(&'a Transform<S>),
    /// Some of them, with no way to tell bin 0 from the rest. Their numbers mean nothing.
    Unnamed,
}

/// For each spectrum, the mean power under which a bin is *faint*: its sums may be off by more than their table's
/// error allows, so its cells are always suspects.
pub(super) struct Floors {
    sums_before: Vec<f64>,
}

impl Floors {
    pub fn new(floors: impl Iterator<Item = f32>) -> Self {
        let sums = floors.scan(0.0, |sum, floor| {
            *sum += f64::from(floor);
            Some(*sum)
        });
        Self { sums_before: std::iter::once(0.0).chain(sums).collect() }
    }

    fn sum(&self, spectra: &Range<usize>) -> f32 {
        (self.sums_before[spectra.end] - self.sums_before[spectra.start]) as f32
    }
}

/// The vectors of bins in one spectrum.
pub(super) fn columns<S: Simd>(fft_len: usize) -> usize {
    fft_len.div_ceil(lanes::<S>())
}

/// From one row to the next. Long rows are padded, so that a column does not fall in one set of the cache.
pub(super) fn row_stride<S: Simd>(fft_len: usize) -> usize {
    let columns = columns::<S>(fft_len);
    if columns > 2 * STRIP { columns + STRIP } else { columns }
}

/// One column, from the start of one window on.
#[derive(Clone, Copy)]
pub(super) struct Track {
    pub column: usize,
    pub window: usize,
    /// The index in the table of its first vector.
    pub start: usize,
    /// A bit for each lane that is searched: not bin 0, and not padding.
    pub live: u64,
    /// The sum of a bin's powers under which it is [faint](Floors).
    pub faint_below: f32,
}

impl<S: Simd> Powers<'_, S> {
    pub fn bin(&self, column: usize, lane: usize) -> u32 {
        match self.names {
            Bins::From(transform) => transform.bin(column, lane) as u32,
            Bins::InOrder | Bins::Unnamed => (column * lanes::<S>() + lane) as u32,
        }
    }

    /// Every column over each of these runs of spectra, a strip at a time. The last strip is filled with dead tracks.
    pub fn strips(&self, windows: impl Iterator<Item = Range<usize>>) -> impl Iterator<Item = [Track; STRIP]> {
        let stride = row_stride::<S>(self.bins);
        let all_lanes = u64::MAX >> (64 - lanes::<S>().min(self.bins));
        let mut tracks = windows.enumerate().flat_map(move |(window, span)| {
            let faint_below = self.floors.sum(&span);
            (0..columns::<S>(self.bins)).map(move |column| {
                let live = all_lanes & !u64::from(column == 0 && !matches!(self.names, Bins::Unnamed));
                Track { column, window, start: span.start * stride + column, live, faint_below }
            })
        });
        std::iter::from_fn(move || {
            let first = tracks.next()?;
            let mut strip = [Track { live: 0, ..first }; STRIP];
            strip[0] = first;
            strip[1..].iter_mut().zip(&mut tracks).for_each(|(slot, track)| *slot = track);
            Some(strip)
        })
    }

    /// A strip's powers in `len` spectra, from its tracks' starts on.
    #[inline(always)]
    pub fn rows(&self, strip: &[Track; STRIP], len: usize) -> Rows<'_, S> {
        let (stride, [a, b, c, d]) = (row_stride::<S>(self.bins), strip);
        let from = |track: &Track| &self.table[track.start..][..(len - 1) * stride + 1];
        // A part of the bins is small enough to be in the cache.
        Rows { tracks: [from(a), from(b), from(c), from(d)], stride, is_far: !matches!(self.names, Bins::Unnamed) }
    }

    /// One bin's power in `len` spectra.
    pub fn series(&self, track: &Track, lane: usize, len: usize) -> Vec<f32> {
        let rows = self.table[track.start..].iter().step_by(row_stride::<S>(self.bins));
        rows.take(len).map(|powers| powers[lane]).collect()
    }
}

pub(super) struct Rows<'a, S: Simd> {
    tracks: [&'a [S::f32s]; STRIP],
    stride: usize,
    is_far: bool,
}

impl<S: Simd> Rows<'_, S> {
    /// The strip's powers in one spectrum, for the first pass over them.
    #[inline(always)]
    pub fn row(&self, offset: usize) -> [S::f32s; STRIP] {
        // Rows are too far apart for the processor to foresee, so ask for the next strip's part of this one.
        if self.is_far {
            for ahead in 1..STRIP + 1 {
                prefetch(self.tracks[STRIP - 1], offset * self.stride + ahead);
            }
        }
        [self.at(0, offset), self.at(1, offset), self.at(2, offset), self.at(3, offset)]
    }

    #[inline(always)]
    pub fn at(&self, slot: usize, offset: usize) -> S::f32s {
        self.tracks[slot][offset * self.stride]
    }
}

impl Track {
    /// Takes the bins with no usable power out of `live`, given each bin's sum. It gives the lanes of the faint ones.
    #[inline(always)]
    pub fn drop_faint<S: Simd>(&mut self, sums: S::f32s) -> impl Iterator<Item = usize> + use<S> {
        let unusable = sums.simd_le(self.faint_below).to_bitmask() & self.live;
        self.live &= !unusable;
        // Spectra with no power at all have none for `detect` either.
        set_lanes(if self.faint_below > 0.0 { unusable } else { 0 })
    }
}
