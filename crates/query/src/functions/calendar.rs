//! The fields of dates, timestamps and intervals: `extract`, `date_part` and `date_trunc`.

use arrow::datatypes::i256;
use chrono::{Datelike, NaiveDate, Weekday};
use tricklehouse_types::SqlType::{Boolean, Date, Double, Interval, Text, Time, Timestamp, TimestampTz};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value, Zone};

use super::decimal::Exact;
use super::kernel::{Body, Kernel, Row};
use super::time::{
    DAYS_PER_MONTH, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND, Span, civil,
    days_since_epoch, out_of_range,
};
use super::{Overload, own};

/// The Julian day of 1970-01-01.
pub const JULIAN_EPOCH: i64 = 2_440_588;

pub const OVERLOADS: &[Overload] = &[
    own("date_part", &[Text, Timestamp], Double, date_part),
    own("date_part", &[Text, TimestampTz], Double, date_part),
    own("date_part", &[Text, Interval], Double, date_part),
    own("date_trunc", &[Text, TimestampTz], TimestampTz, date_trunc),
    own("date_trunc", &[Text, Timestamp], Timestamp, date_trunc),
    own("date_trunc", &[Text, TimestampTz, Text], TimestampTz, date_trunc),
    own("date_trunc", &[Text, Interval], Interval, truncated_span),
    own("isfinite", &[Date], Boolean, is_finite),
    own("isfinite", &[TimestampTz], Boolean, is_finite),
    own("isfinite", &[Interval], Boolean, is_finite),
];

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    /// So many microseconds: an hour or less.
    Clock(i64),
    Day,
    Week,
    /// So many months: a month, a quarter, a year or a decade.
    Months(i64),
    /// So many years, counted from the year 1: a century or a millennium.
    Age(i64),
    DayOfWeek,
    IsoDayOfWeek,
    DayOfYear,
    IsoYear,
    Epoch,
    Julian,
    /// The zone's offset, in units of so many seconds.
    Offset(i64),
}

impl Unit {
    fn named(name: &str) -> Result<Self> {
        Ok(match name.strip_suffix('s').unwrap_or(name) {
            "microsecond" => Self::Clock(1),
            "millisecond" => Self::Clock(1000),
            "second" | "sec" => Self::Clock(MICROS_PER_SECOND),
            "minute" | "min" => Self::Clock(MICROS_PER_MINUTE),
            "hour" => Self::Clock(MICROS_PER_HOUR),
            "day" => Self::Day,
            "week" => Self::Week,
            "month" | "mon" => Self::Months(1),
            "quarter" => Self::Months(3),
            "year" => Self::Months(12),
            "decade" => Self::Months(120),
            "century" | "centurie" => Self::Age(100),
            "millennium" | "millennia" => Self::Age(1000),
            "dow" => Self::DayOfWeek,
            "isodow" => Self::IsoDayOfWeek,
            "doy" => Self::DayOfYear,
            "isoyear" => Self::IsoYear,
            "epoch" => Self::Epoch,
            "julian" => Self::Julian,
            "timezone" => Self::Offset(1),
            "timezone_minute" => Self::Offset(60),
            "timezone_hour" => Self::Offset(3600),
            _ if name.bytes().any(|byte| byte.is_ascii_uppercase()) => return Self::named(&name.to_ascii_lowercase()),
            _ => return Err(SqlState::INVALID_PARAMETER_VALUE.error(format!("unit \"{name}\" not recognized"))),
        })
    }

    /// The decimal places of this field of a value of type `of`.
    fn scale(self, of: SqlType) -> u8 {
        match self {
            Self::Clock(MICROS_PER_SECOND) => 6,
            Self::Epoch if of != Date => 6,
            Self::Clock(1000) => 3,
            _ => 0,
        }
    }

    /// This field of a time of day, in units of its last decimal place.
    fn of_clock(self, micros: i64) -> Option<i64> {
        match self {
            Self::Clock(MICROS_PER_HOUR) => Some(micros / MICROS_PER_HOUR),
            Self::Clock(MICROS_PER_MINUTE) => Some(micros / MICROS_PER_MINUTE % 60),
            Self::Clock(_) => Some(micros % MICROS_PER_MINUTE),
            _ => None,
        }
    }

    fn of_date(self, date: NaiveDate) -> Option<i64> {
        let year = i64::from(date.year());
        let without_zero = |year: i64| year - i64::from(year <= 0);
        Some(match self {
            Self::Day => date.day().into(),
            Self::Week => date.iso_week().week().into(),
            Self::Months(12) => without_zero(year),
            Self::Months(120) => year.div_euclid(10),
            Self::Months(months) => i64::from(date.month0()) / months + 1,
            Self::Age(years) => without_zero((year - 1).div_euclid(years) + 1),
            Self::DayOfWeek => date.weekday().num_days_from_sunday().into(),
            Self::IsoDayOfWeek => date.weekday().number_from_monday().into(),
            Self::DayOfYear => date.ordinal().into(),
            Self::IsoYear => without_zero(date.iso_week().year().into()),
            Self::Epoch => days_since_epoch(date) * 86_400,
            Self::Julian => days_since_epoch(date) + JULIAN_EPOCH,
            Self::Clock(_) | Self::Offset(_) => return None,
        })
    }

    fn of_span(self, span: Span) -> Option<i128> {
        let field = match self {
            Self::Day => span.days,
            Self::Months(1) => span.months % 12,
            Self::Months(3) => span.months % 12 / 3 + 1,
            Self::Months(months) => span.months / months,
            Self::Age(years) => span.months / 12 / years,
            Self::Epoch => {
                // A year counts as 365.25 days.
                let quarter_days = 1461 * (span.months / 12) + 4 * (DAYS_PER_MONTH * (span.months % 12) + span.days);
                return Some(i128::from(quarter_days) * i128::from(MICROS_PER_DAY / 4) + i128::from(span.micros));
            }
            _ => self.of_clock(span.micros)?,
        };
        Some(field.into())
    }
}

