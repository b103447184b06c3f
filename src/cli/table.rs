//! Tables for the terminal.

use comfy_table::{CellAlignment, Table, presets};
use starsift::result::{Entry, ResultFile, words};

/// A table with no rules. The columns in `numeric` are set to the right.
pub fn table<const WIDTH: usize>(
    header: [&str; WIDTH],
    numeric: std::ops::Range<usize>,
    rows: impl IntoIterator<Item = [String; WIDTH]>,
) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if numeric.contains(&index) { CellAlignment::Right } else { CellAlignment::Left });
    }
    table.trim_fmt() + "\n"
}

/// Labels and their values, a pair to a line. A file's control characters never reach the terminal.
pub fn facts(facts: &[(&str, String)]) -> String {
    let width = facts.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    facts.iter().map(|(label, value)| format!("{label:width$}  {}\n", value.replace(char::is_control, " "))).collect()
}

/// A result's first `most` reported signals and its best ones, then their count.
pub fn signals(result: &ResultFile, most: usize) -> String {
    let row = |entry: &Entry| {
        let signal = &entry.signal;
        [
            entry.label(),
            format!("{:.2}", signal.detection_freq_hz),
            format!("{:.3}", signal.drift_hz_per_s),
            format!("{:.2}", signal.offset_s(&result.header)),
            signal.fft_len.to_string(),
            format!("{:.2}", signal.power()),
            format!("{:.2}", signal.threshold(&result.header)),
            words::detail(signal),
        ]
    };
    let (best, reported): (Vec<_>, Vec<_>) = result.entries().partition(|entry| entry.best);
    let header = ["kind", "frequency Hz", "drift Hz/s", "offset s", "FFT length", "power", "threshold", ""];
    let table = table(header, 1..7, reported.iter().take(most).chain(&best).map(|entry| row(entry)));
    let cut = if reported.len() > most { format!("; the first {most} are listed") } else { String::new() };
    format!("{table}{}{cut}\n", words::tally(result))
}
