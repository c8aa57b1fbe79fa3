//! Makes dates, times and intervals: from their fields, from a number of seconds, or from the clock.

use std::time::{SystemTime, UNIX_EPOCH};

use chrono::NaiveDate;
use tricklehouse_types::SqlType::{BigInt, Date, Double, Integer, Interval, Text, Time, Timestamp, TimestampTz};
use tricklehouse_types::{Result, SqlState, SqlType, Value, Zone};

use super::kernel::{Body, Kernel, Row};
use super::time::{MICROS_PER_DAY, MICROS_PER_MINUTE, Span, days_since_epoch, out_of_range};
use super::{Overload, own};

const FIELDS: &[SqlType] = &[Integer, Integer, Integer, Integer, Integer, Double];

pub const OVERLOADS: &[Overload] = &[
    own("make_date", &[Integer; 3], Date, |row| Date.moment(days(row)?.into())),
    own("make_time", &[Integer, Integer, Double], Time, |row| time_of_day(row, 0).map(Value::Int)),
    own("make_timestamp", FIELDS, Timestamp, |row| timestamp(row, Zone::UTC)),
    own("make_timestamptz", FIELDS, TimestampTz, |row| timestamp(row, row.kernel.zone)),
    own("make_timestamptz", &[Integer, Integer, Integer, Integer, Integer, Double, Text], TimestampTz, |row| {
        // Here an offset is east, as in a timestamp's text.
        timestamp(
            row,
            match Zone::parse(row.text(6))? {
                Zone::SecondsEast(west) if row.text(6).starts_with(['+', '-']) => Zone::SecondsEast(-west),
                zone => zone,
            },
        )
    }),
    own("make_interval", &[Integer, Integer, Integer, Integer, Integer, Integer, Double], Interval, interval),
    own("to_timestamp", &[Double], TimestampTz, |row| match (row.float(0) * 1e6).round() {
        micros if micros.is_finite() => TimestampTz.moment(micros as i128),
        _ if row.float(0).is_infinite() => Ok(Value::Int(TimestampTz.infinity(row.float(0) < 0.0))),
        _ => Err(out_of_range(Timestamp)),
    }),
];

pub fn clock_micros() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as i64)
}

pub fn clock() -> Kernel {
    Kernel::new("clock_timestamp", Vec::new(), TimestampTz, Body::Cells(|_| Ok(Value::Int(clock_micros())))).volatile()
}

/// Rounds a time or a timestamp to a step, which is its second argument.
pub fn rounding(of: SqlType) -> Kernel {
    let body = Body::Cells(|row| {
        let (micros, step) = (i128::from(row.int(0)), i128::from(row.int(1)));
        match row.is_infinite(0) {
            true => Ok(Value::Int(row.int(0))),
            false => row.kernel.result.moment((micros + step / 2).div_euclid(step) * step),
        }
    });
    Kernel::new("round_time", vec![of, BigInt], of, body)
}

fn days(row: &Row<'_>) -> Result<i64> {
    let (year, month, day) = (row.int(0), row.int(1), row.int(2));
    // There is no year 0: -1 is 1 BC.
    let date = NaiveDate::from_ymd_opt((year + i64::from(year < 0)) as i32, month as u32, day as u32);
    date.filter(|_| year != 0).map(days_since_epoch).ok_or_else(|| {
        SqlState::DATETIME_FIELD_OVERFLOW.error(format!("date field value out of range: {year}-{month:02}-{day:02}"))
    })
}

fn time_of_day(row: &Row<'_>, at: usize) -> Result<i64> {
    let (hours, minutes, seconds) = (row.int(at), row.int(at + 1), row.float(at + 2));
    let exists = (0..=24).contains(&hours) && (0..60).contains(&minutes) && (0.0..=60.0).contains(&seconds);
    let micros = exists.then(|| (hours * 60 + minutes) * MICROS_PER_MINUTE + (seconds * 1e6).round_ties_even() as i64);
    micros.filter(|micros| *micros <= MICROS_PER_DAY).ok_or_else(|| {
        let message = format!("time field value out of range: {hours}:{minutes:02}:{seconds:02}");
        SqlState::DATETIME_FIELD_OVERFLOW.error(message)
    })
}

fn timestamp(row: &Row<'_>, zone: Zone) -> Result<Value<'static>> {
    zone.instant(days(row)? * MICROS_PER_DAY + time_of_day(row, 3)?).map(Value::Int)
}

fn interval(row: &Row<'_>) -> Result<Value<'static>> {
    let minutes = i128::from(row.int(4) * 60 + row.int(5));
    let micros =
        (minutes * i128::from(MICROS_PER_MINUTE)).saturating_add((row.float(6) * 1e6).round_ties_even() as i128);
    let micros = i64::try_from(micros).ok().filter(|_| !row.float(6).is_nan()).ok_or_else(|| out_of_range(Interval))?;
    Span::new(row.int(0) * 12 + row.int(1), row.int(2) * 7 + row.int(3), micros).value()
}
