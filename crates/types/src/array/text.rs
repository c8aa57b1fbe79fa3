//! The text form of an array: `{1,NULL}`, `{{a,"b c"},{d,e}}`, or with its bounds, `[0:1]={7,8}`.

use std::borrow::Cow;

use super::{ArrayBuilder, ArrayReader, Dimension, MAX_DIMENSIONS, check_depth};
use crate::number::integer;
use crate::text::{is_space, trim};
use crate::{Result, SqlError, SqlState, SqlType, Value, Zone};

pub(crate) fn parse(element: SqlType, text: &str, zone: Zone) -> Result<Value<'static>> {
    let array = ArrayBuilder::new(element);
    let mut parser = Parser { text, rest: text, zone, array, lengths: [None; MAX_DIMENSIONS], depth: None };
    let declared = parser.bounds()?;
    parser.expect(b'{')?;
    parser.level(0)?;
    let lengths = parser.lengths.iter().flatten();
    let found: Vec<_> = lengths.map(|length| Dimension::of_length(*length)).collect();
    let agree = || declared.iter().map(|each| each.length).eq(found.iter().map(|each| each.length));
    if parser.peek().is_some() || !(declared.is_empty() || agree()) {
        return Err(parser.malformed());
    }
    parser.array.finish(if declared.is_empty() { &found } else { &declared })
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    zone: Zone,
    array: ArrayBuilder,
    /// How many items each level has, once one pair of braces at that level has closed.
    lengths: [Option<usize>; MAX_DIMENSIONS],
    /// The level that holds the elements, once one has been seen.
    depth: Option<usize>,
}

impl<'a> Parser<'a> {
    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        self.rest = &self.rest[self.rest.bytes().take_while(|byte| is_space(*byte)).count()..];
        self.rest.bytes().next()
    }

    fn eat(&mut self, mark: u8) -> bool {
        let found = self.peek() == Some(mark);
        self.rest = &self.rest[usize::from(found)..];
        found
    }

    fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.malformed()) }
    }

    /// `[lower:upper]…=`, where `[upper]` begins at 1.
    fn bounds(&mut self) -> Result<Vec<Dimension>> {
        let mut dimensions = Vec::new();
        while self.eat(b'[') {
            check_depth(dimensions.len() + 1)?;
            let (inside, rest) = self.rest.split_once(']').ok_or_else(|| self.malformed())?;
            let (lower, upper) = inside.split_once(':').unwrap_or(("1", inside));
            let (Ok(lower), Ok(upper)) = (lower.parse::<i32>(), upper.parse::<i32>()) else {
                return Err(self.malformed());
            };
            if upper < lower {
                return Err(SqlState::ARRAY_SUBSCRIPT_ERROR.error("upper bound cannot be less than lower bound"));
            }
            dimensions.push(Dimension { length: upper.saturating_sub(lower).saturating_add(1), lower });
            self.rest = rest;
        }
        if !dimensions.is_empty() {
            self.expect(b'=')?;
        }
        Ok(dimensions)
    }

    /// What follows an opening brace, up to its closing one.
    fn level(&mut self, level: usize) -> Result<()> {
        check_depth(level + 1)?;
        let mut length = 0;
        while !self.eat(b'}') {
            if length > 0 {
                self.expect(b',')?;
            }
            let nested = self.eat(b'{');
            match nested {
                true if self.depth != Some(level) => self.level(level + 1)?,
                false if *self.depth.get_or_insert(level) == level => self.element()?,
                _ => return Err(self.malformed()),
            }
            length += 1;
        }
        // Only the outermost braces may be empty.
        let is_allowed = length > 0 || level == 0;
        if is_allowed && *self.lengths[level].get_or_insert(length) == length { Ok(()) } else { Err(self.malformed()) }
    }

    fn element(&mut self) -> Result<()> {
        let quoted = self.eat(b'"');
        let (bytes, mut end, mut escaped_to) = (self.rest.as_bytes(), 0, 0);
        loop {
            match bytes.get(end) {
                Some(b'\\') => (end, escaped_to) = (end + 2, end + 2),
                Some(b'"') if quoted => break,
                Some(b',' | b'}') if !quoted && end > 0 => break,
                Some(b'"' | b'{' | b',' | b'}') if !quoted => return Err(self.malformed()),
                Some(_) => end += 1,
                None => return Err(self.malformed()),
            }
        }
        let written = match quoted {
            true => &self.rest[..end],
            // A blank at the end counts only if it is escaped.
            false => &self.rest[..trim(&self.rest[..end]).len().max(escaped_to)],
        };
        self.rest = &self.rest[end + usize::from(quoted)..];
        if !quoted && written.eq_ignore_ascii_case("null") {
            self.array.push(&Value::Null);
        } else {
            let text = if escaped_to == 0 { Cow::Borrowed(written) } else { unescaped(written).into() };
            self.array.push(&self.array.element.parse_text_in(&text, self.zone)?);
        }
        Ok(())
    }

    #[cold]
    fn malformed(&self) -> SqlError {
        SqlState::INVALID_TEXT_REPRESENTATION.error(format!("malformed array literal: \"{}\"", self.text))
    }
}

fn unescaped(written: &str) -> String {
    let (mut letters, mut text) = (written.chars(), String::with_capacity(written.len()));
    while let Some(letter) = letters.next() {
        text.extend(if letter == '\\' { letters.next() } else { Some(letter) });
    }
    text
}

pub(crate) fn format(array: ArrayReader<'_>, zone: Zone, out: &mut Vec<u8>) {
    let dimensions: Vec<_> = array.dimensions().collect();
    if dimensions.iter().any(|dimension| dimension.lower != 1) {
        for dimension in &dimensions {
            out.push(b'[');
            integer::format(dimension.lower.into(), out);
            out.push(b':');
            integer::format(dimension.upper(), out);
            out.push(b']');
        }
        out.push(b'=');
    }
    let braces = |brace, count, out: &mut Vec<u8>| out.extend(std::iter::repeat_n(brace, count));
    braces(b'{', dimensions.len().max(1), out);
    let mut text = Vec::new();
    for (place, value) in array.elements().flatten().enumerate() {
        if place > 0 {
            let ended = ended_before(place, &dimensions);
            braces(b'}', ended, out);
            out.push(b',');
            braces(b'{', ended, out);
        }
        if value.is_null() {
            out.extend_from_slice(b"NULL");
        } else {
            text.clear();
            array.element.format_text_in(&value, zone, &mut text);
            push_element(&text, out);
        }
    }
    braces(b'}', dimensions.len().max(1), out);
}

/// How many of the inner dimensions begin again at the element at `place`.
fn ended_before(place: usize, dimensions: &[Dimension]) -> usize {
    let mut stride = 1_usize;
    let ends = |dimension: &&Dimension| {
        stride = stride.saturating_mul(dimension.length as usize);
        place.is_multiple_of(stride)
    };
    dimensions.iter().rev().take_while(ends).count()
}

fn push_element(text: &[u8], out: &mut Vec<u8>) {
    let is_special = |byte: &u8| is_space(*byte) || matches!(byte, b'{' | b'}' | b',' | b'"' | b'\\');
    if !text.is_empty() && !text.eq_ignore_ascii_case(b"null") && !text.iter().any(is_special) {
        return out.extend_from_slice(text);
    }
    out.push(b'"');
    for byte in text {
        if matches!(byte, b'"' | b'\\') {
            out.push(b'\\');
        }
        out.push(*byte);
    }
    out.push(b'"');
}
