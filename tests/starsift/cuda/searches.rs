//! The card's screen against handing every cell to `detect`, where only a card could go wrong.

use std::sync::Arc;

use num_complex::Complex32;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use starsift::detect::Job;
use starsift::plan::Plan;
use starsift::result::{Kind, SearchResult};
use starsift::screen::known_answer::{DRIFTING, TRACKING};
use starsift::screen::{Device, Exhaustive, ScreenError, Suspect};
use starsift::search::Engine;
use starsift::synth::{self, Plant, Recipe, Request, Shape};
use starsift::work_unit::{Header, WorkUnit};

use super::{HOPPER, MAXWELL, SETTLED, card, engine, suspects};
use crate::standin::with_standin;

fn job(header: Header, samples: Vec<Complex32>) -> Arc<Job> {
    Arc::new(Job::new(WorkUnit { header, header_text: Vec::new(), samples }).unwrap())
}

fn noise(header: Header, seed: u64) -> Arc<Job> {
    job(header.clone(), Recipe { header, seed, plants: Vec::new() }.samples())
}

fn plainly(job: &Arc<Job>) -> SearchResult {
    Engine::with_device(Box::new(Exhaustive), None).unwrap().search(Arc::clone(job)).unwrap()
}

fn agrees(engine: &Engine, job: &Arc<Job>) {
    let found = engine.search(Arc::clone(job)).unwrap_or_else(|error| panic!("{error}: {:?}", job.header));
    assert!(found.to_sah() == plainly(job).to_sah(), "{:?}", job.header);
}

#[test]
fn without_its_kernel_each_kind_of_signal_is_lost() {
    let kinds_found = || {
        let mut header = synth::header(1 << 15, DRIFTING, 0.0);
        header.analysis.analysis_fft_lengths = 32 + 512 + 4096;
        let plan = Plan::new(&header).unwrap();
        let strong = Kind::ALL.map(|kind| Request {
            strength: Some(if kind == Kind::Pulse { 12.0 } else { 50.0 }),
            ..Request::new(kind)
        });
        // Noise spoils most fits, so there are many Gaussians.
        let gaussians = (1..30).map(|step| Request {
            strength: Some(12.0),
            frequency_hz: Some(-50.0 * f64::from(step)),
            ..Request::new(Kind::Gaussian)
        });
        let plants = strong.into_iter().chain(gaussians).map(|request| request.place(&header, &plan).unwrap().plant);
        let plants = plants.collect();
        header.analysis.max_signals = 1000;
        let job = job(header.clone(), Recipe { header, seed: 1, plants }.samples());
        let result = engine(card(HOPPER, 1.0)).search(job).unwrap();
        let mut kinds: Vec<String> = result.signals.iter().map(|signal| signal.kind().name().to_owned()).collect();
        kinds.sort();
        kinds.dedup();
        kinds
    };
    let kinds = ["autocorr", "gaussian", "pulse", "spike", "triplet"];
    let without = kinds.map(|kind| with_standin(&[("SKIP", &format!("find_{kind}"))], kinds_found));
    assert_eq!(with_standin(&[], kinds_found), kinds);
    for (lost, found) in kinds.iter().zip(without) {
        assert_eq!(found, kinds.into_iter().filter(|kind| kind != lost).collect::<Vec<_>>());
    }
}

/// Any size, profile, window and threshold, in batches that fill several blocks and chunks.
fn odd_headers_agree(seeds: std::ops::Range<u64>) {
    for seed in seeds {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let samples = 1usize << random.random_range(3..=13);
        let angle_range = [0.0, 0.3, 0.44, 1.0, 3.0][random.random_range(0..5)];
        let mut header = synth::header(samples, angle_range, 0.0);
        let lengths =
            (random.random::<u32>() as usize | 8 << random.random_range(0..=samples.ilog2() - 3)) & (2 * samples - 8);
        header.chirps[0].fft_len_flags = lengths;
        let analysis = &mut header.analysis;
        analysis.analysis_fft_lengths = lengths;
        analysis.autocorr_fftlen = 1 << random.random_range(3..=samples.ilog2());
        analysis.gauss_pot_length = [5, 37, 64, 100, 256][random.random_range(0..5)];
        analysis.gauss_peak_power_thresh = random.random_range(0.0..3.2);
        analysis.gauss_power_thresh = random.random_range(0.0..3.0);
        analysis.gauss_null_chi_sq_thresh = random.random_range(1.0..2.3);
        analysis.pot_overlap_factor = random.random_range(0.0..0.7);
        analysis.pulse_thresh = random.random_range(3.0..20.0);
        analysis.pulse_min = random.random_range(1..=16);
        analysis.triplet_min = random.random_range(1..=16);
        analysis.triplet_thresh = random.random_range(3.5..9.0);
        analysis.spike_thresh = random.random_range(5.0..16.0);
        analysis.autocorr_thresh = random.random_range(2.0..10.0);
        analysis.max_signals = 100_000;
        // From one to forty drift rates at the longest length, and for one seed in four, chunks of a few trials.
        header.chirps[0].chirp_limit = Plan::new(&header).unwrap().drift_unit * random.random_range(0.0..20.0);
        let (card, job) = (card(seed as usize % 2, if seed % 4 == 1 { 1e-3 } else { 1.0 }), noise(header, seed));
        agrees(&engine(if seed % 3 == 0 { card.folding_in_device_memory() } else { card }), &job);
    }
}

