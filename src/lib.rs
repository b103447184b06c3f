//! The SETI@home v8 search, on CUDA and on the CPU's vector units.

pub mod atomic_file;
pub mod boinc;
pub mod detect;
pub mod plan;
pub mod report;
pub mod result;
pub mod screen;
pub mod search;
pub mod synth;
pub mod work_unit;
pub mod xml;
