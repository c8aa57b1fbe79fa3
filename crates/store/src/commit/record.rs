//! What the log holds. Each frame is one [`Record`], in postcard's encoding, so the order of fields is format.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::codec::row::Row;
use crate::counters::Drawn;
use crate::deletes::{PackedBits, PageId, Stamp};
use crate::ids::SegmentId;
use crate::segment::SegmentMeta;
use crate::stage::{LoggedBlock, MergedChunk};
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
    pub counters: Drawn,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct TableChange {
    pub table: TableId,
    pub def: DefChange,
    /// Written, and synced, by a transaction that was too large to log.
    pub segments: Vec<SegmentMeta>,
    pub deletes: Vec<(PageId, PackedBits)>,
    pub appended: Vec<Appended>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Appended {
    Row(Row),
    Columns {
        blocks: Vec<LoggedBlock>,
        /// The same rows as their transaction holds them. Only recovery has to decode them.
        #[serde(skip)]
        chunk: Option<Arc<MergedChunk>>,
    },
}

impl Appended {
    fn rows(&self) -> usize {
        match self {
            Self::Row(_) => 1,
            Self::Columns { blocks, .. } => blocks.iter().map(|block| block.rows).sum(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum DefChange {
    Keep,
    Set(Arc<TableDef>),
    Drop,
}

impl TableChange {
    pub fn append(table: TableId, row: Row) -> Self {
        Self {
            table,
            def: DefChange::Keep,
            segments: Vec::new(),
            deletes: Vec::new(),
            appended: vec![Appended::Row(row)],
        }
    }

    /// How many rows it writes and deletes, leaving out those that it does both to.
    pub fn row_counts(&self) -> (usize, usize) {
        let appended: usize = self.appended.iter().map(Appended::rows).sum();
        let mut written = appended + self.segments.iter().map(|segment| segment.rows).sum::<usize>();
        let mut deleted = 0;
        for (page, rows) in &self.deletes {
            match self.segments.iter().any(|own| page.first_row().segment() == Some(own.id)) {
                true => written -= rows.count(),
                false => deleted += rows.count(),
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
    /// Saved segments that become packed ones as they are.
    pub promoted: Vec<SegmentId>,
    /// The chunk rows before this one are removed too.
    pub chunk_rows_end: RowId,
    pub added: Vec<SegmentMeta>,
    /// The deletes that were committed while `added` were being written, at their new places, in commit order.
    pub deletes: Vec<(PageId, Stamp)>,
    /// Set if this packed all that had been committed by then.
    pub packed_through: Option<Timestamp>,
}
