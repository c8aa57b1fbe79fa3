//! SQL's own prepared statements and cursors.
//!
//! - A prepared statement lasts as long as its session, whatever becomes of the transaction.
//! - A cursor is a running query. It ends with its transaction, or with the savepoint that it was declared under.
//!   One `WITH HOLD` passes to the session when that transaction commits, and goes on reading the same snapshot.
//! - After a `FETCH` that did not finish, a cursor gives no more rows, since some may have been lost.

use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::lock::Mutex;
use futures::{StreamExt, stream};
use tricklehouse_query::Target;
use tricklehouse_query::sqlparser::ast::Expr;
use tricklehouse_types::{Result, SqlError, SqlState, Value};

use super::{Prepared, Session, Then};
use crate::parameters::Given;
use crate::syntax::Named;
use crate::{Outcome, ResultColumn, Rows, Tag};

pub(super) struct Cursor {
    name: String,
    /// The number of the statement that declared it.
    pub declared_by: u64,
    pub is_held: bool,
    columns: Arc<[ResultColumn]>,
    /// Shared with the `FETCH` that is being read.
    reading: Arc<Mutex<Reading>>,
}

struct Reading {
    rows: Rows,
    is_mid_fetch: bool,
}

impl Session {
    /// The columns of the open cursor that `DECLARE` gave this name.
    pub fn cursor_columns(&self, name: &str) -> Option<&[ResultColumn]> {
        self.cursor(name).ok().map(|cursor| &*cursor.columns)
    }

    fn cursor(&self, name: &str) -> Result<&Cursor> {
        let mut open = self.block.iter().flat_map(|block| &block.cursors).chain(&self.held_cursors);
        let found = open.find(|cursor| cursor.name == name);
        found.ok_or_else(|| SqlState::INVALID_CURSOR_NAME.error(format!("cursor \"{name}\" does not exist")))
    }

    fn statement_named(&self, name: &str) -> Result<&Arc<Prepared>> {
        let missing = format!("prepared statement \"{name}\" does not exist");
        self.named.get(name).ok_or_else(|| SqlState::INVALID_SQL_STATEMENT_NAME.error(missing))
    }

    /// The columns that such a statement would give now.
    pub(super) fn describe_named(&self, name: &str, action: &Named) -> Result<Option<Arc<[ResultColumn]>>> {
        Ok(match action {
            Named::Execute(_) => self.statement_named(name)?.columns().map(Arc::from),
            Named::Fetch { is_move: false, .. } => Some(Arc::clone(&self.cursor(name)?.columns)),
            _ => None,
        })
    }

    /// The statement that an `EXECUTE` stands for, and the values of its parameters.
    pub(super) fn executed(&mut self, name: &str, given: &[Expr]) -> Result<(Arc<Prepared>, Vec<Value<'static>>)> {
        let prepared = Arc::clone(self.statement_named(name)?);
        if given.len() != prepared.parameters().len() {
            let message = format!("wrong number of parameters for prepared statement \"{name}\"");
            return Err(SqlState::SYNTAX_ERROR.error(message));
        }
        let now = self.block.as_ref().map_or_else(|| self.shared.store.now(), |block| block.began);
        let (context, transaction) = (self.context(now), self.shared.store.begin());
        let value = |(at, (expr, sql_type))| {
            let target = Target { column: format!("${}", at + 1), sql_type };
            Ok(context.evaluate(&transaction, expr, Some(target))?.0)
        };
        let values = given.iter().zip(prepared.parameters().iter().copied()).enumerate().map(value);
        let values = values.collect::<Result<_>>()?;
        Ok((prepared, values))
    }

    /// `outer` is the whole statement, whose `parameters` are those of a cursor's query.
    pub(super) async fn run_named(
        &mut self,
        (name, action): (&str, &Named),
        outer: &Prepared,
        parameters: Given<'_>,
    ) -> Result<Outcome> {
        Ok(Outcome::Done(match action {
            Named::Prepare(..) if self.named.contains_key(name) => {
                let message = format!("prepared statement \"{name}\" already exists");
                return Err(SqlState::DUPLICATE_PREPARED_STATEMENT.error(message));
            }
            Named::Prepare(types, statement) => {
                let prepared = self.describe(statement.clone(), types)?;
                self.named.insert(name.into(), Arc::new(prepared));
                Tag::of("PREPARE")
            }
            Named::Declare { is_held: false, .. } if !self.block().explicit => {
                let message = "DECLARE CURSOR can only be used in transaction blocks";
                return Err(SqlState::NO_ACTIVE_SQL_TRANSACTION.error(message));
            }
            Named::Declare { .. } if self.cursor(name).is_ok() => {
                return Err(SqlState::DUPLICATE_CURSOR.error(format!("cursor \"{name}\" already exists")));
            }
            Named::Declare { query, is_held } => {
                let query = outer.with_statement(query.clone());
                let Outcome::Rows(rows) = self.execute_on_tables(&query, parameters, false, Then::More).await? else {
                    return Err(SqlError::internal("a query without rows"));
                };
                let (columns, declared_by) = (rows.columns().into(), self.statements);
                let reading = Arc::new(Mutex::new(Reading { rows, is_mid_fetch: false }));
                let cursor = Cursor { name: name.into(), declared_by, is_held: *is_held, columns, reading };
                self.block().cursors.push(cursor);
                Tag::of("DECLARE CURSOR")
            }
            Named::Fetch { rows, is_move: false } => return self.fetch(name, *rows).map(Outcome::Rows),
            Named::Fetch { rows, is_move: true } => {
                let (mut passed, mut count) = (self.fetch(name, *rows)?, 0);
                while let Some(batch) = passed.next().await? {
                    count += batch.num_rows();
                }
                Tag::counted("MOVE", count)
            }
            Named::Close => {
                self.cursor(name)?;
                self.block().cursors.retain(|cursor| cursor.name != name);
                self.held_cursors.retain(|cursor| cursor.name != name);
                Tag::of("CLOSE CURSOR")
            }
            Named::CloseAll => {
                self.block().cursors.clear();
                self.held_cursors.clear();
                Tag::of("CLOSE CURSOR ALL")
            }
            Named::Execute(_) => return Err(SqlError::internal("EXECUTE in place of its statement")),
        }))
    }

    fn fetch(&self, name: &str, wanted: usize) -> Result<Rows> {
        async fn next(reading: Arc<Mutex<Reading>>, wanted: usize) -> Result<Option<(RecordBatch, usize)>> {
            let mut reading = reading.lock().await;
            reading.is_mid_fetch = true;
            let batch = reading.rows.next_up_to(wanted).await?;
            let left = batch.as_ref().map_or(0, |batch| wanted - batch.num_rows());
            reading.is_mid_fetch = left > 0;
            Ok(batch.map(|batch| (batch, left)))
        }
        let cursor = self.cursor(name)?;
        if cursor.reading.try_lock().is_none_or(|reading| reading.is_mid_fetch) {
            let message = format!("cursor \"{name}\" cannot go on after a FETCH that did not finish");
            return Err(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE.error(message));
        }
        let reading = Arc::clone(&cursor.reading);
        let batches = stream::try_unfold(wanted, move |wanted| next(Arc::clone(&reading), wanted)).boxed();
        Ok(Rows::running(Tag::counted("FETCH", 0), Arc::clone(&cursor.columns), batches, self.canceller.clone()))
    }
}
