//! Gives the lines of text or CSV as records, or many at once for as long as they are plain.

use std::io::Read;

use tricklehouse_types::Result;

use super::lines::Lines;
use super::plain::PlainLines;
use super::{Dialect, END_MARKER, cells, malformed};
use crate::tabular::Record;

pub(crate) struct Reader {
    lines: Lines,
    plain: PlainLines,
    dialect: Dialect,
    is_file: bool,
    is_finished: bool,
    rewritten: Vec<u8>,
}

impl Reader {
    /// `input` is UTF-8.
    pub fn new(input: Box<dyn Read + Send>, dialect: Dialect, is_file: bool) -> Self {
        let (lines, plain) = (Lines::new(input, dialect.quoting, is_file), PlainLines::new(is_file));
        Self { lines, plain, dialect, is_file, is_finished: false, rewritten: Vec::new() }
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
        let split = self.lines.text().and_then(|line| {
            cells::split(line, &self.dialect, limit, &mut self.rewritten, record)?;
            // In the text format, a line of only delimiters is a row of empty strings.
            let is_bare = || line.trim_matches([' ', '"', char::from(self.dialect.delimiter)]).is_empty();
            Ok(if self.dialect.quoting.is_some() && record.len() > 1 { is_bare() } else { record.len() == 1 })
        });
        record.is_blank = self.is_file && split == Ok(true) && record.filled().next().is_none();
        record.fault = split.err();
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
