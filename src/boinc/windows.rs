//! What the protocol needs of Windows.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, IntoRawHandle, OwnedHandle};
use std::path::Path;
use std::sync::atomic::AtomicU8;
use std::time::Duration;

use windows_sys::Win32::Foundation::{
    ERROR_INVALID_PARAMETER, ERROR_SHARING_VIOLATION, FILETIME, HANDLE, WAIT_OBJECT_0,
};
use windows_sys::Win32::System::Console::{STD_ERROR_HANDLE, SetStdHandle};
use windows_sys::Win32::System::Memory::{
    FILE_MAP_WRITE, MEMORY_MAPPED_VIEW_ADDRESS, MapViewOfFile, OpenFileMappingW, UnmapViewOfFile,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetProcessTimes, OpenProcess, PROCESS_SYNCHRONIZE, WaitForSingleObject,
};

use super::InitData;
use super::connection::MEMORY_BYTES;

/// The address of the memory shared with the client.
pub(super) struct SharedMemory(usize);

/// Takes the handle that a call has just returned, or that call's error.
///
/// # Safety
///
/// The handle is null, or is open and belongs to nothing else.
unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    // SAFETY: the caller's promise.
    if handle.is_null() { Err(io::Error::last_os_error()) } else { Ok(unsafe { OwnedHandle::from_raw_handle(handle) }) }
}

impl SharedMemory {
    pub(super) fn attach(_folder: &Path, init_data: &InitData) -> io::Result<Self> {
        let open = |prefix: &str| {
            let name: Vec<u16> = format!("{prefix}shm_{}\0", init_data.comm_obj_name).encode_utf16().collect();
            // SAFETY: the name ends in NUL and outlives the call, which returns a new handle or null.
            unsafe { own(OpenFileMappingW(FILE_MAP_WRITE, 0, name.as_ptr())) }
        };
        // A client that runs as a service makes the first kind.
        let mapping = open("Global\\").or_else(|_| open(""))?;
        // SAFETY: the handle is open. The call fails if the mapping is shorter, and the view keeps the mapping alive.
        match unsafe { MapViewOfFile(mapping.as_raw_handle(), FILE_MAP_WRITE, 0, 0, MEMORY_BYTES) }.Value as usize {
            0 => Err(io::Error::last_os_error()),
            address => Ok(Self(address)),
        }
    }

    pub(super) fn bytes(&self) -> &[AtomicU8] {
        // SAFETY: the view is this long and stays mapped while `self` lives, and atomics allow the client to write to
        // it meanwhile.
        unsafe { std::slice::from_raw_parts(self.0 as *const AtomicU8, MEMORY_BYTES) }
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: `MapViewOfFile` gave this address, and no borrow of its bytes outlives `self`.
        unsafe { UnmapViewOfFile(MEMORY_MAPPED_VIEW_ADDRESS { Value: self.0 as *mut _ }) };
    }
}

/// Opens a file with no sharing, or gives `None` where another process holds it.
pub(super) fn try_lock(path: &Path) -> io::Result<Option<File>> {
    match OpenOptions::new().append(true).create(true).share_mode(0).open(path) {
        Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION as i32) => Ok(None),
        file => file.map(Some),
    }
}

pub(super) fn is_alive(pid: u32) -> bool {
    // SAFETY: the call takes no pointer, and returns a new handle or null.
    match unsafe { own(OpenProcess(PROCESS_SYNCHRONIZE, 0, pid)) } {
        // SAFETY: the handle is open.
        Ok(process) => unsafe { WaitForSingleObject(process.as_raw_handle(), 0) != WAIT_OBJECT_0 },
        // Any other error, such as "access denied", means that there is such a process.
        Err(error) => error.raw_os_error() != Some(ERROR_INVALID_PARAMETER as i32),
    }
}

/// The CPU time of all this process's threads.
pub(super) fn cpu_time() -> Duration {
    let [mut created, mut exited, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: a process may always ask about itself, and each pointer is to a live `FILETIME`.
    unsafe { GetProcessTimes(GetCurrentProcess(), &mut created, &mut exited, &mut kernel, &mut user) };
    let ticks = |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    Duration::from_nanos(100 * (ticks(kernel) + ticks(user)))
}

/// Sends standard error to `stderr.txt` in the slot, which on Windows the client leaves to the application.
pub fn log_to_slot(folder: &Path) -> io::Result<()> {
    let log = OpenOptions::new().append(true).create(true).open(folder.join("stderr.txt"))?;
    // SAFETY: the handle is open, and is never closed.
    match unsafe { SetStdHandle(STD_ERROR_HANDLE, log.into_raw_handle()) } {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}
