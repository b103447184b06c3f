//! People's own recordings: SigMF, WAV and headerless files, cut into pieces of about a work unit's size.
//!
//! ```text
//! file -> Reader -> Channeliser -> Plane (flattened, masked) -> search -> Trace -> Joiner -> rows
//!                                    ^                                      |
//!                                    +------- what is found is erased ------+
//! ```
//!
//! Throughout this module a tone exp(+2 pi i f t) lies `f` above the centre. Work units turn the other way, and
//! [`Plane::unit_samples`] is the one place that converts.

mod channeliser;
mod floor;
mod follow;
mod format;
mod health;
mod join;
mod layout;
mod plane;
mod reader;
mod rows;
mod sigmf;
mod thicket;
mod trace;
mod unit;
mod wav;

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

pub use channeliser::{Channeliser, Piece};
pub(crate) use floor::running_median;
pub use format::Format;
pub use health::Health;
pub use join::{Found, Joiner};
pub use layout::{Grid, Layout, Selection, Slot};
pub use plane::Plane;
pub(crate) use plane::window;
pub use reader::Reader;
pub use rows::{Row, Rows};
pub use thicket::fold_thickets;
pub use trace::{Hit, Trace, Track};
pub use unit::work_unit;

/// The sample rates that are read, in samples a second.
pub const SAMPLE_RATES: std::ops::RangeInclusive<f64> = 10.0..=64e6;
/// The largest centre frequency, in hertz.
pub const MAX_CENTRE_HZ: f64 = 1e12;

/// Why a recording cannot be searched.
#[derive(Debug, thiserror::Error)]
pub enum RecordingError {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot keep a temporary file in {}: {cause}; make room there, or narrow --band", folder.display())]
    Spill { folder: PathBuf, cause: io::Error },
    #[error("the file does not say its sample rate; give it with --sample-rate, such as --sample-rate 2.4M")]
    NoSampleRate,
    /// The file, or what was asked of it, is at fault. The text says what to do.
    #[error("{0}")]
    Invalid(String),
}

impl RecordingError {
    fn reading(path: &Path) -> impl Fn(io::Error) -> Self + Copy {
        move |cause| Self::Read { path: path.to_owned(), cause }
    }
}

fn invalid<T>(problem: impl Into<String>) -> Result<T, RecordingError> {
    Err(RecordingError::Invalid(problem.into()))
}

/// What a person says of a recording. It outranks what the file says.
#[derive(Debug, Clone, Copy, Default)]
pub struct Overrides {
    pub sample_rate: Option<f64>,
    /// Where the receiver was retuned, this is the first tuning, and the others move with it.
    pub centre_hz: Option<f64>,
}

/// A run of samples with no retune and no break in it.
#[derive(Debug, Clone, PartialEq)]
pub struct Take {
    pub samples: Range<u64>,
    pub centre_hz: Option<f64>,
    pub start: Option<Timestamp>,
}

/// From this sample on, until the next extent, samples follow one another from this byte of the data file.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Extent {
    sample: u64,
    byte: u64,
}

/// Where a recording's samples are and what they mean. It holds none of them.
#[derive(Debug, Clone, PartialEq)]
pub struct Recording {
    /// The file that holds the samples, then any other that describes them.
    pub files: Vec<PathBuf>,
    pub format: Format,
    pub sample_rate: f64,
    /// In order, and never none.
    pub takes: Vec<Take>,
    /// What was wrong with the file and has been made good.
    pub repairs: Vec<String>,
    extents: Vec<Extent>,
    checksum: Option<sigmf::Checksum>,
}

/// The kinds of file that are known by their endings.
enum Container {
    Sigmf,
    SigmfArchive,
    Wav,
    Headerless(&'static str),
    Refused(&'static str),
}

impl Container {
    fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let (stem, ending) = name.rsplit_once('.')?;
        Some(match ending {
            "sigmf-meta" | "sigmf-data" => Self::Sigmf,
            "sigmf" => Self::SigmfArchive,
            "wav" | "rf64" => Self::Wav,
            "cf32" | "c64" | "fc32" | "cfile" => Self::Headerless("cf32_le"),
            "cs16" | "ci16" | "sc16" => Self::Headerless("ci16_le"),
            "cs8" | "ci8" => Self::Headerless("ci8"),
            "cu8" => Self::Headerless("cu8"),
            "fil" | "h5" | "hdf5" => Self::Refused(
                "this kind of file holds spectra, which have no phase, so drift cannot be taken out of them; give the \
                 samples that they were made from, or search the spectra with turboSETI",
            ),
            "raw" | "iq" | "bin" => Self::Refused(
                "its name does not say how its samples are stored; if it is headerless IQ, rename it to end in .cu8 \
                 (rtl_sdr), .cs8 (HackRF), .cs16 or .cf32 (GNU Radio, Gqrx)",
            ),
            "mp3" | "ogg" | "flac" | "m4a" => Self::Refused("compressed audio is not read; convert it to WAV"),
            "sigmf-collection" => Self::Refused("this lists several recordings; name each one's .sigmf-meta file"),
            "gz" | "xz" | "zip" | "zst" if Self::of(Path::new(stem)).is_some() => {
                Self::Refused("the recording is compressed; unpack it first")
            }
            _ => return None,
        })
    }
}

impl Recording {
    /// Whether a file's name is that of a recording, or of something that people take for one.
    pub fn is_named_by(path: &Path) -> bool {
        Container::of(path).is_some()
    }

