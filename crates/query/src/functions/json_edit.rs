//! Changed copies of documents.
//!
//! - A container is taken apart into the text of its parts, and put together again. Parsing that sorts its keys, and
//!   keeps the last of two that are equal.

use std::borrow::Cow;

use tricklehouse_types::SqlType::{Boolean, Integer, Jsonb, Text};
use tricklehouse_types::{Json, JsonKind, Result, SqlError, SqlState, SqlType, Value};

use super::json::is_scalar;
use super::json_build::finished;
use super::kernel::Row;
use super::{Overload, own};
use crate::meter;

const TEXTS: SqlType = SqlType::TEXT_ARRAY;

pub const OVERLOADS: &[Overload] = &[
    own("jsonb_concat", &[Jsonb, Jsonb], Jsonb, concatenated),
    own("jsonb_delete", &[Jsonb, Text], Jsonb, |row| without_keys(row, &[row.cells[1].borrowed()])),
    own("jsonb_delete", &[Jsonb, TEXTS], Jsonb, |row| {
        without_keys(row, &row.array(1).elements().collect::<Result<Vec<_>>>()?)
    }),
    own("jsonb_delete", &[Jsonb, Integer], Jsonb, |row| match row.json(0).kind() {
        JsonKind::Object => Err(invalid("cannot delete from object using integer index")),
        _ => edit(row, &[row.int(1).to_string().into()], Change::Delete),
    }),
    own("jsonb_delete_path", &[Jsonb, TEXTS], Jsonb, |row| edit(row, &path(row)?, Change::Delete)),
    own("jsonb_set", &[Jsonb, TEXTS, Jsonb], Jsonb, set),
    own("jsonb_set", &[Jsonb, TEXTS, Jsonb, Boolean], Jsonb, set),
    own("jsonb_insert", &[Jsonb, TEXTS, Jsonb], Jsonb, insert),
    own("jsonb_insert", &[Jsonb, TEXTS, Jsonb, Boolean], Jsonb, insert),
    own("jsonb_strip_nulls", &[Jsonb], Jsonb, |row| finished(row, stripped(row.json(0)))),
    own("json_strip_nulls", &[SqlType::Json], SqlType::Json, |row| Ok(stripped(row.json(0)).into())),
    own("jsonb_pretty", &[Jsonb], Text, |row| {
        let mut text = String::new();
        push_pretty(row.json(0), 0, &mut text).map(|()| text.into())
    }),
];

#[derive(Clone, Copy)]
enum Change<'a> {
    Delete,
    Set { value: &'a str, creates: bool },
    Insert { value: &'a str, after: bool },
}

/// A member's key, or none for an element, and its value.
type Part<'a> = (Option<Json<'a>>, Cow<'a, str>);

fn parts(json: Json<'_>) -> impl Iterator<Item = (Option<Json<'_>>, Json<'_>)> {
    json.members().map(|(key, value)| (Some(key), value)).chain(json.elements().map(|element| (None, element)))
}

fn texts(json: Json<'_>) -> impl Iterator<Item = Part<'_>> {
    parts(json).map(|(key, value)| (key, value.as_str().into()))
}

fn joined<'a>(kind: JsonKind, parts: impl IntoIterator<Item = Part<'a>>) -> String {
    let part = |(key, value): Part<'_>| key.map_or(String::new(), |key| format!("{}:", key.as_str())) + &value;
    let inside = parts.into_iter().map(part).collect::<Vec<_>>().join(",");
    if kind == JsonKind::Object { format!("{{{inside}}}") } else { format!("[{inside}]") }
}

fn invalid(message: &str) -> SqlError {
    SqlState::INVALID_PARAMETER_VALUE.error(message)
}

/// Two objects merge. Otherwise what is no array is first put in one.
fn concatenated(row: &Row<'_>) -> Result<Value<'static>> {
    let sides = [row.json(0), row.json(1)];
    let kind =
        if sides.iter().all(|side| side.kind() == JsonKind::Object) { JsonKind::Object } else { JsonKind::Array };
    let parts =
        sides.map(|side| if side.kind() == kind { texts(side).collect() } else { vec![(None, side.as_str().into())] });
    finished(row, joined(kind, parts.into_iter().flatten()))
}

/// An array loses the strings that are among `keys`.
fn without_keys(row: &Row<'_>, keys: &[Value<'_>]) -> Result<Value<'static>> {
    let (document, mut kept) = (row.json(0), Vec::new());
    if is_scalar(document) {
        return Err(invalid("cannot delete from scalar"));
    }
    for (key, value) in parts(document) {
        let name = key.unwrap_or(value);
        if name.kind() != JsonKind::String || !keys.contains(&Value::Text(name.unquoted()?)) {
            kept.push((key, value.as_str().into()));
        }
    }
    finished(row, joined(document.kind(), kept))
}

