//! What a store is opened with, and the sizes that follow from its memory budget.

use std::sync::Arc;
use std::time::Duration;

use crate::{Clock, Memory, SystemClock};

const MB: usize = 1 << 20;

#[derive(Clone)]
pub struct Options {
    pub memory_bytes: usize,
    /// How long dead rows and dropped tables stay readable. It is stored, and `None` keeps it as it was: a process
    /// that was not told the window must not drop history that the last one kept.
    pub time_travel: Option<Duration>,
    pub limits: Limits,
    pub clock: Arc<dyn Clock>,
    /// Without it nothing is merged, packed or collected until [`Store::maintain`](crate::Store::maintain).
    pub background_work: bool,
}

impl Options {
    pub fn new(memory_bytes: usize, time_travel: Option<Duration>) -> Self {
        let limits = Limits::for_memory(memory_bytes);
        Self { memory_bytes, time_travel, limits, clock: Arc::new(SystemClock), background_work: true }
    }
}

/// The sizes at which the store acts. None is part of the format, so tests shrink them all.
#[derive(Clone, Debug)]
pub struct Limits {
    /// Rows in an open chunk.
    pub open_chunk_rows: usize,
    /// A batch of this many rows stays in columns, in its transaction, in the log and in the table.
    pub column_rows: usize,
    /// The most rows in a block: the unit of decoding, caching, pruning and checksums.
    pub block_rows: usize,
    /// Rows after which a segment ends.
    pub segment_rows: usize,
    /// Decoded bytes after which a segment ends. A rewrite or a transaction holds about this much.
    pub segment_bytes: usize,
    /// A transaction with more than this writes segments instead of logging its rows.
    pub logged_transaction_bytes: usize,
    /// Log bytes after which a checkpoint is due.
    pub log_bytes: usize,
    /// How far the log is filled with zeros ahead of its end.
    pub log_growth_bytes: usize,
    /// Bytes in all tables' chunks after which they are saved as segments.
    pub stage_bytes: usize,
    /// Chunk bytes that a checkpoint carries itself, so that small tables make no small files.
    pub checkpoint_row_bytes: usize,
    /// Bytes of deletion marks after which the most deleted segments are rewritten.
    pub delete_bytes: usize,
    /// Bytes kept to tell running transactions where rewritten rows went.
    pub move_bytes: usize,
    /// Threads that encode the segments of one large transaction.
    pub encoding_threads: usize,
}

impl Limits {
    pub fn for_memory(memory_bytes: usize) -> Self {
        let usable = Memory::usable_bytes(memory_bytes);
        Self {
            open_chunk_rows: 1024,
            column_rows: 256,
            block_rows: 8192,
            segment_rows: 1 << 20,
            segment_bytes: (usable / 6).min(512 * MB),
            logged_transaction_bytes: (usable / 32).min(32 * MB),
            log_bytes: (usable / 8).min(48 * MB),
            log_growth_bytes: MB,
            stage_bytes: usable / 12,
            checkpoint_row_bytes: (usable / 64).min(4 * MB),
            delete_bytes: usable / 8,
            move_bytes: usable / 16,
            // Each holds a few blocks.
            encoding_threads: std::thread::available_parallelism()
                .map_or(0, usize::from)
                .min(usable / (64 * MB))
                .min(8),
        }
    }
}
