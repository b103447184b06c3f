//! The pictures for each kind of signal.

use std::ops::Range;

use super::plot::{self, Axis, GUIDE, INK, Layer, Mark, Plot, Point};
use super::source::Source;
use super::{Figure, Pooling, Waterfall};
use crate::detect::mean;
use crate::result::{Detail, Signal};
use crate::work_unit::Header;

pub(super) const TIME: &str = "time (s)";
const POWER: &str = "power / mean";
/// The most values in a curve: about one for each pixel and a half.
const MAX_STEPS: usize = 240;

/// A signal's pictures: those that its result alone gives, and with a source those that need the samples.
pub(super) fn of(header: &Header, signal: &Signal, source: Option<Source>) -> Vec<Figure> {
    let artist = Artist { header, signal };
    let Some(mut source) = source else {
        return vec![match &signal.detail {
            Detail::Gaussian { sigma, max_power, profile, .. } => artist.gaussian(*sigma, *max_power, profile),
            Detail::Pulse { period_s, profile, .. } if !profile.is_empty() => artist.stored_fold(*period_s, profile),
            _ => artist.track(),
        }];
    };
    let source = &mut source;
    let (own, shown, pooling) = match &signal.detail {
        Detail::Spike => (artist.spectrum(source), source.around(7.5), Pooling::Largest),
        Detail::Autocorr { delay_s } => {
            (artist.autocorrelation(source, *delay_s), source.around(7.5), Pooling::Largest)
        }
        Detail::Gaussian { sigma, max_power, profile, .. } => {
            (artist.gaussian(*sigma, *max_power, profile), source.around(f64::INFINITY), Pooling::Mean)
        }
        Detail::Pulse { period_s, fold_len, profile, .. } => {
            let fold = source.fold(*period_s, *fold_len).map(|fold| artist.fold(*period_s, &fold));
            let reach = (source.window().len() as f64 / 2.0).min(25.0 * f64::from(*period_s) / source.spectrum_s);
            (fold.unwrap_or_else(|| artist.stored_fold(*period_s, profile)), source.around(reach), Pooling::Largest)
        }
        Detail::Triplet { period_s } => {
            let shown = source.around(1.7 * f64::from(*period_s) / source.spectrum_s + 3.0);
            (artist.triplet(source, *period_s, shown.clone()), shown, Pooling::Largest)
        }
    };
    vec![own, artist.waterfall(source, shown, pooling)]
}

/// Evenly spaced values as points, the first at `first` and each `step` on, with the largest kept where there are many.
fn curve(values: &[f32], first: f64, step: f64, scale: f32) -> Vec<Point> {
    let (values, run) = Pooling::Largest.shrink(values, MAX_STEPS);
    let x = |index: usize| first + ((index as f64 + 0.5) * run as f64 - 0.5) * step;
    values.iter().enumerate().map(|(index, value)| (x(index), f64::from(value / scale))).collect()
}

struct Artist<'a> {
    header: &'a Header,
    signal: &'a Signal,
}

