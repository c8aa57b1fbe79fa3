//! An error as HTTP gives it: a status, and PostgreSQL's fields in JSON.
//!
//! A status of 500 or more says that the request itself may be fine.

use axum::http::StatusCode;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{AppendHeaders, IntoResponse, Response};
use serde_json::{Value, json};
use tricklehouse_types::{SqlError, SqlState};

use super::media;

#[derive(Clone)]
pub(super) struct Problem {
    status: StatusCode,
    pub error: SqlError,
}

impl Problem {
    pub fn new(status: StatusCode, error: SqlError) -> Self {
        Self { status, error }
    }

    pub fn shutdown() -> Self {
        SqlState::ADMIN_SHUTDOWN.error("the server is shutting down").into()
    }

    /// For a state that means more on one route than it does on all.
    pub fn with_status_for(self, state: SqlState, status: StatusCode) -> Self {
        if self.error.state() == state { Self { status, ..self } } else { self }
    }
}

impl From<SqlError> for Problem {
    fn from(error: SqlError) -> Self {
        let status = match error.state() {
            SqlState::INSUFFICIENT_PRIVILEGE => StatusCode::FORBIDDEN,
            SqlState::UNIQUE_VIOLATION | SqlState::SERIALIZATION_FAILURE => StatusCode::CONFLICT,
            SqlState::OBJECT_IN_USE | SqlState::LOCK_NOT_AVAILABLE => StatusCode::CONFLICT,
            SqlState::CONNECTION_FAILURE | SqlState::FOREIGN_ERROR => StatusCode::BAD_GATEWAY,
            SqlState::TOO_MANY_CONNECTIONS | SqlState::OUT_OF_MEMORY => StatusCode::SERVICE_UNAVAILABLE,
            SqlState::ADMIN_SHUTDOWN => StatusCode::SERVICE_UNAVAILABLE,
            SqlState::QUERY_CANCELED => StatusCode::GATEWAY_TIMEOUT,
            SqlState::DISK_FULL => StatusCode::INSUFFICIENT_STORAGE,
            SqlState::IO_ERROR | SqlState::TRANSACTION_RESOLUTION_UNKNOWN => StatusCode::INTERNAL_SERVER_ERROR,
            SqlState::INTERNAL_ERROR | SqlState::DATA_CORRUPTED => {
                tracing::error!("{error}");
                StatusCode::INTERNAL_SERVER_ERROR
            }
            _ => StatusCode::BAD_REQUEST,
        };
        Self { status, error }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let header = match self.status {
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, r#"Basic realm="Tricklehouse", charset="UTF-8""#)),
            StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, "1")),
            _ => None,
        };
        (self.status, AppendHeaders(header), media::json(&json!({ "error": fields(&self.error) }))).into_response()
    }
}

/// Of an error or a notice.
pub(super) fn fields(error: &SqlError) -> Value {
    let all = [
        ("sqlstate", Some(error.state().code())),
        ("message", Some(error.message())),
        ("detail", error.detail()),
        ("hint", error.hint()),
        ("context", error.context()),
    ];
    all.into_iter().filter_map(|(name, text)| Some((name, text?))).collect()
}
