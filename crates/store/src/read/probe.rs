//! Looks many keys up in a list of parts, at a cost that follows the keys within each part's range.
//!
//! New keys are often greater than all old ones, and are then in no part's range. The others are put in order, so that
//! those of one part are a run, and neighbours share a page of its index.

use std::cell::Cell;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::codec::key::{Key, KeyRange, Ranked};
use crate::parts::Parts;
use crate::segment::{Prober, Segment};
use crate::stage::Chunk;
use crate::{CommitId, Result, RowId};

const SAMPLING: usize = 32;

/// A key that has not been found yet, and its place among those given.
type Sought<'a> = (Ranked<'a>, usize);

impl Parts {
    /// Fills each empty place in `found` with the live row of its key, looking only at parts that have a row
    /// written after `since`.
    pub fn find(
        &self,
        keys: &[Key<'_>],
        found: &mut [Option<RowId>],
        since: CommitId,
        is_live: impl Fn(RowId) -> bool,
    ) -> Result<()> {
        let chunks = self.chunks().rev().filter(|chunk| chunk.written.1 > since);
        for chunk in chunks.clone().filter(|chunk| chunk.is_open()) {
            for (key, found) in keys.iter().zip(&mut *found).filter(|(_, found)| found.is_none()) {
                *found = chunk.find(*key).filter(|row| is_live(*row));
            }
        }
        let chunks = chunks.filter_map(|chunk| Some((chunk, chunk.key_range()?)));
        let (segments, highest) = self.segments_to_probe(since);
        let segments = segments.iter().filter(|segment| segment.meta.written.1 > since);
        let segments = segments.filter_map(|segment| Some((segment, segment.meta.key_range.as_ref()?)));
        let ranges = chunks.clone().map(|(_, range)| range).chain(highest);
        let Some(greatest) = ranges.map(|range| range.ranked()[1]).max() else { return Ok(()) };

        let all = keys.iter().enumerate().map(|(place, key)| (Ranked::new(key.bytes), place));
        let mut sought: SmallVec<[Sought<'_>; 8]> =
            all.filter(|(key, place)| *key <= greatest && found[*place].is_none()).collect();
        if sought.is_empty() {
            return Ok(());
        }
        sought.sort_unstable();
        // A live row is the only one of its key, so any order will do. A sample says where most keys are.
        let sample: SmallVec<[Sought<'_>; 8]> = sought.iter().step_by(SAMPLING).copied().collect();
        let mut search = Search { keys, found, is_live };
        let hits = search.chunks(chunks.clone(), &sample);
        if sample.len() < sought.len() {
            if hits * 4 < sample.len() {
                search.segments(segments, &mut sought)?;
                search.chunks(chunks, &sought);
                return Ok(());
            }
            search.chunks(chunks, &sought);
        }
        search.segments(segments, &mut sought)
    }
}

struct Search<'a, 'k, F> {
    keys: &'a [Key<'k>],
    found: &'a mut [Option<RowId>],
    is_live: F,
}

impl<F: Fn(RowId) -> bool> Search<'_, '_, F> {
    /// Returns how many keys were found.
    fn chunks<'p>(&mut self, chunks: impl Iterator<Item = (&'p Chunk, &'p KeyRange)>, sought: &[Sought<'_>]) -> usize {
        let mut hits = 0;
        for (chunk, range) in chunks {
            for (_, place) in within(sought, range) {
                if self.found[*place].is_none() {
                    hits += self.note(*place, chunk.find(self.keys[*place]));
                }
            }
        }
        hits
    }

    /// Takes most of the keys that are found out of `sought`.
    fn segments<'p>(
        &mut self,
        segments: impl Iterator<Item = (&'p Arc<Segment>, &'p KeyRange)>,
        sought: &mut SmallVec<[Sought<'_>; 8]>,
    ) -> Result<()> {
        // Found keys are taken out only once they are many, so that doing so costs no more than finding them did.
        let mut stale = sought.len();
        for (segment, range) in segments {
            if stale * 4 >= sought.len() {
                sought.retain(|(_, place)| self.found[*place].is_none());
                stale = 0;
            }
            if sought.is_empty() {
                break;
            }
            let run = within(sought, range);
            if run.is_empty() {
                continue;
            }
            let (found, is_live) = (Cell::from_mut(&mut *self.found).as_slice_of_cells(), &self.is_live);
            let unfound = run.iter().filter(|(_, place)| found[*place].get().is_none());
            Prober::new(segment, run.len())?.find(
                unfound.map(|(_, place)| (self.keys[*place], *place)),
                |place, row| {
                    if is_live(row) {
                        found[place].set(Some(row));
                        stale += 1;
                    }
                },
            )?;
        }
        Ok(())
    }

    /// 1 if `row` is live, and so the answer.
    #[inline]
    fn note(&mut self, place: usize, row: Option<RowId>) -> usize {
        self.found[place] = row.filter(|row| (self.is_live)(*row));
        usize::from(self.found[place].is_some())
    }
}

#[inline]
fn within<'a, 'k>(sought: &'a [Sought<'k>], range: &KeyRange) -> &'a [Sought<'k>] {
    let [least, greatest] = range.ranked();
    let sought = &sought[sought.partition_point(|(key, _)| *key < least)..];
    &sought[..sought.partition_point(|(key, _)| *key <= greatest)]
}
