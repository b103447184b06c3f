//! `inspect`, `compare` and `export`, on the stock application's results.

use std::fs;
use std::process::{Output, Stdio};

use serde_json::Value;
use starsift::result::{ResultFile, SearchResult};

use crate::support::{starsift, succeed, testdata};

fn stock(name: &str) -> String {
    fs::read_to_string(testdata(name)).unwrap()
}

/// The text with one field of the first `tag` element changed.
fn alter(text: &str, tag: &str, field: &str, change: impl Fn(f64) -> f64) -> String {
    let element = text.find(&format!("<{tag}>")).unwrap();
    let start = element + text[element..].find(&format!("<{field}>")).unwrap() + field.len() + 2;
    let end = start + text[start..].find('<').unwrap();
    format!("{}{}{}", &text[..start], change(text[start..end].parse().unwrap()), &text[end..])
}

/// The first `tag` element, tags included.
fn element<'a>(text: &'a str, tag: &str) -> &'a str {
    &text[text.find(&format!("<{tag}>")).unwrap()..text.find(&format!("</{tag}>")).unwrap() + tag.len() + 3]
}

fn compare(first: &str, second: &str, flags: &[&str]) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.sah"), first).unwrap();
    fs::write(folder.path().join("b.sah"), second).unwrap();
    let Output { status, stdout, stderr } =
        starsift(&folder).args(["compare", "a.sah", "b.sah"]).args(flags).output().unwrap();
    (status.code().unwrap(), String::from_utf8([stdout, stderr].concat()).unwrap())
}

fn export(result: &str, name: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.sah"), result).unwrap();
    succeed(starsift(&folder).args(["export", "a.sah", "-o", name]));
    fs::read_to_string(folder.path().join(name)).unwrap()
}

fn inspect(name: &str, flags: &[&str]) -> String {
    String::from_utf8(succeed(starsift(testdata("")).args(["inspect", name]).args(flags)).stdout).unwrap()
}

#[test]
fn a_result_survives_being_read_and_written() {
    for name in ["five-kinds.sah", "overflow.sah", "stationary.sah"] {
        let file = ResultFile::read(&testdata(name)).unwrap();
        assert_eq!(file.overflowed, name == "overflow.sah");
        assert_eq!(ResultFile::parse(&SearchResult::from(file.clone()).to_sah()).unwrap(), file);
    }
}

#[test]
fn compare_holds_each_field_to_its_tolerance() {
    let text = stock("five-kinds.sah");
    // The tag, the field, its absolute and its relative tolerance, and whether the validator checks it.
    let cases = [
        ("best_spike", "freq", 0.01, 0.0, true),
        ("best_spike", "time", 1.0 / 86400.0, 0.0, true),
        ("best_triplet", "ra", 0.00066, 0.0, true),
        ("best_pulse", "decl", 0.01, 0.0, true),
        ("best_autocorr", "delay", 0.0, 0.01, true),
        ("best_gaussian", "peak_power", 0.0, 0.01, true),
        ("best_gaussian", "sigma", 0.0, 0.01, true),
        ("best_pulse", "snr", 0.0, 0.01, true),
        ("best_triplet", "period", 0.0, 0.01, true),
        ("best_spike", "chirp_rate", 0.01, 0.0, false),
        ("best_spike", "detection_freq", 0.01, 0.0, false),
        ("best_spike", "peak_power", 0.0, 0.01, false),
        ("best_gaussian", "null_chisqr", 0.0, 0.01, false),
        // The validator allows a pulse's period 0.01 s, which is over 2% of this one.
        ("best_pulse", "period", 0.0, 0.01, false),
    ];
    for (tag, field, absolute, relative, validated) in cases {
        let moved = |share: f64| alter(&text, tag, field, |value| value - share * (absolute + relative * value));
        assert_eq!(compare(&text, &moved(0.99), &["--strict"]).0, 0, "{tag} {field}");
        let (status, report) = compare(&text, &moved(1.01), &["--strict"]);
        assert!(status == 1 && report.contains(&format!("\n  {field} is ")), "{tag} {field}: {report}");
        assert!(report.contains("weakly similar"), "{report}");
        assert_eq!(compare(&text, &moved(1.01), &[]).0, i32::from(validated), "{tag} {field}");
    }
}

#[test]
fn only_the_strict_rules_mind_order_and_repeats() {
    let text = stock("five-kinds.sah");
    let spike = element(&text, "spike");
    let moved = text.replacen(spike, "", 1).replace("<best_spike>", &format!("{spike}<best_spike>"));
    for other in [moved, text.replacen(spike, &spike.repeat(2), 1)] {
        assert_eq!((compare(&text, &other, &[]).0, compare(&text, &other, &["--strict"]).0), (0, 1));
    }
}

#[test]
fn compare_tells_a_mismatch_from_an_unreadable_file() {
    let text = stock("five-kinds.sah");
    let (status, report) = compare(&text, &stock("stationary.sah"), &[]);
    assert!(status == 1 && report.contains("\ndifferent: "), "{report}");
    let unreadable = [
        ("", "empty"),
        (&text[..text.find("<best_spike>").unwrap()], "cut short"),
        (&text[..text.find("</best_spike>").unwrap()], "cut short"),
        (&text.replace("<decl>0.5", "<decl>0,5"), "<decl> is \"0,5\""),
        (&text.repeat(2), "more than one"),
        (&stock("five-kinds.wu"), "is a work unit"),
    ];
    for (other, cause) in unreadable {
        let (status, report) = compare(&text, other, &[]);
        assert!(status == 3 && report.contains("b.sah") && report.contains(cause), "{cause}: {report}");
    }
    assert_eq!(compare(&text, &format!("\u{feff}{}", text.replace('\n', "\r\n")), &["--strict"]).0, 0);
}

