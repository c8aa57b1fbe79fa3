//! The real-time partition's stages in memory: rows trickle into an open chunk, and closed chunks merge.
//!
//! - A chunk covers a run of row ids, dead rows included. Merging changes no id, so it is never logged.
//! - A chunk finds only the newest row of a key, which is the only one that can be live.

mod block;
mod logged;
mod merged;
mod open;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::Int64Array;
use parking_lot::Mutex;
use tricklehouse_types::Value;

pub(crate) use block::{Block, adapt, compact};
pub(crate) use logged::LoggedBlock;
pub(crate) use merged::MergedChunk;
pub(crate) use open::OpenChunk;

use crate::codec::key::{Key, KeyRange};
use crate::codec::row::{Bookmark, Row};
use crate::{Column, CommitId, Result, RowId, Vector};

/// One snapshot's view of a chunk.
#[derive(Clone)]
pub(crate) struct Chunk {
    pub first: RowId,
    /// An open chunk may have more, which belong to later snapshots.
    pub rows: usize,
    pub bytes: usize,
    /// The first and the last commit that wrote to it.
    pub written: (CommitId, CommitId),
    pub body: Body,
}

#[derive(Clone)]
pub(crate) enum Body {
    Open(Arc<OpenChunk>),
    Merged(Arc<MergedChunk>),
}

impl Chunk {
    pub fn span(&self) -> Range<RowId> {
        self.first.span(self.rows)
    }

    pub fn is_open(&self) -> bool {
        matches!(self.body, Body::Open(_))
    }

    /// `None` for an open chunk, which may hold any key.
    pub fn key_range(&self) -> Option<&KeyRange> {
        match &self.body {
            Body::Open(_) => None,
            Body::Merged(merged) => merged.key_range.as_ref(),
        }
    }

    #[inline]
    pub fn find(&self, key: Key<'_>) -> Option<RowId> {
        let position = match &self.body {
            Body::Open(open) => open.find(key, self.rows),
            Body::Merged(merged) => merged.find(key),
        };
        position.map(|position| self.first.plus(position))
    }

    pub fn key(&self, position: usize) -> Key<'_> {
        match &self.body {
            Body::Open(open) => open.slot(position).key(),
            Body::Merged(merged) => {
                let (block, offset) = merged.locate(position);
                block.key(offset)
            }
        }
    }

    /// Gives the rows that are `wanted` in the form of the log, each with the commit that wrote it.
    pub fn for_each_row(&self, wanted: impl Fn(RowId) -> bool, mut each: impl FnMut(Row, CommitId)) -> Result<()> {
        match &self.body {
            Body::Open(open) => {
                let slots = open.slots(self.rows).enumerate().filter(|(at, _)| wanted(self.first.plus(*at)));
                slots.for_each(|(_, slot)| each(slot.row.clone(), slot.written));
                Ok(())
            }
            Body::Merged(merged) => merged.blocks().iter().enumerate().try_for_each(|(number, block)| {
                let (first, written) = (self.block_span(number).start, self.written(number));
                let offsets = (0..block.rows).filter(|offset| wanted(first.plus(*offset)));
                block.rows(offsets, |row, offset| each(row, CommitId(written.value(offset))))
            }),
        }
    }

    /// One row's values of `columns`, which must be in the order of their ids.
    pub fn values(&self, position: usize, columns: &[&Column]) -> Result<Vec<Value<'static>>> {
        match &self.body {
            Body::Open(open) => open.slot(position).row.values(columns),
            Body::Merged(merged) => {
                let (block, offset) = merged.locate(position);
                columns.iter().map(|column| block.value(offset, column)).collect()
            }
        }
    }

    pub fn blocks(&self) -> usize {
        match &self.body {
            Body::Open(_) => 1,
            Body::Merged(merged) => merged.blocks().len(),
        }
    }

    pub fn block_span(&self, block: usize) -> Range<RowId> {
        match &self.body {
            Body::Open(_) => self.span(),
            Body::Merged(merged) => self.first.plus(merged.block_start(block)).span(merged.blocks()[block].rows),
        }
    }

    pub fn vector(&self, block: usize, column: &Column, bookmark: &Mutex<Bookmark>) -> Result<Vector> {
        match &self.body {
            Body::Open(open) => {
                bookmark.lock().column(open.slots(self.rows).map(|slot| &slot.row), column).map(Vector::Arrow)
            }
            Body::Merged(merged) => merged.blocks()[block].vector(column),
        }
    }

    pub fn written(&self, block: usize) -> Int64Array {
        match &self.body {
            Body::Open(open) => open.slots(self.rows).map(|slot| slot.written.0).collect::<Vec<_>>().into(),
            Body::Merged(merged) => merged.written(block, self.written.0),
        }
    }
}
