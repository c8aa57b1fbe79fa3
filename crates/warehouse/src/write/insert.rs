//! Where an `INSERT` gets its rows: from a list of values, or from a query, with defaults for the other columns.

use std::sync::Arc;

use arrow::array::ArrayRef;
use tricklehouse_query::sqlparser::ast::{Expr, Query, SetExpr};
use tricklehouse_store::{Column, OnConflict, Privileges, TableDef, Transaction};
use tricklehouse_types::{Result, SqlError, SqlState};

use super::conflict::Conflict;
use super::{Feed, SLOW_ROWS, Written};
use crate::access::Permit;
use crate::catalog;
use crate::formula::{Formula, assignment};
use crate::outcome::arrays_of_values;
use crate::planner::{Context, Planner, target};
use crate::syntax::{Insert, Write, tree};
use crate::warehouse::blocking_if;

pub(super) struct InsertPlan {
    source: Source,
    conflict: Conflict,
    /// Under `ON CONFLICT`, even a row that is not stored must pass the table's checks.
    checks_proposed: bool,
}

enum Source {
    /// Every column of every row, row after row.
    Values(Formula),
    Query(Box<Feed>, Completion),
}

/// Makes whole rows of some columns, by adding the defaults of the others.
pub(crate) struct Completion {
    /// For each of the table's columns, its place among the given ones.
    places: Vec<Option<usize>>,
    defaults: Formula,
}

impl Completion {
    pub fn new(planner: &mut Planner<'_>, def: &TableDef, given: &[&Column]) -> Result<Self> {
        let places = places(def, given);
        let missing = def.columns().zip(&places).filter(|(_, place)| place.is_none());
        let defaults = missing.map(|(column, _)| assignment(column, None)).collect::<Result<_>>()?;
        Ok(Self { defaults: Formula::new(planner, &[], defaults)?, places })
    }

    pub fn complete(&self, given: &[ArrayRef], rows: usize, context: &Context<'_>) -> Result<Vec<ArrayRef>> {
        let mut defaults = self.defaults.columns(&[], rows, context)?.into_iter();
        let column = |place: &Option<usize>| place.map(|place| Arc::clone(&given[place])).or_else(|| defaults.next());
        Ok(self.places.iter().filter_map(column).collect())
    }
}

fn places(def: &TableDef, given: &[&Column]) -> Vec<Option<usize>> {
    def.columns().map(|column| given.iter().position(|one| one.id == column.id)).collect()
}

impl InsertPlan {
    pub fn new(
        planner: &mut Planner<'_>,
        write: &Write,
        insert: &Insert,
        def: &TableDef,
        permit: &Permit,
    ) -> Result<Self> {
        let given = |width: usize| {
            let given = given_columns(def, &insert.columns, width)?;
            permit.require_on(Privileges::INSERT, given.iter().copied())?;
            let rows = insert.source.as_deref().and_then(tree::as_values);
            let is_left_out =
                |at: usize| rows.clone().is_some_and(|mut rows| rows.all(|row| tree::is_default(&row[at])));
            let mut generated =
                given.iter().enumerate().filter(|(_, column)| column.identity.is_some() && !insert.overrides);
            generated
                .try_for_each(|(at, column)| if is_left_out(at) { Ok(()) } else { check_not_generated(column) })?;
            Ok::<_, SqlError>(given)
        };
        let source = match insert.source.as_deref() {
            None => Source::values(planner, def, &[], std::iter::once(&[][..]))?,
            Some(query) => match tree::as_values(query) {
                Some(rows) => {
                    let width = rows.clone().next().map_or(0, <[Expr]>::len);
                    if rows.clone().any(|row| row.len() != width) {
                        return Err(SqlState::SYNTAX_ERROR.error("VALUES lists must all be the same length"));
                    }
                    let given = given(width)?;
                    match write.with.is_some() || tree::has_subquery(query) {
                        true => Source::query(planner, def, &given, with_defaults(with_of(write, query)?, &given)?)?,
                        false => Source::values(planner, def, &given, rows)?,
                    }
                }
                None => {
                    let query = with_of(write, query)?;
                    // Only to count the columns: the parameters' types must come from the targets.
                    let types = planner.types.clone();
                    let width = planner.describe(&query, &[])?.len();
                    planner.types = types;
                    // The count follows other tables' definitions too.
                    planner.reusable = false;
                    Source::query(planner, def, &given(width)?, query)?
                }
            },
        };
        let conflict = Conflict::new(planner, def, &write.alias, insert.on_conflict.as_ref())?;
        Ok(Self { source, conflict, checks_proposed: insert.on_conflict.is_some() && !def.checks.is_empty() })
    }

