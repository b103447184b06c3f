//! Entry points of cuFFT. They check their arguments and move the clock, as if each byte were read and written once.

use super::{Output, put};
use crate::driver::Handle;
use crate::error::Error;

const COMPLEX_TO_COMPLEX: u32 = 0x29;
const BYTE_MILLISECONDS: f64 = 2.0 / 3e9;

entry_points! {
    fn cufftPlan1d(driver, plan: Output<i32>, len: i32, kind: u32, batch: i32) {
        driver.context()?;
        if kind != COMPLEX_TO_COMPLEX || len < 1 || batch < 1 {
            return Err(Error::InvalidValue);
        }
        let handle = driver.new_handle() as i32;
        driver.fft_plans.insert(handle, 8 * len as usize * batch as usize);
        put(plan, handle)
    }

    fn cufftSetStream(driver, plan: i32, stream: Handle) {
        driver.queue(stream)?;
        driver.fft_plans.get(&plan).map(drop).ok_or(Error::InvalidValue)
    }

    fn cufftExecC2C(driver, plan: i32, input: u64, output: u64, direction: i32) {
        let bytes = *driver.fft_plans.get(&plan).filter(|_| direction.abs() == 1).ok_or(Error::InvalidValue)?;
        let context = driver.context()?;
        context.modelled_milliseconds += BYTE_MILLISECONDS * bytes as f64;
        [input, output].into_iter().try_for_each(|at| context.memory.read(at, bytes).map(drop).ok_or(Error::InvalidValue))
    }

    fn cufftDestroy(driver, plan: i32) {
        driver.fft_plans.remove(&plan).map(drop).ok_or(Error::InvalidValue)
    }
}
