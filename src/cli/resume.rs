//! What every command that searches shares: checkpoints, Ctrl-C and SIGTERM, and a progress bar.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use serde::de::DeserializeOwned;
use signal_hook::consts::{SIGINT, SIGTERM};
use starsift::atomic_file;
use starsift::detect::Job;
use starsift::result::SearchResult;
use starsift::search::{Checkpoint, Ending, Engine, Identity, Resumable, Search, State, Supervisor, drive};

/// How often to save, where nobody says.
pub const DEFAULT_PERIOD: Duration = Duration::from_secs(60);

/// The flag that says how often to save.
#[derive(clap::Args)]
pub struct CheckpointFlags {
    /// How often to save the search, so that it can be resumed [default: 60, or what the BOINC client asks]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub checkpoint_every: Option<Duration>,
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

impl CheckpointFlags {
    /// Searches a job, carrying on from `OUTPUT.state` if that is there, and has `write` write the result to `output`.
    /// An output that cannot be written is found before the search.
    pub fn search(
        &self,
        engine: &Engine,
        job: Arc<Job>,
        output: &Path,
        write: impl FnOnce(&SearchResult) -> Result<()>,
    ) -> Result<SearchResult> {
        atomic_file::check_writable(output)?;
        let checkpoint = Checkpoint::beside(output, Identity::of_job(&job));
        let mut search = Search::resume(engine, job, checkpoint.as_ref().and_then(load).unwrap_or_default())?;
        self.drive(&mut search, checkpoint.as_ref())?;
        let state: State = search.state().clone();
        let result = search.finish()?;
        deliver(checkpoint.as_ref(), &state, || write(&result))?;
        Ok(result)
    }

    /// Runs any resumable work to its end under a progress bar. On Ctrl-C or SIGTERM it saves, and the process ends.
    pub fn drive<Work: Resumable>(&self, work: &mut Work, checkpoint: Option<&Checkpoint>) -> Result<()>
    where
        anyhow::Error: From<Work::Error>,
    {
        checkpoint.map(Checkpoint::path).map(atomic_file::check_writable).transpose()?;
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left")?;
        let bar = ProgressBar::new(Terminal::TICKS as u64).with_style(style);
        let mut terminal = Terminal { bar, interrupts: Interrupts::hold()?, started: false };
        announce_restart(work);
        let period = self.checkpoint_every.unwrap_or(DEFAULT_PERIOD);
        let ending = drive::<_, anyhow::Error>(work, checkpoint, period, &mut terminal);
        terminal.bar.finish_and_clear();
        if ending? == Ending::Stopped {
            announce_stop(work, checkpoint);
            terminal.interrupts.obey()?;
        }
        Ok(())
    }
}

/// The state in a checkpoint. One that cannot be used is set aside, with a message.
pub fn load<State: DeserializeOwned>(checkpoint: &Checkpoint) -> Option<State> {
    checkpoint.load().unwrap_or_else(|why| {
        let fate = match checkpoint.set_aside() {
            Ok(aside) => format!("It is set aside as {}", aside.display()),
            Err(error) => format!("It cannot be set aside: {error}"),
        };
        say!("The checkpoint {} {why}. {fate}, and the search starts again.", checkpoint.path().display());
        None
    })
}

/// Writes a finished search's result and removes its checkpoint. If the write fails, the search is saved instead.
pub fn deliver<Error>(
    checkpoint: Option<&Checkpoint>,
    state: &impl serde::Serialize,
    write: impl FnOnce() -> Result<(), Error>,
) -> Result<(), Error> {
    let written = write();
    match checkpoint {
        Some(checkpoint) if written.is_ok() => checkpoint.remove(),
        Some(checkpoint) if checkpoint.save(state).is_ok() => {
            say!("The finished search is kept in {}.", checkpoint.path().display());
        }
        _ => {}
    }
    written
}

/// Says, in the stock application's words, that this is not the work's first start.
pub fn announce_restart(work: &impl Resumable) {
    if work.fraction_done() > 0.0 {
        say!("Restarted at {:.2} percent.", 100.0 * work.fraction_done());
    }
}

pub fn announce_stop(work: &impl Resumable, checkpoint: Option<&Checkpoint>) {
    if let Some(checkpoint) = checkpoint {
        let percent = 100.0 * work.fraction_done();
        say!("Stopped at {percent:.2} percent. The same command carries on from {}.", checkpoint.path().display());
    }
}

/// While one of these lives, Ctrl-C and SIGTERM are only noted. At other times they end the process at once.
pub struct Interrupts(&'static Handlers);

#[derive(Default)]
struct Handlers {
    deadly: Arc<AtomicBool>,
    /// The signal's number, or 0.
    received: Arc<AtomicUsize>,
}

impl Interrupts {
    pub fn hold() -> Result<Self> {
        static HANDLERS: LazyLock<std::io::Result<Handlers>> = LazyLock::new(|| {
            let handlers = Handlers::default();
            for signal in [SIGINT, SIGTERM] {
                signal_hook::flag::register_conditional_default(signal, Arc::clone(&handlers.deadly))?;
                signal_hook::flag::register_usize(signal, Arc::clone(&handlers.received), signal as usize)?;
            }
            Ok(handlers)
        });
        let handlers = HANDLERS.as_ref()?;
        handlers.deadly.store(false, SeqCst);
        Ok(Self(handlers))
    }

    pub fn received(&self) -> bool {
        self.0.received.load(SeqCst) != 0
    }

    /// Dies of the signal that was received, so that a shell's loop stops and a BOINC client restarts the task.
    pub fn obey(&self) -> Result<()> {
        signal_hook::low_level::emulate_default_handler(self.0.received.load(SeqCst) as i32)?;
        bail!("interrupted")
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        self.0.deadly.store(true, SeqCst);
    }
}

struct Terminal {
    bar: ProgressBar,
    interrupts: Interrupts,
    started: bool,
}

impl Terminal {
    const TICKS: f64 = 1e6;
}

impl Supervisor for Terminal {
    fn progressed(&mut self, fraction_done: f64) {
        self.bar.set_position((fraction_done * Self::TICKS) as u64);
        // The leap to a checkpoint's position says nothing about speed.
        if !std::mem::replace(&mut self.started, true) {
            self.bar.reset_eta();
        }
    }

    fn wants_stop(&self) -> bool {
        self.interrupts.received()
    }
}
