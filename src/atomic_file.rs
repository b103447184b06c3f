//! Writes a file so that, whenever the process or the machine dies, it holds either all its old bytes or all its new.
//!
//! The bytes go to a partial file beside the target, which is synced and then renamed onto it. A target's partial
//! file always has the same name, so the next write clears away what a killed one left.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;
use twox_hash::XxHash3_128;

/// The longest chain of symlinks that is followed, as on Linux.
const MAX_LINKS: usize = 40;

/// Why a file could not be written. What it held before is untouched.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("cannot create {}: {cause}; check its folder and its permissions", path.display())]
    Create { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}; check that the disk has room", path.display())]
    Write { path: PathBuf, cause: io::Error },
}

impl WriteError {
    /// What the system said.
    pub fn kind(&self) -> ErrorKind {
        let (Self::Create { cause, .. } | Self::Write { cause, .. }) = self;
        cause.kind()
    }
}

/// Replaces the file at `path`, or the one that a symlink there names. A [stream](is_stream) is simply written to.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), WriteError> {
    let create = |cause| WriteError::Create { path: path.to_owned(), cause };
    let written = match Target::of(path).map_err(create)? {
        Target::Stream => OpenOptions::new().append(true).open(path).map_err(create)?.write_all(bytes.as_ref()),
        Target::File(target) => Partial::beside(target).map_err(create)?.commit(bytes.as_ref()),
    };
    written.map_err(|cause| WriteError::Write { path: path.to_owned(), cause })
}

/// Finds out, before long work, whether [`write()`] could create this file. It leaves the file as it is.
pub fn check_writable(path: &Path) -> Result<(), WriteError> {
    let checked = Target::of(path).and_then(|target| match target {
        Target::Stream => Ok(()),
        Target::File(target) => Partial::beside(target).map(drop),
    });
    checked.map_err(|cause| WriteError::Create { path: path.to_owned(), cause })
}

/// Whether `path` is a pipe, a device or an open descriptor such as `/dev/stdout`, which no rename may replace.
pub fn is_stream(path: &Path) -> bool {
    matches!(Target::of(path), Ok(Target::Stream))
}

enum Target {
    Stream,
    /// A plain file, or the name for one.
    File(PathBuf),
}

impl Target {
    /// Follows symlinks by hand, since the last may dangle.
    fn of(path: &Path) -> io::Result<Self> {
        if path.to_string_lossy().ends_with(std::path::is_separator) {
            return Err(ErrorKind::IsADirectory.into());
        }
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            if path.starts_with("/dev/fd") || path.starts_with("/proc/self/fd") {
                return Ok(Self::Stream);
            }
            match fs::symlink_metadata(&path) {
                Ok(found) if found.is_symlink() => path = path.with_file_name(fs::read_link(&path)?),
                Ok(found) if found.is_dir() => return Err(ErrorKind::IsADirectory.into()),
                Ok(found) if !found.is_file() => return Ok(Self::Stream),
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => return Ok(Self::File(path)),
            }
        }
        Err(io::Error::other("its symlinks form a loop"))
    }
}

/// A partial file that this process alone holds. It is removed unless it is committed.
struct Partial {
    file: File,
    path: PathBuf,
    target: PathBuf,
}

impl Partial {
    fn beside(target: PathBuf) -> io::Result<Self> {
        // A rename needs no right to the file itself, so ask for that right: a read-only file is meant to be kept.
        let permissions = match OpenOptions::new().write(true).open(&target) {
            Ok(old) => Some(old.metadata()?.permissions()),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let path = partial_path(&target);
        let partial = Self { file: claim(&path)?, path, target };
        if let Some(permissions) = permissions {
            // File systems that keep no permissions refuse this.
            let _ = partial.file.set_permissions(permissions);
        }
        Ok(partial)
    }

    fn commit(mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)?;
        self.file.sync_all()?;
        fs::rename(&self.path, &self.target)?;
        // This makes the rename itself last through a power cut. Not every system can sync a folder.
        let _ = File::open(self.target.with_file_name(".")).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

impl Drop for Partial {
    fn drop(&mut self) {
        if is_at(&self.file, &self.path) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// The name is a hash, so that it is legal however long the target's is.
fn partial_path(target: &Path) -> PathBuf {
    let hash = XxHash3_128::oneshot(target.file_name().unwrap_or_default().as_encoded_bytes());
    target.with_file_name(format!(".starsift-{:016x}.partial", hash as u64))
}

/// Creates and locks the partial file. One that is there already belongs to a live writer, which is waited for, or
/// was left by a dead one.
fn claim(path: &Path) -> io::Result<File> {
    loop {
        let (file, fresh) = match File::create_new(path) {
            Ok(file) => (file, true),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => match File::open(path) {
                Ok(file) => (file, false),
                Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => continue,
                Err(error) => return Err(error),
            },
            Err(error) => return Err(error),
        };
        // Some network file systems have no locks. There, only two writers of one file at one instant go unguarded.
        let _ = file.lock();
        match (is_at(&file, path), fresh) {
            (true, true) => return Ok(file),
            (true, false) => fs::remove_file(path)?,
            (false, _) => {}
        }
    }
}

/// Whether an open file still goes by this name.
fn is_at(file: &File, path: &Path) -> bool {
    let handles = file.try_clone().and_then(Handle::from_file).and_then(|open| Ok((open, Handle::from_path(path)?)));
    handles.is_ok_and(|(open, named)| open == named)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count_files(folder: &Path) -> usize {
        fs::read_dir(folder).unwrap().count()
    }

    #[test]
    fn clears_away_what_a_killed_write_left() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("n".repeat(255));
        fs::write(partial_path(&path), "half of an older, longer").unwrap();
        write(&path, "new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(count_files(folder.path()), 1);
    }

    #[test]
    fn a_check_leaves_nothing_and_finds_what_cannot_be_written() {
        let folder = tempfile::tempdir().unwrap();
        check_writable(&folder.path().join("new")).unwrap();
        assert_eq!(count_files(folder.path()), 0);
        assert_eq!(check_writable(&folder.path().join("no/such")).unwrap_err().kind(), ErrorKind::NotFound);
        assert_eq!(check_writable(folder.path()).unwrap_err().kind(), ErrorKind::IsADirectory);
    }

    #[test]
    fn rival_writers_never_mix_their_bytes() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("file");
        std::thread::scope(|scope| {
            for writer in 1..=4 {
                scope.spawn(move || {
                    for _ in 0..10 {
                        write(path, vec![writer; 10_000 * usize::from(writer)]).unwrap();
                        let read = fs::read(path).unwrap();
                        assert_eq!(read, vec![read[0]; 10_000 * usize::from(read[0])]);
                    }
                });
            }
        });
        assert_eq!(count_files(folder.path()), 1);
    }

    #[cfg(unix)]
    #[test]
    fn keeps_symlinks_permissions_and_devices() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let [link, target, plain] = ["link", "target", "plain"].map(|name| folder.path().join(name));
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        symlink("target", &link).unwrap();
        fs::write(&plain, "").unwrap();
        write(&link, "first").unwrap();
        assert_eq!(mode(&target), mode(&plain));

        fs::set_permissions(&target, fs::Permissions::from_mode(0o600)).unwrap();
        write(&link, "second").unwrap();
        assert!(link.is_symlink());
        assert_eq!((fs::read(&target).unwrap(), mode(&target)), (b"second".to_vec(), 0o600));
        assert!(is_stream(Path::new("/dev/null")) && is_stream(Path::new("/dev/stdout")) && !is_stream(&link));
    }
}
