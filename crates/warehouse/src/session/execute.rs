//! Runs one statement in the session's block, on the snapshot that its settings call for.

use std::sync::Arc;

use tricklehouse_connect::Direction;
use tricklehouse_query::sqlparser::ast::Query;
use tricklehouse_store::{Privileges, Snapshot, Transaction};
use tricklehouse_types::{Result, SqlError, SqlState};

use super::block::Block;
use super::prepared::{CREATE_COLUMNS, VERIFY_COLUMNS};
use super::{Prepared, Session, Then};
use crate::access::{self, Need};
use crate::define::{Definer, create_statement};
use crate::parameters::Given;
use crate::planner::Context;
use crate::syntax::{Command, Name};
use crate::warehouse::blocking_if;
use crate::{Outcome, ResultColumn, Rows, Tag, copy, explain, names, source};

impl Command {
    pub(super) fn writes(&self) -> bool {
        match self {
            Self::Write(_) | Self::Define(_) | Self::Source(_) => true,
            Self::Copy(copy) => copy.direction == Direction::From,
            Self::Explain { analyze, explained, .. } => *analyze && explained.writes(),
            _ => false,
        }
    }
}

impl Session {
    /// `lone` says that the statement is the whole of its transaction.
    pub(super) async fn execute(
        &mut self,
        prepared: &Prepared,
        parameters: Given<'_>,
        lone: bool,
        then: Then,
    ) -> Result<Outcome> {
        let command = &*prepared.statement.0;
        let rows = match command {
            Command::Control(control) => return self.control(control).await,
            Command::Pack(tables) => return self.pack(tables).map(|()| Outcome::Done(Tag::of("PACK"))),
            Command::Vacuum(tables) => {
                self.refuse_in_block("VACUUM")?;
                return self.pack(tables).map(|()| Outcome::Done(Tag::of("VACUUM")));
            }
            Command::Analyze(tables) => {
                let transaction = self.preview(false)?;
                tables.iter().try_for_each(|name| self.user.resolve(&transaction, name, Need::Definition).map(drop))?;
                return Ok(Outcome::Done(Tag::of("ANALYZE")));
            }
            Command::Named(name, action) => {
                return Box::pin(self.run_named((name, action), prepared, parameters)).await;
            }
            Command::Checkpoint => {
                self.require_superuser("run CHECKPOINT")?;
                blocking_if(true, || self.shared.store.checkpoint())?;
                return Ok(Outcome::Done(Tag::of("CHECKPOINT")));
            }
            Command::WaitForSource(name) => {
                return Box::pin(self.wait_for_source(name)).await.map(|()| Outcome::Done(Tag::of("WAIT")));
            }
            Command::Verify => self.require_superuser("run VERIFY").and_then(|()| self.verify())?,
            Command::Show(name) => self.show(name)?,
            Command::ShowAll => self.show_all()?,
            Command::Configure(items) => self.configure(items, prepared, parameters)?,
            _ => return self.execute_on_tables(prepared, parameters, lone, then).await,
        };
        Ok(Outcome::Rows(rows))
    }

    pub(super) async fn execute_on_tables(
        &mut self,
        prepared: &Prepared,
        parameters: Given<'_>,
        lone: bool,
        then: Then,
    ) -> Result<Outcome> {
        let command = &*prepared.statement.0;
        let writes = command.writes();
        if writes {
            self.check_writable()?;
        }
        self.take_snapshot(writes);
        let Self { shared, user, canceller, notices, settings, block, .. } = self;
        let Some(Block { transaction: Some(transaction), began, .. }) = block else {
            return Err(SqlError::internal("a statement outside a transaction"));
        };
        let context = Context {
            shared,
            user,
            canceller,
            now: *began,
            zone: settings.zone,
            types: prepared.parameters(),
            parameters: &[],
            encoded: &[],
        };
        let mut past;
        let transaction = match settings.as_of {
            None => transaction,
            Some(commit) => {
                past = shared.begin_as_of(commit)?;
                &mut past
            }
        };
        if writes {
            blocking_if(transaction.is_due_to_spill(), || transaction.begin_statement())?;
        }
        let plan = prepared.write_plan(transaction, &context)?;
        let (values, encoded) = match parameters {
            Given::Encoded(all) if plan.as_ref().is_some_and(|plan| plan.reads_encoded) => (Default::default(), all),
            given => (given.values(context.types, context.zone)?, &[][..]),
        };
        let context = Context { parameters: &values, encoded, ..context };
        if let Some(plan) = plan {
            return plan.run(transaction, &context).await;
        }
        if let Some(plan) = prepared.lookup_plan(transaction, &context) {
            return plan.run(transaction, &context).map(Outcome::Rows);
        }
        // Boxed, so that their state does not make every small write's future large.
        Ok(match command {
            Command::Query(query) => {
                Outcome::Rows(Rows::streamed(context.query(transaction, Query::clone(query), &[])?, canceller.clone()))
            }
            Command::Define(define) => {
                Box::pin(Definer { transaction, context: &context, notices }.run(define)).await?
            }
            Command::Copy(statement) if writes => {
                Outcome::CopyIn(copy::load(statement, transaction, &context, lone, then)?)
            }
            Command::Copy(statement) => Box::pin(copy::unload(statement, transaction, &context)).await?,
            Command::Explain { analyze, verbose, explained } => {
                Outcome::Rows(Box::pin(explain::explain(explained, (*analyze, *verbose), transaction, &context)).await?)
            }
            Command::Source(statement) => {
                Outcome::Done(Box::pin(Definer { transaction, context: &context, notices }.source(statement)).await?)
            }
            Command::ShowCreateTable(name) => {
                shown(create_statement(transaction.def(user.resolve(transaction, name, Need::Definition)?)?))?
            }
            Command::ShowCreateSource(name) => {
                user.authority(transaction)?.require_superuser("see a source's definition")?;
                shown(source::create_statement(shared, transaction, name)?)?
            }
            Command::ShowCreateToken(name) => shown(access::token_statement(&user.authority(transaction)?, name)?)?,
            _ => return Err(SqlError::internal("a statement that reads no table")),
        })
    }

