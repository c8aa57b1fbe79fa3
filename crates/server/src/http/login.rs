//! Finds whom a request is from, before any of its body is read.
//!
//! - Every request is checked against what is committed now, whatever its connection has proved before.
//! - An unknown user, a wrong password and an unknown token all get the same answer.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::middleware::Next;
use axum::response::Response;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tricklehouse_types::{Result, SqlState};
use tricklehouse_warehouse::Session;

use super::Site;
use super::problem::Problem;

/// The extension of a request that has logged in.
#[derive(Clone)]
pub(super) enum User {
    ByPassword(String),
    ByToken(String),
}

impl User {
    pub fn session(&self, site: &Site) -> Session {
        match self {
            Self::ByPassword(name) => site.server.warehouse.session(name),
            Self::ByToken(role) => site.server.warehouse.session(role).by_token(),
        }
    }
}

pub(super) async fn require(
    State(site): State<Arc<Site>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let Some(header) = request.headers_mut().remove(AUTHORIZATION) else {
        let error = SqlState::INVALID_AUTHORIZATION_SPECIFICATION.error("the request has no credentials");
        let hint = "Send a user and a password as Basic credentials, or a Bearer token from CREATE TOKEN.";
        return Err(Problem::new(StatusCode::UNAUTHORIZED, error.with_hint(hint)));
    };
    let identified = site.server.shutdown.run_until_cancelled(identify(&site, header.to_str().unwrap_or_default()));
    let Some(user) = identified.await.ok_or_else(Problem::shutdown)?? else {
        let client = request.extensions().get::<SocketAddr>().map(tracing::field::display);
        tracing::warn!(client, "refused the credentials of an HTTP request");
        let error = SqlState::INVALID_PASSWORD.error("authentication failed: wrong user, password or token");
        return Err(Problem::new(StatusCode::UNAUTHORIZED, error));
    };
    request.extensions_mut().insert(user);
    Ok(next.run(request).await)
}

async fn identify(site: &Site, header: &str) -> Result<Option<User>> {
    let (scheme, credentials) = header.split_once(' ').unwrap_or_default();
    let (warehouse, credentials) = (&site.server.warehouse, credentials.trim());
    match &*scheme.to_ascii_lowercase() {
        "basic" => {
            let pair = decode(credentials).unwrap_or_default();
            let Some((user, password)) = pair.split_once(':') else { return Ok(None) };
            Ok(site.passwords.is_right(warehouse, user, password).await?.then(|| User::ByPassword(user.into())))
        }
        "bearer" => Ok(warehouse.role_of_token(credentials)?.map(User::ByToken)),
        _ => Ok(None),
    }
}

/// As UTF-8, or else as the Latin-1 that Python's `requests` sends.
fn decode(credentials: &str) -> Option<String> {
    let text = String::from_utf8(STANDARD.decode(credentials).ok()?);
    Some(text.unwrap_or_else(|other| other.into_bytes().into_iter().map(char::from).collect()))
}
