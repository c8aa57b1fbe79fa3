//! `to_date` and `to_timestamp` with a template.
//!
//! - Blanks before a field are skipped, and a separator in the template matches any one separator, or none.
//! - A number takes all its digits, unless another number follows it at once in the template.
//! - A field that is not given is the first of its kind, and the year is 1 BC.

use chrono::{NaiveDate, TimeDelta};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value, Zone};

use super::roman;
use super::time::{Count, Field, Item, MONTHS, Pattern, WEEKDAYS, items};
use crate::functions::calendar::JULIAN_EPOCH;
use crate::functions::kernel::Row;
use crate::functions::time::{MICROS_PER_DAY, MICROS_PER_SECOND, days_since_epoch};

#[derive(Default)]
struct Reader<'a> {
    rest: &'a str,
    counts: Vec<(Count, i64)>,
    is_afternoon: Option<bool>,
    is_before_christ: bool,
    /// The sign and the hours.
    offset: Option<(i64, i64)>,
    zone: Option<Zone>,
    /// Whether the last separator that was passed is a dash, which may be an offset's sign.
    passed_dash: bool,
}

pub fn parse(row: &Row<'_>) -> Result<Value<'static>> {
    let mut reader = Reader { rest: row.text(0), ..Reader::default() };
    reader.read(row.text(1))?;
    let overflow =
        || SqlState::DATETIME_FIELD_OVERFLOW.error(format!("date/time field value out of range: \"{}\"", row.text(0)));
    let (days, micros) = (reader.days()?.ok_or_else(overflow)?, reader.micros()?.ok_or_else(overflow)?);
    if row.kernel.result == SqlType::Date {
        return SqlType::Date.moment(days.into());
    }
    let minutes = reader.get(Count::OffsetMinute).unwrap_or(0);
    let zone = match reader.offset {
        Some((sign, hours @ ..16)) if minutes < 60 => Zone::SecondsEast(sign * (hours * 60 + minutes) * 60),
        Some(_) => return Err(SqlState::INVALID_TIME_ZONE_DISPLACEMENT.error("time zone displacement out of range")),
        None => reader.zone.unwrap_or(row.kernel.zone),
    };
    zone.instant(days.checked_mul(MICROS_PER_DAY).ok_or_else(overflow)?.saturating_add(micros)).map(Value::Int)
}

fn invalid(message: impl Into<String>) -> SqlError {
    SqlState::INVALID_DATETIME_FORMAT.error(message)
}

impl<'a> Reader<'a> {
    fn read(&mut self, template: &str) -> Result<()> {
        let (mut items, mut is_exact, mut spare_blanks) = (items(template).peekable(), false, 0);
        while let Some(item) = items.next().filter(|_| !self.rest.is_empty()) {
            match item {
                Item::Exact => is_exact = true,
                Item::Literal(text) => text.chars().for_each(|letter| self.pass(letter, is_exact, &mut spare_blanks)),
                Item::Pattern(pattern) => {
                    let is_crowded = match items.peek() {
                        Some(Item::Pattern(next)) => matches!(next.field, Field::Number(..) | Field::GroupedYear),
                        Some(Item::Literal(next)) => next.starts_with(|first: char| first.is_ascii_digit()),
                        _ => false,
                    };
                    self.take(|letter| !is_exact && letter.is_whitespace());
                    if self.rest.is_empty() {
                        break;
                    }
                    self.field(&pattern, is_crowded && !pattern.is_bare && pattern.ordinal.is_none())?;
                    if pattern.ordinal.is_some() {
                        self.rest = self.rest.get(2..).unwrap_or_default();
                    }
                    spare_blanks = self.take(|letter| !is_exact && letter.is_whitespace()).len();
                    self.passed_dash = false;
                }
            }
        }
        Ok(())
    }

    /// Passes what a character of the template stands for. A letter may stand for a blank that was skipped already.
    fn pass(&mut self, letter: char, is_exact: bool, spare_blanks: &mut usize) {
        let mut letters = self.rest.chars();
        let next = letters.next().unwrap_or(' ');
        if is_exact || if letter.is_alphanumeric() { *spare_blanks == 0 } else { !next.is_alphanumeric() } {
            (self.rest, self.passed_dash) = (letters.as_str(), next == '-');
        } else {
            *spare_blanks = spare_blanks.saturating_sub(1);
        }
    }

    fn take(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|letter| !wanted(letter)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn field(&mut self, pattern: &Pattern<'_>, is_fixed: bool) -> Result<()> {
        let shortened = |name: &'static str, short| if short { &name[..3] } else { name };
        match pattern.field {
            Field::Number(count, width) => {
                let width = match count {
                    Count::SecondOfDay => 5,
                    Count::Julian => 7,
                    _ => width,
                };
                let (number, digits) = self.number(pattern, is_fixed.then_some(width))?;
                let number = match count {
                    // A year of few digits is the one nearest to 2020.
                    Count::Year | Count::IsoYear if width < 4 && digits < 4 => match number {
                        ..70 | 100..520 => number + 2000,
                        70..100 => number + 1900,
                        _ => number + 1000,
                    },
                    Count::Fraction if digits <= 6 => number * 10_i64.pow(6 - digits as u32),
                    _ => number,
                };
                return self.set(count, number, pattern);
            }
            Field::GroupedYear => {
                let thousands = self.number(pattern, None)?.0;
                self.take(|letter| letter == ',');
                let year = thousands * 1000 + self.number(pattern, Some(3))?.0;
                return self.set(Count::Year, year, pattern);
            }
            Field::MonthName { short } => {
                let month = self.word(pattern, &MONTHS.map(|name| shortened(name, short)))?;
                return self.set(Count::Month, month as i64 + 1, pattern);
            }
            Field::RomanMonth => {
                let month = self.word(pattern, &(1..=12).map(roman).collect::<Vec<_>>())?;
                return self.set(Count::Month, month as i64 + 1, pattern);
            }
            Field::WeekdayName { short } => _ = self.word(pattern, &WEEKDAYS.map(|name| shortened(name, short)))?,
            Field::Meridiem(words) => self.is_afternoon = Some(self.word(pattern, &words)? == 1),
            Field::Era(words) => self.is_before_christ = self.word(pattern, &words)? == 1,
            Field::ZoneName if self.rest.starts_with(char::is_alphabetic) => {
                let name = self.take(char::is_alphabetic);
                self.zone =
                    Some(Zone::parse(name).map_err(|_| invalid(format!("invalid value \"{name}\" for \"TZ\"")))?);
            }
            Field::ZoneName | Field::Offset | Field::OffsetHour => {
                let sign = self.take(|letter| "+-".contains(letter));
                let is_west = sign == "-" || (sign.is_empty() && self.passed_dash);
                self.offset = Some((if is_west { -1 } else { 1 }, self.number(pattern, is_fixed.then_some(2))?.0));
                if pattern.field != Field::OffsetHour && !self.take(|letter| letter == ':').is_empty() {
                    let minutes = self.number(pattern, None)?.0;
                    return self.set(Count::OffsetMinute, minutes, pattern);
                }
            }
        }
        Ok(())
    }

    /// The number, and how many digits it had.
    fn number(&mut self, pattern: &Pattern<'_>, width: Option<usize>) -> Result<(i64, usize)> {
        let sign = usize::from(self.rest.starts_with(['-', '+']));
        let length = sign + self.rest[sign..].bytes().take_while(u8::is_ascii_digit).count();
        if length == sign || width.is_some_and(|width| length < width) {
            return Err(self.unreadable(pattern));
        }
        let (digits, rest) = self.rest.split_at(width.unwrap_or(length));
        self.rest = rest;
        let message = || format!("value for \"{}\" in source string is out of range", pattern.written);
        let number: i32 = digits.parse().map_err(|_| SqlState::DATETIME_FIELD_OVERFLOW.error(message()))?;
        Ok((number.into(), digits.len()))
    }

    /// The place of the longest of `words` that comes next.
    fn word(&mut self, pattern: &Pattern<'_>, words: &[impl AsRef<str>]) -> Result<usize> {
        let is_next = |word: &str| self.rest.get(..word.len()).is_some_and(|next| next.eq_ignore_ascii_case(word));
        let found = words.iter().map(AsRef::as_ref).enumerate().filter(|(_, word)| is_next(word));
        let (at, word) = found.max_by_key(|(_, word)| word.len()).ok_or_else(|| self.unreadable(pattern))?;
        self.rest = &self.rest[word.len()..];
        Ok(at)
    }

    fn unreadable(&self, pattern: &Pattern<'_>) -> SqlError {
        let found = self.rest.split_whitespace().next().unwrap_or_default();
        invalid(format!("invalid value \"{found}\" for \"{}\"", pattern.written))
    }

    fn set(&mut self, count: Count, value: i64, pattern: &Pattern<'_>) -> Result<()> {
        match self.get(count) {
            None => self.counts.push((count, value)),
            Some(known) if known == value => {}
            Some(_) => return Err(invalid(format!("conflicting values for \"{}\" field", pattern.written))),
        }
        Ok(())
    }

    fn get(&self, count: Count) -> Option<i64> {
        self.counts.iter().find(|(known, _)| *known == count).map(|(_, value)| *value)
    }

    /// `None` if there is no such day.
    fn days(&self) -> Result<Option<i64>> {
        use Count::*;
        let has = |counts: &[Count]| counts.iter().any(|count| self.get(*count).is_some());
        let is_iso = has(&[IsoYear, IsoWeek, IsoWeekday, IsoDayOfYear]);
        if is_iso && has(&[Year, Month, Day, DayOfYear, WeekOfYear, WeekOfMonth]) {
            return Err(invalid("invalid combination of date conventions")
                .with_hint("Do not mix Gregorian and ISO week date conventions in a formatting template."));
        }
        if let Some(julian) = self.get(Julian) {
            return Ok(Some(julian - JULIAN_EPOCH));
        }
        let year = self.get(Year).or(self.get(IsoYear)).or(self.get(Century).map(|century| century * 100 - 99));
        let year = year.unwrap_or(0) * if self.is_before_christ { -1 } else { 1 };
        let nonzero = |count| self.get(count).filter(|value| *value != 0);
        let first_of = |week| self.get(week).map(|week| week * 7 - 6);
        let date = i32::try_from(year + i64::from(year < 0)).ok().and_then(|year| {
            if has(&[IsoWeek, IsoDayOfYear]) {
                let day = first_of(IsoWeek).map(|monday| monday + nonzero(IsoWeekday).unwrap_or(1) - 1);
                let later = TimeDelta::try_days(day.or(self.get(IsoDayOfYear))? - 1)?;
                return NaiveDate::from_isoywd_opt(year, 1, chrono::Weekday::Mon)?.checked_add_signed(later);
            }
            match nonzero(DayOfYear).or(first_of(WeekOfYear)) {
                Some(day) if !has(&[Day]) => NaiveDate::from_yo_opt(year, day.try_into().ok()?),
                _ => {
                    let day = first_of(WeekOfMonth).or(nonzero(Day)).unwrap_or(1);
                    NaiveDate::from_ymd_opt(year, nonzero(Month).unwrap_or(1).try_into().ok()?, day.try_into().ok()?)
                }
            }
        });
        Ok(date.map(days_since_epoch))
    }

    /// `None` if there is no such time of day.
    fn micros(&self) -> Result<Option<i64>> {
        let of_day = self.get(Count::SecondOfDay).unwrap_or(0);
        let mut hour = self.get(Count::Hour).or(self.get(Count::Hour12)).unwrap_or(of_day / 3600);
        if self.get(Count::Hour12).is_some() || self.is_afternoon.is_some() {
            if !(1..=12).contains(&hour) {
                return Err(invalid(format!("hour \"{hour}\" is invalid for the 12-hour clock")));
            }
            hour = hour % 12 + if self.is_afternoon == Some(true) { 12 } else { 0 };
        }
        let parts = [
            (hour, 24),
            (self.get(Count::Minute).unwrap_or(of_day / 60 % 60), 60),
            (self.get(Count::Second).unwrap_or(of_day % 60), 60),
            (self.get(Count::Fraction).unwrap_or(0), MICROS_PER_SECOND),
        ];
        Ok(parts
            .into_iter()
            .try_fold(0, |total, (part, limit)| (0..limit).contains(&part).then_some(total * limit + part)))
    }
}
