//! Reads the many Arrow types of a file as the few SQL types that hold them without loss.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, ListArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Decimal128Type, Decimal256Type, IntervalMonthDayNano, TimeUnit};
use arrow::error::ArrowError;
use tricklehouse_types::{ArrayBuilder, ColumnBuilder, ColumnReader, Result, SqlError, SqlState, SqlType, Value};

use super::exact;

/// How to read one of the file's columns.
#[derive(Clone, Copy)]
pub(super) struct Decoding {
    /// For a column of lists, the type of their elements.
    sql_type: SqlType,
    cells: Cells,
    is_list: bool,
}

#[derive(Clone, Copy)]
enum Cells {
    /// Values of the SQL type.
    Values,
    /// Counts of so many nanoseconds. They are scaled here, because Arrow's casts drop the remainder.
    Ticks(i64),
    /// Decimals of a scale that no SQL type has, as text.
    Spelled,
}

impl Decoding {
    /// `None` for nested types other than a flat list, and for Parquet's INTERVAL, whose months the library drops.
    pub fn of(stored: &DataType) -> Option<Self> {
        use DataType::*;
        if let List(element) = stored {
            return Self::of(element.data_type())
                .filter(|inner| !inner.is_list)
                .map(|inner| Self { is_list: true, ..inner });
        }
        let ticks = |unit: &TimeUnit| {
            Cells::Ticks(match unit {
                TimeUnit::Second => 1_000_000_000,
                TimeUnit::Millisecond => 1_000_000,
                TimeUnit::Microsecond => 1000,
                TimeUnit::Nanosecond => 1,
            })
        };
        let (sql_type, cells) = match stored {
            Boolean => (SqlType::Boolean, Cells::Values),
            Int8 | Int16 | UInt8 => (SqlType::SmallInt, Cells::Values),
            Int32 | UInt16 => (SqlType::Integer, Cells::Values),
            Int64 | UInt32 => (SqlType::BigInt, Cells::Values),
            UInt64 => (SqlType::Decimal { precision: 20, scale: 0 }, Cells::Values),
            Float16 | Float32 => (SqlType::Real, Cells::Values),
            Float64 => (SqlType::Double, Cells::Values),
            Decimal32(precision, scale @ 0..)
            | Decimal64(precision, scale @ 0..)
            | Decimal128(precision, scale @ 0..) => {
                (SqlType::Decimal { precision: *precision, scale: scale.unsigned_abs() }, Cells::Values)
            }
            _ if *stored == SqlType::Numeric.arrow() => (SqlType::Numeric, Cells::Values),
            Decimal256(..) => (SqlType::Numeric, Cells::Spelled),
            Utf8View | Null => (SqlType::Text, Cells::Values),
            BinaryView | FixedSizeBinary(_) => (SqlType::Bytea, Cells::Values),
            Date32 => (SqlType::Date, Cells::Values),
            Date64 => (SqlType::Timestamp, ticks(&TimeUnit::Millisecond)),
            Timestamp(unit, None) => (SqlType::Timestamp, ticks(unit)),
            Timestamp(unit, Some(_)) => (SqlType::TimestampTz, ticks(unit)),
            Time32(unit) | Time64(unit) => (SqlType::Time, ticks(unit)),
            Duration(unit) => (SqlType::Interval, ticks(unit)),
            _ => return None,
        };
        Some(Self { sql_type, cells, is_list: false })
    }

    /// The type that holds all of the column's values.
    pub fn natural_type(self) -> Option<SqlType> {
        if self.is_list { self.sql_type.array() } else { Some(self.sql_type) }
    }

    /// Whether some of the column's values are values of type `to`.
    pub fn fits(self, to: SqlType) -> bool {
        if self.is_list { to.element() } else { Some(to) }.is_some_and(|to| exact::is_convertible(self.sql_type, to))
    }

    pub fn decode(self, stored: &ArrayRef) -> Result<Decoded, ArrowError> {
        let lists = stored.as_list_opt().cloned();
        let stored = lists.as_ref().map_or(stored, ListArray::values);
        let cast = |array: &ArrayRef, to: &DataType| {
            cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
        };
        let array = match (self.cells, stored.data_type()) {
            (Cells::Values, _) => cast(stored, &self.sql_type.arrow())?,
            (Cells::Ticks(_), DataType::Time32(_)) => cast(stored, &DataType::Int32)?,
            (Cells::Ticks(_), _) => cast(stored, &DataType::Int64)?,
            (Cells::Spelled, _) => cast(stored, &DataType::Utf8View)?,
        };
        match array.data_type() {
            DataType::Decimal128(digits, _) => {
                array.as_primitive::<Decimal128Type>().validate_decimal_precision(*digits)?
            }
            DataType::Decimal256(digits, _) => {
                array.as_primitive::<Decimal256Type>().validate_decimal_precision(*digits)?
            }
            _ => {}
        }
        Ok(Decoded { array, lists, sql_type: self.sql_type, cells: self.cells })
    }
}