    /// Reads what a recording says of itself. Its kind is told by its name's ending.
    pub fn open(path: &Path, overrides: Overrides) -> Result<Self, RecordingError> {
        let given_rate = overrides.sample_rate;
        let mut recording = match Container::of(path) {
            Some(Container::Sigmf) => sigmf::open_pair(path, given_rate)?,
            Some(Container::SigmfArchive) => sigmf::open_archive(path, given_rate)?,
            Some(Container::Wav) => wav::open(path, given_rate)?,
            Some(Container::Headerless(datatype)) => {
                let (format, bytes) = (Format::parse(datatype)?, 0..open_file(path)?.1);
                Self::plain(path, format, given_rate.ok_or(RecordingError::NoSampleRate)?, bytes)
            }
            Some(Container::Refused(why)) => return invalid(why),
            None => {
                return invalid(
                    "a recording's name must end in .sigmf-meta, .sigmf-data, .sigmf, .wav, .cf32, .c64, .cs16, .cs8 \
                     or .cu8",
                );
            }
        };
        if let Some(centre_hz) = overrides.centre_hz {
            let first_hz = recording.takes.first().and_then(|take| take.centre_hz).unwrap_or(0.0);
            for take in &mut recording.takes {
                take.centre_hz = Some(centre_hz + take.centre_hz.map_or(0.0, |tuned_hz| tuned_hz - first_hz));
            }
        }
        recording.validate()?;
        Ok(recording)
    }

    /// One take that fills these bytes of a file.
    fn plain(path: &Path, format: Format, sample_rate: f64, bytes: Range<u64>) -> Self {
        let (len, size) = (bytes.end - bytes.start, format.sample_bytes() as u64);
        Self {
            files: vec![path.to_owned()],
            format,
            sample_rate,
            takes: vec![Take { samples: 0..len / size, centre_hz: None, start: None }],
            repairs: Vec::from_iter((len % size != 0).then(|| "its last sample is cut, and is left out".to_owned())),
            extents: vec![Extent { sample: 0, byte: bytes.start }],
            checksum: None,
        }
    }

    fn validate(&self) -> Result<(), RecordingError> {
        if self.samples() == 0 {
            return invalid("it holds no samples");
        }
        if !SAMPLE_RATES.contains(&self.sample_rate) {
            return invalid(format!(
                "its sample rate, {}, is not from {} to {} samples a second; correct it with --sample-rate, such as \
                 --sample-rate 2.4M",
                self.sample_rate,
                SAMPLE_RATES.start(),
                SAMPLE_RATES.end()
            ));
        }
        match self.takes.iter().filter_map(|take| take.centre_hz).find(|hz| hz.abs() > MAX_CENTRE_HZ || hz.is_nan()) {
            Some(hz) => invalid(format!("its centre, {hz:e} Hz, is over {MAX_CENTRE_HZ:e} Hz; see --center-frequency")),
            None => Ok(()),
        }
    }

    /// Reads the whole data file against its checksum, if it has one.
    pub fn verify(&self) -> Result<(), RecordingError> {
        self.checksum.as_ref().map_or(Ok(()), |checksum| checksum.verify(&self.files[0]))
    }

    /// The name of the file that holds the samples.
    pub fn name(&self) -> String {
        self.files[0].file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn samples(&self) -> u64 {
        self.takes.last().map_or(0, |take| take.samples.end)
    }

    /// How long a number of samples last.
    pub fn seconds(&self, samples: u64) -> f64 {
        samples as f64 / self.sample_rate
    }

    /// The frequencies that a take holds. With no centre they are offsets.
    pub fn band_hz(&self, take: &Take) -> Range<f64> {
        let (centre_hz, half_hz) = (take.centre_hz.unwrap_or(0.0), self.sample_rate / 2.0);
        centre_hz - if self.format.is_complex() { half_hz } else { 0.0 }..centre_hz + half_hz
    }

    /// From the lowest frequency of any take to the highest.
    pub fn whole_band_hz(&self) -> Range<f64> {
        let bands = self.takes.iter().map(|take| self.band_hz(take));
        bands.reduce(|all, band| all.start.min(band.start)..all.end.max(band.end)).unwrap_or_default()
    }

    /// What it is, as labels and values.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let (first, Range { start, end }) = (&self.takes[0], self.whole_band_hz());
        let unknown_centre = || "unknown, so frequencies are offsets".to_owned();
        vec![
            ("Samples", format!("{} ({})", self.samples(), self.format)),
            ("Sample rate", format!("{} a second", self.sample_rate)),
            ("Length", format!("{:.1} s", self.seconds(self.samples()))),
            ("Recorded", first.start.map_or_else(|| "unknown".to_owned(), |date| format!("{date:.3}"))),
            ("Centre", first.centre_hz.map_or_else(unknown_centre, |hz| format!("{:.6} MHz", hz / 1e6))),
            ("Band", format!("{start}..{end} Hz")),
        ]
    }

    /// The date of a moment that is counted from the first sample, where the file gives one.
    pub fn date(&self, offset_s: f64) -> Option<Timestamp> {
        let later = self.takes.partition_point(|take| self.seconds(take.samples.start) <= offset_s);
        let take = &self.takes[later.saturating_sub(1)];
        let since = jiff::SignedDuration::try_from_secs_f64(offset_s - self.seconds(take.samples.start)).ok()?;
        take.start?.checked_add(since).ok()
    }
}

/// A plain file and its length. Recordings are read more than once, so a pipe will not do.
fn open_file(path: &Path) -> Result<(File, u64), RecordingError> {
    let failed = RecordingError::reading(path);
    let metadata = path.metadata().map_err(failed)?;
    if !metadata.is_file() {
        return invalid(format!("{} is a folder, a pipe or a device; save the recording as a file", path.display()));
    }
    Ok((File::open(path).map_err(failed)?, metadata.len()))
}
