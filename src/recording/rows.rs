//! A recording's signals as rows, one for each, in CSV and JSON.

use std::io;

use serde::{Deserialize, Serialize};

use super::{Found, Recording, RecordingError, Track, invalid};
use crate::result::Kind;

/// Raise this when a field changes its meaning or goes.
const FORMAT_VERSION: u32 = 1;

/// One signal. Times count from the recording's first sample.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// The search that found it most surely.
    pub kind: Kind,
    /// At `offset_s`.
    pub frequency_hz: f64,
    pub drift_hz_per_s: f64,
    /// The middle of the part of it that was found most surely.
    pub offset_s: f64,
    /// The date of `offset_s`, where the recording has one.
    pub utc: Option<String>,
    pub start_s: f64,
    pub end_s: f64,
    /// At `start_s`.
    pub start_frequency_hz: f64,
    pub width_hz: f64,
    /// Its power over the noise's in one hertz.
    pub snr_db_hz: Option<f64>,
    /// Its search's score and threshold, in bins `resolution_hz` wide.
    pub power: f64,
    pub threshold: f64,
    pub resolution_hz: f64,
    pub period_s: Option<f64>,
    pub delay_s: Option<f64>,
}

const COLUMNS: &str = "kind,frequency_hz,drift_hz_per_s,offset_s,utc,start_s,end_s,start_frequency_hz,width_hz,\
    snr_db_hz,power,threshold,resolution_hz,period_s,delay_s";

/// Adding 0 turns -0 into 0.
fn rounded(value: f64, places: i32) -> f64 {
    (value * 10f64.powi(places)).round() / 10f64.powi(places) + 0.0
}

impl Row {
    pub fn new(recording: &Recording, found: &Found) -> Self {
        let (track, trace, hit) = (found.track(), &found.best, &found.best.hit);
        // The last stretch is padded, and may reach a little past the last sample.
        let end_s = track.end_s.min(recording.seconds(recording.samples()));
        let offset_s = trace.track.start_s.midpoint(trace.track.end_s.min(end_s));
        let repeat_s = hit.repeat_s.map(|seconds| rounded(seconds, 6));
        Self {
            kind: hit.kind,
            frequency_hz: rounded(trace.track.hz_at(offset_s), 3),
            drift_hz_per_s: rounded(track.drift_hz_per_s, 5),
            offset_s: rounded(offset_s, 3),
            utc: recording.date(offset_s).map(|date| format!("{date:.3}")),
            start_s: rounded(track.start_s, 3),
            end_s: rounded(end_s, 3),
            start_frequency_hz: rounded(track.start_hz, 3),
            width_hz: rounded(trace.width_hz, 1),
            snr_db_hz: (trace.strength_hz > 0.0).then(|| rounded(10.0 * libm::log10(trace.strength_hz), 1)),
            power: rounded(hit.power.into(), 3),
            threshold: rounded(hit.threshold.into(), 3),
            resolution_hz: rounded(hit.resolution_hz, 5),
            period_s: repeat_s.filter(|_| hit.kind != Kind::Autocorr),
            delay_s: repeat_s.filter(|_| hit.kind == Kind::Autocorr),
        }
    }

    /// Its period or delay, in words.
    pub fn repeat(&self) -> String {
        let named = self.period_s.map(|seconds| ("period", seconds)).or(self.delay_s.map(|seconds| ("delay", seconds)));
        named.map_or_else(String::new, |(name, seconds)| format!("{name} {seconds:.4} s"))
    }

    pub fn track(&self) -> Track {
        let Self { start_s, end_s, start_frequency_hz: start_hz, drift_hz_per_s, .. } = *self;
        Track { start_s, end_s, start_hz, drift_hz_per_s }
    }
}

/// The result of a recording's search.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rows {
    format_version: u32,
    /// The recording's file name.
    pub recording: String,
    /// What the search took these to be. A CSV file holds neither.
    pub sample_rate_hz: Option<f64>,
    pub center_frequency_hz: Option<f64>,
    /// The surest first.
    pub signals: Vec<Row>,
}

impl Rows {
    pub fn new(recording: &Recording, signals: Vec<Row>) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            recording: recording.name(),
            sample_rate_hz: Some(recording.sample_rate),
            center_frequency_hz: recording.takes[0].centre_hz,
            signals,
        }
    }

    pub fn to_csv(&self) -> io::Result<Vec<u8>> {
        let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
        writer.write_record(COLUMNS.split(','))?;
        self.signals.iter().try_for_each(|row| writer.serialize(row))?;
        writer.into_inner().map_err(csv::IntoInnerError::into_error)
    }

    pub fn to_json(&self) -> io::Result<Vec<u8>> {
        Ok([serde_json::to_vec_pretty(self)?, b"\n".to_vec()].concat())
    }

    pub fn from_csv(bytes: &[u8]) -> Result<Self, RecordingError> {
        let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(bytes);
        if !reader.headers().is_ok_and(|header| header.iter().any(|name| name == "start_s")) {
            return Self::refuse("its first line has no column start_s, between commas");
        }
        // A spreadsheet leaves a row of commas where one was cleared.
        let header = reader.headers().cloned().or_else(Self::refuse)?;
        let records =
            reader.records().filter(|record| !record.as_ref().is_ok_and(|record| record.as_slice().is_empty()));
        let signals =
            records.map(|record| record?.deserialize(Some(&header))).collect::<Result<_, _>>().or_else(Self::refuse)?;
        let (format_version, recording) = (FORMAT_VERSION, String::new());
        Self { format_version, recording, sample_rate_hz: None, center_frequency_hz: None, signals }.checked()
    }

    pub fn from_json(bytes: &[u8]) -> Result<Self, RecordingError> {
        serde_json::from_slice::<Self>(bytes).or_else(Self::refuse)?.checked()
    }

    fn checked(self) -> Result<Self, RecordingError> {
        if self.format_version != FORMAT_VERSION {
            return Self::refuse(format!("its format_version is {}, not {FORMAT_VERSION}", self.format_version));
        }
        let is_sound = |row: &Row| {
            let numbers =
                [row.frequency_hz, row.start_frequency_hz, row.start_s, row.offset_s, row.end_s, row.width_hz];
            numbers.iter().all(|number| number.abs() < 1e15)
                && row.drift_hz_per_s.abs() < 1e9
                && row.resolution_hz > 0.0
        };
        match self.signals.iter().position(|row| !is_sound(row)) {
            Some(index) => Self::refuse(format!("signal {} has a number that no search gives", index + 1)),
            None => Ok(self),
        }
    }

    fn refuse<T>(why: impl std::fmt::Display) -> Result<T, RecordingError> {
        invalid(format!("{why}; give the file as `starsift run` wrote it for a recording, or a work unit's .sah"))
    }
}
