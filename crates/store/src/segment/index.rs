//! A segment's key index: its keys in order, each with its row's position, in pages.
//!
//! The contents list each page's first key. The index holds whole keys, so a hit needs no visit to the rows, and it need
//! not fit in memory.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::contents::{Contents, Extent};
use super::index_page::{Page, PageBuilder};
use super::{Segment, filter};
use crate::codec::key::{Key, Keys, Ranked};
use crate::{Result, RowId};

/// Pages are fetched this many at a time before any is searched, so that the waits for memory overlap.
const PAGES_AT_ONCE: usize = 16;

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

/// Looks keys up in one segment.
pub(crate) struct Prober<'a> {
    segment: &'a Segment,
    contents: Arc<Contents>,
    /// Empty when there are too few keys for them to share pages.
    filter_pages: Vec<Option<Bytes>>,
}

impl<'a> Prober<'a> {
    pub fn new(segment: &'a Segment, expected_keys: usize) -> Result<Self> {
        let contents = segment.contents()?;
        let pages = contents.layout.index.filter_pages.len();
        let filter_pages = vec![None; if expected_keys > pages { pages } else { 0 }];
        Ok(Self { segment, contents, filter_pages })
    }

    /// Gives `found` each of `keys` that a row has, dead or alive, with that row. They are quickest in order.
    pub fn find<'k, T>(
        &mut self,
        keys: impl Iterator<Item = (Key<'k>, T)>,
        mut found: impl FnMut(T, RowId),
    ) -> Result<()> {
        let (contents, first_row) = (Arc::clone(&self.contents), self.segment.span().start);
        let (index, mut keys, mut uses_filter) = (&contents.layout.index, keys.peekable(), true);
        let (mut numbers, mut sought) = (SmallVec::<[usize; PAGES_AT_ONCE]>::new(), SmallVec::<[_; 4]>::new());
        while keys.peek().is_some() {
            while numbers.len() < PAGES_AT_ONCE
                && let Some((key, tag)) = keys.next()
            {
                let ranked = Ranked::new(key.bytes);
                let begins_by_key =
                    |page| page < index.pages.len() && Ranked::new(index.first_keys.get(page)) <= ranked;
                // A neighbour of the last key is found sooner in its page than in the filter.
                if !numbers.last().is_some_and(|last| begins_by_key(*last) && !begins_by_key(last + 1)) {
                    if uses_filter && !self.passes_filter(key.hash)? {
                        continue;
                    }
                    let Some(number) = index.first_keys.count_up_to(ranked).checked_sub(1) else { continue };
                    numbers.push(number);
                }
                sought.push((key.bytes, tag, numbers.len() - 1));
            }
            let pages = numbers.drain(..).map(|number| self.segment.page(&contents, index.pages[number]));
            let pages = pages.collect::<Result<SmallVec<[Bytes; PAGES_AT_ONCE]>>>()?;
            pages.iter().for_each(|page| Page::touch(page));
            let (mut rows, count) = (SmallVec::<[_; 4]>::new(), sought.len());
            rows.extend(
                sought.drain(..).filter_map(|(key, tag, page)| Some((tag, Page::new(&pages[page]).search(key)?))),
            );
            // Where most keys are there, the filter is only one more visit to memory.
            uses_filter = rows.len() * 2 <= count;
            rows.into_iter().for_each(|(tag, position)| found(tag, first_row.plus(position)));
        }
        Ok(())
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
