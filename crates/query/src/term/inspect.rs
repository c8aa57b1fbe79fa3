//! What can be told about one of DataFusion's expressions without running it.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{
    BinaryExpr, Column, InListExpr, IsNotNullExpr, IsNullExpr, Literal, NotExpr,
};
use tricklehouse_types::Result;

use super::Expression;
use crate::error::Translate;

/// `expr` reading each of its columns from another position.
pub fn renumbered(expr: &Expression, mut position: impl FnMut(usize) -> usize) -> Result<Expression> {
    with_columns(expr, |column| Column::new(column.name(), position(column.index())))
}

/// `expr` without the names of its columns, so that it equals any that computes the same.
pub fn nameless(expr: &Expression) -> Result<Expression> {
    with_columns(expr, |column| Column::new("", column.index()))
}

fn with_columns(expr: &Expression, mut change: impl FnMut(&Column) -> Column) -> Result<Expression> {
    let changed = Arc::clone(expr).transform_up(|node| {
        Ok(match node.downcast_ref::<Column>() {
            Some(column) => Transformed::yes(Arc::new(change(column)) as _),
            None => Transformed::no(node),
        })
    });
    Ok(changed.translate()?.data)
}

/// A constant of a type that is held as an integer.
pub fn integer_constant(expr: &Expression) -> Option<i128> {
    use datafusion::common::ScalarValue::*;
    match *expr.downcast_ref::<Literal>()?.value() {
        Int16(value) => value.map(i128::from),
        Int32(value) | Date32(value) => value.map(i128::from),
        Int64(value) | Time64Microsecond(value) | TimestampMicrosecond(value, _) => value.map(i128::from),
        Decimal128(value, ..) => value,
        _ => None,
    }
}

pub fn can_fail(expr: &Expression) -> Result<bool> {
    expr.exists(|node| Ok(!is_total(node))).translate()
}

/// Whether this node has a value whatever its children's are.
fn is_total(node: &Expression) -> bool {
    use Operator::*;
    match node.downcast_ref::<BinaryExpr>().map(BinaryExpr::op) {
        Some(operator) => {
            matches!(operator, And | Or | Eq | NotEq | Lt | LtEq | Gt | GtEq | IsDistinctFrom | IsNotDistinctFrom)
        }
        None => {
            node.is::<Column>()
                || node.is::<Literal>()
                || node.is::<InListExpr>()
                || node.is::<NotExpr>()
                || node.is::<IsNullExpr>()
                || node.is::<IsNotNullExpr>()
        }
    }
}
