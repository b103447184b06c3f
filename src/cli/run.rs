//! `starsift run`: search a work unit.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use starsift::detect::Job;
use starsift::search::{Engine, Search};
use starsift::work_unit::WorkUnit;

use super::{EngineFlags, table};

/// Search a work unit and write its result
#[derive(clap::Args)]
#[command(after_help = "Example:\n  starsift run unit.wu -o result.sah")]
pub struct Run {
    /// The work unit
    file: PathBuf,
    /// Where to write the result [default: NAME.sah in this folder]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    engine: EngineFlags,
}

impl Run {
    pub fn execute(self) -> Result<ExitCode> {
        let job = WorkUnit::read(&self.file).and_then(Job::new).with_context(|| self.file.display().to_string())?;
        let beside = || PathBuf::from(self.file.file_name().unwrap_or_default()).with_extension("sah");
        let output = self.output.clone().unwrap_or_else(beside);
        ensure!(
            output.canonicalize().ok() != Some(self.file.canonicalize()?),
            "{}: the result would replace its own work unit; name another file with -o",
            output.display()
        );

        let engine = Engine::open(&self.engine.options())?;
        if let Some(why) = engine.no_card() {
            eprintln!("No card is used: {why}");
        }
        eprintln!("Searching {} trials on {}", job.plan.trials.len(), engine.describe());
        const TICKS: f64 = 1e6;
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left")?;
        let progress = ProgressBar::new(TICKS as u64).with_style(style);
        let mut search = Search::new(&engine, Arc::new(job))?;
        while !search.is_done() {
            search.step()?;
            progress.set_position((search.fraction_done() * TICKS) as u64);
        }
        progress.finish_and_clear();

        let result = search.finish()?;
        std::fs::write(&output, result.to_sah()).with_context(|| format!("cannot write {}", output.display()))?;
        table::print(&result)?;
        eprintln!("Wrote {}", output.display());
        Ok(ExitCode::SUCCESS)
    }
}
