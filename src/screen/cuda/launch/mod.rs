//! The only code that launches kernels.
//!
//! A [`Launch`] comes only from [`Shapes`]: from an FFT length, a batch and a device's limits. None holds an empty
//! grid, an oversized block or too much shared memory, and its kernel's type fixes that of its arguments. The
//! kernels' handles never leave this module, and Clippy refuses the driver's launch calls anywhere else.

mod shapes;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::ffi::{CString, c_int};
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use cudarc::driver::sys;

pub use shapes::{CosineLaunch, FoldLaunch, FoldLayout, Shapes, TransformLaunch};

use super::driver::{Context, Handle, call};
use super::kernels::{Kernel, MODULES};
use super::stream::Stream;
use crate::screen::ScreenError;

/// The shared memory that every card gives a block without being asked for more.
const PLAIN_SHARED_BYTES: usize = 48 << 10;

/// What a device allows a launch.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub threads: usize,
    pub grid: [usize; 2],
    pub shared_bytes: usize,
    /// The shared memory that a block may fold in. It is less only to check the kernel that folds without any.
    pub window_bytes: usize,
}

/// The time that each kernel has taken, by name.
pub type KernelTimes = BTreeMap<&'static str, Duration>;

/// The kernels, compiled for one card.
pub struct Program {
    context: Arc<Context>,
    modules: Vec<Handle<sys::CUmod_st>>,
    functions: HashMap<&'static str, Handle<sys::CUfunc_st>>,
}

impl Program {
    pub fn load(context: &Arc<Context>, limits: &Limits) -> Result<Self, ScreenError> {
        let mut program = Self { context: Arc::clone(context), modules: Vec::new(), functions: HashMap::new() };
        context.enter()?;
        for (ptx, symbols) in MODULES {
            let mut module = null_mut();
            // SAFETY: the text ends with a zero byte, and the pointer is to a local.
            unsafe { call!(cuModuleLoadData(&mut module, ptx.as_ptr().cast())) }?;
            program.modules.push(Handle(module));
            for symbol in *symbols {
                let (name, mut function) = (CString::new(*symbol).unwrap_or_default(), null_mut());
                // SAFETY: the module is loaded, and the pointers are to locals.
                unsafe { call!(cuModuleGetFunction(&mut function, module, name.as_ptr())) }?;
                if limits.shared_bytes > PLAIN_SHARED_BYTES {
                    let most_shared = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                    // SAFETY: the function is loaded. No kernel has static shared memory to count toward the limit.
                    unsafe { call!(cuFuncSetAttribute(function, most_shared, limits.shared_bytes as c_int)) }?;
                }
                program.functions.insert(symbol, Handle(function));
            }
        }
        Ok(program)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        for module in &self.modules {
            // SAFETY: every queue that held the program has finished its work.
            self.context.free(|| unsafe { call!(cuModuleUnload(module.0)) });
        }
    }
}

/// Where launches go.
pub struct Queue {
    pub program: Arc<Program>,
    pub stream: Arc<Stream>,
    /// Where there is one, each launch is waited for and timed.
    pub times: Option<Arc<Mutex<KernelTimes>>>,
}

impl Drop for Queue {
    fn drop(&mut self) {
        let _ = self.stream.finish();
    }
}

/// How a kernel covers trials of one FFT length. Along x its blocks share out a trial, and along y the trials.
#[derive(Debug)]
pub struct Launch<K> {
    blocks: usize,
    blocks_at_once: usize,
    trials_at_once: usize,
    trials_per_block: usize,
    shared_bytes: usize,
    kernel: PhantomData<K>,
}

/// What one call of the driver covers.
#[derive(Debug)]
pub struct Grid {
    pub blocks: Range<usize>,
    pub trials: Range<usize>,
    pub trials_per_block: usize,
}

impl Grid {
    fn size(&self) -> [usize; 2] {
        [self.blocks.len(), self.trials.len().div_ceil(self.trials_per_block)]
    }
}

/// Cuts a range into pieces of at most `len`, none empty.
pub fn pieces(range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(len).map(move |start| start..range.end.min(start + len))
}

impl<K: Kernel> Launch<K> {
    fn checked(self, limits: &Limits) -> Result<Self, ScreenError> {
        let fits = (1..=u32::MAX as usize).contains(&self.blocks)
            && (1..=limits.grid[0]).contains(&self.blocks_at_once)
            && (1..=limits.grid[1]).contains(&self.trials_at_once)
            && K::THREADS <= limits.threads
            && self.shared_bytes <= limits.shared_bytes;
        if fits {
            Ok(self)
        } else {
            Err(ScreenError::Failed(format!("{} does not fit this card: {limits:?}", K::NAME)))
        }
    }

    fn grids(&self, trials: Range<usize>) -> impl Iterator<Item = Grid> {
        let trials_per_block = self.trials_per_block;
        pieces(trials, self.trials_at_once).flat_map(move |trials| {
            let grid = move |blocks| Grid { blocks, trials: trials.clone(), trials_per_block };
            pieces(0..self.blocks, self.blocks_at_once).map(grid)
        })
    }

    /// Queues the kernel over the first `trials` trials of a chunk.
    ///
    /// The host is safe whatever the arguments hold, but the buffers that they name must be of this stream, and as
    /// large as the kernel's file says.
    pub fn run(
        &self,
        queue: &Queue,
        trials: usize,
        arguments: impl Fn(&Grid) -> K::Arguments,
    ) -> Result<(), ScreenError> {
        for grid in self.grids(0..trials) {
            let launch = || self.launch(queue, &grid, arguments(&grid));
            match &queue.times {
                None => launch()?,
                Some(times) => {
                    let took = queue.stream.time(launch)?;
                    *times.lock().unwrap_or_else(PoisonError::into_inner).entry(K::NAME).or_default() += took;
                }
            }
        }
        Ok(())
    }

    #[expect(clippy::disallowed_methods, reason = "this is the one place that launches")]
    fn launch(&self, queue: &Queue, grid: &Grid, mut arguments: K::Arguments) -> Result<(), ScreenError> {
        let (function, stream) = (queue.program.functions[K::SYMBOL].0, queue.stream.enter()?);
        let [x, y] = grid.size().map(|blocks| blocks as u32);
        let (threads, shared) = (K::THREADS as u32, self.shared_bytes as u32);
        let mut parameters = [(&raw mut arguments).cast()];
        let parameters = parameters.as_mut_ptr();
        // SAFETY: the kernel has one parameter, whose type and size the build has checked. The driver copies it
        // before it returns.
        unsafe { call!(cuLaunchKernel(function, x, y, 1, threads, 1, 1, shared, stream, parameters, null_mut())) }
    }
}
