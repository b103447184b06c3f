//! Work units that are odd, and are searched all the same.

use starsift::detect::Job;
use starsift::result::{Kind, SearchResult};
use starsift::screen::Exhaustive;
use starsift::search::{Backend, Engine, Options};
use starsift::work_unit::{Header, WorkUnit};

use super::units::{SHORT, folder_with, recipe, result_in, with_field, work};

fn signals(result: &[u8]) -> &[u8] {
    &result[memchr::memmem::find(result, b"</workunit_header>").unwrap()..]
}

#[test]
fn a_file_saved_or_typed_another_way_gives_the_same_signals() {
    let unit = &SHORT.0;
    let named = with_field(unit, "name", "Jos\u{e9} & Sons");
    let variants: [(&str, Vec<u8>); 9] = [
        ("CR", unit.replace('\n', "\r").into()),
        ("CRLF", unit.replace('\n', "\r\n").into()),
        ("byte-order mark", format!("\u{feff}{unit}").into()),
        ("declaration", format!("<?xml version=\"1.0\" encoding=\"iso-8859-1\"?>\n{unit}").into()),
        ("spaces", with_field(&with_field(unit, "nsamples", " \t32768\n "), "sample_rate", " 9765.625 ").into()),
        ("exponents", with_field(&with_field(unit, "nsamples", "3.2768e4"), "sample_rate", "9.765625E+03").into()),
        ("unknown", unit.replace("<subband_desc>", "<subband_desc><new><center>1</center></new> # remark").into()),
        ("Latin-1", named.chars().map(|letter| letter as u8).collect()),
        ("no last newline", unit.trim_end().into()),
    ];
    for (name, variant) in variants {
        assert_ne!(variant, unit.as_bytes(), "{name}");
        let folder = folder_with(variant);
        let (status, log) = work(&folder, &["--backend", "cpu"]);
        assert_eq!(status, Some(0), "{name}: {log}");
        let result = result_in(&folder).unwrap();
        assert_eq!(signals(&result), signals(&SHORT.1), "{name}");
        assert!(result.split(|&byte| byte == b'\n').all(|line| line.len() < 255), "validators read no longer line");
    }
}

/// Searches a unit, and checks that the screen agrees with a search of every cell and that every number is finite.
fn search(unit: WorkUnit) -> SearchResult {
    let job = std::sync::Arc::new(Job::new(unit).unwrap());
    let result =
        Engine::open(&Options { backend: Backend::Cpu, ..Options::default() }).unwrap().search(job.clone()).unwrap();
    assert_eq!(result, Engine::with_device(Box::new(Exhaustive), None).unwrap().search(job).unwrap());
    let text = String::from_utf8_lossy(signals(&result.to_sah())).to_lowercase();
    assert!(!text.contains("nan") && !text.contains("inf"), "{text}");
    result
}

fn search_with(change: impl FnOnce(&mut Header)) -> SearchResult {
    let mut recipe = recipe(0.0);
    change(&mut recipe.header);
    search(recipe.work_unit().unwrap())
}

fn has(result: &SearchResult, kind: Kind) -> bool {
    result.signals.iter().chain(&result.best).any(|signal| signal.kind() == kind)
}

#[test]
fn a_search_that_is_switched_off_gives_no_signal_and_no_best() {
    let all = search_with(|_| ());
    assert!([Kind::Spike, Kind::Autocorr, Kind::Gaussian, Kind::Pulse].iter().all(|&kind| has(&all, kind)));
    assert!(!has(&search_with(|header| header.analysis.spikes_per_spectrum = 0), Kind::Spike));
    assert!(!has(&search_with(|header| header.analysis.autocorr_fftlen = 1000), Kind::Autocorr));
    assert!(!has(&search_with(|header| header.analysis.pulse_fft_max = 0), Kind::Pulse));
    assert!(!has(&search_with(|header| header.receiver.beam_width *= 100.0), Kind::Gaussian));
}

#[test]
fn profiles_that_do_not_divide_the_spectra_are_fitted() {
    for elements in [63, 48] {
        assert!(has(&search_with(|header| header.analysis.gauss_pot_length = elements), Kind::Gaussian));
    }
}

#[test]
fn max_signals_of_zero_overflows_at_the_first_signal() {
    let result = search_with(|header| header.analysis.max_signals = 0);
    assert!(result.overflowed && result.signals.len() == 1);
}

#[test]
fn one_position_serves_for_all_times() {
    let first = recipe(0.0).header.coords.remove(0);
    for coords in [vec![first.clone()], vec![first.clone(); 2]] {
        let signal = search_with(|header| header.coords = coords).signals.remove(0);
        assert_eq!((signal.ra_hours, signal.decl_deg), (first.ra, first.dec));
    }
}

#[test]
fn constant_samples_give_no_nan() {
    for value in [0.0, 1.0] {
        let mut unit = recipe(0.0).work_unit().unwrap();
        unit.samples.fill(value.into());
        assert_eq!(search(unit).signals, []);
    }
}
