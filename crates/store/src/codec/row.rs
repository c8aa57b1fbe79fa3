//! A row as bytes, for the log and the open chunk.
//!
//! A row is its key, then a field for each column that the table had when it was written. A field is a
//! varint, 0 for NULL or else its length plus one, and its bytes.
//!
//! - Fields can be skipped without knowing their types.
//! - A number takes the fewest little-endian bytes that hold it, so widening a column changes no field.

use std::borrow::{Borrow, Cow};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{IntervalMonthDayNano, i256};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;
use tricklehouse_types::{ColumnBuilder, SqlType, Value};

use super::{push_varint, take_varint};
use crate::{Column, Error, Result};

pub(crate) const NULL_FIELD: &[u8] = &[0];

/// `key length: u16 | key | fields`, shared by a transaction, the log record and the open chunk.
#[derive(Clone)]
pub(crate) struct Row {
    /// Rows that were written together share one allocation, which another thread will free.
    buffer: Arc<[u8]>,
    range: Range<usize>,
}

/// Rows on their way into one allocation.
pub(crate) struct RowBuffer {
    bytes: Vec<u8>,
    ends: SmallVec<[usize; 8]>,
}

impl RowBuffer {
    /// Any one of its rows keeps it all in memory.
    const FULL_BYTES: usize = 8 << 10;
    const USUAL_ROW_BYTES: usize = 256;

    pub fn for_rows(rows: usize) -> Self {
        Self { bytes: Vec::with_capacity(rows * Self::USUAL_ROW_BYTES), ends: SmallVec::with_capacity(rows) }
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() >= Self::FULL_BYTES
    }

    #[inline]
    pub fn push<'a>(&mut self, key: &[u8], values: impl Iterator<Item = impl Borrow<Value<'a>>>) {
        push_row(&mut self.bytes, key, values);
        self.ends.push(self.bytes.len());
    }

    pub fn drain(&mut self, mut each: impl FnMut(Row)) {
        let (buffer, mut start) = (Arc::from(self.bytes.as_slice()), 0);
        self.bytes.clear();
        for end in self.ends.drain(..) {
            each(Row { buffer: Arc::clone(&buffer), range: std::mem::replace(&mut start, end)..end });
        }
    }
}

#[inline]
fn push_row<'a>(out: &mut Vec<u8>, key: &[u8], values: impl Iterator<Item = impl Borrow<Value<'a>>>) {
    out.extend((key.len() as u16).to_le_bytes());
    out.extend_from_slice(key);
    for value in values {
        push_field(out, value.borrow());
    }
}

impl Row {
    /// `buffer` is only scratch space.
    pub fn encode<'a>(key: &[u8], values: impl Iterator<Item = Value<'a>>, buffer: &mut Vec<u8>) -> Self {
        buffer.clear();
        push_row(buffer, key, values);
        Self::of(buffer)
    }

    fn of(bytes: &[u8]) -> Self {
        Self { buffer: bytes.into(), range: 0..bytes.len() }
    }

    #[inline]
    fn all(&self) -> &[u8] {
        &self.buffer[self.range.clone()]
    }

    pub fn bytes(&self) -> usize {
        self.range.len()
    }

    #[inline]
    pub fn key(&self) -> &[u8] {
        &self.all()[2..self.key_end()]
    }

    pub fn fields(&self) -> Fields<'_> {
        Fields(&self.all()[self.key_end()..])
    }

    /// The values of `columns`, which must be in the order of their ids.
    pub fn values(&self, columns: &[&Column]) -> Result<Vec<Value<'static>>> {
        let mut cursor = Cursor::new(self);
        columns.iter().map(|column| Ok(cursor.read(column)?.into_owned())).collect()
    }

    #[inline]
    fn key_end(&self) -> usize {
        2 + usize::from(u16::from_le_bytes([self.all()[0], self.all()[1]]))
    }
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.all())
    }
}

impl<'de> Deserialize<'de> for Row {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(Self::of)
    }
}

/// Reads a row's columns from left to right.
pub(crate) struct Cursor<'a> {
    fields: Fields<'a>,
    next_column: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(row: &'a Row) -> Self {
        Self { fields: row.fields(), next_column: 0 }
    }

    #[inline(always)]
    fn read(&mut self, column: &'a Column) -> Result<Value<'a>> {
        let field = self.fields.nth(column.id.index() - self.next_column);
        self.next_column = column.id.index() + 1;
        match field {
            Some(field) => value(field, column.sql_type),
            None => column.missing(),
        }
    }
}

/// Decodes one column of many rows, moving each cursor past it.
pub(crate) fn column<'a>(cursors: &mut [Cursor<'a>], column: &'a Column) -> Result<ArrayRef> {
    let mut builder = ColumnBuilder::new(column.sql_type, cursors.len());
    for cursor in cursors {
        builder.push(&cursor.read(column)?)?;
    }
    Ok(builder.finish())
}

/// Where reading stopped in each of some rows, so that their next column need not skip all those before it again.
#[derive(Default)]
pub(crate) struct Bookmark {
    next_column: usize,
    unread_bytes: Vec<u32>,
}

