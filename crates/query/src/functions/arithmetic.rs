//! `+`, `-`, `*`, `/` and `%` on numbers. Nothing wraps, and nothing divides by zero.
//!
//! A column goes through a loop without branches, which only notes that some result is in doubt. The
//! batch is then done again a cell at a time, which skips NULLs and names the error.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray, new_null_array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{ArrowPrimitiveType, Decimal128Type, Float64Type, Int32Type, Int64Type, i256};
use datafusion::logical_expr::Expr;
use tricklehouse_types::{Result, SqlState, SqlType, Value};

use super::decimal::{Exact, Shape, out_of_range, ten_to};
use super::kernel::{Body, Kernel, Row};
use crate::error::division_by_zero;

#[derive(Clone, Copy, PartialEq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Arithmetic {
    pub fn name(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Subtract => "subtract",
            Self::Multiply => "multiply",
            Self::Divide => "divide",
            Self::Remainder => "mod",
        }
    }

    /// The kernel for two operands of one integer or floating-point type.
    pub fn same_type(self, sql_type: SqlType) -> Kernel {
        self.kernel([sql_type; 2], sql_type)
    }

    /// The kernel for two decimals. `result_type` chooses the type of a result that may be too wide.
    pub fn decimal(self, left: Shape, right: Shape, result_type: fn(Shape) -> SqlType) -> Kernel {
        let both = left.union(right);
        let result = match self {
            Self::Add | Self::Subtract => result_type(Shape { whole: both.whole + 1, ..both }),
            Self::Multiply => result_type(Shape { whole: left.whole + right.whole, scale: left.scale + right.scale }),
            Self::Divide => SqlType::Numeric,
            Self::Remainder => Shape { whole: left.whole.min(right.whole), ..both }.sure_type(),
        };
        self.kernel([left.sure_type(), right.sure_type()], result)
    }

    fn kernel(self, operands: [SqlType; 2], result: SqlType) -> Kernel {
        let body = match self {
            Self::Add => Body::Columns(add),
            Self::Subtract => Body::Columns(subtract),
            Self::Multiply => Body::Columns(multiply),
            Self::Divide => Body::Columns(divide),
            Self::Remainder => Body::Columns(remainder),
        };
        Kernel::new(self.name(), operands.into(), result, body)
    }

    fn cell(self, row: &Row<'_>) -> Result<Value<'static>> {
        let result = row.kernel.result;
        match result {
            SqlType::Real | SqlType::Double => self.float(row.float(0), row.float(1), result),
            SqlType::Decimal { .. } | SqlType::Numeric => self.exact(row.exact(0), row.exact(1))?.value(result),
            _ if self == Self::Divide => row.exact(0).whole_quotient(row.exact(1))?.value(result),
            _ => self.exact(row.exact(0), row.exact(1))?.value(result),
        }
    }

    fn exact(self, left: Exact, right: Exact) -> Result<Exact> {
        match self {
            Self::Add => left.aligned(right, i256::wrapping_add),
            Self::Subtract => left.aligned(right, i256::wrapping_sub),
            Self::Multiply => left.multiply(right),
            Self::Divide => left.divide(right),
            Self::Remainder => left.remainder(right),
        }
    }

    fn float(self, left: f64, right: f64, sql_type: SqlType) -> Result<Value<'static>> {
        let result = match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            _ if right == 0.0 && !left.is_nan() => return Err(division_by_zero()),
            Self::Divide => left / right,
            Self::Remainder => left % right,
        };
        let result = if sql_type == SqlType::Real { f64::from(result as f32) } else { result };
        let finite = left.is_finite() && right.is_finite();
        if finite && result.is_infinite() {
            return Err(out_of_range(sql_type));
        }
        if finite && result == 0.0 && left != 0.0 && right != 0.0 && matches!(self, Self::Multiply | Self::Divide) {
            return Err(SqlState::NUMERIC_VALUE_OUT_OF_RANGE.error("value out of range: underflow"));
        }
        Ok(Value::Float(result))
    }
}

/// Whether `expr` is a quotient or a remainder whose divisor may be zero in some rows only.
pub fn divides_by_variable(expr: &Expr) -> bool {
    let Expr::ScalarFunction(call) = expr else { return false };
    let divides = [Arithmetic::Divide, Arithmetic::Remainder].iter().any(|operation| operation.name() == call.name());
    divides && call.args.last().is_some_and(Expr::any_column_refs)
}

fn add(kernel: &Kernel, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let quick = match kernel.result {
        SqlType::Integer => zip::<Int32Type>(kernel, columns, i32::overflowing_add),
        SqlType::BigInt => zip::<Int64Type>(kernel, columns, i64::overflowing_add),
        SqlType::Double => zip::<Float64Type>(kernel, columns, |left, right| finite(left + right)),
        SqlType::Decimal { .. } => aligned(kernel, columns, i128::wrapping_add),
        _ => None,
    };
    quick.map_or_else(|| kernel.by_cell(columns, |row| Arithmetic::Add.cell(row)), Ok)
}

