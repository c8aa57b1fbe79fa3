//! Spells a sheet's cell so that PostgreSQL's rules read the value that it has.

use std::borrow::Cow;

use calamine::{DataRef, ExcelDateTime, Style};

use crate::tabular::Kind;

/// From here on a float no longer holds every whole number, so its digits must not pass for an identifier's.
const EXACT_LIMIT: f64 = (1_u64 << 53) as f64;
/// Excel's own limit.
const MAX_FORMAT_BYTES: usize = 255;
/// The first count of days after the year 9999.
const END_OF_DATES: f64 = 2_958_466.0;

/// `None` if it is empty.
pub(super) fn spell<'a>(value: &'a DataRef<'_>, style: Option<&Style>) -> Option<(Kind, Cow<'a, str>)> {
    Some(match value {
        DataRef::Empty | DataRef::SharedString("") => return None,
        DataRef::String(text) if text.is_empty() => return None,
        DataRef::SharedString(text) => (Kind::String, Cow::Borrowed(*text)),
        DataRef::String(text) => (Kind::String, text.into()),
        DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => (Kind::Spelled, text.into()),
        DataRef::Bool(value) => (Kind::Spelled, value.to_string().into()),
        DataRef::Int(value) => (Kind::Number, value.to_string().into()),
        DataRef::Float(value) if let Some(code) = code(*value, format_of(style)) => {
            (if code.bytes().all(|byte| byte.is_ascii_digit()) { Kind::Number } else { Kind::Code }, code.into())
        }
        DataRef::Float(value) => (Kind::Number, number(*value).into()),
        DataRef::DateTime(moment) if moment.is_duration() => (Kind::Spelled, clock(moment.as_f64()).into()),
        DataRef::DateTime(moment) if (0.0..END_OF_DATES).contains(&moment.as_f64()) => {
            (Kind::Spelled, date(moment, style).into())
        }
        DataRef::DateTime(moment) => (Kind::Number, number(moment.as_f64()).into()),
        DataRef::Error(error) => (Kind::Failure, error.to_string().into()),
    })
}

fn format_of(style: Option<&Style>) -> &str {
    style.and_then(|style| style.number_format.as_ref()).map_or("", |format| &format.format_code)
}

fn number(value: f64) -> String {
    let is_extreme = value.abs() >= EXACT_LIMIT || (value != 0.0 && value.abs() < 1e-15);
    if is_extreme { format!("{value:e}") } else { value.to_string() }
}

/// A format such as `00000` or `000\-0000` is how a sheet shows a code with its leading zeros. `None` for any other.
fn code(value: f64, format: &str) -> Option<String> {
    if value.fract() != 0.0 || !(0.0..EXACT_LIMIT).contains(&value) || format.len() > MAX_FORMAT_BYTES {
        return None;
    }
    // As in `[<=99999]00000;00000\-0000`.
    let section = match format.strip_prefix("[<=").and_then(|rest| rest.split_once(']')) {
        Some((most, sections)) => sections.split(';').nth(usize::from(value > most.parse().ok()?))?,
        None => format.split(';').next()?,
    };
    // Its characters, with `None` for the place of a digit.
    let (mut places, mut letters) = (Vec::new(), section.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '0' => places.push(None),
            '\\' => places.push(Some(letters.next()?)),
            '"' => places.extend(letters.by_ref().take_while(|letter| *letter != '"').map(Some)),
            '_' => drop(letters.next()),
            '-' | ' ' | '(' | ')' => places.push(Some(letter)),
            _ => return None,
        }
    }
    let width = places.iter().filter(|place| place.is_none()).count();
    if width < 2 || places.iter().flatten().any(char::is_ascii_digit) {
        return None;
    }
    // The first place takes any digits that are too many.
    let digits = format!("{value:0width$}");
    let mut count = digits.len() + 1 - width;
    let (mut shown, mut digits) = (String::new(), digits.chars());
    for place in places {
        match place {
            Some(letter) => shown.push(letter),
            None => shown.extend(digits.by_ref().take(std::mem::replace(&mut count, 1))),
        }
    }
    Some(shown.trim().into())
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
