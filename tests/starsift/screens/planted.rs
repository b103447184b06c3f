//! Signals planted just above and just below their thresholds.
//!
//! Noise moves a planted signal's score by far more than the margins under test. So each signal's strength is tuned,
//! by bisection with `detect`, to the one at which it is first reported in its own noise.

use std::sync::Arc;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use starsift::detect::{Job, Spectra};
use starsift::plan::{Cell, Plan};
use starsift::result::Kind;
use starsift::search::Engine;
use starsift::synth::{self, Plant, Recipe, Shape};
use starsift::work_unit::{Chirp, Header, MAX_SIGNALS};

use super::{assert_misses_nothing, job};

/// A unit that searches for one kind of signal at one FFT length.
pub struct Stage {
    kind: Kind,
    pub header: Header,
    pub plan: Plan,
}

/// A signal to plant, with a power near its threshold, and the cell that should report it.
#[derive(Clone)]
pub struct Target {
    pub plant: Plant,
    trial: usize,
    cell: Cell,
}

impl Stage {
    /// It has `steps` drift rates on each side of 0. A drifting one has many short windows, and another has one.
    pub fn new(kind: Kind, samples: usize, fft_len: usize, steps: usize, drifting: bool) -> Self {
        let mut header = synth::header(samples, if drifting { 0.44 } else { 0.0 }, 0.0);
        let analysis = &mut header.analysis;
        analysis.analysis_fft_lengths = fft_len;
        analysis.max_signals = MAX_SIGNALS;
        analysis.spikes_per_spectrum = usize::from(kind == Kind::Spike);
        analysis.autocorr_fftlen = if kind == Kind::Autocorr { fft_len } else { 0 };
        analysis.triplet_max *= usize::from(kind == Kind::Triplet);
        analysis.pulse_fft_max *= usize::from(kind == Kind::Pulse);
        let step =
            Plan::new(&Header { chirps: vec![Chirp { chirp_limit: 0.0, fft_len_flags: fft_len }], ..header.clone() })
                .unwrap()
                .drift_unit;
        header.chirps = vec![Chirp { chirp_limit: (steps as f64 + 0.5) * step, fft_len_flags: fft_len }];
        Self { kind, plan: Plan::new(&header).unwrap(), header }
    }

    /// The signal in one trial and bin. `when` and `what` run from 0 to 1 through the spectra, centres or windows, and
    /// through the delays or periods. A pulse repeats in the fold that has been halved `halvings` times.
    pub fn target(&self, trial: usize, bin: f64, when: f64, what: f64, halvings: usize) -> Target {
        let pick = |share: f64, from: usize, to: usize| from + (share * (to - 1 - from) as f64).round() as usize;
        let (length, model) = (&self.plan.lengths[0], &self.plan.gaussian);
        let (spectrum, window) = (pick(when, 0, length.spectra), pick(when, 0, length.windows.count()));
        let (span, whole_bin) = (length.windows.span(window), bin.round() as u32);
        let (shape, power, cell) = match self.kind {
            Kind::Spike => (Shape::spike(spectrum), 28.0, Cell::Spike { spectrum: spectrum as u32 }),
            Kind::Autocorr => {
                let delay = pick(what, 1, length.fft_len / 2);
                (Shape::Echo { spectrum, delay }, 20.0, Cell::Autocorr { spectrum: spectrum as u32 })
            }
            Kind::Gaussian => {
                let centre = (pick(when, model.centres.start, model.centres.end) as f64 + 0.5) / model.len as f64;
                let power = 4.0 / (model.spectra_per_element(length.spectra) as f64).sqrt() + 1.5;
                (Shape::Gaussian { centre }, power, Cell::Gaussian { bin: whole_bin })
            }
            Kind::Triplet => {
                let period = pick(what, 2, span.len().div_ceil(2));
                let first = pick(when, span.start, span.end - 2 * period);
                let shape = Shape::Bursts { first, period: period as f64, count: 3 };
                (shape, 20.0, Cell::Triplet { bin: whole_bin, window: window as u32 })
            }
            Kind::Pulse => {
                let folds = length.folds.as_ref().unwrap();
                let (first_fold, halvings) =
                    (folds.period(pick(what, 0, folds.period_count())), halvings % folds.depth);
                let (period, count) = (first_fold.spectra() / f64::from(1 << halvings), first_fold.adds << halvings);
                let first = pick(when, span.start, span.start + (first_fold.fold_len() >> halvings));
                let power = f64::from(folds.level(first_fold, halvings)) / count as f64;
                let cell =
                    Cell::Pulse { bin: whole_bin, window: window as u32, periods: 0..folds.period_count() as u32 };
                (Shape::Bursts { first, period, count }, power, cell)
            }
            Kind::Carrier => unreachable!("work units have no carrier search"),
        };
        let drift_hz_per_s = self.plan.drift_hz_per_s(&self.plan.trials[trial]);
        Target { plant: Plant { shape, fft_len: length.fft_len, bin, drift_hz_per_s, power }, trial, cell }
    }

