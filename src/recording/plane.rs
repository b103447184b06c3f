//! A piece as cells of time and frequency, in which its noise is levelled and parts of it are erased.
//!
//! Frames overlap by half, under a window whose squares add up to 1, so the samples can be rebuilt from the cells.
//! An erased cell is rebuilt as fresh noise of the usual power. The searches therefore need no masks: whatever the
//! receiver's filters, zeros or interference, they are handed white noise of power 1 with the signals left in it.

use std::f64::consts::{FRAC_PI_2, PI};
use std::ops::Range;

use num_complex::Complex32;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use rustfft::FftPlanner;

use super::channeliser::SILENCE_RUN;
use super::{Piece, Track, floor};

/// About how long a frame lasts, where the piece is long enough for [`LEAST_FRAMES`] of them.
const FRAME_S: f64 = 0.85;
const LEAST_FRAMES: usize = 64;

/// The cells of one piece. Noise has a mean power of 1 in each.
pub struct Plane {
    pub sample_rate: f64,
    /// The frequency of bin 0.
    pub low_hz: f64,
    /// The middle of frame 0, from the recording's first sample.
    pub start_s: f64,
    /// The frequencies around the recording's 0 Hz in which a steady signal is the receiver's own.
    dc_hz: Range<f64>,
    pub(super) bins: usize,
    /// Indexed by frame, then bin.
    pub(super) cells: Vec<Complex32>,
    pub(super) erased: Vec<bool>,
}

impl Plane {
    /// Levels a piece's noise, and erases what is not to be searched.
    pub fn new(piece: Piece) -> Self {
        let Piece { samples, sample_rate, low_hz, start_s, sound_hz, unwanted_hz, dc_hz, silent } = piece;
        let most_bins = 2 * samples.len() / LEAST_FRAMES;
        let bins = (1 << (FRAME_S * sample_rate).log2().round() as u32).clamp(128, most_bins.max(128));
        let cells = analyse(&samples, bins);
        let erased = vec![true; cells.len()];
        let mut plane = Self { sample_rate, low_hz, start_s, dc_hz: dc_hz..dc_hz, bins, erased, cells };

        // Frame 0 straddles the piece's two ends.
        let runs_a_hop = bins / 2 / SILENCE_RUN;
        let is_live = |frame: &usize| {
            let runs = &silent[(frame - 1) * runs_a_hop..(frame + 1) * runs_a_hop];
            4 * runs.iter().filter(|silent| **silent).count() < runs.len()
        };
        let live_frames: Vec<usize> = (1..plane.frames()).filter(is_live).collect();
        let sound_bins = plane.bins_within(&sound_hz);
        floor::level(&mut plane, &live_frames, sound_bins);
        plane.dc_hz = plane.erase_dc(dc_hz);
        unwanted_hz.iter().for_each(|unwanted| plane.erase_with_side_lobes(plane.bins_within(unwanted)));
        plane
    }

    /// Erases some bins, and as far beyond them as anything strong inside would still show.
    fn erase_with_side_lobes(&mut self, bins: Range<usize>) {
        /// No signal is strong enough to show further than this.
        const FURTHEST: usize = 64;
        let inner = bins.start + FURTHEST..bins.end.saturating_sub(FURTHEST);
        let near_edges: Vec<usize> = bins.clone().filter(|bin| !inner.contains(bin)).collect();
        for frame in 0..self.frames() {
            let mut wide = bins.clone();
            for &bin in &near_edges {
                let power = self.power(frame, bin as isize).map_or(0.0, f64::from);
                let reach = (1..FURTHEST).take_while(|&far| power > 20.0 && power * side_lobe(far) > 0.03).count();
                wide = wide.start.min(bin.saturating_sub(reach))..wide.end.max(self.bins.min(bin + reach + 1));
            }
            self.erase(frame, wide);
        }
    }

    pub fn frames(&self) -> usize {
        self.cells.len() / self.bins
    }

    pub fn bin_hz(&self) -> f64 {
        self.sample_rate / self.bins as f64
    }

    /// The time from one frame to the next.
    pub fn hop_s(&self) -> f64 {
        self.bins as f64 / 2.0 / self.sample_rate
    }

    /// Whether every cell is erased.
    pub fn is_blank(&self) -> bool {
        !self.erased.contains(&false)
    }

