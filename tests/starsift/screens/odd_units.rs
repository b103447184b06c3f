//! Units unlike the noise and the headers that the bounds were designed around.

use std::f64::consts::TAU;

use num_complex::{Complex32, Complex64};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use starsift::plan::Plan;
use starsift::result::Kind;
use starsift::search::Engine;
use starsift::synth::{self, Recipe};
use starsift::work_unit::{Header, MAX_SIGNALS};

use super::planted::Stage;
use super::{assert_misses_nothing, job};

/// Adds strong carriers, steady and drifting, and trains of bursts like a radar's, which repeat one waveform.
pub fn add_interference(samples: &mut [Complex32], seed: u64) {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let len = samples.len();
    let noise = (samples.iter().map(|sample| f64::from(sample.norm_sqr())).sum::<f64>() / len as f64).sqrt();
    let mut add = |span: std::ops::Range<usize>, size: f64, start: f64, sweep: f64| {
        for (sample, at) in samples[span].iter_mut().zip(0u32..) {
            let value = Complex64::from_polar(size * noise, TAU * (start + sweep * f64::from(at)) * f64::from(at));
            *sample += Complex32::new(value.re as f32, value.im as f32);
        }
    };
    // One carrier is at the band's edge as the transform sees it, where the bound on autocorrelations is weakest.
    for (size, start) in [(0.3, random.random()), (0.03, random.random()), (0.015, 2e-5)] {
        add(0..len, size, start, 0.0);
    }
    add(0..len, 0.1, random.random(), random.random_range(-1e-10..1e-10));
    for (size, burst_len, count) in [(4.0, 24, 5), (1.5, 200, 12), (0.4, 2000, 3)] {
        let period = random.random_range(burst_len..len / (4 * count));
        let first = random.random_range(0..len - period * count);
        for start in (0..count).map(|burst| first + burst * period) {
            add(start..start + burst_len, size, -0.5, 0.5 / burst_len as f64);
        }
    }
}

fn noise(header: &Header, seed: u64) -> Vec<Complex32> {
    Recipe { header: header.clone(), seed, plants: Vec::new() }.samples()
}

/// A drifting and a tracking unit with interference, and one with enough drift rates to share transforms.
pub fn interference(engine: &Engine, seed: u64) {
    let shared = Stage::new(Kind::Autocorr, 1 << 16, 16384, 40, false).header;
    for mut header in [synth::header(1 << 16, 0.44, 5.0), synth::header(1 << 15, 0.0, 5.0), shared] {
        (header.analysis.max_signals, header.analysis.spikes_per_spectrum) = (MAX_SIGNALS, 2);
        header.analysis.pulse_max = 1024;
        let mut samples = noise(&header, seed);
        add_interference(&mut samples, seed);
        let result = assert_misses_nothing(engine, &job(&header, samples), &format!("interference of seed {seed}"));
        assert!(!result.signals.is_empty());
    }
}

/// Small units with random settings, far from any project's, and samples that are not always noise.
pub fn odd_headers(engine: &Engine, seeds: std::ops::Range<u64>) {
    for seed in seeds {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let header = std::iter::repeat_with(|| odd_header(&mut random))
            .find(|header| Plan::new(header).is_ok_and(|plan| plan.trials.len() < 150))
            .unwrap();
        let mut samples = noise(&header, seed);
        let len = samples.len();
        match seed % 8 {
            0 => samples.fill(Complex32::new(1.0, -1.0)),
            1 => samples[len / 4..].fill(Complex32::ZERO),
            2 => samples.iter_mut().zip(0u16..).for_each(|(sample, at)| {
                *sample += 3e3 * Complex32::cis(f32::from(at % 8) * std::f32::consts::FRAC_PI_4)
            }),
            _ => {}
        }
        let result = assert_misses_nothing(engine, &job(&header, samples), &format!("seed {seed}: {header:?}"));
        let text = String::from_utf8(result.to_sah()).unwrap();
        assert!(!text.contains("NaN") && !text.contains("inf"), "seed {seed}");
    }
}

fn odd_header(random: &mut ChaCha8Rng) -> Header {
    let samples = 1 << random.random_range(6..=13);
    let angle_range = *[0.0, 0.06, 0.23, 0.44, 1.1, 2.7, 12.0].choose(random).unwrap();
    let mut header = synth::header(samples, angle_range, random.random_range(0.0..300.0));
    header.receiver.beam_width *= *[1.0, 1.0, 0.1, 4.0].choose(random).unwrap();
    header.chirps.iter_mut().for_each(|chirp| chirp.fft_len_flags = usize::MAX >> 32);
    let analysis = &mut header.analysis;
    analysis.analysis_fft_lengths = random.random_range(1..samples / 4) * 8;
    analysis.autocorr_fftlen = 4 << random.random_range(0..12);
    analysis.bsmooth_chunk_size = samples >> random.random_range(0..3);
    analysis.bsmooth_boxcar_length = analysis.bsmooth_chunk_size >> random.random_range(1..4);
    analysis.gauss_pot_length = *[64, 64, 63, 48, 7, 200].choose(random).unwrap();
    analysis.max_signals = *[0, 30, MAX_SIGNALS, MAX_SIGNALS].choose(random).unwrap();
    (analysis.spikes_per_spectrum, analysis.autocorr_per_spectrum) =
        (random.random_range(0..4), random.random_range(0..4));
    (analysis.pulse_min, analysis.triplet_min) = (random.random_range(1..20), random.random_range(1..20));
    analysis.pot_overlap_factor = random.random_range(-0.5..0.8);
    analysis.pot_t_offset = random.random_range(1.0..2.0);
    for thresh in [
        &mut analysis.spike_thresh,
        &mut analysis.autocorr_thresh,
        &mut analysis.gauss_null_chi_sq_thresh,
        &mut analysis.gauss_chi_sq_thresh,
        &mut analysis.gauss_power_thresh,
        &mut analysis.gauss_peak_power_thresh,
        &mut analysis.pulse_thresh,
        &mut analysis.triplet_thresh,
    ] {
        *thresh *= random.random_range(0.3..1.3);
    }
    header
}
