//! A statement's way through a session, from its text to its commit.
//!
//! - Any error fails the block, so that no half-done statement can be committed.
//! - A statement that is a whole transaction is retried when it conflicts, and in the end is given its tables alone.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use arrow::array::RecordBatch;
use tricklehouse_store::Transaction;
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value};

use super::{Block, Prepared, Session, Then};
use crate::parameters::{Encoded, Given};
use crate::syntax::{Command, Named};
use crate::{CopyIn, Outcome, Statement, Tag, turns};

/// A lone statement that has lost this many conflicts, or has taken this long, stops racing and takes a turn.
const RACES: usize = 3;
const LONG_RACE: Duration = Duration::from_millis(20);

impl Session {
    /// Runs the statements of `sql` as one transaction, unless they say otherwise, and returns the last one's rows.
    ///
    /// `parameters` are `$1`, `$2` and so on. An integer, a float or a boolean has its own type. Text takes the type
    /// that the statement needs, as a quoted literal does: pass dates and exact decimals that way.
    pub async fn query(&mut self, sql: &str, parameters: &[Value<'_>]) -> Result<Vec<RecordBatch>> {
        self.notices.clear();
        let outcome = self.query_each(sql, parameters).await;
        outcome.inspect_err(|_| self.fail())
    }

    async fn query_each(&mut self, sql: &str, given: &[Value<'_>]) -> Result<Vec<RecordBatch>> {
        let declared = given.iter().map(own_type).collect::<Result<Vec<_>>>()?;
        let mut statements = Statement::parse(sql)?.into_iter().peekable();
        let mut batches = Vec::new();
        while let Some(statement) = statements.next() {
            let then = if statements.peek().is_some() { Then::More } else { Then::Commit };
            let prepared = match given {
                [] => Arc::new(Prepared::undescribed(statement)),
                _ => self.prepare(statement, &declared).await?,
            };
            let zone = self.zone();
            let typed = given.iter().zip(prepared.parameters()).map(|(value, sql_type)| match value {
                Value::Text(text) => sql_type.parse_text_in(text, zone),
                other => Ok(other.borrowed()),
            });
            batches.clear();
            match self.run(&prepared, &typed.collect::<Result<Vec<_>>>()?, then).await? {
                Outcome::Rows(mut rows) => {
                    while let Some(batch) = rows.next().await? {
                        batches.push(batch);
                    }
                }
                Outcome::Done(_) | Outcome::Deallocate { .. } => {}
                Outcome::CopyIn(_) | Outcome::CopyOut(_) => {
                    return Err(SqlError::unsupported("COPY with STDIN or STDOUT in Session::query")
                        .with_hint("Use Session::run."));
                }
            }
        }
        self.sync().await.map(|()| batches)
    }

    /// Settles the types of a statement's parameters and results. `declared` may leave out any parameter's type.
    pub async fn prepare(&mut self, statement: Statement, declared: &[Option<SqlType>]) -> Result<Arc<Prepared>> {
        self.check_not_failed(&statement)?;
        self.describe(statement, declared).map(Arc::new)
    }

    pub(super) fn describe(&mut self, statement: Statement, declared: &[Option<SqlType>]) -> Result<Prepared> {
        let transaction = self.preview(statement.0.writes())?;
        let context = self.context(self.shared.store.now());
        let mut planner = context.planner(&transaction);
        planner.types = declared.to_vec();
        Prepared::new(statement, &mut planner, self)
    }

    /// Runs a statement that has no parameters.
    pub async fn run_statement(&mut self, statement: Statement, then: Then) -> Result<Outcome> {
        self.run(&Prepared::undescribed(statement), &[], then).await
    }

    /// Runs a statement, with a value of each type in [`Prepared::parameters`].
    ///
    /// A query's rows are computed as they are read, and may still fail. So its transaction stays open, even with
    /// [`Then::Commit`], until [`Session::sync`].
    pub async fn run(&mut self, prepared: &Prepared, parameters: &[Value<'_>], then: Then) -> Result<Outcome> {
        self.run_given(prepared, Given::Values(parameters), then).await
    }

    /// As [`Session::run`], with the parameters as a client sent them.
    pub async fn run_encoded(
        &mut self,
        prepared: &Prepared,
        parameters: &[Encoded<'_>],
        then: Then,
    ) -> Result<Outcome> {
        self.run_given(prepared, Given::Encoded(parameters), then).await
    }

    async fn run_given(&mut self, prepared: &Prepared, parameters: Given<'_>, then: Then) -> Result<Outcome> {
        self.check_not_failed(&prepared.statement)?;
        self.canceller.reset(self.settings.statement_timeout);
        self.statements += 1;
        self.shared.activity.statements.fetch_add(1, Relaxed);
        let described = prepared;
        let executed;
        let (prepared, parameters) = match &*prepared.statement.0 {
            Command::Named(name, Named::Execute(given)) => {
                executed = self.executed(name, given).inspect_err(|_| self.fail())?;
                (&*executed.0, Given::Values(&executed.1))
            }
            _ => (prepared, parameters),
        };
        let outcome = self.run_with_retries(prepared, described, parameters, then).await;
        outcome.inspect_err(|_| self.fail())
    }

    /// `described` is what the client prepared, which may be an `EXECUTE` of `prepared`.
    async fn run_with_retries(
        &mut self,
        prepared: &Prepared,
        described: &Prepared,
        parameters: Given<'_>,
        then: Then,
    ) -> Result<Outcome> {
        let command = &*prepared.statement.0;
        let lone = then == Then::Commit && self.block.is_none() && command.writes();
        let (mut races, mut turns) = (0, Vec::new());
        loop {
            let (began, guarded) = (self.block().began, !matches!(command, Command::Control(_)));
            self.block().failed |= guarded;
            let outcome = match self.execute(prepared, parameters, lone, then).await? {
                Outcome::CopyIn(copy) if matches!(command, Command::Copy(it) if it.file().is_some()) => {
                    self.take_load(copy).await.map(Outcome::Done)?
                }
                // The block counts as failed until its data has all arrived.
                Outcome::CopyIn(mut copy) => {
                    copy.statement = self.statements;
                    return Ok(Outcome::CopyIn(copy));
                }
                outcome => outcome,
            };
            // Before the commit, because drivers answer this error by running the statement again.
            described.check_columns(&outcome)?;
            let Some(block) = &mut self.block else { return Ok(outcome) };
            block.failed &= !guarded;
            let streams =
                matches!(&outcome, Outcome::CopyOut(_)) || matches!(&outcome, Outcome::Rows(rows) if rows.is_running());
            if block.explicit || then == Then::More || streams {
                return Ok(outcome);
            }
            let tables: Vec<_> =
                block.transaction.iter().filter(|_| lone).flat_map(Transaction::changed_tables).collect();
            match self.commit(!turns.is_empty()).await {
                Err(error) if lone && error.state() == SqlState::SERIALIZATION_FAILURE => self.canceller.check()?,
                committed => return committed.map(|()| outcome),
            }
            races += 1;
            if races >= RACES || began < self.shared.store.now().minus(LONG_RACE) {
                turns.clear();
                let taken = turns::within(self.settings.lock_timeout, self.shared.turns.take(tables));
                turns = self.canceller.guard(taken).await??;
            }
        }
    }

    /// Ends a `COPY … FROM STDIN` whose data has all been sent. It commits if it began with [`Then::Commit`].
    pub async fn finish_copy(&mut self, copy: CopyIn) -> Result<Tag> {
        if copy.statement != self.statements {
            return Err(SqlState::QUERY_CANCELED.error("the COPY was abandoned when another statement ran"));
        }
        let then = copy.then;
        let tag = self.take_load(copy).await.inspect_err(|_| self.fail())?;
        if then == Then::Commit {
            self.sync().await?;
        }
        Ok(tag)
    }

    async fn take_load(&mut self, copy: CopyIn) -> Result<Tag> {
        let loaded = copy.finish().await?;
        self.notices.extend(loaded.warning);
        let block = self.block.as_mut().ok_or_else(|| SqlError::internal("a COPY outlived its transaction"))?;
        (block.transaction, block.failed) = (Some(loaded.transaction), false);
        Ok(loaded.tag)
    }

    /// Commits the statements since the last sync, unless a `BEGIN` is in force.
    pub async fn sync(&mut self) -> Result<()> {
        match &self.block {
            Some(Block { explicit: false, failed: false, .. }) => return self.commit(false).await,
            Some(Block { explicit: false, failed: true, .. }) => self.roll_back(),
            _ => {}
        }
        Ok(())
    }

    /// Fails the transaction for an error that arose outside [`Session::run`], such as in a stream of rows.
    pub fn fail(&mut self) {
        match &mut self.block {
            Some(block) if block.explicit => block.failed = true,
            _ => self.roll_back(),
        }
    }
}

/// The type that a value has by itself; `None` if the statement decides.
fn own_type(value: &Value<'_>) -> Result<Option<SqlType>> {
    Ok(Some(match value {
        Value::Null | Value::Text(_) => return Ok(None),
        Value::Boolean(_) => SqlType::Boolean,
        Value::Int(_) => SqlType::BigInt,
        Value::Float(_) => SqlType::Double,
        Value::Numeric(_) => SqlType::Numeric,
        Value::Interval(_) => SqlType::Interval,
        Value::Bytes(_) => SqlType::Bytea,
        Value::Decimal(_) => {
            return Err(SqlError::unsupported("a decimal without its scale").with_hint("Pass it as text."));
        }
    }))
}
