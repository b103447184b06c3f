//! `starsift synth`: a work unit with planted signals.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use starsift::plan::Plan;
use starsift::result::Kind;
use starsift::synth::{self, Order, Planted, Request};
use starsift::work_unit::{MAX_SAMPLES, MAX_SIGNALS, WorkUnitError};

use super::{output, table};

const MIN_SAMPLES: usize = 1 << 14;
const DEFAULT_SAMPLES: usize = 1 << 18;
/// Validators read 255 bytes of a line, and an escaped character takes up to six.
const MAX_NAME_LINE_BYTES: usize = 230;

/// Make a work unit of seeded noise with planted signals
#[derive(clap::Args)]
#[command(after_help = "Examples:
  starsift synth -o demo.wu
  starsift synth -o two.wu --signal spike,freq=1200,drift=-0.8,strength=60 --signal pulse")]
pub struct Synth {
    /// The work unit to write
    #[arg(short, long, value_name = "OUT.wu")]
    output: PathBuf,
    /// Plant this signal, in place of one of each kind; may be repeated
    ///
    /// KIND is spike, autocorr, gaussian, pulse or triplet. After it may come, with commas between:
    ///   freq=HZ      its frequency at its own time, from the band's centre or on the sky
    ///   drift=HZ_S   its drift rate
    ///   time=S       its middle, from the first sample
    ///   strength=X   its power in one bin over the noise's [default: enough to be found]
    #[arg(long = "signal", value_name = "KIND[,FIELD=VALUE...]", value_parser = request, verbatim_doc_comment)]
    signals: Vec<Request>,
    /// Plant nothing
    #[arg(long, conflicts_with = "signals")]
    noise_only: bool,
    /// The same seed and flags give the same file
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The size: a power of two from 16384 to 4194304. Real units have 1048576
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SAMPLES, value_parser = samples)]
    samples: usize,
    /// How far the beam would move in a real unit: 0.44 drifts, 0.006 tracks. It is scaled with the size
    #[arg(long, value_name = "DEGREES", default_value_t = 0.44, value_parser = magnitude)]
    angle_range: f64,
    /// Search drift rates up to this; real units use 100 [default: 5 at the default size, or what the signals need]
    #[arg(long, value_name = "HZ_S", value_parser = magnitude)]
    drift_limit: Option<f64>,
    /// End a search at this many signals; real units use 30
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u64).range(1..=MAX_SIGNALS as u64))]
    max_signals: u64,
    /// The name in its header [default: synthetic-SEED]
    #[arg(long, value_parser = name, allow_hyphen_values = true)]
    name: Option<String>,
}

fn samples(text: &str) -> Result<usize> {
    let count = text.parse().ok().filter(|it: &usize| it.is_power_of_two() && (MIN_SAMPLES..=MAX_SAMPLES).contains(it));
    count.with_context(|| format!("a power of two from {MIN_SAMPLES} to {MAX_SAMPLES} is needed"))
}

fn magnitude(text: &str) -> Result<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0).context("0 or more is needed")
}

fn name(text: &str) -> Result<String> {
    let fits = quick_xml::escape::escape(text).len() <= MAX_NAME_LINE_BYTES && !text.contains(char::is_control);
    ensure!(fits, "a name is one line of at most {MAX_NAME_LINE_BYTES} bytes");
    Ok(text.to_owned())
}

fn request(text: &str) -> Result<Request> {
    let mut parts = text.split(',').map(str::trim);
    let name = parts.next().unwrap_or_default();
    let kind = Kind::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name));
    let mut request = Request::new(kind.context("it must start with spike, autocorr, gaussian, pulse or triplet")?);
    for part in parts {
        let (field, value) = part.split_once('=').unwrap_or((part, ""));
        let slot = match field.trim() {
            "freq" => &mut request.frequency_hz,
            "drift" => &mut request.drift_hz_per_s,
            "time" => &mut request.offset_s,
            "strength" => &mut request.strength,
            _ => bail!("{part:?} is not freq=, drift=, time= or strength= with a number such as 1.5"),
        };
        let number = value.trim().parse().ok().filter(|number: &f64| number.is_finite());
        ensure!(
            slot.replace(number.with_context(|| format!("{field}= needs a number"))?).is_none(),
            "{field}= is given twice"
        );
    }
    Ok(request)
}

impl Synth {
    pub fn execute(self) -> Result<ExitCode> {
        // The longest FFTs are searched to only 0.3 of the limit.
        let needed = self.signals.iter().filter_map(|signal| signal.drift_hz_per_s).map(|drift| 3.5 * drift.abs());
        let usual = 5.0 * DEFAULT_SAMPLES as f64 / self.samples as f64;
        let drift_limit = self.drift_limit.unwrap_or_else(|| needed.fold(usual, f64::max));
        let mut header = synth::header(self.samples, self.angle_range, drift_limit);
        header.name = self.name.unwrap_or_else(|| format!("synthetic-{}", self.seed));
        header.analysis.max_signals = self.max_signals as usize;
        let plan = match Plan::new(&header) {
            Err(WorkUnitError::Field { field, problem }) => {
                bail!("the unit's {field} {problem}; lower --drift-limit, --angle-range or drift=")
            }
            plan => plan?,
        };

        let mut requests = self.signals;
        if requests.is_empty() && !self.noise_only {
            for kind in Kind::ALL {
                match plan.trials.iter().any(|trial| plan.searches(trial, kind)) {
                    true => requests.push(Request::new(kind)),
                    false => say!("No {} is planted: none is searched for at this angle range", kind.name()),
                }
            }
        }
        let order = Order::new(header, self.seed, &requests)?;
        for planted in &order.doubtful {
            say!(
                "The {} at {:.2} Hz may not be found; try another strength=",
                planted.kind.name(),
                planted.frequency_hz
            );
        }
        output::save(&self.output, order.recipe.to_bytes()?)?;
        if !order.planted.is_empty() && !starsift::atomic_file::is_stream(&self.output) {
            let header = ["planted", "frequency Hz", "drift Hz/s", "offset s", "FFT length", "strength"];
            output::print(table::table(header, 1..6, order.planted.iter().map(row)))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn row(planted: &Planted) -> [String; 6] {
    [
        planted.kind.name().to_owned(),
        format!("{:.2}", planted.frequency_hz),
        format!("{:.3}", planted.plant.drift_hz_per_s),
        format!("{:.2}", planted.offset_s),
        planted.plant.fft_len.to_string(),
        format!("{:.1}", planted.plant.power),
    ]
}
