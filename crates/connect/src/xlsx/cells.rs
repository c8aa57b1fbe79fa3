//! Spells a sheet's cell so that PostgreSQL's rules read the value that it has.

use std::borrow::Cow;

use calamine::{DataRef, ExcelDateTime, Style};

use crate::tabular::Kind;

/// From here on a float no longer holds every whole number, so its digits must not pass for an identifier's.
const EXACT_LIMIT: f64 = (1_u64 << 53) as f64;
/// The first count of days after the year 9999.
const END_OF_DATES: f64 = 2_958_466.0;

/// `None` if it is empty.
pub(super) fn spell<'a>(value: &'a DataRef<'_>, style: Option<&Style>) -> Option<(Kind, Cow<'a, str>)> {
    Some(match value {
        DataRef::Empty | DataRef::SharedString("") => return None,
        DataRef::String(text) if text.is_empty() => return None,
        DataRef::SharedString(text) => (Kind::Spelled, Cow::Borrowed(*text)),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => (Kind::Spelled, text.into()),
        DataRef::Bool(value) => (Kind::Spelled, value.to_string().into()),
        DataRef::Int(value) => (Kind::Number, value.to_string().into()),
        DataRef::Float(value) => (Kind::Number, number(*value, style).into()),
        DataRef::DateTime(moment) if moment.is_duration() => (Kind::Spelled, clock(moment.as_f64()).into()),
        DataRef::DateTime(moment) if (0.0..END_OF_DATES).contains(&moment.as_f64()) => {
            (Kind::Spelled, date(moment, style).into())
        }
        DataRef::DateTime(moment) => (Kind::Number, number(moment.as_f64(), None).into()),
        DataRef::Error(error) => (Kind::Failure, error.to_string().into()),
    })
}

fn format_of(style: Option<&Style>) -> &str {
    style.and_then(|style| style.number_format.as_ref()).map_or("", |format| &format.format_code)
}

/// A format such as `00000` is how a sheet shows a code's leading zeros.
fn number(value: f64, style: Option<&Style>) -> String {
    match format_of(style) {
        _ if value.abs() >= EXACT_LIMIT || (value != 0.0 && value.abs() < 1e-15) => format!("{value:e}"),
        zeros if value.fract() == 0.0 && value >= 0.0 && zeros.bytes().all(|byte| byte == b'0') => {
            format!("{value:0width$}", width = zeros.len().min(usize::from(u8::MAX)))
        }
        _ => value.to_string(),
    }
}

fn date(moment: &ExcelDateTime, style: Option<&Style>) -> String {
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let time = format!("{hour:02}:{minute:02}:{second:02}.{milli:03}");
    let time = time.trim_end_matches(".000");
    match (moment.as_f64() < 1.0, time) {
        (true, _) => time.into(),
        (false, "00:00:00") if !format_of(style).contains(':') => format!("{year:04}-{month:02}-{day:02}"),
        (false, _) => format!("{year:04}-{month:02}-{day:02} {time}"),
    }
}

fn clock(days: f64) -> String {
    let (sign, millis) = (if days < 0.0 { "-" } else { "" }, (days.abs() * 86_400_000.0).round() as u64);
    let (hours, minutes, seconds) = (millis / 3_600_000, millis / 60_000 % 60, millis / 1000 % 60);
    format!("{sign}{hours:02}:{minutes:02}:{seconds:02}.{:03}", millis % 1000)
}
