//! A segment's secondary indexes, in pages.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Segment;
use super::contents::Extent;
use crate::cache::Piece;
use crate::codec::hashes;
use crate::{ColumnId, Result};

/// The first hash of each page, and the page.
#[derive(Serialize, Deserialize)]
pub(super) struct SecondaryLayout(Vec<(u64, Extent)>);

impl SecondaryLayout {
    /// `append` adds a piece to the file.
    pub fn write(entries: &[u8], mut append: impl FnMut(&[u8]) -> Result<Extent>) -> Result<Self> {
        let pages = entries.chunks(hashes::PAGE_BYTES).map(|page| Ok((hashes::first_hash(page), append(page)?)));
        pages.collect::<Result<_>>().map(Self)
    }
}

impl Segment {
    /// Gives `found` the place of each of `sought`, which are in order, with each position that has that hash. If the
    /// segment is older than the index, `build` makes the entries, which are cached until it is rewritten.
    pub fn find_hashes(
        &self,
        columns: &[ColumnId],
        sought: &[u64],
        build: impl FnOnce() -> Result<Bytes>,
        mut found: impl FnMut(usize, usize),
    ) -> Result<()> {
        let Some(number) = self.meta.indexed.iter().position(|indexed| indexed == columns) else {
            let entries = self.unstored_entries(columns, build)?;
            for (place, hash) in sought.iter().enumerate() {
                hashes::positions(&entries, *hash).for_each(|position| found(place, position));
            }
            return Ok(());
        };
        let (contents, mut last) = (self.contents()?, None::<(u64, Bytes)>);
        let pages = &contents.layout.secondary[number].0;
        for (place, hash) in sought.iter().enumerate() {
            let from_hash = &pages[pages.partition_point(|(first, _)| first < hash).saturating_sub(1)..];
            for (_, extent) in from_hash.iter().take_while(|(first, _)| first <= hash) {
                let page = match last.take().filter(|(offset, _)| *offset == extent.offset) {
                    Some((_, page)) => page,
                    None => self.page(&contents, *extent)?,
                };
                hashes::positions(&page, *hash).for_each(|position| found(place, position));
                last = Some((extent.offset, page));
            }
        }
        Ok(())
    }

    fn unstored_entries(&self, columns: &[ColumnId], build: impl FnOnce() -> Result<Bytes>) -> Result<Bytes> {
        /// No piece of the file lies here.
        const PLACE: u64 = u64::MAX;
        let cache = &self.handle.env.memory.cache;
        let mut known = match cache.get((self.meta.id, PLACE)) {
            Some(Piece::Entries(known)) => known,
            _ => Vec::new(),
        };
        if let Some((_, entries)) = known.iter().find(|(indexed, _)| indexed == columns) {
            return Ok(entries.clone());
        }
        let entries = build()?;
        known.push((columns.to_vec(), entries.clone()));
        cache.insert((self.meta.id, PLACE), Piece::Entries(known));
        Ok(entries)
    }
}
