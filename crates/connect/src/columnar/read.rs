//! Turns a format's Arrow batches into the fields' columns. The data is not trusted: damage is an error, never a panic.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, ListArray, RecordBatch};
use arrow::compute::{cast, take};
use arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef, TimeUnit};
use arrow::error::ArrowError;
use tricklehouse_types::{Result, SqlError, SqlState};

use super::decoded::{Decoded, Decoding};
use crate::batch::{Batch, MAX_BYTES, MAX_ROWS, Origin, Rows, batches};
use crate::{Batches, Field, headings};

#[derive(Clone, Copy)]
pub(super) struct Format {
    pub name: &'static str,
    pub schema_place: &'static str,
}

impl Format {
    /// `opened` has the schema, and a function that gives each batch in turn.
    pub fn read(
        self,
        opened: Result<(SchemaRef, impl FnMut() -> Result<Option<RecordBatch>> + Send + 'static)>,
        origin: Origin,
        fields: Vec<Field>,
    ) -> Result<Batches> {
        let opened = opened.and_then(|(schema, input)| Ok((sources(&schema, &fields)?, input)));
        let (sources, input) = opened.map_err(|error| origin.locate(error, self.schema_place, None))?;
        let (decoded, next, rows_read) = Default::default();
        batches(
            Reader { format: self, input, sources, fields: fields.clone(), origin, decoded, next, rows_read },
            fields,
        )
    }

    /// The columns of a file that has `schema`.
    pub fn describe(self, schema: Result<SchemaRef>, origin: &Origin) -> Result<Vec<Field>> {
        let fields = schema.and_then(|schema| {
            let names: Vec<_> = schema.fields().iter().map(|column| headings::plain(column.name())).collect();
            let field = |(column, name): (&FieldRef, &String)| {
                let sql_type = Decoding::of(&preferred(column.data_type(), false)).and_then(Decoding::natural_type);
                let refusal = || SqlError::unsupported(format!("column \"{name}\" of type {}", column.data_type()));
                let is_shared = names.iter().filter(|other| *other == name).count() > 1;
                Ok(Field {
                    name: if is_shared { column.name() } else { name }.clone(),
                    sql_type: sql_type.ok_or_else(refusal)?,
                })
            };
            schema.fields().iter().zip(&names).map(field).collect()
        });
        fields.map_err(|error| origin.locate(error, self.schema_place, None))
    }

    /// Runs the library on the data. Some damage makes it panic; its reader is dropped after any error.
    pub fn guarded<T, E: Display>(self, decode: impl FnOnce() -> Result<T, E>) -> Result<T> {
        match catch_unwind(AssertUnwindSafe(decode)) {
            Ok(result) => result.map_err(|error| self.damaged(error)),
            Err(_) => Err(self.damaged("its parts contradict one another")),
        }
    }

    pub fn damaged(self, cause: impl Display) -> SqlError {
        SqlState::BAD_COPY_FILE_FORMAT.error(format!("the file is not {}, or is damaged: {cause}", self.name))
    }
}

/// The Arrow type to read a column as. Views share a dictionary's strings and do not multiply them, and
/// Spark's INT96 timestamps would wrap around as nanoseconds.
pub(super) fn preferred(data_type: &DataType, is_int96: bool) -> DataType {
    match data_type {
        DataType::Dictionary(_, values) => preferred(values, is_int96),
        DataType::Utf8 | DataType::LargeUtf8 => DataType::Utf8View,
        DataType::Binary | DataType::LargeBinary => DataType::BinaryView,
        DataType::Timestamp(_, zone) if is_int96 => DataType::Timestamp(TimeUnit::Microsecond, zone.clone()),
        DataType::List(element) | DataType::LargeList(element) => {
            DataType::List(Arc::new(element.as_ref().clone().with_data_type(preferred(element.data_type(), is_int96))))
        }
        other => other.clone(),
    }
}

/// Arrow's own cast of a dictionary loses the NULLs among its values.
fn as_preferred(stored: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    match stored.data_type() {
        DataType::Dictionary(..) => {
            let dictionary = stored.as_any_dictionary();
            take(&as_preferred(dictionary.values())?, dictionary.keys(), None)
        }
        DataType::List(element) | DataType::LargeList(element) => {
            let (element, offsets, values, nulls) =
                cast(stored, &DataType::List(Arc::clone(element)))?.as_list::<i32>().clone().into_parts();
            let values = as_preferred(&values)?;
            let element = element.as_ref().clone().with_data_type(values.data_type().clone()).with_nullable(true);
            Ok(Arc::new(ListArray::try_new(Arc::new(element), offsets, values, nulls)?))
        }
        other => cast(stored, &preferred(other, false)),
    }
}

/// For each field, the position of its column in the file and the way to decode it. Columns that a
/// writer adds, such as pandas's index, begin with an underscore and may be left over.
fn sources(schema: &Schema, fields: &[Field]) -> Result<Vec<(usize, Decoding)>> {
    let names: Vec<_> = schema.fields().iter().map(|column| column.name().as_str()).collect();
    let positions = headings::positions(&names, fields, |name| name.starts_with('_'))?;
    let source = |(position, Field { name, sql_type }): (usize, &Field)| {
        let stored = schema.field(position).data_type();
        match Decoding::of(&preferred(stored, false)).filter(|decoding| decoding.fits(*sql_type)) {
            Some(decoding) => Ok((position, decoding)),
            None => Err(SqlState::DATATYPE_MISMATCH
                .error(format!("column \"{name}\" is of type {sql_type} but the file's column is of type {stored}"))),
        }
    };
    positions.into_iter().zip(fields).map(source).collect()
}

struct Reader<F> {
    format: Format,
    input: F,
    sources: Vec<(usize, Decoding)>,
    fields: Vec<Field>,
    origin: Origin,
    /// A column for each field, whose rows from `next` on are not in a batch yet.
    decoded: Vec<Decoded>,
    next: usize,
    rows_read: usize,
}

impl<F: FnMut() -> Result<Option<RecordBatch>> + Send + 'static> Rows for Reader<F> {
    fn fill(&mut self, batch: &mut Batch) -> Result<()> {
        while batch.has_room() {
            if self.next < self.decoded_rows() {
                self.push_rows(batch)?;
            } else if !self.decode_more().map_err(|error| self.locate(error, 0, ""))? {
                break;
            }
        }
        Ok(())
    }
}

