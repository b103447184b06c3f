//! `starsift compare`: whether two results agree.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use starsift::result::{Comparison, ResultFile, Rules, Side, Verdict};

use super::output;

/// BOINC's `script_validator` takes this status to mean "try again later".
const UNREADABLE: u8 = 3;

/// Say whether two results agree, as the project's validator would
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 strongly similar, 1 anything less, 3 a file cannot be read.

Example:\n  starsift compare expected.sah result.sah")]
pub struct Compare {
    /// One result (.sah)
    #[arg(value_name = "A")]
    first: PathBuf,
    /// The other
    #[arg(value_name = "B")]
    second: PathBuf,
    /// Also check drift rates, peak powers and the order, and give each signal a match of its own
    #[arg(long)]
    strict: bool,
}

impl Compare {
    pub fn execute(self) -> Result<ExitCode> {
        let (first, second) = match (output::read_result(&self.first), output::read_result(&self.second)) {
            (Ok(first), Ok(second)) => (first, second),
            (first, second) => {
                [first.err(), second.err()].iter().flatten().for_each(|error| say!("starsift: {error:#}"));
                return Ok(ExitCode::from(UNREADABLE));
            }
        };
        let Comparison { verdict, sides, reordered, worst_share } =
            first.compare(&second, if self.strict { Rules::Strict } else { Rules::Validator })?;
        let mut lines = faults(&self.first, &first, &sides[0]);
        lines.extend(faults(&self.second, &second, &sides[1]));
        lines.extend(reordered.then(|| "The signals are in another order".to_owned()));
        let words = match verdict {
            Verdict::StronglySimilar => "strongly similar",
            Verdict::WeaklySimilar => "weakly similar",
            Verdict::Different => "different",
        };
        let [here, there] = sides.map(|side| format!("{} of {}", side.matched, side.matched + side.unmatched.len()));
        let worst = 100.0 * worst_share;
        lines.push(format!("{words}: {here} and {there} signals match, using at most {worst:.1}% of a tolerance\n"));
        output::print(lines.join("\n"))?;
        Ok(if verdict == Verdict::StronglySimilar { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// A line for each signal of one result that has no match, and under it a line for each field that differs.
fn faults(path: &Path, result: &ResultFile, side: &Side) -> Vec<String> {
    let (path, mut lines) = (path.display(), Vec::new());
    for unmatched in &side.unmatched {
        let (label, signal) = (unmatched.entry.label(), &unmatched.entry.signal);
        lines.push(format!(
            "{path}: no match for the {label} at {:.3} Hz, {:.3} s, {:+.4} Hz/s, FFT length {}",
            signal.detection_freq_hz,
            signal.offset_s(&result.header),
            signal.drift_hz_per_s,
            signal.fft_len
        ));
        lines.extend(unmatched.differences.iter().map(|difference| format!("  {difference}")));
    }
    lines.extend(side.lone_placeholder.then(|| format!("{path}: only this result marks that no Gaussian was fitted")));
    lines
}
