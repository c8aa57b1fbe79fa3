//! A session's transaction block, and the statements that open, mark and end it.
//!
//! Every statement runs in a block: an explicit one from `BEGIN`, or an implicit one that ends at the next sync.
//!
//! - The snapshot is taken by the first statement that needs one, as in PostgreSQL.
//! - Settings roll back with the block, and with a savepoint.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tricklehouse_store::{Timestamp, Transaction};
use tricklehouse_types::{Result, SqlState};

use super::Session;
use super::named::Cursor;
use super::settings::{Settings, parse_switch};
use crate::syntax::{Control, SettingValue};
use crate::{Outcome, Tag, names, turns};

pub(super) struct Block {
    pub transaction: Option<Transaction>,
    pub began: Timestamp,
    pub explicit: bool,
    /// Also set while a statement runs, so that one whose future is dropped leaves nothing half done to commit.
    pub failed: bool,
    pub read_only: bool,
    settings_at_start: Arc<Settings>,
    /// What the settings go back to at the commit, if `SET LOCAL` has been used.
    lasting_settings: Option<Arc<Settings>>,
    savepoints: Vec<Savepoint>,
    pub cursors: Vec<Cursor>,
}

struct Savepoint {
    name: String,
    /// The number of the statement that made it.
    made_by: u64,
    transaction: Option<Transaction>,
    settings: Arc<Settings>,
    lasting_settings: Option<Arc<Settings>>,
}

impl Session {
    /// The current block; an implicit one is opened if there is none.
    pub(super) fn block(&mut self) -> &mut Block {
        self.block.get_or_insert_with(|| Block {
            transaction: None,
            began: self.shared.store.now(),
            explicit: false,
            failed: false,
            read_only: self.settings.read_only,
            settings_at_start: Arc::clone(&self.settings),
            lasting_settings: None,
            savepoints: Vec::new(),
            cursors: Vec::new(),
        })
    }

    pub(super) fn roll_back(&mut self) {
        if let Some(block) = self.block.take() {
            self.settings = block.settings_at_start;
        }
    }

    /// Ends the block either way. `has_turn` says that the caller holds the tables' turns already.
    pub(super) async fn commit(&mut self, has_turn: bool) -> Result<()> {
        let Some(block) = self.block.take() else { return Ok(()) };
        let current = std::mem::replace(&mut self.settings, block.settings_at_start);
        let tables: Vec<_> = block.transaction.iter().flat_map(Transaction::changed_tables).collect();
        if let Some(transaction) = block.transaction.filter(|_| !tables.is_empty()) {
            // A session sees its own writes, and a retry needs to see what it conflicted with.
            self.held = None;
            let shared = turns::within(current.lock_timeout, self.shared.turns.share(tables));
            let _turns = if has_turn { Vec::new() } else { self.canceller.guard(shared).await?? };
            let number = self.shared.commits.fetch_add(1, Relaxed);
            let is_alone = self.last_commit.replace(number).is_some_and(|last| last + 1 == number);
            self.notices.extend(self.shared.commit(transaction, is_alone).await?);
        }
        self.settings = block.lasting_settings.unwrap_or(current);
        self.held_cursors.extend(block.cursors.into_iter().filter(|cursor| cursor.is_held));
        Ok(())
    }

