//! Real recordings, with default settings. They are other people's, so they lie outside the repository: in
//! `$SHARED/recordings`, or `../shared/recordings`. `.ci/run` runs these.

use std::path::PathBuf;

use num_complex::{Complex32, Complex64};
use rustfft::FftPlanner;
use starsift::recording::Row;

use super::files::{chunk, fmt, riff, samples_of};
use super::{Scene, search, write};

const WSPR: &str = "wspr-150426_0918.wav";

fn shared(name: &str) -> PathBuf {
    std::env::var_os("SHARED").map_or_else(|| "../shared".into(), PathBuf::from).join("recordings").join(name)
}

/// Searches copies of some files, so that nothing is written beside them.
fn search_shared(names: &[&str], flags: &str) -> Vec<Row> {
    let folder = tempfile::tempdir().unwrap();
    let copy = |name: &&str| write(folder.path(), name, std::fs::read(shared(name)).unwrap());
    let rows = search(&names.iter().map(copy).collect::<Vec<_>>()[0], flags);
    println!("{}: {} rows", names[0], rows.len());
    rows
}

fn assert_holds_the_beacons(rows: &[Row], drift: f64) {
    for beacon_hz in [1446.0, 1460.0, 1489.0, 1503.0, 1517.0, 1530.0, 1587.0] {
        let is_it = |row: &Row| {
            (row.frequency_hz - drift * row.offset_s - beacon_hz).abs() < 4.0
                && (row.drift_hz_per_s - drift).abs() < 0.05
        };
        assert!(rows.iter().any(is_it), "no row for {beacon_hz} Hz in {rows:#?}");
    }
    assert!(rows.len() <= 100, "{} rows", rows.len());
}

#[test]
#[ignore = "needs the shared recordings"]
fn wspr_gives_its_seven_beacons() {
    assert_holds_the_beacons(&search_shared(&[WSPR], ""), 0.0);
}

#[test]
#[ignore = "needs the shared recordings"]
fn wspr_gives_them_with_drift_added() {
    const DRIFT: f64 = 0.3;
    let (mut samples, mut planner) = (samples_of(&shared(WSPR)), FftPlanner::new());
    let len = samples.len();
    // With no negative frequencies, a chirp moves every signal the same way.
    planner.plan_fft_forward(len).process(&mut samples);
    samples[len / 2..].fill(Complex32::ZERO);
    planner.plan_fft_inverse(len).process(&mut samples);
    for (at, sample) in samples.iter_mut().enumerate() {
        let turn = Complex64::cis(std::f64::consts::PI * DRIFT * (at as f64 / 12e3).powi(2)) * 16.0 / len as f64;
        *sample *= Complex32::new(turn.re as f32, turn.im as f32);
    }
    let wav = riff(&[&fmt(1, 1, 16, 12_000), &chunk(b"data", &Scene { sample_rate: 12e3, samples }.bytes("ri16"))]);
    let folder = tempfile::tempdir().unwrap();
    let rows = search(&write(folder.path(), "drifted.wav", wav), "");
    println!("with drift: {} rows", rows.len());
    assert_holds_the_beacons(&rows, DRIFT);
}

#[test]
#[ignore = "needs the shared recordings"]
fn voyager_gives_both_lines() {
    let rows = search_shared(&["voyager1-sideband.c64"], "--sample-rate 1674");
    for line_hz in [-0.095 * 1674.0, 0.095 * 1674.0] {
        assert!(rows.iter().any(|row| (row.frequency_hz - line_hz).abs() < 2.0), "{rows:#?}");
    }
    assert!(rows.len() <= 15, "{rows:#?}");
}

#[test]
#[ignore = "needs the shared recordings"]
fn cellular_bursts_make_no_flood() {
    let rows = search_shared(&["nb-iot.sigmf-meta", "nb-iot.sigmf-data"], "");
    // Under two for each of its 81 bands. They are the steady lines between the bursts.
    assert!((1..162).contains(&rows.len()), "{} rows", rows.len());
}
