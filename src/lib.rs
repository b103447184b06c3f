//! The SETI@home v8 search, on CUDA and on the CPU's vector units.

pub mod xml;
