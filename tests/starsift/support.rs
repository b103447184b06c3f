//! What many tests need.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// The binary, to be run in `folder`.
pub fn starsift(folder: impl AsRef<Path>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_starsift"));
    command.current_dir(folder);
    command
}

pub fn testdata(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(name)
}

/// Runs a command that must succeed.
pub fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output
}

/// The result file that `run` writes for a unit, with these flags.
pub fn result_of(unit: &Path, flags: &[&str]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    succeed(starsift(&folder).arg("run").arg(unit).args(["-o", "result.sah"]).args(flags));
    std::fs::read(folder.path().join("result.sah")).unwrap()
}
