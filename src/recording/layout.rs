//! How a recording is cut into overlapping bands and stretches of time. It is pure data.
//!
//! Every piece has a power of two of samples, as a work unit has. The channeliser can give a band any sample rate, so
//! the rate is chosen to make those samples last just as long as the stretch, and little is spent on padding.

use std::ops::Range;

use super::{Recording, RecordingError, Take, invalid};

/// A real work unit's sample rate and length.
const UNIT_RATE: f64 = 9765.625;
const UNIT_S: f64 = (1 << 20) as f64 / UNIT_RATE;
/// A take up to this long is one stretch. A longer one is cut into stretches of [`UNIT_S`].
const LONGEST_STRETCH_S: f64 = 1.4 * UNIT_S;
/// The share of a stretch that the next one repeats, at least: one of the longest spectra.
const STRETCH_OVERLAP: f64 = 1.0 / 8.0;
/// The fewest samples in a piece, and in a take that is searched.
const LEAST_PIECE: usize = 4096;
const LEAST_TAKE: u64 = 256;
/// The most pieces in a layout: a day at 2.4 million samples a second is 270,000.
const MAX_PIECES: usize = 10_000_000;
/// The bins at each edge of a band over which the channeliser's filter falls to nothing.
pub(super) const TAPER_BINS: usize = 104;

/// Which frequencies and drift rates matter.
#[derive(Debug, Clone, PartialEq)]
pub struct Selection {
    /// The only frequencies to search.
    pub band_hz: Option<Range<f64>>,
    pub excluded_hz: Vec<Range<f64>>,
    pub max_drift_hz_per_s: f64,
}

impl Default for Selection {
    fn default() -> Self {
        Self { band_hz: None, excluded_hz: Vec::new(), max_drift_hz_per_s: 10.0 }
    }
}

/// The bands and stretches of one take.
#[derive(Debug, Clone, PartialEq)]
pub struct Grid {
    pub take: Take,
    /// In each piece.
    pub samples: usize,
    /// Of each piece.
    pub sample_rate: f64,
    pub stretches: usize,
    /// The channeliser turns a block of this many of the recording's samples into `band_bins` of each band's.
    pub(super) block_len: usize,
    pub(super) band_bins: usize,
    /// [`TAPER_BINS`], or 0 where the one band is the recording itself.
    pub(super) taper_bins: usize,
    /// Each band's lowest bin in a block's spectrum, counted from the centre. They are multiples of 8.
    pub(super) low_bins: Vec<i64>,
    pub(super) recorded_hz: Range<f64>,
    pub(super) wanted_hz: Range<f64>,
}

/// The place of one piece in a layout.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Slot {
    pub grid: usize,
    pub stretch: usize,
    pub band: usize,
}

/// Every piece of a recording, by take, then stretch, then band.
#[derive(Debug, Clone, PartialEq)]
pub struct Layout {
    pub selection: Selection,
    pub grids: Vec<Grid>,
    /// How many takes are too short to search.
    pub short_takes: usize,
    /// How many pieces come before each grid, and then how many there are in all.
    pieces_before: Vec<usize>,
}

impl Layout {
    pub fn new(recording: &Recording, selection: Selection) -> Result<Self, RecordingError> {
        let (takes, short): (Vec<_>, Vec<_>) =
            recording.takes.iter().partition(|take| take.samples.end - take.samples.start >= LEAST_TAKE);
        let Some(first) = takes.first() else {
            return invalid(format!("it is too short to search: {LEAST_TAKE} samples with no retune are the least"));
        };
        let grids: Vec<Grid> = takes.iter().filter_map(|take| Grid::new(recording, take, &selection)).collect();
        if grids.is_empty() {
            let Range { start, end } = recording.band_hz(first);
            return invalid(format!("--band and --exclude leave nothing of it to search; it holds {start}..{end} Hz"));
        }
        let mut pieces_before = vec![0];
        grids.iter().for_each(|grid| pieces_before.push(pieces_before[pieces_before.len() - 1] + grid.pieces()));
        let layout = Self { selection, grids, short_takes: short.len(), pieces_before };
        if layout.pieces() > MAX_PIECES {
            return invalid(format!("it makes over {MAX_PIECES} pieces; check --sample-rate, or narrow --band"));
        }
        Ok(layout)
    }

    pub fn pieces(&self) -> usize {
        self.pieces_before[self.grids.len()]
    }

