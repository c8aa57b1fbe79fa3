//! A whole query: its `WITH` list, its body, and `VALUES`.

use std::ops::ControlFlow;
use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use datafusion::common::{DFSchema, TableReference};
use datafusion::datasource::cte_worktable::CteWorkTable;
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, RecursiveQuery, Union, Values};
use datafusion::sql::sqlparser::ast::{self, OrderByKind, SetExpr, SetOperator, visit_relations};
use tricklehouse_types::{Result, SqlError, SqlState};

use super::coerce::common_kind;
use super::correlation::{has_subquery, is_volatile};
use super::from::{rename, single_row};
use super::namespace::{Clause, Entry, Relation};
use super::order::{Arrangement, Duplicates};
use super::set::keeps_duplicates;
use super::typed::{Kind, Typed, unlimited};
use super::{Analyzer, Rows, projection, refuse};
use crate::error::Translate;
use crate::scope::Target;
use crate::syntax::names::{identifier, parts};

/// A query of a `WITH` list.
pub struct Cte {
    name: String,
    relation: Relation,
    usage: Usage,
}

#[derive(Clone, Copy, PartialEq)]
enum Usage {
    Unread,
    Read,
    /// It stands for the last round's rows, in the recursive term that is being analyzed.
    Recurring,
}

impl Analyzer<'_> {
    /// `targets` types the cells of a body that is `VALUES`.
    #[recursive::recursive]
    pub(super) fn query(&mut self, query: &ast::Query, targets: &[Option<Target>]) -> Result<Rows> {
        refuse([
            (!query.locks.is_empty(), "FOR UPDATE or FOR SHARE"),
            (query.for_clause.is_some(), "FOR XML or FOR JSON"),
            (query.settings.is_some(), "SETTINGS"),
            (query.format_clause.is_some(), "FORMAT"),
            (!query.pipe_operators.is_empty(), "the pipe operator"),
        ])?;
        let order_by = match &query.order_by {
            None => &[],
            Some(ast::OrderBy { kind: OrderByKind::Expressions(keys), interpolate: None }) => keys.as_slice(),
            Some(order_by) => return Err(SqlError::unsupported(order_by)),
        };
        let known = self.ctes.len();
        if let Some(with) = &query.with {
            self.with(with)?;
        }
        let Rows { plan, columns } = self.body(&query.body, order_by, targets)?;
        self.ctes.truncate(known);
        Ok(Rows { plan: self.limit(plan, query)?, columns })
    }

    #[recursive::recursive]
    pub(super) fn body(
        &mut self,
        body: &SetExpr,
        order_by: &[ast::OrderByExpr],
        targets: &[Option<Target>],
    ) -> Result<Rows> {
        let rows = match body {
            SetExpr::Select(select) => return self.nested(|this| this.select(select, order_by)),
            SetExpr::Query(query) => self.query(query, targets)?,
            SetExpr::Values(values) => {
                self.nested(|this| this.within(Clause::plain("VALUES"), |this| this.values(values, targets)))?
            }
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let (left, right) = (self.body(left, &[], &[])?, self.body(right, &[], &[])?);
                self.set_operation(left, *op, keeps_duplicates(*set_quantifier)?, right)?
            }
            SetExpr::Table(_) => {
                return Err(SqlError::unsupported("TABLE in this place").with_hint("Use SELECT * FROM."));
            }
            _ => return Err(SqlError::unsupported("a statement that changes data inside a query")),
        };
        if order_by.is_empty() {
            return Ok(rows);
        }
        let relation = self.relation(rows)?;
        self.nested(|this| {
            (this.level.entries, this.level.clause) = (relation.entries.clone(), Clause::plain("this ORDER BY"));
            let rows = relation.rows();
            let order = this.output_order(order_by, &rows.columns)?;
            this.arrange(rows, Arrangement { duplicates: Duplicates::Keep, order })
        })
    }

    fn values(&mut self, values: &ast::Values, targets: &[Option<Target>]) -> Result<Rows> {
        let width = values.rows.first().map_or(0, |row| row.content.len());
        let mut columns = vec![Vec::new(); width];
        for row in &values.rows {
            if row.content.len() != width {
                return Err(SqlState::SYNTAX_ERROR.error("VALUES lists must all be the same length"));
            }
            for (at, cell) in row.content.iter().enumerate() {
                let cell = self.expression(cell)?;
                columns[at].push(match targets.get(at).and_then(Option::as_ref) {
                    Some(target) => Typed::new(self.output(cell, Some(target))?.0, target.sql_type),
                    None => cell,
                });
            }
        }
        let (mut rows, mut entries) = (vec![Vec::with_capacity(width); values.rows.len()], Vec::new());
        for (at, cells) in columns.into_iter().enumerate() {
            let (name, kind) = (format!("column{}", at + 1), common_kind("VALUES", &cells)?);
            for (row, cell) in rows.iter_mut().zip(cells) {
                row.push(self.coerce_kind(cell, kind)?.expr);
            }
            entries.push(Entry::new(&name, self.fresh(&name), kind));
        }
        Ok(Relation { plan: values_plan(rows, &entries)?, entries }.rows())
    }

    /// The `WITH` query of this name. Each reader computes it anew, so it must give the same rows each time.
    pub(super) fn read_cte(&mut self, name: &str) -> Result<Option<Relation>> {
        let Some(at) = self.ctes.iter().rposition(|cte| cte.name == name) else { return Ok(None) };
        let in_rounds = self.ctes[at + 1..].iter().any(|later| later.usage == Usage::Recurring);
        let cte = &mut self.ctes[at];
        if (cte.usage == Usage::Read || in_rounds) && is_volatile(&cte.relation.plan)? {
            let shape = format!("reading the volatile WITH query \"{name}\" more than once");
            return Err(SqlError::unsupported(shape).with_hint("Store its rows in a table first."));
        }
        if cte.usage == Usage::Unread {
            cte.usage = Usage::Read;
        }
        Ok(Some(cte.relation.clone()))
    }

    fn with(&mut self, with: &ast::With) -> Result<()> {
        let first = self.ctes.len();
        for cte in &with.cte_tables {
            let name = identifier(&cte.alias.name);
            if self.ctes[first..].iter().any(|known| known.name == name) {
                return Err(
                    SqlState::DUPLICATE_ALIAS.error(format!("WITH query name \"{name}\" specified more than once"))
                );
            }
            let reads_itself = |table: &ast::ObjectName| match parts(table) {
                Ok(parts) if parts == [name.as_str()] => ControlFlow::Break(()),
                _ => ControlFlow::Continue(()),
            };
            let relation = if with.recursive && visit_relations(&cte.query, reads_itself).is_break() {
                self.recursive(&name, cte)?
            } else {
                let rows = self.query(&cte.query, &[])?;
                rename(self.relation(rows)?, &cte.alias)?
            };
            self.ctes.push(Cte { name, relation, usage: Usage::Unread });
        }
        Ok(())
    }

    fn recursive(&mut self, name: &str, cte: &ast::Cte) -> Result<Relation> {
        let query = &cte.query;
        let SetExpr::SetOperation { left, op: SetOperator::Union, set_quantifier, right } = query.body.as_ref() else {
            let message = format!(
                "recursive query \"{name}\" does not have the form non-recursive-term UNION [ALL] recursive-term"
            );
            return Err(SqlState::INVALID_RECURSION.error(message));
        };
        let plain =
            query.with.is_none() && query.order_by.is_none() && query.limit_clause.is_none() && query.fetch.is_none();
        refuse([(!plain || !query.locks.is_empty(), "WITH, ORDER BY, LIMIT or FOR UPDATE in a recursive query")])?;
        let mut start = self.body(left, &[], &[])?;
        for (_, value) in &mut start.columns {
            // Later rows may have more digits or letters than the first ones.
            if let Kind::Scalar(sql_type) = value.kind {
                *value = self.coerce_kind(value.clone(), Kind::Scalar(unlimited(sql_type)))?;
            }
        }
        let Relation { plan: start, entries } = rename(self.relation(start)?, &cte.alias)?;

        let work_name = self.fresh(name).name;
        let work_table =
            provider_as_source(Arc::new(CteWorkTable::new(&work_name, Arc::new(nullable_schema(&entries)))));
        let scan = LogicalPlanBuilder::scan(TableReference::bare(work_name.as_str()), work_table, None).translate()?;
        let plan = scan.build().translate()?;
        let scanned =
            entries.iter().zip(plan.schema().columns()).map(|(entry, column)| Entry { column, ..entry.clone() });
        let relation = Relation { entries: scanned.collect(), plan };
        self.ctes.push(Cte { name: name.to_owned(), relation, usage: Usage::Recurring });
        let step = self.body(right, &[], &[])?;
        self.ctes.pop();

        let step = self.conform("UNION", step, &entries)?;
        let distinct = !keeps_duplicates(*set_quantifier)?;
        let unlike = entries.iter().any(|entry| entry.kind.has_unlike_equals());
        refuse([(distinct && unlike, "a recursive UNION of documents or intervals without ALL")])?;
        let plan = RecursiveQuery::try_new(work_name, Arc::new(start), Arc::new(step), distinct).translate()?;
        Ok(Relation { plan: LogicalPlan::RecursiveQuery(plan), entries })
    }
}

fn nullable_schema(entries: &[Entry]) -> Schema {
    Schema::new(
        entries.iter().map(|entry| Field::new(&entry.column.name, entry.kind.arrow(), true)).collect::<Vec<_>>(),
    )
}

fn values_plan(rows: Vec<Vec<Expr>>, entries: &[Entry]) -> Result<LogicalPlan> {
    if !rows.iter().flatten().any(|cell| has_subquery(cell) || cell.contains_outer()) {
        let schema = Arc::new(DFSchema::try_from(nullable_schema(entries)).translate()?);
        return Ok(LogicalPlan::Values(Values { schema, values: rows }));
    }
    // DataFusion computes VALUES while it plans, when no subquery has run yet and there is no outer row.
    let named =
        |row: Vec<Expr>| row.into_iter().zip(entries).map(|(cell, entry)| cell.alias(&entry.column.name)).collect();
    let mut plans = rows.into_iter().map(|row| projection(single_row(), named(row))).collect::<Result<Vec<_>>>()?;
    match plans.len() {
        1 => Ok(plans.remove(0)),
        _ => Union::try_new_with_loose_types(plans.into_iter().map(Arc::new).collect())
            .map(LogicalPlan::Union)
            .translate(),
    }
}
