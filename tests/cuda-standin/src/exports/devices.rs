//! Entry points for the driver itself, devices and contexts. A context's handle is its device's ordinal plus one.

use std::ffi::c_char;

use super::{Output, put};
use crate::driver::{CURRENT, Handle};
use crate::error::{self, Error};

entry_points! {
    fn cuInit(driver, _flags: u32) {
        driver.initialise()
    }

    fn cuDriverGetVersion(driver, version: Output<i32>) {
        put(version, driver.settings.driver_version)
    }

    fn cuGetErrorName(_, code: u32, name: Output<*const c_char>) {
        put(name, error::describe(code).ok_or(Error::InvalidValue)?.0.as_ptr())
    }

    fn cuGetErrorString(_, code: u32, text: Output<*const c_char>) {
        put(text, error::describe(code).ok_or(Error::InvalidValue)?.1.as_ptr())
    }

    fn cuDeviceGetCount(driver, count: Output<i32>) {
        put(count, driver.device_count()? as i32)
    }

    fn cuDeviceGet(driver, device: Output<i32>, ordinal: i32) {
        put(device, driver.device(ordinal)?.ordinal as i32)
    }

    fn cuDeviceGetName(driver, buffer: *mut u8, capacity: i32, device: i32) {
        let name = driver.device(device)?.model.name;
        if buffer.is_null() || capacity < 1 {
            return Err(Error::InvalidValue);
        }
        let len = name.len().min(capacity as usize - 1);
        // SAFETY: the caller's buffer holds `capacity` bytes, which is more than `len`.
        unsafe {
            buffer.copy_from_nonoverlapping(name.as_ptr(), len);
            buffer.add(len).write(0);
        }
        Ok(())
    }

    fn cuDeviceGetUuid(driver, uuid: Output<[u8; 16]>, device: i32) {
        put(uuid, uuid_of(driver.device(device)?.ordinal))
    }

    fn cuDeviceGetUuid_v2(driver, uuid: Output<[u8; 16]>, device: i32) {
        put(uuid, uuid_of(driver.device(device)?.ordinal))
    }

    fn cuDeviceGetAttribute(driver, value: Output<i32>, attribute: u32, device: i32) {
        let device = driver.device(device)?;
        put(value, device.model.attribute(attribute, device.ordinal))
    }

    fn cuDeviceTotalMem_v2(driver, bytes: Output<usize>, device: i32) {
        put(bytes, driver.device(device)?.total_memory)
    }

    fn cuDevicePrimaryCtxSetFlags_v2(driver, device: i32, flags: u32) {
        driver.device(device)?.flags = flags;
        Ok(())
    }

    fn cuDevicePrimaryCtxGetState(driver, device: i32, flags: Output<u32>, active: Output<i32>) {
        let device = driver.device(device)?;
        put(flags, device.flags)?;
        put(active, (device.context.references > 0).into())
    }

    fn cuDevicePrimaryCtxRetain(driver, context: Output<Handle>, device: i32) {
        let device = driver.device(device)?;
        put(context, device.ordinal + 1)?;
        device.context.references += 1;
        Ok(())
    }

    fn cuDevicePrimaryCtxRelease_v2(driver, device: i32) {
        driver.release(device)
    }

    fn cuCtxGetCurrent(_, context: Output<Handle>) {
        put(context, CURRENT.get().map_or(0, |ordinal| ordinal + 1))
    }

    fn cuCtxSetCurrent(driver, context: Handle) {
        let ordinal = context.checked_sub(1);
        if let Some(ordinal) = ordinal {
            i32::try_from(ordinal).ok().and_then(|ordinal| driver.device(ordinal).ok()).ok_or(Error::InvalidContext)?;
        }
        CURRENT.set(ordinal);
        Ok(())
    }

    fn cuCtxGetDevice(driver, device: Output<i32>) {
        put(device, driver.current()?.ordinal as i32)
    }

    fn cuCtxSynchronize(driver) {
        driver.wait("cuCtxSynchronize")
    }
}

fn uuid_of(ordinal: usize) -> [u8; 16] {
    let mut uuid = *b"cuda-standin\0\0\0\0";
    uuid[12..].copy_from_slice(&(ordinal as u32).to_be_bytes());
    uuid
}