fn subtract(kernel: &Kernel, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let quick = match kernel.result {
        SqlType::Integer => zip::<Int32Type>(kernel, columns, i32::overflowing_sub),
        SqlType::BigInt => zip::<Int64Type>(kernel, columns, i64::overflowing_sub),
        SqlType::Double => zip::<Float64Type>(kernel, columns, |left, right| finite(left - right)),
        SqlType::Decimal { .. } => aligned(kernel, columns, i128::wrapping_sub),
        _ => None,
    };
    quick.map_or_else(|| kernel.by_cell(columns, |row| Arithmetic::Subtract.cell(row)), Ok)
}

fn multiply(kernel: &Kernel, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let quick = match kernel.result {
        SqlType::Integer => zip::<Int32Type>(kernel, columns, i32::overflowing_mul),
        SqlType::BigInt => zip::<Int64Type>(kernel, columns, i64::overflowing_mul),
        SqlType::Double => {
            zip::<Float64Type>(kernel, columns, |left, right| scaled(left * right, (left == 0.0) | (right == 0.0)))
        }
        // The product of two 64-bit numbers has at most 38 digits.
        SqlType::Decimal { .. } => zip::<Decimal128Type>(kernel, columns, |left, right| {
            (i128::from(left as i64) * i128::from(right as i64), is_wide(left) | is_wide(right))
        }),
        _ => None,
    };
    quick.map_or_else(|| kernel.by_cell(columns, |row| Arithmetic::Multiply.cell(row)), Ok)
}

fn divide(kernel: &Kernel, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let quick = match kernel.result {
        SqlType::Integer => zip::<Int32Type>(kernel, columns, |left, right| checked(left.checked_div(right))),
        SqlType::BigInt => zip::<Int64Type>(kernel, columns, |left, right| checked(left.checked_div(right))),
        SqlType::Double => zip::<Float64Type>(kernel, columns, |left, right| scaled(left / right, left == 0.0)),
        _ => None,
    };
    quick.map_or_else(|| kernel.by_cell(columns, |row| Arithmetic::Divide.cell(row)), Ok)
}

fn remainder(kernel: &Kernel, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let quick = match kernel.result {
        SqlType::Integer => zip::<Int32Type>(kernel, columns, |left, right| checked(left.checked_rem(right))),
        SqlType::BigInt => zip::<Int64Type>(kernel, columns, |left, right| checked(left.checked_rem(right))),
        _ => None,
    };
    quick.map_or_else(|| kernel.by_cell(columns, |row| Arithmetic::Remainder.cell(row)), Ok)
}

/// Adds or subtracts decimals, each brought to the result's scale on the way.
fn aligned(kernel: &Kernel, columns: &[ArrayRef], operation: impl Fn(i128, i128) -> i128) -> Option<ArrayRef> {
    let factor = |at: usize| i64::try_from(ten_to(kernel.result.scale() - kernel.arguments[at].scale()).as_i128());
    let (left_factor, right_factor) = (factor(0).ok()?, factor(1).ok()?);
    // One factor is 1 and the other at most 10^18, so the result of 64-bit operands has at most 37 digits.
    zip::<Decimal128Type>(kernel, columns, |left, right| {
        let widened = |value: i128, factor: i64| i128::from(value as i64) * i128::from(factor);
        (operation(widened(left, left_factor), widened(right, right_factor)), is_wide(left) | is_wide(right))
    })
}

#[inline(always)]
fn is_wide(digits: i128) -> bool {
    i128::from(digits as i64) != digits
}

#[inline(always)]
fn checked<T: Default>(result: Option<T>) -> (T, bool) {
    result.map_or((T::default(), true), |result| (result, false))
}

#[inline(always)]
fn finite(result: f64) -> (f64, bool) {
    (result, !result.is_finite())
}

/// A product or a quotient, which may also have underflowed.
#[inline(always)]
fn scaled(result: f64, zero_is_right: bool) -> (f64, bool) {
    (result, !result.is_finite() | ((result == 0.0) & !zero_is_right))
}

/// Applies `operation` to every row, NULL or not. `None` if it doubted any of its results.
fn zip<T: ArrowPrimitiveType>(
    kernel: &Kernel,
    columns: &[ArrayRef],
    operation: impl Fn(T::Native, T::Native) -> (T::Native, bool),
) -> Option<ArrayRef> {
    let (left, right) = (columns[0].as_primitive_opt::<T>()?, columns[1].as_primitive_opt::<T>()?);
    let mut doubted = false;
    let mut apply = |left, right| {
        let (result, doubt) = operation(left, right);
        doubted |= doubt;
        result
    };
    let (results, nulls): (Vec<_>, _) = match (&left.values()[..], &right.values()[..]) {
        (lefts, rights) if lefts.len() == rights.len() => (
            lefts.iter().zip(rights).map(|(left, right)| apply(*left, *right)).collect(),
            NullBuffer::union(left.nulls(), right.nulls()),
        ),
        ([constant], rights) if left.is_valid(0) => {
            (rights.iter().map(|right| apply(*constant, *right)).collect(), right.nulls().cloned())
        }
        (lefts, [constant]) if right.is_valid(0) => {
            (lefts.iter().map(|left| apply(*left, *constant)).collect(), left.nulls().cloned())
        }
        ([_], rows) | (rows, _) => return Some(new_null_array(&kernel.result.arrow(), rows.len())),
    };
    (!doubted)
        .then(|| Arc::new(PrimitiveArray::<T>::new(results.into(), nulls).with_data_type(kernel.result.arrow())) as _)
}
