//! The spellings and ranges of integers, floats and decimals.

pub(crate) mod base10000;
pub(crate) mod decimal;
mod digits;
pub(crate) mod float;
pub(crate) mod integer;
mod scaled;
mod word;

pub(crate) use digits::Digits;
pub(crate) use scaled::Scaled;
use word::Word;

/// The powers of ten that fit 128 bits.
const TEN_TO: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// Whether `text` begins with a minus, and what follows its sign.
#[inline]
pub(crate) fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

/// The digits that `text` begins with, and the rest.
#[inline]
pub(crate) fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len()))
}

/// The number that one to eighteen digits, and nothing else, spell.
#[inline(always)]
pub(crate) fn small(digits: &[u8]) -> Option<i64> {
    Word::of(digits).map_or_else(|| longer(digits), Word::number)
}

fn longer(digits: &[u8]) -> Option<i64> {
    let (high, low) = digits.split_last_chunk::<8>().filter(|_| digits.len() <= 18)?;
    Some(small(high)? * 100_000_000 + small(low)?)
}
