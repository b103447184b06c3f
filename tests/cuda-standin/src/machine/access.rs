//! Loads, stores and atomics: finding the region, checking the access, and moving the bytes.

use super::Block;
use super::memory::Region;
use super::shadow::{Touch, Viewpoint};
use super::traffic::Footprint;
use super::warp::Warp;
use crate::alu::{self, Atomic};
use crate::counters::Counters;
use crate::error::{Checked, Error, Fault};
use crate::ptx::layout::{LOCAL_WINDOW, SHARED_ARRAY_SHIFT, SHARED_WINDOW};
use crate::ptx::{Access, Direction, Kernel, Operands, Space, Type, fixed};
use crate::settings::Corruption;
use crate::simd::{LANES, Mask, Row, first_lane, lanes, mask_where};

/// The distance between threads' local frames, which keeps each aligned for any access.
pub fn frame_stride(kernel: &Kernel) -> usize {
    kernel.local_bytes.next_multiple_of(16)
}

/// Runs a memory instruction, once for each region that its lanes address.
#[inline(always)]
pub fn perform(block: &mut Block, warp: &mut Warp, access: &Access, operands: &Operands, mut active: Mask) -> Checked {
    let base = operands.inputs[0];
    let (base_low, base_high) = (&warp.rows[base.low as usize], &warp.rows[base.high as usize]);
    let (offset_low, offset_high) = (access.offset as u32, (access.offset >> 32) as u32);
    let low = Row::from_fn(|lane| base_low[lane].wrapping_add(offset_low));
    let high = match access.space {
        Space::Shared => Row([SHARED_WINDOW; LANES]),
        Space::Local => Row([LOCAL_WINDOW; LANES]),
        _ => {
            Row::from_fn(|lane| base_high[lane].wrapping_add(offset_high).wrapping_add((low[lane] < offset_low).into()))
        }
    };
    while active != 0 {
        let first = first_lane(active);
        let space = match (access.space, high[first]) {
            (Space::Generic, SHARED_WINDOW) => Space::Shared,
            (Space::Generic, LOCAL_WINDOW) => Space::Local,
            (Space::Generic, _) => Space::Global,
            (space, _) => space,
        };
        let array_bits = if space == Space::Shared { u32::MAX << SHARED_ARRAY_SHIFT } else { 0 };
        let (window, array) = (high[first], low[first] & array_bits);
        let group = active & mask_where(|lane| (high[lane] == window) & (low[lane] & array_bits == array));
        let target = Target { space, start: u64::from(window) << 32 | u64::from(array) };
        target.perform(block, warp, access, operands, &Row::from_fn(|lane| low[lane] & !array_bits), group)?;
        active &= !group;
    }
    Ok(())
}

/// The region that some lanes address.
#[derive(Clone, Copy)]
struct Target {
    space: Space,
    start: u64,
}

