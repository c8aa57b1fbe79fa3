//! DataFusion's reservations, as part of the store's one budget.
//!
//! - All queries together hold at most the store's limit for queries, and less when the store needs it.
//! - Up to two fifths of that, whoever asks gets it. Past that, operators that can spill are held to even
//!   shares of three fifths. The rest is for those that cannot, and for the work of spilling itself.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use datafusion::common::{DataFusionError, Result, human_readable_size};
use datafusion::execution::memory_pool::{MemoryLimit, MemoryPool, MemoryReservation};
use parking_lot::Mutex;
use tricklehouse_store::{Memory, Reservation};

const SMALL_BYTES: usize = 1 << 20;

/// A pool for [`Engine::new`](crate::Engine::new) that draws on `memory`.
pub fn memory_pool(memory: Arc<Memory>) -> Arc<dyn MemoryPool> {
    Arc::new(Pool { limit_bytes: memory.query_limit_bytes(), held: memory.reserve(0), spillers: Mutex::default() })
}

struct Pool {
    limit_bytes: usize,
    held: Reservation,
    /// Locked while `held` changes.
    spillers: Mutex<Spillers>,
}

/// The bytes of each operator that can spill and holds any, by its id.
#[derive(Default)]
struct Spillers(HashMap<usize, usize>);

impl Spillers {
    fn update(&mut self, reservation: &MemoryReservation, change: impl FnOnce(usize) -> usize) {
        let operator = reservation.consumer();
        if operator.can_spill() {
            let bytes = change(self.0.remove(&operator.id()).unwrap_or(0));
            self.0.extend((bytes > 0).then_some((operator.id(), bytes)));
        }
    }
}

impl Pool {
    fn allows(&self, spillers: &Spillers, reservation: &MemoryReservation, bytes: usize) -> bool {
        let (held, own, operator) = (self.held.bytes(), reservation.size(), reservation.consumer());
        let (total, wanted) = (held.saturating_add(bytes), own.saturating_add(bytes));
        let is_fair = match spillers.0.get(&operator.id()) {
            // It cannot spill, or has next to nothing that it could.
            None => true,
            Some(_) if own < SMALL_BYTES => true,
            // A sort splits its reservation once it is spilling, and then needs a little more to finish.
            Some(all) if *all != own => wanted <= self.limit_bytes / 8,
            Some(_) => {
                // Never one share of all: merging what a sort has gathered can take as much again.
                let unspillable = held - spillers.0.values().sum::<usize>();
                let share = (self.limit_bytes / 5 * 3).saturating_sub(unspillable) / spillers.0.len().max(2);
                total <= self.limit_bytes / 5 * 2 || wanted <= share
            }
        };
        is_fair && total <= self.limit_bytes
    }
}

impl MemoryPool for Pool {
    fn name(&self) -> &str {
        "warehouse"
    }

    fn grow(&self, reservation: &MemoryReservation, bytes: usize) {
        let mut spillers = self.spillers.lock();
        spillers.update(reservation, |own| own + bytes);
        self.held.grow(bytes);
    }

    fn try_grow(&self, reservation: &MemoryReservation, bytes: usize) -> Result<()> {
        let mut spillers = self.spillers.lock();
        if bytes == 0 || (self.allows(&spillers, reservation, bytes) && self.held.try_grow(bytes)) {
            spillers.update(reservation, |own| own + bytes);
            return Ok(());
        }
        let [more, own] = [bytes, reservation.size()].map(human_readable_size);
        let operator = reservation.consumer().name();
        Err(DataFusionError::ResourcesExhausted(format!("{operator} holds {own} and needs {more} more, but {self}.")))
    }

    fn shrink(&self, reservation: &MemoryReservation, bytes: usize) {
        let mut spillers = self.spillers.lock();
        spillers.update(reservation, |own| own - bytes);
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
