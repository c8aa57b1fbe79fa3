//! Moves between Arrow columns and [`Value`]s, one cell at a time.
//!
//! Neither direction checks a range or a length: a value is checked once, when it is parsed or cast.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::NullBuffer;
use arrow::datatypes::*;

use crate::{Result, SqlError, SqlType, Value};

/// Reads the cells of a column that has some [`SqlType`]'s Arrow type.
pub struct ColumnReader<'a> {
    pub(crate) nulls: Option<&'a NullBuffer>,
    pub(crate) cells: Cells<'a>,
}

pub(crate) enum Cells<'a> {
    Boolean(&'a BooleanArray),
    Int16(&'a [i16]),
    Int32(&'a [i32]),
    Int64(&'a [i64]),
    Float32(&'a [f32]),
    Float64(&'a [f64]),
    Decimal(&'a [i128]),
    Numeric(&'a [i256]),
    Interval(&'a [IntervalMonthDayNano]),
    Text(&'a StringViewArray),
    Bytes(&'a BinaryViewArray),
}

impl<'a> ColumnReader<'a> {
    pub fn new(array: &'a dyn Array) -> Result<Self> {
        fn cells<T: ArrowPrimitiveType>(array: &dyn Array) -> &[T::Native] {
            array.as_primitive::<T>().values()
        }
        use TimeUnit::Microsecond;
        let cells = match array.data_type() {
            DataType::Boolean => Cells::Boolean(array.as_boolean()),
            DataType::Int16 => Cells::Int16(cells::<Int16Type>(array)),
            DataType::Int32 => Cells::Int32(cells::<Int32Type>(array)),
            DataType::Date32 => Cells::Int32(cells::<Date32Type>(array)),
            DataType::Int64 => Cells::Int64(cells::<Int64Type>(array)),
            DataType::Time64(Microsecond) => Cells::Int64(cells::<Time64MicrosecondType>(array)),
            DataType::Timestamp(Microsecond, _) => Cells::Int64(cells::<TimestampMicrosecondType>(array)),
            DataType::Float32 => Cells::Float32(cells::<Float32Type>(array)),
            DataType::Float64 => Cells::Float64(cells::<Float64Type>(array)),
            DataType::Decimal128(..) => Cells::Decimal(cells::<Decimal128Type>(array)),
            DataType::Decimal256(..) => Cells::Numeric(cells::<Decimal256Type>(array)),
            DataType::Interval(IntervalUnit::MonthDayNano) => Cells::Interval(cells::<IntervalMonthDayNanoType>(array)),
            DataType::Utf8View => Cells::Text(array.as_string_view()),
            DataType::BinaryView => Cells::Bytes(array.as_binary_view()),
            other => return Err(SqlError::internal(format!("{other} is not the Arrow type of a SQL type"))),
        };
        Ok(Self { nulls: array.nulls(), cells })
    }

    /// A reader for each of `columns`.
    pub fn all(columns: &'a [ArrayRef]) -> Result<Vec<Self>> {
        columns.iter().map(|column| Self::new(column)).collect()
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Value<'a> {
        if self.nulls.is_some_and(|nulls| nulls.is_null(row)) {
            return Value::Null;
        }
        match self.cells {
            Cells::Boolean(cells) => Value::Boolean(cells.value(row)),
            Cells::Int16(cells) => Value::Int(cells[row].into()),
            Cells::Int32(cells) => Value::Int(cells[row].into()),
            Cells::Int64(cells) => Value::Int(cells[row]),
            Cells::Float32(cells) => Value::Float(cells[row].into()),
            Cells::Float64(cells) => Value::Float(cells[row]),
            Cells::Decimal(cells) => Value::Decimal(cells[row]),
            Cells::Numeric(cells) => Value::Numeric(cells[row]),
            Cells::Interval(cells) => Value::Interval(cells[row]),
            Cells::Text(cells) => Value::Text(Cow::Borrowed(cells.value(row))),
            Cells::Bytes(cells) => Value::Bytes(Cow::Borrowed(cells.value(row))),
        }
    }
}

/// Builds a column of one [`SqlType`].
pub struct ColumnBuilder {
    pub(crate) sql_type: SqlType,
    pub(crate) builder: Builder,
}

macro_rules! builders {
    ($($variant:ident($builder:ty): $types:pat, $value:pat => $cell:expr;)*) => {
        pub(crate) enum Builder {
            $($variant($builder),)*
        }

        impl ColumnBuilder {
            pub fn new(sql_type: SqlType, capacity: usize) -> Self {
                let builder = match sql_type {
                    $($types => Builder::$variant(<$builder>::with_capacity(capacity)),)*
                };
                Self { sql_type, builder }
            }

            /// Appends a cell. Fails if it is not the kind of value that the column's type holds.
            #[inline(always)]
            pub fn push(&mut self, value: &Value<'_>) -> Result<()> {
                match (&mut self.builder, value) {
                    $((Builder::$variant(builder), $value) => builder.append_value($cell),)*
                    $((Builder::$variant(builder), Value::Null) => builder.append_null(),)*
                    _ => return Err(mismatch(self.sql_type, value)),
                }
                Ok(())
            }
        }
    };
}

builders! {
    Boolean(BooleanBuilder): SqlType::Boolean, Value::Boolean(cell) => *cell;
    SmallInt(Int16Builder): SqlType::SmallInt, Value::Int(cell) => *cell as i16;
    Integer(Int32Builder): SqlType::Integer, Value::Int(cell) => *cell as i32;
    BigInt(Int64Builder): SqlType::BigInt | SqlType::Oid, Value::Int(cell) => *cell;
    Real(Float32Builder): SqlType::Real, Value::Float(cell) => one_nan(*cell) as f32;
    Double(Float64Builder): SqlType::Double, Value::Float(cell) => one_nan(*cell);
    Decimal(Decimal128Builder): SqlType::Decimal { .. }, Value::Decimal(cell) => *cell;
    Numeric(Decimal256Builder): SqlType::Numeric, Value::Numeric(cell) => *cell;
    Text(StringViewBuilder): SqlType::Text | SqlType::Varchar(_) | SqlType::Char(_) | SqlType::Json | SqlType::Jsonb
        | SqlType::Letter | SqlType::Reg(_), Value::Text(cell) => cell;
    Bytes(BinaryViewBuilder): SqlType::Bytea | SqlType::Uuid | SqlType::Array(_), Value::Bytes(cell) => cell;
    Date(Date32Builder): SqlType::Date, Value::Int(cell) => *cell as i32;
    Time(Time64MicrosecondBuilder): SqlType::Time, Value::Int(cell) => *cell;
    Timestamp(TimestampMicrosecondBuilder): SqlType::Timestamp | SqlType::TimestampTz, Value::Int(cell) => *cell;
    Interval(IntervalMonthDayNanoBuilder): SqlType::Interval, Value::Interval(cell) => *cell;
}

impl ColumnBuilder {
    /// The column so far. The builder is then empty.
    pub fn finish(&mut self) -> ArrayRef {
        let data_type = self.sql_type.arrow();
        match &mut self.builder {
            Builder::Boolean(builder) => Arc::new(builder.finish()),
            Builder::SmallInt(builder) => Arc::new(builder.finish()),
            Builder::Integer(builder) => Arc::new(builder.finish()),
            Builder::BigInt(builder) => Arc::new(builder.finish()),
            Builder::Real(builder) => Arc::new(builder.finish()),
            Builder::Double(builder) => Arc::new(builder.finish()),
            Builder::Decimal(builder) => Arc::new(builder.finish().with_data_type(data_type)),
            Builder::Numeric(builder) => Arc::new(builder.finish().with_data_type(data_type)),
            Builder::Text(builder) => Arc::new(builder.finish()),
            Builder::Bytes(builder) => Arc::new(builder.finish()),
            Builder::Date(builder) => Arc::new(builder.finish()),
            Builder::Time(builder) => Arc::new(builder.finish()),
            Builder::Timestamp(builder) => Arc::new(builder.finish().with_data_type(data_type)),
            Builder::Interval(builder) => Arc::new(builder.finish()),
        }
    }

    /// A column that holds `value` in each of its `rows`.
    pub fn repeat(sql_type: SqlType, value: &Value<'_>, rows: usize) -> Result<ArrayRef> {
        let mut builder = Self::new(sql_type, rows);
        for _ in 0..rows {
            builder.push(value)?;
        }
        Ok(builder.finish())
    }
}

/// A NaN may come with its sign set, as that of `inf - inf` does, and Arrow would then sort it first, not last.
pub fn one_nan(value: f64) -> f64 {
    if value.is_nan() { f64::NAN } else { value }
}

#[cold]
fn mismatch(sql_type: SqlType, value: &Value<'_>) -> SqlError {
    SqlError::internal(format!("{value:?} is not a value of type {sql_type}"))
}
