//! The chunks and segments that hold the rows of a table, or of one transaction's writes to it.
//!
//! Cloning is cheap, and an append changes only the view of the open chunk, so neither depends on the table's size.

use std::ops::Range;
use std::sync::Arc;

use crate::codec::key::KeyRange;
use crate::codec::row::Row;
use crate::environment::Environment;
use crate::ids::SegmentId;
use crate::segment::Segment;
use crate::stage::{Body, Chunk, MergedChunk, OpenChunk};
use crate::{CommitId, Result, RowId, Stage};

/// Open chunks grow by this factor up to their limit, so that a small table or transaction stays small.
const GROWTH: usize = 8;

#[derive(Clone)]
pub(crate) struct Parts {
    /// Saved and packed segments, by id.
    segments: Arc<[Arc<Segment>]>,
    /// The same again. Those whose keys lie closest together come first: if a key is in their range, they likely hold it.
    by_density: Arc<[Arc<Segment>]>,
    /// The place among those of the one with the greatest key, and the last commit that wrote to any.
    highest: usize,
    segments_written: CommitId,
    history: Arc<[Arc<Segment>]>,
    /// By row id.
    closed: Arc<[Chunk]>,
    open: Option<Chunk>,
    next_row: RowId,
    chunk_bytes: usize,
}

