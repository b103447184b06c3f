//! Streams a recording into the pieces of its layout, by overlap-save.
//!
//! Each block of the recording is transformed once. A band is a run of that spectrum's bins, tapered at its edges and
//! transformed back; a sixteenth at each end of the result has wrapped around, and is dropped. Blocks advance by
//! seven eighths and bands start at multiples of 8 bins, so a band's phase runs on from block to block by itself.
//!
//! A stretch of a wide recording is gigabytes, so the spectra of one pass over it wait in a temporary file.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use num_complex::Complex32;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustfft::FftPlanner;
use tempfile::SpooledTempFile;

use super::floor::median;
use super::reader::{LEAST_SILENCE, is_silent};
use super::{Grid, Layout, Reader, Recording, RecordingError, Slot};

/// The most bands that one pass over a stretch serves. Their spectra take up to 3 GiB.
const BANDS_A_PASS: usize = 320;
/// A pass's spectra stay in memory up to this size.
const SPOOL_BYTES: usize = 32 << 20;
/// The least noise in one hertz, as a share of the band's power and of the whole recording's. No receiver is so quiet,
/// but a computed tone is, and its rounding errors and side lobes would be thousands of signals.
const LEAST_NOISE: [f32; 2] = [1e-9, 1e-13];
/// Silence is noted for each run of this many of a piece's samples.
pub(super) const SILENCE_RUN: usize = 32;

/// One band of one stretch.
#[derive(Debug, Clone)]
pub struct Piece {
    /// A tone exp(+2 pi i f t), with f from 0 to the sample rate, lies at `low_hz` + f.
    pub samples: Vec<Complex32>,
    pub sample_rate: f64,
    pub low_hz: f64,
    /// From the recording's first sample.
    pub start_s: f64,
    /// The frequencies that hold the recording as it was: no taper, and nothing from beyond its edges.
    pub(super) sound_hz: Range<f64>,
    /// The frequencies that are not to be searched.
    pub(super) unwanted_hz: Vec<Range<f64>>,
    /// Where the recording's 0 Hz lies.
    pub(super) dc_hz: f64,
    /// Whether each [`SILENCE_RUN`] is digital silence, or lies past the take's end.
    pub(super) silent: Vec<bool>,
}

/// The spectra of one stretch, for a run of bands.
struct Pass {
    /// Its first band.
    slot: Slot,
    bands: Range<usize>,
    /// The bins that are kept of each block.
    bins: Range<i64>,
    /// Indexed by block, then bin.
    spectra: SpooledTempFile,
    silent: Vec<bool>,
    /// The recording's mean power in each block.
    powers: Vec<f32>,
}

/// Gives the pieces of a recording. Taken in order, they cost about one reading of it.
pub struct Channeliser<'a> {
    recording: &'a Recording,
    layout: &'a Layout,
    reader: Reader<'a>,
    spill_folder: PathBuf,
    pass: Option<Pass>,
}

impl<'a> Channeliser<'a> {
    /// What does not fit in memory goes to a nameless file in `spill_folder`.
    pub fn new(recording: &'a Recording, layout: &'a Layout, spill_folder: &Path) -> Result<Self, RecordingError> {
        let reader = Reader::new(recording)?;
        Ok(Self { recording, layout, reader, spill_folder: spill_folder.to_owned(), pass: None })
    }

    pub fn piece(&mut self, slot: Slot) -> Result<Piece, RecordingError> {
        let serves =
            |pass: &Pass| pass.slot == Slot { band: pass.slot.band, ..slot } && pass.bands.contains(&slot.band);
        let mut pass = match self.pass.take().filter(serves) {
            Some(pass) => pass,
            None => self.read_pass(slot)?,
        };
        let grid = &self.layout.grids[slot.grid];
        let samples = pass.band(grid, slot.band).map_err(|cause| self.spill_error(cause))?;
        let low_hz = grid.centre_hz() + grid.low_bins[slot.band] as f64 * grid.bin_hz();
        let taper_hz = grid.taper_bins as f64 * grid.bin_hz();
        let outside = [f64::NEG_INFINITY..grid.wanted_hz.start, grid.wanted_hz.end..f64::INFINITY];
        let piece = Piece {
            samples,
            sample_rate: grid.sample_rate,
            low_hz,
            start_s: self.recording.seconds(grid.stretch_start(slot.stretch)),
            sound_hz: grid.recorded_hz.start.max(low_hz + taper_hz)
                ..grid.recorded_hz.end.min(low_hz + grid.sample_rate - taper_hz),
            unwanted_hz: [&outside[..], &self.layout.selection.excluded_hz].concat(),
            dc_hz: grid.centre_hz(),
            silent: pass.silent.clone(),
        };
        self.pass = Some(pass);
        Ok(piece)
    }

