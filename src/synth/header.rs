//! A header like those of real work units.

use crate::work_unit::{Analysis, Chirp, Coordinate, DataDesc, Header, MAX_FFT_LEN, MIN_FFT_LEN};
use crate::work_unit::{Receiver, Splitter, Subband};

const REAL_SAMPLES: usize = 1 << 20;
const SAMPLE_RATE: f64 = 9765.625;
const START_JD: f64 = 2_460_000.5;

/// A header with the settings that SETI@home used at Arecibo, searched to `drift_limit` Hz/s (100 in real units).
///
/// At 2^20 samples its plan is a real one: an `angle_range` of 0.44 degrees drifts, and 0.006 tracks. A smaller unit
/// is a model of a real one. Its beam and its angle shrink with it, so that the same `angle_range` gives the same
/// searches, and its longest FFT length is still an eighth of it.
pub fn header(samples: usize, angle_range: f64, drift_limit: f64) -> Header {
    let scale = samples as f64 / REAL_SAMPLES as f64;
    let longest = (samples / 8).clamp(MIN_FFT_LEN, MAX_FFT_LEN);
    let lengths_to = |longest: usize| 2 * longest.max(MIN_FFT_LEN) - MIN_FFT_LEN;
    let chunk = samples.min(32768);
    let true_angle_range = angle_range * scale;
    let position = |share: f64| Coordinate {
        time: START_JD + share * samples as f64 / SAMPLE_RATE / 86400.0,
        ra: (5.0 + share * true_angle_range / 15.0) % 24.0,
        dec: 0.5,
    };
    Header {
        name: "synthetic".to_owned(),
        data: DataDesc { true_angle_range, time_recorded_jd: START_JD, nsamples: samples },
        coords: vec![position(0.0), position(1.0)],
        receiver: Receiver { name: "synthetic".to_owned(), beam_width: 0.05 * scale, center_freq: 1420.0 },
        splitter: Splitter { ifft_len: 1, wu_bits_per_sample: 4 },
        analysis: Analysis {
            spike_thresh: 24.0,
            spikes_per_spectrum: 1,
            autocorr_thresh: 17.8,
            autocorr_per_spectrum: 1,
            autocorr_fftlen: longest,
            gauss_null_chi_sq_thresh: 2.25,
            gauss_chi_sq_thresh: 1.42,
            gauss_power_thresh: 3.0,
            gauss_peak_power_thresh: 3.2,
            gauss_pot_length: 64,
            pulse_thresh: 20.5,
            pulse_display_thresh: 0.5,
            pulse_max: 40960,
            pulse_min: 16,
            pulse_fft_max: 8192,
            pulse_pot_length: 256,
            triplet_thresh: 9.5,
            triplet_max: 131_072,
            triplet_min: 16,
            pot_overlap_factor: 0.5,
            pot_t_offset: 1.0,
            pot_min_slew: 0.0021,
            pot_max_slew: 0.0105,
            chirp_resolution: 0.1665,
            analysis_fft_lengths: lengths_to(longest),
            bsmooth_boxcar_length: chunk / 4,
            bsmooth_chunk_size: chunk,
            pulse_beams: 1.0,
            max_signals: 30,
        },
        chirps: vec![
            Chirp { chirp_limit: 0.3 * drift_limit, fft_len_flags: lengths_to(longest) },
            Chirp { chirp_limit: drift_limit, fft_len_flags: lengths_to(longest / 4) },
        ],
        subband: Subband { center: 1420e6, base: 1420e6, sample_rate: SAMPLE_RATE },
    }
}
