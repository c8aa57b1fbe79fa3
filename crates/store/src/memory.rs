//! The one memory budget. Chunks, transactions, rewrites and queries reserve from it; the cache gets the rest.
//!
//! - A reservation is released when it is dropped.
//! - The cache shrinks as reservations grow, down to a floor, so that their sum stays within the budget.
//! - Only [`Reservation::try_grow`] can fail. The store bounds its own uses by [`Limits`](crate::Limits).

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::array::{ArrayRef, AsArray};
use parking_lot::Mutex;

use crate::cache::Cache;

/// The program's code, thread stacks, connection buffers and batches in flight.
const FIXED_OVERHEAD_BYTES: usize = 128 << 20;
/// The cache is resized in steps of this share of the budget.
const RESIZE_STEPS: usize = 32;

pub struct Memory {
    usable_bytes: usize,
    reserved_bytes: AtomicUsize,
    cache_bytes: AtomicUsize,
    resizing: Mutex<()>,
    pub(crate) cache: Cache,
}

impl Memory {
    pub fn new(budget_bytes: usize) -> Arc<Self> {
        let usable_bytes = Self::usable_bytes(budget_bytes);
        Arc::new(Self {
            usable_bytes,
            reserved_bytes: AtomicUsize::new(0),
            cache_bytes: AtomicUsize::new(usable_bytes),
            resizing: Mutex::new(()),
            cache: Cache::new(usable_bytes),
        })
    }

    /// What there is to hand out. The other half is the allocator's: blocks that leave the cache here and there free
    /// few whole pages, so a query that pushes them out adds its memory to theirs.
    pub(crate) fn usable_bytes(budget_bytes: usize) -> usize {
        (budget_bytes.saturating_sub(FIXED_OVERHEAD_BYTES) / 2).max(budget_bytes / 5)
    }

    /// The most that all queries together should reserve, so that commits and packing keep their share.
    pub fn query_limit_bytes(&self) -> usize {
        self.usable_bytes / 5 * 3
    }

    pub fn reserved_bytes(&self) -> usize {
        self.reserved_bytes.load(Relaxed)
    }

    /// Whether so much is reserved that whoever can write rows out should do it now.
    pub(crate) fn is_tight(&self) -> bool {
        self.reserved_bytes() > self.usable_bytes / 4 * 3
    }

    /// Reserves `bytes`, even past the budget.
    pub fn reserve(self: &Arc<Self>, bytes: usize) -> Reservation {
        let reservation = Reservation { memory: Arc::clone(self), bytes: AtomicUsize::new(0) };
        reservation.grow(bytes);
        reservation
    }

    fn cache_floor_bytes(&self) -> usize {
        self.usable_bytes / 8
    }

    fn fit_cache(&self, reserved_bytes: usize) {
        let step = self.usable_bytes / RESIZE_STEPS;
        let room = |reserved: usize| self.usable_bytes.saturating_sub(reserved).max(self.cache_floor_bytes());
        let fits = |reserved| (0..=2 * step).contains(&room(reserved).wrapping_sub(self.cache_bytes.load(Relaxed)));
        if fits(reserved_bytes) {
            return;
        }
        // Whoever is resizing already will do; the next reservation corrects what it missed.
        if let Some(_resizing) = self.resizing.try_lock() {
            let capacity = room(self.reserved_bytes()) - step;
            self.cache_bytes.store(capacity, Relaxed);
            self.cache.resize(capacity);
        }
    }
}

/// Bytes held against the budget.
pub struct Reservation {
    memory: Arc<Memory>,
    bytes: AtomicUsize,
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    /// Takes more, even past the budget.
    pub fn grow(&self, bytes: usize) {
        self.bytes.fetch_add(bytes, Relaxed);
        self.memory.fit_cache(self.memory.reserved_bytes.fetch_add(bytes, Relaxed) + bytes);
    }

    /// Takes more if the budget has room for it.
    pub fn try_grow(&self, bytes: usize) -> bool {
        let memory = &self.memory;
        let fits = memory.reserved_bytes().saturating_add(bytes) <= memory.usable_bytes - memory.cache_floor_bytes();
        if fits {
            self.grow(bytes);
        }
        fits
    }

    /// Gives back `bytes` of what this reservation holds.
    pub fn shrink(&self, bytes: usize) {
        self.bytes.fetch_sub(bytes, Relaxed);
        self.memory.fit_cache(self.memory.reserved_bytes.fetch_sub(bytes, Relaxed) - bytes);
    }

    pub(crate) fn resize(&mut self, bytes: usize) {
        match bytes.checked_sub(self.bytes()) {
            Some(more) => self.grow(more),
            None => self.shrink(self.bytes() - bytes),
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shrink(self.bytes());
    }
}

/// The memory that these rows take by themselves, whatever buffers they share with others.
pub fn decoded_bytes(array: &ArrayRef) -> usize {
    let text = array.as_string_view_opt().map(|text| text.total_buffer_bytes_used());
    let outside = text.or_else(|| array.as_binary_view_opt().map(|bytes| bytes.total_buffer_bytes_used()));
    array.len() * array.data_type().primitive_width().unwrap_or(16) + outside.unwrap_or(0)
}
