//! `smallint`, `integer` and `bigint`.

use std::num::IntErrorKind;

use super::{small, split_sign};
use crate::text::{invalid_syntax, trim};
use crate::{Result, SqlState, SqlType};

#[inline(always)]
pub(crate) fn parse(sql_type: SqlType, text: &str) -> Result<i64> {
    let (negative, digits) = split_sign(text.as_bytes());
    match small(digits).map(|value| if negative { -value } else { value }) {
        Some(value) if fits(sql_type, value) => Ok(value),
        _ => parse_unusual(sql_type, text),
    }
}

#[cold]
fn parse_unusual(sql_type: SqlType, text: &str) -> Result<i64> {
    match trim(text).parse() {
        Ok(value) if fits(sql_type, value) => Ok(value),
        Err(error) if !matches!(error.kind(), IntErrorKind::PosOverflow | IntErrorKind::NegOverflow) => {
            Err(invalid_syntax(sql_type, text))
        }
        _ => {
            Err(SqlState::NUMERIC_VALUE_OUT_OF_RANGE
                .error(format!("value \"{text}\" is out of range for type {sql_type}")))
        }
    }
}

pub(crate) fn narrow(sql_type: SqlType, value: i64) -> Result<i64> {
    if fits(sql_type, value) {
        Ok(value)
    } else {
        Err(SqlState::NUMERIC_VALUE_OUT_OF_RANGE.error(format!("{sql_type} out of range")))
    }
}

#[inline]
fn fits(sql_type: SqlType, value: i64) -> bool {
    match sql_type {
        SqlType::SmallInt => i16::try_from(value).is_ok(),
        SqlType::Integer => i32::try_from(value).is_ok(),
        _ => true,
    }
}

#[inline]
pub(crate) fn format(value: i64, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Appends `value` with leading zeros up to `width` digits.
#[inline]
pub(crate) fn format_padded(value: u64, width: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value).as_bytes();
    out.resize(out.len() + width.saturating_sub(digits.len()), b'0');
    out.extend_from_slice(digits);
}
