//! Writes plain Parquet, without Arrow's own schema, so that every reader sees the same types.
//!
//! An interval is written as its text: Parquet's INTERVAL has neither microseconds nor a sign. So is an array,
//! as a LIST has no bounds and a fixed depth, and a uuid, which would otherwise be bare bytes.

use std::fs::File;
use std::io;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringViewArray};
use arrow::datatypes::{self, Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use tricklehouse_types::{ColumnReader, Result, SqlType};

use crate::{Field, headings};

/// A row group is held in memory until it is written.
const ROW_GROUP_BYTES: usize = 32 << 20;

pub(crate) struct Writer {
    schema: SchemaRef,
    types: Vec<SqlType>,
    output: ArrowWriter<File>,
}

impl Writer {
    pub fn new(file: File, fields: &[Field]) -> io::Result<Self> {
        headings::refuse_repeats(fields, "a Parquet file").map_err(io::Error::other)?;
        let mut columns: Vec<datatypes::Field> = Vec::new();
        for Field { name, sql_type } in fields {
            columns.push(datatypes::Field::new(name, stored_type(*sql_type), true));
        }
        let schema = Arc::new(Schema::new(columns));
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let options = ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
        let types = fields.iter().map(|field| field.sql_type).collect();
        Ok(Self {
            types,
            output: ArrowWriter::try_new_with_options(file, schema.clone(), options).map_err(cause)?,
            schema,
        })
    }

    pub fn write(&mut self, columns: &[ArrayRef]) -> io::Result<()> {
        let columns = columns.iter().zip(&self.types).map(storable).collect::<Result<_>>().map_err(io::Error::other)?;
        let rows = RecordBatch::try_new(self.schema.clone(), columns).map_err(io::Error::other)?;
        self.output.write(&rows).map_err(cause)?;
        if self.output.memory_size() >= ROW_GROUP_BYTES {
            self.output.flush().map_err(cause)?;
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<File> {
        self.output.into_inner().map_err(cause)
    }
}

fn is_spelled(sql_type: SqlType) -> bool {
    matches!(sql_type, SqlType::Interval | SqlType::Uuid | SqlType::Array(_) | SqlType::Reg(_))
}

pub(super) fn stored_type(sql_type: SqlType) -> datatypes::DataType {
    if is_spelled(sql_type) { SqlType::Text } else { sql_type }.arrow()
}

pub(super) fn storable((column, sql_type): (&ArrayRef, &SqlType)) -> Result<ArrayRef> {
    if !is_spelled(*sql_type) {
        return Ok(column.clone());
    }
    let reader = ColumnReader::new(column)?;
    let texts = (0..column.len()).map(|row| column.is_valid(row).then(|| sql_type.display(&reader.get(row))));
    Ok(Arc::new(texts.collect::<StringViewArray>()))
}

/// Unwraps the disk's own error, whose kind tells a full disk from a broken one.
fn cause(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(inner) => inner.downcast().map_or_else(io::Error::other, |error| *error),
        other => io::Error::other(other),
    }
}
