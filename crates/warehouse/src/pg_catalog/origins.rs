//! Which column of which table each column of a result is, for clients that look up its key or edit its rows.
//!
//! A client may write through the answer, so in doubt there is none. Only a `SELECT` straight from tables and views has
//! any.

use std::sync::Arc;

use tricklehouse_query::identifier;
use tricklehouse_query::sqlparser::ast::{
    JoinConstraint, JoinOperator, ObjectName, Query, SelectItem, SelectItemQualifiedWildcardKind, SetExpr, TableFactor,
};
use tricklehouse_store::{Column, TableDef};

use super::directory::table_oid;
use super::objects::number;
use crate::planner::Planner;
use crate::syntax::{Name, tree};

/// A row of `pg_attribute`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Origin {
    pub table_oid: u32,
    pub column_number: i16,
}

struct Source {
    alias: String,
    oid: u32,
    def: Arc<TableDef>,
}

impl Source {
    fn origin(&self, column: &Column) -> Option<Origin> {
        Some(Origin { table_oid: self.oid, column_number: number(column.id).try_into().ok()? })
    }

    fn origins(&self) -> impl Iterator<Item = Option<Origin>> {
        self.def.columns().map(|column| self.origin(column))
    }
}

/// One for each column of a query that has been found valid.
pub(crate) fn origins(query: &Query, planner: &Planner<'_>) -> Option<Vec<Option<Origin>>> {
    let (SetExpr::Select(select), None) = (&*query.body, &query.with) else { return None };
    let mut sources = Vec::new();
    for from in &select.from {
        sources.push(source(&from.relation, planner)?);
        for join in &from.joins {
            sources.push(source(&join.relation, planner).filter(|_| keeps_columns_apart(&join.join_operator))?);
        }
    }
    let called = |alias: &str| only(sources.iter().filter(|source| source.alias == alias));
    let mut found = Vec::new();
    for item in &select.projection {
        match item {
            SelectItem::Wildcard(_) => found.extend(sources.iter().flat_map(Source::origins)),
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), _) => {
                found.extend(called(&name(table).filter(|name| name.schema.is_none())?.name)?.origins());
            }
            SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => {
                found.push(tree::as_column(expr).and_then(|(alias, column)| {
                    let meant = sources.iter().filter(|source| alias.as_ref().is_none_or(|it| *it == source.alias));
                    only(meant.filter_map(|source| source.origin(source.def.column_named(&column)?)))
                }));
            }
            _ => return None,
        }
    }
    Some(found)
}

fn source(factor: &TableFactor, planner: &Planner<'_>) -> Option<Source> {
    let TableFactor::Table { name: written, alias, args: None, .. } = factor else { return None };
    // A table of the catalog hides one of the same name.
    let table = name(written).filter(|table| !table.name.starts_with("pg_"))?;
    let alias = match alias {
        Some(alias) => alias.columns.is_empty().then(|| identifier(&alias.name))?,
        None => table.name.clone(),
    };
    let id = planner.context.user.find(planner.transaction, &table).ok()??;
    Some(Source { alias, oid: table_oid(id), def: Arc::clone(planner.transaction.def(id).ok()?) })
}

/// `USING` and `NATURAL` make one column of two.
fn keeps_columns_apart(join: &JoinOperator) -> bool {
    use JoinOperator::*;
    matches!(join, Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on) | FullOuter(on) | CrossJoin(on)
        if matches!(on, JoinConstraint::On(_) | JoinConstraint::None))
}

fn name(written: &ObjectName) -> Option<Name> {
    Name::of(written.0.iter().map(|part| part.as_ident().map(identifier)).collect::<Option<_>>()?).ok()
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
