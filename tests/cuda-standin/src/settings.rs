//! The settings that the crate's top comment lists.

use std::env;
use std::path::PathBuf;
use std::str::FromStr;

use crate::ptx::Space;

pub struct Settings {
    pub devices: usize,
    pub driver_version: i32,
    pub memory: Option<usize>,
    pub fail_allocation: Option<u64>,
    pub fail_launch: Option<u64>,
    pub fail_after_launch: Option<u64>,
    pub skip: Option<String>,
    pub sample: Option<String>,
    pub corrupt: Option<String>,
    pub corrupt_from: u64,
    pub corruption: Corruption,
    pub checks: bool,
    pub log: Option<PathBuf>,
    pub counters: Option<PathBuf>,
}

/// How a kernel's stores go wrong.
#[derive(Clone, Copy)]
pub struct Corruption {
    pub space: Space,
    pub zero: bool,
    /// Which store of each block has a wrong lane; with `None`, every lane of every store is wrong.
    pub store: Option<u64>,
}

impl Settings {
    /// Panics on a value that it cannot read, since a test would otherwise pass without the fault it meant to plant.
    pub fn from_environment() -> Self {
        Self {
            devices: read("DEVICES").unwrap_or(2),
            driver_version: read("DRIVER_VERSION").unwrap_or(12000),
            memory: read("MEMORY"),
            fail_allocation: read("FAIL_ALLOCATION"),
            fail_launch: read("FAIL_LAUNCH"),
            fail_after_launch: read("FAIL_AFTER_LAUNCH"),
            skip: read("SKIP"),
            sample: read("SAMPLE"),
            corrupt: read("CORRUPT"),
            corrupt_from: read("CORRUPT_FROM").unwrap_or(1),
            corruption: Corruption {
                space: choose("CORRUPT_SPACE", [("global", Space::Global), ("shared", Space::Shared)]),
                zero: choose("CORRUPT_WITH", [("high", false), ("zero", true)]),
                store: match read::<String>("CORRUPT_STORE").as_deref() {
                    Some("all") => None,
                    _ => read("CORRUPT_STORE").or(Some(1)),
                },
            },
            checks: choose("CHECKS", [("on", true), ("off", false)]),
            log: read("LOG"),
            counters: read("COUNTERS"),
        }
    }
}

fn read<T: FromStr>(name: &str) -> Option<T> {
    let text = env::var(format!("CUDA_STANDIN_{name}")).ok().filter(|text| !text.is_empty())?;
    Some(text.parse().unwrap_or_else(|_| panic!("CUDA_STANDIN_{name} cannot be `{text}`")))
}

/// Reads a setting with two choices, of which the first is the default.
fn choose<T>(name: &str, [default, other]: [(&str, T); 2]) -> T {
    match read::<String>(name) {
        Some(text) if text == other.0 => other.1,
        Some(text) if text != default.0 => panic!("CUDA_STANDIN_{name} must be `{}` or `{}`", default.0, other.0),
        _ => default.1,
    }
}
