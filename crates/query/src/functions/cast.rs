//! Turns a value of one type into a value of another, as PostgreSQL does.
//!
//! Text goes through each type's own spelling, and a cast within a family through [`SqlType::assign`].

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Decimal128Array};
use arrow::datatypes::{Decimal128Type, Decimal256Type, Int16Type, Int32Type, Int64Type, IntervalMonthDayNano, i256};
use tricklehouse_types::{ArrayReader, Json, JsonKind, Registry, Result, SqlError, SqlState, SqlType, Value, Zone};

use super::decimal::{Exact, Shape, out_of_range, ten_to};
use super::float::one_nan;
use super::kernel::{Body, Kernel, Row};
use super::time::MICROS_PER_DAY;

/// Where a cast happens. Each allows all that the ones before it do.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Coercion {
    /// An operand or an argument.
    Implicit,
    /// A value stored in a column.
    Assignment,
    /// `CAST`, or `::`.
    Explicit,
}

pub fn is_text(sql_type: SqlType) -> bool {
    matches!(sql_type, SqlType::Text | SqlType::Varchar(_) | SqlType::Char(_) | SqlType::Letter)
}

pub fn is_integer(sql_type: SqlType) -> bool {
    matches!(sql_type, SqlType::SmallInt | SqlType::Integer | SqlType::BigInt)
}

pub fn is_float(sql_type: SqlType) -> bool {
    matches!(sql_type, SqlType::Real | SqlType::Double)
}

/// A type's family, and its place in it. A cast to a later place needs no asking.
pub fn rank(sql_type: SqlType) -> (SqlType, u8) {
    use SqlType::*;
    match sql_type {
        SmallInt => (Double, 0),
        Integer => (Double, 1),
        BigInt => (Double, 2),
        Decimal { .. } | Numeric => (Double, 3),
        Real => (Double, 4),
        Double => (Double, 5),
        Text | Varchar(_) | Char(_) | Letter => (Text, 0),
        Oid | Reg(_) => (Oid, 0),
        Date => (TimestampTz, 0),
        Timestamp => (TimestampTz, 1),
        TimestampTz => (TimestampTz, 2),
        Time => (Interval, 0),
        Interval => (Interval, 1),
        Boolean | Bytea | Uuid | Json | Jsonb => (sql_type, 0),
        Array(element) => {
            let (family, place) = rank(element.sql_type());
            (family.array().unwrap_or(family), place)
        }
    }
}

impl Coercion {
    pub fn allows(self, from: SqlType, to: SqlType) -> bool {
        use SqlType::*;
        let ((family, place), (to_family, to_place)) = (rank(from), rank(to));
        let needed = match (from, to) {
            (Array(from), Array(to)) => return self.allows(from.sql_type(), to.sql_type()),
            (SmallInt | Integer | BigInt, Oid | Reg(_)) | (Text | Varchar(_), Reg(Registry::Class)) => Self::Implicit,
            (Integer, Letter) | (Letter, Integer) => Self::Explicit,
            (_, Letter) | (Letter, _) if !is_text(from) || !is_text(to) => return false,
            (Oid | Reg(_), Integer | BigInt) => Self::Assignment,
            (Json, Jsonb) | (Jsonb, Json) => Self::Assignment,
            (Jsonb, _) if to == Boolean || to.is_number() => Self::Explicit,
            _ if family == to_family && place <= to_place => Self::Implicit,
            _ if family == to_family || is_text(to) => Self::Assignment,
            (Timestamp | TimestampTz, Time) => Self::Assignment,
            (Integer, Boolean) | (Boolean, Integer) => Self::Explicit,
            _ if is_text(from) => Self::Explicit,
            _ => return false,
        };
        self >= needed
    }

    pub fn kernel(self, from: SqlType, to: SqlType) -> Kernel {
        let lossless = Shape::of(from).zip(Shape::of(to)).is_some_and(|(narrow, wide)| {
            !is_integer(to) && from != SqlType::Numeric && narrow.whole <= wide.whole && narrow.scale <= wide.scale
        });
        let (name, body) = match self {
            _ if lossless => ("widen", Body::Columns(widen)),
            Self::Explicit if is_text(to.element().unwrap_or(to)) => {
                ("shorten", Body::Cells(|row| Self::Explicit.cell(row)))
            }
            _ => ("convert", Body::Cells(|row| Self::Assignment.cell(row))),
        };
        Kernel::new(name, vec![from], to, body)
    }

