//! A snapshot as one file, so that the logs before it can go. It is replaced whole, by a rename.
//!
//! It names segments and carries the deletion marks and the few rows that are still in chunks.
//!
//! A table with many such rows has them left out. They are saved as segments before the checkpoint is written, by a
//! rewrite that is in its first log. Replay needs only their ids until it comes to that, so commits need not pause.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::codec::envelope;
use crate::codec::row::Row;
use crate::counters::Drawn;
use crate::deletes::{PageId, Stamp};
use crate::disk::FileName;
use crate::environment::Environment;
use crate::ids::SegmentId;
use crate::parts::Parts;
use crate::segment::{Segment, SegmentMeta};
use crate::table::Table;
use crate::{CommitId, Result, RowId, Snapshot, TableDef, TableId, Timestamp};

const KIND: envelope::Kind = b"TRKLCKPT";

#[derive(Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    /// The first log to replay on top.
    pub log: u64,
    /// The log has at least this many bytes, which hold the rewrites of the rows that are left out.
    pub log_bytes: u64,
    commit: CommitId,
    committed_at: Timestamp,
    horizon: CommitId,
    window: Duration,
    next_segment: SegmentId,
    /// Its table may have expired, and must still be the only one to have had it.
    last_table: TableId,
    counters: Drawn,
    tables: Vec<TableImage>,
}

#[derive(Serialize, Deserialize)]
struct TableImage {
    id: TableId,
    defs: Vec<(CommitId, Arc<TableDef>)>,
    dropped: Option<CommitId>,
    last_write: CommitId,
    unpacked_since: Option<Timestamp>,
    segments: Vec<SegmentMeta>,
    first_chunk_row: RowId,
    chunk_rows: Vec<(Row, CommitId)>,
    deletes: Vec<(PageId, Vec<Stamp>)>,
}

impl Checkpoint {
    /// The chunk rows of the tables in `left_out` must be rewritten before this is written.
    pub fn of(snapshot: &Snapshot, log: u64, left_out: &[TableId], env: &Environment) -> Result<Self> {
        let images = snapshot.tables.values().map(|table| TableImage::of(table, !left_out.contains(&table.id)));
        Ok(Self {
            log,
            log_bytes: 0,
            commit: snapshot.commit,
            committed_at: snapshot.committed_at,
            horizon: snapshot.horizon,
            window: snapshot.window,
            next_segment: env.files.next_id(),
            last_table: env.last_table_id(),
            counters: env.counters.all(),
            tables: images.collect::<Result<_>>()?,
        })
    }

    /// The tables of `now` that still have rows in memory which this leaves out.
    pub fn unsaved(&self, now: &Snapshot) -> Vec<TableId> {
        let oldest_row = |id| Some(now.tables.get(id)?.parts.chunks().next()?.first);
        let lacking =
            self.tables.iter().filter(|image| oldest_row(&image.id).is_some_and(|row| row < image.first_chunk_row));
        lacking.map(|image| image.id).collect()
    }

    /// Returns its size.
    pub fn write(&self, env: &Environment) -> Result<usize> {
        let bytes = envelope::seal(KIND, self)?;
        env.folder.prepare(&bytes)?;
        env.folder.install(FileName::Checkpoint).map(|()| bytes.len())
    }

    pub fn read(env: &Environment) -> Result<Self> {
        let file = env.folder.open(FileName::Checkpoint)?;
        let bytes = file.read_all()?;
        match envelope::unseal(KIND, &bytes, &file)? {
            (checkpoint, size) if size == bytes.len() => Ok(checkpoint),
            _ => Err(file.damaged("there are bytes after its end")),
        }
    }

    pub fn into_snapshot(self, env: &Arc<Environment>) -> Snapshot {
        env.files.skip_to(self.next_segment);
        env.note_table_id(self.last_table);
        env.counters.note_logged(&self.counters);
        let tables = self.tables.into_iter().map(|image| image.into_table(env));
        Snapshot::new(self.commit, self.committed_at, self.horizon, self.window, tables)
    }
}

impl TableImage {
    fn of(table: &Table, with_chunks: bool) -> Result<Self> {
        let parts = &table.parts;
        let (chunks, mut chunk_rows) = (parts.chunks().filter(|_| with_chunks), Vec::new());
        for chunk in chunks.clone() {
            chunk.for_each_row(|_| true, |row, commit| chunk_rows.push((row, commit)))?;
        }
        Ok(Self {
            id: table.id,
            defs: table.defs.to_vec(),
            dropped: table.dropped,
            last_write: table.last_write,
            unpacked_since: table.unpacked_since,
            segments: parts.segments().iter().chain(parts.history()).map(|segment| segment.meta.clone()).collect(),
            first_chunk_row: chunks.clone().next().map_or(parts.next_row(), |chunk| chunk.first),
            chunk_rows,
            deletes: table.deletes.all_stamps().map(|(page, stamps)| (page, stamps.to_vec())).collect(),
        })
    }

    fn into_table(self, env: &Arc<Environment>) -> Table {
        let mut parts = Parts::new(self.first_chunk_row);
        parts.replace_segments(&[], self.segments.into_iter().map(|meta| Segment::new(meta, env)));
        self.chunk_rows.iter().for_each(|(row, commit)| parts.append(row, *commit, env));
        Table {
            id: self.id,
            defs: self.defs.into(),
            dropped: self.dropped,
            parts,
            deletes: self.deletes.into_iter().collect(),
            last_write: self.last_write,
            changed_rows: 0,
            unpacked_since: self.unpacked_since,
            epoch: Arc::new(0),
        }
    }
}
