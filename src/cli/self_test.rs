//! `starsift self-test`: whether a processor computes correctly.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use starsift::search::Engine;

use super::EngineFlags;

/// Check that a processor computes correctly
#[derive(clap::Args)]
pub struct SelfTest {
    #[command(flatten)]
    engine: EngineFlags,
}

impl SelfTest {
    pub fn execute(self) -> Result<ExitCode> {
        let engine = Engine::open(&self.engine.options())?;
        engine.self_test()?;
        writeln!(io::stdout(), "{} passed the known-answer test", engine.describe())?;
        Ok(ExitCode::SUCCESS)
    }
}
