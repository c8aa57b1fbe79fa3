//! The names of types. One of PostgreSQL's that we lack is refused by name; any other does not exist.

use datafusion::sql::sqlparser::ast::{ArrayElemTypeDef, CharacterLength, DataType, ExactNumberInfo, TimezoneInfo};
use tricklehouse_types::{Registry, Result, SqlError, SqlState, SqlType};

use super::names::built_in;

const MAX_LENGTH: u64 = 10_485_760;

const LACKING: &str = "serial serial2 serial4 serial8 smallserial bigserial jsonpath xml money \
    regprocedure regoper regoperator regconfig inet cidr macaddr macaddr8 bit varbit tsvector tsquery point line lseg box \
    path polygon circle timetz pg_lsn int4range int8range numrange tsrange tstzrange daterange";

/// The type that `data_type` names.
pub fn sql_type(data_type: &DataType) -> Result<SqlType> {
    use DataType::*;
    use TimezoneInfo::{Tz, WithTimeZone, WithoutTimeZone};
    Ok(match data_type {
        Bool | Boolean => SqlType::Boolean,
        SmallInt(None) | Int2(None) => SqlType::SmallInt,
        Int(None) | Integer(None) | Int4(None) => SqlType::Integer,
        BigInt(None) | Int8(None) => SqlType::BigInt,
        Real | Float4 | Float(ExactNumberInfo::Precision(1..=24)) => SqlType::Real,
        DoublePrecision | Float8 | Float(ExactNumberInfo::None | ExactNumberInfo::Precision(25..=53)) => {
            SqlType::Double
        }
        Float(_) => return Err(invalid("precision for type float must be between 1 and 53 bits")),
        Numeric(size) | Decimal(size) | Dec(size) => decimal(size)?,
        Text => SqlType::Text,
        Varchar(limit) | CharacterVarying(limit) | CharVarying(limit) => {
            SqlType::Varchar(limit.as_ref().map(length).transpose()?)
        }
        Char(limit) | Character(limit) => SqlType::Char(limit.as_ref().map_or(Ok(1), length)?),
        Bytea => SqlType::Bytea,
        Date => SqlType::Date,
        Time(None | Some(6..), TimezoneInfo::None | WithoutTimeZone) => SqlType::Time,
        Timestamp(None | Some(6..), TimezoneInfo::None | WithoutTimeZone) => SqlType::Timestamp,
        Timestamp(None | Some(6..), Tz | WithTimeZone) => SqlType::TimestampTz,
        Interval { fields: None, precision: None | Some(6..) } => SqlType::Interval,
        // As in PostgreSQL, the sizes and the number of dimensions say nothing.
        Array(ArrayElemTypeDef::SquareBracket(element, _)) => {
            let element = sql_type(element)?;
            element.array().unwrap_or(element)
        }
        Time(..) | Timestamp(..) | Interval { .. } | Array(_) => return Err(lacking(data_type)),
        Custom(name, modifiers) if modifiers.is_empty() => named(&built_in(name)?)?,
        other => named(&other.to_string().to_ascii_lowercase())?,
    })
}

/// The type of a cast, and the places of a second that it keeps, as in `timestamp(0)`. No column can have those.
pub fn cast_type(data_type: &DataType) -> Result<(SqlType, Option<u64>)> {
    match *data_type {
        DataType::Time(places, zone) => Ok((sql_type(&DataType::Time(None, zone))?, places)),
        DataType::Timestamp(places, zone) => Ok((sql_type(&DataType::Timestamp(None, zone))?, places)),
        _ => Ok((sql_type(data_type)?, None)),
    }
}

/// A type by its name in PostgreSQL's catalog, which is how a quoted or qualified one is written.
pub fn named(name: &str) -> Result<SqlType> {
    Ok(match name {
        "bool" => SqlType::Boolean,
        "int2" => SqlType::SmallInt,
        "int4" => SqlType::Integer,
        "int8" => SqlType::BigInt,
        "float4" => SqlType::Real,
        "float8" => SqlType::Double,
        "numeric" => SqlType::Numeric,
        "text" | "name" | "aclitem" => SqlType::Text,
        "varchar" | "bpchar" => SqlType::Varchar(None),
        "bytea" => SqlType::Bytea,
        "date" => SqlType::Date,
        "time" => SqlType::Time,
        "timestamp" => SqlType::Timestamp,
        "timestamptz" => SqlType::TimestampTz,
        "interval" => SqlType::Interval,
        "uuid" => SqlType::Uuid,
        "json" => SqlType::Json,
        "jsonb" => SqlType::Jsonb,
        "information_schema.sql_identifier" | "information_schema.character_data" => SqlType::Text,
        "oid" => SqlType::Oid,
        "char" => SqlType::Letter,
        "int2vector" => SqlType::INT2_VECTOR,
        "oidvector" => SqlType::OID_VECTOR,
        "regclass" => SqlType::Reg(Registry::Class),
        "regtype" => SqlType::Reg(Registry::Type),
        "regproc" => SqlType::Reg(Registry::Proc),
        "regnamespace" => SqlType::Reg(Registry::Namespace),
        "regrole" => SqlType::Reg(Registry::Role),
        _ if LACKING.split(' ').any(|known| name.split(['(', ' ']).next() == Some(known)) => return Err(lacking(name)),
        _ => return Err(SqlState::UNDEFINED_OBJECT.error(format!("type \"{name}\" does not exist"))),
    })
}

fn decimal(size: &ExactNumberInfo) -> Result<SqlType> {
    let (precision, scale) = match *size {
        ExactNumberInfo::None => return Ok(SqlType::Numeric),
        ExactNumberInfo::Precision(precision) => (precision, 0),
        ExactNumberInfo::PrecisionAndScale(precision, scale) => (precision, scale),
    };
    if !(1..=1000).contains(&precision) {
        return Err(invalid(format!("NUMERIC precision {precision} must be between 1 and 1000")));
    }
    if precision > SqlType::MAX_PRECISION.into() || !(0..=precision as i64).contains(&scale) {
        return Err(lacking(format!("numeric({precision},{scale})"))
            .with_hint("The precision may be up to 38, and the scale from 0 to the precision."));
    }
    Ok(SqlType::Decimal { precision: precision as u8, scale: scale as u8 })
}

fn length(limit: &CharacterLength) -> Result<u32> {
    match limit {
        CharacterLength::IntegerLength { length: length @ 1..=MAX_LENGTH, unit: None } => Ok(*length as u32),
        _ => Err(invalid(format!("the length of a character type must be between 1 and {MAX_LENGTH}"))),
    }
}

fn lacking(name: impl ToString) -> SqlError {
    SqlError::unsupported(format!("type {}", name.to_string().to_ascii_lowercase()))
}

fn invalid(message: impl Into<String>) -> SqlError {
    SqlState::INVALID_PARAMETER_VALUE.error(message)
}

/// Text is sorted by code point, which is what each of these names means here.
pub fn check_collation(name: &str) -> Result<()> {
    match name {
        "C" | "POSIX" | "default" | "ucs_basic" => Ok(()),
        _ => Err(SqlError::unsupported(format!("the collation \"{name}\""))),
    }
}
