//! Every launch that any header could need, on any card, is within the limits and covers its data exactly once.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::plan::{Length, Plan};
use crate::screen::cuda::kernels::{REGISTER_HALVINGS, ROW_LEN, WINDOW_OVERRUN};
use crate::screen::cuda::pulses::families;
use crate::synth;
use crate::work_unit::MAX_SAMPLES;

/// The shared memory of a block, from Maxwell's to Hopper's, in KiB.
const SHARED_KIB: [usize; 6] = [48, 64, 96, 99, 163, 227];

struct Checker {
    shapes: Shapes,
    trials: usize,
}

impl Checker {
    /// Holds a launch to the limits, and to covering `items` of each trial with blocks that take `per_block` each.
    fn check<K: Kernel>(&self, launch: &Launch<K>, items: usize, per_block: usize) {
        let (limits, name) = (self.shapes.limits, K::NAME);
        assert!(K::THREADS <= limits.threads && launch.shared_bytes <= limits.shared_bytes, "{name}");
        // Grids come in order, so each must start where the last one ended.
        let (mut next_block, mut next_trial) = (0, 0);
        for grid in launch.grids(0..self.trials) {
            let [x, y] = grid.size();
            assert!((1..=limits.grid[0]).contains(&x) && (1..=limits.grid[1]).contains(&y), "{name} {grid:?}");
            assert_eq!((grid.blocks.start, grid.trials.start), (next_block, next_trial), "{name}");
            assert!((y - 1) * grid.trials_per_block < grid.trials.len(), "{name} has an idle row");
            assert!(y * grid.trials_per_block >= grid.trials.len() && grid.trials.len() <= self.shapes.batch);
            assert!((grid.blocks.end - 1) * per_block < items, "{name} has an idle block");
            next_block = grid.blocks.end;
            if next_block * per_block >= items {
                (next_block, next_trial) = (0, grid.trials.end);
            }
        }
        assert_eq!((next_block, next_trial), (0, self.trials), "{name} leaves some out");
    }

    fn transform(&self, autocorrs: bool) {
        let Shapes { samples, fft_len, .. } = self.shapes;
        match self.shapes.transform(autocorrs).unwrap() {
            TransformLaunch::Tiny(launch) if fft_len == 8 => self.check(&launch, samples, 2048),
            TransformLaunch::Short(launch) if (16..=4096).contains(&fft_len) => self.check(&launch, samples, 4096),
            TransformLaunch::Of8192(launch) if fft_len == 8192 && !autocorrs => self.check(&launch, samples, 8192),
            TransformLaunch::Of16384(launch) if fft_len == 16384 && !autocorrs => self.check(&launch, samples, 16384),
            TransformLaunch::TwoPasses(columns, rows) if fft_len > 16384 && !autocorrs => {
                self.check(&columns, samples, 4096);
                self.check(&rows, samples, 4096);
            }
            TransformLaunch::WithCosine(columns, rows) if fft_len >= 8192 && autocorrs => {
                self.check(&columns, samples, 4096);
                self.check(&rows, samples, 8192);
            }
            other => panic!("{other:?} at {fft_len}"),
        }
        match autocorrs.then(|| self.shapes.cosine().unwrap()) {
            Some(CosineLaunch::Tiny(launch)) if fft_len == 8 => self.check(&launch, samples, 2048),
            Some(CosineLaunch::Short(launch)) if (16..=4096).contains(&fft_len) => self.check(&launch, samples, 4096),
            Some(CosineLaunch::Columns(launch)) if fft_len >= 8192 => {
                // Half a spectrum of values, and a tile for the one frequency beyond them.
                assert!(4096 / (fft_len / (2 * ROW_LEN as usize)) <= ROW_LEN as usize);
                self.check(&launch, samples / fft_len * (fft_len / 2 + 4096), 4096);
            }
            other => assert!(other.is_none(), "{other:?} at {fft_len}"),
        }
        self.check(&self.shapes.peaks::<super::super::kernels::FindSpikes>().unwrap(), samples / fft_len, 256);
    }

