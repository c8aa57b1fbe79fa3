//! Dates, times, timestamps and intervals, on the proleptic Gregorian calendar.
//!
//! - Days and microseconds count from 1970. Years are astronomical: 1 BC is the year 0.
//! - A date or a timestamp at either end of its integer type is infinite, so that it sorts as it should.
//! - The arithmetic is our own because PostgreSQL's dates reach far past `chrono`'s.

mod fields;
pub(crate) mod instant;
pub(crate) mod interval;
pub(crate) mod print;
mod scanner;
mod zone;

pub use self::zone::Zone;
use crate::{Result, SqlError, SqlState, SqlType, Value};

const MICROS_PER_SECOND: i64 = 1_000_000;
const MICROS_PER_MINUTE: i64 = 60 * MICROS_PER_SECOND;
const MICROS_PER_HOUR: i64 = 60 * MICROS_PER_MINUTE;
pub(crate) const MICROS_PER_DAY: i64 = 24 * MICROS_PER_HOUR;

const FIRST_DAY: i64 = days_from_civil(-4713, 11, 24);
const LAST_DAY: i64 = days_from_civil(5_874_897, 12, 31);

/// The calendar repeats after 400 years.
const DAYS_PER_CYCLE: i64 = 146_097;
/// From the first of March of the year 0 to 1970. Years that begin in March have their leap day last.
const DAYS_TO_EPOCH: i64 = 719_468;

impl SqlType {
    /// A date from its days, or a time or a timestamp from its microseconds, if this type reaches that far.
    pub fn moment(self, count: i128) -> Result<Value<'static>> {
        within(self, count).map(Value::Int).ok_or_else(|| out_of_range(self, ""))
    }

    /// The count that stands for `infinity` or `-infinity` in this date or timestamp type.
    pub fn infinity(self, negative: bool) -> i64 {
        let greatest = if self == Self::Date { i32::MAX.into() } else { i64::MAX };
        if negative { !greatest } else { greatest }
    }

    /// Whether this is a date or timestamp type, and `count` one of its infinities.
    #[inline]
    pub fn is_infinite(self, count: i64) -> bool {
        matches!(self, Self::Date | Self::Timestamp | Self::TimestampTz) && count == self.infinity(count < 0)
    }
}

#[inline]
fn within(sql_type: SqlType, count: i128) -> Option<i64> {
    let range = match sql_type {
        SqlType::Date => FIRST_DAY..=LAST_DAY,
        SqlType::Time => 0..=MICROS_PER_DAY,
        _ => FIRST_DAY * MICROS_PER_DAY..=i64::MAX - 1,
    };
    i64::try_from(count).ok().filter(|count| range.contains(count))
}

#[inline(always)]
pub(crate) const fn days_from_civil(year: i64, month: i64, day: i64) -> i64 {
    let early = (month <= 2) as i64;
    let (year, month) = (year - early, month - 3 + 12 * early);
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    year * 365 + leap_days + (153 * month + 2) / 5 + day - 1 - DAYS_TO_EPOCH
}

fn civil_from_days(days: i64) -> (i64, i64, i64) {
    let quarter_days = 4 * (days + DAYS_TO_EPOCH) + 3;
    let century = quarter_days.div_euclid(DAYS_PER_CYCLE);
    let quarter_days = quarter_days.rem_euclid(DAYS_PER_CYCLE) | 3;
    let (year, day_of_year) = (100 * century + quarter_days / 1461, quarter_days % 1461 / 4);
    let month = (5 * day_of_year + 2) / 153;
    let day = day_of_year - (153 * month + 2) / 5 + 1;
    if month < 10 { (year, month + 3, day) } else { (year + 1, month - 9, day) }
}

/// The days since 1970, if the calendar has such a day.
#[inline(always)]
fn checked_days(year: i64, month: i64, day: i64) -> Option<i64> {
    const LONGEST: [i64; 12] = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let longest = *LONGEST.get(usize::try_from(month.wrapping_sub(1)).ok()?)?;
    let is_leap = || year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let exists = (1..=longest).contains(&day) && (month * 32 + day != 2 * 32 + 29 || is_leap());
    (exists && i32::try_from(year).is_ok()).then(|| days_from_civil(year, month, day))
}

#[cold]
fn out_of_range(sql_type: SqlType, text: &str) -> SqlError {
    let name = match sql_type {
        SqlType::Date => "date",
        SqlType::Time => "time",
        SqlType::Interval => "interval",
        _ => "timestamp",
    };
    let shown = if text.is_empty() { String::new() } else { format!(": \"{text}\"") };
    SqlState::DATETIME_FIELD_OVERFLOW.error(format!("{name} out of range{shown}"))
}
