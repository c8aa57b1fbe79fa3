//! Deals rows out to shards by one column of their key, so that equal keys meet.
//!
//! Integers are dealt in runs, each shard getting one run of every so many. A shard's table then leaves out the
//! others' runs, and keys that were dense stay so.

use tricklehouse_store::{Codes, HASH_SEED, Vector, map};
use tricklehouse_types::Result;

use super::column::numbered;
use super::{Keys, integers};

/// A run has 2 to the power of this many integers.
pub(super) const RUN_BITS: u32 = 10;
/// How many keys are looked at to choose the column.
const SAMPLED_KEYS: usize = 2048;

#[derive(Clone, Copy)]
pub struct Router {
    pub(super) column: usize,
    /// There are 2 to the power of this many shards.
    pub(super) bits: u32,
    pub(super) is_interned: bool,
}

impl Router {
    /// By the column that would spread the keys in `seen` best.
    pub fn new(seen: &Keys, shards: usize) -> Self {
        let spread = |at: &usize| {
            let (lane, unit) = (seen.table.lane(*at), if seen.columns[*at].is_interned() { 0 } else { RUN_BITS });
            let mut sample: Vec<_> =
                lane.iter().step_by(lane.len().div_ceil(SAMPLED_KEYS).max(1)).map(|key| key >> unit).collect();
            sample.sort_unstable();
            sample.dedup();
            sample.len()
        };
        let column = (0..seen.columns.len()).max_by_key(spread).unwrap_or_default();
        Self { column, bits: shards.next_power_of_two().ilog2(), is_interned: seen.columns[column].is_interned() }
    }

    pub fn shards(self) -> usize {
        1 << self.bits
    }

    /// The positions of the rows that go to each shard. NULLs go to the first.
    pub fn deal(self, keys: &[Vector]) -> Result<Vec<Codes>> {
        let (key, last) = (&keys[self.column], self.shards() as u64 - 1);
        let (mut shards, nulls) = if self.is_interned {
            // The interner uses the other half of the hash.
            let seed = *HASH_SEED;
            let shards =
                numbered(key, |cells| cells.iter().map(|cell| (cell.hash(seed) >> 32 & last) as u32).collect())?;
            (map(&shards.values(), |shard| shard as u8), shards.nulls)
        } else {
            // The runs are turned by another amount each time round, or round numbers would all meet.
            let turn =
                |value: i64| ((value >> (RUN_BITS + self.bits)) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56;
            let values = integers(key)?;
            (map(&values.values(), |value| (((value >> RUN_BITS) as u64 ^ turn(value)) & last) as u8), values.nulls)
        };
        if let Some(valid) = nulls {
            (!valid.inner()).set_indices().for_each(|row| shards[row] = 0);
        }
        let mut hands = vec![Vec::with_capacity(2 * shards.len() / self.shards()); self.shards()];
        let mut first = 0_u32;
        for run in shards.chunk_by(|left, right| left == right) {
            hands[usize::from(run[0])].extend(first..first + run.len() as u32);
            first += run.len() as u32;
        }
        Ok(hands.into_iter().map(Codes::from).collect())
    }
}
