//! SigMF: a data file with a JSON description beside it, or both in a tar archive.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;
use sha2::{Digest, Sha512};

use super::{Extent, Format, Recording, RecordingError, Take, invalid, open_file};

/// The largest description that is read. Nearly all of a large one is annotations, which are skipped.
const MAX_META_BYTES: u64 = 128 << 20;
const MAX_CAPTURES: usize = 100_000;
/// Captures whose dates are further than this from where their samples put them have a break between them.
const CLOCK_JITTER_S: f64 = 0.1;

#[derive(serde::Deserialize)]
struct Meta {
    global: Value,
    #[serde(default)]
    captures: Vec<Value>,
}

impl Meta {
    fn read(file: impl Read, len: u64) -> Result<Self, RecordingError> {
        if len > MAX_META_BYTES {
            return invalid(format!("its .sigmf-meta is over {} MiB; remove its annotations", MAX_META_BYTES >> 20));
        }
        let text = encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
        match serde_json::from_reader::<_, Self>(BufReader::new(text)) {
            Ok(meta) if meta.captures.len() > MAX_CAPTURES => invalid(format!("it has over {MAX_CAPTURES} captures")),
            Ok(meta) => Ok(meta),
            Err(error) => invalid(format!("its .sigmf-meta is not SigMF's JSON: {error}; correct it")),
        }
    }
}

/// An optional field, which `read` must understand.
fn field<'a, T>(
    object: &'a Value,
    name: &str,
    wanted: &str,
    read: impl Fn(&'a Value) -> Option<T>,
) -> Result<Option<T>, RecordingError> {
    match &object[name] {
        Value::Null => Ok(None),
        value => match read(value) {
            None => invalid(format!("{name} is {:.60}, where {wanted} is needed; correct it", value.to_string())),
            found => Ok(found),
        },
    }
}

fn text<'a>(object: &'a Value, name: &str) -> Result<Option<&'a str>, RecordingError> {
    field(object, name, "text", Value::as_str)
}

fn number(object: &Value, name: &str) -> Result<Option<f64>, RecordingError> {
    field(object, name, "a number", Value::as_f64)
}

/// A date with no time zone names no moment, and the search needs none.
fn date(capture: &Value) -> Option<Timestamp> {
    capture["core:datetime"].as_str()?.parse().ok()
}

fn count(object: &Value, name: &str) -> Result<Option<u64>, RecordingError> {
    let whole = |number: &f64| *number >= 0.0 && number.fract() == 0.0;
    field(object, name, "a whole number", |value| value.as_u64().or(value.as_f64().filter(whole).map(|it| it as u64)))
}

/// Opens a recording by either file of its pair.
pub(super) fn open_pair(path: &Path, given_rate: Option<f64>) -> Result<Recording, RecordingError> {
    let sibling = |ending: &str| match path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending)) {
        true => path.to_owned(),
        false => path.with_extension(ending),
    };
    let meta_path = sibling("sigmf-meta");
    let (file, len) = open_file(&meta_path)?;
    let meta = Meta::read(file, len)?;
    let data_path = match text(&meta.global, "core:dataset")? {
        Some(name) if Path::new(name).file_name() == Some(name.as_ref()) => path.with_file_name(name),
        Some(name) => return invalid(format!("core:dataset is {name:.60?}; it must name a file in the same folder")),
        None => sibling("sigmf-data"),
    };
    let mut recording = describe(&meta, &data_path, 0..open_file(&data_path)?.1, given_rate)?;
    recording.files.push(meta_path);
    Ok(recording)
}

/// Opens an archive of one recording, whose samples are then read where they lie.
pub(super) fn open_archive(path: &Path, given_rate: Option<f64>) -> Result<Recording, RecordingError> {
    let (mut file, len) = open_file(path)?;
    let members =
        members(&file).or_else(|_| invalid("it is not a whole tar archive; if it is compressed, unpack it"))?;
    let ending_in = |ending: &str| -> Vec<&Range<u64>> {
        members.iter().filter(|(name, _)| name.extension() == Some(ending.as_ref())).map(|member| &member.1).collect()
    };
    match (&ending_in("sigmf-meta")[..], &ending_in("sigmf-data")[..]) {
        ([meta], [data]) if meta.end.max(data.end) > len => invalid("the archive is cut short; copy it again"),
        ([meta], [data]) => {
            file.seek(SeekFrom::Start(meta.start)).map_err(RecordingError::reading(path))?;
            let meta_len = meta.end - meta.start;
            describe(&Meta::read(file.take(meta_len), meta_len)?, path, (*data).clone(), given_rate)
        }
        (metas, datas) => invalid(format!(
            "the archive holds {} .sigmf-meta and {} .sigmf-data files, where one of each is needed; unpack it with \
             tar, and name one recording",
            metas.len(),
            datas.len()
        )),
    }
}

/// The plain files in an archive, with their bytes' places. The `._` files that macOS adds are left out.
fn members(file: &File) -> io::Result<Vec<(PathBuf, Range<u64>)>> {
    let mut members = Vec::new();
    for entry in tar::Archive::new(file).entries_with_seek()? {
        let entry = entry?;
        let (name, start) = (entry.path()?.into_owned(), entry.raw_file_position());
        let is_hidden = name.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"));
        if entry.header().entry_type().is_file() && !is_hidden {
            members.push((name, start..start.saturating_add(entry.size())));
        }
    }
    Ok(members)
}

