//! Where the lanes of a diverged warp are.

use crate::simd::Mask;

/// Lanes that are at the same instruction.
#[derive(Clone, Copy)]
pub struct Path {
    pub position: usize,
    pub lanes: Mask,
}

/// Paths that wait their turn. Running the earliest first brings lanes together again after a branch.
#[derive(Default)]
pub struct Paths {
    /// By falling position.
    waiting: Vec<Path>,
}

impl Paths {
    pub fn add(&mut self, path: Path) {
        if path.lanes == 0 {
            return;
        }
        match self.waiting.binary_search_by(|other| path.position.cmp(&other.position)) {
            Ok(index) => self.waiting[index].lanes |= path.lanes,
            Err(index) => self.waiting.insert(index, path),
        }
    }

    pub fn take_earliest(&mut self) -> Option<Path> {
        self.waiting.pop()
    }

    /// The position at which a running path must give way.
    pub fn earliest_position(&self) -> usize {
        self.waiting.last().map_or(usize::MAX, |path| path.position)
    }

    /// Takes the lanes that wait at `position`.
    pub fn take_at(&mut self, position: usize) -> Mask {
        let index = self.waiting.iter().position(|path| path.position == position);
        index.map_or(0, |index| self.waiting.remove(index).lanes)
    }
}
