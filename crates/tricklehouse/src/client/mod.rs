//! The commands' side of the wire protocol: simple queries, with results as text.
//!
//! In-process SQL also goes through here, over a pipe in memory, so that it cannot differ from SQL through a server.
//! `tokio-postgres` would not do: its simple queries give neither column types nor tags, and cannot COPY.
//!
//! - Over a network, the server must prove that it knows the password's verifier before any SQL is sent.
//! - After an error that is not fatal, the client is ready for the next statement.

mod endpoint;
mod progress;
mod report;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use futures::FutureExt;
use postgres_protocol::message::backend::{DataRowBody, Message};
use postgres_protocol::message::frontend;
use tokio::time::timeout;
use tokio_postgres::fallible_iterator::FallibleIterator;
use tricklehouse_connect::postgres::client::Wire;
use tricklehouse_types::{SqlState, SqlType};
use tricklehouse_warehouse::TransactionStatus;

pub use endpoint::Endpoint;
pub use progress::ProgressLine;
pub use report::Report;

const WRITE_BYTES: usize = 64 << 10;
const CANCEL_PATIENCE: Duration = Duration::from_secs(30);

pub struct Client {
    wire: Wire,
    canceller: Canceller,
    status: TransactionStatus,
}

/// One step of the answer to a statement.
pub enum Reply {
    Columns(Vec<Column>),
    Row(Row),
    /// The server waits for [`Client::copy_data`] and then [`Client::end_copy`].
    CopyIn,
    CopyOut,
    CopyData(Bytes),
    /// The statement's tag, such as `INSERT 0 1`.
    Complete(String),
}

pub struct Column {
    pub name: String,
    pub sql_type: SqlType,
}

pub struct Row(DataRowBody);

impl Row {
    pub fn cells(&self) -> Result<Vec<Option<&str>>> {
        let text = |range| std::str::from_utf8(&self.0.buffer()[range]);
        self.0.ranges().iterator().map(|range| Ok(range?.map(text).transpose()?)).collect()
    }

    /// The cells, with NULL as an empty string.
    pub fn to_strings(&self) -> Result<Vec<String>> {
        Ok(self.cells()?.into_iter().map(|cell| cell.unwrap_or_default().into()).collect())
    }
}

/// A whole result, with NULL as an empty string.
#[derive(Default)]
pub struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<String>>,
}

impl Client {
    pub async fn connect(endpoint: Endpoint) -> Result<Self> {
        let wire = endpoint.log_in().await?;
        let mut client =
            Self { wire, canceller: Canceller { endpoint, id: 0, secret: 0 }, status: TransactionStatus::Idle };
        while client.next().await?.is_some() {}
        Ok(client)
    }

    pub fn status(&self) -> TransactionStatus {
        self.status
    }

    pub fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }

    /// Starts `sql`. Call [`Client::next`] until it gives `None` or an error.
    pub async fn send(&mut self, sql: &str) -> Result<()> {
        frontend::query(sql, &mut self.wire.output).context("a statement cannot hold a zero byte")?;
        self.flush().await;
        Ok(())
    }

    /// Notices are printed as they pass.
    pub async fn next(&mut self) -> Result<Option<Reply>> {
        let mut failure: Option<Report> = None;
        let mut progress = ProgressLine::default();
        loop {
            match self.wire.receive().await? {
                Message::DataRow(body) => return Ok(Some(Reply::Row(Row(body)))),
                Message::RowDescription(body) => {
                    let columns = body.fields().map(|field| {
                        let sql_type = SqlType::from_oid(field.type_oid()).unwrap_or(SqlType::Text);
                        Ok(Column { name: field.name().into(), sql_type })
                    });
                    return Ok(Some(Reply::Columns(columns.collect()?)));
                }
                Message::CopyInResponse(_) => return Ok(Some(Reply::CopyIn)),
                Message::CopyOutResponse(_) => return Ok(Some(Reply::CopyOut)),
                Message::CopyData(body) => return Ok(Some(Reply::CopyData(body.into_bytes()))),
                Message::CommandComplete(body) => return Ok(Some(Reply::Complete(body.tag()?.into()))),
                Message::NoticeResponse(body) => match Report::read(body.fields())? {
                    report if report.is(SqlState::PROGRESS) => progress.show(report.text()),
                    report => {
                        progress.clear();
                        crate::print_aside(report);
                    }
                },
                Message::ErrorResponse(body) => match Report::read(body.fields())? {
                    report if report.is_fatal() => return Err(report.into()),
                    report => failure = Some(report),
                },
                Message::ReadyForQuery(body) => {
                    self.status = match body.status() {
                        b'T' => TransactionStatus::Open,
                        b'E' => TransactionStatus::Failed,
                        _ => TransactionStatus::Idle,
                    };
                    return failure.map_or(Ok(None), |report| Err(report.into()));
                }
                Message::BackendKeyData(key) => {
                    (self.canceller.id, self.canceller.secret) = (key.process_id(), key.secret_key());
                }
                Message::ParameterStatus(_) | Message::EmptyQueryResponse | Message::CopyDone => {}
                _ => bail!("the server sent an unexpected message"),
            }
        }
    }

    /// Runs `sql` and keeps its last result.
    pub async fn collect(&mut self, sql: &str) -> Result<Table> {
        self.send(sql).await?;
        let mut table = Table::default();
        while let Some(reply) = self.next().await? {
            match reply {
                Reply::Columns(columns) => table = Table { columns, rows: Vec::new() },
                Reply::Row(row) => table.rows.push(row.to_strings()?),
                _ => {}
            }
        }
        Ok(table)
    }

    pub async fn copy_data(&mut self, data: &[u8]) -> Result<()> {
        frontend::CopyData::new(data)?.write(&mut self.wire.output);
        if self.wire.output.len() >= WRITE_BYTES {
            self.flush().await;
        }
        Ok(())
    }

    /// Whether the server has given up on the COPY, so that sending the rest would be wasted.
    pub fn copy_has_failed(&mut self) -> bool {
        let closed = self.wire.fill().now_or_never().is_some_and(|filled| filled.is_err());
        closed || self.wire.input.first() == Some(&b'E')
    }

    /// Has the server keep what was sent, or with a `failure`, discard it.
    pub async fn end_copy(&mut self, failure: Option<&str>) -> Result<()> {
        match failure {
            None => frontend::copy_done(&mut self.wire.output),
            Some(reason) => frontend::copy_fail(reason, &mut self.wire.output)?,
        }
        self.flush().await;
        Ok(())
    }

    /// A failed write is left for the next read to report: the server may have said why it hung up.
    async fn flush(&mut self) {
        let _ = self.wire.flush().await;
    }
}

/// Cancels a client's running statement from another task.
#[derive(Clone)]
pub struct Canceller {
    endpoint: Endpoint,
    id: i32,
    secret: i32,
}

impl Canceller {
    pub async fn cancel(&self) -> Result<()> {
        let deliver = async {
            let mut wire = self.endpoint.dial().await?;
            frontend::cancel_request(self.id, self.secret, &mut wire.output);
            wire.flush().await?;
            // The server answers by hanging up, once it has acted.
            let _ = wire.fill().await;
            Ok(())
        };
        timeout(CANCEL_PATIENCE, deliver).await.context("the server does not answer")?
    }
}
