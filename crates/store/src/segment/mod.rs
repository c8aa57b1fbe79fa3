//! Rows at rest: an immutable Parquet file that also holds its own zone maps, key index and filter.
//!
//! - Each row group is one block. Every piece that is read has a checksum in the segment's contents, whose own
//!   checksum is in the log or the checkpoint. The Parquet footer is for other readers: we never trust it.
//! - Nothing is read until it is needed, so opening a store reads no segment.
//! - A key appears at most once in a segment. History segments have no index.

mod contents;
mod files;
mod filter;
mod index;
mod index_page;
mod secondary;
mod sorter;
mod writer;
mod zones;

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tricklehouse_types::Value;

pub(crate) use contents::Contents;
use contents::{Extent, StoredColumn};
use files::FileHandle;
pub(crate) use files::SegmentFiles;
pub(crate) use index::Prober;
pub(crate) use sorter::Sorter;

use crate::cache::Piece;
use crate::codec::key::KeyRange;
use crate::disk::{File, FileName};
use crate::environment::Environment;
use crate::ids::SegmentId;
use crate::{Column, ColumnId, CommitId, Result, RowId, Vector};

/// How far a part has come. The first three are the real-time partition.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum Stage {
    /// Rows in memory, as they arrived.
    Open,
    /// Columns in memory.
    Merged,
    /// A segment, written to free memory or to shorten the log before a pack was due.
    Saved,
    /// A segment of the static partition.
    Packed,
    /// A segment of dead rows, kept for time travel.
    History,
}

impl Stage {
    pub fn is_real_time(self) -> bool {
        matches!(self, Self::Open | Self::Merged | Self::Saved)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Merged => "merged",
            Self::Saved => "saved",
            Self::Packed => "packed",
            Self::History => "history",
        }
    }
}

/// What the log and the checkpoint say of a segment.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SegmentMeta {
    pub id: SegmentId,
    pub stage: Stage,
    pub rows: usize,
    pub block_rows: usize,
    pub file_bytes: u64,
    pub decoded_bytes: usize,
    /// Of the whole file.
    checksum: u32,
    contents: Extent,
    pub key_range: Option<KeyRange>,
    /// The columns of each secondary index that it holds.
    pub indexed: Vec<Vec<ColumnId>>,
    /// The first and last commit that wrote its rows. If they are equal, the file has no column for them.
    pub written: (CommitId, CommitId),
    /// The first and last commit that deleted the rows of a history segment.
    pub deleted: Option<(CommitId, CommitId)>,
}

impl SegmentMeta {
    /// A transaction's own segment, now that its commit has a number.
    pub fn written_by(&self, commit: CommitId, env: &Arc<Environment>) -> Arc<Segment> {
        Segment::new(Self { written: (commit, commit), ..self.clone() }, env)
    }
}

/// Whether a piece that had to be read is kept for the next reader.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Caching {
    Keep,
    /// For rewrites and checks, which read each piece once and should push nothing out.
    Pass,
}

pub(crate) struct Segment {
    pub meta: SegmentMeta,
    handle: Arc<FileHandle>,
}

impl Segment {
    pub fn new(meta: SegmentMeta, env: &Arc<Environment>) -> Arc<Self> {
        Arc::new(Self { handle: FileHandle::of(meta.id, env), meta })
    }

    pub fn span(&self) -> Range<RowId> {
        RowId::first_of(self.meta.id).span(self.meta.rows)
    }

    pub fn blocks(&self) -> usize {
        self.meta.rows.div_ceil(self.meta.block_rows)
    }

    pub fn block_span(&self, block: usize) -> Range<RowId> {
        let all = self.span();
        all.start.plus(block * self.meta.block_rows)..all.start.plus((block + 1) * self.meta.block_rows).min(all.end)
    }

