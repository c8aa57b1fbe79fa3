//! The whole warehouse at one commit: an immutable value that shares its structure with its neighbours.
//!
//! It also holds the history of the time-travel window, so no snapshot is kept for each commit.

use std::sync::Arc;
use std::time::Duration;

use imbl::OrdMap;

use crate::commit::{CommitRecord, DefChange, Record, TableChange};
use crate::environment::Environment;
use crate::read::Timeline;
use crate::table::Table;
use crate::{CommitId, Error, Result, TableDef, TableId, TableName, TableView, Timestamp};

const DEFAULT_WINDOW: Duration = Duration::from_secs(7 * 86_400);

#[derive(Clone)]
pub struct Snapshot {
    pub(crate) commit: CommitId,
    pub(crate) committed_at: Timestamp,
    /// The oldest commit whose rows are all still here.
    pub(crate) horizon: CommitId,
    /// How far back time travel reaches.
    pub(crate) window: Duration,
    /// With the dropped tables that time travel can still reach.
    pub(crate) tables: OrdMap<TableId, Arc<Table>>,
    names: OrdMap<Arc<TableName>, TableId>,
    /// The sum over all tables, which back-pressure reads at every commit.
    pub(crate) chunk_bytes: usize,
    /// Two snapshots of one open store that have the same stamp have the same definitions. Views of the past have not.
    pub definitions_stamp: u64,
    /// Set when this is a view of an earlier commit.
    as_of: Option<CommitId>,
}

impl Snapshot {
    pub(crate) fn empty() -> Self {
        let commits = Table::new(TableId::COMMITS, CommitId(0), Arc::new(Timeline::definition()));
        Self::new(CommitId(0), Timestamp(0), CommitId(0), DEFAULT_WINDOW, [commits])
    }

    pub(crate) fn new(
        commit: CommitId,
        committed_at: Timestamp,
        horizon: CommitId,
        window: Duration,
        tables: impl IntoIterator<Item = Table>,
    ) -> Self {
        let tables: OrdMap<TableId, Arc<Table>> = tables.into_iter().map(|table| (table.id, Arc::new(table))).collect();
        let chunk_bytes = tables.values().map(|table| table.parts.chunk_bytes()).sum();
        let names = names_at(&tables, commit);
        Self { commit, committed_at, horizon, window, tables, names, chunk_bytes, definitions_stamp: 0, as_of: None }
    }

    /// The last commit that this snapshot shows.
    pub fn commit(&self) -> CommitId {
        self.as_of.unwrap_or(self.commit)
    }

    /// The warehouse as it was at `commit`, which [`Store::check_readable`](crate::Store::check_readable) allowed.
    pub fn as_of(&self, commit: CommitId) -> Self {
        Self { as_of: Some(commit), names: names_at(&self.tables, commit), ..self.clone() }
    }

    /// Whether this came from [`Snapshot::as_of`].
    pub fn is_past(&self) -> bool {
        self.as_of.is_some()
    }

    pub fn table_id(&self, name: &TableName) -> Option<TableId> {
        self.names.get(name).copied()
    }

    pub fn table(&self, id: TableId) -> Option<TableView> {
        let table = self.tables.get(&id)?;
        Some(TableView::new(Arc::clone(table), Arc::clone(table.def_at(self.commit())?), self.as_of))
    }

    /// The newest definition of a table, even if it has been dropped, for as long as time travel reaches it.
    pub fn last_def(&self, id: TableId) -> Option<&Arc<TableDef>> {
        self.tables.get(&id).map(|table| table.def())
    }

    /// Every table, by name.
    pub fn table_ids(&self) -> impl Iterator<Item = TableId> {
        self.names.values().copied()
    }

    pub fn timeline(&self) -> Timeline {
        let commits = &self.tables[&TableId::COMMITS];
        Timeline::new(TableView::new(Arc::clone(commits), Arc::clone(commits.def()), self.as_of))
    }

    /// The oldest commit that time travel may read at `now`.
    pub(crate) fn window_start(&self, now: Timestamp) -> Result<CommitId> {
        Ok(self.timeline().commit_at(now.minus(self.window))?.max(self.horizon))
    }

    pub(crate) fn apply(&mut self, record: &Record, env: &Arc<Environment>) -> Result<()> {
        match record {
            Record::Commit(commit) => {
                env.counters.note_logged(&commit.counters);
                commit.transactions.iter().try_for_each(|changes| self.apply_transaction(changes, commit, env))?;
                self.finish_commit(commit, env)
            }
            Record::Rewrite(rewrite) => self.update(rewrite.table, |table| table.apply_rewrite(rewrite, env)),
            Record::Window(window) => {
                self.window = *window;
                Ok(())
            }
            Record::Expire { horizon } => {
                self.expire(*horizon);
                Ok(())
            }
        }
    }

    /// Applies one transaction of `commit`. The next one of the same commit is checked against the result.
    pub(crate) fn apply_transaction(
        &mut self,
        changes: &[TableChange],
        commit: &CommitRecord,
        env: &Arc<Environment>,
    ) -> Result<()> {
        // Names are given up before any is taken, so that two tables can swap them.
        for change in changes.iter().filter(|change| !matches!(change.def, DefChange::Keep)) {
            self.definitions_stamp = env.new_stamp();
            if let Some(table) = self.tables.get(&change.table) {
                self.names.remove(&table.def().name);
            }
        }
        for change in changes {
            if let DefChange::Set(def) = &change.def {
                env.note_table_id(change.table);
                let created = || Arc::new(Table::new(change.table, commit.id, Arc::clone(def)));
                self.tables.entry(change.table).or_insert_with(created);
                self.names.insert(Arc::new(def.name.clone()), change.table);
            }
            self.update(change.table, |table| table.apply(change, commit.id, commit.at, env))?;
        }
        Ok(())
    }

    pub(crate) fn finish_commit(&mut self, commit: &CommitRecord, env: &Arc<Environment>) -> Result<()> {
        (self.commit, self.committed_at) = (commit.id, commit.at);
        self.apply_transaction(&[TableChange::append(TableId::COMMITS, Timeline::row(commit))], commit, env)
    }

    pub(crate) fn update(&mut self, id: TableId, change: impl FnOnce(&mut Table) -> Result<()>) -> Result<()> {
        let table = self.tables.get_mut(&id).ok_or_else(|| Error::internal(format!("no table {id:?} to change")))?;
        let table = Arc::make_mut(table);
        self.chunk_bytes -= table.parts.chunk_bytes();
        let result = change(table);
        self.chunk_bytes += table.parts.chunk_bytes();
        result
    }

    fn expire(&mut self, horizon: CommitId) {
        self.horizon = horizon;
        for (id, table) in self.tables.clone() {
            if table.dropped.is_some_and(|dropped| dropped <= horizon) {
                self.chunk_bytes -= table.parts.chunk_bytes();
                self.tables.remove(&id);
            } else if table.defs.get(1).is_some_and(|(since, _)| *since <= horizon) {
                let mut table = Table::clone(&table);
                table.expire_defs(horizon);
                self.tables.insert(id, Arc::new(table));
            }
        }
    }
}

fn names_at(tables: &OrdMap<TableId, Arc<Table>>, commit: CommitId) -> OrdMap<Arc<TableName>, TableId> {
    let named = tables.values().filter(|table| table.id != TableId::COMMITS);
    named.filter_map(|table| Some((Arc::new(table.def_at(commit)?.name.clone()), table.id))).collect()
}
