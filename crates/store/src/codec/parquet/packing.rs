//! Parquet's bit-packed encodings: `DELTA_BINARY_PACKED`, and the runs that hold dictionary codes and NULLs.

use arrow::buffer::NullBuffer;

use crate::codec::{push_signed, push_varint};

/// Values are packed this many at a time, which fills whole words at any width.
pub(super) const GROUP: usize = 64;
/// The groups that share one least delta.
pub(super) const GROUPS_A_BLOCK: usize = 4;

/// The differences wrap at `bits`, the width of the column in Parquet.
#[inline(always)]
pub(super) fn push_deltas(out: &mut Vec<u8>, values: &[i64], bits: u32) {
    const BLOCK: usize = GROUP * GROUPS_A_BLOCK;
    [BLOCK, GROUPS_A_BLOCK, values.len()].into_iter().for_each(|count| push_varint(out, count as u64));
    push_signed(out, values.first().copied().unwrap_or(0));
    let mut deltas = [0; BLOCK];
    for (block, before) in values.get(1..).unwrap_or_default().chunks(BLOCK).zip(values.chunks(BLOCK)) {
        let mut least = i64::MAX;
        for ((delta, value), before) in deltas.iter_mut().zip(block).zip(before) {
            *delta = value.wrapping_sub(*before) << (64 - bits) >> (64 - bits);
            least = least.min(*delta);
        }
        deltas[block.len()..].fill(least);
        push_signed(out, least);
        let widths = out.len();
        out.extend([0; GROUPS_A_BLOCK]);
        for (number, deltas) in deltas.as_chunks::<GROUP>().0.iter().enumerate() {
            let (mut group, mut all) = ([0; GROUP], 0);
            for (excess, delta) in group.iter_mut().zip(deltas) {
                *excess = delta.wrapping_sub(least) as u64;
                all |= *excess;
            }
            out[widths + number] = width_of(all) as u8;
            push_group(out, &group, width_of(all));
        }
    }
}

/// Codes into a dictionary of `entries`.
pub(super) fn push_codes(out: &mut Vec<u8>, codes: &[u16], entries: usize) {
    let width = width_of(entries.saturating_sub(1) as u64).max(1);
    out.push(width as u8);
    let bytes = push_packed_head(out, codes.len()) * width;
    let end = out.len() + bytes;
    for codes in codes.chunks(GROUP) {
        let mut group = [0; GROUP];
        group.iter_mut().zip(codes).for_each(|(wide, code)| *wide = u64::from(*code));
        push_group(out, &group, width);
    }
    out.truncate(end);
}

/// The definition levels of `rows` rows: 1 for a value and 0 for NULL.
pub(super) fn push_levels(out: &mut Vec<u8>, rows: usize, nulls: Option<&NullBuffer>) {
    match nulls.filter(|nulls| nulls.null_count() > 0) {
        Some(nulls) => {
            let bytes = push_packed_head(out, rows);
            out.extend_from_slice(&nulls.inner().sliced()[..bytes]);
        }
        None => {
            push_varint(out, (rows as u64) << 1);
            out.push(1);
        }
    }
}

/// Opens a bit-packed run, and returns its length in eights.
fn push_packed_head(out: &mut Vec<u8>, count: usize) -> usize {
    let eights = count.div_ceil(8);
    push_varint(out, (eights as u64) << 1 | 1);
    eights
}

fn width_of(value: u64) -> usize {
    (u64::BITS - value.leading_zeros()) as usize
}

/// `$empty` for a width of 0, or else `$body`. With a constant width the compiler settles every shift and branch.
macro_rules! by_width {
    ($of:expr, $empty:expr, |$width:ident| $body:expr) => {
        by_width!($of, $empty, |$width| $body, 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32)
    };
    ($of:expr, $empty:expr, |$width:ident| $body:expr, $($constant:literal)*) => {
        match $of {
            0 => $empty,
            $($constant => {
                let $width = $constant;
                $body
            })*
            $width => $body,
        }
    };
}
pub(super) use by_width;

#[inline(never)]
fn push_group(out: &mut Vec<u8>, group: &[u64; GROUP], width: usize) {
    by_width!(width, (), |width| pack(out, group, width));
}

#[inline(always)]
fn pack(out: &mut Vec<u8>, group: &[u64; GROUP], width: usize) {
    let mut words = [[0; 8]; GROUP];
    let (mut word, mut used, mut full) = (0u64, 0, 0);
    let mut push = |value: u64| {
        word |= value << used;
        used += width;
        if used >= 64 {
            words[full % GROUP] = word.to_le_bytes();
            (full, used) = (full + 1, used - 64);
            word = value.unbounded_shr((width - used) as u32);
        }
    };
    macro_rules! unrolled {
        ($($eighth:literal)*) => { $(group[8 * $eighth..][..8].iter().for_each(|value| push(*value));)* };
    }
    unrolled!(0 1 2 3 4 5 6 7);
    out.extend_from_slice(words[..width].as_flattened());
}
