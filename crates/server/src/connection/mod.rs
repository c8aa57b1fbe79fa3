//! One session's message loop, and the simple query protocol.
//!
//! - Every error that the client is told of also fails the session's transaction.
//! - After an error in the extended protocol, everything up to the next Sync is discarded.
//! - Replies leave at Sync, at Flush, at an error, and when the buffer is full.
//! - A portal does not outlive its transaction.

mod by_name;
mod extended;
mod progress;
mod results;

use std::sync::Arc;

use tricklehouse_types::{SqlError, SqlState};
use tricklehouse_warehouse::{Prepared, Session, Statement, Then, TransactionStatus};

use crate::failure::{Failure, Flow};
use crate::wire::{Fields, Formats, Message, Severity, Signal, Wire};
use by_name::ByName;
use extended::Portal;

pub(crate) struct Connection<'a> {
    wire: &'a mut Wire,
    session: Session,
    message_bytes: usize,
    /// `None` stands for an empty query.
    statements: ByName<Option<Arc<Prepared>>>,
    portals: ByName<Portal>,
}

impl<'a> Connection<'a> {
    pub fn new(wire: &'a mut Wire, session: Session, message_bytes: usize) -> Self {
        Self { wire, session, message_bytes, statements: ByName::new(), portals: ByName::new() }
    }

    pub async fn run(mut self) -> Flow {
        self.ready().await?;
        let mut skipping = false;
        loop {
            if let Some(limit) = self.session.idle_limit() {
                Box::pin(tokio::time::timeout(limit, self.wire.peek())).await.map_err(|_| Failure::idle())??;
            }
            let message = self.wire.message(self.message_bytes).await?;
            let fields = message.fields();
            let handled = match message.kind {
                Message::TERMINATE => return Ok(()),
                Message::SYNC => self.session.sync().await.map_err(Failure::from),
                _ if skipping => continue,
                Message::QUERY => self.query(fields).await,
                Message::PARSE => self.parse(fields).await,
                Message::BIND => self.bind(&message),
                Message::DESCRIBE => self.describe(fields),
                Message::EXECUTE => self.execute(fields).await,
                Message::CLOSE => self.close(fields),
                Message::FLUSH => self.wire.flush().await,
                Message::FUNCTION_CALL => Err(SqlError::unsupported("the function call protocol").into()),
                // A client goes on sending these until it sees that its COPY has failed.
                Message::COPY_DATA | Message::COPY_DONE | Message::COPY_FAIL => continue,
                _ => Err(message.unexpected("from the client")),
            };
            match handled {
                Ok(()) => {}
                Err(Failure::Statement(error)) => {
                    self.fail(&error)?;
                    skipping = true;
                }
                Err(ending) => return Err(ending),
            }
            if matches!(message.kind, Message::SYNC | Message::QUERY | Message::FUNCTION_CALL) {
                skipping = false;
                self.ready().await?;
            } else if skipping || self.wire.is_full() {
                self.wire.flush().await?;
            }
        }
    }

    async fn query(&mut self, mut fields: Fields<'_>) -> Flow {
        let sql = fields.string()?;
        fields.end()?;
        self.statements.remove("");
        self.portals.remove("");
        let mut statements = Statement::parse(sql)?.into_iter().peekable();
        if statements.peek().is_none() {
            self.wire.output.signal(Signal::EmptyQuery);
        }
        while let Some(statement) = statements.next() {
            self.wire.check_running()?;
            if let Some((name, count)) = statement.as_move()
                && Box::pin(self.move_portal(name, count)).await?
            {
                continue;
            }
            let then = if statements.peek().is_some() { Then::More } else { Then::Commit };
            let before = self.session.status();
            let outcome = self.run_with_progress(statement, then).await?;
            if let Some(mut cursor) = self.answer(outcome, before).await? {
                self.wire.output.row_description(cursor.columns(), &[], &Formats::TEXT)?;
                self.send_rows(&mut cursor, &Formats::TEXT, u64::MAX).await?;
            }
            if self.wire.is_full() {
                self.wire.flush().await?;
            }
        }
        Ok(self.session.sync().await?)
    }

    fn fail(&mut self, error: &SqlError) -> Flow {
        self.session.fail();
        match error.state() {
            // If it was a shutdown that cancelled the statement, that is what the client should hear.
            SqlState::QUERY_CANCELED => self.wire.check_running()?,
            SqlState::INTERNAL_ERROR | SqlState::DATA_CORRUPTED => tracing::error!("{error}"),
            _ => {}
        }
        self.send_notices();
        self.wire.output.report(Severity::Error, error);
        Ok(())
    }

    fn send_notices(&mut self) {
        for notice in self.session.take_notices() {
            self.wire.output.report(Severity::Notice, &notice);
        }
    }

    async fn ready(&mut self) -> Flow {
        let status = self.session.status();
        if status == TransactionStatus::Idle {
            self.portals.clear();
        }
        self.send_notices();
        for (name, value) in self.session.changed_settings() {
            self.wire.output.parameter_status(name, &value);
        }
        self.wire.output.ready(status);
        self.wire.flush().await
    }
}
