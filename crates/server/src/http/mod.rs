//! The HTTP interface: SQL, uploads and metrics.
//!
//! | module | job |
//! |---|---|
//! | `connection`, `socket` | TLS, HTTP/1.1, and the limits on connections and on slow clients |
//! | `login` | credentials become a user |
//! | `job`, `incoming`, `media`, `problem` | what routes share: a session, a body, content types and errors |
//! | `sql`, `upload`, `metrics`, `reference` | the routes |
//!
//! - A route needs a login unless it is added after that layer, and all that it does goes through the user's session.
//! - No other site can make a browser act here: every `POST` needs a content type that a form cannot send, and no
//!   answer allows another origin.

mod connection;
mod incoming;
mod job;
mod login;
mod media;
mod metrics;
mod problem;
mod reference;
mod socket;
mod sql;
mod upload;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, Method, StatusCode, Uri};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::Response;
use axum::routing::{get, post};
use serde_json::json;
use tokio::net::TcpListener;
use tricklehouse_types::{SqlError, SqlState};

use crate::Tls;
use crate::login::Passwords;
use crate::server::Shared;
use problem::Problem;

const FORGETTING_INTERVAL: Duration = Duration::from_secs(3600);

/// What HTTP's clients may ask, besides [`Limits`](crate::Limits).
#[derive(Clone, Debug)]
pub struct HttpLimits {
    /// The largest upload, packed or unpacked. A larger one gets 413.
    pub upload_bytes: usize,
    /// The longest wait for a request's whole head, for more of its body, or for the client to take more of an answer.
    pub patience: Duration,
    /// How long an `Idempotency-Key` is remembered.
    pub key_window: Duration,
}

impl Default for HttpLimits {
    fn default() -> Self {
        Self { upload_bytes: 4 << 30, patience: Duration::from_secs(60), key_window: Duration::from_secs(24 * 3600) }
    }
}

/// What every request can reach.
struct Site {
    server: Arc<Shared>,
    limits: HttpLimits,
    passwords: Passwords,
}

/// Serves `listener` until the server shuts down.
pub(crate) fn serve(server: Arc<Shared>, listener: TcpListener, tls: Option<Tls>, limits: HttpLimits) {
    let site = Arc::new(Site { server, limits, passwords: Passwords::new() });
    let Shared { shutdown, tasks, .. } = &*site.server;
    let accepting = connection::accept(Arc::clone(&site), router(&site), listener, tls);
    tasks.spawn(shutdown.clone().run_until_cancelled_owned(accepting));
    tasks.spawn(shutdown.clone().run_until_cancelled_owned(forget_old_keys(Arc::clone(&site))));
}

fn router(site: &Arc<Site>) -> Router {
    Router::new()
        .route("/v1/sql", post(sql::answer))
        .route("/v1/tables/{name}", post(upload::answer))
        .route("/metrics", get(metrics::answer))
        .route("/openapi.json", get(reference::document))
        .route("/docs", get(reference::page))
        .route_layer(from_fn_with_state(Arc::clone(site), login::require))
        .route("/health", get(async || media::json(&json!({ "status": "ok" }))))
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .layer(map_response(restrain_browsers))
        .with_state(Arc::clone(site))
}

async fn no_route(uri: Uri) -> Problem {
    let error = SqlState::UNDEFINED_OBJECT.error(format!("there is nothing at {}", uri.path()));
    Problem::new(StatusCode::NOT_FOUND, error.with_hint("/docs lists what there is."))
}

async fn wrong_method(method: Method, uri: Uri) -> Problem {
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, SqlError::unsupported(format_args!("{method} {}", uri.path())))
}

/// Unless a route says otherwise, an answer is not kept, not taken for another type, and runs no script.
async fn restrain_browsers(mut response: Response) -> Response {
    for (name, value) in [
        (CACHE_CONTROL, "no-store"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CONTENT_SECURITY_POLICY, "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn forget_old_keys(site: Arc<Site>) {
    loop {
        let (warehouse, window) = (site.server.warehouse.clone(), site.limits.key_window);
        if let Ok(Err(error)) = site.server.tasks.spawn_blocking(move || warehouse.forget_upload_keys(window)).await {
            tracing::warn!(reason = error.message(), "old idempotency keys stay until the next attempt");
        }
        tokio::time::sleep(FORGETTING_INTERVAL).await;
    }
}
