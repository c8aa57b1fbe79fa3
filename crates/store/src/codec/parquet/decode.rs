//! Has the library's reader decode one column chunk, as if it were a file's only one.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, IntervalMonthDayNanoArray};
use bytes::Bytes;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups, RowSelection};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

use super::Codec;
use crate::codec::row;
use crate::{Error, Result};

impl Codec {
    /// The `wanted` rows of a column chunk that has `rows`.
    pub(super) fn decode_to_arrow(&self, bytes: Bytes, rows: usize, wanted: Range<usize>) -> Result<ArrayRef> {
        let (chunk, count) = (ColumnChunk { codec: self, bytes, rows }, wanted.len());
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

    pub(super) fn pages(&self, bytes: Bytes, rows: usize) -> ParquetResult<SerializedPageReader<Bytes>> {
        let chunk = ColumnChunkMetaData::builder(Arc::clone(&self.column))
            .set_compression(self.compression())
            .set_total_compressed_size(bytes.len() as i64)
            .build()?;
        SerializedPageReader::new(Arc::new(bytes), &chunk, rows, None)
    }
}

struct ColumnChunk<'a> {
    codec: &'a Codec,
    bytes: Bytes,
    rows: usize,
}

impl RowGroups for ColumnChunk<'_> {
    fn num_rows(&self) -> usize {
        self.rows
    }

    fn column_chunks(&self, _: usize) -> ParquetResult<Box<dyn PageIterator>> {
        let pages = self.codec.pages(self.bytes.clone(), self.rows)?;
        Ok(Box::new(OnlyChunk(Some(Box::new(pages)))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::empty())
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.codec.metadata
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