#[test]
fn the_placeholder_is_required_and_is_never_a_signal() {
    let text = stock("stationary.sah");
    assert_eq!(compare(&text, &text.replace(element(&text, "best_gaussian"), ""), &[]).0, 1);
    let shown = [inspect("stationary.sah", &[]), export(&text, "a.csv"), export(&text, "a.json")];
    assert!(shown.iter().all(|shown| shown.contains("pulse") && !shown.contains("gaussian")));
}

#[test]
fn nan_is_read_matches_nothing_and_is_exported_as_null() {
    let text = alter(&stock("five-kinds.sah"), "best_spike", "peak_power", |_| f64::NAN).replace("NaN", "-nan");
    assert_eq!(compare(&text, &text, &["--strict"]).0, 1);
    assert!(export(&text, "a.json").contains("\"power\": null"));
}

#[test]
fn json_gives_a_signal_at_its_own_time() {
    let json: Value = serde_json::from_str(&export(&stock("five-kinds.sah"), "a.json")).unwrap();
    let signals = json["signals"].as_array().unwrap();
    let spike = signals.iter().find(|signal| signal["best"] == true && signal["kind"] == "spike").unwrap();
    assert_eq!(spike["frequency_hz"], 1419997869.068);
    // The middle of spectrum 800, of 256 samples at 9765.625 a second.
    assert_eq!(spike["offset_s"], 20.9846272);
    assert_eq!(spike["utc"], "2023-02-25T00:00:20.985Z");
    assert_eq!((&spike["power"], &spike["threshold"]), (&32.241913.into(), &24.0.into()));
    let mut reported = signals.iter().filter(|signal| signal["best"] == false);
    assert!(reported.all(|signal| signal["power"].as_f64() >= signal["threshold"].as_f64()));
    assert_eq!(serde_json::from_str::<Value>(&inspect("five-kinds.sah", &["--json"])).unwrap(), json);
}

#[test]
fn csv_has_a_row_for_each_signal_and_keeps_a_name_as_text() {
    let text = stock("overflow.sah");
    let named = text.replacen(element(&text, "name"), "<name>=1+1,\"&lt;script&gt;</name>", 1);
    let csv = export(&named, "a.CSV");
    assert!(csv.starts_with("kind,best,frequency_hz,drift_hz_per_s,offset_s,utc,"));
    let rows: Vec<_> = csv::Reader::from_reader(csv.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 30);
    assert!(rows.iter().all(|row| row.iter().next_back() == Some("'=1+1,\"<script>")));
}

#[test]
fn inspect_says_which_searches_run() {
    let text = inspect("stationary.wu", &[]);
    assert!(text.contains("2023-02-25T00:00:00.000Z") && text.contains("1419.995117 to 1420.004883 MHz"), "{text}");
    assert!(text.lines().any(|line| line.starts_with("gaussian") && line.ends_with("not run")), "{text}");
    let json: Value = serde_json::from_str(&inspect("autocorr-off.wu", &["--json"])).unwrap();
    let kinds: Vec<_> = json["searches"].as_array().unwrap().iter().map(|search| search["kind"].clone()).collect();
    assert_eq!(kinds, ["spike", "gaussian", "pulse", "triplet"]);
    assert!(inspect("autocorr-off.wu", &[]).contains(&format!(" {} trials", json["trials"])));
    assert!(inspect("overflow.sah", &[]).contains("30 signals reported, and the search stopped"));
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = succeed(starsift(testdata("")).args(["inspect", "overflow.sah"]).stdout(Stdio::from(writer)));
    assert_eq!(output.stderr, b"");
}

#[test]
fn no_command_replaces_its_own_input() {
    let folder = tempfile::tempdir().unwrap();
    let cases = [
        ("export", "five-kinds.sah", "a.csv"),
        ("report", "five-kinds.sah", "b.html"),
        ("run", "five-kinds.wu", "c.sah"),
    ];
    for (command, source, name) in cases {
        let (path, link) = (folder.path().join(name), format!("link-{name}"));
        fs::copy(testdata(source), &path).unwrap();
        fs::hard_link(&path, folder.path().join(&link)).unwrap();
        for out in [name, &link] {
            let output = starsift(&folder).args([command, name, "-o", out]).output().unwrap();
            assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("its own input"));
        }
        assert_eq!(fs::read_to_string(path).unwrap(), stock(source));
    }
}

#[test]
fn every_command_has_an_example_and_is_completed() {
    let run = |words: &[&str]| String::from_utf8(succeed(starsift(".").args(words)).stdout).unwrap();
    let (help, script) = (run(&["--help"]), run(&["completions", "bash"]));
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<_> =
        listed.filter_map(|line| line.split_whitespace().next()).filter(|it| *it != "help").collect();
    assert!(commands.contains(&"compare"), "{help}");
    for command in commands {
        let help = run(&[command, "--help"]);
        let example = help.split_once("Example").map_or("", |(_, example)| example);
        assert!(example.contains(&format!("starsift {command}")), "{help}");
        assert!(script.contains(command), "{command}");
    }
}
