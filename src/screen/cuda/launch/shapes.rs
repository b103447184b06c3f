//! Chooses the kernels for an FFT length, and shares the work out among their blocks.

use std::marker::PhantomData;

use super::{Launch, Limits, PLAIN_SHARED_BYTES};
use crate::plan::Windows;
use crate::screen::ScreenError;
use crate::screen::cuda::kernels::{self, Kernel};

const WORD_BYTES: usize = 4;
const WARP: usize = 32;
const THREADS: usize = kernels::THREADS as usize;
const VALUES: usize = kernels::VALUES as usize;
const ROW_LEN: usize = kernels::ROW_LEN as usize;
/// The samples that a block of [`THREADS`] transforms.
const TILE: usize = THREADS * VALUES;
/// How many trials a block takes its samples through. At 16, reading them is a small part of its traffic.
const TRIALS_PER_BLOCK: usize = 16;
/// About how many powers a block of the triplet search reads.
const TRIPLET_POWERS: usize = 1 << 14;
/// The most words that a block of the pulse search folds: under a millisecond for the card, and a few for `detect`.
const FOLDED_WORDS: usize = 1 << 24;
/// The most blocks that fold one trial in one launch, which keeps it far below a display's watchdog.
const FOLD_BLOCKS: usize = 4096;
const LONG_FOLD_BLOCKS: usize = 512;

/// The kernels that take one length from samples to powers.
#[derive(Debug)]
pub enum TransformLaunch {
    Tiny(Launch<kernels::TransformTiny>),
    Short(Launch<kernels::TransformShort>),
    Of8192(Launch<kernels::Transform8192>),
    Of16384(Launch<kernels::Transform16384>),
    TwoPasses(Launch<kernels::TransformColumns>, Launch<kernels::TransformRows>),
    /// The second pass starts the cosine transform too.
    WithCosine(Launch<kernels::TransformColumns>, Launch<kernels::TransformRowsCosine>),
}

/// The kernel that ends a cosine transform.
#[derive(Debug)]
pub enum CosineLaunch {
    Tiny(Launch<kernels::CosineTiny>),
    Short(Launch<kernels::CosineShort>),
    Columns(Launch<kernels::CosineColumns>),
}

#[derive(Debug)]
pub enum FoldLaunch {
    Shared(Launch<kernels::FindPulses>),
    /// With the words of workspace that it needs.
    Long(Launch<kernels::FindPulsesLong>, usize),
}

/// How a block of the pulse search lays out its memory, and which periods it takes.
#[derive(Debug, Clone, Copy)]
pub struct FoldLayout {
    /// Pairs of bins.
    pub columns: usize,
    pub stride: usize,
    pub scratch: usize,
    pub families_per_part: usize,
    pub parts: usize,
}

/// What decides every launch of one FFT length.
#[derive(Debug, Clone, Copy)]
pub struct Shapes {
    pub samples: usize,
    pub fft_len: usize,
    /// The most trials in a launch.
    pub batch: usize,
    pub limits: Limits,
}

/// The largest power of two that is no more than `value`, or else 1.
fn power_of_two_within(value: usize) -> usize {
    1 << value.max(1).ilog2()
}

impl Shapes {
    fn spectra(&self) -> usize {
        self.samples / self.fft_len
    }

    /// A launch of all of a trial's blocks at once.
    fn unchecked<K>(&self, blocks: usize, shared_words: usize) -> Launch<K> {
        Launch {
            blocks,
            blocks_at_once: blocks,
            trials_at_once: self.batch,
            trials_per_block: 1,
            shared_bytes: shared_words * WORD_BYTES,
            kernel: PhantomData,
        }
    }

    fn launch<K: Kernel>(&self, blocks: usize, shared_words: usize) -> Result<Launch<K>, ScreenError> {
        self.unchecked(blocks, shared_words).checked(&self.limits)
    }

    /// A launch of `fft.cuh`. Blocks of any size trade their values through the shared memory of one usual tile.
    fn fft<K: Kernel>(&self, blocks: usize) -> Result<Launch<K>, ScreenError> {
        self.launch(blocks, 2 * THREADS * (VALUES + 1))
    }

    /// A launch of `fft.cuh` whose blocks take a tile each.
    fn tiles<K: Kernel>(&self) -> Result<Launch<K>, ScreenError> {
        if self.fft_len < VALUES {
            return self.launch(self.spectra().div_ceil(K::THREADS), 0);
        }
        self.fft(self.samples.div_ceil(K::THREADS * VALUES))
    }

    fn held_tiles<K: Kernel>(&self) -> Result<Launch<K>, ScreenError> {
        self.tiles().map(|launch| Launch { trials_per_block: TRIALS_PER_BLOCK, ..launch })
    }

    pub fn transform(&self, autocorrs: bool) -> Result<TransformLaunch, ScreenError> {
        Ok(match self.fft_len {
            ..VALUES => TransformLaunch::Tiny(self.held_tiles()?),
            VALUES..=TILE => TransformLaunch::Short(self.held_tiles()?),
            _ if autocorrs => TransformLaunch::WithCosine(self.held_tiles()?, self.fft(self.samples / (2 * TILE))?),
            8192 => TransformLaunch::Of8192(self.held_tiles()?),
            16384 => TransformLaunch::Of16384(self.tiles()?),
            _ => TransformLaunch::TwoPasses(self.held_tiles()?, self.tiles()?),
        })
    }

