//! Reads the text of a date, a time or a timestamp. The ISO spellings skip the general reader.
//!
//! Each type takes the fields that it has, and checks the others: a date may be given with a time.

use super::fields::Fields;
use super::scanner::{Fault, Scanner};
use super::zone::Zone;
use super::{MICROS_PER_DAY, MICROS_PER_SECOND, checked_days, out_of_range, within};
use crate::number::{small, split_digits};
use crate::text::{invalid_syntax, trim};
use crate::{Result, SqlError, SqlState, SqlType};

#[inline(always)]
pub(crate) fn parse_date(text: &str) -> Result<i64> {
    iso_date(text.as_bytes()).map_or_else(|| parse_any(SqlType::Date, text, Zone::UTC), Ok)
}

pub(crate) fn parse_time(text: &str) -> Result<i64> {
    match iso_time(text.as_bytes()) {
        Some((micros, [])) => Ok(micros),
        _ => parse_any(SqlType::Time, text, Zone::UTC),
    }
}

/// `home` is the zone of a `timestamptz` that names none.
pub(crate) fn parse_timestamp(sql_type: SqlType, text: &str, home: Zone) -> Result<i64> {
    iso_timestamp(sql_type, text, home).map_or_else(|| parse_any(sql_type, text, home), Ok)
}

#[inline(always)]
fn iso_date(text: &[u8]) -> Option<i64> {
    let number = match *text {
        [a, b, c, d, b'-', e, f, b'-', g, h] | [a, b, c, d, e, f, g, h] => small(&[a, b, c, d, e, f, g, h])? as u32,
        _ => return None,
    };
    let [year, month, day] = [number / 10_000, number / 100 % 100, number % 100].map(i64::from);
    checked_days(year, month, day).filter(|_| year > 0)
}

/// `hh:mm:ss[.ffffff]`, and what follows it.
fn iso_time(text: &[u8]) -> Option<(i64, &[u8])> {
    let [_, _, b':', _, _, b':', _, _, rest @ ..] = text else { return None };
    let pair = |at: usize, limit: i64| small(&text[at..at + 2]).filter(|value| *value < limit);
    let micros = ((pair(0, 24)? * 60 + pair(3, 60)?) * 60 + pair(6, 60)?) * MICROS_PER_SECOND;
    let Some((fraction, rest)) = rest.strip_prefix(b".").map(split_digits) else { return Some((micros, rest)) };
    let unit = 10_i64.pow(6_usize.checked_sub(fraction.len())? as u32);
    Some((micros + small(fraction)? * unit, rest))
}

fn iso_timestamp(sql_type: SqlType, text: &str, home: Zone) -> Option<i64> {
    let (date, [b' ' | b'T', time @ ..]) = text.as_bytes().split_at_checked(10)? else { return None };
    let (days, (micros, zone)) = (iso_date(date)?, iso_time(time)?);
    let east = match zone {
        b"" if sql_type == SqlType::TimestampTz => home.micros_east(days, micros)?,
        b"" | b"Z" => 0,
        [b'+' | b'-', ..] => {
            let mut scanner = Scanner(&text[text.len() - zone.len()..]);
            Zone::read_offset(&mut scanner).ok().filter(|_| scanner.peek().is_none())?.micros_east(days, micros)?
        }
        _ => return None,
    };
    Some(days * MICROS_PER_DAY + micros - if sql_type == SqlType::TimestampTz { east } else { 0 })
}

fn parse_any(sql_type: SqlType, text: &str, home: Zone) -> Result<i64> {
    let is = |word: &str| trim(text).eq_ignore_ascii_case(word);
    let time_only = sql_type == SqlType::Time;
    if is(if time_only { "allballs" } else { "epoch" }) {
        return Ok(0);
    }
    if !time_only && ["infinity", "+infinity", "-infinity"].into_iter().any(is) {
        return Ok(sql_type.infinity(is("-infinity")));
    }
    if ["now", "today", "tomorrow", "yesterday"].into_iter().any(is) {
        return Err(SqlError::unsupported(format!("\"{text}\" as a value of type {sql_type}"))
            .with_hint("Use now() or current_date."));
    }
    let count = Fields::read(text, time_only).and_then(|fields| count(sql_type, &fields, home));
    let count = count.map_err(|fault| refusal(fault, sql_type, text))?;
    count.and_then(|count| within(sql_type, count)).ok_or_else(|| out_of_range(sql_type, text))
}

/// The days or microseconds of the value; `None` past the reach of its zone's rules.
fn count(sql_type: SqlType, fields: &Fields<'_>, home: Zone) -> Result<Option<i128>, Fault> {
    let micros = fields.micros()?;
    let days = if sql_type != SqlType::Time || fields.has_date() { fields.days()? } else { 0 };
    let local = i128::from(days) * i128::from(MICROS_PER_DAY) + i128::from(micros.unwrap_or(0));
    Ok(match (sql_type, fields.zone.unwrap_or(home)) {
        (SqlType::Date, _) => Some(days.into()),
        (SqlType::Time, _) => Some(micros.ok_or(Fault::Syntax)?.into()),
        (SqlType::TimestampTz, zone) => {
            zone.micros_east(days, micros.unwrap_or(0)).map(|east| local - i128::from(east))
        }
        _ => Some(local),
    })
}

pub(super) fn refusal(fault: Fault, sql_type: SqlType, text: &str) -> SqlError {
    match fault {
        Fault::Syntax => invalid_syntax(sql_type, text),
        Fault::FieldOverflow if sql_type == SqlType::Interval => {
            SqlState::INTERVAL_FIELD_OVERFLOW.error(format!("interval field value out of range: \"{text}\""))
        }
        Fault::FieldOverflow => {
            SqlState::DATETIME_FIELD_OVERFLOW.error(format!("date/time field value out of range: \"{text}\""))
        }
        Fault::OffsetOverflow => {
            SqlState::INVALID_TIME_ZONE_DISPLACEMENT.error(format!("time zone displacement out of range: \"{text}\""))
        }
        Fault::UnknownZone(name) => {
            SqlState::INVALID_PARAMETER_VALUE.error(format!("time zone \"{name}\" not recognized"))
        }
    }
}
