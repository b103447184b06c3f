//! `starsift run` into a folder: many files on one warm device.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use starsift::atomic_file;
use starsift::detect::Job;
use starsift::result::{Folder, ResultFile, SearchResult, words};
use starsift::search::Engine;
use starsift::work_unit::WorkUnit;

use super::output;
use super::run::Run;

/// Searches each of a run's files, whatever becomes of the others.
pub fn search(run: &Run, folder: &Path) -> Result<ExitCode> {
    let mut inputs = HashSet::new();
    let mut files = run.files.clone();
    files.retain(|file| inputs.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
    let mut batch = Batch { run, folder: Folder::open(folder, &files)?, engine: run.open_engine()?, inputs };
    say!("Searching {} on {}", words::count(files.len(), "work unit"), batch.engine.describe());
    for_each(&files, |file| batch.search(file))
}

/// Does one thing to each file, whatever becomes of the others, and sums up.
pub fn for_each(files: &[PathBuf], mut search: impl FnMut(&Path) -> Result<Done>) -> Result<ExitCode> {
    let (mut skipped, mut failed) = (0, Vec::new());
    for (file, number) in files.iter().zip(1..) {
        let prefix = format!("[{number}/{}] {}", files.len(), file.display());
        match search(file) {
            Ok(Done { path, tally, earlier }) => {
                skipped += usize::from(earlier);
                let note = if earlier { " (finished earlier)" } else { "" };
                say!("{prefix} -> {}{note}: {tally}", path.display());
            }
            Err(error) => {
                let why = format!("{error:#}");
                say!("{prefix} failed: {}", why.strip_prefix(&format!("{}: ", file.display())).unwrap_or(&why));
                failed.push(format!("failed: {}\n", file.display()));
            }
        }
    }
    let (failures, searched) = (failed.len(), files.len() - skipped - failed.len());
    output::print(format!(
        "{}{searched} searched, {skipped} skipped as finished, {failures} failed\n",
        failed.concat()
    ))?;
    Ok(if failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

struct Batch<'a> {
    run: &'a Run,
    folder: Folder,
    engine: Engine,
    /// Their canonical paths.
    inputs: HashSet<PathBuf>,
}

pub struct Done {
    pub path: PathBuf,
    /// Its signals, counted in words.
    pub tally: String,
    /// Whether an earlier batch wrote it.
    pub earlier: bool,
}

impl Batch<'_> {
    fn search(&mut self, file: &Path) -> Result<Done> {
        let unit = WorkUnit::read(file)?;
        let slot = self.folder.claim(file, &unit)?;
        if let Some(result) = slot.finished {
            return Ok(Done { path: slot.path, tally: words::tally(&result), earlier: true });
        }
        ensure!(
            !slot.path.canonicalize().is_ok_and(|path| self.inputs.contains(&path)),
            "its result would replace {}, which is an input; name another folder with -o",
            slot.path.display()
        );
        let write = |result: &SearchResult| {
            let bytes = result.to_sah();
            atomic_file::write(&slot.path, &bytes)?;
            Ok(self.folder.record(&slot.path, slot.unit_hash, &bytes)?)
        };
        let result = self.run.checkpoints.search(&self.engine, Arc::new(Job::new(unit)?), &slot.path, write)?;
        Ok(Done { path: slot.path, tally: words::tally(&ResultFile::parse(&result.to_sah())?), earlier: false })
    }
}
