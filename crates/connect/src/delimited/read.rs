//! Gives the lines of text or CSV as records, or many at once for as long as they are plain.

use std::borrow::Cow;
use std::io::Read;

use tricklehouse_types::Result;

use super::lines::Lines;
use super::plain::PlainLines;
use super::{Dialect, END_MARKER, Opening, cells, malformed};
use crate::tabular::Record;

pub(crate) struct Reader {
    lines: Lines,
    plain: PlainLines,
    dialect: Dialect,
    opening: Opening,
    is_file: bool,
    is_finished: bool,
    rewritten: Vec<u8>,
}

impl Reader {
    /// `input` is UTF-8. It is a stream if quotes open anywhere, and otherwise a file.
    pub fn new(input: Box<dyn Read + Send>, dialect: Dialect, opening: Opening) -> Self {
        let is_file = opening != Opening::Anywhere;
        let (lines, plain) = (Lines::new(input, dialect.quoting, opening, is_file), PlainLines::new(is_file));
        Self { lines, plain, dialect, opening, is_file, is_finished: false, rewritten: Vec::new() }
    }

    pub fn dialect(&self) -> &Dialect {
        &self.dialect
    }

    /// Splits off at most `limit` cells of the next line; `false` at the end of the data.
    pub fn next(&mut self, record: &mut Record, limit: usize) -> Result<bool> {
        let found = self.advance();
        record.begin(self.lines.number());
        if !found? {
            self.is_finished = true;
            return Ok(false);
        }
        record.keep_line(self.lines.current());
        // A line in another encoding still shows the file's separator and shape.
        let line = self.lines.text().map(Cow::Borrowed).unwrap_or_else(|fault| {
            record.fault = Some(fault);
            String::from_utf8_lossy(self.lines.current())
        });
        if let Err(fault) = cells::split(&line, &self.dialect, self.opening, limit, &mut self.rewritten, record) {
            record.fault.get_or_insert(fault);
        }
        // In the text format, a line of only delimiters is a row of empty strings.
        let is_bare = || match self.dialect.quoting {
            Some(_) if record.len() > 1 => line.trim_matches([' ', '"', char::from(self.dialect.delimiter)]).is_empty(),
            _ => record.len() == 1,
        };
        record.is_blank = self.is_file && record.fault.is_none() && is_bare() && record.filled().next().is_none();
        Ok(true)
    }

    /// Up to `most` plain lines of `width` cells that come next, as their bytes and their cells.
    pub fn plain_lines(&mut self, width: usize, most: usize) -> Option<(&[u8], &PlainLines)> {
        let (unread, ending) = self.lines.unread();
        if self.dialect.is_padded || self.is_finished {
            return None;
        }
        self.plain.split(unread, ending, &self.dialect, width, most);
        (self.plain.count > 0).then(|| (&unread[..self.plain.bytes], &self.plain))
    }

    /// Passes over those that were last given.
    pub fn skip_plain_lines(&mut self) {
        self.lines.skip(self.plain.count, self.plain.bytes);
    }

    /// Moves to the next line; `false` at the end of the data.
    fn advance(&mut self) -> Result<bool> {
        let found = self.lines.advance()?;
        match (found && self.lines.current() == END_MARKER, self.is_file, self.dialect.quoting) {
            (false, ..) | (true, true, Some(_)) => return Ok(found),
            (true, false, _) => self.lines.drain()?,
            (true, true, None) => {
                while self.lines.advance()? {
                    if !self.lines.current().is_empty() {
                        return Err(malformed("the file has data after its end-of-copy marker"));
                    }
                }
            }
        }
        Ok(false)
    }
}
