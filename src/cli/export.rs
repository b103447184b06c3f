//! `starsift export`: a result as CSV or JSON.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use starsift::result::Sheet;

use super::output::{self, Format};

/// Write a result's signals as CSV or JSON
#[derive(clap::Args)]
#[command(after_help = "Example:\n  starsift export result.sah -o signals.csv")]
pub struct Export {
    /// The result (.sah)
    result: PathBuf,
    /// The file to write, ending in .csv or .json
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

impl Export {
    pub fn execute(self) -> Result<ExitCode> {
        output::protect(&self.output, [&self.result])?;
        let format = Format::of(&self.output)
            .with_context(|| format!("{}: the name after -o must end in .csv or .json", self.output.display()))?;
        output::save(&self.output, format.encode(&Sheet::from(&output::read_result(&self.result)?))?)?;
        Ok(ExitCode::SUCCESS)
    }
}
