//! SETI@home work units: a header that says how to search, and the samples to search.

mod header;
mod payload;
mod validate;
mod writer;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use memchr::memmem;
use num_complex::Complex32;

use crate::xml::{Element, XmlError};
pub use header::{Analysis, Chirp, Coordinate, DataDesc, Header, Receiver, Splitter, Subband};
pub use validate::{MAX_FFT_LEN, MAX_GAUSS_POT_LENGTH, MAX_SAMPLES, MAX_SIGNALS, MIN_FFT_LEN};
pub use writer::encode;

/// The largest file that is read. Real work units are under 1 MiB.
pub const MAX_FILE_BYTES: u64 = 32 << 20;
/// The largest header that is read. Real ones are under 21 KiB.
pub const MAX_HEADER_BYTES: usize = 1 << 20;

/// Why a work unit cannot be searched.
#[derive(Debug, thiserror::Error)]
pub enum WorkUnitError {
    #[error("cannot open it: {0}")]
    Open(io::Error),
    #[error("cannot read it: {0}")]
    Read(io::Error),
    #[error("{0}; check that this is a SETI@home work unit, or download it again")]
    NotAWorkUnit(String),
    #[error("header field {field} {problem}; correct it, or download the work unit again")]
    Field { field: String, problem: String },
    #[error("{0}; download the work unit again")]
    Payload(String),
}

impl WorkUnitError {
    pub(crate) fn field(field: &str, problem: impl Into<String>) -> Self {
        Self::Field { field: field.to_owned(), problem: problem.into() }
    }
}

/// A work unit whose header has passed every check that needs no plan.
#[derive(Debug, Clone)]
pub struct WorkUnit {
    pub header: Header,
    /// The `<workunit_header>` element as the file had it, with Unix line ends. Results repeat it.
    pub header_text: Vec<u8>,
    pub samples: Vec<Complex32>,
}

impl WorkUnit {
    /// Reads the work unit in a file.
    pub fn read(path: &Path) -> Result<Self, WorkUnitError> {
        let mut bytes = Vec::new();
        let file = File::open(path).map_err(WorkUnitError::Open)?;
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(WorkUnitError::Read)?;
        Self::parse(&bytes)
    }

    /// Reads a work unit from a file's bytes.
    pub fn parse(bytes: &[u8]) -> Result<Self, WorkUnitError> {
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(WorkUnitError::NotAWorkUnit(format!("the file is over {} MiB", MAX_FILE_BYTES >> 20)));
        }
        refuse_deep_nesting(bytes)?;
        let (header_text, rest) = split_header(bytes)?;
        if is_result(bytes) {
            return Err(WorkUnitError::NotAWorkUnit("the file is a result, and holds no samples".to_owned()));
        }
        let header = Header::parse(header_text)?;
        header.validate()?;
        let samples = payload::decode(rest, header.data.nsamples, header.bits_per_sample())?;
        let lines = header_text.split(|&byte| byte == b'\r').map(|line| line.strip_prefix(b"\n").unwrap_or(line));
        let header_text = lines.collect::<Vec<_>>().join(&b'\n');
        Ok(Self { header, header_text, samples })
    }
}

/// Looks at the tags between `<workunit` and the payload, so that a flood of them is refused by its own name.
fn refuse_deep_nesting(bytes: &[u8]) -> Result<(), WorkUnitError> {
    let tags = &bytes[memmem::find(bytes, b"<workunit").unwrap_or(bytes.len())..];
    let tags = &tags[..payload::start_tag(tags).unwrap_or(tags.len()).min(MAX_HEADER_BYTES)];
    match Element::parse(tags) {
        Err(too_deep @ XmlError::TooDeep) => Err(WorkUnitError::NotAWorkUnit(too_deep.to_string())),
        _ => Ok(()),
    }
}

/// Whether a file's bytes open as a result's do. Work units end in `.sah` too, so a name cannot tell.
pub fn is_result(bytes: &[u8]) -> bool {
    split_header(bytes).is_ok_and(|(header, body)| {
        memmem::find(&bytes[..bytes.len() - header.len() - body.len()], b"<result>").is_some()
    })
}

/// Cuts a work unit or a result into its `<workunit_header>` element and what follows.
pub(crate) fn split_header(bytes: &[u8]) -> Result<(&[u8], &[u8]), WorkUnitError> {
    const END: &[u8] = b"</workunit_header>";
    let refuse = |why: &str| WorkUnitError::NotAWorkUnit(why.to_owned());
    let start = memmem::find(bytes, b"<workunit_header>").ok_or_else(|| match bytes {
        [] => refuse("the file is empty"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => refuse("the file was saved as UTF-16, so it has no <workunit_header>"),
        _ if memmem::find(&bytes[..bytes.len().min(1024)].to_ascii_lowercase(), b"<html").is_some() => {
            refuse("the file is a web page, with no <workunit_header>")
        }
        _ if bytes.starts_with(b"kind,") || bytes.starts_with(b"{") => {
            refuse("the file is CSV or JSON, with no <workunit_header>, and only a .sah result can be read back")
        }
        _ => refuse("there is no <workunit_header>"),
    })?;
    let len = memmem::find(&bytes[start..], END).ok_or_else(|| refuse("<workunit_header> is never closed"))?;
    if len > MAX_HEADER_BYTES {
        return Err(refuse(&format!("<workunit_header> is over {} MiB", MAX_HEADER_BYTES >> 20)));
    }
    Ok(bytes[start..].split_at(len + END.len()))
}
