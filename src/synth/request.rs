//! From a signal as a person asks for it, in hertz and seconds, to one that a plan's trials can see.

use super::{Plant, Recipe, Shape};
use crate::detect::{Job, Spectra};
use crate::plan::{Cell, Length, Plan};
use crate::result::{Detail, Kind, Signal};
use crate::work_unit::{Header, WorkUnitError};

/// How often the noise is drawn anew, at most, for signals that should be found.
const MAX_DRAWS: u64 = 80;
/// How much stronger such a signal gets after a draw that hid it.
const BOOST: f64 = 1.04;

/// Why a signal cannot be planted.
#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("no trial searches for a {} at this size, angle range and drift limit", .0.name())]
    NotSearched(Kind),
    #[error("{field}={value} is out of range: it must be from {} to {}", range.start, range.end)]
    OutOfRange { field: &'static str, value: f64, range: std::ops::Range<f64> },
    #[error("an autocorr fills the whole band, so it takes no freq")]
    EchoHasNoFrequency,
    #[error(transparent)]
    Header(#[from] WorkUnitError),
}

/// A signal to plant. What is left out gets a value that suits its kind.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Request {
    pub kind: Kind,
    /// Its frequency at its own time: on the sky, or from the band's centre.
    pub frequency_hz: Option<f64>,
    pub drift_hz_per_s: Option<f64>,
    /// Its middle, from the first sample.
    pub offset_s: Option<f64>,
    /// As [`Plant::power`].
    pub strength: Option<f64>,
}

/// A signal that was planted.
#[derive(Debug, Clone, PartialEq)]
pub struct Planted {
    pub kind: Kind,
    pub plant: Plant,
    /// Its sky frequency at its own time.
    pub frequency_hz: f64,
    /// Its middle, from the first sample.
    pub offset_s: f64,
    /// The trial nearest to it.
    trial: usize,
}

impl Request {
    pub fn new(kind: Kind) -> Self {
        Self { kind, frequency_hz: None, drift_hz_per_s: None, offset_s: None, strength: None }
    }

    /// Chooses the FFT length and the shape at which the plan searches for this kind.
    pub fn place(&self, header: &Header, plan: &Plan) -> Result<Planted, RequestError> {
        let (kind, band, rate) = (self.kind, header.band_hz(), plan.sample_rate);
        // Shares of the band, of the drift limit and of the duration that keep the five kinds apart.
        let (band_share, drift_share, time_share, strength) = match kind {
            Kind::Spike => (0.31, 0.5, 0.2, 27.0),
            Kind::Autocorr => (0.0, -0.3, 0.95, 32.0),
            Kind::Gaussian => (-0.22, -0.85, 0.55, 9.0),
            Kind::Pulse => (0.14, 0.5, 0.35, 7.5),
            Kind::Triplet => (-0.37, 0.4, 0.75, 16.0),
            Kind::Carrier => return Err(RequestError::NotSearched(kind)),
        };
        let trials = || plan.trials.iter().enumerate().filter(|(_, trial)| plan.searches(trial, kind));
        let unsuitability = |length: &Length| match kind {
            Kind::Pulse => (length.windows.len as f64 / 128.0).ln().abs(),
            // In a very short FFT a strong burst is loud enough to be clipped.
            Kind::Triplet => (length.windows.len as f64 / 200.0).ln().abs() + 16.0 / length.fft_len as f64,
            _ => length.spectra as f64,
        };
        let lengths = trials().map(|(_, trial)| plan.length(trial));
        let length = lengths.min_by(|one, other| unsuitability(one).total_cmp(&unsuitability(other)));
        let length = length.ok_or(RequestError::NotSearched(kind))?;
        let (fft_len, spectrum_s) = (length.fft_len, length.fft_len as f64 / rate);

        let drifts = trials().filter(|(_, trial)| plan.length(trial).fft_len == fft_len);
        let drifts = drifts.map(|(index, trial)| (index, plan.drift_hz_per_s(trial)));
        let wanted = within("drift", self.drift_hz_per_s, -1e6..1e6)?
            .unwrap_or_else(|| drift_share * drifts.clone().fold(0.0, |most, (_, drift)| drift.max(most)));
        let nearest = drifts.min_by(|one, other| (one.1 - wanted).abs().total_cmp(&(other.1 - wanted).abs()));
        let (trial, trial_drift) = nearest.ok_or(RequestError::NotSearched(kind))?;
        let drift_hz_per_s = self.drift_hz_per_s.unwrap_or(trial_drift);

        let time_s = within("time", self.offset_s, 0.0..header.duration_s())?;
        let (shape, middle) = shape(kind, length, time_s.unwrap_or(time_share * header.duration_s()) / spectrum_s);
        let offset_s = middle * spectrum_s;
        let from_centre = |given: f64| if band.contains(&given) { given - header.subband.center } else { given };
        let bin = match within("freq", self.frequency_hz.map(from_centre), -rate / 2.0..rate / 2.0)? {
            Some(_) if kind == Kind::Autocorr => return Err(RequestError::EchoHasNoFrequency),
            Some(hertz) => {
                (header.subband.center - header.subband.base + hertz - drift_hz_per_s * offset_s) * spectrum_s
            }
            None => (band_share * fft_len as f64).round(),
        };
        let drifted_hz = header.subband.base + bin / spectrum_s + drift_hz_per_s * offset_s;
        let frequency_hz = band.start + (drifted_hz - band.start).rem_euclid(rate);
        let power = within("strength", self.strength, 0.0..1e9)?.unwrap_or(strength);
        Ok(Planted { kind, plant: Plant { shape, fft_len, bin, drift_hz_per_s, power }, frequency_hz, offset_s, trial })
    }
}

