//! Tells a client that has set `report_progress` how far its statement has come through its files, in notices.

use std::pin::pin;
use std::time::Duration;

use tokio::time::timeout;
use tricklehouse_types::Result;
use tricklehouse_warehouse::{Outcome, Statement, Then};

use super::Connection;
use crate::wire::Severity;

const PERIOD: Duration = Duration::from_millis(500);

impl Connection<'_> {
    pub(super) async fn run_with_progress(&mut self, statement: Statement, then: Then) -> Result<Outcome> {
        let watched = self.session.reports_progress().then(|| self.session.canceller());
        let mut running = pin!(self.session.run_statement(statement, then));
        while let Some(canceller) = &watched {
            if let Ok(outcome) = timeout(PERIOD, &mut running).await {
                return outcome;
            }
            if let Some(notice) = canceller.progress() {
                self.wire.output.report(Severity::Notice, &notice);
                // The statement's own answer will find that the client is gone.
                if self.wire.flush().await.is_err() {
                    break;
                }
            }
        }
        running.await
    }
}