    fn cell(self, row: &Row<'_>) -> Result<Value<'static>> {
        self.convert(row.cells[0].borrowed(), row.kernel.arguments[0], row.kernel.result, row.kernel.zone)
    }

    /// `value`, which is not NULL, as a value of type `to`.
    pub fn convert(self, value: Value<'_>, from: SqlType, to: SqlType, zone: Zone) -> Result<Value<'static>> {
        use SqlType::*;
        Ok(match (value, to) {
            (Value::Bytes(held), Array(to)) if let Some(from) = from.element() => {
                let to = to.sql_type();
                ArrayReader::new(from, &held).map(to, |value| self.convert(value, from, to, zone))?
            }
            (Value::Text(text), Array(element)) if self == Self::Explicit && is_text(element.sql_type()) => {
                self.convert(SqlType::TEXT_ARRAY.parse_text(&text)?, SqlType::TEXT_ARRAY, to, zone)?
            }
            (Value::Text(held), _) if matches!(from, Reg(_)) => match Registry::split(&held) {
                (_, name) if is_text(to) => self.convert(name.into(), Text, to, zone)?,
                (oid, _) => self.convert(Value::Int(oid.into()), Oid, to, zone)?,
            },
            (Value::Int(number), Oid) if from == BigInt && u32::try_from(number).is_err() => {
                return Err(SqlState::NUMERIC_VALUE_OUT_OF_RANGE.error("OID out of range"));
            }
            (Value::Int(code), Letter) => {
                to.parse_binary(&[i8::try_from(code).map_err(|_| out_of_range(to))? as u8])?.into_owned()
            }
            (Value::Text(letter), Integer) if from == Letter => Value::Int(letter.bytes().next().unwrap_or(0).into()),
            // An `integer` and an `oid` are the same 32 bits.
            (Value::Int(number), Oid) => Value::Int((number as u32).into()),
            (Value::Int(oid), Integer) if from == Oid => Value::Int((oid as i32).into()),
            (oid, BigInt) if from == Oid => oid.into_owned(),
            (Value::Text(held), _) if from == Jsonb && (to == Boolean || to.is_number()) => from_jsonb(&held, to)?,
            // Only a cast that was asked for may cut a string short.
            (Value::Text(text), Varchar(Some(length)) | Char(length)) if self == Self::Explicit => {
                let end = text.char_indices().nth(length as usize).map_or(text.len(), |(end, _)| end);
                to.parse_text(&text[..end])?.into_owned()
            }
            (Value::Text(text), _) => match to.parse_text_in(&text, zone)? {
                Value::Float(value) => Value::Float(one_nan(value)),
                value => value.into_owned(),
            },
            (Value::Boolean(value), Integer) => Value::Int(value.into()),
            (Value::Boolean(value), _) if is_text(to) => self.convert(value.to_string().into(), Text, to, zone)?,
            (value, _) if is_text(to) => self.convert(from.display_in(&value, zone).into(), Text, to, zone)?,
            (Value::Int(value), Boolean) => Value::Boolean(value != 0),
            (Value::Int(instant), Date | Time | Timestamp) if from == TimestampTz && zone != Zone::UTC => {
                self.convert(Value::Int(zone.local(instant)?), Timestamp, to, zone)?
            }
            (value, TimestampTz) if from != TimestampTz && zone != Zone::UTC => {
                match self.convert(value, from, Timestamp, zone)? {
                    Value::Int(local) => Value::Int(zone.instant(local)?),
                    other => other,
                }
            }
            (Value::Int(count), Date) if from.is_infinite(count) => Value::Int(Date.infinity(count < 0)),
            (Value::Int(count), Time) if from.is_infinite(count) => Value::Null,
            (Value::Int(micros), Date) if from != Date => Value::Int(micros.div_euclid(MICROS_PER_DAY)),
            (Value::Int(micros), Time) if from != Time => Value::Int(micros.rem_euclid(MICROS_PER_DAY)),
            (Value::Int(micros), Interval) => Value::Interval(IntervalMonthDayNano::new(0, 0, micros * 1000)),
            (Value::Interval(span), Time) => Value::Int((span.nanoseconds / 1000).rem_euclid(MICROS_PER_DAY)),
            (Value::Float(value), _) if !is_float(to) => from_float(value, from, to)?,
            (value @ (Value::Decimal(_) | Value::Numeric(_)), Real | Double) => to_float(&value, from, to)?,
            (value @ (Value::Decimal(_) | Value::Numeric(_)), _) if is_integer(to) => {
                Exact::of(&value, from).value(to)?
            }
            (value, _) => match to.assign(from, value) {
                Some(value) => value?.into_owned(),
                None => return Err(SqlError::internal(format!("there is no cast from {from} to {to}"))),
            },
        })
    }
}

/// A document that is just a number or a boolean, as one.
fn from_jsonb(held: &str, to: SqlType) -> Result<Value<'static>> {
    match Json::new(held).kind() {
        JsonKind::Number if is_integer(to) => {
            let whole = SqlType::Decimal { precision: SqlType::MAX_PRECISION, scale: 0 };
            Exact::of(&whole.parse_text(held).map_err(|_| out_of_range(to))?, whole).value(to)
        }
        JsonKind::Number if to.is_number() => Ok(to.parse_text(held)?.into_owned()),
        JsonKind::Boolean if to == SqlType::Boolean => Ok(Value::Boolean(held == "true")),
        kind => Err(SqlState::INVALID_PARAMETER_VALUE.error(format!("cannot cast jsonb {} to type {to}", kind.name()))),
    }
}

fn from_float(value: f64, from: SqlType, to: SqlType) -> Result<Value<'static>> {
    if is_integer(to) {
        let whole = i256::from_f64(value.round_ties_even()).ok_or_else(|| out_of_range(to))?;
        return Exact::new(whole, 0).value(to);
    }
    // PostgreSQL keeps only the digits that every value of the type is sure of.
    let decimals = if from == SqlType::Real { f32::DIGITS } else { f64::DIGITS } as usize - 1;
    let exponent = value.abs().log10().floor() as i64;
    let text = match exponent.saturating_add(SqlType::NUMERIC_SCALE.into()) < decimals as i64 {
        true => format!("{value:.*}", usize::from(SqlType::NUMERIC_SCALE)),
        false => format!("{value:.decimals$e}"),
    };
    Ok(to.parse_text(&text)?.into_owned())
}

