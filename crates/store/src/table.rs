//! One table in one snapshot, and how each kind of log record changes it.
//!
//! A commit and recovery run the same code here, which reads no file, so the log replays to the same row ids.

use std::sync::Arc;

use crate::commit::{Appended, DefChange, Rewrite, TableChange};
use crate::deletes::Deletes;
use crate::environment::Environment;
use crate::parts::Parts;
use crate::segment::Segment;
use crate::stage::MergedChunk;
use crate::{Column, CommitId, Result, RowId, Snapshot, Stage, TableDef, TableId, Timestamp};

#[derive(Clone)]
pub(crate) struct Table {
    pub id: TableId,
    /// Each definition that time travel can still reach, with its commit. Never empty.
    pub defs: Arc<[(CommitId, Arc<TableDef>)]>,
    pub dropped: Option<CommitId>,
    pub parts: Parts,
    pub deletes: Deletes,
    /// The last commit that wrote or deleted a row.
    pub last_write: CommitId,
    /// How many rows have been written or deleted since the store was opened.
    pub changed_rows: usize,
    /// No row of the real-time partition is older. `None` if it is empty.
    pub unpacked_since: Option<Timestamp>,
    /// How many rewrites have moved rows since the store was opened. Sharing it keeps the later moves on record.
    pub epoch: Arc<u64>,
}

impl Table {
    pub fn new(id: TableId, commit: CommitId, def: Arc<TableDef>) -> Self {
        Self {
            id,
            defs: [(commit, def)].into(),
            dropped: None,
            parts: Parts::new(RowId::FIRST_COMMITTED),
            deletes: Deletes::default(),
            last_write: CommitId(0),
            changed_rows: 0,
            unpacked_since: None,
            epoch: Arc::new(0),
        }
    }

    pub fn def(&self) -> &Arc<TableDef> {
        &self.defs[self.defs.len() - 1].1
    }

    /// `None` if the table did not exist then.
    pub fn def_at(&self, commit: CommitId) -> Option<&Arc<TableDef>> {
        let defined = self.defs.iter().rfind(|(since, _)| *since <= commit)?;
        self.dropped.is_none_or(|dropped| dropped > commit).then_some(&defined.1)
    }

    /// The columns that a rewrite must keep: a dropped one stays for as long as time travel can see it.
    pub fn stored_columns(&self) -> Vec<Column> {
        let oldest = &self.defs[0].1;
        let seen = |column: &&Column| oldest.slots.get(column.id.index()).is_none_or(|then| !then.dropped);
        self.def().slots.iter().filter(seen).cloned().collect()
    }

    /// The rows that died by this commit need not be kept.
    pub fn horizon(&self, snapshot: &Snapshot) -> CommitId {
        if self.def().forgets_history { snapshot.commit } else { snapshot.horizon }
    }

    pub fn saved_segments(&self) -> impl Iterator<Item = &Arc<Segment>> + Clone {
        self.parts.segments().iter().filter(|segment| segment.meta.stage == Stage::Saved)
    }

    pub fn apply(
        &mut self,
        change: &TableChange,
        commit: CommitId,
        at: Timestamp,
        env: &Arc<Environment>,
    ) -> Result<()> {
        match &change.def {
            DefChange::Keep => {}
            DefChange::Drop => self.dropped = Some(commit),
            DefChange::Set(def) => {
                let earlier = self.defs.iter().filter(|(since, _)| *since < commit).cloned();
                self.defs = earlier.chain([(commit, Arc::clone(def))]).collect();
            }
        }
        if !change.segments.is_empty() {
            self.parts.replace_segments(&[], change.segments.iter().map(|meta| meta.written_by(commit, env)));
        }
        change.deletes.iter().for_each(|(page, rows)| self.deletes.add(*page, rows.unpack(), commit));
        change.appended.iter().try_for_each(|rows| self.append(rows, commit, env))?;
        if !change.appended.is_empty() {
            self.unpacked_since.get_or_insert(at);
        }
        if !(change.appended.is_empty() && change.segments.is_empty() && change.deletes.is_empty()) {
            self.last_write = commit;
            let (written, deleted) = change.row_counts();
            self.changed_rows += written + deleted;
        }
        Ok(())
    }

    fn append(&mut self, rows: &Appended, commit: CommitId, env: &Environment) -> Result<()> {
        let chunk = match rows {
            Appended::Row(row) => {
                self.parts.append(row, commit, env);
                return Ok(());
            }
            Appended::Columns { chunk: Some(chunk), .. } => Arc::clone(chunk),
            Appended::Columns { blocks, chunk: None } => {
                let blocks = blocks.iter().map(|block| block.decode(self.def(), &env.memory).map(Arc::new));
                Arc::new(MergedChunk::new(blocks.collect::<Result<_>>()?, env))
            }
        };
        self.parts.append_chunk(chunk, commit);
        Ok(())
    }

    pub fn apply_rewrite(&mut self, rewrite: &Rewrite, env: &Arc<Environment>) -> Result<()> {
        for segment in self.parts.segments().iter().filter(|segment| rewrite.removed.contains(&segment.meta.id)) {
            self.deletes.forget(&segment.span());
        }
        let chunk_rows = RowId::FIRST_COMMITTED..rewrite.chunk_rows_end;
        self.deletes.forget(&chunk_rows);
        self.parts.remove_chunk_rows(&chunk_rows, env)?;
        let promoted = self.parts.segments().iter().filter(|segment| rewrite.promoted.contains(&segment.meta.id));
        let mut added: Vec<_> = promoted.map(|segment| segment.meta.clone()).collect();
        added.iter_mut().for_each(|meta| meta.stage = Stage::Packed);
        let added = added.iter().chain(&rewrite.added).map(|meta| Segment::new(meta.clone(), env));
        self.parts.replace_segments(&[&rewrite.removed[..], &rewrite.promoted].concat(), added);
        for (page, stamp) in &rewrite.deletes {
            self.deletes.add(*page, stamp.rows.unpack(), stamp.commit);
        }
        let empty = self.parts.chunks().next().is_none() && self.saved_segments().next().is_none();
        self.unpacked_since = rewrite.packed_through.or(self.unpacked_since).filter(|_| !empty);
        self.epoch = Arc::new(*self.epoch + 1);
        Ok(())
    }

    /// Forgets the definitions that no commit from `horizon` on has.
    pub fn expire_defs(&mut self, horizon: CommitId) {
        let first = self.defs.iter().rposition(|(since, _)| *since <= horizon).unwrap_or(0);
        self.defs = self.defs[first..].into();
    }
}