impl Bookmark {
    /// Decodes one column of `rows`, which must be the same at each call.
    pub fn column<'a>(&mut self, rows: impl Iterator<Item = &'a Row>, wanted: &'a Column) -> Result<ArrayRef> {
        let resume = |(row, unread): (&'a Row, &u32)| Cursor {
            fields: Fields(&row.all()[row.bytes() - *unread as usize..]),
            next_column: self.next_column,
        };
        let mut cursors: Vec<_> = match (1..=wanted.id.index()).contains(&self.next_column) {
            true => rows.zip(&self.unread_bytes).map(resume).collect(),
            false => rows.map(Cursor::new).collect(),
        };
        let array = column(&mut cursors, wanted)?;
        self.next_column = wanted.id.index() + 1;
        self.unread_bytes = cursors.iter().map(|cursor| cursor.fields.0.len() as u32).collect();
        Ok(array)
    }
}

/// Each field's bytes, or `None` for NULL.
pub(crate) struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Option<&'a [u8]>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        match (take_varint(&mut self.0)? as usize).checked_sub(1) {
            Some(length) => self.0.split_off(..length).map(Some),
            None => Some(None),
        }
    }
}

#[inline(always)]
pub(crate) fn push_field(out: &mut Vec<u8>, value: &Value<'_>) {
    match value {
        Value::Null => out.extend_from_slice(NULL_FIELD),
        Value::Boolean(value) => push_int(out, i64::from(*value)),
        Value::Int(value) => push_int(out, *value),
        Value::Float(value) => push_bytes(out, &value.to_le_bytes()),
        Value::Decimal(value) => match i64::try_from(*value) {
            Ok(small) => push_int(out, small),
            Err(_) => push_bytes(out, significant(&value.to_le_bytes())),
        },
        Value::Numeric(value) => push_bytes(out, significant(&value.to_le_bytes())),
        Value::Interval(value) => push_bytes(out, &interval_bytes(*value)),
        Value::Text(text) => push_bytes(out, text.as_bytes()),
        Value::Bytes(bytes) => push_bytes(out, bytes),
    }
}

#[inline(always)]
fn push_int(out: &mut Vec<u8>, value: i64) {
    let width = int_width(value);
    out.push(width as u8 + 1);
    out.extend(value.to_le_bytes());
    out.truncate(out.len() - 8 + width);
}

#[inline(always)]
fn push_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    push_varint(out, bytes.len() as u64 + 1);
    out.extend_from_slice(bytes);
}

/// The fewest bytes, at least one, that hold `value` in two's complement.
#[inline(always)]
pub(super) fn int_width(value: i64) -> usize {
    (64 - (value ^ (value >> 63)).leading_zeros() as usize) / 8 + 1
}

/// A little-endian number without the high bytes that only repeat its sign.
pub(super) fn significant(mut bytes: &[u8]) -> &[u8] {
    while let [.., below, top] = bytes
        && *top == sign_byte(*below)
    {
        bytes = &bytes[..bytes.len() - 1];
    }
    bytes
}

fn sign_byte(top: u8) -> u8 {
    ((top as i8) >> 7) as u8
}

fn sign_extended<const N: usize>(bytes: &[u8]) -> [u8; N] {
    let mut full = [bytes.last().map_or(0, |top| sign_byte(*top)); N];
    full.iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
    full
}

#[inline(always)]
fn int(bytes: &[u8]) -> i64 {
    let Some((top, rest)) = bytes.split_last() else { return 0 };
    rest.iter().rfold(i64::from(*top as i8), |value, byte| value << 8 | i64::from(*byte))
}

pub(crate) fn interval_bytes(value: IntervalMonthDayNano) -> [u8; 16] {
    let packed = u128::from(value.months as u32) | u128::from(value.days as u32) << 32;
    (packed | u128::from(value.nanoseconds as u64) << 64).to_le_bytes()
}

pub(crate) fn interval(bytes: &[u8]) -> IntervalMonthDayNano {
    let packed = u128::from_le_bytes(sign_extended(bytes));
    IntervalMonthDayNano::new(packed as i32, (packed >> 32) as i32, (packed >> 64) as i64)
}

#[inline(always)]
pub(crate) fn value(field: Option<&[u8]>, sql_type: SqlType) -> Result<Value<'_>> {
    use SqlType::*;
    let Some(bytes) = field else { return Ok(Value::Null) };
    Ok(match sql_type {
        Boolean => Value::Boolean(int(bytes) != 0),
        SmallInt | Integer | BigInt | Date | Time | Timestamp | TimestampTz | Oid => Value::Int(int(bytes)),
        Real | Double => Value::Float(f64::from_le_bytes(sign_extended(bytes))),
        Decimal { .. } if bytes.len() <= 8 => Value::Decimal(int(bytes).into()),
        Decimal { .. } => Value::Decimal(i128::from_le_bytes(sign_extended(bytes))),
        Numeric => Value::Numeric(i256::from_le_bytes(sign_extended(bytes))),
        Interval => Value::Interval(interval(bytes)),
        Text | Varchar(_) | Char(_) | Json | Jsonb | Letter | Reg(_) => {
            Value::Text(Cow::Borrowed(str::from_utf8(bytes).map_err(Error::internal)?))
        }
        Bytea | Uuid | Array(_) => Value::Bytes(Cow::Borrowed(bytes)),
    })
}
