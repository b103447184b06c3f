//! A piece of a recording as a work unit, for a BOINC project or the stock application.

use super::{Plane, Recording};
use crate::synth;
use crate::work_unit::{self, Chirp};

/// The file for one piece, with SETI@home's own settings for a telescope that tracks.
///
/// The samples are the plane's: levelled, and with noise where it is erased, so that the stock application's baseline
/// meets no filter edge. Its time is the recording's, or counts from the year 2000 where that has none.
pub fn work_unit(recording: &Recording, plane: &Plane, name: &str, max_drift_hz_per_s: f64, seed: u64) -> Vec<u8> {
    const UNIX_EPOCH_JD: f64 = 2_440_587.5;
    const YEAR_2000_JD: f64 = 2_451_544.5;
    let mut samples = plane.unit_samples(seed);
    // A work unit's 0 Hz is the middle of its band.
    samples.iter_mut().skip(1).step_by(2).for_each(|sample| *sample = -*sample);
    let middle_hz = plane.low_hz + plane.sample_rate / 2.0;

    let mut header = synth::header(samples.len(), 0.0, max_drift_hz_per_s);
    header.name = name.to_owned();
    header.receiver.name = "recording".to_owned();
    header.splitter.wu_bits_per_sample = 8;
    header.chirps =
        vec![Chirp { chirp_limit: max_drift_hz_per_s, fft_len_flags: header.analysis.analysis_fft_lengths }];
    header.subband.sample_rate = plane.sample_rate;
    header.subband.base = middle_hz;
    // The beam is scaled by this frequency, so it must be positive even where frequencies are offsets.
    header.subband.center = middle_hz.abs().max(1.0);
    header.receiver.center_freq = header.subband.center / 1e6;
    header.data.time_recorded_jd = match recording.date(plane.start_s) {
        Some(date) => UNIX_EPOCH_JD + date.as_duration().as_secs_f64() / 86400.0,
        None => YEAR_2000_JD + plane.start_s / 86400.0,
    };
    let (start_jd, days) = (header.data.time_recorded_jd, header.duration_s() / 86400.0);
    for (entry, time) in header.coords.iter_mut().zip([start_jd, start_jd + days]) {
        *entry = work_unit::Coordinate { time, ra: 0.0, dec: 0.0 };
    }
    work_unit::encode(&header, &samples)
}
