//! Writes dates, times and timestamps in DateStyle ISO, and intervals in IntervalStyle postgres.

use arrow::datatypes::IntervalMonthDayNano;

use super::{MICROS_PER_DAY, MICROS_PER_SECOND, civil_from_days};
use crate::number::integer;

pub(crate) fn date(days: i64, out: &mut Vec<u8>) {
    dated(days, out, |_| {});
}

/// With an offset, `micros` is an instant, and is shown as a clock that far east shows it.
pub(crate) fn timestamp(micros: i64, seconds_east: Option<i64>, out: &mut Vec<u8>) {
    let micros = micros.saturating_add(seconds_east.unwrap_or(0) * MICROS_PER_SECOND);
    dated(micros.div_euclid(MICROS_PER_DAY), out, |out| {
        out.push(b' ');
        clock(micros.rem_euclid(MICROS_PER_DAY).unsigned_abs(), out);
        seconds_east.into_iter().for_each(|seconds| offset(seconds, out));
    });
}

pub(super) fn offset(seconds_east: i64, out: &mut Vec<u8>) {
    let seconds = seconds_east.unsigned_abs();
    out.extend_from_slice(&pair(if seconds_east < 0 { b'-' } else { b'+' }, seconds / 3600));
    for unit in [60, 1].into_iter().filter(|unit| !seconds.is_multiple_of(unit * 60)) {
        out.extend_from_slice(&pair(b':', seconds / unit % 60));
    }
}

/// The date, then `rest`, then the era if it is not ours.
fn dated(days: i64, out: &mut Vec<u8>, rest: impl FnOnce(&mut Vec<u8>)) {
    let (year, month, day) = civil_from_days(days);
    integer::format_padded(if year > 0 { year } else { 1 - year }.unsigned_abs(), 4, out);
    out.extend_from_slice(&pair(b'-', month.unsigned_abs()));
    out.extend_from_slice(&pair(b'-', day.unsigned_abs()));
    rest(out);
    if year <= 0 {
        out.extend_from_slice(b" BC");
    }
}

pub(crate) fn clock(micros: u64, out: &mut Vec<u8>) {
    let (seconds, fraction) = (micros / MICROS_PER_SECOND as u64, micros % MICROS_PER_SECOND as u64);
    integer::format_padded(seconds / 3600, 2, out);
    out.extend_from_slice(&pair(b':', seconds / 60 % 60));
    out.extend_from_slice(&pair(b':', seconds % 60));
    if fraction != 0 {
        out.push(b'.');
        integer::format_padded(fraction, 6, out);
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}

fn pair(separator: u8, value: u64) -> [u8; 3] {
    [separator, b'0' + (value / 10) as u8, b'0' + (value % 10) as u8]
}

pub(crate) fn interval(value: IntervalMonthDayNano, out: &mut Vec<u8>) {
    // A positive part shows its plus only after a negative one.
    let mut previous: Option<i64> = None;
    let mut begin = |part: i64, out: &mut Vec<u8>| {
        if previous.is_some() {
            out.push(b' ');
        }
        match (part, previous.replace(part)) {
            (..0, _) => out.push(b'-'),
            (_, Some(..0)) => out.push(b'+'),
            _ => {}
        }
    };
    for (count, unit) in [(value.months / 12, " years"), (value.months % 12, " mons"), (value.days, " days")] {
        if count != 0 {
            begin(count.into(), out);
            integer::format(i64::from(count).abs(), out);
            out.extend_from_slice(&unit.as_bytes()[..unit.len() - usize::from(count == 1)]);
        }
    }
    let micros = value.nanoseconds / 1000;
    if micros != 0 || (value.months, value.days) == (0, 0) {
        begin(micros, out);
        clock(micros.unsigned_abs(), out);
    }
}