    /// Gives the block its transaction, if it has none yet.
    pub(super) fn take_snapshot(&mut self, writes: bool) {
        if self.block().transaction.is_none() {
            let snapshot = self.next_snapshot(writes);
            self.block().transaction = Some(self.shared.store.begin_at(snapshot));
        }
    }

    /// The tables as the next statement would see them, for describing one.
    pub(super) fn preview(&mut self, writes: bool) -> Result<Transaction> {
        let begun = self.block.as_ref().and_then(|block| block.transaction.clone());
        match (self.settings.as_of, begun) {
            (Some(commit), _) => self.shared.begin_as_of(commit),
            (None, Some(transaction)) => Ok(transaction),
            (None, None) => {
                let snapshot = self.next_snapshot(writes);
                Ok(self.shared.store.begin_at(snapshot))
            }
        }
    }

    /// Starts a new period of `snapshot_every`, if that is set.
    pub(super) fn hold_snapshot(&mut self) {
        let store = &self.shared.store;
        self.held = self.settings.snapshot_every.map(|_| (store.snapshot(), store.now()));
    }

    /// What a transaction that starts now reads. One that starts with a write always gets the latest commit.
    fn next_snapshot(&mut self, writes: bool) -> Arc<Snapshot> {
        let (every, now) = (self.settings.snapshot_every, || self.shared.store.now());
        if every.zip(self.held.as_ref()).is_none_or(|(every, (_, since))| *since <= now().minus(every)) {
            self.hold_snapshot();
        }
        self.held
            .as_ref()
            .filter(|_| !writes)
            .map_or_else(|| self.shared.store.snapshot(), |(held, _)| Arc::clone(held))
    }

    fn require_superuser(&mut self, action: &str) -> Result<()> {
        let transaction = self.preview(false)?;
        self.user.authority(&transaction)?.require_superuser(action)
    }

    fn check_writable(&mut self) -> Result<()> {
        let refused = |why: &str| SqlState::READ_ONLY_SQL_TRANSACTION.error(format!("cannot write {why}"));
        match (self.settings.as_of, self.block().read_only) {
            (Some(_), _) => Err(refused("while as_of is set").with_hint("RESET as_of first.")),
            (None, true) => Err(refused("in a read-only transaction")),
            (None, false) => Ok(()),
        }
    }

    /// The statements that follow must see what was waited for, so they get a new snapshot.
    async fn wait_for_source(&mut self, name: &str) -> Result<()> {
        let transaction = self.preview(false)?;
        self.user.authority(&transaction)?.on_schema(name).require(Need::Whole(Privileges::USAGE))?;
        drop(transaction);
        let has_written = self.block().transaction.as_ref().is_some_and(|it| it.changed_tables().next().is_some());
        if has_written && self.block().explicit {
            let message = "WAIT FOR SOURCE cannot run in a transaction block that has changed something";
            return Err(SqlState::ACTIVE_SQL_TRANSACTION.error(message).with_hint("COMMIT first."));
        }
        if has_written {
            self.commit(false).await?;
        }
        (self.block().transaction, self.held) = (None, None);
        self.canceller.guard(source::wait(&self.shared, name)).await?
    }

    /// Packing changes no row, so it is no part of a transaction, and packs only what is committed.
    fn pack(&mut self, tables: &[Name]) -> Result<()> {
        let (store, latest) = (&self.shared.store, self.shared.store.begin());
        let view = self.block.as_ref().and_then(|block| block.transaction.as_ref()).unwrap_or(&latest);
        let need = Need::Whole(Privileges::MAINTAIN);
        let tables: Vec<_> = match tables {
            [] => {
                let authority = self.user.authority(&latest)?;
                let may_pack = |id: &_| authority.on(*id).is_ok_and(|permit| permit.require(need).is_ok());
                names::user_tables(&latest).into_iter().filter(may_pack).collect()
            }
            tables => tables.iter().map(|name| self.user.resolve_table(view, name, need)).collect::<Result<_>>()?,
        };
        drop(latest);
        self.held = None;
        blocking_if(true, || {
            tables.into_iter().try_for_each(|table| self.canceller.check().and_then(|()| Ok(store.pack(table)?)))
        })
    }

    fn verify(&self) -> Result<Rows> {
        let report = blocking_if(true, || self.shared.store.verify());
        let kinds = [("problem", report.problems), ("note", report.notes), ("summary", vec![report.summary])];
        let rows = kinds
            .into_iter()
            .flat_map(|(kind, all)| all.into_iter().map(move |message| vec![kind.into(), message.into()]));
        Rows::of_values(Tag::of("VERIFY"), ResultColumn::all(VERIFY_COLUMNS), &rows.collect::<Vec<_>>())
    }
}

fn shown(statement: String) -> Result<Outcome> {
    Rows::of_values(Tag::of("SHOW"), ResultColumn::all(CREATE_COLUMNS), &[vec![statement.into()]]).map(Outcome::Rows)
}
