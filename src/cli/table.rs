//! A result's signals as a table.

use std::io::{self, Write};

use comfy_table::{CellAlignment, Table, presets};
use starsift::result::{SearchResult, Signal};

/// The most reported signals that are listed.
const MAX_ROWS: usize = 40;

pub fn print(result: &SearchResult) -> io::Result<()> {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(["kind", "frequency Hz", "drift Hz/s", "FFT length", "peak power"]);
    let row = |prefix: &str, signal: &Signal| {
        [
            format!("{prefix}{}", signal.kind().name()),
            format!("{:.2}", signal.detection_freq_hz),
            format!("{:.3}", signal.drift_hz_per_s),
            signal.fft_len.to_string(),
            format!("{:.2}", signal.peak_power),
        ]
    };
    table.add_rows(result.signals.iter().take(MAX_ROWS).map(|signal| row("", signal)));
    table.add_rows(result.best.iter().map(|signal| row("best ", signal)));
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    let ending = if result.overflowed { ", and the search stopped there, at max_signals" } else { "" };
    writeln!(io::stdout(), "{table}\n{} signals reported{ending}", result.signals.len())
}
