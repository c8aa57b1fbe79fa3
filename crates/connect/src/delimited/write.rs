//! Spells rows as lines, byte for byte as PostgreSQL's `COPY TO` does.

use tricklehouse_types::{Result, SqlType, Value, Zone};

use super::{Dialect, ESCAPES, Quoting};
use crate::Field;

pub(crate) struct Writer {
    dialect: Dialect,
    force_quote: Vec<bool>,
    zone: Zone,
    text: Vec<u8>,
}

impl Writer {
    pub fn new(fields: &[Field], dialect: &Dialect, zone: Zone) -> Result<Self> {
        let force_quote = dialect.force_quote.among(fields, "FORCE_QUOTE")?;
        Ok(Self { force_quote, dialect: dialect.clone(), zone, text: Vec::new() })
    }

    /// The line of column names.
    pub fn header(&self, fields: &[Field]) -> Vec<u8> {
        let mut line = Vec::new();
        self.push_line(fields.iter(), &mut line, |field, out| self.push_cell(field.name.as_bytes(), false, out));
        line
    }

    pub fn push_row<'a>(&mut self, cells: impl Iterator<Item = (SqlType, Value<'a>)>, out: &mut Vec<u8>) {
        let mut text = std::mem::take(&mut self.text);
        self.push_line(cells.zip(&self.force_quote), out, |((sql_type, value), force_quote), out| {
            if value.is_null() {
                return out.extend_from_slice(self.dialect.null.as_bytes());
            }
            text.clear();
            sql_type.format_text_in(&value, self.zone, &mut text);
            self.push_cell(&text, *force_quote, out);
        });
        self.text = text;
    }

    fn push_line<T>(&self, cells: impl Iterator<Item = T>, out: &mut Vec<u8>, mut push: impl FnMut(T, &mut Vec<u8>)) {
        for (index, cell) in cells.enumerate() {
            if index > 0 {
                out.push(self.dialect.delimiter);
            }
            push(cell, out);
        }
        out.push(b'\n');
    }

    fn push_cell(&self, text: &[u8], force_quote: bool, out: &mut Vec<u8>) {
        let delimiter = self.dialect.delimiter;
        let Some(Quoting { quote, escape }) = self.dialect.quoting else {
            return push_escaped(text, b'\\', out, |byte| match byte {
                8..=b'\r' => ESCAPES.iter().find(|(_, control)| *control == byte).map(|(letter, _)| *letter),
                _ => (byte == b'\\' || byte == delimiter).then_some(byte),
            });
        };
        let reads_as_a_marker = text == self.dialect.null.as_bytes() || self.force_quote.len() == 1 && text == b"\\.";
        if force_quote || reads_as_a_marker || text.iter().any(|byte| [delimiter, quote, b'\n', b'\r'].contains(byte)) {
            out.push(quote);
            push_escaped(text, escape, out, |byte| (byte == quote || byte == escape).then_some(byte));
            out.push(quote);
        } else {
            out.extend_from_slice(text);
        }
    }
}

/// Copies `text`, but for the bytes that `respell` turns into `escape` and another byte.
fn push_escaped(text: &[u8], escape: u8, out: &mut Vec<u8>, respell: impl Fn(u8) -> Option<u8>) {
    let mut copied = 0;
    for (at, byte) in text.iter().enumerate() {
        if let Some(letter) = respell(*byte) {
            out.extend_from_slice(&text[copied..at]);
            out.extend_from_slice(&[escape, letter]);
            copied = at + 1;
        }
    }
    out.extend_from_slice(&text[copied..]);
}
