//! Takes a date and time apart, in whatever order and spelling: `Mon Jan 8 4:05 PM 1999 PST`.
//!
//! A date in numbers alone is year-month-day if it begins with three digits or more, else month-day-year.

use super::scanner::{Clock, Fault, Scanner, number};
use super::zone::Zone;
use super::{MICROS_PER_DAY, checked_days};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];

/// What a text said. Each thing may be said once.
#[derive(Default)]
pub(super) struct Fields<'a> {
    /// The numbers of the date as they were written, since their lengths tell which is the year.
    numbers: [&'a str; 3],
    number_count: usize,
    named_month: Option<i64>,
    before_christ: Option<bool>,
    clock: Option<Clock>,
    afternoon: Option<bool>,
    pub zone: Option<Zone>,
}

impl<'a> Fields<'a> {
    /// With `time_only`, a run of digits is `hhmmss` and not `yymmdd`.
    pub fn read(text: &'a str, time_only: bool) -> Result<Self, Fault> {
        let (mut fields, mut scanner) = (Self::default(), Scanner(text));
        while let Some(next) = scanner.next_token() {
            match next {
                _ if scanner.at_clock() => once(&mut fields.clock, scanner.clock()?)?,
                b'0'..=b'9' => fields.read_number(&mut scanner, time_only)?,
                b'+' | b'-' => once(&mut fields.zone, Zone::read_offset(&mut scanner)?)?,
                _ => fields.read_word(&mut scanner)?,
            }
        }
        Ok(fields)
    }

    fn read_number(&mut self, scanner: &mut Scanner<'a>, time_only: bool) -> Result<(), Fault> {
        let digits = scanner.digits();
        let in_date = !self.has_whole_date() && matches!(scanner.peek(), Some(b'-' | b'/'));
        if (self.has_whole_date() || time_only && !in_date) && matches!(digits.len(), 4 | 6) {
            let pair = |at: usize| digits.get(at..at + 2).map_or(Ok(0), number);
            return once(&mut self.clock, Clock::new(pair(0)?, pair(2)?, pair(4)?, scanner.fraction())?);
        }
        if !self.has_date() && !in_date && digits.len() >= 6 {
            let (year, rest) = digits.split_at(digits.len() - 4);
            (self.numbers, self.number_count) = ([&rest[..2], &rest[2..], year], 3);
            return Ok(());
        }
        *self.numbers.get_mut(self.number_count).ok_or(Fault::Syntax)? = digits;
        self.number_count += 1;
        self.skip_separator(scanner);
        Ok(())
    }

    fn read_word(&mut self, scanner: &mut Scanner<'a>) -> Result<(), Fault> {
        let mut from_start = *scanner;
        let word = scanner.word();
        let is = |known: &str| word.eq_ignore_ascii_case(known);
        let names = |full: &&str| is(full) || is(&full[..3]);
        if let Some(month) = MONTHS.iter().position(names).or(is("sept").then_some(8)) {
            once(&mut self.named_month, month as i64 + 1)?;
            self.skip_separator(scanner);
            Ok(())
        } else if is("am") || is("pm") {
            once(&mut self.afternoon, is("pm"))
        } else if is("ad") || is("bc") {
            once(&mut self.before_christ, is("bc"))
        } else if is("t") && scanner.peek().is_some_and(|next| next.is_ascii_digit())
            || WEEKDAYS.iter().any(names)
            || ["tues", "weds", "thur", "thurs", "at", "on"].into_iter().any(is)
        {
            Ok(())
        } else {
            let name = from_start.take(|byte| byte.is_ascii_alphanumeric() || b"/_+-".contains(&byte));
            *scanner = from_start;
            once(&mut self.zone, Zone::named(name)?)
        }
    }

    /// Inside a date a dash separates; after it, a dash begins an offset.
    fn skip_separator(&self, scanner: &mut Scanner<'a>) {
        if !self.has_whole_date() {
            let _ = scanner.eat(b'-') || scanner.eat(b'/') || scanner.eat(b'.');
        }
    }

    pub fn has_date(&self) -> bool {
        self.number_count > 0 || self.named_month.is_some()
    }

    fn has_whole_date(&self) -> bool {
        self.number_count + usize::from(self.named_month.is_some()) >= 3
    }

    /// The date, in days since 1970.
    pub fn days(&self) -> Result<i64, Fault> {
        let (year, month, day) = match (self.named_month, &self.numbers[..self.number_count]) {
            (Some(month), &[year, day]) if year.len() > 2 => (year, month, day),
            (Some(month), &[day, year]) => (year, month, day),
            (None, &[year, month, day]) if year.len() > 2 => (year, number(month)?, day),
            (None, &[month, day, year]) => (year, number(month)?, day),
            _ => return Err(Fault::Syntax),
        };
        let year = match (number(year)?, self.before_christ == Some(true)) {
            (short @ ..70, false) if year.len() <= 2 => 2000 + short,
            (short, false) if year.len() <= 2 => 1900 + short,
            (0, _) => return Err(Fault::FieldOverflow),
            (year, true) => 1 - year,
            (year, false) => year,
        };
        checked_days(year, month, number(day)?).ok_or(Fault::FieldOverflow)
    }

    /// The time of day, if one was given. It may be 24:00:00.
    pub fn micros(&self) -> Result<Option<i64>, Fault> {
        let Some(mut clock) = self.clock else { return Ok(None) };
        match self.afternoon {
            Some(_) if clock.hours > 12 => return Err(Fault::FieldOverflow),
            Some(afternoon) => clock.hours = clock.hours % 12 + if afternoon { 12 } else { 0 },
            None => {}
        }
        i64::try_from(clock.micros())
            .ok()
            .filter(|micros| *micros <= MICROS_PER_DAY)
            .map(Some)
            .ok_or(Fault::FieldOverflow)
    }
}

fn once<T>(field: &mut Option<T>, value: T) -> Result<(), Fault> {
    if field.replace(value).is_some() { Err(Fault::Syntax) } else { Ok(()) }
}
