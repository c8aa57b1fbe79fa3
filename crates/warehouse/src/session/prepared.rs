//! A statement whose parameter and result types are settled, with the plan that it can keep between runs.
//!
//! A kept plan holds no data and no snapshot. It is used only while its [`Basis`] holds.

use std::sync::Arc;

use parking_lot::Mutex;
use tricklehouse_store::Transaction;
use tricklehouse_types::{Result, SqlState, SqlType, Zone};

use super::{Session, configure};
use crate::access::TOKEN_COLUMNS;
use crate::lookup::KeySelect;
use crate::names::Actor;
use crate::planner::{Context, Planner};
use crate::syntax::{Command, CopySource, Define, Named, TokenAction, tree};
use crate::write::WritePlan;
use crate::{Origin, Outcome, ResultColumn, Statement, explain, pg_catalog};

pub(super) const VERIFY_COLUMNS: &[(&str, SqlType)] = &[("kind", SqlType::Text), ("message", SqlType::Text)];
pub(super) const CREATE_COLUMNS: &[(&str, SqlType)] = &[("statement", SqlType::Text)];

/// A statement that is ready to [run](crate::Session::run), any number of times.
pub struct Prepared {
    pub(super) statement: Statement,
    parameters: Vec<SqlType>,
    columns: Option<Arc<[ResultColumn]>>,
    origins: Vec<Option<Origin>>,
    kept: Mutex<Option<(Basis, Kept)>>,
}

/// All that a plan follows from, besides its statement.
struct Basis {
    /// Of the transaction, and of the latest commit, whose grants govern.
    definitions: [u64; 2],
    actor: Arc<Actor>,
    zone: Zone,
}

impl Basis {
    fn of(planner: &Planner<'_>) -> Option<Self> {
        let Planner { transaction, context, .. } = planner;
        let basis =
            Self { definitions: stamps(transaction, context), actor: Arc::clone(context.user), zone: planner.zone() };
        (planner.reusable && !transaction.snapshot().is_past()).then_some(basis)
    }

    fn holds(&self, transaction: &Transaction, context: &Context<'_>) -> bool {
        self.definitions == stamps(transaction, context)
            && Arc::ptr_eq(&self.actor, context.user)
            && self.zone == context.zone
    }
}

fn stamps(transaction: &Transaction, context: &Context<'_>) -> [u64; 2] {
    [transaction.definitions_stamp(), context.shared.store.snapshot().definitions_stamp]
}

enum Kept {
    Write(Arc<WritePlan>),
    Lookup(Arc<KeySelect>),
}

impl Prepared {
    /// The message of the error that a statement gets once its columns are no longer those that were described.
    pub const STALE: &str = "cached plan must not change result type";

    /// The type of `$1`, `$2` and so on.
    pub fn parameters(&self) -> &[SqlType] {
        &self.parameters
    }

    /// `None` for a statement that returns no rows.
    pub fn columns(&self) -> Option<&[ResultColumn]> {
        self.columns.as_deref()
    }

    /// Where each of [`Prepared::columns`] comes from, if that is known. It is empty if none is.
    pub fn origins(&self) -> &[Option<Origin>] {
        &self.origins
    }

    /// A client decodes rows by what it was told of them, which may have been before an `ALTER TABLE`.
    pub(super) fn check_columns(&self, outcome: &Outcome) -> Result<()> {
        fn shape(column: &ResultColumn) -> (&str, u32) {
            (&column.name, column.sql_type.oid())
        }
        match (self.columns(), outcome) {
            (Some(told), Outcome::Rows(rows)) if !told.iter().map(shape).eq(rows.columns().iter().map(shape)) => {
                Err(SqlState::FEATURE_NOT_SUPPORTED.error(Self::STALE))
            }
            _ => Ok(()),
        }
    }

    /// For a statement that is run once, without parameters, and is described by its result.
    pub(super) fn undescribed(statement: Statement) -> Self {
        Self { statement, parameters: Vec::new(), columns: None, origins: Vec::new(), kept: Mutex::default() }
    }

    pub(super) fn new(statement: Statement, planner: &mut Planner<'_>, session: &Session) -> Result<Self> {
        let (columns, kept) = match &*statement.0 {
            Command::Write(write) => {
                let plan = WritePlan::new(planner, write)?;
                let basis = Basis::of(planner).filter(|_| !planner.has_compiled);
                (plan.columns().cloned(), basis.map(|basis| (basis, Kept::Write(Arc::new(plan)))))
            }
            command => (describe(command, planner, session)?, None),
        };
        let origins =
            if let Command::Query(query) = &*statement.0 { pg_catalog::origins(query, planner) } else { None };
        let origins = origins.filter(|all| Some(all.len()) == columns.as_deref().map(<[_]>::len)).unwrap_or_default();
        Ok(Self { statement, parameters: planner.parameter_types(), columns, origins, kept: Mutex::new(kept) })
    }

