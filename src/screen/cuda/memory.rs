//! Memory on the card, and the way back to the host. Each piece belongs to one stream, which orders every use of it.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::driver::{Handle, call};
use super::stream::{Event, Stream};
use crate::screen::ScreenError;

/// A pointer, as a kernel takes it.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Address<T>(u64, PhantomData<T>);

impl<T> Address<T> {
    pub const NULL: Self = Self(0, PhantomData);

    /// The address `count` values further on.
    pub fn after(self, count: usize) -> Self {
        Self(self.0 + (count * size_of::<T>()) as u64, PhantomData)
    }

    pub fn get(self) -> u64 {
        self.0
    }
}

/// An array on the card. An empty one has a null address.
pub struct Buffer<T> {
    stream: Arc<Stream>,
    address: Address<T>,
    len: usize,
}

impl<T: Pod> Buffer<T> {
    /// An array that holds nothing yet.
    pub fn new(stream: &Arc<Stream>, len: usize) -> Result<Self, ScreenError> {
        let mut address = Address::NULL;
        if len > 0 {
            stream.enter()?;
            // SAFETY: the pointer is to a local.
            unsafe { call!(cuMemAlloc_v2(&mut address.0, len * size_of::<T>())) }?;
        }
        Ok(Self { stream: Arc::clone(stream), address, len })
    }

    pub fn zeroed(stream: &Arc<Stream>, len: usize) -> Result<Self, ScreenError> {
        let buffer = Self::new(stream, len)?;
        buffer.clear(len).map(|()| buffer)
    }

    pub fn holding(stream: &Arc<Stream>, values: &[T]) -> Result<Self, ScreenError> {
        let buffer = Self::new(stream, values.len())?;
        buffer.write(values).map(|()| buffer)
    }

    pub fn address(&self) -> Address<T> {
        self.address
    }

    /// Its address where it is `wanted`, and otherwise null.
    pub fn address_if(&self, wanted: bool) -> Address<T> {
        if wanted { self.address } else { Address::NULL }
    }

    /// The size of the first `len` values, which must exist.
    fn bytes(&self, len: usize) -> usize {
        assert!(len <= self.len, "{len} values do not fit a buffer of {}", self.len);
        len * size_of::<T>()
    }

    /// Queues the zeroing of the first `len` values.
    pub fn clear(&self, len: usize) -> Result<(), ScreenError> {
        match self.bytes(len) {
            0 => Ok(()),
            // SAFETY: the bytes lie within the allocation.
            bytes => unsafe { call!(cuMemsetD8Async(self.address.0, 0, bytes, self.stream.enter()?)) },
        }
    }

    /// Queues the replacement of the first values. Work queued earlier still sees the old ones.
    pub fn write(&self, values: &[T]) -> Result<(), ScreenError> {
        let (source, stream) = (values.as_ptr().cast(), self.stream.enter()?);
        match self.bytes(values.len()) {
            0 => Ok(()),
            // SAFETY: the bytes lie within both arrays. `values` is ordinary memory, which the driver copies to a
            // buffer of its own before it returns.
            bytes => unsafe { call!(cuMemcpyHtoDAsync_v2(self.address.0, source, bytes, stream)) },
        }
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if self.len > 0 {
            // Kernels may still be using it.
            let _ = self.stream.finish();
            // SAFETY: nothing queued uses it any more.
            self.stream.context().free(|| unsafe { call!(cuMemFree_v2(self.address.0)) });
        }
    }
}

/// Pinned memory that the card fills while the host does something else. It can be read only once it is full.
pub struct Download<T> {
    stream: Arc<Stream>,
    values: Handle<T>,
    capacity: usize,
    /// How many values were last asked for.
    len: usize,
    arrived: Event,
}

impl<T: Pod> Download<T> {
    pub fn new(stream: &Arc<Stream>, capacity: usize) -> Result<Self, ScreenError> {
        let (arrived, mut values) = (Event::new(stream)?, std::ptr::null_mut());
        // SAFETY: the pointer is to a local. No flags, since write-combined memory is slow to read.
        unsafe { call!(cuMemHostAlloc(&mut values, capacity * size_of::<T>(), 0)) }?;
        Ok(Self { stream: Arc::clone(stream), values: Handle(values.cast()), capacity, len: 0, arrived })
    }

    /// Queues a copy of the first `len` values of `source`.
    pub fn start(&mut self, source: &Buffer<T>, len: usize) -> Result<(), ScreenError> {
        assert!(len <= self.capacity && Arc::ptr_eq(&self.stream, &source.stream));
        let (target, stream) = (self.values.0.cast(), self.stream.enter()?);
        self.len = 0;
        // SAFETY: the bytes lie within both arrays. `&mut self` ends any borrow from `wait`, the next one waits for
        // this copy, and so does `drop`.
        unsafe { call!(cuMemcpyDtoHAsync_v2(target, source.address.0, source.bytes(len), stream)) }?;
        self.arrived.record()?;
        self.len = len;
        Ok(())
    }

    /// Waits for the last copy, and gives its values.
    pub fn wait(&self) -> Result<&[T], ScreenError> {
        self.arrived.wait()?;
        // SAFETY: the copy has filled `len` values, pinned memory is aligned to a page, and any bytes are a `T`.
        Ok(unsafe { std::slice::from_raw_parts(self.values.0, self.len) })
    }
}

impl<T> Drop for Download<T> {
    fn drop(&mut self) {
        let _ = self.stream.finish();
        // SAFETY: no copy into it is left in the queue.
        self.stream.context().free(|| unsafe { call!(cuMemFreeHost(self.values.0.cast())) });
    }
}
