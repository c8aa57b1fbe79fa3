//! Stops a session's running statement from another task, or when its time is up.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tricklehouse_types::{Result, SqlError, SqlState};

use crate::copy::Progress;

const REQUEST: &str = "user request";
const TIMEOUT: &str = "statement timeout";

/// Cancels the statement that a session is running, or the rows that it is streaming, with 57014.
#[derive(Clone, Default)]
pub struct Canceller(Arc<Signal>);

#[derive(Default)]
struct Signal {
    session: i32,
    requested: AtomicBool,
    changed: Notify,
    deadline: Mutex<Option<Instant>>,
    progress: Mutex<Option<Arc<Progress>>>,
}

impl Canceller {
    /// For the session that has this many before it.
    pub(super) fn new(earlier: u64) -> Self {
        Self(Arc::new(Signal { session: (earlier % i32::MAX as u64) as i32 + 1, ..Signal::default() }))
    }

    /// The number that its session goes by, which is `pg_backend_pid()`.
    pub fn session(&self) -> i32 {
        self.0.session
    }

    /// Has no effect on an idle session, or on a commit that is already on its way.
    pub fn cancel(&self) {
        self.0.requested.store(true, SeqCst);
        self.0.changed.notify_waiters();
    }

    pub(super) fn reset(&self, timeout: Option<Duration>) {
        self.0.requested.store(false, SeqCst);
        *self.0.progress.lock() = None;
        self.allow(timeout);
    }

    /// A notice of how far the statement has come through its files, if it reads any.
    pub fn progress(&self) -> Option<SqlError> {
        self.0.progress.lock().as_deref().map(Progress::notice)
    }

    pub(crate) fn follow(&self, progress: &Arc<Progress>) {
        *self.0.progress.lock() = Some(Arc::clone(progress));
    }

    /// Counts the statement's time from now.
    pub(super) fn allow(&self, timeout: Option<Duration>) {
        *self.0.deadline.lock() = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    }

    pub(crate) fn check(&self) -> Result<()> {
        match *self.0.deadline.lock() {
            _ if self.0.requested.load(SeqCst) => Err(cancelled(REQUEST)),
            Some(deadline) if deadline <= Instant::now() => Err(cancelled(TIMEOUT)),
            _ => Ok(()),
        }
    }

    /// Waits for `work`, unless the statement is cancelled first.
    pub(crate) async fn guard<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let changed = pin!(self.0.changed.notified());
        self.check()?;
        let deadline = *self.0.deadline.lock();
        // Boxed, so that a statement without a limit does not carry a timer.
        let expired = async {
            match deadline {
                Some(deadline) => Box::pin(tokio::time::sleep_until(deadline.into())).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            done = work => Ok(done),
            () = changed => Err(cancelled(REQUEST)),
            () = expired => Err(cancelled(TIMEOUT)),
        }
    }
}

fn cancelled(cause: &str) -> SqlError {
    SqlState::QUERY_CANCELED.error(format!("canceling statement due to {cause}"))
}
