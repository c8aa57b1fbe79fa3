//! Spells rows in the formats that are a header, the rows one after another, and a trailer.

use arrow::array::ArrayRef;
use bytes::Bytes;
use tricklehouse_types::{ColumnReader, Result, SqlError, SqlType};

use crate::options::{Format, Header};
use crate::{CopyOptions, Field, binary, delimited, json};

/// Encodes the rows of `COPY … TO STDOUT`, cut into messages as PostgreSQL cuts them.
pub struct RowEncoder {
    types: Vec<SqlType>,
    form: Form,
    /// Until it has been given out.
    header: Vec<u8>,
}

enum Form {
    Delimited(delimited::Writer),
    Json(json::Writer),
    Binary,
}

impl RowEncoder {
    pub fn new(fields: Vec<Field>, options: &CopyOptions) -> Result<Self> {
        let (header, form) = match &options.format {
            Format::Delimited(dialect) => {
                let writer = delimited::Writer::new(&fields, dialect, options.zone)?;
                (
                    if options.header == Header::Present { writer.header(&fields) } else { Vec::new() },
                    Form::Delimited(writer),
                )
            }
            Format::Json(_) => (Vec::new(), Form::Json(json::Writer::new(&fields, options.zone)?)),
            Format::Binary => (binary::HEADER.to_vec(), Form::Binary),
            _ => return Err(SqlError::internal("this format is not written row by row")),
        };
        Ok(Self { types: fields.iter().map(|field| field.sql_type).collect(), form, header })
    }

    pub fn is_binary(&self) -> bool {
        matches!(self.form, Form::Binary)
    }

    /// A message for each row of `columns`, after any line of headings. The messages share one buffer.
    pub fn encode(&mut self, columns: &[ArrayRef]) -> Result<Vec<Bytes>> {
        let mut lengths = Vec::new();
        let mut joined = Bytes::from(self.encode_joined(columns, |length| lengths.push(length))?);
        Ok(lengths.into_iter().map(|length| joined.split_to(length)).collect())
    }

    /// What follows the last row. It may be empty.
    pub fn finish(&mut self) -> Bytes {
        let trailer = if self.is_binary() { &binary::TRAILER[..] } else { &[] };
        [&std::mem::take(&mut self.header), trailer].concat().into()
    }

    /// The messages end to end. `on_message` is told the length of each.
    pub fn encode_joined(&mut self, columns: &[ArrayRef], mut on_message: impl FnMut(usize)) -> Result<Vec<u8>> {
        if columns.len() != self.types.len() {
            let (got, expected) = (columns.len(), self.types.len());
            return Err(SqlError::internal(format!("COPY got {got} columns for {expected} fields")));
        }
        let (readers, rows) = (ColumnReader::all(columns)?, columns.first().map_or(0, |column| column.len()));
        let mut out = if rows > 0 { std::mem::take(&mut self.header) } else { Vec::new() };
        let mut start = 0;
        // Drivers expect the binary header in one message with the first row.
        if !out.is_empty() && !self.is_binary() {
            start = out.len();
            on_message(start);
        }
        for row in 0..rows {
            let cells = self.types.iter().zip(&readers).map(|(sql_type, reader)| (*sql_type, reader.get(row)));
            match &mut self.form {
                Form::Delimited(writer) => writer.push_row(cells, &mut out),
                Form::Json(writer) => writer.push_row(cells, &mut out)?,
                Form::Binary => binary::push_row(cells, &mut out),
            }
            on_message(out.len() - std::mem::replace(&mut start, out.len()));
        }
        Ok(out)
    }
}
