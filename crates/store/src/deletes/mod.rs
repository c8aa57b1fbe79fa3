//! Which rows of a table are dead, and which commit deleted each.
//!
//! Rows are grouped in pages of 1,024 ids. A page has a bitmap of "dead now" and a stamp for each commit that
//! deleted from it. Pages live in a persistent map, so a delete copies one page and the path to it, and every
//! older snapshot keeps what it saw.
//!
//! - A page's stamps are disjoint, in commit order, and together equal its bitmap.
//! - A page lies within one segment, but may span several chunks.

mod bits;

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use arrow::buffer::{BooleanBuffer, Buffer};
use imbl::OrdMap;
use serde::{Deserialize, Serialize};

use bits::WORDS;
pub(crate) use bits::{Bits, PackedBits, PageId};

use crate::ids::SegmentId;
use crate::{CommitId, RowId};

/// The rows of one page that one commit deleted.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub commit: CommitId,
    pub rows: PackedBits,
}

impl Stamp {
    fn bytes(&self) -> usize {
        size_of::<Self>() + if matches!(self.rows, PackedBits::Runs(_)) { 0 } else { size_of::<Bits>() + 16 }
    }
}

#[derive(Default)]
struct Page {
    dead: Bits,
    stamps: Vec<Stamp>,
}

impl Clone for Page {
    /// A page is copied only to gain a stamp.
    fn clone(&self) -> Self {
        let mut stamps = Vec::with_capacity(self.stamps.len() + 1);
        stamps.extend_from_slice(&self.stamps);
        Self { dead: self.dead, stamps }
    }
}

/// An empty page, with its reference counts and its entry in the map.
const PAGE_BYTES: usize = size_of::<Page>() + 48;

impl Page {
    fn bytes(&self) -> usize {
        PAGE_BYTES + self.stamps.iter().map(Stamp::bytes).sum::<usize>()
    }
}

/// A sum over deletes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub rows: usize,
    /// The memory that their marks take.
    pub bytes: usize,
    pub latest: CommitId,
}

#[derive(Clone, Default)]
pub(crate) struct Deletes {
    pages: OrdMap<PageId, Arc<Page>>,
    segments: OrdMap<SegmentId, Tally>,
    total: Tally,
}

impl Deletes {
    pub fn total(&self) -> Tally {
        self.total
    }

    pub fn in_segment(&self, segment: SegmentId) -> Tally {
        self.segments.get(&segment).copied().unwrap_or_default()
    }

    pub fn contains(&self, row: RowId) -> bool {
        self.pages.get(&PageId::of(row)).is_some_and(|page| page.dead.contains(row))
    }

    /// [`Deletes::contains`], for many rows of which neighbours come together.
    pub fn reader(&self) -> impl Fn(RowId) -> bool {
        let last = Cell::new(None);
        move |row| {
            let id = PageId::of(row);
            let known = last.get().filter(|(known, _)| *known == id);
            let (_, page) = known.unwrap_or_else(|| (id, self.pages.get(&id)));
            last.set(Some((id, page)));
            page.is_some_and(|page| page.dead.contains(row))
        }
    }

    pub fn page(&self, page: PageId) -> Bits {
        self.pages.get(&page).map_or_else(Bits::default, |page| page.dead)
    }

    pub fn pages(&self) -> impl Iterator<Item = (PageId, Bits)> {
        self.pages.iter().map(|(id, page)| (*id, page.dead))
    }

    /// Every stamp of the pages that `rows` touches.
    pub fn stamps(&self, rows: &Range<RowId>) -> impl Iterator<Item = (PageId, &[Stamp])> {
        self.pages.range(PageId::covering(rows)).map(|(id, page)| (*id, page.stamps.as_slice()))
    }

    pub fn all_stamps(&self) -> impl Iterator<Item = (PageId, &[Stamp])> {
        self.pages.iter().map(|(id, page)| (*id, page.stamps.as_slice()))
    }

    pub fn count(&self, rows: &Range<RowId>) -> usize {
        self.pages.range(PageId::covering(rows)).map(|(id, page)| page.dead.and(&id.clip(rows)).count()).sum()
    }

    pub fn add_row(&mut self, row: RowId, commit: CommitId) {
        self.add(PageId::of(row), Bits::only(row), commit);
    }

