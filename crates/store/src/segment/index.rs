//! A segment's key index: its keys in order, each with its row's position, in pages.
//!
//! The contents list each page's first key. The index holds whole keys, so a hit needs no visit to the rows, and it need
//! not fit in memory.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::contents::{Contents, Extent};
use super::index_page::{Page, PageBuilder};
use super::{Segment, filter};
use crate::codec::key::{Key, Keys, Ranked};
use crate::{Result, RowId};

/// After this many hits in a row the next key is expected too, and the filter would only be one more visit to memory.
const HITS_TO_SKIP_THE_FILTER: usize = 2;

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
        let mut page = PageBuilder::default();
        let mut entries = entries.peekable();
        while let Some((key, position)) = entries.next() {
            let hash = Key::new(key).hash;
            filter::insert(&mut filter[filter::cell_offset(hash, layout.filter_bytes)..], hash);
            if page.is_empty() {
                layout.first_keys.push(key);
            }
            page.push(key, position);
            if page.is_full() || entries.peek().is_none() {
                layout.pages.push(append(&page.finish())?);
            }
        }
        layout.filter_pages = filter.chunks(filter::PAGE_BYTES).map(append).collect::<Result<_>>()?;
        Ok(layout)
    }
}

impl Segment {
    /// Every key in order, with its row. It holds one page at a time, and caches none.
    pub fn keys_in_order(&self) -> Result<impl Iterator<Item = Result<(Vec<u8>, RowId)>>> {
        let (contents, first_row) = (self.contents()?, self.span().start);
        let pages = (0..contents.layout.index.pages.len())
            .map(move |page| contents.layout.index.pages[page].read(&contents.file));
        Ok(pages.flat_map(move |bytes| match bytes {
            Ok(bytes) => Page::new(&bytes).keys().map(|(key, position)| Ok((key, first_row.plus(position)))).collect(),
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
    /// How many pages in a row have had the key that they were read for.
    hits: usize,
}

impl<'a> Prober<'a> {
    pub fn new(segment: &'a Segment, expected_keys: usize) -> Result<Self> {
        let contents = segment.contents()?;
        let pages = contents.layout.index.filter_pages.len();
        let filter_pages = vec![None; if expected_keys > pages { pages } else { 0 }];
        Ok(Self { segment, contents, filter_pages, last_page: None, hits: 0 })
    }

    /// The row that has `key`, dead or alive.
    #[inline]
    pub fn find(&mut self, key: Key<'_>) -> Result<Option<RowId>> {
        let (ranked, index) = (Ranked::new(key.bytes), &self.contents.layout.index);
        let begins_by_key = |page| page < index.pages.len() && Ranked::new(index.first_keys.get(page)) <= ranked;
        let position = match &self.last_page {
            // A neighbour of the last key is found sooner in its page than in the filter.
            Some((last, page)) if begins_by_key(*last) && !begins_by_key(last + 1) => Page::new(page).search(key.bytes),
            _ => self.search(key)?,
        };
        Ok(position.map(|position| self.segment.span().start.plus(position)))
    }

    fn search(&mut self, key: Key<'_>) -> Result<Option<usize>> {
        let hits = std::mem::take(&mut self.hits);
        if hits < HITS_TO_SKIP_THE_FILTER && !self.passes_filter(key.hash)? {
            return Ok(None);
        }
        let index = &self.contents.layout.index;
        let Some(number) = index.first_keys.count_up_to(Ranked::new(key.bytes)).checked_sub(1) else { return Ok(None) };
        let (_, page) = self.last_page.insert((number, self.segment.page(&self.contents, index.pages[number])?));
        Ok(Page::new(page).search(key.bytes).inspect(|_| self.hits = hits + 1))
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
