//! The commands' side of the wire protocol: simple queries, with results as text.
//!
//! In-process SQL also goes through here, over a pipe in memory, so that it cannot differ from SQL through a server.
//! `tokio-postgres` would not do: its simple queries give neither column types nor tags, and cannot COPY.
//!
//! - Over a network, the server must prove that it knows the password's verifier before any SQL is sent.
//! - After an error that is not fatal, the client is ready for the next statement.

mod endpoint;
mod report;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::{Bytes, BytesMut};
use futures::FutureExt;
use postgres_protocol::authentication::sasl::{ChannelBinding, SCRAM_SHA_256, ScramSha256};
use postgres_protocol::message::backend::{DataRowBody, Message};
use postgres_protocol::message::frontend;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;
use tokio_postgres::fallible_iterator::FallibleIterator;
use tricklehouse_types::{SqlState, SqlType};
use tricklehouse_warehouse::TransactionStatus;

pub use endpoint::Endpoint;
use endpoint::Stream;
pub use report::Report;

const READ_BYTES: usize = 64 << 10;

pub struct Client {
    stream: Box<dyn Stream>,
    input: BytesMut,
    output: BytesMut,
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
        timeout(endpoint.timeout, Self::log_in(endpoint)).await.context("the server does not answer")?
    }

    async fn log_in(endpoint: Endpoint) -> Result<Self> {
        let mut client = Self {
            stream: endpoint.open().await?,
            input: BytesMut::new(),
            output: BytesMut::new(),
            canceller: Canceller { endpoint: endpoint.clone(), id: 0, secret: 0 },
            status: TransactionStatus::Idle,
        };
        let parameters = endpoint.parameters.iter().map(|(name, value)| (*name, value.as_str()));
        frontend::startup_message(parameters, &mut client.output)?;
        if let Some(password) = &endpoint.password {
            client.prove(password).await?;
        }
        ensure!(matches!(client.exchange().await?, Message::AuthenticationOk), "the server did not finish the login");
        while client.next().await?.is_some() {}
        Ok(client)
    }

    async fn prove(&mut self, password: &[u8]) -> Result<()> {
        let unexpected = || anyhow!("the server does not log in with {SCRAM_SHA_256}");
        let mut scram = ScramSha256::new(password, ChannelBinding::unsupported());
        let Message::AuthenticationSasl(_) = self.exchange().await? else { return Err(unexpected()) };
        frontend::sasl_initial_response(SCRAM_SHA_256, scram.message(), &mut self.output)?;
        let Message::AuthenticationSaslContinue(challenge) = self.exchange().await? else { return Err(unexpected()) };
        scram.update(challenge.data())?;
        frontend::sasl_response(scram.message(), &mut self.output)?;
        let Message::AuthenticationSaslFinal(signature) = self.exchange().await? else { return Err(unexpected()) };
        scram.finish(signature.data()).context("the server does not know this password")
    }

    /// One step of the login, where every error is the last word.
    async fn exchange(&mut self) -> Result<Message> {
        self.flush().await;
        match self.receive().await? {
            Message::ErrorResponse(body) => Err(Report::read(body.fields())?.into()),
            message => Ok(message),
        }
    }

    pub fn status(&self) -> TransactionStatus {
        self.status
    }

    pub fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }

    /// Starts `sql`. Call [`Client::next`] until it gives `None` or an error.
    pub async fn send(&mut self, sql: &str) -> Result<()> {
        frontend::query(sql, &mut self.output).context("a statement cannot hold a zero byte")?;
        self.flush().await;
        Ok(())
    }

    /// Notices are printed as they pass.
    pub async fn next(&mut self) -> Result<Option<Reply>> {
        let mut failure: Option<Report> = None;
        loop {
            match self.receive().await? {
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
                Message::NoticeResponse(body) => crate::print_aside(Report::read(body.fields())?),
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
        frontend::CopyData::new(data)?.write(&mut self.output);
        if self.output.len() >= READ_BYTES {
            self.flush().await;
        }
        Ok(())
    }

    /// Whether the server has given up on the COPY, so that sending the rest would be wasted.
    pub fn copy_has_failed(&mut self) -> bool {
        let closed = self.fill().now_or_never().is_some_and(|filled| filled.is_err());
        closed || self.input.first() == Some(&b'E')
    }

    /// Has the server keep what was sent, or with a `failure`, discard it.
    pub async fn end_copy(&mut self, failure: Option<&str>) -> Result<()> {
        match failure {
            None => frontend::copy_done(&mut self.output),
            Some(reason) => frontend::copy_fail(reason, &mut self.output)?,
        }
        self.flush().await;
        Ok(())
    }

    /// A failed write is left for the next read to report: the server may have said why it hung up.
    async fn flush(&mut self) {
        let _ = self.stream.write_all(&self.output).await;
        self.output.clear();
    }

    async fn receive(&mut self) -> Result<Message> {
        loop {
            match Message::parse(&mut self.input).context("the server does not speak PostgreSQL's protocol")? {
                Some(message) => return Ok(message),
                None => self.fill().await?,
            }
        }
    }

    async fn fill(&mut self) -> Result<()> {
        self.input.reserve(READ_BYTES);
        let cause = match self.stream.read_buf(&mut self.input).await {
            Ok(0) => "the server closed it".into(),
            Ok(_) => return Ok(()),
            Err(error) => error.to_string(),
        };
        Err(SqlState::CONNECTION_FAILURE.error(format!("the connection was lost: {cause}")).into())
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
        let mut request = BytesMut::new();
        frontend::cancel_request(self.id, self.secret, &mut request);
        let deliver = async {
            let mut stream = self.endpoint.open().await?;
            stream.write_all(&request).await?;
            // The server answers by hanging up, once it has acted.
            stream.read_buf(&mut request).await?;
            Ok(())
        };
        timeout(self.endpoint.timeout, deliver).await.context("the server does not answer")?
    }
}
