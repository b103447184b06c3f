//! `inspect`, `split`, `report` and the outputs of `run`, on recordings.

use std::path::Path;

use num_complex::Complex32;
use serde_json::Value;
use starsift::recording::Rows;
use starsift::result::{Kind, ResultFile};

use super::{Scene, Tone, write};
use crate::support::{result_of, starsift, succeed};

fn output_of(folder: &Path, line: &str) -> String {
    String::from_utf8(succeed(starsift(folder).args(line.split(' '))).stdout).unwrap()
}

#[test]
fn inspect_gives_the_work_ahead_and_warns_only_of_faults_that_are_there() {
    let (folder, mut scene) = (tempfile::tempdir().unwrap(), Scene::noise(48e3, 5.0, 1));
    let folder = folder.path();
    write(folder, "clean.cs16", scene.bytes("ci16"));
    let about = |flags: &str| -> Value {
        serde_json::from_str(&output_of(folder, &format!("inspect clean.cs16 --json --sample-rate 48k{flags}")))
            .unwrap()
    };
    let (all, narrow) = (about(""), about(" --band 1k..2k --kinds carrier"));
    assert_eq!((&all["duration_s"], &all["warnings"]), (&Value::from(5.0), &Value::Array(Vec::new())));
    assert!(narrow["pieces"] == 1 && narrow["trials"].as_u64() < all["trials"].as_u64(), "{all} {narrow}");

    scene.samples.iter_mut().for_each(|sample| *sample += 0.3);
    scene.samples.iter_mut().step_by(100).for_each(|sample| sample.re = -8.0);
    scene.samples[..48_000].fill(Complex32::ZERO);
    write(folder, "faulty.cs16", scene.bytes("ci16"));
    let said = output_of(folder, "inspect faulty.cs16 --sample-rate 48k");
    assert!(
        ["0.80% of the samples are clipped", "DC spike", "1.000 s are digital zeros"]
            .iter()
            .all(|it| said.contains(it)),
        "{said}"
    );
}

#[test]
fn a_unit_from_split_holds_a_spike_at_its_frequency_and_time() {
    let folder = tempfile::tempdir().unwrap();
    let scene = Scene::noise(24e3, 6.0, 2).with_burst(Tone(-17.0, 7000.0, 0.0), 3.0..3.3);
    scene.sigmf(folder.path(), "ci16_le", "", r#"{"core:frequency": 1420e6, "core:datetime": "2023-02-25T00:00:00Z"}"#);
    let split = "split capture.sigmf-meta -o units --max-drift 0";
    assert!(output_of(folder.path(), split).contains("3 work units"));
    let result = ResultFile::parse(&result_of(&folder.path().join("units/capture.0000.0002.wu"), &[])).unwrap();
    let best = result.entries().find(|entry| entry.best && entry.signal.kind() == Kind::Spike).unwrap();
    let (freq_hz, offset_s) = (best.signal.detection_freq_hz, (best.signal.time_jd - 2_460_000.5) * 86400.0);
    assert!((freq_hz - 1_420_007_000.0).abs() < 3.0 && (offset_s - 3.15).abs() < 0.3, "{freq_hz} {offset_s}");
    assert!(best.signal.peak_power > 40.0);

    // The same units may be written again, but no others over them.
    output_of(folder.path(), split);
    assert!(
        !starsift(&folder).args(split.split(' ')).arg("--exclude=1420M..1420.001M").output().unwrap().status.success()
    );
}

#[test]
fn csv_and_json_hold_the_same_rows_and_either_makes_a_report() {
    let (folder, scene) =
        (tempfile::tempdir().unwrap(), Scene::noise(2000.0, 20.0, 3).with(&[Tone(-15.0, 300.0, 0.4)]));
    let folder = folder.path();
    write(folder, "a&b.cs16", scene.bytes("ci16"));
    let run = "run a&b.cs16 --sample-rate 2k --center-frequency 144.1M --max-drift 1 --kinds carrier";
    for (flags, printed) in [("", "144100304"), (" -o a.json", "144100304"), (" -o folder/", "1 searched")] {
        assert!(output_of(folder, &format!("{run}{flags}")).contains(printed));
    }
    let read = |name: &str| std::fs::read(folder.join(name)).unwrap();
    assert_eq!(Rows::from_csv(&read("a&b.csv")).unwrap().signals, Rows::from_json(&read("a.json")).unwrap().signals);
    assert_eq!(read("a&b.csv"), read("folder/a&b.csv"));
    let fails = |line: &str| !starsift(folder).args(line.split(' ')).output().unwrap().status.success();
    assert!(fails(run), "a result that was not named is never replaced");

    let pictures = |line: &str| {
        output_of(folder, line);
        let page = String::from_utf8(read("page.html")).unwrap();
        assert!(page.contains("a&amp;b") && page.contains("144100304"));
        page.matches("<image").count()
    };
    assert_eq!(pictures("report a&b.csv -o page.html"), 0);
    // The overview at two widths, and the signal's waterfall, each with its scale.
    assert_eq!(pictures("report a.json --input a&b.cs16 -o page.html"), 6);
    assert!(fails("report a&b.csv --input a&b.cs16 --sample-rate 2k -o page.html"), "its centre is missing");
}

#[test]
fn a_batch_skips_only_what_it_made_of_the_same_recording_with_the_same_flags() {
    let folder = tempfile::tempdir().unwrap();
    let run = |flags: &str| {
        let line = format!("run a.cf32 --sample-rate 4k --kinds carrier -o hits/ {flags}");
        let output = starsift(&folder).args(line.split_whitespace()).output().unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap().lines().last().unwrap().to_owned())
    };
    let record = |seed| write(folder.path(), "a.cf32", Scene::noise(4e3, 2.0, seed).bytes("cf32_le"));
    record(1);
    assert_eq!(run(""), (true, "1 searched, 0 skipped as finished, 0 failed".to_owned()));
    assert_eq!(run(""), (true, "0 searched, 1 skipped as finished, 0 failed".to_owned()));
    let refused = (false, "0 searched, 0 skipped as finished, 1 failed".to_owned());
    assert_eq!([run("--max-drift 1"), run("--min-drift 1")], [refused.clone(), refused.clone()]);
    record(2);
    assert_eq!(run(""), refused);
}

#[test]
fn a_dead_capture_is_not_taken_for_an_empty_sky() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "dead.cf32", vec![0; 64_000]);
    let output = succeed(starsift(&folder).args(["run", "dead.cf32", "--sample-rate", "4k"]));
    assert!(String::from_utf8_lossy(&output.stderr).contains("digital zeros"));
}
