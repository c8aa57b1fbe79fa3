//! Arithmetic on dates, times, timestamps and intervals.
//!
//! A `timestamp` is a `timestamptz` whose zone is UTC, so the two share their code.

use arrow::array::AsArray;
use arrow::datatypes::TimestampMicrosecondType;
use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime};
use tricklehouse_types::SqlType::{
    BigInt, Boolean, Date, Double, Integer, Interval, Text, Time, Timestamp, TimestampTz,
};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value, Zone};

use super::kernel::{Body, Kernel, Row};
pub use super::span::Span;
use super::{Overload, lenient, own};
use crate::error::division_by_zero;

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_MINUTE: i64 = 60 * MICROS_PER_SECOND;
pub const MICROS_PER_HOUR: i64 = 60 * MICROS_PER_MINUTE;
pub const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;
/// What an interval's month counts as when there is no date to count from.
pub const DAYS_PER_MONTH: i64 = 30;

pub const OVERLOADS: &[Overload] = &[
    own("add", &[Date, Integer], Date, |row| days_after(row.int(0), row.int(1))),
    own("add", &[Integer, Date], Date, |row| days_after(row.int(1), row.int(0))),
    own("add", &[Interval, Interval], Interval, |row| Span::of(row, 0).plus(Span::of(row, 1)).value()),
    own("add", &[Timestamp, Interval], Timestamp, |row| {
        Span::of(row, 1).after(row.int(0), row.zone(0)).map(Value::Int)
    }),
    own("add", &[Interval, Timestamp], Timestamp, |row| {
        Span::of(row, 0).after(row.int(1), row.zone(1)).map(Value::Int)
    }),
    own("add", &[TimestampTz, Interval], TimestampTz, |row| {
        Span::of(row, 1).after(row.int(0), row.zone(0)).map(Value::Int)
    }),
    own("add", &[Interval, TimestampTz], TimestampTz, |row| {
        Span::of(row, 0).after(row.int(1), row.zone(1)).map(Value::Int)
    }),
    own("add", &[Time, Interval], Time, |row| Ok(Span::of(row, 1).around_the_clock(row.int(0)))),
    own("add", &[Interval, Time], Time, |row| Ok(Span::of(row, 0).around_the_clock(row.int(1)))),
    own("subtract", &[Date, Date], Integer, |row| difference(row).map(Value::Int)),
    own("subtract", &[Date, Integer], Date, |row| days_after(row.int(0), -row.int(1))),
    own("subtract", &[Interval, Interval], Interval, |row| Span::of(row, 0).plus(Span::of(row, 1).negated()).value()),
    own("subtract", &[Timestamp, Timestamp], Interval, between),
    own("subtract", &[TimestampTz, TimestampTz], Interval, between),
    own("subtract", &[Timestamp, Interval], Timestamp, |row| {
        Span::of(row, 1).negated().after(row.int(0), row.zone(0)).map(Value::Int)
    }),
    own("subtract", &[TimestampTz, Interval], TimestampTz, |row| {
        Span::of(row, 1).negated().after(row.int(0), row.zone(0)).map(Value::Int)
    }),
    own("subtract", &[Time, Time], Interval, |row| Span::new(0, 0, row.int(0) - row.int(1)).value()),
    own("subtract", &[Time, Interval], Time, |row| Ok(Span::of(row, 1).negated().around_the_clock(row.int(0)))),
    own("negate", &[Interval], Interval, |row| Span::of(row, 0).negated().value()),
    own("multiply", &[Interval, Double], Interval, |row| Span::of(row, 0).scaled(|part| part * row.float(1))?.value()),
    own("multiply", &[Double, Interval], Interval, |row| Span::of(row, 1).scaled(|part| part * row.float(0))?.value()),
    own("divide", &[Interval, Double], Interval, |row| match row.float(1) {
        0.0 => Err(division_by_zero()),
        divisor => Span::of(row, 0).scaled(|part| part / divisor)?.value(),
    }),
    own("add", &[Date, Time], Timestamp, |row| on_day(row.int(0), row.int(1))),
    own("add", &[Time, Date], Timestamp, |row| on_day(row.int(1), row.int(0))),
    own("date_add", &[TimestampTz, Interval], TimestampTz, |row| stepped(row, Span::of(row, 1))),
    own("date_add", &[TimestampTz, Interval, Text], TimestampTz, |row| stepped(row, Span::of(row, 1))),
    own("date_subtract", &[TimestampTz, Interval], TimestampTz, |row| stepped(row, Span::of(row, 1).negated())),
    own("date_subtract", &[TimestampTz, Interval, Text], TimestampTz, |row| stepped(row, Span::of(row, 1).negated())),
    own("age", &[TimestampTz, TimestampTz], Interval, age),
    own("age", &[Timestamp, Timestamp], Interval, age),
    own("justify_hours", &[Interval], Interval, |row| Span::of(row, 0).hours_justified().value()),
    own("justify_days", &[Interval], Interval, |row| Span::of(row, 0).days_justified().value()),
    own("justify_interval", &[Interval], Interval, |row| Span::of(row, 0).justified().value()),
    lenient("overlaps", &[TimestampTz; 4], Boolean, overlaps),
    lenient("overlaps", &[Timestamp; 4], Boolean, overlaps),
    lenient("overlaps", &[Time; 4], Boolean, overlaps),
    own("date_bin", &[Interval, Timestamp, Timestamp], Timestamp, date_bin),
    own("date_bin", &[Interval, TimestampTz, TimestampTz], TimestampTz, date_bin),
    own("timezone", &[Text, TimestampTz], Timestamp, |row| Zone::parse(row.text(0))?.local(row.int(1)).map(Value::Int)),
    own("timezone", &[Text, Timestamp], TimestampTz, |row| {
        Zone::parse(row.text(0))?.instant(row.int(1)).map(Value::Int)
    }),
    own("timezone", &[Interval, TimestampTz], Timestamp, |row| offset_zone(row)?.local(row.int(1)).map(Value::Int)),
    own("timezone", &[Interval, Timestamp], TimestampTz, |row| offset_zone(row)?.instant(row.int(1)).map(Value::Int)),
];

