//! One page of a key index: keys in order, each with its row's position, and each told by how it differs from the last.
//!
//! ```text
//! page   groups: u16 | common: u16 | (head: u32 | start: u16)… | entry…
//! entry  bytes kept of the last key | length of the rest | the rest | position less the last one's, zigzag
//! ```
//!
//! - A group is 16 entries, the first of which keeps nothing and counts its position from 0.
//! - All keys begin with the same `common` bytes. A group's head is the next four bytes of its first key, so a search
//!   reads the heads and one group: a few cache lines.

use crate::codec::key::{Ranked, common_bytes, partition_point};
use crate::codec::{push_signed, push_varint, take_signed, take_varint};
use crate::prefetch;

const PAGE_BYTES: usize = 4096;
const GROUP_ENTRIES: usize = 16;
const HEAD_BYTES: usize = 6;

#[derive(Default)]
pub(super) struct PageBuilder<'a> {
    entries: Vec<u8>,
    /// The first key of each group, and where that starts among the entries.
    groups: Vec<(&'a [u8], u16)>,
    count: usize,
    last: (&'a [u8], u32),
}

impl<'a> PageBuilder<'a> {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn is_full(&self) -> bool {
        self.entries.len() + HEAD_BYTES * self.groups.len() >= PAGE_BYTES - 64
    }

    #[inline]
    pub fn push(&mut self, key: &'a [u8], position: u32) {
        if self.count.is_multiple_of(GROUP_ENTRIES) {
            self.groups.push((key, self.entries.len() as u16));
            self.last = (&[], 0);
        }
        let kept = common_bytes(key, self.last.0);
        push_varint(&mut self.entries, kept as u64);
        push_varint(&mut self.entries, (key.len() - kept) as u64);
        match key[kept..] {
            [only] => self.entries.push(only),
            ref rest => self.entries.extend_from_slice(rest),
        }
        push_signed(&mut self.entries, i64::from(position) - i64::from(self.last.1));
        (self.last, self.count) = ((key, position), self.count + 1);
    }

    /// The page so far. The builder is then empty.
    pub fn finish(&mut self) -> Vec<u8> {
        let common = self.groups.first().map_or(0, |(first, _)| common_bytes(first, self.last.0));
        let mut page = Vec::with_capacity(PAGE_BYTES);
        page.extend([self.groups.len() as u16, common as u16].map(u16::to_le_bytes).as_flattened());
        for (key, start) in self.groups.drain(..) {
            page.extend(head(&key[common..]).to_le_bytes());
            page.extend(start.to_le_bytes());
        }
        page.append(&mut self.entries);
        self.count = 0;
        page
    }
}

fn head(bytes: &[u8]) -> u32 {
    (Ranked::new(bytes).prefix >> 32) as u32
}

pub(super) struct Page<'a> {
    common: usize,
    groups: &'a [[u8; HEAD_BYTES]],
    entries: &'a [u8],
}

struct Entry<'a> {
    kept: usize,
    rest: &'a [u8],
    position: usize,
}

impl<'a> Page<'a> {
    /// `bytes` have passed their checksum.
    pub fn new(bytes: &'a [u8]) -> Self {
        let [groups, common] = [0, 2].map(|at| usize::from(u16::from_le_bytes([bytes[at], bytes[at + 1]])));
        let (groups, entries) = bytes[4..].split_at(groups * HEAD_BYTES);
        Self { common, groups: groups.as_chunks().0, entries }
    }

    /// Starts to bring the heads of a page into the processor's cache.
    #[inline]
    pub fn touch(bytes: &[u8]) {
        bytes.iter().step_by(64).take(6).for_each(prefetch);
    }

    /// Each key, with its position.
    pub fn keys(&self) -> impl Iterator<Item = (Vec<u8>, usize)> {
        (0..self.groups.len()).flat_map(|group| self.group(group)).scan(Vec::new(), |key, entry| {
            key.splice(entry.kept.., entry.rest.iter().copied());
            Some((key.clone(), entry.position))
        })
    }

    pub fn search(&self, key: &[u8]) -> Option<usize> {
        // A key that lacks the common bytes is led to some group, which does not have it.
        let sought = head(key.get(self.common..)?);
        let begins_by_key = |group: usize| {
            let [a, b, c, d, ..] = self.groups[group];
            let head = u32::from_le_bytes([a, b, c, d]);
            head < sought || (head == sought && self.group(group).next().is_some_and(|first| first.rest <= key))
        };
        // The bytes that the key shares with the last entry.
        let mut matched = 0;
        for entry in self.group(partition_point(self.groups.len(), begins_by_key).checked_sub(1)?) {
            if entry.kept < matched {
                break;
            }
            if entry.kept == matched {
                matched += common_bytes(entry.rest, &key[matched..]);
                if matched == key.len() && matched == entry.kept + entry.rest.len() {
                    return Some(entry.position);
                }
            }
        }
        None
    }

    #[inline]
    fn group(&self, group: usize) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        let [.., low, high] = self.groups[group];
        let (mut unread, mut position) = (&self.entries[usize::from(u16::from_le_bytes([low, high]))..], 0);
        let next = move || {
            let (kept, length) = (take_varint(&mut unread)? as usize, take_varint(&mut unread)? as usize);
            let rest = unread.split_off(..length)?;
            position += take_signed(&mut unread)?;
            Some(Entry { kept, rest, position: position as usize })
        };
        std::iter::from_fn(next).take(GROUP_ENTRIES)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::{Page, PageBuilder};

    #[test]
    fn a_page_finds_just_what_a_map_does() {
        let mut random = StdRng::seed_from_u64(1);
        for round in 0..300 {
            let mut any_key = |common: usize| {
                let rest = (0..random.random_range(0..=round % 12)).map(|_| [0, 1, 255][random.random_range(0..3)]);
                ([vec![7; common], rest.collect()].concat(), random.random_range(0..1 << 24))
            };
            let common = [0, 3, 200][round % 3];
            let mut map: BTreeMap<Vec<u8>, usize> = (0..=round).map(|_| any_key(common)).collect();
            let (all, mut builder) = (map.clone(), PageBuilder::default());
            map.retain(|key, position| {
                let fits = !builder.is_full();
                fits.then(|| builder.push(all.get_key_value(key).unwrap().0, *position as u32)).is_some()
            });
            let bytes = builder.finish();
            let page = Page::new(&bytes);
            assert!(page.keys().eq(map.clone()));
            for key in (0..200).map(|other| any_key([common, 2][other % 2]).0).chain(all.keys().cloned()) {
                assert_eq!(page.search(&key), map.get(&key).copied());
            }
        }
    }
}
