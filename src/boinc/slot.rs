//! The task's folder: its lock, its links, and the files that tell the client how a process ended.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use super::{BoincError, InitData, init_data, system};
use crate::atomic_file::{self, WriteError};
use crate::xml::Element;

const INIT_DATA: &str = "init_data.xml";
const LOCK: &str = "boinc_lockfile";
const FINISHED: &str = "boinc_finish_called";
const POSTPONED: &str = "boinc_temporary_exit";
/// How many starts in a row have failed. The client forgives any number of them once a checkpoint is reported.
const FAILED_TRIES: &str = "failed_tries";

/// A fault that may clear fails the task when it ends this many starts in a row, with no progress between them.
pub const MAX_TRIES: u32 = 5;
/// The wait after the first such fault. Each later one is twice the last.
const FIRST_DELAY: Duration = Duration::from_secs(60);
/// How long to wait for the lock: time enough for the task of a client that has died to notice, save and leave.
const LOCK_PATIENCE: Duration = Duration::from_secs(3);
/// The longest soft link that is read.
const MAX_LINK_BYTES: u64 = 8192;

/// A folder in which no other copy of the application is at work.
pub struct Slot {
    folder: PathBuf,
    postponed: bool,
    _lock: File,
}

impl Slot {
    /// Reads the client's file in `folder`. Without one there is no client.
    pub fn init_data(folder: &Path) -> Result<Option<InitData>, BoincError> {
        let path = folder.join(INIT_DATA);
        match read_start(&path, init_data::MAX_BYTES as u64 + 1) {
            Ok(bytes) => InitData::parse(&bytes).map(Some),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(BoincError::File { path, cause }),
        }
    }

    /// Locks `folder`, and takes back an earlier process's word that the task is finished.
    pub fn claim(folder: &Path) -> Result<Self, BoincError> {
        let (path, began) = (folder.join(LOCK), Instant::now());
        let lock = loop {
            match system::try_lock(&path) {
                Ok(Some(lock)) => break lock,
                Ok(None) if began.elapsed() < LOCK_PATIENCE => thread::sleep(Duration::from_millis(50)),
                Ok(None) => return Err(BoincError::SlotInUse),
                Err(cause) => return Err(BoincError::File { path, cause }),
            }
        };
        let path = folder.join(FINISHED);
        match fs::remove_file(&path) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(BoincError::File { path, cause }),
            _ => Ok(Self { folder: folder.to_owned(), postponed: false, _lock: lock }),
        }
    }

    /// Asks the client to start this task later, since another copy holds its slot.
    pub fn postpone_unclaimed(folder: &Path) -> Result<(), WriteError> {
        write_postponement(folder, FIRST_DELAY, &BoincError::SlotInUse.to_string())
    }

    /// The file that a logical name stands for: a soft link's target, or else the name itself, which may be a symlink.
    pub fn resolve(&self, name: &str) -> Result<PathBuf, BoincError> {
        let path = self.folder.join(name);
        // Whoever opens the file will say what is wrong with it.
        let start = path.is_file().then(|| read_start(&path, MAX_LINK_BYTES).ok()).flatten().unwrap_or_default();
        if !start.trim_ascii_start().starts_with(b"<soft_link>") {
            return Ok(path);
        }
        match Element::parse(&start).as_ref().map(|link| link.text_at("soft_link")) {
            Ok("") | Err(_) => Err(BoincError::Link(path)),
            Ok(target) => Ok(self.folder.join(target)),
        }
    }

    /// Tells the client that the task's outputs are whole. The process should then exit with status 0.
    pub fn finish(&self) -> Result<(), WriteError> {
        atomic_file::write(&self.folder.join(FINISHED), "0\n")
    }

    /// Asks the client to try again later, and to show the volunteer why. It returns the wait, after which the process
    /// should exit with status 0; or `None` where this was the last try, and the task should fail.
    pub fn postpone(&mut self, reason: &str) -> Result<Option<Duration>, WriteError> {
        let path = self.folder.join(FAILED_TRIES);
        let text = String::from_utf8(read_start(&path, 16).unwrap_or_default()).unwrap_or_default();
        let earlier: u32 = text.trim().parse().unwrap_or(0);
        if earlier >= MAX_TRIES - 1 {
            return Ok(None);
        }
        atomic_file::write(&path, format!("{}\n", earlier + 1))?;
        let delay = FIRST_DELAY * (1 << earlier);
        write_postponement(&self.folder, delay, reason)?;
        self.postponed = true;
        Ok(Some(delay))
    }

    /// Notes that the task has come further, so that earlier faults no longer count against it.
    pub fn forgive_faults(&self) {
        let _ = fs::remove_file(self.folder.join(FAILED_TRIES));
    }
}

impl Drop for Slot {
    /// A second copy may have asked to be postponed, and the client would take that for this process's wish.
    fn drop(&mut self) {
        if !self.postponed {
            let _ = fs::remove_file(self.folder.join(POSTPONED));
        }
    }
}

/// The client reads 255 bytes of a line, and ignores a file that gives no reason.
fn write_postponement(folder: &Path, delay: Duration, reason: &str) -> Result<(), WriteError> {
    let printable = |letter: char| if letter.is_ascii_graphic() && !"<>&".contains(letter) { letter } else { ' ' };
    let reason: String = reason.chars().take(250).map(printable).collect();
    atomic_file::write(&folder.join(POSTPONED), format!("{}\n{reason}\n", delay.as_secs()))
}

fn read_start(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}
