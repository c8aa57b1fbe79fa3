//! Finds the parts of a held document by stepping over its text. A part is a slice of the whole.
//!
//! Text that is not JSON gives parts that mean nothing, but no panic.

use std::borrow::Cow;

use super::{skip_space, string};
use crate::Result;

/// A value of type `json` or `jsonb`, or a part of one.
#[derive(Clone, Copy, Debug)]
pub struct Json<'a>(&'a str);

/// In the order in which `jsonb` sorts.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum JsonKind {
    Null,
    String,
    Number,
    Boolean,
    Array,
    Object,
}

impl JsonKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::String => "string",
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::Array => "array",
            Self::Object => "object",
        }
    }
}

impl<'a> Json<'a> {
    pub fn new(held: &'a str) -> Self {
        Self(held.trim_ascii())
    }

    /// Appends `text` as a JSON string.
    pub fn quote(text: &str, out: &mut String) {
        out.push('"');
        string::encode(text, out);
        out.push('"');
    }

    pub fn as_str(self) -> &'a str {
        self.0
    }

    pub fn kind(self) -> JsonKind {
        match self.0.bytes().next() {
            Some(b'{') => JsonKind::Object,
            Some(b'[') => JsonKind::Array,
            Some(b'"') => JsonKind::String,
            Some(b't' | b'f') => JsonKind::Boolean,
            Some(b'n') | None => JsonKind::Null,
            Some(_) => JsonKind::Number,
        }
    }

    /// A string's text, or else the JSON itself. It fails on an escape that `json` takes and `text` cannot hold.
    pub fn unquoted(self) -> Result<Cow<'a, str>> {
        let spelling = self.0.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        spelling.map_or(Ok(Cow::Borrowed(self.0)), string::decode)
    }

    /// An array's elements. Anything else has none.
    pub fn elements(self) -> impl Iterator<Item = Self> {
        self.parts('[')
    }

    /// An object's keys and values. Anything else has none.
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut parts = self.parts('{');
        std::iter::from_fn(move || parts.next().zip(parts.next()))
    }

    fn parts(self, opener: char) -> impl Iterator<Item = Self> {
        let mut rest = self.0.strip_prefix(opener).unwrap_or_default();
        std::iter::from_fn(move || {
            rest = skip_space(rest);
            let (part, after) = rest.split_at_checked(value_length(rest.as_bytes()))?;
            // Past the comma, the colon or the closer.
            rest = skip_space(after).get(1..)?;
            (!part.is_empty()).then_some(Self(part))
        })
    }
}

/// The length of the value that `text` begins with.
fn value_length(text: &[u8]) -> usize {
    let (mut at, mut depth) = (0, 0_usize);
    while let Some(byte) = text.get(at) {
        match byte {
            b',' | b':' | b']' | b'}' | ..=b' ' if depth == 0 => break,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            b'"' => at = closing_quote(text, at + 1),
            _ => {}
        }
        at += 1;
    }
    at
}

fn closing_quote(text: &[u8], mut at: usize) -> usize {
    while let Some(found) = text.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if text[at + found] == b'"' {
            return at + found;
        }
        at += found + 2;
    }
    text.len()
}
