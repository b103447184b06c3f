//! The checkpoint file: one line that says what it is, then the state as JSON.
//!
//! ```text
//! starsift-checkpoint VERSION IDENTITY CHECKSUM
//! ```
//!
//! The identity is a hash of the input. The checksum covers the identity and the JSON. Both are XXH3-128.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use twox_hash::XxHash3_128;

use crate::atomic_file::{self, WriteError};
use crate::detect::Job;

const MAGIC: &str = "starsift-checkpoint";
/// Raise this when a state's fields, or the order of a plan's trials, change their meaning.
const VERSION: &str = "1";
/// The most that is read. A real work unit's checkpoint is under 64 KiB.
const MAX_BYTES: u64 = 1 << 30;

/// Stands for one input and the settings that decide its result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Identity(pub u128);

impl Identity {
    /// The identity of these pieces of bytes, in this order.
    pub fn of<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let hashes: Vec<u8> = parts.into_iter().flat_map(|part| XxHash3_128::oneshot(part).to_le_bytes()).collect();
        Self(XxHash3_128::oneshot(&hashes))
    }

    /// The identity of a work unit's search.
    pub fn of_job(job: &Job) -> Self {
        let counts = [job.source_hash, job.plan.trials.len() as u128].map(u128::to_le_bytes);
        Self::of([job.header_text.as_slice(), counts.as_flattened()])
    }
}

/// Why a checkpoint cannot be resumed.
#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("cannot be read: {0}")]
    Unreadable(io::Error),
    #[error("is empty, or was not written by Starsift")]
    NotACheckpoint,
    #[error("is in another version's format")]
    Version,
    #[error("is damaged")]
    Damaged,
    #[error("belongs to another input, or to other settings")]
    Foreign,
}

/// Where the state of the search of one input is kept.
#[derive(Debug, Clone)]
pub struct Checkpoint {
    path: PathBuf,
    identity: Identity,
}

impl Checkpoint {
    pub fn new(path: impl Into<PathBuf>, identity: Identity) -> Self {
        Self { path: path.into(), identity }
    }

    /// `OUT.state`, for the search that will write `OUT`. A pipe or a device has no checkpoint.
    pub fn beside(output: &Path, identity: Identity) -> Option<Self> {
        (!atomic_file::is_stream(output)).then(|| Self::new(output.with_added_extension("state"), identity))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Replaces the file, atomically.
    pub fn save(&self, state: &impl Serialize) -> Result<(), WriteError> {
        let body = serde_json::to_string(state)
            .map_err(|error| WriteError::Write { path: self.path.clone(), cause: error.into() })?;
        let identity = hex(self.identity);
        let checksum = checksum(&identity, &body);
        atomic_file::write(&self.path, format!("{MAGIC} {VERSION} {identity} {checksum}\n{body}"))
    }

    /// The saved state, or `None` where there is no file.
    pub fn load<State: DeserializeOwned>(&self) -> Result<Option<State>, Unusable> {
        let mut file = match File::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file.map_err(Unusable::Unreadable)?,
        };
        let mut read = |most: u64| {
            let mut bytes = Vec::new();
            file.by_ref().take(most).read_to_end(&mut bytes).map(|_| bytes).map_err(Unusable::Unreadable)
        };
        if read(MAGIC.len() as u64)? != MAGIC.as_bytes() {
            return Err(Unusable::NotACheckpoint);
        }
        let text = String::from_utf8(read(MAX_BYTES)?).map_err(|_| Unusable::Damaged)?;
        let (line, body) = text.split_once('\n').ok_or(Unusable::Damaged)?;
        match line.splitn(4, ' ').collect::<Vec<_>>()[..] {
            ["", VERSION, identity, sum] if sum == checksum(identity, body) => match identity == hex(self.identity) {
                true => serde_json::from_str(body).map(Some).map_err(|_| Unusable::Damaged),
                false => Err(Unusable::Foreign),
            },
            ["", version, ..] if version != VERSION && version.parse::<u32>().is_ok() => Err(Unusable::Version),
            _ => Err(Unusable::Damaged),
        }
    }

    /// Renames the file to `NAME.old`, which it returns.
    pub fn set_aside(&self) -> io::Result<PathBuf> {
        let aside = self.path.with_added_extension("old");
        fs::rename(&self.path, &aside).map(|()| aside)
    }

    /// Removes the file, once the result is safe. One that stays behind only makes a second search quick.
    pub fn remove(&self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn hex(identity: Identity) -> String {
    format!("{:032x}", identity.0)
}

fn checksum(identity: &str, body: &str) -> String {
    hex(Identity::of([identity.as_bytes(), body.as_bytes()]))
}
