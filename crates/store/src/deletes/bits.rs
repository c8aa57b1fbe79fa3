//! Sets of rows, a page of 1,024 ids at a time.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::RowId;

const PAGE_ROWS: usize = 1024;
pub(super) const WORDS: usize = PAGE_ROWS / 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub(crate) struct PageId(pub(super) i64);

impl PageId {
    pub fn of(row: RowId) -> Self {
        Self(row.0 / PAGE_ROWS as i64)
    }

    pub fn first_row(self) -> RowId {
        RowId(self.0 * PAGE_ROWS as i64)
    }

    pub(super) fn covering(rows: &Range<RowId>) -> Range<Self> {
        Self::of(rows.start)..Self::of(rows.end.plus(PAGE_ROWS - 1))
    }

    /// Each page that `rows` touches, with the part of it that they cover.
    pub fn split(rows: Range<RowId>) -> impl Iterator<Item = (Self, Bits)> {
        let pages = Self::covering(&rows);
        (pages.start.0..pages.end.0).map(move |page| (Self(page), Self(page).clip(&rows)))
    }

    pub(super) fn clip(self, rows: &Range<RowId>) -> Bits {
        let offset = |row: RowId| (row.0 - self.first_row().0).clamp(0, PAGE_ROWS as i64) as usize;
        Bits::run(offset(rows.start)..offset(rows.end))
    }
}

/// A set of the rows of one page.
#[derive(Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
pub(crate) struct Bits(pub(super) [u64; WORDS]);

impl Bits {
    pub fn only(row: RowId) -> Self {
        let mut bits = Self::default();
        bits.insert(row);
        bits
    }

    fn run(offsets: Range<usize>) -> Self {
        let mut bits = Self::default();
        bits.insert_run(offsets);
        bits
    }

    fn insert_run(&mut self, offsets: Range<usize>) {
        let below = |end: usize, word: usize| 1u64.unbounded_shl(end.saturating_sub(word * 64) as u32).wrapping_sub(1);
        for word in offsets.start / 64..offsets.end.div_ceil(64) {
            self.0[word] |= below(offsets.end, word) & !below(offsets.start, word);
        }
    }

    pub fn insert(&mut self, row: RowId) {
        let offset = row.0 as usize % PAGE_ROWS;
        self.0[offset / 64] |= 1 << (offset % 64);
    }

    pub(super) fn contains(&self, row: RowId) -> bool {
        let offset = row.0 as usize % PAGE_ROWS;
        self.0[offset / 64] >> (offset % 64) & 1 == 1
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    pub fn and(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }

    pub fn or(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    pub fn without(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }

    fn offsets(self) -> impl Iterator<Item = usize> {
        self.0.into_iter().enumerate().flat_map(|(index, mut word)| {
            std::iter::from_fn(move || {
                let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
                word &= word - 1;
                Some(index * 64 + bit)
            })
        })
    }

    pub fn rows(self, page: PageId) -> impl Iterator<Item = RowId> {
        self.offsets().map(move |offset| page.first_row().plus(offset))
    }
}

/// As many as take no more memory than a pointer and its tag do.
const RUNS: usize = 3;

/// [`Bits`] at rest. Most deletes are of a few rows, each perhaps with its neighbours.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum PackedBits {
    /// Where each starts and ends. Those that are not needed are empty.
    Runs([[u16; 2]; RUNS]),
    Scattered(Arc<Bits>),
}

impl PackedBits {
    pub fn new(bits: Bits) -> Self {
        let mut carry = 0;
        let edges = Bits(bits.0.map(|word| word ^ (word << 1 | std::mem::replace(&mut carry, word >> 63))));
        let mut runs = [[0; 2]; RUNS];
        let mut free = runs.as_flattened_mut().iter_mut();
        for edge in edges.offsets().chain((carry == 1).then_some(PAGE_ROWS)) {
            let Some(free) = free.next() else { return Self::Scattered(Arc::new(bits)) };
            *free = edge as u16;
        }
        Self::Runs(runs)
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Runs(runs) => runs.iter().map(|[start, end]| usize::from(end - start)).sum(),
            Self::Scattered(bits) => bits.count(),
        }
    }

    pub fn unpack(&self) -> Bits {
        match self {
            Self::Runs(runs) => {
                let mut bits = Bits::default();
                runs.iter().for_each(|[start, end]| bits.insert_run(usize::from(*start)..usize::from(*end)));
                bits
            }
            Self::Scattered(bits) => **bits,
        }
    }
}
