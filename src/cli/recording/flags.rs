//! The flags that describe a recording, and choose what of it to search.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use starsift::recording::{Layout, Overrides, Recording, Selection};
use starsift::result::{Kind, words};
use starsift::search::{RECORDING_KINDS, Workload};

/// The highest `--max-drift`, in Hz/s.
const MAX_DRIFT: f64 = 1000.0;

/// What a recording may lack.
#[derive(clap::Args, Debug, Default, PartialEq)]
#[command(next_help_heading = "Recordings")]
pub struct SourceFlags {
    /// Samples a second, such as 48000 or 2.4M [default: what the file says]
    #[arg(long, value_name = "RATE", value_parser = hertz)]
    pub sample_rate: Option<f64>,
    /// What the receiver was tuned to, such as 1420.4M [default: what the file says, or else frequencies are offsets]
    #[arg(long, value_name = "HZ", value_parser = hertz, allow_hyphen_values = true, alias = "centre-frequency")]
    pub center_frequency: Option<f64>,
}

impl SourceFlags {
    /// Opens a recording, checks it against its checksum, and says what was wrong with it.
    pub fn open(&self, path: &Path) -> Result<Recording> {
        let overrides = Overrides { sample_rate: self.sample_rate, centre_hz: self.center_frequency };
        let opened = Recording::open(path, overrides).and_then(|recording| recording.verify().map(|()| recording));
        let recording = opened.with_context(|| path.display().to_string())?;
        recording.repairs.iter().for_each(|repair| say!("Warning: {}: {repair}", path.display()));
        Ok(recording)
    }
}

/// Which parts of a recording become pieces.
#[derive(clap::Args, Debug, Default, PartialEq)]
pub struct SelectionFlags {
    #[command(flatten)]
    source: SourceFlags,
    /// Only these frequencies, as results give them, such as 1420.39M..1420.41M or -5k..5k
    #[arg(long, value_name = "FROM..TO", value_parser = range, allow_hyphen_values = true)]
    band: Option<Range<f64>>,
    /// Not these frequencies; it may be given many times
    #[arg(long, value_name = "FROM..TO", value_parser = range, allow_hyphen_values = true)]
    exclude: Vec<Range<f64>>,
    /// The fastest drift to search, up or down, in Hz/s [default: 10]
    #[arg(long, value_name = "HZ/S", value_parser = drift, allow_negative_numbers = true)]
    max_drift: Option<f64>,
}

impl SelectionFlags {
    pub fn open(&self, path: &Path) -> Result<(Recording, Layout)> {
        let recording = self.source.open(path)?;
        let selection = Selection {
            band_hz: self.band.clone(),
            excluded_hz: self.exclude.clone(),
            max_drift_hz_per_s: self.max_drift.unwrap_or(Selection::default().max_drift_hz_per_s),
        };
        let layout = Layout::new(&recording, selection).with_context(|| path.display().to_string())?;
        if layout.short_takes > 0 {
            let runs = words::count(layout.short_takes, "run");
            say!("Warning: {}: {runs} of samples between retunes or breaks: too short, and left out", path.display());
        }
        let meets = |excluded: &Range<f64>| {
            let mut bands = recording.takes.iter().map(|take| recording.band_hz(take));
            bands.any(|band| band.start < excluded.end && excluded.start < band.end)
        };
        for Range { start, end } in self.exclude.iter().filter(|excluded| !meets(excluded)) {
            let Range { start: low, end: high } = recording.band_hz(&recording.takes[0]);
            say!("Warning: {}: --exclude {start}..{end} is outside its {low}..{high} Hz", path.display());
        }
        Ok((recording, layout))
    }
}

/// What to search a recording for.
#[derive(clap::Args, Debug, Default, PartialEq)]
pub struct SearchFlags {
    #[command(flatten)]
    selection: SelectionFlags,
    /// Leave out signals that drift more slowly than this, in Hz/s, as interference on the ground does
    #[arg(long, value_name = "HZ/S", value_parser = drift, allow_negative_numbers = true)]
    pub min_drift: Option<f64>,
    /// The searches to run, with commas between [default: all]
    #[arg(long, value_name = "KINDS", value_delimiter = ',', value_parser = kind())]
    kinds: Vec<Kind>,
}

