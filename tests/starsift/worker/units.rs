//! Work units for these tests, and ways to run the worker on them with no client.

use std::fs;
use std::process::{Command, Output};
use std::sync::LazyLock;

use starsift::synth::{self, Plant, Recipe, Shape};
use tempfile::TempDir;

use crate::support::{result_of, starsift};

/// A small drifting unit, with a spike and a pulse in it.
pub fn recipe(drift_limit: f64) -> Recipe {
    let plant = |shape, power| Plant { shape, fft_len: 64, bin: 9.0, drift_hz_per_s: 0.0, power };
    let pulse = Shape::Bursts { first: 3, period: 7.0, count: 70 };
    let spike = Plant { fft_len: 1024, bin: 700.0, ..plant(Shape::spike(5), 60.0) };
    Recipe { header: synth::header(1 << 15, 0.44, drift_limit), seed: 3, plants: vec![spike, plant(pulse, 3.0)] }
}

/// A unit of some tens of trials, and its result.
pub static SHORT: LazyLock<(String, Vec<u8>)> = LazyLock::new(|| {
    let unit = text(&recipe(8.0));
    let result = result_of(&folder_with(&unit).path().join("work_unit.sah"), &["--backend", "cpu"]);
    assert!(String::from_utf8_lossy(&result).contains("<spike>"));
    (unit, result)
});

/// A unit that takes minutes, for tests that stop it.
pub fn endless() -> String {
    let mut recipe = recipe(1e5);
    recipe.header.analysis.max_signals = 100_000;
    text(&recipe)
}

pub fn text(recipe: &Recipe) -> String {
    String::from_utf8(recipe.to_bytes().unwrap()).unwrap()
}

/// The unit with this value in every element of this name.
pub fn with_field(unit: &str, name: &str, value: &str) -> String {
    let (open, close) = (format!("<{name}>"), format!("</{name}>"));
    assert!(unit.contains(&open), "there is no {open}");
    let mut parts = unit.split(&open);
    let start = parts.next().unwrap().to_owned();
    parts.fold(start, |text, part| text + &open + value + &part[part.find(&close).unwrap()..])
}

pub fn folder_with(unit: impl AsRef<[u8]>) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("work_unit.sah"), unit).unwrap();
    folder
}

/// The worker's exit status and log.
pub fn work(folder: &TempDir, flags: &[&str]) -> (Option<i32>, String) {
    ending(starsift(folder).args(flags))
}

pub fn ending(command: &mut Command) -> (Option<i32>, String) {
    let Output { status, stderr, .. } = command.output().unwrap();
    (status.code(), String::from_utf8(stderr).unwrap())
}

/// The worker on the CPU, started by a shell after `setup`.
pub fn limited(folder: &TempDir, setup: &str) -> Command {
    let mut command = Command::new("sh");
    command.current_dir(folder).args(["-c", &format!("{setup}; exec \"$0\" \"$@\""), env!("CARGO_BIN_EXE_starsift")]);
    command.args(["--backend", "cpu"]);
    command
}

pub fn result_in(folder: &TempDir) -> Option<Vec<u8>> {
    fs::read(folder.path().join("result.sah")).ok()
}
