//! Tells PostgreSQL's text format from the tab-delimited text of a spreadsheet, where no option or extension does.
//!
//! - It stays the text format unless the file has something that `COPY TO` with the same options does not write.

use memchr::{memchr, memmem};
use tricklehouse_types::{Result, SqlType};

use super::{Dialect, END_MARKER, ESCAPES, Quoting, malformed, separator};
use crate::Field;
use crate::options::Header;

/// The dialect of the file that begins with `start`. `text` is the presumed one.
pub(super) fn settle(
    start: &[u8],
    text: &Dialect,
    fields: &[Field],
    header: Header,
    has_mark: bool,
) -> Result<Dialect> {
    let cells = || start.split(|byte| [text.delimiter, b'\n', b'\r'].contains(byte));
    let (mut has_doubled, mut has_stray, mut rest) = (false, false, start);
    while let Some(&[_, letter, ref after @ ..]) = memchr(b'\\', rest).map(|at| &rest[at..]) {
        let is_known = matches!(letter, b'\\' | b'0'..=b'7' | b'x') || ESCAPES.iter().any(|(it, _)| *it == letter);
        has_doubled |= letter == b'\\';
        has_stray |= !is_known && letter != text.delimiter;
        rest = after;
    }
    // `\N` is among the strays, and so is any other NULL string with a backslash.
    let is_marker = |cell: &[u8]| cell == END_MARKER || (cell.contains(&b'\\') && cell == text.null.as_bytes());
    let is_escaped = if has_stray { cells().any(is_marker) } else { has_doubled };
    if is_escaped {
        return Ok(text.clone());
    }
    let null = if text.null == "\\N" { String::new() } else { text.null.clone() };
    let csv = Dialect { quoting: Some(Quoting { quote: b'"', escape: b'"' }), null, ..text.clone() };
    let has_returns = memchr(b'\r', start).is_some();
    let has_own_headings = match header {
        Header::Absent => false,
        Header::Unstated => separator::headings(start, &csv, fields).is_some(),
        _ => has_returns || separator::headings(start, &csv, fields).is_some_and(|at| at != (text.delimiter, 1)),
    };
    if has_mark || has_stray || has_own_headings {
        return Ok(csv);
    }
    // A spreadsheet quotes just the cells with a comma or a quote, and all of them.
    let needs_quotes = |cell: &&[u8]| cell.contains(&b',') || cell.contains(&b'"');
    let is_quoted = |cell: &[u8]| matches!(cell, [b'"', inner @ .., b'"'] if inner.contains(&b',') || memmem::find(inner, b"\"\"").is_some());
    let may_be_saved = has_returns || matches!(header, Header::Present | Header::Match);
    let has_json = fields.iter().any(|field| matches!(field.sql_type, SqlType::Json | SqlType::Jsonb));
    if may_be_saved && !has_json && cells().any(is_quoted) && cells().filter(needs_quotes).all(is_quoted) {
        let error =
            malformed("the file has cells in quotes, which a spreadsheet adds and PostgreSQL's text format keeps");
        return Err(error.with_hint("Give the option FORMAT tsv to take them off, or FORMAT text to keep them."));
    }
    Ok(text.clone())
}
