//! What the store should hold, as plain maps: one warehouse for each commit, and transactions as copies.
//!
//! Every table starts `(id, tag, amount)`, and `id` tells its rows apart whatever its key is.

use std::collections::{BTreeMap, BTreeSet};

use tricklehouse_store::{CommitId, Result, Selection, Snapshot, TableView};
use tricklehouse_types::Value;

use crate::tables::{self, Row, int, name};

pub const AMOUNT: usize = 2;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    Keyed,
    /// Keyed by `(id, tag)` and clustered by `amount`.
    Composite,
    Keyless,
    Additive,
}

#[derive(Clone, Debug)]
pub struct Table {
    /// Tells it from an earlier table of the same name.
    pub identity: u64,
    pub kind: Kind,
    /// With what older rows show in each.
    pub columns: Vec<(String, Value<'static>)>,
    /// Each row has a stamp that no other write has.
    pub rows: imbl::OrdMap<i64, (Row, u64)>,
    pub writes: u64,
}

pub type Warehouse = BTreeMap<String, Table>;

/// One transaction's writes to one table.
#[derive(Clone, Default)]
pub struct Writes {
    pub overwritten: BTreeSet<i64>,
    /// What it added to keys that it did nothing else to.
    pub added: BTreeMap<i64, i64>,
    pub truncated: bool,
}

#[derive(Clone)]
pub struct Transaction {
    pub base: Warehouse,
    pub view: Warehouse,
    pub writes: BTreeMap<String, Writes>,
}

impl Transaction {
    pub fn on(base: &Warehouse) -> Self {
        Self { base: base.clone(), view: base.clone(), writes: BTreeMap::new() }
    }

    /// The warehouse after it commits on `latest`; `None` if it must conflict.
    pub fn commit(&self, latest: &Warehouse) -> Option<Warehouse> {
        let mut next = latest.clone();
        for (name, writes) in &self.writes {
            let (base, mine) = (&self.base[name], &self.view[name]);
            let current = next.values_mut().find(|table| table.identity == base.identity)?;
            if writes.truncated && current.writes != base.writes {
                return None;
            }
            let stamp = |table: &Table, id| table.rows.get(id).map(|(_, stamp)| *stamp);
            let mut wrote = false;
            for id in writes.overwritten.iter().filter(|id| stamp(base, *id) != stamp(mine, *id)) {
                if stamp(base, id) != stamp(current, id) {
                    return None;
                }
                wrote = true;
                match mine.rows.get(id) {
                    Some((row, stamp)) => current.rows.insert(*id, (restate(row, mine, current), *stamp)),
                    None => current.rows.remove(id),
                };
            }
            for (id, added) in writes.added.iter().filter(|(id, _)| !writes.overwritten.contains(id)) {
                let (row, stamp) = &mine.rows[id];
                let mut row = restate(row, mine, current);
                row[AMOUNT] = Value::Int(added + current.rows.get(id).map_or(0, |(row, _)| int(&row[AMOUNT])));
                current.rows.insert(*id, (row, *stamp));
                wrote = true;
            }
            current.writes += u64::from(wrote);
        }
        Some(next)
    }
}

/// A row of `from`, in the columns of `to`.
pub fn restate(row: &Row, from: &Table, to: &Table) -> Row {
    let value = |(name, missing): &(String, Value<'static>)| {
        from.columns.iter().position(|(old, _)| old == name).map_or(missing, |index| &row[index]).clone()
    };
    to.columns.iter().map(value).collect()
}

impl Table {
    pub fn plain_rows(&self) -> Vec<Row> {
        self.rows.values().map(|(row, _)| row.clone()).collect()
    }

    pub fn key(&self, row: &Row) -> Row {
        row[..if self.kind == Kind::Composite { 2 } else { 1 }].to_vec()
    }

    /// By a scan, and if the view has an index, by key as well.
    pub fn check(&self, view: &TableView) -> Result<()> {
        assert!(view.def().columns().map(|column| &column.name).eq(self.columns.iter().map(|(name, _)| name)));
        assert_eq!(tables::rows(view)?, self.plain_rows(), "table {}", view.def().name);
        if self.kind != Kind::Keyless && !view.is_past() {
            for (row, _) in self.rows.values().step_by(5) {
                assert_eq!(view.row(view.find(&self.key(row))?.unwrap())?, *row);
            }
        }
        Ok(())
    }
}

pub fn check(snapshot: &Snapshot, expected: &Warehouse) -> Result<()> {
    assert_eq!(snapshot.table_ids().count(), expected.len());
    for (table, expected) in expected {
        expected.check(&snapshot.table(snapshot.table_id(&name(table)).unwrap()).unwrap())?;
    }
    Ok(())
}

/// Checks that each table's changes after `since` lead through every later commit of `history`.
pub fn check_changes(snapshot: &Snapshot, history: &[Warehouse], since: usize) -> Result<()> {
    let last = snapshot.commit().0 as usize;
    for (table, now) in &history[last] {
        let view = snapshot.table(snapshot.table_id(&name(table)).unwrap()).unwrap();
        let amounts = |commit: usize| -> BTreeMap<i64, Value<'static>> {
            let then = history[commit].values().filter(|then| then.identity == now.identity);
            then.flat_map(|then| &then.rows).map(|(id, (row, _))| (*id, row[AMOUNT].clone())).collect()
        };
        let written = tables::scan(&view, Selection::WrittenAfter(CommitId(since as i64)))?;
        let deleted = tables::scan(&view, Selection::DeletedAfter(CommitId(since as i64)))?;
        let mut state = amounts(since);
        for commit in since + 1..=last {
            for gone in deleted.iter().filter(|gone| gone.deleted == commit as i64) {
                assert_eq!(state.remove(&int(&gone.row[0])).as_ref(), Some(&gone.row[AMOUNT]));
            }
            for new in written.iter().filter(|new| new.written == commit as i64) {
                assert_eq!(state.insert(int(&new.row[0]), new.row[AMOUNT].clone()), None);
            }
            assert_eq!(state, amounts(commit), "table {table} at commit {commit}");
        }
    }
    Ok(())
}
