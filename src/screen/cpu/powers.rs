//! A trial's powers, as the searches along time read them.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::lanes::{lanes, prefetch, set_lanes};
use super::transform::Transform;
use crate::screen::bounds::FAINT;

/// How many tracks are searched side by side. Four vectors of f32 make one of bytes.
pub(super) const STRIP: usize = 4;

/// A table with a row for each spectrum. A column is a vector of bins.
pub(super) struct Powers<'a, S: Simd> {
    pub simd: S,
    pub table: &'a [S::f32s],
    pub fft_len: usize,
    /// What ordered the bins; `None` where they are in their natural order.
    pub transform: Option<&'a Transform<S>>,
    /// Each spectrum's mean power.
    pub means: &'a [f32],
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
    /// The sum of a bin's powers under which it is [`FAINT`].
    pub faint_below: f32,
}

impl<S: Simd> Powers<'_, S> {
    pub fn bin(&self, column: usize, lane: usize) -> u32 {
        self.transform.map_or(column * lanes::<S>() + lane, |transform| transform.bin(column, lane)) as u32
    }

    /// Every column over each of these runs of spectra, a strip at a time. The last strip is filled with dead tracks.
    pub fn strips(&self, windows: impl Iterator<Item = Range<usize>>) -> impl Iterator<Item = [Track; STRIP]> {
        let stride = row_stride::<S>(self.fft_len);
        let all_lanes = u64::MAX >> (64 - lanes::<S>().min(self.fft_len));
        let mut tracks = windows.enumerate().flat_map(move |(window, span)| {
            let faint_below = FAINT * self.means[span.clone()].iter().sum::<f32>();
            (0..columns::<S>(self.fft_len)).map(move |column| {
                let live = all_lanes & !u64::from(column == 0);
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

    /// A strip's powers in the spectrum `offset` after its tracks' starts.
    #[inline(always)]
    pub fn row(&self, strip: &[Track; STRIP], offset: usize) -> [S::f32s; STRIP] {
        let [a, b, c, d] = strip;
        // Rows are too far apart for the processor to foresee, so ask for the next strip's part of this one.
        for ahead in 1..=STRIP {
            prefetch(self.table, d.start + offset * row_stride::<S>(self.fft_len) + ahead);
        }
        [self.at(a, offset), self.at(b, offset), self.at(c, offset), self.at(d, offset)]
    }

    #[inline(always)]
    pub fn at(&self, track: &Track, offset: usize) -> S::f32s {
        self.table[track.start + offset * row_stride::<S>(self.fft_len)]
    }

    /// One bin's power in `len` spectra.
    pub fn series(&self, track: &Track, lane: usize, len: usize) -> Vec<f32> {
        let rows = self.table[track.start..].iter().step_by(row_stride::<S>(self.fft_len));
        rows.take(len).map(|powers| powers[lane]).collect()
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
