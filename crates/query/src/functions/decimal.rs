//! Exact numbers one at a time, and the types that their results get.
//!
//! - A result is exact, with two exceptions: a quotient has the digits that PostgreSQL would give it, and
//!   a product is rounded to the 38 places that a `numeric` holds.
//! - Where those places leave a rounded result fewer than 16 significant digits, it is an error.
//! - A half rounds away from zero.

use std::sync::LazyLock;

use arrow::datatypes::i256;
use num_bigint::{BigInt, Sign};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value};

use crate::error::division_by_zero;

const MAX_DIGITS: u8 = SqlType::MAX_PRECISION;
const MAX_SCALE: u8 = SqlType::NUMERIC_SCALE;

/// A result that might need more than 38 digits keeps its scale, and is checked, if it has at most this
/// many places: that leaves 28 digits before the point. Bare `numeric` is several times slower, and
/// forgets the trailing zeros that a report of money should show.
const CHECKED_SCALE: u8 = 10;

/// PostgreSQL gives a quotient at least this many significant digits.
const QUOTIENT_DIGITS: i32 = 16;

static POWERS: LazyLock<Vec<i256>> =
    LazyLock::new(|| std::iter::successors(Some(i256::ONE), |power| power.checked_mul(10.into())).collect());

/// 10<sup>`exponent`</sup>, up to 76.
pub fn ten_to(exponent: u8) -> i256 {
    POWERS[usize::from(exponent)]
}

/// The most digits that a value of an exact type has before and after the point.
#[derive(Clone, Copy)]
pub struct Shape {
    pub whole: u8,
    pub scale: u8,
}

impl Shape {
    pub fn of(sql_type: SqlType) -> Option<Self> {
        let whole = match sql_type {
            SqlType::SmallInt => 5,
            SqlType::Integer => 10,
            SqlType::BigInt => 19,
            SqlType::Decimal { precision, scale } => precision - scale,
            SqlType::Numeric => MAX_DIGITS,
            _ => return None,
        };
        Some(Self { whole, scale: sql_type.scale() })
    }

    pub fn digits(self) -> u8 {
        self.whole + self.scale
    }

    /// The shape that holds the values of both.
    pub fn union(self, other: Self) -> Self {
        Self { whole: self.whole.max(other.whole), scale: self.scale.max(other.scale) }
    }

    /// The narrowest type that is sure to hold this shape.
    pub fn sure_type(self) -> SqlType {
        match self.digits() {
            digits @ ..=MAX_DIGITS => SqlType::Decimal { precision: digits.max(1), scale: self.scale },
            _ => SqlType::Numeric,
        }
    }

    /// The type of a computed result of at most this shape. See [`CHECKED_SCALE`].
    pub fn result_type(self) -> SqlType {
        match self.sure_type() {
            SqlType::Numeric if self.scale <= CHECKED_SCALE => {
                SqlType::Decimal { precision: MAX_DIGITS, scale: self.scale }
            }
            sure => sure,
        }
    }
}

/// `digits` × 10<sup>-`scale`</sup>.
#[derive(Clone, Copy)]
pub struct Exact {
    pub digits: i256,
    pub scale: u8,
    /// Whether the scale is only that of the type `numeric`, and not one that the value was given.
    padded: bool,
}

/// Which way a cut-off digit moves the last one kept.
#[derive(Clone, Copy)]
pub enum Rounding {
    Nearest,
    TowardZero,
    Up,
    Down,
}

impl Exact {
    pub fn new(digits: i256, scale: u8) -> Self {
        Self { digits, scale, padded: false }
    }

    /// The value of an integer or decimal type.
    pub fn of(value: &Value<'_>, sql_type: SqlType) -> Self {
        let digits = match value {
            Value::Int(value) => (*value).into(),
            Value::Decimal(digits) => i256::from_i128(*digits),
            Value::Numeric(digits) => *digits,
            _ => i256::ZERO,
        };
        Self { digits, scale: sql_type.scale(), padded: sql_type == SqlType::Numeric }
    }

