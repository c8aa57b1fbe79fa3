//! A run of one column's values, in the form that is quickest to filter, pick from and group by.
//!
//! The cache holds blocks so, and a query keeps them so for as long as it can. A price of `numeric(15,2)` then takes
//! four bytes and not sixteen, and a flag one.
//!
//! - A vector's form says nothing of its type: two blocks of one column may differ in it.
//! - Picking rows copies only codes. Text is touched again when it is turned back into Arrow.

mod codes;
mod dictionary;
mod gather;
mod integers;
mod interner;
mod numbers;
mod simd;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::{concat, sort_to_indices, take};
use arrow::datatypes::DataType;
use tricklehouse_types::{ColumnReader, Value};

pub use codes::Codes;
pub(crate) use dictionary::Dictionary;
pub(crate) use gather::Run;
pub use integers::Integers;
pub use interner::{Cell, Cells, HASH_SEED, Interner};
pub use numbers::{GROUP, Numbers};
pub use simd::{map, prefetch, vectorized, zip};

use crate::stage::compact;
use crate::{Result, decoded_bytes, each_width};
use interner::INLINE_BYTES;

/// Text gets a dictionary if each value stands for at least this many rows.
const ROWS_FOR_EACH_ENTRY: usize = 4;

#[derive(Clone)]
pub enum Vector {
    Arrow(ArrayRef),
    Integers(Integers),
    /// Positions in `dictionary`, which holds the NULLs too. It may repeat values, and have some that no row has.
    Coded {
        dictionary: ArrayRef,
        codes: Codes,
    },
}

impl Vector {
    /// The smallest form, for values that will be read many times.
    pub fn narrow(array: ArrayRef) -> Result<Self> {
        Ok(match array.data_type() {
            DataType::Boolean => Self::Arrow(array),
            DataType::Utf8View | DataType::BinaryView => {
                Self::coded(&array)?.unwrap_or_else(|| Self::Arrow(compact(&array)))
            }
            _ => Integers::of(&array).map_or(Self::Arrow(array), |integers| Self::Integers(integers.narrowed())),
        })
    }

    /// The same for a vector, whose dictionary must repeat no value.
    pub(crate) fn narrowed(self) -> Result<Self> {
        match self {
            Self::Arrow(array) => Self::narrow(array),
            Self::Integers(integers) => Ok(Self::Integers(integers.narrowed())),
            Self::Coded { dictionary, codes } => Self::sorted(&dictionary, &codes),
        }
    }

    fn coded(array: &ArrayRef) -> Result<Option<Self>> {
        let sorted = |Dictionary { entries, codes }| {
            Self::sorted(&take(array, &UInt32Array::from(entries), None)?, &Codes::from(codes))
        };
        Dictionary::of(array, array.len() / ROWS_FOR_EACH_ENTRY, usize::MAX)?.map(sorted).transpose()
    }

    /// With a sorted dictionary a range of values is a range of codes, and like blocks have like codes.
    fn sorted(distinct: &ArrayRef, codes: &Codes) -> Result<Self> {
        let order = sort_to_indices(distinct, None, None)?;
        let mut ranks = vec![0; order.len()];
        order.values().iter().zip(0..).for_each(|(code, rank)| ranks[*code as usize] = rank);
        let codes =
            each_width!(codes, codes => Codes::narrowest(codes, order.len() as u64, |code| ranks[code as usize]));
        Ok(Self::Coded { dictionary: in_one_buffer(take(distinct, &order, None)?), codes })
    }

    pub fn rows(&self) -> usize {
        match self {
            Self::Arrow(array) => array.len(),
            Self::Integers(Integers { codes, .. }) | Self::Coded { codes, .. } => codes.rows(),
        }
    }

    pub fn data_type(&self) -> &DataType {
        match self {
            Self::Arrow(array) | Self::Coded { dictionary: array, .. } => array.data_type(),
            Self::Integers(integers) => &integers.data_type,
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Arrow(array) => array.get_array_memory_size(),
            Self::Integers(integers) => integers.bytes(),
            Self::Coded { dictionary, codes } => dictionary.get_array_memory_size() + codes.bytes(),
        }
    }

    /// The memory that its rows would take as Arrow, by themselves.
    pub fn decoded_bytes(&self) -> usize {
        match self {
            Self::Arrow(array) => decoded_bytes(array),
            Self::Integers(integers) => integers.rows() * integers.data_type.primitive_width().unwrap_or(1),
            Self::Coded { dictionary, codes } => {
                let Some(views) = views_of(dictionary) else {
                    return decoded_bytes(dictionary) / dictionary.len().max(1) * codes.rows();
                };
                let mut outside = 0;
                codes.for_each(|entry| {
                    outside += Some(views[entry] as u32).filter(|length| *length > INLINE_BYTES).unwrap_or(0) as usize
                });
                outside + codes.rows() * size_of::<u128>()
            }
        }
    }

    /// Which values are not NULL, unless all are.
    pub fn validity(&self) -> Result<Option<NullBuffer>> {
        let nulls = match self {
            Self::Integers(integers) => integers.nulls.clone(),
            Self::Coded { dictionary, .. } if !dictionary.is_nullable() => None,
            Self::Coded { dictionary, codes } => dictionary.logical_nulls().map(|valid| {
                each_width!(codes, codes => BooleanBuffer::collect_bool(codes.len(), |row| valid.is_valid(codes[row] as usize))).into()
            }),
            Self::Arrow(array) => array.logical_nulls(),
        };
        Ok(nulls.filter(|nulls| nulls.null_count() > 0))
    }

