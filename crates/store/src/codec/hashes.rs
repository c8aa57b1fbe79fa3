//! The entries of a secondary index: `hash: u64 | position: u32` for each row of a part, in the order of the hashes.
//!
//! The hash is that of the columns' values as a key. A hit is only a candidate, until the row itself has been read.

use super::key::{Key, Keys};

const ENTRY_BYTES: usize = 12;
/// Stored entries are read in pages of about 4 KB.
pub(crate) const PAGE_BYTES: usize = 340 * ENTRY_BYTES;

/// The entries of rows that have these `keys`, and lie at these positions.
pub(crate) fn entries(keys: &Keys, positions: impl Iterator<Item = u32>) -> Vec<u8> {
    let mut sorted: Vec<(u64, u32)> = keys.iter().map(|key| Key::new(key).hash).zip(positions).collect();
    sorted.sort_unstable();
    let mut bytes = Vec::with_capacity(sorted.len() * ENTRY_BYTES);
    for (hash, position) in sorted {
        bytes.extend(hash.to_le_bytes());
        bytes.extend(position.to_le_bytes());
    }
    bytes
}

pub(crate) fn first_hash(entries: &[u8]) -> u64 {
    entries.first_chunk().map_or(0, |hash| u64::from_le_bytes(*hash))
}

/// The positions of the rows that have `hash`.
pub(crate) fn positions(entries: &[u8], hash: u64) -> impl Iterator<Item = usize> {
    let entries = entries.as_chunks::<ENTRY_BYTES>().0;
    let from_hash = &entries[entries.partition_point(|entry| first_hash(entry) < hash)..];
    let equal = from_hash.iter().take_while(move |entry| first_hash(*entry) == hash);
    equal.map(|[.., a, b, c, d]| u32::from_le_bytes([*a, *b, *c, *d]) as usize)
}
