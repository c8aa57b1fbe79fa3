//! Sends what a statement gave, the same way for both protocols: a tag, rows, or a COPY in either direction.
//!
//! - The next batch is asked for only when the client has taken all but a buffer of the last.

use tricklehouse_types::{ColumnReader, Result, SqlState};
use tricklehouse_warehouse::{CopyIn, CopyOut, Outcome, Rows, Tag, TransactionStatus};

use super::Connection;
use crate::failure::{Failure, Flow};
use crate::wire::{Formats, Message, Signal};

impl Connection<'_> {
    /// Finishes a statement that began in the status `before`, unless it has rows: the caller sends those.
    pub(super) async fn answer(&mut self, outcome: Outcome, before: TransactionStatus) -> Flow<Option<Box<Rows>>> {
        if before != TransactionStatus::Idle && self.session.status() == TransactionStatus::Idle {
            self.portals.clear();
        }
        let tag = match outcome {
            Outcome::Rows(rows) => return Ok(Some(Box::new(rows))),
            Outcome::Done(tag) => tag,
            Outcome::CopyIn(copy) => self.copy_in(copy).await?,
            Outcome::CopyOut(copy) => self.copy_out(copy).await?,
            Outcome::Deallocate { name, tag } => {
                self.deallocate(name.as_deref())?;
                tag
            }
        };
        self.complete(tag);
        Ok(None)
    }

    pub(super) async fn send_rows(&mut self, cursor: &mut Rows, formats: &Formats, limit: u64) -> Flow {
        let (mut sent, zone) = (0, self.session.zone());
        while sent < limit {
            let Some(batch) = cursor.next_up_to((limit - sent) as usize).await? else {
                self.complete(cursor.tag(sent));
                return Ok(());
            };
            let columns = (batch.columns().iter().zip(cursor.columns()).enumerate())
                .map(|(at, (array, column))| Ok((ColumnReader::new(array)?, column.sql_type, formats.get(at))))
                .collect::<Result<Vec<_>>>()?;
            for row in 0..batch.num_rows() {
                self.wire.output.data_row(&columns, row, zone)?;
                if self.wire.is_full() {
                    self.wire.flush().await?;
                }
            }
            sent += batch.num_rows() as u64;
        }
        self.wire.output.signal(Signal::PortalSuspended);
        Ok(())
    }

    fn complete(&mut self, tag: Tag) {
        self.send_notices();
        self.wire.output.complete(tag);
    }

    async fn copy_in(&mut self, mut copy: CopyIn) -> Flow<Tag> {
        self.wire.output.copy_in_response(copy.column_count(), copy.is_binary())?;
        self.wire.flush().await?;
        loop {
            let message = self.wire.message(self.message_bytes).await?;
            match message.kind {
                Message::COPY_DATA => copy.send(message.body).await?,
                Message::COPY_DONE => return Ok(self.session.finish_copy(copy).await?),
                Message::COPY_FAIL => {
                    let reason = message.fields().string()?;
                    return Err(SqlState::QUERY_CANCELED.error(format!("COPY from stdin failed: {reason}")).into());
                }
                // A driver sends these after Execute, before it can know that the statement was a COPY.
                Message::SYNC | Message::FLUSH => {}
                Message::TERMINATE => return Err(Failure::Disconnected),
                _ => return Err(message.unexpected("during COPY from stdin")),
            }
        }
    }

    async fn copy_out(&mut self, mut copy: CopyOut) -> Flow<Tag> {
        self.wire.output.copy_out_response(copy.column_count(), copy.is_binary())?;
        while let Some(lines) = copy.next().await? {
            for line in lines {
                self.wire.output.copy_data(&line)?;
                if self.wire.is_full() {
                    self.wire.flush().await?;
                }
            }
        }
        self.wire.output.signal(Signal::CopyDone);
        Ok(copy.tag())
    }
}
