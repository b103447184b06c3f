//! Entry points for modules, functions and launches.

use std::ffi::{CStr, c_char, c_void};

use super::{Output, put};
use crate::driver::Handle;
use crate::error::Error;
use crate::machine::Shape;

entry_points! {
    fn cuModuleLoadData(driver, module: Output<Handle>, image: *const c_char) {
        // SAFETY: PTX ends with a zero byte, and a binary image has one in its header.
        let text = unsafe { text_at(image) }?;
        let handle = driver.new_handle();
        driver.context()?.load_module(handle, &text)?;
        put(module, handle)
    }

    fn cuModuleUnload(driver, module: Handle) {
        driver.context()?.unload_module(module)
    }

    fn cuModuleGetFunction(driver, function: Output<Handle>, module: Handle, name: *const c_char) {
        // SAFETY: the caller gives a C string.
        let name = unsafe { text_at(name) }?;
        let unused = driver.new_handle();
        put(function, driver.context()?.find_function(module, &name, unused)?)
    }

    fn cuModuleGetGlobal_v2(driver, address: Output<u64>, len: Output<usize>, module: Handle, name: *const c_char) {
        // SAFETY: the caller gives a C string.
        let name = unsafe { text_at(name) }?;
        let module = driver.context()?.modules.get(&module).ok_or(Error::InvalidHandle)?;
        let addresses = module.variables.get(&name).ok_or(Error::NotFound)?;
        if let Some(address) = address {
            address.write(addresses.start);
        }
        if let Some(len) = len {
            len.write((addresses.end - addresses.start) as usize);
        }
        Ok(())
    }

    fn cuFuncGetAttribute(driver, value: Output<i32>, attribute: u32, function: Handle) {
        let device = driver.current()?;
        put(value, device.context.function(function)?.attribute(attribute, device.model)?)
    }

    fn cuFuncSetAttribute(driver, function: Handle, attribute: u32, value: i32) {
        let device = driver.current()?;
        device.context.function(function)?.set_attribute(attribute, value, device.model)
    }

    fn cuFuncSetCacheConfig(driver, function: Handle, _preference: u32) {
        driver.context()?.function(function).map(drop)
    }

    fn cuLaunchKernel(
        driver,
        function: Handle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        dynamic_shared_bytes: u32,
        stream: Handle,
        arguments: *const *const u8,
        extra: *const c_void,
    ) {
        let kernel = &driver.context()?.function(function)?.kernel;
        if !extra.is_null() {
            return Err(Error::NotSupported);
        }
        if arguments.is_null() && !kernel.parameters.is_empty() {
            return Err(Error::InvalidValue);
        }
        let mut parameters = vec![0; kernel.parameter_bytes()];
        for (index, bytes) in kernel.parameters.iter().enumerate() {
            let parameter = &mut parameters[bytes.clone()];
            // SAFETY: the caller gives a pointer for each of the kernel's parameters, to a value of its size.
            unsafe { arguments.add(index).read().copy_to_nonoverlapping(parameter.as_mut_ptr(), parameter.len()) };
        }
        let shape = Shape { grid: [grid_x, grid_y, grid_z], block: [block_x, block_y, block_z], dynamic_shared_bytes };
        driver.launch(function, shape, stream, &parameters)
    }
}

/// # Safety
/// `pointer` must be null, or point to bytes that end with a zero.
unsafe fn text_at(pointer: *const c_char) -> Result<String, Error> {
    if pointer.is_null() {
        return Err(Error::InvalidValue);
    }
    // SAFETY: it is not null, and the caller promises the rest.
    Ok(unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned())
}
