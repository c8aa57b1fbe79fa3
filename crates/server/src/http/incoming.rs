//! A request's body, within the limits on its size and its pace.
//!
//! - A body has ended only when all that was announced has come. Any other end is an error.
//! - One that announces too much is refused before any of it is asked for.

use axum::body::{Body, BodyDataStream, HttpBody};
use axum::http::header::CONTENT_ENCODING;
use axum::http::{HeaderMap, StatusCode};
use bytes::Bytes;
use futures::StreamExt;
use tokio::time::timeout;
use tricklehouse_types::{SqlError, SqlState};
use tricklehouse_warehouse::format_size;

use super::Site;
use super::problem::Problem;

pub(super) struct Incoming {
    pieces: BodyDataStream,
    bytes: usize,
    limit_bytes: usize,
}

impl Incoming {
    pub fn new(body: Body, limit_bytes: usize) -> Result<Self, Problem> {
        if body.size_hint().lower() > limit_bytes as u64 {
            return Err(too_large(limit_bytes));
        }
        Ok(Self { pieces: body.into_data_stream(), bytes: 0, limit_bytes })
    }

    pub async fn next(&mut self, site: &Site) -> Result<Option<Bytes>, Problem> {
        let patience = site.limits.patience;
        let stalled = |_| {
            let error = SqlState::QUERY_CANCELED.error(format!("no more of the request's body came for {patience:?}"));
            Problem::new(StatusCode::REQUEST_TIMEOUT, error)
        };
        let cut_off = |_| SqlState::PROTOCOL_VIOLATION.error("the request's body is cut off or badly framed");
        let waited = site.server.shutdown.run_until_cancelled(timeout(patience, self.pieces.next())).await;
        let piece = waited.ok_or_else(Problem::shutdown)?.map_err(stalled)?.transpose().map_err(cut_off)?;
        self.bytes += piece.as_ref().map_or(0, Bytes::len);
        if self.bytes > self.limit_bytes { Err(too_large(self.limit_bytes)) } else { Ok(piece) }
    }

    pub async fn whole(mut self, site: &Site) -> Result<Vec<u8>, Problem> {
        let mut whole = Vec::new();
        while let Some(piece) = self.next(site).await? {
            whole.extend_from_slice(&piece);
        }
        Ok(whole)
    }
}

fn too_large(limit_bytes: usize) -> Problem {
    let message = format!("the request's body is over the limit of {}", format_size(limit_bytes as u64));
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, SqlState::PROGRAM_LIMIT_EXCEEDED.error(message))
}

/// Whether the body is packed, which it may be only in one of the ways that are `known`.
pub(super) fn is_packed(headers: &HeaderMap, known: &[&str]) -> Result<bool, Problem> {
    let given = headers.get_all(CONTENT_ENCODING).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
    match &*given.collect::<Vec<_>>().join(", ").to_ascii_lowercase() {
        "" | "identity" => Ok(false),
        coding if known.contains(&coding) => Ok(true),
        coding => {
            let error = SqlError::unsupported(format_args!("the content encoding \"{coding}\" here"));
            Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, error))
        }
    }
}
