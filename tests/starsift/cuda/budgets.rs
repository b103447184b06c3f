//! What the kernels ask of a card over a whole real work unit, from the stand-in's counters.
//!
//! One small batch is measured at each FFT length and scaled by the plan. The same counters give a model of an H100's
//! time, which is the clock that the schedule then runs by. `--nocapture` shows the figures.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cuda_standin::{Counters, Launch, Report};
use serde::{Deserialize, Serialize};
use starsift::detect::Job;
use starsift::plan::Trial;
use starsift::screen::Device;
use starsift::search::Sizer;
use starsift::synth::{self, Recipe};

use super::{HOPPER, MAXWELL, SETTLED, card, suspects};
use crate::standin::with_standin;

/// An H100's rates, each second. It has 132 multiprocessors at 1.75 GHz, and each issues four warps a cycle.
const BYTES: f64 = 3.0e12;
const BANK_PASSES: f64 = 132.0 * 1.75e9;
const WARP_INSTRUCTIONS: f64 = 4.0 * BANK_PASSES;
const LAUNCH_SECONDS: f64 = 5e-6;

/// What one kernel, or several, ask for.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Cost {
    bytes: f64,
    passes: f64,
    fewest_passes: f64,
    /// The time of whichever of bytes, passes and instructions is the limit.
    seconds: f64,
}

impl Cost {
    fn of(counters: &Counters) -> Self {
        assert_eq!((counters.f64_instructions, counters.local_bytes), (0, 0));
        let bytes = 32.0 * (counters.global_load_sectors + counters.global_store_sectors) as f64;
        let (passes, fewest_passes) = (counters.shared_passes as f64, counters.shared_fewest_passes as f64);
        let seconds =
            (bytes / BYTES).max(passes / BANK_PASSES).max(counters.warp_instructions as f64 / WARP_INSTRUCTIONS);
        Self { bytes, passes, fewest_passes, seconds }
    }

    fn add(&mut self, other: Self, times: f64) {
        self.bytes += times * other.bytes;
        self.passes += times * other.passes;
        self.fewest_passes += times * other.fewest_passes;
        self.seconds += times * other.seconds;
    }
}

/// For each of the plan's lengths, each kernel's cost for one trial.
type Costs = Vec<Vec<(String, Cost)>>;

struct Unit {
    name: &'static str,
    angle_range: f64,
    trials: usize,
    device: usize,
}

impl Unit {
    fn job(&self) -> Job {
        let mut header = synth::header(1 << 20, self.angle_range, 100.0);
        // The real units' beam.
        header.receiver.beam_width *= if self.angle_range > 0.1 { 1.000_330_23 } else { 1.000_171_97 };
        header.analysis.triplet_thresh = if self.angle_range > 0.1 { 9.067 } else { 9.738 };
        let job = Job::new(Recipe { header, seed: 1, plants: Vec::new() }.work_unit().unwrap()).unwrap();
        assert_eq!(job.plan.trials.len(), self.trials);
        job
    }

    /// Runs `body` on the stand-in, and lets it read the counters so far.
    fn counting<T>(&self, settings: &[(&str, &str)], body: impl FnOnce(&dyn Fn() -> Report) -> T) -> T
    where
        T: Serialize + serde::de::DeserializeOwned + Default,
    {
        let path = format!("{}/{}-{}.counters", env!("CARGO_TARGET_TMPDIR"), self.name, self.device);
        with_standin(&[settings, &[("COUNTERS", &path), ("CHECKS", "off")]].concat(), || {
            std::fs::write(&path, "").unwrap();
            body(&|| Report::read(Path::new(&path)).unwrap())
        })
    }

    /// The cost of the kernels that `is_wanted`, in batches of up to `most` trials.
    fn measure(&self, settings: &[(&str, &str)], most: usize, is_wanted: impl Fn(&Launch) -> bool) -> Costs {
        self.counting(settings, |report| {
            let (card, mut job) = (card(self.device, 1.0), Arc::new(self.job()));
            let all = job.plan.trials.clone();
            let costs = (0..job.plan.lengths.len() as u8).map(|index| {
                let trials: Vec<Trial> = all.iter().copied().filter(|trial| trial.length_index == index).collect();
                // As many as a batch would hold, if the unit took 200.
                let count = (trials.len() / 200).clamp(1, most);
                let folds = trials[0].folds;
                let batch = trials[trials.len() - count..].iter().map(|trial| Trial { folds, ..*trial });
                Arc::get_mut(&mut job).unwrap().plan.trials = batch.collect();
                let before = report().launches.len();
                suspects(&card, &job, 0..count, SETTLED);
                let folding = trials.iter().filter(|trial| trial.folds).count() as f64 / trials.len() as f64;
                let per_trial = |launch: Launch| {
                    let (mut cost, share) =
                        (Cost::default(), if launch.kernel.contains("pulses") { folding } else { 1.0 });
                    cost.add(Cost::of(&launch.counters), share / count as f64);
                    (launch.kernel, cost)
                };
                report().launches.split_off(before).into_iter().filter(&is_wanted).map(per_trial).collect()
            });
            costs.collect()
        })
    }

