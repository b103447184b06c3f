//! The worker's flags, and how they weigh against what the client says.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Result, bail};
use starsift::boinc::{InitData, Processor};
use starsift::search::{Backend, Options};

use crate::cli::EngineFlags;
use crate::cli::resume::{CheckpointFlags, DEFAULT_PERIOD};

#[derive(clap::Args)]
#[command(next_help_heading = "With no command, as a BOINC worker (one dash will do)")]
pub struct Worker {
    /// Ignore init_data.xml and any client
    #[arg(long)]
    pub(super) standalone: bool,
    /// Log the size of the search too
    #[arg(long)]
    pub(super) verbose: bool,
    /// There are no graphics to turn off, but launchers pass this
    #[arg(long, hide = true)]
    nographics: bool,
    /// A project server's word for --threads, which it may give as a decimal
    #[arg(long, hide = true, value_name = "N")]
    nthreads: Option<f64>,
    #[command(flatten)]
    engine: EngineFlags,
    #[command(flatten)]
    checkpoints: CheckpointFlags,
}

/// Gives a second dash to the worker's flags that have one, as the stock application takes either.
pub fn with_two_dashes(command: &clap::Command, arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments: Vec<OsString> = arguments.collect();
    if arguments.get(1).is_some_and(|first| first.as_encoded_bytes().starts_with(b"-")) {
        let names: Vec<&str> =
            command.get_arguments().filter_map(clap::Arg::get_long).chain(["help", "version"]).collect();
        for argument in &mut arguments[1..] {
            let Some(flag) = argument.to_str().and_then(|text| text.strip_prefix('-')) else { continue };
            if flag.split('=').next().is_some_and(|name| names.contains(&name)) {
                *argument = format!("--{flag}").into();
            }
        }
    }
    arguments
}

impl Worker {
    /// The client's choice of processor overrules the flags, except that `--backend cpu` is always obeyed.
    pub(super) fn options(&self, init_data: Option<&InitData>) -> Result<Options> {
        let mut options = self.engine.options();
        options.threads = options.threads.or(self.nthreads.or(init_data.map(|data| data.cores)).map(threads_for));
        match init_data.filter(|_| options.backend != Backend::Cpu).map(|data| &data.processor) {
            None => {}
            Some(Processor::Unstated) if options.device.is_some() || options.backend == Backend::Cuda => {}
            Some(Processor::Unstated | Processor::Cpu) => {
                if options.device.is_some() || options.backend == Backend::Cuda {
                    say!("The flags ask for a card, but the client has set none aside for this task.");
                }
                options.backend = Backend::Cpu;
            }
            Some(Processor::Gpu { is_nvidia: false, .. }) => {
                bail!("this task was given a GPU that is not NVIDIA's; correct <coproc> in app_info.xml")
            }
            Some(&Processor::Gpu { device, share, .. }) => {
                options = Options { backend: Backend::Cuda, device: Some(device), gpu_share: share, ..options };
            }
        }
        Ok(options)
    }

    pub(super) fn checkpoint_period(&self, init_data: Option<&InitData>) -> Duration {
        self.checkpoints
            .checkpoint_every
            .or(init_data.and_then(|data| data.checkpoint_period))
            .unwrap_or(DEFAULT_PERIOD)
    }
}

/// The whole cores in a budget, from one up to all that there are.
fn threads_for(cores: f64) -> NonZeroUsize {
    let all = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
    NonZeroUsize::new(cores as usize).unwrap_or(NonZeroUsize::MIN).min(all)
}
