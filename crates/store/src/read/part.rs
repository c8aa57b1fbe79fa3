//! One chunk or segment, as one reader sees it: a run of blocks, each with its columns and its visible rows.
//!
//! Columns always come whole, dead rows included, so that cached vectors are shared and never copied here.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, AsArray, BooleanArray, Int64Array, UInt64Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::FilterBuilder;
use parking_lot::Mutex;

use super::selection::{Window, covers, overlap};
use crate::codec::row::Bookmark;
use crate::deletes::Deletes;
use crate::segment::{Caching, Contents, Segment};
use crate::stage::{Chunk, adapt, compact};
use crate::{Column, ColumnId, CommitId, Error, Result, RowId, Stage, TableDef, Vector};

/// Which rows of a block the reader wants.
#[derive(Clone, Debug)]
pub enum Visible {
    All,
    None,
    /// Neither all nor none.
    Some(BooleanBuffer),
}

impl Visible {
    pub(crate) fn of(mask: BooleanBuffer) -> Self {
        match mask.count_set_bits() {
            0 => Self::None,
            count if count == mask.len() => Self::All,
            _ => Self::Some(mask),
        }
    }

    /// The visible rows of some columns, which are not even read if there is none.
    pub fn select(&self, columns: impl Iterator<Item = Result<ArrayRef>>) -> Result<Vec<ArrayRef>> {
        match self {
            Self::All => columns.collect(),
            Self::None => Ok(Vec::new()),
            Self::Some(mask) => {
                let filter = FilterBuilder::new(&BooleanArray::new(mask.clone(), None)).optimize().build();
                columns.map(|column| Ok(compact(&filter.filter(&column?)?))).collect()
            }
        }
    }

    /// The offsets of the visible rows in a block of `rows`.
    pub fn offsets(&self, rows: usize) -> Vec<usize> {
        match self {
            Self::All => (0..rows).collect(),
            Self::None => Vec::new(),
            Self::Some(mask) => mask.set_indices().collect(),
        }
    }
}

/// An entry for each block, over dead rows too. A NULL bound is unknown.
pub struct Zones {
    pub least: ArrayRef,
    pub greatest: ArrayRef,
    pub nulls: UInt64Array,
}

/// What `system.parts` says of a part.
#[derive(Clone, Debug)]
pub struct PartInfo {
    pub name: String,
    pub stage: Stage,
    /// Dead ones included.
    pub rows: usize,
    pub dead_rows: usize,
    /// In memory for a chunk, on disk for a segment.
    pub bytes: u64,
    /// The first and last commit that wrote its rows; `None` until they are committed.
    pub commits: Option<(CommitId, CommitId)>,
}

#[derive(Clone)]
pub(crate) enum Source {
    Segment(Arc<Segment>),
    Chunk(Chunk),
}

/// What the parts of one read share.
pub(super) struct Scope {
    pub window: Window,
    /// The committed deletes, and a transaction's own.
    pub deletes: [Deletes; 2],
    pub caching: Caching,
}

#[derive(Clone)]
pub struct Part {
    pub(crate) source: Source,
    scope: Arc<Scope>,
    contents: OnceLock<Arc<Contents>>,
    bookmark: Arc<Mutex<Bookmark>>,
}

impl Part {
    pub(super) fn new(source: Source, scope: &Arc<Scope>) -> Self {
        Self { source, scope: Arc::clone(scope), contents: OnceLock::new(), bookmark: Arc::default() }
    }

    pub fn stage(&self) -> Stage {
        match &self.source {
            Source::Segment(segment) => segment.meta.stage,
            Source::Chunk(chunk) if chunk.is_open() => Stage::Open,
            Source::Chunk(_) => Stage::Merged,
        }
    }

    /// How many rows it stores, visible or not.
    pub fn rows(&self) -> usize {
        let span = self.span();
        span.end.offset_from(span.start)
    }

    /// How many of them are visible, if that is known without reading them.
    pub fn visible_rows(&self) -> Option<usize> {
        let window = &self.scope.window;
        let plain = window.wants_live() && !window.wants_dead(self.latest_delete());
        (plain && covers(window.written, self.written_range())).then(|| self.rows() - self.dead_rows())
    }

    pub fn info(&self) -> PartInfo {
        let (name, bytes) = match &self.source {
            Source::Segment(segment) => (format!("segment-{:010}", segment.meta.id.0), segment.meta.file_bytes),
            Source::Chunk(chunk) => (format!("chunk-{}", chunk.first.0), chunk.bytes as u64),
        };
        let commits = Some(self.written_range()).filter(|(_, last)| *last != CommitId::PENDING);
        PartInfo { name, stage: self.stage(), rows: self.rows(), dead_rows: self.dead_rows(), bytes, commits }
    }

    pub fn blocks(&self) -> usize {
        match &self.source {
            Source::Segment(segment) => segment.blocks(),
            Source::Chunk(chunk) => chunk.blocks(),
        }
    }

    /// The ids of a block's rows.
    pub fn block_span(&self, block: usize) -> Range<RowId> {
        match &self.source {
            Source::Segment(segment) => segment.block_span(block),
            Source::Chunk(chunk) => chunk.block_span(block),
        }
    }

    pub fn block_rows(&self, block: usize) -> usize {
        let span = self.block_span(block);
        span.end.offset_from(span.start)
    }

