//! What the log holds. Each frame is one [`Record`], in postcard's encoding, so the order of fields is format.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::codec::row::Row;
use crate::deletes::{PackedBits, PageId, Stamp};
use crate::ids::SegmentId;
use crate::segment::SegmentMeta;
use crate::{CommitId, RowId, TableDef, TableId, Timestamp};

#[derive(Serialize, Deserialize)]
pub(crate) enum Record {
    Commit(CommitRecord),
    Rewrite(Rewrite),
    /// Time travel no longer reaches before `horizon`.
    Expire {
        horizon: CommitId,
    },
    /// The time-travel window has a new length.
    Window(Duration),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct CommitRecord {
    pub id: CommitId,
    pub at: Timestamp,
    /// In the order in which they apply.
    pub transactions: Vec<Vec<TableChange>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct TableChange {
    pub table: TableId,
    pub def: DefChange,
    /// Written, and synced, by a transaction that was too large to log.
    pub segments: Vec<SegmentMeta>,
    pub deletes: Vec<(PageId, PackedBits)>,
    pub rows: Vec<Row>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum DefChange {
    Keep,
    Set(Arc<TableDef>),
    Drop,
}

impl TableChange {
    pub fn append(table: TableId, row: Row) -> Self {
        Self { table, def: DefChange::Keep, segments: Vec::new(), deletes: Vec::new(), rows: vec![row] }
    }

    /// How many rows it writes and deletes, leaving out those that it does both to.
    pub fn row_counts(&self) -> (usize, usize) {
        let mut written = self.rows.len() + self.segments.iter().map(|segment| segment.rows).sum::<usize>();
        let mut deleted = 0;
        for (page, rows) in &self.deletes {
            match self.segments.iter().any(|own| page.first_row().segment() == Some(own.id)) {
                true => written -= rows.unpack().count(),
                false => deleted += rows.unpack().count(),
            }
        }
        (written, deleted)
    }
}

/// Some parts give way to others that hold the same rows. It is no commit: no reader can tell.
#[derive(Serialize, Deserialize)]
pub(crate) struct Rewrite {
    pub table: TableId,
    pub removed: Vec<SegmentId>,
    /// The chunk rows before this one are removed too.
    pub chunk_rows_end: RowId,
    pub added: Vec<SegmentMeta>,
    /// The deletes that were committed while `added` were being written, at their new places, in commit order.
    pub deletes: Vec<(PageId, Stamp)>,
    /// Set if this packed all that had been committed by then.
    pub packed_through: Option<Timestamp>,
}
