//! One signal of a recording, de-chirped as the search saw it.

use std::ops::Range;

use num_complex::Complex32;
use rustfft::FftPlanner;

use super::RecordingReportError;
use crate::detect::turn;
use crate::recording::{Channeliser, Layout, Plane, Recording, RecordingError, Row, Selection, Track};
use crate::report::plot::{self, Axis, Layer, Plot};
use crate::report::{Figure, Pooling, Waterfall};
use crate::result::Kind;

/// The longest time, and the widest sweep, that a picture shows.
const LONGEST_S: f64 = 140.0;
const WIDEST_HZ: f64 = 3000.0;

pub(super) fn figures(recording: &Recording, row: &Row) -> Result<Vec<Figure>, RecordingReportError> {
    let wrong = || RecordingReportError::WrongInput { frequency_hz: row.frequency_hz, offset_s: row.offset_s };
    let track = Track { start_s: row.offset_s, start_hz: row.frequency_hz, ..row.track() };
    let plane = plane_around(recording, row, &track)?.ok_or_else(wrong)?;
    let mut samples = plane.unit_samples(0);
    let nearest_len = 1usize << ((plane.sample_rate / row.resolution_hz).log2().round() as u32).min(20);
    let fft_len = nearest_len.clamp(16, samples.len());

    // This stills the track, and puts it in the middle bin.
    let fixed = |turns: f64| (turns.fract() * 2f64.powi(64)) as i128 as u64;
    let slope = fixed((track.hz_at(plane.start_s) - plane.low_hz) / plane.sample_rate + 0.5);
    let rate = fixed(track.drift_hz_per_s / (2.0 * plane.sample_rate * plane.sample_rate));
    for (sample, at) in samples.iter_mut().zip(0u64..) {
        *sample *= turn(rate.wrapping_mul(at).wrapping_add(slope).wrapping_mul(at));
    }
    FftPlanner::new().plan_fft_inverse(fft_len).process(&mut samples);
    let powers: Vec<f32> = samples.iter().map(Complex32::norm_sqr).collect();

    let spectrum_s = fft_len as f64 / plane.sample_rate;
    let least_bins = ((5.0 * row.width_hz * spectrum_s) as usize).clamp(40, 400).min(fft_len);
    let waterfall = Waterfall {
        powers: &powers,
        fft_len,
        start_s: plane.start_s,
        spectrum_s,
        drift_hz_per_s: track.drift_hz_per_s,
        bin: fft_len / 2,
        offset_s: row.offset_s,
        frequency_hz: row.frequency_hz,
        least_bins,
        pooling: if row.kind == Kind::Carrier { Pooling::Mean } else { Pooling::Largest },
    };
    let spectrum = |time_s: f64| (time_s - plane.start_s) / spectrum_s;
    let first = (spectrum(row.start_s) as usize).min(powers.len() / fft_len - 1);
    let spectra = first..(spectrum(row.end_s).ceil() as usize).clamp(first + 1, powers.len() / fft_len);
    let mean_at = |bin: usize| {
        let sum: f64 = spectra.clone().map(|spectrum| f64::from(powers[spectrum * fft_len + bin])).sum();
        ((bin as f64 - (fft_len / 2) as f64) / spectrum_s, sum / (spectra.len() * fft_len) as f64)
    };
    let points: Vec<_> = ((fft_len - least_bins) / 2..(fft_len + least_bins) / 2).map(mean_at).collect();
    let hertz = Axis::new("Hz from its track", points[0].0..points[points.len() - 1].0);
    let power = Axis::up_to("power / noise", points.iter().map(|point| point.1));
    Ok(vec![
        Figure {
            title: "Waterfall",
            caption: format!(
                "Spectra of {spectrum_s:.2} s, with the drift taken out of each. The dashes flank its track."
            ),
            plot: waterfall.plot(),
        },
        Figure {
            title: "Spectrum",
            caption: "The mean power along its track, while it lasts.".to_owned(),
            plot: Plot::new(hertz, power, [Layer::Steps(points, plot::style(row.kind).0)]),
        },
    ])
}

/// The time and frequencies around a signal. `None` where the recording does not hold them.
fn plane_around(recording: &Recording, row: &Row, track: &Track) -> Result<Option<Plane>, RecordingError> {
    let sample = |time_s: f64| (time_s * recording.sample_rate) as u64;
    let Some(take) = recording.takes.iter().find(|take| take.samples.contains(&sample(row.offset_s))) else {
        return Ok(None);
    };
    let half_s = (row.offset_s - row.start_s).max(row.end_s - row.offset_s) + 4.0 / row.resolution_hz + 2.0;
    let half_s = half_s.min(LONGEST_S / 2.0).min(WIDEST_HZ / 2.0 / track.drift_hz_per_s.abs()).max(0.1);
    let mut excerpt = recording.clone();
    let samples =
        take.samples.start.max(sample(row.offset_s - half_s))..take.samples.end.min(sample(row.offset_s + half_s));
    excerpt.takes = vec![crate::recording::Take { samples, ..take.clone() }];

    let half_hz = (track.drift_hz_per_s.abs() * half_s).min(WIDEST_HZ / 2.0)
        + (30.0 * row.resolution_hz).max(3.0 * row.width_hz).clamp(200.0, 1500.0);
    let band_hz: Range<f64> = row.frequency_hz - half_hz..row.frequency_hz + half_hz;
    let selection = Selection { band_hz: Some(band_hz), excluded_hz: Vec::new(), max_drift_hz_per_s: 0.0 };
    let Ok(layout) = Layout::new(&excerpt, selection) else { return Ok(None) };
    // One band is small enough to stay in memory.
    let piece = Channeliser::new(&excerpt, &layout, &std::env::temp_dir())?.piece(layout.slot(layout.pieces() / 2))?;
    Ok(Some(Plane::new(piece)))
}
