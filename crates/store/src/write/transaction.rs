//! A snapshot, and a draft of each table that has been changed since.
//!
//! - Nobody else sees a transaction before it commits, and dropping it is the rollback.
//! - A clone is a savepoint.
//! - After an error in a write, go back to a clone from before it: the write may be half done.

use std::sync::Arc;

use arrow::array::ArrayRef;
use tricklehouse_types::{SqlState, Value};

use super::OnConflict;
use super::draft::{Draft, Intent};
use super::insert::Inserted;
use crate::commit::TableChange;
use crate::environment::Environment;
use crate::maintain::Moves;
use crate::table::Table;
use crate::{BlockRows, CommitId, Error, Result, RowId, Snapshot, TableDef, TableId, TableName, TableView};

#[derive(Clone)]
pub struct Transaction {
    env: Arc<Environment>,
    snapshot: Arc<Snapshot>,
    /// In the order of their tables' ids.
    drafts: Vec<Draft>,
    definitions_stamp: u64,
    /// How many more times the commit loop may hand it back to catch up elsewhere.
    pub(crate) patience: u8,
}

impl Transaction {
    pub(crate) fn new(env: Arc<Environment>, snapshot: Arc<Snapshot>) -> Self {
        Self { env, definitions_stamp: snapshot.definitions_stamp, snapshot, drafts: Vec::new(), patience: 0 }
    }

    /// What was committed when it began.
    pub fn snapshot(&self) -> &Arc<Snapshot> {
        &self.snapshot
    }

    /// The tables that it has changed.
    pub fn changed_tables(&self) -> impl Iterator<Item = TableId> {
        self.drafts.iter().filter(|draft| !draft.is_empty()).map(|draft| draft.view.id())
    }

    pub fn table_id(&self, name: &TableName) -> Option<TableId> {
        let redefined = self.drafts.iter().find(|draft| draft.intent.defines() && draft.view.def.name == *name);
        let committed = || {
            let unchanged = |id: &TableId| self.draft(*id).is_none_or(|draft| draft.intent == Intent::Write);
            self.snapshot.table_id(name).filter(unchanged)
        };
        redefined.map(|draft| draft.view.id()).or_else(committed)
    }

    /// Every table that it can see.
    pub fn table_ids(&self) -> Vec<TableId> {
        let created = self.drafts.iter().filter(|draft| draft.intent == Intent::Create).map(|draft| draft.view.id());
        let kept = |id: &TableId| self.draft(*id).is_none_or(|draft| draft.intent != Intent::Drop);
        self.snapshot.table_ids().filter(kept).chain(created).collect()
    }

    pub fn def(&self, id: TableId) -> Result<&Arc<TableDef>> {
        let committed = || self.snapshot.tables.get(&id)?.def_at(self.snapshot.commit());
        self.draft(id).map(|draft| &draft.view.def).or_else(committed).ok_or_else(|| no_table(id))
    }

    /// The definition that a table would have if this were committed on top of `latest`. `None` if it would be gone.
    pub fn def_over<'a>(&'a self, latest: &'a Snapshot, id: TableId) -> Option<&'a Arc<TableDef>> {
        match self.draft(id).filter(|draft| draft.intent != Intent::Write) {
            Some(draft) => draft.intent.defines().then_some(&draft.view.def),
            None => latest.tables.get(&id)?.def_at(latest.commit()),
        }
    }

    /// As [`Snapshot::definitions_stamp`], with its own changes.
    pub fn definitions_stamp(&self) -> u64 {
        self.definitions_stamp
    }

    /// The table with this transaction's writes so far. Later writes do not show in it.
    pub fn table(&self, id: TableId) -> Result<TableView> {
        self.draft(id).map(|draft| draft.view.clone()).or_else(|| self.snapshot.table(id)).ok_or_else(|| no_table(id))
    }

    pub fn create_table(&mut self, def: TableDef) -> Result<TableId> {
        self.check_name_is_free(&def.name)?;
        let table = Table::new(self.env.new_table_id(), CommitId::PENDING, Arc::new(def));
        let id = table.id;
        self.definitions_stamp = self.env.new_stamp();
        self.drafts.insert(
            self.place_of(id).unwrap_or_else(|free| free),
            Draft::new(TableView::of(&Arc::new(table)), Intent::Create),
        );
        Ok(id)
    }

    /// Changes a definition without touching rows. The caller has checked that they satisfy it.
    pub fn alter_table(&mut self, id: TableId, def: TableDef) -> Result<()> {
        let before = self.def(id)?;
        if !def.extends(before) {
            return Err(Error::internal(format!("this change to table \"{}\" needs a rewrite", def.name)));
        }
        if def.name != before.name {
            self.check_name_is_free(&def.name)?;
        }
        self.definitions_stamp = self.env.new_stamp();
        self.draft_mut(id)?.0.redefine(def);
        Ok(())
    }

