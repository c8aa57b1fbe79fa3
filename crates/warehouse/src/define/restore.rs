//! `RESTORE TABLE`: the table as it was at an earlier commit, written as a new commit.
//!
//! If its columns are still the same, only the rows that changed since are written, and `changes` shows just those.
//! Otherwise, or if it has been dropped since, it is rebuilt with the columns that it had.

use arrow::array::ArrayRef;
use tricklehouse_query::sqlparser::ast::Expr;
use tricklehouse_store::{Kind, OnConflict, Privileges, RowId, Selection, TableDef, TableId, TableView};
use tricklehouse_types::{Result, SqlError, SqlState};

use super::Definer;
use crate::access::Need;
use crate::catalog;
use crate::syntax::Name;
use crate::warehouse::blocking_if;

impl Definer<'_> {
    pub(super) fn restore(&mut self, name: &Name, commit: &Expr) -> Result<()> {
        let text = self.context.evaluate_text(self.transaction, commit)?;
        let not_a_number =
            |_| SqlState::INVALID_PARAMETER_VALUE.error(format!("\"{text}\" is not the number of a commit"));
        let snapshot = self.transaction.snapshot();
        let commit = catalog::past_commit(&self.context.shared.store, snapshot, text.parse().map_err(not_a_number)?)?;
        let past = snapshot.as_of(commit);
        let full_name = match self.context.user.find(self.transaction, name)? {
            Some(_) => {
                self.to_change(self.context.user.resolve_to_write(self.transaction, name, Need::Ownership)?.0)?.name
            }
            None => self.context.user.new_name(self.transaction, name, false)?,
        };
        let current = self.transaction.table_id(&full_name);
        // The table that had the name then; or else the one that has it now, whatever it was called.
        let then = past.table_id(&full_name).or(current).and_then(|id| past.table(id));
        let then = then.ok_or_else(|| {
            SqlState::UNDEFINED_TABLE.error(format!("relation \"{name}\" did not exist at commit {commit}"))
        })?;

        if then.def().kind != Kind::Table || then.def().forgets_history {
            return Err(
                SqlState::WRONG_OBJECT_TYPE.error(format!("\"{name}\" was no table with a history at commit {commit}"))
            );
        }
        self.authority()?.on_seen(then.id(), then.def(), true).require(Need::Whole(Privileges::SELECT))?;
        let name = full_name.clone();

        current.into_iter().try_for_each(|id| self.transaction.require_unchanged(id))?;
        let now = current.filter(|id| *id == then.id()).map(|id| self.transaction.table(id)).transpose()?;
        blocking_if(true, || match now.filter(|now| same_columns(now.def(), then.def())) {
            Some(now) => {
                for part in now.parts(Selection::GainedSince(commit)) {
                    for block in 0..part.blocks() {
                        let first = part.block_span(block).start;
                        for offset in part.visible(block)?.offsets(part.block_rows(block)) {
                            self.transaction.delete(now.id(), RowId(first.0 + offset as i64))?;
                        }
                    }
                }
                self.copy_rows(&now, Selection::LostSince(commit), now.id())
            }
            None => {
                // The grants of that time do not come back.
                let mut def = then.def().for_rebuild();
                match current {
                    Some(id) => def.keep_rights(id, &self.to_change(id)?),
                    None => def.take_rights(&self.new_def(full_name.clone())?),
                }
                current.into_iter().try_for_each(|id| self.transaction.drop_table(id))?;
                def.name = full_name;
                let table = self.transaction.create_table(def)?;
                self.copy_rows(&then, Selection::Live, table)
            }
        })?;
        let table = self.transaction.table_id(&name).ok_or_else(|| SqlError::internal("a restored table is gone"))?;
        self.check_rows(table, &TableDef::clone(self.transaction.def(table)?), None)?;
        self.check_readers(&name)
    }

    fn copy_rows(&mut self, from: &TableView, selection: Selection, to: TableId) -> Result<()> {
        for part in from.parts(selection) {
            for block in 0..part.blocks() {
                self.context.canceller.check()?;
                let columns: Vec<ArrayRef> = part.visible_columns(block, from.def())?;
                if let Some(rows) = columns.first().map(|column| column.len()) {
                    self.transaction.insert(to, &columns, rows, &OnConflict::Refuse)?;
                }
            }
        }
        Ok(())
    }
}

fn same_columns(now: &TableDef, then: &TableDef) -> bool {
    let shape =
        |def: &TableDef| def.columns().map(|it| (it.id, it.name.clone(), it.sql_type, it.not_null)).collect::<Vec<_>>();
    shape(now) == shape(then)
}
