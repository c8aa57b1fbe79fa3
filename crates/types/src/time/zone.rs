//! The time zone inside a timestamp's text: an offset, an abbreviation, or a name of the tz database.

use chrono::{DateTime, Offset, TimeDelta, TimeZone};
use chrono_tz::{TZ_VARIANTS, Tz};

use super::scanner::{Fault, Scanner, number};
use super::{MICROS_PER_SECOND, civil_from_days, days_from_civil};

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

#[derive(Clone, Copy)]
pub(super) enum Zone {
    SecondsEast(i64),
    Named(Tz),
}

impl Zone {
    /// `+5`, `-0800` or `+05:30[:15]`.
    pub fn read_offset(scanner: &mut Scanner<'_>) -> Result<Self, Fault> {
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

    pub fn named(name: &str) -> Result<Self, Fault> {
        if let Some((_, minutes)) = ABBREVIATIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            return Ok(Self::SecondsEast(minutes * 60));
        }
        match name
            .parse()
            .ok()
            .or_else(|| TZ_VARIANTS.iter().copied().find(|zone| zone.name().eq_ignore_ascii_case(name)))
        {
            Some(zone) => Ok(Self::Named(zone)),
            None if name.contains(['/', '+']) => Err(Fault::UnknownZone(name.to_ascii_lowercase())),
            None => Err(Fault::Syntax),
        }
    }

    /// How far ahead of UTC the zone's clocks are when they show this day and time. A time that they show
    /// twice is the later one; a time that they skip is read with the offset before the change.
    pub fn micros_east(self, days: i64, micros: i64) -> Option<i64> {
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

/// A day within the listed years that today's rules treat as they do `days`: the same date and weekday.
fn listed_day(days: i64) -> Option<i64> {
    let (year, month, day) = civil_from_days(days);
    if year <= LAST_LISTED_YEAR {
        return Some(days);
    }
    (0..28).map(|back| days_from_civil(LAST_LISTED_YEAR - back, month, day)).find(|listed| (days - listed) % 7 == 0)
}
