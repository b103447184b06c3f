//! One block at one anchor: its spectrum at every half bin, and what that says of the drift rates around it.

use fearless_simd::prelude::*;
use num_complex::Complex32;

use crate::detect::turn;
use crate::screen::bounds::shared_autocorr::{BANDS, Envelope};
use crate::screen::bounds::shared_spike::{TAPS, spike_limit, spike_weights};
use crate::screen::cpu::lanes::{Complexes, lanes, set_lanes, vectorized};
use crate::screen::cpu::length::Prepared;
use crate::screen::cpu::transform::{Chirp, Transform, Work};
use crate::screen::cpu::trial::{Scratch, sized};

/// With more than one strong bin in this many, following them up costs more than the direct path.
const CROWDED: usize = 16;
/// The whole bins in one weighted sum, each with the half bin above it.
const PAIRS: usize = TAPS / 2;

pub(super) struct Anchor<'a, S: Simd> {
    simd: S,
    pub transform: &'a Transform<S>,
    pub spectrum: usize,
    rate: u64,
    mean: f32,
    /// The spectrum at whole bins, and half a bin above them.
    halves: [&'a mut [Complexes<S>]; 2],
    spare: &'a mut Vec<Complexes<S>>,
    sizes: &'a mut Vec<S::f32s>,
    work: &'a mut Work<S>,
}

impl<'a, S: Simd> Anchor<'a, S> {
    pub fn new(simd: S, prepared: &'a Prepared<S>, rate: u64, spectrum: usize, scratch: &'a mut Scratch<S>) -> Self {
        let blocks = prepared.blocks.as_ref().expect("only long lengths share");
        let (transform, Scratch { work, blocks: [whole, half, spare], table: sizes }) = (&blocks.transform, scratch);
        let halves = [whole, half].map(|buffer| sized(buffer, transform.vectors(), Complexes::zero(simd)));
        let chirp = Chirp::from(rate, spectrum * transform.len());
        transform.spectrum(blocks.block(spectrum), chirp, halves[0], work);
        transform.spectrum(blocks.block(spectrum), chirp.between_bins(transform.len()), halves[1], work);
        Self { simd, transform, spectrum, rate, mean: prepared.means[spectrum], halves, spare, sizes, work }
    }

    /// The spectrum at a half bin. They wrap around.
    fn value(&self, half_bin: usize) -> Complex32 {
        self.transform.value(self.halves[half_bin % 2], half_bin / 2)
    }

    /// Which of these trials, given with their chirp rates, might have a spike at the bar.
    pub fn spikes(&mut self, trials: &[(usize, u64)], bar: f32) -> Vec<usize> {
        let (simd, fft_len) = (self.simd, self.transform.len());
        let weights: Vec<_> = trials
            .iter()
            .map(|(_, rate)| spike_weights(rate.wrapping_sub(self.rate), fft_len, self.spectrum))
            .collect();
        let size = |weights: &[Complex32; TAPS]| weights.iter().map(|weight| weight.norm_sqr().sqrt()).sum();
        let gain = weights.iter().map(size).fold(1.0, f32::max);
        let limit = spike_limit(bar, fft_len).powi(2) * self.mean;
        let strong = self.pairs_over(limit / (gain * gain));
        if strong.len() > fft_len / CROWDED {
            return trials.iter().map(|(trial, _)| *trial).collect();
        }

        // One trial in each lane. The sizes of the weights and of the half bins bound a sum, and are far cheaper to
        // gather than the half bins themselves.
        let mut found = Vec::new();
        for (trials, weights) in trials.chunks(lanes::<S>()).zip(weights.chunks(lanes::<S>())) {
            let weights: [Complexes<S>; TAPS] = std::array::from_fn(|tap| {
                Complexes::from_fn(simd, |lane| weights.get(lane).map_or(Complex32::ZERO, |all| all[tap]))
            });
            let over = vectorized!(simd, {
                let mut gains = [S::f32s::splat(simd, 0.0); PAIRS];
                for (tap, weight) in weights.iter().enumerate() {
                    gains[tap / 2] += weight.power().sqrt();
                }
                let mut over = 0;
                for &pair in &strong {
                    let mut places = [(0, 0); 2 * PAIRS - 1];
                    let mut sizes = [0.0; 2 * PAIRS - 1];
                    for (offset, (place, size)) in places.iter_mut().zip(&mut sizes).enumerate() {
                        *place = self.transform.locate((pair + offset).wrapping_sub(PAIRS - 1));
                        *size = self.sizes[place.0][place.1];
                    }
                    if bounds_over::<S>(&gains, &sizes, limit.sqrt()) {
                        let mut near = [[Complex32::ZERO; 2]; 2 * PAIRS - 1];
                        for (near, (vector, lane)) in near.iter_mut().zip(places) {
                            *near = [self.halves[0][vector].lane(lane), self.halves[1][vector].lane(lane)];
                        }
                        over |= sums_over(simd, &weights, near.as_flattened(), limit);
                    }
                }
                over
            });
            found.extend(set_lanes(over).map(|lane| trials[lane].0));
        }
        found
    }

