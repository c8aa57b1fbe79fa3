//! Content types: the one that a request has, and the one that it wants.

use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use mime::Mime;
use tricklehouse_types::{SqlError, SqlState};

use super::problem::Problem;

pub(super) const JSON: &str = "application/json";
pub(super) const CSV: &str = "text/csv";
pub(super) const ARROW: &str = "application/vnd.apache.arrow.stream";

pub(super) fn json(value: &serde_json::Value) -> Response {
    ([(CONTENT_TYPE, JSON)], format!("{value}\n")).into_response()
}

/// What the request's type stands for in `known`, and the type with its parameters.
pub(super) fn given<T: Copy>(headers: &HeaderMap, known: &[(&str, T)]) -> Result<(T, Mime), Problem> {
    let text = headers.get(CONTENT_TYPE).map(|value| String::from_utf8_lossy(value.as_bytes()));
    let parsed = text.as_deref().and_then(|text| text.replace(" ;", ";").parse::<Mime>().ok());
    let found = parsed.and_then(|given| Some((known.iter().find(|(name, _)| *name == given.essence_str())?.1, given)));
    found.ok_or_else(|| {
        let error = match text {
            Some(text) => SqlError::unsupported(format_args!("the content type \"{text}\"")),
            None => SqlState::PROTOCOL_VIOLATION.error("the request has no Content-Type"),
        };
        Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, error.with_hint(format!("Send {}.", list(known))))
    })
}

/// The offer that `Accept` likes best. Of equals, it is one that is named outright, and then the first.
pub(super) fn wanted<T: Copy>(headers: &HeaderMap, offers: &[(&str, T)]) -> Result<T, Problem> {
    let lines = headers.get_all(ACCEPT).iter().filter_map(|line| line.to_str().ok());
    let ranges = lines.flat_map(|line| line.split(',')).map(|range| range.replace(' ', "").parse::<Mime>());
    let mut ranges: Vec<_> = ranges.flatten().collect();
    if ranges.is_empty() {
        ranges.push(mime::STAR_STAR);
    }
    let rated = offers.iter().rev().filter_map(|(name, offer)| {
        let (closeness, range) = ranges.iter().filter_map(|range| Some((closeness(range, name)?, range))).max()?;
        let quality = range.get_param("q").and_then(|q| q.as_str().parse::<f32>().ok()).unwrap_or(1.0);
        (quality > 0.0).then_some((((quality * 1000.0) as u32, closeness), *offer))
    });
    rated.max_by_key(|(rating, _)| *rating).map(|(_, offer)| offer).ok_or_else(|| {
        let error = SqlState::FEATURE_NOT_SUPPORTED.error("no type that the request accepts is supported");
        Problem::new(StatusCode::NOT_ACCEPTABLE, error.with_hint(format!("Accept {}.", list(offers))))
    })
}

fn closeness(range: &Mime, name: &str) -> Option<u8> {
    match range.essence_str() {
        "*/*" => Some(0),
        range if range.ends_with("/*") => name.starts_with(range.trim_end_matches('*')).then_some(1),
        range => (range == name).then_some(2),
    }
}

fn list<T>(types: &[(&str, T)]) -> String {
    types.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" or ")
}
