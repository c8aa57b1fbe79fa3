//! `ON CONFLICT` for a table's unique indexes, which goes row by row.

use arrow::array::ArrayRef;
use tricklehouse_store::{ColumnId, Index, OnConflict, RowId, TableDef, TableView, Transaction};
use tricklehouse_types::{ColumnReader, Result, SqlState, Value};

use super::Written;
use super::conflict::{DoUpdate, affected_twice};
use crate::catalog;
use crate::syntax::ConflictTarget;

/// What decides that a row conflicts.
pub(super) struct Arbiters {
    has_key: bool,
    indexes: Vec<Index>,
}

impl Arbiters {
    /// `None` if it is just the key.
    pub fn of(def: &TableDef, target: Option<&ConflictTarget>) -> Result<Option<Self>> {
        let indexes = def.unique_indexes().cloned();
        let (has_key, indexes): (_, Vec<_>) = match target {
            None => (!def.key.is_empty(), indexes.collect()),
            Some(ConflictTarget::Constraint(name)) => (
                def.key_name.as_ref() == Some(name),
                indexes.filter(|it| it.is_constraint && it.name == *name).collect(),
            ),
            Some(ConflictTarget::Columns(names)) => {
                let ids = names.iter().map(|name| Ok(catalog::column(def, name)?.id)).collect::<Result<Vec<_>>>()?;
                let are_named = |all: &[ColumnId]| catalog::are_same_columns(all, &ids);
                (are_named(&def.key), indexes.filter(|index| are_named(&index.columns)).collect())
            }
        };
        match target.filter(|_| !has_key && indexes.is_empty()) {
            None => Ok((!indexes.is_empty()).then_some(Self { has_key, indexes })),
            Some(ConflictTarget::Constraint(name)) => Err(SqlState::UNDEFINED_OBJECT
                .error(format!("constraint \"{name}\" for table \"{}\" does not exist", def.name))),
            Some(ConflictTarget::Columns(_)) => {
                let message = "there is no unique or exclusion constraint matching the ON CONFLICT specification";
                Err(SqlState::INVALID_COLUMN_REFERENCE
                    .error(message)
                    .with_hint("Name the columns of the primary key, or of a unique index."))
            }
        }
    }

    /// Without an `update`, a row that conflicts is skipped.
    pub fn insert(
        &self,
        update: Option<&DoUpdate>,
        transaction: &mut Transaction,
        (columns, rows): (&[ArrayRef], usize),
        written: &mut Written<'_>,
    ) -> Result<()> {
        let (table, context, readers) = (written.plan.table, written.context, ColumnReader::all(columns)?);
        let mut stored = Vec::new();
        for row in 0..rows {
            context.canceller.check()?;
            let mut values: Vec<_> = readers.iter().map(|reader| reader.get(row)).collect();
            written.plan.def.check_not_null(&values)?;
            let view = transaction.table(table)?;
            if let Some(old) = self.find(&view, &values)? {
                let Some(update) = update else { continue };
                if transaction.wrote_in_statement(table, old) {
                    return Err(affected_twice());
                }
                let pair = [view.row(old)?, values].concat();
                if !update.filter.as_ref().map_or(Ok(true), |filter| filter.holds(&pair, context))? {
                    continue;
                }
                values = update.values.row(&pair, context)?.into_iter().map(Value::into_owned).collect();
                transaction.delete(table, old)?;
            }
            transaction.insert_row(table, &values, &OnConflict::Refuse)?;
            stored.push(values);
        }
        written.add_rows(&stored)
    }

    fn find(&self, view: &TableView, row: &[Value<'_>]) -> Result<Option<RowId>> {
        let def = view.def();
        let values_of = |ids: &[ColumnId]| ids.iter().map(|id| row[def.position(*id)].borrowed()).collect::<Vec<_>>();
        let mut found = if self.has_key { view.find(&values_of(&def.key))? } else { None };
        for index in &self.indexes {
            let values = values_of(&index.columns);
            if found.is_none() && !values.iter().any(Value::is_null) {
                found = view.find_unique(index, &values)?;
            }
        }
        Ok(found)
    }
}