fn to_float(value: &Value<'_>, from: SqlType, to: SqlType) -> Result<Value<'static>> {
    match value {
        // Both numbers are exact as doubles, so their quotient is the nearest double.
        Value::Decimal(digits) if to == SqlType::Double && digits.abs() < 1 << 53 && from.scale() <= 18 => {
            Ok(Value::Float(*digits as i64 as f64 / 10_i64.pow(from.scale().into()) as f64))
        }
        _ => Ok(to.parse_text(&from.display(value))?.into_owned()),
    }
}

/// From an integer or a `numeric(p,s)` to a decimal type that holds all of its values.
fn widen(kernel: &Kernel, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let (column, from, to) = (&columns[0], kernel.arguments[0], kernel.result);
    let digits: Decimal128Array = match from {
        SqlType::SmallInt => column.as_primitive::<Int16Type>().unary(i128::from),
        SqlType::Integer => column.as_primitive::<Int32Type>().unary(i128::from),
        SqlType::BigInt => column.as_primitive::<Int64Type>().unary(i128::from),
        _ => column.as_primitive::<Decimal128Type>().clone(),
    };
    let factor = ten_to(to.scale() - from.scale());
    Ok(match (to, factor.as_i128()) {
        (SqlType::Numeric, _) => Arc::new(
            digits
                .unary::<_, Decimal256Type>(|digits| i256::from_i128(digits).wrapping_mul(factor))
                .with_data_type(to.arrow()),
        ),
        (_, 1) => Arc::new(digits.with_data_type(to.arrow())),
        (_, factor) => {
            Arc::new(digits.unary::<_, Decimal128Type>(|digits| digits.wrapping_mul(factor)).with_data_type(to.arrow()))
        }
    })
}
