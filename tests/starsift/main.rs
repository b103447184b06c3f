//! Tests through the binary and the library's public interface, in one program so that it links once.

mod agreement;
mod batches;
mod cuda;
mod detectors;
mod recordings;
mod reports;
mod results;
mod screens;
#[cfg(target_os = "linux")]
mod standin;
mod support;
mod synth;
#[cfg(target_os = "linux")]
mod worker;
