//! A signal's path through time and frequency.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::result::Kind;

/// A straight path. Times count from the recording's first sample.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Track {
    pub start_s: f64,
    pub end_s: f64,
    pub start_hz: f64,
    pub drift_hz_per_s: f64,
}

impl Track {
    /// Its frequency at any time, even beyond its ends.
    pub fn hz_at(&self, time_s: f64) -> f64 {
        self.start_hz + self.drift_hz_per_s * (time_s - self.start_s)
    }

    pub fn duration_s(&self) -> f64 {
        self.end_s - self.start_s
    }
}

/// One cell of one trial that is over its threshold. A strong signal makes thousands.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Hit {
    pub kind: Kind,
    /// As the trial saw it: perhaps a whole band's width from where it is, since a band is a circle.
    pub track: Track,
    /// The width of a bin in its spectra.
    pub resolution_hz: f64,
    /// The search's score, and the score that it had to beat.
    pub power: f32,
    pub threshold: f32,
    /// Noise makes such a score with a chance of about exp(-rarity). It ranks hits of every kind and length.
    pub rarity: f64,
    /// A pulse's or triplet's period, or an autocorrelation's delay.
    pub repeat_s: Option<f64>,
}

/// What a hit turned out to be, within one piece.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    pub hit: Hit,
    pub track: Track,
    /// The frequencies, from the track, that the signal's power reaches. They are erased along it.
    pub reach_hz: Range<f64>,
    /// The width that is within 6 dB of its peak, as frames see it.
    pub width_hz: f64,
    /// How far from the track its signal's middle may be: where it is brief, or is what was left beside erased cells.
    pub doubt_hz: f64,
    /// Its mean power, over the noise's in one hertz.
    pub strength_hz: f64,
}
