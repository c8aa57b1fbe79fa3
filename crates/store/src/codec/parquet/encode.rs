//! Cuts a column into version 2 data pages, after a dictionary page if its text repeats.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, UInt32Array};
use arrow::buffer::ScalarBuffer;
use arrow::compute::take;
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
use crate::{Error, Integers, Result, Vector, decoded_bytes, each_width, map, vectorized};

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
    /// Values among which are the least and the greatest.
    pub extremes: ArrayRef,
    pub nulls: usize,
    rows: usize,
    encoding: Encoding,
    dictionary_bytes: usize,
    uncompressed_bytes: usize,
}

/// The values of a column that are not NULL.
enum Values {
    Integers(Integers, ScalarBuffer<i64>),
    Coded(ArrayRef, Vec<u16>),
    Plain(ArrayRef),
}

impl Codec {
    /// A vector's bounds and its dictionary must have no more than its rows do.
    pub fn encode(&self, vector: &Vector, effort: Effort) -> Result<Encoded> {
        let (count, nulls) = (vector.rows(), vector.validity()?);
        let present =
            nulls.as_ref().map(|valid| vector.take(&valid.inner().set_indices_u32().collect::<Vec<_>>().into()));
        let present = self.values_of(present.as_ref().unwrap_or(vector), effort)?;
        let bits = if self.column.physical_type() == PhysicalType::INT32 { 32 } else { 64 };
        let encoding = match &present {
            Values::Coded(..) => Encoding::RLE_DICTIONARY,
            Values::Integers(..) => Encoding::DELTA_BINARY_PACKED,
            Values::Plain(_) => Encoding::PLAIN,
        };

        let mut pages = Vec::new();
        if let Values::Coded(entries, _) = &present {
            let mut body = Vec::new();
            self.push_plain(&mut body, entries, 0..entries.len())?;
            let (buf, num_values) = (compress(&body, 0)?.into(), entries.len() as u32);
            let page = Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false };
            pages.push(CompressedPage::new(page, body.len()));
        }
        let mut values = 0..0;
        for start in (0..count).step_by(PAGE_ROWS) {
            let rows = PAGE_ROWS.min(count - start);
            let nulls = nulls.as_ref().map(|nulls| nulls.slice(start, rows));
            values = values.end..values.end + rows - nulls.as_ref().map_or(0, |nulls| nulls.null_count());
            let mut body = Vec::with_capacity(4 * rows);
            push_levels(&mut body, rows, nulls.as_ref());
            let levels_bytes = body.len();
            match &present {
                Values::Coded(entries, codes) => push_codes(&mut body, &codes[values.clone()], entries.len()),
                Values::Integers(_, numbers) => vectorized(
                    #[inline(always)]
                    || push_deltas(&mut body, &numbers[values.clone()], bits),
                ),
                Values::Plain(array) => self.push_plain(&mut body, array, values.clone())?,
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
        let extremes = match present {
            Values::Integers(all, _) => {
                let ends = [all.least, all.greatest].into_iter().filter(|_| all.rows() > 0).collect();
                Integers::new(all.data_type.clone(), ends, None).to_arrow()?
            }
            Values::Coded(entries, _) | Values::Plain(entries) => entries,
        };
        Encoded::of(pages, (count, nulls.map_or(0, |nulls| nulls.null_count())), encoding, extremes)
    }

    fn values_of(&self, present: &Vector, effort: Effort) -> Result<Values> {
        if let Some(integers) = self.holds_integers().then(|| present.to_integers()).transpose()?.flatten() {
            let numbers = integers.values();
            return Ok(Values::Integers(integers, numbers));
        }
        if !matches!(self.data_type, DataType::Utf8View | DataType::BinaryView) || present.rows() == 0 {
            return present.to_arrow().map(Values::Plain);
        }
        if let Vector::Coded { dictionary, codes } = present
            && dictionary.len() <= codes.rows()
            && (effort == Effort::Quick || decoded_bytes(dictionary) <= DICTIONARY_BYTES)
        {
            return Ok(Values::Coded(
                Arc::clone(dictionary),
                each_width!(codes, codes => map(codes, |code| i64::from(code) as u16)),
            ));
        }
        let array = present.to_arrow()?;
        Ok(match Dictionary::of(&array, array.len() / 2, DICTIONARY_BYTES)? {
            Some(Dictionary { entries, codes }) => {
                Values::Coded(take(&array, &UInt32Array::from(entries), None)?, codes)
            }
            None => Values::Plain(array),
        })
    }

    /// Appends some values of a column that is not held as integers.
    fn push_plain(&self, out: &mut Vec<u8>, array: &ArrayRef, values: Range<usize>) -> Result<()> {
        let array = array.slice(values.start, values.len());
        let length = self.column.type_length() as usize;
        match array.data_type() {
            DataType::Utf8View => push_views(out, &array.as_string_view().clone().to_binary_view()),
            DataType::BinaryView => push_views(out, array.as_binary_view()),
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
    fn of(
        pages: Vec<CompressedPage>,
        (rows, nulls): (usize, usize),
        encoding: Encoding,
        extremes: ArrayRef,
    ) -> Result<Self> {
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
        Ok(Self {
            bytes: sink.into_inner()?.into(),
            extremes,
            nulls,
            rows,
            encoding,
            dictionary_bytes,
            uncompressed_bytes,
        })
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

/// A dictionary's NULL, which no code names, is written as an empty value.
fn push_views(out: &mut Vec<u8>, views: &BinaryViewArray) {
    out.reserve(views.total_bytes_len() + views.len() * size_of::<u32>());
    for value in views.iter().map(Option::unwrap_or_default) {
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
