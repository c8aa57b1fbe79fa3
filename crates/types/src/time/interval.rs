//! Reads the text of an interval: `1 day 02:03:04`, `@ 1.5 hours ago`, `1-2`, or ISO 8601's `P1DT2H`.
//!
//! - Months, days and time are kept apart; only a fraction spills into the next smaller of them.
//! - Arrow holds the time in nanoseconds, so it reaches 292 years. Months and days have 32 bits each.

use arrow::datatypes::IntervalMonthDayNano;

use super::instant::refusal;
use super::scanner::{Fault, Scanner, number};
use super::{MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND, out_of_range};
use crate::text::trim;
use crate::{Result, SqlType};

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Years(i64),
    Month,
    Days(i64),
    Micros(i64),
}

const YEAR: Unit = Unit::Years(1);
const WEEK: Unit = Unit::Days(7);
const DAY: Unit = Unit::Days(1);
const HOUR: Unit = Unit::Micros(MICROS_PER_HOUR);
const MINUTE: Unit = Unit::Micros(MICROS_PER_MINUTE);
const SECOND: Unit = Unit::Micros(MICROS_PER_SECOND);

const UNITS: [(Unit, &[&str]); 12] = [
    (DAY, &["day", "days", "d"]),
    (HOUR, &["hour", "hours", "h", "hr", "hrs"]),
    (MINUTE, &["minute", "minutes", "m", "min", "mins"]),
    (SECOND, &["second", "seconds", "s", "sec", "secs"]),
    (Unit::Month, &["month", "months", "mon", "mons"]),
    (YEAR, &["year", "years", "y", "yr", "yrs"]),
    (WEEK, &["week", "weeks", "w"]),
    (Unit::Micros(1000), &["millisecond", "milliseconds", "ms", "msec", "msecs", "msecond", "mseconds"]),
    (Unit::Micros(1), &["microsecond", "microseconds", "us", "usec", "usecs", "usecond", "useconds"]),
    (Unit::Years(10), &["decade", "decades", "dec", "decs"]),
    (Unit::Years(100), &["century", "centuries", "c", "cent"]),
    (Unit::Years(1000), &["millennium", "millennia", "mil", "mils"]),
];

pub(crate) fn parse(text: &str) -> Result<IntervalMonthDayNano> {
    let mut sum = Sum::default();
    let read = match trim(text).strip_prefix('P') {
        Some(iso) => sum.read_iso(Scanner(iso)),
        None => sum.read_words(Scanner(text)),
    };
    read.map_err(|fault| refusal(fault, SqlType::Interval, text))?;
    new(sum.months, sum.days, sum.micros)
}

pub(crate) fn new(months: i128, days: i128, micros: i128) -> Result<IntervalMonthDayNano> {
    match (months.try_into(), days.try_into(), micros.saturating_mul(1000).try_into()) {
        (Ok(months), Ok(days), Ok(nanoseconds)) => Ok(IntervalMonthDayNano { months, days, nanoseconds }),
        (Ok(_), Ok(_), Err(_)) => Err(out_of_range(SqlType::Interval, "")
            .with_detail("The hours, minutes and seconds of an interval reach 292 years.")),
        _ => Err(out_of_range(SqlType::Interval, "")),
    }
}

/// A number of some unit. Both parts have its sign.
#[derive(Clone, Copy)]
struct Amount {
    whole: i64,
    fraction: f64,
}

impl Amount {
    fn read(scanner: &mut Scanner<'_>, sign: i64) -> Result<Self, Fault> {
        let digits = scanner.digits();
        let whole = if digits.is_empty() && scanner.peek() == Some(b'.') { 0 } else { number(digits)? };
        Ok(Self { whole: sign * whole, fraction: sign as f64 * scanner.fraction() })
    }
}

#[derive(Default)]
struct Sum {
    months: i128,
    days: i128,
    micros: i128,
    /// A bit for each of `UNITS` that was given: none may come twice.
    given: u16,
}

