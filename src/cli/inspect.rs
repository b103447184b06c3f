//! `starsift inspect`: what a work unit or a result holds.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use starsift::plan::Plan;
use starsift::recording::Recording;
use starsift::result::{self, Kind, ResultFile, Sheet, words};
use starsift::work_unit::{self, WorkUnit};

use super::recording::{self, SearchFlags};
use super::{output, table};

/// Show what a work unit, a recording or a result holds, and how much work a search would be
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  starsift inspect unit.wu\n  starsift inspect result.sah --json")]
pub struct Inspect {
    /// A work unit, a recording or a result
    file: PathBuf,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    recording: SearchFlags,
}

impl Inspect {
    pub fn execute(self) -> Result<ExitCode> {
        if Recording::is_named_by(&self.file) {
            output::print(recording::inspect::describe(&self.file, &self.recording, self.json)?)?;
            return Ok(ExitCode::SUCCESS);
        }
        self.recording.refuse_for(&self.file)?;
        output::print(self.describe().with_context(|| self.file.display().to_string())?)?;
        Ok(ExitCode::SUCCESS)
    }

    fn describe(&self) -> Result<String> {
        let bytes = result::read_bytes(&self.file)?;
        if !work_unit::is_result(&bytes) {
            return self.describe_unit(&WorkUnit::parse(&bytes)?);
        }
        let result = ResultFile::parse(&bytes)?;
        Ok(match self.json {
            true => Sheet::from(&result).to_json(),
            false => {
                format!("{}\n{}", table::facts(&words::facts(&result.header)), table::signals(&result, usize::MAX))
            }
        })
    }

    fn describe_unit(&self, WorkUnit { header, .. }: &WorkUnit) -> Result<String> {
        let plan = Plan::new(header)?;
        let searches = Kind::ALL.map(|kind| Reach::of(&plan, kind));
        if self.json {
            let mut about = result::about(header);
            about.insert("trials".to_owned(), plan.trials.len().into());
            about.insert("max_signals".to_owned(), header.analysis.max_signals.into());
            let running = searches.iter().filter(|search| search.trials > 0);
            about.insert("searches".to_owned(), running.map(Reach::to_json).collect());
            return Ok(format!("{:#}\n", Value::Object(about)));
        }
        let mut facts = words::facts(header);
        facts.push(("Work", words::count(plan.trials.len(), "trial")));
        let rows = searches.iter().map(Reach::to_row);
        let searches = table::table(["search", "trials", "FFT lengths", "drift Hz/s"], 1..4, rows);
        Ok(format!("{}\n{searches}", table::facts(&facts)))
    }
}

/// The trials that search for one kind of signal.
struct Reach {
    kind: Kind,
    trials: usize,
    fft_lens: std::collections::BTreeSet<usize>,
    drift_limit: f64,
}

impl Reach {
    fn of(plan: &Plan, kind: Kind) -> Self {
        let trials = || plan.trials.iter().filter(|trial| plan.searches(trial, kind));
        Self {
            kind,
            trials: trials().count(),
            fft_lens: trials().map(|trial| plan.length(trial).fft_len).collect(),
            drift_limit: trials().map(|trial| plan.drift_hz_per_s(trial)).fold(0.0, f64::max),
        }
    }

    fn to_json(&self) -> Value {
        json!({
            "kind": self.kind,
            "trials": self.trials,
            "fft_lens": self.fft_lens,
            "drift_limit_hz_per_s": self.drift_limit,
        })
    }

    fn to_row(&self) -> [String; 4] {
        let (kind, drift) = (self.kind.name().to_owned(), format!("±{:.2}", self.drift_limit));
        match self.fft_lens.first().zip(self.fft_lens.last()) {
            None => [kind, "not run".to_owned(), String::new(), String::new()],
            Some((first, last)) if first == last => [kind, self.trials.to_string(), first.to_string(), drift],
            Some((first, last)) => [kind, self.trials.to_string(), format!("{first} to {last}"), drift],
        }
    }
}
