//! `to_char`, `to_date`, `to_timestamp` and `to_number`: values to and from text by a template such as `YYYY-MM`.
//!
//! - Names and symbols are those of the C locale: English, a point, a comma, and no currency sign.
//! - What is no pattern stands for itself, as does anything in double quotes.

mod number;
mod time;
mod time_read;
mod time_write;

use tricklehouse_types::SqlType::{Date, Double, Interval, Numeric, Text, Timestamp, TimestampTz};

use super::{Overload, own};

pub const OVERLOADS: &[Overload] = &[
    own("to_char", &[TimestampTz, Text], Text, time_write::to_char),
    own("to_char", &[Timestamp, Text], Text, time_write::to_char),
    own("to_char", &[Interval, Text], Text, time_write::to_char),
    own("to_char", &[Numeric, Text], Text, number::to_char),
    own("to_char", &[Double, Text], Text, number::to_char),
    own("to_date", &[Text, Text], Date, time_read::parse),
    own("to_timestamp", &[Text, Text], TimestampTz, time_read::parse),
    own("to_number", &[Text, Text], Numeric, number::to_number),
];

/// Takes the next character of a template, or a whole quotation, as the text that it stands for.
fn take_literal(rest: &mut &str) -> String {
    let mut letters = rest.chars();
    let text = match letters.next() {
        Some('"') => {
            let unescaped = || match letters.next()? {
                '"' => None,
                '\\' => letters.next(),
                letter => Some(letter),
            };
            std::iter::from_fn(unescaped).collect()
        }
        Some('\\') if letters.as_str().starts_with('"') => letters.next().into_iter().collect(),
        letter => letter.into_iter().collect(),
    };
    *rest = letters.as_str();
    text
}

/// Takes `pattern`, which may also be written in lower case, if it comes next.
fn take_pattern<'a>(rest: &mut &'a str, pattern: &str) -> Option<&'a str> {
    let (written, after) = rest.split_at_checked(pattern.len())?;
    let is_lower = || written.bytes().eq(pattern.bytes().map(|byte| byte.to_ascii_lowercase()));
    (written == pattern || is_lower()).then(|| {
        *rest = after;
        written
    })
}

/// `text` in the letter case of `pattern`: upper, lower, or as it is.
fn cased(text: &str, pattern: &str) -> String {
    match (pattern.bytes().any(|byte| byte.is_ascii_uppercase()), pattern.bytes().any(|byte| byte.is_ascii_lowercase()))
    {
        (true, false) => text.to_ascii_uppercase(),
        (false, true) => text.to_ascii_lowercase(),
        _ => text.to_owned(),
    }
}

/// The `st`, `nd`, `rd` or `th` that follows these digits.
fn ordinal(digits: &str) -> &'static str {
    match digits.as_bytes() {
        [.., b'1', _] => "th",
        [.., b'1'] => "st",
        [.., b'2'] => "nd",
        [.., b'3'] => "rd",
        _ => "th",
    }
}

/// For a number from 1 to 3999.
fn roman(number: usize) -> String {
    const UNITS: [&str; 10] = ["", "a", "aa", "aaa", "ab", "b", "ba", "baa", "baaa", "ac"];
    let places = [(1000, "M??"), (100, "CDM"), (10, "XLC"), (1, "IVX")];
    let spell = |(size, letters): (usize, &'static str)| {
        UNITS[number / size % 10].bytes().map(move |letter| char::from(letters.as_bytes()[usize::from(letter - b'a')]))
    };
    places.into_iter().flat_map(spell).collect()
}
