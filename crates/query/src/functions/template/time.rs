//! The patterns of a template for dates and times, which both reading and writing go by.

use super::{take_literal, take_pattern};

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// A field that is written in digits.
#[derive(Clone, Copy, PartialEq)]
pub enum Count {
    Year,
    IsoYear,
    Century,
    Quarter,
    Month,
    WeekOfYear,
    IsoWeek,
    WeekOfMonth,
    Day,
    DayOfYear,
    IsoDayOfYear,
    /// Sunday is 1.
    Weekday,
    /// Monday is 1.
    IsoWeekday,
    Julian,
    Hour,
    Hour12,
    Minute,
    Second,
    SecondOfDay,
    Fraction,
    OffsetMinute,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    /// With its usual number of digits.
    Number(Count, usize),
    /// `2,024`.
    GroupedYear,
    MonthName {
        short: bool,
    },
    RomanMonth,
    WeekdayName {
        short: bool,
    },
    /// The second word is for the afternoon.
    Meridiem([&'static str; 2]),
    /// The second word is for the years before the first.
    Era([&'static str; 2]),
    ZoneName,
    OffsetHour,
    Offset,
}

pub struct Pattern<'a> {
    pub field: Field,
    /// As it was written, which gives the letter case of a name.
    pub written: &'a str,
    /// `FM`: without padding.
    pub is_bare: bool,
    /// `TH` or `th`.
    pub ordinal: Option<&'a str>,
}

pub enum Item<'a> {
    Pattern(Pattern<'a>),
    Literal(String),
    /// `FX`: from here on, blanks and separators are read as they are written.
    Exact,
}

use Count::*;
use Field::*;

/// A pattern comes before those that it begins with.
#[rustfmt::skip]
const PATTERNS: &[(&str, Field)] = &[
    ("YYYY", Number(Year, 4)), ("YYY", Number(Year, 3)), ("YY", Number(Year, 2)), ("Y,YYY", GroupedYear),
    ("Y", Number(Year, 1)),
    ("MM", Number(Month, 2)), ("MI", Number(Minute, 2)), ("MS", Number(Fraction, 3)),
    ("DDD", Number(DayOfYear, 3)), ("DD", Number(Day, 2)),
    ("HH24", Number(Hour, 2)), ("HH12", Number(Hour12, 2)), ("HH", Number(Hour12, 2)),
    ("SSSSS", Number(SecondOfDay, 1)), ("SSSS", Number(SecondOfDay, 1)), ("SS", Number(Second, 2)),
    ("MONTH", MonthName { short: false }), ("Month", MonthName { short: false }),
    ("MON", MonthName { short: true }), ("Mon", MonthName { short: true }),
    ("DAY", WeekdayName { short: false }), ("Day", WeekdayName { short: false }),
    ("DY", WeekdayName { short: true }), ("Dy", WeekdayName { short: true }), ("D", Number(Weekday, 1)),
    ("AM", Meridiem(["AM", "PM"])), ("PM", Meridiem(["AM", "PM"])),
    ("A.M.", Meridiem(["A.M.", "P.M."])), ("P.M.", Meridiem(["A.M.", "P.M."])),
    ("AD", Era(["AD", "BC"])), ("BC", Era(["AD", "BC"])),
    ("A.D.", Era(["A.D.", "B.C."])), ("B.C.", Era(["A.D.", "B.C."])),
    ("IYYY", Number(IsoYear, 4)), ("IYY", Number(IsoYear, 3)), ("IY", Number(IsoYear, 2)),
    ("IDDD", Number(IsoDayOfYear, 3)), ("ID", Number(IsoWeekday, 1)), ("IW", Number(IsoWeek, 2)),
    ("I", Number(IsoYear, 1)),
    ("WW", Number(WeekOfYear, 2)), ("W", Number(WeekOfMonth, 1)), ("Q", Number(Quarter, 1)),
    ("CC", Number(Century, 2)), ("J", Number(Julian, 1)), ("RM", RomanMonth),
    ("US", Number(Fraction, 6)), ("FF1", Number(Fraction, 1)), ("FF2", Number(Fraction, 2)),
    ("FF3", Number(Fraction, 3)), ("FF4", Number(Fraction, 4)), ("FF5", Number(Fraction, 5)),
    ("FF6", Number(Fraction, 6)),
    ("TZH", OffsetHour), ("TZM", Number(OffsetMinute, 2)), ("TZ", ZoneName), ("OF", Offset),
];

pub fn items(mut rest: &str) -> impl Iterator<Item = Item<'_>> {
    std::iter::from_fn(move || {
        if !rest.starts_with(|first: char| first.is_ascii_alphabetic()) {
            return (!rest.is_empty()).then(|| Item::Literal(take_literal(&mut rest)));
        }
        if take_pattern(&mut rest, "FX").is_some() {
            return Some(Item::Exact);
        }
        let is_filled = take_pattern(&mut rest, "FM").is_some();
        let is_translated = !is_filled && take_pattern(&mut rest, "TM").is_some();
        let found = PATTERNS.iter().find_map(|(pattern, field)| Some((take_pattern(&mut rest, pattern)?, *field)));
        let Some((written, field)) = found else { return Some(Item::Literal(take_literal(&mut rest))) };
        let is_bare = is_filled || (is_translated && !matches!(field, Number(..)));
        Some(Item::Pattern(Pattern { field, written, is_bare, ordinal: take_pattern(&mut rest, "TH") }))
    })
}
