//! The functions that give rows.
//!
//! - A series is made as it is read. The others' rows are bounded by the size of their arguments.

use std::iter::{once, successors};

use datafusion::logical_expr::ScalarUDFImpl;
use tricklehouse_types::SqlType::{
    BigInt, Boolean, Double, Integer, Interval, Jsonb, Numeric, Text, Timestamp, TimestampTz,
};
use tricklehouse_types::{Json, JsonKind, Registry, Result, SqlError, SqlState, SqlType, Value, Zone};

use super::decimal::Exact;
use super::kernel::{Body, Cells, Kernel, Row};
use super::time::Span;
use super::{Overload, regexp, text};
use crate::meter;

const JSON: SqlType = SqlType::Json;
const CLASS: SqlType = SqlType::Reg(Registry::Class);
const EXPAND_ARRAY: &str = "information_schema._pg_expandarray";
/// Its argument first goes through the catalog's function of the same name, which gives each cell's text.
const EXPLODE_ACL: &str = "aclexplode";
const SERIES: &str = "generate_series";
/// Gives one row, after a wait that [`Expand`](crate::expand::Expand) sees to, where a query can be cancelled.
pub const SLEEP: &str = "pg_sleep";

const fn set(
    name: &'static str,
    arguments: &'static [SqlType],
    result: SqlType,
    rows: fn(&Row<'_>) -> Result<Cells>,
) -> Overload {
    Overload { name, arguments, result, body: Some(Body::Rows(rows)) }
}

const OVERLOADS: &[Overload] = &[
    set(SERIES, &[Integer; 2], Integer, integers),
    set(SERIES, &[BigInt; 2], BigInt, integers),
    set(SERIES, &[Numeric; 2], Numeric, decimals),
    set(SERIES, &[Integer; 3], Integer, integers),
    set(SERIES, &[BigInt; 3], BigInt, integers),
    set(SERIES, &[Numeric; 3], Numeric, decimals),
    set(SERIES, &[TimestampTz, TimestampTz, Interval], TimestampTz, times),
    set(SERIES, &[Timestamp, Timestamp, Interval], Timestamp, times),
    set("regexp_matches", &[Text; 2], SqlType::TEXT_ARRAY, |row| strict(row, regexp::match_arrays)),
    set("regexp_matches", &[Text; 3], SqlType::TEXT_ARRAY, |row| strict(row, regexp::match_arrays)),
    set("regexp_split_to_table", &[Text; 2], Text, |row| strict(row, regexp::pieces)),
    set("regexp_split_to_table", &[Text; 3], Text, |row| strict(row, regexp::pieces)),
    set("string_to_table", &[Text; 2], Text, |row| held(row, text::pieces(row).map(Ok))),
    set("string_to_table", &[Text; 3], Text, |row| held(row, text::pieces(row).map(Ok))),
    set("jsonb_array_elements", &[Jsonb], Jsonb, elements),
    set("jsonb_array_elements_text", &[Jsonb], Text, elements),
    set("json_array_elements", &[JSON], JSON, elements),
    set("json_array_elements_text", &[JSON], Text, elements),
    set("jsonb_each", &[Jsonb], Jsonb, members),
    set("jsonb_each_text", &[Jsonb], Text, members),
    set("json_each", &[JSON], JSON, members),
    set("json_each_text", &[JSON], Text, members),
    set("jsonb_object_keys", &[Jsonb], Text, keys),
    set("json_object_keys", &[JSON], Text, keys),
    set("jsonb_to_record", &[Jsonb], Jsonb, |row| records(row, once(row.json(0)))),
    set("json_to_record", &[JSON], JSON, |row| records(row, once(row.json(0)))),
    set("jsonb_to_recordset", &[Jsonb], Jsonb, |row| {
        records(row, of_kind(row, row.json(0), JsonKind::Array)?.elements())
    }),
    set("json_to_recordset", &[JSON], JSON, |row| records(row, of_kind(row, row.json(0), JsonKind::Array)?.elements())),
    set(EXPLODE_ACL, &[SqlType::TEXT_ARRAY], Text, parsed),
    // No table is a partition.
    set("pg_partition_ancestors", &[CLASS], CLASS, |_| Ok(Box::new(std::iter::empty()))),
    set(SLEEP, &[Double], Text, |_| Ok(Box::new(once(Ok("".into()))))),
];

pub fn exists(name: &str) -> bool {
    matches!(name, "unnest" | "generate_subscripts" | EXPAND_ARRAY)
        || OVERLOADS.iter().any(|overload| overload.name == name)
}

/// Whether the function gives objects, whose members become the columns that the query lists.
pub fn gives_records(name: &str) -> bool {
    name.contains("_to_record")
}

/// The function that takes `given`, where `None` is a constant that has no type yet.
pub fn find(name: &str, given: &[Option<SqlType>], zone: Zone) -> Option<Kernel> {
    let (name, arguments, result, body) = match (name, given) {
        ("unnest", &[Some(of)]) => {
            ("unnest", vec![of], of.element()?, Body::Rows(|row| held(row, row.array(0).elements())))
        }
        (EXPAND_ARRAY, &[Some(of)]) => (EXPAND_ARRAY, vec![of], of.element()?, Body::Rows(numbered)),
        ("generate_subscripts", &[Some(of @ SqlType::Array(_)), _] | &[Some(of @ SqlType::Array(_)), _, _]) => {
            ("generate_subscripts", [of, Integer, Boolean][..given.len()].into(), Integer, Body::Rows(subscripts))
        }
        _ => Overload::best(OVERLOADS.iter(), name, given)
            .and_then(|it| Some((it.name, it.arguments.into(), it.result, it.body?)))?,
    };
    Some(Kernel::new(name, arguments, result, body).in_zone(zone))
}

/// The names of a function's columns, if it has several.
pub fn fields(name: &str) -> &'static [&'static str] {
    match name {
        "json_each" | "json_each_text" | "jsonb_each" | "jsonb_each_text" => &["key", "value"],
        EXPAND_ARRAY => &["x", "n"],
        EXPLODE_ACL => &["grantor", "grantee", "privilege_type", "is_grantable"],
        _ => &[],
    }
}

