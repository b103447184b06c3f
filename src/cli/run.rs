//! `starsift run`: search a work unit.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use starsift::atomic_file;
use starsift::detect::Job;
use starsift::result::SearchResult;
use starsift::search::Engine;
use starsift::work_unit::WorkUnit;

use super::resume::CheckpointFlags;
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
    #[command(flatten)]
    checkpoints: CheckpointFlags,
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
            say!("No card is used: {why}");
        }
        say!("Searching {} trials on {}", job.plan.trials.len(), engine.describe());
        let write = |result: &SearchResult| Ok(atomic_file::write(&output, result.to_sah())?);
        let result = self.checkpoints.search(&engine, Arc::new(job), &output, write)?;
        table::print(&result)?;
        say!("Wrote {}", output.display());
        Ok(ExitCode::SUCCESS)
    }
}