    /// The bins at which, or half a bin above which, the power is over this. It keeps the greater size of each such pair.
    fn pairs_over(&mut self, power: f32) -> Vec<usize> {
        let mut masks = vec![0; self.halves[0].len()];
        let sizes = sized(self.sizes, masks.len(), S::f32s::splat(self.simd, 0.0));
        vectorized!(self.simd, {
            let pairs = self.halves[0].iter().zip(&*self.halves[1]);
            for ((mask, size), (whole, half)) in masks.iter_mut().zip(sizes).zip(pairs) {
                let greater = whole.power().max(half.power());
                (*mask, *size) = (greater.simd_gt(power).to_bitmask() as u16, greater.sqrt());
            }
        });
        let strong = masks.chunks_exact(4).enumerate().flat_map(|(at, four)| {
            let bits = four.iter().rev().fold(0, |bits, mask| bits << 16 | u64::from(*mask));
            let transform = self.transform;
            set_lanes(bits).map(move |bit| transform.bin(4 * at + bit / 16, bit % 16))
        });
        strong.collect()
    }

    /// The envelope of the autocorrelation, looked at only where it is over `floor`. The spectrum is used up.
    ///
    /// Let C(d) be the transform, at d half bins, of the whole bins' powers plus i times the half bins'. Then C(d) and
    /// C(-d) give both terms of the envelope, and their two powers add up to the terms' two squares.
    pub fn envelope(&mut self, transform: &Transform<S>, floor: f32, edge_reach: usize) -> Envelope {
        let (simd, fft_len) = (self.simd, self.transform.len());
        let square = |half_bin: usize| (self.value(half_bin).norm_sqr() / self.mean).powi(2);
        let edge_squares = (0..=edge_reach.min(fft_len / 2)).scan(0.0, |sum, bin| {
            *sum += [2 * bin, 2 * bin + 1].map(|at| square(at) + square(!at)).iter().sum::<f32>() / 2.0;
            Some(*sum)
        });
        let mut envelope =
            Envelope { peaks: [floor; BANDS], scatter: 0.0, strongest: 0.0, edge_squares: edge_squares.collect() };

        let packed = sized(self.spare, transform.vectors(), Complexes::zero(simd));
        let positions: Vec<_> =
            self.transform.output_parts().iter().map(|&part| transform.row_position(part)).collect();
        envelope.strongest = vectorized!(simd, {
            let (gain, mut strongest) = (1.0 / self.mean, S::f32s::splat(simd, 0.0));
            let groups = self.halves[0].chunks_exact(positions.len()).zip(self.halves[1].chunks_exact(positions.len()));
            for ((wholes, halves), packed) in groups.zip(packed.chunks_exact_mut(positions.len())) {
                for ((whole, half), &position) in wholes.iter().zip(halves).zip(&positions) {
                    let (re, im) = (whole.power().mul_sub(gain, 1.0), half.power().mul_sub(gain, 1.0));
                    packed[position] = Complexes { re, im };
                    strongest = strongest.max(re.max(im));
                }
            }
            strongest.reduce_max() + 1.0
        });

        // In these units noise's cosine transform has a variance of n / 2. For the envelope to reach `floor`, the two
        // squares must add up to 2 floor^2 such variances, so one power must be half of that.
        let (variance, parts) = (fft_len as f32 / 2.0, transform.output_parts());
        let wanted: Vec<_> =
            (0..parts.len()).filter(|&at| !(1..3).contains(&(4 * parts[at] as usize / parts.len()))).collect();
        for (parity, chirp) in [Chirp::default(), Chirp::default().between_bins(fft_len)].into_iter().enumerate() {
            let output = &mut *self.halves[0];
            transform.spectrum(packed, chirp, output, self.work);
            vectorized!(simd, {
                let mut sum = S::f32s::splat(simd, 0.0);
                for (group, values) in output.chunks_exact(parts.len()).enumerate() {
                    for &position in &wanted {
                        let powers = values[position].power();
                        sum += powers;
                        for lane in set_lanes(powers.simd_gt(floor * floor * variance).to_bitmask()) {
                            let bin = transform.bin(group * parts.len() + position, lane);
                            let delay = (2 * bin + parity).min(2 * (fft_len - bin) - parity);
                            let at = |signed: usize| transform.value(output, signed / 2);
                            let size = size(at(delay), at(delay.wrapping_neg()), delay, fft_len) / variance.sqrt();
                            let peak = &mut envelope.peaks[(2 * delay * BANDS / fft_len).min(BANDS - 1)];
                            *peak = peak.max(size);
                        }
                    }
                }
                envelope.scatter += sum.reduce_sum() / (2 * fft_len * fft_len) as f32;
            });
        }
        envelope
    }
}