impl Target {
    #[inline(always)]
    fn perform(
        self,
        block: &mut Block,
        warp: &mut Warp,
        access: &Access,
        operands: &Operands,
        offsets: &Row,
        active: Mask,
    ) -> Checked {
        let (width, first_thread) = (access.width(), warp.index * LANES);
        let blame =
            |error, lane: usize, reason: &str| self.fault(error, access, first_thread + lane, offsets[lane], reason);
        let window = (self.start >> 32) as u32;
        let region = match self.space {
            Space::Shared => block.shared.get_mut((self.start as u32 >> SHARED_ARRAY_SHIFT).wrapping_sub(1) as usize),
            Space::Local => Some(&mut block.local),
            Space::Parameter => (window == 0).then_some(&mut block.parameters),
            _ => block.global.region(window),
        };
        let Some(region) = region else {
            return Err(blame(Error::IllegalAddress, first_lane(active), "out of bounds, where nothing is allocated"));
        };

        let len = if self.space == Space::Local { block.kernel.local_bytes } else { region.bytes.len() };
        let first_beyond = (len + 1).saturating_sub(width) as u32;
        let unsound =
            active & mask_where(|lane| (offsets[lane] >= first_beyond) | (offsets[lane] & (width as u32 - 1) != 0));
        if unsound != 0 {
            let lane = first_lane(unsound);
            return Err(if offsets[lane] >= first_beyond {
                blame(Error::IllegalAddress, lane, &format!("out of bounds of {len} bytes"))
            } else {
                blame(Error::MisalignedAddress, lane, "misaligned")
            });
        }
        let touch = match access.direction {
            Direction::Load { volatile: false } => Touch::Read,
            Direction::Load { volatile: true } => Touch::VolatileRead,
            Direction::Store => Touch::Write,
            Direction::Atomic(_) => Touch::Update,
        };
        if region.read_only && matches!(touch, Touch::Write | Touch::Update) {
            return Err(blame(Error::IllegalAddress, first_lane(active), "it is read-only"));
        }

        let stride = if self.space == Space::Local { frame_stride(block.kernel) as u32 } else { 0 };
        let placed = Row::from_fn(|lane| offsets[lane].wrapping_add((first_thread + lane) as u32 * stride));
        let footprint = Footprint::new(&placed, active, width);
        if block.options.checks && !region.read_only {
            let view = Viewpoint::new(&block.clock, warp.index, &warp.order, self.space == Space::Global);
            region.shadow.prepare(width, footprint.end);
            if !region.shadow.touch_all(&view, touch, &footprint) {
                for lane in lanes(active) {
                    let start = placed[lane] as usize;
                    let outcome = region.shadow.touch(&view, touch, lane, start..start + width);
                    outcome.map_err(|reason| blame(Error::LaunchFailed, lane, &reason))?;
                }
            }
        }
        if block.options.count_traffic {
            count(&mut block.counters, self.space, touch, &footprint);
        }

        match &access.direction {
            Direction::Load { .. } => load(&region.bytes, &mut warp.rows, access, operands, &footprint),
            Direction::Atomic(combine) => update(&mut region.bytes, &mut warp.rows, combine, operands, &footprint),
            Direction::Store => {
                store(&mut region.bytes, &warp.rows, access, operands, &footprint);
                if let Some(corruption) = block.options.corruption.filter(|corruption| corruption.space == self.space) {
                    block.stores += 1;
                    corrupt(region, corruption, block.stores, access.element, &footprint);
                }
            }
        }
        Ok(())
    }

    #[cold]
    fn fault(self, error: Error, access: &Access, thread: usize, offset: u32, reason: &str) -> Box<Fault> {
        let verb = match access.direction {
            Direction::Load { .. } => "reads",
            Direction::Store => "writes",
            Direction::Atomic(_) => "updates",
        };
        let (width, space) = (access.width(), format!("{:?}", self.space).to_lowercase());
        let place = format!("{space} address {:#x} + {offset}", self.start);
        Fault::new(error, format!("thread {thread} {verb} {width} bytes at {place}: {reason}"))
    }
}

#[inline(always)]
fn count(counters: &mut Counters, space: Space, touch: Touch, footprint: &Footprint) {
    match (space, touch) {
        (Space::Global, Touch::Read | Touch::VolatileRead) => {
            counters.global_load_bytes += footprint.bytes();
            counters.global_load_sectors += footprint.sectors();
        }
        (Space::Global, _) => {
            counters.global_store_bytes += footprint.bytes();
            counters.global_store_sectors += footprint.sectors();
        }
        (Space::Shared, _) => {
            let (passes, fewest) = footprint.bank_passes();
            counters.shared_passes += passes;
            counters.shared_fewest_passes += fewest;
        }
        (Space::Local, _) => counters.local_bytes += footprint.bytes(),
        _ => {}
    }
}

#[inline(always)]
fn load(bytes: &[u8], rows: &mut [Row], access: &Access, operands: &Operands, footprint: &Footprint) {
    let element = access.element;
    for (index, slot) in operands.outputs[..access.elements].iter().enumerate() {
        let bytes = &bytes[index * element.bytes()..];
        let mut low = match element.bytes() {
            1 => gather::<1>(bytes, footprint),
            2 => gather::<2>(bytes, footprint),
            _ => gather::<4>(bytes, footprint),
        };
        if let Type::Signed(bits @ (8 | 16)) = element {
            low = Row::from_fn(|lane| ((low[lane] << (32 - bits)) as i32 >> (32 - bits)) as u32);
        }
        rows[slot.low as usize].assign(&low, footprint.active);
        if slot.high != fixed::SINK {
            let high = match element {
                _ if element.bits() == 64 => gather::<4>(&bytes[4..], footprint),
                Type::Signed(_) => Row::from_fn(|lane| (low[lane] as i32 >> 31) as u32),
                _ => Row::default(),
            };
            rows[slot.high as usize].assign(&high, footprint.active);
        }
    }
}

