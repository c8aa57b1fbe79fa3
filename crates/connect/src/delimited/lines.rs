//! Cuts the input into lines, a row each. A line break that is quoted or escaped does not end one.
//!
//! - No byte is scanned twice here, however the input is chunked.
//! - Every line ends as the first does. A file alone may mix LF and CRLF.

use std::io::{ErrorKind, Read};

use memchr::{memchr_iter, memchr2, memchr3};
use tricklehouse_types::{Result, SqlError, utf8};

use super::{Opening, Quoting, malformed};
use crate::batch::{MAX_ROW_BYTES, too_long};
use crate::file::io_failure;

const READ_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Lf,
    CrLf,
    Cr,
}

pub(crate) struct Lines {
    input: Box<dyn Read + Send>,
    quoting: Option<Quoting>,
    opening: Opening,
    is_file: bool,
    buffer: Vec<u8>,
    /// The current line is `buffer[start..end]`, and `buffer[next..filled]` follows it.
    start: usize,
    end: usize,
    next: usize,
    filled: usize,
    exhausted: bool,
    ending: Option<Ending>,
    /// The number of the current line's first line in an editor, and how many more it spans.
    number: u64,
    inner_breaks: u64,
}

impl Lines {
    pub fn new(input: Box<dyn Read + Send>, quoting: Option<Quoting>, opening: Opening, is_file: bool) -> Self {
        Self {
            input,
            quoting,
            opening,
            is_file,
            buffer: vec![0; READ_BYTES],
            start: 0,
            end: 0,
            next: 0,
            filled: 0,
            exhausted: false,
            ending: None,
            number: 0,
            inner_breaks: 0,
        }
    }

    /// The current line, without its ending.
    pub fn current(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    pub fn text(&self) -> Result<&str> {
        let hint = "If the data is not UTF-8, give an option such as ENCODING 'WIN1252'.";
        utf8(self.current()).map_err(|error| error.with_hint(hint))
    }

    pub fn number(&self) -> u64 {
        self.number
    }

    /// What has been read past the current line, and how lines end, as far as that is known.
    pub fn unread(&self) -> (&[u8], &'static [u8]) {
        let ending: &[u8] = match self.ending {
            Some(Ending::Lf) => b"\n",
            Some(Ending::CrLf) => b"\r\n",
            Some(Ending::Cr) => b"\r",
            None => b"",
        };
        (&self.buffer[self.next..self.filled], ending)
    }

    /// Passes over whole `lines`, which are the first `bytes` of what is unread and have no break inside.
    pub fn skip(&mut self, lines: usize, bytes: usize) {
        self.number += lines as u64;
        self.next += bytes;
    }

    /// Moves to the next line; `false` at the end of the input.
    pub fn advance(&mut self) -> Result<bool> {
        self.number += 1 + std::mem::take(&mut self.inner_breaks);
        (self.start, self.end) = (self.next, self.next);
        let special = self.quoting.map_or(b'\\', |quoting| quoting.quote);
        // A doubled quote closes and opens again.
        let (mut length, mut closed) = (0, 0);
        loop {
            let Some(at) = self.find(length, |rest| memchr3(b'\n', b'\r', special, rest))? else {
                (self.end, self.next) = (self.filled, self.filled);
                return Ok(self.end > self.start);
            };
            length = match (self.buffer[self.start + at], self.quoting) {
                (b'\n', _) => return self.end_at(at, Ending::Lf),
                (b'\r', _) if self.byte(at + 1)? == Some(b'\n') => return self.end_at(at, Ending::CrLf),
                (b'\r', _) => return self.end_at(at, Ending::Cr),
                (_, Some(quoting)) if at == closed || self.opening.allows(&self.buffer[self.start..][..at]) => {
                    closed = self.skip_quoted(at + 1, quoting)?;
                    closed
                }
                (_, Some(_)) => at + 1,
                (_, None) => at + 1 + usize::from(self.byte(at + 1)?.is_some()),
            };
        }
    }

    /// Reads the rest of the input and drops it, so that a client's failure after its last row is noticed.
    pub fn drain(&mut self) -> Result<()> {
        while self.read_more()? {
            self.start = self.filled;
        }
        (self.end, self.next) = (self.start, self.start);
        Ok(())
    }

    /// From just after an opening quote to just after its closing one.
    fn skip_quoted(&mut self, from: usize, Quoting { quote, escape }: Quoting) -> Result<usize> {
        let mut length = from;
        while let Some(at) = self.find(length, |rest| memchr2(quote, escape, rest))? {
            if self.buffer[self.start + at] == quote {
                let line_break = if self.ending == Some(Ending::Cr) { b'\r' } else { b'\n' };
                self.inner_breaks += memchr_iter(line_break, &self.buffer[self.start..][from..at]).count() as u64;
                return Ok(at + 1);
            }
            length = at + 1 + usize::from(self.byte(at + 1)?.is_some());
        }
        Err(malformed("unterminated CSV quoted field"))
    }

    fn end_at(&mut self, length: usize, ending: Ending) -> Result<bool> {
        let usual = *self.ending.get_or_insert(ending);
        if ending != usual && !(self.is_file && ending != Ending::Cr && usual != Ending::Cr) {
            return Err(self.stray_break(ending));
        }
        self.end = self.start + length;
        self.next = self.end + if ending == Ending::CrLf { 2 } else { 1 };
        Ok(true)
    }

    #[cold]
    fn stray_break(&self, ending: Ending) -> SqlError {
        let (name, escaped) = if ending == Ending::Lf { ("newline", "\\n") } else { ("carriage return", "\\r") };
        let (how, remedy) = match self.quoting {
            Some(_) => ("unquoted", "a quoted CSV field"),
            None => ("literal", escaped),
        };
        malformed(format!("{how} {name} found in data")).with_hint(format!("Use {remedy} to represent a {name}."))
    }

    /// The first match of `search` at or after `from`. Both count from the line's start, which reading may move.
    #[inline]
    fn find(&mut self, mut from: usize, search: impl Fn(&[u8]) -> Option<usize>) -> Result<Option<usize>> {
        loop {
            if let Some(at) = search(&self.buffer[self.start + from..self.filled]) {
                return Ok(Some(from + at));
            }
            from = self.filled - self.start;
            if !self.read_more()? {
                return Ok(None);
            }
        }
    }

    fn byte(&mut self, at: usize) -> Result<Option<u8>> {
        let present = self.start + at < self.filled || self.read_more()?;
        Ok(present.then(|| self.buffer[self.start + at]))
    }

    fn read_more(&mut self) -> Result<bool> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.filled, 0);
            (self.start, self.end, self.filled) = (0, 0, self.filled - self.start);
        }
        if self.filled >= MAX_ROW_BYTES {
            return Err(too_long("line").with_hint("Look for a quote that is never closed."));
        }
        if self.filled == self.buffer.len() {
            self.buffer.resize(self.filled + READ_BYTES, 0);
        }
        while !self.exhausted {
            match self.input.read(&mut self.buffer[self.filled..]) {
                Ok(0) => self.exhausted = true,
                Ok(count) => {
                    self.filled += count;
                    return Ok(true);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(io_failure("read the data of COPY", error)),
            }
        }
        Ok(false)
    }
}
