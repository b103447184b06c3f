//! De-chirp and transform in one, for 256 to 131072 points.
//!
//! A block is a table of rows and columns: sample `row x columns + column`. The *down* step transforms each column,
//! with neighbouring columns in the lanes. A transposition follows, and the *across* step transforms each row, with
//! rows in the lanes. Bin `k + rows x j` is output `j` of row `k`.
//!
//! The chirp is never worked out sample by sample. Its phase is quadratic, and a column's number is the sum of its
//! group's part and its lane's, so the chirp is a product of three small tables:
//!
//! | Depends on | Applied |
//! |---|---|
//! | row and lane: a vector for each row | before the down step |
//! | row and group: a scalar | before the down step |
//! | column alone | before the across step, merged with the twiddles, which factor in the same way |
//!
//! Inputs and outputs stay in the orders that suit the passes. The searches along time do not mind, and
//! [`Transform::bin`] names the few bins that are asked for.

mod butterfly;
mod column;
mod sink;

use fearless_simd::prelude::*;
use num_complex::Complex32;

use super::lanes::{Complexes, MAX_LANES, lanes, transpose, vectorized};
use column::Column;
use sink::{Powers, Transposed};

/// The shortest transform: a square of the widest vectors.
pub(super) const LEAST_LEN: usize = MAX_LANES * MAX_LANES;

/// Sample `j` of a block is turned by `(rate x j^2 + slope x j) / 2^64` of a circle.
#[derive(Clone, Copy, Default)]
pub(super) struct Chirp {
    pub rate: u64,
    pub slope: u64,
}

impl Chirp {
    /// A trial's chirp over the block that starts at sample `start`, less a constant phase that no power shows.
    pub fn from(rate: u64, start: usize) -> Self {
        Self { rate, slope: rate.wrapping_mul(2 * start as u64) }
    }

    /// The same, with the bins moved up by half of one.
    pub fn between_bins(self, fft_len: usize) -> Self {
        Self { slope: self.slope.wrapping_add((1 << 63) / fft_len as u64), ..self }
    }

    #[inline(always)]
    fn phase(self, sample: u32) -> u32 {
        top_bits(self.rate.wrapping_mul(sample.into()).wrapping_add(self.slope).wrapping_mul(sample.into()))
    }
}

#[inline(always)]
fn top_bits(phase: u64) -> u32 {
    (phase.wrapping_add(1 << 31) >> 32) as u32
}

/// Numbers listed by position, which add over a position's group and lane.
struct Order<S: Simd> {
    all: Vec<u32>,
    by_lane: S::u32s,
    /// The position of each number.
    positions: Vec<u32>,
}

impl<S: Simd> Order<S> {
    fn new(simd: S, len: usize, at: impl Fn(usize) -> usize) -> Self {
        let all: Vec<u32> = (0..len).map(|position| at(position) as u32).collect();
        let mut positions: Vec<u32> = (0..len as u32).collect();
        positions.sort_by_key(|&position| all[position as usize]);
        Self { by_lane: S::u32s::from_slice(simd, &all[..lanes::<S>()]), all, positions }
    }

    fn by_group(&self) -> impl Iterator<Item = u32> {
        self.all.iter().step_by(lanes::<S>()).copied()
    }
}

/// A phasor for each group and position, with real and imaginary parts apart.
#[derive(Default)]
struct Scalars {
    re: Vec<f32>,
    im: Vec<f32>,
}

impl Scalars {
    /// Sets each to the turn by its group's step times its position's number.
    fn fill<S: Simd>(&mut self, simd: S, steps: impl Iterator<Item = u32>, numbers: &[u32]) {
        self.re.clear();
        self.im.clear();
        vectorized!(simd, {
            for step in steps {
                for numbers in numbers.chunks_exact(lanes::<S>()) {
                    let turned = Complexes::turn(simd, S::u32s::from_slice(simd, numbers) * step);
                    self.re.extend_from_slice(turned.re.as_slice());
                    self.im.extend_from_slice(turned.im.as_slice());
                }
            }
        });
    }

