//! Reads a Parquet file a few pages at a time. The file is not trusted: damage is an error, never a panic.

use std::fmt::Display;
use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::datatypes::{DataType, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type as PhysicalType;
use parquet::errors::ParquetError;
use parquet::file::metadata::RowGroupMetaData;
use parquet::schema::types::Type;
use tricklehouse_types::{ColumnReader, Result, SqlError, SqlState, Value};

use super::decoded::{Decoded, Decoding};
use crate::batch::{Batch, MAX_BYTES, MAX_ROWS, Origin, Rows, batches};
use crate::{Batches, Field, headings};

pub(crate) fn read(file: File, origin: Origin, fields: Vec<Field>) -> Result<Batches> {
    let opened = guarded(|| open(file)).and_then(|builder| {
        let sources = sources(builder.schema(), &fields)?;
        Ok((builder.metadata().file_metadata().num_rows(), guarded(|| builder.build())?, sources))
    });
    let (rows_promised, input, sources) = opened.map_err(|error| origin.locate(error, "Parquet footer", None))?;
    let decoded = Vec::new();
    batches(
        Reader { input, sources, fields: fields.clone(), origin, decoded, next: 0, rows_read: 0, rows_promised },
        fields,
    )
}

fn open(file: File) -> Result<ParquetRecordBatchReaderBuilder<File>, ParquetError> {
    let stored = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())?;
    let columns = stored.schema().fields().iter().zip(stored.parquet_schema().root_schema().get_fields());
    let columns = columns.map(|(column, stored)| {
        column.as_ref().clone().with_data_type(preferred(column.data_type(), has_int96(stored)))
    });
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(columns.collect::<Vec<_>>())));
    let metadata = ArrowReaderMetadata::try_new(stored.metadata().clone(), options)?;

    let row_bytes = |group: &RowGroupMetaData| (group.total_byte_size() / group.num_rows().max(1)).max(1) as usize;
    let widest = metadata.metadata().row_groups().iter().map(row_bytes).max().unwrap_or(1);
    let rows = (MAX_BYTES / widest).clamp(1, MAX_ROWS);
    Ok(ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata).with_batch_size(rows))
}

fn has_int96(stored: &Type) -> bool {
    match stored {
        Type::PrimitiveType { physical_type, .. } => *physical_type == PhysicalType::INT96,
        Type::GroupType { fields, .. } => fields.iter().any(|field| has_int96(field)),
    }
}

/// The Arrow type to ask the library for. Views share a dictionary's strings and do not multiply them, and
/// Spark's INT96 timestamps would wrap around as nanoseconds.
fn preferred(data_type: &DataType, is_int96: bool) -> DataType {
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

/// For each field, the position of its column in the file and the way to decode it. Columns that a
/// writer adds, such as pandas's index, begin with an underscore and may be left over.
fn sources(schema: &Schema, fields: &[Field]) -> Result<Vec<(usize, Decoding)>> {
    let names: Vec<_> = schema.fields().iter().map(|column| column.name().as_str()).collect();
    let positions = headings::positions(&names, fields, |name| name.starts_with('_'))?;
    let source = |(position, Field { name, sql_type }): (usize, &Field)| {
        let stored = schema.field(position).data_type();
        match Decoding::of(stored).filter(|decoding| decoding.fits(*sql_type)) {
            Some(decoding) => Ok((position, decoding)),
            None => Err(SqlState::DATATYPE_MISMATCH
                .error(format!("column \"{name}\" is of type {sql_type} but the file's column is of type {stored}"))),
        }
    };
    positions.into_iter().zip(fields).map(source).collect()
}

struct Reader {
    input: ParquetRecordBatchReader,
    sources: Vec<(usize, Decoding)>,
    fields: Vec<Field>,
    origin: Origin,
    /// A column for each field, whose rows from `next` on are not in a batch yet.
    decoded: Vec<Decoded>,
    next: usize,
    rows_read: i64,
    rows_promised: i64,
}

impl Rows for Reader {
    fn fill(&mut self, batch: &mut Batch) -> Result<()> {
        while batch.has_room() {
            if self.next < self.decoded_rows() {
                self.push_rows(batch)?;
            } else if !self.decode_more().map_err(|error| self.locate(error, ""))? {
                break;
            }
        }
        Ok(())
    }
}

impl Reader {
    fn decoded_rows(&self) -> usize {
        self.decoded.first().map_or(0, Decoded::rows)
    }

    fn decode_more(&mut self) -> Result<bool> {
        let Some(rows) = guarded(|| self.input.next().transpose())? else {
            if self.rows_read != self.rows_promised {
                return Err(damaged(format!("it has {} of its {} rows", self.rows_read, self.rows_promised)));
            }
            return Ok(false);
        };
        let decoded =
            self.sources.iter().map(|(position, decoding)| guarded(|| decoding.decode(rows.column(*position))));
        (self.decoded, self.next) = (decoded.collect::<Result<_>>()?, 0);
        Ok(true)
    }

    fn push_rows(&mut self, batch: &mut Batch) -> Result<()> {
        let readers = self.decoded.iter().map(|column| ColumnReader::new(&column.array)).collect::<Result<Vec<_>>>()?;
        while batch.has_room() && self.next < self.decoded_rows() {
            let mut text_bytes = 0;
            for (index, field) in self.fields.iter().enumerate() {
                let value = self.decoded[index].value(&readers[index], self.next, field.sql_type);
                let value = value.map_err(|error| self.locate(error, &format!(", column {}", field.name)))?;
                text_bytes += match &value {
                    Value::Text(text) => text.len(),
                    Value::Bytes(bytes) => bytes.len(),
                    _ => 0,
                };
                batch.columns[index].push(&value)?;
            }
            batch.end_rows(1, text_bytes);
            self.next += 1;
            self.rows_read += 1;
        }
        Ok(())
    }

    fn locate(&self, error: SqlError, column: &str) -> SqlError {
        self.origin.locate(error, &format!("row {}{column}", self.rows_read + 1), None)
    }
}

/// Runs the library on the file's bytes. Some damage makes it panic; its reader is dropped after any error.
fn guarded<T, E: Display>(decode: impl FnOnce() -> Result<T, E>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(decode)) {
        Ok(result) => result.map_err(damaged),
        Err(_) => Err(damaged("its pages contradict one another")),
    }
}

fn damaged(cause: impl Display) -> SqlError {
    SqlState::BAD_COPY_FILE_FORMAT.error(format!("the file is not Parquet, or is damaged: {cause}"))
}