    fn spill_error(&self, cause: io::Error) -> RecordingError {
        RecordingError::Spill { folder: self.spill_folder.clone(), cause }
    }

    fn read_pass(&mut self, slot: Slot) -> Result<Pass, RecordingError> {
        let grid = &self.layout.grids[slot.grid];
        let (low_bin, band_bins, block_len) = (grid.low_bins[slot.band], grid.band_bins, grid.block_len);
        let within_reach = |low: &i64| low - low_bin < (BANDS_A_PASS * band_bins * 7 / 8) as i64;
        let bands = slot.band..grid.low_bins.partition_point(within_reach);
        let bins = low_bin..grid.low_bins[bands.end - 1] + band_bins as i64;
        let spectra = tempfile::spooled_tempfile_in(SPOOL_BYTES, &self.spill_folder);
        let mut pass = Pass { slot, bands, bins, spectra, silent: Vec::new(), powers: Vec::new() };

        let fft = FftPlanner::new().plan_fft_forward(block_len);
        let (mut block, mut scratch) =
            (vec![Complex32::ZERO; block_len], vec![Complex32::ZERO; fft.get_inplace_scratch_len()]);
        let (guard, runs) = (block_len / 16, kept(band_bins).len() / SILENCE_RUN);
        for index in 0..grid.samples.div_ceil(kept(band_bins).len()) {
            let first = grid.stretch_start(slot.stretch) as i64 + (index * 14 * guard) as i64 - guard as i64;
            self.reader.read(first, &grid.take.samples, &mut block)?;
            pass.silent.extend((0..runs).map(|run| {
                let [start, end] =
                    [run, run + 1].map(|run| guard + (run as u64 * 14 * guard as u64 / runs as u64) as usize);
                is_silent(&block[start..end.max(start + LEAST_SILENCE).min(block_len)])
            }));
            pass.powers.push(rough_power(&block));
            fft.process_with_scratch(&mut block, &mut scratch);
            // The spectrum is a circle, and a band at the recording's edge goes on around it.
            let mut bin = pass.bins.start;
            while bin < pass.bins.end {
                let from = bin.rem_euclid(block_len as i64) as usize;
                let run = &block[from..block_len.min(from + (pass.bins.end - bin) as usize)];
                pass.spectra.write_all(bytemuck::cast_slice(run)).map_err(|cause| self.spill_error(cause))?;
                bin += run.len() as i64;
            }
        }
        Ok(pass)
    }
}

/// The samples of a band's block that have not wrapped around.
fn kept(band_bins: usize) -> Range<usize> {
    band_bins / 16..band_bins - band_bins / 16
}

impl Pass {
    fn band(&mut self, grid: &Grid, band: usize) -> io::Result<Vec<Complex32>> {
        let fft = FftPlanner::new().plan_fft_inverse(grid.band_bins);
        let mut scratch = vec![Complex32::ZERO; fft.get_inplace_scratch_len()];
        let gains = gains(grid);
        let mut block = vec![Complex32::ZERO; grid.band_bins];
        let mut samples = Vec::with_capacity(grid.samples + grid.band_bins);
        let mut bin = grid.low_bins[band] - self.bins.start;
        while samples.len() < grid.samples {
            self.spectra.seek(SeekFrom::Start(bin as u64 * size_of::<Complex32>() as u64))?;
            self.spectra.read_exact(bytemuck::cast_slice_mut(&mut block))?;
            block.iter_mut().zip(&gains).for_each(|(value, gain)| *value *= gain);
            fft.process_with_scratch(&mut block, &mut scratch);
            samples.extend_from_slice(&block[kept(grid.band_bins)]);
            bin += self.bins.end - self.bins.start;
        }
        samples.truncate(grid.samples);

        let own_power = median(&mut samples.chunks(grid.band_bins).map(rough_power).collect::<Vec<_>>());
        let noise_per_hz = (LEAST_NOISE[0] * own_power).max(LEAST_NOISE[1] * median(&mut self.powers));
        dither(&mut samples, noise_per_hz * grid.sample_rate as f32, band as u64);
        Ok(samples)
    }
}

