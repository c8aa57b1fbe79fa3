//! The rows of a block that are still wanted, a bit each.
//!
//! A test is run on every row of a word that has many, in a loop that the compiler can vectorize, and
//! otherwise only on the rows that are left. Bits past the block's end are always clear.

use arrow::array::BooleanArray;
use arrow::buffer::{BooleanBuffer, Buffer};
use tricklehouse_store::Visible;

const WORD: usize = u64::BITS as usize;
/// From this many rows in a word, testing all 64 is quicker than picking them out.
const DENSE: u32 = 20;

#[derive(Clone)]
pub struct Mask {
    words: Vec<u64>,
    rows: usize,
}

impl Mask {
    /// `None` if no row is visible.
    pub fn visible(visible: Visible, rows: usize) -> Option<Self> {
        let mut mask = Self { words: vec![u64::MAX; rows.div_ceil(WORD)], rows };
        if let Some(last) = mask.words.last_mut().filter(|_| !rows.is_multiple_of(WORD)) {
            *last = (1 << (rows % WORD)) - 1;
        }
        match visible {
            Visible::All => {}
            Visible::None => return None,
            Visible::Some(bits) => mask.intersect(&bits),
        }
        Some(mask)
    }

    pub fn count(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.words.iter().all(|word| *word == 0)
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn to_array(&self) -> BooleanArray {
        BooleanBuffer::new(Buffer::from_slice_ref(&self.words), 0, self.rows).into()
    }

    pub fn intersect(&mut self, bits: &BooleanBuffer) {
        self.words.iter_mut().zip(bits.bit_chunks().iter_padded()).for_each(|(word, bits)| *word &= bits);
    }

    /// Keeps one word in each `stride`.
    pub fn thin(&mut self, stride: usize) {
        self.words.iter_mut().enumerate().filter(|(at, _)| at % stride != 0).for_each(|(_, word)| *word = 0);
    }

    /// Asks `keep` about each wanted row, in order, and about no other.
    #[inline]
    pub fn retain(&mut self, mut keep: impl FnMut(usize) -> bool) {
        for (at, word) in self.words.iter_mut().enumerate() {
            *word = sift(*word, |bit| keep(at * WORD + bit));
        }
    }

    /// Keeps the rows whose pair of values passes `keep`, which must be cheap and safe for any row.
    #[inline]
    pub fn retain_pairs<T: Copy>(&mut self, left: &[T], right: &[T], keep: impl Fn(T, T) -> bool) {
        for ((word, left), right) in self.words.iter_mut().zip(left.chunks(WORD)).zip(right.chunks(WORD)) {
            *word = match (left.first_chunk::<WORD>(), right.first_chunk::<WORD>()) {
                (Some(left), Some(right)) if word.count_ones() >= DENSE => {
                    *word & pack(&std::array::from_fn(|bit| u8::from(keep(left[bit], right[bit]))))
                }
                _ => sift(*word, |bit| keep(left[bit], right[bit])),
            };
        }
    }

    #[inline]
    pub fn retain_values<T: Copy>(&mut self, values: &[T], keep: impl Fn(T) -> bool) {
        self.retain_pairs(values, values, |value, _| keep(value));
    }
}

#[inline(always)]
fn sift(word: u64, mut keep: impl FnMut(usize) -> bool) -> u64 {
    let (mut rest, mut kept) = (word, 0);
    while rest != 0 {
        let bit = rest.trailing_zeros();
        kept |= u64::from(keep(bit as usize)) << bit;
        rest &= rest - 1;
    }
    kept
}

/// Bytes of 0 or 1 as bits. The product gathers the low bits of eight bytes in its top byte.
#[inline(always)]
fn pack(flags: &[u8; WORD]) -> u64 {
    let eights = flags.as_chunks::<8>().0.iter().enumerate();
    eights.fold(0, |word, (at, eight)| {
        word | (u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) << (8 * at)
    })
}