    /// The trials that search for this kind.
    pub fn trials(&self) -> Vec<usize> {
        (0..self.plan.trials.len()).filter(|&trial| self.kind != Kind::Pulse || self.plan.trials[trial].folds).collect()
    }

    /// The job with each target planted at this many times its power.
    pub fn job(&self, seed: u64, targets: &[Target], gains: &[f64]) -> Arc<Job> {
        let scaled =
            |(target, gain): (&Target, &f64)| Plant { power: target.plant.power * gain, ..target.plant.clone() };
        let plants = targets.iter().zip(gains).map(scaled).collect();
        job(&self.header, Recipe { header: self.header.clone(), seed, plants }.samples())
    }

    /// The least gain at which each target is reported, to within a factor of 16 to the power 2^-`rounds`. It is
    /// `None` for a target that was reported at every gain tried, or at none.
    fn tune(&self, seed: u64, targets: &[Target], rounds: usize) -> Vec<Option<f64>> {
        const WIDEST: (f64, f64) = (0.25, 4.0);
        let mut brackets = vec![WIDEST; targets.len()];
        for _ in 0..rounds {
            let gains: Vec<f64> = brackets.iter().map(|(low, high)| (low * high).sqrt()).collect();
            let outcomes = reported(&self.job(seed, targets, &gains), targets);
            for ((bracket, gain), reported) in brackets.iter_mut().zip(gains).zip(outcomes) {
                *(if reported { &mut bracket.1 } else { &mut bracket.0 }) = gain;
            }
        }
        brackets.into_iter().map(|(low, high)| (low > WIDEST.0 && high < WIDEST.1).then_some(high)).collect()
    }
}

/// Whether `detect` reports each target.
pub fn reported(job: &Job, targets: &[Target]) -> Vec<bool> {
    let mut outcomes = vec![false; targets.len()];
    for trial in targets.iter().map(|target| target.trial).collect::<std::collections::BTreeSet<_>>() {
        let mut spectra = Spectra::new(job, trial);
        for (target, outcome) in targets.iter().zip(&mut outcomes).filter(|(target, _)| target.trial == trial) {
            *outcome = !spectra.examine(&target.cell, 1).reported.is_empty();
        }
    }
    outcomes
}

/// Signals in the first and last bin, spectrum, centre, window, delay and period, 0.2% over and under their thresholds.
pub fn at_the_edges(engine: &Engine, kind: Kind) {
    let stage = match kind {
        Kind::Spike | Kind::Autocorr => Stage::new(kind, 1 << 14, 4096, 14, false),
        Kind::Gaussian => Stage::new(kind, 1 << 14, 256, 4, true),
        Kind::Triplet | Kind::Pulse => Stage::new(kind, 1 << 16, 64, 4, true),
        Kind::Carrier => unreachable!("work units have no carrier search"),
    };
    at_the_edges_of(engine, &stage);
}

pub fn at_the_edges_of(engine: &Engine, stage: &Stage) {
    let kind = stage.kind;
    let (last_trial, last_bin) = (*stage.trials().last().unwrap(), (stage.plan.lengths[0].fft_len - 1) as f64);
    for (when, what) in [(0.0, 0.0), (1.0, 1.0), (0.0, 1.0), (1.0, 0.0)] {
        // The first target is a strong signal in the first trial, which lifts the bar to the threshold.
        let bin = if what == 0.0 { 1.0 } else { last_bin };
        let targets = [stage.target(0, 20.0, 0.5, 0.5, 0), stage.target(last_trial, bin, when, what, 0)];
        // Not every stretch of noise lets a Gaussian fit soundly.
        let straddles = |seed: u64| {
            let [lift, gain] = stage.tune(seed, &targets, 14)[..] else { unreachable!() };
            let (lift, gain) = (lift? * 1.05, gain?);
            let jobs = [1.002, 0.998].map(|factor| stage.job(seed, &targets, &[lift, gain * factor]));
            (jobs.each_ref().map(|job| reported(job, &targets)) == [[true, true], [true, false]]).then_some(jobs)
        };
        for job in (0..200).find_map(straddles).expect("some noise lets the signal straddle its threshold") {
            assert_misses_nothing(engine, &job, &format!("{kind:?} in bin {bin}, at {when} and {what}"));
        }
    }
}

