//! Runs a launch: block after block, and within a block each warp in turn up to the next barrier.

mod access;
mod collective;
mod memory;
mod paths;
mod shadow;
mod traffic;
mod warp;

pub use memory::GlobalMemory;

use crate::counters::Counters;
use crate::error::{Checked, Fault};
use crate::ptx::Kernel;
use crate::settings::Corruption;
use crate::simd::{LANES, Unit};
use memory::Region;
use shadow::Clock;
use warp::Warp;

/// About how many blocks of a sampled launch are run.
const SAMPLED_BLOCKS: usize = 7;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
}

impl Shape {
    pub fn threads(&self) -> usize {
        self.block.iter().fold(1, |threads, &size| threads.saturating_mul(size as usize))
    }
}

#[derive(Clone, Copy)]
pub struct Options {
    /// Whether to look for races and uninitialised reads.
    pub checks: bool,
    /// Whether to count memory traffic, which takes time.
    pub count_traffic: bool,
    /// Whether to run only a few blocks, and scale their counters up to the grid.
    pub sampled: bool,
    pub corruption: Option<Corruption>,
}

/// What the warps of the running block share.
struct Block<'a> {
    kernel: &'a Kernel,
    options: Options,
    unit: Unit,
    global: &'a mut GlobalMemory,
    shared: Vec<Region>,
    /// Every thread's frame, one after another.
    local: Region,
    parameters: Region,
    clock: Clock,
    counters: Counters,
    /// The block's stores so far to the space that is being corrupted.
    stores: u64,
}

pub fn run(
    kernel: &Kernel,
    shape: &Shape,
    parameters: &[u8],
    global: &mut GlobalMemory,
    options: Options,
) -> Checked<Counters> {
    let shared_sizes = [shape.dynamic_shared_bytes as usize].into_iter().chain(kernel.shared_arrays.iter().copied());
    let mut warps: Vec<_> = (0..shape.threads().div_ceil(LANES)).map(|index| Warp::new(kernel, shape, index)).collect();
    let mut block = Block {
        kernel,
        options,
        unit: Unit::widest(),
        clock: Clock::after(global.time),
        global,
        shared: shared_sizes.map(Region::uninitialised).collect(),
        local: Region::uninitialised(access::frame_stride(kernel) * shape.threads()),
        parameters: Region::holding(parameters, true),
        counters: Counters::default(),
        stores: 0,
    };
    let [columns, rows, layers] = shape.grid;
    let indices = (0..layers).flat_map(|z| (0..rows).flat_map(move |y| (0..columns).map(move |x| [x, y, z])));
    let blocks = shape.grid.iter().map(|&size| size as usize).product::<usize>();
    // An odd step, so that it does not keep time with a power of two in the grid.
    let step = if options.sampled { (blocks / SAMPLED_BLOCKS) | 1 } else { 1 };
    let outcome = indices.step_by(step).try_for_each(|index| {
        block.run(index, &mut warps).map_err(|fault| {
            Fault::new(fault.error, format!("kernel {}, block {index:?}, {}", kernel.name, fault.message))
        })
    });
    block.global.time = block.clock.tick();
    outcome.map(|()| block.counters.scaled(blocks as u64, blocks.div_ceil(step) as u64))
}

impl Block<'_> {
    fn run(&mut self, index: [u32; 3], warps: &mut [Warp]) -> Checked {
        self.clock.start_block();
        self.stores = 0;
        for warp in warps.iter_mut() {
            warp.restart(index);
        }
        loop {
            for warp in warps.iter_mut() {
                warp.run(self)?;
            }
            if warps.iter().all(|warp| warp.at_barrier.is_none()) {
                return Ok(());
            }
            collective::release_barrier(self.kernel, warps);
            self.clock.pass_barrier();
        }
    }
}
