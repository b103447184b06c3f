//! `starsift inspect` on a recording.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;
use starsift::recording::Health;

use super::SearchFlags;
use crate::cli::table;

pub fn describe(path: &Path, flags: &SearchFlags, as_json: bool) -> Result<String> {
    let (recording, layout, workload) = flags.open(path)?;
    let health = Health::survey(&recording).with_context(|| path.display().to_string())?;
    let Range { start: low_hz, end: high_hz } = recording.whole_band_hz();
    let (first, seconds) = (&recording.takes[0], recording.seconds(recording.samples()));
    let start = first.start.map(|date| format!("{date:.3}"));
    if as_json {
        let about = json!({
            "recording": recording.name(),
            "format": recording.format.to_string(),
            "sample_rate_hz": recording.sample_rate,
            "center_frequency_hz": first.centre_hz,
            "band_low_hz": low_hz,
            "band_high_hz": high_hz,
            "start_utc": start,
            "samples": recording.samples(),
            "duration_s": seconds,
            "breaks": recording.takes.len() - 1,
            "pieces": layout.pieces(),
            "trials": workload.trials,
            "cpu_core_s": super::cpu_time(&workload, 1).as_secs(),
            "health": health,
            "warnings": health.warnings(),
        });
        return Ok(format!("{about:#}\n"));
    }

    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut facts = [vec![("Recording", recording.name())], recording.facts()].concat();
    facts.extend([
        ("Pieces", super::pieces(&layout)),
        ("Work", format!("{} trials, {}", workload.trials, super::estimate(&workload, cores))),
    ]);
    facts.extend(health.warnings().into_iter().map(|warning| ("Warning", warning)));
    Ok(table::facts(&facts))
}
