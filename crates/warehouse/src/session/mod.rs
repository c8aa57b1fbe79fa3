//! One line of work: its settings, its transaction block, and the statements that it runs in turn.
//!
//! - Any error fails the block, so that no half-done statement can be committed.
//! - A statement that is a whole transaction is retried when it conflicts, and in the end is given its tables alone.

mod block;
mod cancel;
mod configure;
mod execute;
mod named;
mod prepared;
mod search_path;
mod settings;
#[cfg(test)]
mod tests;
mod upload;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use arrow::array::RecordBatch;
use tricklehouse_store::{Snapshot, Timestamp, Transaction};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value, Zone};

use block::Block;
pub use cancel::Canceller;
use named::Cursor;
pub use prepared::Prepared;
pub(crate) use settings::{Settings, parse_switch};

use crate::access::Today;
use crate::names::{self, Actor};
use crate::parameters::{Encoded, Given};
use crate::planner::Context;
use crate::syntax::{Command, Control, Named};
use crate::warehouse::Shared;
use crate::{CopyIn, Outcome, Statement, Tag, turns};

/// A lone statement that has lost this many conflicts, or has taken this long, stops racing and takes a turn.
const RACES: usize = 3;
const LONG_RACE: Duration = Duration::from_millis(20);

/// What follows a statement that is outside `BEGIN`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Then {
    /// Nothing more in this transaction. A write commits before [`Session::run`] returns.
    Commit,
    /// More statements, which commit together at [`Session::sync`].
    More,
}

/// Whether a `BEGIN` is in force.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum TransactionStatus {
    Idle,
    Open,
    /// A statement failed, and only a rollback can follow.
    Failed,
}

/// A connection without a socket. Dropping it rolls its transaction back.
pub struct Session {
    shared: Arc<Shared>,
    user: Arc<Actor>,
    settings: Arc<Settings>,
    /// What `PREPARE` has made.
    named: HashMap<String, Arc<Prepared>>,
    /// The cursors `WITH HOLD` of transactions that have committed.
    held_cursors: Vec<Cursor>,
    /// What `RESET` goes back to.
    defaults: Arc<Settings>,
    /// What the client was last told.
    reported: Option<Arc<Settings>>,
    block: Option<Block>,
    /// Under `snapshot_every`, what reports read, and since when.
    held: Option<(Arc<Snapshot>, Timestamp)>,
    /// How many statements it has run.
    statements: u64,
    /// Its last commit's place among those of all sessions.
    last_commit: Option<u64>,
    notices: Vec<SqlError>,
    canceller: Canceller,
    _presence: Arc<()>,
}

impl Session {
    pub(crate) fn new(shared: Arc<Shared>, user: &str) -> Self {
        let (reported, block, held, notices) = Default::default();
        let role = Today::of(&shared.store.begin()).find_role(user);
        let settings = Arc::new(Settings::of_user(user, role.as_ref().is_some_and(|role| role.def.is_superuser)));
        let (defaults, store) = (Arc::clone(&settings), Arc::downgrade(&shared.store));
        let earlier = shared.sessions.fetch_add(1, Relaxed);
        let temporary_schema = format!("{}_{earlier}", names::TEMPORARY).into();
        Self {
            _presence: Arc::clone(&shared.activity.presence),
            shared,
            user: Arc::new(Actor {
                name: user.into(),
                login: role.map(|role| role.id),
                is_by_token: false,
                store,
                is_unchecked: false,
                search_path: Settings::default().search_path.0,
                temporary_schema,
                settings: Arc::clone(&settings),
            }),
            settings,
            named: HashMap::new(),
            held_cursors: Vec::new(),
            defaults,
            reported,
            block,
            held,
            statements: 0,
            last_commit: None,
            notices,
            canceller: Canceller::new(earlier),
        }
    }

    /// For one that logged in with a token. It may not set its role's password, which would outlast the token.
    pub fn by_token(mut self) -> Self {
        Arc::make_mut(&mut self.user).is_by_token = true;
        self
    }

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

