//! The binary form of `numeric`: 16-bit words, of which the first four are a header.
//!
//! ```text
//! groups  weight  sign  places | 1, 2345, 6700     is 12345.67: `weight` is the first group's power of 10,000
//! ```

use super::decimal::not_finite;
use super::{Digits, Scaled, small};
use crate::binary::malformed;
use crate::{Result, SqlType};

const POSITIVE: u16 = 0x0000;
const NEGATIVE: u16 = 0x4000;
const NAN: u16 = 0xC000;
const INFINITY: u16 = 0xD000;
const MINUS_INFINITY: u16 = 0xF000;

pub(crate) fn parse(bytes: &[u8], scale: u8) -> Result<Scaled> {
    let malformed = || malformed(SqlType::Numeric);
    let ([count, weight, sign, _places, groups @ ..], []) = bytes.as_chunks::<2>() else { return Err(malformed()) };
    let groups = groups.iter().copied().map(u16::from_be_bytes);
    if groups.len() != usize::from(u16::from_be_bytes(*count)) || groups.clone().any(|group| group > 9999) {
        return Err(malformed());
    }
    let negative = match u16::from_be_bytes(*sign) {
        POSITIVE => false,
        NEGATIVE => true,
        NAN => return Err(not_finite("NaN")),
        INFINITY => return Err(not_finite("Infinity")),
        MINUS_INFINITY => return Err(not_finite("-Infinity")),
        _ => return Err(malformed()),
    };
    let point = 4 * (i64::from(i16::from_be_bytes(*weight)) + 1);
    if let (..=4, Ok(places @ ..=16)) = (groups.len(), u8::try_from(4 * groups.len() as i64 - point)) {
        let digits = groups.fold(0, |digits, group| digits * 10_000 + i64::from(group));
        return Ok(Scaled::rescale(if negative { -digits } else { digits }.into(), places, scale));
    }
    let digits = groups.flat_map(|group| [1000, 100, 10, 1].map(|unit| (group / unit % 10) as u8));
    Ok(Scaled::from_digits(negative, digits, point, scale))
}

pub(crate) fn format(digits: &Digits, out: &mut Vec<u8>) {
    let value = |group: &[u8]| small(group).unwrap_or(0) as u16;
    let whole = digits.whole().rchunks(4).rev().map(value);
    let fraction = digits.fraction().chunks(4).map(|group| value(group) * 10_u16.pow(4 - group.len() as u32));
    let all = whole.clone().chain(fraction);

    let leading_zeros = all.clone().take_while(|group| *group == 0).count();
    let trailing_zeros = all.clone().rev().take_while(|group| *group == 0).count();
    let count = all.clone().count().saturating_sub(leading_zeros + trailing_zeros);
    let weight = if count == 0 { 0 } else { whole.len() as i16 - 1 - leading_zeros as i16 };
    let sign = if digits.negative { NEGATIVE } else { POSITIVE };

    let header = [count as u16, weight as u16, sign, digits.fraction().len() as u16];
    out.extend(header.into_iter().chain(all.skip(leading_zeros).take(count)).flat_map(u16::to_be_bytes));
}
