//! The column types, and the one Arrow type that holds each.
//!
//! The order of the variants is part of the on-disk format: add new ones at the end.

use std::fmt;

use arrow::datatypes::{DataType, IntervalUnit, TimeUnit};
use serde::{Deserialize, Serialize};

use crate::{Element, Registry};

/// A PostgreSQL type, with its modifiers.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub enum SqlType {
    Boolean,
    SmallInt,
    Integer,
    BigInt,
    Real,
    Double,
    /// `numeric(precision, scale)`, of at most 38 digits.
    Decimal {
        precision: u8,
        scale: u8,
    },
    /// Bare `numeric`: 38 digits before the point and [`SqlType::NUMERIC_SCALE`] after it, so that it
    /// holds every `Decimal` and every quotient. It is shown without trailing zeros.
    Numeric,
    Text,
    /// `varchar(n)`, or without a limit.
    Varchar(Option<u32>),
    /// `char(n)`. Held without trailing blanks, which never count, and padded when shown.
    Char(u32),
    Bytea,
    Date,
    Time,
    Timestamp,
    TimestampTz,
    Interval,
    Uuid,
    /// Held as it was written.
    Json,
    /// Held as PostgreSQL prints it.
    Jsonb,
    /// Made by [`SqlType::array`]. The number of dimensions belongs to each value, not to the type.
    Array(Element),
    /// Held as a `bigint`.
    Oid,
    /// `"char"`: text of at most one byte.
    Letter,
    /// `regclass` and its like.
    Reg(Registry),
}

impl SqlType {
    /// The most digits of a [`SqlType::Decimal`].
    pub const MAX_PRECISION: u8 = 38;
    /// The digits after the point of a [`SqlType::Numeric`].
    pub const NUMERIC_SCALE: u8 = 38;

    /// The Arrow type of a column of this type.
    pub fn arrow(self) -> DataType {
        match self {
            Self::Boolean => DataType::Boolean,
            Self::SmallInt => DataType::Int16,
            Self::Integer => DataType::Int32,
            Self::BigInt | Self::Oid => DataType::Int64,
            Self::Real => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Decimal { precision, scale } => DataType::Decimal128(precision, scale as i8),
            Self::Numeric => DataType::Decimal256(76, Self::NUMERIC_SCALE as i8),
            Self::Text | Self::Varchar(_) | Self::Char(_) | Self::Json | Self::Jsonb => DataType::Utf8View,
            Self::Letter | Self::Reg(_) => DataType::Utf8View,
            Self::Bytea | Self::Uuid | Self::Array(_) => DataType::BinaryView,
            Self::Date => DataType::Date32,
            Self::Time => DataType::Time64(TimeUnit::Microsecond),
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::TimestampTz => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            Self::Interval => DataType::Interval(IntervalUnit::MonthDayNano),
        }
    }

    /// The digits after the point that a value of this type is held with; 0 unless it is a decimal.
    pub fn scale(self) -> u8 {
        match self {
            Self::Decimal { scale, .. } => scale,
            Self::Numeric => Self::NUMERIC_SCALE,
            _ => 0,
        }
    }

    /// Whether values of this type can be added to one another.
    pub fn is_number(self) -> bool {
        use SqlType::*;
        matches!(self, SmallInt | Integer | BigInt | Real | Double | Decimal { .. } | Numeric)
    }

    /// Whether this is a document or an array whose equal values may be held as different bytes, as the `jsonb`
    /// values 1.0 and 1.00 are. `json`, which has no equality at all, is one.
    pub fn has_unlike_equals(self) -> bool {
        use SqlType::*;
        matches!(self, Json | Jsonb) || matches!(self.element(), Some(Json | Jsonb | Real | Double | Interval))
    }

    /// Whether every value of this type is, unchanged, the same [`Value`](crate::Value) of `wider`.
    #[inline]
    pub fn widens_to(self, wider: Self) -> bool {
        use SqlType::*;
        match (self, wider) {
            (SmallInt, Integer | BigInt) | (Integer | Oid, BigInt) | (Real, Double) => true,
            (Decimal { precision, scale }, Decimal { precision: to, scale: to_scale }) => {
                scale == to_scale && precision <= to
            }
            (Text | Varchar(_) | Char(_) | Letter, Text | Varchar(None)) => true,
            (Varchar(Some(length)) | Char(length), Varchar(Some(to))) | (Char(length), Char(to)) => length <= to,
            _ => self == wider,
        }
    }
}

impl fmt::Display for SqlType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Decimal { precision, scale } => return write!(f, "numeric({precision},{scale})"),
            Self::Varchar(Some(length)) => return write!(f, "character varying({length})"),
            Self::Char(length) => return write!(f, "character({length})"),
            &Self::INT2_VECTOR => "int2vector",
            &Self::OID_VECTOR => "oidvector",
            Self::Array(element) => return write!(f, "{}[]", element.sql_type()),
            Self::Boolean => "boolean",
            Self::SmallInt => "smallint",
            Self::Integer => "integer",
            Self::BigInt => "bigint",
            Self::Real => "real",
            Self::Double => "double precision",
            Self::Numeric => "numeric",
            Self::Text => "text",
            Self::Varchar(None) => "character varying",
            Self::Bytea => "bytea",
            Self::Date => "date",
            Self::Time => "time without time zone",
            Self::Timestamp => "timestamp without time zone",
            Self::TimestampTz => "timestamp with time zone",
            Self::Interval => "interval",
            Self::Uuid => "uuid",
            Self::Json => "json",
            Self::Jsonb => "jsonb",
            Self::Oid => "oid",
            Self::Letter => "\"char\"",
            Self::Reg(registry) => registry.type_name(),
        })
    }
}