    /// As a value of an integer or decimal type, rounded to its scale.
    pub fn value(self, sql_type: SqlType) -> Result<Value<'static>> {
        let digits = self.at_scale(sql_type.scale())?;
        let shape = Shape::of(sql_type).ok_or_else(|| SqlError::internal(format!("{sql_type} is not exact")))?;
        let value = match sql_type {
            _ if digits.wrapping_abs() >= ten_to(shape.digits()) => None,
            SqlType::Numeric => Some(Value::Numeric(digits)),
            SqlType::Decimal { .. } => Some(Value::Decimal(digits.as_i128())),
            _ => small(digits).and_then(|small| sql_type.assign(SqlType::BigInt, Value::Int(small))?.ok()),
        };
        value.ok_or_else(|| out_of_range(sql_type))
    }

    fn at_scale(self, scale: u8) -> Result<i256> {
        match scale.checked_sub(self.scale) {
            Some(0) => Ok(self.digits),
            Some(more) => checked_product(self.digits, ten_to(more)).ok_or_else(|| out_of_range(SqlType::Numeric)),
            None => Ok(divide(self.digits, ten_to(self.scale - scale), Rounding::Nearest)),
        }
    }

    /// Applies `operation` to the digits of both at one scale.
    pub fn aligned(self, other: Self, operation: fn(i256, i256) -> i256) -> Result<Self> {
        let scale = self.scale.max(other.scale);
        Ok(Self::new(operation(self.at_scale(scale)?, other.at_scale(scale)?), scale))
    }

    pub fn multiply(self, other: Self) -> Result<Self> {
        let scale = self.scale + other.scale;
        let excess = scale.saturating_sub(MAX_SCALE);
        Self::ratio("product", [self.digits, other.digits], ten_to(excess), scale - excess)
    }

    pub fn divide(self, divisor: Self) -> Result<Self> {
        let (dividend, divisor) = (self.trimmed(), divisor.nonzero()?.trimmed());
        let ((weight, first), (divisor_weight, divisor_first)) = (dividend.leading_group(), divisor.leading_group());
        let quotient_weight = weight - divisor_weight - i32::from(first <= divisor_first);
        let least = dividend.scale.max(divisor.scale);
        let scale = (QUOTIENT_DIGITS - 4 * quotient_weight).clamp(least.into(), MAX_SCALE.into()) as u8;
        let shift = ten_to(scale - dividend.scale + divisor.scale);
        Self::ratio("quotient or average", [dividend.digits, shift], divisor.digits, scale)
    }

    /// The number whose digits are `left` × `right` ÷ `divisor`, unless the last place cuts it too short.
    fn ratio(name: &str, [left, right]: [i256; 2], divisor: i256, scale: u8) -> Result<Self> {
        let digits = multiply_divide(left, right, divisor)?;
        let is_short = scale == MAX_SCALE && digits.wrapping_abs() < ten_to(QUOTIENT_DIGITS as u8 - 1);
        // The two sides differ by less than the divisor, so wrapping cannot make them equal.
        if is_short && digits.wrapping_mul(divisor) != left.wrapping_mul(right) {
            return Err(too_small(name));
        }
        Ok(Self::new(digits, scale))
    }

    pub fn remainder(self, divisor: Self) -> Result<Self> {
        self.aligned(divisor.nonzero()?, i256::wrapping_rem)
    }

    /// The quotient without its fraction.
    pub fn whole_quotient(self, divisor: Self) -> Result<Self> {
        Ok(Self::new(self.aligned(divisor.nonzero()?, i256::wrapping_div)?.digits, 0))
    }

    /// Keeps `places` digits after the point; fewer than none clear digits before it.
    pub fn round(self, places: i64, rounding: Rounding) -> Self {
        match i64::from(self.scale) - places {
            ..=0 => self,
            cut @ 1..=76 => {
                let unit = ten_to(cut as u8);
                Self::new(divide(self.digits, unit, rounding).wrapping_mul(unit), self.scale)
            }
            _ => Self::new(i256::ZERO, 0),
        }
    }

    fn nonzero(self) -> Result<Self> {
        if self.digits == i256::ZERO { Err(division_by_zero()) } else { Ok(self) }
    }

    /// Without the zeros that only the type added.
    fn trimmed(mut self) -> Self {
        if self.padded {
            for step in [32, 16, 8, 4, 2, 1] {
                let is_even_enough = self.digits.to_parts().0.trailing_zeros() >= step.into();
                if step <= self.scale && is_even_enough && self.digits.wrapping_rem(ten_to(step)) == i256::ZERO {
                    self = Self::new(self.digits.wrapping_div(ten_to(step)), self.scale - step);
                }
            }
        }
        self
    }

    /// The place and the value of the first digit in base 10,000, from which PostgreSQL estimates a quotient.
    fn leading_group(self) -> (i32, i256) {
        let magnitude = self.digits.wrapping_abs();
        let top = match small(magnitude) {
            Some(magnitude) => magnitude.checked_ilog10().map(|top| top as usize),
            None => POWERS.partition_point(|power| *power <= magnitude).checked_sub(1),
        };
        let Some(top) = top else {
            return (0, i256::ZERO);
        };
        let weight = (top as i32 - i32::from(self.scale)).div_euclid(4);
        let first = match i32::from(self.scale) + 4 * weight {
            below @ 0.. => divide(magnitude, ten_to(below as u8), Rounding::TowardZero),
            missing => magnitude.wrapping_mul(ten_to(-missing as u8)),
        };
        (weight, first)
    }
}