    pub fn drop_table(&mut self, id: TableId) -> Result<()> {
        self.definitions_stamp = self.env.new_stamp();
        let (draft, _) = self.draft_mut(id)?;
        if draft.intent == Intent::Create {
            self.drafts.retain(|draft| draft.view.id() != id);
        } else {
            let exclusive = draft.exclusive;
            *draft = Draft::new(TableView::of(&draft.view.committed), Intent::Drop);
            draft.exclusive = exclusive;
        }
        Ok(())
    }

    /// Makes the commit conflict if anyone else has written to the table since the snapshot.
    pub fn require_unchanged(&mut self, id: TableId) -> Result<()> {
        self.draft_mut(id)?.0.exclusive = true;
        Ok(())
    }

    /// Has `rule` applied again at the commit, to keys that others wrote meanwhile, in place of a conflict. Only for
    /// a transaction that will do nothing but insert into the table by that rule, and has not begun to.
    pub fn settle_at_commit(&mut self, id: TableId, rule: OnConflict) -> Result<()> {
        let (draft, _) = self.draft_mut(id)?;
        // A row that is made at the commit would escape the table's rules.
        draft.settlement = Some(rule).filter(|_| !draft.view.def.has_rules());
        Ok(())
    }

    /// Starts a statement. The row ids of a view taken after this stay valid until the next call.
    pub fn begin_statement(&mut self) -> Result<()> {
        self.bound_memory()?;
        self.drafts.iter_mut().try_for_each(|draft| draft.begin_statement(&self.env))
    }

    /// Writes the largest drafts' rows out, if all together hold too many. That changes the ids of its own rows.
    pub fn bound_memory(&mut self) -> Result<()> {
        while self.holds_too_much() {
            let Some(largest) = self.drafts.iter_mut().max_by_key(|draft| draft.view.own.chunk_bytes()) else { break };
            largest.spill(RowId::FIRST_PRIVATE, &self.env)?;
        }
        Ok(())
    }

    fn holds_too_much(&self) -> bool {
        self.chunk_bytes() > self.env.options.limits.segment_bytes
    }

    /// Whether [`Transaction::begin_statement`] is about to write earlier statements' rows out, which takes long.
    pub fn is_due_to_spill(&self) -> bool {
        self.holds_too_much() || self.drafts.iter().any(|draft| draft.must_spill(RowId::FIRST_PRIVATE, &self.env))
    }

    /// Whether the current statement wrote this row.
    pub fn wrote_in_statement(&self, id: TableId, row: RowId) -> bool {
        self.draft(id).is_some_and(|draft| draft.wrote_in_statement(row))
    }

    /// The live rows that the current statement has written to a table.
    pub fn statement_rows(&self, id: TableId) -> Result<Vec<BlockRows>> {
        self.draft(id).map_or(Ok(Vec::new()), |draft| draft.own_rows(true))
    }