    pub(super) async fn control(&mut self, control: &Control) -> Result<Outcome> {
        let (explicit, failed) = (self.block().explicit, self.block().failed);
        let only_in_block = |command: &str| {
            SqlState::NO_ACTIVE_SQL_TRANSACTION.error(format!("{command} can only be used in transaction blocks"))
        };
        let require_block = |command| if explicit { Ok(()) } else { Err(only_in_block(command)) };
        let command = match control {
            Control::Begin { tag, read_only } => {
                if explicit {
                    self.notices
                        .push(SqlState::ACTIVE_SQL_TRANSACTION.error("there is already a transaction in progress"));
                }
                self.block().explicit = true;
                self.set_access(*read_only)?;
                tag
            }
            Control::Commit { chain } | Control::Rollback { chain } => {
                if *chain {
                    require_block("AND CHAIN")?;
                } else if !explicit {
                    self.notices.push(SqlState::NO_ACTIVE_SQL_TRANSACTION.error("there is no transaction in progress"));
                }
                let (commits, read_only) =
                    (matches!(control, Control::Commit { .. }) && !failed, self.block().read_only);
                if commits {
                    self.commit(false).await?
                } else {
                    self.roll_back()
                }
                if *chain {
                    let block = self.block();
                    (block.explicit, block.read_only) = (true, read_only);
                }
                if commits { "COMMIT" } else { "ROLLBACK" }
            }
            Control::Savepoint(name) => {
                require_block("SAVEPOINT")?;
                let (settings, made_by, block) = (Arc::clone(&self.settings), self.statements, self.block());
                let (transaction, lasting_settings) = (block.transaction.clone(), block.lasting_settings.clone());
                block.savepoints.push(Savepoint {
                    name: name.clone(),
                    made_by,
                    transaction,
                    settings,
                    lasting_settings,
                });
                "SAVEPOINT"
            }
            Control::Release(name) => {
                require_block("RELEASE SAVEPOINT")?;
                let block = self.block();
                block.savepoints.truncate(block.savepoint(name)?);
                "RELEASE"
            }
            Control::RollbackTo(name) => {
                require_block("ROLLBACK TO SAVEPOINT")?;
                self.roll_back_to(name)?;
                "ROLLBACK"
            }
            Control::SetTransaction { read_only, for_session: false } => {
                if !explicit {
                    self.notices.push(only_in_block("SET TRANSACTION"));
                }
                self.set_access(*read_only)?;
                "SET"
            }
            Control::SetTransaction { read_only, for_session: true } => {
                let value = read_only.map(|read_only| read_only.to_string());
                value
                    .iter()
                    .try_for_each(|value| self.change_setting("default_transaction_read_only", Some(value), false))?;
                "SET"
            }
            Control::Set { name, value, local } => {
                if *local && !explicit {
                    self.notices.push(only_in_block("SET LOCAL"));
                }
                let text = match value {
                    SettingValue::Default => None,
                    SettingValue::Text(text) => Some(text.clone()),
                    SettingValue::Computed(expr) => {
                        let now = self.block().began;
                        Some(self.context(now).evaluate_text(&self.shared.store.begin(), expr)?)
                    }
                };
                self.change_setting(name, text.as_deref(), *local)?;
                "SET"
            }
            Control::Reset(Some(name)) => self.change_setting(name, None, false).map(|()| "RESET")?,
            Control::Reset(None) => {
                let role = self.settings.role.clone();
                self.reset_settings();
                Arc::make_mut(&mut self.settings).role = role;
                "RESET"
            }
            Control::Deallocate(Some(name)) if self.named.remove(name).is_some() => "DEALLOCATE",
            Control::Deallocate(name) => {
                self.named.retain(|_, _| name.is_some());
                let tag = Tag::of(if name.is_some() { "DEALLOCATE" } else { "DEALLOCATE ALL" });
                return Ok(Outcome::Deallocate { name: name.clone(), tag });
            }
            Control::DiscardAll => {
                self.refuse_in_block("DISCARD ALL")?;
                if let Some(transaction) = self.without_temporary_tables()? {
                    self.shared.commit(transaction, false).await?;
                }
                self.reset_settings();
                self.named.clear();
                self.held_cursors.clear();
                return Ok(Outcome::Deallocate { name: None, tag: Tag::of("DISCARD ALL") });
            }
            Control::DiscardTemporary => {
                self.take_snapshot(true);
                let own = Arc::clone(&self.user.temporary_schema);
                if let Some(transaction) = &mut self.block().transaction {
                    names::drop_temporary(transaction, |schema| *schema == *own)?;
                }
                "DISCARD TEMP"
            }
            Control::Moot(tag) => tag,
        };
        Ok(Outcome::Done(Tag::of(command)))
    }

    pub(super) fn refuse_in_block(&mut self, command: &str) -> Result<()> {
        match self.block().explicit {
            true => {
                Err(SqlState::ACTIVE_SQL_TRANSACTION.error(format!("{command} cannot run inside a transaction block")))
            }
            false => Ok(()),
        }
    }

    fn roll_back_to(&mut self, name: &str) -> Result<()> {
        let taken = self.block().transaction.as_ref().map(|transaction| Arc::clone(transaction.snapshot()));
        // A savepoint from before the first statement keeps the snapshot that was taken after it.
        let untouched = taken.map(|snapshot| self.shared.store.begin_at(snapshot));
        let block = self.block();
        let index = block.savepoint(name)?;
        block.savepoints.truncate(index + 1);
        let savepoint = &block.savepoints[index];
        block.transaction = savepoint.transaction.clone().or(untouched);
        block.lasting_settings.clone_from(&savepoint.lasting_settings);
        block.cursors.retain(|cursor| cursor.declared_by < savepoint.made_by);
        block.failed = false;
        self.settings = Arc::clone(&savepoint.settings);
        Ok(())
    }

    fn set_access(&mut self, read_only: Option<bool>) -> Result<()> {
        let block = self.block();
        if read_only == Some(false) && block.read_only && block.transaction.is_some() {
            return Err(
                SqlState::ACTIVE_SQL_TRANSACTION.error("transaction read-write mode must be set before any query")
            );
        }
        block.read_only = read_only.unwrap_or(block.read_only);
        Ok(())
    }

    pub(super) fn change_setting(&mut self, name: &str, value: Option<&str>, local: bool) -> Result<()> {
        if name.eq_ignore_ascii_case("transaction_read_only") {
            return self.set_access(Some(value.map_or(Ok(self.settings.read_only), parse_switch)?));
        }
        let set =
            |settings: &mut Arc<Settings>| Arc::make_mut(settings).set(name, value, &self.defaults, &self.shared.store);
        match self.block.as_mut().map(|block| &mut block.lasting_settings) {
            Some(lasting @ None) if local => *lasting = Some(Arc::clone(&self.settings)),
            Some(Some(lasting)) if !local => set(lasting)?,
            _ => {}
        }
        set(&mut self.settings)?;
        if name.eq_ignore_ascii_case("role") {
            self.follow_settings();
            let transaction = self.preview(false)?;
            self.user.authority(&transaction)?;
        }
        if name.eq_ignore_ascii_case("snapshot_every") {
            self.hold_snapshot();
        }
        Ok(())
    }

    fn reset_settings(&mut self) {
        self.block().lasting_settings = None;
        self.settings = Arc::clone(&self.defaults);
        self.hold_snapshot();
    }
}

impl Block {
    fn savepoint(&self, name: &str) -> Result<usize> {
        let missing =
            || SqlState::INVALID_SAVEPOINT_SPECIFICATION.error(format!("savepoint \"{name}\" does not exist"));
        self.savepoints.iter().rposition(|savepoint| savepoint.name == name).ok_or_else(missing)
    }
}
