//! `starsift run` on recordings.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use starsift::atomic_file;
use starsift::recording::{Layout, Recording, Rows};
use starsift::result::{self, Folder, words};
use starsift::search::{Checkpoint, Engine, Identity, RecordingSearch, Resumable, Workload};

use crate::cli::batch::{self, Done};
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
    let rows = search(run, &run.open_engine()?, Opened::new(run, file)?, &path)?;
    // Where the rows themselves may be on standard output, no table joins them there.
    if !atomic_file::is_stream(&path) {
        output::print(super::signals(&rows.signals, MAX_ROWS))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn result_name(file: &Path) -> PathBuf {
    PathBuf::from(file.file_name().unwrap_or_default()).with_extension("csv")
}

/// Searches each recording whose rows, for these flags, are not in the folder.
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
    let (log, engine) = (Folder::open(folder, &files)?, run.open_engine()?);
    batch::for_each(&files, |file| {
        let (opened, path) = (Opened::new(run, file)?, folder.join(result_name(file)));
        let Identity(owner) = Identity::of([&opened.identity.0.to_le_bytes()[..], &min_drift(run).to_le_bytes()]);
        let earlier = path.exists();
        let rows = if earlier {
            let bytes = result::read_bytes(&path).with_context(|| path.display().to_string())?;
            ensure!(
                log.owner(&path, &bytes) == Some(owner),
                "{} is there already, and is not what a batch made of this recording with these flags; delete it, or \
                 name another folder with -o",
                path.display()
            );
            Rows::from_csv(&bytes)?
        } else {
            let rows = search(run, &engine, opened, &path)?;
            log.record(&path, owner, &rows.to_csv()?)?;
            rows
        };
        Ok(Done { path, tally: words::count(rows.signals.len(), "signal"), earlier })
    })
}

/// A recording, and the search that the flags ask of it.
struct Opened<'a> {
    file: &'a Path,
    recording: Recording,
    layout: Layout,
    workload: Workload,
    /// Stands for the samples and all that decides what is found in them.
    identity: Identity,
}

impl<'a> Opened<'a> {
    fn new(run: &Run, file: &'a Path) -> Result<Self> {
        let (recording, layout, workload) = run.recording.open(file)?;
        let settings =
            format!("{:?} {} {layout:?} {:?}", recording.format, recording.sample_rate, run.recording.kinds());
        let identity = Identity::of([settings.as_bytes(), &recording.fingerprint()?.to_le_bytes()]);
        Ok(Self { file, recording, layout, workload, identity })
    }
}

fn min_drift(run: &Run) -> f64 {
    run.recording.min_drift.unwrap_or(0.0)
}

/// Searches a recording, and writes its rows to `path`.
fn search(run: &Run, engine: &Engine, opened: Opened, path: &Path) -> Result<Rows> {
    let Opened { file, recording, layout, workload, identity } = opened;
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
    super::warn_of_faults(file, &recording)?;

    let checkpoint = Checkpoint::beside(path, identity);
    let state = checkpoint.as_ref().and_then(resume::load).unwrap_or_default();
    let spill_folder = if atomic_file::is_stream(path) { std::env::temp_dir() } else { path.with_file_name(".") };
    let mut search = RecordingSearch::resume(engine, &recording, &layout, workload, &spill_folder, state)?;
    run.checkpoints.drive(&mut search, checkpoint.as_ref()).with_context(|| file.display().to_string())?;

    let (rows, state) = (search.rows(min_drift(run)), search.state());
    let bytes = if matches!(Format::of(path), Some(Format::Json)) { rows.to_json()? } else { rows.to_csv()? };
    resume::deliver(checkpoint.as_ref(), state, || output::save(path, bytes))?;
    if state.crowded_pieces > 0 {
        let pieces = words::count(state.crowded_pieces, "piece");
        say!("Warning: {}: too many signals to list them all in {pieces}; --exclude the busiest", file.display());
    }
    Ok(rows)
}
