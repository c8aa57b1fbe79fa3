//! Respells patterns: PostgreSQL's regular expressions for the `regex` crate, and those of `SIMILAR TO` as the former.

use tricklehouse_types::{Result, SqlError, SqlState};

pub fn respelled(pattern: &str, flags: &str) -> Result<String> {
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

/// A pattern of `SIMILAR TO` matches the whole text. The part between two escaped double quotes is its one group.
pub fn similar(pattern: &str, escape: &str) -> Result<String> {
    let mut escapes = escape.chars();
    let (escape, None) = (escapes.next(), escapes.next()) else {
        return Err(SqlState::INVALID_ESCAPE_SEQUENCE.error("invalid escape string"));
    };
    let (mut spelled, mut letters, mut markers, mut brackets) = ("^(?:".to_owned(), pattern.chars(), 0, 0);
    while let Some(letter) = letters.next() {
        match letter {
            _ if Some(letter) == escape => match letters.next() {
                Some('"') if brackets == 0 && markers == 2 => {
                    let message = "SQL regular expression may not contain more than two escape-double-quote separators";
                    return Err(SqlState::INVALID_USE_OF_ESCAPE_CHARACTER.error(message));
                }
                Some('"') if brackets == 0 => {
                    spelled += if markers == 0 { ")(" } else { ")(?:" };
                    markers += 1;
                }
                next => spelled.extend(next.into_iter().flat_map(|next| ['\\', next])),
            },
            '[' | ']' => {
                brackets = if letter == '[' { brackets + 1 } else { 0.max(brackets - 1) };
                spelled.push(letter);
            }
            '\\' => spelled += r"\\",
            _ if brackets > 0 => spelled.push(letter),
            '%' => spelled += ".*",
            '_' => spelled.push('.'),
            '(' => spelled += "(?:",
            '.' | '^' | '$' => spelled.extend(['\\', letter]),
            _ => spelled.push(letter),
        }
        // What comes before the group matches as little as it can.
        if markers == 1 && spelled.ends_with(")(") && spelled.starts_with("^(?:") {
            spelled.replace_range(..4, "^(?U:");
        }
    }
    Ok(spelled + ")$")
}
