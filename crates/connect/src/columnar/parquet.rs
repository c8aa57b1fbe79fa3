//! Reads a Parquet file a few pages at a time. The file is not trusted: damage is an error, never a panic.

use std::fs::File;
use std::sync::Arc;

use arrow::datatypes::Schema;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::Type as PhysicalType;
use parquet::errors::ParquetError;
use parquet::file::metadata::RowGroupMetaData;
use parquet::schema::types::Type;
use tricklehouse_types::Result;

use super::read::{Format, preferred};
use crate::batch::{MAX_BYTES, MAX_ROWS, Origin};
use crate::{Batches, Field};

const PARQUET: Format = Format { name: "Parquet", schema_place: "Parquet footer" };

pub(crate) fn read(file: File, origin: Origin, fields: Vec<Field>) -> Result<Batches> {
    let opened = PARQUET.guarded(|| open(file)).and_then(|builder| {
        let (schema, promised) = (Arc::clone(builder.schema()), builder.metadata().file_metadata().num_rows());
        let (mut reader, mut rows) = (PARQUET.guarded(|| builder.build())?, 0);
        let next = move || match PARQUET.guarded(|| reader.next().transpose())? {
            None if rows != promised => Err(PARQUET.damaged(format!("it has {rows} of its {promised} rows"))),
            batch => Ok(batch.inspect(|batch| rows += batch.num_rows() as i64)),
        };
        Ok((schema, next))
    });
    PARQUET.read(opened, origin, fields)
}

pub(crate) fn describe(file: File, origin: &Origin) -> Result<Vec<Field>> {
    PARQUET.describe(PARQUET.guarded(|| open(file)).map(|builder| Arc::clone(builder.schema())), origin)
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