fn describe(meta: &Meta, path: &Path, data: Range<u64>, given_rate: Option<f64>) -> Result<Recording, RecordingError> {
    let global = &meta.global;
    let format = Format::parse(text(global, "core:datatype")?.unwrap_or_default())?;
    if let Some(channels) = count(global, "core:num_channels")?.filter(|channels| *channels != 1) {
        return invalid(format!("it has {channels} channels (core:num_channels); save each as a recording of its own"));
    }
    let sample_rate = match given_rate {
        Some(rate) => rate,
        None => number(global, "core:sample_rate")?.ok_or(RecordingError::NoSampleRate)?,
    };
    let mut captures: Vec<Capture> = meta.captures.iter().map(Capture::read).collect::<Result<_, _>>()?;
    captures.sort_by_key(|capture| capture.first);
    // In a recording that was split over files, writers differ on whether captures count from core:offset.
    let offset = count(global, "core:offset")?.filter(|offset| captures.first().is_some_and(|it| it.first >= *offset));
    captures.iter_mut().for_each(|capture| capture.first -= offset.unwrap_or(0));

    let end = data.end.saturating_sub(count(global, "core:trailing_bytes")?.unwrap_or(0));
    let (mut extents, mut skipped) = (vec![Extent { sample: 0, byte: data.start }], data.start);
    let mut held = 0;
    for capture in &captures {
        let with_header = skipped.saturating_add(capture.header_bytes);
        let byte = capture.first.saturating_mul(format.sample_bytes() as u64).saturating_add(with_header);
        if byte >= end {
            break;
        }
        extents.push(Extent { sample: capture.first, byte });
        (skipped, held) = (with_header, held + 1);
    }
    let mut recording = Recording::plain(path, format, sample_rate, skipped..end.max(skipped));
    if held < captures.len() {
        recording.repairs.push("it ends before its last capture starts, so it may be cut short".to_owned());
    }
    if meta.captures.iter().any(|capture| !capture["core:datetime"].is_null() && date(capture).is_none()) {
        recording.repairs.push("a core:datetime is not like 2024-05-06T07:08:09Z, so it is left out".to_owned());
    }
    if held > 0 {
        recording.takes = takes(&captures[..held], recording.samples(), sample_rate);
    }
    recording.extents = extents;
    recording.checksum = text(global, "core:sha512")?.map(|hex| Checksum { bytes: data, hex: hex.to_lowercase() });
    Ok(recording)
}

struct Capture {
    first: u64,
    header_bytes: u64,
    centre_hz: Option<f64>,
    /// The receiver's own count of samples, which leaps where some were dropped.
    global_index: Option<u64>,
    date: Option<Timestamp>,
}

impl Capture {
    fn read(capture: &Value) -> Result<Self, RecordingError> {
        Ok(Self {
            first: count(capture, "core:sample_start")?.unwrap_or(0),
            header_bytes: count(capture, "core:header_bytes")?.unwrap_or(0),
            centre_hz: number(capture, "core:frequency")?,
            global_index: count(capture, "core:global_index")?,
            date: date(capture),
        })
    }

    /// Whether its samples go straight on from those of the capture before it.
    fn continues(&self, before: &Self, sample_rate: f64) -> bool {
        let samples = self.first - before.first;
        let on_time = |(now, then): (Timestamp, Timestamp)| {
            (now.duration_since(then).as_secs_f64() - samples as f64 / sample_rate).abs() <= CLOCK_JITTER_S
        };
        let index_before = before.global_index.unwrap_or(before.first);
        self.global_index.is_none_or(|index| index.checked_sub(index_before) == Some(samples))
            && self.date.zip(before.date).is_none_or(on_time)
    }
}

/// Joins the captures that have no retune and no break between them.
fn takes(captures: &[Capture], samples: u64, sample_rate: f64) -> Vec<Take> {
    let mut takes = vec![Take { samples: 0..samples, centre_hz: captures[0].centre_hz, start: captures[0].date }];
    for (before, capture) in captures.iter().zip(&captures[1..]).filter(|(_, capture)| capture.first < samples) {
        let last = takes.len() - 1;
        let centre_hz = capture.centre_hz.or(takes[last].centre_hz);
        if centre_hz != takes[last].centre_hz || !capture.continues(before, sample_rate) {
            takes[last].samples.end = capture.first;
            takes.push(Take { samples: capture.first..samples, centre_hz, start: capture.date });
        }
    }
    takes.retain(|take| !take.samples.is_empty());
    takes
}

/// The SHA-512 that some bytes of the data file should have.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Checksum {
    bytes: Range<u64>,
    hex: String,
}

impl Checksum {
    pub(super) fn verify(&self, path: &Path) -> Result<(), RecordingError> {
        let (mut file, failed) = (open_file(path)?.0, RecordingError::reading(path));
        file.seek(SeekFrom::Start(self.bytes.start)).map_err(failed)?;
        let mut data = BufReader::with_capacity(1 << 20, file.take(self.bytes.end - self.bytes.start));
        let mut hasher = Sha512::new();
        while let bytes @ [_, ..] = data.fill_buf().map_err(failed)? {
            hasher.update(bytes);
            let len = bytes.len();
            data.consume(len);
        }
        if hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect::<String>() != self.hex {
            return invalid(
                "its data does not match the checksum in core:sha512, so it is damaged, cut or edited; copy it again, \
                 or remove core:sha512 from the .sigmf-meta to search it as it is",
            );
        }
        Ok(())
    }
}
