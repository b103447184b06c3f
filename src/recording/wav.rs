//! WAV and RF64: stereo as I and Q, mono as real.
//!
//! The chunks are walked here, not by an audio library, because recorders die: the lengths in the header may be
//! zero, stale or wrapped past 4 GiB, and the samples must still be read whole.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use num_complex::Complex64;

use super::format::{Format, Number, Parts};
use super::{Recording, RecordingError, invalid, open_file};

/// The most chunks that are walked before or after the samples.
const MAX_CHUNKS: usize = 10_000;

struct Wav {
    file: File,
    len: u64,
}

struct Chunk {
    id: [u8; 4],
    body: u64,
    len: u64,
}

/// A little-endian field, or 0 where the bytes end before it.
fn field(bytes: &[u8], at: usize, len: usize) -> u64 {
    bytes.get(at..at + len).unwrap_or_default().iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

impl Wav {
    /// Up to `most` bytes.
    fn bytes(&mut self, at: u64, most: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.file.seek(SeekFrom::Start(at))?;
        self.file.by_ref().take(most).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// The chunk that follows a body ending at `end`. An odd body should be padded, and not every writer does so.
    fn chunk_after(&mut self, end: u64) -> io::Result<Option<Chunk>> {
        let bytes = self.bytes(end, 9)?;
        let padding = usize::from(end % 2 == 1 && bytes.first() == Some(&0));
        let header = bytes.get(padding..).and_then(<[u8]>::first_chunk::<8>);
        let chunk = header.map(|header| Chunk {
            id: [header[0], header[1], header[2], header[3]],
            body: end + padding as u64 + 8,
            len: field(header, 4, 4),
        });
        Ok(chunk.filter(|chunk| chunk.id.iter().all(|letter| (b' '..=b'~').contains(letter))))
    }

    /// Whether only whole chunks, and no more samples, lie between here and the file's end.
    fn only_chunks_from(&mut self, mut end: u64) -> io::Result<bool> {
        for _ in 0..MAX_CHUNKS {
            if end > self.len || self.len - end <= end % 2 {
                return Ok(end <= self.len);
            }
            match self.chunk_after(end)? {
                Some(chunk) => end = chunk.body + chunk.len,
                None => break,
            }
        }
        Ok(false)
    }
}

pub(super) fn open(path: &Path, given_rate: Option<f64>) -> Result<Recording, RecordingError> {
    let failed = RecordingError::reading(path);
    let (file, len) = open_file(path)?;
    let mut wav = Wav { file, len };
    let start = wav.bytes(0, 12).map_err(failed)?;
    if !([b"RIFF", b"RF64", b"BW64"].iter().any(|magic| start.starts_with(*magic)) && start.ends_with(b"WAVE")) {
        return invalid("it does not start with RIFF or RF64 and WAVE, so it is not a WAV file, or it is cut short");
    }

    let (mut fmt, mut ds64, mut auxi, mut data, mut end) = (Vec::new(), Vec::new(), Vec::new(), None, 12);
    for _ in 0..MAX_CHUNKS {
        let Some(chunk) = wav.chunk_after(end).map_err(failed)? else { break };
        end = chunk.body + chunk.len;
        let body = wav.bytes(chunk.body, chunk.len.min(64)).map_err(failed)?;
        match &chunk.id {
            b"fmt " => fmt = body,
            b"ds64" => ds64 = body,
            b"auxi" => auxi = body,
            b"data" if data.is_none() => {
                if chunk.len == u64::from(u32::MAX) && !ds64.is_empty() {
                    end = chunk.body.saturating_add(field(&ds64, 8, 8));
                }
                let stated = wav.only_chunks_from(end).map_err(failed)?;
                end = if stated { end } else { len };
                data = Some((chunk.body..end, stated));
            }
            _ => {}
        }
    }
    let Some((bytes, stated)) = data.filter(|_| fmt.len() >= 16) else {
        return invalid("it has no whole fmt chunk, or no data chunk; it is cut short or damaged");
    };

    let mut recording = Recording::plain(path, format(&fmt)?, given_rate.unwrap_or(field(&fmt, 4, 4) as f64), bytes);
    if !stated {
        recording.repairs.push("its header has the wrong length, so samples are read to the file's end".to_owned());
    }
    if recording.format.is_complex() && holds_one_channel(&recording)? {
        recording.format.parts = Parts::RealInStereo;
        recording.repairs.push("its channels are alike, or one is silent, so it is read as mono".to_owned());
    }
    // SpectraVue's chunk, which HDSDR and SDRuno also write: two 16-byte dates that start with the year, then the
    // centre frequency. Other programs put text under the same name.
    if recording.format.is_complex() && (1990..2200).contains(&field(&auxi, 0, 2)) && field(&auxi, 32, 4) > 0 {
        recording.takes[0].centre_hz = Some(field(&auxi, 32, 4) as f64);
    }
    Ok(recording)
}

fn format(fmt: &[u8]) -> Result<Format, RecordingError> {
    const EXTENSIBLE: u64 = 0xfffe;
    let tag = if field(fmt, 0, 2) == EXTENSIBLE { field(fmt, 24, 2) } else { field(fmt, 0, 2) };
    let (channels, block_bytes, bits) = (field(fmt, 2, 2), field(fmt, 12, 2), field(fmt, 14, 2));
    let parts = match channels {
        1 => Parts::Real,
        2 => Parts::Complex,
        _ => return invalid(format!("it has {channels} channels; save one as mono, or an I and Q pair as stereo")),
    };
    let bytes = (block_bytes / channels).max(bits.div_ceil(8)) as usize;
    let number = match (tag, bytes) {
        (1, 1) => Number::Unsigned,
        (1, 2..=4) => Number::Signed,
        (3, 4 | 8) => Number::Float,
        _ => {
            return invalid(format!(
                "its samples have format {tag:#x} and {bits} bits; save them as PCM of 8 to 32 bits, or as floats"
            ));
        }
    };
    Ok(Format { parts, number, bytes, big_endian: false })
}

/// Whether the two channels carry one signal. Read as I and Q, they would show every signal twice, once mirrored.
///
/// The samples then lie along one line, give or take a sound card's noise, so their squares all point one way.
fn holds_one_channel(recording: &Recording) -> Result<bool, RecordingError> {
    let probe = recording.probe()?;
    let samples = || probe.iter().map(|sample| Complex64::new(sample.re.into(), sample.im.into()));
    let mean = samples().sum::<Complex64>() / probe.len() as f64;
    let squares: Complex64 = samples().map(|sample| (sample - mean).powi(2)).sum();
    let power: f64 = samples().map(|sample| (sample - mean).norm_sqr()).sum();
    // Opposite channels would cancel in mono.
    Ok(squares.norm() > 0.99 * power && squares.im > -0.5 * power)
}