    fn describe(&mut self, statement: Statement, declared: &[Option<SqlType>]) -> Result<Prepared> {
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

    pub fn status(&self) -> TransactionStatus {
        match &self.block {
            Some(Block { explicit: true, failed: true, .. }) => TransactionStatus::Failed,
            Some(Block { explicit: true, .. }) => TransactionStatus::Open,
            _ => TransactionStatus::Idle,
        }
    }

    /// Sets a setting for the whole session, as a connection's startup does: `RESET` comes back to this value.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        Arc::make_mut(&mut self.settings).set(name, Some(value), &self.defaults, &self.shared.store)?;
        self.defaults = Arc::clone(&self.settings);
        Ok(())
    }

    /// The settings that a PostgreSQL client tracks, and that changed since the last call. At first, all of them.
    pub fn changed_settings(&mut self) -> Vec<(&'static str, String)> {
        if self.reported.as_ref().is_some_and(|reported| Arc::ptr_eq(reported, &self.settings)) {
            return Vec::new();
        }
        self.settings.report(self.reported.replace(Arc::clone(&self.settings)).as_deref())
    }

    /// The notices raised since the last call. See [`SqlState::is_warning`].
    pub fn take_notices(&mut self) -> Vec<SqlError> {
        self.notices.retain(|notice| self.settings.wants(notice));
        std::mem::take(&mut self.notices)
    }

    /// The time zone in which a `timestamptz` is read and shown as text.
    pub fn zone(&self) -> Zone {
        self.settings.zone
    }

    /// Gives a statement whose rows were left waiting its `statement_timeout` anew.
    pub fn resume(&self) {
        self.canceller.allow(self.settings.statement_timeout);
    }

    /// How long the client may now take to send its next message, by `idle_in_transaction_session_timeout`.
    pub fn idle_limit(&self) -> Option<Duration> {
        self.settings.idle_in_transaction.filter(|_| self.status() != TransactionStatus::Idle)
    }

    /// Whether the client has asked for [`Canceller::progress`].
    pub fn reports_progress(&self) -> bool {
        self.settings.report_progress
    }

    pub fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }

    fn context(&self, now: Timestamp) -> Context<'_> {
        Context {
            shared: &self.shared,
            user: &self.user,
            canceller: &self.canceller,
            now,
            zone: self.zone(),
            types: &[],
            parameters: &[],
            encoded: &[],
        }
    }

    fn follow_settings(&mut self) {
        let unusual = self.block.as_ref().is_some_and(|block| block.read_only != self.settings.read_only);
        if self.settings.has_unusual_access != unusual {
            Arc::make_mut(&mut self.settings).has_unusual_access = unusual;
        }
        if !Arc::ptr_eq(&self.user.settings, &self.settings) {
            let (search_path, settings) = (Arc::clone(&self.settings.search_path.0), Arc::clone(&self.settings));
            let name = settings.role.as_ref().unwrap_or(&settings.user).as_str().into();
            self.user = Arc::new(Actor { name, search_path, settings, ..Actor::clone(&self.user) });
        }
    }

    /// A transaction that drops this session's temporary tables, if it has any.
    fn without_temporary_tables(&self) -> Result<Option<Transaction>> {
        let mut transaction = self.shared.store.begin();
        let has_some = names::drop_temporary(&mut transaction, |schema| *schema == *self.user.temporary_schema)?;
        Ok(has_some.then_some(transaction))
    }

    fn check_not_failed(&mut self, statement: &Statement) -> Result<()> {
        let ends_failure = matches!(
            &*statement.0,
            Command::Control(Control::Commit { .. } | Control::Rollback { .. } | Control::RollbackTo(_))
        );
        match &self.block {
            Some(Block { failed: true, explicit: false, .. }) => self.roll_back(),
            Some(Block { failed: true, .. }) if !ends_failure => {
                let message = "current transaction is aborted, commands ignored until end of transaction block";
                return Err(SqlState::IN_FAILED_SQL_TRANSACTION.error(message));
            }
            _ => {}
        }
        self.follow_settings();
        Ok(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // If this fails, the next start drops them.
        if let Ok(Some(transaction)) = self.without_temporary_tables() {
            self.shared.store.submit(transaction, |_, _| {});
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