/// Gives the number by which an interval compares: Arrow would put one day after 25 hours.
pub fn interval_length() -> Kernel {
    let result = SqlType::Decimal { precision: 38, scale: 0 };
    Kernel::new("length", vec![Interval], result, Body::Cells(|row| Ok(Value::Decimal(Span::of(row, 0).length()))))
}

/// Passes on the key of a `RANGE` with offsets. DataFusion takes an offset that it cannot add to reach the
/// partition's end, so a timestamp that is infinite, or past its calendar, is refused.
pub fn range_key(of: SqlType) -> Kernel {
    const CALENDAR_MICROS: u64 = 8_000_000_000_000_000_000;
    let check = Body::Columns(|_, columns| {
        let mut times = columns[0].as_primitive::<TimestampMicrosecondType>().iter().flatten();
        match times.any(|micros| micros.unsigned_abs() > CALENDAR_MICROS) {
            true => Err(SqlError::unsupported("RANGE with an offset on an infinite or very distant time")),
            false => Ok(columns[0].clone()),
        }
    });
    Kernel::new("range_key", vec![of], of, check)
}

/// Give an interval's months, its days and its microseconds, which are summed apart.
pub fn interval_fields() -> [Kernel; 3] {
    let field = |name, read| Kernel::new(name, vec![Interval], BigInt, Body::Cells(read));
    [
        field("months", |row| Ok(Value::Int(Span::of(row, 0).months))),
        field("days", |row| Ok(Value::Int(Span::of(row, 0).days))),
        field("microseconds", |row| Ok(Value::Int(Span::of(row, 0).micros))),
    ]
}

/// Undoes [`interval_fields`].
pub fn interval_of_fields() -> Kernel {
    let body = Body::Cells(|row| Span::new(row.int(0), row.int(1), row.int(2)).value());
    Kernel::new("interval", vec![BigInt; 3], Interval, body)
}

pub fn civil(micros: i64) -> Result<NaiveDateTime> {
    Ok(DateTime::from_timestamp_micros(micros).ok_or_else(|| out_of_range(Timestamp))?.naive_utc())
}

pub fn days_since_epoch(date: NaiveDate) -> i64 {
    i64::from(date.num_days_from_ce() - DateTime::UNIX_EPOCH.num_days_from_ce())
}

fn days_after(date: i64, days: i64) -> Result<Value<'static>> {
    if Date.is_infinite(date) { Ok(Value::Int(date)) } else { Date.moment((date + days).into()) }
}

