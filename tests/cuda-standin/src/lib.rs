//! A stand-in for NVIDIA's driver that interprets PTX, so that kernels can be tested without a card.
//!
//! A test calls [`install`] on a scratch folder and runs the unmodified program with `LD_LIBRARY_PATH` set to it. With
//! no settings there are two healthy devices: 0 is like Hopper (9.0), and 1 like Maxwell (5.2, with 48 KiB of shared
//! memory a block).
//!
//! # Checks
//!
//! A fault in a kernel is described on standard error with its block and PTX line. It is returned by the next wait,
//! and by all later work until the context is released.
//!
//! | Fault | Error |
//! |---|---|
//! | An access outside its allocation, shared array or local frame | 700 |
//! | A misaligned access | 716 |
//! | A race, an uninitialised read, lanes missing from a shuffle or barrier, `trap` | 719 |
//! | A grid, block or shared size outside the limits | 1, at launch |
//! | An unknown instruction | 218, at load |
//!
//! Only `bar.sync`, `bar.red`, `bar.warp.sync` and the end of a launch order accesses; fences and shuffles do not. A
//! word that other threads update atomically may be read with `ld.volatile`. Every call runs at once, so missing
//! synchronisation between streams goes unseen, and `.approx` instructions are more exact than a card's.
//!
//! # Settings
//!
//! Each is an environment variable whose name starts with `CUDA_STANDIN_`. Counts start from 1, and a kernel is chosen
//! by any part of its name.
//!
//! | Name | Meaning |
//! |---|---|
//! | `DEVICES` | How many devices, alternately Hopper and Maxwell. With 0, `cuInit` gives 100 |
//! | `DRIVER_VERSION` | What `cuDriverGetVersion` reports; 12000 by default |
//! | `MEMORY` | Bytes of memory on each device; allocations beyond it give 2 |
//! | `FAIL_ALLOCATION` | This device allocation gives 2 |
//! | `FAIL_LAUNCH` | This launch gives 701 at once |
//! | `FAIL_AFTER_LAUNCH` | This launch is accepted, and the next wait gives 719 |
//! | `SKIP` | Launches of these kernels are accepted and do nothing |
//! | `SAMPLE` | Launches of these kernels run only a few blocks, whose counters are scaled up to the grid |
//! | `CORRUPT` | These kernels store wrong values |
//! | `CORRUPT_FROM` | The first of their launches to go wrong; 1 by default |
//! | `CORRUPT_WITH` | `high` (the default: 10⁹ as a float, or the largest 8- or 16-bit value) or `zero` |
//! | `CORRUPT_SPACE` | `global` (the default) or `shared` |
//! | `CORRUPT_STORE` | Which of each block's warp-wide stores has one wrong lane (1 by default), or `all` of both |
//! | `CHECKS` | `off` stops looking for races and uninitialised reads |
//! | `LOG` | A file that gains a line for each call: `cuMemAlloc_v2 device=0 result=0 allocated=4096` |
//! | `COUNTERS` | A file that gains a line for each launch and wait; see [`Report`] |
//!
//! In the log, `device` is `-` for a call that concerns none, and `allocated` is the bytes in use on all devices.
//! Events read a modelled clock, on which a launch takes 5 µs and a warp instruction 10 ps.
//!
//! The library also has the few entry points of cuFFT that a comparison with it needs, for a test that links it as
//! `libcufft.so`. They check their arguments and move the clock, and transform nothing.

mod alu;
mod counters;
mod driver;
mod error;
mod exports;
mod machine;
mod ptx;
mod settings;
mod simd;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

pub use counters::{Counters, Launch, Report};

/// Copies the built stand-in into `folder` as `libcuda.so`, and returns the copy's path.
///
/// Cargo leaves the library beside the executables of tests and benchmarks, so call this from one of those.
pub fn install(folder: &Path) -> io::Result<PathBuf> {
    let built = env::current_exe()?.with_file_name("libcuda_standin.so");
    let copy = folder.join("libcuda.so");
    fs::copy(&built, &copy).map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", built.display())))?;
    Ok(copy)
}
