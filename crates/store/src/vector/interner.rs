//! Numbers the distinct values of any type by their bytes, from 0, in the order in which they come.
//!
//! Values are kept as Arrow's views, so a short one is compared as one number, and all are handed over without a copy.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};

use arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, BinaryViewArray, ByteView, StringViewArray, make_array, make_view,
};
use arrow::buffer::{Buffer, NullBuffer};
use arrow::datatypes::DataType;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{GROUP, Numbers, prefetch};
use crate::{Error, Result};

/// Drawn anew by each process, so that nobody can choose values that collide.
pub static HASH_SEED: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(0));

/// The longest value that lies whole in its view.
pub(super) const INLINE_BYTES: u32 = 12;
/// Long values are copied into pages, each twice the last up to a limit. None is ever moved.
const PAGE_BYTES: (usize, usize) = (1 << 10, 1 << 20);

/// The bytes of each of an array's values. Those of a NULL mean nothing.
pub enum Cells {
    Views(BinaryViewArray),
    Fixed { bytes: Buffer, width: usize },
}

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    /// Of a long value, only the length and the prefix count.
    view: u128,
    /// Empty for a short value.
    long: &'a [u8],
}

impl Cells {
    pub fn can_read(data_type: &DataType) -> bool {
        matches!(data_type, DataType::Utf8View | DataType::BinaryView) || data_type.primitive_width().is_some()
    }

    pub fn of(array: &ArrayRef) -> Result<Self> {
        Ok(match (array.data_type(), array.data_type().primitive_width()) {
            (DataType::Utf8View, _) => Self::Views(array.as_string_view().clone().to_binary_view()),
            (DataType::BinaryView, _) => Self::Views(array.as_binary_view().clone()),
            (_, Some(width)) => {
                let data = array.to_data();
                Self::Fixed { bytes: data.buffers()[0].slice(data.offset() * width), width }
            }
            (other, None) => return Err(Error::internal(format!("a value of {other} is not a run of bytes"))),
        })
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Cell<'_> {
        match self {
            Self::Views(array) => {
                let view = array.views()[row];
                Cell { view, long: if is_long(view) { array.value(row) } else { &[] } }
            }
            Self::Fixed { bytes, width } => {
                let value = &bytes[row * width..][..*width];
                let view = make_view(value, 0, 0);
                Cell { view, long: if is_long(view) { value } else { &[] } }
            }
        }
    }
}

impl Cell<'_> {
    pub(super) fn length(self) -> usize {
        self.view as u32 as usize
    }

    /// A hash that reads no more than the view.
    #[inline(always)]
    pub(super) fn glance(self) -> u8 {
        let rest = if is_long(self.view) { 0 } else { (self.view >> 64) as u64 };
        ((self.view as u64 ^ rest.rotate_left(29)).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as u8
    }

    #[inline(always)]
    pub(super) fn is(self, other: Self) -> bool {
        if is_long(self.view) { self.long == other.long } else { self.view == other.view }
    }

    #[inline(always)]
    pub fn hash(self, seed: u64) -> u64 {
        if self.long.is_empty() {
            xxh3_64_with_seed(&self.view.to_le_bytes(), seed)
        } else {
            xxh3_64_with_seed(self.long, seed)
        }
    }
}

#[inline(always)]
fn is_long(view: u128) -> bool {
    view as u32 > INLINE_BYTES
}

#[inline(always)]
fn prefetch_ends(bytes: &[u8]) {
    bytes.first().into_iter().chain(bytes.last()).for_each(prefetch);
}

pub struct Interner {
    numbers: Numbers,
    values: Values,
    seed: u64,
}

#[derive(Default)]
struct Values {
    views: Vec<u128>,
    pages: Vec<Vec<u8>>,
    page_bytes: usize,
}

impl Values {
    #[inline(always)]
    fn is(&self, number: u32, cell: Cell<'_>) -> bool {
        cell.is(Cell { view: self.views[number as usize], long: self.long(number) })
    }

    #[inline(always)]
    fn long(&self, number: u32) -> &[u8] {
        let view = self.views[number as usize];
        let ByteView { length, buffer_index, offset, .. } = view.into();
        if is_long(view) { &self.pages[buffer_index as usize][offset as usize..][..length as usize] } else { &[] }
    }

