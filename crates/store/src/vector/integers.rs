//! Values of any type that is held as an integer, as a base and a code for each, with bounds.
//!
//! The bounds hold for every slot, those of NULLs too, so arithmetic can prove from them alone that nothing
//! overflows. They need not be reached.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, PrimitiveArray};
use arrow::buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Int16Type, Int32Type, Int64Type, Time64MicrosecondType,
    TimeUnit::Microsecond, TimestampMicrosecondType,
};
use tricklehouse_types::Value;

use super::codes::Codes;
use super::simd::{map, vectorized};
use crate::{Error, Result, each_width};

/// The most digits that always fit 64 bits.
const SURE_DIGITS: u8 = 18;

#[derive(Clone)]
pub struct Integers {
    pub data_type: DataType,
    /// A value is this plus its code, wrapping.
    pub base: i64,
    pub codes: Codes,
    pub least: i64,
    pub greatest: i64,
    pub nulls: Option<NullBuffer>,
}

impl Integers {
    /// Whether some values of this type can be held so.
    pub fn may_hold(data_type: &DataType) -> bool {
        use DataType::*;
        matches!(
            data_type,
            Boolean | Int16 | Int32 | Int64 | Date32 | Time64(Microsecond) | Timestamp(Microsecond, _) | Decimal128(..)
        )
    }

    /// Whether all can.
    pub fn always_holds(data_type: &DataType) -> bool {
        Self::may_hold(data_type) && !matches!(data_type, DataType::Decimal128(digits, _) if *digits > SURE_DIGITS)
    }

    pub fn of(array: &ArrayRef) -> Option<Self> {
        let values = match array.data_type() {
            DataType::Boolean => array.as_boolean().values().iter().map(i64::from).collect(),
            DataType::Int16 => map(array.as_primitive::<Int16Type>().values(), i64::from).into(),
            DataType::Int32 => map(array.as_primitive::<Int32Type>().values(), i64::from).into(),
            DataType::Date32 => map(array.as_primitive::<Date32Type>().values(), i64::from).into(),
            DataType::Int64 => array.as_primitive::<Int64Type>().values().clone(),
            DataType::Time64(_) => array.as_primitive_opt::<Time64MicrosecondType>()?.values().clone(),
            DataType::Timestamp(..) => array.as_primitive_opt::<TimestampMicrosecondType>()?.values().clone(),
            DataType::Decimal128(..) => {
                let decimals = array.as_primitive::<Decimal128Type>();
                let fits = |digits: i128| i128::from(digits as i64) == digits;
                let all_fit = decimals.values().iter().fold(true, |all, digits| all & fits(*digits));
                if !all_fit && !decimals.iter().flatten().all(fits) {
                    return None;
                }
                map(decimals.values(), |digits| digits as i64).into()
            }
            _ => return None,
        };
        Some(Self::new(array.data_type().clone(), values, array.nulls().cloned()))
    }

    /// With the tightest bounds.
    pub fn new(data_type: DataType, mut values: ScalarBuffer<i64>, nulls: Option<NullBuffer>) -> Self {
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        if let Some(valid) = &nulls {
            let filler = valid.valid_indices().next().map_or(0, |row| values[row]);
            let mut filled = values.to_vec();
            (!valid.inner()).set_indices().for_each(|row| filled[row] = filler);
            values = filled.into();
        }
        let (least, greatest) = vectorized(
            #[inline(always)]
            || {
                let first = values.first().copied().unwrap_or(0);
                let (mut least, mut greatest) = (first, first);
                for value in &values[..] {
                    (least, greatest) = (least.min(*value), greatest.max(*value));
                }
                (least, greatest)
            },
        );
        Self { data_type, base: 0, codes: Codes::Wide(values), least, greatest, nulls }
    }

    /// In the least width that its bounds allow, and with the least value for a base.
    pub fn narrowed(self) -> Self {
        let shift = self.base.wrapping_sub(self.least);
        let codes = each_width!(&self.codes, codes => {
            Codes::narrowest(codes, self.span(), |code| shift.wrapping_add(code.into()))
        });
        Self { base: self.least, codes, ..self }
    }

    /// The greatest value less the least.
    pub fn span(&self) -> u64 {
        self.greatest.abs_diff(self.least)
    }

    pub fn rows(&self) -> usize {
        self.codes.rows()
    }

    pub(super) fn bytes(&self) -> usize {
        self.codes.bytes() + self.nulls.as_ref().map_or(0, |nulls| nulls.buffer().len())
    }

    pub fn values(&self) -> ScalarBuffer<i64> {
        self.codes.widened(self.base)
    }

    pub(super) fn value(&self, row: usize) -> Value<'static> {
        let value = self.base.wrapping_add(self.codes.get(row));
        match self.data_type {
            _ if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) => Value::Null,
            DataType::Decimal128(..) => Value::Decimal(value.into()),
            DataType::Boolean => Value::Boolean(value != 0),
            _ => Value::Int(value),
        }
    }

    pub fn take(&self, rows: &Codes) -> Self {
        let pick = |valid: &NullBuffer| each_width!(rows, rows => BooleanBuffer::collect_bool(rows.len(), |at| valid.is_valid(rows[at] as usize)));
        self.with(self.codes.take(rows), self.nulls.as_ref().map(|valid| pick(valid).into()))
    }

    pub fn slice(&self, first: usize, rows: usize) -> Self {
        self.with(self.codes.slice(first, rows), self.nulls.as_ref().map(|nulls| nulls.slice(first, rows)))
    }

    fn with(&self, codes: Codes, nulls: Option<NullBuffer>) -> Self {
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        Self { data_type: self.data_type.clone(), codes, nulls, ..*self }
    }

    pub fn to_arrow(&self) -> Result<ArrayRef> {
        Ok(match self.data_type {
            DataType::Boolean => {
                let values = self.values();
                let bits = BooleanBuffer::collect_bool(values.len(), |row| values[row] != 0);
                Arc::new(BooleanArray::new(bits, self.nulls.clone()))
            }
            DataType::Int16 => self.primitive::<Int16Type>(|value| value as i16),
            DataType::Int32 => self.primitive::<Int32Type>(|value| value as i32),
            DataType::Date32 => self.primitive::<Date32Type>(|value| value as i32),
            DataType::Int64 => self.primitive::<Int64Type>(|value| value),
            DataType::Time64(_) => self.primitive::<Time64MicrosecondType>(|value| value),
            DataType::Timestamp(..) => self.primitive::<TimestampMicrosecondType>(|value| value),
            DataType::Decimal128(..) => self.primitive::<Decimal128Type>(i128::from),
            _ => return Err(Error::internal(format!("{} is not held as integers", self.data_type))),
        })
    }

    fn primitive<T: ArrowPrimitiveType>(&self, native: impl Fn(i64) -> T::Native) -> ArrayRef {
        let base = self.base;
        let values = each_width!(&self.codes, codes => map(codes, |code| native(base.wrapping_add(code.into()))));
        Arc::new(PrimitiveArray::<T>::new(values.into(), self.nulls.clone()).with_data_type(self.data_type.clone()))
    }
}
