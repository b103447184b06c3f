//! `starsift split`: work units from a recording.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use rayon::prelude::*;
use starsift::atomic_file;
use starsift::recording::{Channeliser, Piece, Plane, work_unit};
use starsift::result::words;

use super::output;
use super::recording::{self, SelectionFlags};

/// The most pieces that are worked on at once. Each takes about 50 MiB.
const AT_ONCE: usize = 4;

/// Cut a recording into work units, for a BOINC project or the stock application
#[derive(clap::Args)]
#[command(after_help = "Example:\n  starsift split capture.sigmf-meta --band 1420.3M..1420.5M -o units/")]
pub struct Split {
    /// The recording
    file: PathBuf,
    /// The folder for the work units, which are named NAME.STRETCH.BAND.wu
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    selection: SelectionFlags,
}

impl Split {
    pub fn execute(self) -> Result<ExitCode> {
        let (recording, layout) = self.selection.open(&self.file)?;
        recording::warn_of_faults(&self.file, &recording)?;
        let (folder, in_file) = (&self.output, || self.file.display().to_string());
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create the folder {}", folder.display()))?;
        // BOINC allows few characters in a file's name.
        let stem = self.file.file_stem().unwrap_or_default().to_string_lossy();
        let stem: String =
            stem.chars().take(100).map(|it| if it.is_ascii_alphanumeric() || it == '-' { it } else { '_' }).collect();
        let mut stretch = 0;
        let names: Vec<String> = (0..layout.pieces())
            .map(|piece| {
                let band = layout.slot(piece).band;
                stretch += usize::from(band == 0 && piece > 0);
                format!("{stem}.{stretch:04}.{band:04}")
            })
            .collect();

        let write = |number: usize, piece: Piece| {
            let (name, max_drift) = (&names[number], layout.selection.max_drift_hz_per_s);
            let bytes = work_unit(&recording, &Plane::new(piece), name, max_drift, number as u64);
            let path = folder.join(format!("{name}.wu"));
            ensure!(
                !path.exists() || std::fs::read(&path).is_ok_and(|earlier| earlier == bytes),
                "{} is there already, from another recording or other flags; name another folder with -o",
                path.display()
            );
            Ok(atomic_file::write(&path, bytes)?)
        };
        let mut channeliser = Channeliser::new(&recording, &layout, folder).with_context(in_file)?;
        let progress = ProgressBar::new(names.len() as u64);
        for first in (0..names.len()).step_by(AT_ONCE) {
            let pieces =
                (first..names.len()).take(AT_ONCE).map(|number| Ok((number, channeliser.piece(layout.slot(number))?)));
            let pieces: Vec<_> = pieces.collect::<Result<_>>().with_context(in_file)?;
            progress.inc(pieces.len() as u64);
            pieces.into_par_iter().try_for_each(|(number, piece)| write(number, piece))?;
        }
        progress.finish_and_clear();
        let units = words::count(names.len(), "work unit");
        output::print(format!("Wrote {units} in {}: {}\n", folder.display(), recording::pieces(&layout)))?;
        Ok(ExitCode::SUCCESS)
    }
}
