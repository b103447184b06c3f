//! What the search of a recording finds, and what it does not.

use num_complex::Complex32;
use rustfft::FftPlanner;
use starsift::recording::{Layout, Overrides, Recording, Rows, Selection};
use starsift::result::Kind;
use starsift::screen::Exhaustive;
use starsift::search::{
    Backend, Engine, Options, RECORDING_KINDS, RecordingSearch, RecordingState, Resumable, Workload,
};

use super::{Scene, Tone, assert_finds, search};

#[test]
fn bands_have_no_gap_at_their_edges() {
    // One every 230 Hz, so that some cross each band's edge, and 0 Hz.
    let tones: Vec<Tone> = (-51..=51).map(|step| Tone(-33.5, f64::from(step) * 230.0 + 15.0, -0.63)).collect();
    let mut comb = Scene::noise(24e3, 47.0, 1);
    // Each is the middle one, moved: far quicker than 103 sines a sample.
    let middle = Scene { samples: vec![Complex32::ZERO; comb.samples.len()], ..comb }.with(&tones[51..52]);
    let turn = |step: i32, at: i32| Complex32::cis(std::f32::consts::TAU * ((23 * step * at) % 2400) as f32 / 2400.0);
    let period: Vec<Complex32> = (0..2400).map(|at| (-51..=51).map(|step| turn(step, at)).sum()).collect();
    let moved = middle.samples.iter().zip(period.iter().cycle());
    comb.samples.iter_mut().zip(moved).for_each(|(sample, (tone, moves))| *sample += tone * moves);
    assert_finds(&comb.search("--max-drift 0.7 --kinds carrier"), &tones);
}

#[test]
fn a_strong_carrier_hides_neither_its_neighbour_nor_one_that_crosses_it() {
    let [strong, beside, crossing] = [Tone(6.5, 3010.4, 0.0), Tone(-33.5, 3210.4, -0.63), Tone(-33.5, 2960.0, 1.9)];
    let scene = Scene::noise(24e3, 47.0, 2).with(&[strong, beside, crossing]);
    let flags = "--band 2.7k..3.5k --max-drift 2";
    assert_finds(&scene.search(flags), &[strong, beside, crossing]);
    for choice in ["--min-drift 0.1", "--exclude 3005..3015"] {
        let rows = scene.search(&format!("{flags} {choice}"));
        assert_finds(&rows, &[beside, crossing]);
        assert!(!rows.iter().any(|row| strong.is(row)), "{choice}");
    }
}

#[test]
fn a_faint_carrier_is_one_row_through_many_stretches() {
    // In one hertz, as strong as -42 dB is at 9765.625 samples a second.
    let tones = [Tone(-31.0, -300.0, 0.41), Tone(-10.0, 350.0, -0.2)];
    let rows = Scene::noise(800.0, 400.0, 3).with(&tones).search("--max-drift 0.5");
    assert_finds(&rows, &tones);
    assert!(rows[..2].iter().all(|row| row.start_s == 0.0 && row.end_s == 400.0), "{rows:#?}");
    assert!((rows[0].snr_db_hz.unwrap() - 19.0).abs() < 0.5, "{rows:#?}");
}

#[test]
#[ignore = "takes a minute"]
fn carriers_at_minus_42_db_are_found_at_any_drift_with_default_settings() {
    let tones: Vec<Tone> =
        (-4..=4).map(|step| Tone(-42.0, f64::from(step) * 850.0 + 77.7, f64::from(step) * 2.25)).collect();
    let rows = Scene::noise(9765.625, f64::from(1 << 20) / 9765.625, 4).with(&tones).search("");
    assert_finds(&rows, &tones);
}

#[test]
fn filter_edges_dc_zeros_and_clicks_are_not_signals() {
    let mut rows = 0;
    for seed in 0..3 {
        let mut scene = Scene::noise(4096.0, 32.0, 10 + seed);
        scene.samples.iter_mut().step_by(9000).for_each(|sample| *sample += 60.0);
        let (mut planner, len) = (FftPlanner::new(), scene.samples.len());
        planner.plan_fft_forward(len).process(&mut scene.samples);
        for (bin, value) in scene.samples.iter_mut().enumerate() {
            let hz = bin.min(len - bin) as f32 / 32.0;
            *value *= (1.0 + hz / 1000.0) / (1.0 + (hz / 1200.0).powi(60)) / len as f32;
        }
        planner.plan_fft_inverse(len).process(&mut scene.samples);
        scene.samples.iter_mut().for_each(|sample| *sample += 0.5);
        scene.samples[40_000..70_000].fill(Complex32::ZERO);
        rows += scene.search("--max-drift 1").len();
    }
    assert!(rows <= 3, "{rows} rows");
}

#[test]
fn a_short_recording_and_one_with_no_noise_give_their_tone() {
    let tone = Tone(-15.0, -4000.3, 1.5);
    assert_finds(&Scene::noise(24e3, 3.0, 5).with(&[tone]).search("--kinds carrier,spike"), &[tone]);
    let clean = Scene { sample_rate: 24e3, samples: vec![Complex32::ZERO; 100_000] }.with(&[tone]);
    assert_finds(&clean.search("--kinds carrier,spike"), &[tone]);
    assert_eq!(Scene { sample_rate: 24e3, samples: vec![Complex32::ZERO; 100_000] }.search(""), []);
}