    fn from(&self, start: usize) -> (&[f32], &[f32]) {
        (&self.re[start..], &self.im[start..])
    }
}

/// The working space of one thread, for transforms of any length.
pub(super) struct Work<S: Simd> {
    vectors: Vec<Complexes<S>>,
    scalars: Scalars,
    /// The length and the rate that `scalars` are for. They serve every block of a trial.
    scalars_for: Option<(usize, u64)>,
    column: Vec<Complexes<S>>,
}

impl<S: Simd> Default for Work<S> {
    fn default() -> Self {
        let (vectors, column) = Default::default();
        Self { vectors, scalars: Scalars::default(), scalars_for: None, column }
    }
}

/// A plan for one length.
pub(super) struct Transform<S: Simd> {
    simd: S,
    down: Column,
    across: Column,
    rows_in: Order<S>,
    columns_in: Order<S>,
    rows_out: Order<S>,
    columns_out: Order<S>,
    /// For each position of `columns_in`, where the across step wants it.
    across_positions: Vec<u32>,
    across_in: Order<S>,
    twiddles: Scalars,
}

impl<S: Simd> Transform<S> {
    pub fn new(simd: S, len: usize) -> Self {
        let rows = 1 << (len.ilog2() / 2);
        let across = Column::new(len / rows);
        Self::with_columns(simd, rows, Order::new(simd, across.len, |position| across.input_at(position)))
    }

    /// A transform whose input is laid out by group and lane as this one's output is. Only each group's vectors
    /// need moving, by [`Self::row_position`].
    pub fn of_output(&self) -> Self {
        let columns_in = Order::new(self.simd, self.down.len, |position| self.down.output_at(position));
        Self::with_columns(self.simd, self.across.len, columns_in)
    }

    fn with_columns(simd: S, rows: usize, columns_in: Order<S>) -> Self {
        let (down, across) = (Column::new(rows), Column::new(columns_in.all.len()));
        let across_in = Order::new(simd, across.len, |position| across.input_at(position));
        let rows_out = Order::new(simd, rows, |position| down.output_at(position));
        let mut twiddles = Scalars::default();
        twiddles.fill(simd, rows_out.by_group().map(|row| row << (32 - (rows * across.len).ilog2())), &across_in.all);
        Self {
            simd,
            rows_in: Order::new(simd, rows, |position| down.input_at(position)),
            columns_out: Order::new(simd, across.len, |position| across.output_at(position)),
            across_positions: columns_in.all.iter().map(|&column| across_in.positions[column as usize]).collect(),
            columns_in,
            rows_out,
            across_in,
            twiddles,
            down,
            across,
        }
    }

    pub fn len(&self) -> usize {
        self.down.len * self.across.len
    }

    /// The vectors in one block.
    pub fn vectors(&self) -> usize {
        self.len() / lanes::<S>()
    }

    /// Lays out whole blocks of samples as the transform reads them.
    pub fn arrange(&self, samples: &[Complex32]) -> Vec<Complexes<S>> {
        let mut arranged = Vec::with_capacity(samples.len() / lanes::<S>());
        for block in samples.chunks_exact(self.len()) {
            for columns in self.columns_in.all.chunks_exact(lanes::<S>()) {
                arranged.extend(self.rows_in.all.iter().map(|&row| {
                    let row = &block[row as usize * self.across.len..];
                    Complexes::from_fn(self.simd, |lane| row[columns[lane] as usize])
                }));
            }
        }
        arranged
    }

    /// Where a row of the input stands within its group.
    pub fn row_position(&self, row: u32) -> usize {
        self.rows_in.positions[row as usize] as usize
    }

    /// For each vector of an output group, which of the equal parts of the band, counted from bin 0, it lies in.
    pub fn output_parts(&self) -> &[u32] {
        &self.columns_out.all
    }

    /// The bin in one lane of one output vector.
    pub fn bin(&self, vector: usize, lane: usize) -> usize {
        let (group, position) = (vector >> self.across.len.trailing_zeros(), vector & (self.across.len - 1));
        self.rows_out.all[group * lanes::<S>() + lane] as usize
            + self.down.len * self.columns_out.all[position] as usize
    }

