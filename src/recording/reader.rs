//! Reads any run of a recording's samples.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use num_complex::Complex32;

use super::{Recording, RecordingError, open_file};

/// Samples converted at a time, so that their bytes are still in the cache.
const CHUNK: usize = 1 << 15;
/// The fewest equal samples in a row that count as silence.
pub(super) const LEAST_SILENCE: usize = 64;

/// An open recording.
pub struct Reader<'a> {
    recording: &'a Recording,
    file: File,
    bytes: Vec<u8>,
    /// How many of the samples read were not numbers, and were given as 0.
    pub damaged: u64,
}

impl<'a> Reader<'a> {
    pub fn new(recording: &'a Recording) -> Result<Self, RecordingError> {
        Ok(Self { recording, file: open_file(&recording.files[0])?.0, bytes: Vec::new(), damaged: 0 })
    }

    /// Fills `samples` from sample `first` on, with zeros outside `within`.
    pub fn read(&mut self, first: i64, within: &Range<u64>, samples: &mut [Complex32]) -> Result<(), RecordingError> {
        let Recording { extents, format, files, .. } = self.recording;
        let place = |sample: u64| (sample as i64 - first).clamp(0, samples.len() as i64) as usize;
        let (mut at, end) = (place(within.start), place(within.end));
        samples[..at].fill(Complex32::ZERO);
        samples[end..].fill(Complex32::ZERO);
        while at < end {
            let sample = (first + at as i64) as u64;
            let next = extents.partition_point(|extent| extent.sample <= sample);
            let unbroken = extents.get(next).map_or(u64::MAX, |next| next.sample - sample);
            let count = unbroken.min(CHUNK.min(end - at) as u64) as usize;
            let byte = extents[next - 1].byte + (sample - extents[next - 1].sample) * format.sample_bytes() as u64;
            self.bytes.resize(count * format.sample_bytes(), 0);
            let read = self.file.seek(SeekFrom::Start(byte)).and_then(|_| self.file.read_exact(&mut self.bytes));
            read.map_err(RecordingError::reading(&files[0]))?;
            self.damaged += format.decode(&self.bytes, &mut samples[at..at + count]) as u64;
            at += count;
        }
        Ok(())
    }
}

impl Recording {
    /// Some runs of samples from all over it, end to end. A short recording gives all that it has.
    pub(super) fn probe(&self) -> Result<Vec<Complex32>, RecordingError> {
        const RUNS: u64 = 256;
        const RUN_LEN: usize = 4096;
        let (mut reader, count) = (Reader::new(self)?, self.samples());
        let mut samples = vec![Complex32::ZERO; RUNS as usize * RUN_LEN];
        for (index, run) in (0..).zip(samples.chunks_mut(RUN_LEN)) {
            reader.read((index * count / RUNS) as i64, &(0..count), run)?;
        }
        Ok(samples)
    }

    /// Tells this recording from another of the same length, without reading gigabytes.
    pub fn fingerprint(&self) -> Result<u128, RecordingError> {
        Ok(twox_hash::XxHash3_128::oneshot(bytemuck::cast_slice(&self.probe()?)))
    }
}

/// Whether these samples are all the same, as when a recorder pads with zeros.
pub(super) fn is_silent(samples: &[Complex32]) -> bool {
    samples.iter().all(|sample| *sample == samples[0])
}
