//! The cards that the stand-in imitates.

use crate::machine::Shape;
use crate::ptx::Kernel;

pub const MAX_THREADS: u32 = 1024;
/// The shared memory that a block may have without opting in to more.
pub const DEFAULT_SHARED_BYTES: usize = 48 << 10;
const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];

pub struct Model {
    pub name: &'static str,
    pub capability: (i32, i32),
    pub memory: usize,
    pub max_shared_bytes: usize,
    multiprocessors: i32,
    multiprocessor_shared_bytes: i32,
    cache_bytes: i32,
}

pub const MODELS: [Model; 2] = [
    Model {
        name: "Stand-in Hopper",
        capability: (9, 0),
        memory: 8 << 30,
        max_shared_bytes: 227 << 10,
        multiprocessors: 132,
        multiprocessor_shared_bytes: 228 << 10,
        cache_bytes: 50 << 20,
    },
    Model {
        name: "Stand-in Maxwell",
        capability: (5, 2),
        memory: 2 << 30,
        max_shared_bytes: DEFAULT_SHARED_BYTES,
        multiprocessors: 8,
        multiprocessor_shared_bytes: 96 << 10,
        cache_bytes: 1 << 20,
    },
];

impl Model {
    /// The value of a `CUdevice_attribute`. Every feature that is not listed, memory pools included, is absent.
    pub fn attribute(&self, attribute: u32, ordinal: usize) -> i32 {
        match attribute {
            1 => MAX_THREADS as i32,
            2..=4 => MAX_BLOCK[attribute as usize - 2] as i32,
            5..=7 => MAX_GRID[attribute as usize - 5] as i32,
            8 => DEFAULT_SHARED_BYTES as i32,
            9 => 64 << 10,       // constant memory
            10 => 32,            // warp size
            12 | 82 => 64 << 10, // registers a block and a multiprocessor
            13 => 1_500_000,     // clock, in kHz
            16 => self.multiprocessors,
            31 | 40 | 41 => 1,        // concurrent kernels, copy engines, unified addressing
            33 => ordinal as i32 + 1, // PCI bus
            36 => 3_000_000,          // memory clock, in kHz
            37 => 256,                // memory bus, in bits
            38 => self.cache_bytes,
            39 => 2048, // threads a multiprocessor
            75 => self.capability.0,
            76 => self.capability.1,
            81 => self.multiprocessor_shared_bytes,
            97 => self.max_shared_bytes as i32,
            106 => 32, // blocks a multiprocessor
            _ => 0,
        }
    }
}

/// Whether a card would accept this launch.
pub fn accepts(kernel: &Kernel, shape: &Shape, max_dynamic_shared_bytes: usize) -> bool {
    let within = |sizes: [u32; 3], limits: [u32; 3]| (0..3).all(|axis| (1..=limits[axis]).contains(&sizes[axis]));
    within(shape.grid, MAX_GRID)
        && within(shape.block, MAX_BLOCK)
        && shape.threads() <= max_threads(kernel) as usize
        && kernel.required_block.is_none_or(|block| block == shape.block)
        && shape.dynamic_shared_bytes as usize <= max_dynamic_shared_bytes
}

pub fn max_threads(kernel: &Kernel) -> u32 {
    kernel.max_threads.map_or(MAX_THREADS, |threads| threads.min(MAX_THREADS))
}
