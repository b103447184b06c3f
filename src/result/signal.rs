//! One signal, with the fields that results give it.

use serde::{Deserialize, Serialize};

use crate::work_unit::Header;

/// The kinds of signal: five in work units, and one more in recordings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// One strong bin in one spectrum.
    Spike,
    /// A waveform that repeats after a delay.
    Autocorr,
    /// Power that rises and falls as the beam passes.
    Gaussian,
    /// Power that repeats at a steady period.
    Pulse,
    /// Three evenly spaced bursts.
    Triplet,
    /// Power in one bin all along a stretch. Only recordings are searched for it.
    Carrier,
}

impl Kind {
    /// Every kind in a work unit, in the order in which results list the best of each.
    pub const ALL: [Self; 5] = [Self::Spike, Self::Autocorr, Self::Gaussian, Self::Pulse, Self::Triplet];

    /// The kind's name, which is also its tag in a result.
    pub fn name(self) -> &'static str {
        match self {
            Self::Spike => "spike",
            Self::Autocorr => "autocorr",
            Self::Gaussian => "gaussian",
            Self::Pulse => "pulse",
            Self::Triplet => "triplet",
            Self::Carrier => "carrier",
        }
    }
}

/// A signal: where and when it was, and how strong.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    pub peak_power: f32,
    pub mean_power: f32,
    pub time_jd: f64,
    pub ra_hours: f64,
    pub decl_deg: f64,
    /// The frequency that it would have had at the first sample.
    pub freq_hz: f64,
    /// The frequency at its own time.
    pub detection_freq_hz: f64,
    pub fft_len: usize,
    pub drift_hz_per_s: f64,
    pub detail: Detail,
}

/// The fields that only one kind of signal has. Profiles are scaled to 0..=255.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Detail {
    Spike,
    Autocorr {
        delay_s: f64,
    },
    Gaussian {
        sigma: f32,
        chisqr: f32,
        null_chisqr: f32,
        max_power: f32,
        profile: Vec<u8>,
    },
    Pulse {
        period_s: f32,
        snr: f32,
        thresh: f32,
        fold_len: usize,
        /// Empty where the fold is `pulse_pot_length` or longer.
        profile: Vec<u8>,
    },
    Triplet {
        period_s: f32,
    },
}

impl Signal {
    pub fn kind(&self) -> Kind {
        match self.detail {
            Detail::Spike => Kind::Spike,
            Detail::Autocorr { .. } => Kind::Autocorr,
            Detail::Gaussian { .. } => Kind::Gaussian,
            Detail::Pulse { .. } => Kind::Pulse,
            Detail::Triplet { .. } => Kind::Triplet,
        }
    }

    /// The power that is held against its [threshold](Self::threshold): a Gaussian's peak over its base, a pulse's
    /// signal-to-noise ratio, or another kind's peak over the mean.
    pub fn power(&self) -> f32 {
        match self.detail {
            Detail::Gaussian { .. } => self.peak_power / self.mean_power,
            Detail::Pulse { snr, .. } => snr,
            _ => self.peak_power,
        }
    }

    /// The [power](Self::power) that it needs to be reported.
    pub fn threshold(&self, header: &Header) -> f32 {
        let analysis = &header.analysis;
        match self.detail {
            Detail::Spike => analysis.spike_thresh as f32,
            Detail::Autocorr { .. } => analysis.autocorr_thresh as f32,
            Detail::Gaussian { .. } => analysis.gauss_peak_power_thresh as f32,
            Detail::Pulse { thresh, .. } => thresh,
            Detail::Triplet { .. } => analysis.triplet_thresh as f32,
        }
    }

    /// Its time, in seconds from the first sample.
    pub fn offset_s(&self, header: &Header) -> f64 {
        // A result rounds its dates to 9 ms, but every signal lies a whole number of half spectra from the start.
        let rough_s = (self.time_jd - header.data.time_recorded_jd) * 86400.0;
        let step_s = self.fft_len as f64 / header.subband.sample_rate / 2.0;
        Some((rough_s / step_s).round() * step_s).filter(|exact_s| (exact_s - rough_s).abs() < 0.01).unwrap_or(rough_s)
    }
}

/// A signal as a result lists it.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    /// Whether it stands as the best of its kind. A reported signal that is also the best has two entries.
    pub best: bool,
    pub signal: Signal,
}

impl Entry {
    /// Whether this is the `best_gaussian` of zeros that stands where there is none. It is not a signal.
    pub fn is_placeholder(&self) -> bool {
        self.best && self.signal.kind() == Kind::Gaussian && self.signal.fft_len == 0
    }

    /// Its kind, for people: `spike` or `best spike`.
    pub fn label(&self) -> String {
        format!("{}{}", if self.best { "best " } else { "" }, self.signal.kind().name())
    }
}