    /// Whether a track stays at the recording's 0 Hz, where receivers make a signal of their own.
    pub fn is_dc(&self, track: &Track) -> bool {
        [track.start_s, track.end_s].iter().all(|&time_s| self.dc_hz.contains(&track.hz_at(time_s)))
    }

    fn bins_within(&self, range_hz: &Range<f64>) -> Range<usize> {
        let bin = |hz: f64| (((hz - self.low_hz) / self.bin_hz()).ceil() as usize).min(self.bins);
        bin(range_hz.start)..bin(range_hz.end)
    }

    /// A cell's power, or `None` where it is erased or outside the band.
    pub fn power(&self, frame: usize, bin: isize) -> Option<f32> {
        let cell = frame * self.bins + usize::try_from(bin).ok().filter(|bin| *bin < self.bins)?;
        (!self.erased[cell]).then(|| self.cells[cell].norm_sqr())
    }

    pub(super) fn erase(&mut self, frame: usize, bins: Range<usize>) {
        self.erased[frame * self.bins..][bins].fill(true);
    }

    /// The samples, turning as a work unit's do: a tone exp(-2 pi i f t) lies at `low_hz` + f. The seed picks the noise
    /// that stands in for erased cells.
    pub fn unit_samples(&self, seed: u64) -> Vec<Complex32> {
        let (bins, hop) = (self.bins, self.bins / 2);
        let fft = FftPlanner::new().plan_fft_inverse(bins);
        let (mut frame, mut scratch) =
            (vec![Complex32::ZERO; bins], vec![Complex32::ZERO; fft.get_inplace_scratch_len()]);
        let window = window(bins, (hop as f64).sqrt() / bins as f64);
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut samples = vec![Complex32::ZERO; self.cells.len() / 2];
        for (index, (cells, erased)) in self.cells.chunks(bins).zip(self.erased.chunks(bins)).enumerate() {
            frame.copy_from_slice(cells);
            // There are two cells for each sample, so independent cells need a power of 2 to give samples of power 1.
            for (value, _) in frame.iter_mut().zip(erased).filter(|(_, erased)| **erased) {
                *value = Complex32::new(random.sample(StandardNormal), random.sample(StandardNormal));
            }
            fft.process_with_scratch(&mut frame, &mut scratch);
            for (half, start) in halves(index, hop, samples.len()) {
                let weighted = frame[half.clone()].iter().zip(&window[half]);
                samples[start..]
                    .iter_mut()
                    .zip(weighted)
                    .for_each(|(sum, (value, weight))| *sum += value.conj() * weight);
            }
        }
        samples
    }
}

/// The two halves of a frame, each with the sample at which it starts.
fn halves(frame: usize, hop: usize, samples: usize) -> [(Range<usize>, usize); 2] {
    [(0..hop, (frame * hop + samples - hop) % samples), (hop..2 * hop, frame * hop)]
}

/// The Vorbis window, whose side lobes fall by 18 dB an octave.
pub(crate) fn window(len: usize, scale: f64) -> Vec<f32> {
    let weight = |at: usize| libm::sin(FRAC_PI_2 * libm::sin(PI * (at as f64 + 0.5) / len as f64).powi(2));
    (0..len).map(|at| (scale * weight(at)) as f32).collect()
}

/// About the highest that the [`window`]'s side lobes are, as a share of the peak's power, this many bins from it.
pub(super) fn side_lobe(bins: usize) -> f64 {
    0.05 * (2.0 / bins as f64).powi(6)
}

fn analyse(samples: &[Complex32], bins: usize) -> Vec<Complex32> {
    let fft = FftPlanner::new().plan_fft_forward(bins);
    let mut scratch = vec![Complex32::ZERO; fft.get_inplace_scratch_len()];
    // Floats may be of any size, and their powers must neither overflow nor vanish.
    let parts: &[f32] = bytemuck::cast_slice(samples);
    let largest = f32::from_bits(parts.iter().fold(0, |most, part| part.abs().to_bits().max(most)));
    let window = window(bins, 1.0 / f64::from(largest.max(1e-30)));
    let mut cells = Vec::with_capacity(2 * samples.len());
    for frame in 0..2 * samples.len() / bins {
        for (half, start) in halves(frame, bins / 2, samples.len()) {
            cells.extend(samples[start..].iter().zip(&window[half]).map(|(sample, weight)| sample * weight));
        }
        fft.process_with_scratch(&mut cells[frame * bins..], &mut scratch);
    }
    cells
}
