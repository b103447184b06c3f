//! Screens one trial directly: its own transforms, then each of its searches.

use std::borrow::Cow;
use std::ops::Range;

use fearless_simd::prelude::*;

use super::along::{AlongTime, searches_along_time};
use super::batch::Context;
use super::lanes::{Complexes, lanes};
use super::length::Prepared;
use super::powers::{Bins, Powers, columns, row_stride};
use super::transform::{Chirp, Work};
use crate::detect::{Job, Spectra, spike};
use crate::plan::{Cell, Length};
use crate::screen::bounds::{SLACK, peak_suspect};
use crate::screen::{Bars, Suspect};

/// One thread's buffers.
pub(super) struct Scratch<S: Simd> {
    pub work: Work<S>,
    /// Each is at least a block of the longest transform so far.
    pub blocks: [Vec<Complexes<S>>; 3],
    pub table: Vec<S::f32s>,
}

impl<S: Simd> Default for Scratch<S> {
    fn default() -> Self {
        Self { work: Work::default(), blocks: Default::default(), table: Vec::new() }
    }
}

/// The first `len` elements of a buffer, which grows where it must.
pub(super) fn sized<T: Clone>(buffer: &mut Vec<T>, len: usize, fill: T) -> &mut [T] {
    buffer.resize(len.max(buffer.len()), fill);
    &mut buffer[..len]
}

pub(super) struct TrialSearch<'a, S: Simd> {
    context: &'a Context<S>,
    pub simd: S,
    pub job: &'a Job,
    pub trial: usize,
    pub prepared: &'a Prepared<S>,
    bars: &'a Bars,
}

impl<'a, S: Simd> TrialSearch<'a, S> {
    pub fn new(context: &'a Context<S>, trial: usize, bars: &'a Bars) -> Self {
        let prepared = context.prepared(context.job.plan.trials[trial].length_index);
        Self { context, simd: context.simd, job: &context.job, trial, prepared, bars }
    }

    fn length(&self) -> &Length {
        self.job.plan.length(&self.job.plan.trials[self.trial])
    }

    /// Screens some spectra of the trial: all of them, if it searches along time.
    pub fn run(&self, spectra: Range<usize>, scratch: &mut Scratch<S>) -> Vec<Suspect> {
        let (length, mut suspects) = (self.length(), Vec::new());
        if let Some(carriers) = length.carriers {
            return Vec::from_iter(self.carrier(carriers, scratch));
        }
        let (kept_rows, stride) = (searches_along_time(length), row_stride::<S>(length.fft_len));
        let rows = if kept_rows { length.spectra } else { 1 };
        let table = sized(&mut scratch.table, rows * stride, S::f32s::splat(self.simd, 0.0));
        let row_of =
            |spectrum: usize| spectrum % rows * stride..spectrum % rows * stride + columns::<S>(length.fft_len);

        if let Some(blocks) = &self.prepared.blocks {
            let (transform, rate) = (&blocks.transform, self.job.plan.chirp_rate(&self.job.plan.trials[self.trial]));
            let middle = sized(&mut scratch.blocks[0], transform.vectors(), Complexes::zero(self.simd));
            for spectrum in spectra {
                let (row, chirp) = (&mut table[row_of(spectrum)], Chirp::from(rate, spectrum * length.fft_len));
                let largest = transform.powers(blocks.block(spectrum), chirp, row, middle, &mut scratch.work);
                // Bin 0 comes first in any order, and is no spike.
                let top = if largest > row[0][0] { largest } else { spike::top_score(&transform.in_order(row), 1.0) };
                self.search_spectrum(spectrum, top, || transform.in_order(row).into(), &mut suspects);
            }
        } else {
            let mut plain = Spectra::new(self.job, self.trial);
            for (spectrum, powers) in spectra.clone().zip(plain.powers(spectra).chunks_exact(length.fft_len)) {
                for (vector, powers) in table[row_of(spectrum)].iter_mut().zip(powers.chunks(lanes::<S>())) {
                    vector.as_mut_slice()[..powers.len()].copy_from_slice(powers);
                }
                self.search_spectrum(spectrum, spike::top_score(powers, 1.0), || powers.into(), &mut suspects);
            }
        }

        if kept_rows {
            let names = self.prepared.blocks.as_ref().map_or(Bins::InOrder, |blocks| Bins::From(&blocks.transform));
            let powers = Powers { simd: self.simd, table, bins: length.fft_len, names, floors: &self.prepared.floors };
            let length_index = self.job.plan.trials[self.trial].length_index;
            AlongTime::new(self.context, length_index, self.bars, SLACK).run(&powers, self.trial, &mut suspects);
        }
        suspects
    }

    /// Looks for spikes and autocorrelations in one spectrum, given its `top` power after bin 0.
    fn search_spectrum<'p>(
        &self,
        spectrum: usize,
        top: f32,
        in_order: impl FnOnce() -> Cow<'p, [f32]>,
        suspects: &mut Vec<Suspect>,
    ) {
        let (length, analysis, mean) = (self.length(), &self.job.header.analysis, self.prepared.means[spectrum]);
        if mean <= 0.0 {
            return;
        }
        let cell = Cell::Spike { spectrum: spectrum as u32 };
        let spike = peak_suspect(self.trial, cell, top / mean, self.bars.spike, analysis.spike_thresh);
        let spike = spike.filter(|_| length.spikes);
        let is_examined = spike.as_ref().is_some_and(|spike| spike.reportable);
        suspects.extend(spike);

        let cell = Cell::Autocorr { spectrum: spectrum as u32 };
        if length.autocorrs && is_examined {
            // `detect` will have this spectrum at hand, and under interference would take its cosine transform anyway.
            suspects.push(Suspect::unscored(self.trial, cell));
        } else if length.autocorrs {
            let (squares, mean) = self.job.cosine_transform().squares(&in_order());
            let score = spike::top_score(&squares, mean);
            suspects.extend(peak_suspect(self.trial, cell, score, self.bars.autocorr, analysis.autocorr_thresh));
        }
    }
}
