//! A time zone: an offset, an abbreviation, or a name of the tz database.
//!
//! - An instant and a local time are both microseconds since 1970. An infinite one is the same in every zone.
//! - In a timestamp's text `+03` is east of Greenwich. As a zone's name it is west, as POSIX has it.

use chrono::{DateTime, Offset, TimeDelta, TimeZone};
use chrono_tz::{TZ_VARIANTS, Tz};

use super::scanner::{Fault, Scanner, number};
use super::{MICROS_PER_DAY, MICROS_PER_SECOND, civil_from_days, days_from_civil, out_of_range, print, within};
use crate::{Result, SqlState, SqlType};

/// Minutes east of UTC, as in PostgreSQL's default set. `CET` is also a zone with summer time; the
/// abbreviation wins.
#[rustfmt::skip]
const ABBREVIATIONS: [(&str, i64); 36] = [
    ("Z", 0), ("UTC", 0), ("UT", 0), ("GMT", 0), ("ZULU", 0), ("WET", 0),
    ("BST", 60), ("CET", 60), ("MET", 60), ("CEST", 120), ("MEST", 120), ("EET", 120), ("SAST", 120), ("EEST", 180),
    ("HKT", 480), ("AWST", 480), ("JST", 540), ("KST", 540), ("ACST", 570), ("AEST", 600), ("AEDT", 660),
    ("NZST", 720), ("NZDT", 780),
    ("ADT", -180), ("AST", -240), ("EDT", -240), ("EST", -300), ("CDT", -300), ("CST", -360), ("MDT", -360),
    ("MST", -420), ("PDT", -420), ("PST", -480), ("AKDT", -480), ("AKST", -540), ("HST", -600),
];

/// `chrono-tz` lists changes of the clocks up to this year.
const LAST_LISTED_YEAR: i64 = 2099;

/// The rules by which clocks show an instant.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Zone {
    SecondsEast(i64),
    Named(Tz),
}

impl Default for Zone {
    fn default() -> Self {
        Self::UTC
    }
}

impl Zone {
    pub const UTC: Self = Self::SecondsEast(0);

    /// The zone that `AT TIME ZONE` means by `name`.
    pub fn parse(name: &str) -> Result<Self> {
        let unknown = || SqlState::INVALID_PARAMETER_VALUE.error(format!("time zone \"{name}\" not recognized"));
        Self::named(name).ok().or_else(|| Self::posix(name)).ok_or_else(unknown)
    }

    /// The zone that a value of the setting `TimeZone` means, and the name that the setting then shows. A bare number
    /// is hours east, and so is a time after the word `interval`.
    pub fn of_setting(value: &str) -> Result<(Self, String)> {
        let span = value.get(..8).filter(|word| word.eq_ignore_ascii_case("interval")).map(|_| &value[8..]);
        let seconds = match span {
            Some(span) => {
                let span = super::interval::parse(span.trim().trim_matches('\''))?;
                ((span.months, span.days) == (0, 0)).then_some(span.nanoseconds / 1_000_000_000)
            }
            None => value.parse::<f64>().ok().filter(|hours| hours.is_finite()).map(|hours| (hours * 3600.0) as i64),
        };
        let found = match (seconds, listed(value)) {
            (Some(east), _) => (east.unsigned_abs() < 24 * 3600).then(|| {
                let shown = offset_text(east);
                let size = &shown[1..];
                (Self::SecondsEast(east), format!("<{shown}>{}{size}", if east < 0 { '+' } else { '-' }))
            }),
            (_, Some(zone @ (Tz::UTC | Tz::Etc__UTC))) => Some((Self::UTC, zone.name().to_owned())),
            (_, Some(zone)) => Some((Self::Named(zone), zone.name().to_owned())),
            _ => Self::posix(value).map(|zone| (zone, value.to_ascii_uppercase())),
        };
        let message = || format!("invalid value for parameter \"TimeZone\": \"{value}\"");
        found.ok_or_else(|| SqlState::INVALID_PARAMETER_VALUE.error(message()))
    }

    /// `UTC+3`, `<+03>-03` or `-05:30`: a label, and the hours west.
    fn posix(name: &str) -> Option<Self> {
        let offset = match name.strip_prefix('<') {
            Some(rest) => rest.split_once('>')?.1,
            None => name.trim_start_matches(|letter: char| letter.is_ascii_alphabetic()),
        };
        let mut scanner = Scanner(offset);
        match Self::read_offset(&mut scanner) {
            Ok(Self::SecondsEast(west)) if scanner.peek().is_none() => Some(Self::SecondsEast(-west)),
            _ => None,
        }
    }

    /// How far ahead of UTC the clocks are at `instant`.
    #[inline]
    pub fn seconds_east(self, instant: i64) -> i64 {
        match self {
            Self::SecondsEast(seconds) => seconds,
            Self::Named(zone) => rule_at(zone, instant).fix().local_minus_utc().into(),
        }
    }

