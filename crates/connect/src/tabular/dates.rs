//! Dates whose numbers could be in more than one order. Every other spelling is PostgreSQL's to read.

use tricklehouse_types::{Result, SqlState, SqlType};

use super::survey::{Family, Style, Vote};

const SEPARATORS: [char; 5] = ['/', '-', '.', ' ', ','];

/// A date of three numbers that does not begin with a whole year, such as `Wed 3/4/26 10:00`.
pub(super) struct Numbered<'a> {
    numbers: [&'a str; 3],
    rest: &'a str,
}

impl<'a> Numbered<'a> {
    #[inline]
    pub fn read(text: &'a str) -> Option<Self> {
        let year_first = text.as_bytes().first_chunk::<4>().is_some_and(|year| year.iter().all(u8::is_ascii_digit));
        if year_first { None } else { Self::split(text) }
    }

    fn split(text: &'a str) -> Option<Self> {
        let mut rest = text.trim_start_matches(|letter: char| letter.is_ascii_alphabetic() || letter.is_whitespace());
        let mut number = |most: usize| {
            let start = rest.trim_start_matches(SEPARATORS);
            let digits;
            (digits, rest) = start.split_at(start.bytes().take_while(u8::is_ascii_digit).count());
            (1..=most).contains(&digits.len()).then_some(digits)
        };
        let numbers = [number(2)?, number(2)?, number(4)?];
        // After a month's name, as in `Jan 3 04 10:00`, the third number is an hour.
        (!rest.starts_with(':')).then_some(Self { numbers, rest })
    }

    pub fn vote(&self) -> Vote {
        match [0, 1].map(|at| self.numbers[at].parse::<u8>().unwrap_or(0)) {
            [first, second] if first == second => Vote::Neither,
            [1..=12, 1..=12] => Vote::Either,
            [13..=31, 1..=12] => Vote::For(Style::DayFirst),
            [1..=12, 13..=31] => Vote::For(Style::MonthFirst),
            _ => Vote::Neither,
        }
    }

    /// Whether it is also a date if its first number is the year, as `26-01-31` is.
    fn fits_year_first(&self) -> bool {
        let [year, month, day] = self.numbers.map(|digits| digits.parse::<u16>().unwrap_or(0));
        let days = match month {
            2 => 28 + u16::from(year % 4 == 0),
            4 | 6 | 9 | 11 => 30,
            1..=12 => 31,
            _ => 0,
        };
        self.numbers[0].len() == 2 && self.numbers[2].len() <= 2 && (1..=days).contains(&day)
    }

    /// Whether it is a date only with its year last.
    pub fn has_year_last(&self) -> bool {
        self.vote() != Vote::Neither && !self.fits_year_first()
    }

    /// Whether it would be another date with its year first.
    pub fn has_year_in_doubt(&self) -> bool {
        self.fits_year_first() && self.numbers.iter().any(|number| *number != self.numbers[0])
    }

    /// As PostgreSQL reads it, with the month first.
    pub fn spelled(&self, style: Style) -> String {
        let [month, day, year] = match (style, self.numbers) {
            (Style::DayFirst, [day, month, year]) | (Style::YearFirst, [year, month, day]) => [month, day, year],
            (_, numbers) => numbers,
        };
        format!("{month}/{day}/{year}{}", self.rest)
    }
}

pub(super) fn vote(text: &str) -> Vote {
    Numbered::read(text).map_or(Vote::Neither, |date| date.vote())
}

/// For a string in a typed format, where nothing settles the order.
pub(crate) fn refuse_ambiguous(sql_type: SqlType, text: &str) -> Result<()> {
    if is_date(sql_type) && Family::Dates.is_in_doubt(vote(text), text) {
        let message = format!("the date \"{text}\" is ambiguous: it {}", Family::Dates.doubt(text).0);
        return Err(SqlState::INVALID_DATETIME_FORMAT.error(message).with_hint("Write dates as YYYY-MM-DD."));
    }
    Ok(())
}

pub(super) fn is_date(sql_type: SqlType) -> bool {
    matches!(sql_type, SqlType::Date | SqlType::Timestamp | SqlType::TimestampTz)
}

/// The type of a text that a person would take for a date or a time. PostgreSQL would also take `1.2.3` and `123456`.
pub(super) fn type_of(text: &str) -> Option<SqlType> {
    let text = text.trim();
    let is_digit = |letter: char| letter.is_ascii_digit();
    let (day, clock) =
        text.split_at(text.find(':').map_or(text.len(), |at| text[..at].trim_end_matches(is_digit).len()));
    if day.is_empty() {
        let is_clock = clock.len() >= "00:00".len() && !has_zone(clock);
        return (is_clock && SqlType::Time.parse_text(text).is_ok()).then_some(SqlType::Time);
    }
    let mut lengths = day.split(|letter| !is_digit(letter)).map(str::len).filter(|length| *length > 0);
    let has_words = day.trim_end_matches('T').contains(char::is_alphabetic);
    let is_day = match [(); 4].map(|()| lengths.next().unwrap_or(0)) {
        [4, 1 | 2, 1 | 2, 0] | [1 | 2, 1 | 2, 4, 0] => !has_words,
        [1 | 2, 1 | 2, 2, 0] => !has_words && (day.contains('/') || day.trim_end().len() == "01.02.03".len()),
        [1 | 2, 2 | 4, 0, 0] | [4, 1 | 2, 0, 0] => has_words,
        _ => false,
    };
    let sql_type = match clock {
        "" => SqlType::Date,
        _ if has_zone(clock) => SqlType::TimestampTz,
        _ => SqlType::Timestamp,
    };
    let parses = || match Numbered::read(text) {
        Some(date) if date.vote() == Vote::For(Style::DayFirst) => {
            sql_type.parse_text(&date.spelled(Style::DayFirst)).is_ok()
        }
        _ => sql_type.parse_text(text).is_ok(),
    };
    (is_day && parses()).then_some(sql_type)
}

fn has_zone(clock: &str) -> bool {
    let rest = clock.trim_start_matches(|letter: char| letter.is_ascii_digit() || ":. ".contains(letter));
    !["", "am", "pm"].iter().any(|known| rest.eq_ignore_ascii_case(known))
}
