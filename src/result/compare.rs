//! Whether two results agree, by the project validator's rules or by stricter ones.

use std::fmt;
use std::ops::Range;

use super::{Detail, Entry, Kind, ResultFile, Signal};

/// The most pairs of signals, alike in kind, FFT length and frequency, that a comparison weighs. Real results have
/// under a thousand.
pub const MAX_PAIRS: usize = 100_000_000;
/// For this many unmatched signals on each side, the nearest signal on the other is sought.
const MAX_EXPLAINED: usize = 200;
const FREQ_TOLERANCE_HZ: f64 = 0.01;

/// What counts as a match.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    /// The project validator's. Several signals may share one match.
    Validator,
    /// Each signal needs a match of its own, in the same order. Drift rate, peak power, detection frequency and
    /// `null_chisqr` are checked too, and a pulse's period is held to 1%.
    Strict,
}

/// How far two results agree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// Every signal has a match.
    StronglySimilar,
    /// At least half of each side's signals have one, and at least one does.
    WeaklySimilar,
    Different,
}

/// Two results hold too many signals at one frequency to be compared.
#[derive(Debug, thiserror::Error)]
#[error("over {MAX_PAIRS} pairs of signals share a frequency; search with higher thresholds or a lower max_signals")]
pub struct TooManyPairs;

/// How far apart two values of a field may be.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Tolerance {
    Exact,
    Within(f64),
    OnePercent,
}

/// One field of two signals.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Difference {
    /// The field's tag in a result.
    pub field: &'static str,
    pub here: f64,
    pub there: f64,
    tolerance: Tolerance,
}

impl Difference {
    /// The gap as a share of the tolerance. Over 1 is no match, and NaN matches nothing.
    pub fn share(&self) -> f64 {
        let limit = match self.tolerance {
            Tolerance::Exact => f64::MIN_POSITIVE,
            Tolerance::Within(limit) => limit,
            Tolerance::OnePercent => 0.01 * self.here.abs().max(self.there.abs()).max(1e-30),
        };
        Some((self.here - self.there).abs() / limit).filter(|share| !share.is_nan()).unwrap_or(f64::INFINITY)
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [here, there] = [self.here, self.there].map(super::sah::number);
        write!(out, "{} is {here} against {there}", self.field)?;
        match self.tolerance {
            Tolerance::Exact => Ok(()),
            _ => write!(out, ", {:.3} times the tolerance apart", self.share()),
        }
    }
}

/// Every field that the rules check, for two signals of one kind.
fn differences(here: &Signal, there: &Signal, rules: Rules) -> impl Iterator<Item = Difference> {
    use Tolerance::{Exact, OnePercent, Within};
    let (strict, kind) = (rules == Rules::Strict, here.kind());
    let pair = |checked: bool, field, tolerance, value: fn(&Signal) -> f64| {
        checked.then(|| Difference { field, here: value(here), there: value(there), tolerance })
    };
    let period_tolerance = if kind == Kind::Pulse && !strict { Within(0.01) } else { OnePercent };
    let own = own_fields(here).into_iter().zip(own_fields(there)).filter_map(|(here, there)| here.zip(there));
    let own = own.filter(move |((field, _), _)| strict || *field != "null_chisqr");
    [
        pair(true, "fft_len", Exact, |signal| signal.fft_len as f64),
        pair(true, "freq", Within(FREQ_TOLERANCE_HZ), |signal| signal.freq_hz),
        pair(true, "time", Within(1.0 / 86400.0), |signal| signal.time_jd),
        pair(true, "ra", Within(0.00066), |signal| signal.ra_hours),
        pair(true, "decl", Within(0.01), |signal| signal.decl_deg),
        pair(strict, "chirp_rate", Within(0.01), |signal| signal.drift_hz_per_s),
        pair(strict, "detection_freq", Within(FREQ_TOLERANCE_HZ), |signal| signal.detection_freq_hz),
        pair(strict || kind == Kind::Gaussian, "peak_power", OnePercent, |signal| signal.peak_power.into()),
        pair(!matches!(kind, Kind::Spike | Kind::Autocorr), "mean_power", OnePercent, |it| it.mean_power.into()),
    ]
    .into_iter()
    .flatten()
    .chain(own.map(move |((field, here), (_, there))| Difference {
        field,
        here,
        there,
        tolerance: if field == "period" { period_tolerance } else { OnePercent },
    }))
}

