//! What a search finds, and the files that hold it.

mod compare;
mod fit;
mod folder;
mod read;
mod sah;
mod sheet;
mod signal;
pub mod words;

pub use compare::{Comparison, Difference, MAX_PAIRS, Rules, Side, TooManyPairs, Unmatched, Verdict};
pub use folder::{Folder, Slot};
pub use read::{MAX_RESULT_BYTES, ResultError, ResultFile, read_bytes};
pub use sheet::{Row, Sheet, about, row};
pub use signal::{Detail, Entry, Kind, Signal};

/// The signals of one search.
#[derive(Debug, Clone, PartialEq)]
pub struct SearchResult {
    /// The work unit's `<workunit_header>` element.
    pub header_text: Vec<u8>,
    /// The signals over their thresholds, in the order in which the search meets them.
    pub signals: Vec<Signal>,
    /// The best signal of each kind that has one, reported or not, in the order of [`Kind::ALL`].
    pub best: Vec<Signal>,
    /// Whether the search ended early at `max_signals`. Such a result has no best signals.
    pub overflowed: bool,
}