    pub fn contents(&self) -> Result<Arc<Contents>> {
        let extent = self.meta.contents;
        if let Some(Piece::Contents(contents)) = self.cached(extent) {
            return Ok(contents);
        }
        let contents = Arc::new(Contents::read(self.open()?, extent)?);
        self.keep(extent, Piece::Contents(Arc::clone(&contents)));
        Ok(contents)
    }

    /// One block of a column, in the type that it was stored with. `None` if the segment lacks the column.
    pub fn column(&self, contents: &Contents, block: usize, id: ColumnId, caching: Caching) -> Result<Option<Vector>> {
        let Some(stored) = contents.column(id) else { return Ok(None) };
        let extent = stored.blocks[block];
        if let Some(Piece::Column(vector)) = self.cached(extent) {
            return Ok(Some(vector));
        }
        let vector = self.decode(contents, stored, block, 0..self.rows_in(block))?;
        if caching == Caching::Pass {
            return Ok(Some(vector));
        }
        let vector = vector.narrowed()?;
        self.keep(extent, Piece::Column(vector.clone()));
        Ok(Some(vector))
    }

    /// One row's value of a column.
    ///
    /// Decoding just that cell is several times cheaper than decoding its block and finding memory for it, so a
    /// block is kept only once it has shown that it is wanted again and again.
    pub fn cell(&self, contents: &Contents, position: usize, column: &Column) -> Result<Value<'static>> {
        const VISITS_BEFORE_KEEPING: u8 = 4;
        let (block, offset) = (position / self.meta.block_rows, position % self.meta.block_rows);
        let Some(stored) = contents.column(column.id) else { return Ok(column.missing()?.into_owned()) };
        let extent = stored.blocks[block];
        let visits = match self.cached(extent) {
            Some(Piece::Column(vector)) => return vector.value(offset),
            Some(Piece::Visits(visits)) => visits,
            _ => 0,
        };
        if visits >= VISITS_BEFORE_KEEPING
            && let Some(vector) = self.column(contents, block, column.id, Caching::Keep)?
        {
            return vector.value(offset);
        }
        self.keep(extent, Piece::Visits(visits + 1));
        self.decode(contents, stored, block, offset..offset + 1)?.value(0)
    }

    /// Checks every byte of the file, those that no query reads included.
    pub fn check_whole_file(&self) -> Result<()> {
        const READ_BYTES: u64 = 1 << 20;
        let (file, size) = (self.open()?, self.meta.file_bytes);
        if file.size()? != size {
            return Err(file.damaged(format!("it has {} bytes instead of {size}", file.size()?)));
        }
        let mut checksum = crc32fast::Hasher::new();
        for offset in (0..size).step_by(READ_BYTES as usize) {
            checksum.update(&file.read_at(offset, READ_BYTES.min(size - offset) as usize)?);
        }
        match checksum.finalize() == self.meta.checksum {
            true => Ok(()),
            false => Err(file.damaged("its checksum does not match")),
        }
    }

    fn decode(&self, contents: &Contents, stored: &StoredColumn, block: usize, rows: Range<usize>) -> Result<Vector> {
        stored.decoder()?.decode(stored.blocks[block].read(&contents.file)?, self.rows_in(block), rows)
    }

    fn rows_in(&self, block: usize) -> usize {
        let span = self.block_span(block);
        span.end.offset_from(span.start)
    }

    fn page(&self, contents: &Contents, extent: Extent) -> Result<Bytes> {
        if let Some(Piece::Page(page)) = self.cached(extent) {
            return Ok(page);
        }
        let page = extent.read(&contents.file)?;
        self.keep(extent, Piece::Page(page.clone()));
        Ok(page)
    }

    fn open(&self) -> Result<File> {
        self.handle.env.folder.open(FileName::Segment(self.meta.id))
    }

    fn cached(&self, extent: Extent) -> Option<Piece> {
        self.handle.env.memory.cache.get((self.meta.id, extent.offset))
    }

    fn keep(&self, extent: Extent, piece: Piece) {
        self.handle.env.memory.cache.insert((self.meta.id, extent.offset), piece);
    }
}
