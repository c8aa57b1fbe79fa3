//! Keys as bytes that sort as their values do, with NULL last.
//!
//! - Equal values give equal bytes, whatever the width of their column; so do 0 and -0, and all NaNs.
//! - No column's bytes are a prefix of another value's, so a composite key is its columns in turn.

use arrow::array::ArrayRef;
use serde::{Deserialize, Serialize};
use tricklehouse_types::{ColumnReader, SqlState, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::row::{int_width, significant};
use crate::Result;

/// Longer keys are refused, which bounds a page of the key index.
const MAX_KEY_BYTES: usize = 8192;

const NULL: u8 = 0xff;
const PRESENT: u8 = 1;
/// A number's first byte is this, plus its width or, if it is negative, minus it.
const ZERO_WIDTH: u8 = 0x80;
const NANOS_A_DAY: i128 = 86_400_000_000_000;

#[derive(Clone, Copy)]
pub(crate) struct Key<'a> {
    pub bytes: &'a [u8],
    pub hash: u64,
}

impl<'a> Key<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, hash: xxh3_64(bytes) }
    }
}

/// A key that is quick to compare: its first eight bytes, as a number, settle most comparisons.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ranked<'a> {
    pub prefix: u64,
    pub bytes: &'a [u8],
}

impl<'a> Ranked<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        let word = |half: &[u8; 4]| u64::from(u32::from_be_bytes(*half));
        let prefix = match (bytes.first_chunk(), bytes.first_chunk().zip(bytes.last_chunk())) {
            (Some(first), _) => u64::from_be_bytes(*first),
            // The two halves overlap.
            (None, Some((first, last))) => word(first) << 32 | word(last) << (64 - 8 * bytes.len()),
            (None, None) => bytes.iter().rfold(0, |prefix, byte| prefix >> 8 | u64::from(*byte) << 56),
        };
        Self { prefix, bytes }
    }
}

/// How many bytes both begin with.
#[inline]
pub(crate) fn common_bytes(a: &[u8], b: &[u8]) -> usize {
    match (Ranked::new(a).prefix ^ Ranked::new(b).prefix).leading_zeros() as usize / 8 {
        8 => a.iter().zip(b).take_while(|(a, b)| a == b).count(),
        alike => alike.min(a.len()).min(b.len()),
    }
}

pub(crate) fn check_length(key: &[u8]) -> Result<()> {
    if key.len() > MAX_KEY_BYTES {
        let message = format!("a primary key of {} bytes is over the limit of {MAX_KEY_BYTES}", key.len());
        return Err(SqlState::PROGRAM_LIMIT_EXCEEDED.error(message).into());
    }
    Ok(())
}

/// Appends the bytes by which `value` sorts. They never begin with a zero.
#[inline(always)]
pub fn push_value(out: &mut Vec<u8>, value: &Value<'_>) {
    match value {
        Value::Null => out.push(NULL),
        Value::Boolean(value) => push_int(out, i64::from(*value)),
        Value::Int(value) => push_int(out, *value),
        Value::Decimal(value) if let Ok(small) = i64::try_from(*value) => push_int(out, small),
        Value::Decimal(value) => push_wide(out, &value.to_le_bytes()),
        Value::Numeric(value) => push_wide(out, &value.to_le_bytes()),
        Value::Interval(value) => {
            let days = i128::from(value.months) * 30 + i128::from(value.days);
            push_wide(out, &(days * NANOS_A_DAY + i128::from(value.nanoseconds)).to_le_bytes());
        }
        Value::Float(value) => {
            let bits = if value.is_nan() { f64::NAN.abs() } else { value + 0.0 }.to_bits();
            out.push(PRESENT);
            out.extend(if bits >> 63 == 1 { !bits } else { bits | 1 << 63 }.to_be_bytes());
        }
        Value::Text(text) => push_escaped(out, text.as_bytes()),
        Value::Bytes(bytes) => push_escaped(out, bytes),
    }
}

#[inline(always)]
fn push_int(out: &mut Vec<u8>, value: i64) {
    let width = int_width(value);
    out.push(number_head(value < 0, width));
    out.extend((value << (64 - 8 * width)).to_be_bytes());
    out.truncate(out.len() - 8 + width);
}

fn push_wide(out: &mut Vec<u8>, little_endian: &[u8]) {
    let bytes = significant(little_endian);
    out.push(number_head(bytes.last().is_some_and(|top| *top >= 0x80), bytes.len()));
    out.extend(bytes.iter().rev());
}

fn number_head(negative: bool, width: usize) -> u8 {
    if negative { ZERO_WIDTH - width as u8 } else { ZERO_WIDTH + width as u8 }
}

