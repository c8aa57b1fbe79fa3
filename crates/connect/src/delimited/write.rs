//! Spells rows as lines, byte for byte as PostgreSQL's `COPY TO` does.

use arrow::array::ArrayRef;
use bytes::Bytes;
use tricklehouse_types::{ColumnReader, Result, SqlError};

use super::{Dialect, ESCAPES, Header, Quoting};
use crate::{CopyOptions, Field};

/// Encodes the rows of `COPY … TO STDOUT`. Each line ends in a newline.
pub struct LineEncoder {
    fields: Vec<Field>,
    dialect: Dialect,
    force_quote: Vec<bool>,
}

impl LineEncoder {
    pub fn new(fields: Vec<Field>, options: &CopyOptions) -> Result<Self> {
        let dialect = options.dialect()?.clone();
        Ok(Self { force_quote: dialect.force_quote.among(&fields, "FORCE_QUOTE")?, fields, dialect })
    }

    /// The line of column names, if the options ask for one.
    pub fn header(&self) -> Option<Bytes> {
        (self.dialect.header == Header::Present).then(|| {
            let mut line = Vec::new();
            self.push_line(&mut line, |index, out| self.push_cell(self.fields[index].name.as_bytes(), false, out));
            line.into()
        })
    }

    /// A line for each row of `columns`. The lines share one buffer.
    pub fn encode(&self, columns: &[ArrayRef]) -> Result<Vec<Bytes>> {
        let mut lengths = Vec::new();
        let mut joined = Bytes::from(self.encode_joined(columns, |length| lengths.push(length))?);
        Ok(lengths.into_iter().map(|length| joined.split_to(length)).collect())
    }

    /// The lines end to end. `on_line` is told the length of each.
    pub(crate) fn encode_joined(&self, columns: &[ArrayRef], mut on_line: impl FnMut(usize)) -> Result<Vec<u8>> {
        if columns.len() != self.fields.len() {
            return Err(SqlError::internal(format!(
                "COPY got {} columns for {} fields",
                columns.len(),
                self.fields.len()
            )));
        }
        let readers = ColumnReader::all(columns)?;
        let (mut out, mut text) = (Vec::new(), Vec::new());
        for row in 0..columns.first().map_or(0, |column| column.len()) {
            let start = out.len();
            self.push_line(&mut out, |index, out| {
                let value = readers[index].get(row);
                if value.is_null() {
                    return out.extend_from_slice(self.dialect.null.as_bytes());
                }
                text.clear();
                self.fields[index].sql_type.format_text(&value, &mut text);
                self.push_cell(&text, self.force_quote[index], out);
            });
            on_line(out.len() - start);
        }
        Ok(out)
    }

    fn push_line(&self, out: &mut Vec<u8>, mut push_cell: impl FnMut(usize, &mut Vec<u8>)) {
        for index in 0..self.fields.len() {
            if index > 0 {
                out.push(self.dialect.delimiter);
            }
            push_cell(index, out);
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
        let reads_as_a_marker = text == self.dialect.null.as_bytes() || self.fields.len() == 1 && text == b"\\.";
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