/// The columns of a function's rows. One without a name goes by that of its table.
pub fn columns(function: &Kernel) -> Vec<(Option<&'static str>, SqlType)> {
    let named = |types: &[SqlType]| fields(function.name()).iter().copied().map(Some).zip(types.to_vec()).collect();
    match function.name() {
        EXPAND_ARRAY => named(&[function.result, Integer]),
        EXPLODE_ACL => named(&[SqlType::Oid, SqlType::Oid, Text, Boolean]),
        name if name.contains("_each") => named(&[Text, function.result]),
        "pg_partition_ancestors" => vec![(Some("relid"), function.result)],
        name if name.contains("_array_elements") => vec![(Some("value"), function.result)],
        _ => vec![(None, function.result)],
    }
}

fn held<'a>(row: &Row<'_>, values: impl Iterator<Item = Result<Value<'a>>>) -> Result<Cells> {
    let values = meter::collect(values.map(|value| value.map(Value::into_owned)), row.kernel.name())?;
    Ok(Box::new(values.into_iter().map(Ok)))
}

fn has_null(row: &Row<'_>) -> bool {
    row.cells.iter().any(Value::is_null)
}

fn strict(row: &Row<'_>, values: fn(&Row<'_>) -> Result<Vec<Value<'static>>>) -> Result<Cells> {
    Ok(Box::new(if has_null(row) { Vec::new() } else { values(row)? }.into_iter().map(Ok)))
}

/// From `first` for as long as `last` is not passed. `step` is ordered against zero.
fn series<T: Copy + Ord + Send + 'static>(
    row: &Row<'_>,
    [first, last]: [T; 2],
    step: std::cmp::Ordering,
    next: impl Fn(&T) -> Option<T> + Send + 'static,
    value: impl Fn(T) -> Value<'static> + Send + 'static,
) -> Result<Cells> {
    if step.is_eq() && !has_null(row) {
        return Err(SqlState::INVALID_PARAMETER_VALUE.error("step size cannot equal zero"));
    }
    let values = successors((!has_null(row)).then_some(first), next);
    Ok(Box::new(values.take_while(move |it| it.cmp(&last) != step).map(move |it| Ok(value(it)))))
}