#[test]
fn any_valid_header_gives_the_plain_result() {
    with_standin(&[], || odd_headers_agree(0..12));
}

#[test]
#[ignore = "slow"]
fn many_more_headers_give_the_plain_result() {
    with_standin(&[], || odd_headers_agree(12..80));
}

#[test]
fn silence_and_bins_lost_in_rounding_give_the_plain_result() {
    with_standin(&[], || {
        let engine = engine(card(MAXWELL, 1.0));
        for (angle_range, kind) in [(DRIFTING, Kind::Gaussian), (TRACKING, Kind::Triplet), (TRACKING, Kind::Pulse)] {
            let mut header = synth::header(1 << 17, angle_range, 0.0);
            (header.analysis.analysis_fft_lengths, header.analysis.max_signals) = (2048, 10_000);
            agrees(&engine, &job(header.clone(), vec![Complex32::ZERO; 1 << 17]));

            // Flattening all but silences the quarter of the band around so strong a carrier.
            let shape = Shape::Bursts { first: 0, period: 1.0, count: 64 };
            let carrier = Plant { shape, fft_len: 2048, bin: 500.0, drift_hz_per_s: 0.0, power: 1e10 };
            let job = job(header.clone(), Recipe { header, seed: 1, plants: vec![carrier] }.samples());
            let named = suspects(&card(MAXWELL, 1.0), &job, 0..1, SETTLED);
            assert!(
                named.iter().filter(|suspect| suspect.cell.kind() == kind && suspect.at_most.is_infinite()).count()
                    > 20
            );
            agrees(&engine, &job);
        }
    });
}

#[test]
fn a_wrong_value_that_would_hide_signals_stops_the_search() {
    // It lifts every bin of its spectrum alike, so nothing would be a suspect.
    with_standin(&[("CORRUPT", "transform_columns")], || {
        let mut header = synth::header(1 << 15, DRIFTING, 0.0);
        (header.analysis.analysis_fft_lengths, header.chirps[0].fft_len_flags) = (1 << 15, 1 << 15);
        let mut screen = card(HOPPER, 1.0).screen(noise(header, 1)).unwrap();
        screen.submit(0..1, SETTLED).unwrap();
        assert!(matches!(screen.collect(), Err(ScreenError::Miscomputed(what)) if what.contains("times the power")));
    });
}

#[test]
fn a_full_list_splits_the_batch_and_a_trial_that_fills_it_goes_to_detect() {
    with_standin(&[], || {
        // Every spectrum is a suspect twice over, so a trial of 2^18 samples just fits the list.
        let crowded = |samples: usize| {
            let mut header = synth::header(samples, DRIFTING, 100.0);
            let analysis = &mut header.analysis;
            (analysis.analysis_fft_lengths, analysis.autocorr_fftlen, analysis.pot_max_slew) = (8, 8, 0.0);
            (analysis.spike_thresh, analysis.autocorr_thresh) = (0.0, 0.0);
            (analysis.pulse_fft_max, analysis.triplet_max, analysis.chirp_resolution) = (0, 0, 1e-5);
            let job = noise(header, 1);
            let bars = starsift::screen::Bars { spike: 0.0, autocorr: 0.0, ..SETTLED };
            (suspects(&card(HOPPER, 1.0), &job, 0..(3 << 18) / samples, bars), job)
        };
        let (split, _) = crowded(1 << 18);
        assert_eq!(split.len(), 3 * 2 * (1 << 15));
        assert!(split.iter().all(|suspect| suspect.at_most.is_finite()));
        let (whole, job) = crowded(1 << 19);
        assert!(whole.into_iter().eq(Suspect::whole_trial(&job.plan, 0)));
    });
}
