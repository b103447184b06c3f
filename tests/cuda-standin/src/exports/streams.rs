//! Entry points for streams and events. Work is done as it is queued, so there is never any left to wait for.

use super::{Output, put};
use crate::driver::{Driver, Event, Handle};
use crate::error::Error;

const DISABLE_TIMING: u32 = 2;

entry_points! {
    fn cuStreamCreate(driver, stream: Output<Handle>, _flags: u32) {
        put(stream, create_stream(driver)?)
    }

    fn cuStreamCreateWithPriority(driver, stream: Output<Handle>, _flags: u32, _priority: i32) {
        put(stream, create_stream(driver)?)
    }

    fn cuCtxGetStreamPriorityRange(driver, least: Output<i32>, greatest: Output<i32>) {
        driver.context()?;
        for bound in [least, greatest].into_iter().flatten() {
            bound.write(0);
        }
        Ok(())
    }

    fn cuStreamDestroy_v2(driver, stream: Handle) {
        driver.context()?.streams.take(&stream).map(drop).ok_or(Error::InvalidHandle)
    }

    fn cuStreamQuery(driver, stream: Handle) {
        driver.queue(stream)?.report_fault()
    }

    fn cuStreamSynchronize(driver, stream: Handle) {
        driver.queue(stream)?;
        driver.wait("cuStreamSynchronize")
    }

    fn cuStreamWaitEvent(driver, stream: Handle, event: Handle, _flags: u32) {
        driver.queue(stream)?.event(event).map(drop)
    }

    fn cuEventCreate(driver, event: Output<Handle>, flags: u32) {
        let handle = driver.new_handle();
        driver.context()?.events.insert(handle, Event { timed: flags & DISABLE_TIMING == 0, recorded_at: None });
        put(event, handle)
    }

    fn cuEventDestroy_v2(driver, event: Handle) {
        driver.context()?.events.remove(&event).map(drop).ok_or(Error::InvalidHandle)
    }

    fn cuEventRecord(driver, event: Handle, stream: Handle) {
        let context = driver.queue(stream)?;
        context.event(event)?.recorded_at = Some(context.modelled_milliseconds);
        Ok(())
    }

    fn cuEventQuery(driver, event: Handle) {
        let context = driver.context()?;
        context.event(event)?;
        context.report_fault()
    }

    fn cuEventSynchronize(driver, event: Handle) {
        driver.context()?.event(event)?;
        driver.wait("cuEventSynchronize")
    }

    fn cuEventElapsedTime(driver, milliseconds: Output<f32>, start: Handle, end: Handle) {
        let context = driver.context()?;
        let mut time = |event| {
            let event = context.event(event)?;
            event.recorded_at.filter(|_| event.timed).ok_or(Error::InvalidHandle)
        };
        put(milliseconds, (time(end)? - time(start)?) as f32)
    }
}

fn create_stream(driver: &mut Driver) -> Result<Handle, Error> {
    let handle = driver.new_handle();
    driver.context()?.streams.insert(handle);
    Ok(handle)
}
