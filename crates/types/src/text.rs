//! PostgreSQL's text form of each type, with DateStyle ISO and IntervalStyle postgres. The time zone is UTC
//! unless one is given.
//!
//! - Parsing applies the type's modifiers as an assignment does, so its value is ready for a column.
//! - What is formatted parses back to the same value.
//! - NULL has no text form: each caller has its own way to say it.

use std::borrow::Cow;

use crate::number::{Digits, decimal, float, integer};
use crate::time::{instant, interval, print};
use crate::{
    ArrayReader, Registry, Result, SqlError, SqlState, SqlType, Value, Zone, array, bytea, catalog, json, string, uuid,
};

impl SqlType {
    /// Reads a value of this type from its text form.
    #[inline]
    pub fn parse_text(self, text: &str) -> Result<Value<'_>> {
        self.parse_text_in(text, Zone::UTC)
    }

    /// The same, where a `timestamptz` that names no zone is in `zone`.
    #[inline]
    pub fn parse_text_in(self, text: &str, zone: Zone) -> Result<Value<'_>> {
        Ok(match self {
            Self::Boolean => Value::Boolean(parse_boolean(text)?),
            Self::SmallInt | Self::Integer | Self::BigInt => Value::Int(integer::parse(self, text)?),
            Self::Real | Self::Double => Value::Float(float::parse(self, text)?),
            Self::Decimal { precision, scale } => Value::Decimal(decimal::parse(text, precision, scale)?),
            Self::Numeric => Value::Numeric(decimal::parse_bare(text)?),
            Self::Text | Self::Varchar(_) | Self::Char(_) => Value::Text(Cow::Borrowed(string::fit(self, text)?)),
            Self::Bytea => Value::Bytes(bytea::parse(text)?),
            Self::Date => Value::Int(instant::parse_date(text)?),
            Self::Time => Value::Int(instant::parse_time(text)?),
            Self::Timestamp | Self::TimestampTz => Value::Int(instant::parse_timestamp(self, text, zone)?),
            Self::Interval => Value::Interval(interval::parse(text)?),
            Self::Uuid => Value::Bytes(uuid::parse(text)?.to_vec().into()),
            Self::Json => json::parse::json(text)?.into(),
            Self::Jsonb => json::parse::jsonb(text)?.into(),
            Self::Array(element) if self.is_vector() => catalog::parse_vector(self, element.sql_type(), text)?,
            Self::Array(element) => array::text::parse(element.sql_type(), text, zone)?,
            Self::Oid => Value::Int(catalog::parse_oid(text)?.into()),
            Self::Letter => catalog::parse_letter(text)?.into(),
            // Only a query can look a name up.
            Self::Reg(_) => Registry::value(if text == "-" { 0 } else { catalog::parse_oid(text)? }, None),
        })
    }

    /// Appends the text form of a value of this type. It is UTF-8; NULL appends nothing.
    #[inline]
    pub fn format_text(self, value: &Value<'_>, out: &mut Vec<u8>) {
        self.format_text_in(value, Zone::UTC, out);
    }

    /// The same, with a `timestamptz` shown in `zone`.
    #[inline]
    pub fn format_text_in(self, value: &Value<'_>, zone: Zone, out: &mut Vec<u8>) {
        match (self, value) {
            (_, Value::Null) => {}
            (_, Value::Boolean(value)) => out.push(if *value { b't' } else { b'f' }),
            (Self::Date | Self::Timestamp | Self::TimestampTz, Value::Int(count)) if self.is_infinite(*count) => {
                out.extend_from_slice(if *count < 0 { b"-infinity" } else { b"infinity" });
            }
            (Self::Date, Value::Int(days)) => print::date(*days, out),
            (Self::Time, Value::Int(micros)) => print::clock(micros.unsigned_abs(), out),
            (Self::Timestamp, Value::Int(micros)) => print::timestamp(*micros, None, out),
            (Self::TimestampTz, Value::Int(micros)) => print::timestamp(*micros, Some(zone.seconds_east(*micros)), out),
            (_, Value::Int(value)) => integer::format(*value, out),
            (_, Value::Float(value)) => float::format(self, *value, out),
            (_, Value::Decimal(value)) => Digits::of_decimal(*value, self.scale()).format(out),
            (_, Value::Numeric(value)) => Digits::of_numeric(*value).format(out),
            (_, Value::Interval(value)) => print::interval(*value, out),
            (Self::Reg(_), Value::Text(held)) => out.extend_from_slice(Registry::split(held).1.as_bytes()),
            (_, Value::Text(text)) => string::format(self, text, out),
            (Self::Uuid, Value::Bytes(bytes)) => uuid::format(bytes, out),
            (Self::Array(element), Value::Bytes(held)) if self.is_vector() => {
                catalog::format_vector(ArrayReader::new(element.sql_type(), held), out)
            }
            (Self::Array(element), Value::Bytes(held)) => {
                array::text::format(ArrayReader::new(element.sql_type(), held), zone, out)
            }
            (_, Value::Bytes(bytes)) => bytea::format(bytes, out),
        }
    }

    /// A value as a message shows it: its text form, or `null`.
    pub fn display(self, value: &Value<'_>) -> String {
        self.display_in(value, Zone::UTC)
    }

    /// The same, with a `timestamptz` shown in `zone`.
    pub fn display_in(self, value: &Value<'_>, zone: Zone) -> String {
        if value.is_null() {
            return "null".into();
        }
        let mut text = Vec::new();
        self.format_text_in(value, zone, &mut text);
        String::from_utf8_lossy(&text).into_owned()
    }
}

/// Any beginning of a word will do, once it tells `on` from `off`.
fn parse_boolean(text: &str) -> Result<bool> {
    let word = trim(text);
    let begins = |full: &str, least: usize| {
        word.len() >= least && full.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
    };
    if begins("true", 1) || begins("yes", 1) || begins("on", 2) || word == "1" {
        Ok(true)
    } else if begins("false", 1) || begins("no", 1) || begins("off", 2) || word == "0" {
        Ok(false)
    } else {
        Err(invalid_syntax(SqlType::Boolean, text))
    }
}

/// Without the white space that PostgreSQL allows around a value.
pub(crate) fn trim(text: &str) -> &str {
    text.trim_matches(|letter| u8::try_from(letter).is_ok_and(is_space))
}

pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

#[cold]
pub(crate) fn invalid_syntax(sql_type: SqlType, text: &str) -> SqlError {
    use SqlType::*;
    let (state, name) = match sql_type {
        Time => (SqlState::INVALID_DATETIME_FORMAT, "time".into()),
        Timestamp => (SqlState::INVALID_DATETIME_FORMAT, "timestamp".into()),
        Date | TimestampTz | Interval => (SqlState::INVALID_DATETIME_FORMAT, sql_type.to_string()),
        _ => (SqlState::INVALID_TEXT_REPRESENTATION, sql_type.to_string()),
    };
    state.error(format!("invalid input syntax for type {name}: \"{text}\""))
}