fn integers(row: &Row<'_>) -> Result<Cells> {
    let step = row.int_or(2, 1);
    series(row, [row.int(0), row.int(1)], step.cmp(&0), move |value| value.checked_add(step), Value::Int)
}

fn decimals(row: &Row<'_>) -> Result<Cells> {
    let step = if row.cells.len() > 2 { row.exact(2).digits } else { super::decimal::ten_to(SqlType::NUMERIC_SCALE) };
    let ends = [0, 1].map(|at| Exact::of(&row.cells[at], Numeric).digits);
    series(row, ends, step.cmp(&0.into()), move |value| value.checked_add(step), Value::Numeric)
}

fn times(row: &Row<'_>) -> Result<Cells> {
    // Only a LIMIT could end such a series.
    if row.is_infinite(0) || row.is_infinite(1) {
        return Err(SqlError::unsupported("a series with an infinite end"));
    }
    let (step, zone) = (Span::of(row, 2), row.zone(0));
    series(row, [row.int(0), row.int(1)], step.length().cmp(&0), move |time| step.after(*time, zone).ok(), Value::Int)
}

fn numbered(row: &Row<'_>) -> Result<Cells> {
    held(row, row.array(0).elements().zip(1..).flat_map(|(element, place)| [element, Ok(Value::Int(place))]))
}

/// The rows whose cells are the texts in an array.
fn parsed(row: &Row<'_>) -> Result<Cells> {
    let cells = row.array(0).elements().zip(columns(row.kernel).into_iter().cycle());
    held(row, cells.map(|(text, (_, of))| Ok(of.parse_text(&Text.display(&text?))?.into_owned())))
}

fn subscripts(row: &Row<'_>) -> Result<Cells> {
    let dimension = usize::try_from(row.int(1) - 1).ok().and_then(|at| row.array(0).dimensions().nth(at));
    let places =
        dimension.into_iter().flat_map(|it| i64::from(it.lower)..=it.upper()).map(|place| Ok(Value::Int(place)));
    Ok(if row.flag_or(2, false) { Box::new(places.rev()) } else { Box::new(places) })
}

fn of_kind<'a>(row: &Row<'_>, json: Json<'a>, kind: JsonKind) -> Result<Json<'a>> {
    let message = || format!("cannot call {} on a JSON {}", row.kernel.name(), json.kind().name());
    if json.kind() == kind { Ok(json) } else { Err(SqlState::INVALID_PARAMETER_VALUE.error(message())) }
}

/// A part of a document as the function's result.
fn part<'a>(row: &Row<'_>, json: Json<'a>) -> Result<Value<'a>> {
    match (row.kernel.result, json.kind()) {
        (Text, JsonKind::Null) => Ok(Value::Null),
        (Text, _) => json.unquoted().map(Value::Text),
        _ => Ok(json.as_str().into()),
    }
}

fn elements(row: &Row<'_>) -> Result<Cells> {
    held(row, of_kind(row, row.json(0), JsonKind::Array)?.elements().map(|element| part(row, element)))
}

fn members(row: &Row<'_>) -> Result<Cells> {
    let members = of_kind(row, row.json(0), JsonKind::Object)?.members();
    held(row, members.flat_map(|(key, value)| [key.unquoted().map(Value::Text), part(row, value)]))
}

fn keys(row: &Row<'_>) -> Result<Cells> {
    held(row, of_kind(row, row.json(0), JsonKind::Object)?.members().map(|(key, _)| part(row, key)))
}

fn records<'a>(row: &Row<'_>, objects: impl Iterator<Item = Json<'a>>) -> Result<Cells> {
    held(row, objects.map(|object| part(row, of_kind(row, object, JsonKind::Object)?)))
}
