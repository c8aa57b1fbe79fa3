//! Rows in memory as narrow vectors, with their keys.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, new_null_array};
use arrow::compute::cast;
use arrow::datatypes::{ByteViewType, DataType};
use parking_lot::Mutex;
use tricklehouse_types::{ColumnBuilder, ColumnReader, Value};

use super::{LoggedBlock, OpenChunk};
use crate::codec::key::{Key, KeyRange, Keys};
use crate::codec::row::{self, Cursor, Row};
use crate::{Column, Memory, Reservation, Result, TableDef, Vector, Visible};

pub(crate) struct Block {
    pub rows: usize,
    /// By column id. `None` is a column that had been dropped; a column added later is past the end.
    columns: Vec<Option<Vector>>,
    /// Empty if the table has no key.
    keys: Keys,
    hashes: Vec<u64>,
    pub key_range: Option<KeyRange>,
    /// Whether each key is greater than the one before.
    pub ascends: bool,
    /// Its form in the log, if that was made ahead of its commit, which takes it.
    pub(super) logged: Mutex<Option<LoggedBlock>>,
    reservation: Reservation,
}

impl Block {
    /// Rows that are given as the live columns of `def`.
    pub fn of(def: &TableDef, live: &[ArrayRef], rows: usize, keys: Keys, memory: &Arc<Memory>) -> Result<Self> {
        let mut live = live.iter().cloned().map(Vector::Arrow);
        let columns = def.slots.iter().map(|slot| if slot.dropped { None } else { live.next() }).collect();
        Self::new(rows, columns, keys, memory)
    }

    pub fn from_open(def: &TableDef, open: &OpenChunk, rows: usize, memory: &Arc<Memory>) -> Result<Self> {
        let mut cursors: Vec<_> = open.slots(rows).map(|slot| Cursor::new(&slot.row)).collect();
        let decode = |slot| Ok(Some(Vector::Arrow(row::column(&mut cursors, slot)?)));
        let columns = def.slots.iter().map(decode).collect::<Result<_>>()?;
        let mut keys = Keys::default();
        if !def.key.is_empty() {
            open.slots(rows).for_each(|slot| keys.push(slot.row.key()));
        }
        Self::new(rows, columns, keys, memory)
    }

