//! How a delimited file or stream is spelled. Its delimiter, quote and escape are ASCII.

use encoding_rs::Encoding;
use tricklehouse_types::{Result, SqlState};

use super::separator::is_usual;
use crate::Field;

#[derive(Clone, Debug)]
pub(crate) struct Dialect {
    pub delimiter: u8,
    pub is_delimiter_stated: bool,
    /// Whether it is the text format only for want of another, so that a file may turn out to be a spreadsheet's.
    pub is_presumed: bool,
    /// Whether a space follows each delimiter, and is no part of the cell.
    pub is_padded: bool,
    /// `None` is the text format, which escapes with backslashes instead.
    pub quoting: Option<Quoting>,
    pub null: String,
    /// `None` is UTF-8.
    pub encoding: Option<&'static Encoding>,
    pub force_null: Columns,
    pub force_not_null: Columns,
    pub force_quote: Columns,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Quoting {
    pub quote: u8,
    pub escape: u8,
}

/// Where a quote begins quoting. Elsewhere it is a character, as in `Monitor 24"`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Opening {
    /// PostgreSQL's rule, for streams.
    Anywhere,
    /// At the start of a cell, which follows this delimiter and any spaces.
    After(u8),
    /// Also after any usual separator, while it is not yet known which a file has.
    AfterAny(u8),
}

impl Opening {
    /// For a quote that follows `before` in its line, and is outside quotes.
    pub fn allows(self, before: &[u8]) -> bool {
        let (Self::After(delimiter) | Self::AfterAny(delimiter)) = self else { return true };
        let last = before.iter().rfind(|byte| **byte != b' ' || delimiter == b' ');
        last.is_none_or(|last| *last == delimiter || (matches!(self, Self::AfterAny(_)) && is_usual(*last)))
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Columns {
    All,
    Named(Vec<String>),
}

impl Dialect {
    /// Refuses the combinations in which one byte would have two meanings.
    pub fn check(&self) -> Result<()> {
        use SqlState as State;
        let (delimiter, null) = (self.delimiter, self.null.as_bytes());
        let follows_backslash = matches!(delimiter, b'\\' | b'.' | b'a'..=b'z' | b'0'..=b'9');
        Err(match self.quoting {
            _ if self.null.contains(['\r', '\n']) => {
                State::INVALID_PARAMETER_VALUE.error("COPY null representation cannot use newline or carriage return")
            }
            None if follows_backslash => {
                State::INVALID_PARAMETER_VALUE.error(format!("COPY delimiter cannot be \"{}\"", char::from(delimiter)))
            }
            Some(Quoting { quote, .. }) if quote == delimiter => {
                State::INVALID_PARAMETER_VALUE.error("COPY delimiter and quote must be different")
            }
            _ if null.contains(&delimiter) => {
                State::FEATURE_NOT_SUPPORTED.error("COPY delimiter must not appear in the NULL specification")
            }
            Some(Quoting { quote, .. }) if null.contains(&quote) => {
                State::FEATURE_NOT_SUPPORTED.error("CSV quote character must not appear in the NULL specification")
            }
            _ => return Ok(()),
        })
    }
}

impl Columns {
    /// For each field, whether it is one of these columns, which `option` named.
    pub fn among(&self, fields: &[Field], option: &str) -> Result<Vec<bool>> {
        let Self::Named(names) = self else { return Ok(vec![true; fields.len()]) };
        match names.iter().find(|name| fields.iter().all(|field| field.name != **name)) {
            Some(name) => {
                Err(SqlState::INVALID_COLUMN_REFERENCE
                    .error(format!("{option} column \"{name}\" not referenced by COPY")))
            }
            None => Ok(fields.iter().map(|field| names.contains(&field.name)).collect()),
        }
    }
}
