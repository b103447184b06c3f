//! Finds races and uninitialised reads, even where the result happens to be right.
//!
//! Each cell of memory remembers a write and a read as a *stamp*: a time and a thread. Time moves on at each launch,
//! block and barrier, so comparing a stamp with those times tells whether anything orders it before the present access.
//!
//! One read is enough to remember. Blocks run one after another, and so do warps between barriers. So if the read on
//! record is unordered with a new read by another warp, it is also unordered with every write that the new one is.
//!
//! A region's cells are as large as its narrowest access so far, which keeps both false alarms and work down.

use std::ops::Range;

use super::traffic::Footprint;
use crate::simd::{LANES, Mask, Row, lanes, mask_where};

/// A time, two flags, and in the low ten bits a thread. Zero means never.
type Stamp = u64;

const LANE_BITS: Stamp = 0x1f;
const WARP_BITS: Stamp = 0x3e0;
/// Other lanes of the same warp made the same access.
const SEVERAL: Stamp = 1 << 10;
const ATOMIC: Stamp = 1 << 11;
const TICK: Stamp = 1 << 12;
/// Before every launch.
const HOST: Stamp = 1;

pub struct Clock {
    now: Stamp,
    launch_start: Stamp,
    block_start: Stamp,
    last_barrier: Stamp,
}

impl Clock {
    pub fn after(time: Stamp) -> Self {
        let now = time + TICK;
        Self { now, launch_start: now, block_start: now, last_barrier: now }
    }

    pub fn tick(&mut self) -> Stamp {
        self.now += TICK;
        self.now
    }

    pub fn start_block(&mut self) {
        self.pass_barrier();
        self.block_start = self.now;
    }

    pub fn pass_barrier(&mut self) {
        self.last_barrier = self.tick();
    }
}

/// What `bar.warp.sync` has ordered within a warp.
#[derive(Default)]
pub struct LaneOrder {
    /// When all lanes last met.
    whole: Stamp,
    /// For each lane, the time before which it has seen each other lane's accesses. Empty until only some lanes meet.
    pairs: Vec<[Stamp; LANES]>,
}

