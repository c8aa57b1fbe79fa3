//! Cuts a column into version 2 data pages, after a dictionary page if its text repeats.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, BooleanArray, UInt32Array};
use arrow::compute::{filter, take};
use arrow::datatypes::{DataType, Decimal128Type, Decimal256Type, Float32Type, Float64Type, IntervalMonthDayNanoType};
use bytes::Bytes;
use parquet::basic::{Encoding, Type as PhysicalType};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::Codec;
use super::packing::{push_codes, push_deltas, push_levels};
use crate::codec::row;
use crate::vector::Dictionary;
use crate::{Error, Integers, Result, vectorized};

/// Reading one cell decodes one page of its block.
pub(super) const PAGE_ROWS: usize = 2048;
/// It also decodes the block's whole dictionary.
const DICTIONARY_BYTES: usize = 32 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effort {
    /// For the log, which is soon thrown away: values are not compressed.
    Quick,
    Small,
}

/// A column chunk.
pub(crate) struct Encoded {
    pub bytes: Bytes,
    /// A few values, among which are the least and the greatest, if encoding has found them.
    pub extremes: Option<ArrayRef>,
    rows: usize,
    encoding: Encoding,
    dictionary_bytes: usize,
    uncompressed_bytes: usize,
}

impl Codec {
    pub fn encode(&self, array: &ArrayRef, effort: Effort) -> Result<Encoded> {
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
        let present = nulls.map(|nulls| filter(array, &BooleanArray::new(nulls.inner().clone(), None))).transpose()?;
        let present = present.unwrap_or_else(|| Arc::clone(array));
        let text = present.as_string_view_opt().map(|text| text.clone().to_binary_view());
        let views = text.as_ref().or(present.as_binary_view_opt());
        let dictionary = views.map_or(Ok(None), |_| Dictionary::of(&present, present.len() / 2, DICTIONARY_BYTES))?;
        let integers = self.holds_integers().then(|| Integers::of(&present)).flatten();
        let numbers = integers.as_ref().map(Integers::values);
        let bits = if self.column.physical_type() == PhysicalType::INT32 { 32 } else { 64 };
        let encoding = match &dictionary {
            Some(_) => Encoding::RLE_DICTIONARY,
            None if self.holds_integers() => Encoding::DELTA_BINARY_PACKED,
            None => Encoding::PLAIN,
        };

        let mut pages = Vec::new();
        if let Some((Dictionary { entries, .. }, views)) = dictionary.as_ref().zip(views) {
            let mut body = Vec::new();
            push_views(&mut body, views, entries.iter().map(|row| *row as usize));
            let (buf, num_values) = (compress(&body, 0)?.into(), entries.len() as u32);
            let page = Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false };
            pages.push(CompressedPage::new(page, body.len()));
        }
        let mut values = 0..0;
        for start in (0..array.len()).step_by(PAGE_ROWS) {
            let rows = PAGE_ROWS.min(array.len() - start);
            let nulls = nulls.map(|nulls| nulls.slice(start, rows));
            values = values.end..values.end + rows - nulls.as_ref().map_or(0, |nulls| nulls.null_count());
            let mut body = Vec::with_capacity(4 * rows);
            push_levels(&mut body, rows, nulls.as_ref());
            let levels_bytes = body.len();
            match (&dictionary, views) {
                (Some(Dictionary { entries, codes }), _) => {
                    push_codes(&mut body, &codes[values.clone()], entries.len())
                }
                (None, Some(views)) => push_views(&mut body, views, values.clone()),
                _ if let Some(numbers) = &numbers => vectorized(
                    #[inline(always)]
                    || push_deltas(&mut body, &numbers[values.clone()], bits),
                ),
                (None, None) => self.push_fixed(&mut body, &present, values.clone())?,
            }
            let (plain_bytes, compresses) = (body.len(), effort == Effort::Small && !self.holds_integers());
            let compressed = compresses.then(|| compress(&body, levels_bytes)).transpose()?;
            let compressed = compressed.filter(|compressed| compressed.len() < plain_bytes / 8 * 7);
            let page = Page::DataPageV2 {
                is_compressed: compressed.is_some(),
                buf: compressed.unwrap_or(body).into(),
                num_values: rows as u32,
                encoding,
                num_nulls: (rows - values.len()) as u32,
                num_rows: rows as u32,
                def_levels_byte_len: levels_bytes as u32,
                rep_levels_byte_len: 0,
                statistics: None,
            };
            pages.push(CompressedPage::new(page, plain_bytes));
        }
        let extremes = match (dictionary, integers.filter(|_| !present.is_empty())) {
            _ if effort == Effort::Quick => None,
            (Some(dictionary), _) => Some(take(&present, &UInt32Array::from(dictionary.entries), None)?),
            (_, Some(all)) => {
                Some(Integers::new(all.data_type, vec![all.least, all.greatest].into(), None).to_arrow()?)
            }
            (None, None) => None,
        };
        Encoded::of(pages, array.len(), encoding, extremes)
    }

    /// Appends some values of a column that has a fixed width and no NULL, and is not held as integers.
    fn push_fixed(&self, out: &mut Vec<u8>, array: &ArrayRef, values: Range<usize>) -> Result<()> {
        let array = array.slice(values.start, values.len());
        let length = self.column.type_length() as usize;
        match array.data_type() {
            DataType::Boolean => {
                out.extend_from_slice(&array.as_boolean().values().sliced()[..array.len().div_ceil(8)]);
            }
            DataType::Float32 => {
                out.extend(array.as_primitive::<Float32Type>().values().iter().flat_map(|value| value.to_le_bytes()));
            }
            DataType::Float64 => {
                out.extend(array.as_primitive::<Float64Type>().values().iter().flat_map(|value| value.to_le_bytes()));
            }
            DataType::Decimal128(..) => (array.as_primitive::<Decimal128Type>().values().iter())
                .for_each(|value| out.extend_from_slice(&value.to_be_bytes()[16 - length..])),
            DataType::Decimal256(..) => (array.as_primitive::<Decimal256Type>().values().iter())
                .for_each(|value| out.extend_from_slice(&value.to_be_bytes()[32 - length..])),
            DataType::Interval(_) => (array.as_primitive::<IntervalMonthDayNanoType>().values().iter())
                .for_each(|value| out.extend(row::interval_bytes(*value))),
            other => return Err(Error::internal(format!("a column of {other} cannot be stored"))),
        }
        Ok(())
    }
}

