//! The assignment cast of one value within its family of types. Casts between families are the planner's.

use std::borrow::Cow;

use arrow::datatypes::i256;

use crate::number::{Scaled, float, integer};
use crate::time::MICROS_PER_DAY;
use crate::{Result, SqlError, SqlType, Value, string};

impl SqlType {
    /// `value`, of type `from`, as a column of this type stores it; `None` for a pair of types from
    /// different families, whatever the value.
    #[inline]
    pub fn assign<'a>(self, from: SqlType, value: Value<'a>) -> Option<Result<Value<'a>>> {
        use SqlType::*;
        let related = match from {
            SmallInt | Integer | BigInt => self.is_number(),
            Decimal { .. } | Numeric => matches!(self, Decimal { .. } | Numeric),
            Real | Double => matches!(self, Real | Double),
            Text | Varchar(_) | Char(_) => matches!(self, Text | Varchar(_) | Char(_)),
            Date => matches!(self, Date | Timestamp | TimestampTz),
            Timestamp | TimestampTz => matches!(self, Timestamp | TimestampTz),
            Boolean | Bytea | Time | Interval | Uuid | Json | Jsonb | Array(_) | Oid | Letter | Reg(_) => self == from,
        };
        related.then(|| if value.is_null() || from.widens_to(self) { Ok(value) } else { self.convert(from, value) })
    }

    /// The number `digits` × 10<sup>-`scale`</sup> as a value of this decimal type: rounded to a
    /// [`SqlType::Decimal`], exact as a [`SqlType::Numeric`].
    fn rescale(self, digits: i256, scale: u8) -> Result<Value<'static>> {
        let scaled = Scaled::rescale(digits, scale, self.scale());
        match self {
            Self::Decimal { precision, scale } => scaled.rounded(precision, scale).map(Value::Decimal),
            _ => scaled.exact().map(Value::Numeric),
        }
    }

    #[inline]
    fn convert(self, from: SqlType, value: Value<'_>) -> Result<Value<'_>> {
        use SqlType::*;
        match (self, value) {
            (SmallInt | Integer | BigInt, Value::Int(value)) => integer::narrow(self, value).map(Value::Int),
            (Real, Value::Int(value)) => Ok(Value::Float((value as f32).into())),
            (Double, Value::Int(value)) => Ok(Value::Float(value as f64)),
            (Real, Value::Float(value)) => float::narrow(value).map(Value::Float),
            (Decimal { .. } | Numeric, Value::Int(value)) => self.rescale(value.into(), 0),
            (_, Value::Decimal(digits)) => self.rescale(i256::from_i128(digits), from.scale()),
            (_, Value::Numeric(digits)) => self.rescale(digits, from.scale()),
            (_, Value::Text(Cow::Borrowed(text))) => string::fit(self, text).map(Value::from),
            (_, Value::Text(Cow::Owned(mut text))) => {
                text.truncate(string::fit(self, &text)?.len());
                Ok(text.into())
            }
            (_, Value::Int(count)) if from.is_infinite(count) => Ok(Value::Int(self.infinity(count < 0))),
            (_, Value::Int(days)) if from == Date => self.moment(i128::from(days) * i128::from(MICROS_PER_DAY)),
            // In UTC a local time and an instant are the same number. The planner casts for other zones.
            (Timestamp | TimestampTz, value @ Value::Int(_)) => Ok(value),
            (_, value) => Err(SqlError::internal(format!("{value:?} is not a value of type {from}"))),
        }
    }
}
