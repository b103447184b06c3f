//! The built library, driven through cudarc as the product drives it.

mod faults;
mod harness;
mod instructions;
mod settings;
