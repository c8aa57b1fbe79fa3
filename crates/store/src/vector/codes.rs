//! Small numbers in as few bytes as hold them: a dictionary's codes, rows' positions, or values less a base.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, UInt8Array, UInt16Array, UInt32Array};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::ArrowNativeType;

use super::simd::map;

#[derive(Clone)]
pub enum Codes {
    U8(ScalarBuffer<u8>),
    U16(ScalarBuffer<u16>),
    U32(ScalarBuffer<u32>),
    Wide(ScalarBuffer<i64>),
}

/// `$body`, compiled once for each width, with `$codes` as a slice of numbers that are `Into<i64>`.
#[macro_export]
macro_rules! each_width {
    ($of:expr, $codes:ident => $body:expr) => {
        match $of {
            $crate::Codes::U8($codes) => $body,
            $crate::Codes::U16($codes) => $body,
            $crate::Codes::U32($codes) => $body,
            #[allow(clippy::useless_conversion, clippy::unnecessary_cast)]
            $crate::Codes::Wide($codes) => $body,
        }
    };
}

macro_rules! from_vec {
    ($($variant:ident: $code:ty),*) => {$(
        impl From<Vec<$code>> for Codes {
            fn from(codes: Vec<$code>) -> Self {
                Self::$variant(codes.into())
            }
        }
    )*};
}

from_vec!(U8: u8, U16: u16, U32: u32, Wide: i64);

impl Codes {
    /// The `code` of each value. None is negative or above `greatest`.
    pub fn narrowest<T: Copy>(values: &[T], greatest: u64, code: impl Fn(T) -> i64) -> Self {
        match greatest {
            ..=0xFF => map(values, |value| code(value) as u8).into(),
            0x100..=0xFFFF => map(values, |value| code(value) as u16).into(),
            0x1_0000..=0xFFFF_FFFF => map(values, |value| code(value) as u32).into(),
            _ => map(values, code).into(),
        }
    }

    pub fn rows(&self) -> usize {
        each_width!(self, codes => codes.len())
    }

    pub fn bytes(&self) -> usize {
        each_width!(self, codes => codes.inner().len())
    }

    pub fn get(&self, row: usize) -> i64 {
        each_width!(self, codes => i64::from(codes[row]))
    }

    /// Each code plus `base`.
    pub fn widened(&self, base: i64) -> ScalarBuffer<i64> {
        match self {
            Self::Wide(codes) if base == 0 => codes.clone(),
            _ => each_width!(self, codes => map(codes, |code| base.wrapping_add(code.into())).into()),
        }
    }

    /// The entry of `table` at each code.
    pub fn look_up<T: Copy>(&self, table: &[T]) -> Vec<T> {
        each_width!(self, codes => codes.iter().map(|code| table[code.as_usize()]).collect())
    }

    #[inline]
    pub fn for_each(&self, mut each: impl FnMut(usize)) {
        each_width!(self, codes => codes.iter().for_each(|code| each(code.as_usize())));
    }

    pub fn take(&self, rows: &Self) -> Self {
        each_width!(self, codes => rows.look_up(codes).into())
    }

    /// The first `rows` codes, after each of `moves` has copied one from its second position to its first.
    pub fn patched(&self, rows: usize, moves: &[(u32, u32)]) -> Self {
        each_width!(self, codes => {
            let mut kept = codes[..rows].to_vec();
            moves.iter().for_each(|(to, from)| kept[*to as usize] = codes[*from as usize]);
            kept.into()
        })
    }

    pub fn slice(&self, first: usize, rows: usize) -> Self {
        match self {
            Self::U8(codes) => Self::U8(codes.slice(first, rows)),
            Self::U16(codes) => Self::U16(codes.slice(first, rows)),
            Self::U32(codes) => Self::U32(codes.slice(first, rows)),
            Self::Wide(codes) => Self::Wide(codes.slice(first, rows)),
        }
    }

    pub fn to_arrow(&self) -> ArrayRef {
        match self.clone() {
            Self::U8(codes) => Arc::new(UInt8Array::new(codes, None)),
            Self::U16(codes) => Arc::new(UInt16Array::new(codes, None)),
            Self::U32(codes) => Arc::new(UInt32Array::new(codes, None)),
            Self::Wide(codes) => Arc::new(Int64Array::new(codes, None)),
        }
    }
}
