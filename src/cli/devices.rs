//! `starsift devices`: what can run here.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use starsift::screen::cuda::{Card, CardInfo};
use starsift::search::{Backend, Engine, Options};

/// List the processors that can search here
#[derive(clap::Args)]
#[command(after_help = "Example:\n  starsift devices")]
pub struct Devices;

impl Devices {
    pub fn execute(self) -> Result<ExitCode> {
        let mut out = io::stdout();
        writeln!(out, "{}", Engine::open(&Options { backend: Backend::Cpu, ..Options::default() })?.describe())?;
        match CardInfo::all() {
            Ok(cards) => cards.iter().try_for_each(|card| writeln!(out, "{}", line(card)))?,
            Err(why) => writeln!(out, "No CUDA device: {why}")?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn line(card: &CardInfo) -> String {
    let (major, minor) = card.capability;
    let state = Card::open(Some(card.ordinal), 1.0).map_or_else(|why| format!("not usable: {why}"), |_| "ready".into());
    format!("{card}, compute capability {major}.{minor}, {} MiB, {state}", card.memory_bytes >> 20)
}
