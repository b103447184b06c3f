//! Finds a piece's noise floor, divides it out, and erases the cells in which there is none to go by.
//!
//! The floor is the product of three things. Each is a median, so that narrow signals do not raise it.
//!
//! 1. The receiver's *shape*: a running median across the band of each bin's typical power. A median follows the
//!    steepest filter edge exactly, where the stock application's wide mean leaves a ridge that looks like a signal.
//! 2. Each frame's *level*, which moves with gain control and static.
//! 3. A *rise* in part of one frame, where something wide is on the air.
//!
//! Then the shape is measured again, finely, since a sum of 256 spectra feels an error of one part in a hundred, and
//! so are the rises.

use std::f32::consts::LN_2;
use std::ops::Range;

use super::Plane;

/// Anything narrower than about half of this is a signal, and anything wider is part of the floor.
pub(super) const MEDIAN_HZ: f64 = 150.0;
const LEAST_MEDIAN_BINS: usize = 64;
/// Bins this far under the loudest part of the shape are a filter's stop band: 45 dB.
const STOP_BAND: f32 = 3e-5;
/// A median this far over the frame's level is not chance.
const LEAST_RISE: f32 = 1.8;
/// The same, for the median of this many frames.
const LEAST_LASTING_RISE: f32 = 1.2;
const BLOCK_FRAMES: usize = 8;
/// A floor this far over that of the frames around is a burst. It would add only noise to a weak signal, so its cells
/// are erased, but for any that stand [`OVER_BURST`] above it.
const BURST: f32 = 10.0;
const OVER_BURST: f32 = 100.0;
/// The frames each side that say what is usual.
const USUAL_FRAMES: usize = 16;
/// The last measure of the shape counts no power as more than this, so that a passing signal adds little.
const CLIP: f32 = 6.0;

/// Scales the cells of `frames` and `bins` so that noise has a power of 1. The plane starts wholly erased, and all
/// other cells stay so.
pub(super) fn level(plane: &mut Plane, frames: &[usize], bins: Range<usize>) {
    if frames.is_empty() || bins.is_empty() {
        return;
    }
    let (stride, width) = (plane.bins, bins.len());
    let half_window = ((MEDIAN_HZ / plane.bin_hz()) as usize).max(LEAST_MEDIAN_BINS) / 2;
    let row = |frame: usize| frame * stride + bins.start..frame * stride + bins.end;

    let shape =
        running_median(&typical_powers(frames.iter().map(|&frame| &plane.cells[row(frame)]), width), half_window);
    let least = (STOP_BAND * shape.iter().copied().fold(0.0, f32::max)).max(f32::MIN_POSITIVE);
    let passed: Vec<usize> = (0..width).filter(|&bin| shape[bin] > least).collect();
    if passed.is_empty() {
        return;
    }
    let levelled = |plane: &Plane, frame: usize| -> Vec<f32> {
        let cells = &plane.cells[row(frame)];
        passed.iter().map(|&bin| cells[bin].norm_sqr() / shape[bin]).collect()
    };
    let levels: Vec<f32> = frames.iter().map(|&frame| median(&mut levelled(plane, frame)) / LN_2).collect();
    let usual_levels = running_median(&levels, USUAL_FRAMES);
    let gains: Vec<f32> = passed.iter().map(|&bin| shape[bin].sqrt().recip()).collect();

    let (mut sums, mut counts) = (vec![0.0; passed.len()], vec![0.0f32; passed.len()]);
    for ((&frame, &level), &usual) in frames.iter().zip(&levels).zip(&usual_levels).filter(|it| it.0.1.is_normal()) {
        let powers = levelled(plane, frame);
        let (cells, erased) = (&mut plane.cells[row(frame)], &mut plane.erased[row(frame)]);
        for (tile, floor) in tile_floors(&powers, level, half_window).into_iter().enumerate() {
            let least_kept = if floor > BURST * usual { OVER_BURST * floor } else { 0.0 };
            let (gain, scale) = (floor.sqrt().recip(), floor.recip());
            for at in (tile * half_window..powers.len()).take(half_window).filter(|&at| powers[at] >= least_kept) {
                cells[passed[at]] *= gain * gains[at];
                erased[passed[at]] = false;
                sums[at] += (powers[at] * scale).min(CLIP);
                counts[at] += 1.0;
            }
        }
    }

    // Clipping lowers a mean, and a median of means is lower again. Half the frames are independent, near enough.
    let bias = (1.0 - libm::expf(-CLIP)) * (1.0 - 0.4 / frames.len() as f32);
    let means: Vec<f32> = sums.iter().zip(&counts).map(|(sum, count)| sum / count.max(1.0) / bias).collect();
    let gains: Vec<f32> =
        running_median(&means, half_window).iter().map(|mean| mean.max(0.01).sqrt().recip()).collect();
    for &frame in frames {
        let cells = &mut plane.cells[row(frame)];
        passed.iter().zip(&gains).for_each(|(&bin, gain)| cells[bin] *= gain);
    }
    lower_lasting_rises(plane, frames, &bins, half_window);
}