    /// `rows` may come in any order, and more than once.
    pub fn add_rows(&mut self, mut rows: Vec<RowId>, commit: CommitId) {
        rows.sort_unstable();
        for rows in rows.chunk_by(|a, b| PageId::of(*a) == PageId::of(*b)) {
            let mut bits = Bits::default();
            rows.iter().for_each(|row| bits.insert(*row));
            self.add(PageId::of(rows[0]), bits, commit);
        }
    }

    /// Marks live rows dead. `commit` must not be older than any that deleted from this page.
    pub fn add(&mut self, id: PageId, rows: Bits, commit: CommitId) {
        if rows.is_empty() {
            return;
        }
        let page = Arc::make_mut(self.pages.entry(id).or_default());
        let mut added_bytes = if page.stamps.is_empty() { PAGE_BYTES } else { 0 };
        let (merged, freed_bytes) = match page.stamps.pop_if(|last| last.commit == commit) {
            Some(last) => (rows.or(&last.rows.unpack()), last.bytes()),
            None => (rows, 0),
        };
        let stamp = Stamp { commit, rows: PackedBits::new(merged) };
        added_bytes += stamp.bytes();
        // A page is copied whenever a snapshot shares it, so spare capacity would only be wasted.
        page.stamps.reserve_exact(1);
        page.stamps.push(stamp);
        page.dead = page.dead.or(&rows);
        self.tally(id, Tally { rows: rows.count(), bytes: added_bytes, latest: commit }, freed_bytes);
    }

    fn tally(&mut self, page: PageId, added: Tally, freed_bytes: usize) {
        let segment = page.first_row().segment().map(|segment| self.segments.entry(segment).or_default());
        for tally in segment.into_iter().chain([&mut self.total]) {
            tally.rows += added.rows;
            tally.bytes = tally.bytes + added.bytes - freed_bytes;
            tally.latest = tally.latest.max(added.latest);
        }
    }

    /// Drops the marks of rows that have left the table: one whole segment, or some chunks.
    pub fn forget(&mut self, rows: &Range<RowId>) {
        let touched: Vec<PageId> = self.pages.range(PageId::covering(rows)).map(|(id, _)| *id).collect();
        for id in touched {
            let Some(page) = self.pages.remove(&id) else { continue };
            self.total.rows -= page.dead.count();
            self.total.bytes -= page.bytes();
            let gone = id.clip(rows);
            if !page.dead.without(&gone).is_empty() {
                page.stamps.iter().for_each(|stamp| self.add(id, stamp.rows.unpack().without(&gone), stamp.commit));
            }
        }
        if let Some(segment) = rows.start.segment() {
            self.segments.remove(&segment);
        }
    }

    /// A bit for each of `rows`, set if it is dead. `None` if none can be.
    pub fn mask(&self, rows: &Range<RowId>) -> Option<BooleanBuffer> {
        let pages = PageId::covering(rows);
        let mut marked = self.pages.range(pages.clone()).peekable();
        marked.peek()?;
        let mut words = vec![0u64; (pages.end.0 - pages.start.0) as usize * WORDS];
        for (id, page) in marked {
            words[(id.0 - pages.start.0) as usize * WORDS..][..WORDS].copy_from_slice(&page.dead.0);
        }
        let offset = rows.start.offset_from(pages.start.first_row());
        Some(BooleanBuffer::new(Buffer::from_vec(words), offset, rows.end.offset_from(rows.start)))
    }

    /// Writes the deleting commit of each dead one of `rows` to its place in `commits`.
    pub fn fill_commits(&self, rows: &Range<RowId>, commits: &mut [i64]) {
        for (id, stamps) in self.stamps(rows) {
            let wanted = id.clip(rows);
            for stamp in stamps {
                for row in stamp.rows.unpack().and(&wanted).rows(id) {
                    commits[row.offset_from(rows.start)] = stamp.commit.0;
                }
            }
        }
    }
}

impl FromIterator<(PageId, Vec<Stamp>)> for Deletes {
    fn from_iter<I: IntoIterator<Item = (PageId, Vec<Stamp>)>>(pages: I) -> Self {
        let mut deletes = Self::default();
        for (id, stamps) in pages {
            let dead = stamps.iter().fold(Bits::default(), |dead, stamp| dead.or(&stamp.rows.unpack()));
            let latest = stamps.last().map(|stamp| stamp.commit).unwrap_or_default();
            let page = Page { dead, stamps };
            deletes.tally(id, Tally { rows: dead.count(), bytes: page.bytes(), latest }, 0);
            deletes.pages.insert(id, Arc::new(page));
        }
        deletes
    }
}
