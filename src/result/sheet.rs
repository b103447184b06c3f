//! Signals as rows, for CSV and JSON.

use std::io;

use serde_json::{Map, Value, json};

use super::{Detail, Entry, ResultFile, words};
use crate::work_unit::Header;

/// Named values, in order. A number that is not finite is null.
pub type Row = Map<String, Value>;

/// Raise this when a field changes its meaning or goes.
const FORMAT_VERSION: u32 = 1;

/// The CSV columns that are there whichever kinds of signal are.
const COLUMNS: &str = "kind,best,frequency_hz,drift_hz_per_s,offset_s,utc,ra_hours,dec_deg,power,threshold,\
    start_frequency_hz,fft_len,peak_power,mean_power,delay_s,period_s,fold_len,sigma_s,chisqr,null_chisqr,max_power,\
    profile,work_unit";

/// The signals of one search, ready to be written as CSV or JSON.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Sheet {
    /// What holds for the whole search. Its values are never lists or objects, which pandas would refuse.
    pub about: Row,
    pub rows: Vec<Row>,
}

impl From<&ResultFile> for Sheet {
    fn from(result: &ResultFile) -> Self {
        let mut about = about(&result.header);
        about.insert("overflowed".to_owned(), result.overflowed.into());
        Self { about, rows: result.entries().map(|entry| row(&result.header, entry)).collect() }
    }
}

impl Sheet {
    /// An object with the fields of [`about`](Self::about) and the list `signals`.
    pub fn to_json(&self) -> String {
        let mut object = self.about.clone();
        object.insert("signals".to_owned(), self.rows.clone().into());
        format!("{:#}\n", Value::Object(object))
    }

    /// A header, then a line for each row. Fields beyond the usual ones get columns at the end.
    pub fn to_csv(&self) -> io::Result<Vec<u8>> {
        let mut columns: Vec<&str> = COLUMNS.split(',').collect();
        for name in self.rows.iter().flat_map(Row::keys) {
            if !columns.contains(&name.as_str()) {
                columns.push(name);
            }
        }
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(&columns)?;
        for row in &self.rows {
            writer.write_record(columns.iter().map(|&name| row.get(name).map(cell).unwrap_or_default()))?;
        }
        writer.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        // A spreadsheet would run such text as a formula.
        Value::String(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => format!("'{text}"),
        Value::String(text) => text.clone(),
        Value::Array(values) => values.iter().map(cell).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}

fn fields(object: Value) -> Row {
    match object {
        Value::Object(fields) => fields,
        _ => Row::new(),
    }
}

/// The f64 with an f32's shortest digits: 3.2, where a cast would give 3.200000047683716.
fn short(value: f32) -> Option<f64> {
    value.to_string().parse().ok()
}

/// What a header says of its observation.
pub fn about(header: &Header) -> Row {
    let (first, band) = (header.coords.first(), header.band_hz());
    fields(json!({
        "format_version": FORMAT_VERSION,
        "work_unit": header.name,
        "telescope": header.receiver.name,
        "start_utc": words::utc(header.data.time_recorded_jd),
        "start_ra_hours": first.map(|first| first.ra),
        "start_dec_deg": first.map(|first| first.dec),
        "band_low_hz": band.start,
        "band_high_hz": band.end,
        "sample_rate_hz": header.subband.sample_rate,
        "samples": header.data.nsamples,
        "bits_per_sample": header.bits_per_sample(),
        "duration_s": header.duration_s(),
        "angle_range_deg": header.data.true_angle_range,
        "beam_deg": header.beam_deg(),
    }))
}

/// One signal of the work unit with this header.
pub fn row(header: &Header, Entry { best, signal }: &Entry) -> Row {
    let offset_s = signal.offset_s(header);
    let mut row = fields(json!({
        "kind": signal.kind(),
        "best": best,
        "frequency_hz": signal.detection_freq_hz,
        "drift_hz_per_s": signal.drift_hz_per_s,
        "offset_s": (offset_s * 1e9).round() / 1e9,
        "utc": words::utc(header.data.time_recorded_jd + offset_s / 86400.0),
        "ra_hours": signal.ra_hours,
        "dec_deg": signal.decl_deg,
        "power": short(signal.power()),
        "threshold": short(signal.threshold(header)),
        "start_frequency_hz": signal.freq_hz,
        "fft_len": signal.fft_len,
        "peak_power": short(signal.peak_power),
        "mean_power": short(signal.mean_power),
    }));
    row.extend(fields(match &signal.detail {
        Detail::Spike => Value::Null,
        Detail::Autocorr { delay_s } => json!({ "delay_s": delay_s }),
        Detail::Gaussian { sigma, chisqr, null_chisqr, max_power, profile } => json!({
            "sigma_s": short(sigma * (header.duration_s() / header.analysis.gauss_pot_length as f64) as f32),
            "chisqr": short(*chisqr),
            "null_chisqr": short(*null_chisqr),
            "max_power": short(*max_power),
            "profile": profile,
        }),
        Detail::Pulse { period_s, fold_len, profile, .. } => {
            json!({ "period_s": short(*period_s), "fold_len": fold_len, "profile": profile })
        }
        Detail::Triplet { period_s } => json!({ "period_s": short(*period_s) }),
    }));
    row.insert("work_unit".to_owned(), header.name.as_str().into());
    row
}
