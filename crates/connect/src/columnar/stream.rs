//! Writes Arrow's stream format, in the types of our Parquet files.
//!
//! Text and bytes leave as `Utf8` and `Binary`: not every reader knows views, and a slice of views would take all of
//! its buffers along.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::compute::cast;
use arrow::datatypes::{self, DataType, Schema, SchemaRef};
use arrow::ipc::writer::StreamWriter;
use tricklehouse_types::{Result, SqlError, SqlType};

use super::write::{storable, stored_type};
use crate::Field;

/// Each call appends whole messages to `out`.
pub struct ArrowEncoder {
    schema: SchemaRef,
    types: Vec<SqlType>,
    writer: StreamWriter<Vec<u8>>,
}

impl ArrowEncoder {
    pub fn new(fields: &[Field]) -> Result<Self> {
        let column = |Field { name, sql_type }: &Field| match stored_type(*sql_type) {
            DataType::Utf8View => datatypes::Field::new(name, DataType::Utf8, true),
            DataType::BinaryView => datatypes::Field::new(name, DataType::Binary, true),
            other => datatypes::Field::new(name, other, true),
        };
        let schema = Arc::new(Schema::new(fields.iter().map(column).collect::<Vec<_>>()));
        let writer = StreamWriter::try_new(Vec::new(), &schema).map_err(SqlError::internal)?;
        Ok(Self { schema, types: fields.iter().map(|field| field.sql_type).collect(), writer })
    }

    pub fn encode(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        let stored = batch.columns().iter().zip(&self.types).map(storable).zip(self.schema.fields());
        let columns = stored.map(|(column, field)| cast(&column?, field.data_type()).map_err(SqlError::internal));
        let columns = columns.collect::<Result<Vec<ArrayRef>>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        let batch = RecordBatch::try_new_with_options(Arc::clone(&self.schema), columns, &options);
        batch.and_then(|batch| self.writer.write(&batch)).map_err(SqlError::internal)?;
        out.append(self.writer.get_mut());
        Ok(())
    }

    pub fn finish(mut self, out: &mut Vec<u8>) -> Result<()> {
        self.writer.finish().map_err(SqlError::internal)?;
        out.append(self.writer.get_mut());
        Ok(())
    }
}
