//! Cuts a line into cells, and undoes their quotes and backslashes.
//!
//! A cell is NULL only if it is the NULL string as written: neither quoted nor escaped into it.

use memchr::memchr2;
use tricklehouse_types::{Result, SqlError, utf8};

use super::{Dialect, ESCAPES, Opening, Quoting, malformed};
use crate::tabular::{Kind, Record};

/// Splits off at most `limit` cells. `rewritten` is room to work in.
pub(super) fn split(
    line: &str,
    dialect: &Dialect,
    opening: Opening,
    limit: usize,
    rewritten: &mut Vec<u8>,
    record: &mut Record,
) -> Result<()> {
    let bytes = line.as_bytes();
    let special = dialect.quoting.map_or(b'\\', |quoting| quoting.quote);
    let mut start = 0;
    while start <= bytes.len() && record.len() < limit {
        start += usize::from(dialect.is_padded && start > 0 && bytes.get(start) == Some(&b' '));
        let stop = memchr2(dialect.delimiter, special, &bytes[start..]).map_or(bytes.len(), |at| start + at);
        let (end, text) = if bytes.get(stop) == Some(&special) {
            rewritten.clear();
            let end = match dialect.quoting {
                Some(quoting) => {
                    let (end, has_tail) = unquote(bytes, start, dialect.delimiter, quoting, opening, rewritten);
                    if has_tail && matches!(opening, Opening::After(_)) {
                        record.fault.get_or_insert_with(text_after_quote);
                    }
                    end
                }
                None => unescape(bytes, start, dialect.delimiter, rewritten)?,
            };
            // An escape such as \377 can spell bytes that are not UTF-8.
            (end, if bytes[start..end] == *dialect.null.as_bytes() { &dialect.null } else { utf8(rewritten)? })
        } else {
            (stop, &line[start..stop])
        };
        record.push(if bytes[start..end] == *dialect.null.as_bytes() { Kind::Null } else { Kind::Spelled }, text);
        start = end + 1;
    }
    Ok(())
}

#[cold]
fn text_after_quote() -> SqlError {
    malformed("a cell goes on after its closing quote").with_hint(
        "If backslashes escape the file's quotes, give the option ESCAPE '\\'. If it quotes nothing, give QUOTE E'\\b'.",
    )
}

/// Takes a CSV cell with quotes, which `lines` has seen to be closed. Returns where it ends, and whether more than
/// blanks follow a closing quote.
fn unquote(
    line: &[u8],
    mut at: usize,
    delimiter: u8,
    Quoting { quote, escape }: Quoting,
    opening: Opening,
    out: &mut Vec<u8>,
) -> (usize, bool) {
    let (mut quoted, mut after_quote, mut has_tail) = (false, None, false);
    loop {
        match line[at..] {
            [] => return (at, has_tail),
            [byte, ..] if byte == delimiter && !quoted => return (at, has_tail),
            [byte, next, ..] if quoted && byte == escape && (next == quote || next == escape) => {
                out.push(next);
                at += 1;
            }
            [byte, ..] if byte == quote && (quoted || after_quote == Some(at) || opening.allows(&line[..at])) => {
                (quoted, after_quote) = (!quoted, Some(at + 1));
            }
            [byte, ..] => {
                has_tail |= !quoted && after_quote.is_some() && !byte.is_ascii_whitespace();
                out.push(byte);
            }
        }
        at += 1;
    }
}

/// Takes a cell of the text format with backslashes, and returns where it ends.
fn unescape(line: &[u8], mut at: usize, delimiter: u8, out: &mut Vec<u8>) -> Result<usize> {
    loop {
        let (byte, length) = match line[at..] {
            [] => return Ok(at),
            [byte, ..] if byte == delimiter => return Ok(at),
            [b'\\'] => (None, 1),
            [b'\\', b'.', ..] => return Err(malformed("end-of-copy marker corrupt")),
            [b'\\', b'0'..=b'7', ..] => code(&line[at..], 1, 8, 3),
            [b'\\', b'x', digit, ..] if digit.is_ascii_hexdigit() => code(&line[at..], 2, 16, 2),
            [b'\\', letter, ..] => {
                (Some(ESCAPES.iter().find(|(known, _)| *known == letter).map_or(letter, |(_, byte)| *byte)), 2)
            }
            [byte, ..] => (Some(byte), 1),
        };
        out.extend(byte);
        at += length;
    }
}

/// The byte that up to `most` digits after a prefix spell, and the length of the whole escape.
fn code(escape: &[u8], prefix: usize, radix: u32, most: usize) -> (Option<u8>, usize) {
    let digits = escape[prefix..].iter().take(most).map_while(|digit| char::from(*digit).to_digit(radix));
    let (value, length) = digits.fold((0, prefix), |(value, length), digit| (value * radix + digit, length + 1));
    (Some(value as u8), length)
}
