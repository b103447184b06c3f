//! Power against time and sky frequency, around a drifting signal.
//!
//! A plain spectrogram smears a fast drift over thousands of bins, and the signal is gone. So each spectrum is taken
//! de-chirped, as the search saw it, and is then slid back to the frequencies that it had at its own time.

use std::ops::Range;

use super::Heatmap;
use super::figures::TIME;
use super::plot::{Axis, GUIDE, Layer, Plot};
use crate::detect::{largest, mean};

const MAX_COLUMNS: usize = 150;
const MAX_ROWS: usize = 72;

/// How several powers become one cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pooling {
    /// For brief signals.
    Largest,
    /// For lasting ones.
    Mean,
}

impl Pooling {
    /// At most `most` values for these, and how many went into each.
    pub fn shrink(self, powers: &[f32], most: usize) -> (Vec<f32>, usize) {
        let run = powers.len().div_ceil(most).max(1);
        (powers.chunks(run).map(|powers| self.pool(powers)).collect(), run)
    }

    fn pool(self, powers: &[f32]) -> f32 {
        match self {
            Self::Largest => largest(powers),
            Self::Mean => mean(powers),
        }
    }
}

/// De-chirped spectra, and the signal in them to show.
#[derive(Debug, Clone)]
pub struct Waterfall<'a> {
    /// Indexed by spectrum, then bin. There is at least one spectrum.
    pub powers: &'a [f32],
    pub fft_len: usize,
    /// When the first spectrum starts.
    pub start_s: f64,
    pub spectrum_s: f64,
    /// The rate at which they were de-chirped.
    pub drift_hz_per_s: f64,
    /// The signal's bin, and its own time and its sky frequency then.
    pub bin: usize,
    pub offset_s: f64,
    pub frequency_hz: f64,
    /// The fewest bins to show.
    pub least_bins: usize,
    /// Across time. Across frequency the largest is kept, since signals are narrow.
    pub pooling: Pooling,
}

impl Waterfall<'_> {
    /// The picture, with the drift line as a dashed lane that leaves the signal itself uncovered.
    pub fn plot(&self) -> Plot {
        let count = self.powers.len() / self.fft_len;
        let run = count.div_ceil(if self.pooling == Pooling::Mean { 64 } else { MAX_COLUMNS });
        let time = self.start_s..self.start_s + (count.div_ceil(run) * run) as f64 * self.spectrum_s;
        // Bins from the signal's own, at a time.
        let track = |time_s: f64| self.drift_hz_per_s * (time_s - self.offset_s) * self.spectrum_s;
        let (from, to) = (track(time.start), track(time.end));
        let bins = (1.35 * (to - from).abs()).max(self.least_bins as f64).min(self.fft_len as f64) as usize;
        let per_row = bins.div_ceil(MAX_ROWS);
        let rows = bins / per_row;
        let lowest = ((from + to) / 2.0).round() as i64 - (rows * per_row / 2) as i64;

        let noise = mean(self.powers).max(f32::MIN_POSITIVE);
        let columns = self.powers.chunks(run * self.fft_len).enumerate().map(|(column, spectra)| {
            let slide = track(self.start_s + (column as f64 + 0.5) * run as f64 * self.spectrum_s).round() as i64;
            let power = |row_bin: usize| {
                let bin = (self.bin as i64 + lowest + row_bin as i64 - slide).rem_euclid(self.fft_len as i64) as usize;
                self.pooling.pool(&spectra[bin..].iter().step_by(self.fft_len).copied().collect::<Vec<_>>()) / noise
            };
            Pooling::Largest.shrink(&(0..rows * per_row).map(power).collect::<Vec<_>>(), rows).0
        });
        let columns: Vec<_> = columns.collect();
        // Noise stays in the dark half of the scale, and a far stronger neighbour does not hide the signal.
        let cells = columns.concat();
        let typical = mean(&cells);
        let spread = mean(&cells.iter().map(|cell| (cell - typical).abs()).collect::<Vec<_>>());
        let own = self.powers[self.bin..].iter().step_by(self.fft_len).map(|power| power / noise).collect::<Vec<_>>();
        let own = largest(&self.pooling.shrink(&own, columns.len()).0);
        let darkest = (typical - 1.0).max(0.0);
        let shades = darkest..(0.9 * own).max(darkest + (11.0 * spread).max(1.0));

        let hertz = |bins: f64| bins / self.spectrum_s;
        let shown = hertz(lowest as f64 - 0.5)..hertz((lowest + (rows * per_row) as i64) as f64 - 0.5);
        let gap = (0.06 * (shown.end - shown.start)).max(hertz(1.0));
        let lane = [-gap, gap].map(|gap| Layer::Dashes(clip(&time, &shown, hertz(from) + gap, hertz(to) + gap), GUIDE));
        let frequency = Axis::new(format!("Hz from {:.8} MHz", self.frequency_hz / 1e6), shown);
        Plot { heatmap: Some(Heatmap { columns, shades }), ..Plot::new(Axis::new(TIME, time), frequency, lane) }
    }
}

/// The part, within `shown`, of the line that runs from one frequency to another over `time`.
fn clip(time: &Range<f64>, shown: &Range<f64>, from: f64, to: f64) -> Vec<(f64, f64)> {
    let end = |share: f64, hertz: f64| {
        let kept = hertz.max(shown.start).min(shown.end);
        let share = if kept == hertz { share } else { (kept - from) / (to - from) };
        (time.start + share * (time.end - time.start), kept)
    };
    vec![end(0.0, from), end(1.0, to)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dechirped_tone_is_slid_back_onto_its_drift_line() {
        // Bin 1 of 32, in 8 spectra of a second, falling a bin a second: it wraps round the band's edge.
        let powers: Vec<f32> = (0..8 * 32).map(|at| if at % 32 == 1 { 50.0 } else { 1.0 }).collect();
        let waterfall = Waterfall {
            powers: &powers,
            fft_len: 32,
            start_s: 0.0,
            spectrum_s: 1.0,
            drift_hz_per_s: -1.0,
            bin: 1,
            offset_s: 3.5,
            frequency_hz: 0.0,
            least_bins: 16,
            pooling: Pooling::Largest,
        };
        let columns = waterfall.plot().heatmap.unwrap().columns;
        let rows: Vec<_> = columns.iter().map(|column| column.iter().position(|power| *power > 2.0).unwrap()).collect();
        assert_eq!(rows, [12, 11, 10, 9, 8, 7, 6, 5]);
    }
}
