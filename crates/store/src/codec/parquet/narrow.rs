//! Decodes integers and dictionaries straight into the cache's forms, several times faster than by way of Arrow.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewBuilder, NullBufferBuilder};
use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType;
use bytes::Bytes;
use parquet::basic::Type as PhysicalType;
use parquet::column::page::{Page, PageReader};

use super::Codec;
use super::encode::PAGE_ROWS;
use super::unpacking::{take_codes, take_deltas, take_levels};
use crate::{Error, Integers, Result, Vector};

impl Codec {
    /// The `wanted` rows of a column chunk that has `rows`, in whichever form is the quickest to decode.
    pub fn decode(&self, bytes: Bytes, rows: usize, wanted: Range<usize>) -> Result<Vector> {
        let mut pages = self.pages(bytes.clone(), rows)?;
        let whole = if self.holds_integers() {
            let (mut values, nulls) = values(&mut pages, &wanted, 0, |bytes, _, out| take_deltas(bytes, out))?;
            if self.column.physical_type() == PhysicalType::INT32 {
                values.iter_mut().for_each(|value| *value = i64::from(*value as i32));
            }
            Vector::Integers(Integers::new(self.data_type.clone(), values.into(), nulls))
        } else if pages.peek_next_page()?.is_some_and(|page| page.is_dict)
            && let Some(Page::DictionaryPage { buf, num_values, .. }) = pages.get_next_page()?
        {
            let (codes, nulls) = values(&mut pages, &wanted, num_values as u16, take_codes)?;
            Vector::Coded { dictionary: self.dictionary(&buf, nulls.is_some())?, codes: codes.into() }
        } else {
            return self.decode_to_arrow(bytes, rows, wanted).map(Vector::Arrow);
        };
        Ok(whole.slice(wanted.start % PAGE_ROWS, wanted.len()))
    }

    /// The entries of a dictionary page, and then a NULL if one is asked for.
    fn dictionary(&self, mut page: &[u8], with_null: bool) -> Result<ArrayRef> {
        let mut entries = BinaryViewBuilder::new().with_fixed_block_size(page.len().max(1) as u32);
        while let Some((length, rest)) = page.split_first_chunk() {
            let entry;
            (entry, page) = rest.split_at_checked(u32::from_le_bytes(*length) as usize).ok_or_else(cut_short)?;
            entries.append_value(entry);
        }
        if with_null {
            entries.append_null();
        }
        Ok(match self.data_type {
            DataType::Utf8View => Arc::new(entries.finish().to_string_view()?),
            _ => Arc::new(entries.finish()),
        })
    }
}

/// A value for each row of the data pages that hold the `wanted` rows. A NULL gets `filler`.
fn values<T: Copy>(
    pages: &mut impl PageReader,
    wanted: &Range<usize>,
    filler: T,
    take: impl Fn(&[u8], usize, &mut Vec<T>) -> Option<()>,
) -> Result<(Vec<T>, Option<NullBuffer>)> {
    let numbers = wanted.start / PAGE_ROWS..wanted.end.div_ceil(PAGE_ROWS);
    (0..numbers.start).try_for_each(|_| pages.skip_next_page())?;
    // A page is unpacked in whole groups, past its end.
    let room = wanted.len().max(PAGE_ROWS) + PAGE_ROWS / 4;
    let (mut present, mut nulls) = (Vec::with_capacity(room), NullBufferBuilder::new(room));
    for _ in numbers {
        let Some(Page::DataPageV2 { buf, num_rows, num_nulls, def_levels_byte_len, .. }) = pages.get_next_page()?
        else {
            return Err(cut_short());
        };
        let (levels, rest) = buf.split_at_checked(def_levels_byte_len as usize).ok_or_else(cut_short)?;
        take_levels(levels, num_rows as usize, &mut nulls).ok_or_else(cut_short)?;
        take(rest, (num_rows - num_nulls) as usize, &mut present).ok_or_else(cut_short)?;
    }
    let Some(nulls) = nulls.finish() else { return Ok((present, None)) };
    let mut all = vec![filler; nulls.len()];
    nulls.valid_indices().zip(present).for_each(|(row, value)| all[row] = value);
    Ok((all, Some(nulls)))
}

fn cut_short() -> Error {
    Error::internal("a block has fewer values than its segment says")
}