    pub fn cosine(&self) -> Result<CosineLaunch, ScreenError> {
        Ok(match self.fft_len {
            ..VALUES => CosineLaunch::Tiny(self.tiles()?),
            VALUES..=TILE => CosineLaunch::Short(self.tiles()?),
            _ => {
                let frequencies_per_tile = TILE / (self.fft_len / (2 * ROW_LEN));
                CosineLaunch::Columns(self.fft(self.spectra() * (ROW_LEN + 1).div_ceil(frequencies_per_tile))?)
            }
        })
    }

    /// A thread for each spectrum.
    pub fn peaks<K: Kernel<Arguments = kernels::PeakSearch>>(&self) -> Result<Launch<K>, ScreenError> {
        self.launch(self.spectra().div_ceil(K::THREADS), 0)
    }

    /// A thread for each bin.
    pub fn carriers(&self) -> Result<Launch<kernels::FindCarriers>, ScreenError> {
        self.launch(self.fft_len.div_ceil(THREADS), 0)
    }

    /// The Gaussian search, and the bins in a block. Short lengths have long sums and few bins, so theirs take fewer.
    pub fn gaussians(
        &self,
        profile_len: usize,
        table_len: usize,
    ) -> Result<(Launch<kernels::FindGaussians>, usize), ScreenError> {
        let rows = profile_len + 2;
        let room = power_of_two_within((PLAIN_SHARED_BYTES / WORD_BYTES).saturating_sub(table_len) / rows);
        let bins = (self.fft_len / WARP).min(kernels::GAUSSIAN_THREADS as usize).min(room).max(8);
        Ok((self.launch(self.fft_len / bins, bins * rows + table_len)?, bins))
    }

    /// The triplet search, and the bins in a block.
    pub fn triplets(&self, windows: &Windows) -> Result<(Launch<kernels::FindTriplets>, usize), ScreenError> {
        let bins = power_of_two_within(TRIPLET_POWERS / windows.len).min(THREADS).min(self.fft_len);
        Ok((self.launch(self.fft_len / bins * windows.count(), 2 * THREADS + kernels::MAX_HIGHS as usize)?, bins))
    }

    /// The pulse search, for this many families of periods and folds to a period.
    pub fn pulses(
        &self,
        windows: &Windows,
        families: usize,
        depth: usize,
    ) -> Result<(FoldLaunch, FoldLayout), ScreenError> {
        const WARPS: usize = THREADS / WARP;
        let layout_for = |columns: usize| {
            let slots = WARP.div_ceil(columns);
            // An odd multiple of the lanes that share a column puts each lane in a bank of its own.
            let stride = ((windows.len + kernels::WINDOW_OVERRUN as usize).div_ceil(slots) | 1) * slots;
            // A family's first folds, end to end, are no longer than its span, which is at most 4/5 of the window.
            let stored = (windows.len * 4 / 5) >> kernels::REGISTER_HALVINGS;
            let scratch = if depth > kernels::REGISTER_HALVINGS as usize + 1 { stored * columns.min(WARP) } else { 0 };
            // A family reads about twice the window.
            let families_per_part = (FOLDED_WORDS / (2 * windows.len * columns)).max(1).next_multiple_of(WARPS);
            FoldLayout { columns, stride, scratch, families_per_part, parts: families.div_ceil(families_per_part) }
        };
        let words = |layout: &FoldLayout| layout.columns * layout.stride + WARPS * layout.scratch;
        let fits = |layout: &FoldLayout, bytes: usize| (THREADS + words(layout)) * WORD_BYTES <= bytes;
        // The more columns, the fewer lanes idle at a fold's end. Take as many as leave room for a second block.
        let (room, pairs) = (PLAIN_SHARED_BYTES.max(self.limits.shared_bytes / 2), self.fft_len / 2);
        let mut layouts = (0..=THREADS.min(pairs).ilog2()).rev().map(|log_columns| layout_for(1 << log_columns));
        let layout = layouts.find(|layout| fits(layout, room)).unwrap_or_else(|| layout_for(1));

        let blocks = pairs / layout.columns * windows.count() * layout.parts;
        let launch = if fits(&layout, self.limits.window_bytes) {
            let launch = self.unchecked(blocks, THREADS + words(&layout));
            FoldLaunch::Shared(Launch { blocks_at_once: blocks.min(FOLD_BLOCKS), ..launch }.checked(&self.limits)?)
        } else {
            // The workspace is no larger than the stored powers, unless one block needs more.
            let blocks_at_once = (self.batch * self.samples / words(&layout)).clamp(1, LONG_FOLD_BLOCKS).min(blocks);
            let launch = Launch { blocks_at_once, trials_at_once: 1, ..self.unchecked(blocks, THREADS) };
            FoldLaunch::Long(launch.checked(&self.limits)?, blocks_at_once * words(&layout))
        };
        Ok((launch, layout))
    }
}
