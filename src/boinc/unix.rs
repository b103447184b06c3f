//! What the protocol needs of a Unix system.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;
use std::sync::atomic::AtomicU8;
use std::time::Duration;

use memmap2::MmapRaw;
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use rustix::time::{ClockId, clock_gettime};

use super::InitData;
use super::connection::MEMORY_BYTES;

/// The memory shared with the client.
pub(super) enum SharedMemory {
    /// From `<api_version>` 6.0 on.
    File(MmapRaw),
    /// The address of a System V segment.
    Segment(usize),
}

impl SharedMemory {
    pub(super) fn attach(folder: &Path, init_data: &InitData) -> io::Result<Self> {
        match init_data.shm_key {
            0 => Err(io::Error::other("init_data.xml names no shared memory")),
            -1 => {
                let file = OpenOptions::new().read(true).write(true).open(folder.join("boinc_mmap_file"))?;
                let map = Some(MmapRaw::map_raw(&file)?).filter(|map| map.len() >= MEMORY_BYTES);
                map.map(Self::File).ok_or_else(|| io::Error::other("boinc_mmap_file is too short"))
            }
            key => {
                // SAFETY: this call takes no pointer. It fails unless the segment exists and is at least this large.
                let id = unsafe { libc::shmget(key, MEMORY_BYTES, 0) };
                if id < 0 {
                    return Err(io::Error::last_os_error());
                }
                // SAFETY: given no address, the kernel picks one that is free.
                match unsafe { libc::shmat(id, std::ptr::null(), 0) } as usize {
                    usize::MAX => Err(io::Error::last_os_error()),
                    address => Ok(Self::Segment(address)),
                }
            }
        }
    }

    pub(super) fn bytes(&self) -> &[AtomicU8] {
        let start = match self {
            Self::File(map) => map.as_ptr().cast(),
            Self::Segment(address) => *address as *const AtomicU8,
        };
        // SAFETY: `attach` checked the length, the memory stays mapped while `self` lives, and atomics allow the
        // client to write to it meanwhile.
        unsafe { std::slice::from_raw_parts(start, MEMORY_BYTES) }
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        if let Self::Segment(address) = *self {
            // SAFETY: `shmat` gave this address, and no borrow of its bytes outlives `self`.
            unsafe { libc::shmdt(address as *const libc::c_void) };
        }
    }
}

/// Opens and locks a file, or gives `None` where another process holds it. The lock is the POSIX kind, as libboinc's
/// is: on Linux, `File::lock` and it do not see each other.
pub(super) fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = OpenOptions::new().append(true).create(true).open(path)?;
    match fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
        Ok(()) => Ok(Some(file)),
        Err(Errno::ACCESS | Errno::AGAIN) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

pub(super) fn is_alive(pid: u32) -> bool {
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) != Err(Errno::SRCH))
}

/// The CPU time of all this process's threads.
pub(super) fn cpu_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

/// Sends standard error to `stderr.txt` in the slot. On Unix the client has done so already.
pub fn log_to_slot(_folder: &Path) -> io::Result<()> {
    Ok(())
}