    /// Where the piece with this number, under [`pieces`](Self::pieces), lies.
    pub fn slot(&self, piece: usize) -> Slot {
        let grid = self.pieces_before.partition_point(|before| *before <= piece) - 1;
        let (within, bands) = (piece - self.pieces_before[grid], self.grids[grid].bands());
        Slot { grid, stretch: within / bands, band: within % bands }
    }
}

impl Grid {
    /// `None` where nothing of the take is wanted.
    fn new(recording: &Recording, take: &Take, selection: &Selection) -> Option<Self> {
        let recorded_hz = recording.band_hz(take);
        let band_hz = selection.band_hz.as_ref().unwrap_or(&recorded_hz);
        let wanted_hz = band_hz.start.max(recorded_hz.start)..band_hz.end.min(recorded_hz.end);
        let take_len = take.samples.end - take.samples.start;
        let (width_hz, take_s) = (wanted_hz.end - wanted_hz.start, recording.seconds(take_len));
        let stretch_s = if take_s <= LONGEST_STRETCH_S { take_s } else { UNIT_S };
        let swept_hz = selection.max_drift_hz_per_s * stretch_s;
        if width_hz <= 0.0 {
            return None;
        }

        let with_samples = |samples: usize| {
            let ratio = recording.sample_rate * stretch_s / samples as f64;
            let band_bins = (samples / 8).min(1 << ((f64::from(1 << 21) / ratio) as usize).max(1).ilog2());
            let band_bins = band_bins.clamp(1024, 8192);
            let block_len = 16 * quick_factor((band_bins as f64 * ratio / 16.0 - 1e-6).ceil() as usize);
            let is_whole = block_len == band_bins && width_hz >= recording.sample_rate * (1.0 - 1e-6);
            Self {
                take: take.clone(),
                samples,
                sample_rate: recording.sample_rate * band_bins as f64 / block_len as f64,
                stretches: 1,
                block_len,
                band_bins,
                taper_bins: if is_whole { 0 } else { TAPER_BINS },
                low_bins: Vec::new(),
                recorded_hz: recorded_hz.clone(),
                wanted_hz: wanted_hz.clone(),
            }
        };
        // One band is best if it is not too wide. It is never narrower than a signal's sweep, which would wrap in it.
        let unit_like = (1 << (UNIT_RATE * stretch_s).log2().round().max(0.0) as u32).max(LEAST_PIECE);
        let mut grid = std::iter::successors(Some(LEAST_PIECE), |samples| Some(2 * samples))
            .take_while(|samples| *samples <= unit_like)
            .map(with_samples)
            .find(|grid| grid.clear_hz() >= width_hz * (1.0 - 1e-6) && grid.sample_rate >= swept_hz)
            .unwrap_or_else(|| with_samples(unit_like));
        grid.place_bands(swept_hz, &selection.excluded_hz);
        if take_s > LONGEST_STRETCH_S {
            let stretch_len = grid.stretch_len() as f64;
            let later = (take_len as f64 - stretch_len) / (stretch_len * (1.0 - STRETCH_OVERLAP));
            grid.stretches += later.ceil() as usize;
        }
        Some(grid).filter(|grid| grid.bands() > 0)
    }

    /// The width of a band that is clear of its tapers, wherever rounding to 8 bins puts it.
    fn clear_hz(&self) -> f64 {
        let lost_bins = if self.taper_bins == 0 { 0 } else { 2 * self.taper_bins + 8 };
        (self.band_bins - lost_bins) as f64 * self.bin_hz()
    }

    /// Spreads the bands evenly, overlapping so that a signal's whole sweep lies in one of them.
    fn place_bands(&mut self, swept_hz: f64, excluded_hz: &[Range<f64>]) {
        let (clear_hz, Range { start, end }) = (self.clear_hz(), self.wanted_hz.clone());
        let overlap_hz = swept_hz.clamp(clear_hz / 50.0, clear_hz / 2.0);
        let beyond_first_hz = end - start - clear_hz;
        let later = (beyond_first_hz / (clear_hz - overlap_hz) - 1e-5).ceil().max(0.0) as usize;
        let middle_hz = |band: usize| match later {
            0 => (start + end) / 2.0,
            _ => start + clear_hz / 2.0 + beyond_first_hz * band as f64 / later as f64,
        };
        let is_wanted = |middle_hz: &f64| {
            let (low_hz, high_hz) = (start.max(middle_hz - clear_hz / 2.0), end.min(middle_hz + clear_hz / 2.0));
            !excluded_hz.iter().any(|excluded| excluded.start <= low_hz && high_hz <= excluded.end)
        };
        let low_bin = |middle_hz: f64| {
            8 * ((middle_hz - self.centre_hz()) / self.bin_hz() / 8.0).round() as i64 - self.band_bins as i64 / 2
        };
        self.low_bins = (0..=later).map(middle_hz).filter(is_wanted).map(low_bin).collect();
    }