/// The days between two dates, or the microseconds between two timestamps.
fn difference(row: &Row<'_>) -> Result<i64> {
    if row.is_infinite(0) || row.is_infinite(1) {
        let operands = if row.kernel.arguments[0] == Date { "dates" } else { "timestamps" };
        return Err(SqlState::DATETIME_FIELD_OVERFLOW.error(format!("cannot subtract infinite {operands}")));
    }
    row.int(0).checked_sub(row.int(1)).ok_or_else(|| out_of_range(Interval))
}

fn between(row: &Row<'_>) -> Result<Value<'static>> {
    let micros = difference(row)?;
    Span::new(0, micros / MICROS_PER_DAY, micros % MICROS_PER_DAY).value()
}

fn stepped(row: &Row<'_>, step: Span) -> Result<Value<'static>> {
    step.after(row.int(0), if row.cells.len() > 2 { Zone::parse(row.text(2))? } else { row.zone(0) }).map(Value::Int)
}

fn on_day(days: i64, time: i64) -> Result<Value<'static>> {
    match Date.is_infinite(days) {
        true => Ok(Value::Int(Timestamp.infinity(days < 0))),
        false => Timestamp.moment(Span::new(0, days, time).length()),
    }
}

/// The difference field by field. Days are borrowed from the month of the earlier time.
fn age(row: &Row<'_>) -> Result<Value<'static>> {
    let is_negative = difference(row)? < 0;
    let [later, earlier] = if is_negative { [1, 0] } else { [0, 1] }.map(|at| row.zone(at).local(row.int(at)));
    let (later, earlier) = (later?, earlier?);
    let (to, from) = (civil(later)?.date(), civil(earlier)?.date());
    let micros = later.rem_euclid(MICROS_PER_DAY) - earlier.rem_euclid(MICROS_PER_DAY);
    let days = i64::from(to.day()) - i64::from(from.day()) - i64::from(micros < 0);
    let months = i64::from(to.year() - from.year()) * 12 + i64::from(to.month()) - i64::from(from.month());
    let borrowed = i64::from(days < 0);
    let days = days + borrowed * i64::from(from.num_days_in_month());
    let span = Span::new(months - borrowed, days, micros.rem_euclid(MICROS_PER_DAY));
    if is_negative { span.negated() } else { span }.value()
}

/// A period includes its start and not its end. One end that is NULL leaves the other as its start.
fn overlaps(row: &Row<'_>) -> Result<Value<'static>> {
    let period = |at: usize| match [at, at + 1].map(|at| (!row.cells[at].is_null()).then(|| row.int(at))) {
        [Some(one), Some(other)] => Some((one.min(other), Some(one.max(other)))),
        [one, other] => Some((one.or(other)?, None)),
    };
    let (Some(left), Some(right)) = (period(0), period(2)) else { return Ok(Value::Null) };
    let (first, second) = if left.0 <= right.0 { (left, right) } else { (right, left) };
    Ok(match (first.1, second.1) {
        (Some(end), _) if first.0 < second.0 && second.0 < end => Value::Boolean(true),
        (Some(_), Some(_)) => Value::Boolean(first.0 == second.0),
        _ => Value::Null,
    })
}

fn date_bin(row: &Row<'_>) -> Result<Value<'static>> {
    let (stride, time, origin) = (Span::of(row, 0), i128::from(row.int(1)), i128::from(row.int(2)));
    if row.is_infinite(1) {
        return Ok(Value::Int(row.int(1)));
    }
    if row.is_infinite(2) {
        return Err(SqlState::DATETIME_FIELD_OVERFLOW.error("origin out of range"));
    }
    if stride.months != 0 {
        return Err(SqlError::unsupported("a stride of months or years"));
    }
    if stride.length() <= 0 {
        return Err(SqlState::DATETIME_FIELD_OVERFLOW.error("stride must be greater than zero"));
    }
    Timestamp.moment(time - (time - origin).rem_euclid(stride.length()))
}

fn offset_zone(row: &Row<'_>) -> Result<Zone> {
    match Span::of(row, 0) {
        Span { months: 0, days: 0, micros } => Ok(Zone::SecondsEast(micros / MICROS_PER_SECOND)),
        _ => Err(SqlState::INVALID_PARAMETER_VALUE
            .error(format!("interval time zone \"{}\" must not include months or days", row.shown(0)))),
    }
}

#[cold]
pub fn out_of_range(sql_type: SqlType) -> SqlError {
    let name = if sql_type == Interval { "interval" } else { "timestamp" };
    SqlState::DATETIME_FIELD_OVERFLOW.error(format!("{name} out of range"))
}
