//! Lets two transactions rename different tables that one view reads, as a tool that swaps tables in parallel does.
//!
//! A view holds the names of what it reads, so each such rename also alters the view. That change is bookkeeping, and
//! conflicts with nothing but another rename of the same table, or the view's replacement.

use std::sync::Arc;

use super::draft::{Draft, Intent};
use crate::{Kind, Snapshot, TableDef};

impl Draft {
    /// Restates a change of a view on top of `latest`, if it or the change made meanwhile only follows renames. Any
    /// other is left to conflict. Returns false if nothing is left to commit.
    pub fn merge_renames(&mut self, latest: &Snapshot) -> bool {
        if self.intent != Intent::Alter || !matches!(self.view.def.kind, Kind::View(_)) {
            return true;
        }
        let (base, mine) = (self.view.committed.def(), &self.view.def);
        let Some(current) = latest.tables.get(&self.view.id()).filter(|table| table.dropped.is_none()) else {
            return with_renames(base, mine, base).is_none() || latest.table_id(&mine.name).is_some();
        };
        let theirs = current.def();
        if let Some(merged) = with_renames(base, mine, theirs).or_else(|| with_renames(base, theirs, mine)) {
            self.view.committed = Arc::clone(current);
            self.set_def(Arc::new(merged));
        }
        true
    }
}

/// `onto`, after the renames that lead from `base` to `renamed`. `None` if more than renames lie between those two, or
/// `onto` has its own name for one of the same tables.
fn with_renames(base: &TableDef, renamed: &TableDef, onto: &TableDef) -> Option<TableDef> {
    let (mut undone, mut merged) = (renamed.clone(), onto.clone());
    let (Kind::View(before), Kind::View(after), Kind::View(result)) = (&base.kind, &mut undone.kind, &mut merged.kind)
    else {
        return None;
    };
    for ((before, after), result) in before.bindings.iter().zip(&mut after.bindings).zip(&mut result.bindings) {
        if after.table != before.table {
            if result.table != before.table {
                return None;
            }
            result.table = std::mem::replace(&mut after.table, before.table.clone());
        }
    }
    (undone == *base).then_some(merged)
}
