//! Triplets: three evenly spaced high powers in one bin and window.

use super::fields::{Locator, Measurement};
use super::{Examined, Spectra, mean};
use crate::result::Detail;

pub(super) fn examine(at: &Locator, spectra: &mut Spectra, bin: usize, window: usize, room: usize) -> Examined {
    let span = spectra.length().windows.span(window);
    let powers = spectra.series(bin, span.clone());
    let mean_power = mean(&powers);
    if mean_power <= 0.0 {
        return Examined::default();
    }
    let limit = at.job.header.analysis.triplet_thresh as f32 * mean_power;
    let highs = Highs::new(&powers, limit, limit);
    let reported = highs.triplets().take(room).enumerate().map(|(count, Triplet { first, last, top })| {
        let peak_power = top / mean_power;
        let offset_s = at.seconds(span.start as f64 + (first + last) as f64 / 2.0 + 0.5);
        let detail = Detail::Triplet { period_s: at.seconds((last - first) as f64 / 2.0) as f32 };
        at.detection(count, peak_power, Measurement { bin: Some(bin), offset_s, peak_power, mean_power, detail })
    });
    Examined { reported: reported.collect(), ..Examined::default() }
}

pub(crate) struct Triplet {
    first: usize,
    last: usize,
    top: f32,
}

/// The high powers of a window.
pub(crate) struct Highs<'a> {
    powers: &'a [f32],
    high_from: f32,
    highs: Vec<usize>,
    /// How many powers before each index count as a gap.
    gaps_before: Vec<u32>,
}

impl<'a> Highs<'a> {
    /// Powers of at least `high_from` are high, and those under `gap_below` part two highs. The search uses one
    /// limit for both; a screen moves them apart to allow for its own error.
    pub(crate) fn new(powers: &'a [f32], high_from: f32, gap_below: f32) -> Self {
        let mut gaps_before = vec![0; powers.len() + 1];
        for (index, power) in powers.iter().enumerate() {
            gaps_before[index + 1] = gaps_before[index] + u32::from(*power < gap_below);
        }
        let highs = (0..powers.len()).filter(|&index| powers[index] >= high_from).collect();
        Self { powers, high_from, highs, gaps_before }
    }

    fn has_gap_between(&self, after: usize, before: usize) -> bool {
        self.gaps_before[before] > self.gaps_before[after + 1]
    }

    /// The triplets in order: by first high, then by last.
    pub(crate) fn triplets(&self) -> impl Iterator<Item = Triplet> {
        let pairs = self.highs.iter().enumerate().flat_map(|(rank, &first)| {
            let later = &self.highs[rank + 1..];
            // Skip at once the pairs with no gap before their middle, of which a long burst has very many.
            let too_close = later.partition_point(|&last| !self.has_gap_between(first, (first + last) / 2));
            later[too_close..].iter().map(move |&last| (first, last))
        });
        pairs.filter(|&(first, last)| self.has_gap_between((first + last) / 2, last)).flat_map(|(first, last)| {
            let middles = &self.powers[(first + last) / 2..=(first + last).div_ceil(2)];
            let mut top = self.powers[first].max(self.powers[last]);
            middles.iter().filter(|power| **power >= self.high_from).map(move |power| {
                top = top.max(*power);
                Triplet { first, last, top }
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn triplets(powers: &[f32]) -> Vec<(usize, usize, f32)> {
        Highs::new(powers, 5.0, 5.0).triplets().map(|found| (found.first, found.last, found.top)).collect()
    }

    #[test]
    fn needs_a_gap_on_each_side_of_the_middle() {
        assert_eq!(triplets(&[5.0, 0.0, 7.0, 0.0, 6.0]), [(0, 4, 7.0)]);
        assert_eq!(triplets(&[5.0, 5.0, 7.0, 0.0, 6.0]), []);
    }

    #[test]
    fn an_odd_span_reports_each_of_its_two_middles() {
        assert_eq!(triplets(&[5.0, 0.0, 6.0, 8.0, 0.0, 5.0]), [(0, 5, 6.0), (0, 5, 8.0)]);
    }
}
