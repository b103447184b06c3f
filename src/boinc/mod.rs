//! An application's side of the BOINC client's protocol, without libboinc. It knows nothing about SETI.
//!
//! A task [claims](Slot::claim) its slot, reads its [`InitData`], and [connects](Connection::open) to the client. It
//! finds its files with [`Slot::resolve`], works for as long as the connection's [`Order`] allows, and leaves word of
//! how it ended with [`Slot::finish`] or [`Slot::postpone`].

mod connection;
mod init_data;
mod slot;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::io;
use std::path::PathBuf;

pub use connection::{Connection, Order};
pub use init_data::{InitData, Processor};
pub use slot::{MAX_TRIES, Slot};
pub use system::log_to_slot;

/// The status with which a task obeys [`Order::Abort`].
pub const ABORTED: u8 = 194;

/// A project's `update_versions` looks for this in the binary, with nothing printable after it.
static VERSION_MARK: [u8; 19] = *b"\0API_VERSION_7.5.0\0";

/// The version of the protocol that is spoken, for `<api_version>`.
pub fn api_version() -> &'static str {
    // Reading the mark through `black_box` keeps the optimiser from dropping any of it.
    let mark = str::from_utf8(std::hint::black_box(&VERSION_MARK)).unwrap_or_default();
    mark.trim_matches('\0').rsplit('_').next().unwrap_or_default()
}

/// Why a task cannot use its slot. No message quotes `init_data.xml`, which holds the volunteer's passwords.
#[derive(Debug, thiserror::Error)]
pub enum BoincError {
    #[error("another copy is at work in this folder")]
    SlotInUse,
    #[error("init_data.xml {0}; the BOINC client writes it, and -standalone ignores it")]
    InitData(String),
    #[error("{} is a <soft_link> that names no file", .0.display())]
    Link(PathBuf),
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
}
