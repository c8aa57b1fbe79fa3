//! One transaction's changes to one table.
//!
//! - Its rows go through the same stages as a table's, and are written out as segments when they are too many.
//! - Within a statement only that statement's own rows are written out, so the row ids that it scans stay valid.

use std::sync::Arc;

use arrow::buffer::BooleanBuffer;

use super::OnConflict;
use crate::codec::key::Key;
use crate::commit::{Appended, DefChange, TableChange};
use crate::deletes::{PackedBits, PageId};
use crate::environment::Environment;
use crate::read::{BlockRows, Source, blocks_of};
use crate::segment::{Caching, Sorter};
use crate::stage::{Body, Chunk, MergedChunk};
use crate::{CommitId, Error, Result, RowId, Selection, Stage, TableDef, TableView, Visible};

/// Fewer chunks than this are quicker to probe than to merge.
const CHUNKS_A_MERGE: usize = 6;
/// Past this many, every key of the table is treated as overwritten.
const MAX_OVERWRITTEN_KEYS: usize = 1 << 16;
/// Checking this many rows takes about as long as a sync.
pub(super) const LARGE_ROWS: usize = 2048;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Intent {
    Write,
    Create,
    Alter,
    Drop,
}

impl Intent {
    pub fn defines(self) -> bool {
        matches!(self, Self::Create | Self::Alter)
    }
}

#[derive(Clone)]
pub(super) struct Draft {
    pub view: TableView,
    pub intent: Intent,
    /// It relies on all the rows that it saw, so any other write to the table is a conflict.
    pub exclusive: bool,
    /// What to do at the commit about a key that someone else wrote meanwhile. `None` is a conflict.
    pub settlement: Option<OnConflict>,
    /// The hashes of the keys that cannot be settled, such as those of an additive table that it did more to than add.
    pub overwritten: imbl::OrdSet<u64>,
    /// The rows as they were given, for the keys where the settlement combined them with a committed row. With
    /// these it can do so again with another.
    pub incoming: Option<Box<Draft>>,
    statement_first_row: RowId,
    statement_first_segment: usize,
}