fn within(field: &'static str, value: Option<f64>, range: std::ops::Range<f64>) -> Result<Option<f64>, RequestError> {
    match value {
        Some(value) if !range.contains(&value) => Err(RequestError::OutOfRange { field, value, range }),
        _ => Ok(value),
    }
}

/// A kind's shape near a time, and the time of its middle, both counted in spectra.
fn shape(kind: Kind, length: &Length, time: f64) -> (Shape, f64) {
    let spectrum = (time as usize).min(length.spectra - 1);
    let bursts = |first: usize, period: usize, count| Shape::Bursts { first, period: period as f64, count };
    match kind {
        Kind::Spike | Kind::Carrier => (Shape::spike(spectrum), spectrum as f64 + 0.5),
        Kind::Autocorr => (Shape::Echo { spectrum, delay: length.fft_len * 3 / 8 }, spectrum as f64 + 0.5),
        Kind::Gaussian => (Shape::Gaussian { centre: time / length.spectra as f64 }, time),
        Kind::Pulse => {
            // The train fills one window, as a source that crosses the beam would.
            let windows = (0..length.windows.count()).map(|window| length.windows.span(window));
            let span = windows.min_by_key(|span| (span.start + span.len() / 2).abs_diff(spectrum)).unwrap_or(0..0);
            let period = (span.len() / 8).max(2);
            let train = bursts(span.start + period / 2, period, span.len() / period);
            (train, (span.start + span.len() / 2) as f64 + 0.5)
        }
        Kind::Triplet => {
            // Short enough that some window holds all three.
            let period = (length.windows.len / 11) | 3;
            let middle = spectrum.min(length.spectra - 1 - period).max(period);
            (bursts(middle - period, period, 3), middle as f64 + 0.5)
        }
    }
}

