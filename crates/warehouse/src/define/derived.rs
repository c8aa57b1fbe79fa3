//! The columns of `CREATE TABLE … AS`.
//!
//! As in PostgreSQL, a decimal keeps its precision and scale only if someone declared them, in a table or a cast. A
//! computed one is bare `numeric`, so that what is inserted later is not rounded to a scale that nobody chose.

use std::collections::HashSet;
use std::ops::ControlFlow;

use tricklehouse_query::sqlparser::ast::{Expr, Query, SelectItem, SetExpr, TableFactor, Visit, Visitor};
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
    if let SetExpr::Query(bracketed) = &*query.body
        && query.with.is_none()
    {
        return may_be_computed(bracketed, output);
    }
    let mut sources = named(query).into_iter().flatten().filter(|(name, _)| name == output).map(|(_, expr)| expr);
    if let (Some(Expr::Cast { .. }), None) = (sources.next(), sources.next()) {
        return false;
    }
    let mut origins = Origins::default();
    query.visit(&mut origins).is_break() || origins.computes(output)
}

/// The select list's expressions by name; `None` for `VALUES` or a set operation.
fn named(query: &Query) -> Option<Vec<(String, &Expr)>> {
    let items = match &*query.body {
        SetExpr::Select(select) => &select.projection[..],
        SetExpr::Query(_) => &[],
        _ => return None,
    };
    let items = items.iter().filter_map(|item| match item {
        SelectItem::UnnamedExpr(expr) => Some((column_name(expr), expr)),
        SelectItem::ExprWithAlias { expr, alias } => Some((identifier(alias), expr)),
        _ => None,
    });
    Some(items.collect())
}

/// Where the columns of a query, and of those in its `WITH` and `FROM`, come from. Columns of one name count as one.
#[derive(Default)]
struct Origins {
    computed: HashSet<String>,
    /// A column's name, and that of the one that it copies.
    copies: Vec<(String, String)>,
    /// Whether columns are renamed by their place, as in `AS t(a, b)`, so that any may be any other.
    has_column_list: bool,
    /// A query within an expression gives no column of its own.
    expression_depth: usize,
}

impl Origins {
    fn computes(mut self, column: &str) -> bool {
        while let Some(at) = self.copies.iter().position(|(_, from)| self.computed.contains(from)) {
            self.computed.insert(self.copies.swap_remove(at).0);
        }
        self.computed.contains(column) || (self.has_column_list && !self.computed.is_empty())
    }
}

impl Visitor for Origins {
    /// At a query that has no select list to follow.
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        if self.expression_depth > 0 {
            return ControlFlow::Continue(());
        }
        let Some(items) = named(query) else { return ControlFlow::Break(()) };
        for (name, expr) in items {
            match tree::as_column(expr) {
                Some((_, from)) => self.copies.push((name, from)),
                None if matches!(expr, Expr::Cast { .. }) => {}
                None => _ = self.computed.insert(name),
            }
        }
        self.has_column_list |=
            query.with.iter().flat_map(|with| &with.cte_tables).any(|it| !it.alias.columns.is_empty());
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<()> {
        self.has_column_list |= match table {
            TableFactor::Table { alias, .. } | TableFactor::Derived { alias, .. } => {
                alias.as_ref().is_some_and(|alias| !alias.columns.is_empty())
            }
            _ => true,
        };
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.expression_depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.expression_depth -= 1;
        ControlFlow::Continue(())
    }
}
