//! Reads what `packing` wrote, and no other form of those encodings. `None` is for bytes that end too soon.

use arrow::array::NullBufferBuilder;
use arrow::buffer::{BooleanBuffer, Buffer};

use super::packing::{GROUP, GROUPS_A_BLOCK, by_width};
use crate::codec::{take_signed, take_varint};

/// Appends the values. Those of a 32-bit column are right only in their low half.
pub(super) fn take_deltas(mut bytes: &[u8], out: &mut Vec<i64>) -> Option<()> {
    let [_, _, count] = [take_varint(&mut bytes)?, take_varint(&mut bytes)?, take_varint(&mut bytes)?];
    let (end, mut last) = (out.len() + count as usize, take_signed(&mut bytes)?);
    let mut group = [0; GROUP];
    out.push(last);
    while out.len() < end {
        let least = take_signed(&mut bytes)?;
        for width in bytes.split_off(..GROUPS_A_BLOCK)? {
            take_group(&mut bytes, (*width).into(), &mut group)?;
            out.extend(group.iter().map(|excess| {
                last = last.wrapping_add(least.wrapping_add(*excess as i64));
                last
            }));
        }
    }
    out.truncate(end);
    Some(())
}

/// Appends `count` codes.
pub(super) fn take_codes(mut bytes: &[u8], count: usize, out: &mut Vec<u16>) -> Option<()> {
    let (width, end) = (usize::from(*bytes.split_off_first()?), out.len() + count);
    take_varint(&mut bytes)?;
    let padded = [bytes, &[0; GROUP * size_of::<u16>()]].concat();
    let (mut unread, mut group) = (&padded[..], [0; GROUP]);
    while out.len() < end {
        take_group(&mut unread, width, &mut group)?;
        out.extend(group.iter().map(|code| *code as u16));
    }
    out.truncate(end);
    Some(())
}

pub(super) fn take_levels(mut bytes: &[u8], rows: usize, out: &mut NullBufferBuilder) -> Option<()> {
    if take_varint(&mut bytes)? & 1 == 0 {
        out.append_n_non_nulls(rows);
    } else {
        out.append_buffer(&BooleanBuffer::new(Buffer::from(bytes.get(..rows.div_ceil(8))?), 0, rows).into());
    }
    Some(())
}

#[inline(never)]
fn take_group(bytes: &mut &[u8], width: usize, group: &mut [u64; GROUP]) -> Option<()> {
    let words = bytes.split_off(..width * size_of::<u64>()).filter(|_| width <= GROUP)?.as_chunks().0;
    by_width!(width, group.fill(0), |width| unpack(words, width, group));
    Some(())
}

#[inline(always)]
fn unpack(words: &[[u8; 8]], width: usize, group: &mut [u64; GROUP]) {
    let (words, mask) = (&words[..width], u64::MAX >> (64 - width));
    macro_rules! unrolled {
        ($($eighth:literal)*) => {$(
            for at in 8 * $eighth..8 * $eighth + 8 {
                let (word, shift) = (at * width / 64, at * width % 64);
                let high = if shift + width > 64 { u64::from_le_bytes(words[word + 1]) << (64 - shift) } else { 0 };
                group[at] = (u64::from_le_bytes(words[word]) >> shift | high) & mask;
            }
        )*};
    }
    unrolled!(0 1 2 3 4 5 6 7);
}
