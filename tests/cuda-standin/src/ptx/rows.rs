//! Packs a kernel's virtual rows into few real ones, so that a warp's registers stay in the processor's cache.
//!
//! nvcc gives nearly every value a register of its own. A value that is made and used within one run of instructions
//! with no branch into or out of it borrows a row for that time. Any other keeps a row to itself.

use super::{Action, Instruction, Kernel, fixed};

#[derive(Clone, Copy)]
struct Usage {
    run: usize,
    last_position: usize,
    temporary: bool,
}

pub fn assign(kernel: &mut Kernel, virtual_rows: usize) {
    let usages = survey(&mut kernel.instructions, virtual_rows);
    let mut real: Vec<_> = (0..virtual_rows as u32).map(|row| (row < fixed::COUNT).then_some(row)).collect();
    let mut count = fixed::COUNT;
    let (mut free, mut finished) = (Vec::new(), Vec::new());
    for (position, instruction) in kernel.instructions.iter_mut().enumerate() {
        visit_rows(instruction, |row, _| {
            let Some(usage) = usages[*row as usize] else { return };
            *row = *real[*row as usize].get_or_insert_with(|| {
                usage.temporary.then(|| free.pop()).flatten().unwrap_or_else(|| {
                    count += 1;
                    count - 1
                })
            });
            if usage.temporary && usage.last_position == position && !finished.contains(row) {
                finished.push(*row);
            }
        });
        free.append(&mut finished);
    }
    kernel.constants = kernel.constants.iter().filter_map(|&(row, value)| Some((real[row as usize]?, value))).collect();
    kernel.rows = count as usize;
}

/// How each row other than the fixed ones is used.
fn survey(instructions: &mut [Instruction], virtual_rows: usize) -> Vec<Option<Usage>> {
    let mut starts_run = vec![false; instructions.len() + 1];
    for (position, instruction) in instructions.iter().enumerate() {
        if let Action::Branch(target) = instruction.action {
            starts_run[target] = true;
            starts_run[position + 1] = true;
        }
    }
    let mut usages = vec![None; virtual_rows];
    let mut run = 0;
    for (position, instruction) in instructions.iter_mut().enumerate() {
        run += usize::from(starts_run[position]);
        let unguarded = instruction.guard.is_none();
        visit_rows(instruction, |&mut row, written| {
            if row >= fixed::COUNT {
                let first = Usage { run, last_position: position, temporary: written && unguarded };
                let usage = usages[row as usize].get_or_insert(first);
                usage.temporary &= usage.run == run;
                usage.last_position = position;
            }
        });
    }
    usages
}

/// Visits the rows that an instruction reads, and then, with `true`, those that it writes.
fn visit_rows(instruction: &mut Instruction, mut visit: impl FnMut(&mut u32, bool)) {
    if let Some(guard) = &mut instruction.guard {
        visit(&mut guard.row, false);
    }
    let operands = &mut instruction.operands;
    for (slots, written) in [(&mut operands.inputs[..], false), (&mut operands.outputs[..], true)] {
        for slot in slots {
            visit(&mut slot.low, written);
            visit(&mut slot.high, written);
        }
    }
}