impl Sum {
    fn read_words(&mut self, mut scanner: Scanner<'_>) -> Result<(), Fault> {
        scanner.next_token();
        scanner.eat(b'@');
        while scanner.next_token().is_some() {
            if trim(scanner.0).eq_ignore_ascii_case("ago") {
                (self.months, self.days, self.micros) = (-self.months, -self.days, -self.micros);
                break;
            }
            self.read_term(&mut scanner)?;
        }
        if self.given == 0 { Err(Fault::Syntax) } else { Ok(()) }
    }

    fn read_term(&mut self, scanner: &mut Scanner<'_>) -> Result<(), Fault> {
        let sign = scanner.sign();
        scanner.next_token();
        if scanner.at_clock() {
            self.micros += i128::from(sign) * scanner.clock()?.micros();
            return [HOUR, MINUTE, SECOND].into_iter().try_for_each(|unit| self.claim(unit));
        }
        let amount = Amount::read(scanner, sign)?;
        if amount.fraction == 0.0 && scanner.eat(b'-') {
            let months @ ..12 = scanner.number()? else { return Err(Fault::FieldOverflow) };
            self.months += i128::from(amount.whole) * 12;
            return self.add(Amount { whole: sign * months, fraction: 0.0 }, Unit::Month);
        }
        scanner.next_token();
        let mut ahead = *scanner;
        let word = ahead.word();
        if let Some((unit, _)) =
            UNITS.iter().find(|(_, names)| names.iter().any(|name| name.eq_ignore_ascii_case(word)))
        {
            *scanner = ahead;
            return self.add(amount, *unit);
        }
        // A number without a unit is days before a clock, and seconds at the end.
        ahead.sign();
        match word {
            "" if ahead.at_clock() => self.add(amount, DAY),
            "" if scanner.peek().is_none() => self.add(amount, SECOND),
            _ => Err(Fault::Syntax),
        }
    }

    fn read_iso(&mut self, mut scanner: Scanner<'_>) -> Result<(), Fault> {
        let mut units = &[(b'Y', YEAR), (b'M', Unit::Month), (b'W', WEEK), (b'D', DAY)][..];
        loop {
            if scanner.eat(b'T') {
                units = &[(b'H', HOUR), (b'M', MINUTE), (b'S', SECOND)];
            }
            let sign = scanner.sign();
            let amount = Amount::read(&mut scanner, sign)?;
            let (_, unit) = units.iter().find(|(letter, _)| scanner.eat(*letter)).ok_or(Fault::Syntax)?;
            self.add(amount, *unit)?;
            if scanner.peek().is_none() {
                return Ok(());
            }
        }
    }

    fn claim(&mut self, unit: Unit) -> Result<(), Fault> {
        let bit = 1 << UNITS.iter().take_while(|(known, _)| *known != unit).count();
        if self.given & bit != 0 {
            return Err(Fault::Syntax);
        }
        self.given |= bit;
        Ok(())
    }

    fn add(&mut self, Amount { whole, fraction }: Amount, unit: Unit) -> Result<(), Fault> {
        self.claim(unit)?;
        if !matches!(unit, Unit::Micros(_)) && i32::try_from(whole).is_err() {
            return Err(Fault::FieldOverflow);
        }
        let times = |size: i64| i128::from(whole) * i128::from(size) + nearest(fraction * size as f64);
        match unit {
            Unit::Years(years) => self.months += times(years * 12),
            Unit::Micros(micros) => self.micros += times(micros),
            Unit::Month => {
                self.months += i128::from(whole);
                self.spill(fraction * 30.0);
            }
            Unit::Days(days) => {
                self.days += i128::from(whole * days);
                self.spill(fraction * days as f64);
            }
        }
        Ok(())
    }

    fn spill(&mut self, days: f64) {
        self.days += days as i128;
        self.micros += nearest(days.fract() * MICROS_PER_DAY as f64);
    }
}

fn nearest(value: f64) -> i128 {
    value.round_ties_even() as i128
}
