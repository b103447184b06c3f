//! `starsift` with no command: the BOINC worker, which turns `work_unit.sah` into `result.sah` in the current folder.

mod flags;
mod log;

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::CommandFactory;
use starsift::atomic_file;
use starsift::boinc::{self, BoincError, Connection, InitData, Order, Slot};
use starsift::detect::Job;
use starsift::screen::ScreenError;
use starsift::search::{Checkpoint, Ending, Engine, Identity, Search, Supervisor, drive};
use starsift::work_unit::{WorkUnit, WorkUnitError};

pub use flags::{Worker, with_two_dashes};

use super::resume::{self, Interrupts};

const INPUT: &str = "work_unit.sah";
const OUTPUT: &str = "result.sah";
const CHECKPOINT: &str = "state.sah";
/// The largest result that SETI@home's tasks may upload.
const MAX_RESULT_BYTES: usize = 65536;

impl Worker {
    pub fn execute(self) -> Result<ExitCode> {
        if [INPUT, "init_data.xml"].iter().all(|name| Path::new(name).symlink_metadata().is_err()) {
            if std::env::args_os().len() == 1 {
                super::Cli::command().print_help()?;
                return Ok(ExitCode::SUCCESS);
            }
            return Err(WorkUnitError::Open(std::io::ErrorKind::NotFound.into())).context(INPUT);
        }
        let folder = Path::new("");
        let init_data = if self.standalone { Ok(None) } else { Slot::init_data(folder) };
        if !matches!(init_data, Ok(None)) {
            boinc::log_to_slot(folder).context("cannot open stderr.txt")?;
        }
        say!("Starsift {}", env!("CARGO_PKG_VERSION"));
        let init_data = init_data?;
        let mut slot = match Slot::claim(folder) {
            Err(busy @ BoincError::SlotInUse) if init_data.is_some() => {
                say!("Postponed: {busy}.");
                Slot::postpone_unclaimed(folder)?;
                return Ok(ExitCode::SUCCESS);
            }
            slot => slot?,
        };
        let connection = init_data.as_ref().and_then(|init_data| {
            let connection = Connection::open(folder, init_data);
            connection.inspect_err(|why| say!("Running without a client, whose memory cannot be attached: {why}")).ok()
        });

        let task = Task { flags: &self, slot: &slot, init_data: init_data.as_ref(), connection };
        let error = match task.run() {
            Ok(status) => return Ok(status),
            Err(error) => error,
        };
        let may_clear = matches!(error.downcast_ref(), Some(ScreenError::Unavailable(_) | ScreenError::OutOfMemory(_)));
        if !may_clear || init_data.is_none() {
            return Err(error);
        }
        match slot.postpone(&format!("{error:#}")).with_context(|| format!("{error:#}"))? {
            Some(delay) => {
                say!("Postponed for {} s: {error:#}", delay.as_secs());
                Ok(ExitCode::SUCCESS)
            }
            None => Err(error.context(format!("giving up after {} tries without progress", boinc::MAX_TRIES))),
        }
    }
}

/// One start of one task.
struct Task<'a> {
    flags: &'a Worker,
    slot: &'a Slot,
    init_data: Option<&'a InitData>,
    connection: Option<Connection>,
}

impl Task<'_> {
    fn run(self) -> Result<ExitCode> {
        let (input, output) = (self.slot.resolve(INPUT)?, self.slot.resolve(OUTPUT)?);
        let job = Arc::new(WorkUnit::read(&input).and_then(Job::new).with_context(|| input.display().to_string())?);
        log::work_unit(&job, self.flags.verbose);
        [&output, Path::new(CHECKPOINT)].into_iter().try_for_each(atomic_file::check_writable)?;

        let engine = Engine::open(&self.flags.options(self.init_data)?)?;
        log::engine(&engine);
        let checkpoint = Checkpoint::new(CHECKPOINT, Identity::of_job(&job));
        let mut search = Search::resume(&engine, Arc::clone(&job), resume::load(&checkpoint).unwrap_or_default())?;

        let period = self.flags.checkpoint_period(self.init_data);
        let mut watch = Watch { task: &self, interrupts: Interrupts::hold()? };
        resume::announce_restart(&search);
        if drive::<_, anyhow::Error>(&mut search, Some(&checkpoint), period, &mut watch)? == Ending::Stopped {
            log::stop(self.order(), search.fraction_done());
            return match self.order() {
                Order::Abort => Ok(ExitCode::from(boinc::ABORTED)),
                Order::Quit | Order::Orphaned => Ok(ExitCode::SUCCESS),
                Order::Run | Order::Suspend => watch.interrupts.obey().map(|()| ExitCode::FAILURE),
            };
        }
        drop(watch);

        let state = search.state().clone();
        let result = search.finish()?;
        // The client may give the card to another task as soon as it sees the finish file.
        drop(engine);
        let write = || atomic_file::write(&output, result.to_sah_within(MAX_RESULT_BYTES));
        if self.connection.is_some() {
            // A task that is pre-empted just as it ends is started again. The client empties the slot in the end.
            checkpoint.save(&state)?;
            write()?;
        } else {
            resume::deliver(Some(&checkpoint), &state, write)?;
        }
        log::result(&job, &result);
        drop(self.connection);
        if self.init_data.is_some() {
            self.slot.finish()?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn order(&self) -> Order {
        self.connection.as_ref().map_or(Order::Run, Connection::order)
    }
}

/// Passes the client's orders, and signals, to the search, and its progress to the client.
struct Watch<'a> {
    task: &'a Task<'a>,
    interrupts: Interrupts,
}

impl Supervisor for Watch<'_> {
    fn progressed(&mut self, fraction_done: f64) {
        self.task.connection.iter().for_each(|connection| connection.report_progress(fraction_done));
    }

    fn checkpointed(&mut self) {
        self.task.slot.forgive_faults();
        self.task.connection.iter().for_each(Connection::report_checkpoint);
    }

    fn wait_while_paused(&mut self) -> bool {
        let sleep = |connection: &Connection| connection.sleep_while_suspended(|| self.interrupts.received());
        self.task.connection.as_ref().and_then(sleep).is_none_or(|order| order == Order::Run)
    }

    fn wants_stop(&self) -> bool {
        self.task.order().is_final() || self.interrupts.received()
    }
}
