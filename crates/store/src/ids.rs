//! The numbers that name things.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A commit's number. They count up from 1 without gaps; 0 is the empty warehouse.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default, Serialize, Deserialize)]
pub struct CommitId(pub i64);

impl CommitId {
    /// Stands for a transaction's own commit, until it has one.
    pub(crate) const PENDING: Self = Self(i64::MAX - 1);
    /// When a live row was deleted.
    pub(crate) const NEVER: Self = Self(i64::MAX);

    pub(crate) fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Names a table through every rename.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
pub struct TableId(pub(crate) u64);

impl TableId {
    /// The table with a row for each commit.
    pub(crate) const COMMITS: Self = Self(0);

    pub fn number(self) -> u64 {
        self.0
    }
}

/// A column's place among all that its table ever had. Never reused.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
pub struct ColumnId(pub(crate) u32);

impl ColumnId {
    /// The hidden column with the commit that wrote each row.
    pub(crate) const WRITTEN: Self = Self(u32::MAX - 1);
    /// The hidden column of history segments with the commit that deleted each row.
    pub(crate) const DELETED: Self = Self(u32::MAX);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
pub(crate) struct SegmentId(pub u64);

/// Where a row lies. It changes when the row is rewritten into a segment, and is never reused.
///
/// Rows in memory are numbered in the order of their arrival, a transaction's own from a base of their own.
/// A row in a segment has a flag, the segment's number, and its position in the low 24 bits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
pub struct RowId(pub i64);

impl RowId {
    const POSITION_BITS: u32 = 24;
    const IN_SEGMENT: i64 = 1 << 62;
    pub(crate) const FIRST_COMMITTED: Self = Self(0);
    pub(crate) const FIRST_PRIVATE: Self = Self(1 << 61);

    pub(crate) fn first_of(segment: SegmentId) -> Self {
        Self(Self::IN_SEGMENT | (segment.0 as i64) << Self::POSITION_BITS)
    }

    pub(crate) fn segment(self) -> Option<SegmentId> {
        (self.0 >= Self::IN_SEGMENT).then_some(SegmentId(((self.0 ^ Self::IN_SEGMENT) >> Self::POSITION_BITS) as u64))
    }

    pub(crate) fn plus(self, rows: usize) -> Self {
        Self(self.0 + rows as i64)
    }

    /// How many rows lie from `first` up to this one.
    pub(crate) fn offset_from(self, first: Self) -> usize {
        (self.0 - first.0) as usize
    }

    pub(crate) fn span(self, rows: usize) -> Range<Self> {
        self..self.plus(rows)
    }
}