    pub fn to_arrow(&self) -> Result<ArrayRef> {
        match self {
            Self::Arrow(array) => Ok(Arc::clone(array)),
            Self::Integers(integers) => integers.to_arrow(),
            Self::Coded { dictionary, codes } => Ok(take(dictionary, &codes.to_arrow(), None)?),
        }
    }

    /// As Arrow, holding on to no other rows' text.
    pub fn to_compact_arrow(&self) -> Result<ArrayRef> {
        Ok(compact(&self.to_arrow()?))
    }

    /// `None` if its type is not held as integers, or a value needs more than 64 bits.
    pub fn to_integers(&self) -> Result<Option<Integers>> {
        match self {
            Self::Integers(integers) => Ok(Some(integers.clone())),
            _ if Integers::may_hold(self.data_type()) => Ok(Integers::of(&self.to_arrow()?)),
            _ => Ok(None),
        }
    }

    pub fn value(&self, row: usize) -> Result<Value<'static>> {
        let (array, row) = match self {
            Self::Arrow(array) => (array, row),
            Self::Coded { dictionary, codes } => (dictionary, codes.get(row) as usize),
            Self::Integers(integers) => return Ok(integers.value(row)),
        };
        Ok(ColumnReader::new(array)?.get(row).into_owned())
    }

    /// The values at these positions.
    pub fn take(&self, rows: &Codes) -> Self {
        match self {
            Self::Arrow(array) => Self::Coded { dictionary: Arc::clone(array), codes: rows.clone() },
            Self::Integers(integers) => Self::Integers(integers.take(rows)),
            Self::Coded { dictionary, codes } => {
                Self::Coded { dictionary: Arc::clone(dictionary), codes: codes.take(rows) }
            }
        }
    }

    pub fn slice(&self, first: usize, rows: usize) -> Self {
        match self {
            Self::Arrow(array) => Self::Arrow(array.slice(first, rows)),
            Self::Integers(integers) => Self::Integers(integers.slice(first, rows)),
            Self::Coded { dictionary, codes } => {
                Self::Coded { dictionary: Arc::clone(dictionary), codes: codes.slice(first, rows) }
            }
        }
    }

    /// Without some rows, in another order: each of `moves` fills a hole with a row from past the first `rows`.
    /// `None` if picking by position is as quick.
    pub fn patched(&self, rows: usize, moves: &[(u32, u32)]) -> Option<Self> {
        match self {
            Self::Integers(integers) if integers.nulls.is_none() => {
                Some(Self::Integers(Integers { codes: integers.codes.patched(rows, moves), ..integers.clone() }))
            }
            Self::Coded { dictionary, codes } => {
                Some(Self::Coded { dictionary: Arc::clone(dictionary), codes: codes.patched(rows, moves) })
            }
            _ => None,
        }
    }

    /// The same values, holding on to little more memory than they need.
    pub fn detached(self) -> Result<Self> {
        match self {
            Self::Integers(_) => Ok(self),
            Self::Coded { dictionary, codes } if dictionary.len() * ROWS_FOR_EACH_ENTRY <= codes.rows() => {
                Ok(Self::Coded { dictionary: compact(&dictionary), codes })
            }
            _ => self.to_compact_arrow().map(Self::Arrow),
        }
    }

    /// `pieces`, of which there is at least one, end to end.
    pub fn concat(pieces: &[&Self]) -> Result<Self> {
        if let Some(integers) = pieces.iter().map(|piece| piece.to_integers()).collect::<Result<Option<Vec<_>>>>()? {
            let runs: Vec<_> = pieces.iter().map(|piece| 0..piece.rows()).enumerate().collect();
            let rows = pieces.iter().map(|piece| piece.rows()).sum();
            return Ok(Self::Integers(Integers::gather(&integers, &runs, rows).narrowed()));
        }
        let mut entries: Vec<&dyn Array> = Vec::new();
        let (mut positions, mut before) = (Vec::<i64>::new(), 0);
        let plain = pieces.iter().map(|piece| match piece {
            Self::Coded { dictionary, .. } => Ok(Arc::clone(dictionary)),
            _ => piece.to_arrow(),
        });
        let plain = plain.collect::<Result<Vec<_>>>()?;
        let is_coded = pieces.iter().any(|piece| matches!(piece, Self::Coded { .. }));
        for (piece, values) in pieces.iter().zip(&plain) {
            let after = before + values.len() as i64;
            match piece {
                Self::Coded { codes, .. } => positions.extend(codes.widened(before).iter()),
                _ if is_coded => positions.extend(before..after),
                _ => {}
            }
            entries.push(values.as_ref());
            before = after;
        }
        let all = concat(&entries)?;
        if !is_coded {
            return Ok(Self::Arrow(in_one_buffer(all)));
        }
        // Blocks of one column mostly have the same entries.
        Ok(match Self::narrow(all)? {
            Self::Arrow(all) => {
                Self::Arrow(in_one_buffer(all)).take(&Codes::narrowest(&positions, before as u64, |at| at))
            }
            entries => entries.take(&positions.into()),
        })
    }
}

fn views_of(array: &ArrayRef) -> Option<&[u128]> {
    let text = array.as_string_view_opt().map(|text| &text.views()[..]);
    text.or_else(|| array.as_binary_view_opt().map(|bytes| &bytes.views()[..]))
}

/// Picking rows from an array of views takes time for each of its buffers. But a value that rows share would be copied
/// for each.
fn in_one_buffer(array: ArrayRef) -> ArrayRef {
    match array.data_type() {
        _ if decoded_bytes(&array) > array.get_array_memory_size() => array,
        DataType::Utf8View => Arc::new(array.as_string_view().gc()),
        DataType::BinaryView => Arc::new(array.as_binary_view().gc()),
        _ => array,
    }
}

#[cfg(test)]
mod tests;