/// At least `count` reported signals within 5% of their thresholds, and some as far under, many to a unit, at random
/// bins, drifts, periods and times. Units have at most `most_samples`, from 2^15 to 2^19.
pub fn near_thresholds(engine: &Engine, kind: Kind, count: usize, most_samples: usize) {
    let mut seeds = 0..;
    let mut planted = 0;
    while planted < count {
        let seeds: Vec<u64> = seeds.by_ref().take(rayon::current_num_threads().min(2)).collect();
        let units: Vec<_> = seeds.par_iter().map(|&seed| crowded_unit(kind, seed, most_samples)).collect();
        for (seed, (job, reported)) in seeds.iter().zip(units) {
            assert_misses_nothing(engine, &job, &format!("{kind:?}s of seed {seed}"));
            planted += reported;
        }
    }
}

/// A job full of tuned signals, and how many of them are reported.
fn crowded_unit(kind: Kind, seed: u64, most_samples: usize) -> (Arc<Job>, usize) {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    // Samples, FFT length, drift steps, and whether the beam drifts.
    let stages: &[(usize, usize, usize, bool)] = match kind {
        Kind::Spike | Kind::Autocorr => &[
            (1 << 15, 1024, 2, false),
            (1 << 17, 8192, 90, false),
            (1 << 16, 4096, 90, false),
            (1 << 18, 32768, 90, false),
            (1 << 19, 131_072, 60, false),
        ],
        Kind::Gaussian => &[(1 << 15, 512, 6, true), (1 << 15, 256, 4, true), (1 << 16, 1024, 6, true)],
        Kind::Triplet | Kind::Pulse => &[
            (1 << 15, 256, 2, false),
            (1 << 15, 32, 2, true),
            (1 << 17, 256, 4, true),
            (1 << 18, 256, 1, false),
            (1 << 17, 512, 2, false),
            (1 << 18, 64, 1, false),
        ],
        Kind::Carrier => unreachable!("work units have no carrier search"),
    };
    let stages: Vec<_> = stages.iter().filter(|stage| stage.0 <= most_samples).collect();
    let &(samples, fft_len, steps, drifting) = stages[seed as usize % stages.len()];
    let stage = Stage::new(kind, samples, fft_len, steps, drifting);
    let (mut trials, length) = (stage.trials(), &stage.plan.lengths[0]);
    trials.sort_by_key(|&trial| stage.plan.trials[trial].drift_index);

    let mut targets = Vec::new();
    if matches!(kind, Kind::Spike | Kind::Autocorr) {
        // One to a spectrum, far enough apart in drift that none shows in another's trial.
        for (spectrum, run) in
            (0..length.spectra).flat_map(|spectrum| trials.chunks(60).map(move |run| (spectrum, run)))
        {
            let trial = run[random.random_range(0..run.len().min(20))];
            let (bin, when) =
                (random.random_range(1.0..fft_len as f64 - 1.0), spectrum as f64 / (length.spectra - 1) as f64);
            targets.push(stage.target(trial, bin, when, random.random(), 0));
        }
    } else {
        for bin in (1 + random.random_range(0..4)..fft_len).step_by(4) {
            let (trial, bin) =
                (trials[random.random_range(0..trials.len())], bin as f64 + random.random_range(-0.1..0.1));
            targets.push(stage.target(trial, bin, random.random(), random.random(), random.random_range(0..16)));
        }
    }
    let tuned = stage.tune(seed, &targets, 9);
    let gains: Vec<f64> = tuned.iter().map(|gain| gain.unwrap_or(1.0) * random.random_range(0.985..1.045)).collect();
    let job = stage.job(seed, &targets, &gains);
    let count =
        reported(&job, &targets).into_iter().zip(tuned).filter(|(reported, gain)| *reported && gain.is_some()).count();
    (job, count)
}

/// As [`near_thresholds`], with so few signals to a trial that a screen which clears whole trials must see each one.
pub fn alone_in_their_trials(engine: &Engine, stage: &Stage, count: usize) {
    let (mut seeds, mut planted) = (0.., 0);
    while planted < count {
        let seed = seeds.next().unwrap();
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let (mut trials, fft_len) = (stage.trials(), stage.plan.lengths[0].fft_len as f64);
        trials.sort_by_key(|&trial| stage.plan.trials[trial].drift_index);
        let targets = trials.chunks(12).map(|run| {
            let (trial, bin) =
                (run[random.random_range(0..run.len())], random.random_range(1.0..fft_len - 1.0).round());
            stage.target(trial, bin, random.random(), random.random(), random.random_range(0..16))
        });
        let targets: Vec<_> = targets.collect();
        let tuned = stage.tune(seed, &targets, 9);
        let gains: Vec<f64> = tuned.iter().map(|gain| gain.unwrap_or(1.0)).collect();
        let job = stage.job(seed, &targets, &gains);
        assert_misses_nothing(engine, &job, &format!("{:?}s of seed {seed}", stage.kind));
        planted +=
            reported(&job, &targets).into_iter().zip(tuned).filter(|(found, gain)| *found && gain.is_some()).count();
    }
}
