//! `POST /v1/tables/{name}`: turns a request into the warehouse's [`Upload`](tricklehouse_warehouse::Upload).
//!
//! All that can be refused without the body is refused before it is read, so `Expect: 100-continue` saves sending it.

use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Response};
use serde_json::json;
use tricklehouse_types::{SqlError, SqlState};
use tricklehouse_warehouse::{Receipt, Session, UploadKey, UploadRequest};

use super::incoming::{self, Incoming};
use super::job::Job;
use super::login::User;
use super::problem::Problem;
use super::{Site, media};

pub(super) const KEY: &str = "idempotency-key";
const REPLAYED: &str = "idempotent-replayed";
const MAX_KEY_BYTES: usize = 255;

/// With `COPY`'s name for each. None of them is one that a page of another site can send unasked.
const FORMATS: [(&str, &str); 10] = [
    (media::CSV, "csv"),
    ("text/tab-separated-values", "tsv"),
    ("application/x-ndjson", "jsonl"),
    ("application/jsonl", "jsonl"),
    (media::JSON, "jsonl"),
    (media::ARROW, "arrow"),
    ("application/vnd.apache.arrow.file", "arrow"),
    ("application/vnd.apache.parquet", "parquet"),
    ("application/x-parquet", "parquet"),
    ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx"),
];

pub(super) async fn answer(
    State(site): State<Arc<Site>>,
    Extension(user): Extension<User>,
    table: Result<Path<String>, PathRejection>,
    uri: Uri,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    let request = UploadRequest {
        table: table.map_err(|_| SqlState::CHARACTER_NOT_IN_REPERTOIRE.error("the table's name is not UTF-8"))?.0,
        options: options(&uri, &headers)?,
        is_gzip: incoming::is_packed(&headers, &["gzip", "x-gzip"])?,
        limit_bytes: site.limits.upload_bytes,
        key: key(&headers)?.map(|text| UploadKey { text, window: site.limits.key_window }),
    };
    let body = Incoming::new(body, request.limit_bytes)?;
    let loaded = Job::start(&site, &user, |session| load(Arc::clone(&site), session, request, body)).finish().await;
    let Receipt { table, rows, rejected, warning, is_replay } = loaded.map_err(|problem| {
        problem
            .with_status_for(SqlState::UNDEFINED_TABLE, StatusCode::NOT_FOUND)
            .with_status_for(SqlState::PROGRAM_LIMIT_EXCEEDED, StatusCode::PAYLOAD_TOO_LARGE)
    })?;
    let answer = json!({ "table": table, "row_count": rows, "rejected": rejected, "warning": warning });
    Ok((AppendHeaders(is_replay.then_some((REPLAYED, "true"))), media::json(&answer)).into_response())
}

async fn load(
    site: Arc<Site>,
    mut session: Session,
    request: UploadRequest,
    mut body: Incoming,
) -> Result<Receipt, Problem> {
    let mut upload = session.begin_upload(request)?;
    while let Some(piece) = body.next(&site).await? {
        upload.write(&piece)?;
    }
    Ok(session.finish_upload(upload).await?)
}

/// Those of the query string, and where that is silent, what the content type says.
fn options(uri: &Uri, headers: &HeaderMap) -> Result<Vec<(String, String)>, Problem> {
    let (format, content_type) = media::given(headers, &FORMATS)?;
    let given = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let mut options: Vec<_> = given.map(|(name, value)| (name.to_ascii_lowercase(), value.into_owned())).collect();
    if options.iter().any(|(name, _)| name == "format") {
        return Err(SqlError::unsupported("the option format").with_hint("Content-Type gives the format.").into());
    }
    let parameter = |name| content_type.get_param(name).map(|value| value.as_str().to_ascii_lowercase());
    let header = parameter("header").map(|word| match &*word {
        "present" => "true".into(),
        "absent" => "false".into(),
        _ => word,
    });
    // Some clients add this charset to every type.
    let encoding = parameter("charset").filter(|charset| charset != "utf-8");
    for (name, value) in [("format", Some(format.into())), ("header", header), ("encoding", encoding)] {
        let value = value.filter(|_| options.iter().all(|(given, _)| given != name));
        options.extend(value.map(|value| (name.into(), value)));
    }
    Ok(options)
}

fn key(headers: &HeaderMap) -> Result<Option<String>, SqlError> {
    let given: Vec<_> = headers.get_all(KEY).iter().map(|value| value.to_str().unwrap_or_default()).collect();
    match given[..] {
        [] => Ok(None),
        [key] if (1..=MAX_KEY_BYTES).contains(&key.len()) => Ok(Some(key.into())),
        _ => Err(SqlState::INVALID_PARAMETER_VALUE
            .error(format!("Idempotency-Key must be given once, as 1 to {MAX_KEY_BYTES} ASCII characters"))),
    }
}
