//! Brings a number to a column's scale. Text, binary and casts all round, or refuse, here.

use arrow::datatypes::i256;

use super::TEN_TO;
use crate::{Result, SqlError, SqlState, SqlType};

/// A number cut off after some decimal place, and what the cut lost.
pub(crate) struct Scaled {
    negative: bool,
    /// `None` past 256 bits.
    magnitude: Option<i256>,
    lost: Lost,
}

#[derive(Clone, Copy, PartialEq)]
enum Lost {
    Nothing,
    UnderHalf,
    HalfOrMore,
}

impl Scaled {
    /// From decimal digits, of which `point` (perhaps fewer than none, or more than all) are before the point.
    pub(super) fn from_digits(negative: bool, digits: impl Iterator<Item = u8>, point: i64, scale: u8) -> Self {
        let (mut magnitude, mut lost) = (Some(i256::ZERO), Lost::Nothing);
        let mut wanted = point + i64::from(scale);
        // Digits gather in a machine word, and join the wide number 18 at a time.
        let (mut word, mut length) = (0, 0);
        let join = |kept: Option<i256>, word: i64, length| shift(kept?, length)?.checked_add(word.into());
        for digit in digits {
            match (wanted, digit) {
                (1.., _) => (word, length) = (word * 10 + i64::from(digit), length + 1),
                (0, 5..) => lost = Lost::HalfOrMore,
                (_, 1..) if lost == Lost::Nothing => lost = Lost::UnderHalf,
                _ => {}
            }
            if length == 18 {
                (magnitude, word, length) = (join(magnitude, word, length), 0, 0);
            }
            wanted -= 1;
        }
        Self { negative, magnitude: join(magnitude, word, length).and_then(|kept| shift(kept, wanted.max(0))), lost }
    }

    /// From the digits of a number that has `from` decimal places.
    pub(crate) fn rescale(digits: i256, from: u8, to: u8) -> Self {
        let (negative, magnitude) = (digits.is_negative(), digits.wrapping_abs());
        if from <= to {
            return Self { negative, magnitude: shift(magnitude, (to - from).into()), lost: Lost::Nothing };
        }
        let unit = i256::from_i128(TEN_TO[usize::from(from - to)]);
        // Most numbers lose only zeros. Their quotient is found without a division, by the inverse of 5 modulo 2^64.
        const ONE_FIFTH: u64 = 0xcccc_cccc_cccc_cccd;
        let guess =
            ((magnitude.to_parts().0 >> (from - to)) as u64).wrapping_mul(ONE_FIFTH.wrapping_pow((from - to).into()));
        let guess = i256::from_i128(guess.into());
        if guess.wrapping_mul(unit) == magnitude {
            return Self { negative, magnitude: Some(guess), lost: Lost::Nothing };
        }
        let lost = match magnitude.wrapping_rem(unit) {
            i256::ZERO => Lost::Nothing,
            rest if rest < unit.wrapping_sub(rest) => Lost::UnderHalf,
            _ => Lost::HalfOrMore,
        };
        Self { negative, magnitude: Some(magnitude.wrapping_div(unit)), lost }
    }

    /// As a `numeric(precision, scale)`: a half rounds away from zero.
    pub(crate) fn rounded(self, precision: u8, scale: u8) -> Result<i128> {
        let carry = i128::from(self.lost == Lost::HalfOrMore);
        match self.magnitude.and_then(|magnitude| magnitude.to_i128()?.checked_add(carry)) {
            Some(value) if TEN_TO.get(usize::from(precision)).is_some_and(|limit| value < *limit) => {
                Ok(if self.negative { -value } else { value })
            }
            _ => {
                let limit = if precision > scale { format!("10^{}", precision - scale) } else { "1".into() };
                Err(overflow(format!(
                    "A field with precision {precision}, scale {scale} must round to an absolute value less than {limit}."
                )))
            }
        }
    }

    /// As a bare `numeric`, which is never rounded.
    pub(crate) fn exact(self) -> Result<i256> {
        let (before, after) = (SqlType::MAX_PRECISION, SqlType::NUMERIC_SCALE);
        let limit =
            i256::from_i128(TEN_TO[usize::from(before)]).wrapping_mul(i256::from_i128(TEN_TO[usize::from(after)]));
        match self.magnitude {
            Some(value) if value < limit && self.lost == Lost::Nothing => {
                Ok(if self.negative { value.wrapping_neg() } else { value })
            }
            _ => Err(overflow(format!("A numeric holds {before} digits before the point and {after} after it."))),
        }
    }
}

/// `value` × 10<sup>`places`</sup>.
fn shift(mut value: i256, mut places: i64) -> Option<i256> {
    while places > 0 && value != i256::ZERO {
        let step = places.min(TEN_TO.len() as i64 - 1);
        let unit = i256::from_i128(TEN_TO[step as usize]);
        value = if value.to_i128().is_some() { value.wrapping_mul(unit) } else { value.checked_mul(unit)? };
        places -= step;
    }
    Some(value)
}

fn overflow(detail: String) -> SqlError {
    SqlState::NUMERIC_VALUE_OUT_OF_RANGE.error("numeric field overflow").with_detail(detail)
}
