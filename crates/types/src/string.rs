//! `text`, `varchar(n)` and `char(n)`. Lengths count characters, and no string holds a NUL.

use crate::{Result, SqlError, SqlState, SqlType};

/// The part of `text` that a column of this type keeps: only blanks are ever cut.
#[inline]
pub(crate) fn fit(sql_type: SqlType, text: &str) -> Result<&str> {
    shorten(sql_type, refuse_nul(text)?)
}

#[inline]
pub(crate) fn refuse_nul(text: &str) -> Result<&str> {
    if memchr::memchr(0, text.as_bytes()).is_some() { Err(invalid_bytes(&[0])) } else { Ok(text) }
}

/// [`fit`], for text that has no NUL.
#[inline(always)]
pub(crate) fn shorten(sql_type: SqlType, text: &str) -> Result<&str> {
    let (text, length) = match sql_type {
        SqlType::Varchar(Some(length)) => (text, length as usize),
        SqlType::Char(length) => {
            (&text[..text.bytes().rposition(|byte| byte != b' ').map_or(0, |last| last + 1)], length as usize)
        }
        _ => return Ok(text),
    };
    if text.len() <= length { Ok(text) } else { cut(sql_type, text, length) }
}

fn cut(sql_type: SqlType, text: &str, length: usize) -> Result<&str> {
    let (kept, excess) = text.split_at(text.char_indices().nth(length).map_or(text.len(), |(at, _)| at));
    if excess.bytes().any(|byte| byte != b' ') {
        return Err(SqlState::STRING_DATA_RIGHT_TRUNCATION.error(format!("value too long for type {sql_type}")));
    }
    Ok(kept)
}

#[inline]
pub(crate) fn format(sql_type: SqlType, text: &str, out: &mut Vec<u8>) {
    out.extend_from_slice(text.as_bytes());
    if let SqlType::Char(length) = sql_type {
        out.resize(out.len() + (length as usize).saturating_sub(text.chars().count()), b' ');
    }
}

/// `bytes` as text, or the error that shows the first of them that are not UTF-8.
#[inline]
pub fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|error| {
        let rest = &bytes[error.valid_up_to()..];
        let announced = rest.first().map_or(0, |lead| lead.leading_ones() as usize);
        invalid_bytes(&rest[..if (2..=4).contains(&announced) { announced } else { 1 }.min(rest.len())])
    })
}

#[cold]
fn invalid_bytes(bytes: &[u8]) -> SqlError {
    let shown: Vec<_> = bytes.iter().map(|byte| format!("{byte:#04x}")).collect();
    SqlState::CHARACTER_NOT_IN_REPERTOIRE
        .error(format!("invalid byte sequence for encoding \"UTF8\": {}", shown.join(" ")))
}
