//! Reads Arrow's stream format, and its file format, which is a stream between a mark and a footer.
//!
//! Messages are cut here and not by the library, so that memory is taken only as bytes arrive.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::buffer::Buffer;
use arrow::datatypes::SchemaRef;
use arrow::ipc::convert::fb_to_schema;
use arrow::ipc::reader::{read_dictionary, read_record_batch};
use arrow::ipc::{self, Endianness, root_as_message};
use tricklehouse_types::{Result, SqlError, SqlState};

use super::read::Format;
use crate::batch::{MAX_ROWS, Origin};
use crate::file::io_failure;
use crate::{Batches, Field};

const ARROW: Format = Format { name: "Arrow", schema_place: "Arrow schema" };
const FILE_MARK: &[u8] = b"ARROW1\0\0";
const MESSAGE_MARK: [u8; 4] = [0xff; 4];
/// Of one batch, of its rows, and of all dictionaries together.
const MAX_BYTES: usize = 64 << 20;

pub(crate) fn read(input: Box<dyn Read + Send>, origin: Origin, fields: Vec<Field>) -> Result<Batches> {
    let mut stream = Stream::new(input);
    let opened = stream.schema().map(|schema| (Arc::clone(&schema), move || stream.next(&schema)));
    ARROW.read(opened, origin, fields)
}

pub(crate) fn describe(input: Box<dyn Read + Send>, origin: &Origin) -> Result<Vec<Field>> {
    ARROW.describe(Stream::new(input).schema(), origin)
}

struct Stream {
    input: Box<dyn Read + Send>,
    is_file: bool,
    dictionaries: HashMap<i64, ArrayRef>,
    dictionary_bytes: usize,
    /// The rows of the last message that have not been given yet.
    rest: Option<RecordBatch>,
}

impl Stream {
    fn new(input: Box<dyn Read + Send>) -> Self {
        Self { input, is_file: false, dictionaries: HashMap::new(), dictionary_bytes: 0, rest: None }
    }

    fn schema(&mut self) -> Result<SchemaRef> {
        let mut prefix = self.take(8)?;
        if prefix == FILE_MARK {
            self.is_file = true;
            // Some writers pad the mark.
            prefix = (0..8)
                .map(|_| self.take(8))
                .find(|next| !matches!(next.as_deref(), Ok([0, 0, 0, 0, 0, 0, 0, 0])))
                .unwrap_or(Ok(prefix))?;
        }
        let head = self.head(&prefix)?;
        let schema = ARROW.guarded(|| root_as_message(&head))?.header_as_schema();
        let schema = schema.filter(|schema| schema.endianness() == Endianness::Little);
        ARROW.guarded(|| schema.map(|schema| Arc::new(fb_to_schema(schema))).ok_or("it has no little-endian schema"))
    }

    fn next(&mut self, schema: &SchemaRef) -> Result<Option<RecordBatch>> {
        loop {
            if let Some(rest) = self.rest.take().filter(|rest| rest.num_rows() > 0) {
                let rows = rest.num_rows().min(MAX_ROWS);
                self.rest = Some(rest.slice(rows, rest.num_rows() - rows));
                return Ok(Some(rest.slice(0, rows)));
            }
            let prefix = self.take(8)?;
            let head = self.head(&prefix)?;
            if head.is_empty() {
                return self.end().map(|()| None);
            }
            let message = ARROW.guarded(|| root_as_message(&head))?;
            let (body, version) = (Buffer::from_vec(self.take(message.bodyLength() as usize)?), message.version());
            if let Some(dictionary) = message.header_as_dictionary_batch() {
                dictionary.data().map(check).transpose()?;
                self.dictionary_bytes = body.len() + if dictionary.isDelta() { self.dictionary_bytes } else { 0 };
                within_limit(self.dictionary_bytes)?;
                ARROW.guarded(|| read_dictionary(&body, dictionary, schema, &mut self.dictionaries, &version))?;
            } else {
                let batch = message.header_as_record_batch().ok_or_else(|| ARROW.damaged("a message has no rows"))?;
                check(batch)?;
                let read = || read_record_batch(&body, batch, Arc::clone(schema), &self.dictionaries, None, &version);
                self.rest = Some(ARROW.guarded(read)?);
            }
        }
    }

    /// The description of a message, which is empty at the end of the stream.
    fn head(&mut self, prefix: &[u8]) -> Result<Vec<u8>> {
        match *prefix.as_chunks().0 {
            [MESSAGE_MARK, length] => self.take(u32::from_le_bytes(length) as usize),
            _ => Err(ARROW.damaged("a message does not begin with its mark")),
        }
    }

    fn end(&mut self) -> Result<()> {
        match io::copy(&mut self.input, &mut io::sink()).map_err(|error| io_failure("read Arrow data", error))? {
            1.. if !self.is_file => Err(ARROW.damaged("data follows the end of its stream")),
            _ => Ok(()),
        }
    }

    fn take(&mut self, length: usize) -> Result<Vec<u8>> {
        within_limit(length)?;
        // Untouched capacity costs no memory.
        let mut bytes = Vec::with_capacity(length);
        let read = self.input.by_ref().take(length as u64).read_to_end(&mut bytes);
        match read.map_err(|error| io_failure("read Arrow data", error))? == length {
            true => Ok(bytes),
            false => Err(ARROW.damaged("it ends before its end mark")),
        }
    }
}

fn check(batch: ipc::RecordBatch<'_>) -> Result<()> {
    if batch.compression().is_some() {
        return Err(SqlError::unsupported("compressed Arrow data").with_hint("Write it without compression."));
    }
    // A column of NULLs has rows and no bytes.
    batch.nodes().into_iter().flatten().try_for_each(|column| within_limit(column.length() as usize))
}

fn within_limit(size: usize) -> Result<()> {
    if size > MAX_BYTES {
        let message = format!("an Arrow batch or dictionary is over the limit of {} MB", MAX_BYTES >> 20);
        return Err(SqlState::PROGRAM_LIMIT_EXCEEDED.error(message).with_hint("Write it in smaller batches."));
    }
    Ok(())
}
