//! A recording's signals as one page of pictures.

mod close_up;
mod overview;

use super::{Card, Page, Section, describe, plot};
use crate::recording::{Recording, RecordingError, Row, Rows};
use crate::result::{Kind, words};
use crate::search::RECORDING_KINDS;

/// The signals that are drawn from the samples, and those that get a card at all: the surest.
const MAX_PICTURED: usize = 12;
const MAX_LISTED: usize = 200;

/// Why a recording's report cannot be made.
#[derive(Debug, thiserror::Error)]
pub enum RecordingReportError {
    #[error(transparent)]
    Recording(#[from] RecordingError),
    #[error(
        "it does not reach the signal at {frequency_hz} Hz and {offset_s} s; give the recording that was searched, \
         with the same --sample-rate and --center-frequency"
    )]
    WrongInput { frequency_hz: f64, offset_s: f64 },
}

/// The report for a recording's signals. With the recording, they are also shown in its samples.
pub fn page(title: &str, rows: &Rows, input: Option<&Recording>) -> Result<Page, RecordingReportError> {
    let mut cards = Vec::new();
    for (rank, row) in rows.signals.iter().take(MAX_LISTED).enumerate() {
        let pictured = input.filter(|_| rank < MAX_PICTURED && row.kind != Kind::Autocorr);
        let figures = pictured.map(|recording| close_up::figures(recording, row)).transpose()?.unwrap_or_default();
        let title = format!("Signal {}", rank + 1);
        cards.push((row.kind, Card { title, badges: Vec::new(), facts: facts(row), figures, repeats: Vec::new() }));
    }
    let sections = RECORDING_KINDS.map(|kind| Section {
        title: describe(kind).0,
        style: plot::style(kind),
        count: rows.signals.iter().filter(|row| row.kind == kind).count(),
        introduction: describe(kind).1.to_owned(),
        cards: cards.extract_if(.., |(own, _)| *own == kind).map(|(_, card)| card).collect(),
    });

    let count = rows.signals.len();
    let notes = [
        (true, format!("{}, numbered from the surest down.", words::count(count, "signal"))),
        (count > MAX_LISTED, format!(" The first {MAX_LISTED} are listed.")),
        (input.is_some() && count > MAX_PICTURED, format!(" The first {MAX_PICTURED} are drawn.")),
        (input.is_none(), " Give the recording with --input to see them in its samples.".to_owned()),
    ];
    Ok(Page {
        title: title.to_owned(),
        summary: notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect(),
        facts: input.map(Recording::facts).unwrap_or_default(),
        overview: overview::figure(&rows.signals, input)?,
        sections: sections.into_iter().filter(|section| section.count > 0).collect(),
    })
}

fn facts(row: &Row) -> super::Facts {
    let facts = [
        ("Frequency", format!("{:.2} Hz at {:.1} s", row.frequency_hz, row.offset_s)),
        ("Drift", format!("{:+.4} Hz/s", row.drift_hz_per_s)),
        ("Time", format!("{:.1} to {:.1} s", row.start_s, row.end_s)),
        ("Width", format!("{:.1} Hz", row.width_hz)),
        ("SNR", row.snr_db_hz.map_or_else(String::new, |db| format!("{db:.1} dB in 1 Hz"))),
        ("Power", format!("{:.2}, threshold {:.2}", row.power, row.threshold)),
        ("Shape", row.repeat()),
    ];
    facts.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}