fn path<'a>(row: &'a Row<'_>) -> Result<Vec<Cow<'a, str>>> {
    let step = |(at, step): (usize, Result<Value<'a>>)| match step? {
        Value::Text(step) => Ok(step),
        _ => Err(SqlState::NULL_VALUE_NOT_ALLOWED.error(format!("path element at position {} is null", at + 1))),
    };
    row.array(1).elements().enumerate().map(step).collect()
}

fn set(row: &Row<'_>) -> Result<Value<'static>> {
    edit(row, &path(row)?, Change::Set { value: row.text(2), creates: row.flag_or(3, true) })
}

fn insert(row: &Row<'_>) -> Result<Value<'static>> {
    edit(row, &path(row)?, Change::Insert { value: row.text(2), after: row.flag_or(3, false) })
}

fn edit(row: &Row<'_>, path: &[Cow<'_, str>], change: Change<'_>) -> Result<Value<'static>> {
    match is_scalar(row.json(0)) {
        true => Err(invalid("cannot change a path in a scalar")),
        false => finished(row, edited(row.json(0), path, change)?),
    }
}

/// A path that leads nowhere changes nothing, unless only its last step is missing.
#[recursive::recursive]
fn edited(json: Json<'_>, path: &[Cow<'_, str>], change: Change<'_>) -> Result<String> {
    let Some((step, later)) = path.split_first().filter(|_| !is_scalar(json)) else {
        return Ok(json.as_str().to_owned());
    };
    let (mut quoted, mut parts) = (String::new(), texts(json).collect::<Vec<_>>());
    Json::quote(step, &mut quoted);
    let key = (json.kind() == JsonKind::Object).then(|| Json::new(&quoted));
    // Where the step leads, or else where a new part would go.
    let place = match key {
        Some(_) => parts.iter().position(|(key, _)| key.is_some_and(|key| key.as_str() == quoted)).ok_or(parts.len()),
        None => {
            let refusal =
                |_| SqlState::INVALID_TEXT_REPRESENTATION.error(format!("path element is not an integer: {quoted}"));
            let index = i64::from(step.trim_ascii_start().parse::<i32>().map_err(refusal)?);
            match usize::try_from(if index < 0 { parts.len() as i64 + index } else { index }) {
                Ok(at) if at < parts.len() => Ok(at),
                at => Err(at.map_or(0, |_| parts.len())),
            }
        }
    };
    match (place, later, change) {
        (Ok(at), [_, ..], _) => parts[at].1 = edited(Json::new(&parts[at].1), later, change)?.into(),
        (Ok(at), [], Change::Delete) => drop(parts.remove(at)),
        (Ok(at), [], Change::Set { value, .. }) => parts[at].1 = value.into(),
        (Ok(_), [], Change::Insert { .. }) if key.is_some() => return Err(invalid("cannot replace existing key")),
        (Ok(at), [], Change::Insert { value, after }) => parts.insert(at + usize::from(after), (None, value.into())),
        (Err(at), [], Change::Set { value, creates: true } | Change::Insert { value, .. }) => {
            parts.insert(at, (key, value.into()))
        }
        (Err(_), ..) => {}
    }
    Ok(joined(json.kind(), parts))
}

/// Without the members that are null. Elements stay.
#[recursive::recursive]
fn stripped(json: Json<'_>) -> String {
    if is_scalar(json) {
        return json.as_str().to_owned();
    }
    let kept = parts(json).filter(|(key, value)| key.is_none() || value.kind() != JsonKind::Null);
    joined(json.kind(), kept.map(|(key, value)| (key, stripped(value).into())))
}

#[recursive::recursive]
fn push_pretty(json: Json<'_>, depth: usize, out: &mut String) -> Result<()> {
    let text = json.as_str();
    if is_scalar(json) {
        *out += text;
        return meter::check(out.len(), "jsonb_pretty");
    }
    *out += &text[..1];
    for (at, (key, value)) in parts(json).enumerate() {
        out.extend([if at == 0 { "\n" } else { ",\n" }, &"    ".repeat(depth + 1)]);
        out.extend(key.into_iter().flat_map(|key| [key.as_str(), ": "]));
        push_pretty(value, depth + 1, out)?;
    }
    out.extend(["\n", &"    ".repeat(depth), &text[text.len() - 1..]]);
    Ok(())
}