    /// The launches and waits of the whole unit, on a card that takes so many seconds for a trial of each length.
    fn schedule(&self, seconds: &[f64]) -> (usize, u64) {
        let path = format!("{}/{}-{}.json", env!("CARGO_TARGET_TMPDIR"), self.name, self.device);
        if !seconds.is_empty() {
            std::fs::write(&path, serde_json::to_string(seconds).unwrap()).unwrap();
        }
        // Every kernel's symbol starts with _Z. The stand-in's memory is an H100's.
        self.counting(&[("SKIP", "_Z"), ("MEMORY", "80000000000")], |report| {
            let seconds: Vec<f64> = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
            let (card, job) = (card(self.device, 1.0), Arc::new(self.job()));
            let started = Instant::now();
            let mut screen = card.screen(Arc::clone(&job)).unwrap();
            let set_up = started.elapsed();
            let (plan, mut sizer, mut in_flight, mut next) = (&job.plan, Sizer::new(screen.pace()), VecDeque::new(), 0);
            while next < plan.trials.len() || !in_flight.is_empty() {
                while in_flight.len() < screen.depth() && next < plan.trials.len() {
                    let batch = sizer.batch(plan, next);
                    next = batch.end;
                    screen.submit(batch.clone(), SETTLED).unwrap();
                    in_flight.push_back(batch);
                }
                screen.collect().unwrap();
                let batch = in_flight.pop_front().unwrap();
                let took = plan.trials[batch.clone()].iter().map(|trial| seconds[usize::from(trial.length_index)]);
                sizer.record(plan.cost(batch), Duration::from_secs_f64(took.sum()));
            }
            drop(screen);
            eprintln!("The host takes {set_up:.3?} to set up, and {:.3?} in all", started.elapsed());
            let report = report();
            (report.launches.len(), report.waits)
        })
    }

    fn meets_its_budgets(&self) {
        // What a transform asks for does not depend on its data, so a few blocks stand for all.
        let is_search = |launch: &Launch| launch.kernel.contains("find_");
        let transforms = self.measure(&[("SAMPLE", "_Z"), ("SKIP", "find_")], 16, |launch| !is_search(launch));
        let searches = self.measure(&[("SAMPLE", "find_pulses")], 1, is_search);
        let lengths =
            || transforms.iter().zip(&searches).map(|(transforms, searches)| transforms.iter().chain(searches));
        let seconds: Vec<f64> = lengths().map(|kernels| kernels.map(|(_, cost)| cost.seconds).sum()).collect();
        let (launches, waits) = self.schedule(&seconds);

        let (plan, mut kernels, mut total) = (self.job().plan, BTreeMap::<&str, Cost>::new(), Cost::default());
        let mut cufft_seconds = 0.0;
        for (index, costs) in lengths().enumerate() {
            let trials = plan.trials.iter().filter(|trial| usize::from(trial.length_index) == index).count() as f64;
            // cuFFT reads and writes each sample once, and twice for a length too long for a block.
            let passes = if plan.lengths[index].fft_len > 16384 { 2.0 } else { 1.0 };
            cufft_seconds += trials * passes * 16.0 * plan.samples as f64 / BYTES;
            for (kernel, cost) in costs {
                kernels.entry(kernel).or_default().add(*cost, trials);
                total.add(*cost, trials);
            }
        }
        total.seconds += launches as f64 * LAUNCH_SECONDS;
        let megabytes = |cost: &Cost| cost.bytes / 1e6 / self.trials as f64;
        eprintln!("{} on device {}: {launches} launches, {waits} waits", self.name, self.device);
        for (kernel, cost) in kernels.iter().chain([(&"all", &total)]) {
            let (bytes, banks) = (megabytes(cost), cost.passes / cost.fewest_passes.max(1.0));
            eprintln!("{kernel:<40} {bytes:>6.2} MB a trial, banks {banks:.2}x, modelled {:.3} s", cost.seconds);
            assert!(banks <= 1.5, "{kernel}");
        }
        eprintln!("cuFFT's traffic alone: modelled {cufft_seconds:.3} s");
        assert!(megabytes(&total) <= 25.0 && launches <= 20_000 && waits <= 2_000);
    }
}

const DRIFTING: Unit = Unit { name: "drifting", angle_range: 0.438_107_914_887_26, trials: 193_473, device: HOPPER };
const TRACKING: Unit = Unit { name: "tracking", angle_range: 0.006_294_022_700_049_8, trials: 146_015, device: HOPPER };

#[test]
#[ignore = "slow"]
fn a_drifting_unit_meets_its_budgets() {
    DRIFTING.meets_its_budgets();
}

#[test]
#[ignore = "slow"]
fn a_tracking_unit_meets_its_budgets() {
    TRACKING.meets_its_budgets();
}

#[test]
#[ignore = "slow"]
fn a_drifting_unit_meets_its_budgets_in_48_kib() {
    Unit { device: MAXWELL, ..DRIFTING }.meets_its_budgets();
}
