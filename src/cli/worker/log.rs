//! The lines on standard error that volunteers and their tools read, in the stock application's words.

use starsift::boinc::Order;
use starsift::detect::Job;
use starsift::result::{Detail, Kind, SearchResult, Signal};
use starsift::search::Engine;

/// The most signals that are listed. The client reports only the last 63 KiB of a log.
const MAX_LINES: usize = 200;

pub fn work_unit(job: &Job, verbose: bool) {
    say!("Work Unit Info:\n...............\nWU true angle range is :  {:.6}", job.header.data.true_angle_range);
    if verbose {
        let lengths: Vec<usize> = job.header.fft_lens().collect();
        say!("{} samples, {} trials, FFT lengths {lengths:?}", job.plan.samples, job.plan.trials.len());
    }
}

pub fn engine(engine: &Engine) {
    if let Some(why) = engine.no_card() {
        say!("No card is used: {why}");
    }
    say!("Searching on {}", engine.describe());
}

pub fn stop(order: Order, fraction_done: f64) {
    let why = match order {
        Order::Abort => "the client aborted the task",
        Order::Quit => "the client asked the task to quit",
        Order::Orphaned => "the client that wrote init_data.xml has gone (-standalone runs without one)",
        Order::Run | Order::Suspend => "interrupted",
    };
    say!("Stopped at {:.2} percent: {why}.", 100.0 * fraction_done);
}

pub fn result(job: &Job, result: &SearchResult) {
    let title = |kind: Kind| kind.name()[..1].to_uppercase() + &kind.name()[1..];
    for signal in result.signals.iter().take(MAX_LINES) {
        say!("{}: {}", title(signal.kind()), fields(job, signal));
    }
    if result.overflowed {
        say!("SETI@Home Informational message -9 result_overflow");
    }
    say!("");
    for signal in &result.best {
        say!("Best {}: {}", signal.kind().name(), fields(job, signal));
    }
    say!("");
    for kind in [Kind::Spike, Kind::Autocorr, Kind::Pulse, Kind::Triplet, Kind::Gaussian] {
        let count = result.signals.iter().filter(|signal| signal.kind() == kind).count();
        say!("{:<16}{count}", format!("{} count:", title(kind)));
    }
}

fn fields(job: &Job, signal: &Signal) -> String {
    let time = format!("time={:.2}", (signal.time_jd - job.header.data.time_recorded_jd) * 86400.0);
    let frequency = format!("d_freq={:.2}", signal.detection_freq_hz);
    let middle = match signal.detail {
        Detail::Spike => format!("{time}, {frequency}"),
        Detail::Autocorr { delay_s } => format!("{time}, delay={delay_s:.4}, {frequency}"),
        Detail::Triplet { period_s } => format!("{time}, period={period_s:.4}, {frequency}"),
        Detail::Pulse { period_s, snr, thresh, .. } => {
            format!("{time}, period={period_s:.4}, {frequency}, score={:.3}", snr / thresh)
        }
        Detail::Gaussian { chisqr, null_chisqr, .. } => {
            format!("mean={}, ChiSq={chisqr}, {time}, {frequency}, null_hyp={null_chisqr}", signal.mean_power)
        }
    };
    let fft_len = match signal.fft_len {
        short @ ..1024 => short.to_string(),
        long => format!("{}k", long / 1024),
    };
    format!("peak={}, {middle}, chirp={:.5}, fft_len={fft_len}", signal.peak_power, signal.drift_hz_per_s)
}
