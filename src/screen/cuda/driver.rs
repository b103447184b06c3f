//! NVIDIA's driver: finding it, calling it, and sorting its errors.

use std::ffi::{CStr, c_int};
use std::fmt;
use std::sync::Arc;

use cudarc::driver::DriverError;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};

use super::launch::Limits;
use crate::screen::ScreenError;

/// CUDA 12.0, which the PTX was made by.
const OLDEST_DRIVER: c_int = 12000;
/// Maxwell.
const OLDEST_CAPABILITY: usize = 5;

/// Calls the driver, after [`start`] has found it. It must be used in an `unsafe` block.
///
/// cudarc panics at a function that the library lacks, so this looks for the function first.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        $crate::screen::cuda::driver::require(stringify!($function)).and_then(|()| {
            let result = cudarc::driver::sys::$function($($argument),*);
            $crate::screen::cuda::driver::sort(stringify!($function), result)
        })
    };
}
pub(super) use call;

pub fn require(function: &str) -> Result<(), ScreenError> {
    // SAFETY: `start` has found the library, and the symbol is only looked for.
    let found = unsafe { sys::culib().get::<unsafe extern "C" fn()>(function.as_bytes()) };
    found.map(drop).map_err(|_| ScreenError::Unavailable(format!("the NVIDIA driver lacks {function}; update it")))
}

/// Sorts the outcome of a call by whether trying again later might help.
pub fn sort(function: &str, result: CUresult) -> Result<(), ScreenError> {
    use CUresult::*;
    if result == CUDA_SUCCESS {
        return Ok(());
    }
    let error = DriverError(result);
    let meaning = require("cuGetErrorString").ok().and_then(|()| error.error_string().ok());
    let meaning = meaning.map_or("unknown error".into(), CStr::to_string_lossy);
    let what = format!("{function} gave CUDA error {}, {meaning}", result as u32);
    let unavailable = |why: &str| ScreenError::Unavailable(format!("{why} ({what})"));
    Err(match result {
        CUDA_ERROR_OUT_OF_MEMORY => {
            ScreenError::OutOfMemory(format!("the card is out of memory; close what else uses it ({what})"))
        }
        CUDA_ERROR_NO_DEVICE => unavailable("the NVIDIA driver finds no card"),
        CUDA_ERROR_DEVICE_UNAVAILABLE | CUDA_ERROR_CONTEXT_ALREADY_IN_USE => {
            unavailable("the card is reserved for another program")
        }
        CUDA_ERROR_JIT_COMPILER_NOT_FOUND | CUDA_ERROR_UNSUPPORTED_PTX_VERSION | CUDA_ERROR_STUB_LIBRARY => {
            unavailable("the NVIDIA driver is incomplete or too old; install version 525 or later")
        }
        _ if function == "cuInit" || function == "cuDevicePrimaryCtxRetain" || result == CUDA_ERROR_DEINITIALIZED => {
            unavailable("the NVIDIA driver is not ready; if it was just updated, restart the computer")
        }
        _ => ScreenError::Failed(format!("the card failed: {what}")),
    })
}

/// Loads and starts the driver, and counts its devices.
fn start() -> Result<usize, ScreenError> {
    let missing = |why: String| Err(ScreenError::Unavailable(why));
    // SAFETY: this runs the initialisers of NVIDIA's library, which have no preconditions.
    if !unsafe { sys::is_culib_present() } {
        let library = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
        return missing(format!("no NVIDIA driver is installed ({library} was not found)"));
    }
    let (mut version, mut count) = (0, 0);
    // SAFETY: the pointer is to a local.
    unsafe { call!(cuDriverGetVersion(&mut version)) }?;
    if version < OLDEST_DRIVER {
        let version = format!("{}.{}", version / 1000, version % 1000 / 10);
        return missing(format!("the NVIDIA driver serves CUDA {version}, and 12.0 is needed; install 525 or later"));
    }
    // SAFETY: no flags are defined, and the pointer is to a local.
    unsafe { call!(cuInit(0)).and_then(|()| call!(cuDeviceGetCount(&mut count))) }?;
    if count > 0 { Ok(count as usize) } else { missing("the NVIDIA driver finds no card".to_owned()) }
}

