//! Finds the distinct values of a block of text or bytes, and gives up early if they hardly repeat.

use arrow::array::{Array, BinaryViewArray};
use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64;

/// Reading one cell decodes its block's whole dictionary.
const MAX_BYTES: usize = 32 << 10;
/// With this many entries it is clear whether values repeat.
const TRIAL_ENTRIES: usize = 384;
/// A value up to this long lies in its view, with zeros after it.
const INLINE_BYTES: usize = 12;

pub(super) struct Dictionary {
    /// The first row of each distinct value.
    pub entries: Vec<u32>,
    pub codes: Vec<u16>,
}

impl Dictionary {
    /// `values` has no NULL.
    pub fn of(values: &BinaryViewArray) -> Option<Self> {
        let mut dictionary = Self { entries: Vec::new(), codes: Vec::with_capacity(values.len()) };
        // Each entry's view, value, hash and code. It is sparse, so that a lookup seldom meets another entry.
        let mut known: HashTable<(u128, &[u8], u64, u16)> = HashTable::with_capacity(TRIAL_ENTRIES.min(values.len()));
        let mut bytes = 0;
        for (row, view) in values.views().iter().enumerate() {
            let (hash, found) = if *view as u32 as usize <= INLINE_BYTES {
                let hash = xxh3_64(&view.to_le_bytes());
                (hash, known.find(hash, |entry| entry.0 == *view))
            } else {
                let value = values.value(row);
                let hash = xxh3_64(value);
                (hash, known.find(hash, |entry| entry.1 == value))
            };
            let code = found.map_or(dictionary.entries.len() as u16, |entry| entry.3);
            if found.is_none() {
                let (value, count) = (values.value(row), dictionary.entries.len());
                bytes += value.len() + size_of::<u32>();
                if bytes > MAX_BYTES || count > values.len() / 2 || (count >= TRIAL_ENTRIES && count * 10 > row * 9) {
                    return None;
                }
                known.insert_unique(hash, (*view, value, hash, code), |entry| entry.2);
                dictionary.entries.push(row as u32);
            }
            dictionary.codes.push(code);
        }
        (!values.is_empty()).then_some(dictionary)
    }
}
