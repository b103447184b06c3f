//! Recordings: their files, their search, and the commands that take them.

mod commands;
mod files;
mod real;
mod search;

use std::f64::consts::TAU;
use std::ops::Range;
use std::path::{Path, PathBuf};

use num_complex::{Complex32, Complex64};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use starsift::recording::{Row, Rows};

use crate::support::{starsift, succeed};

/// Noise of power 1, and what has been added to it.
#[derive(Clone)]
struct Scene {
    sample_rate: f64,
    samples: Vec<Complex32>,
}

/// A tone exp(+2 pi i f t), by its power in dB a sample, its frequency at time 0 and its drift.
#[derive(Debug, Clone, Copy)]
struct Tone(f64, f64, f64);

impl Scene {
    fn noise(sample_rate: f64, seconds: f64, seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut part = || random.sample::<f32, _>(StandardNormal) * std::f32::consts::FRAC_1_SQRT_2;
        let samples = (0..(sample_rate * seconds).round() as usize).map(|_| Complex32::new(part(), part())).collect();
        Self { sample_rate, samples }
    }

    fn with(self, tones: &[Tone]) -> Self {
        tones.iter().fold(self, |scene, &tone| scene.with_burst(tone, 0.0..f64::INFINITY))
    }

    fn with_burst(mut self, Tone(db, start_hz, drift): Tone, times_s: Range<f64>) -> Self {
        let first = (times_s.start * self.sample_rate) as usize;
        for (at, sample) in
            self.samples.iter_mut().enumerate().take((times_s.end * self.sample_rate) as usize).skip(first)
        {
            let time_s = at as f64 / self.sample_rate;
            let value = Complex64::from_polar(10f64.powf(db / 20.0), TAU * (start_hz + drift * time_s / 2.0) * time_s);
            *sample += Complex32::new(value.re as f32, value.im as f32);
        }
        self
    }

    /// The samples as a SigMF datatype, with full scale at 8.
    fn bytes(&self, datatype: &str) -> Vec<u8> {
        let (parts, bits) = (if datatype.starts_with('c') { 2 } else { 1 }, &datatype[2..datatype.len().min(4)]);
        let size = bits.parse::<usize>().unwrap() / 8;
        let mut bytes = Vec::new();
        for value in self.samples.iter().flat_map(|sample| [sample.re / 8.0, sample.im / 8.0].into_iter().take(parts)) {
            let full_scale = (1u64 << (8 * size - 1)) as f64;
            let word = match &datatype[1..2] {
                "f" if size == 4 => value.to_bits().into(),
                "f" => f64::from(value).to_bits(),
                "i" => (f64::from(value) * full_scale).round() as i64 as u64,
                _ => ((f64::from(value) + 1.0) * full_scale).round() as u64,
            };
            match datatype.ends_with("_be") {
                true => bytes.extend(&word.to_be_bytes()[8 - size..]),
                false => bytes.extend(&word.to_le_bytes()[..size]),
            }
        }
        bytes
    }

    /// A SigMF pair with these captures, and more global fields.
    fn sigmf(&self, folder: &Path, datatype: &str, global: &str, captures: &str) -> PathBuf {
        let global = format!(r#""core:datatype": "{datatype}", "core:sample_rate": {} {global}"#, self.sample_rate);
        write(folder, "capture.sigmf-data", self.bytes(datatype));
        write(folder, "capture.sigmf-meta", format!(r#"{{"global": {{{global}}}, "captures": [{captures}]}}"#))
    }

    fn search(&self, flags: &str) -> Vec<Row> {
        let folder = tempfile::tempdir().unwrap();
        search(&self.sigmf(folder.path(), "cf32_le", "", ""), flags)
    }
}

fn write(folder: &Path, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    std::fs::write(folder.join(name), bytes).unwrap();
    folder.join(name)
}

/// The rows that `run` writes for a file, with these flags.
fn search(file: &Path, flags: &str) -> Vec<Row> {
    let folder = file.parent().unwrap();
    succeed(starsift(folder).arg("run").arg(file).args(["-o", "hits.csv"]).args(flags.split_whitespace()));
    Rows::from_csv(&std::fs::read(folder.join("hits.csv")).unwrap()).unwrap().signals
}

impl Tone {
    /// Whether a row has it within 1 Hz from start to end, and within 0.05 Hz/s.
    fn is(&self, row: &Row) -> bool {
        let Tone(_, start_hz, drift) = *self;
        let is_near = |time_s: f64| (row.track().hz_at(time_s) - start_hz - drift * time_s).abs() < 1.0;
        is_near(row.start_s) && is_near(row.end_s) && (row.drift_hz_per_s - drift).abs() < 0.05
    }
}

/// Asserts one row for each tone, and at most one more, which noise is allowed.
#[track_caller]
fn assert_finds(rows: &[Row], tones: &[Tone]) {
    for tone in tones {
        assert_eq!(rows.iter().filter(|row| tone.is(row)).count(), 1, "{tone:?} in {rows:#?}");
    }
    assert!(rows.len() <= tones.len() + 1, "{rows:#?}");
}