    pub fn visible(&self, block: usize) -> Result<Visible> {
        let window = &self.scope.window;
        if self.stage() != Stage::History {
            let span = self.block_span(block);
            let dead = self.scope.deletes.iter().filter_map(|deletes| deletes.mask(&span)).reduce(|a, b| &a | &b);
            if dead.is_none() || !window.wants_dead(self.latest_delete()) {
                if !window.wants_live() {
                    return Ok(Visible::None);
                }
                if covers(window.written, self.written_range()) {
                    return Ok(dead.map_or(Visible::All, |dead| Visible::of(!&dead)));
                }
            }
        }
        let (written, deleted) = (self.written(block)?, self.deleted(block)?);
        let wanted = |row| window.contains(written.value(row), deleted.value(row));
        Ok(Visible::of(BooleanBuffer::collect_bool(written.len(), wanted)))
    }

    /// One block of a column, in the column's Arrow type. Reads the disk if it is not cached.
    pub fn column(&self, block: usize, column: &Column) -> Result<ArrayRef> {
        self.vector(block, column)?.to_arrow()
    }

    /// The same, in the form in which it is kept.
    pub fn vector(&self, block: usize, column: &Column) -> Result<Vector> {
        match &self.source {
            Source::Segment(segment) => adapt(self.stored(segment, block, column.id)?, column, self.block_rows(block)),
            Source::Chunk(chunk) => chunk.vector(block, column, &self.bookmark),
        }
    }

    /// All the columns of a block's visible rows; none if there is no such row.
    pub fn visible_columns(&self, block: usize, def: &TableDef) -> Result<Vec<ArrayRef>> {
        self.visible(block)?.select(def.columns().map(|column| self.column(block, column)))
    }

    /// The bits of each row's [`RowId`].
    pub fn row_ids(&self, block: usize) -> Int64Array {
        let span = self.block_span(block);
        Int64Array::from_iter_values(span.start.0..span.end.0)
    }

    /// The commit that wrote each row.
    pub fn written(&self, block: usize) -> Result<Int64Array> {
        match (&self.source, self.written_range()) {
            (_, (first, last)) if first == last => Ok(Int64Array::from_value(first.0, self.block_rows(block))),
            (Source::Segment(segment), _) => self.commits(segment, block, ColumnId::WRITTEN),
            (Source::Chunk(chunk), _) => Ok(chunk.written(block)),
        }
    }

    /// The commit that deleted each row; `i64::MAX` for a live one.
    pub fn deleted(&self, block: usize) -> Result<Int64Array> {
        if let Source::Segment(segment) = &self.source
            && segment.meta.stage == Stage::History
        {
            return self.commits(segment, block, ColumnId::DELETED);
        }
        let mut commits = vec![CommitId::NEVER.0; self.block_rows(block)];
        self.scope.deletes.iter().for_each(|deletes| deletes.fill_commits(&self.block_span(block), &mut commits));
        Ok(commits.into())
    }

    /// `None` if the part has no zone map for this column. Chunks have none.
    pub fn zones(&self, column: &Column) -> Result<Option<Zones>> {
        match &self.source {
            Source::Segment(segment) => self.contents(segment)?.zones(column),
            Source::Chunk(_) => Ok(None),
        }
    }

    pub(crate) fn span(&self) -> Range<RowId> {
        match &self.source {
            Source::Segment(segment) => segment.span(),
            Source::Chunk(chunk) => chunk.span(),
        }
    }

    pub(crate) fn written_range(&self) -> (CommitId, CommitId) {
        match &self.source {
            Source::Segment(segment) => segment.meta.written,
            Source::Chunk(chunk) => chunk.written,
        }
    }

    /// False only if no row can be visible.
    pub(crate) fn may_be_visible(&self) -> bool {
        let window = &self.scope.window;
        let by_death = match &self.source {
            Source::Segment(segment) if let Some(deleted) = segment.meta.deleted => overlap(window.deleted, deleted),
            _ => window.wants_dead(self.latest_delete()) || (window.wants_live() && self.dead_rows() < self.rows()),
        };
        by_death && overlap(window.written, self.written_range())
    }

    fn dead_rows(&self) -> usize {
        let count = |deletes: &Deletes| match &self.source {
            Source::Segment(segment) => deletes.in_segment(segment.meta.id).rows,
            Source::Chunk(chunk) => deletes.count(&chunk.span()),
        };
        if self.stage() == Stage::History { self.rows() } else { self.scope.deletes.iter().map(count).sum() }
    }

    /// No row of this part was deleted later.
    fn latest_delete(&self) -> CommitId {
        let [committed, own] = self.scope.deletes.each_ref().map(|deletes| match &self.source {
            Source::Segment(segment) if let Some((_, last)) = segment.meta.deleted => last,
            Source::Segment(segment) => deletes.in_segment(segment.meta.id).latest,
            Source::Chunk(_) => deletes.total().latest,
        });
        committed.max(own)
    }

    fn contents(&self, segment: &Segment) -> Result<&Contents> {
        if let Some(contents) = self.contents.get() {
            return Ok(contents);
        }
        let contents = segment.contents()?;
        Ok(self.contents.get_or_init(|| contents))
    }

    fn stored(&self, segment: &Segment, block: usize, id: ColumnId) -> Result<Option<Vector>> {
        segment.column(self.contents(segment)?, block, id, self.scope.caching)
    }

    fn commits(&self, segment: &Segment, block: usize, id: ColumnId) -> Result<Int64Array> {
        let commits = self.stored(segment, block, id)?.ok_or_else(|| Error::internal("a segment lacks its commits"))?;
        Ok(commits.to_arrow()?.as_primitive().clone())
    }
}