impl SearchFlags {
    pub fn open(&self, path: &Path) -> Result<(Recording, Layout, Workload)> {
        let (recording, layout) = self.selection.open(path)?;
        let (least, most) = (self.min_drift.unwrap_or(0.0), layout.selection.max_drift_hz_per_s);
        ensure!(least <= most, "--min-drift {least} is over --max-drift, which is {most}; raise that");
        let workload = Workload::new(&layout, &self.kinds());
        Ok((recording, layout, workload))
    }

    pub fn kinds(&self) -> Vec<Kind> {
        RECORDING_KINDS.into_iter().filter(|kind| self.kinds.is_empty() || self.kinds.contains(kind)).collect()
    }

    /// Refuses these flags for a file that is no recording, where they would do nothing.
    pub fn refuse_for(&self, path: &Path) -> Result<()> {
        ensure!(
            *self == Self::default(),
            "{}: the flags that --help lists under Recordings need a file ending in .sigmf-meta, .sigmf-data, .sigmf, \
             .wav, .cf32, .c64, .cs16, .cs8 or .cu8; a work unit's header says how to search it",
            path.display()
        );
        Ok(())
    }
}

/// A number with perhaps k, M or G after it, and perhaps Hz.
fn hertz(text: &str) -> Result<f64> {
    let text = text.trim();
    let text = ["Hz", "hz"].iter().find_map(|unit| text.strip_suffix(unit)).unwrap_or(text);
    let prefixes = [("kK", "e3"), ("M", "e6"), ("gG", "e9")];
    let scaled = |(letters, power): &(&str, &str)| {
        // As text, so that 1420.4M is exactly 1420400000.
        Some(text.strip_suffix(|last| letters.contains(last))?.trim_end().to_owned() + power)
    };
    match prefixes.iter().find_map(scaled).unwrap_or_else(|| text.trim_end().to_owned()).parse::<f64>() {
        Ok(number) if number.is_finite() => Ok(number),
        _ => bail!("give a number of hertz with no commas, and perhaps k, M or G after it, such as 1420.4M"),
    }
}

fn range(text: &str) -> Result<Range<f64>> {
    let (from, to) = text.split_once("..").context("give two frequencies with two dots between, such as 1400..1600")?;
    let has_prefix = |text: &str| text.contains(['k', 'K', 'M', 'g', 'G']);
    let range = hertz(from)?..hertz(to)?;
    ensure!(
        range.start == 0.0 || has_prefix(from) || !has_prefix(to) || range.start.abs() * 100.0 > range.end.abs(),
        "{from} could be in hertz or in the unit of {to}; give both ends a unit, such as 1420.3M..1420.5M or 0.005k..2k"
    );
    ensure!(range.start < range.end, "the first frequency must be the lower");
    Ok(range)
}

fn drift(text: &str) -> Result<f64> {
    let drift = text.parse().ok().filter(|drift| (0.0..=MAX_DRIFT).contains(drift));
    drift.with_context(|| format!("give a number from 0 to {MAX_DRIFT}; it holds for rising and falling signals alike"))
}

fn kind() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(RECORDING_KINDS.map(Kind::name))
        .try_map(|name| RECORDING_KINDS.into_iter().find(|kind| kind.name() == name).ok_or("no such search"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frequencies_are_read_as_people_type_them() {
        for text in ["1420.4M", "1420400000", "1.4204e9", "1420400k", "1.4204 GHz", "1420.4MHz"] {
            assert_eq!(hertz(text).unwrap(), 1_420_400_000.0, "{text}");
        }
        assert_eq!(range("-5k..2.5k").unwrap(), -5000.0..2500.0);
        assert_eq!(range("300..3k").unwrap(), 300.0..3000.0);
        assert!(["1420,4M", "2.4m", "inf", "", "M"].iter().all(|text| hertz(text).is_err()));
        assert!(["1420.3..1420.5M", "5..1", "1-5"].iter().all(|text| range(text).is_err()));
    }
}
