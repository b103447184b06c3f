//! Streams and events. Waiting on either sleeps.

use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::sys;

use super::driver::{Context, Handle, call};
use crate::screen::ScreenError;

/// A queue of work that the card does in order.
pub struct Stream {
    context: Arc<Context>,
    handle: Handle<sys::CUstream_st>,
}

impl Stream {
    pub fn new(context: &Arc<Context>) -> Result<Arc<Self>, ScreenError> {
        let mut handle = std::ptr::null_mut();
        context.enter()?;
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuStreamCreate(&mut handle, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32)) }?;
        Ok(Arc::new(Self { context: Arc::clone(context), handle: Handle(handle) }))
    }

    /// Its handle, for a call on this thread.
    pub fn enter(&self) -> Result<sys::CUstream, ScreenError> {
        self.context.enter().map(|()| self.handle.0)
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Waits for all the work queued so far.
    pub fn finish(&self) -> Result<(), ScreenError> {
        // SAFETY: the stream lives until `self` is dropped.
        unsafe { call!(cuStreamSynchronize(self.enter()?)) }
    }

    /// How long the card takes over the work that `queue` queues. It waits for that work.
    pub fn time(self: &Arc<Self>, queue: impl FnOnce() -> Result<(), ScreenError>) -> Result<Duration, ScreenError> {
        let (start, end, mut milliseconds) = (Event::new(self)?, Event::new(self)?, 0.0);
        start.record()?;
        queue()?;
        end.record()?;
        end.wait()?;
        // SAFETY: both events are alive and have passed, and the pointer is to a local.
        unsafe { call!(cuEventElapsedTime(&mut milliseconds, start.handle.0, end.handle.0)) }?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1000.0).unwrap_or_default())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the handle is not used again.
        self.context.free(|| unsafe { call!(cuStreamDestroy_v2(self.handle.0)) });
    }
}

/// A mark in a stream.
pub struct Event {
    stream: Arc<Stream>,
    handle: Handle<sys::CUevent_st>,
}

impl Event {
    pub fn new(stream: &Arc<Stream>) -> Result<Self, ScreenError> {
        let mut handle = std::ptr::null_mut();
        stream.enter()?;
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuEventCreate(&mut handle, sys::CUevent_flags::CU_EVENT_BLOCKING_SYNC as u32)) }?;
        Ok(Self { stream: Arc::clone(stream), handle: Handle(handle) })
    }

    /// Moves the mark to the end of the work queued so far.
    pub fn record(&self) -> Result<(), ScreenError> {
        // SAFETY: the event and its stream live until `self` is dropped.
        unsafe { call!(cuEventRecord(self.handle.0, self.stream.enter()?)) }
    }

    /// Waits for the work before the mark.
    pub fn wait(&self) -> Result<(), ScreenError> {
        self.stream.enter()?;
        // SAFETY: the event lives until `self` is dropped.
        unsafe { call!(cuEventSynchronize(self.handle.0)) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the handle is not used again.
        self.stream.context.free(|| unsafe { call!(cuEventDestroy_v2(self.handle.0)) });
    }
}
