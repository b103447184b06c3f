//! `run` with each kind of output.

use std::fs;
use std::path::Path;

use starsift::synth::{Recipe, header};

use crate::support::{result_of, starsift, succeed};

/// Writes a tiny unit. Its seed changes its samples and not its header.
fn unit(folder: &Path, name: &str, seed: u64) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, Recipe { header: header(1 << 13, 0.44, 1.0), seed, plants: Vec::new() }.to_bytes().unwrap())
        .unwrap();
}

/// Whether it succeeded, and its summary.
fn batch(folder: &Path, files: &[&str]) -> (bool, String) {
    let output = starsift(folder).args(["run", "--backend", "cpu", "-o", "out/"]).args(files).output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

fn assert_holds(folder: &Path, result: &str, unit: &str) {
    let expected = result_of(&folder.join(unit), &["--backend", "cpu"]);
    assert!(fs::read(folder.join(result)).unwrap() == expected, "{result} is not the result of {unit}");
}

#[test]
fn a_batch_carries_on_past_bad_files_and_then_skips_finished_ones() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    unit(folder, "tape.1.2", 1);
    unit(folder, "tape.1.3", 2);
    fs::write(folder.join("bad.wu"), "nothing").unwrap();
    let summary = "failed: bad.wu\nfailed: absent.wu\n2 searched, 0 skipped as finished, 2 failed\n";
    assert_eq!(batch(folder, &["tape.1.2", "bad.wu", "absent.wu", "tape.1.3"]), (false, summary.to_owned()));
    assert_holds(folder, "out/tape.1.3.sah", "tape.1.3");
    let summary = "0 searched, 2 skipped as finished, 0 failed\n";
    assert_eq!(batch(folder, &["tape.1.3", "tape.1.2", "./tape.1.2"]), (true, summary.to_owned()));
}

#[test]
fn units_with_one_name_keep_their_own_results_from_batch_to_batch() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for (seed, name) in (1..).zip(["a/x.wu", "b/x.wu", "x-2.wu", "c/x.wu"]) {
        unit(folder, name, seed);
    }
    assert!(batch(folder, &["a/x.wu", "b/x.wu", "x-2.wu"]).0);
    assert!(batch(folder, &["c/x.wu", "b/x.wu", "a/x.wu"]).1.starts_with("1 searched, 2 skipped"));
    for (result, unit) in [("x", "a/x.wu"), ("x-2", "x-2.wu"), ("x-3", "b/x.wu"), ("x-4", "c/x.wu")] {
        assert_holds(folder, &format!("out/{result}.sah"), unit);
    }
}

#[test]
fn a_damaged_or_swapped_result_is_not_finished() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    unit(folder, "a.wu", 1);
    unit(folder, "b.wu", 2);
    assert!(batch(folder, &["a.wu", "b.wu"]).0);
    let [good, other] = ["out/a.sah", "out/b.sah"].map(|name| fs::read_to_string(folder.join(name)).unwrap());
    for damaged in ["", &good[..good.len() - 20], &good.replace("<decl>0.5", "<decl>0.6"), &other] {
        fs::write(folder.join("out/a.sah"), damaged).unwrap();
        assert!(batch(folder, &["a.wu", "b.wu"]).1.starts_with("1 searched, 1 skipped"));
        assert_eq!(fs::read_to_string(folder.join("out/a.sah")).unwrap(), good);
    }
}

#[test]
fn a_batch_never_replaces_a_work_unit() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    unit(folder, "out/work_unit.sah", 1);
    assert!(batch(folder, &["out/work_unit.sah"]).0);
    assert_holds(folder, "out/work_unit-2.sah", "out/work_unit.sah");
}

#[test]
fn the_default_name_never_replaces_another_units_result() {
    let folder = tempfile::tempdir().unwrap();
    unit(folder.path(), "x.wu", 1);
    let run = || starsift(&folder).args(["run", "x.wu", "--backend", "cpu"]).output().unwrap().status.success();
    assert!(run() && run());
    let path = folder.path().join("x.sah");
    let other = fs::read_to_string(&path).unwrap().replacen("synthetic", "another", 1);
    fs::write(&path, &other).unwrap();
    assert!(!run());
    assert_eq!(fs::read_to_string(path).unwrap(), other);
}

#[test]
fn run_writes_what_export_would() {
    let folder = tempfile::tempdir().unwrap();
    unit(folder.path(), "a.wu", 1);
    let run = |out: &str| starsift(&folder).args(["run", "a.wu", "--backend", "cpu", "-o", out]).output().unwrap();
    assert!(run("a.sah").status.success() && !run("a.txt").status.success());
    for [direct, exported] in [["a.csv", "b.csv"], ["a.json", "b.json"]] {
        assert!(run(direct).status.success());
        succeed(starsift(&folder).args(["export", "a.sah", "-o", exported]));
        assert_eq!(fs::read(folder.path().join(direct)).unwrap(), fs::read(folder.path().join(exported)).unwrap());
    }
}
