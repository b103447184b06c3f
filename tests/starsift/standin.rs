//! Running on the stand-in driver. Its settings are listed at the top of `tests/cuda-standin/src/lib.rs`.

use std::env;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::support::{starsift, succeed};

/// The stand-in, installed as `libcuda.so` in a folder that lasts as long as this does.
pub struct StandIn(TempDir);

impl StandIn {
    pub fn install() -> Self {
        let folder = tempfile::tempdir().unwrap();
        cuda_standin::install(folder.path()).unwrap();
        Self(folder)
    }

    /// The binary on the stand-in, to be run in `folder`. Plant a fault with `.env("CUDA_STANDIN_...", ...)`.
    pub fn starsift(&self, folder: impl AsRef<Path>) -> Command {
        let mut command = starsift(folder);
        command.env("LD_LIBRARY_PATH", self.0.path());
        command
    }
}

/// Runs `body` in a copy of the calling test whose driver is the stand-in, with these settings. A test that calls
/// this several times runs, in each copy, only the body whose settings the copy has.
pub fn with_standin(settings: &[(&str, &str)], body: impl FnOnce()) {
    const MARK: &str = "STARSIFT_TEST_SETTINGS";
    let mark = format!("{settings:?}");
    match env::var(MARK) {
        Ok(chosen) if chosen == mark => body(),
        Ok(_) => {}
        Err(_) => {
            let (standin, test) = (StandIn::install(), std::thread::current().name().unwrap().to_owned());
            let mut copy = Command::new(env::current_exe().unwrap());
            copy.args([&test, "--exact", "--include-ignored", "--nocapture"]);
            copy.env(MARK, mark).env("LD_LIBRARY_PATH", standin.0.path());
            copy.envs(settings.iter().map(|(name, value)| (format!("CUDA_STANDIN_{name}"), value)));
            let output = succeed(&mut copy);
            assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{test} did not run");
            eprint!("{}", String::from_utf8_lossy(&output.stderr));
        }
    }
}
