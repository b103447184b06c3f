//! Each stage of a search, and whole searches, on one CPU thread and on a card where there is one:
//! `cargo bench --bench search`.
//!
//! A stage's elements are trials of 2^20 samples. Every stage needs its transforms, so a search's own time is its
//! row less the `transforms` row of its length. `STARSIFT_VECTORS=avx2` narrows the CPU's vectors.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use clap::ValueEnum;
use criterion::{BatchSize, Criterion, SamplingMode, Throughput};
use starsift::detect::{Job, Spectra};
use starsift::plan::{Plan, Trial};
use starsift::result::Kind;
use starsift::screen::cpu::{Cpu, Vectors};
use starsift::screen::known_answer::{DRIFTING, TRACKING};
use starsift::screen::{Bars, Device, cuda};
use starsift::search::Engine;
use starsift::synth::{self, Recipe};
use starsift::work_unit::WorkUnit;

/// Bars as they stand late in a real work unit.
const SETTLED: Bars = Bars { spike: 24.0, autocorr: 17.8, gaussian: -2.0, pulse: 0.95 };

/// A real-sized unit of noise, searched to a `share` of a real one's drift rates.
fn recipe(angle_range: f64, share: f64) -> Recipe {
    Recipe { header: synth::header(1 << 20, angle_range, 100.0 * share), seed: 1, plants: Vec::new() }
}

fn job(angle_range: f64, share: f64) -> Job {
    Job::new(recipe(angle_range, share).work_unit().unwrap()).unwrap()
}

/// One search at one length. With no kind, it is the transforms and a look at each spectrum's peak, trial by trial.
struct Stage {
    kind: Option<Kind>,
    angle_range: f64,
    fft_len: usize,
    trials: usize,
}

impl Stage {
    fn all() -> impl Iterator<Item = Self> {
        let stages: [(_, _, &[usize], _); 6] = [
            (None, DRIFTING, &[8, 64, 256, 1024, 8192, 16384, 32768, 131_072], 64),
            (Some(Kind::Spike), DRIFTING, &[32768, 65536, 131_072], 256),
            (Some(Kind::Autocorr), DRIFTING, &[131_072], 256),
            (Some(Kind::Gaussian), DRIFTING, &[1024, 8192, 16384], 64),
            (Some(Kind::Triplet), TRACKING, &[1024, 8192], 64),
            (Some(Kind::Pulse), TRACKING, &[64, 256, 1024, 8192], 16),
        ];
        stages.into_iter().flat_map(|(kind, angle_range, fft_lens, trials)| {
            fft_lens.iter().map(move |&fft_len| Self { kind, angle_range, fft_len, trials })
        })
    }

    fn name(&self) -> String {
        format!("{}/{}", self.kind.map_or("transforms", Kind::name), self.fft_len)
    }

    /// A job of twice this stage's trials and nothing else. Lengths with fewer trials repeat them.
    fn job(&self) -> Arc<Job> {
        let mut job = job(self.angle_range, 1.0);
        let Plan { lengths, trials, .. } = &mut job.plan;
        let index = lengths.iter().position(|length| length.fft_len == self.fft_len).unwrap();
        let (length, is) = (&mut lengths[index], |kind| self.kind == Some(kind));
        length.spikes = is(Kind::Spike) || self.kind.is_none();
        (length.autocorrs, length.gaussians) = (is(Kind::Autocorr), is(Kind::Gaussian));
        length.triplets = is(Kind::Triplet);
        length.folds.take_if(|_| !is(Kind::Pulse));
        // Drift rates that are far apart cannot share a transform.
        let spread = if self.kind.is_none() { 256 } else { 1 };
        let own = trials.iter().filter(|trial| usize::from(trial.length_index) == index).cycle();
        let own = own.map(|trial| Trial { drift_index: spread * trial.drift_index, folds: is(Kind::Pulse), ..*trial });
        *trials = own.take(2 * self.trials).collect();
        Arc::new(job)
    }
}

fn stages(criterion: &mut Criterion, name: &str, device: &dyn Device) {
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat);
    for stage in Stage::all() {
        let job = std::cell::LazyCell::new(|| stage.job());
        group.throughput(Throughput::Elements(stage.trials as u64)).bench_function(stage.name(), |bencher| {
            // The first half of the trials warms the screen up.
            let warm = || {
                let mut screen = device.screen(Arc::clone(&job)).unwrap();
                screen.submit(0..stage.trials, SETTLED).and_then(|()| screen.collect()).unwrap();
                screen
            };
            bencher.iter_batched_ref(
                warm,
                |screen| {
                    screen.submit(stage.trials..2 * stage.trials, SETTLED).and_then(|()| screen.collect()).unwrap()
                },
                BatchSize::PerIteration,
            );
        });
    }
}

fn whole_searches(criterion: &mut Criterion, name: &str, device: Box<dyn Device>, share: f64) {
    let engine = Engine::with_device(device, Some(NonZeroUsize::MIN)).unwrap();
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat);
    for (name, angle_range) in [("drifting", DRIFTING), ("tracking", TRACKING)] {
        let job = Arc::new(job(angle_range, share));
        group.throughput(Throughput::Elements(job.plan.trials.len() as u64));
        group.bench_function(format!("search/{name}"), |bencher| bencher.iter(|| engine.search(Arc::clone(&job))));
    }
}

/// What the host does whichever processor screens.
fn host(criterion: &mut Criterion, cpu: &Cpu) {
    let bytes = recipe(DRIFTING, 1.0).to_bytes().unwrap();
    let unit = WorkUnit::parse(&bytes).unwrap();
    let job = Job::new(unit.clone()).unwrap();
    let mut group = criterion.benchmark_group("host");
    group.bench_function("read", |bencher| bencher.iter(|| WorkUnit::parse(&bytes)));
    group.bench_function("plan", |bencher| bencher.iter(|| Plan::new(&unit.header)));
    group.bench_function("plan and flatten", |bencher| bencher.iter(|| Job::new(unit.clone())));
    group.bench_function("known answers", |bencher| bencher.iter(|| starsift::screen::known_answer::check(cpu)));
    let trial = job.plan.trials.iter().position(|trial| job.plan.length(trial).fft_len == 16384).unwrap();
    let cell = starsift::plan::Cell::Gaussian { bin: 1 };
    group.bench_function("confirm", |bencher| bencher.iter(|| Spectra::new(&job, trial).examine(&cell, 1)));
}

fn main() {
    let [warm_up, measurement] = [300, 2000].map(Duration::from_millis);
    let criterion = Criterion::default().sample_size(10).warm_up_time(warm_up).measurement_time(measurement);
    let mut criterion = criterion.configure_from_args();
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let widest = std::env::var("STARSIFT_VECTORS").map(|name| Vectors::from_str(&name, true).unwrap());
    let cpu = Cpu::new(widest.unwrap_or_default());

    host(&mut criterion, &cpu);
    stages(&mut criterion, "cpu", &cpu);
    whole_searches(&mut criterion, "cpu", Box::new(cpu), 1.0 / 128.0);
    match cuda::open(None, 1.0) {
        Ok(card) => {
            stages(&mut criterion, "cuda", card.as_ref());
            whole_searches(&mut criterion, "cuda", card, 1.0);
        }
        Err(why) => eprintln!("No card is timed: {why}"),
    }
    criterion.final_summary();
}
