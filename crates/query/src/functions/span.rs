//! An interval as it is computed with.
//!
//! - Months, days and microseconds stay apart, since only a date can tell how long the first two are.

use arrow::datatypes::IntervalMonthDayNano;
use chrono::Months;
use tricklehouse_types::SqlType::{Interval, Timestamp};
use tricklehouse_types::{Result, Value, Zone};

use super::kernel::Row;
use super::time::{DAYS_PER_MONTH, MICROS_PER_DAY, civil, out_of_range};

/// An interval, with room to overflow in.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub months: i64,
    pub days: i64,
    pub micros: i64,
}

impl From<IntervalMonthDayNano> for Span {
    fn from(interval: IntervalMonthDayNano) -> Self {
        Self::new(interval.months.into(), interval.days.into(), interval.nanoseconds / 1000)
    }
}

impl Span {
    pub fn new(months: i64, days: i64, micros: i64) -> Self {
        Self { months, days, micros }
    }

    pub fn of(row: &Row<'_>, at: usize) -> Self {
        row.interval(at).into()
    }

    pub fn value(self) -> Result<Value<'static>> {
        match (self.months.try_into(), self.days.try_into(), self.micros.checked_mul(1000)) {
            (Ok(months), Ok(days), Some(nanos)) => Ok(Value::Interval(IntervalMonthDayNano::new(months, days, nanos))),
            _ => Err(out_of_range(Interval)),
        }
    }

    /// The microseconds by which intervals compare.
    pub fn length(self) -> i128 {
        i128::from(self.months * DAYS_PER_MONTH + self.days) * i128::from(MICROS_PER_DAY) + i128::from(self.micros)
    }

    /// The instant this long after `start`. Months and days go by the calendar of `zone`, and a month's step stops at
    /// the end of a shorter month.
    pub fn after(self, mut start: i64, zone: Zone) -> Result<i64> {
        let moved = |from: i64, by: i128| match Timestamp.moment(i128::from(from) + by)? {
            Value::Int(micros) => Ok(micros),
            _ => Err(out_of_range(Timestamp)),
        };
        if Timestamp.is_infinite(start) {
            return Ok(start);
        }
        if self.months != 0 {
            let (time, months) = (civil(zone.local(start)?)?, Months::new(self.months.unsigned_abs() as u32));
            let time = if self.months > 0 { time.checked_add_months(months) } else { time.checked_sub_months(months) };
            start = zone.instant(time.ok_or_else(|| out_of_range(Timestamp))?.and_utc().timestamp_micros())?;
        }
        if self.days != 0 {
            start = zone.instant(moved(zone.local(start)?, Self::new(0, self.days, 0).length())?)?;
        }
        moved(start, self.micros.into())
    }

    pub fn hours_justified(self) -> Self {
        let (days, micros) = carried(self.days, self.micros, MICROS_PER_DAY);
        Self { days, micros, ..self }
    }

    pub fn days_justified(self) -> Self {
        let (months, days) = carried(self.months, self.days, DAYS_PER_MONTH);
        Self { months, days, ..self }
    }

    pub fn justified(self) -> Self {
        let days = Self::new(0, self.months * DAYS_PER_MONTH + self.days, self.micros);
        days.hours_justified().days_justified()
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(self.months + other.months, self.days + other.days, self.micros + other.micros)
    }

    pub fn negated(self) -> Self {
        Self::new(-self.months, -self.days, -self.micros)
    }

    pub fn around_the_clock(self, time: i64) -> Value<'static> {
        Value::Int((time + self.micros).rem_euclid(MICROS_PER_DAY))
    }

    /// Scales each field. A fraction of a month becomes days, and a fraction of a day becomes time.
    pub fn scaled(self, scale: impl Fn(f64) -> f64) -> Result<Self> {
        let settled = |value: f64| (value * 1e6).round() / 1e6;
        let (months, days) = (scale(self.months as f64), scale(self.days as f64));
        let month_days = settled(months.fract() * DAYS_PER_MONTH as f64);
        let seconds = settled((days.fract() + month_days.fract()) * 86_400.0);
        let carried = (seconds / 86_400.0).trunc();
        let micros = (scale(self.micros as f64) + (seconds - carried * 86_400.0) * 1e6).round_ties_even();
        if !micros.is_finite() {
            return Err(out_of_range(Interval));
        }
        Ok(Self::new(months as i64, (days.trunc() + month_days.trunc() + carried) as i64, micros as i64))
    }
}

/// The same amount, with less than one large unit left in the small ones, and one sign for both.
fn carried(large: i64, small: i64, small_per_large: i64) -> (i64, i64) {
    let (total, each) =
        (i128::from(large) * i128::from(small_per_large) + i128::from(small), i128::from(small_per_large));
    ((total / each) as i64, (total % each) as i64)
}
