//! The operators and functions of `json` and `jsonb`. A part of a held document is itself in its held form.

use tricklehouse_types::SqlType::{Boolean, Integer, Jsonb, Text};
use tricklehouse_types::{Json, JsonKind, Result, SqlState, SqlType, Value};

use super::kernel::Row;
use super::order::push_json;
use super::{Overload, own};

const JSON: SqlType = SqlType::Json;
const TEXTS: SqlType = SqlType::TEXT_ARRAY;

pub const OVERLOADS: &[Overload] = &[
    own("->", &[Jsonb, Text], Jsonb, part),
    own("->", &[Jsonb, Integer], Jsonb, part),
    own("->", &[JSON, Text], JSON, part),
    own("->", &[JSON, Integer], JSON, part),
    own("->>", &[Jsonb, Text], Text, part),
    own("->>", &[Jsonb, Integer], Text, part),
    own("->>", &[JSON, Text], Text, part),
    own("->>", &[JSON, Integer], Text, part),
    own("#>", &[Jsonb, TEXTS], Jsonb, part),
    own("#>", &[JSON, TEXTS], JSON, part),
    own("#>>", &[Jsonb, TEXTS], Text, part),
    own("#>>", &[JSON, TEXTS], Text, part),
    own("@>", &[Jsonb, Jsonb], Boolean, |row| contains(row.json(0), row.json(1))),
    own("<@", &[Jsonb, Jsonb], Boolean, |row| contains(row.json(1), row.json(0))),
    own("?", &[Jsonb, Text], Boolean, |row| has(row.json(0), row.text(1)).map(Value::Boolean)),
    own("?|", &[Jsonb, TEXTS], Boolean, |row| Ok(Value::Boolean(has_each(row)?.contains(&true)))),
    own("?&", &[Jsonb, TEXTS], Boolean, |row| Ok(Value::Boolean(!has_each(row)?.contains(&false)))),
    own("jsonb_typeof", &[Jsonb], Text, |row| Ok(row.json(0).kind().name().into())),
    own("json_typeof", &[JSON], Text, |row| Ok(row.json(0).kind().name().into())),
    own("jsonb_array_length", &[Jsonb], Integer, array_length),
    own("json_array_length", &[JSON], Integer, array_length),
];

/// The part at a key, an index or a path, as JSON or as text.
fn part(row: &Row<'_>) -> Result<Value<'static>> {
    let (document, of) = (row.json(0), row.kernel.arguments[0]);
    let found = match row.cells[1] {
        // To an index, though not to a path, a whole jsonb that is a scalar is an array of itself.
        Value::Int(index) if of == Jsonb && is_scalar(document) => matches!(index, 0 | -1).then_some(document),
        Value::Int(index) => element(document, index),
        Value::Text(ref key) => member(document, key, of)?,
        _ => follow(document, row)?,
    };
    Ok(match found {
        Some(found) if row.kernel.result != Text => found.as_str().to_owned().into(),
        Some(found) if found.kind() != JsonKind::Null => found.unquoted()?.into_owned().into(),
        _ => Value::Null,
    })
}

fn follow<'a>(mut json: Json<'a>, row: &Row<'_>) -> Result<Option<Json<'a>>> {
    for step in row.array(1).elements() {
        let Value::Text(step) = step? else { return Ok(None) };
        let next = match json.kind() {
            JsonKind::Array => step.trim_ascii_start().parse().ok().and_then(|index| element(json, index)),
            _ => member(json, &step, row.kernel.arguments[0])?,
        };
        let Some(next) = next else { return Ok(None) };
        json = next;
    }
    Ok(Some(json))
}

/// A negative index counts from the end.
fn element(array: Json<'_>, index: i64) -> Option<Json<'_>> {
    let place = if index < 0 { array.elements().count() as i64 + index } else { index };
    array.elements().nth(place.try_into().ok()?)
}

/// Only `json` can have a key twice, and then the last counts.
fn member<'a>(object: Json<'a>, key: &str, of: SqlType) -> Result<Option<Json<'a>>> {
    let mut found = None;
    for (name, value) in object.members() {
        if name.unquoted()? == key {
            found = Some(value);
            if of == Jsonb {
                break;
            }
        }
    }
    Ok(found)
}

pub fn is_scalar(json: Json<'_>) -> bool {
    !matches!(json.kind(), JsonKind::Array | JsonKind::Object)
}

/// Whether `text` is one of the document's keys or elements, or the document itself.
fn has(document: Json<'_>, text: &str) -> Result<bool> {
    let candidates = document.members().map(|(key, _)| key).chain(document.elements()).chain([document]);
    any(candidates, |candidate| Ok(candidate.kind() == JsonKind::String && candidate.unquoted()? == text))
}

/// [`has`], for each text of an array that is not NULL.
fn has_each(row: &Row<'_>) -> Result<Vec<bool>> {
    let mut found = Vec::new();
    for text in row.array(1).elements() {
        if let Value::Text(text) = text? {
            found.push(has(row.json(0), &text)?);
        }
    }
    Ok(found)
}

/// At the top, and only there, an array also contains a bare scalar.
fn contains(document: Json<'_>, sought: Json<'_>) -> Result<Value<'static>> {
    let is_element = is_scalar(sought) && any(document.elements(), |element| covers(element, sought))?;
    Ok(Value::Boolean(is_element || covers(document, sought)?))
}

#[recursive::recursive]
fn covers(json: Json<'_>, sought: Json<'_>) -> Result<bool> {
    let key = |json| {
        let mut key = Vec::new();
        push_json(json, &mut key).map(|()| key)
    };
    Ok(match sought.kind() {
        kind if kind != json.kind() => false,
        JsonKind::Array => !any(sought.elements(), |wanted| Ok(!any(json.elements(), |it| covers(it, wanted))?))?,
        JsonKind::Object => !any(sought.members(), |(name, wanted)| {
            member(json, &name.unquoted()?, Jsonb)?.map_or(Ok(true), |found| Ok(!covers(found, wanted)?))
        })?,
        JsonKind::Number => key(json)? == key(sought)?,
        _ => json.as_str() == sought.as_str(),
    })
}

fn any<T>(items: impl Iterator<Item = T>, test: impl Fn(T) -> Result<bool>) -> Result<bool> {
    items.map(test).find(|outcome| !matches!(outcome, Ok(false))).unwrap_or(Ok(false))
}

fn array_length(row: &Row<'_>) -> Result<Value<'static>> {
    let what = match row.json(0).kind() {
        JsonKind::Array => return Ok(Value::Int(row.json(0).elements().count() as i64)),
        JsonKind::Object => "non-array",
        _ => "scalar",
    };
    Err(SqlState::INVALID_PARAMETER_VALUE.error(format!("cannot get array length of a {what}")))
}
