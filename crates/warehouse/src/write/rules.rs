//! `CHECK` and `UNIQUE`, which are tested on the rows that a statement has left behind, however they came there.

use arrow::array::{ArrayRef, AsArray};
use tricklehouse_query::sqlparser::ast::Expr;
use tricklehouse_store::{BlockRows, Check, CommitId, Index, TableDef, TableId, TableView, Transaction};
use tricklehouse_types::{ColumnReader, Result, SqlState, Value};

use crate::formula::{self, Formula};
use crate::planner::{Context, Planner};
use crate::syntax::tree;
use crate::warehouse::blocking_if;

/// A table's checks, each as the test for a row that breaks it.
pub(crate) struct Rules(Vec<(String, Formula)>);

impl Rules {
    pub fn new(planner: &mut Planner<'_>, def: &TableDef) -> Result<Self> {
        Self::of(planner, def, &def.checks)
    }

    pub fn of(planner: &mut Planner<'_>, def: &TableDef, checks: &[Check]) -> Result<Self> {
        let breach = |check: &Check| {
            let is_broken = Expr::IsFalse(Box::new(Expr::Nested(Box::new(tree::expression(&check.condition)?))));
            let input = formula::input(&def.name.name, def);
            Ok((check.name.clone(), Formula::new(planner, &[input], vec![(is_broken, None)])?))
        };
        checks.iter().map(breach).collect::<Result<_>>().map(Self)
    }

    /// At the end of a statement that wrote to `table`.
    pub fn enforce(&self, transaction: &Transaction, table: TableId, context: &Context<'_>) -> Result<()> {
        if !transaction.def(table)?.has_rules() {
            return Ok(());
        }
        let (view, rows) = (transaction.table(table)?, transaction.statement_rows(table)?);
        blocking_if(rows.len() > 2, || {
            self.check(view.def(), &rows, context)?;
            view.def().unique_indexes().try_for_each(|index| check_unique(&view, index, &rows))
        })
    }

    pub fn check(&self, def: &TableDef, rows: &[BlockRows], context: &Context<'_>) -> Result<()> {
        for (part, block, visible) in rows.iter().filter(|_| !self.0.is_empty()) {
            context.canceller.check()?;
            let columns = visible.select(def.columns().map(|column| part.column(*block, column)))?;
            self.check_columns(def, &columns, context)?;
        }
        Ok(())
    }

    pub fn check_columns(&self, def: &TableDef, columns: &[ArrayRef], context: &Context<'_>) -> Result<()> {
        for (name, breach) in &self.0 {
            let broken = breach.columns(columns, columns[0].len(), context)?;
            if let Some(row) = broken[0].as_boolean().values().set_indices().next() {
                let values: Vec<_> = ColumnReader::all(columns)?.iter().map(|cells| cells.get(row)).collect();
                let message = format!("new row for relation \"{}\" violates check constraint \"{name}\"", def.name);
                return Err(SqlState::CHECK_VIOLATION.error(message).with_detail(def.failing_row(&values)));
            }
        }
        Ok(())
    }
}

pub(crate) fn check_unique(view: &TableView, index: &Index, rows: &[BlockRows]) -> Result<()> {
    let repeated: Option<Vec<Value<'_>>> = view.repeat_among(index, rows, CommitId(0))?;
    repeated.map_or(Ok(()), |values| Err(view.def().repeated(&index.name, &index.columns, &values)))
}
