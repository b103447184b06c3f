//! `starsift run`: search work units or recordings.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use starsift::atomic_file;
use starsift::detect::Job;
use starsift::recording::Recording;
use starsift::result::{Folder, ResultError, ResultFile, SearchResult, Sheet};
use starsift::search::Engine;
use starsift::work_unit::WorkUnit;

use super::output::{self, Format};
use super::recording::{self, SearchFlags};
use super::resume::CheckpointFlags;
use super::{EngineFlags, batch, table};

/// The most reported signals that are listed after a search.
const MAX_ROWS: usize = 100;

/// Search work units or recordings, and write their results
#[derive(clap::Args)]
#[command(after_help = "Examples:
  starsift run unit.wu -o result.sah
  starsift run unit.wu -o signals.csv
  starsift run units/*.wu -o results/
  starsift run capture.sigmf-meta -o hits.csv")]
pub struct Run {
    /// The work units or recordings
    #[arg(required = true, value_name = "FILE")]
    pub(super) files: Vec<PathBuf>,
    /// A file ending in .sah, .csv or .json, or a folder, in which finished units are skipped [default: NAME.sah here]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    pub(super) engine: EngineFlags,
    #[command(flatten)]
    pub(super) checkpoints: CheckpointFlags,
    #[command(flatten)]
    pub(super) recording: SearchFlags,
}

impl Run {
    pub fn execute(self) -> Result<ExitCode> {
        if self.files.iter().any(|file| Recording::is_named_by(file)) {
            return recording::run::execute(&self, self.output.as_deref());
        }
        self.recording.refuse_for(&self.files[0])?;
        let names_a_file =
            |path: &Path| Format::of(path).is_some() || output::ends_in(path, "sah") || atomic_file::is_stream(path);
        match (&self.files[..], self.output.as_deref()) {
            ([file], None) => self.search_one(file, None),
            (_, None) => batch::search(&self, Path::new(".")),
            (_, Some(out)) if out.is_dir() || out.to_string_lossy().ends_with(std::path::is_separator) => {
                batch::search(&self, out)
            }
            ([file], Some(out)) if names_a_file(out) => self.search_one(file, Some(out)),
            (_, Some(out)) if names_a_file(out) => {
                bail!("{}: several work units need a folder after -o, such as results/", out.display())
            }
            ([file], Some(out)) if out.extension().is_some() => {
                output::protect(out, [file])?;
                bail!("{}: the name after -o must end in .sah, .csv or .json, or in / for a folder", out.display())
            }
            (_, Some(out)) => batch::search(&self, out),
        }
    }

    pub(super) fn open_engine(&self) -> Result<Engine> {
        let engine = Engine::open(&self.engine.options())?;
        if let Some(why) = engine.no_card() {
            say!("No card is used: {why}");
        }
        Ok(engine)
    }

    fn search_one(&self, file: &Path, named: Option<&Path>) -> Result<ExitCode> {
        let job = WorkUnit::read(file).and_then(Job::new).with_context(|| file.display().to_string())?;
        let path = named.map_or_else(|| Folder::result_name(file), Path::to_owned);
        output::protect(&path, [file])?;
        ensure!(
            named.is_some() || !belongs_to_another(&path, &job),
            "{0} is here already, and is not a result that starsift made from {1}; name another file with -o, or \
             give -o {0} to replace it",
            path.display(),
            file.display()
        );

        let engine = self.open_engine()?;
        say!("Searching {} trials on {}", job.plan.trials.len(), engine.describe());
        // Exports go by way of the .sah bytes, so that they hold the very digits that `export` would write.
        let write = |result: &SearchResult| match Format::of(&path) {
            Some(format) => output::save(&path, format.encode(&Sheet::from(&ResultFile::parse(&result.to_sah())?))?),
            None => output::save(&path, result.to_sah()),
        };
        let result = self.checkpoints.search(&engine, Arc::new(job), &path, write)?;
        // Where the result itself may be on standard output, no table joins it there.
        if !atomic_file::is_stream(&path) {
            output::print(table::signals(&ResultFile::parse(&result.to_sah())?, MAX_ROWS))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Whether a file is a work unit, or a result with another header than this job's.
fn belongs_to_another(path: &Path, job: &Job) -> bool {
    path.is_file()
        && match ResultFile::read(path) {
            Ok(result) => result.header_text != job.header_text,
            Err(error) => matches!(error, ResultError::IsAWorkUnit),
        }
}
