//! The one writer of the log and of the current snapshot. Whoever holds its lock is the commit loop.
//!
//! - Every change goes: apply to a copy of the snapshot, append, sync, flip. A failure before the flip shows nothing.
//! - A failed write or sync is never retried. The store stops writing until it is reopened.

use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::{Mutex, MutexGuard};

use super::log::{AppendError, Durable};
use super::{CommitRecord, LogWriter, Record};
use crate::environment::Environment;
use crate::maintain::Moves;
use crate::stage::Chunk;
use crate::{CommitId, Error, Result, Snapshot, TableId, Transaction};

/// What readers, the commit loop and maintenance share.
pub(crate) struct State {
    pub env: Arc<Environment>,
    pub moves: Moves,
    current: ArcSwap<Snapshot>,
    log: Mutex<LogWriter>,
}

impl State {
    pub fn new(env: Arc<Environment>, snapshot: Snapshot, log: LogWriter) -> Self {
        Self { env, moves: Moves::default(), current: ArcSwap::from_pointee(snapshot), log: Mutex::new(log) }
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.current.load_full()
    }

    pub fn committer(&self) -> Committer<'_> {
        Committer { state: self, log: self.log.lock() }
    }
}

pub(crate) struct Committer<'a> {
    state: &'a State,
    log: MutexGuard<'a, LogWriter>,
}

impl Committer<'_> {
    /// The current log's number and size.
    pub fn log_position(&self) -> (u64, u64) {
        (self.log.number(), self.log.end())
    }

    /// Commits those of `transactions` that do not conflict, in order, under one number and with one sync.
    /// `None` is for one that must catch up first, and then come again.
    pub fn commit(&mut self, transactions: &mut [Transaction]) -> Vec<Option<Result<CommitId>>> {
        let mut outcomes = Vec::with_capacity(transactions.len());
        if let Err(error) = self.commit_into(transactions, &mut outcomes) {
            outcomes.resize(transactions.len(), Some(Ok(CommitId::PENDING)));
            // A conflict with a commit that was never made is none. One that may have been made stands.
            let in_doubt = matches!(error, Error::OutcomeUnknown(_));
            outcomes
                .iter_mut()
                .flatten()
                .filter(|outcome| outcome.is_ok() || !in_doubt)
                .for_each(|outcome| *outcome = Err(error.clone()));
        }
        outcomes
    }

    fn commit_into(
        &mut self,
        transactions: &mut [Transaction],
        outcomes: &mut Vec<Option<Result<CommitId>>>,
    ) -> Result<()> {
        let env = &self.state.env;
        env.check_writable()?;
        let mut next = Snapshot::clone(&self.state.snapshot());
        let at = env.options.clock.now().max(next.committed_at);
        let counters = env.counters.unlogged();
        let mut commit =
            CommitRecord { id: next.commit.next(), at, transactions: Vec::new(), counters: counters.clone() };
        for transaction in transactions {
            if transaction.must_step_aside(&next) {
                outcomes.push(None);
                continue;
            }
            let changes = transaction.catch_up(&next, &self.state.moves).and_then(|()| transaction.changes());
            outcomes.push(Some(match changes {
                Ok(changes) if changes.is_empty() => Ok(next.commit),
                Ok(changes) => {
                    next.apply_transaction(&changes, &commit, env)?;
                    commit.transactions.push(changes);
                    Ok(commit.id)
                }
                Err(error) => Err(error),
            }));
        }
        if commit.transactions.is_empty() {
            return Ok(());
        }
        next.finish_commit(&commit, env)?;
        let durable = self.append(&Record::Commit(commit))?;
        self.state.env.counters.note_logged(&counters);
        self.flip(next, durable);
        Ok(())
    }

    /// Logs and shows a record that is not a commit.
    pub fn publish(&mut self, record: &Record) -> Result<()> {
        self.state.env.check_writable()?;
        let mut next = Snapshot::clone(&self.state.snapshot());
        next.apply(record, &self.state.env)?;
        let durable = self.append(record)?;
        self.flip(next, durable);
        Ok(())
    }

    /// Shows a merged chunk. It holds the same rows under the same ids, so there is nothing to log.
    pub fn replace_chunks(&mut self, table: TableId, merged: Chunk) -> Result<()> {
        let mut next = Snapshot::clone(&self.state.snapshot());
        next.update(table, |table| {
            table.parts.replace_chunks(merged);
            Ok(())
        })?;
        self.state.current.store(Arc::new(next));
        Ok(())
    }

    /// Starts the next log, and returns the snapshot that it starts from.
    pub fn start_log(&mut self) -> Result<Arc<Snapshot>> {
        let env = &self.state.env;
        env.check_writable()?;
        let header = LogWriter::prepare(self.log.number() + 1, self.log.end(), env)?;
        // If the new log may exist, the old one may not grow: its end is in the new one's header.
        *self.log = LogWriter::install(header, env).inspect_err(|error| self.stop(error))?;
        Ok(self.state.snapshot())
    }

    /// Lets a waiting thread go next, which a busy commit loop would otherwise keep out.
    pub fn hand_over(self) {
        MutexGuard::unlock_fair(self.log);
    }

    fn append(&mut self, record: &Record) -> Result<Durable> {
        self.log.append(record).map_err(|failure| match failure {
            AppendError::Refused(error) => error,
            AppendError::InDoubt(error) => {
                self.stop(&error);
                Error::OutcomeUnknown(Arc::new(error))
            }
        })
    }

    fn flip(&mut self, next: Snapshot, _: Durable) {
        self.state.current.store(Arc::new(next));
    }

    fn stop(&self, error: &Error) {
        tracing::error!(%error, "the log failed; reads go on, and writes stop until a restart");
        self.state.env.stop(Error::Stopped(Arc::new(error.clone())));
    }
}
