//! Reads up to eight digits at once, as one machine word. Unlike a loop, it takes no guess at their number.

/// Each byte is 1.
const ONES: u64 = u64::MAX / 255;

/// Up to eight bytes of text, the first in the lowest place.
#[derive(Clone, Copy)]
pub(super) struct Word {
    bytes: u64,
    length: usize,
}

impl Word {
    #[inline(always)]
    pub fn of(text: &[u8]) -> Option<Self> {
        let length = text.len();
        let half = |half: &[u8; 4]| u64::from(u32::from_le_bytes(*half));
        let placed = |at: usize| u64::from(text[at]) << (8 * at);
        // The pieces may overlap.
        let bytes = match length {
            4..=8 => half(text.first_chunk()?) | half(text.last_chunk()?) << (8 * (length - 4)),
            1..4 => placed(0) | placed(length / 2) | placed(length - 1),
            _ => return None,
        };
        Some(Self { bytes, length })
    }

    /// Without its first decimal point, and how many bytes followed that.
    #[inline(always)]
    pub fn without_point(self) -> (Self, usize) {
        let others = self.bytes ^ (ONES * u64::from(b'.'));
        let points = others.wrapping_sub(ONES) & !others & (ONES * 0x80);
        if points == 0 {
            return (self, 0);
        }
        let at = points.trailing_zeros() as usize / 8;
        let before = (1 << (8 * at)) - 1;
        (Self { bytes: self.bytes & before | self.bytes >> 8 & !before, length: self.length - 1 }, self.length - 1 - at)
    }

    /// `None` unless it is one or more digits, and nothing else.
    #[inline(always)]
    pub fn number(self) -> Option<i64> {
        let digits = (self.bytes ^ (ONES * u64::from(b'0'))).checked_shl(64 - 8 * self.length as u32)?;
        if (digits.wrapping_add(ONES * (0x7f - 9)) | digits) & (ONES * 0x80) != 0 {
            return None;
        }
        let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
        Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as i64)
    }
}
