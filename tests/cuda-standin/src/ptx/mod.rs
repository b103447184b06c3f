//! Turning PTX text into instructions that are ready to run.

mod body;
mod decode;
mod lexer;
mod module;
mod opcode;
mod program;
mod rows;

pub use module::Module;
pub use opcode::{Opcode, Type};
pub use program::*;

/// A value, or why the PTX was refused.
type Parsed<T = ()> = Result<T, String>;
