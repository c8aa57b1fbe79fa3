//! Sizes and lengths of time, as people write them in options and flags.

use std::time::Duration;

use arrow::datatypes::IntervalMonthDayNano;
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value};

const UNITS: [&str; 5] = ["B", "kB", "MB", "GB", "TB"];
const NANOS_A_DAY: i128 = 86_400_000_000_000;

/// Reads a size such as `4GB` or `1.5 GB`. As in PostgreSQL, each unit is 1,024 of the one before.
pub fn parse_size(text: &str) -> Result<usize> {
    let trimmed = text.trim();
    let (number, unit) = trimmed.split_at(trimmed.find(char::is_alphabetic).unwrap_or(trimmed.len()));
    let spells = |known: &&str| {
        let letter = &known[..1];
        [*known, letter, format!("{letter}iB").as_str()].iter().any(|spelling| unit.eq_ignore_ascii_case(spelling))
    };
    let power = if unit.is_empty() { Some(0) } else { UNITS.iter().position(spells) };
    let bytes = power.zip(number.trim().parse::<f64>().ok()).map(|(power, number)| number * 1024f64.powi(power as i32));
    bytes.filter(|bytes| (0.0..i64::MAX as f64).contains(bytes)).map(|bytes| bytes as usize).ok_or_else(|| {
        let error = SqlState::INVALID_PARAMETER_VALUE.error(format!("\"{text}\" is not a size"));
        error.with_hint("Write a number and one of B, kB, MB, GB and TB, such as 256MB.")
    })
}

/// For an error in the value of an option or a setting.
pub(crate) fn naming(option: &str) -> impl FnOnce(SqlError) -> SqlError {
    move |error| {
        let named = SqlState::INVALID_PARAMETER_VALUE.error(format!("invalid value for {option}: {}", error.message()));
        error.hint().into_iter().fold(named, SqlError::with_hint)
    }
}

/// Writes a size in the largest unit that keeps it exact.
pub fn format_size(bytes: u64) -> String {
    let power = (bytes.trailing_zeros() as usize / 10).min(UNITS.len() - 1);
    format!("{}{}", bytes >> (10 * power), UNITS[power])
}

/// Reads an interval such as `7 days` or `90 min`. A month counts as 30 days.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let Value::Interval(interval) = SqlType::Interval.parse_text(text)? else { unreachable!("an interval was parsed") };
    let days = i128::from(interval.months) * 30 + i128::from(interval.days);
    let micros = (days * NANOS_A_DAY + i128::from(interval.nanoseconds)) / 1000;
    let refused = |_| SqlState::INVALID_PARAMETER_VALUE.error(format!("\"{text}\" is negative or too long"));
    i64::try_from(micros).and_then(u64::try_from).map(Duration::from_micros).map_err(refused)
}

/// The same, in whole milliseconds, which are also the unit of a bare number.
pub(crate) fn parse_timeout(text: &str) -> Result<Duration> {
    let unit = if text.contains(char::is_alphabetic) { "" } else { " ms" };
    Ok(Duration::from_millis(parse_duration(&format!("{text}{unit}"))?.as_micros().div_ceil(1000) as u64))
}

/// In the largest unit that keeps it exact.
pub(crate) fn format_timeout(timeout: Duration) -> String {
    let units = [(86_400_000, "d"), (3_600_000, "h"), (60_000, "min"), (1000, "s")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| timeout.as_millis().is_multiple_of(*size)).unwrap_or((1, "ms"));
    format!("{}{unit}", timeout.as_millis() / size)
}

pub(crate) fn interval(duration: Duration) -> Value<'static> {
    let nanos = duration.as_micros() as i128 * 1000;
    Value::Interval(IntervalMonthDayNano::new(0, (nanos / NANOS_A_DAY) as i32, (nanos % NANOS_A_DAY) as i64))
}