fn own_fields(signal: &Signal) -> [Option<(&'static str, f64)>; 3] {
    let field = |name, value: f32| Some((name, value.into()));
    match signal.detail {
        Detail::Spike => [None; 3],
        Detail::Autocorr { delay_s } => [Some(("delay", delay_s)), None, None],
        Detail::Gaussian { sigma, chisqr, null_chisqr, .. } => {
            [field("sigma", sigma), field("chisqr", chisqr), field("null_chisqr", null_chisqr)]
        }
        Detail::Pulse { period_s, snr, thresh, .. } => {
            [field("period", period_s), field("snr", snr), field("thresh", thresh)]
        }
        Detail::Triplet { period_s } => [field("period", period_s), None, None],
    }
}

/// A signal with no match in the other result.
#[derive(Debug, Clone, PartialEq)]
pub struct Unmatched {
    pub entry: Entry,
    /// The fields in which the most similar signal of its kind is out of tolerance. Empty where the other result has
    /// no such signal to spare, and after the first 200 unmatched signals.
    pub differences: Vec<Difference>,
}

/// How one result's signals fared. The placeholder is not counted.
#[derive(Debug, Clone, PartialEq)]
pub struct Side {
    pub matched: usize,
    pub unmatched: Vec<Unmatched>,
    /// Whether it has a placeholder that the other result lacks.
    pub lone_placeholder: bool,
}

/// The outcome of [`ResultFile::compare`].
#[derive(Debug, Clone, PartialEq)]
pub struct Comparison {
    pub verdict: Verdict,
    pub sides: [Side; 2],
    /// Whether strict matches come in another order.
    pub reordered: bool,
    /// The largest share of a tolerance that any match uses.
    pub worst_share: f64,
}

impl ResultFile {
    /// Matches the signals of two results, best signals included.
    pub fn compare(&self, other: &Self, rules: Rules) -> Result<Comparison, TooManyPairs> {
        let (first, second) = (&self.elements[..], &other.elements[..]);
        let forward = Index::new(second).matches(first, rules)?;
        let mut found = [forward.iter().map(Option::is_some).collect(), vec![false; second.len()]];
        let mut worst_share = forward.iter().flatten().fold(0.0, |worst, (share, _)| share.max(worst));
        match rules {
            Rules::Strict => forward.iter().flatten().for_each(|&(_, at)| found[1][at] = true),
            Rules::Validator => {
                for (found, best) in found[1].iter_mut().zip(Index::new(first).matches(second, rules)?) {
                    *found = best.is_some();
                    worst_share = best.map_or(worst_share, |(share, _)| share.max(worst_share));
                }
            }
        }
        let reordered = rules == Rules::Strict && !forward.iter().flatten().is_sorted_by_key(|(_, at)| at);
        let sides =
            [side(first, &found[0], second, &found[1], rules), side(second, &found[1], first, &found[0], rules)];
        let verdict = if !first.is_empty() && !reordered && found.iter().flatten().all(|found| *found) {
            Verdict::StronglySimilar
        } else if sides.iter().all(|side| side.matched >= side.unmatched.len().max(1)) {
            Verdict::WeaklySimilar
        } else {
            Verdict::Different
        };
        Ok(Comparison { verdict, sides, reordered, worst_share })
    }
}

fn side(entries: &[Entry], found: &[bool], others: &[Entry], others_found: &[bool], rules: Rules) -> Side {
    let spare: Vec<&Entry> =
        others.iter().zip(others_found).filter(|(it, found)| !**found && !it.is_placeholder()).map(|it| it.0).collect();
    let explain = |entry: &Entry| {
        let alike = spare.iter().filter(|other| class(other) == class(entry));
        let faults = alike.map(|other| {
            differences(&entry.signal, &other.signal, rules).filter(|field| field.share() > 1.0).collect::<Vec<_>>()
        });
        let badness = |faults: &[Difference]| faults.iter().map(|field| field.share().min(1e9).ln_1p()).sum::<f64>();
        faults.min_by(|one, other| badness(one).total_cmp(&badness(other))).unwrap_or_default()
    };
    let mut side = Side { matched: 0, unmatched: Vec::new(), lone_placeholder: false };
    for (entry, &found) in entries.iter().zip(found) {
        if entry.is_placeholder() {
            side.lone_placeholder |= !found;
        } else if found {
            side.matched += 1;
        } else {
            let differences = if side.unmatched.len() < MAX_EXPLAINED { explain(entry) } else { Vec::new() };
            side.unmatched.push(Unmatched { entry: entry.clone(), differences });
        }
    }
    side
}

/// Only entries of one class can match.
fn class(entry: &Entry) -> (bool, Kind) {
    (entry.best, entry.signal.kind())
}

/// Entries sorted so that those which might match a signal lie together.
struct Index<'a> {
    /// Each with its place in the file.
    sorted: Vec<(usize, &'a Entry)>,
}

impl<'a> Index<'a> {
    fn new(entries: &'a [Entry]) -> Self {
        let mut sorted: Vec<_> = entries.iter().enumerate().collect();
        sorted.sort_by(|(_, one), (_, other)| Self::order(one, other, 0.0));
        Self { sorted }
    }

    fn order(one: &Entry, other: &Entry, shift_hz: f64) -> std::cmp::Ordering {
        let group = |entry: &Entry| (class(entry), entry.signal.fft_len);
        group(one).cmp(&group(other)).then(one.signal.freq_hz.total_cmp(&(other.signal.freq_hz + shift_hz)))
    }

    fn near(&self, entry: &Entry) -> Range<usize> {
        let reach_hz = 2.0 * FREQ_TOLERANCE_HZ;
        self.sorted.partition_point(|(_, other)| Self::order(other, entry, -reach_hz).is_lt())
            ..self.sorted.partition_point(|(_, other)| Self::order(other, entry, reach_hz).is_le())
    }

    /// For each entry in turn, the worst share and the place of its closest match, the earliest on a tie.
    fn matches(&self, entries: &[Entry], rules: Rules) -> Result<Vec<Option<(f64, usize)>>, TooManyPairs> {
        if entries.iter().map(|entry| self.near(entry).len()).sum::<usize>() > MAX_PAIRS {
            return Err(TooManyPairs);
        }
        let mut taken = vec![false; self.sorted.len()];
        let closest = |entry: &Entry| {
            let free = self.sorted[self.near(entry)].iter().filter(|(at, _)| !taken[*at]);
            let fitting = free.filter_map(|(at, other)| {
                let mut shares = differences(&entry.signal, &other.signal, rules).map(|field| field.share());
                Some((shares.try_fold(0.0, |worst, share| (share <= 1.0).then_some(share.max(worst)))?, *at))
            });
            let (share, at) = fitting.min_by(|one, other| one.0.total_cmp(&other.0).then(one.1.cmp(&other.1)))?;
            taken[at] = rules == Rules::Strict;
            Some((share, at))
        };
        Ok(entries.iter().map(closest).collect())
    }
}
