//! A segment's key index: its keys in order, each with its row's position, in pages.
//!
//! A page is `(key | position: u32)… | each entry's end: u16… | count: u16`. The contents list each page's first
//! key. The index holds whole keys, so a hit needs no visit to the rows, and it need not fit in memory.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::contents::{Contents, Extent};
use super::{Segment, filter};
use crate::codec::key::{Key, Keys, partition_point};
use crate::{Result, RowId};

const PAGE_BYTES: usize = 4096;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct IndexLayout {
    first_keys: Keys,
    pages: Vec<Extent>,
    filter_bytes: usize,
    filter_pages: Vec<Extent>,
}

impl IndexLayout {
    /// Builds the index of `entries`, which are in key order. `append` adds a piece to the file.
    pub fn write<'a>(
        entries: impl ExactSizeIterator<Item = (&'a [u8], u32)>,
        mut append: impl FnMut(&[u8]) -> Result<Extent>,
    ) -> Result<Self> {
        let mut layout = Self { filter_bytes: filter::size_for(entries.len()), ..Self::default() };
        let mut filter = vec![0; layout.filter_bytes];
        let (mut page, mut ends) = (Vec::new(), Vec::new());
        let mut entries = entries.peekable();
        while let Some((key, position)) = entries.next() {
            let hash = Key::new(key).hash;
            filter::insert(&mut filter[filter::cell_offset(hash, layout.filter_bytes)..], hash);
            if ends.is_empty() {
                layout.first_keys.push(key);
            }
            page.extend_from_slice(key);
            page.extend(position.to_le_bytes());
            ends.push(page.len() as u16);
            if page.len() + 2 * ends.len() >= PAGE_BYTES - 32 || entries.peek().is_none() {
                ends.push(ends.len() as u16);
                page.extend(ends.drain(..).flat_map(u16::to_le_bytes));
                layout.pages.push(append(&page)?);
                page.clear();
            }
        }
        layout.filter_pages = filter.chunks(filter::PAGE_BYTES).map(append).collect::<Result<_>>()?;
        Ok(layout)
    }
}

struct Page<'a> {
    entries: &'a [u8],
    ends: &'a [[u8; 2]],
}

impl<'a> Page<'a> {
    /// `bytes` have passed their checksum.
    fn new(bytes: &'a [u8]) -> Self {
        let (rest, count) = bytes.split_at(bytes.len() - 2);
        let (entries, ends) = rest.split_at(rest.len() - 2 * usize::from(u16::from_le_bytes([count[0], count[1]])));
        Self { entries, ends: ends.as_chunks().0 }
    }

    fn entry(&self, index: usize) -> Option<(&'a [u8], usize)> {
        let end = |index: usize| self.ends.get(index).map(|end| usize::from(u16::from_le_bytes(*end)));
        let (key, position) =
            self.entries[index.checked_sub(1).map_or(Some(0), end)?..end(index)?].split_last_chunk()?;
        Some((key, u32::from_le_bytes(*position) as usize))
    }

    fn search(&self, key: &[u8]) -> Option<usize> {
        let first = partition_point(self.ends.len(), |index| self.entry(index).is_some_and(|(stored, _)| stored < key));
        self.entry(first).filter(|(stored, _)| *stored == key).map(|(_, position)| position)
    }
}

impl Segment {
    /// Every key in order, with its row. It holds one page at a time, and caches none.
    pub fn keys_in_order(&self) -> Result<impl Iterator<Item = Result<(Bytes, RowId)>>> {
        let (contents, first_row) = (self.contents()?, self.span().start);
        let pages = (0..contents.layout.index.pages.len())
            .map(move |page| contents.layout.index.pages[page].read(&contents.file));
        Ok(pages.flat_map(move |bytes| match bytes {
            Ok(bytes) => {
                let page = Page::new(&bytes);
                let entries = (0..).map_while(|index| page.entry(index));
                entries.map(|(key, position)| Ok((bytes.slice_ref(key), first_row.plus(position)))).collect()
            }
            Err(error) => vec![Err(error)],
        }))
    }
}

/// Looks keys up in one segment, holding on to the pages that the next key is likely to need.
pub(crate) struct Prober<'a> {
    segment: &'a Segment,
    contents: Arc<Contents>,
    /// Empty when there are too few keys for them to share pages.
    filter_pages: Vec<Option<Bytes>>,
    last_page: Option<(usize, Bytes)>,
}

impl<'a> Prober<'a> {
    pub fn new(segment: &'a Segment, expected_keys: usize) -> Result<Self> {
        let contents = segment.contents()?;
        let pages = contents.layout.index.filter_pages.len();
        let filter_pages = vec![None; if expected_keys > pages { pages } else { 0 }];
        Ok(Self { segment, contents, filter_pages, last_page: None })
    }

    /// The row that has `key`, dead or alive.
    #[inline]
    pub fn find(&mut self, key: Key<'_>) -> Result<Option<RowId>> {
        if !self.passes_filter(key.hash)? {
            return Ok(None);
        }
        let index = &self.contents.layout.index;
        let pages_up_to_key = partition_point(index.pages.len(), |page| index.first_keys.get(page) <= key.bytes);
        let Some(number) = pages_up_to_key.checked_sub(1) else { return Ok(None) };
        let page = match &mut self.last_page {
            Some((last, page)) if *last == number => page,
            other => &other.insert((number, self.segment.page(&self.contents, index.pages[number])?)).1,
        };
        Ok(Page::new(page).search(key.bytes).map(|position| self.segment.span().start.plus(position)))
    }

    #[inline]
    fn passes_filter(&mut self, hash: u64) -> Result<bool> {
        let index = &self.contents.layout.index;
        let offset = filter::cell_offset(hash, index.filter_bytes);
        let (number, offset) = (offset / filter::PAGE_BYTES, offset % filter::PAGE_BYTES);
        let mut unshared = None;
        let page = match self.filter_pages.get_mut(number).unwrap_or(&mut unshared) {
            Some(page) => page,
            unread => unread.insert(self.segment.page(&self.contents, index.filter_pages[number])?),
        };
        Ok(filter::may_contain(&page[offset..], hash))
    }
}
