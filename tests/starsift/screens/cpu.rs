//! The scenarios on the CPU screen.

use std::path::Path;

use starsift::result::Kind;
use starsift::screen::cpu::{Cpu, Vectors};
use starsift::search::Engine;
use starsift::work_unit::{MAX_SIGNALS, WorkUnit};

use super::planted::{Stage, alone_in_their_trials, at_the_edges_of};
use super::*;

const WIDTHS: [Vectors; 3] = [Vectors::Baseline, Vectors::Avx2, Vectors::Avx512];

fn engine(widest: Vectors) -> Engine {
    Engine::with_device(Box::new(Cpu::new(widest)), None).unwrap()
}

#[test]
fn passes_the_known_answer_test() {
    WIDTHS.into_iter().for_each(|widest| engine(widest).self_test().unwrap());
}

#[test]
fn misses_nothing_at_the_edges() {
    Kind::ALL.into_iter().for_each(|kind| at_the_edges(&engine(Vectors::default()), kind));
}

#[test]
fn misses_nothing_near_thresholds() {
    Kind::ALL.into_iter().for_each(|kind| near_thresholds(&engine(Vectors::default()), kind, 250, 1 << 19));
}

#[test]
fn narrower_vectors_miss_nothing_near_thresholds() {
    for widest in [Vectors::Baseline, Vectors::Avx2] {
        Kind::ALL.into_iter().for_each(|kind| near_thresholds(&engine(widest), kind, 60, 1 << 17));
    }
}

/// Units long enough, and with drift rates enough, that the searches along time share their transforms.
fn interpolated(steps: usize) -> [Stage; 4] {
    // Spikes are sought in that way only beside another search, which a drifting beam brings.
    [(Kind::Spike, true), (Kind::Gaussian, true), (Kind::Triplet, false), (Kind::Pulse, false)]
        .map(|(kind, drifting)| Stage::new(kind, 1 << 17, 2048, steps, drifting))
}

#[test]
fn interpolation_misses_nothing_at_the_edges() {
    interpolated(20).iter().for_each(|stage| at_the_edges_of(&engine(Vectors::default()), stage));
}

#[test]
fn interpolation_misses_nothing_near_thresholds() {
    for widest in WIDTHS {
        interpolated(100).iter().for_each(|stage| alone_in_their_trials(&engine(widest), stage, 10));
    }
}

#[test]
#[ignore = "takes some minutes"]
fn interpolation_misses_none_of_a_thousand_of_each_kind() {
    interpolated(100).iter().for_each(|stage| alone_in_their_trials(&engine(Vectors::default()), stage, 1000));
}

#[test]
#[ignore = "takes some ten minutes"]
fn misses_none_of_ten_thousand_of_each_kind() {
    Kind::ALL.into_iter().for_each(|kind| near_thresholds(&engine(Vectors::default()), kind, 10_000, 1 << 19));
}

#[test]
fn misses_nothing_under_interference() {
    WIDTHS.into_iter().zip(0..).for_each(|(widest, seed)| interference(&engine(widest), seed));
}

#[test]
fn misses_nothing_under_odd_headers() {
    WIDTHS.into_iter().zip(0..).for_each(|(widest, part)| odd_headers(&engine(widest), 100 * part..100 * (part + 1)));
}

#[test]
fn passes_under_one_percent_of_noise() {
    passes_little_noise(&Cpu::new(Vectors::default()));
}

#[test]
#[ignore = "needs real work units: STARSIFT_UNITS lists them, as PATH lists folders"]
fn misses_nothing_in_real_units_with_interference_added() {
    let list = std::env::var_os("STARSIFT_UNITS").expect("STARSIFT_UNITS is set");
    for (path, seed) in std::env::split_paths(&list).zip(0..) {
        let WorkUnit { mut header, mut samples, .. } = WorkUnit::read(Path::new(&path)).unwrap();
        header.analysis.max_signals = MAX_SIGNALS;
        add_interference(&mut samples, seed);
        let result =
            assert_misses_nothing(&engine(Vectors::default()), &job(&header, samples), &path.display().to_string());
        println!("{}: {} signals", path.display(), result.signals.len());
    }
}
