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
    let (mut letters, mut in_class) = (pattern.chars().peekable(), false);
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => match letters.next() {
                Some('b') => spelled.push_str(r"\x08"),
                Some('B') => spelled.push_str(r"\\"),
                // The crate's own take the digits of every script, which no cast does.
                Some('d') => spelled.push_str("[0-9]"),
                Some('D') => spelled.push_str("[^0-9]"),
                Some('y') => spelled.push_str(r"\b"),
                Some('Y') => spelled.push_str(r"\B"),
                Some('m') => spelled.push_str(r"\b{start}"),
                Some('M') => spelled.push_str(r"\b{end}"),
                Some('1'..='9') => return Err(SqlError::unsupported("a back-reference in a regular expression")),
                Some('Z') => spelled.push_str(r"\z"),
                Some(plain @ ('<' | '>')) => spelled.push(plain),
                other => spelled.extend(['\\'].into_iter().chain(other)),
            },
            '[' if !in_class => {
                spelled.push('[');
                if letters.next_if_eq(&'^').is_some() {
                    spelled += if stops_at_newline { r"^\n" } else { "^" };
                }
                // These two stand for themselves in the first place.
                spelled
                    .extend(letters.next_if(|first| "]-".contains(*first)).into_iter().flat_map(|first| ['\\', first]));
                in_class = true;
            }
            '[' if letters.peek() == Some(&':') => {
                spelled.extend(['['].into_iter().chain(letters.by_ref().take_while(|next| *next != ']')).chain([']']));
            }
            // The crate has operators on classes, and no plain brace.
            '[' | '&' | '~' if in_class => spelled.extend(['\\', letter]),
            '{' if !letters.peek().is_some_and(char::is_ascii_digit) => spelled += r"\{",
            ']' => {
                in_class = false;
                spelled.push(letter);
            }
            '(' if !in_class && is_look_around(letters.clone()) => {
                return Err(SqlError::unsupported("look-around in a regular expression"));
            }
            _ => spelled.push(letter),
        }
    }
    Ok(spelled)
}

/// Of what follows an opening parenthesis.
fn is_look_around(mut after: impl Iterator<Item = char>) -> bool {
    after.next() == Some('?') && matches!(after.next(), Some('=' | '!' | '<'))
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
