//! Work units that are refused: at once, by name, with the stock application's status, and with no result.

use std::fs;

use super::units::{ending, folder_with, limited, result_in, with_field};
use crate::support::{starsift, testdata};

fn clean() -> String {
    fs::read_to_string(testdata("five-kinds.wu")).unwrap()
}

/// Runs the worker with 2 s of CPU time and 1 GiB of memory.
fn assert_refused(unit: impl AsRef<[u8]>, status: i32, cause: &str) {
    let folder = folder_with(unit);
    let (ended, log) = ending(&mut limited(&folder, "ulimit -t 2; ulimit -v 1048576"));
    assert!(
        ended == Some(status) && log.contains("work_unit.sah: ") && log.contains(cause),
        "{cause}: {ended:?}, {log}"
    );
    assert_eq!(result_in(&folder), None);
}

#[test]
fn files_that_are_not_whole_work_units() {
    let unit = clean();
    let (header, payload) = unit.split_at(unit.find("<data ").unwrap());
    let nested = "<a>".repeat(2_000_000) + &"</a>".repeat(2_000_000);
    assert_refused("", 250, "empty");
    assert_refused("<!DOCTYPE html>\n<HTML><body><h1>404 Not Found</h1></body></HTML>\n", 250, "web page");
    assert_refused(payload, 250, "no <workunit_header>");
    assert_refused(&header[..header.len() / 2], 250, "never closed");
    assert_refused(unit.replace("<group_info>", &format!("<group_info>{nested}")), 250, "nested");
    assert_refused(unit.replace("<workunit>", &format!("<workunit>{nested}")), 250, "nested");
    assert_refused(unit.replace("<group_info>", &format!("<group_info>{}", "<a/>".repeat(300_000))), 250, "over 1 MiB");
    assert_refused(unit.clone() + &" ".repeat(32 << 20), 250, "over 32 MiB");
    assert_refused(header, 249, "no <data>");
    assert_refused(&unit[..unit.len() / 2], 249, "truncated");
    assert_refused(format!("{header}{}</data>", &payload[..payload.len() / 2]), 249, "truncated");
    assert_refused(format!("{header}{}", payload.replacen('A', "\u{e9}", 1)), 249, "garbled");
    assert_refused(format!("{header}{}", payload.replace(" \n", "\n")), 249, "spaces");
    assert_refused(format!("{header}<data length=9 encoding=binary>123456789</data>"), 249, "truncated");
}

#[test]
fn each_refused_header() {
    let unit = clean();
    let rows: [(&str, &[&str]); 25] = [
        ("nsamples", &["0", "-262144", "262143", "16384", "1099511627776", "1e30", "many"]),
        ("spike_thresh", &["nan", "inf", "1e999", "24,5"]),
        ("sample_rate", &["0", "-1", "nan"]),
        ("beam_width", &["0", "-1"]),
        ("center_freq", &["0", "-1"]),
        ("center", &["0", "-1"]),
        ("chirp_resolution", &["0", "-1", "1e-9"]),
        ("pulse_beams", &["0", "-1"]),
        ("true_angle_range", &["-0.1", "inf"]),
        ("chirp_limit", &["1e30", "1e6", "-1"]),
        ("fft_len_flags", &["0"]),
        ("analysis_fft_lengths", &["0", "524288", "4"]),
        ("wu_bits_per_sample", &["1", "3", "32"]),
        ("bsmooth_boxcar_length", &["0", "-1", "16385"]),
        ("bsmooth_chunk_size", &["0", "-1", "524288", "1000"]),
        ("gauss_pot_length", &["0", "-64", "1000000"]),
        ("pulse_max", &["0", "-1"]),
        ("pulse_min", &["0", "-1"]),
        ("triplet_min", &["0", "-1"]),
        ("ifft_len", &["0", "-1"]),
        ("pot_t_offset", &["0.5", "0"]),
        ("pot_overlap_factor", &["1", "2"]),
        ("pulse_thresh", &["0", "-1"]),
        ("pulse_display_thresh", &["0", "1.5"]),
        ("max_signals", &["-1", "1e9"]),
    ];
    for (field, values) in rows {
        values.iter().for_each(|value| assert_refused(with_field(&unit, field, value), 250, field));
    }
    assert_refused(with_field(&unit, "coords", ""), 250, "coordinate_t");
}

#[test]
fn run_gives_the_same_statuses() {
    let unit = clean();
    for (text, status) in [(with_field(&unit, "nsamples", "0").as_str(), 250), (&unit[..unit.len() / 2], 249)] {
        let folder = folder_with(text);
        let ended = ending(starsift(&folder).args(["run", "work_unit.sah", "-o", "result.sah", "--backend=cpu"]));
        assert_eq!((ended.0, result_in(&folder)), (Some(status), None), "{}", ended.1);
    }
}
