//! How PostgreSQL's protocol and catalog name a type.

use crate::SqlType;

/// PostgreSQL counts the length word of a variable-length value into its type's modifier.
const LENGTH_WORD: i32 = 4;

impl SqlType {
    /// The type's `pg_type.oid`.
    pub fn oid(self) -> u32 {
        match self {
            Self::Boolean => 16,
            Self::Bytea => 17,
            Self::BigInt => 20,
            Self::SmallInt => 21,
            Self::Integer => 23,
            Self::Text => 25,
            Self::Real => 700,
            Self::Double => 701,
            Self::Char(_) => 1042,
            Self::Varchar(_) => 1043,
            Self::Date => 1082,
            Self::Time => 1083,
            Self::Timestamp => 1114,
            Self::TimestampTz => 1184,
            Self::Interval => 1186,
            Self::Decimal { .. } | Self::Numeric => 1700,
        }
    }

    /// The type with this `oid` and no modifiers. `name`, and `char` without a length, are `text`.
    pub fn from_oid(oid: u32) -> Option<Self> {
        use SqlType::*;
        const NAME: u32 = 19;
        if oid == NAME || oid == Char(1).oid() {
            return Some(Text);
        }
        let numbers = [SmallInt, Integer, BigInt, Real, Double, Numeric];
        let others = [Boolean, Text, Varchar(None), Bytea, Date, Time, Timestamp, TimestampTz, Interval];
        numbers.into_iter().chain(others).find(|sql_type| sql_type.oid() == oid)
    }

    /// The length, or the precision and scale, as `pg_attribute.atttypmod`; -1 without any.
    pub fn type_modifier(self) -> i32 {
        match self {
            Self::Decimal { precision, scale } => (i32::from(precision) << 16 | i32::from(scale)) + LENGTH_WORD,
            Self::Varchar(Some(length)) | Self::Char(length) => LENGTH_WORD.saturating_add_unsigned(length),
            _ => -1,
        }
    }

    /// The bytes of the binary form, as `pg_type.typlen`; -1 where they vary.
    pub fn type_length(self) -> i16 {
        match self {
            Self::Boolean => 1,
            Self::SmallInt => 2,
            Self::Integer | Self::Real | Self::Date => 4,
            Self::BigInt | Self::Double | Self::Time | Self::Timestamp | Self::TimestampTz => 8,
            Self::Interval => 16,
            Self::Decimal { .. } | Self::Numeric | Self::Text | Self::Varchar(_) | Self::Char(_) | Self::Bytea => -1,
        }
    }
}
