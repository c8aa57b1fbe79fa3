//! A hash table that numbers values from 0, and leaves keeping and comparing them to its owner.
//!
//! In a large table each step of a lookup waits for memory. So owners go through [`GROUP`] values a step at a time,
//! asking for all that the next step will read.

use super::simd::prefetch;

/// How many lookups are prepared together.
pub const GROUP: usize = 64;
/// A table of up to so many cells is in the processor's cache, with its values.
const NEAR_CELLS: usize = 1 << 14;

pub struct Numbers {
    /// A hash in the high half and a number plus one in the low, or 0. Growing so reads no value.
    cells: Vec<u64>,
    count: usize,
}

impl Numbers {
    pub fn with_capacity(count: usize) -> Self {
        Self { cells: vec![0; (2 * count).next_power_of_two().max(16)], count: 0 }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn bytes(&self) -> usize {
        size_of_val(self.cells.as_slice())
    }

    /// Prepares to look `hashes` up, and gives the number that each is likely to have.
    #[inline(always)]
    pub fn expect(&self, hashes: &[u32], mut likely: impl FnMut(u32)) {
        if self.cells.len() > NEAR_CELLS {
            hashes.iter().for_each(|hash| prefetch(&self.cells[self.home(*hash)]));
            hashes.iter().filter_map(|hash| self.find(*hash, |_| true)).for_each(&mut likely);
        }
    }

    #[inline(always)]
    pub fn find(&self, hash: u32, is_same: impl Fn(u32) -> bool) -> Option<u32> {
        self.search(hash, is_same).ok()
    }

    /// The value's number, and whether it is new.
    #[inline(always)]
    pub fn add(&mut self, hash: u32, is_same: impl Fn(u32) -> bool) -> (u32, bool) {
        let free = match self.search(hash, is_same) {
            Ok(number) => return (number, false),
            Err(free) => free,
        };
        self.count += 1;
        self.cells[free] = u64::from(hash) << 32 | self.count as u64;
        if self.count * 8 > self.cells.len() * 5 {
            self.grow();
        }
        (self.count as u32 - 1, true)
    }

    /// The number, or else the cell for it.
    #[inline(always)]
    fn search(&self, hash: u32, is_same: impl Fn(u32) -> bool) -> Result<u32, usize> {
        let mut at = self.home(hash);
        loop {
            match self.cells[at] {
                0 => return Err(at),
                cell if (cell >> 32) as u32 == hash && is_same(cell as u32 - 1) => return Ok(cell as u32 - 1),
                _ => at = (at + 1) & (self.cells.len() - 1),
            }
        }
    }

    /// By the high bits, so that growing goes through both tables in order.
    #[inline(always)]
    fn home(&self, hash: u32) -> usize {
        ((u128::from(hash) * self.cells.len() as u128) >> 32) as usize
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![0; 2 * self.cells.len()];
        for cell in std::mem::replace(&mut self.cells, larger).into_iter().filter(|cell| *cell != 0) {
            if let Err(free) = self.search((cell >> 32) as u32, |_| false) {
                self.cells[free] = cell;
            }
        }
    }
}
