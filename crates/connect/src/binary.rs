//! PostgreSQL's binary format: a header, each row as its cells' lengths and binary forms, and a trailer.
//!
//! - Memory is taken as bytes arrive, never on the word of a length.
//! - A stream may end without the trailer, as in PostgreSQL. A file that does has been cut short.

use std::io::{self, BufRead, BufReader, Read};

use tricklehouse_types::{Result, SqlError, SqlType, Value};

use crate::batch::{Batch, MAX_ROW_BYTES, Origin, Rows, batches, malformed, too_long};
use crate::file::io_failure;
use crate::{Batches, Field};

/// The signature, no flags, and no extension.
pub(crate) const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
pub(crate) const TRAILER: [u8; 2] = [0xff; 2];
const SIGNATURE_BYTES: usize = 11;
const NULL: i32 = -1;

pub(crate) fn push_row<'a>(cells: impl ExactSizeIterator<Item = (SqlType, Value<'a>)>, out: &mut Vec<u8>) {
    out.extend((cells.len() as i16).to_be_bytes());
    for (sql_type, value) in cells {
        out.extend(NULL.to_be_bytes());
        if !value.is_null() {
            let start = out.len();
            sql_type.format_binary(&value, out);
            let length = (out.len() - start) as i32;
            out[start - 4..start].copy_from_slice(&length.to_be_bytes());
        }
    }
}

pub(crate) fn read(input: Box<dyn Read + Send>, origin: Origin, fields: Vec<Field>) -> Result<Batches> {
    let mut input = Input(BufReader::with_capacity(256 << 10, input));
    input.skip_header().map_err(|error| origin.locate(error, "header", None))?;
    batches(Reader { input, origin, fields: fields.clone(), cell: Vec::new(), line: 0 }, fields)
}

struct Input(BufReader<Box<dyn Read + Send>>);

impl Input {
    fn skip_header(&mut self) -> Result<()> {
        let mut signature = Vec::new();
        (&mut self.0).take(SIGNATURE_BYTES as u64).read_to_end(&mut signature).map_err(failure)?;
        if signature != HEADER[..SIGNATURE_BYTES] {
            return Err(malformed("COPY file signature not recognized"));
        }
        // The low half of the flags may be ignored.
        if u32::from_be_bytes(self.array()?) >> 16 != 0 {
            return Err(malformed("unrecognized critical flags in COPY file header"));
        }
        let extension = u32::from_be_bytes(self.array()?).into();
        match io::copy(&mut (&mut self.0).take(extension), &mut io::sink()).map_err(failure)? {
            skipped if skipped == extension => Ok(()),
            _ => Err(malformed("invalid COPY file header (wrong length)")),
        }
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.0.read_exact(&mut bytes).map_err(failure).map(|()| bytes)
    }

    /// Shows the next `length` bytes to `take`: where they are, or else gathered in `spare`.
    #[inline]
    fn with_bytes(&mut self, length: usize, spare: &mut Vec<u8>, take: impl FnOnce(&[u8]) -> Result<()>) -> Result<()> {
        if let Some(bytes) = self.0.buffer().get(..length) {
            return take(bytes).map(|()| self.0.consume(length));
        }
        spare.clear();
        match (&mut self.0).take(length as u64).read_to_end(spare).map_err(failure)? {
            count if count == length => take(spare),
            _ => Err(cut_short()),
        }
    }

    fn is_at_end(&mut self) -> Result<bool> {
        self.0.fill_buf().map(<[u8]>::is_empty).map_err(failure)
    }
}

struct Reader {
    input: Input,
    origin: Origin,
    fields: Vec<Field>,
    cell: Vec<u8>,
    line: u64,
}

impl Rows for Reader {
    fn fill(&mut self, batch: &mut Batch) -> Result<()> {
        while batch.has_room() {
            self.line += 1;
            if !self.begin_row().map_err(|error| self.origin.locate(error, &format!("line {}", self.line), None))? {
                break;
            }
            self.push_cells(batch)?;
        }
        Ok(())
    }
}

impl Reader {
    /// `false` at the end of the data.
    fn begin_row(&mut self) -> Result<bool> {
        if self.origin.path.is_none() && self.input.is_at_end()? {
            return Ok(false);
        }
        match self.input.array()? {
            TRAILER if self.input.is_at_end()? => Ok(false),
            TRAILER => Err(malformed("received copy data after EOF marker")),
            count => match (i16::from_be_bytes(count), self.fields.len()) {
                (count, expected) if count as usize == expected => Ok(true),
                (count, expected) => Err(malformed(format!("row field count is {count}, expected {expected}"))),
            },
        }
    }

    fn push_cells(&mut self, batch: &mut Batch) -> Result<()> {
        let mut bytes = 0;
        for (Field { name, sql_type }, column) in self.fields.iter().zip(&mut batch.columns) {
            let pushed = self.input.array().and_then(|length| match i32::from_be_bytes(length) {
                NULL => column.push(&Value::Null),
                ..NULL => Err(malformed("invalid field size")),
                length if bytes + length as usize >= MAX_ROW_BYTES => Err(too_long("row")),
                length => {
                    bytes += length as usize;
                    let push = |cell: &[u8]| column.push(&sql_type.parse_binary(cell)?);
                    self.input.with_bytes(length as usize, &mut self.cell, push)
                }
            });
            pushed.map_err(|error| self.origin.locate(error, &format!("line {}, column {name}", self.line), None))?;
        }
        batch.end_rows(1, bytes);
        Ok(())
    }
}

fn cut_short() -> SqlError {
    malformed("unexpected EOF in COPY data")
}

#[cold]
fn failure(error: io::Error) -> SqlError {
    if error.kind() == io::ErrorKind::UnexpectedEof { cut_short() } else { io_failure("read the data of COPY", error) }
}