/// Some rows of one of the file's columns.
pub(super) struct Decoded {
    /// The cells, or the elements of all of `lists`.
    array: ArrayRef,
    lists: Option<ListArray>,
    sql_type: SqlType,
    cells: Cells,
}

impl Decoded {
    pub fn rows(&self) -> usize {
        self.lists.as_ref().map_or(self.array.len(), Array::len)
    }

    /// About how much memory `rows` take, besides a cell for each.
    pub fn bytes(&self, rows: Range<usize>) -> usize {
        let offset = |row: usize| self.lists.as_ref().map_or(row, |lists| lists.offsets()[row] as usize);
        let cells = offset(rows.start)..offset(rows.end);
        let elements = if self.lists.is_some() { cells.len() * size_of::<u64>() } else { 0 };
        let text = self.array.as_string_view_opt().map(|text| text.views());
        let views = text.or_else(|| self.array.as_binary_view_opt().map(|bytes| bytes.views()));
        elements + views.map_or(0, |views| views[cells].iter().map(|view| *view as u32 as usize).sum())
    }

    /// Appends `rows` to a column of type `to`. An error comes with its row.
    pub fn push(&self, rows: Range<usize>, to: SqlType, column: &mut ColumnBuilder) -> Result<(), (usize, SqlError)> {
        let cells = ColumnReader::new(&self.array).map_err(|error| (rows.start, error))?;
        let is_text = self.sql_type == SqlType::Text && matches!(to, SqlType::Varchar(_));
        let is_alike =
            matches!(self.cells, Cells::Values | Cells::Ticks(1000)) && (is_text || self.sql_type.widens_to(to));
        if self.lists.is_none() && is_alike && column.push_plain(&cells, rows.clone()) {
            return Ok(());
        }
        rows.into_iter().try_for_each(|row| {
            self.value(&cells, row, to).and_then(|value| column.push(&value)).map_err(|error| (row, error))
        })
    }

    /// The value in `row`, as exactly a value of type `to`. `cells` reads `array`.
    #[inline]
    fn value<'a>(&self, cells: &ColumnReader<'a>, row: usize, to: SqlType) -> Result<Value<'a>> {
        let cell = |at, to| exact::convert(self.check(cells.get(at))?, self.sql_type, to);
        let Some(lists) = &self.lists else { return cell(row, to) };
        let Some(element) = to.element().filter(|_| lists.is_valid(row)) else { return Ok(Value::Null) };
        let mut array = ArrayBuilder::new(element);
        for at in lists.offsets()[row]..lists.offsets()[row + 1] {
            array.push(&cell(at as usize, element)?);
        }
        array.finish_flat()
    }

    /// A cell of `array` as a value of `sql_type`, if it is within that type's range and precision.
    #[inline]
    fn check<'a>(&self, cell: Value<'a>) -> Result<Value<'a>> {
        match (self.cells, cell) {
            (Cells::Values | Cells::Ticks(1000), Value::Int(count)) if self.sql_type.is_infinite(count) => {
                Ok(Value::Int(count))
            }
            (Cells::Ticks(tick), Value::Int(count)) => self.at_nanoseconds(i128::from(count) * i128::from(tick)),
            (Cells::Spelled, Value::Text(text)) => self.sql_type.parse_text(&text).map(Value::into_owned),
            (_, Value::Int(days)) if self.sql_type == SqlType::Date => self.sql_type.moment(days.into()),
            (_, cell) => Ok(cell),
        }
    }

    fn at_nanoseconds(&self, nanoseconds: i128) -> Result<Value<'static>> {
        let refuse = |message: &str| SqlState::DATETIME_FIELD_OVERFLOW.error(message);
        if nanoseconds % 1000 != 0 {
            return Err(refuse("the value is finer than a microsecond").with_hint("Round it when you write the file."));
        }
        if self.sql_type != SqlType::Interval {
            return self.sql_type.moment(nanoseconds / 1000);
        }
        let nanoseconds = nanoseconds.try_into().map_err(|_| refuse("interval out of range"))?;
        Ok(Value::Interval(IntervalMonthDayNano { months: 0, days: 0, nanoseconds }))
    }
}