/// The mean power of one sample in seven.
fn rough_power(samples: &[Complex32]) -> f32 {
    samples.iter().step_by(7).map(Complex32::norm_sqr).sum::<f32>() / samples.len().div_ceil(7) as f32
}

/// Adds even noise of this power. Its stream is not the one that stands in for erased cells.
fn dither(samples: &mut [Complex32], power: f32, seed: u64) {
    let (mut random, mut parts) = (ChaCha8Rng::seed_from_u64(!seed), [0i8; 1024]);
    let step = (1.5 * power).sqrt() / 128.0;
    for run in bytemuck::cast_slice_mut::<_, f32>(samples).chunks_mut(parts.len()) {
        random.fill(&mut parts);
        run.iter_mut().zip(parts).for_each(|(part, noise)| *part += (f32::from(noise) + 0.5) * step);
    }
}

/// The filter. Its edges are error functions, whose response in time is a Gaussian that has fallen by 80 dB at the
/// end of the dropped sixteenth.
fn gains(grid: &Grid) -> Vec<f32> {
    let gain = |bin: usize| {
        let from_edge = bin.min(grid.band_bins - 1 - bin);
        let taper = || libm::erfc(6.6 * (0.5 - from_edge as f64 / grid.taper_bins as f64)) / 2.0;
        (if from_edge < grid.taper_bins { taper() } else { 1.0 } / grid.block_len as f64) as f32
    };
    (0..grid.band_bins).map(gain).collect()
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use num_complex::Complex64;

    use super::*;
    use crate::recording::{Overrides, Selection};

    #[test]
    fn a_tone_comes_out_of_every_band_that_holds_it_at_its_frequency_and_size() {
        let (folder, sample_rate) = (tempfile::tempdir().unwrap(), 48_000.0);
        let path = folder.path().join("tone.cf32");
        for tone_hz in [-23_990.0, -5_432.1, 0.3, 11_111.0, 23_990.0] {
            let tone = (0..300_000).map(|at| Complex64::cis(TAU * tone_hz * f64::from(at) / sample_rate));
            let tone: Vec<_> = tone.map(|value| Complex32::new(value.re as f32, value.im as f32)).collect();
            std::fs::write(&path, bytemuck::cast_slice(&tone)).unwrap();
            let recording =
                Recording::open(&path, Overrides { sample_rate: Some(sample_rate), centre_hz: None }).unwrap();
            let layout = Layout::new(&recording, Selection::default()).unwrap();
            let mut channeliser = Channeliser::new(&recording, &layout, folder.path()).unwrap();
            let pieces = (0..layout.pieces()).map(|piece| channeliser.piece(layout.slot(piece)).unwrap());
            let holding: Vec<Piece> = pieces.filter(|piece| piece.sound_hz.contains(&tone_hz)).collect();
            assert!(!holding.is_empty(), "{tone_hz} Hz");
            for piece in holding {
                let stilled = |at: usize| {
                    let turn = Complex64::cis(-TAU * (tone_hz - piece.low_hz) * at as f64 / piece.sample_rate);
                    turn * Complex64::new(piece.samples[at].re.into(), piece.samples[at].im.into())
                };
                // A mean over a run of samples is free of most of the dither.
                let mean = |first: usize| (first..first + 1000).map(stilled).sum::<Complex64>() / 1000.0;
                let first = mean(1000);
                let worst = (2..60).map(|run| (mean(1000 * run) - first).norm()).fold(0.0, f64::max);
                assert!((first.norm() - 1.0).abs() < 5e-4 && worst < 5e-4, "{tone_hz} Hz: {first}, {worst}");
            }
        }
    }
}
