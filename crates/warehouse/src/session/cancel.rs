//! Stops a session's running statement from another task.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use tokio::sync::Notify;
use tricklehouse_types::{Result, SqlError, SqlState};

/// Cancels the statement that a session is running, or the rows that it is streaming, with 57014.
#[derive(Clone, Default)]
pub struct Canceller(Arc<Signal>);

#[derive(Default)]
struct Signal {
    requested: AtomicBool,
    changed: Notify,
}

impl Canceller {
    /// Has no effect on an idle session, or on a commit that is already on its way.
    pub fn cancel(&self) {
        self.0.requested.store(true, SeqCst);
        self.0.changed.notify_waiters();
    }

    pub(super) fn reset(&self) {
        self.0.requested.store(false, SeqCst);
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.0.requested.load(SeqCst) { Err(cancelled()) } else { Ok(()) }
    }

    /// Waits for `work`, unless the statement is cancelled first.
    pub(crate) async fn guard<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let changed = pin!(self.0.changed.notified());
        self.check()?;
        tokio::select! {
            biased;
            done = work => Ok(done),
            () = changed => Err(cancelled()),
        }
    }
}

fn cancelled() -> SqlError {
    SqlState::QUERY_CANCELED.error("canceling statement due to user request")
}
