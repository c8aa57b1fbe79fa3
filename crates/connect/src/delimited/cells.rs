//! Cuts a line into cells. A cell is a slice of its line, unless quotes or backslashes inside it must be undone.

use std::ops::Range;

use memchr::memchr2;
use tricklehouse_types::{Result, utf8};

use super::{Dialect, ESCAPES, Quoting, malformed};

/// The cells of one line. Reused from line to line, so that a row costs no allocation.
#[derive(Default)]
pub(super) struct Cells {
    spans: Vec<Span>,
    rewritten: Vec<u8>,
}

struct Span {
    range: Range<usize>,
    /// Whether `range` is in `rewritten`, and not in the line.
    is_rewritten: bool,
    is_null: bool,
}

impl Cells {
    /// Splits off at most `limit` cells.
    pub fn split(&mut self, line: &str, dialect: &Dialect, limit: usize) -> Result<()> {
        self.spans.clear();
        self.rewritten.clear();
        let (line, null) = (line.as_bytes(), dialect.null.as_bytes());
        let special = dialect.quoting.map_or(b'\\', |quoting| quoting.quote);
        let mut start = 0;
        while start <= line.len() && self.spans.len() < limit {
            let stop = memchr2(dialect.delimiter, special, &line[start..]).map_or(line.len(), |at| start + at);
            let end = match dialect.quoting {
                _ if line.get(stop) != Some(&special) => {
                    self.spans.push(Span {
                        range: start..stop,
                        is_rewritten: false,
                        is_null: line[start..stop] == *null,
                    });
                    stop
                }
                Some(quoting) => self.push_quoted(line, start, dialect.delimiter, quoting),
                None => self.push_escaped(line, start, dialect)?,
            };
            start = end + 1;
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// Whether the cell is the NULL string as written: neither quoted nor escaped into it.
    #[inline]
    pub fn is_null(&self, position: usize) -> bool {
        self.spans[position].is_null
    }

    /// The text of a cell of `line`, which was the last one split.
    #[inline]
    pub fn text<'a>(&'a self, line: &'a str, position: usize) -> Result<&'a str> {
        let span = &self.spans[position];
        // An escape such as \377 can spell bytes that are not UTF-8.
        if span.is_rewritten { utf8(&self.rewritten[span.range.clone()]) } else { Ok(&line[span.range.clone()]) }
    }

    pub fn texts<'a>(&'a self, line: &'a str) -> Result<Vec<&'a str>> {
        (0..self.len()).map(|position| self.text(line, position)).collect()
    }

    /// Takes a CSV cell with quotes, which `lines` has seen to be closed, and returns where it ends.
    fn push_quoted(&mut self, line: &[u8], start: usize, delimiter: u8, Quoting { quote, escape }: Quoting) -> usize {
        if line[start] == quote
            && let Some(close) = memchr2(quote, escape, &line[start + 1..]).map(|at| start + 1 + at)
            && line[close] == quote
            && line.get(close + 1).is_none_or(|next| *next == delimiter)
        {
            self.spans.push(Span { range: start + 1..close, is_rewritten: false, is_null: false });
            return close + 1;
        }
        let (first, mut at, mut quoted) = (self.rewritten.len(), start, false);
        loop {
            match line[at..] {
                [] => break,
                [byte, ..] if byte == delimiter && !quoted => break,
                [byte, next, ..] if quoted && byte == escape && (next == quote || next == escape) => {
                    self.rewritten.push(next);
                    at += 1;
                }
                [byte, ..] if byte == quote => quoted = !quoted,
                [byte, ..] => self.rewritten.push(byte),
            }
            at += 1;
        }
        self.spans.push(Span { range: first..self.rewritten.len(), is_rewritten: true, is_null: false });
        at
    }

    /// Takes a cell of the text format with backslashes, and returns where it ends.
    fn push_escaped(&mut self, line: &[u8], start: usize, dialect: &Dialect) -> Result<usize> {
        let (first, mut at) = (self.rewritten.len(), start);
        loop {
            let (byte, length) = match line[at..] {
                [] => break,
                [byte, ..] if byte == dialect.delimiter => break,
                [b'\\'] => (None, 1),
                [b'\\', b'.', ..] => return Err(malformed("end-of-copy marker corrupt")),
                [b'\\', b'0'..=b'7', ..] => code(&line[at..], 1, 8, 3),
                [b'\\', b'x', digit, ..] if digit.is_ascii_hexdigit() => code(&line[at..], 2, 16, 2),
                [b'\\', letter, ..] => {
                    (Some(ESCAPES.iter().find(|(known, _)| *known == letter).map_or(letter, |(_, byte)| *byte)), 2)
                }
                [byte, ..] => (Some(byte), 1),
            };
            self.rewritten.extend(byte);
            at += length;
        }
        let is_null = line[start..at] == *dialect.null.as_bytes();
        self.spans.push(Span { range: first..self.rewritten.len(), is_rewritten: true, is_null });
        Ok(at)
    }
}

/// The byte that up to `most` digits after a prefix spell, and the length of the whole escape.
fn code(escape: &[u8], prefix: usize, radix: u32, most: usize) -> (Option<u8>, usize) {
    let digits = escape[prefix..].iter().take(most).map_while(|digit| char::from(*digit).to_digit(radix));
    let (value, length) = digits.fold((0, prefix), |(value, length), digit| (value * radix + digit, length + 1));
    (Some(value as u8), length)
}