    fn bin_searches(&self, length: &Length, profile_len: usize) {
        let (fft_len, windows) = (length.fft_len, &length.windows);
        let table_len = 5 * profile_len + 1;
        let (launch, bins) = self.shapes.gaussians(profile_len, table_len).unwrap();
        assert!(fft_len % bins == 0 && launch.shared_bytes >= 4 * (bins * (profile_len + 2) + table_len));
        self.check(&launch, fft_len, bins);
        if length.triplets {
            let (launch, bins) = self.shapes.triplets(windows).unwrap();
            assert!(fft_len % bins == 0 && bins <= 256);
            self.check(&launch, fft_len * windows.count(), bins);
        }
        let Some(folds) = &length.folds else { return };
        let families = families(folds);
        assert_eq!(
            families.iter().map(|family| family.members.count_ones() as usize).sum::<usize>(),
            folds.period_count()
        );
        let (launch, layout) = self.shapes.pulses(windows, families.len(), folds.depth).unwrap();
        assert_eq!(families.chunks(layout.families_per_part).count(), layout.parts);
        for family in families.iter().filter(|_| folds.depth > REGISTER_HALVINGS as usize + 1) {
            assert!(
                ((family.adds - 1) * (family.fold_len >> REGISTER_HALVINGS)) as usize * layout.columns.min(32)
                    <= layout.scratch
            );
        }
        // The last stretch of a family's longest period, read a run of three elements too far.
        let furthest = families.iter().map(|family| family.adds * family.fold_len + family.adds).max().unwrap();
        assert!((furthest as usize) < windows.len + WINDOW_OVERRUN as usize);
        assert!(layout.stride >= windows.len + WINDOW_OVERRUN as usize && fft_len % (2 * layout.columns) == 0);
        let (items, words) =
            (fft_len * windows.count() * layout.parts, layout.columns * layout.stride + 8 * layout.scratch);
        match launch {
            FoldLaunch::Shared(launch) => {
                assert!(launch.shared_bytes >= 4 * (256 + words));
                self.check(&launch, items, 2 * layout.columns);
            }
            FoldLaunch::Long(launch, workspace) => {
                assert!(workspace >= launch.blocks_at_once * words && launch.trials_at_once == 1);
                self.check(&launch, items, 2 * layout.columns);
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    #[test]
    fn launches_are_within_the_limits_and_cover_their_data_once(
        log_samples in prop_oneof![3..=MAX_SAMPLES.ilog2(), 17..=MAX_SAMPLES.ilog2()],
        angle_range in prop_oneof![Just(0.0), 0.0..3.0],
        profile_len in 1..=256usize,
        batch in prop_oneof![1..=3usize, 1..=128usize],
        share_of_batch in 0.0..=1.0f64,
        shared_kib in prop::sample::select(&SHARED_KIB[..]),
    ) {
        let samples = 1 << log_samples;
        let mut header = synth::header(samples, angle_range, 0.0);
        header.analysis.analysis_fft_lengths = 2 * samples.min(1 << 17) - 8;
        header.analysis.pulse_max = 1 << 17;
        let shared_bytes = shared_kib << 10;
        let limits = Limits { threads: 1024, grid: [i32::MAX as usize, 65535], shared_bytes, window_bytes: shared_bytes };
        for length in &Plan::new(&header).unwrap().lengths {
            let shapes = Shapes { samples, fft_len: length.fft_len, batch, limits };
            let checker = Checker { shapes, trials: (share_of_batch * batch as f64).ceil() as usize };
            checker.transform(false);
            checker.transform(true);
            checker.bin_searches(length, profile_len);
        }
    }
}

#[test]
fn a_launch_that_a_card_cannot_take_is_never_made() {
    let limits = Limits { threads: 1024, grid: [65535; 2], shared_bytes: 16 << 10, window_bytes: 16 << 10 };
    let shapes = Shapes { samples: 1 << 20, fft_len: 1024, batch: 1, limits };
    assert!(shapes.transform(false).is_err());
    assert!(Shapes { fft_len: 8, ..shapes }.transform(true).is_ok());
    assert!(Shapes { fft_len: 8, batch: 0, ..shapes }.transform(true).is_err());
}
