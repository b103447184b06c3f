//! The whole recording's waterfall, with its signals marked.

use std::ops::Range;

use num_complex::Complex32;
use rustfft::FftPlanner;

use crate::recording::{Reader, Recording, RecordingError, Row, Take, running_median, window};
use crate::report::figures::TIME;
use crate::report::plot::{self, Axis, Layer, Mark, Plot};
use crate::report::{Figure, Heatmap};

const COLUMNS: u64 = 450;
const ROWS: usize = 300;
/// The most spectra in a column. Those of a longer recording are spread over its time, and the rest is skipped.
const SPECTRA_A_COLUMN: u64 = 64;
const MAX_MARKS: usize = 2000;

pub(super) fn figure(rows: &[Row], input: Option<&Recording>) -> Result<Figure, RecordingError> {
    let ends = |row: &Row| [row.start_s, row.end_s].map(|time_s| (time_s, row.track().hz_at(time_s)));
    let (end_s, band_hz) = match input {
        Some(recording) => (recording.seconds(recording.samples()), recording.whole_band_hz()),
        None => {
            let points = || rows.iter().flat_map(ends);
            let low_hz = points().map(|point| point.1).reduce(f64::min).unwrap_or(0.0);
            let high_hz = points().map(|point| point.1).reduce(f64::max).unwrap_or(0.0);
            let margin_hz = (high_hz - low_hz) / 20.0 + 10.0;
            (points().map(|point| point.0).fold(0.0, f64::max), low_hz - margin_hz..high_hz + margin_hz)
        }
    };
    // Far from 0 Hz, ticks would be long numbers that differ only in their last digits.
    let is_offset = band_hz.start.abs() > 10.0 * (band_hz.end - band_hz.start);
    let origin_hz = if is_offset { band_hz.start.midpoint(band_hz.end).round() } else { 0.0 };
    let label = if is_offset { format!("kHz from {:.6} MHz", origin_hz / 1e6) } else { "kHz".to_owned() };
    let shown = |hz: f64| (hz - origin_hz) / 1e3;
    let layers = rows.iter().take(MAX_MARKS).rev().flat_map(|row| {
        let (colour, mark) = plot::style(row.kind);
        let track = ends(row).map(|(time_s, hz)| (time_s, shown(hz))).to_vec();
        let middle = vec![(row.offset_s, shown(row.frequency_hz))];
        // A line would cover the very signal that it marks.
        match input {
            Some(_) => [Layer::Marks(track, colour, mark), Layer::Marks(middle, colour, Mark::Ring)],
            None => [Layer::Line(track, colour), Layer::Marks(middle, colour, mark)],
        }
    });
    let frequency = Axis::new(label, shown(band_hz.start)..shown(band_hz.end));
    let heatmap = input.map(|recording| heatmap(recording, &band_hz)).transpose()?;
    let caption = match input {
        Some(_) => {
            "The whole recording, over its noise floor. A ring is on each signal, and a mark at each of its \
                    ends. The weakest signals do not show here: they were found by adding up along their drift."
        }
        None => "A line for each signal, from where it starts to where it ends.",
    };
    let plot = Plot { heatmap, ..Plot::new(Axis::new(TIME, 0.0..end_s), frequency, layers) };
    Ok(Figure { title: "Frequency against time", caption: caption.to_owned(), plot })
}

fn heatmap(recording: &Recording, band_hz: &Range<f64>) -> Result<Heatmap, RecordingError> {
    let (mut reader, samples) = (Reader::new(recording)?, recording.samples());
    let fft_len = (samples / COLUMNS).next_power_of_two().clamp(512, 4096) as usize;
    let (fft, window) = (FftPlanner::new().plan_fft_forward(fft_len), window(fft_len, 1.0));
    let mut block = vec![Complex32::ZERO; fft_len];
    let mut columns: Vec<(&Take, Vec<f32>)> = Vec::new();
    for column in 0..COLUMNS {
        let span = column * samples / COLUMNS..(column + 1) * samples / COLUMNS;
        let later = recording.takes.partition_point(|take| take.samples.start <= span.start.midpoint(span.end));
        let take = &recording.takes[later.saturating_sub(1)];
        let spectra = (2 * (span.end - span.start) / fft_len as u64).clamp(1, SPECTRA_A_COLUMN);
        let mut powers = vec![0.0; fft_len];
        for spectrum in 0..spectra {
            let middle = span.start + (span.end - span.start) * (2 * spectrum + 1) / (2 * spectra);
            reader.read(middle as i64 - fft_len as i64 / 2, &take.samples, &mut block)?;
            block.iter_mut().zip(&window).for_each(|(sample, weight)| *sample *= weight);
            fft.process(&mut block);
            powers.iter_mut().zip(&block).for_each(|(power, value)| *power += value.norm_sqr() / spectra as f32);
        }
        powers.rotate_right(fft_len / 2);
        columns.push((take, powers));
    }

    // The receiver's shape is the same at every tuning.
    let usual = |bin: usize| {
        let mut powers: Vec<f32> = columns.iter().map(|(_, powers)| powers[bin]).collect();
        *powers.select_nth_unstable_by(COLUMNS as usize * 5 / 8, f32::total_cmp).1
    };
    let floor = running_median(&(0..fft_len).map(usual).collect::<Vec<_>>(), fft_len / 32);
    let (bin_hz, row_hz) = (recording.sample_rate / fft_len as f64, (band_hz.end - band_hz.start) / ROWS as f64);
    let shrink = |(take, powers): &(&Take, Vec<f32>)| -> Vec<f32> {
        let bin = |row: usize| {
            (band_hz.start + row as f64 * row_hz - take.centre_hz.unwrap_or(0.0)) / bin_hz + fft_len as f64 / 2.0
        };
        let first_bin = if recording.format.is_complex() { 0 } else { fft_len / 2 };
        let bins = |row: usize| (bin(row).round() as usize).max(first_bin)..(bin(row + 1).ceil() as usize).min(fft_len);
        // Of a number and NaN, `max` takes the number, so silence is dark.
        (0..ROWS).map(|row| bins(row).map(|bin| powers[bin] / floor[bin]).fold(0.0, f32::max)).collect()
    };
    let columns: Vec<Vec<f32>> = columns.iter().map(shrink).collect();
    let mut lit: Vec<f32> = columns.iter().flatten().copied().filter(|power| power.is_normal()).collect();
    lit.sort_by(f32::total_cmp);
    let share = |percent: usize| lit.get(lit.len() * percent / 100).copied().unwrap_or(0.0);
    Ok(Heatmap { columns, shades: share(5)..share(50) + (4.0 * (share(84) - share(16))).max(0.5) })
}