#[inline]
fn small(value: i256) -> Option<i64> {
    value.to_i128()?.try_into().ok()
}

/// Arrow's own check is slow, and two factors of 128 bits need none.
#[inline]
fn checked_product(left: i256, right: i256) -> Option<i256> {
    if left.to_i128().and(right.to_i128()).is_some() { Some(left.wrapping_mul(right)) } else { left.checked_mul(right) }
}

#[inline]
fn divide(dividend: i256, divisor: i256, rounding: Rounding) -> i256 {
    let quotient = match (dividend.to_i128(), divisor.to_i128()) {
        _ if let Some((dividend, divisor @ 1..)) = small(dividend).zip(small(divisor)) => (dividend / divisor).into(),
        (Some(dividend), Some(divisor)) if divisor > 0 => i256::from_i128(dividend / divisor),
        _ => dividend.wrapping_div(divisor),
    };
    let rest = dividend.wrapping_sub(quotient.wrapping_mul(divisor)).wrapping_abs();
    let negative = dividend.is_negative() != divisor.is_negative();
    let away = rest != i256::ZERO
        && match rounding {
            Rounding::Nearest => rest >= divisor.wrapping_abs().wrapping_sub(rest),
            Rounding::TowardZero => false,
            Rounding::Up => !negative,
            Rounding::Down => negative,
        };
    match (away, negative) {
        (false, _) => quotient,
        (true, false) => quotient.wrapping_add(i256::ONE),
        (true, true) => quotient.wrapping_sub(i256::ONE),
    }
}

/// `left` × `right` ÷ `divisor`, rounded. The product alone may pass 256 bits.
fn multiply_divide(left: i256, right: i256, divisor: i256) -> Result<i256> {
    if let Some(product) = checked_product(left, right) {
        return Ok(divide(product, divisor, Rounding::Nearest));
    }
    let magnitude = |value: i256| BigInt::from_bytes_le(Sign::Plus, &value.wrapping_abs().to_le_bytes());
    let quotient: BigInt = (magnitude(left) * magnitude(right) + (magnitude(divisor) >> 1)) / magnitude(divisor);
    if quotient.bits() > 255 {
        return Err(out_of_range(SqlType::Numeric));
    }
    let mut bytes = [0; 32];
    bytes.iter_mut().zip(quotient.to_bytes_le().1).for_each(|(byte, value)| *byte = value);
    let negative = left.is_negative() ^ right.is_negative() ^ divisor.is_negative();
    Ok(if negative { i256::from_le_bytes(bytes).wrapping_neg() } else { i256::from_le_bytes(bytes) })
}

#[cold]
fn too_small(name: &str) -> SqlError {
    SqlState::NUMERIC_VALUE_OUT_OF_RANGE
        .error(format!("{name} is too small for numeric to keep {QUOTIENT_DIGITS} significant digits"))
        .with_detail(format!("A numeric has {MAX_SCALE} digits after the point, and this result needs more."))
        .with_hint("Cast an operand to double precision.")
}

#[cold]
pub fn out_of_range(sql_type: SqlType) -> SqlError {
    let state = SqlState::NUMERIC_VALUE_OUT_OF_RANGE;
    match (sql_type, Shape::of(sql_type)) {
        (SqlType::Decimal { .. } | SqlType::Numeric, Some(shape)) => state
            .error("value overflows numeric format")
            .with_detail(format!("The result is a {sql_type}, which holds {} digits before the point.", shape.whole)),
        (_, Some(_)) => state.error(format!("{sql_type} out of range")),
        (_, None) => state.error("value out of range: overflow"),
    }
}
