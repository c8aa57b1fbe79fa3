//! A Bloom filter that says that a key is not in a segment, from one 32-byte cell.
//!
//! The hash's high half picks the cell, and five bits of a remix pick one bit in each of its eight words. At 16
//! bits a key, about one absent key in 750 passes.

const CELL_BYTES: usize = 32;
const BITS_A_KEY: usize = 16;
/// The filter is stored and cached in pages of this size.
pub(super) const PAGE_BYTES: usize = 16 << 10;

pub(super) fn size_for(keys: usize) -> usize {
    (keys * BITS_A_KEY).div_ceil(CELL_BYTES * 8) * CELL_BYTES
}

/// Where the cell of `hash` starts, in a filter of `filter_bytes`.
#[inline]
pub(super) fn cell_offset(hash: u64, filter_bytes: usize) -> usize {
    (((hash >> 32) * (filter_bytes / CELL_BYTES) as u64) >> 32) as usize * CELL_BYTES
}

#[inline]
fn bits(hash: u64) -> [u32; 8] {
    let mixed = hash.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    std::array::from_fn(|word| 1 << (mixed >> (24 + 5 * word) & 31))
}

/// `cell` is the filter from [`cell_offset`] on.
pub(super) fn insert(cell: &mut [u8], hash: u64) {
    for (word, bit) in cell[..CELL_BYTES].as_chunks_mut().0.iter_mut().zip(bits(hash)) {
        *word = (u32::from_le_bytes(*word) | bit).to_le_bytes();
    }
}

#[inline]
pub(super) fn may_contain(cell: &[u8], hash: u64) -> bool {
    let words = cell[..CELL_BYTES].as_chunks().0.iter();
    words.zip(bits(hash)).fold(0, |absent, (word, bit)| absent | (bit & !u32::from_le_bytes(*word))) == 0
}
