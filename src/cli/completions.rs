//! `starsift completions`: a script that completes commands and flags in a shell.

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, output};

/// Print the script that makes a shell complete starsift's commands
#[derive(clap::Args)]
#[command(after_help = "Example:\n  starsift completions bash > ~/.local/share/bash-completion/completions/starsift")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn execute(self) -> Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "starsift", &mut script);
        output::print(String::from_utf8(script)?)?;
        Ok(ExitCode::SUCCESS)
    }
}
