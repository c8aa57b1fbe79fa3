//! Reads the text form of `numeric`, with or without a precision.

use arrow::datatypes::i256;

use super::{Scaled, TEN_TO, Word, small, split_digits, split_sign};
use crate::text::{invalid_syntax, trim};
use crate::{Result, SqlError, SqlType};

#[inline(always)]
pub(crate) fn parse(text: &str, precision: u8, scale: u8) -> Result<i128> {
    if let Some((digits, places)) = parse_short(text)
        && let Some(missing @ ..=18) = usize::from(scale).checked_sub(places)
    {
        let value = i128::from(digits) * i128::from(TEN_TO[missing] as i64);
        if TEN_TO.get(usize::from(precision)).is_some_and(|limit| value.abs() < *limit) {
            return Ok(value);
        }
    }
    parse_any(text, scale)?.rounded(precision, scale)
}

pub(crate) fn parse_bare(text: &str) -> Result<i256> {
    match parse_short(text) {
        Some((digits, places)) => {
            Ok(i256::from(digits).wrapping_mul(i256::from_i128(TEN_TO[usize::from(SqlType::NUMERIC_SCALE) - places])))
        }
        None => parse_any(text, SqlType::NUMERIC_SCALE)?.exact(),
    }
}

/// The everyday spelling, as its digits and how many of them follow the point: `-1.50` is (-150, 2).
#[inline(always)]
fn parse_short(text: &str) -> Option<(i64, usize)> {
    let (negative, number) = split_sign(text.as_bytes());
    let (digits, places) = match Word::of(number).map(Word::without_point) {
        Some((digits, places)) => (digits.number()?, places),
        None => parse_longer(number)?,
    };
    Some((if negative { -digits } else { digits }, places))
}

fn parse_longer(number: &[u8]) -> Option<(i64, usize)> {
    let Some(point) = number.iter().rposition(|byte| *byte == b'.') else { return Some((small(number)?, 0)) };
    let (whole, fraction) = (&number[..point], &number[point + 1..]);
    let unit = *TEN_TO.get(fraction.len()).filter(|_| number.len() <= 18)? as i64;
    Some((small(whole)? * unit + small(fraction)?, fraction.len()))
}

fn parse_any(text: &str, scale: u8) -> Result<Scaled> {
    let invalid = || invalid_syntax(SqlType::Numeric, text);
    let (negative, number) = split_sign(trim(text).as_bytes());
    if [&b"nan"[..], b"inf", b"infinity"].iter().any(|word| word.eq_ignore_ascii_case(number)) {
        return Err(not_finite(trim(text)));
    }
    let (whole, rest) = split_digits(number);
    let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
    let exponent = match rest {
        _ if whole.is_empty() && fraction.is_empty() => return Err(invalid()),
        [] => 0,
        [b'e' | b'E', exponent @ ..] => {
            let (negative, digits) = split_sign(exponent);
            small(digits).ok_or_else(invalid)? * if negative { -1 } else { 1 }
        }
        _ => return Err(invalid()),
    };
    let digits = whole.iter().chain(fraction).map(|digit| digit - b'0');
    Ok(Scaled::from_digits(negative, digits, whole.len() as i64 + exponent, scale))
}

#[cold]
pub(super) fn not_finite(name: &str) -> SqlError {
    SqlError::unsupported(format!("the numeric value \"{name}\""))
        .with_hint("A column of type double precision holds NaN and the infinities.")
}
