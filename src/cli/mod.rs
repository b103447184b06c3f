//! The command line: the only code that prints or exits.

/// Writes a line on standard error. Unlike `eprintln!`, it does not panic at a closed pipe or a full disk.
macro_rules! say {
    ($($line:tt)*) => {{
        let _ = std::io::Write::write_all(&mut std::io::stderr(), (format!($($line)*) + "\n").as_bytes());
    }};
}

mod app_info;
mod batch;
mod compare;
mod completions;
mod devices;
mod export;
mod inspect;
mod output;
mod recording;
mod report;
mod resume;
mod run;
mod self_test;
mod split;
mod status;
mod synth;
mod table;
mod worker;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{Args, CommandFactory, Parser, Subcommand};
use starsift::screen::cpu::Vectors;
use starsift::search::{Backend, Options};

/// Search SETI@home work units on a GPU or CPU.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    worker: worker::Worker,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Run),
    #[command(skip)]
    Worker(worker::Worker),
    Inspect(inspect::Inspect),
    Compare(compare::Compare),
    Export(export::Export),
    Devices(devices::Devices),
    SelfTest(self_test::SelfTest),
    AppInfo(app_info::AppInfo),
    Report(report::Report),
    Synth(synth::Synth),
    Split(split::Split),
    Completions(completions::Completions),
}

/// The flags that choose a processor.
#[derive(Args)]
struct EngineFlags {
    /// What to search with
    #[arg(long, value_enum, default_value_t)]
    backend: Backend,
    /// The card to use, as `starsift devices` numbers it
    #[arg(long, value_name = "N")]
    device: Option<usize>,
    /// How many CPU threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// The widest vector instructions that the CPU may use, if it has them
    #[arg(long, value_enum, default_value_t, env = "STARSIFT_VECTORS", hide_short_help = true)]
    vectors: Vectors,
}

impl EngineFlags {
    fn options(&self) -> Options {
        Options {
            backend: self.backend,
            device: self.device,
            threads: self.threads,
            vectors: self.vectors,
            ..Options::default()
        }
    }
}

pub fn main() -> ExitCode {
    let cli = Cli::parse_from(worker::with_two_dashes(&Cli::command(), std::env::args_os()));
    let outcome = match cli.command.unwrap_or(Command::Worker(cli.worker)) {
        Command::Worker(command) => command.execute(),
        Command::Run(command) => command.execute(),
        Command::Inspect(command) => command.execute(),
        Command::Compare(command) => command.execute(),
        Command::Export(command) => command.execute(),
        Command::Devices(command) => command.execute(),
        Command::SelfTest(command) => command.execute(),
        Command::AppInfo(command) => command.execute(),
        Command::Report(command) => command.execute(),
        Command::Synth(command) => command.execute(),
        Command::Split(command) => command.execute(),
        Command::Completions(command) => command.execute(),
    };
    outcome.unwrap_or_else(|error| {
        say!("starsift: {error:#}");
        ExitCode::from(status::of(&error))
    })
}