    /// The output vector and the lane that hold a bin. Bins wrap around.
    #[inline(always)]
    pub fn locate(&self, bin: usize) -> (usize, usize) {
        let row = self.rows_out.positions[bin & (self.down.len - 1)] as usize;
        let column = self.columns_out.positions[(bin >> self.down.len.trailing_zeros()) & (self.across.len - 1)];
        (row / lanes::<S>() * self.across.len + column as usize, row % lanes::<S>())
    }

    /// One bin of an output.
    pub fn value(&self, output: &[Complexes<S>], bin: usize) -> Complex32 {
        let (vector, lane) = self.locate(bin);
        output[vector].lane(lane)
    }

    /// A power spectrum with its bins in their natural order.
    pub fn in_order(&self, powers: &[S::f32s]) -> Vec<f32> {
        let mut ordered = vec![0.0; self.len()];
        for (part, &position) in ordered.chunks_exact_mut(self.down.len).zip(&self.columns_out.positions) {
            let vectors = powers[position as usize..].iter().step_by(self.across.len);
            for (vector, rows) in vectors.zip(self.rows_out.all.chunks_exact(lanes::<S>())) {
                rows.iter().zip(vector.as_slice()).for_each(|(&row, power)| part[row as usize] = *power);
            }
        }
        ordered
    }

    /// Lays a spectrum out with each lane holding its own part of the band, in order, in vectors that are `step` apart.
    pub fn part_by_lane(&self, output: &[Complexes<S>], parted: &mut [Complexes<S>], step: usize) {
        let columns_per_lane = self.across.len / lanes::<S>();
        vectorized!(self.simd, {
            for (values, rows) in output.chunks_exact(self.across.len).zip(self.rows_out.all.chunks_exact(lanes::<S>()))
            {
                for column in 0..columns_per_lane {
                    let (mut re, mut im) = ([values[0].re; MAX_LANES], [values[0].im; MAX_LANES]);
                    for lane in 0..lanes::<S>() {
                        let position = self.columns_out.positions[lane * columns_per_lane + column];
                        Complexes { re: re[lane], im: im[lane] } = values[position as usize];
                    }
                    transpose::<S>(&mut re);
                    transpose::<S>(&mut im);
                    for lane in 0..lanes::<S>() {
                        let at = rows[lane] as usize + self.down.len * column;
                        parted[step * at] = Complexes { re: re[lane], im: im[lane] };
                    }
                }
            }
        });
    }

    /// The spectrum of one arranged block.
    pub fn spectrum(&self, block: &[Complexes<S>], chirp: Chirp, output: &mut [Complexes<S>], work: &mut Work<S>) {
        self.go_down(block, chirp, output, work);
        for (group, values) in output[..self.vectors()].chunks_exact_mut(self.across.len).enumerate() {
            self.start_across(group, values, work);
            self.across.finish(self.simd, &mut work.column, values);
        }
    }

    /// The power spectrum of one arranged block, and its largest power. `middle` is working space of a block's size.
    pub fn powers(
        &self,
        block: &[Complexes<S>],
        chirp: Chirp,
        powers: &mut [S::f32s],
        middle: &mut [Complexes<S>],
        work: &mut Work<S>,
    ) -> f32 {
        self.go_down(block, chirp, middle, work);
        let mut largest = S::f32s::splat(self.simd, 0.0);
        let groups =
            middle[..self.vectors()].chunks_exact(self.across.len).zip(powers.chunks_exact_mut(self.across.len));
        for (group, (values, powers)) in groups.enumerate() {
            self.start_across(group, values, work);
            let mut sink = Powers { powers, largest };
            self.across.finish(self.simd, &mut work.column, &mut sink);
            largest = sink.largest;
        }
        vectorized!(self.simd, largest.reduce_max())
    }