/// A zero byte is followed by 0xff, and two zeros end the value.
fn push_escaped(out: &mut Vec<u8>, bytes: &[u8]) {
    out.push(PRESENT);
    for piece in bytes.split_inclusive(|byte| *byte == 0) {
        out.extend_from_slice(piece);
        if piece.ends_with(&[0]) {
            out.push(0xff);
        }
    }
    out.extend([0, 0]);
}

/// Many keys in one allocation.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Keys {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl Keys {
    /// The key of each row of `columns`.
    pub fn of(columns: &[ArrayRef]) -> Result<Self> {
        let mut keys = Self::default();
        keys.extend(columns)?;
        keys.bytes.shrink_to_fit();
        Ok(keys)
    }

    /// The key of each of `rows`, whose columns are at `places`.
    pub fn of_rows<'a>(rows: impl ExactSizeIterator<Item = &'a [Value<'a>]>, places: &[usize]) -> Self {
        let mut keys = Self { bytes: Vec::with_capacity(16 * rows.len()), ends: Vec::with_capacity(rows.len()) };
        for row in rows {
            places.iter().for_each(|place| push_value(&mut keys.bytes, &row[*place]));
            keys.ends.push(keys.bytes.len() as u32);
        }
        keys
    }

    pub fn extend(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let readers = ColumnReader::all(columns)?;
        let rows = columns.first().map_or(0, |column| column.len());
        self.ends.reserve(rows);
        for row in 0..rows {
            readers.iter().for_each(|reader| push_value(&mut self.bytes, &reader.get(row)));
            self.ends.push(self.bytes.len() as u32);
        }
        Ok(())
    }

    pub fn push(&mut self, key: &[u8]) {
        self.bytes.extend_from_slice(key);
        self.ends.push(self.bytes.len() as u32);
    }

    pub fn append(&mut self, other: &Self) {
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(&other.bytes);
        self.ends.extend(other.ends.iter().map(|end| start + end));
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.bytes[start as usize..self.ends[index] as usize]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn hashed(&self) -> Vec<Key<'_>> {
        self.iter().map(Key::new).collect()
    }

    pub fn bytes(&self) -> usize {
        self.bytes.capacity() + self.ends.capacity() * size_of::<u32>()
    }

    /// Whether each key is greater than the one before.
    pub fn ascend(&self) -> bool {
        self.iter().map(Ranked::new).is_sorted_by(|a, b| a < b)
    }

    /// Whether any two are equal.
    pub fn repeat(&self) -> bool {
        let get = |index: &u32| Ranked::new(self.get(*index as usize));
        !self.ascend() && self.order().array_windows().any(|[a, b]| get(a) == get(b))
    }

    /// How many of the keys, which must be in order, are not greater than `key`.
    #[inline]
    pub fn count_up_to(&self, key: Ranked<'_>) -> usize {
        partition_point(self.len(), |index| Ranked::new(self.get(index)) <= key)
    }

    /// The indexes of the keys in ascending order; equal keys keep theirs.
    pub fn order(&self) -> Vec<u32> {
        let indexes = 0..self.len() as u32;
        if self.iter().map(Ranked::new).is_sorted() {
            return indexes.collect();
        }
        // Keys are visited only where the eight bytes after those that all share are equal.
        let shared = self.iter().fold(self.get(0).len(), |shared, key| common_bytes(key, &self.get(0)[..shared]));
        let mut sorted: Vec<(u64, u32)> =
            self.iter().map(|key| Ranked::new(&key[shared..]).prefix).zip(indexes).collect();
        sorted.sort_unstable_by_key(|(prefix, _)| *prefix);
        for tied in sorted.chunk_by_mut(|a, b| a.0 == b.0).filter(|tied| tied.len() > 1) {
            tied.sort_unstable_by_key(|(_, index)| (Ranked::new(&self.get(*index as usize)[shared..]), *index));
        }
        sorted.iter().map(|(_, index)| *index).collect()
    }
}

/// The least and the greatest of some keys.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct KeyRange {
    least: Vec<u8>,
    greatest: Vec<u8>,
}

impl KeyRange {
    pub fn of<'a>(keys: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let mut keys = keys.map(Ranked::new);
        let first = keys.next()?;
        let (least, greatest) = keys.fold((first, first), |(least, greatest), key| (least.min(key), greatest.max(key)));
        Some(Self { least: least.bytes.to_vec(), greatest: greatest.bytes.to_vec() })
    }

    pub fn ends(&self) -> [&[u8]; 2] {
        [&self.least, &self.greatest]
    }

    #[inline]
    pub fn ranked(&self) -> [Ranked<'_>; 2] {
        self.ends().map(Ranked::new)
    }
}

/// The first of `0..count` for which `is_before` is false; it must be true for all before and none after.
#[inline]
pub(crate) fn partition_point(count: usize, is_before: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low.midpoint(high);
        if is_before(middle) { low = middle + 1 } else { high = middle }
    }
    low
}
