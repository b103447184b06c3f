//! A warp's registers and control flow.

use super::paths::{Path, Paths};
use super::shadow::LaneOrder;
use super::{Block, Shape, access, collective};
use crate::error::{Checked, Error, Fault};
use crate::ptx::{Action, Collective, Instruction, Kernel, fixed};
use crate::simd::{LANES, Mask, Row, first_lane, lanes, mask_where};

pub struct Warp {
    pub index: usize,
    pub rows: Vec<Row>,
    pub order: LaneOrder,
    pub runnable: Paths,
    pub at_barrier: Option<Path>,
    /// Lanes at a collective instruction that others have yet to reach.
    gathering: Paths,
    /// The lanes that are threads of the block.
    present: Mask,
    /// Those that have not exited.
    live: Mask,
}

impl Warp {
    pub fn new(kernel: &Kernel, shape: &Shape, index: usize) -> Self {
        let mut rows = vec![Row::default(); kernel.rows];
        for &(row, value) in &kernel.constants {
            rows[row as usize].fill(value);
        }
        for lane in 0..LANES {
            for (row, value) in rows[fixed::SPECIAL as usize..].iter_mut().zip(special_values(shape, index, lane)) {
                row[lane] = value;
            }
        }
        Self {
            index,
            rows,
            order: LaneOrder::default(),
            runnable: Paths::default(),
            at_barrier: None,
            gathering: Paths::default(),
            present: mask_where(|lane| index * LANES + lane < shape.threads()),
            live: 0,
        }
    }

    pub fn restart(&mut self, block_index: [u32; 3]) {
        for (row, coordinate) in self.rows[fixed::SPECIAL as usize..].iter_mut().zip(block_index) {
            row.fill(coordinate);
        }
        self.live = self.present;
        self.runnable.add(Path { position: 0, lanes: self.present });
    }

    /// Runs until every lane has exited or is at the block's barrier.
    pub fn run(&mut self, block: &mut Block) -> Checked {
        let kernel = block.kernel;
        let locate = |fault: Box<Fault>, position: usize| {
            Fault::new(fault.error, format!("PTX line {}: {}", kernel.instructions[position].line, fault.message))
        };
        loop {
            while let Some(mut path) = self.runnable.take_earliest() {
                let outcome = block.unit.run(
                    #[inline(always)]
                    || self.follow(&mut path, block),
                );
                outcome.map_err(|fault| locate(fault, path.position))?;
            }
            let Some(path) = self.gathering.take_earliest() else { return Ok(()) };
            // The lanes that were awaited may have exited since.
            let instruction = &kernel.instructions[path.position];
            match self.missing_members(instruction, path.lanes) {
                0 => self.runnable.add(path),
                missing => {
                    let message = format!("the mask names lanes {missing:#010x}, which never arrive");
                    return Err(locate(Fault::new(Error::LaunchFailed, message), path.position));
                }
            }
        }
    }

    /// Runs a path until it ends, waits or passes another. After a fault, `path` is at the instruction to blame.
    #[inline(always)]
    fn follow(&mut self, path: &mut Path, block: &mut Block) -> Checked {
        let instructions = &block.kernel.instructions[..];
        let mut give_way_at = self.runnable.earliest_position();
        while path.position < give_way_at && path.lanes != 0 {
            let instruction = &instructions[path.position];
            block.counters.warp_instructions += u64::from(instruction.counted);
            let active = instruction.guard.map_or(path.lanes, |guard| {
                let predicate = &self.rows[guard.row as usize];
                path.lanes & mask_where(|lane| (predicate[lane] == 0) == guard.negated)
            });
            match &instruction.action {
                _ if active == 0 => {}
                Action::Compute(operation) => {
                    block.counters.f64_instructions += u64::from(instruction.double_precision);
                    operation(&mut self.rows, &instruction.operands, active);
                }
                Action::Access(access) => access::perform(block, self, access, &instruction.operands, active)?,
                &Action::Branch(target) if active == path.lanes => {
                    path.position = target;
                    continue;
                }
                &Action::Branch(target) => {
                    path.lanes &= !active;
                    self.runnable.add(Path { position: target, lanes: active });
                    give_way_at = self.runnable.earliest_position();
                }
                &Action::Collective(collective) => {
                    let arrived = active | self.gathering.take_at(path.position);
                    if self.missing_members(instruction, arrived) == 0 {
                        collective::perform(collective, self, &instruction.operands, arrived, &mut block.clock)?;
                        path.lanes |= arrived;
                    } else {
                        self.gathering.add(Path { position: path.position, lanes: arrived });
                        path.lanes &= !active;
                    }
                }
                Action::Barrier(_) => {
                    self.wait_at_barrier(Path { position: path.position, lanes: active })?;
                    path.lanes &= !active;
                }
                Action::ActiveMask => {
                    self.rows[instruction.operands.outputs[0].low as usize].assign(&Row([active; LANES]), active);
                }
                Action::Fence => {}
                Action::Trap => return Err(Fault::new(Error::LaunchFailed, "trap")),
                Action::Exit => {
                    self.live &= !active;
                    path.lanes &= !active;
                }
            }
            path.position += 1;
        }
        self.runnable.add(*path);
        Ok(())
    }

    /// The lanes that a collective instruction still needs. Only a shuffle needs those that have exited.
    #[inline(always)]
    fn missing_members(&self, instruction: &Instruction, arrived: Mask) -> Mask {
        let members = &self.rows[instruction.operands.inputs[0].low as usize];
        let named = if members.iter().fold(true, |same, &mask| same & (mask == members[0])) {
            members[first_lane(arrived)]
        } else {
            lanes(arrived).fold(0, |named, lane| named | members[lane])
        };
        let is_shuffle = matches!(instruction.action, Action::Collective(Collective::Shuffle(_)));
        named & !arrived & if is_shuffle { Mask::MAX } else { self.live }
    }

    fn wait_at_barrier(&mut self, arriving: Path) -> Checked {
        let waiting = self.at_barrier.get_or_insert(arriving);
        if waiting.position != arriving.position {
            return Err(Fault::new(Error::LaunchFailed, "lanes of one warp wait at different barriers"));
        }
        waiting.lanes |= arriving.lanes;
        Ok(())
    }
}

/// A thread's special registers, in the order of `fixed::SPECIAL_NAMES`. The block's index is filled in later.
#[rustfmt::skip]
fn special_values(shape: &Shape, warp: usize, lane: usize) -> [u32; fixed::SPECIAL_NAMES.len()] {
    let (thread, [width, height, depth]) = ((warp * LANES + lane) as u32, shape.block);
    let (own, below) = (1 << lane, (1 << lane) - 1);
    [
        0, 0, 0, shape.grid[0], shape.grid[1], shape.grid[2],
        thread % width, thread / width % height, thread / width / height, width, height, depth, lane as u32, warp as u32,
        own, below, below | own, !(below | own), !below, shape.dynamic_shared_bytes,
    ]
}
