//! Runs a request's work in a session and a task of its own.
//!
//! The connection's task stays free to notice that the client has left. It then drops the [`Job`], which cancels the
//! work. A commit that is on its way still lands, as it does for a SQL client.

use std::sync::Arc;

use tokio::task::JoinHandle;
use tricklehouse_types::{SqlError, SqlState};
use tricklehouse_warehouse::{Canceller, Session};

use super::Site;
use super::login::User;
use super::problem::Problem;

pub(super) struct Job<T> {
    task: JoinHandle<Result<T, Problem>>,
    canceller: Canceller,
}

impl<T: Send + 'static> Job<T> {
    /// It counts as a connection for as long as it runs.
    pub fn start<F>(site: &Arc<Site>, user: &User, work: impl FnOnce(Session) -> F) -> Self
    where
        F: Future<Output = Result<T, Problem>> + Send + 'static,
    {
        let (server, session) = (Arc::clone(&site.server), user.session(site));
        let (canceller, listed) = (session.canceller(), session.canceller());
        let work = Box::pin(work(session));
        let task = site.server.tasks.spawn(async move {
            let _registration = server.registry.register(listed)?;
            work.await.map_err(|problem| match problem.error.state() {
                SqlState::QUERY_CANCELED if server.shutdown.is_cancelled() => Problem::shutdown(),
                _ => problem,
            })
        });
        Self { task, canceller }
    }

    pub async fn finish(mut self) -> Result<T, Problem> {
        let panicked = |_| SqlError::internal("the request panicked").with_hint("The server's log has the place.");
        (&mut self.task).await.map_err(panicked)?
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.canceller.cancel();
        self.task.abort();
    }
}