    /// The down step and the transposition. It leaves `work.vectors` ready for the across step.
    fn go_down(&self, block: &[Complexes<S>], chirp: Chirp, middle: &mut [Complexes<S>], work: &mut Work<S>) {
        let (simd, rows, columns) = (self.simd, self.down.len, self.across.len);
        let zero = Complexes::zero(simd);
        work.column.resize(self.down.work_len().max(self.across.work_len()), zero);
        work.vectors.resize(rows.max(columns), zero);

        // The cross term of (row x columns + column)^2, for each unit of row x column.
        let cross = chirp.rate.wrapping_mul(2 * columns as u64);
        if work.scalars_for.replace((self.len() + rows, chirp.rate)) != Some((self.len() + rows, chirp.rate)) {
            let steps = self.columns_in.by_group().map(|column| top_bits(cross.wrapping_mul(column.into())));
            work.scalars.fill(simd, steps, &self.rows_in.all);
        }
        vectorized!(simd, {
            for (vector, &row) in work.vectors.iter_mut().zip(&self.rows_in.all) {
                let by_lane = self.columns_in.by_lane * top_bits(cross.wrapping_mul(row.into()));
                *vector = Complexes::turn(simd, by_lane + chirp.phase(row * columns as u32));
            }
        });
        let mut square = [zero; MAX_LANES];
        let groups = block[..self.vectors()].chunks_exact(rows).zip(self.across_positions.chunks_exact(lanes::<S>()));
        for (group, (input, positions)) in groups.enumerate() {
            self.down.start(simd, input, &work.vectors, work.scalars.from(group * rows), &mut work.column);
            let next = &block[(group + 1) * rows..];
            let mut sink = Transposed { square: &mut square, positions, middle, group_len: columns, next };
            self.down.finish(simd, &mut work.column, &mut sink);
        }

        let shift = 32 - self.len().ilog2();
        vectorized!(simd, {
            for (vector, &column) in work.vectors.iter_mut().zip(&self.across_in.all) {
                *vector = Complexes::turn(simd, self.rows_out.by_lane * (column << shift) + chirp.phase(column));
            }
        });
    }

    fn start_across(&self, group: usize, values: &[Complexes<S>], work: &mut Work<S>) {
        let twiddles = self.twiddles.from(group * self.across.len);
        self.across.start(self.simd, values, &work.vectors, twiddles, &mut work.column);
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};
    use rand::{Rng, SeedableRng};
    use rustfft::num_complex::Complex64;

    use super::*;

    /// The worst error in any bin, over the spectrum's mean amplitude.
    fn worst_error<S: Simd>(transform: &Transform<S>) -> f64 {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let (len, chirp) = (transform.len(), Chirp { rate: random.random(), slope: random.random() });
        let samples: Vec<_> =
            (0..len).map(|_| Complex32::cis(random.random_range(0.0..std::f32::consts::TAU))).collect();
        let chirped = samples.iter().zip(0u64..).map(|(sample, at)| {
            let phase = chirp.rate.wrapping_mul(at * at).wrapping_add(chirp.slope.wrapping_mul(at));
            Complex64::new(sample.re.into(), sample.im.into())
                * Complex64::cis(phase as f64 / 2f64.powi(64) * std::f64::consts::TAU)
        });
        let mut expected: Vec<_> = chirped.collect();
        rustfft::FftPlanner::new().plan_fft_inverse(len).process(&mut expected);

        let block = transform.arrange(&samples);
        let mut output = block.clone();
        transform.spectrum(&block, chirp, &mut output, &mut Work::default());
        let errors = (0..len).map(|at| {
            let (vector, lane) = (at / lanes::<S>(), at % lanes::<S>());
            let (bin, found) = (transform.bin(vector, lane), output[vector].lane(lane));
            assert_eq!(transform.value(&output, bin), found);
            (expected[bin] - Complex64::new(found.re.into(), found.im.into())).norm()
        });
        errors.fold(0.0, f64::max) / (len as f64).sqrt()
    }

    #[test]
    fn every_length_is_within_the_error_that_the_bounds_allow() {
        for len in (LEAST_LEN.ilog2()..=17).map(|bits| 1 << bits) {
            dispatch!(Level::new(), simd => {
                let transform = Transform::new(simd, len);
                for error in [worst_error(&transform), worst_error(&transform.of_output())] {
                    assert!(error < 2e-6, "{len}: {error}");
                }
            });
        }
    }
}