impl Artist<'_> {
    fn offset_s(&self) -> f64 {
        self.signal.offset_s(self.header)
    }

    /// A curve of powers from 0 up, with the level that a signal must pass.
    fn powers(&self, x: Axis, label: &str, points: Vec<Point>, threshold: Option<f32>) -> Plot {
        let threshold = threshold.map(f64::from);
        let y = Axis::up_to(label, points.iter().map(|point| point.1).chain(threshold));
        let steps = Layer::Steps(points, plot::style(self.signal.kind()).0);
        Plot::new(x, y, [steps].into_iter().chain(threshold.map(|level| Layer::Level(level, "threshold"))))
    }

    fn threshold(&self) -> Option<f32> {
        Some(self.signal.threshold(self.header))
    }

    fn ring(&self, times: impl IntoIterator<Item = f64>) -> Layer {
        let on_track = |time_s: f64| (time_s, self.signal.drift_hz_per_s * (time_s - self.offset_s()));
        Layer::Marks(times.into_iter().map(on_track).collect(), GUIDE, Mark::Ring)
    }

    /// When a spike or a triplet's bursts were, or another signal's middle.
    fn times(&self) -> Vec<f64> {
        match self.signal.detail {
            Detail::Triplet { period_s } => {
                [-1.0, 0.0, 1.0].map(|it| self.offset_s() + it * f64::from(period_s)).into()
            }
            _ => vec![self.offset_s()],
        }
    }

    fn track(&self) -> Figure {
        let (colour, mark) = plot::style(self.signal.kind());
        let on_track = |time_s: f64| (time_s, self.signal.drift_hz_per_s * (time_s - self.offset_s()));
        let ends = [0.0, self.header.duration_s()].map(on_track);
        let margin = (0.1 * (ends[1].1 - ends[0].1).abs()).max(1.0);
        let label = format!("Hz from {:.8} MHz", self.signal.detection_freq_hz / 1e6);
        let frequency = Axis::new(label, ends[0].1.min(ends[1].1) - margin..ends[0].1.max(ends[1].1) + margin);
        let marks = Layer::Marks(self.times().into_iter().map(on_track).collect(), colour, mark);
        let plot = Plot::new(Axis::new(TIME, 0.0..ends[1].0), frequency, [Layer::Dashes(ends.into(), INK), marks]);
        Figure { title: "Drift line", caption: "The result holds no samples of this signal.".to_owned(), plot }
    }

    fn gaussian(&self, sigma: f32, max_power: f32, profile: &[u8]) -> Figure {
        let (duration_s, values) = (self.header.duration_s(), profile.iter().map(|&value| f32::from(value)));
        let element_s = duration_s / profile.len() as f64;
        let (base, peak) = (self.signal.mean_power, f64::from(self.signal.power()));
        let points = curve(&values.collect::<Vec<_>>(), element_s / 2.0, element_s, 255.0 * base / max_power);
        let fit = (0..=MAX_STEPS).map(|step| step as f64 / MAX_STEPS as f64 * duration_s).map(|time_s| {
            let distance = (time_s - self.offset_s()) / element_s / f64::from(sigma);
            (time_s, 1.0 + peak * (-0.693 * distance * distance).exp())
        });
        let y = Axis::up_to("power / base", points.iter().map(|point| point.1).chain([1.0 + peak]));
        let mut plot = Plot { y, ..self.powers(Axis::new(TIME, 0.0..duration_s), "", points, None) };
        plot.layers.push(Layer::Line(fit.collect(), GUIDE));
        let caption = "Power along the drift line. The white curve is the beam's shape, fitted.".to_owned();
        Figure { title: "Profile and fit", caption, plot }
    }

    fn folded(&self, period_s: f32, values: &[f32], label: &str, threshold: Option<f32>) -> Figure {
        let step_s = f64::from(period_s) / values.len() as f64;
        let mut points = curve(values, step_s / 2.0, step_s, 1.0);
        // A pulse at the fold's very edge would be lost against the axis.
        let x = Axis::new("time within the period (s)", -0.03 * f64::from(period_s)..1.03 * f64::from(period_s));
        points.retain(|point| point.1.is_finite());
        let caption = format!("The periods of {period_s:.4} s, laid over each other and averaged.");
        Figure { title: "Folded profile", caption, plot: self.powers(x, label, points, threshold) }
    }

    fn stored_fold(&self, period_s: f32, profile: &[u8]) -> Figure {
        let shares: Vec<f32> = profile.iter().map(|&value| f32::from(value) / 2.55).collect();
        self.folded(period_s, &shares, "power (% of its range)", None)
    }

    fn fold(&self, period_s: f32, fold: &[f32]) -> Figure {
        let level = 1.0 + self.signal.peak_power * self.signal.threshold(self.header) / self.signal.power();
        self.folded(period_s, fold, POWER, Some(level))
    }

    fn spectrum(&self, source: &mut Source) -> Figure {
        let (fft_len, bin, bin_hz) = (self.signal.fft_len, source.bin, 1.0 / source.spectrum_s);
        let (powers, reach) = (source.spectrum(), (fft_len / 2 - 1).min(50));
        let near: Vec<f32> = (0..=2 * reach).map(|step| powers[(bin + fft_len + step - reach) % fft_len]).collect();
        let edge_hz = (reach as f64 + 0.5) * bin_hz;
        let x = Axis::new(format!("Hz from {:.8} MHz", self.signal.detection_freq_hz / 1e6), -edge_hz..edge_hz);
        let points = curve(&near, -(reach as f64) * bin_hz, bin_hz, mean(powers));
        let caption = format!("One spectrum of {:.3} s, with the drift taken out.", 1.0 / bin_hz);
        Figure { title: "De-drifted spectrum", caption, plot: self.powers(x, POWER, points, self.threshold()) }
    }

    fn autocorrelation(&self, source: &mut Source, delay_s: f64) -> Figure {
        let job = source.spectra.job();
        if !source.spectra.length().autocorrs {
            return self.track();
        }
        let (squares, mean) = job.cosine_transform().squares(source.spectrum());
        let step_s = 1.0 / job.plan.sample_rate;
        let x = Axis::new("delay (s)", 0.0..squares.len() as f64 * step_s);
        let mut plot = self.powers(x, POWER, curve(&squares[1..], step_s, step_s, mean), self.threshold());
        plot.layers.push(Layer::Marks(vec![(delay_s, self.signal.peak_power.into())], GUIDE, Mark::Ring));
        let caption = "How well the de-drifted samples match themselves: the highest value in each run of delays.";
        Figure { title: "Autocorrelation", caption: caption.to_owned(), plot }
    }

    fn triplet(&self, source: &mut Source, period_s: f32, shown: Range<usize>) -> Figure {
        let (step_s, series) = (source.spectrum_s, source.spectra.series(source.bin, shown.clone()));
        let x = Axis::new(TIME, shown.start as f64 * step_s..shown.end as f64 * step_s);
        let points = curve(&series, (shown.start as f64 + 0.5) * step_s, step_s, self.signal.mean_power);
        let reach_s = 1.01 * (shown.len().div_ceil(MAX_STEPS) as f64 + 1.0) * step_s / 2.0;
        let peaks = self.times().into_iter().filter_map(|time_s| {
            let near = points.iter().filter(|point| (point.0 - time_s).abs() <= reach_s);
            near.max_by(|one, other| one.1.total_cmp(&other.1)).copied()
        });
        let rings = Layer::Marks(peaks.collect(), GUIDE, Mark::Ring);
        let mut plot = self.powers(x, POWER, points, self.threshold());
        plot.layers.push(rings);
        Figure {
            title: "Three peaks",
            caption: format!("Power along the drift line. They are {period_s:.4} s apart."),
            plot,
        }
    }

    fn waterfall(&self, source: &mut Source, shown: Range<usize>, pooling: Pooling) -> Figure {
        let signal = self.signal;
        let is_echo = matches!(signal.detail, Detail::Autocorr { .. });
        // A faint signal is lost among the noise once many bins share a row.
        let swept_bins = signal.drift_hz_per_s.abs() * shown.len() as f64 * source.spectrum_s.powi(2);
        let levelled = swept_bins > 200.0 && matches!(signal.detail, Detail::Gaussian { .. } | Detail::Pulse { .. });
        let waterfall = Waterfall {
            start_s: shown.start as f64 * source.spectrum_s,
            powers: source.spectra.powers(shown),
            fft_len: signal.fft_len,
            spectrum_s: source.spectrum_s,
            drift_hz_per_s: if levelled { 0.0 } else { signal.drift_hz_per_s },
            bin: source.bin,
            offset_s: source.time * source.spectrum_s,
            frequency_hz: signal.detection_freq_hz,
            least_bins: if is_echo { signal.fft_len } else { 41 },
            pooling,
        };
        let mut plot = waterfall.plot();
        if matches!(signal.detail, Detail::Spike | Detail::Triplet { .. }) {
            plot.layers.push(self.ring(self.times()));
        }
        if levelled {
            plot.y.label = "Hz from the drift line".to_owned();
        }
        let caption = match is_echo {
            false if levelled => {
                "The drift is too fast to draw, so it is taken out: its line lies level, between the dashes."
            }
            true => {
                "The whole band. An echo has no one frequency, so a line across the whole width suggests interference."
            }
            false => "The drift line runs midway between the dashes.",
        };
        Figure { title: "Waterfall", caption: caption.to_owned(), plot }
    }
}
