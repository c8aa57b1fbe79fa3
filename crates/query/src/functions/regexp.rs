//! Regular expressions: PostgreSQL's flags, escapes and replacements, on the engine of the `regex` crate.
//!
//! - A newline is a character like any other, unless a flag says otherwise.
//! - Of two branches that match, the first is taken, where PostgreSQL takes the longest.

use std::cell::RefCell;

use regex::{Captures, Regex};
use tricklehouse_types::SqlType::{Boolean, Integer, Text};
use tricklehouse_types::{Result, SqlError, SqlState, Value};

use super::kernel::{Body, Kernel, Row};
use super::text::{MAX_BUILT_BYTES, too_long};
use super::{Overload, own};

pub const OVERLOADS: &[Overload] = &[
    own("regexp_count", &[Text, Text], Integer, count),
    own("regexp_like", &[Text, Text], Boolean, like),
    own("regexp_like", &[Text, Text, Text], Boolean, like),
    own("regexp_replace", &[Text, Text, Text], Text, replace),
    own("regexp_replace", &[Text, Text, Text, Text], Text, replace),
];

/// How many compiled patterns a thread keeps.
const KEPT_PATTERNS: usize = 16;

thread_local! {
    /// Each with its pattern and its flags, oldest first.
    static COMPILED: RefCell<Vec<(String, String, Regex)>> = const { RefCell::new(Vec::new()) };
}

/// Respells a pattern for DataFusion's operators, which use the same engine.
pub fn pattern() -> Kernel {
    Kernel::new("regexp_pattern", vec![Text], Text, Body::Cells(|row| Ok(respelled(row.text(0), "")?.into())))
}

fn respelled(pattern: &str, flags: &str) -> Result<String> {
    let embedded = pattern.strip_prefix("(?").and_then(|rest| rest.split_once(')'));
    let embedded = embedded.filter(|(flags, _)| flags.starts_with(char::is_alphabetic) && !flags.contains([':', '<']));
    let (embedded, pattern) = embedded.unwrap_or(("", pattern));
    let (mut case, mut spaced, mut quoted, mut stops_at_newline, mut by_line) = ("", false, false, false, false);
    for flag in flags.chars().filter(|flag| *flag != 'g').chain(embedded.chars()) {
        match flag {
            'i' => case = "(?i)",
            'c' => case = "(?-i)",
            'x' | 't' => spaced = flag == 'x',
            'q' => quoted = true,
            'n' | 'm' | 'p' | 'w' | 's' => {
                (stops_at_newline, by_line) = (matches!(flag, 'n' | 'm' | 'p'), matches!(flag, 'n' | 'm' | 'w'));
            }
            'b' | 'e' => return Err(SqlError::unsupported(format!("the regular expression option \"{flag}\""))),
            _ => {
                let message = format!("invalid regular expression option: \"{flag}\"");
                return Err(SqlState::INVALID_PARAMETER_VALUE.error(message));
            }
        }
    }
    let mut spelled = case.to_owned();
    if quoted {
        return Ok(spelled + &regex::escape(pattern));
    }
    let modes = [(!stops_at_newline, "(?s)"), (by_line, "(?m)"), (spaced, "(?x)")];
    spelled.extend(modes.into_iter().filter_map(|(set, mode)| set.then_some(mode)));
    let mut letters = pattern.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => match letters.next() {
                Some('b') => spelled.push_str(r"\x08"),
                Some('B') => spelled.push_str(r"\\"),
                Some('y') => spelled.push_str(r"\b"),
                Some('Y') => spelled.push_str(r"\B"),
                Some('m') => spelled.push_str(r"\b{start}"),
                Some('M') => spelled.push_str(r"\b{end}"),
                Some('Z') => spelled.push_str(r"\z"),
                Some(plain @ ('<' | '>')) => spelled.push(plain),
                other => spelled.extend(['\\'].into_iter().chain(other)),
            },
            '[' if stops_at_newline && letters.next_if_eq(&'^').is_some() => {
                spelled.push_str(r"[^\n");
                // These two stand for themselves only in the place that the newline has taken.
                spelled
                    .extend(letters.next_if(|first| "]-".contains(*first)).into_iter().flat_map(|first| ['\\', first]));
            }
            _ => spelled.push(letter),
        }
    }
    Ok(spelled)
}

fn with_regex<T>(pattern: &str, flags: &str, work: impl FnOnce(&Regex) -> Result<T>) -> Result<T> {
    COMPILED.with_borrow_mut(|compiled| {
        if let Some((.., regex)) = compiled.iter().find(|known| known.0 == pattern && known.1 == flags) {
            return work(regex);
        }
        let regex = Regex::new(&respelled(pattern, flags)?).map_err(|error| {
            let error = error.to_string();
            let cause = error.rsplit_once("error: ").map_or(error.as_str(), |(_, cause)| cause);
            SqlState::INVALID_REGULAR_EXPRESSION.error(format!("invalid regular expression: {cause}"))
        })?;
        let result = work(&regex);
        if compiled.len() == KEPT_PATTERNS {
            compiled.remove(0);
        }
        compiled.push((pattern.to_owned(), flags.to_owned(), regex));
        result
    })
}

/// Unlike the crate's own search, this finds an empty match right after another match.
fn matches<'a>(regex: &Regex, text: &'a str) -> impl Iterator<Item = Captures<'a>> {
    let mut from = Some(0);
    std::iter::from_fn(move || {
        let groups = regex.captures_at(text, from?)?;
        let whole = groups.get_match();
        from = match whole.is_empty() {
            true => text[whole.end()..].chars().next().map(|next| whole.end() + next.len_utf8()),
            false => Some(whole.end()),
        };
        Some(groups)
    })
}

fn count(row: &Row<'_>) -> Result<Value<'static>> {
    with_regex(row.text(1), "", |regex| Ok(Value::Int(matches(regex, row.text(0)).count() as i64)))
}

fn like(row: &Row<'_>) -> Result<Value<'static>> {
    if row.text(2).contains('g') {
        return Err(SqlState::INVALID_PARAMETER_VALUE.error("regexp_like() does not support the \"global\" option"));
    }
    with_regex(row.text(1), row.text(2), |regex| Ok(Value::Boolean(regex.is_match(row.text(0)))))
}

fn replace(row: &Row<'_>) -> Result<Value<'static>> {
    let (text, flags) = (row.text(0), row.text(3));
    with_regex(row.text(1), flags, |regex| {
        let (mut result, mut copied) = (String::new(), 0);
        for groups in matches(regex, text).take(if flags.contains('g') { usize::MAX } else { 1 }) {
            result.push_str(&text[copied..groups.get_match().start()]);
            expand(row.text(2), &groups, &mut result)?;
            copied = groups.get_match().end();
        }
        Ok((result + &text[copied..]).into())
    })
}

/// Only `\1` to `\9`, `\&` and `\\` are special in a replacement.
fn expand(replacement: &str, groups: &Captures<'_>, result: &mut String) -> Result<()> {
    let mut letters = replacement.chars().peekable();
    while let Some(letter) = letters.next() {
        match letters.next_if(|next| letter == '\\' && matches!(next, '1'..='9' | '&' | '\\')) {
            None | Some('\\') => result.push(letter),
            Some(group) => result.extend(groups.get(group.to_digit(10).unwrap_or(0) as usize).map(|it| it.as_str())),
        }
        if result.len() as i64 > MAX_BUILT_BYTES {
            return Err(too_long());
        }
    }
    Ok(())
}