/// Turns down the blocks of frames and bins whose median is still high, where something wide comes and goes too
/// weakly to show in one frame. Blocks overlap by half each way, and a cell takes the highest median around it.
fn lower_lasting_rises(plane: &mut Plane, frames: &[usize], bins: &Range<usize>, tile_len: usize) {
    let runs: Vec<&[usize]> = frames.chunks(BLOCK_FRAMES / 2).collect();
    let tiles: Vec<Range<usize>> = bins.clone().step_by(tile_len).map(|at| at..bins.end.min(at + tile_len)).collect();
    let stride = plane.bins;
    let cells_of = |run: usize, tile: usize| {
        let tile = &tiles[tile];
        runs[run].iter().map(move |frame| frame * stride + tile.start..frame * stride + tile.end)
    };
    let powers_of = |run: usize, tile: usize| {
        let cells = cells_of(run, tile).flat_map(|row| plane.cells[row.clone()].iter().zip(&plane.erased[row]));
        cells.map(|(cell, erased)| if *erased { 0.0 } else { cell.norm_sqr() })
    };
    let places = || (0..runs.len()).flat_map(|run| (0..tiles.len()).map(move |tile| (run, tile)));
    let is_high = |power: &f32| *power > LEAST_LASTING_RISE * LN_2;
    let highs: Vec<usize> = places().map(|(run, tile)| powers_of(run, tile).filter(is_high).count()).collect();
    let mut floors = vec![1.0f32; highs.len()];
    for (run, tile) in places().filter(|&(run, tile)| run > 0 && tile > 0) {
        let block = [(run - 1, tile - 1), (run - 1, tile), (run, tile - 1), (run, tile)];
        let count: usize = block.iter().map(|&(run, tile)| runs[run].len() * tiles[tile].len()).sum();
        if 2 * block.iter().map(|&(run, tile)| highs[run * tiles.len() + tile]).sum::<usize>() > count {
            let floor = median(&mut block.iter().flat_map(|&(run, tile)| powers_of(run, tile)).collect::<Vec<_>>());
            for (run, tile) in block {
                let own = &mut floors[run * tiles.len() + tile];
                *own = own.max(floor / LN_2);
            }
        }
    }
    for ((run, tile), floor) in places().zip(floors).filter(|(_, floor)| *floor > 1.0) {
        cells_of(run, tile).for_each(|row| plane.cells[row].iter_mut().for_each(|cell| *cell /= floor.sqrt()));
    }
}

/// Each bin's geometric mean power, roughly: a float's bits are close to its logarithm.
fn typical_powers<'a>(rows: impl ExactSizeIterator<Item = &'a [num_complex::Complex32]>, width: usize) -> Vec<f32> {
    let (count, mut sums) = (rows.len() as u64, vec![0; width]);
    for row in rows {
        sums.iter_mut().zip(row).for_each(|(sum, cell)| *sum += u64::from(cell.norm_sqr().to_bits()));
    }
    sums.iter().map(|sum| f32::from_bits((sum / count) as u32)).collect()
}

/// The floor in each `tile_len` powers of a frame: its level, or the higher median of the tile with either neighbour
/// where that is a rise.
fn tile_floors(powers: &[f32], level: f32, tile_len: usize) -> Vec<f32> {
    let mut floors = vec![level; powers.len().div_ceil(tile_len)];
    let risen = LEAST_RISE * LN_2 * level;
    for tile in 1..floors.len() {
        let pair = &powers[(tile - 1) * tile_len..powers.len().min((tile + 1) * tile_len)];
        if 2 * pair.iter().filter(|power| **power > risen).count() > pair.len() {
            let floor = median(&mut pair.to_vec()) / LN_2;
            floors[tile - 1..=tile].iter_mut().for_each(|tile_floor| *tile_floor = floor.max(*tile_floor));
        }
    }
    floors
}

/// The median of some powers, which it reorders. There must be one at least.
pub(super) fn median(powers: &mut [f32]) -> f32 {
    // Powers are never negative, so they sort as their bits do.
    let bits: &mut [u32] = bytemuck::cast_slice_mut(powers);
    f32::from_bits(*bits.select_nth_unstable(bits.len() / 2).1)
}

/// The median of the values within `reach` of each. Near the ends the window shrinks on both sides, so that it still
/// follows a slope, but never under a quarter, so that it still passes over a signal.
pub(crate) fn running_median(values: &[f32], reach: usize) -> Vec<f32> {
    let (mut sorted, mut held) = (Vec::<f32>::new(), 0..0);
    let mut median_at = |at: usize| {
        let reach = at.min(values.len() - 1 - at).clamp(reach / 4, reach);
        let wanted = at.saturating_sub(reach)..values.len().min(at + reach + 1);
        for &value in &values[held.end..wanted.end] {
            sorted.insert(sorted.partition_point(|other| *other < value), value);
        }
        for &value in &values[held.start..wanted.start] {
            sorted.remove(sorted.partition_point(|other| *other < value));
        }
        held = wanted;
        sorted[sorted.len() / 2]
    };
    (0..values.len()).map(&mut median_at).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_running_median_follows_an_edge_and_passes_over_a_line() {
        let edge: Vec<f32> = (0..200).map(|bin| 1.1f32.powi(bin.min(100))).collect();
        let mut with_line = edge.clone();
        with_line[150..155].fill(1e9);
        assert_eq!(running_median(&with_line, 16)[4..], edge[4..]);
    }
}
