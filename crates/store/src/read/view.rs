//! A table as one reader sees it: at a snapshot, at an earlier commit, or with a transaction's own writes on top.

use std::sync::Arc;

use super::part::Scope;
use super::{Part, Selection, Source, Window};
use crate::deletes::Deletes;
use crate::parts::Parts;
use crate::segment::Caching;
use crate::table::Table;
use crate::{CommitId, Result, RowId, Stage, TableDef, TableId};

/// Cheap to clone. It keeps the files and chunks that it lists alive.
#[derive(Clone)]
pub struct TableView {
    pub(crate) def: Arc<TableDef>,
    pub(crate) committed: Arc<Table>,
    /// What the transaction wrote.
    pub(crate) own: Parts,
    /// What it deleted, of the committed rows and of its own.
    pub(crate) own_deletes: Deletes,
    as_of: Option<CommitId>,
}

impl TableView {
    pub(crate) fn new(committed: Arc<Table>, def: Arc<TableDef>, as_of: Option<CommitId>) -> Self {
        Self { def, committed, own: Parts::new(RowId::FIRST_PRIVATE), own_deletes: Deletes::default(), as_of }
    }

    pub(crate) fn of(table: &Arc<Table>) -> Self {
        Self::new(Arc::clone(table), Arc::clone(table.def()), None)
    }

    pub fn id(&self) -> TableId {
        self.committed.id
    }

    /// Equal for two views that one statement has of the same committed rows.
    pub fn identity(&self) -> (usize, Option<CommitId>) {
        (Arc::as_ptr(&self.committed).addr(), self.as_of)
    }

    pub fn def(&self) -> &Arc<TableDef> {
        &self.def
    }

    /// Whether this is a view of an earlier commit, whose rows cannot be found by key.
    pub fn is_past(&self) -> bool {
        self.as_of.is_some()
    }

    /// The last commit that wrote or deleted a row, if any has.
    pub fn last_write(&self) -> Option<CommitId> {
        Some(self.committed.last_write).filter(|commit| *commit > CommitId(0))
    }

    /// The commit that created the table or, if that has expired, one that time travel no longer reaches.
    pub fn first_commit(&self) -> CommitId {
        self.committed.defs[0].0
    }

    /// The parts that may hold selected rows: segments, then chunks, each from the oldest.
    pub fn parts(&self, selection: Selection) -> Vec<Part> {
        self.select(selection, Caching::Keep)
    }

    /// How many rows are selected.
    pub fn count(&self, selection: Selection) -> Result<usize> {
        let read = |part: &Part| {
            (0..part.blocks()).map(|block| Ok(part.visible(block)?.offsets(part.block_rows(block)).len())).sum()
        };
        self.parts(selection).iter().map(|part| part.visible_rows().map_or_else(|| read(part), Ok)).sum()
    }

    /// Every part, history and those without a live row included.
    pub fn all_parts(&self) -> Vec<Part> {
        self.wrap(self.sources(), Selection::Live, Caching::Keep).collect()
    }

    pub(crate) fn select(&self, selection: Selection, caching: Caching) -> Vec<Part> {
        let in_stage = |part: &Part| selection != Selection::Recent || part.stage().is_real_time();
        self.wrap(self.sources(), selection, caching).filter(|part| in_stage(part) && part.may_be_visible()).collect()
    }

    pub(crate) fn wrap(
        &self,
        sources: impl Iterator<Item = Source>,
        selection: Selection,
        caching: Caching,
    ) -> impl Iterator<Item = Part> {
        let window = Window::new(selection, self.as_of.unwrap_or(CommitId::PENDING));
        let deletes = [self.committed.deletes.clone(), self.own_deletes.clone()];
        let scope = Arc::new(Scope { window, deletes, caching });
        sources.map(move |source| Part::new(source, &scope))
    }

    fn sources(&self) -> impl Iterator<Item = Source> {
        let committed = &self.committed.parts;
        let in_stage = |stage| committed.segments().iter().filter(move |segment| segment.meta.stage == stage);
        let segments = committed.history().iter().chain(in_stage(Stage::Packed)).chain(in_stage(Stage::Saved));
        let segments = segments.chain(self.own.segments()).cloned().map(Source::Segment);
        segments.chain(committed.chunks().chain(self.own.chunks()).cloned().map(Source::Chunk))
    }
}
