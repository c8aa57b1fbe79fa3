//! How far a statement has come through its files, for another task to tell the client.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tricklehouse_connect::{Parsed, Watcher};
use tricklehouse_types::{Result, SqlError, SqlState};

#[derive(Default)]
pub(crate) struct Progress {
    total_bytes: u64,
    bytes: AtomicU64,
    rows: AtomicU64,
}

impl Progress {
    pub fn new(total_bytes: u64) -> Arc<Self> {
        Arc::new(Self { total_bytes, ..Self::default() })
    }

    /// Counts bytes, and ends the read once it `is_abandoned`. That must not wait for a row: a file may have none.
    pub fn watcher(self: &Arc<Self>, is_abandoned: impl Fn() -> bool + Send + Sync + 'static) -> Watcher {
        let progress = Arc::clone(self);
        Arc::new(move |bytes| {
            progress.bytes.fetch_add(bytes, Relaxed);
            if is_abandoned() { Err(SqlState::QUERY_CANCELED.error("the read was abandoned")) } else { Ok(()) }
        })
    }

    pub fn count(&self, parsed: &Result<Parsed>) {
        self.rows.fetch_add(parsed.as_ref().map_or(0, Parsed::rows) as u64, Relaxed);
    }

    pub fn notice(&self) -> SqlError {
        let rows = self.rows.load(Relaxed);
        SqlState::PROGRESS.error(match (self.bytes.load(Relaxed), self.total_bytes) {
            (0, _) | (_, 0) => format!("{rows} rows read"),
            (bytes, total) => {
                format!("{rows} rows read, {}% of {:.1} MB", (100 * bytes / total).min(100), total as f64 / 1e6)
            }
        })
    }
}
