//! `to_char` of a timestamp or an interval.
//!
//! - An interval has no place in the calendar, so a pattern that needs one is an error.

use chrono::{Datelike, NaiveDate};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value, Zone};

use super::time::{Count, Field, Item, MONTHS, Pattern, WEEKDAYS, items};
use super::{cased, ordinal, roman};
use crate::functions::calendar::JULIAN_EPOCH;
use crate::functions::kernel::Row;
use crate::functions::time::{
    DAYS_PER_MONTH, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND, Span, civil,
    days_since_epoch,
};

/// The width to which the names of months and weekdays are padded.
const LONGEST_NAME: usize = 9;

struct Moment {
    /// `None` for an interval.
    date: Option<NaiveDate>,
    /// Without the era.
    year: i64,
    month: i64,
    day: i64,
    micros: i64,
    /// Of a `timestamptz`, with the instant.
    zone: Option<(Zone, i64)>,
}

pub fn to_char(row: &Row<'_>) -> Result<Value<'static>> {
    if row.text(1).is_empty() || row.is_infinite(0) {
        return Ok(Value::Null);
    }
    let (moment, mut text) = (Moment::of(row)?, String::new());
    for item in items(row.text(1)) {
        match item {
            Item::Pattern(pattern) => text += &moment.write(&pattern)?,
            Item::Literal(literal) => text += &literal,
            Item::Exact => {}
        }
    }
    Ok(text.into())
}

fn without_era(year: i32) -> i64 {
    if year > 0 { year } else { 1 - year }.into()
}

impl Moment {
    fn of(row: &Row<'_>) -> Result<Self> {
        if row.kernel.arguments[0] == SqlType::Interval {
            let Span { months, days, micros } = Span::of(row, 0);
            return Ok(Self { date: None, year: months / 12, month: months % 12, day: days, micros, zone: None });
        }
        let local = row.zone(0).local(row.int(0))?;
        let date = civil(local)?.date();
        Ok(Self {
            date: Some(date),
            year: without_era(date.year()),
            month: date.month().into(),
            day: date.day().into(),
            micros: local.rem_euclid(MICROS_PER_DAY),
            zone: (row.kernel.arguments[0] == SqlType::TimestampTz).then(|| (row.zone(0), row.int(0))),
        })
    }

    fn date(&self) -> Result<NaiveDate> {
        self.date.ok_or_else(not_for_intervals)
    }

    fn seconds_east(&self) -> Result<i64> {
        self.date().map(|_| self.zone.map_or(0, |(zone, instant)| zone.seconds_east(instant)))
    }

    fn write(&self, pattern: &Pattern<'_>) -> Result<String> {
        let padded = |name: &str, width: usize| {
            format!("{:1$}", cased(name, pattern.written), if pattern.is_bare { 0 } else { width })
        };
        let name = |name: &str, short| if short { padded(&name[..3], 0) } else { padded(name, LONGEST_NAME) };
        let digits = match pattern.field {
            Field::Number(count, width) => {
                let number = self.count(count, width)?;
                let width = if pattern.is_bare && count != Count::Fraction { 0 } else { width };
                format!("{}{:02$}", if number < 0 { "-" } else { "" }, number.abs(), width)
            }
            Field::GroupedYear => format!("{},{:03}", self.year / 1000, self.year % 1000),
            Field::MonthName { short } => return Ok(name(MONTHS[self.date()?.month0() as usize], short)),
            Field::WeekdayName { short } => {
                return Ok(name(WEEKDAYS[self.date()?.weekday().num_days_from_sunday() as usize], short));
            }
            Field::RomanMonth => return Ok(padded(&roman(self.date()?.month() as usize), 4)),
            Field::Meridiem(words) => {
                return Ok(padded(words[usize::from(self.micros / MICROS_PER_HOUR % 24 >= 12)], 0));
            }
            Field::Era(words) => return Ok(padded(words[usize::from(self.date()?.year() <= 0)], 0)),
            Field::ZoneName => {
                let name = self.zone.map(|(zone, instant)| zone.abbreviation_at(instant)).unwrap_or_default();
                return self.date().map(|_| padded(&name, 0));
            }
            Field::OffsetHour => return Ok(Zone::SecondsEast(self.seconds_east()?).offset_at(0)[..3].to_owned()),
            Field::Offset => return Ok(Zone::SecondsEast(self.seconds_east()? / 60 * 60).offset_at(0)),
        };
        Ok(digits.clone() + &pattern.ordinal.map(|case| cased(ordinal(&digits), case)).unwrap_or_default())
    }

    fn count(&self, count: Count, width: usize) -> Result<i64> {
        let last_digits = |year: i64| if width < 4 { year % 10_i64.pow(width as u32) } else { year };
        let in_months = (self.year * 12 + self.month) * DAYS_PER_MONTH + self.day;
        let day_of_year = self.date.map_or(in_months, |date| date.ordinal().into());
        Ok(match count {
            Count::Year => last_digits(self.year),
            Count::IsoYear => last_digits(without_era(self.date()?.iso_week().year())),
            Count::Century => match self.date {
                Some(date) => ((self.year - 1) / 100 + 1) * if date.year() > 0 { 1 } else { -1 },
                None => self.year / 100,
            },
            Count::Quarter => (self.month - 1) / 3 + 1,
            Count::Month => self.month,
            Count::WeekOfYear => (day_of_year - 1) / 7 + 1,
            Count::IsoWeek => self.date()?.iso_week().week().into(),
            Count::WeekOfMonth => (self.day - 1) / 7 + 1,
            Count::Day => self.day,
            Count::DayOfYear => day_of_year,
            Count::IsoDayOfYear => (self.count(Count::IsoWeek, 0)? - 1) * 7 + self.count(Count::IsoWeekday, 0)?,
            Count::Weekday => self.date()?.weekday().number_from_sunday().into(),
            Count::IsoWeekday => self.date()?.weekday().number_from_monday().into(),
            Count::Julian => days_since_epoch(self.date()?) + JULIAN_EPOCH,
            Count::Hour => self.micros / MICROS_PER_HOUR,
            Count::Hour12 => Some(self.micros / MICROS_PER_HOUR % 12).filter(|hour| *hour != 0).unwrap_or(12),
            Count::Minute => self.micros / MICROS_PER_MINUTE % 60,
            Count::Second => self.micros / MICROS_PER_SECOND % 60,
            Count::SecondOfDay => self.micros / MICROS_PER_SECOND,
            Count::Fraction => self.micros % MICROS_PER_SECOND / 10_i64.pow(6 - width as u32),
            Count::OffsetMinute => self.seconds_east()?.abs() / 60 % 60,
        })
    }
}

fn not_for_intervals() -> SqlError {
    SqlState::INVALID_DATETIME_FORMAT
        .error("invalid format specification for an interval value")
        .with_hint("Intervals are not tied to specific calendar dates.")
}
