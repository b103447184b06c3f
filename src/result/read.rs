//! Reads `result.sah`, as this program or the stock application writes it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::str::FromStr;

use memchr::memmem;

use super::{Detail, Entry, Kind, SearchResult, Signal};
use crate::work_unit::{Header, WorkUnitError, is_result, split_header};
use crate::xml::Element;

/// The largest result that is read: some 500,000 signals. Real ones are under 64 KiB.
pub const MAX_RESULT_BYTES: u64 = 256 << 20;

/// Why a file cannot be read as a result.
#[derive(Debug, thiserror::Error)]
pub enum ResultError {
    #[error("cannot read it: {0}")]
    Read(io::Error),
    #[error("{0}; check that this is a SETI@home result (.sah)")]
    NotAResult(String),
    #[error("this is a work unit, where a result is needed; `starsift run` makes one from it")]
    IsAWorkUnit,
    #[error("{0}; search the work unit again, or fetch the result again")]
    Damaged(String),
}

impl From<WorkUnitError> for ResultError {
    fn from(error: WorkUnitError) -> Self {
        match error {
            WorkUnitError::Field { field, problem } => Self::Damaged(format!("header field {field} {problem}")),
            WorkUnitError::NotAWorkUnit(why) => Self::NotAResult(why),
            other => Self::NotAResult(other.to_string()),
        }
    }
}

/// The bytes of a file that may be a result.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, ResultError> {
    let mut bytes = Vec::new();
    let file = File::open(path).map_err(ResultError::Read)?;
    file.take(MAX_RESULT_BYTES + 1).read_to_end(&mut bytes).map_err(ResultError::Read)?;
    if bytes.len() as u64 > MAX_RESULT_BYTES {
        return Err(ResultError::NotAResult(format!("the file is over {} MiB", MAX_RESULT_BYTES >> 20)));
    }
    Ok(bytes)
}

/// A result as its file has it.
///
/// Its numbers may be NaN, which the stock application writes for constant samples, and its header has not been
/// validated.
#[derive(Debug, Clone, PartialEq)]
pub struct ResultFile {
    pub header: Header,
    /// The `<workunit_header>` element, less carriage returns.
    pub header_text: Vec<u8>,
    /// Whether the search ended early at `max_signals`.
    pub overflowed: bool,
    /// In the file's order, the placeholder included.
    pub(super) elements: Vec<Entry>,
}

impl ResultFile {
    /// Reads the result in a file of at most [`MAX_RESULT_BYTES`].
    pub fn read(path: &Path) -> Result<Self, ResultError> {
        Self::parse(&read_bytes(path)?)
    }

    /// Reads a result from a file's bytes.
    ///
    /// After an overflow the stock application never writes `</result>`. Any other result without it was cut short,
    /// and is refused.
    pub fn parse(bytes: &[u8]) -> Result<Self, ResultError> {
        let (header_text, body) = split_header(bytes)?;
        if !is_result(bytes) {
            return Err(match memmem::find(body, b"<data") {
                Some(_) => ResultError::IsAWorkUnit,
                None => ResultError::NotAResult("there is no <result> before its header".to_owned()),
            });
        }
        let header = Header::parse(header_text)?;
        let end = memmem::find(body, b"</result>");
        if memmem::find(body, b"<workunit_header>").is_some() {
            return Err(ResultError::NotAResult("the file holds more than one result".to_owned()));
        }
        let root = Element::parse(&body[..end.unwrap_or(body.len())])
            .map_err(|error| ResultError::Damaged(format!("the result is cut short or garbled: {error}")))?;
        let tagged = root.children.iter().filter_map(|element| {
            let name = element.name.strip_prefix("best_");
            let kind = Kind::ALL.into_iter().find(|kind| kind.name() == name.unwrap_or(&element.name))?;
            Some((element, kind, name.is_some()))
        });
        let elements = tagged.zip(1..).map(|((element, kind, best), number)| {
            let damaged = |problem| ResultError::Damaged(format!("signal {number}, <{}>: {problem}", element.name));
            Ok(Entry { best, signal: signal(element, kind).map_err(damaged)? })
        });
        let elements: Vec<Entry> = elements.collect::<Result<_, ResultError>>()?;
        let overflowed =
            elements.len() >= header.analysis.max_signals.max(1) && !elements.iter().any(|entry| entry.best);
        if end.is_none() && !overflowed {
            let why = "the result is cut short: it has neither </result> nor the max_signals signals of an overflow";
            return Err(ResultError::Damaged(why.to_owned()));
        }
        let header_text = header_text.iter().copied().filter(|&byte| byte != b'\r').collect();
        Ok(Self { header, header_text, overflowed, elements })
    }

    /// The reported signals, then the best ones. The placeholder is not among them.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.elements.iter().filter(|entry| !entry.is_placeholder())
    }
}

impl From<ResultFile> for SearchResult {
    fn from(file: ResultFile) -> Self {
        let signals = |best| file.entries().filter(|entry| entry.best == best).map(|it| it.signal.clone()).collect();
        Self {
            signals: signals(false),
            best: signals(true),
            overflowed: file.overflowed,
            header_text: file.header_text,
        }
    }
}

fn field<T: FromStr>(element: &Element, name: &str) -> Result<T, String> {
    let mut texts = element.all(name).map(Element::text);
    let text = texts.next().ok_or_else(|| format!("<{name}> is missing"))?;
    if texts.any(|other| other != text) {
        return Err(format!("<{name}> is given twice, with different values"));
    }
    let excerpt = || text.chars().take(40).collect::<String>();
    text.parse().map_err(|_| format!("<{name}> is {:?}, where a number is needed", excerpt()))
}

fn count(element: &Element, name: &str) -> Result<usize, String> {
    let number: f64 = field(element, name)?;
    let whole = (number >= 0.0 && number.fract() == 0.0).then_some(number as usize);
    whole.ok_or_else(|| format!("<{name}> is {number}, where a whole number is needed"))
}

fn profile(element: &Element) -> Result<Vec<u8>, String> {
    let values = element.text_at("pot").split_terminator(',').map(|value| value.trim().parse());
    values.collect::<Result<_, _>>().map_err(|_| "<pot> is not a list of numbers from 0 to 255".to_owned())
}

fn signal(element: &Element, kind: Kind) -> Result<Signal, String> {
    let detail = match kind {
        Kind::Spike => Detail::Spike,
        Kind::Autocorr => Detail::Autocorr { delay_s: field(element, "delay")? },
        Kind::Gaussian => Detail::Gaussian {
            sigma: field(element, "sigma")?,
            chisqr: field(element, "chisqr")?,
            null_chisqr: field(element, "null_chisqr")?,
            max_power: field(element, "max_power")?,
            profile: profile(element)?,
        },
        Kind::Pulse => Detail::Pulse {
            period_s: field(element, "period")?,
            snr: field(element, "snr")?,
            thresh: field(element, "thresh")?,
            fold_len: count(element, "len_prof")?,
            profile: profile(element)?,
        },
        Kind::Triplet => Detail::Triplet { period_s: field(element, "period")? },
        Kind::Carrier => return Err("a work unit is never searched for carriers".to_owned()),
    };
    Ok(Signal {
        peak_power: field(element, "peak_power")?,
        mean_power: field(element, "mean_power")?,
        time_jd: field(element, "time")?,
        ra_hours: field(element, "ra")?,
        decl_deg: field(element, "decl")?,
        freq_hz: field(element, "freq")?,
        detection_freq_hz: field(element, "detection_freq")?,
        fft_len: count(element, "fft_len")?,
        drift_hz_per_s: field(element, "chirp_rate")?,
        detail,
    })
}