impl<F: FnMut() -> Result<Option<RecordBatch>>> Reader<F> {
    fn decoded_rows(&self) -> usize {
        self.decoded.first().map_or(0, Decoded::rows)
    }

    fn decode_more(&mut self) -> Result<bool> {
        let Some(rows) = (self.input)()? else { return Ok(false) };
        let decode = |(position, decoding): &(usize, Decoding)| {
            let stored = rows.column(*position);
            self.format.guarded(|| decoding.decode(&as_preferred(stored)?))
        };
        (self.decoded, self.next) = (self.sources.iter().map(decode).collect::<Result<_>>()?, 0);
        Ok(true)
    }

    fn push_rows(&mut self, batch: &mut Batch) -> Result<()> {
        let bytes_of =
            |count: usize| self.decoded.iter().map(|it| it.bytes(self.next..self.next + count)).sum::<usize>();
        let mut count = (self.decoded_rows() - self.next).min(MAX_ROWS - batch.rows);
        let mut bytes = bytes_of(count);
        while bytes > MAX_BYTES && count > 1 {
            count /= 2;
            bytes = bytes_of(count);
        }
        for ((decoded, field), column) in self.decoded.iter().zip(&self.fields).zip(&mut batch.columns) {
            let pushed = decoded.push(self.next..self.next + count, field.sql_type, column);
            pushed.map_err(|(row, error)| self.locate(error, row - self.next, &format!(", column {}", field.name)))?;
        }
        batch.end_rows(count, bytes);
        self.next += count;
        self.rows_read += count;
        Ok(())
    }

    fn locate(&self, error: SqlError, rows_ahead: usize, column: &str) -> SqlError {
        self.origin.locate(error, &format!("row {}{column}", self.rows_read + rows_ahead + 1), None)
    }
}