/// The part that a row lies in.
pub(crate) enum Holder<'a> {
    Segment(&'a Arc<Segment>),
    Chunk(&'a Chunk),
}

impl Parts {
    pub fn new(first_row: RowId) -> Self {
        let (segments, by_density, history, closed) = Default::default();
        Self {
            segments,
            by_density,
            highest: 0,
            segments_written: CommitId(0),
            history,
            closed,
            open: None,
            next_row: first_row,
            chunk_bytes: 0,
        }
    }

    pub fn segments(&self) -> &[Arc<Segment>] {
        &self.segments
    }

    pub fn history(&self) -> &[Arc<Segment>] {
        &self.history
    }

    pub fn closed_chunks(&self) -> &[Chunk] {
        &self.closed
    }

    pub fn chunks(&self) -> impl DoubleEndedIterator<Item = &Chunk> + Clone {
        self.closed.iter().chain(&self.open)
    }

    pub fn next_row(&self) -> RowId {
        self.next_row
    }

    pub fn chunk_bytes(&self) -> usize {
        self.chunk_bytes
    }

    pub fn chunk_rows(&self) -> usize {
        self.chunks().map(|chunk| chunk.rows).sum()
    }

    /// The ids of each part's rows, apart from history.
    pub fn spans(&self) -> impl Iterator<Item = Range<RowId>> {
        self.segments.iter().map(|segment| segment.span()).chain(self.chunks().map(Chunk::span))
    }

    pub fn holder(&self, row: RowId) -> Option<Holder<'_>> {
        match row.segment() {
            Some(id) => {
                let found = self.segments.binary_search_by_key(&id, |segment| segment.meta.id).ok()?;
                Some(Holder::Segment(&self.segments[found]))
            }
            None => self.chunks().rfind(|chunk| chunk.span().contains(&row)).map(Holder::Chunk),
        }
    }

    /// The segments in the order in which to look for a key, and the range that ends with the greatest of their keys.
    /// Nothing if none has a row that was written after `since`.
    pub fn segments_to_probe(&self, since: CommitId) -> (&[Arc<Segment>], Option<&KeyRange>) {
        let segments = if self.segments_written > since { &self.by_density[..] } else { &[] };
        (segments, segments.get(self.highest).and_then(|segment| segment.meta.key_range.as_ref()))
    }

    pub fn append(&mut self, row: &Row, written: CommitId, env: &Environment) {
        let claimed = |chunk: &Chunk| matches!(&chunk.body, Body::Open(open) if open.claim(chunk.rows, row, written));
        let chunk = match &mut self.open {
            Some(chunk) if claimed(chunk) => chunk,
            _ => {
                let capacity =
                    (self.open.as_ref().map_or(1, |full| full.rows) * GROWTH).min(env.options.limits.open_chunk_rows);
                let open = OpenChunk::new(capacity, &env.memory);
                open.claim(0, row, written);
                self.close();
                let body = Body::Open(Arc::new(open));
                self.open.insert(Chunk { first: self.next_row, rows: 0, bytes: 0, written: (written, written), body })
            }
        };
        let bytes = OpenChunk::bytes_of(row);
        chunk.rows += 1;
        chunk.bytes += bytes;
        chunk.written.1 = written;
        if let Body::Open(open) = &chunk.body {
            open.reserve(chunk.bytes);
        }
        self.chunk_bytes += bytes;
        self.next_row = self.next_row.plus(1);
    }

    pub fn append_chunk(&mut self, chunk: Arc<MergedChunk>, written: CommitId) {
        let chunk = chunk.into_chunk(self.next_row, (written, written));
        self.close();
        self.next_row = chunk.span().end;
        self.set_closed(self.closed.iter().cloned().chain([chunk]).collect());
    }

    /// Puts `merged` in place of the closed chunks that it covers.
    pub fn replace_chunks(&mut self, merged: Chunk) {
        let span = merged.span();
        let before = self.closed.iter().filter(|chunk| chunk.first < span.start).cloned();
        let after = self.closed.iter().filter(|chunk| chunk.first >= span.end).cloned();
        self.set_closed(before.chain([merged]).chain(after).collect());
    }

    /// Takes out the chunk rows in `rows`, which must start at a chunk's first row.
    pub fn remove_chunk_rows(&mut self, rows: &Range<RowId>, env: &Environment) -> Result<()> {
        let mut kept = Vec::new();
        for chunk in self.chunks() {
            if !rows.contains(&chunk.first) {
                kept.push(chunk.clone());
            } else if chunk.span().end > rows.end {
                // The chunk was still open when `rows` were read, and has grown since.
                let mut rest = Self::new(rows.end);
                chunk.for_each_row(|row| row >= rows.end, |row, written| rest.append(&row, written, env))?;
                kept.extend(rest.chunks().cloned());
            }
        }
        self.open = kept.pop_if(|last| last.is_open() && last.span().end == self.next_row);
        self.set_closed(kept.into());
        Ok(())
    }

    pub fn replace_segments(&mut self, removed: &[SegmentId], added: impl IntoIterator<Item = Arc<Segment>>) {
        let kept = self.segments.iter().chain(&*self.history).filter(|segment| !removed.contains(&segment.meta.id));
        let mut all: Vec<_> = kept.cloned().chain(added).collect();
        all.sort_by_key(|segment| segment.meta.id);
        let (history, segments): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|segment| segment.meta.stage == Stage::History);
        let mut by_density: Vec<_> = segments.iter().rev().cloned().collect();
        by_density.sort_by_key(|segment| {
            let width = segment.meta.key_range.as_ref().map(KeyRange::ranked).map(|[a, b]| b.prefix - a.prefix);
            width.map(|width| width / segment.meta.rows as u64)
        });
        let greatest = |place: &usize| by_density[*place].meta.key_range.as_ref().map(|range| range.ends()[1]);
        self.highest = (0..by_density.len()).max_by_key(greatest).unwrap_or(0);
        self.segments_written = segments.iter().map(|segment| segment.meta.written.1).max().unwrap_or_default();
        self.by_density = by_density.into();
        (self.history, self.segments) = (history.into(), segments.into());
    }

    /// The newest closed chunks, none before `from`, that are worth making one. Each older one is taken only if
    /// it is not much larger than the newer ones together, so that a row is merged a logarithmic number of times.
    pub fn mergeable_chunks(&self, from: RowId, env: &Environment) -> &[Chunk] {
        let (mut rows, mut next) = (0, None);
        let joins = |chunk: &&Chunk| {
            let small = rows == 0 || chunk.rows <= env.options.limits.open_chunk_rows.max(rows + rows / 2);
            let adjacent = next.replace(chunk.first).is_none_or(|next| next == chunk.span().end);
            rows += chunk.rows;
            small && adjacent && chunk.first >= from
        };
        &self.closed[self.closed.len() - self.closed.iter().rev().take_while(joins).count()..]
    }

    fn close(&mut self) {
        if let Some(open) = self.open.take() {
            self.closed = self.closed.iter().cloned().chain([open]).collect();
        }
    }

    fn set_closed(&mut self, closed: Arc<[Chunk]>) {
        self.closed = closed;
        self.chunk_bytes = self.chunks().map(|chunk| chunk.bytes).sum();
    }
}