/// The envelope at a delay, from C there and at minus that delay.
fn size(ahead: Complex32, behind: Complex32, delay: usize, fft_len: usize) -> f32 {
    let wholes = ahead + behind.conj();
    // Dividing by i is a quarter turn back, and the half bins lie half a bin on.
    let halves = (ahead - behind.conj()) * turn(((1 << 62) / fft_len as u64 * delay as u64).wrapping_sub(1 << 62));
    ((wholes + halves).norm_sqr().sqrt() + (wholes - halves).norm_sqr().sqrt()) / 4.0
}

/// Whether, in any lane, the weighted sum of any run of `sizes` is over `limit`.
#[inline(always)]
fn bounds_over<S: Simd>(gains: &[S::f32s; PAIRS], sizes: &[f32; 2 * PAIRS - 1], limit: f32) -> bool {
    let mut highest = gains[0] * 0.0;
    for run in 0..PAIRS {
        let mut sum = gains[0] * sizes[run];
        for pair in 1..PAIRS {
            sum = gains[pair].mul_add(sizes[run + pair], sum);
        }
        highest = highest.max(sum);
    }
    highest.simd_gt(limit).any_true()
}

/// The lanes in which the weighted sum of any run of `near` is over `limit`. Runs start at whole bins.
#[inline(always)]
fn sums_over<S: Simd>(simd: S, weights: &[Complexes<S>; TAPS], near: &[Complex32], limit: f32) -> u64 {
    let mut sums = [Complexes::zero(simd); PAIRS];
    for (tap, weight) in weights.iter().enumerate() {
        for (run, sum) in sums.iter_mut().enumerate() {
            *sum = weight.mul_add(near[2 * run + tap], *sum);
        }
    }
    let mut highest = sums[0].power();
    for sum in &sums[1..] {
        highest = highest.max(sum.power());
    }
    highest.simd_gt(limit).to_bitmask()
}
