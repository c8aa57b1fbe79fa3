//! One line of work: its settings, its transaction block, and the statements that it runs in turn.

mod block;
mod cancel;
mod configure;
mod execute;
mod named;
mod prepared;
mod run;
mod search_path;
mod settings;
#[cfg(test)]
mod tests;
mod upload;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tricklehouse_store::{Snapshot, Timestamp, Transaction};
use tricklehouse_types::{Result, SqlError, SqlState, Zone};

use block::Block;
pub use cancel::Canceller;
use named::Cursor;
pub use prepared::Prepared;
pub(crate) use settings::{Settings, parse_switch};

use crate::Statement;
use crate::access::Today;
use crate::names::{self, Actor};
use crate::planner::Context;
use crate::syntax::{Command, Control};
use crate::warehouse::Shared;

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