    pub fn concat<'a>(
        def: &TableDef,
        blocks: impl Iterator<Item = &'a Self> + Clone,
        memory: &Arc<Memory>,
    ) -> Result<Self> {
        let runs: Vec<_> = blocks.clone().map(|block| 0..block.rows).enumerate().collect();
        let join = |slot| {
            let pieces = blocks.clone().map(|block| block.vector(slot)).collect::<Result<Vec<_>>>()?;
            Vector::gather(&pieces.iter().collect::<Vec<_>>(), &runs).map(Some)
        };
        let columns = def.slots.iter().map(join).collect::<Result<_>>()?;
        let mut keys = Keys::default();
        blocks.clone().for_each(|block| keys.append(&block.keys));
        Self::new(blocks.map(|block| block.rows).sum(), columns, keys, memory)
    }

    /// Only the `visible` rows, of which there must be some.
    pub fn select(&self, def: &TableDef, visible: &Visible, memory: &Arc<Memory>) -> Result<Self> {
        let live = visible.select(def.columns().map(|column| self.vector(column)?.to_arrow()))?;
        Self::of(def, &live, visible.offsets(self.rows).len(), def.keys_of(&live)?, memory)
    }

    /// `columns` are by id.
    pub(super) fn new(rows: usize, columns: Vec<Option<Vector>>, keys: Keys, memory: &Arc<Memory>) -> Result<Self> {
        let columns: Vec<_> =
            columns.into_iter().map(|column| column.map(Vector::narrowed).transpose()).collect::<Result<_>>()?;
        let hashes: Vec<u64> = keys.iter().map(|key| Key::new(key).hash).collect();
        let data_bytes: usize = columns.iter().flatten().map(Vector::bytes).sum();
        // The chunk that lists it may add a commit for each row.
        let reservation = memory.reserve(data_bytes + (hashes.len() + rows) * size_of::<u64>() + keys.bytes());
        let ascends = keys.ascend();
        let key_range = match ascends {
            true => KeyRange::of(keys.iter().take(1).chain(keys.len().checked_sub(1).map(|last| keys.get(last)))),
            false => KeyRange::of(keys.iter()),
        };
        Ok(Self { rows, columns, key_range, ascends, keys, hashes, logged: Mutex::default(), reservation })
    }

    pub fn bytes(&self) -> usize {
        self.reservation.bytes()
    }

    pub fn keys(&self) -> &Keys {
        &self.keys
    }

    pub fn hashes(&self) -> &[u64] {
        &self.hashes
    }

    #[inline]
    pub fn key(&self, offset: usize) -> Key<'_> {
        Key { bytes: self.keys.get(offset), hash: self.hashes[offset] }
    }

    pub fn vector(&self, column: &Column) -> Result<Vector> {
        match self.columns.get(column.id.index()) {
            Some(None) => Ok(Vector::Arrow(new_null_array(&column.sql_type.arrow(), self.rows))),
            stored => adapt(stored.cloned().flatten(), column, self.rows),
        }
    }

    /// Widening changes no value, so nothing is cast.
    pub fn value(&self, offset: usize, column: &Column) -> Result<Value<'static>> {
        match self.columns.get(column.id.index()) {
            Some(None) => Ok(Value::Null),
            Some(Some(stored)) => stored.value(offset),
            None => Ok(column.missing()?.into_owned()),
        }
    }

    /// The rows at `offsets` in the form of the log, each with its offset.
    pub fn rows(&self, offsets: impl Iterator<Item = usize>, mut each: impl FnMut(Row, usize)) -> Result<()> {
        let arrays = self.columns.iter().map(|column| column.as_ref().map(Vector::to_arrow).transpose());
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        let readers = arrays.iter().map(|column| column.as_deref().map(ColumnReader::new).transpose());
        let readers = readers.collect::<Result<Vec<_>, _>>()?;
        let mut buffer = Vec::new();
        for offset in offsets {
            let key = if self.hashes.is_empty() { &[] } else { self.keys.get(offset) };
            let values = readers.iter().map(|reader| reader.as_ref().map_or(Value::Null, |reader| reader.get(offset)));
            each(Row::encode(key, values, &mut buffer), offset);
        }
        Ok(())
    }
}

/// A stored column as `column` is defined now; `None` if its rows are older than the column.
///
/// Time travel can ask for a narrower type than was stored. The rows that it sees all fit; the rest mean nothing.
pub(crate) fn adapt(stored: Option<Vector>, column: &Column, rows: usize) -> Result<Vector> {
    let wanted = column.sql_type.arrow();
    Ok(match stored {
        Some(vector) if *vector.data_type() == wanted => vector,
        Some(vector) => Vector::Arrow(cast(&vector.to_arrow()?, &wanted)?),
        None => Vector::Arrow(ColumnBuilder::repeat(column.sql_type, &column.missing()?, rows)?),
    })
}

/// The same values, without the text of other rows that a filter or a builder left in their buffers.
pub(crate) fn compact(array: &ArrayRef) -> ArrayRef {
    fn collected<T: ByteViewType>(array: &ArrayRef) -> ArrayRef {
        let views = array.as_byte_view::<T>();
        let held: usize = views.data_buffers().iter().map(|buffer| buffer.capacity()).sum();
        if held > views.total_buffer_bytes_used() / 2 * 3 { Arc::new(views.gc()) } else { Arc::clone(array) }
    }
    match array.data_type() {
        DataType::Utf8View => collected::<arrow::datatypes::StringViewType>(array),
        DataType::BinaryView => collected::<arrow::datatypes::BinaryViewType>(array),
        _ => Arc::clone(array),
    }
}
