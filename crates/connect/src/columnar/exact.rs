//! Converts a value to a column's type only if nothing is lost: converting it back must give the same value.
//!
//! A float counts as the shortest decimal that names it, so 0.1 fits `numeric(5,2)`, and 0.125 does not.

use std::borrow::Cow;

use tricklehouse_types::SqlType::{self, *};
use tricklehouse_types::{ArrayReader, Result, SqlState, Value, utf8};

use crate::tabular;

/// Whether some values of type `from` are values of type `to`.
pub(super) fn is_convertible(from: SqlType, to: SqlType) -> bool {
    match (from, to) {
        (Text, _) | (Bytea, Text | Varchar(_) | Char(_) | Uuid | Json | Jsonb) => true,
        (Date | Timestamp | TimestampTz, Date | Timestamp | TimestampTz) => true,
        _ => from == to || from.is_number() && to.is_number(),
    }
}

#[inline]
pub(super) fn convert(value: Value<'_>, from: SqlType, to: SqlType) -> Result<Value<'_>> {
    match value {
        Value::Text(Cow::Borrowed(text)) => parse(text, to),
        Value::Bytes(Cow::Borrowed(bytes)) if to == Uuid && bytes.len() == 16 => to.parse_binary(bytes),
        Value::Bytes(Cow::Borrowed(bytes)) if to != Bytea => parse(utf8(bytes)?, to),
        _ if value.is_null() || from.widens_to(to) => Ok(value),
        _ => there_and_back(value, from, to),
    }
}

/// Parses as the widest type of the family, since parsing as a narrower one would round.
fn parse(text: &str, to: SqlType) -> Result<Value<'_>> {
    if let Some(element) = to.element() {
        let texts = SqlType::TEXT_ARRAY.parse_text(text)?;
        return ArrayReader::of(Text, &texts).map(element, |text| convert(text, Text, element));
    }
    tabular::refuse_ambiguous(to, text)?;
    match to {
        Decimal { .. } => there_and_back(Numeric.parse_text(text)?, Numeric, to),
        Date => there_and_back(Timestamp.parse_text(text)?, Timestamp, to),
        _ => to.parse_text(text),
    }
}

fn there_and_back(value: Value<'_>, from: SqlType, to: SqlType) -> Result<Value<'_>> {
    let converted = cast(value.clone(), from, to)?;
    let is_nan = matches!(value, Value::Float(number) if number.is_nan());
    if is_nan || cast(converted.clone(), to, from).is_ok_and(|back| back == value) {
        return Ok(converted);
    }
    Err(SqlState::DATA_EXCEPTION
        .error(format!("the value {} does not fit type {to} exactly", from.display(&value)))
        .with_hint("Give the column a type that holds it, or round it when you write the file."))
}

/// The nearest value of type `to`, or at least a near one.
fn cast(value: Value<'_>, from: SqlType, to: SqlType) -> Result<Value<'_>> {
    if let Some(assigned) = to.assign(from, value.clone()) {
        return assigned;
    }
    let text = match (&value, to) {
        (Value::Float(number), SmallInt | Integer | BigInt) => format!("{number:.0}"),
        (_, SmallInt | Integer | BigInt) => from.display(&value).split('.').take(1).collect(),
        _ => from.display(&value),
    };
    to.parse_text(&text).map(Value::into_owned)
}
