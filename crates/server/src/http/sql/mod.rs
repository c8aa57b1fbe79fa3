//! `POST /v1/sql`: runs a request's statements in a new session, and sends the last one's result.
//!
//! - The status waits until the result is whole and committed, or has grown too long to hold.
//! - A result's end is written only after the commit, and one that fails later gets a broken end instead.
//! - The next rows are asked for only when the client has taken all but a few pieces of the last.

mod encode;
mod request;

use std::io;
use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use tokio::sync::mpsc;
use tricklehouse_types::{SqlError, SqlState};
use tricklehouse_warehouse::{Outcome, Session, Statement, Then, TransactionStatus};

use super::incoming::{self, Incoming};
use super::job::Job;
use super::login::User;
use super::problem::Problem;
use super::{Site, media};
use encode::{Encoder, Format};
use request::Request;

/// A result is sent in pieces of at least this size, each made from rows of at most about as much.
const PIECE_BYTES: usize = 256 << 10;

pub(super) async fn answer(
    State(site): State<Arc<Site>>,
    Extension(user): Extension<User>,
    uri: Uri,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    media::given(&headers, &[(media::JSON, ())])?;
    incoming::is_packed(&headers, &[])?;
    refuse_what_only_uploads_take(&uri, &headers)?;
    let format = media::wanted(&headers, &Format::OFFERS)?;
    let body = Incoming::new(body, site.server.limits.message_bytes)?.whole(&site).await?;

    let (pieces, mut sent) = mpsc::channel(1);
    let job = Job::start(&site, &user, |session| Run { site: Arc::clone(&site), session, format, pieces }.all(body));
    let body = match sent.recv().await {
        Some(first) => streamed(first, sent, job, format),
        None => match job.finish().await? {
            whole if whole.is_empty() => return Ok(StatusCode::NO_CONTENT.into_response()),
            whole => whole.into(),
        },
    };
    Ok(([(CONTENT_TYPE, format.content_type())], body).into_response())
}

/// A client that counted on either would be harmed if it were ignored.
fn refuse_what_only_uploads_take(uri: &Uri, headers: &HeaderMap) -> Result<(), SqlError> {
    if headers.contains_key(super::upload::KEY) {
        return Err(SqlError::unsupported("Idempotency-Key on /v1/sql").with_hint("Only /v1/tables takes it."));
    }
    if uri.query().is_some_and(|query| !query.is_empty()) {
        return Err(SqlError::unsupported("a query string on /v1/sql").with_hint("Choose the format with Accept."));
    }
    Ok(())
}

fn streamed(first: Vec<u8>, mut rest: mpsc::Receiver<Vec<u8>>, job: Job<Vec<u8>>, format: Format) -> Body {
    let pieces = stream::iter([first]).chain(stream::poll_fn(move |cx| rest.poll_recv(cx)));
    let end = stream::once(job.finish()).flat_map(move |end| {
        stream::iter(match end {
            Ok(end) => vec![Ok(end)],
            Err(Problem { error, .. }) => vec![Ok(format.broken_end(&error)), Err(io::Error::other(error))],
        })
    });
    Body::from_stream(pieces.map(Ok).chain(end))
}

struct Run {
    site: Arc<Site>,
    session: Session,
    format: Format,
    pieces: mpsc::Sender<Vec<u8>>,
}

impl Run {
    /// Returns the result's last piece, which may be all of it.
    async fn all(mut self, body: Vec<u8>) -> Result<Vec<u8>, Problem> {
        let request = Request::parse(&body)?;
        let mut statements = Statement::parse(&request.sql)?;
        let last = statements.pop().ok_or_else(|| SqlState::SYNTAX_ERROR.error("\"sql\" holds no statement"))?;
        for statement in statements {
            if let Outcome::Rows(mut rows) = self.one(&request, statement, Then::More).await? {
                while rows.next().await?.is_some() {}
            }
        }
        let outcome = self.one(&request, last, Then::Commit).await?;
        if self.session.status() != TransactionStatus::Idle {
            let error =
                SqlState::ACTIVE_SQL_TRANSACTION.error("the request left a transaction open, which is rolled back");
            return Err(error.with_hint("A transaction cannot outlast its request: end it with COMMIT.").into());
        }
        self.send(outcome).await
    }

    async fn one(&mut self, request: &Request<'_>, statement: Statement, then: Then) -> Result<Outcome, Problem> {
        self.check_running()?;
        let refusal = match request.run(&mut self.session, statement, then).await? {
            Outcome::CopyIn(_) => {
                SqlError::unsupported("COPY FROM STDIN over HTTP").with_hint("POST to /v1/tables/{name}.")
            }
            Outcome::CopyOut(_) => {
                SqlError::unsupported("COPY TO STDOUT over HTTP").with_hint("Send the query with Accept: text/csv.")
            }
            outcome => return Ok(outcome),
        };
        Err(refusal.into())
    }

    async fn send(&mut self, outcome: Outcome) -> Result<Vec<u8>, Problem> {
        let (mut piece, zone) = (Vec::new(), self.session.zone());
        let columns = if let Outcome::Rows(rows) = &outcome { Some(rows.columns()) } else { None };
        let mut encoder = Encoder::new(self.format, columns, zone, &mut piece)?;
        let tag = match outcome {
            Outcome::Rows(mut rows) => {
                let mut count = 0;
                while let Some(batch) = rows.next_within(PIECE_BYTES).await? {
                    if piece.len() >= PIECE_BYTES {
                        let gone = |_| SqlState::QUERY_CANCELED.error("the client has gone");
                        self.pieces.send(std::mem::take(&mut piece)).await.map_err(gone)?;
                        // Not sooner: these may be a committed write's rows, and a 503 would invite a retry.
                        self.check_running()?;
                    }
                    encoder.push(&batch, &mut piece)?;
                    count += batch.num_rows() as u64;
                }
                rows.tag(count)
            }
            Outcome::Done(tag) | Outcome::Deallocate { tag, .. } => tag,
            _ => return Err(SqlError::internal("a result that HTTP cannot carry").into()),
        };
        self.session.sync().await?;
        encoder.finish(tag, &self.session.take_notices(), &mut piece)?;
        Ok(piece)
    }

    fn check_running(&self) -> Result<(), Problem> {
        if self.site.server.shutdown.is_cancelled() { Err(Problem::shutdown()) } else { Ok(()) }
    }
}
