//! Regions of memory, and a device's allocations.

use std::ops::Range;

use super::shadow::Shadow;
use crate::ptx::layout::FIRST_ALLOCATION;

/// An allocation, a variable, a shared array, a block's local frames or a launch's parameters.
pub struct Region {
    pub bytes: Vec<u8>,
    pub shadow: Shadow,
    pub read_only: bool,
}

impl Region {
    /// Zeroed vectors come from the system untouched, so a large region costs only what is used of it.
    pub fn uninitialised(len: usize) -> Self {
        Self { bytes: vec![0; len], shadow: Shadow::new(len), read_only: false }
    }

    pub fn holding(contents: &[u8], read_only: bool) -> Self {
        let mut shadow = Shadow::new(contents.len());
        shadow.initialise(0..contents.len());
        Self { bytes: contents.to_vec(), shadow, read_only }
    }
}

/// Allocations lie 4 GiB apart, and the address of a freed one is never used again.
#[derive(Default)]
pub struct GlobalMemory {
    regions: Vec<Option<Region>>,
    allocated: usize,
    /// The race checker's time at the end of the last launch.
    pub(super) time: u64,
}

impl GlobalMemory {
    pub fn allocated(&self) -> usize {
        self.allocated
    }

    pub fn allocate(&mut self, len: usize) -> Option<u64> {
        u32::try_from(len).ok()?;
        Some(self.insert(Region::uninitialised(len)))
    }

    /// Allocates a module's variable.
    pub fn place(&mut self, contents: &[u8], read_only: bool) -> Option<u64> {
        u32::try_from(contents.len()).ok()?;
        Some(self.insert(Region::holding(contents, read_only)))
    }

    /// Returns whether an allocation started at `address`.
    pub fn free(&mut self, address: u64) -> bool {
        let region = self.entry((address >> 32) as u32).filter(|_| address as u32 == 0).and_then(Option::take);
        region.map(|region| self.allocated -= region.bytes.len()).is_some()
    }

    /// Bytes for the host to read, if they lie in one allocation.
    pub fn read(&mut self, address: u64, len: usize) -> Option<&[u8]> {
        let (region, range) = self.locate(address, len)?;
        Some(&region.bytes[range])
    }

    /// Bytes for the host to fill, if they lie in one allocation. They count as initialised from now on.
    pub fn write(&mut self, address: u64, len: usize) -> Option<&mut [u8]> {
        let (region, range) = self.locate(address, len)?;
        region.shadow.initialise(range.clone());
        Some(&mut region.bytes[range])
    }

    /// The allocation whose addresses have this high half.
    #[inline(always)]
    pub(super) fn region(&mut self, high: u32) -> Option<&mut Region> {
        self.entry(high)?.as_mut()
    }

    #[inline(always)]
    fn entry(&mut self, high: u32) -> Option<&mut Option<Region>> {
        self.regions.get_mut(high.checked_sub(FIRST_ALLOCATION)? as usize)
    }

    fn insert(&mut self, region: Region) -> u64 {
        let address = (u64::from(FIRST_ALLOCATION) + self.regions.len() as u64) << 32;
        self.allocated += region.bytes.len();
        self.regions.push(Some(region));
        address
    }

    fn locate(&mut self, address: u64, len: usize) -> Option<(&mut Region, Range<usize>)> {
        let region = self.region((address >> 32) as u32)?;
        let start = address as u32 as usize;
        let end = start.checked_add(len).filter(|&end| end <= region.bytes.len())?;
        Some((region, start..end))
    }
}
