//! Instructions through which threads exchange values: shuffles, votes and barriers.

use super::paths::Path;
use super::shadow::Clock;
use super::warp::Warp;
use crate::error::{Checked, Error, Fault};
use crate::ptx::{Action, Collective, Kernel, Operands, Shuffle, Vote};
use crate::simd::{LANES, Mask, Row, first_lane, mask_where};

/// Runs an instruction whose members have all arrived. They may be several groups, each with a mask of its own.
#[inline(always)]
pub fn perform(
    collective: Collective,
    warp: &mut Warp,
    operands: &Operands,
    arrived: Mask,
    clock: &mut Clock,
) -> Checked {
    let input = |index: usize| &warp.rows[operands.inputs[index].low as usize];
    let members = *input(0);
    if arrived & mask_where(|lane| members[lane] >> lane & 1 == 0) != 0 {
        return Err(Fault::new(Error::LaunchFailed, "a lane is missing from its own mask"));
    }
    match collective {
        Collective::Shuffle(shuffle) => {
            let (values, distances, bounds) = (input(1), input(2), input(3));
            let sources = Row::from_fn(
                #[inline(always)]
                |lane| source_lane(shuffle, lane as u32, distances[lane], bounds[lane]),
            );
            let in_range = Row::from_fn(|lane| (sources[lane] != OUT_OF_RANGE).into());
            let sources = Row::from_fn(|lane| if in_range[lane] != 0 { sources[lane] } else { lane as u32 });
            let shuffled = Row::from_fn(|lane| values[sources[lane] as usize % LANES]);
            warp.rows[operands.outputs[0].low as usize].assign(&shuffled, arrived);
            warp.rows[operands.outputs[1].low as usize].assign(&in_range, arrived);
        }
        Collective::Vote(vote) => {
            let predicate = input(1);
            let ayes = mask_where(|lane| predicate[lane] != 0);
            let results = Row::from_fn(|lane| {
                let voters = members[lane] & arrived;
                match vote {
                    Vote::Ballot => ayes & voters,
                    _ => tally(vote, (ayes & voters).count_ones(), voters.count_ones()),
                }
            });
            warp.rows[operands.outputs[0].low as usize].assign(&results, arrived);
        }
        Collective::Synchronise => {
            let mut remaining = arrived;
            while remaining != 0 {
                let group = members[first_lane(remaining)];
                warp.order.synchronise(group, clock);
                remaining &= !group;
            }
        }
    }
    Ok(())
}

const OUT_OF_RANGE: u32 = u32::MAX;

#[inline(always)]
fn source_lane(shuffle: Shuffle, lane: u32, distance: u32, bounds: u32) -> u32 {
    let (distance, segment) = (distance & 31, bounds >> 8 & 31);
    let limit = lane & segment | bounds & 31 & !segment;
    let source = match shuffle {
        Shuffle::Up => return if lane >= limit + distance { lane - distance } else { OUT_OF_RANGE },
        Shuffle::Down => lane + distance,
        Shuffle::Butterfly => lane ^ distance,
        Shuffle::Index => lane & segment | distance & !segment,
    };
    if source <= limit { source } else { OUT_OF_RANGE }
}

#[inline(always)]
fn tally(vote: Vote, ayes: u32, voters: u32) -> u32 {
    match vote {
        Vote::All => (ayes == voters).into(),
        Vote::Any => (ayes != 0).into(),
        Vote::Uniform => (ayes == 0 || ayes == voters).into(),
        Vote::Count | Vote::Ballot => ayes,
    }
}

/// Lets the warps that wait at the block's barrier go on, with the result of its vote if it has one.
pub fn release_barrier(kernel: &Kernel, warps: &mut [Warp]) {
    let (mut ayes, mut voters) = (0, 0);
    for warp in warps.iter() {
        let Some(path) = warp.at_barrier else { continue };
        let instruction = &kernel.instructions[path.position];
        if let Action::Barrier(Some(_)) = instruction.action {
            let predicate = &warp.rows[instruction.operands.inputs[0].low as usize];
            ayes += (path.lanes & mask_where(|lane| predicate[lane] != 0)).count_ones();
            voters += path.lanes.count_ones();
        }
    }
    for warp in warps {
        let Some(path) = warp.at_barrier.take() else { continue };
        let instruction = &kernel.instructions[path.position];
        if let Action::Barrier(Some(vote)) = instruction.action {
            let result = Row([tally(vote, ayes, voters); LANES]);
            warp.rows[instruction.operands.outputs[0].low as usize].assign(&result, path.lanes);
        }
        warp.runnable.add(Path { position: path.position + 1, ..path });
    }
}