impl Draft {
    pub fn new(view: TableView, intent: Intent) -> Self {
        Self {
            settlement: (!view.def.additive.is_empty() && !view.def.has_rules()).then_some(OnConflict::Add),
            view,
            intent,
            exclusive: false,
            overwritten: imbl::OrdSet::new(),
            incoming: None,
            statement_first_row: RowId::FIRST_PRIVATE,
            statement_first_segment: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.intent == Intent::Write
            && self.view.own.next_row() == RowId::FIRST_PRIVATE
            && self.view.own_deletes.total().rows == 0
    }

    pub fn is_large(&self) -> bool {
        self.view.own.next_row().offset_from(RowId::FIRST_PRIVATE) + self.view.own_deletes.total().rows > LARGE_ROWS
            || !self.view.own.segments().is_empty()
    }

    pub fn conflict(&self) -> Error {
        Error::Conflict { table: self.view.def.name.clone() }
    }

    pub fn redefine(&mut self, def: TableDef) {
        self.exclusive |= !def.accepts_rows_of(self.view.committed.def());
        if def.additive != self.view.def.additive || def.has_rules() {
            self.settlement = None;
        }
        self.set_def(Arc::new(def));
        if self.intent == Intent::Write {
            self.intent = Intent::Alter;
        }
    }

    pub fn set_def(&mut self, def: Arc<TableDef>) {
        self.incoming.iter_mut().for_each(|incoming| incoming.set_def(Arc::clone(&def)));
        self.view.def = def;
    }

    /// Lets any of its rows be written out, once no statement holds their ids.
    pub fn end_statement(&mut self) {
        self.statement_first_row = RowId::FIRST_PRIVATE;
    }

    pub fn begin_statement(&mut self, env: &Arc<Environment>) -> Result<()> {
        self.end_statement();
        self.bound_memory(env)?;
        self.statement_first_row = self.view.own.next_row();
        self.statement_first_segment = self.view.own.segments().len();
        Ok(())
    }

    pub fn wrote_in_statement(&self, row: RowId) -> bool {
        match row.segment() {
            Some(id) => self.view.own.segments()[self.statement_first_segment..].iter().any(|own| own.meta.id == id),
            None => row >= self.statement_first_row,
        }
    }

    /// The live rows that it has written since the last [`Draft::begin_statement`], or else all of them.
    pub fn own_rows(&self, of_statement: bool) -> Result<Vec<BlockRows>> {
        let (own, first) = (&self.view.own, if of_statement { self.statement_first_row } else { RowId::FIRST_PRIVATE });
        let segments = own.segments()[if of_statement { self.statement_first_segment } else { 0 }..].iter();
        let chunks = own.chunks().filter(|chunk| chunk.span().end > first).cloned().map(Source::Chunk);
        let sources = segments.cloned().map(Source::Segment).chain(chunks);
        let mut blocks = blocks_of(self.view.wrap(sources, Selection::Live, Caching::Pass))?;
        for (part, block, visible) in &mut blocks {
            let span = part.block_span(*block);
            if span.start.segment().is_none() && span.start < first {
                let is_new = |offset| span.start.plus(offset) >= first && self.view.is_live(span.start.plus(offset));
                *visible = Visible::of(BooleanBuffer::collect_bool(part.block_rows(*block), is_new));
            }
        }
        blocks.retain(|(.., visible)| !matches!(visible, Visible::None));
        Ok(blocks)
    }

    pub fn delete(&mut self, row: RowId) -> Result<bool> {
        let live = self.view.is_live(row);
        if live {
            if self.settlement == Some(OnConflict::Add) {
                self.note_overwritten(Key::new(&self.view.key_of(row)?));
            }
            self.view.own_deletes.add_row(row, CommitId::PENDING);
        }
        Ok(live)
    }

    pub fn truncate(&mut self) {
        let view = &mut self.view;
        for (page, rows) in view.committed.parts.spans().chain(view.own.spans()).flat_map(PageId::split) {
            let dead = view.committed.deletes.page(page).or(&view.own_deletes.page(page));
            view.own_deletes.add(page, rows.without(&dead), CommitId::PENDING);
        }
        self.exclusive = true;
    }

    pub fn note_overwritten(&mut self, key: Key<'_>) {
        if self.settlement == Some(OnConflict::Add) {
            self.overwritten.insert(key.hash);
            if self.overwritten.len() > MAX_OVERWRITTEN_KEYS {
                (self.settlement, self.overwritten, self.incoming) = Default::default();
            }
        }
    }

    pub fn was_overwritten(&self, key: Key<'_>) -> bool {
        self.overwritten.contains(&key.hash)
    }

    /// Whether the chunks that begin at or after `from` have outgrown their share of memory.
    pub fn must_spill(&self, from: RowId, env: &Environment) -> bool {
        let (chunks, limits) = (self.view.own.chunks().filter(|chunk| chunk.first >= from), &env.options.limits);
        let (rows, bytes) = chunks.fold((0, 0), |sum, chunk| (sum.0 + chunk.rows, sum.1 + chunk.bytes));
        rows >= limits.segment_rows
            || bytes >= limits.segment_bytes
            || (bytes >= limits.segment_bytes / 16 && env.memory.is_tight())
    }

    /// Keeps the statement's rows few enough to hold, and in few enough chunks to probe.
    pub fn bound_memory(&mut self, env: &Arc<Environment>) -> Result<()> {
        self.incoming.iter_mut().try_for_each(|incoming| incoming.bound_memory(env))?;
        let from = self.statement_first_row;
        if self.must_spill(from, env) {
            return self.spill(from, env);
        }
        let chunks = self.view.own.mergeable_chunks(from, env);
        if chunks.len() >= CHUNKS_A_MERGE {
            let merged = MergedChunk::merge(&self.view.def, chunks, env)?;
            self.view.own.replace_chunks(merged);
        }
        Ok(())
    }

    /// Turns the chunks that begin at or after `from` into segments.
    pub fn spill(&mut self, from: RowId, env: &Arc<Environment>) -> Result<()> {
        let view = &mut self.view;
        let chunks = view.own.chunks().filter(|chunk| chunk.first >= from);
        let Some(first) = chunks.clone().next().map(|chunk| chunk.first) else { return Ok(()) };
        let mut sorter = Sorter::new(&view.def, view.def.columns().cloned().collect(), Stage::Packed, env).in_haste();
        for part in view.wrap(chunks.cloned().map(Source::Chunk), Selection::Live, Caching::Pass) {
            (0..part.blocks()).try_for_each(|block| sorter.push(&part, block, &part.visible(block)?))?;
        }
        let (segments, rows) = (sorter.finish()?.segments, first..view.own.next_row());
        view.own.replace_segments(&[], segments);
        view.own.remove_chunk_rows(&rows, env)?;
        view.own_deletes.forget(&rows);
        Ok(())
    }

    /// What goes in the log.
    pub fn change(&self, env: &Environment) -> Result<TableChange> {
        let view = &self.view;
        let mut appended = Vec::with_capacity(view.own.chunk_rows().min(env.options.limits.open_chunk_rows));
        view.own.chunks().try_for_each(|chunk| self.log_live_rows(chunk, &mut appended, env))?;
        let all = view.own.segments().iter().map(|segment| segment.meta.clone());
        let (segments, emptied): (Vec<_>, Vec<_>) =
            all.partition(|meta| view.own_deletes.in_segment(meta.id).rows < meta.rows);
        let lasts = |page: &PageId| match page.first_row().segment() {
            Some(id) => emptied.iter().all(|meta| meta.id != id),
            None => page.first_row() < RowId::FIRST_PRIVATE,
        };
        let deletes = view.own_deletes.pages().filter(|(page, _)| lasts(page));
        Ok(TableChange {
            table: view.id(),
            def: match self.intent {
                Intent::Write => DefChange::Keep,
                Intent::Create | Intent::Alter => DefChange::Set(Arc::clone(&view.def)),
                Intent::Drop => DefChange::Drop,
            },
            segments,
            deletes: deletes.map(|(page, rows)| (page, PackedBits::new(rows))).collect(),
            appended,
        })
    }

    /// Dead rows stay out: one could hide another transaction's live row of its key from a chunk's index.
    fn log_live_rows(&self, chunk: &Chunk, log: &mut Vec<Appended>, env: &Environment) -> Result<()> {
        let (def, deletes) = (&self.view.def, &self.view.own_deletes);
        let live_rows = chunk.rows - deletes.count(&chunk.span());
        let merged = match &chunk.body {
            Body::Merged(merged) if live_rows == chunk.rows && live_rows >= env.options.limits.column_rows => {
                Arc::clone(merged)
            }
            Body::Merged(merged) if live_rows >= env.options.limits.column_rows => {
                let mut blocks = Vec::new();
                for (number, block) in merged.blocks().iter().enumerate() {
                    match deletes.mask(&chunk.block_span(number)).map_or(Visible::All, |dead| Visible::of(!&dead)) {
                        Visible::All => blocks.push(Arc::clone(block)),
                        Visible::None => {}
                        some => blocks.push(Arc::new(block.select(def, &some, &env.memory)?)),
                    }
                }
                Arc::new(MergedChunk::new(blocks, env))
            }
            _ => {
                let is_live = |row| live_rows == chunk.rows || !deletes.contains(row);
                return chunk.for_each_row(is_live, |row, _| log.push(Appended::Row(row)));
            }
        };
        let blocks = merged.blocks().iter().map(|block| block.to_log(def)).collect::<Result<_>>()?;
        log.push(Appended::Columns { blocks, chunk: Some(merged) });
        Ok(())
    }
}
