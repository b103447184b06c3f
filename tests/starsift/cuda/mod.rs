//! The CUDA back end, on the stand-in driver. The ignored tests are slow; `.ci/kernels` runs them.
#![cfg(target_os = "linux")]
