//! DataFusion's reservations, as part of the store's one budget.
//!
//! - All queries together hold at most the store's limit for queries, and less when the store needs it.
//! - While half of that is free, whoever asks gets it. Past that, an operator that can spill is held to
//!   an even share, and the last quarter is kept for those that cannot.

use std::fmt;
use std::sync::Arc;

use datafusion::common::{DataFusionError, Result, human_readable_size};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation};
use parking_lot::Mutex;
use tricklehouse_store::{Memory, Reservation};

/// A pool for [`Engine::new`](crate::Engine::new) that draws on `memory`.
pub fn memory_pool(memory: Arc<Memory>) -> Arc<dyn MemoryPool> {
    Arc::new(Pool { limit_bytes: memory.query_limit_bytes(), held: memory.reserve(0), usage: Mutex::default() })
}

struct Pool {
    limit_bytes: usize,
    held: Reservation,
    /// Locked while `held` changes.
    usage: Mutex<Usage>,
}

#[derive(Default)]
struct Usage {
    spillers: usize,
    unspillable_bytes: usize,
}

impl Usage {
    fn grow(&mut self, reservation: &MemoryReservation, bytes: usize) {
        if !reservation.consumer().can_spill() {
            self.unspillable_bytes += bytes;
        }
    }
}

impl Pool {
    fn allows(&self, usage: &Usage, reservation: &MemoryReservation, bytes: usize) -> bool {
        let total = self.held.bytes().saturating_add(bytes);
        let share = (self.limit_bytes / 4 * 3).saturating_sub(usage.unspillable_bytes) / usage.spillers.max(1);
        let within_share = !reservation.consumer().can_spill() || reservation.size().saturating_add(bytes) <= share;
        total <= self.limit_bytes / 2 || (total <= self.limit_bytes && within_share)
    }
}

impl MemoryPool for Pool {
    fn name(&self) -> &str {
        "warehouse"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.usage.lock().spillers += usize::from(consumer.can_spill());
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.usage.lock().spillers -= usize::from(consumer.can_spill());
    }

    fn grow(&self, reservation: &MemoryReservation, bytes: usize) {
        let mut usage = self.usage.lock();
        usage.grow(reservation, bytes);
        self.held.grow(bytes);
    }

    fn try_grow(&self, reservation: &MemoryReservation, bytes: usize) -> Result<()> {
        let mut usage = self.usage.lock();
        if bytes == 0 || (self.allows(&usage, reservation, bytes) && self.held.try_grow(bytes)) {
            usage.grow(reservation, bytes);
            return Ok(());
        }
        let [more, own] = [bytes, reservation.size()].map(human_readable_size);
        let operator = reservation.consumer().name();
        Err(DataFusionError::ResourcesExhausted(format!("{operator} holds {own} and needs {more} more, but {self}.")))
    }

    fn shrink(&self, reservation: &MemoryReservation, bytes: usize) {
        let mut usage = self.usage.lock();
        if !reservation.consumer().can_spill() {
            usage.unspillable_bytes -= bytes;
        }
        self.held.shrink(bytes);
    }

    fn reserved(&self) -> usize {
        self.held.bytes()
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.limit_bytes)
    }
}

impl fmt::Display for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [held, limit] = [self.held.bytes(), self.limit_bytes].map(human_readable_size);
        write!(f, "queries hold {held} of their {limit}")
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