/// What the driver says of a card.
#[derive(Debug, Clone)]
pub struct CardInfo {
    /// Its CUDA number.
    pub ordinal: usize,
    pub name: String,
    /// Its compute capability: major and minor.
    pub capability: (usize, usize),
    pub memory_bytes: usize,
    pub(super) limits: Limits,
    device: sys::CUdevice,
}

impl CardInfo {
    /// Every card, usable or not. There is at least one.
    pub fn all() -> Result<Vec<Self>, ScreenError> {
        (0..start()?).map(Self::read).collect()
    }

    /// The card with this CUDA number. No other is touched.
    pub fn numbered(ordinal: usize) -> Result<Self, ScreenError> {
        let count = start()?;
        if ordinal >= count {
            let why = format!("there is no CUDA device {ordinal}: the driver finds {count}, numbered from 0");
            return Err(ScreenError::Unavailable(why));
        }
        Self::read(ordinal)
    }

    fn read(ordinal: usize) -> Result<Self, ScreenError> {
        let (mut device, mut memory_bytes, mut name) = (0, 0, [0u8; 256]);
        // SAFETY: the pointers are to locals, and `name` is longer than the driver is told.
        unsafe {
            call!(cuDeviceGet(&mut device, ordinal as c_int))?;
            call!(cuDeviceTotalMem_v2(&mut memory_bytes, device))?;
            call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int - 1, device))?;
        }
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: the pointer is to a local.
            unsafe { call!(cuDeviceGetAttribute(&mut value, attribute, device)) }.map(|()| value as usize)
        };
        let shared_bytes = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?
            .max(attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?);
        Ok(Self {
            ordinal,
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
            capability: (
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ),
            memory_bytes,
            limits: Limits {
                threads: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
                grid: [
                    attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
                    attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
                ],
                shared_bytes,
                window_bytes: shared_bytes,
            },
            device,
        })
    }
}

impl fmt::Display for CardInfo {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "CUDA device {}: {}", self.ordinal, self.name)
    }
}

/// A handle of the driver's.
#[derive(Debug)]
pub struct Handle<T>(pub *mut T);

// SAFETY: a handle is never dereferenced here, and the driver's calls are thread-safe.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Handle<T> {}

/// A card's primary context. Whatever lives in it holds on to it, so it is released last.
pub struct Context {
    device: sys::CUdevice,
    handle: Handle<sys::CUctx_st>,
}

impl Context {
    pub fn new(card: &CardInfo) -> Result<Arc<Self>, ScreenError> {
        let CardInfo { name, capability: (major, minor), device, .. } = card;
        if *major < OLDEST_CAPABILITY {
            let why = format!("{name} has compute capability {major}.{minor}, and {OLDEST_CAPABILITY}.0 is needed");
            return Err(ScreenError::Unavailable(why));
        }
        let mut handle = std::ptr::null_mut();
        // SAFETY: the device came from the driver, and the pointer is to a local.
        unsafe {
            // Without this flag, every wait spins a core.
            call!(cuDevicePrimaryCtxSetFlags_v2(*device, sys::CUctx_flags::CU_CTX_SCHED_BLOCKING_SYNC as u32))?;
            call!(cuDevicePrimaryCtxRetain(&mut handle, *device))?;
        }
        Ok(Arc::new(Self { device: *device, handle: Handle(handle) }))
    }

    /// Makes this the calling thread's context. A search moves between threads, so each use starts with it.
    pub fn enter(&self) -> Result<(), ScreenError> {
        // SAFETY: the context is retained until `self` is dropped.
        unsafe { call!(cuCtxSetCurrent(self.handle.0)) }
    }

    /// Frees something of this context. If that fails the context is broken, and its release frees everything.
    pub fn free(&self, free: impl FnOnce() -> Result<(), ScreenError>) {
        let _ = self.enter().and_then(|()| free());
    }

    pub fn free_bytes(&self) -> Result<usize, ScreenError> {
        let (mut free, mut total) = (0, 0);
        self.enter()?;
        // SAFETY: the pointers are to locals.
        unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total)) }.map(|()| free)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this undoes the one retain in `new`, and nothing that lives in the context is left.
        let _ = unsafe { call!(cuDevicePrimaryCtxRelease_v2(self.device)) };
    }
}
