//! `starsift run` on recordings.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use starsift::atomic_file;
use starsift::recording::{Layout, Recording};
use starsift::result::words;
use starsift::search::{Checkpoint, Engine, Identity, RecordingSearch, Resumable};

use crate::cli::output::{self, Format};
use crate::cli::resume;
use crate::cli::run::Run;

/// The most signals that are listed after a search.
const MAX_ROWS: usize = 60;

pub fn execute(run: &Run, out: Option<&Path>) -> Result<ExitCode> {
    if let Some(other) = run.files.iter().find(|file| !Recording::is_named_by(file)) {
        bail!("{} is not named as a recording is; search work units and recordings apart", other.display());
    }
    let is_folder = |out: &Path| {
        out.is_dir()
            || out.to_string_lossy().ends_with(std::path::is_separator)
            || (out.extension().is_none() && !atomic_file::is_stream(out))
    };
    let (file, path) = match (&run.files[..], out) {
        (_, Some(folder)) if is_folder(folder) => return search_all(run, folder),
        ([file], Some(out)) => (file, out.to_owned()),
        ([file], None) => (file, result_name(file)),
        (_, None) => return search_all(run, Path::new(".")),
        (_, Some(out)) => bail!("{}: several recordings need a folder after -o, such as results/", out.display()),
    };
    output::protect(&path, [file])?;
    ensure!(
        Format::of(&path).is_some() || atomic_file::is_stream(&path),
        "{}: a recording's signals go in a file ending in .csv or .json; `starsift split` makes work units",
        path.display()
    );
    ensure!(
        out.is_some() || !path.exists(),
        "{0} is here already; name another file with -o, or give -o {0} to replace it",
        path.display()
    );
    search(run, &run.open_engine()?, file, &path)?;
    Ok(ExitCode::SUCCESS)
}

fn result_name(file: &Path) -> PathBuf {
    PathBuf::from(file.file_name().unwrap_or_default()).with_extension("csv")
}

/// Searches each recording that has no result in the folder, whatever becomes of the others.
fn search_all(run: &Run, folder: &Path) -> Result<ExitCode> {
    // A SigMF pair is one recording, and `*` names both its files.
    let (mut seen, mut names, mut files) = (HashSet::new(), HashSet::new(), run.files.clone());
    let paired = |file: &PathBuf| {
        if output::ends_in(file, "sigmf-data") { file.with_extension("sigmf-meta") } else { file.clone() }
    };
    files.retain(|file| seen.insert(paired(file)));
    if let Some(file) = files.iter().find(|file| !names.insert(result_name(file))) {
        bail!("two recordings would both give {}; search them into different folders", result_name(file).display());
    }
    std::fs::create_dir_all(folder).with_context(|| format!("cannot create the folder {}", folder.display()))?;
    let (engine, mut status) = (run.open_engine()?, ExitCode::SUCCESS);
    for file in &files {
        let path = folder.join(result_name(file));
        if path.exists() {
            say!("{} is skipped, since {} is there already", file.display(), path.display());
        } else if let Err(error) = search(run, &engine, file, &path) {
            say!("{} failed: {error:#}", file.display());
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}

fn search(run: &Run, engine: &Engine, file: &Path, path: &Path) -> Result<()> {
    let (recording, layout, workload) = run.recording.open(file)?;
    output::protect(path, &recording.files)?;
    atomic_file::check_writable(path)?;
    say!(
        "Searching {}: {}, {} trials, on {}",
        file.display(),
        super::pieces(&layout),
        workload.trials,
        engine.describe()
    );
    let cores = run.engine.threads.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
    if super::cpu_time(&workload, cores).as_secs() >= 10 {
        say!("That is {}.", super::estimate(&workload, cores));
    }

    let checkpoint = Checkpoint::beside(path, identity(run, &recording, &layout)?);
    let state = checkpoint.as_ref().and_then(resume::load).unwrap_or_default();
    let spill_folder = if atomic_file::is_stream(path) { std::env::temp_dir() } else { path.with_file_name(".") };
    let mut search = RecordingSearch::resume(engine, &recording, &layout, workload, &spill_folder, state)?;
    run.checkpoints.drive(&mut search, checkpoint.as_ref()).with_context(|| file.display().to_string())?;

    let (rows, state) = (search.rows(run.recording.min_drift.unwrap_or(0.0)), search.state());
    let bytes = if matches!(Format::of(path), Some(Format::Json)) { rows.to_json()? } else { rows.to_csv()? };
    resume::deliver(checkpoint.as_ref(), state, || output::save(path, bytes))?;
    super::warn_of_damage(file, state.met_damage);
    if state.crowded_pieces > 0 {
        let pieces = words::count(state.crowded_pieces, "piece");
        say!("Warning: {}: too many signals to list them all in {pieces}; --exclude the busiest", file.display());
    }
    // Where the rows themselves may be on standard output, no table joins them there.
    if atomic_file::is_stream(path) { Ok(()) } else { output::print(super::signals(&rows.signals, MAX_ROWS)) }
}

/// Stands for the samples and all that decides their result.
fn identity(run: &Run, recording: &Recording, layout: &Layout) -> Result<Identity> {
    let settings = format!("{:?} {} {layout:?} {:?}", recording.format, recording.sample_rate, run.recording.kinds());
    Ok(Identity::of([settings.as_bytes(), &recording.fingerprint()?.to_le_bytes()]))
}
