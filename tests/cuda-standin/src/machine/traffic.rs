//! The bytes that a warp's access covers, and what it would cost a card.

use crate::simd::{LANES, Mask, Row, first_lane, lanes, mask_where};

const SECTOR_BYTES: u32 = 32;
const BANKS: usize = 32;
const BANK_BYTES: usize = 4;

/// A warp's access to one region. Idle lanes repeat the first active one, so that loops need not tell them apart.
pub struct Footprint {
    pub offsets: Row,
    /// The active lane that each lane stands for.
    pub owners: Row,
    pub active: Mask,
    /// The bytes that each lane moves.
    pub width: usize,
    /// The end of the furthest lane's bytes.
    pub end: usize,
    /// All lanes are active, and each follows straight on from the last.
    pub is_consecutive: bool,
    /// Each active lane lies beyond the one before, so no two overlap.
    pub is_rising: bool,
}

impl Footprint {
    #[inline(always)]
    pub fn new(all_offsets: &Row, active: Mask, width: usize) -> Self {
        let first = first_lane(active);
        let (mut offsets, mut owners) = (Row([all_offsets[first]; LANES]), Row([first as u32; LANES]));
        offsets.assign(all_offsets, active);
        owners.assign(&Row::from_fn(|lane| lane as u32), active);
        let furthest = offsets.iter().fold(0, |furthest, &offset| offset.max(furthest));
        let in_step = mask_where(|lane| offsets[lane] == offsets[0].wrapping_add(lane as u32 * width as u32));
        let rises = mask_where(|lane| offsets[lane] > offsets[(lane + LANES - 1) % LANES]);
        Self {
            offsets,
            owners,
            active,
            width,
            end: furthest as usize + width,
            is_consecutive: in_step == Mask::MAX,
            is_rising: active & !(rises & active << 1) == 1 << first,
        }
    }

    #[inline(always)]
    pub fn bytes(&self) -> u64 {
        u64::from(self.active.count_ones()) * self.width as u64
    }

    #[inline(always)]
    pub fn sectors(&self) -> u64 {
        if self.is_consecutive {
            return ((self.end as u32).div_ceil(SECTOR_BYTES) - self.offsets[0] / SECTOR_BYTES).into();
        }
        distinct(&Row::from_fn(|lane| self.offsets[lane] / SECTOR_BYTES), self.active).count_ones().into()
    }

    /// The passes through the banks of shared memory that this takes, and the fewest that its bytes could.
    ///
    /// A pass serves one word from each bank, to any number of lanes. Accesses of 64 bits are served a half-warp at a
    /// time and those of 128 bits a quarter, or twice as many lanes where neighbours pair up on the same addresses.
    #[inline(always)]
    pub fn bank_passes(&self) -> (u64, u64) {
        let fewest = |places: Mask| (places.count_ones() as usize * self.width).div_ceil(BANKS * BANK_BYTES) as u64;
        if self.is_consecutive {
            return (fewest(self.active), fewest(self.active));
        }
        let unit = self.width.max(BANK_BYTES);
        let words = unit / BANK_BYTES;
        let paired = |distance: usize| {
            let differs = |lane: usize| self.offsets[lane] != self.offsets[lane ^ distance];
            self.active & mask_where(|lane| differs(lane) & (self.active >> (lane ^ distance) & 1 != 0)) == 0
        };
        let group_len = if words > 1 && (paired(1) || paired(2)) { 2 * LANES / words } else { LANES / words };
        let units = Row::from_fn(|lane| self.offsets[lane] >> unit.ilog2());
        let mut passes = 0;
        for start in (0..LANES).step_by(group_len) {
            let mut depths = [0u8; BANKS];
            for lane in lanes(distinct(&units, self.active & (Mask::MAX >> (LANES - group_len)) << start)) {
                depths[units[lane] as usize * words % BANKS] += 1;
            }
            passes += u64::from(depths.into_iter().max().unwrap_or(0));
        }
        (passes, fewest(if self.is_rising { self.active } else { distinct(&self.offsets, self.active) }))
    }
}

/// The first lane of `among` to hold each value.
#[inline(always)]
fn distinct(values: &Row, mut among: Mask) -> Mask {
    let mut firsts = 0;
    while among != 0 {
        let first = first_lane(among);
        firsts |= 1 << first;
        among &= !mask_where(|lane| values[lane] == values[first]);
    }
    firsts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn footprint(width: usize, element: impl Fn(usize) -> usize) -> Footprint {
        Footprint::new(&Row::from_fn(|lane| (element(lane) * width) as u32), Mask::MAX, width)
    }

    #[test]
    fn words_conflict_by_stride_and_broadcast_freely() {
        for (stride, passes) in [(0, 1), (1, 1), (2, 2), (8, 8), (32, 32), (33, 1)] {
            assert_eq!(footprint(4, |lane| lane * stride).bank_passes(), (passes, 1), "stride {stride}");
        }
        assert_eq!(footprint(2, |lane| 31 - lane).bank_passes(), (1, 1));
    }

    #[test]
    fn wide_accesses_are_served_part_of_a_warp_at_a_time() {
        assert_eq!(footprint(8, |lane| 31 - lane).bank_passes(), (2, 2));
        assert_eq!(footprint(8, |lane| 2 * lane).bank_passes(), (4, 2));
        assert_eq!(footprint(8, |lane| lane % 16).bank_passes(), (2, 1));
        assert_eq!(footprint(8, |lane| lane / 2).bank_passes(), (1, 1));
        assert_eq!(footprint(16, |lane| 31 - lane).bank_passes(), (4, 4));
        assert_eq!(footprint(16, |lane| 8 * lane).bank_passes(), (32, 4));
        assert_eq!(footprint(16, |_| 0).bank_passes(), (2, 1));
    }

    #[test]
    fn sectors_follow_alignment_and_stride() {
        assert_eq!(footprint(4, |lane| lane).sectors(), 4);
        assert_eq!(footprint(4, |lane| lane + 1).sectors(), 5);
        assert_eq!(footprint(4, |lane| lane * 8).sectors(), 32);
        assert_eq!(footprint(4, |_| 3).sectors(), 1);
    }
}
