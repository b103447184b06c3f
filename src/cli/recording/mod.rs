//! The halves of `run`, `inspect` and `report` that deal with recordings, and the flags that they share with `split`.

mod flags;
pub mod inspect;
pub mod report;
pub mod run;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use starsift::recording::{Health, Layout, Recording, Row};
use starsift::result::words;
use starsift::search::Workload;

pub use flags::{SearchFlags, SelectionFlags, SourceFlags};

use super::table;

/// What one core does in a second, in the units of [`Workload::work`], with AVX2.
const CORE_SPEED: f64 = 0.8e9;

/// How a layout cuts its recording up.
pub fn pieces(layout: &Layout) -> String {
    match &layout.grids[..] {
        [grid] => format!(
            "{} of {:.0} Hz, in {} of {:.1} s",
            words::count(grid.bands(), "band"),
            grid.sample_rate,
            if grid.stretches == 1 { "1 stretch".to_owned() } else { format!("{} stretches", grid.stretches) },
            grid.stretch_s()
        ),
        grids => format!(
            "{}, in {} between retunes or breaks",
            words::count(layout.pieces(), "piece"),
            words::count(grids.len(), "run")
        ),
    }
}

/// Reads all the samples, and says what is wrong with them.
pub fn warn_of_faults(file: &Path, recording: &Recording) -> Result<()> {
    let health = Health::survey(recording).with_context(|| file.display().to_string())?;
    health.warnings().iter().for_each(|warning| say!("Warning: {}: {warning}", file.display()));
    Ok(())
}

/// About how long a search takes on this many cores.
fn cpu_time(workload: &Workload, cores: usize) -> Duration {
    Duration::from_secs_f64((workload.work() / CORE_SPEED / cores as f64).max(1.0))
}

/// The work ahead, and how to make it less where it is long.
fn estimate(workload: &Workload, cores: usize) -> String {
    let time = cpu_time(workload, cores);
    let advice = if time.as_secs() > 120 { "; --band FROM..TO, --kinds and --max-drift narrow the search" } else { "" };
    format!("about {} on {}{advice}", indicatif::HumanDuration(time), words::count(cores, "CPU core"))
}

/// The first `most` signals, then their count.
fn signals(rows: &[Row], most: usize) -> String {
    let cells = |row: &Row| {
        [
            row.kind.name().to_owned(),
            format!("{:.2}", row.frequency_hz),
            format!("{:.3}", row.drift_hz_per_s),
            format!("{:.1}", row.start_s),
            format!("{:.1}", row.end_s),
            format!("{:.1}", row.width_hz),
            row.snr_db_hz.map_or_else(String::new, |db| format!("{db:.1}")),
            row.repeat(),
        ]
    };
    let header = ["kind", "frequency Hz", "drift Hz/s", "from s", "to s", "width Hz", "SNR dB-Hz", ""];
    let table =
        if rows.is_empty() { String::new() } else { table::table(header, 1..7, rows.iter().take(most).map(cells)) };
    let cut = if rows.len() > most { format!("; the first {most} are listed") } else { String::new() };
    format!("{table}{}{cut}\n", words::count(rows.len(), "signal"))
}
