//! `UPDATE` and `DELETE`: the rows to change come from the key index, or from a `SELECT` of their ids and new values.
//!
//! A row that a join finds several times is changed once.

use arrow::array::{AsArray, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::Int64Type;
use tricklehouse_query::sqlparser::ast::{Query, SelectItem};
use tricklehouse_store::{OnConflict, RowId, TableDef, Transaction};
use tricklehouse_types::{Result, SqlError};

use super::{Feed, Returning, Written, assigned_row};
use crate::catalog::{ROW_ID, with_row_ids};
use crate::formula::{self, Formula};
use crate::lookup::KeyFilter;
use crate::planner::Planner;
use crate::syntax::{Action, Modify, Write, tree};

pub(super) struct ModifyPlan {
    updates: bool,
    rows: Affected,
}

enum Affected {
    /// One row, and if it is updated, its new values.
    ByKey(Box<KeyFilter>, Option<Formula>),
    /// Gives each row's id, and then its new values, or its old ones if they are to be returned, and then
    /// what `RETURNING` reads of the joined tables.
    ByQuery(Box<Feed>),
}

impl ModifyPlan {
    pub fn new(
        planner: &mut Planner<'_>,
        write: &Write,
        modify: &Modify,
        def: &TableDef,
        returning: Option<&Returning>,
    ) -> Result<Self> {
        let (alias, updates) = (&write.alias, modify.assignments.is_some());
        let mut values = assigned_row(def, alias, modify.assignments.as_deref().unwrap_or_default())?;
        let stands_alone = write.with.is_none()
            && modify.joined.is_empty()
            && !values.iter().any(|(expr, _)| tree::has_subquery(expr));
        if let Some(filter) = modify.filter.as_ref().filter(|_| stands_alone)
            && let Some(filter) = KeyFilter::plan(planner, def, alias, filter)?
        {
            let values = updates.then(|| Formula::new(planner, &[formula::input(alias, def)], values)).transpose()?;
            return Ok(Self { updates, rows: Affected::ByKey(Box::new(filter), values) });
        }
        if !updates && returning.is_none() {
            values.clear();
        }
        let outputs = [(tree::column(alias, ROW_ID), None)].into_iter().chain(values);
        let (mut items, targets): (Vec<_>, Vec<_>) =
            outputs.map(|(expr, target)| (SelectItem::UnnamedExpr(expr), target)).unzip();
        items.extend(returning.iter().flat_map(|returning| returning.extra_outputs.clone()));
        let query = select(write, def, items);
        planner.infer(&query, &targets)?;
        Ok(Self { updates, rows: Affected::ByQuery(Box::new(Feed::new(query, targets)?)) })
    }

    pub fn command(&self) -> &'static str {
        if self.updates { "UPDATE" } else { "DELETE" }
    }

    pub fn feed(&self) -> Option<&Feed> {
        if let Affected::ByQuery(feed) = &self.rows { Some(feed) } else { None }
    }

    pub async fn run(&self, transaction: &mut Transaction, written: &mut Written<'_>) -> Result<()> {
        let (table, context) = (written.plan.table, written.context);
        match &self.rows {
            Affected::ByQuery(feed) => {
                Feed::drain(feed.start(transaction, context)?, |batch| self.change(transaction, batch, written)).await
            }
            Affected::ByKey(filter, values) => {
                let view = transaction.table(table)?;
                let Some(row) = filter.find(&view, context)? else { return Ok(()) };
                let old = if self.updates || written.returns() { view.row(row)? } else { Vec::new() };
                drop(view);
                transaction.delete(table, row)?;
                let Some(values) = values else { return written.add_rows(&[old]) };
                let new = values.row(&old, context)?;
                transaction.insert_row(table, &new, &OnConflict::Refuse)?;
                written.add_rows(&[new])
            }
        }
    }

    fn change(&self, transaction: &mut Transaction, batch: &RecordBatch, written: &mut Written<'_>) -> Result<()> {
        let table = written.plan.table;
        let ids = batch.column(0).as_primitive::<Int64Type>().values();
        let first_time =
            ids.iter().map(|id| transaction.delete(table, RowId(*id))).collect::<Result<Vec<bool>, _>>()?;
        let batch = filter_record_batch(batch, &BooleanArray::from(first_time)).map_err(SqlError::internal)?;
        let (columns, rows) = (&batch.columns()[1..], batch.num_rows());
        if self.updates {
            transaction.insert(table, &columns[..written.plan.def.columns().count()], rows, &OnConflict::Refuse)?;
        }
        written.add(columns, rows)
    }
}

/// `items`, for each row that the statement changes.
pub(super) fn select(write: &Write, def: &TableDef, items: Vec<SelectItem>) -> Query {
    let (mut from, mut filter) =
        (vec![tree::table(Some(&with_row_ids(&def.name.schema)), &def.name.name, &write.alias)], None);
    if let Action::Modify(modify) = &write.action {
        from.extend_from_slice(&modify.joined);
        filter.clone_from(&modify.filter);
    }
    tree::select(write.with.clone(), items, from, filter)
}
