//! `starsift self-test`: whether a processor computes correctly, and with `--full` how fast a card is.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use starsift::detect::Job;
use starsift::plan::Plan;
use starsift::result::{Kind, SearchResult};
use starsift::screen::cuda::Card;
use starsift::screen::known_answer::{Case, DRIFTING, TRACKING};
use starsift::screen::{Device, ScreenError};
use starsift::search::{Backend, Engine, Options};
use starsift::synth::{self, Recipe, Request};
use starsift::work_unit::{MAX_FFT_LEN, MIN_FFT_LEN};

use super::EngineFlags;

/// The drift limit of a real work unit, in Hz/s, and the share of it that is searched first.
const REAL_DRIFT_LIMIT: f64 = 100.0;
const FIRST_SHARE: f64 = 1.0 / 32.0;
/// The longest that one search should take. There are six, so the whole check stays under five minutes.
const PATIENCE: Duration = Duration::from_secs(30);

/// Check that a processor computes correctly
#[derive(clap::Args)]
#[command(after_help = "Example:\n  starsift self-test --full --device 1")]
pub struct SelfTest {
    /// Check a card in depth, in up to five minutes: every kernel at every FFT length, whole searches against the
    /// CPU's, each kernel's time, and cuFFT's time if it is installed
    #[arg(long)]
    full: bool,
    /// The same on tiny work units, for use under a debugger or sanitizer
    #[arg(long, requires = "full")]
    small: bool,
    #[command(flatten)]
    engine: EngineFlags,
}

impl SelfTest {
    pub fn execute(self) -> Result<ExitCode> {
        let options = self.engine.options();
        if self.full {
            ensure!(options.backend != Backend::Cpu, "--full checks a card against the CPU; leave out --backend cpu");
            let card = Card::open(options.device, options.gpu_share)?;
            FullCheck { card, options, samples: if self.small { 1 << 13 } else { 1 << 20 } }.run()?;
        } else {
            let engine = Engine::open(&options)?;
            if let Some(why) = engine.no_card() {
                // A card that is there and fails is what this command is for.
                ensure!(matches!(why, ScreenError::Unavailable(_)), "{why}");
                say!("No card is used: {why}");
            }
            engine.self_test()?;
            writeln!(io::stdout(), "{} passed the known-answer test", engine.describe())?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

struct FullCheck {
    card: Card,
    options: Options,
    samples: usize,
}

impl FullCheck {
    fn run(&self) -> Result<()> {
        let mut out = io::stdout();
        writeln!(out, "{}", self.card.describe())?;
        for fft_len in (MIN_FFT_LEN.ilog2()..=MAX_FFT_LEN.ilog2()).map(|bits| 1 << bits) {
            let cases = Case::all_of(fft_len, self.samples);
            cases.iter().try_for_each(|case| case.check(&self.card))?;
            cases.last().map_or(Ok(()), |case| case.check(&self.card.folding_in_device_memory()))?;
            writeln!(out, "FFT length {fft_len}: every kernel agrees with the plain search")?;
        }
        self.search_unit("Drifting", DRIFTING)?;
        self.search_unit("Tracking", TRACKING)?;
        Ok(writeln!(out, "\n{} passed the full check", self.card.describe())?)
    }

    /// Searches a slice of a generated unit on both processors. Then the card searches as much of it as there is
    /// time for, and so does the CPU if it is quick enough.
    fn search_unit(&self, name: &str, angle_range: f64) -> Result<()> {
        let mut out = io::stdout();
        let card = Engine::with_device(Box::new(self.card.clone()), self.options.threads)?;
        let cpu = Engine::open(&Options { backend: Backend::Cpu, ..self.options.clone() })?;
        let search = |share: f64, on_cpu_too: bool| -> Result<_> {
            let job = Arc::new(self.job(angle_range, share * REAL_DRIFT_LIMIT)?);
            let (trials, limit) = (job.plan.trials.len(), share * REAL_DRIFT_LIMIT);
            let (result, card_time) = timed(&card, &job)?;
            let signals = result.signals.len();
            let mut line = format!("{name} unit to {limit:.1} Hz/s, {trials} trials, {signals} signals: ");
            line += &format!("{:.3} s on the card", card_time.as_secs_f64());
            let mut cpu_time = Duration::ZERO;
            if on_cpu_too {
                let expected;
                (expected, cpu_time) = timed(&cpu, &job)?;
                if result.to_sah() != expected.to_sah() {
                    Err(ScreenError::Miscomputed(format!("its result for the {name} unit differs from the CPU's")))?;
                }
                line += &format!(", and the same bytes in {:.3} s on the CPU", cpu_time.as_secs_f64());
            }
            writeln!(io::stdout(), "{line}")?;
            Ok((job, card_time, cpu_time))
        };
        writeln!(out)?;
        let (_, card_time, cpu_time) = search(FIRST_SHARE, true)?;
        let share_in_time = |took: Duration| FIRST_SHARE * PATIENCE.div_duration_f64(took);
        let share = share_in_time(card_time).clamp(FIRST_SHARE, 1.0);
        let (job, card_time, _) = search(share, share <= share_in_time(cpu_time))?;

        let times = Arc::new(Mutex::default());
        let timing = self.card.timing_into(Arc::clone(&times));
        Engine::with_device(Box::new(timing), self.options.threads)?.search(Arc::clone(&job))?;
        for (kernel, time) in times.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            writeln!(out, "  {kernel:<24}{:>10.2} ms", 1000.0 * time.as_secs_f64())?;
        }
        match self.card.cufft_time(&job) {
            Ok(time) => {
                let (seconds, ratio) = (time.as_secs_f64(), card_time.div_duration_f64(time));
                writeln!(out, "cuFFT's transforms alone take {seconds:.3} s. The whole search takes {ratio:.2}x that")
            }
            Err(why) => writeln!(out, "No comparison with cuFFT: {why}"),
        }?;
        Ok(())
    }

    /// Noise, with one signal of each kind that the plan searches for.
    fn job(&self, angle_range: f64, drift_limit: f64) -> Result<Job> {
        let mut header = synth::header(self.samples, angle_range, drift_limit);
        // An overflow would cut the timing short.
        header.analysis.max_signals = 1000;
        let plan = Plan::new(&header)?;
        let planted = Kind::ALL.into_iter().filter_map(|kind| Request::new(kind).place(&header, &plan).ok());
        let plants = planted.map(|planted| planted.plant).collect();
        Ok(Job::new(Recipe { header, seed: 1, plants }.work_unit()?)?)
    }
}

fn timed(engine: &Engine, job: &Arc<Job>) -> Result<(SearchResult, Duration)> {
    let started = Instant::now();
    Ok((engine.search(Arc::clone(job))?, started.elapsed()))
}
