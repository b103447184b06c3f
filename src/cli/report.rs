//! `starsift report`: a result as a page of pictures.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use starsift::atomic_file;
use starsift::detect::Job;
use starsift::report;
use starsift::work_unit::WorkUnit;

use super::output::{self, Format};
use super::recording::{self, SourceFlags};

/// Draw a result's signals on one web page that needs no network
#[derive(clap::Args)]
#[command(after_help = "Examples:
  starsift report result.sah --input unit.wu -o report.html
  starsift report hits.csv --input capture.sigmf-meta -o report.html")]
pub struct Report {
    /// A work unit's result (.sah), or a recording's (.csv or .json)
    result: PathBuf,
    /// The work unit or recording that was searched; it adds waterfalls and spectra
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// The page to write
    #[arg(short, long, value_name = "OUT.html")]
    output: PathBuf,
    #[command(flatten)]
    recording: SourceFlags,
}

impl Report {
    pub fn execute(self) -> Result<ExitCode> {
        output::protect(&self.output, self.input.iter().chain([&self.result]))?;
        ensure!(
            ["html", "htm"].iter().any(|it| output::ends_in(&self.output, it)) || atomic_file::is_stream(&self.output),
            "{}: the name after -o must end in .html",
            self.output.display()
        );
        if let Some(format) = Format::of(&self.result) {
            let input = self.input.as_deref();
            let page = recording::report::page(&self.result, format, input, &self.recording, &self.output)?;
            return output::save(&self.output, page.to_html()?).map(|()| ExitCode::SUCCESS);
        }
        let result = output::read_result(&self.result)?;
        let page = match &self.input {
            None => report::page(&result, None)?,
            Some(input) => {
                let name = || input.display().to_string();
                let job = WorkUnit::read(input).and_then(Job::new).with_context(name)?;
                report::page(&result, Some(&job)).with_context(name)?
            }
        };
        output::save(&self.output, page.to_html()?)?;
        Ok(ExitCode::SUCCESS)
    }
}
