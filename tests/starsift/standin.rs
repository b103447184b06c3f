//! Running on the stand-in driver. Its settings are listed at the top of `tests/cuda-standin/src/lib.rs`.

use std::env;
use std::path::Path;
use std::process::Command;

use serde::Serialize;
use serde::de::DeserializeOwned;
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

    /// Offers the stand-in as cuFFT too.
    pub fn with_cufft(self) -> Self {
        std::os::unix::fs::symlink("libcuda.so", self.0.path().join("libcufft.so")).unwrap();
        self
    }

    /// The binary on the stand-in, to be run in `folder`. Plant a fault with `.env("CUDA_STANDIN_...", ...)`.
    pub fn starsift(&self, folder: impl AsRef<Path>) -> Command {
        let mut command = starsift(folder);
        command.env("LD_LIBRARY_PATH", self.0.path());
        command
    }
}

/// Runs `body` in a copy of the calling test whose driver is the stand-in, with these settings, and gives its value.
///
/// The copy ends with `body`. On its way there, calls with other settings do nothing and give the default value.
pub fn with_standin<T: Serialize + DeserializeOwned + Default>(
    settings: &[(&str, &str)],
    body: impl FnOnce() -> T,
) -> T {
    const MARK: &str = "STARSIFT_TEST_SETTINGS";
    let mark = format!("{settings:?}");
    match env::var(MARK) {
        Ok(chosen) if chosen == mark => {
            print!("{MARK}{}", serde_json::to_string(&body()).unwrap());
            std::process::exit(0)
        }
        Ok(_) => T::default(),
        Err(_) => {
            let (standin, test) = (StandIn::install(), std::thread::current().name().unwrap().to_owned());
            let mut copy = Command::new(env::current_exe().unwrap());
            copy.args([&test, "--exact", "--include-ignored", "--nocapture"]);
            copy.env(MARK, mark).env("LD_LIBRARY_PATH", standin.0.path());
            copy.envs(settings.iter().map(|(name, value)| (format!("CUDA_STANDIN_{name}"), value)));
            let output = succeed(&mut copy);
            eprint!("{}", String::from_utf8_lossy(&output.stderr));
            let printed = String::from_utf8_lossy(&output.stdout);
            serde_json::from_str(printed.split_once(MARK).expect("the copy ran the body").1).unwrap()
        }
    }
}
