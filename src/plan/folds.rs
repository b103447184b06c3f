//! The periods at which a window is folded for pulses, and the level that each fold must pass.

use std::ops::Range;
use std::sync::OnceLock;

use super::gamma::ln_tail;

/// The period of a first fold: `adds` stretches of the window are summed, and the last starts at `span`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Period {
    /// 3, 4 or 5.
    pub adds: usize,
    pub span: usize,
}

impl Period {
    /// The period, in spectra.
    pub fn spectra(self) -> f64 {
        self.span as f64 / (self.adds - 1) as f64
    }

    /// The length of the first fold. Each halving halves it, rounding down.
    pub fn fold_len(self) -> usize {
        self.span / (self.adds - 1)
    }

    /// Where stretch number `stretch` starts: that many periods, rounded.
    pub fn offset(self, stretch: usize) -> usize {
        (2 * stretch * self.span + self.adds - 1) / (2 * (self.adds - 1))
    }
}

/// How windows of one length are folded.
#[derive(Debug)]
pub struct Folds {
    /// Folds tested at each period: the first, and its halvings.
    pub depth: usize,
    /// The spans for 3, 4 and 5 stretches.
    spans: [Range<usize>; 3],
    pulse_thresh: f32,
    /// Indexed by [stretches - 3][halvings][fold length - the least one]. It is worked out at first use, since a
    /// plan that is only looked at never needs it.
    levels: OnceLock<[Vec<Vec<f32>>; 3]>,
}

impl Folds {
    /// `None` where the window is too short for any period.
    pub(super) fn new(window_len: usize, pulse_thresh: f32) -> Option<Self> {
        let spans = [3, 4, 5].map(|adds| {
            let shortest = window_len * (adds - 1) / (adds + 1) + 1;
            shortest.max(adds - 1)..window_len * (adds - 1) / adds + 1
        });
        let depth = 1 + (5..usize::BITS).take_while(|bit| 1 << bit <= window_len).count();
        Some(Self { depth, spans, pulse_thresh, levels: OnceLock::new() }).filter(|folds| folds.period_count() > 0)
    }

    pub fn period_count(&self) -> usize {
        self.spans.iter().map(ExactSizeIterator::len).sum()
    }

    /// Every period in the order of the search: by number of stretches, then from the longest down.
    pub fn periods(&self) -> impl Iterator<Item = Period> {
        self.spans.iter().zip(3..).flat_map(|(spans, adds)| spans.clone().rev().map(move |span| Period { adds, span }))
    }

    /// The period at one place in [`Self::periods`].
    pub fn period(&self, index: usize) -> Period {
        let [threes, fours, _] = self.spans.each_ref().map(ExactSizeIterator::len);
        let (adds, index) = match index {
            _ if index < threes => (3, index),
            _ if index < threes + fours => (4, index - threes),
            _ => (5, index - threes - fours),
        };
        Period { adds, span: self.spans[adds - 3].end - 1 - index }
    }

    /// The sum, in mean powers, above which an element of this fold is a reportable pulse.
    pub fn level(&self, period: Period, halvings: usize) -> f32 {
        let table = self.levels.get_or_init(|| {
            [3, 4, 5].map(|adds| {
                let levels = |halvings| self.fold_lens(adds, halvings).map(move |len| (len, adds << halvings));
                let row = |halvings| levels(halvings).map(|(len, adds)| level(len, adds, self.pulse_thresh)).collect();
                (0..self.depth).map(row).collect()
            })
        });
        let least = self.fold_lens(period.adds, halvings).start;
        table[period.adds - 3][halvings][(period.fold_len() >> halvings) - least]
    }

    fn fold_lens(&self, adds: usize, halvings: usize) -> Range<usize> {
        let spans = &self.spans[adds - 3];
        let fold_len = |span| Period { adds, span }.fold_len() >> halvings;
        fold_len(spans.start)..fold_len(spans.end - 1) + 1
    }
}

/// The sum of `adds` noise powers that one of `fold_len` such sums passes with a chance of exp(-`pulse_thresh`).
///
/// The stock application stops its root search early, which moves borderline pulses. So this takes the same path to
/// the same stop: Newton's method in f32, kept inside a bracket.
pub(super) fn level(fold_len: usize, adds: usize, pulse_thresh: f32) -> f32 {
    const MAX_STEPS: usize = 100;
    let adds = adds as f32;
    let target = (-f64::from(pulse_thresh) - libm::log(fold_len as f64)) as f32;
    let ln_chance = |x: f32| ln_tail(f64::from(adds), f64::from(x)) as f32;
    let slope_at = |x: f32| (ln_chance(x + 0.1) - ln_chance(x - 0.1)) / 0.2;

    let (mut low, mut high) = (adds + 1.5, adds - 2.0 * target * adds.sqrt());
    let mut x = 0.5 * (low + high);
    let mut step = (high - low).abs();
    let mut earlier_step = step;
    let mut residual = ln_chance(x) - target;
    for _ in 0..MAX_STEPS {
        let slope = slope_at(x);
        let leaves_bracket = ((x - high) * slope - residual) * ((x - low) * slope - residual) > 0.0;
        let too_slow = (2.0 * residual).abs() > (earlier_step * slope).abs();
        earlier_step = step;
        if leaves_bracket || too_slow || slope == 0.0 {
            step = 0.5 * (low - high);
            x = high + step;
        } else {
            step = residual / slope;
            x -= step;
        }
        residual = ln_chance(x) - target;
        if residual.abs() < 1e-4 * target.abs() {
            break;
        }
        *(if residual < 0.0 { &mut high } else { &mut low }) = x;
    }
    x
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_stop_where_the_stock_application_stops() {
        let stock = [(4, 3, 27.458664), (10, 24, 68.31987), (45, 160, 256.26492), (10922, 6144, 6731.46)];
        for (fold_len, adds, expected) in stock {
            let found = level(fold_len, adds, 20.067354);
            assert!((found / expected - 1.0).abs() < 3e-6, "{fold_len} {adds}: {found}");
        }
    }

    #[test]
    fn every_fold_stays_inside_its_window() {
        for (window_len, folds) in (0..600).filter_map(|len| Some((len, Folds::new(len, 20.0)?))) {
            for (index, period) in folds.periods().enumerate() {
                assert_eq!(folds.period(index), period);
                assert!(period.offset(period.adds - 1) + period.fold_len() <= window_len);
                assert!(period.fold_len() >> (folds.depth - 1) > 0);
            }
        }
    }
}
