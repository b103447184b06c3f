//! Entry points that allocate, copy and fill memory.

use super::{Output, put};
use crate::driver::{Driver, Handle, Page};
use crate::error::Error;

const DEFAULT_STREAM: Handle = 0;

entry_points! {
    fn cuMemGetInfo_v2(driver, free: Output<usize>, total: Output<usize>) {
        let device = driver.current()?;
        put(free, device.free_memory())?;
        put(total, device.total_memory)
    }

    fn cuMemAlloc_v2(driver, address: Output<u64>, len: usize) {
        put(address, driver.allocate(len)?)
    }

    fn cuMemFree_v2(driver, address: u64) {
        if driver.context()?.memory.free(address) || address == 0 { Ok(()) } else { Err(Error::InvalidValue) }
    }

    fn cuMemAllocAsync(_, _address: Output<u64>, _len: usize, _stream: Handle) {
        Err(Error::NotSupported)
    }

    fn cuMemFreeAsync(_, _address: u64, _stream: Handle) {
        Err(Error::NotSupported)
    }

    fn cuMemHostAlloc(driver, pointer: Output<*mut Page>, len: usize, _flags: u32) {
        driver.context()?;
        let (mut pages, count) = (Vec::new(), len.div_ceil(size_of::<Page>()).max(1));
        pages.try_reserve_exact(count).map_err(|_| Error::OutOfMemory)?;
        put(pointer, pages.as_mut_ptr())?;
        pages.resize(count, Page::ZEROED);
        driver.pinned.insert(pages.as_ptr().addr(), pages);
        Ok(())
    }

    fn cuMemFreeHost(driver, pointer: *mut Page) {
        driver.pinned.remove(&pointer.addr()).map(drop).ok_or(Error::InvalidValue)
    }

    fn cuMemcpyHtoD_v2(driver, target: u64, source: *const u8, len: usize) {
        driver.wait("cuMemcpyHtoD_v2")?;
        // SAFETY: the caller gives `len` readable bytes.
        unsafe { upload(driver, target, source, len, DEFAULT_STREAM) }
    }

    fn cuMemcpyHtoDAsync_v2(driver, target: u64, source: *const u8, len: usize, stream: Handle) {
        // SAFETY: the caller gives `len` readable bytes.
        unsafe { upload(driver, target, source, len, stream) }
    }

    fn cuMemcpyDtoH_v2(driver, target: *mut u8, source: u64, len: usize) {
        driver.wait("cuMemcpyDtoH_v2")?;
        // SAFETY: the caller gives `len` writable bytes.
        unsafe { download(driver, target, source, len, DEFAULT_STREAM) }
    }

    fn cuMemcpyDtoHAsync_v2(driver, target: *mut u8, source: u64, len: usize, stream: Handle) {
        // A copy to memory that is not pinned waits, whatever its name says.
        let pinned = |(&start, pages): (&usize, &Vec<Page>)| target.addr().wrapping_sub(start) < size_of_val(&pages[..]);
        if !driver.pinned.iter().any(pinned) {
            driver.wait("cuMemcpyDtoHAsync_v2")?;
        }
        // SAFETY: the caller gives `len` writable bytes.
        unsafe { download(driver, target, source, len, stream) }
    }

    fn cuMemcpyDtoD_v2(driver, target: u64, source: u64, len: usize) {
        copy(driver, target, source, len, DEFAULT_STREAM)
    }

    fn cuMemcpyDtoDAsync_v2(driver, target: u64, source: u64, len: usize, stream: Handle) {
        copy(driver, target, source, len, stream)
    }

    fn cuMemsetD8_v2(driver, target: u64, value: u8, count: usize) {
        fill(driver, target, [value], count, DEFAULT_STREAM)
    }

    fn cuMemsetD8Async(driver, target: u64, value: u8, count: usize, stream: Handle) {
        fill(driver, target, [value], count, stream)
    }

    fn cuMemsetD32_v2(driver, target: u64, value: u32, count: usize) {
        fill(driver, target, value.to_le_bytes(), count, DEFAULT_STREAM)
    }

    fn cuMemsetD32Async(driver, target: u64, value: u32, count: usize, stream: Handle) {
        fill(driver, target, value.to_le_bytes(), count, stream)
    }
}

/// # Safety
/// `source` must point to `len` readable bytes.
unsafe fn upload(driver: &mut Driver, target: u64, source: *const u8, len: usize, stream: Handle) -> Result<(), Error> {
    let memory = &mut driver.queue(stream)?.memory;
    if len > 0 {
        let bytes = memory.write(target, len).ok_or(Error::InvalidValue)?;
        // SAFETY: both hold `len` bytes, and the caller has no pointer into device memory.
        unsafe { source.copy_to_nonoverlapping(bytes.as_mut_ptr(), len) };
    }
    Ok(())
}

/// # Safety
/// `target` must point to `len` writable bytes.
unsafe fn download(driver: &mut Driver, target: *mut u8, source: u64, len: usize, stream: Handle) -> Result<(), Error> {
    let memory = &mut driver.queue(stream)?.memory;
    if len > 0 {
        let bytes = memory.read(source, len).ok_or(Error::InvalidValue)?;
        // SAFETY: both hold `len` bytes, and the caller has no pointer into device memory.
        unsafe { target.copy_from_nonoverlapping(bytes.as_ptr(), len) };
    }
    Ok(())
}

fn copy(driver: &mut Driver, target: u64, source: u64, len: usize, stream: Handle) -> Result<(), Error> {
    let memory = &mut driver.queue(stream)?.memory;
    if len > 0 {
        let bytes = memory.read(source, len).ok_or(Error::InvalidValue)?.to_vec();
        memory.write(target, len).ok_or(Error::InvalidValue)?.copy_from_slice(&bytes);
    }
    Ok(())
}

fn fill<const BYTES: usize>(
    driver: &mut Driver,
    target: u64,
    value: [u8; BYTES],
    count: usize,
    stream: Handle,
) -> Result<(), Error> {
    let memory = &mut driver.queue(stream)?.memory;
    if count > 0 {
        let len = count.checked_mul(BYTES).filter(|_| target.is_multiple_of(BYTES as u64));
        let bytes = len.and_then(|len| memory.write(target, len)).ok_or(Error::InvalidValue)?;
        // Pages that already hold the value are left alone, so that zeroing a fresh allocation commits no memory.
        for page in bytes.as_chunks_mut().0.chunks_mut(size_of::<Page>() / BYTES) {
            if page.iter().fold(false, |differs, piece| differs | (*piece != value)) {
                page.fill(value);
            }
        }
    }
    Ok(())
}
