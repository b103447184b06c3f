//! `starsift report` on a recording's signals.

use std::path::Path;

use anyhow::{Context, Result};
use starsift::recording::{Recording, Rows};
use starsift::report::{Page, recording};
use starsift::result;

use super::SourceFlags;
use crate::cli::output::{self, Format};

pub fn page(path: &Path, format: Format, input: Option<&Path>, flags: &SourceFlags, out: &Path) -> Result<Page> {
    let read = || -> Result<Rows> {
        let bytes = result::read_bytes(path)?;
        Ok(if matches!(format, Format::Csv) { Rows::from_csv(&bytes)? } else { Rows::from_json(&bytes)? })
    };
    let rows = read().with_context(|| path.display().to_string())?;
    let flags = SourceFlags {
        sample_rate: flags.sample_rate.or(rows.sample_rate_hz),
        center_frequency: flags.center_frequency.or(rows.center_frequency_hz),
    };
    let opened = input.map(|input| flags.open(input)).transpose()?;
    output::protect(out, opened.iter().flat_map(|recording| &recording.files))?;
    if let Some(name) =
        opened.as_ref().map(Recording::name).filter(|name| *name != rows.recording && !rows.recording.is_empty())
    {
        say!("Warning: {}: these signals were found in {}, and are drawn on {name}", path.display(), rows.recording);
    }
    let named = input.unwrap_or(path);
    let title = named.file_name().unwrap_or_default().to_string_lossy();
    recording::page(&title, &rows, opened.as_ref()).with_context(|| named.display().to_string())
}
