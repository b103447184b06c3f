//! A folder of results: which file each work unit's result goes to, and which units are finished.
//!
//! A result holds its unit's header and nothing of its samples, so it cannot prove whose it is. The folder's log
//! does. It has a line for each result written, with XXH3-128 hashes of the file's name, the unit and the result:
//!
//! ```text
//! v1 NAME UNIT RESULT
//! ```
//!
//! A lost or torn line costs a second search, and nothing else.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use twox_hash::XxHash3_128;

use super::{ResultError, ResultFile, read_bytes};
use crate::atomic_file::WriteError;
use crate::work_unit::WorkUnit;

const LOG: &str = ".starsift-finished";

/// Where one work unit's result belongs.
#[derive(Debug)]
pub struct Slot {
    pub path: PathBuf,
    /// The result that is there, if it is this unit's and is whole.
    pub finished: Option<ResultFile>,
    pub unit_hash: u128,
}

/// The folder that a batch writes to.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    /// From a name's hash to those of the unit and the result last written under it.
    log: HashMap<u128, (u128, u128)>,
    /// The names that the batch's inputs ask for first, in lower case, since some file systems ignore case.
    wanted: HashSet<OsString>,
    given: HashSet<OsString>,
}

impl Folder {
    /// Opens the folder for the results of these inputs, and creates it if need be.
    pub fn open(path: &Path, inputs: &[PathBuf]) -> Result<Self, WriteError> {
        fs::create_dir_all(path).map_err(|cause| WriteError::Create { path: path.to_owned(), cause })?;
        let entry = |line: &str| {
            let mut hashes = line.strip_prefix("v1 ")?.split(' ').map(|hash| u128::from_str_radix(hash, 16).ok());
            Some((hashes.next()??, (hashes.next()??, hashes.next()??)))
        };
        let log =
            String::from_utf8_lossy(&fs::read(path.join(LOG)).unwrap_or_default()).lines().filter_map(entry).collect();
        let wanted = inputs.iter().map(|input| file_name(input, 1).to_ascii_lowercase()).collect();
        Ok(Self { path: path.to_owned(), log, wanted, given: HashSet::new() })
    }

    /// The first of `NAME.sah`, `NAME-2.sah` and so on that holds nothing of another unit's.
    pub fn claim(&mut self, input: &Path, unit: &WorkUnit) -> io::Result<Slot> {
        let parts = [unit.header_text.as_slice(), bytemuck::cast_slice(&unit.samples)];
        let unit_hash = XxHash3_128::oneshot(parts.map(|part| XxHash3_128::oneshot(part).to_le_bytes()).as_flattened());
        let mut copy = 0;
        loop {
            copy += 1;
            let name = file_name(input, copy);
            let (key, path) = (name.to_ascii_lowercase(), self.path.join(&name));
            if self.given.contains(&key) || (copy > 1 && self.wanted.contains(&key)) {
                continue;
            }
            let finished = match fs::metadata(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => None,
                Err(error) => return Err(error),
                Ok(found) if !found.is_file() => continue,
                Ok(_) => {
                    let Ok(bytes) = read_bytes(&path) else { continue };
                    match (ResultFile::parse(&bytes), self.owner(&path, &bytes)) {
                        (Ok(result), Some(owner)) if owner == unit_hash => Some(result),
                        (Ok(result), None) if result.header_text == unit.header_text => None,
                        (Ok(_) | Err(ResultError::IsAWorkUnit), _) => continue,
                        (Err(_), _) if same_file::is_same_file(&path, input)? => continue,
                        (Err(_), _) => None,
                    }
                }
            };
            self.given.insert(key);
            return Ok(Slot { path, finished, unit_hash });
        }
    }

    /// The hash of the input that a batch made this file from, if it still holds the bytes that were written.
    pub fn owner(&self, path: &Path, bytes: &[u8]) -> Option<u128> {
        let logged = self.log.get(&name_hash(path));
        logged.filter(|(_, result)| *result == XxHash3_128::oneshot(bytes)).map(|(input, _)| *input)
    }

    /// Notes that a file now holds these bytes, which were made from the input with this hash.
    pub fn record(&self, path: &Path, unit: u128, result: &[u8]) -> Result<(), WriteError> {
        let (name, result) = (name_hash(path), XxHash3_128::oneshot(result));
        // Starting with the line end keeps this line whole after a torn one.
        let (path, line) = (self.path.join(LOG), format!("\nv1 {name:032x} {unit:032x} {result:032x}"));
        let log = OpenOptions::new().create(true).append(true).open(&path);
        log.and_then(|mut log| log.write_all(line.as_bytes())).map_err(|cause| WriteError::Write { path, cause })
    }

    /// The name that an input's result has first claim to: `NAME.sah`.
    pub fn result_name(input: &Path) -> PathBuf {
        file_name(input, 1).into()
    }
}

fn name_hash(path: &Path) -> u128 {
    XxHash3_128::oneshot(path.file_name().unwrap_or_default().as_encoded_bytes())
}

/// Only a known ending is dropped: the project's own names, such as `01mr99ab.1.2.3`, differ after their last dot.
fn file_name(input: &Path, copy: usize) -> OsString {
    let known = input.extension().is_some_and(|it| it.eq_ignore_ascii_case("wu") || it.eq_ignore_ascii_case("sah"));
    let mut name = if known { input.file_stem() } else { input.file_name() }.unwrap_or_default().to_owned();
    name.push(if copy == 1 { ".sah".to_owned() } else { format!("-{copy}.sah") });
    name
}
