//! One value, as it is held. Its [`SqlType`](crate::SqlType) gives it a meaning.

use std::borrow::Cow;

use arrow::datatypes::{IntervalMonthDayNano, i256};

/// A parameter, or one cell of a column.
#[derive(Clone, PartialEq, Debug)]
pub enum Value<'a> {
    Null,
    Boolean(bool),
    /// An integer; a date in days since 1970; a time or a timestamp in microseconds. The ends of a date's
    /// or a timestamp's integer type are [infinite](crate::SqlType::infinity).
    Int(i64),
    /// `real` and `double precision`.
    Float(f64),
    /// The digits of a `numeric(p,s)`: 1.50 at scale 2 is 150.
    Decimal(i128),
    /// The digits of a bare `numeric`, at its fixed scale.
    Numeric(i256),
    Interval(IntervalMonthDayNano),
    /// Also `json` and `jsonb`.
    Text(Cow<'a, str>),
    /// Also a `uuid`, and an array as [`ArrayReader`](crate::ArrayReader) reads it.
    Bytes(Cow<'a, [u8]>),
}

impl Value<'_> {
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The length of its text or bytes, if it has any.
    #[inline]
    pub fn outside_bytes(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            _ => 0,
        }
    }

    /// The same value, owning its text or bytes.
    #[inline(always)]
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Boolean(value) => Value::Boolean(value),
            Self::Int(value) => Value::Int(value),
            Self::Float(value) => Value::Float(value),
            Self::Decimal(value) => Value::Decimal(value),
            Self::Numeric(value) => Value::Numeric(value),
            Self::Interval(value) => Value::Interval(value),
            Self::Text(text) => Value::Text(Cow::Owned(text.into_owned())),
            Self::Bytes(bytes) => Value::Bytes(Cow::Owned(bytes.into_owned())),
        }
    }

    /// The same value, without copying its text or bytes.
    #[inline(always)]
    pub fn borrowed(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::Text(Cow::Borrowed(text)),
            Self::Bytes(bytes) => Value::Bytes(Cow::Borrowed(bytes)),
            other => other.clone(),
        }
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(Cow::Borrowed(text))
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Self::Text(Cow::Owned(text))
    }
}

impl From<i64> for Value<'_> {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