impl Planted {
    /// Whether a signal that a search gave is this one: of its kind, at its time, and at its frequency or delay.
    pub fn matches(&self, header: &Header, signal: &Signal) -> bool {
        let rate = header.subband.sample_rate;
        let spectrum_s = self.plant.fft_len.max(signal.fft_len) as f64 / rate;
        let reach_s = match self.plant.shape {
            Shape::Bursts { period, count, .. } => period * count as f64 * spectrum_s / 2.0,
            Shape::Gaussian { .. } => header.duration_s() * header.beam_deg() / header.data.true_angle_range / 2.0,
            Shape::Echo { .. } => spectrum_s / 2.0,
        };
        let late_s = signal.offset_s(header) - self.offset_s;
        let placed = match (&self.plant.shape, &signal.detail) {
            (Shape::Echo { delay, .. }, Detail::Autocorr { delay_s }) => (delay_s * rate - *delay as f64).abs() < 1.5,
            _ => {
                let gap_hz = signal.detection_freq_hz - self.frequency_hz - self.plant.drift_hz_per_s * late_s;
                (gap_hz - rate * (gap_hz / rate).round()).abs()
                    <= 1.5 * rate / self.plant.fft_len.min(signal.fft_len) as f64
            }
        };
        signal.kind() == self.kind && late_s.abs() <= reach_s * 1.001 && placed
    }

    /// Whether the nearest trial reports it, which takes milliseconds where a search takes seconds.
    fn is_reported(&self, job: &Job) -> bool {
        let mut spectra = Spectra::new(job, self.trial);
        let (trial, fft_len) = (spectra.trial(), self.plant.fft_len as f64);
        let drift_error = self.plant.drift_hz_per_s - job.plan.drift_hz_per_s(trial);
        let wanted = (self.plant.bin + drift_error * self.offset_s * fft_len / job.plan.sample_rate).round();
        let near = |cell: &Cell| match *cell {
            Cell::Spike { .. } | Cell::Autocorr { .. } | Cell::Carrier => true,
            Cell::Gaussian { bin } | Cell::Triplet { bin, .. } | Cell::Pulse { bin, .. } => {
                f64::from(bin) == wanted.rem_euclid(fft_len)
            }
        };
        let mut cells = job.plan.cells(trial).into_iter().filter(|cell| cell.kind() == self.kind && near(cell));
        cells.any(|cell| {
            let reported = spectra.examine(&cell, job.header.analysis.max_signals.max(1)).reported;
            reported.iter().any(|found| self.matches(&job.header, &found.signal))
        })
    }
}

/// A recipe made to order.
#[derive(Debug, Clone)]
pub struct Order {
    pub recipe: Recipe,
    /// One for each request.
    pub planted: Vec<Planted>,
    /// The signals of default strength that no draw of the noise let their nearest trial report.
    pub doubtful: Vec<Planted>,
}

impl Order {
    /// Plants the requested signals in seeded noise.
    ///
    /// Noise can hide a signal of any strength: a strong Gaussian, for one, often fails its test of shape. So the
    /// noise is drawn again, and what was missed is made a little stronger, until every signal whose strength was left
    /// out is reported. Where all strengths are given, it is the seed's first noise, and nothing is selected.
    pub fn new(header: Header, seed: u64, requests: &[Request]) -> Result<Self, RequestError> {
        let plan = Plan::new(&header)?;
        let mut planted: Vec<_> =
            requests.iter().map(|request| request.place(&header, &plan)).collect::<Result<_, _>>()?;
        let promised: Vec<usize> = (0..requests.len()).filter(|&index| requests[index].strength.is_none()).collect();
        let mut attempt = |draw: u64| -> Result<Self, RequestError> {
            let seed = seed.wrapping_add(draw.wrapping_mul(0x9e37_79b9_7f4a_7c15));
            let plants = planted.iter().map(|planted| planted.plant.clone()).collect();
            let recipe = Recipe { header: header.clone(), seed, plants };
            let mut order = Self { recipe, planted: planted.clone(), doubtful: Vec::new() };
            if !promised.is_empty() {
                let job = Job::new(order.recipe.work_unit()?)?;
                for &index in promised.iter().filter(|&&index| !order.planted[index].is_reported(&job)) {
                    order.doubtful.push(planted[index].clone());
                    planted[index].plant.power *= BOOST;
                }
            }
            Ok(order)
        };
        let mut best = attempt(0)?;
        for draw in 1..MAX_DRAWS {
            if best.doubtful.is_empty() {
                break;
            }
            best = std::cmp::min_by_key(best, attempt(draw)?, |order| order.doubtful.len());
        }
        Ok(best)
    }
}
