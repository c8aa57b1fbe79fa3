//! An expression with its SQL type, which Arrow's alone would not tell.

use std::fmt;

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::Expr;
use datafusion::sql::sqlparser::tokenizer::Span;
use tricklehouse_types::{SqlType, Value};

use crate::functions::decimal::Shape;
use crate::functions::kernel::Kernel;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    Scalar(SqlType),
    /// A quoted constant or NULL. It takes the type that its place asks for.
    Untyped,
    /// A parameter that has no type yet, by its index.
    Parameter(usize),
}

#[derive(Clone, Debug)]
pub struct Typed {
    pub expr: Expr,
    pub kind: Kind,
    /// Whether this is a number as it was written, whose value may decide a type.
    pub written: bool,
    /// Where a string constant stands in the statement's text.
    pub span: Option<Span>,
}

impl Kind {
    pub fn scalar(self) -> Option<SqlType> {
        if let Self::Scalar(sql_type) = self { Some(sql_type) } else { None }
    }

    /// The type of its elements, if it is an array.
    pub fn element(self) -> Option<SqlType> {
        self.scalar()?.element()
    }

    /// Intervals count too, for a day equals 24 hours.
    pub fn has_unlike_equals(self) -> bool {
        self.scalar().is_some_and(|of| of == SqlType::Interval || of.has_unlike_equals())
    }

    pub fn is_untyped(self) -> bool {
        matches!(self, Self::Untyped | Self::Parameter(_))
    }

    pub fn arrow(self) -> DataType {
        match self {
            Self::Scalar(sql_type) => sql_type.arrow(),
            Self::Untyped | Self::Parameter(_) => SqlType::Text.arrow(),
        }
    }
}

/// As PostgreSQL's errors name a type: without its length or precision.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Scalar(SqlType::Char(_)) => f.write_str("character"),
            Self::Scalar(vector) if vector.is_vector() => vector.fmt(f),
            Self::Scalar(SqlType::Array(element)) => write!(f, "{}[]", Self::Scalar(element.sql_type())),
            Self::Scalar(sql_type) => unlimited(sql_type).fmt(f),
            Self::Untyped | Self::Parameter(_) => f.write_str("unknown"),
        }
    }
}

/// The type without its length or precision.
pub fn unlimited(sql_type: SqlType) -> SqlType {
    match sql_type {
        SqlType::Decimal { .. } => SqlType::Numeric,
        SqlType::Varchar(_) | SqlType::Char(_) => SqlType::Varchar(None),
        // Elements of char(n) keep their type, which is what drops their trailing blanks.
        SqlType::Array(element) if !sql_type.is_vector() && !matches!(element.sql_type(), SqlType::Char(_)) => {
            unlimited(element.sql_type()).array().unwrap_or(sql_type)
        }
        _ => sql_type,
    }
}

impl Typed {
    pub fn of_kind(expr: Expr, kind: Kind) -> Self {
        Self { expr, kind, written: false, span: None }
    }

    pub fn new(expr: Expr, sql_type: SqlType) -> Self {
        Self::of_kind(expr, Kind::Scalar(sql_type))
    }

    pub fn boolean(expr: Expr) -> Self {
        Self::new(expr, SqlType::Boolean)
    }

    pub fn constant(value: Value<'_>, sql_type: SqlType) -> Self {
        Self::new(Expr::Literal(scalar(value, sql_type), None), sql_type)
    }

    pub fn untyped(text: Option<String>) -> Self {
        Self::of_kind(Expr::Literal(ScalarValue::Utf8View(text), None), Kind::Untyped)
    }

    pub fn call(kernel: Kernel, arguments: Vec<Expr>) -> Self {
        let result = kernel.result;
        Self::new(kernel.call(arguments), result)
    }

    /// Whether this is the keyword NULL.
    pub fn is_null(&self) -> bool {
        self.kind == Kind::Untyped && self.expr.as_literal().is_some_and(ScalarValue::is_null)
    }

    /// The value of an integer that was written as one.
    pub fn written_integer(&self) -> Option<i64> {
        match self.expr.as_literal().filter(|_| self.written)? {
            ScalarValue::Int32(value) => value.map(i64::from),
            ScalarValue::Int64(value) => *value,
            _ => None,
        }
    }

    /// The digits that an exact number can have. The 1 of `1 - discount` has one, not an integer's ten.
    pub fn shape(&self) -> Option<Shape> {
        match self.written_integer() {
            Some(value) => {
                Some(Shape { whole: value.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1, scale: 0 })
            }
            None => Shape::of(self.kind.scalar()?),
        }
    }
}

fn scalar(value: Value<'_>, sql_type: SqlType) -> ScalarValue {
    use SqlType::*;
    let int = if let Value::Int(value) = value { Some(value) } else { None };
    let float = if let Value::Float(value) = value { Some(value) } else { None };
    match (sql_type, value) {
        (SmallInt, _) => ScalarValue::Int16(int.map(|value| value as i16)),
        (Integer, _) => ScalarValue::Int32(int.map(|value| value as i32)),
        (BigInt | Oid, _) => ScalarValue::Int64(int),
        (Real, _) => ScalarValue::Float32(float.map(|value| value as f32)),
        (Double, _) => ScalarValue::Float64(float),
        (Date, _) => ScalarValue::Date32(int.map(|days| days as i32)),
        (Time, _) => ScalarValue::Time64Microsecond(int),
        (Timestamp, _) => ScalarValue::TimestampMicrosecond(int, None),
        (TimestampTz, _) => ScalarValue::TimestampMicrosecond(int, Some("UTC".into())),
        (Decimal { precision, scale }, Value::Decimal(digits)) => {
            ScalarValue::Decimal128(Some(digits), precision, scale as i8)
        }
        (_, Value::Numeric(digits)) => ScalarValue::Decimal256(Some(digits), 76, SqlType::NUMERIC_SCALE as i8),
        (_, Value::Boolean(value)) => ScalarValue::Boolean(Some(value)),
        (_, Value::Interval(value)) => ScalarValue::IntervalMonthDayNano(Some(value)),
        (_, Value::Text(text)) => ScalarValue::Utf8View(Some(text.into_owned())),
        (_, Value::Bytes(bytes)) => ScalarValue::BinaryView(Some(bytes.into_owned())),
        _ => ScalarValue::try_new_null(&sql_type.arrow()).unwrap_or(ScalarValue::Null),
    }
}
