//! The worker with no client: the stock application's flags, log and limits.

use std::fs;

use starsift::result::{Detail, SearchResult, Signal};
use starsift::work_unit::{Coordinate, Header, WorkUnit};

use super::units::{SHORT, folder_with, recipe, result_in, with_field, work};
use crate::support::{starsift, succeed, testdata};

#[test]
fn takes_stock_flags_with_one_dash_or_two() {
    for flags in [
        &["-standalone", "-verbose", "--nographics", "-backend=cpu"][..],
        &["--standalone", "--verbose", "-nographics", "--nthreads", "2.000000", "--backend", "cpu"],
        &["-device", "0", "--device", "1", "--backend", "cpu"],
    ] {
        let folder = folder_with(&SHORT.0);
        let (status, log) = work(&folder, flags);
        assert_eq!((status, result_in(&folder).as_ref()), (Some(0), Some(&SHORT.1)), "{flags:?}: {log}");
        assert!(!folder.path().join("state.sah").exists());
    }
    let version = succeed(starsift(".").arg("-version")).stdout;
    assert_eq!(version, concat!("starsift ", env!("CARGO_PKG_VERSION"), "\n").as_bytes());
}

#[test]
fn an_empty_folder_gives_the_help_and_stays_empty() {
    let folder = tempfile::tempdir().unwrap();
    assert!(String::from_utf8(succeed(&mut starsift(&folder)).stdout).unwrap().contains("Usage:"));
    let (status, log) = work(&folder, &["-standalone"]);
    assert!(status == Some(251) && log.contains("work_unit.sah"), "{log}");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn logs_the_stock_applications_lines() {
    let unit = fs::read_to_string(testdata("five-kinds.wu")).unwrap();
    let (_, log) = work(&folder_with(&unit), &["--backend", "cpu"]);
    // These are the stock application's own lines for this unit.
    for wanted in [
        "WU true angle range is :  0.110000\n",
        "time=20.98, d_freq=1419997869.07, chirp=2.0703",
        "time=18.45, delay=0.6144, d_freq=1420000001.64, chirp=0.0887",
        "\nSpike count:    5\nAutocorr count: 3\nPulse count:    2\nTriplet count:  2\nGaussian count: 4\n",
    ] {
        assert!(log.contains(wanted), "{wanted:?} is not in {log}");
    }
    let lines = |kind: &str| log.lines().filter(|line| line.starts_with(&format!("{kind}: peak="))).count();
    assert_eq!(["Spike", "Autocorr", "Pulse", "Triplet", "Gaussian"].map(lines), [5, 3, 2, 2, 4]);
    assert!(!log.contains("overflow") && !log.contains("Restarted"));

    let (status, log) = work(&folder_with(with_field(&unit, "max_signals", "1")), &["--backend", "cpu"]);
    assert!(status == Some(0) && log.contains("\nSETI@Home Informational message -9 result_overflow\n"), "{log}");
}

#[test]
fn the_thirty_longest_signals_fit_the_upload_limit() {
    let mut recipe = recipe(0.0);
    let position = |step| Coordinate { time: 2460000.5 + f64::from(step) / 7e4, ra: 5.0 / 3.0, dec: 1.0 / 7.0 };
    recipe.header.coords = (0..150).map(position).collect();
    let WorkUnit { mut header_text, .. } = recipe.work_unit().unwrap();
    // The largest real headers have 9 KiB besides their positions.
    let unknown = "<field>value</field>\n".repeat(350);
    header_text.splice(17..17, unknown.bytes());

    let long = -1.234_567_890_123_4e-5_f64;
    let short = long as f32;
    let pulse = Signal {
        peak_power: short,
        mean_power: short,
        time_jd: long,
        ra_hours: long,
        decl_deg: long,
        freq_hz: long,
        detection_freq_hz: long,
        fft_len: 8192,
        drift_hz_per_s: long,
        detail: Detail::Pulse { period_s: short, snr: short, thresh: short, fold_len: 255, profile: vec![255; 255] },
    };
    let result = SearchResult { header_text, signals: vec![pulse; 30], best: Vec::new(), overflowed: true };
    let (whole, fitted) = (result.to_sah(), result.to_sah_within(65536));
    assert!(whole.len() > 65536 && fitted.len() <= 65536, "{} and {} bytes", whole.len(), fitted.len());

    let cut = |file: &[u8]| memchr::memmem::find(file, b"<pulse>").unwrap();
    assert_eq!(whole[cut(&whole)..], fitted[cut(&fitted)..]);
    let ends = vec![position(0), position(149)];
    assert_eq!(Header::parse(&fitted[9..cut(&fitted)]).unwrap(), Header { coords: ends, ..recipe.header });
}