    pub fn feed(&self) -> Option<&Feed> {
        if let Source::Query(feed, _) = &self.source { Some(feed) } else { None }
    }

    pub async fn run(&self, transaction: &mut Transaction, written: &mut Written<'_>) -> Result<()> {
        let (context, def) = (written.context, &written.plan.def);
        match &self.source {
            Source::Values(formula) => {
                let (values, width) = (formula.row(&[], context)?, def.columns().count());
                let count = values.len() / width;
                if count < SLOW_ROWS
                    && !written.returns()
                    && !self.checks_proposed
                    && let Some(rule) = self.conflict.rule()
                {
                    // The store checks what it writes, which under this rule is only part of the row.
                    if matches!(rule, OnConflict::Update(_)) {
                        values.chunks(width).try_for_each(|row| def.check_not_null(row))?;
                    }
                    if let Some(rows) = transaction.insert_distinct(written.plan.table, &values, rule)? {
                        written.rows += rows;
                        return Ok(());
                    }
                }
                let rows: Vec<_> = values.chunks(width).collect();
                let columns = arrays_of_values(def.columns().map(|column| column.sql_type), &rows)?;
                blocking_if(count >= SLOW_ROWS, || self.insert(transaction, &columns, count, written))
            }
            Source::Query(feed, completion) => {
                Feed::drain(feed.start(transaction, context)?, |batch| {
                    let columns = completion.complete(batch.columns(), batch.num_rows(), context)?;
                    self.insert(transaction, &columns, batch.num_rows(), written)
                })
                .await
            }
        }
    }

    fn insert(
        &self,
        transaction: &mut Transaction,
        columns: &[ArrayRef],
        rows: usize,
        written: &mut Written<'_>,
    ) -> Result<()> {
        if self.checks_proposed {
            written.plan.rules.check_columns(&written.plan.def, columns, written.context)?;
        }
        self.conflict.insert(transaction, columns, rows, written)
    }
}

impl Source {
    fn values<'a>(
        planner: &mut Planner<'_>,
        def: &TableDef,
        given: &[&Column],
        rows: impl Iterator<Item = &'a [Expr]>,
    ) -> Result<Self> {
        let places = places(def, given);
        let cells = |row: &'a [Expr]| {
            def.columns().zip(&places).map(|(column, place)| assignment(column, place.map(|at| &row[at])))
        };
        Ok(Self::Values(Formula::new(planner, &[], rows.flat_map(cells).collect::<Result<_>>()?)?))
    }

    fn query(planner: &mut Planner<'_>, def: &TableDef, given: &[&Column], query: Query) -> Result<Self> {
        let targets: Vec<_> = given.iter().map(|column| target(column)).collect();
        planner.infer(&query, &targets)?;
        Ok(Self::Query(Box::new(Feed::new(query, targets)?), Completion::new(planner, def, given)?))
    }
}

/// The columns that `width` values go to: those that are `named`, or else the first.
pub(crate) fn given_columns<'a>(def: &'a TableDef, named: &[String], width: usize) -> Result<Vec<&'a Column>> {
    let named = catalog::columns(def, named)?;
    match named.len() {
        0 if width <= def.columns().count() => Ok(def.columns().take(width).collect()),
        count if count == width => Ok(named),
        count if count > width => Err(SqlState::SYNTAX_ERROR.error("INSERT has more target columns than expressions")),
        _ => Err(SqlState::SYNTAX_ERROR.error("INSERT has more expressions than target columns")),
    }
}

pub(super) fn check_not_generated(column: &Column) -> Result<()> {
    if column.identity.is_some_and(|identity| identity.is_always) {
        return Err(SqlState::GENERATED_ALWAYS
            .error(format!("cannot give a non-DEFAULT value to column \"{}\"", column.name))
            .with_detail("It is an identity column defined as GENERATED ALWAYS.")
            .with_hint("In an INSERT, use OVERRIDING SYSTEM VALUE to override."));
    }
    Ok(())
}

/// The query, under the statement's own `WITH`.
fn with_of(write: &Write, query: &Query) -> Result<Query> {
    if write.with.is_some() && query.with.is_some() {
        return Err(SqlError::unsupported("WITH both before and inside one INSERT"));
    }
    let with = write.with.as_ref().or(query.with.as_ref()).cloned();
    Ok(Query { with, ..query.clone() })
}

/// A `VALUES` list with each `DEFAULT` spelled out.
fn with_defaults(mut query: Query, given: &[&Column]) -> Result<Query> {
    if let SetExpr::Values(values) = &mut *query.body {
        for (cell, column) in values.rows.iter_mut().flat_map(|row| row.iter_mut().zip(given)) {
            *cell = assignment(column, Some(cell))?.0;
        }
    }
    Ok(query)
}
