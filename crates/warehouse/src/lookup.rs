//! Statements about one row: a `WHERE` that fixes the whole key goes to the key index, with no query plan.
//!
//! A value counts as a key only where comparing it is the same as storing it: `id = 1.5` or `code = 'too long'`
//! must find nothing, not be rounded or refused, so those are left to the query engine.

use std::sync::Arc;

use tricklehouse_query::sqlparser::ast::{BinaryOperator, Expr, Query};
use tricklehouse_store::{Privileges, RowId, TableDef, TableId, TableView, Transaction};
use tricklehouse_types::{Result, SqlType, Value};

use crate::access::Need;
use crate::formula::{self, Formula, literal};
use crate::planner::{Context, Planner, missing_parameter};
use crate::syntax::tree;
use crate::{ResultColumn, Rows, Tag};

enum KeyPart {
    Constant(Value<'static>),
    Parameter(usize),
}

impl KeyPart {
    fn value<'a>(&'a self, context: &Context<'a>) -> Result<Value<'a>> {
        match self {
            Self::Constant(value) => Ok(value.borrowed()),
            Self::Parameter(index) => {
                context.parameters.get(*index).map(Value::borrowed).ok_or_else(|| missing_parameter(*index))
            }
        }
    }
}

pub(crate) struct KeyFilter {
    key: Vec<KeyPart>,
    /// The whole `WHERE`, if it asks more of the row than its key.
    condition: Option<Formula>,
}

impl KeyFilter {
    /// `None` unless `filter` can hold for one row only.
    pub fn plan(planner: &mut Planner<'_>, def: &TableDef, alias: &str, filter: &Expr) -> Result<Option<Self>> {
        if def.key.is_empty() || tree::has_subquery(filter) {
            return Ok(None);
        }
        let conjuncts = tree::conjuncts(filter);
        let mut key = Vec::new();
        for column in def.key.iter().map(|id| def.column(*id)) {
            let names_it = |expr: &Expr| {
                tree::as_column(expr)
                    .is_some_and(|(table, name)| name == column.name && table.is_none_or(|it| it == alias))
            };
            let mut values = conjuncts.iter().filter_map(|conjunct| match conjunct {
                Expr::BinaryOp { left, op: BinaryOperator::Eq, right } if names_it(left) => Some(right),
                Expr::BinaryOp { left, op: BinaryOperator::Eq, right } if names_it(right) => Some(left),
                _ => None,
            });
            let Some(part) = values.find_map(|value| key_part(planner, value, column.sql_type)) else {
                return Ok(None);
            };
            key.push(part);
        }
        let asks_more = conjuncts.len() > key.len();
        let condition = asks_more.then(|| Formula::condition(planner, &[formula::input(alias, def)], filter));
        Ok(Some(Self { key, condition: condition.transpose()? }))
    }

    /// The row that it holds for.
    pub fn find(&self, view: &TableView, context: &Context<'_>) -> Result<Option<RowId>> {
        let found = view.find(&self.key.iter().map(|part| part.value(context)).collect::<Result<Vec<_>>>()?)?;
        match (found, &self.condition) {
            (Some(row), Some(condition)) => Ok(condition.holds(&view.row(row)?, context)?.then_some(row)),
            _ => Ok(found),
        }
    }
}

fn key_part(planner: &mut Planner<'_>, expr: &Expr, column: SqlType) -> Option<KeyPart> {
    use SqlType::*;
    // The type without limits, whose values are the column's own.
    let family = |sql_type| match sql_type {
        SmallInt | Integer | BigInt => Some(BigInt),
        Text | Varchar(_) => Some(Text),
        Boolean | Bytea | Uuid | Date | Time | Timestamp | TimestampTz => Some(sql_type),
        _ => None,
    };
    let wanted = family(column)?;
    match tree::as_parameter(expr) {
        Some(index) => (family(planner.parameter(index, column)) == Some(wanted)).then_some(KeyPart::Parameter(index)),
        None => literal(expr, if wanted == Text { Text } else { column }, planner.zone()).map(KeyPart::Constant),
    }
}

/// `SELECT … FROM table WHERE key = …`.
pub(crate) struct KeySelect {
    table: TableId,
    pub def: Arc<TableDef>,
    filter: KeyFilter,
    output: Formula,
    pub columns: Arc<[ResultColumn]>,
}

impl KeySelect {
    /// `None` leaves the query, and any error in it, to the query engine.
    pub fn plan(planner: &mut Planner<'_>, query: &Query) -> Option<Self> {
        let select = tree::as_bare_select(query)?;
        if crate::pg_catalog::may_mean(planner.context.user, select.table.schema.as_deref(), &select.table.name) {
            return None;
        }
        let need = Need::Whole(Privileges::SELECT);
        let table = planner.context.user.resolve_table(planner.transaction, &select.table, need).ok()?;
        let def = Arc::clone(planner.transaction.def(table).ok()?);
        let filter = KeyFilter::plan(planner, &def, &select.alias, select.filter).ok()??;
        let (output, columns) =
            Formula::select_list(planner, &[formula::input(&select.alias, &def)], select.items).ok()?;
        Some(Self { table, def, filter, output, columns })
    }

    pub fn run(&self, transaction: &Transaction, context: &Context<'_>) -> Result<Rows> {
        let view = transaction.table(self.table)?;
        let found = self.filter.find(&view, context)?.map(|row| view.row(row)).transpose()?;
        let output = found.as_ref().map(|row| self.output.row(row, context)).transpose()?;
        Rows::of_values(Tag::counted("SELECT", 0), Arc::clone(&self.columns), output.as_slice())
    }
}
