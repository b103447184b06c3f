//! `synth`, and a search of what it makes.

use std::fs;

use starsift::plan::Plan;
use starsift::result::{Kind, ResultFile};
use starsift::synth::Request;
use starsift::work_unit::WorkUnit;

use crate::support::{result_of, starsift, succeed};

fn synth(flags: &[&str]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    succeed(starsift(&folder).args(["synth", "-o", "a.wu"]).args(flags));
    fs::read(folder.path().join("a.wu")).unwrap()
}

fn search(unit: &[u8]) -> ResultFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, unit).unwrap();
    ResultFile::parse(&result_of(file.path(), &["--backend", "cpu"])).unwrap()
}

#[test]
fn a_search_finds_each_default_signal_where_it_was_planted() {
    let cases: [(&[&str], usize); 5] = [
        (&[], 5),
        (&["--samples", "16384", "--seed", "2"], 5),
        (&["--samples", "65536", "--seed", "3"], 5),
        (&["--samples", "32768", "--angle-range", "0.006"], 4),
        (&["--samples", "65536", "--angle-range", "2"], 4),
    ];
    for (flags, kinds) in cases {
        let result = search(&synth(flags));
        let (header, plan) = (&result.header, Plan::new(&result.header).unwrap());
        let planted: Vec<_> =
            Kind::ALL.iter().filter_map(|&kind| Request::new(kind).place(header, &plan).ok()).collect();
        assert!(planted.len() == kinds && !result.overflowed, "{flags:?}");
        for planted in planted {
            let found = result.entries().any(|entry| !entry.best && planted.matches(header, &entry.signal));
            assert!(found, "{flags:?}: {planted:?}");
        }
    }
}

#[test]
fn flags_set_a_signals_frequency_drift_time_and_strength() {
    let spike = "spike,freq=-1234.5,drift=-30,time=3,strength=200";
    let result = search(&synth(&["--samples", "65536", "--signal", spike]));
    let best = &result.entries().find(|entry| entry.best && entry.signal.kind() == Kind::Spike).unwrap().signal;
    assert!((best.detection_freq_hz - (1420e6 - 1234.5)).abs() < 1.0, "{best:?}");
    assert!((best.drift_hz_per_s + 30.0).abs() < 2.0 && (best.offset_s(&result.header) - 3.0).abs() < 0.5, "{best:?}");
    assert!((130.0..230.0).contains(&best.peak_power), "{best:?}");
}

#[test]
fn the_seed_decides_the_samples_and_noise_holds_no_signal() {
    let noise = |seed| synth(&["--samples", "16384", "--noise-only", "--name", "noise", "--seed", seed]);
    assert!(noise("7") == noise("7") && noise("7") != noise("8"));
    assert!(search(&noise("7")).entries().all(|entry| entry.best));
}

#[test]
fn a_name_stays_text_in_the_unit_and_its_result() {
    let name = "=1+1 \"</name><script>'&";
    let unit = synth(&["--samples", "16384", "--noise-only", "--name", name]);
    assert_eq!(WorkUnit::parse(&unit).unwrap().header.name, name);
    assert_eq!(search(&unit).header.name, name);
}

#[test]
fn what_cannot_be_planted_is_refused_by_name() {
    let cases: [(&[&str], &str); 7] = [
        (&["--samples", "1000"], "power of two"),
        (&["--signal", "blip"], "must start with spike"),
        (&["--signal", "spike,drift=1,5"], "\"5\" is not freq="),
        (&["--signal", "spike,freq=9000"], "freq=9000 is out of range"),
        (&["--signal", "spike,strength=nan"], "needs a number"),
        (&["--signal", "gaussian", "--angle-range", "0"], "no trial searches for a gaussian"),
        (&["--drift-limit", "1e12"], "--drift-limit"),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (flags, cause) in cases {
        let output = starsift(&folder).args(["synth", "-o", "a.wu"]).args(flags).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && message.contains(cause), "{flags:?}: {message}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
