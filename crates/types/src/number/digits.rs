//! A decimal spelled out on the stack, from which both its text and its binary form are written.

use arrow::datatypes::i256;

use super::TEN_TO;
use crate::SqlType;

/// More than the digits of any 256-bit number.
const WIDTH: usize = 80;

/// ASCII digits: `ascii[start..point]` are before the point, and `ascii[point..end]` after it.
pub(crate) struct Digits {
    pub(super) negative: bool,
    ascii: [u8; WIDTH],
    start: usize,
    point: usize,
    end: usize,
}

impl Digits {
    /// A `numeric(p,s)`, with all its places.
    #[inline]
    pub(crate) fn of_decimal(value: i128, scale: u8) -> Self {
        let mut digits = Self::zero(value < 0, scale);
        digits.put(value.unsigned_abs(), WIDTH);
        digits
    }

    /// A bare `numeric`, without trailing zeros.
    pub(crate) fn of_numeric(value: i256) -> Self {
        const PIECE: usize = TEN_TO.len() - 1;
        let unit = i256::from_i128(TEN_TO[PIECE]);
        let mut digits = Self::zero(value.is_negative(), SqlType::NUMERIC_SCALE);
        let (mut rest, mut end) = (value, WIDTH);
        while rest != i256::ZERO {
            let higher = rest.wrapping_div(unit);
            digits.put(rest.wrapping_sub(higher.wrapping_mul(unit)).as_i128().unsigned_abs(), end);
            (rest, end) = (higher, end.saturating_sub(PIECE));
        }
        digits.end -= digits.fraction().iter().rev().take_while(|digit| **digit == b'0').count();
        digits
    }

    fn zero(negative: bool, scale: u8) -> Self {
        let point = WIDTH - usize::from(scale);
        Self { negative, ascii: [b'0'; WIDTH], start: point - 1, point, end: WIDTH }
    }

    #[inline]
    fn put(&mut self, value: u128, end: usize) {
        let mut buffer = itoa::Buffer::new();
        let text = match u64::try_from(value) {
            Ok(narrow) => buffer.format(narrow),
            Err(_) => buffer.format(value),
        };
        self.ascii[end - text.len()..end].copy_from_slice(text.as_bytes());
        self.start = self.start.min(end - text.len());
    }

    pub(super) fn whole(&self) -> &[u8] {
        &self.ascii[self.start..self.point]
    }

    pub(super) fn fraction(&self) -> &[u8] {
        &self.ascii[self.point..self.end]
    }

    #[inline]
    pub(crate) fn format(&self, out: &mut Vec<u8>) {
        if self.negative {
            out.push(b'-');
        }
        out.extend_from_slice(self.whole());
        if !self.fraction().is_empty() {
            out.push(b'.');
            out.extend_from_slice(self.fraction());
        }
    }
}
