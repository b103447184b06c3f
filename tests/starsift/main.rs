//! Tests through the binary and the library's public interface, in one program so that it links once.

mod agreement;
mod batches;
mod results;
mod stock;
mod support;
#[cfg(target_os = "linux")]
mod worker;