impl Encoded {
    fn of(pages: Vec<CompressedPage>, rows: usize, encoding: Encoding, extremes: Option<ArrayRef>) -> Result<Self> {
        const PAGE_HEADER_BYTES: usize = 48;
        let room = pages.iter().map(|page| page.compressed_size() + PAGE_HEADER_BYTES).sum();
        let mut sink = TrackedWrite::new(Vec::with_capacity(room));
        let (mut dictionary_bytes, mut uncompressed_bytes) = (0, 0);
        for page in pages {
            let is_dictionary = page.compressed_page().is_dictionary_page();
            let written = SerializedPageWriter::new(&mut sink).write_page(page)?;
            dictionary_bytes += if is_dictionary { written.compressed_size } else { 0 };
            uncompressed_bytes += written.uncompressed_size;
        }
        Ok(Self { bytes: sink.into_inner()?.into(), extremes, rows, encoding, dictionary_bytes, uncompressed_bytes })
    }

    /// What a file's footer says of it, as that file's `column`.
    pub fn description(&self, codec: &Codec, column: ColumnDescPtr) -> Result<ColumnCloseResult> {
        let dictionary = (self.dictionary_bytes > 0).then_some(Encoding::PLAIN);
        let metadata = ColumnChunkMetaData::builder(column)
            .set_compression(codec.compression())
            .set_encodings([Encoding::RLE, self.encoding].into_iter().chain(dictionary).collect())
            .set_num_values(self.rows as i64)
            .set_total_compressed_size(self.bytes.len() as i64)
            .set_total_uncompressed_size(self.uncompressed_bytes as i64)
            .set_dictionary_page_offset(dictionary.map(|_| 0))
            .set_data_page_offset(self.dictionary_bytes as i64)
            .build()?;
        Ok(ColumnCloseResult {
            bytes_written: self.bytes.len() as u64,
            rows_written: self.rows as u64,
            metadata,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        })
    }
}

fn push_views(out: &mut Vec<u8>, views: &BinaryViewArray, rows: impl Iterator<Item = usize> + Clone) {
    out.reserve(rows.clone().map(|row| views.views()[row] as u32 as usize + size_of::<u32>()).sum());
    for value in rows.map(|row| views.value(row)) {
        out.extend((value.len() as u32).to_le_bytes());
        out.extend_from_slice(value);
    }
}

/// `body`, with all but its first `plain_bytes` compressed.
fn compress(body: &[u8], plain_bytes: usize) -> Result<Vec<u8>> {
    let (plain, rest) = body.split_at(plain_bytes);
    let mut out = vec![0; plain_bytes + lz4_flex::block::get_maximum_output_size(rest.len())];
    out[..plain_bytes].copy_from_slice(plain);
    let written = lz4_flex::block::compress_into(rest, &mut out[plain_bytes..]).map_err(Error::internal)?;
    out.truncate(plain_bytes + written);
    Ok(out)
}