#[inline(always)]
fn gather<const BYTES: usize>(bytes: &[u8], footprint: &Footprint) -> Row {
    let value = |piece: &[u8; BYTES]| {
        let mut word = [0; 4];
        word[..BYTES].copy_from_slice(piece);
        u32::from_le_bytes(word)
    };
    let pieces = bytes.as_chunks::<BYTES>().0;
    let offsets = &footprint.offsets;
    if footprint.is_consecutive && footprint.width == BYTES {
        let pieces = &pieces[offsets[0] as usize / BYTES..][..LANES];
        Row::from_fn(|lane| value(&pieces[lane]))
    } else if mask_where(|lane| offsets[lane] != offsets[0]) == 0 {
        Row([value(&pieces[offsets[0] as usize / BYTES]); LANES])
    } else {
        Row::from_fn(|lane| value(&pieces[offsets[lane] as usize / BYTES]))
    }
}

#[inline(always)]
fn store(bytes: &mut [u8], rows: &[Row], access: &Access, operands: &Operands, footprint: &Footprint) {
    for (index, slot) in operands.inputs[1..=access.elements].iter().enumerate() {
        let (bytes, low) = (&mut bytes[index * access.element.bytes()..], &rows[slot.low as usize]);
        match access.element.bytes() {
            1 => scatter::<1>(bytes, low, footprint),
            2 => scatter::<2>(bytes, low, footprint),
            _ => scatter::<4>(bytes, low, footprint),
        }
        if access.element.bits() == 64 {
            scatter::<4>(&mut bytes[4..], &rows[slot.high as usize], footprint);
        }
    }
}

#[inline(always)]
fn scatter<const BYTES: usize>(bytes: &mut [u8], values: &Row, footprint: &Footprint) {
    let pieces = bytes.as_chunks_mut::<BYTES>().0;
    if footprint.is_consecutive && footprint.width == BYTES {
        for (piece, value) in pieces[footprint.offsets[0] as usize / BYTES..][..LANES].iter_mut().zip(values.0) {
            piece.copy_from_slice(&value.to_le_bytes()[..BYTES]);
        }
    } else {
        for lane in lanes(footprint.active) {
            pieces[footprint.offsets[lane] as usize / BYTES].copy_from_slice(&values[lane].to_le_bytes()[..BYTES]);
        }
    }
}

fn update(bytes: &mut [u8], rows: &mut [Row], combine: &Atomic, operands: &Operands, footprint: &Footprint) {
    for lane in lanes(footprint.active) {
        let place = &mut bytes[footprint.offsets[lane] as usize..][..footprint.width];
        let old = place.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        let new = combine(old, alu::read(rows, operands.inputs[1], lane), alu::read(rows, operands.inputs[2], lane));
        place.copy_from_slice(&new.to_le_bytes()[..footprint.width]);
        alu::write(rows, operands.outputs[0], lane, old);
    }
}

/// Spoils what a block's store number `ordinal` has just written, if it is the chosen one.
#[cold]
fn corrupt(region: &mut Region, corruption: Corruption, ordinal: u64, element: Type, footprint: &Footprint) {
    let victims = match corruption.store {
        None => footprint.active,
        Some(chosen) if chosen == ordinal => 1 << first_lane(footprint.active),
        Some(_) => 0,
    };
    // nvcc often moves floats as integers, so the type says little about anything of 32 bits or more.
    let pattern: &[u8] = match element {
        _ if corruption.zero => &[0],
        Type::Float(64) => &1e9f64.to_le_bytes(),
        _ if element.bits() >= 32 => &1e9f32.to_le_bytes(),
        _ => &[u8::MAX],
    };
    for lane in lanes(victims) {
        let place = &mut region.bytes[footprint.offsets[lane] as usize..][..footprint.width];
        place.chunks_mut(pattern.len()).for_each(|piece| piece.copy_from_slice(pattern));
    }
}
