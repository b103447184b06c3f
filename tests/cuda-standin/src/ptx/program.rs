//! Decoded kernels.
//!
//! Every operand is a pair of rows in the warp's register file: constants and special registers have rows too.

use super::Type;
use crate::alu::{Atomic, Operation};

/// The rows that every kernel has.
pub mod fixed {
    /// Always zero: the high half of a narrow input.
    pub const ZERO: u32 = 0;
    /// Never read: the high half of a narrow output.
    pub const SINK: u32 = 1;
    pub const CARRY: u32 = 2;
    /// The row of the first of `SPECIAL_NAMES`; the others follow in order.
    pub const SPECIAL: u32 = 3;
    #[rustfmt::skip]
    pub const SPECIAL_NAMES: [&str; 20] = [
        "%ctaid.x", "%ctaid.y", "%ctaid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z",
        "%tid.x", "%tid.y", "%tid.z", "%ntid.x", "%ntid.y", "%ntid.z", "%laneid", "%warpid",
        "%lanemask_eq", "%lanemask_lt", "%lanemask_le", "%lanemask_gt", "%lanemask_ge", "%dynamic_smem_size",
    ];
    pub const COUNT: u32 = SPECIAL + SPECIAL_NAMES.len() as u32;
}

/// Where memory lies. Regions are far apart, so that an overrun of one never lands in another.
pub mod layout {
    /// The high half of a generic address in shared memory.
    pub const SHARED_WINDOW: u32 = 1;
    /// The high half of a generic address in local memory.
    pub const LOCAL_WINDOW: u32 = 2;
    /// The high half of the first global allocation's address; each later one has the next.
    pub const FIRST_ALLOCATION: u32 = 16;
    /// Shared array `n` starts at `(n + 1) << SHARED_ARRAY_SHIFT`. Array 0 is the dynamic one.
    pub const SHARED_ARRAY_SHIFT: u32 = 24;
}

/// The rows that hold an operand's low and high 32 bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slot {
    pub low: u32,
    pub high: u32,
}

impl Slot {
    pub const ZERO: Self = Self { low: fixed::ZERO, high: fixed::ZERO };
    pub const SINK: Self = Self { low: fixed::SINK, high: fixed::SINK };
}

#[derive(Clone, Copy)]
pub struct Operands {
    pub inputs: [Slot; 5],
    pub outputs: [Slot; 4],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic,
    Global,
    Constant,
    Shared,
    Local,
    Parameter,
}

pub enum Direction {
    Load { volatile: bool },
    Store,
    Atomic(Atomic),
}

/// A memory instruction. The first input is the address, and any others are the values to store.
pub struct Access {
    pub direction: Direction,
    pub space: Space,
    pub element: Type,
    pub elements: usize,
    pub offset: u64,
}

impl Access {
    /// The bytes that each thread moves.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.element.bytes() * self.elements
    }
}

#[derive(Clone, Copy)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

/// A way to combine the predicates of many threads.
#[derive(Clone, Copy)]
pub enum Vote {
    All,
    Any,
    Uniform,
    Ballot,
    Count,
}

/// An instruction that the lanes named by its first input run together.
#[derive(Clone, Copy)]
pub enum Collective {
    Shuffle(Shuffle),
    Vote(Vote),
    Synchronise,
}

pub enum Action {
    Compute(Operation),
    Access(Box<Access>),
    Branch(usize),
    Collective(Collective),
    /// A barrier for the block, which may combine the predicates in its first input.
    Barrier(Option<Vote>),
    ActiveMask,
    /// Memory is always coherent here, so a fence has nothing to do.
    Fence,
    Trap,
    Exit,
}

#[derive(Clone, Copy)]
pub struct Guard {
    pub row: u32,
    pub negated: bool,
}

pub struct Instruction {
    pub action: Action,
    pub guard: Option<Guard>,
    pub operands: Operands,
    pub line: u32,
    /// False for the later steps of a PTX instruction that was decoded into several.
    pub counted: bool,
    pub double_precision: bool,
}

#[derive(Default)]
pub struct Kernel {
    pub name: String,
    /// Each parameter's bytes within the block of parameters.
    pub parameters: Vec<std::ops::Range<usize>>,
    pub instructions: Vec<Instruction>,
    pub rows: usize,
    /// Each constant's row and value.
    pub constants: Vec<(u32, u32)>,
    /// The size of each static shared array.
    pub shared_arrays: Vec<usize>,
    pub local_bytes: usize,
    pub max_threads: Option<u32>,
    pub required_block: Option<[u32; 3]>,
}

impl Kernel {
    pub fn static_shared_bytes(&self) -> usize {
        self.shared_arrays.iter().sum()
    }

    pub fn parameter_bytes(&self) -> usize {
        self.parameters.last().map_or(0, |last| last.end)
    }
}
