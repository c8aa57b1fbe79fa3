//! `INSERT`, `UPDATE`, `DELETE` and `MERGE`. Each comes down to deleting rows by id, and inserting rows.
//!
//! - What a statement reads is the table as it was when the statement began, so it never sees its own writes.
//! - Rows come from a query, or where that would be the larger cost, straight from literals or the key index.

mod conflict;
mod insert;
mod merge;
mod modify;
mod returning;
mod rules;
mod unique;

use std::ops::ControlFlow;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use tricklehouse_query::Target;
use tricklehouse_query::sqlparser::ast::{Expr, Query, visit_expressions};
use tricklehouse_store::{Column, Privileges, Reservation, TableDef, TableId, Transaction};
use tricklehouse_types::{Result, SqlError, SqlState, Value};

use insert::InsertPlan;
pub(crate) use insert::{Completion, given_columns};
use merge::MergePlan;
use modify::ModifyPlan;
use returning::Returning;
pub(crate) use rules::{Rules, check_unique};

use crate::access::{self, Need};
use crate::formula;
use crate::outcome::{arrays_of_values, batch};
use crate::planner::{Context, Planner};
use crate::syntax::{Action, Write, build, tree};
use crate::warehouse::blocking_if;
use crate::{Outcome, ResultColumn, Rows, Tag, catalog};

/// Writing this many rows takes long enough to make way for other sessions.
const SLOW_ROWS: usize = 256;

pub(crate) struct WritePlan {
    pub table: TableId,
    pub def: Arc<TableDef>,
    /// Whether it needs no parameter but through a [`Formula`](formula::Formula), as a plain list of values does.
    pub reads_encoded: bool,
    /// Whether its user may see whole rows.
    reads_all: bool,
    kind: Kind,
    returning: Option<Returning>,
    rules: Rules,
}

enum Kind {
    Insert(InsertPlan),
    Modify(ModifyPlan),
    Merge(Box<MergePlan>),
}

/// A query whose outputs are stored. It is planned at each run, on that run's snapshot.
pub(crate) struct Feed {
    pub query: Query,
    pub targets: Vec<Option<Target>>,
}

impl Feed {
    fn new(query: Query, targets: Vec<Option<Target>>) -> Result<Self> {
        let find = |expr: &Expr| {
            if build::as_next_value(expr).is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        match visit_expressions(&query, find) {
            ControlFlow::Break(()) => Err(SqlError::unsupported("DEFAULT for an identity column here")),
            ControlFlow::Continue(()) => Ok(Self { query, targets }),
        }
    }

    /// Starts the query on the tables as they are now.
    pub fn start(&self, transaction: &Transaction, context: &Context<'_>) -> Result<Rows> {
        Ok(Rows::streamed(context.query(transaction, self.query.clone(), &self.targets)?, context.canceller.clone()))
    }

    /// Gives each batch to `write`.
    pub async fn drain(mut rows: Rows, mut write: impl FnMut(&RecordBatch) -> Result<()>) -> Result<()> {
        while let Some(batch) = rows.next().await? {
            blocking_if(batch.num_rows() >= SLOW_ROWS, || write(&batch))?;
        }
        Ok(())
    }
}

impl WritePlan {
    pub fn new(planner: &mut Planner<'_>, write: &Write) -> Result<Self> {
        let (table, permit) =
            planner.context.user.resolve_to_write(planner.transaction, &write.table, Need::Definition)?;
        let def = Arc::clone(planner.transaction.def(table)?);
        access::check_write(&permit, write, &def)?;
        let returning = Returning::new(planner, write, &def)?;
        let kind = match &write.action {
            Action::Insert(insert) => Kind::Insert(InsertPlan::new(planner, write, insert, &def, &permit)?),
            Action::Modify(modify) => Kind::Modify(ModifyPlan::new(planner, write, modify, &def, returning.as_ref())?),
            Action::Merge(merge) => Kind::Merge(Box::new(MergePlan::new(planner, write, merge, &def)?)),
        };
        let rules = Rules::new(planner, &def)?;
        let reads_encoded = !planner.has_compiled && matches!(&kind, Kind::Insert(insert) if insert.feed().is_none());
        Ok(Self { table, def, reads_encoded, reads_all: permit.held.has(Privileges::SELECT), kind, returning, rules })
    }