    fn push(&mut self, cell: Cell<'_>) {
        if !is_long(cell.view) {
            return self.views.push(cell.view);
        }
        if self.pages.last().is_none_or(|page| page.capacity() - page.len() < cell.long.len()) {
            let page = Vec::with_capacity(self.page_bytes.clamp(PAGE_BYTES.0, PAGE_BYTES.1).max(cell.long.len()));
            self.page_bytes += page.capacity();
            self.pages.push(page);
        }
        let last = self.pages.len() - 1;
        let place = ByteView::from(cell.view).with_buffer_index(last as u32).with_offset(self.pages[last].len() as u32);
        self.views.push(place.into());
        self.pages[last].extend_from_slice(cell.long);
    }
}

impl Default for Interner {
    fn default() -> Self {
        Self { numbers: Numbers::with_capacity(0), values: Values::default(), seed: *HASH_SEED }
    }
}

impl Interner {
    pub fn count(&self) -> usize {
        self.numbers.count()
    }

    pub fn bytes(&self) -> usize {
        self.numbers.bytes() + self.values.page_bytes + self.values.views.capacity() * size_of::<u128>()
    }

    #[inline(always)]
    pub fn add(&mut self, cell: Cell<'_>) -> u32 {
        self.add_hashed(cell, cell.hash(self.seed) as u32)
    }

    pub fn add_all(&mut self, cells: &[Cell<'_>]) -> Vec<u32> {
        let mut numbers = Vec::with_capacity(cells.len());
        for cells in cells.chunks(GROUP) {
            let hashes = self.expect(cells);
            numbers.extend(cells.iter().zip(hashes).map(|(cell, hash)| self.add_hashed(*cell, hash)));
        }
        numbers
    }

    /// A value that was never added gets a number that none has.
    pub fn find_all(&self, cells: &[Cell<'_>]) -> Vec<u32> {
        let find = |(cell, hash): (&Cell<'_>, u32)| self.numbers.find(hash, |number| self.values.is(number, *cell));
        let mut numbers = Vec::with_capacity(cells.len());
        for cells in cells.chunks(GROUP) {
            numbers.extend(cells.iter().zip(self.expect(cells)).map(|it| find(it).unwrap_or(self.count() as u32)));
        }
        numbers
    }

    #[inline(always)]
    fn add_hashed(&mut self, cell: Cell<'_>, hash: u32) -> u32 {
        let (number, is_new) = self.numbers.add(hash, |number| self.values.is(number, cell));
        if is_new {
            self.values.push(cell);
        }
        number
    }

    /// Prepares to look a group of values up, and gives their hashes.
    fn expect(&self, cells: &[Cell<'_>]) -> [u32; GROUP] {
        let (mut hashes, mut likely, mut count) = ([0; GROUP], [0; GROUP], 0);
        cells.iter().for_each(|cell| prefetch_ends(cell.long));
        hashes.iter_mut().zip(cells).for_each(|(hash, cell)| *hash = cell.hash(self.seed) as u32);
        self.numbers.expect(&hashes[..cells.len()], |number| {
            prefetch(&self.values.views[number as usize]);
            (likely[count], count) = (number, count + 1);
        });
        likely[..count].iter().for_each(|number| prefetch_ends(self.values.long(*number)));
        hashes
    }

    /// The values, which were the [`Cells`] of arrays of this type, and after them one NULL if it is asked for.
    pub fn into_array(self, data_type: &DataType, with_null: bool) -> Result<ArrayRef> {
        let Values { mut views, pages, .. } = self.values;
        views.extend(with_null.then_some(0));
        let nulls = with_null.then(|| (1..=views.len()).map(|next| next < views.len()).collect::<NullBuffer>());
        let pages: Vec<_> = pages.into_iter().map(Buffer::from_vec).collect();
        if *data_type == DataType::Utf8View {
            return Ok(Arc::new(StringViewArray::try_new(views.into(), pages, nulls)?));
        }
        let values = BinaryViewArray::try_new(views.into(), pages, nulls)?;
        let Some(width) = data_type.primitive_width() else { return Ok(Arc::new(values)) };
        let mut bytes: Vec<u8> = values.iter().flatten().flatten().copied().collect();
        bytes.resize(values.len() * width, 0);
        let data = ArrayData::builder(data_type.clone()).len(values.len()).nulls(values.nulls().cloned());
        Ok(make_array(data.add_buffer(Buffer::from_slice_ref(bytes)).build()?))
    }
}
