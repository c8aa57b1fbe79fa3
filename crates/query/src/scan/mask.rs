//! The rows of a block that are still wanted, a bit each.
//!
//! A cheap test is run on every row, in a loop that the compiler can vectorize. A dearer one is run only on the rows
//! that are left, unless those are many. Bits past the block's end are always clear.

use arrow::buffer::{BooleanBuffer, Buffer};
use tricklehouse_store::{Codes, Visible, each_width, vectorized};

const WORD: usize = u64::BITS as usize;
/// A lookup for every row is quicker than picking out one row in this many.
const SPARSE: usize = 3;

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
        vectorized(
            #[inline(always)]
            || {
                let mut count = 0;
                for word in &self.words {
                    count += word.count_ones() as usize;
                }
                count
            },
        )
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn clear(&mut self) {
        self.words.fill(0);
    }

    /// The positions of the wanted rows.
    pub fn positions(&self) -> Codes {
        /// So many are written whether a word has them or not, which spares a branch that cannot be predicted.
        const STRIDE: usize = 8;
        let count = self.count();
        let mut positions = vec![0_u32; count + STRIDE];
        vectorized(
            #[inline(always)]
            || {
                let mut next = 0;
                for (word, first) in self.words.iter().zip((0_u32..).step_by(WORD)) {
                    let (mut rest, end) = (*word, next + word.count_ones() as usize);
                    if rest == u64::MAX {
                        for (position, bit) in positions[next..end].iter_mut().zip(0..WORD as u32) {
                            *position = first + bit;
                        }
                    } else {
                        while {
                            for position in &mut positions[next..next + STRIDE] {
                                *position = first + rest.trailing_zeros();
                                rest &= rest.wrapping_sub(1);
                            }
                            next += STRIDE;
                            rest != 0
                        } {}
                    }
                    next = end;
                }
            },
        );
        positions.truncate(count);
        positions.into()
    }

    /// For each unwanted row among the first `count`, the wanted row from further on that can take its place.
    pub fn moves(&self, count: usize) -> Vec<(u32, u32)> {
        let bits = BooleanBuffer::new(Buffer::from_slice_ref(&self.words), 0, self.rows);
        let (holes, spare) = (!&bits.slice(0, count), bits.slice(count, self.rows - count));
        holes.set_indices_u32().zip(spare.set_indices_u32().map(|row| count as u32 + row)).collect()
    }

    pub fn intersect(&mut self, bits: &BooleanBuffer) {
        self.words.iter_mut().zip(bits.bit_chunks().iter_padded()).for_each(|(word, bits)| *word &= bits);
    }

    /// Keeps one word in each `stride`.
    pub fn thin(&mut self, stride: usize) {
        self.words.iter_mut().enumerate().filter(|(at, _)| at % stride != 0).for_each(|(_, word)| *word = 0);
    }

    /// Asks `keep` about each wanted row, in order, and about no other.
    #[inline(always)]
    pub fn retain(&mut self, mut keep: impl FnMut(usize) -> bool) {
        for (at, word) in self.words.iter_mut().enumerate() {
            *word = sift(*word, |bit| keep(at * WORD + bit));
        }
    }

    /// Keeps the rows whose pair of values passes `keep`, which must be cheap and safe for any row.
    pub fn retain_pairs<A: Copy, B: Copy>(&mut self, left: &[A], right: &[B], keep: impl Fn(A, B) -> bool) {
        let ((whole_left, last_left), (whole_right, last_right)) =
            (left.as_chunks::<WORD>(), right.as_chunks::<WORD>());
        vectorized(
            #[inline(always)]
            || {
                for ((word, left), right) in self.words.iter_mut().zip(whole_left).zip(whole_right) {
                    let mut flags = [0; WORD];
                    for bit in 0..WORD {
                        flags[bit] = u8::from(keep(left[bit], right[bit]));
                    }
                    *word &= pack(&flags);
                }
            },
        );
        if let Some(word) = self.words.get_mut(whole_left.len()) {
            *word = sift(*word, |bit| keep(last_left[bit], last_right[bit]));
        }
    }

    /// Keeps the rows whose code is from `low` to `span` more. Both fit the codes' width.
    pub fn retain_between(&mut self, codes: &Codes, low: i64, span: u64) {
        match codes {
            Codes::U8(codes) => self.retain_pairs(codes, codes, |code, _| code.wrapping_sub(low as u8) <= span as u8),
            Codes::U16(codes) => {
                self.retain_pairs(codes, codes, |code, _| code.wrapping_sub(low as u16) <= span as u16)
            }
            Codes::U32(codes) => {
                self.retain_pairs(codes, codes, |code, _| code.wrapping_sub(low as u32) <= span as u32)
            }
            Codes::Wide(codes) => self.retain_pairs(codes, codes, |code, _| code.wrapping_sub(low) as u64 <= span),
        }
    }

    /// Keeps the rows whose code passes `keep`, which looks it up somewhere and is safe for any row.
    pub fn retain_looked_up(&mut self, codes: &Codes, keep: impl Fn(i64) -> bool + Copy) {
        let is_sparse = self.count() * SPARSE < self.rows;
        each_width!(codes, codes => match is_sparse {
            true => vectorized(#[inline(always)] || self.retain(|row| keep(codes[row].into()))),
            false => self.retain_pairs(codes, codes, move |code, _| keep(code.into())),
        });
    }

    /// Keeps the rows whose code is the position of a set bit of `passes`.
    pub fn retain_codes(&mut self, codes: &Codes, passes: &BooleanBuffer) {
        let mut runs = passes.set_slices();
        match (runs.next(), runs.next(), codes) {
            (None, ..) => self.clear(),
            (Some(run), None, _) if run == (0, passes.len()) => {}
            (Some((first, end)), None, _) => self.retain_between(codes, first as i64, (end - first - 1) as u64),
            (.., Codes::U8(codes)) if passes.len() <= WORD => {
                let bits = passes.set_indices().fold(0_u64, |bits, code| bits | 1 << code);
                self.retain_pairs(codes, codes, move |code, _| bits.wrapping_shr(code.into()) & 1 == 1);
            }
            _ => {
                let table: Vec<bool> = passes.iter().collect();
                self.retain_looked_up(codes, |code| table[code as usize]);
            }
        }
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
    let mut word = 0;
    for (at, eight) in flags.as_chunks::<8>().0.iter().enumerate() {
        word |= (u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) << (8 * at);
    }
    word
}
