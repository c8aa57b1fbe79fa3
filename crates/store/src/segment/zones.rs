//! Zone maps: the least and greatest value, and the NULLs, of each block of a column.
//!
//! A bound is exact or absent. Long text and bytes have none, nor have floats and intervals. Documents and arrays
//! are bounded as they are held, which serves for equality: a query sorts them by a key of its own.

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, PrimitiveArray, UInt64Array, downcast_primitive_array};
use arrow::compute::{max, min};
use arrow::datatypes::{ArrowPrimitiveType, DataType};
use serde::{Deserialize, Serialize};
use tricklehouse_types::{ColumnBuilder, ColumnReader, SqlType, Value};

use crate::codec::row;
use crate::{Result, Zones};

const MAX_TEXT_BOUND_BYTES: usize = 64;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct StoredZones {
    /// Two row fields for each block.
    bounds: Vec<u8>,
    nulls: Vec<u64>,
}

impl StoredZones {
    /// The zone of one block, whose least and greatest value are among `extremes`.
    pub fn of(extremes: &ArrayRef, nulls: usize) -> Result<Self> {
        let (mut zone, block) = (Self { bounds: Vec::new(), nulls: vec![nulls as u64] }, extremes.as_ref());
        let text = block.as_string_view_opt().map(|text| text.clone().to_binary_view());
        let bounds = match block.data_type() {
            DataType::Float32 | DataType::Float64 | DataType::Interval(_) => [Value::Null, Value::Null],
            _ if let Some(views) = text.as_ref().or(block.as_binary_view_opt()) => view_bounds(views),
            _ => downcast_primitive_array!(block => primitive_bounds(block)?, _ => [Value::Null, Value::Null]),
        };
        bounds.iter().for_each(|bound| row::push_field(&mut zone.bounds, bound));
        Ok(zone)
    }

    pub fn append(&mut self, later: Self) {
        self.bounds.extend(later.bounds);
        self.nulls.extend(later.nulls);
    }

    pub fn decode(&self, sql_type: SqlType) -> Result<Zones> {
        let mut bounds = [(); 2].map(|()| ColumnBuilder::new(sql_type, self.nulls.len()));
        for (index, field) in row::Fields::new(&self.bounds).enumerate() {
            bounds[index % 2].push(&row::value(field, sql_type)?)?;
        }
        let [least, greatest] = bounds.map(|mut bound| bound.finish());
        Ok(Zones { least, greatest, nulls: UInt64Array::from(self.nulls.clone()) })
    }
}

/// A field holds text as it does bytes.
fn view_bounds(block: &BinaryViewArray) -> [Value<'_>; 2] {
    // A view has its value's first four bytes, which rule out nearly every row.
    let prefix = |row: usize| ((block.views()[row] >> 32) as u32).swap_bytes();
    let mut rows = (0..block.len()).filter(|row| block.is_valid(*row));
    let Some(first) = rows.next() else { return [Value::Null, Value::Null] };
    let [mut least, mut greatest] = [(prefix(first), block.value(first)); 2];
    for row in rows {
        if prefix(row) <= least.0 || prefix(row) >= greatest.0 {
            let value = (prefix(row), block.value(row));
            (least, greatest) = (least.min(value), greatest.max(value));
        }
    }
    [least.1, greatest.1].map(|bound| match bound.len() {
        ..=MAX_TEXT_BOUND_BYTES => Value::Bytes(bound.into()),
        _ => Value::Null,
    })
}

fn primitive_bounds<T: ArrowPrimitiveType>(block: &PrimitiveArray<T>) -> Result<[Value<'static>; 2]> {
    let bounds: PrimitiveArray<T> = [min(block), max(block)].into_iter().collect();
    let reader = ColumnReader::new(&bounds)?;
    Ok([0, 1].map(|bound| reader.get(bound).into_owned()))
}
