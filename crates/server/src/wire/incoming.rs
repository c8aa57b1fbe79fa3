//! Reads the fields of a client's message in place. Every read is checked against the message's end.

use bytes::Bytes;
use tricklehouse_types::{Result, SqlState, utf8};

use crate::failure::{Failure, Flow};

pub(crate) struct Message {
    pub kind: u8,
    pub body: Bytes,
}

impl Message {
    pub const BIND: u8 = b'B';
    pub const CLOSE: u8 = b'C';
    pub const COPY_DATA: u8 = b'd';
    pub const COPY_DONE: u8 = b'c';
    pub const COPY_FAIL: u8 = b'f';
    pub const DESCRIBE: u8 = b'D';
    pub const EXECUTE: u8 = b'E';
    pub const FLUSH: u8 = b'H';
    pub const FUNCTION_CALL: u8 = b'F';
    pub const PARSE: u8 = b'P';
    pub const PASSWORD: u8 = b'p';
    pub const QUERY: u8 = b'Q';
    pub const SYNC: u8 = b'S';
    pub const TERMINATE: u8 = b'X';

    pub fn fields(&self) -> Fields<'_> {
        Fields::new(&self.body)
    }

    pub fn unexpected(&self, when: &str) -> Failure {
        Failure::malformed(format!("unexpected message type 0x{:02X} {when}", self.kind))
    }
}

/// What Describe and Close name.
pub(crate) enum Target<'a> {
    Statement(&'a str),
    Portal(&'a str),
}

#[derive(Clone, Copy)]
pub(crate) enum Format {
    Text = 0,
    Binary = 1,
}

/// The formats of a row's columns, or of a statement's parameters.
pub(crate) enum Formats {
    All(Format),
    Each(Vec<Format>),
}

impl Formats {
    pub const TEXT: Self = Self::All(Format::Text);

    /// Checks that [`Formats::get`] has an answer for each of `count` positions.
    pub fn check(&self, count: usize, of: &str) -> Result<()> {
        match self {
            Self::Each(formats) if formats.len() != count => Err(SqlState::PROTOCOL_VIOLATION
                .error(format!("bind message has {} formats for {count} {of}", formats.len()))),
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn get(&self, position: usize) -> Format {
        match self {
            Self::All(format) => *format,
            Self::Each(formats) => formats[position],
        }
    }
}

/// The part of a message that has not been read yet.
pub(crate) struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    pub fn new(body: &'a [u8]) -> Self {
        Self(body)
    }

    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Flow<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or_else(too_short)?;
        self.0 = rest;
        Ok(*bytes)
    }

    pub fn count(&mut self) -> Flow<usize> {
        Ok(u16::from_be_bytes(self.array()?).into())
    }

    #[inline]
    pub fn i32(&mut self) -> Flow<i32> {
        Ok(i32::from_be_bytes(self.array()?))
    }

    pub fn u32(&mut self) -> Flow<u32> {
        Ok(u32::from_be_bytes(self.array()?))
    }

    pub fn string(&mut self) -> Flow<&'a str> {
        let string = std::ffi::CStr::from_bytes_until_nul(self.0).map_err(|_| too_short())?.to_bytes();
        self.0 = &self.0[string.len() + 1..];
        Ok(utf8(string)?)
    }

    /// A length and that many bytes, or `None` for NULL.
    #[inline]
    pub fn value(&mut self) -> Flow<Option<&'a [u8]>> {
        let length = self.i32()?;
        if length == -1 {
            return Ok(None);
        }
        let split = usize::try_from(length).ok().and_then(|length| self.0.split_at_checked(length));
        let (value, rest) = split.ok_or_else(too_short)?;
        self.0 = rest;
        Ok(Some(value))
    }

    pub fn formats(&mut self) -> Flow<Formats> {
        let count = self.count()?;
        let codes: &[[u8; 2]] = self.0.split_off(..2 * count).ok_or_else(too_short)?.as_chunks().0;
        let codes = codes.iter().map(|code| u16::from_be_bytes(*code));
        if let Some(code @ 2..) = codes.clone().max() {
            return Err(SqlState::INVALID_PARAMETER_VALUE.error(format!("unsupported format code: {code}")).into());
        }
        let mut formats = codes.map(|code| if code == 0 { Format::Text } else { Format::Binary });
        Ok(if count > 1 {
            Formats::Each(formats.collect())
        } else {
            formats.next().map_or(Formats::TEXT, Formats::All)
        })
    }

    /// The whole body of Describe or Close.
    pub fn target(mut self) -> Flow<Target<'a>> {
        let target = match self.array()? {
            [b'S'] => Target::Statement(self.string()?),
            [b'P'] => Target::Portal(self.string()?),
            [other] => return Err(Failure::malformed(format!("0x{other:02X} names neither a statement nor a portal"))),
        };
        self.end()?;
        Ok(target)
    }

    pub fn end(self) -> Flow {
        if self.0.is_empty() { Ok(()) } else { Err(Failure::malformed("the message is longer than its fields")) }
    }
}

#[cold]
fn too_short() -> Failure {
    Failure::malformed("the message ends in the middle of a field")
}
