//! Brings floats to the forms in which Arrow's order, which goes by their bits, is PostgreSQL's.
//!
//! - A computed NaN is the positive one, which is greater than every number.
//! - A value keeps the sign of its zero. Only a key drops it.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{Float32Type, Float64Type};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, lit};
pub use tricklehouse_types::one_nan;
use tricklehouse_types::{Result, SqlType, Value};

use super::kernel::{Body, Kernel};

/// Gives a double that DataFusion computed the positive NaN, as every kernel does with its results.
pub fn settled() -> Kernel {
    Kernel::new("settled", vec![SqlType::Double], SqlType::Double, Body::Cells(|row| Ok(Value::Float(row.float(0)))))
}

/// Gives floats that are equal the same bits.
pub fn key(of: SqlType) -> Kernel {
    Kernel::new("float_key", vec![of], of, Body::Columns(keys))
}

fn keys(_: &Kernel, columns: &[ArrayRef]) -> Result<ArrayRef> {
    // The sum of the two zeros is the positive one.
    Ok(match columns[0].as_primitive_opt::<Float32Type>() {
        Some(reals) => Arc::new(reals.unary::<_, Float32Type>(|real| one_nan(f64::from(real) + 0.0) as f32)),
        None => {
            Arc::new(columns[0].as_primitive::<Float64Type>().unary::<_, Float64Type>(|value| one_nan(value + 0.0)))
        }
    })
}

pub fn is_zero(expr: &Expr) -> bool {
    matches!(expr.as_literal(), Some(ScalarValue::Float32(Some(0.0)) | ScalarValue::Float64(Some(0.0))))
}

/// The constants that equal `constant`, for a set that looks its members up by their bits.
pub fn equals(constant: Expr) -> Vec<Expr> {
    match constant.as_literal() {
        Some(ScalarValue::Float32(Some(0.0))) => vec![lit(0.0_f32), lit(-0.0_f32)],
        Some(ScalarValue::Float64(Some(0.0))) => vec![lit(0.0_f64), lit(-0.0_f64)],
        _ => vec![constant],
    }
}