#[test]
fn signals_are_placed_by_their_own_tuning() {
    let scene = Scene::noise(2000.0, 40.0, 6).with(&[Tone(-15.0, 300.0, 0.0)]);
    let captures = r#"{"core:sample_start": 0, "core:frequency": 1420e6, "core:datetime": "2025-01-01T00:00:00Z"},
        {"core:sample_start": 40000, "core:frequency": 1421e6}"#;
    let folder = tempfile::tempdir().unwrap();
    let mut rows = search(&scene.sigmf(folder.path(), "ci16_le", "", captures), "--max-drift 1");
    assert_finds(&rows, &[Tone(0.0, 1420e6 + 300.0, 0.0), Tone(0.0, 1421e6 + 300.0, 0.0)]);
    rows[..2].sort_by(|one, other| one.start_s.total_cmp(&other.start_s));
    assert!(rows[0].end_s < 20.1 && rows[1].start_s == 20.0 && rows[0].utc.is_some(), "{rows:#?}");
}

/// A carrier, a spike, a train of pulses and an echo.
fn busy_scene(seconds: f64) -> Scene {
    let mut scene = Scene::noise(1000.0, seconds, 7);
    (300..scene.samples.len()).rev().for_each(|at| {
        let earlier = scene.samples[at - 300];
        scene.samples[at] += 0.25 * earlier;
    });
    let pulses = (0..(seconds / 0.512) as u32).map(|pulse| f64::from(pulse) * 0.512);
    let scene =
        pulses.fold(scene, |scene, start_s| scene.with_burst(Tone(-10.0, -250.0, 0.0), start_s..start_s + 0.064));
    scene.with(&[Tone(-10.0, 200.0, 0.3)]).with_burst(Tone(-4.0, 400.0, 0.0), 2.05..2.3)
}

#[test]
fn each_kind_of_signal_is_found_by_its_own_search() {
    let scene = busy_scene(16.384);
    let rows = scene.search("--max-drift 0.5");
    let has =
        |kind: Kind, hz: f64| rows.iter().any(|row| row.kind == kind && (row.start_frequency_hz - hz).abs() < 8.0);
    assert!(has(Kind::Carrier, 200.0) && has(Kind::Spike, 400.0), "{rows:#?}");
    assert!(rows.iter().any(|row| row.delay_s == Some(0.3)), "{rows:#?}");
    let pulses = scene.search("--max-drift 0.5 --kinds pulse --band -400..-100");
    assert!(pulses[0].period_s == Some(0.512) && (pulses[0].frequency_hz + 250.0).abs() < 8.0, "{pulses:#?}");
}

#[test]
fn rows_are_the_same_with_no_screen_at_any_thread_count_and_across_restarts() {
    let folder = tempfile::tempdir().unwrap();
    let file = busy_scene(16.384).sigmf(folder.path(), "cf32_le", "", "");
    let recording = Recording::open(&file, Overrides::default()).unwrap();
    let layout = Layout::new(&recording, Selection { max_drift_hz_per_s: 0.5, ..Selection::default() }).unwrap();
    let rows = |engine: Engine, steps_a_start: usize| -> Rows {
        let mut saved = serde_json::to_string(&RecordingState::default()).unwrap();
        loop {
            let (workload, state) = (Workload::new(&layout, &RECORDING_KINDS), serde_json::from_str(&saved).unwrap());
            let mut search =
                RecordingSearch::resume(&engine, &recording, &layout, workload, folder.path(), state).unwrap();
            let before = search.fraction_done();
            (0..steps_a_start).for_each(|_| search.step().unwrap());
            assert!(search.fraction_done() >= before);
            if search.is_done() {
                return search.rows(0.0);
            }
            saved = serde_json::to_string(search.state()).unwrap();
        }
    };
    let cpu = |threads: usize| {
        Engine::open(&Options { backend: Backend::Cpu, threads: threads.try_into().ok(), ..Options::default() })
            .unwrap()
    };
    let expected = rows(Engine::with_device(Box::new(Exhaustive), None).unwrap(), 100_000);
    assert!(expected.signals.len() >= 4, "{expected:#?}");
    assert_eq!(rows(cpu(3), 100_000), expected);
    assert_eq!(rows(cpu(1), 3), expected);
}

#[cfg(target_os = "linux")]
#[test]
fn cuda_and_the_cpu_write_the_same_bytes() {
    let (folder, standin) = (tempfile::tempdir().unwrap(), crate::standin::StandIn::install());
    busy_scene(8.192).sigmf(folder.path(), "ci16_le", "", "");
    let [cpu, cuda] = ["cpu", "cuda"].map(|backend| {
        let flags = ["run", "capture.sigmf-meta", "--max-drift", "0.4", "-o", "hits.json", "--backend", backend];
        crate::support::succeed(standin.starsift(&folder).args(flags));
        std::fs::read_to_string(folder.path().join("hits.json")).unwrap()
    });
    assert!(cpu.contains("carrier") && cpu.contains("spike"), "{cpu}");
    assert_eq!(cuda, cpu);
}

#[test]
fn a_strong_tone_that_leaves_the_dc_spike_is_not_taken_for_its_skirt() {
    let tone = Tone(-4.0, 0.0, 1.0);
    let mut scene = Scene::noise(8000.0, 20.0, 5).with(&[tone]);
    scene.samples.iter_mut().for_each(|sample| *sample += 1.0);
    assert_finds(&scene.search("--max-drift 2 --band -200..200"), &[tone]);
}