/// `extract(unit FROM value)`, whose arguments are the unit's name and a value of type `of`.
pub fn extract(unit: &str, of: SqlType) -> Result<Kernel> {
    let unit = Unit::named(unit)?;
    let result = SqlType::Decimal { precision: if unit == Unit::Epoch { 24 } else { 10 }, scale: unit.scale(of) };
    Ok(Kernel::new(
        "extract",
        vec![Text, of],
        result,
        Body::Cells(|row| match row.is_infinite(1) {
            true if grows(row)? => Err(SqlError::unsupported("an infinite numeric, which extract would give,")
                .with_hint("Use date_part, or test the value with isfinite.")),
            true => Ok(Value::Null),
            false => Ok(Value::Decimal(field(row)?.digits.as_i128())),
        }),
    ))
}

/// Whether the field grows with time, and so is infinite for an infinite value. One that goes round is NULL.
fn grows(row: &Row<'_>) -> Result<bool> {
    match Unit::named(row.text(0))? {
        Unit::Clock(_) if row.kernel.arguments[1] == Date => Err(lacks_unit(row)),
        unit => Ok(matches!(unit, Unit::Months(12..) | Unit::Age(_) | Unit::IsoYear | Unit::Epoch | Unit::Julian)),
    }
}

fn field(row: &Row<'_>) -> Result<Exact> {
    let (unit, of, count) = (Unit::named(row.text(0))?, row.kernel.arguments[1], row.int(1));
    let digits = match (of, unit) {
        (Interval, _) => unit.of_span(Span::of(row, 1)),
        (Date, _) => unit.of_date(civil(count.saturating_mul(MICROS_PER_DAY))?.date()).map(i128::from),
        (_, Unit::Epoch) => Some(count.into()),
        (Time, _) => unit.of_clock(count).map(i128::from),
        (TimestampTz, Unit::Offset(60)) => Some((row.zone(1).seconds_east(count) / 60 % 60).into()),
        (TimestampTz, Unit::Offset(seconds)) => Some((row.zone(1).seconds_east(count) / seconds).into()),
        // It would have the time of day as its fraction.
        (_, Unit::Julian) => None,
        (_, Unit::Clock(_)) => unit.of_clock(row.zone(1).local(count)?.rem_euclid(MICROS_PER_DAY)).map(i128::from),
        _ => unit.of_date(civil(row.zone(1).local(count)?)?.date()).map(i128::from),
    };
    Ok(Exact::new(i256::from_i128(digits.ok_or_else(|| lacks_unit(row))?), unit.scale(of)))
}

fn is_finite(row: &Row<'_>) -> Result<Value<'static>> {
    Ok(Value::Boolean(!row.is_infinite(0)))
}

fn date_part(row: &Row<'_>) -> Result<Value<'static>> {
    if row.is_infinite(1) {
        return Ok(if grows(row)? { Value::Float(f64::INFINITY.copysign(row.int(1) as f64)) } else { Value::Null });
    }
    let field = field(row)?;
    Ok(Value::Float(field.digits.as_i128() as f64 / 10_f64.powi(field.scale.into())))
}

fn date_trunc(row: &Row<'_>) -> Result<Value<'static>> {
    let (instant, unit) = (row.int(1), Unit::named(row.text(0))?);
    let zone = if row.cells.len() > 2 { Zone::parse(row.text(2))? } else { row.zone(1) };
    if row.is_infinite(1) {
        return Ok(Value::Int(instant));
    }
    let micros = zone.local(instant)?;
    let first = match unit {
        // Within a day the offset stays, so an hour that comes twice is not taken for its twin.
        Unit::Clock(step) => return Ok(Value::Int(instant - micros.rem_euclid(step))),
        Unit::Day => return zone.instant(micros - micros.rem_euclid(MICROS_PER_DAY)).map(Value::Int),
        Unit::Week => civil(micros)?.date().week(Weekday::Mon).checked_first_day(),
        Unit::Months(step) => {
            let date = civil(micros)?;
            let months = (i64::from(date.year()) * 12 + i64::from(date.month0())).div_euclid(step) * step;
            NaiveDate::from_ymd_opt(months.div_euclid(12) as i32, months.rem_euclid(12) as u32 + 1, 1)
        }
        Unit::Age(step) => {
            let year = (i64::from(civil(micros)?.year()) - 1).div_euclid(step) * step + 1;
            NaiveDate::from_ymd_opt(year as i32, 1, 1)
        }
        _ => return Err(lacks_unit(row)),
    };
    let days = days_since_epoch(first.ok_or_else(|| out_of_range(Timestamp))?);
    zone.instant(days * MICROS_PER_DAY).map(Value::Int)
}

fn truncated_span(row: &Row<'_>) -> Result<Value<'static>> {
    let span = Span::of(row, 1);
    let whole_months = |step: i64| Span::new(span.months / step * step, 0, 0);
    match Unit::named(row.text(0))? {
        Unit::Clock(step) => Span { micros: span.micros / step * step, ..span },
        Unit::Day => Span { micros: 0, ..span },
        Unit::Months(step) => whole_months(step),
        Unit::Age(years) => whole_months(years * 12),
        _ => return Err(lacks_unit(row)),
    }
    .value()
}

#[cold]
fn lacks_unit(row: &Row<'_>) -> SqlError {
    let (unit, of) = (row.text(0), row.kernel.arguments[1]);
    SqlState::FEATURE_NOT_SUPPORTED.error(format!("unit \"{unit}\" not supported for type {of}"))
}
