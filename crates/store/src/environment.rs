//! What every piece of one open store shares: its folder, clock, budget and limits, and whether it may write.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::counters::Counters;
use crate::disk::Folder;
use crate::segment::SegmentFiles;
use crate::{Disk, Error, Memory, Options, Result, TableId};

pub(crate) struct Environment {
    pub folder: Folder,
    pub options: Options,
    pub memory: Arc<Memory>,
    pub files: SegmentFiles,
    pub counters: Counters,
    next_table: AtomicU64,
    next_stamp: AtomicU64,
    stopped: OnceLock<Error>,
}

impl Environment {
    pub fn new(disk: Arc<dyn Disk>, options: Options) -> Arc<Self> {
        Arc::new(Self {
            folder: Folder::new(disk),
            memory: Memory::new(options.memory_bytes),
            options,
            files: SegmentFiles::default(),
            counters: Counters::default(),
            next_table: AtomicU64::new(1),
            next_stamp: AtomicU64::new(1),
            stopped: OnceLock::new(),
        })
    }

    pub fn new_table_id(&self) -> TableId {
        TableId(self.next_table.fetch_add(1, Relaxed))
    }

    pub fn new_stamp(&self) -> u64 {
        self.next_stamp.fetch_add(1, Relaxed)
    }

    pub fn last_table_id(&self) -> TableId {
        TableId(self.next_table.load(Relaxed) - 1)
    }

    pub fn note_table_id(&self, id: TableId) {
        self.next_table.fetch_max(id.0 + 1, Relaxed);
    }

    /// From now on no file is written or removed. The first reason is the one that writers are told.
    pub fn stop(&self, reason: Error) {
        let _ = self.stopped.set(reason);
    }

    pub fn check_writable(&self) -> Result<()> {
        self.stopped.get().cloned().map_or(Ok(()), Err)
    }
}
