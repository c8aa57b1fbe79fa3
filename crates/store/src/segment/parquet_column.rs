//! How a column is held in Parquet, and how one block of it is decoded without the file's footer.
//!
//! Its encoding and compression follow from its type alone, so both are part of the format.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, FixedSizeBinaryArray, IntervalMonthDayNanoArray};
use arrow::datatypes::{DataType, Field, IntervalMonthDayNanoType, Schema};
use bytes::Bytes;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups, RowSelection};
use parquet::arrow::{ArrowSchemaConverter, FieldLevels, ProjectionMask, parquet_to_arrow_field_levels};
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::properties::WriterPropertiesBuilder;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnPath;
use tricklehouse_types::SqlType;

use crate::codec::row;
use crate::{Error, Result};

pub(super) fn field(name: impl Into<String>, sql_type: SqlType) -> Field {
    // Parquet's own interval stops at milliseconds.
    let held_as = if sql_type == SqlType::Interval { DataType::FixedSizeBinary(16) } else { sql_type.arrow() };
    Field::new(name, held_as, true)
}

pub(super) fn held_form(array: &ArrayRef) -> Result<ArrayRef> {
    let Some(intervals) = array.as_primitive_opt::<IntervalMonthDayNanoType>() else { return Ok(Arc::clone(array)) };
    let cells = intervals.iter().map(|interval| interval.map(row::interval_bytes));
    Ok(Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(cells, 16)?))
}

/// Integers pack well as deltas, and gain little from compression after that.
fn is_held_as_integer(sql_type: SqlType) -> bool {
    use SqlType::*;
    matches!(sql_type, SmallInt | Integer | BigInt | Date | Time | Timestamp | TimestampTz)
        || matches!(sql_type, Decimal { precision: ..=18, .. })
}

fn compression(sql_type: SqlType) -> Compression {
    if is_held_as_integer(sql_type) { Compression::UNCOMPRESSED } else { Compression::LZ4_RAW }
}

pub(super) fn configure(properties: WriterPropertiesBuilder, name: &str, sql_type: SqlType) -> WriterPropertiesBuilder {
    let path = || ColumnPath::new(vec![name.to_owned()]);
    let properties = properties.set_column_compression(path(), compression(sql_type));
    match is_held_as_integer(sql_type) {
        true => properties
            .set_column_dictionary_enabled(path(), false)
            .set_column_encoding(path(), Encoding::DELTA_BINARY_PACKED),
        false => properties,
    }
}

pub(super) struct Decoder {
    sql_type: SqlType,
    levels: FieldLevels,
    /// Of a file with this one column and no rows.
    metadata: ParquetMetaData,
}

impl Decoder {
    pub fn new(sql_type: SqlType) -> Result<Self> {
        let schema = Schema::new(vec![field("column", sql_type)]);
        let descriptor = ArrowSchemaConverter::new().convert(&schema)?;
        let levels = parquet_to_arrow_field_levels(&descriptor, ProjectionMask::all(), Some(schema.fields()))?;
        let file = FileMetaData::new(1, 0, None, None, Arc::new(descriptor), None);
        Ok(Self { sql_type, levels, metadata: ParquetMetaData::new(file, Vec::new()) })
    }

    /// The `wanted` rows of a column chunk that has `rows`.
    pub fn decode(&self, bytes: Bytes, rows: usize, wanted: Range<usize>) -> Result<ArrayRef> {
        let (chunk, count) = (ColumnChunk { decoder: self, bytes, rows }, wanted.len());
        let selection = (count < rows).then(|| RowSelection::from_consecutive_ranges([wanted].into_iter(), rows));
        let batch = ParquetRecordBatchReader::try_new_with_row_groups(&self.levels, &chunk, count, selection)?.next();
        let batch = batch.transpose()?.filter(|batch| batch.num_rows() == count);
        let batch = batch.ok_or_else(|| Error::internal("a block has fewer rows than its segment says"))?;
        let mut array = batch.into_parts().1.swap_remove(0);
        if let Some(held) = array.as_fixed_size_binary_opt() {
            return Ok(Arc::new(
                held.iter().map(|cell| cell.map(row::interval)).collect::<IntervalMonthDayNanoArray>(),
            ));
        }
        array.shrink_to_fit();
        Ok(array)
    }
}

struct ColumnChunk<'a> {
    decoder: &'a Decoder,
    bytes: Bytes,
    rows: usize,
}

impl RowGroups for ColumnChunk<'_> {
    fn num_rows(&self) -> usize {
        self.rows
    }

    fn column_chunks(&self, column: usize) -> ParquetResult<Box<dyn PageIterator>> {
        let chunk = ColumnChunkMetaData::builder(self.metadata().file_metadata().schema_descr().column(column))
            .set_compression(compression(self.decoder.sql_type))
            .set_total_compressed_size(self.bytes.len() as i64)
            .build()?;
        let pages = SerializedPageReader::new(Arc::new(self.bytes.clone()), &chunk, self.rows, None)?;
        Ok(Box::new(OnlyChunk(Some(Box::new(pages)))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::empty())
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.decoder.metadata
    }
}

struct OnlyChunk(Option<Box<dyn PageReader>>);

impl Iterator for OnlyChunk {
    type Item = ParquetResult<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for OnlyChunk {}
