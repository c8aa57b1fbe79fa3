//! The chunk that rows trickle into: write-once slots with a hash index, read without a lock.
//!
//! - Each snapshot knows how many slots are its own, and ignores the rest.
//! - A writer claims the slot after its own. If another lineage got there first, as after a rollback to a
//!   savepoint, the claim fails and that writer starts a new chunk.
//! - A bucket's chain runs from the newest slot to the oldest.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use crate::codec::key::Key;
use crate::codec::row::Row;
use crate::{CommitId, Memory, Reservation};

/// The reference counts and the allocator's rounding of one row.
const ROW_OVERHEAD_BYTES: usize = 24;
const STEP_BYTES_A_SLOT: usize = 64;
const NO_SLOT: u32 = u32::MAX;

pub(crate) struct Slot {
    pub row: Row,
    pub written: CommitId,
    hash: u64,
    earlier: u32,
}

impl Slot {
    pub fn key(&self) -> Key<'_> {
        Key { bytes: self.row.key(), hash: self.hash }
    }
}

pub(crate) struct OpenChunk {
    slots: Box<[OnceLock<Slot>]>,
    buckets: Box<[AtomicU32]>,
    reservation: Reservation,
}

impl OpenChunk {
    pub fn new(capacity: usize, memory: &Arc<Memory>) -> Self {
        let buckets = (capacity * 2).next_power_of_two();
        Self {
            slots: (0..capacity).map(|_| OnceLock::new()).collect(),
            buckets: (0..buckets).map(|_| AtomicU32::new(NO_SLOT)).collect(),
            reservation: memory.reserve(capacity * (size_of::<OnceLock<Slot>>() + STEP_BYTES_A_SLOT)),
        }
    }

    /// The memory that `row` takes in a chunk.
    pub fn bytes_of(row: &Row) -> usize {
        row.bytes() + ROW_OVERHEAD_BYTES + size_of::<OnceLock<Slot>>()
    }

    /// Puts `row` in the slot at `position`, unless that is taken or past the end.
    pub fn claim(&self, position: usize, row: &Row, written: CommitId) -> bool {
        let hash = Key::new(row.key()).hash;
        let bucket = self.bucket(hash);
        let slot = Slot { row: row.clone(), written, hash, earlier: bucket.load(Ordering::Acquire) };
        let claimed = self.slots.get(position).is_some_and(|free| free.set(slot).is_ok());
        if claimed {
            bucket.store(position as u32, Ordering::Release);
        }
        claimed
    }

    /// Reserves what its rows take by now. It does so in steps, because all threads share the budget's counter.
    pub fn reserve(&self, row_bytes: usize) {
        if let Some(more) = row_bytes.checked_sub(self.reservation.bytes()) {
            self.reservation.grow(more + self.slots.len() * STEP_BYTES_A_SLOT);
        }
    }

    /// The position of the newest row with `key` among the first `rows`.
    #[inline]
    pub fn find(&self, key: Key<'_>, rows: usize) -> Option<usize> {
        let mut position = self.bucket(key.hash).load(Ordering::Acquire) as usize;
        loop {
            let slot = self.slots.get(position)?.get()?;
            if position < rows && slot.hash == key.hash && slot.row.key() == key.bytes {
                return Some(position);
            }
            position = slot.earlier as usize;
        }
    }

    pub fn slot(&self, position: usize) -> &Slot {
        self.slots[position].get().expect("a snapshot counts only slots that were claimed")
    }

    pub fn slots(&self, rows: usize) -> impl ExactSizeIterator<Item = &Slot> {
        (0..rows).map(|position| self.slot(position))
    }

    fn bucket(&self, hash: u64) -> &AtomicU32 {
        &self.buckets[hash as usize & (self.buckets.len() - 1)]
    }
}
