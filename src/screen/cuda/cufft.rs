//! Times cuFFT, as a yardstick. No search uses it.

use std::ffi::c_int;
use std::sync::Arc;
use std::time::Duration;

use cudarc::cufft::sys;
use num_complex::Complex32;

use super::memory::Buffer;
use super::stream::Stream;
use crate::detect::Job;
use crate::screen::ScreenError;

/// Trials in one call. A small batch stays in the cache, and a large one fills the card.
const BATCHES: [usize; 5] = [1, 2, 4, 16, 64];
/// Trials in one timing.
const TIMED_TRIALS: usize = 64;
/// exp(+2 pi i jk / n).
const INVERSE: c_int = 1;

pub fn time(stream: &Arc<Stream>, job: &Job, memory_bytes: usize) -> Result<Duration, ScreenError> {
    let functions = ["cufftPlan1d", "cufftSetStream", "cufftExecC2C", "cufftDestroy"];
    // SAFETY: this runs the initialisers of NVIDIA's library, and the symbols are only looked for.
    let installed = unsafe {
        sys::is_culib_present()
            && functions.iter().all(|name| sys::culib().get::<unsafe extern "C" fn()>(name.as_bytes()).is_ok())
    };
    if !installed {
        return Err(ScreenError::Unavailable("cuFFT was not found on the library path".to_owned()));
    }
    // The input, the output, and as much again for cuFFT's own work.
    let most_trials = (memory_bytes / (3 * size_of_val(&job.samples[..]))).clamp(1, TIMED_TRIALS);
    let input = Buffer::holding(stream, &job.samples.repeat(most_trials))?;
    let output = Buffer::new(stream, most_trials * job.samples.len())?;

    let mut total = Duration::ZERO;
    for (index, length) in job.plan.lengths.iter().enumerate() {
        let mut best = Duration::MAX;
        for batch in BATCHES.into_iter().filter(|batch| *batch <= most_trials) {
            let plan = Plan::new(stream, length.fft_len, batch * length.spectra)?;
            let run = || (0..TIMED_TRIALS / batch).try_for_each(|_| plan.run(&input, &output));
            // The first time warms it up.
            best = best.min(stream.time(run)?).min(stream.time(run)?);
        }
        let trials = job.plan.trials.iter().filter(|trial| usize::from(trial.length_index) == index).count();
        total += best.mul_f64(trials as f64 / TIMED_TRIALS as f64);
    }
    Ok(total)
}

fn check(function: &str, result: sys::cufftResult) -> Result<(), ScreenError> {
    match result {
        sys::cufftResult::CUFFT_SUCCESS => Ok(()),
        _ => Err(ScreenError::Failed(format!("{function} gave cuFFT error {}", result as u32))),
    }
}

struct Plan(sys::cufftHandle);

impl Plan {
    fn new(stream: &Stream, fft_len: usize, transforms: usize) -> Result<Self, ScreenError> {
        // cuFFT works in the calling thread's context.
        let (stream, mut handle, kind) = (stream.enter()?, 0, sys::cufftType::CUFFT_C2C);
        // SAFETY: the pointer is to a local.
        check("cufftPlan1d", unsafe { sys::cufftPlan1d(&mut handle, fft_len as c_int, kind, transforms as c_int) })?;
        let plan = Self(handle);
        // SAFETY: the stream outlives the plan.
        check("cufftSetStream", unsafe { sys::cufftSetStream(handle, stream.cast()) }).map(|()| plan)
    }

    fn run(&self, input: &Buffer<Complex32>, output: &Buffer<Complex32>) -> Result<(), ScreenError> {
        let [input, output] = [input, output].map(|buffer| buffer.address().get() as *mut sys::cufftComplex);
        // SAFETY: only the card follows the pointers, and both buffers hold the largest batch.
        check("cufftExecC2C", unsafe { sys::cufftExecC2C(self.0, input, output, INVERSE) })
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        // SAFETY: the handle is not used again.
        let _ = unsafe { sys::cufftDestroy(self.0) };
    }
}