impl LaneOrder {
    pub fn synchronise(&mut self, group: Mask, clock: &mut Clock) {
        let now = clock.tick();
        if group == Mask::MAX {
            self.whole = now;
            return;
        }
        self.pairs.resize(LANES, [0; LANES]);
        let seen = std::array::from_fn(|other| match group >> other & 1 {
            1 => now,
            _ => lanes(group).map(|lane| self.pairs[lane][other]).max().unwrap_or(0),
        });
        for lane in lanes(group) {
            self.pairs[lane] = seen;
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Touch {
    Read,
    /// A read that expects other threads' atomic updates.
    VolatileRead,
    Write,
    Update,
}

/// The accesses that a warp may rely on as finished.
#[derive(Clone, Copy)]
pub struct Viewpoint<'a> {
    /// The stamp of an access by lane 0 now.
    stamp: Stamp,
    /// Stamps before this are from earlier launches or, in a block's own memory, mean nothing.
    horizon: Stamp,
    /// Stamps before this do not initialise a cell.
    first_valid: Stamp,
    block_start: Stamp,
    last_barrier: Stamp,
    warp_met: Stamp,
    pairs: &'a [[Stamp; LANES]],
}

impl<'a> Viewpoint<'a> {
    /// `outlives_block` is true for global memory.
    #[inline(always)]
    pub fn new(clock: &Clock, warp: usize, order: &'a LaneOrder, outlives_block: bool) -> Self {
        let (horizon, first_valid) =
            if outlives_block { (clock.launch_start, HOST) } else { (clock.block_start, clock.block_start) };
        Self {
            stamp: clock.now | (warp * LANES) as Stamp,
            horizon,
            first_valid,
            block_start: clock.block_start,
            last_barrier: clock.last_barrier,
            warp_met: order.whole,
            pairs: &order.pairs,
        }
    }

    /// Whether `earlier` is from an earlier launch, or from this block before its last barrier.
    #[inline(always)]
    fn is_settled(&self, earlier: Stamp) -> bool {
        (earlier < self.horizon) | ((earlier >= self.block_start) & (earlier < self.last_barrier))
    }

    /// Whether `earlier` is from this warp since the last barrier.
    #[inline(always)]
    fn is_recent_here(&self, earlier: Stamp) -> bool {
        (earlier >= self.last_barrier) & ((earlier ^ self.stamp) & WARP_BITS == 0)
    }

    /// Whether `earlier` comes before an access by `lane`, leaving aside meetings of only some lanes. It has no
    /// branches, so that it vectorises.
    #[inline(always)]
    fn plainly_follows(&self, earlier: Stamp, lane: Stamp) -> bool {
        let own = earlier & (SEVERAL | LANE_BITS) == lane;
        self.is_settled(earlier) | (self.is_recent_here(earlier) & (own | (earlier < self.warp_met)))
    }

    #[inline(always)]
    fn follows(&self, earlier: Stamp, lane: usize) -> bool {
        self.plainly_follows(earlier, lane as Stamp)
            || self.is_recent_here(earlier)
                && self.pairs.get(lane).is_some_and(|seen| earlier < seen[(earlier & LANE_BITS) as usize])
    }

    /// The stamp to keep when an access that does not conflict with `earlier` is added to it.
    #[inline(always)]
    fn merge(&self, earlier: Stamp, ordered: bool, new: Stamp) -> Stamp {
        let unordered = if self.is_recent_here(earlier) { new | SEVERAL } else { earlier };
        if ordered { new } else { unordered }
    }

    #[cold]
    fn describe_race(&self, earlier: Stamp, verb: &str) -> String {
        if earlier < self.block_start {
            return format!("a race: another block {verb} it");
        }
        let thread = earlier & (WARP_BITS | LANE_BITS);
        let others = if earlier & SEVERAL == 0 { "" } else { " and others of its warp" };
        format!("a race: thread {thread}{others} {verb} it, with no barrier since")
    }
}

pub struct Shadow {
    len: usize,
    /// A cell is `1 << cell_shift` bytes.
    cell_shift: u32,
    writes: Vec<Stamp>,
    reads: Vec<Stamp>,
    /// The host has written every byte before this one.
    initialised_to: usize,
    /// No byte from this one on has a stamp.
    stamped_to: usize,
}

impl Shadow {
    pub fn new(len: usize) -> Self {
        let cells = len.div_ceil(16);
        Self { len, cell_shift: 4, writes: vec![0; cells], reads: vec![0; cells], initialised_to: 0, stamped_to: 0 }
    }

    /// Records a write by the host.
    pub fn initialise(&mut self, bytes: Range<usize>) {
        if bytes.start <= self.initialised_to {
            self.initialised_to = self.initialised_to.max(bytes.end);
        } else {
            self.prepare(1 << (bytes.start | bytes.end).trailing_zeros(), bytes.end);
            self.writes[bytes.start >> self.cell_shift..bytes.end >> self.cell_shift].fill(HOST);
        }
    }

    /// Makes ready for aligned accesses of `width` bytes that go no further than `end`.
    #[inline(always)]
    pub fn prepare(&mut self, width: usize, end: usize) {
        if width < 1 << self.cell_shift {
            self.split_cells(width.ilog2());
        }
        self.stamped_to = self.stamped_to.max(end);
    }

    #[cold]
    fn split_cells(&mut self, cell_shift: u32) {
        let parts = 1 << (self.cell_shift - cell_shift);
        for stamps in [&mut self.writes, &mut self.reads] {
            let mut finer = vec![0; self.len.div_ceil(1 << cell_shift)];
            for (cells, &stamp) in finer.chunks_mut(parts).zip(&stamps[..self.stamped_to >> self.cell_shift]) {
                if stamp != 0 {
                    cells.fill(stamp);
                }
            }
            *stamps = finer;
        }
        self.cell_shift = cell_shift;
    }

    /// Checks and records one lane's access, or says what is wrong with it.
    pub fn touch(&mut self, view: &Viewpoint, touch: Touch, lane: usize, bytes: Range<usize>) -> Result<(), String> {
        let stamp = view.stamp | lane as Stamp;
        for cell in bytes.start >> self.cell_shift..bytes.end >> self.cell_shift {
            let (write, read) = (self.writes[cell], self.reads[cell]);
            let (after_write, after_read) = (view.follows(write, lane), view.follows(read, lane));
            if touch != Touch::Write && write < view.first_valid && (cell + 1) << self.cell_shift > self.initialised_to
            {
                return Err("it is uninitialised".to_owned());
            }
            let both_atomic = write & ATOMIC != 0 && matches!(touch, Touch::Update | Touch::VolatileRead);
            if !(after_write || both_atomic) {
                return Err(view.describe_race(write, "wrote"));
            }
            match touch {
                Touch::Read => self.reads[cell] = view.merge(read, after_read, stamp),
                Touch::VolatileRead => {}
                _ if !after_read => return Err(view.describe_race(read, "read")),
                Touch::Write => self.writes[cell] = stamp,
                Touch::Update => self.writes[cell] = view.merge(write, after_write, stamp | ATOMIC),
            }
        }
        Ok(())
    }

    /// Records a warp's access if it is plainly sound. Otherwise it changes nothing, and each lane must use `touch`.
    #[inline(always)]
    pub fn touch_all(&mut self, view: &Viewpoint, touch: Touch, footprint: &Footprint) -> bool {
        let reading = touch == Touch::Read;
        if !(reading || touch == Touch::Write) || !view.pairs.is_empty() {
            return false;
        }
        let first_valid = if reading && footprint.end > self.initialised_to { view.first_valid } else { 0 };
        let parts_shift = footprint.width.ilog2() - self.cell_shift;
        if footprint.is_consecutive {
            let cells = footprint.offsets[0] as usize >> self.cell_shift..footprint.end >> self.cell_shift;
            self.touch_consecutive(view, reading, first_valid, cells, parts_shift)
        } else {
            // A part recorded before another fails does no harm: to `touch`, it is the same lane's own access.
            let mut sound = true;
            for part in 0..1 << parts_shift {
                let cells = Row::from_fn(|lane| (footprint.offsets[lane] >> self.cell_shift) + part);
                sound = sound && self.touch_scattered(view, reading, first_valid, &cells, footprint);
            }
            sound
        }
    }

    #[inline(always)]
    fn touch_consecutive(
        &mut self,
        view: &Viewpoint,
        reading: bool,
        first_valid: Stamp,
        cells: Range<usize>,
        parts_shift: u32,
    ) -> bool {
        let writes = self.writes[cells.clone()].as_chunks_mut::<LANES>().0;
        let reads = self.reads[cells].as_chunks_mut::<LANES>().0;
        for (chunk, (writes, reads)) in writes.iter_mut().zip(reads).enumerate() {
            let owner = |index: usize| ((chunk * LANES + index) >> parts_shift) as Stamp;
            match judge(view, reading, first_valid, writes, reads, owner) {
                Some(stamps) => *if reading { reads } else { writes } = stamps,
                None => return false,
            }
        }
        true
    }

    #[inline(always)]
    fn touch_scattered(
        &mut self,
        view: &Viewpoint,
        reading: bool,
        first_valid: Stamp,
        cells: &[u32; LANES],
        footprint: &Footprint,
    ) -> bool {
        let (mut writes, mut reads) = ([0; LANES], [0; LANES]);
        for lane in 0..LANES {
            (writes[lane], reads[lane]) = (self.writes[cells[lane] as usize], self.reads[cells[lane] as usize]);
        }
        let owner = |lane: usize| Stamp::from(footprint.owners[lane]);
        let Some(stamps) = judge(view, reading, first_valid, &writes, &reads, owner) else { return false };
        let record = if reading { &mut self.reads[..] } else { &mut self.writes[..] };
        for lane in 0..LANES {
            record[cells[lane] as usize] = stamps[lane];
        }
        if footprint.is_rising {
            return true;
        }
        // Where lanes share a cell, all but one find another's stamp in it.
        let overwritten = mask_where(|lane| record[cells[lane] as usize] != stamps[lane]);
        if reading {
            for lane in lanes(overwritten) {
                record[cells[lane] as usize] |= SEVERAL;
            }
        }
        reading || overwritten == 0
    }
}

/// The new stamps for 32 cells, if every access to them is plainly sound. `owner` gives the lane that touches each.
#[inline(always)]
fn judge(
    view: &Viewpoint,
    reading: bool,
    first_valid: Stamp,
    writes: &[Stamp; LANES],
    reads: &[Stamp; LANES],
    owner: impl Fn(usize) -> Stamp,
) -> Option<[Stamp; LANES]> {
    let mut stamps = [0; LANES];
    let mut doubts = 0;
    for index in 0..LANES {
        let (write, read, lane) = (writes[index], reads[index], owner(index));
        let after_read = view.plainly_follows(read, lane);
        doubts |= Stamp::from(!(view.plainly_follows(write, lane) & (write >= first_valid) & (reading | after_read)));
        stamps[index] = view.merge(read, after_read, view.stamp | lane);
    }
    (doubts == 0).then_some(stamps)
}