    /// Inserts one row, given as a value of the right type for each column. Returns whether it was written.
    pub fn insert_row(&mut self, id: TableId, values: &[Value<'_>], rule: &OnConflict) -> Result<bool> {
        let (draft, env) = self.draft_mut(id)?;
        let inserted = draft.insert_row(values, rule, env)?;
        draft.bound_memory(env)?;
        Ok(inserted != Inserted::Nothing)
    }

    /// Inserts a few rows, given end to end, and returns how many were written. If two have the same key it does
    /// nothing, and returns `None`.
    pub fn insert_distinct(&mut self, id: TableId, values: &[Value<'_>], rule: &OnConflict) -> Result<Option<usize>> {
        let (draft, env) = self.draft_mut(id)?;
        let written = draft.insert_distinct(values, rule, env)?;
        draft.bound_memory(env)?;
        Ok(written)
    }

    /// Inserts one row, in place of any that has its key. Returns whether there was one.
    pub fn put_row(&mut self, id: TableId, values: &[Value<'_>]) -> Result<bool> {
        let (draft, env) = self.draft_mut(id)?;
        let inserted = draft.insert_row(values, &OnConflict::Replace, env)?;
        draft.bound_memory(env)?;
        Ok(inserted == Inserted::Replacement)
    }

    /// As [`Transaction::table`], for a table that is about to be written, without the cost of a clone.
    pub fn table_to_write(&mut self, id: TableId) -> Result<&TableView> {
        Ok(&self.draft_mut(id)?.0.view)
    }

    /// Inserts `rows` rows, given as an array of the right type for each column. Returns how many were written.
    pub fn insert(&mut self, id: TableId, columns: &[ArrayRef], rows: usize, rule: &OnConflict) -> Result<usize> {
        let (draft, env) = self.draft_mut(id)?;
        draft.insert(columns, rows, rule, env)
    }

    /// Returns whether the row was live.
    pub fn delete(&mut self, id: TableId, row: RowId) -> Result<bool> {
        self.draft_mut(id)?.0.delete(row)
    }

    /// Deletes every row without reading any. It conflicts with any other write to the table.
    pub fn truncate(&mut self, id: TableId) -> Result<()> {
        self.draft_mut(id)?.0.truncate();
        Ok(())
    }

    /// Whether preparing to commit it may take long, and so should not happen on a thread that serves others.
    pub fn is_large(&self) -> bool {
        self.drafts.iter().any(Draft::is_large) || self.chunk_bytes() > self.env.options.limits.logged_transaction_bytes
    }

    pub(crate) fn chunk_bytes(&self) -> usize {
        self.drafts.iter().map(|draft| draft.view.own.chunk_bytes()).sum()
    }

    /// Writes out the rows that are too many for the log.
    pub(crate) fn spill_for_commit(&mut self) -> Result<()> {
        let limit = self.env.options.limits.logged_transaction_bytes;
        let (mut drafts, mut logged) = (self.drafts.iter_mut().collect::<Vec<_>>(), 0);
        drafts.sort_by_key(|draft| draft.view.own.chunk_bytes());
        for draft in drafts {
            logged += draft.view.own.chunk_bytes();
            // The end of a large load joins the rest of it in the static partition.
            if logged > limit || !draft.view.own.segments().is_empty() {
                draft.spill(RowId::FIRST_PRIVATE, &self.env)?;
            }
        }
        Ok(())
    }

    /// Whether it should catch up with `latest` off the commit loop before it is committed.
    pub(crate) fn must_step_aside(&self, latest: &Snapshot) -> bool {
        let is_far_behind =
            |draft: &Draft| latest.tables.get(&draft.view.id()).is_some_and(|now| draft.is_far_behind(now));
        self.patience > 0 && self.drafts.iter().any(is_far_behind)
    }

    /// Restates the changes on top of `latest`, or finds the conflict that forbids it.
    pub(crate) fn catch_up(&mut self, latest: &Snapshot, moves: &Moves) -> Result<()> {
        self.drafts.retain_mut(|draft| !draft.is_empty() && draft.merge_renames(latest));
        for draft in self.drafts.iter().filter(|draft| draft.intent.defines()) {
            let gives_it_up = |owner| self.draft(owner).is_some_and(|owner| owner.intent != Intent::Write);
            if latest.table_id(&draft.view.def.name).is_some_and(|owner| !gives_it_up(owner)) {
                return Err(draft.conflict());
            }
        }
        for draft in self.drafts.iter_mut().filter(|draft| draft.intent != Intent::Create) {
            let current = latest.tables.get(&draft.view.id()).ok_or_else(|| draft.conflict())?;
            draft.catch_up(current, moves, &self.env)?;
        }
        Ok(())
    }

    pub(crate) fn changes(&self) -> Result<Vec<TableChange>> {
        self.drafts.iter().map(|draft| draft.change(&self.env)).collect()
    }

    fn draft(&self, id: TableId) -> Option<&Draft> {
        self.place_of(id).ok().map(|place| &self.drafts[place])
    }

    /// Where a table's draft is, or else where it belongs.
    fn place_of(&self, id: TableId) -> Result<usize, usize> {
        self.drafts.binary_search_by_key(&id, |draft| draft.view.id())
    }

    fn draft_mut(&mut self, id: TableId) -> Result<(&mut Draft, &Arc<Environment>)> {
        let draft = match self.place_of(id) {
            Ok(place) => &mut self.drafts[place],
            Err(place) => {
                let view = self.snapshot.table(id).filter(|view| !view.is_past()).ok_or_else(|| no_table(id))?;
                self.drafts.insert_mut(place, Draft::new(view, Intent::Write))
            }
        };
        if draft.intent == Intent::Drop { Err(no_table(id)) } else { Ok((draft, &self.env)) }
    }

    fn check_name_is_free(&self, name: &TableName) -> Result<()> {
        match self.table_id(name) {
            Some(_) => Err(SqlState::DUPLICATE_TABLE.error(format!("relation \"{name}\" already exists")).into()),
            None => Ok(()),
        }
    }
}

fn no_table(id: TableId) -> Error {
    Error::internal(format!("this transaction has no table {id:?}"))
}