    pub fn bands(&self) -> usize {
        self.low_bins.len()
    }

    pub fn pieces(&self) -> usize {
        self.bands() * self.stretches
    }

    pub fn stretch_s(&self) -> f64 {
        self.samples as f64 / self.sample_rate
    }

    pub(super) fn centre_hz(&self) -> f64 {
        self.take.centre_hz.unwrap_or(0.0)
    }

    pub(super) fn bin_hz(&self) -> f64 {
        self.sample_rate / self.band_bins as f64
    }

    /// In the recording's samples.
    fn stretch_len(&self) -> u64 {
        (self.samples / self.band_bins * self.block_len) as u64
    }

    /// The recording's sample at which a stretch starts. They are spread evenly, and the last ends with the take.
    pub fn stretch_start(&self, stretch: usize) -> u64 {
        let Range { start, end } = self.take.samples;
        let slack = u128::from((end - start).saturating_sub(self.stretch_len()));
        start + (slack * stretch as u128 / (self.stretches as u128 - 1).max(1)) as u64
    }
}

/// The first number from `least` on that keeps a transform quick. Small ones all do, and larger ones must have no
/// prime factor over 11.
fn quick_factor(least: usize) -> usize {
    let is_smooth = |number: usize| {
        let without = |rest: usize, prime: usize| {
            std::iter::successors(Some(rest), |rest| (rest % prime == 0).then(|| rest / prime)).last().unwrap_or(rest)
        };
        [2, 3, 5, 7, 11].into_iter().fold(number, without) == 1
    };
    (least.max(1)..).find(|&number| number < 512 || is_smooth(number)).unwrap_or(least)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::recording::Format;

    fn grid(datatype: &str, sample_rate: f64, samples: u64) -> Grid {
        let format = Format::parse(datatype).unwrap();
        let recording = Recording::plain(Path::new(""), format, sample_rate, 0..samples * format.sample_bytes() as u64);
        Layout::new(&recording, Selection::default()).unwrap().grids.remove(0)
    }

    #[test]
    fn a_recording_of_a_work_unit_s_shape_is_one_piece() {
        let grid = grid("cf32_le", UNIT_RATE, 1 << 20);
        assert_eq!((grid.pieces(), grid.samples, grid.sample_rate, grid.taper_bins), (1, 1 << 20, UNIT_RATE, 0));
    }

    #[test]
    fn ten_times_the_length_is_at_most_eleven_times_the_pieces() {
        for seconds in (215..900).step_by(7) {
            let [short, long] = [1, 10].map(|times| grid("ci8", 48e3, 48_000 * seconds * times));
            assert!(short.samples == long.samples && long.pieces() <= 11 * short.pieces(), "{seconds} s");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn pieces_leave_no_gap(rate_power in 1.0..7.8, length_power in 2.5..10.0, complex: bool) {
            let (sample_rate, samples) = (10f64.powf(rate_power), 10f64.powf(length_power) as u64);
            let grid = grid(if complex { "ci8" } else { "ri8" }, sample_rate, samples);
            let starts: Vec<u64> = (0..grid.stretches).map(|stretch| grid.stretch_start(stretch)).collect();
            prop_assert!(starts[0] == 0 && starts[starts.len() - 1] + grid.stretch_len() >= samples);
            prop_assert!(starts.windows(2).all(|pair| pair[1] - pair[0] <= grid.stretch_len() * 7 / 8 + 1));

            let edge_hz = |low_bin: i64, bins: usize| (low_bin + bins as i64) as f64 * grid.bin_hz();
            let mut covered_hz = grid.wanted_hz.start;
            for &low_bin in &grid.low_bins {
                prop_assert!(edge_hz(low_bin, grid.taper_bins) <= covered_hz + 1e-4 * grid.sample_rate);
                covered_hz = edge_hz(low_bin, grid.band_bins - grid.taper_bins);
            }
            prop_assert!(covered_hz + 1e-4 * grid.sample_rate >= grid.wanted_hz.end);
        }
    }
}