    pub fn columns(&self) -> Option<&Arc<[ResultColumn]>> {
        self.returning.as_ref().map(|returning| &returning.columns)
    }

    pub fn command(&self) -> &'static str {
        match &self.kind {
            Kind::Insert(_) => "INSERT",
            Kind::Modify(modify) => modify.command(),
            Kind::Merge(_) => "MERGE",
        }
    }

    /// The query behind it, if it has one.
    pub fn feed(&self) -> Option<&Feed> {
        match &self.kind {
            Kind::Insert(insert) => insert.feed(),
            Kind::Modify(modify) => modify.feed(),
            Kind::Merge(merge) => Some(&merge.feed),
        }
    }

    pub async fn run(&self, transaction: &mut Transaction, context: &Context<'_>) -> Result<Outcome> {
        self.write(transaction, context).await.map_err(|error| access::discreet(error, self.reads_all))
    }

    async fn write(&self, transaction: &mut Transaction, context: &Context<'_>) -> Result<Outcome> {
        let mut written = Written { plan: self, context, rows: 0, returned: Vec::new(), held: None };
        match &self.kind {
            Kind::Insert(insert) => insert.run(transaction, &mut written).await?,
            Kind::Modify(modify) => modify.run(transaction, &mut written).await?,
            Kind::Merge(merge) => merge.run(transaction, &mut written).await?,
        }
        self.rules.enforce(transaction, self.table, context)?;
        let tag = Tag::counted(self.command(), written.rows);
        Ok(match self.columns() {
            Some(columns) => Outcome::Rows(Rows::ready(tag, Arc::clone(columns), written.returned, written.held)),
            None => Outcome::Done(tag),
        })
    }
}

/// One run of a plan: how many rows it has written, and what it will return of them.
struct Written<'a> {
    plan: &'a WritePlan,
    context: &'a Context<'a>,
    rows: usize,
    returned: Vec<RecordBatch>,
    held: Option<Reservation>,
}

impl Written<'_> {
    fn returns(&self) -> bool {
        self.plan.returning.is_some()
    }

    /// Counts `rows` rows. Their `columns` are needed only if the statement [returns](Written::returns) some.
    fn add(&mut self, columns: &[ArrayRef], rows: usize) -> Result<()> {
        self.rows += rows;
        let Some(returning) = self.plan.returning.as_ref().filter(|_| rows > 0) else { return Ok(()) };
        let returned = batch(&returning.columns, returning.formula.columns(columns, rows, self.context)?, rows)?;
        // They can go to the client only after the commit, so they are all held.
        let held = self.held.get_or_insert_with(|| self.context.shared.store.memory().reserve(0));
        if !held.try_grow(returned.get_array_memory_size()) {
            let error = SqlState::OUT_OF_MEMORY.error("the rows of RETURNING do not fit in the memory budget");
            return Err(error.with_hint("Return fewer columns, or read the rows afterwards with changes()."));
        }
        self.returned.push(returned);
        Ok(())
    }

    fn add_rows<'v>(&mut self, rows: &[impl AsRef<[Value<'v>]>]) -> Result<()> {
        let types = self.plan.def.columns().map(|column| column.sql_type);
        let columns = if self.returns() { arrays_of_values(types, rows)? } else { Vec::new() };
        self.add(&columns, rows.len())
    }
}

/// The new value of every column under a `SET`: the assigned expression, or else the column as it is.
fn assigned_row(def: &TableDef, alias: &str, assignments: &[(String, Expr)]) -> Result<Vec<(Expr, Option<Target>)>> {
    for (index, (name, value)) in assignments.iter().enumerate() {
        let column = catalog::column(def, name)?;
        if !tree::is_default(value) {
            insert::check_not_generated(column)?;
        }
        if tree::has_window(value) {
            return Err(SqlState::WINDOWING_ERROR.error("window functions are not allowed in SET"));
        }
        if assignments[..index].iter().any(|(earlier, _)| earlier == name) {
            return Err(SqlState::SYNTAX_ERROR.error(format!("multiple assignments to same column \"{name}\"")));
        }
    }
    let value = |column: &Column| {
        let assigned = assignments.iter().find(|(name, _)| *name == column.name);
        formula::assignment(column, Some(assigned.map_or(&tree::column(alias, &column.name), |(_, expr)| expr)))
    };
    def.columns().map(value).collect()
}