    /// What the clocks show at `instant`.
    #[inline]
    pub fn local(self, instant: i64) -> Result<i64> {
        shifted(instant, || Some(self.seconds_east(instant) * MICROS_PER_SECOND))
    }

    /// When the clocks show `local`. A time that they show twice is the later one, and one that they skip is read
    /// with the offset before the change.
    #[inline]
    pub fn instant(self, local: i64) -> Result<i64> {
        let (days, micros) = (local.div_euclid(MICROS_PER_DAY), local.rem_euclid(MICROS_PER_DAY));
        shifted(local, || self.micros_east(days, micros).map(|east| -east))
    }

    /// `+02` or `-03:30`, as a timestamp's text ends.
    pub fn offset_at(self, instant: i64) -> String {
        offset_text(self.seconds_east(instant))
    }

    /// Such as `CEST`, or else the offset.
    pub fn abbreviation_at(self, instant: i64) -> String {
        match self {
            Self::UTC => "UTC".to_owned(),
            Self::SecondsEast(_) => self.offset_at(instant),
            Self::Named(zone) => rule_at(zone, instant).to_string(),
        }
    }

    /// `+5`, `-0800` or `+05:30[:15]`.
    pub(super) fn read_offset(scanner: &mut Scanner<'_>) -> Result<Self, Fault> {
        let sign = scanner.sign();
        let digits = scanner.digits();
        let first = number(digits)?;
        let (hours, minutes, seconds) = if scanner.eat(b':') {
            (first, scanner.number()?, if scanner.eat(b':') { scanner.number()? } else { 0 })
        } else if digits.len() > 2 {
            (first / 100, first % 100, 0)
        } else {
            (first, 0, 0)
        };
        if hours > 15 || minutes > 59 || seconds > 59 {
            return Err(Fault::OffsetOverflow);
        }
        Ok(Self::SecondsEast(sign * (hours * 3600 + minutes * 60 + seconds)))
    }

    pub(super) fn named(name: &str) -> Result<Self, Fault> {
        if let Some((_, minutes)) = ABBREVIATIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            return Ok(Self::SecondsEast(minutes * 60));
        }
        match listed(name) {
            Some(zone) => Ok(Self::Named(zone)),
            None if name.contains(['/', '+']) => Err(Fault::UnknownZone(name.to_ascii_lowercase())),
            None => Err(Fault::Syntax),
        }
    }

    /// How far ahead of UTC the zone's clocks are when they show this day and time.
    #[inline]
    pub(super) fn micros_east(self, days: i64, micros: i64) -> Option<i64> {
        let seconds = match self {
            Self::SecondsEast(seconds) => seconds,
            Self::Named(zone) => {
                let seconds = listed_day(days)? * 86_400 + micros / MICROS_PER_SECOND;
                let local = DateTime::from_timestamp(seconds, 0)?.naive_utc();
                let offset = match zone.offset_from_local_datetime(&local).latest() {
                    Some(offset) => offset,
                    None => zone.offset_from_utc_datetime(&local.checked_sub_signed(TimeDelta::days(1))?),
                };
                offset.fix().local_minus_utc().into()
            }
        };
        Some(seconds * MICROS_PER_SECOND)
    }
}

fn listed(name: &str) -> Option<Tz> {
    name.parse().ok().or_else(|| TZ_VARIANTS.iter().copied().find(|zone| zone.name().eq_ignore_ascii_case(name)))
}

fn rule_at(zone: Tz, instant: i64) -> <Tz as TimeZone>::Offset {
    let (days, micros) = (instant.div_euclid(MICROS_PER_DAY), instant.rem_euclid(MICROS_PER_DAY));
    let listed =
        listed_day(days).and_then(|days| DateTime::from_timestamp(days * 86_400 + micros / MICROS_PER_SECOND, 0));
    zone.offset_from_utc_datetime(&listed.unwrap_or_default().naive_utc())
}

#[inline]
fn shifted(micros: i64, by: impl FnOnce() -> Option<i64>) -> Result<i64> {
    if SqlType::Timestamp.is_infinite(micros) {
        return Ok(micros);
    }
    let moved = by().and_then(|by| within(SqlType::Timestamp, i128::from(micros) + i128::from(by)));
    moved.ok_or_else(|| out_of_range(SqlType::Timestamp, ""))
}

fn offset_text(seconds_east: i64) -> String {
    let mut text = Vec::new();
    print::offset(seconds_east, &mut text);
    text.into_iter().map(char::from).collect()
}

/// A day within the listed years that today's rules treat as they do `days`: the same date and weekday.
fn listed_day(days: i64) -> Option<i64> {
    let (year, month, day) = civil_from_days(days);
    if year <= LAST_LISTED_YEAR {
        return Some(days);
    }
    (0..28).map(|back| days_from_civil(LAST_LISTED_YEAR - back, month, day)).find(|listed| (days - listed) % 7 == 0)
}
