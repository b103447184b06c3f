//! Runs a search to its end, saving it as it goes, under someone who may pause or stop it.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::{Checkpoint, Search, State};
use crate::atomic_file::WriteError;
use crate::screen::ScreenError;

/// Long work that is done in short steps, and can be saved between any two.
pub trait Resumable {
    /// Everything that a later process needs to carry on.
    type State: Serialize;
    type Error;

    /// Does a fraction of a second's work. After an error the state is unchanged.
    fn step(&mut self) -> Result<(), Self::Error>;
    fn is_done(&self) -> bool;
    fn fraction_done(&self) -> f64;
    fn state(&self) -> &Self::State;
    /// Whether this error casts doubt on the steps before it.
    fn taints(error: &Self::Error) -> bool;
}

impl Resumable for Search {
    type State = State;
    type Error = ScreenError;

    fn step(&mut self) -> Result<(), ScreenError> {
        Search::step(self)
    }

    fn is_done(&self) -> bool {
        Search::is_done(self)
    }

    fn fraction_done(&self) -> f64 {
        Search::fraction_done(self)
    }

    fn state(&self) -> &State {
        Search::state(self)
    }

    /// A card that was caught out once may have missed signals before.
    fn taints(error: &ScreenError) -> bool {
        matches!(error, ScreenError::Miscomputed(_))
    }
}

/// Whoever watches the work: a terminal, or a BOINC client.
pub trait Supervisor {
    /// Hears how far the work has come, at its start and after each step.
    fn progressed(&mut self, fraction_done: f64);
    /// Hears that all the work so far is on the disk.
    fn checkpointed(&mut self) {}
    /// Blocks while the work is to pause. It returns false if it was told to stop meanwhile.
    fn wait_while_paused(&mut self) -> bool {
        true
    }
    fn wants_stop(&self) -> bool;
}

/// How a drive ended, short of an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Done,
    /// The supervisor stopped it, and the checkpoint holds all its work.
    Stopped,
}

/// Steps `work` until it is done or stopped, with a checkpoint every `period`, at a stop and at a fault.
///
/// A wish to stop is heard only after a step. So a task that is told to quit as soon as it starts, every time, still
/// comes to its end.
pub fn drive<Work: Resumable, Error: From<Work::Error> + From<WriteError>>(
    work: &mut Work,
    checkpoint: Option<&Checkpoint>,
    period: Duration,
    supervisor: &mut impl Supervisor,
) -> Result<Ending, Error> {
    let save = |work: &Work| checkpoint.map_or(Ok(()), |checkpoint| checkpoint.save(work.state()));
    let (mut saved_at, mut unsaved) = (Instant::now(), false);
    supervisor.progressed(work.fraction_done());
    while !work.is_done() {
        let awake = supervisor.wait_while_paused();
        if awake {
            if let Err(error) = work.step() {
                // The fault is what the caller must hear of, even if the disk fails too.
                if Work::taints(&error) {
                    let _ = checkpoint.map(Checkpoint::set_aside);
                } else if unsaved && save(work).is_ok() {
                    supervisor.checkpointed();
                }
                return Err(error.into());
            }
            unsaved = true;
            supervisor.progressed(work.fraction_done());
        }
        let stop = !awake || supervisor.wants_stop();
        if unsaved && (stop || saved_at.elapsed() >= period) {
            save(work)?;
            supervisor.checkpointed();
            (saved_at, unsaved) = (Instant::now(), false);
        }
        if stop {
            return Ok(Ending::Stopped);
        }
    }
    Ok(Ending::Done)
}
