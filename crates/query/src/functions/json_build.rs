//! Makes `json` and `jsonb` of values of any type.
//!
//! - All is first written as `json`, with the blanks that PostgreSQL's function of that name writes. A `jsonb` is that,
//!   parsed.

use tricklehouse_types::SqlType::{Jsonb, Text, Timestamp, TimestampTz};
use tricklehouse_types::{ArrayReader, Dimension, Json, Result, SqlState, SqlType, Value, Zone};

use super::kernel::{Body, CellFunction, Kernel, Row};

const JSON: SqlType = SqlType::Json;

/// Whether the function or aggregate `name` takes a whole row, which it is given as `json`.
pub fn takes_rows(name: &str) -> bool {
    let of_family = name.strip_prefix("jsonb_").or(name.strip_prefix("json_"));
    matches!(name, "to_json" | "to_jsonb" | "row_to_json" | "array_to_json")
        || matches!(of_family, Some("build_object" | "build_array" | "agg" | "object_agg"))
}

pub fn function(name: &str, types: Vec<SqlType>) -> Option<Kernel> {
    use Body::{Cells, CellsWithNulls};
    let whole: CellFunction = |row| finished(row, written(row, 0)?);
    let (own_name, body) = match (name, types.as_slice()) {
        ("to_json" | "to_jsonb", [_]) | ("row_to_json", [JSON]) | ("array_to_json", [SqlType::Array(_)]) => {
            ("to_json", Cells(whole))
        }
        ("json_build_array" | "jsonb_build_array", _) => ("json_build_array", CellsWithNulls(array)),
        ("json_build_object" | "jsonb_build_object", _) => ("json_build_object", CellsWithNulls(object)),
        _ => return None,
    };
    Some(Kernel::new(own_name, types, if name.contains("jsonb") { Jsonb } else { JSON }, body))
}

/// Gives a row as `json`. Its arguments are each field's name, and its value.
pub fn of_row(types: Vec<SqlType>) -> Kernel {
    Kernel::new(
        "row_to_json",
        types,
        JSON,
        Body::CellsWithNulls(|row| Ok(format!("{{{}}}", members(row, ":", ",")?).into())),
    )
}

/// Gives a value as an element of `json_agg`, or a key and a value as a member of `json_object_agg`.
pub fn part(types: Vec<SqlType>) -> Kernel {
    let function: CellFunction =
        |row| Ok(if row.cells.len() == 1 { written(row, 0) } else { members(row, " : ", "") }?.into());
    Kernel::new("json_part", types, Text, Body::CellsWithNulls(function))
}

/// Joins an array of such parts. The other arguments are the text before, between and after them.
pub fn of_parts(result: SqlType) -> Kernel {
    let body = Body::Cells(|row| {
        let parts = row.array(0).elements().map(|part| Ok(Text.display(&part?))).collect::<Result<Vec<_>>>()?;
        finished(row, [row.text(1), &parts.join(row.text(2)), row.text(3)].concat())
    });
    Kernel::new("json_of_parts", vec![SqlType::TEXT_ARRAY, Text, Text, Text], result, body)
}

/// `text` as the kernel's result. Parsing also keeps it within the depth that a held document may have.
pub fn finished(row: &Row<'_>, text: String) -> Result<Value<'static>> {
    Ok(row.kernel.result.parse_text(&text)?.into_owned())
}

fn array(row: &Row<'_>) -> Result<Value<'static>> {
    let elements = (0..row.cells.len()).map(|at| written(row, at)).collect::<Result<Vec<_>>>()?;
    finished(row, format!("[{}]", elements.join(", ")))
}

fn object(row: &Row<'_>) -> Result<Value<'static>> {
    if row.cells.len() % 2 == 1 {
        return Err(SqlState::INVALID_PARAMETER_VALUE.error("argument list must have even number of elements"));
    }
    finished(row, format!("{{{}}}", members(row, " : ", ", ")?))
}

fn members(row: &Row<'_>, colon: &str, comma: &str) -> Result<String> {
    let mut text = String::new();
    for at in (0..row.cells.len()).step_by(2) {
        if row.is_null(at) {
            let state = if row.kernel.result == Jsonb {
                SqlState::INVALID_PARAMETER_VALUE
            } else {
                SqlState::NULL_VALUE_NOT_ALLOWED
            };
            return Err(state.error("null value not allowed for object key"));
        }
        if matches!(row.kernel.arguments[at], JSON | Jsonb | SqlType::Array(_)) {
            return Err(
                SqlState::INVALID_PARAMETER_VALUE.error("key value must be scalar, not array, composite, or json")
            );
        }
        let key = written(row, at)?;
        let quote = if key.starts_with('"') { "" } else { "\"" };
        text.extend([if at == 0 { "" } else { comma }, quote, &key, quote, colon]);
        push(&row.cells[at + 1], row.kernel.arguments[at + 1], row.kernel.zone, &mut text)?;
    }
    Ok(text)
}

fn written(row: &Row<'_>, at: usize) -> Result<String> {
    let mut text = String::new();
    push(&row.cells[at], row.kernel.arguments[at], row.kernel.zone, &mut text).map(|()| text)
}

fn push(value: &Value<'_>, of: SqlType, zone: Zone, out: &mut String) -> Result<()> {
    match (value, of) {
        (Value::Null, _) => *out += "null",
        (Value::Boolean(flag), _) => *out += if *flag { "true" } else { "false" },
        (Value::Text(document), JSON | Jsonb) => *out += document,
        (Value::Text(text), Text) => Json::quote(text, out),
        (_, SqlType::Array(element)) => {
            let array = ArrayReader::of(element.sql_type(), value);
            let mut elements = array.elements();
            let mut next =
                |out: &mut String| push(&elements.next().unwrap_or(Ok(Value::Null))?, array.element, zone, out);
            push_nested(&array.dimensions().collect::<Vec<_>>(), &mut next, out)?;
        }
        (Value::Int(micros), Timestamp | TimestampTz) if !of.is_infinite(*micros) => {
            // ISO 8601, whose offset always has minutes.
            let (shown, offset) = (of.display_in(value, zone).replacen(' ', "T", 1), zone.offset_at(*micros));
            let (time, era) = shown.split_at(shown.find(' ').unwrap_or(shown.len()));
            Json::quote(&[time, if of == TimestampTz && offset.len() == 3 { ":00" } else { "" }, era].concat(), out);
        }
        (Value::Float(number), _) if !number.is_finite() => Json::quote(&of.display(value), out),
        _ if of.is_number() => *out += &of.display(value),
        _ => Json::quote(&of.display(value), out),
    }
    Ok(())
}

fn push_nested(
    dimensions: &[Dimension],
    next: &mut impl FnMut(&mut String) -> Result<()>,
    out: &mut String,
) -> Result<()> {
    out.push('[');
    for at in 0..dimensions.first().map_or(0, |outer| outer.length) {
        out.extend((at > 0).then_some(','));
        if dimensions.len() == 1 { next(out) } else { push_nested(&dimensions[1..], next, out) }?;
    }
    out.push(']');
    Ok(())
}
