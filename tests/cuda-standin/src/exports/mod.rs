//! The driver's C entry points. Each trusts its pointers as far as NVIDIA's documentation lets the real driver.

use std::sync::{LazyLock, Mutex, PoisonError};

use crate::driver::Driver;
use crate::error::Error;
use crate::settings::Settings;

/// Defines entry points. Each body has the locked driver and gives a `Result<(), Error>`.
macro_rules! entry_points {
    ($(fn $name:ident($driver:pat $(, $argument:ident: $kind:ty)* $(,)?) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $kind),*) -> u32 {
            $crate::exports::call(stringify!($name), |$driver| $body)
        }
    )*};
}

mod cufft;
mod devices;
mod kernels;
mod memory;
mod streams;

/// Where a call leaves a result. It has the layout of a pointer that may be null.
type Output<'a, T> = Option<&'a mut std::mem::MaybeUninit<T>>;

fn put<T>(output: Output<T>, value: T) -> Result<(), Error> {
    output.ok_or(Error::InvalidValue)?.write(value);
    Ok(())
}

fn call(name: &str, body: impl FnOnce(&mut Driver) -> Result<(), Error>) -> u32 {
    static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| Mutex::new(Driver::new(Settings::from_environment())));
    let mut driver = DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
    let result = body(&mut driver).map_or_else(|error| error as u32, |()| 0);
    driver.log_call(name, result);
    result
}
