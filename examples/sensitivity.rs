//! Measures how many planted signals a search recovers, and how many it reports in pure noise.
//!
//! It prints the tables of `docs/sensitivity.md` and draws its chart.

use std::path::PathBuf;

use clap::Parser;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use starsift::atomic_file;
use starsift::detect::Job;
use starsift::plan::Plan;
use starsift::report::plot::{self, Axis, Layer, Plot};
use starsift::result::Kind;
use starsift::search::{Engine, Options};
use starsift::synth::{self, Order, Recipe, Request};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const ANGLE_RANGE: f64 = 0.44;
const STEPS: usize = 9;
const STEP_DB: f64 = 1.5;
/// Where each kind's strengths start, in the order of [`Kind::ALL`].
const WEAKEST_DB: [f64; 5] = [9.0, 9.0, 7.5, 3.0, 7.5];

#[derive(Parser)]
struct Flags {
    /// The chart to write (.svg)
    chart: PathBuf,
    /// Units at each strength
    #[arg(long, default_value_t = 100)]
    units: u64,
    /// Units of pure noise
    #[arg(long, default_value_t = 30)]
    noise_units: u64,
    /// The size of each of those
    #[arg(long, default_value_t = 1 << 18)]
    noise_samples: usize,
}

fn main() -> Outcome<()> {
    let (flags, engine) = (Flags::parse(), Engine::open(&Options::default())?);
    let shares = (0..STEPS).map(|step| recovered(&engine, step, flags.units)).collect::<Outcome<Vec<_>>>()?;
    let mut layers = Vec::new();
    println!("| Kind | Strength: % recovered |\n|---|---|");
    for (index, kind) in Kind::ALL.into_iter().enumerate() {
        let curve: Vec<_> = shares.iter().enumerate().map(|(step, all)| (decibels(index, step), all[index])).collect();
        let cells: Vec<_> = curve.iter().map(|(db, share)| format!("{:.1}: {share:.0}", power(*db))).collect();
        println!("| {} | {} |", kind.name(), cells.join(", "));
        let (colour, mark) = plot::style(kind);
        let key = (4.6, 96.0 - 7.0 * index as f64);
        layers.extend([Layer::Line(curve.clone(), colour), Layer::Marks(curve, colour, mark)]);
        layers.extend([Layer::Marks(vec![key], colour, mark), Layer::Label((4.4, key.1 - 2.3), kind.name(), colour)]);
    }
    let axes =
        (Axis::new("strength (dB over the noise in one bin)", 2.0..22.0), Axis::new("recovered (%)", 0.0..104.0));
    atomic_file::write(&flags.chart, Plot::new(axes.0, axes.1, layers).to_svg((820, 420))?)?;
    false_alarms(&engine, &flags)
}

fn decibels(kind_index: usize, step: usize) -> f64 {
    WEAKEST_DB[kind_index] + STEP_DB * step as f64
}

fn power(decibels: f64) -> f64 {
    10f64.powf(decibels / 10.0)
}

/// The percentage of each kind that is reported, at one step of strength and at random places between the trials.
fn recovered(engine: &Engine, step: usize, units: u64) -> Outcome<[f64; 5]> {
    let mut header = synth::header(1 << 16, ANGLE_RANGE, 20.0);
    header.analysis.max_signals = 100_000;
    let mut found = [0u32; 5];
    for seed in (0..units).map(|unit| unit * STEPS as u64 + step as u64) {
        let mut random = ChaCha8Rng::seed_from_u64(!seed);
        let requests: [Request; 5] = std::array::from_fn(|index| {
            let kind = Kind::ALL[index];
            // Each kind has its own fifth of the band. An echo has the whole band, and the last spectrum to itself.
            let frequency_hz = -4500.0 + 1800.0 * index as f64 + random.random_range(200.0..1600.0);
            // A spectrum reports only its strongest spike, and a strong Gaussian would take that place.
            let times = if kind == Kind::Spike { 0.0..0.25 } else { 0.45..0.75 };
            let offset_s = random.random_range(times) * header.duration_s();
            Request {
                kind,
                frequency_hz: (kind != Kind::Autocorr).then_some(frequency_hz),
                offset_s: (kind != Kind::Autocorr).then_some(offset_s),
                drift_hz_per_s: Some(random.random_range(-5.0..5.0)),
                strength: Some(power(decibels(index, step))),
            }
        });
        let order = Order::new(header.clone(), seed, &requests)?;
        let signals = engine.search(Job::new(order.recipe.work_unit()?)?)?.signals;
        for (found, planted) in found.iter_mut().zip(&order.planted) {
            *found += u32::from(signals.iter().any(|signal| planted.matches(&header, signal)));
        }
    }
    Ok(found.map(|found| 100.0 * f64::from(found) / units as f64))
}

fn false_alarms(engine: &Engine, flags: &Flags) -> Outcome<()> {
    let mut header = synth::header(flags.noise_samples, ANGLE_RANGE, 100.0);
    header.analysis.max_signals = 100_000;
    let plan = Plan::new(&header)?;
    let mut results = Vec::new();
    for seed in 0..flags.noise_units {
        let recipe = Recipe { header: header.clone(), seed, plants: Vec::new() };
        results.push(engine.search(Job::new(recipe.work_unit()?)?)?.signals);
    }
    println!("\n| Kind | Powers searched | Reports | Units with any, of {} |\n|---|---|---|---|", flags.noise_units);
    for kind in Kind::ALL {
        let counts = results.iter().map(|signals| signals.iter().filter(|signal| signal.kind() == kind).count());
        let (reports, units) = (counts.clone().sum::<usize>(), counts.filter(|count| *count > 0).count());
        let trials = plan.trials.iter().filter(|trial| plan.searches(trial, kind)).count();
        let powers = trials as f64 * plan.samples as f64 * flags.noise_units as f64;
        println!("| {} | {powers:.1e} | {reports} | {units} |", kind.name());
    }
    Ok(())
}
