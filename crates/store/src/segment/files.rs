//! Decides when a segment's file may go.
//!
//! - A file lives as long as its handle, which every snapshot, transaction and rewrite that lists it shares.
//! - The durable state is itself such a snapshot, so a file that recovery needs always has a handle.
//! - A stopped store removes nothing: a commit in doubt may name any of its files.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use hashbrown::HashMap;
use parking_lot::Mutex;

use crate::Result;
use crate::disk::FileName;
use crate::environment::Environment;
use crate::ids::SegmentId;

#[derive(Default)]
pub(crate) struct SegmentFiles {
    next_id: AtomicU64,
    handles: Mutex<HashMap<SegmentId, Weak<FileHandle>>>,
}

impl SegmentFiles {
    pub fn next_id(&self) -> SegmentId {
        SegmentId(self.next_id.load(Relaxed))
    }

    /// Makes sure that no id below `id` is given out again.
    pub fn skip_to(&self, id: SegmentId) {
        self.next_id.fetch_max(id.0, Relaxed);
    }

    /// Has a file that was found on disk collected, unless something holds it.
    pub fn adopt(&self, id: SegmentId) {
        self.skip_to(SegmentId(id.0 + 1));
        self.handles.lock().entry(id).or_default();
    }

    /// Removes the files that nothing holds any more.
    pub fn collect(env: &Environment) -> Result<()> {
        let handles = &env.files.handles;
        let mut unheld: Vec<SegmentId> =
            handles.lock().iter().filter(|(_, handle)| handle.strong_count() == 0).map(|(id, _)| *id).collect();
        if unheld.is_empty() {
            return Ok(());
        }
        // Only now: a commit in doubt stops the store before it lets go of its files.
        env.check_writable()?;
        unheld.sort();
        env.memory.cache.forget(&unheld);
        for id in unheld {
            env.folder.remove(FileName::Segment(id))?;
            handles.lock().remove(&id);
        }
        Ok(())
    }
}

pub(super) struct FileHandle {
    pub id: SegmentId,
    pub env: Arc<Environment>,
}

impl FileHandle {
    pub fn for_new_file(env: &Arc<Environment>) -> Arc<Self> {
        Self::of(SegmentId(env.files.next_id.fetch_add(1, Relaxed)), env)
    }

    pub fn of(id: SegmentId, env: &Arc<Environment>) -> Arc<Self> {
        env.files.skip_to(SegmentId(id.0 + 1));
        let mut handles = env.files.handles.lock();
        let shared = handles.entry(id).or_default();
        shared.upgrade().unwrap_or_else(|| {
            let handle = Arc::new(Self { id, env: Arc::clone(env) });
            *shared = Arc::downgrade(&handle);
            handle
        })
    }
}
