//! Lets a lone statement that keeps losing conflicts have its tables to itself for one attempt.
//!
//! - Every commit shares the turn of the tables that it changes. Readers never touch a turn.
//! - Turns are taken in the order of table ids, and none is held between statements, so they cannot deadlock.

use std::sync::Arc;
use std::time::Duration;

use hashbrown::HashMap;
use parking_lot::Mutex;
use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock};
use tricklehouse_store::TableId;
use tricklehouse_types::{Result, SqlState};

#[derive(Default)]
pub(crate) struct Turns(Mutex<HashMap<TableId, Arc<RwLock<()>>>>);

impl Turns {
    pub async fn share(&self, tables: Vec<TableId>) -> Vec<OwnedRwLockReadGuard<()>> {
        let mut held = Vec::with_capacity(tables.len());
        for lock in self.locks(tables) {
            held.push(lock.read_owned().await);
        }
        held
    }

    /// Waits for the commits in flight on `tables`, and makes later ones wait.
    pub async fn take(&self, tables: Vec<TableId>) -> Vec<OwnedRwLockWriteGuard<()>> {
        let mut held = Vec::with_capacity(tables.len());
        for lock in self.locks(tables) {
            held.push(lock.write_owned().await);
        }
        held
    }

    fn locks(&self, mut tables: Vec<TableId>) -> Vec<Arc<RwLock<()>>> {
        const IDLE_LOCKS: usize = 1024;
        tables.sort();
        let mut locks = self.0.lock();
        if locks.len() > IDLE_LOCKS {
            locks.retain(|_, lock| Arc::strong_count(lock) > 1);
        }
        tables.into_iter().map(|table| Arc::clone(locks.entry(table).or_default())).collect()
    }
}

/// Waits for `turns` no longer than a session's `lock_timeout`. They are the only locks that a statement waits for.
pub(crate) async fn within<T>(lock_timeout: Option<Duration>, turns: impl Future<Output = T>) -> Result<T> {
    let Some(limit) = lock_timeout else { return Ok(turns.await) };
    // Boxed, so that a commit without a limit does not carry a timer.
    let waited = Box::pin(tokio::time::timeout(limit, turns)).await;
    waited.map_err(|_| SqlState::LOCK_NOT_AVAILABLE.error("canceling statement due to lock timeout"))
}
