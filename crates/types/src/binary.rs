//! PostgreSQL's binary form of each type: big-endian, with days and microseconds counted from the year 2000.
//!
//! As with the text forms, parsing applies the type's modifiers, and NULL has no form.

use std::borrow::Cow;

use crate::number::{Digits, base10000};
use crate::time::{self, MICROS_PER_DAY, interval};
use crate::{ArrayReader, Registry, Result, SqlError, SqlState, SqlType, Value, array, catalog, string};

/// The byte before the text of a `jsonb`.
const JSONB_VERSION: u8 = 1;
const EPOCH_DAYS: i64 = time::days_from_civil(2000, 1, 1);
const EPOCH_MICROS: i64 = EPOCH_DAYS * MICROS_PER_DAY;

impl SqlType {
    /// Reads a value of this type from its binary form.
    #[inline]
    pub fn parse_binary(self, bytes: &[u8]) -> Result<Value<'_>> {
        Ok(match self {
            Self::Boolean => Value::Boolean(self.exactly(bytes)? != [0]),
            Self::SmallInt => Value::Int(i16::from_be_bytes(self.exactly(bytes)?).into()),
            Self::Integer => Value::Int(i32::from_be_bytes(self.exactly(bytes)?).into()),
            Self::BigInt => Value::Int(i64::from_be_bytes(self.exactly(bytes)?)),
            Self::Real => Value::Float(f32::from_be_bytes(self.exactly(bytes)?).into()),
            Self::Double => Value::Float(f64::from_be_bytes(self.exactly(bytes)?)),
            Self::Decimal { precision, scale } => {
                Value::Decimal(base10000::parse(bytes, scale)?.rounded(precision, scale)?)
            }
            Self::Numeric => Value::Numeric(base10000::parse(bytes, Self::NUMERIC_SCALE)?.exact()?),
            Self::Text | Self::Varchar(_) | Self::Char(_) | Self::Json => self.parse_text(string::utf8(bytes)?)?,
            Self::Jsonb => match bytes {
                [JSONB_VERSION, text @ ..] => self.parse_text(string::utf8(text)?)?,
                _ => return Err(malformed(self)),
            },
            Self::Uuid => self.exactly::<16>(bytes).map(|_| Value::Bytes(Cow::Borrowed(bytes)))?,
            Self::Array(element) => array::binary::parse(self, element.sql_type(), bytes)?,
            Self::Bytea => Value::Bytes(Cow::Borrowed(bytes)),
            Self::Oid => Value::Int(u32::from_be_bytes(self.exactly(bytes)?).into()),
            Self::Letter if self.exactly(bytes)? == [0] => "".into(),
            Self::Letter => string::utf8(bytes)?.into(),
            Self::Reg(_) => Registry::value(u32::from_be_bytes(self.exactly(bytes)?), None),
            Self::Date => match i32::from_be_bytes(self.exactly(bytes)?) {
                days if self.is_infinite(days.into()) => Value::Int(days.into()),
                days => self.moment(i128::from(days) + i128::from(EPOCH_DAYS))?,
            },
            Self::Time => self.moment(i64::from_be_bytes(self.exactly(bytes)?).into())?,
            Self::Timestamp | Self::TimestampTz => match i64::from_be_bytes(self.exactly(bytes)?) {
                micros if self.is_infinite(micros) => Value::Int(micros),
                micros => self.moment(i128::from(micros) + i128::from(EPOCH_MICROS))?,
            },
            Self::Interval => {
                let packed = i128::from_be_bytes(self.exactly(bytes)?);
                let (micros, days, months) = (packed >> 64, (packed >> 32) as i32, packed as i32);
                Value::Interval(interval::new(months.into(), days.into(), micros)?)
            }
        })
    }

    /// Appends the binary form of a value of this type. NULL appends nothing.
    pub fn format_binary(self, value: &Value<'_>, out: &mut Vec<u8>) {
        match (self, value) {
            (_, Value::Null) => {}
            (_, Value::Boolean(value)) => out.push(u8::from(*value)),
            (Self::SmallInt, Value::Int(value)) => out.extend((*value as i16).to_be_bytes()),
            (Self::Integer | Self::Oid, Value::Int(value)) => out.extend((*value as i32).to_be_bytes()),
            (Self::Date, Value::Int(days)) => out.extend((self.since(EPOCH_DAYS, *days) as i32).to_be_bytes()),
            (Self::Timestamp | Self::TimestampTz, Value::Int(micros)) => {
                out.extend(self.since(EPOCH_MICROS, *micros).to_be_bytes());
            }
            (_, Value::Int(value)) => out.extend(value.to_be_bytes()),
            (Self::Real, Value::Float(value)) => out.extend((*value as f32).to_be_bytes()),
            (_, Value::Float(value)) => out.extend(value.to_be_bytes()),
            (_, Value::Decimal(value)) => base10000::format(&Digits::of_decimal(*value, self.scale()), out),
            (_, Value::Numeric(value)) => base10000::format(&Digits::of_numeric(*value), out),
            (_, Value::Interval(value)) => {
                out.extend((value.nanoseconds / 1000).to_be_bytes());
                out.extend(value.days.to_be_bytes());
                out.extend(value.months.to_be_bytes());
            }
            (Self::Jsonb, Value::Text(text)) => {
                out.push(JSONB_VERSION);
                out.extend_from_slice(text.as_bytes());
            }
            (Self::Letter, Value::Text(text)) => out.push(text.bytes().next().unwrap_or(0)),
            (Self::Reg(_), Value::Text(held)) => out.extend(Registry::split(held).0.to_be_bytes()),
            (Self::Array(_), Value::Bytes(held)) if let Some(element @ Self::Reg(_)) = self.element() => {
                catalog::format_reg_array(ArrayReader::new(element, held), out)
            }
            (_, Value::Text(text)) => string::format(self, text, out),
            (_, Value::Bytes(bytes)) => out.extend_from_slice(bytes),
        }
    }

    fn since(self, epoch: i64, count: i64) -> i64 {
        if self.is_infinite(count) { count } else { count.saturating_sub(epoch) }
    }

    fn exactly<const N: usize>(self, bytes: &[u8]) -> Result<[u8; N]> {
        bytes.try_into().map_err(|_| malformed(self).with_detail(format!("Expected {N} bytes, got {}.", bytes.len())))
    }
}

#[cold]
pub(crate) fn malformed(sql_type: SqlType) -> SqlError {
    SqlState::INVALID_BINARY_REPRESENTATION.error(format!("incorrect binary data format for type {sql_type}"))
}