    /// Another statement, which has the same parameters.
    pub(super) fn with_statement(&self, statement: Statement) -> Self {
        Self { parameters: self.parameters.clone(), ..Self::undescribed(statement) }
    }

    /// The plan of a write, for this transaction.
    pub(super) fn write_plan(
        &self,
        transaction: &Transaction,
        context: &Context<'_>,
    ) -> Result<Option<Arc<WritePlan>>> {
        let Command::Write(write) = &*self.statement.0 else { return Ok(None) };
        let mut kept = self.kept.lock();
        if let Some((basis, Kept::Write(plan))) = &*kept
            && basis.holds(transaction, context)
        {
            return Ok(Some(Arc::clone(plan)));
        }
        let mut planner = context.planner(transaction);
        let plan = Arc::new(WritePlan::new(&mut planner, write)?);
        *kept = Basis::of(&planner).map(|basis| (basis, Kept::Write(Arc::clone(&plan))));
        Ok(Some(plan))
    }

    /// The plan of a query for one row by its key, if it is one.
    pub(super) fn lookup_plan(&self, transaction: &Transaction, context: &Context<'_>) -> Option<Arc<KeySelect>> {
        let Command::Query(query) = &*self.statement.0 else { return None };
        if transaction.snapshot().is_past() {
            return None;
        }
        let mut kept = self.kept.lock();
        if let Some((basis, Kept::Lookup(plan))) = &*kept
            && basis.holds(transaction, context)
        {
            return Some(Arc::clone(plan));
        }
        let mut planner = context.planner(transaction);
        let plan = Arc::new(KeySelect::plan(&mut planner, query)?);
        *kept = Basis::of(&planner).map(|basis| (basis, Kept::Lookup(Arc::clone(&plan))));
        Some(plan)
    }
}

fn describe(command: &Command, planner: &mut Planner<'_>, session: &Session) -> Result<Option<Arc<[ResultColumn]>>> {
    Ok(match command {
        Command::Query(query) => Some(ResultColumn::all(&planner.describe(query, &[])?)),
        Command::Write(write) => WritePlan::new(planner, write)?.columns().cloned(),
        Command::Explain { explained, .. } => {
            describe(explained, planner, session).map(|_| Some(ResultColumn::all(explain::COLUMNS)))?
        }
        Command::Verify => Some(ResultColumn::all(VERIFY_COLUMNS)),
        Command::Show(name) => Some(ResultColumn::all(&[(session.settings.show(name)?.0, SqlType::Text)])),
        Command::ShowAll => Some(ResultColumn::all(configure::SHOW_ALL_COLUMNS)),
        Command::Configure(items) => Some(configure::describe(items, planner)?),
        Command::Define(define) if matches!(**define, Define::Token(_, TokenAction::Create { .. })) => {
            Some(ResultColumn::all(TOKEN_COLUMNS))
        }
        Command::ShowCreateTable(_) | Command::ShowCreateSource(_) | Command::ShowCreateToken(_) => {
            Some(ResultColumn::all(CREATE_COLUMNS))
        }
        Command::Copy(copy) if let CopySource::Query(query) = &copy.source => {
            planner.infer(query, &[]).map(|()| None)?
        }
        Command::Define(define) => {
            match &**define {
                Define::Create(create) => create.source.iter().try_for_each(|(query, ..)| planner.infer(query, &[]))?,
                Define::Restore { commit, .. } if let Some(index) = tree::as_parameter(commit) => {
                    planner.parameter(index, SqlType::BigInt);
                }
                _ => {}
            }
            None
        }
        Command::Source(statement) => {
            let parameters = statement.options().iter().flat_map(|(_, value)| tree::parameters_in(value));
            parameters.for_each(|index| _ = planner.parameter(index, SqlType::Text));
            None
        }
        Command::Named(_, Named::Declare { query, .. }) => describe(&query.0, planner, session).map(|_| None)?,
        Command::Named(name, action) => session.describe_named(name, action)?,
        Command::WaitForSource(_) | Command::Vacuum(_) | Command::Analyze(_) => None,
        Command::Copy(_) | Command::Pack(_) | Command::Checkpoint | Command::Control(_) => None,
    })
}
