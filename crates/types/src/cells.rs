//! Parses or copies a column's cells in one loop, which looks at the column's type once.
//!
//! Each cell gets just the value, or the error, that [`SqlType::parse_text`] gives it.

use std::ops::Range;

use arrow::array::PrimitiveBuilder;
use arrow::buffer::NullBuffer;
use arrow::datatypes::ArrowPrimitiveType;

use crate::column::{Builder, Cells};
use crate::number::{decimal, integer};
use crate::time::instant;
use crate::{ColumnBuilder, ColumnReader, Result, SqlType, Value, string, utf8};

/// UTF-8 without a NUL, so that no part of it needs that check again.
#[derive(Clone, Copy)]
pub struct CheckedText<'a>(&'a str);

impl<'a> CheckedText<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        utf8(bytes).and_then(string::refuse_nul).map(Self)
    }

    #[inline]
    pub fn as_str(self) -> &'a str {
        self.0
    }
}

impl ColumnBuilder {
    /// Appends the value that each of `cells` spells in `text`; NULL for `None`.
    #[inline]
    pub fn parse_all(
        &mut self,
        text: CheckedText<'_>,
        cells: impl Iterator<Item = Option<Range<usize>>>,
    ) -> Result<()> {
        let mut cells = cells.map(|cell| cell.map(|cell| &text.0[cell]));
        match (&mut self.builder, self.sql_type) {
            (Builder::Integer(builder), _) => {
                append(builder, cells, |cell| integer::parse(SqlType::Integer, cell).map(|value| value as i32))
            }
            (Builder::BigInt(builder), SqlType::BigInt) => {
                append(builder, cells, |cell| integer::parse(SqlType::BigInt, cell))
            }
            (Builder::Decimal(builder), SqlType::Decimal { precision, scale }) => {
                append(builder, cells, |cell| decimal::parse(cell, precision, scale))
            }
            (Builder::Date(builder), _) => {
                append(builder, cells, |cell| instant::parse_date(cell).map(|days| days as i32))
            }
            (Builder::Text(builder), sql_type @ (SqlType::Text | SqlType::Varchar(_) | SqlType::Char(_))) => {
                for cell in cells {
                    builder.append_option(cell.map(|cell| string::shorten(sql_type, cell)).transpose()?);
                }
                Ok(())
            }
            (_, sql_type) => {
                cells.try_for_each(|cell| self.push(&cell.map_or(Ok(Value::Null), |cell| sql_type.parse_text(cell))?))
            }
        }
    }
}

impl ColumnBuilder {
    /// Appends `rows` of a column from outside, if it is quick to see that each is a value of this column as it is.
    /// Otherwise it appends nothing. The caller has checked the digits of decimals.
    pub fn push_plain(&mut self, column: &ColumnReader<'_>, rows: Range<usize>) -> bool {
        let sql_type = self.sql_type;
        let is_moment = |count: i64| sql_type.moment(count.into()).is_ok();
        let valid = column.nulls.map(|nulls| nulls.slice(rows.start, rows.len()));
        match (&mut self.builder, &column.cells) {
            (Builder::Integer(builder), Cells::Int32(cells)) => copy(builder, &cells[rows], valid, |_| true),
            (Builder::BigInt(builder), Cells::Int64(cells)) => copy(builder, &cells[rows], valid, |_| true),
            (Builder::Decimal(builder), Cells::Decimal(cells)) => copy(builder, &cells[rows], valid, |_| true),
            (Builder::Double(builder), Cells::Float64(cells)) => {
                copy(builder, &cells[rows], valid, |all| !all.iter().any(|value| value.is_nan()))
            }
            (Builder::Date(builder), Cells::Int32(cells)) => {
                copy(builder, &cells[rows], valid, |all| ends(all).all(|days| is_moment(days.into())))
            }
            (Builder::Timestamp(builder), Cells::Int64(cells)) => {
                copy(builder, &cells[rows], valid, |all| ends(all).all(is_moment))
            }
            (Builder::Text(builder), Cells::Text(texts)) => {
                let most = match sql_type {
                    SqlType::Text | SqlType::Varchar(None) => u32::MAX,
                    SqlType::Varchar(Some(length)) => length,
                    _ => return false,
                };
                let texts = texts.slice(rows.start, rows.len()).gc();
                let is_plain = texts.views().iter().fold(true, |all, view| all & is_plain_view(*view, most))
                    && texts.data_buffers().iter().all(|bytes| memchr::memchr(0, bytes).is_none());
                if is_plain {
                    builder.append_array(&texts);
                }
                is_plain
            }
            _ => false,
        }
    }
}

/// Whether its text has at most so many bytes and, if it lies in the view, no NUL.
#[inline(always)]
fn is_plain_view(view: u128, most: u32) -> bool {
    const INLINE_BYTES: u32 = 12;
    const ONES: u128 = u128::MAX / 0xff;
    let length = view as u32;
    let text = view >> 32 | u128::MAX << (8 * length.min(INLINE_BYTES));
    (length <= most) & ((length > INLINE_BYTES) | (text.wrapping_sub(ONES) & !text & ONES << 7 == 0))
}

fn ends<T: Copy + Ord>(values: &[T]) -> impl Iterator<Item = T> {
    values.iter().copied().min().into_iter().chain(values.iter().copied().max())
}

fn copy<T: ArrowPrimitiveType>(
    builder: &mut PrimitiveBuilder<T>,
    values: &[T::Native],
    valid: Option<NullBuffer>,
    are_plain: impl Fn(&[T::Native]) -> bool,
) -> bool {
    let are_plain = are_plain(values);
    match valid {
        _ if !are_plain => {}
        Some(valid) => builder.append_values(values, &valid.iter().collect::<Vec<_>>()),
        None => builder.append_slice(values),
    }
    are_plain
}

#[inline(always)]
fn append<'a, T: ArrowPrimitiveType>(
    builder: &mut PrimitiveBuilder<T>,
    cells: impl Iterator<Item = Option<&'a str>>,
    parse: impl Fn(&str) -> Result<T::Native>,
) -> Result<()> {
    // The builder takes a slice much faster than single values.
    let (mut values, mut count) = ([T::Native::default(); 64], 0);
    for cell in cells {
        if let Some(cell) = cell {
            (values[count], count) = (parse(cell)?, count + 1);
        }
        if cell.is_none() || count == values.len() {
            builder.append_slice(&values[..std::mem::take(&mut count)]);
        }
        if cell.is_none() {
            builder.append_null();
        }
    }
    builder.append_slice(&values[..count]);
    Ok(())
}
