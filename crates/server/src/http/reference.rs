//! `GET /openapi.json`, and `GET /docs`, which is the same document as a page with no script and nothing to fetch.

use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Response};
use serde_json::Value;
use tricklehouse_types::SqlError;

use super::media;
use super::problem::Problem;

const DOCUMENT: &str = include_str!("openapi.json");
const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Tricklehouse over HTTP</title>
<style>
  body { font: 16px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
  h2 { font-family: ui-monospace, monospace; margin-top: 3rem; border-bottom: 1px solid #8886 }
  dl { display: grid; grid-template-columns: fit-content(45%) 1fr; gap: .3rem 1.5rem }
  dt { font-family: ui-monospace, monospace; overflow-wrap: anywhere }
  dd { margin: 0 }
  pre { background: #8882; padding: .7rem; overflow-x: auto }
</style>
<h1>Tricklehouse over HTTP</h1>
<p>For tools, this page is <a href="openapi.json">openapi.json</a>.</p>
"#;

pub(super) async fn document() -> Response {
    ([(CONTENT_TYPE, media::JSON)], DOCUMENT).into_response()
}

pub(super) async fn page() -> Result<Html<String>, Problem> {
    let document: Value = serde_json::from_str(DOCUMENT).map_err(SqlError::internal)?;
    let mut page = HEAD.to_owned() + &element("p", text(&document["info"]["description"]));
    let mut paths: Vec<_> = members(&document["paths"]).collect();
    paths.sort_by_key(|(path, _)| !path.starts_with("/v1/"));
    for (path, methods) in paths {
        for (method, operation) in members(methods) {
            page += &element("h2", &format!("{} {path}", method.to_uppercase()));
            page += &section(operation);
        }
    }
    Ok(Html(page))
}

fn section(operation: &Value) -> String {
    let examples = operation["x-codeSamples"].as_array().into_iter().flatten();
    let parameters = operation["parameters"].as_array().into_iter().flatten();
    let parameters =
        parameters.map(|it| (text(&it["name"]), format!("In the {}. {}", text(&it["in"]), text(&it["description"]))));
    let bodies = members(&operation["requestBody"]["content"])
        .map(|(name, it)| (name, text(&it["schema"]["description"]).into()));
    let answers = members(&operation["responses"]).map(|(status, it)| (status, text(&it["description"]).into()));
    [
        element("p", text(&operation["description"])),
        examples.map(|example| element("pre", text(&example["source"]))).collect(),
        list("Parameters", parameters),
        list("Body", bodies),
        list("Answers", answers),
    ]
    .concat()
}

fn list<'a>(heading: &str, entries: impl Iterator<Item = (&'a str, String)>) -> String {
    let entries: String = entries.map(|(term, meaning)| element("dt", term) + &element("dd", &meaning)).collect();
    if entries.is_empty() { entries } else { format!("{}<dl>\n{entries}</dl>\n", element("h3", heading)) }
}

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>\n", text.replace('&', "&amp;").replace('<', "&lt;"))
}

fn members(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    object.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
