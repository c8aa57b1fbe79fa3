//! The columns of `CREATE TABLE … AS`.
//!
//! As in PostgreSQL, a decimal keeps its precision and scale only if someone declared them, in a table or a cast. A
//! computed one is bare `numeric`, so that what is inserted later is not rounded to a scale that nobody chose.

use std::ops::ControlFlow;

use tricklehouse_query::sqlparser::ast::{Expr, Query, SelectItem, SetExpr, Visit, Visitor};
use tricklehouse_query::{column_name, identifier};
use tricklehouse_store::TableDef;
use tricklehouse_types::{Result, SqlError, SqlState, SqlType};

use super::Definer;
use crate::syntax::{ColumnSpec, tree};

impl Definer<'_> {
    /// `names` take the place of the first columns' own.
    pub(super) fn add_query_columns(&self, def: &mut TableDef, query: &Query, names: &[String]) -> Result<()> {
        let outputs = self.context.planner(self.transaction).describe(query, &[])?;
        if names.len() > outputs.len() {
            return Err(SqlState::SYNTAX_ERROR.error("too many column names were specified"));
        }
        if outputs.is_empty() {
            return Err(SqlError::unsupported("a table without columns"));
        }
        for (index, (own_name, sql_type)) in outputs.into_iter().enumerate() {
            let widens = matches!(sql_type, SqlType::Decimal { .. }) && may_be_computed(query, &own_name);
            let sql_type = if widens { SqlType::Numeric } else { sql_type.storable() };
            let name = names.get(index).cloned().unwrap_or(own_name);
            self.add_column(def, &ColumnSpec::plain(name, sql_type))?;
        }
        Ok(())
    }
}

/// It errs towards yes, which rounds nothing.
fn may_be_computed(query: &Query, output: &str) -> bool {
    let mut sources = named(query).into_iter().flatten().filter(|(name, _)| name == output).map(|(_, expr)| expr);
    match (sources.next(), sources.next()) {
        (Some(Expr::Cast { .. }), None) => false,
        (Some(expr), None) => tree::as_column(expr).is_none_or(|(_, name)| computes(query, &name)),
        _ => computes(query, output),
    }
}

/// The select list's expressions by name; `None` for `VALUES` or a set operation.
fn named(query: &Query) -> Option<Vec<(String, &Expr)>> {
    let SetExpr::Select(select) = &*query.body else { return None };
    let items = select.projection.iter().filter_map(|item| match item {
        SelectItem::UnnamedExpr(expr) => Some((column_name(expr), expr)),
        SelectItem::ExprWithAlias { expr, alias } => Some((identifier(alias), expr)),
        _ => None,
    });
    Some(items.collect())
}

/// Whether the query may get a column of this name from anywhere but a table.
fn computes(query: &Query, column: &str) -> bool {
    struct Search<'a> {
        column: &'a str,
        is_inner: bool,
    }
    impl Visitor for Search<'_> {
        type Break = ();

        fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
            // An inner query's columns can be renamed from outside, so any of them may be the one.
            let is_inner = std::mem::replace(&mut self.is_inner, true);
            let is_computed =
                |(name, expr): &(String, &Expr)| (is_inner || name == self.column) && tree::as_column(expr).is_none();
            if named(query).is_none_or(|items| items.iter().any(is_computed)) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        }
    }
    query.visit(&mut Search { column, is_inner: false }).is_break()
}
