//! Joins texts. The size of the results is known, and refused if need be, before any memory is taken for them.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringViewArray, StringViewBuilder};
use datafusion::logical_expr::{Expr, ScalarUDFImpl};
use tricklehouse_types::Result;
use tricklehouse_types::SqlType::Text;

use super::kernel::{Body, Kernel};
use super::text::check_built;
use crate::meter;

#[derive(Clone, Copy, PartialEq)]
pub enum Joining {
    /// A NULL makes the result NULL.
    Operator,
    /// NULLs are left out.
    Plain,
    /// The same, with the first operand between the others.
    Separated,
}

pub fn joined(joining: Joining, operands: Vec<Expr>) -> Expr {
    let (name, body) = match joining {
        Joining::Operator => ("textcat", Body::Columns(|kernel, all| join(kernel, all, Joining::Operator))),
        Joining::Plain => ("concat", Body::ColumnsWithNulls(|kernel, all| join(kernel, all, Joining::Plain))),
        Joining::Separated => {
            ("concat_ws", Body::ColumnsWithNulls(|kernel, all| join(kernel, all, Joining::Separated)))
        }
    };
    Kernel::new(name, vec![Text; operands.len()], Text, body).call(operands)
}

fn join(kernel: &Kernel, columns: &[ArrayRef], joining: Joining) -> Result<ArrayRef> {
    let rows = columns.iter().map(|column| column.len()).find(|rows| *rows != 1).unwrap_or(1);
    let columns: Vec<&StringViewArray> = columns.iter().map(|column| column.as_string_view()).collect();
    let (mut results, mut made_bytes) = (StringViewBuilder::with_capacity(rows), 0);
    let (mut cells, mut text) = (Vec::with_capacity(columns.len()), String::new());
    for row in 0..rows {
        cells.clear();
        cells.extend(columns.iter().map(|column| {
            let row = row.min(column.len() - 1);
            column.is_valid(row).then(|| column.value(row))
        }));
        let (separator, pieces) = match joining {
            Joining::Operator => (cells.iter().all(Option::is_some).then_some(""), &cells[..]),
            Joining::Plain => (Some(""), &cells[..]),
            Joining::Separated => (cells[0], &cells[1..]),
        };
        let Some(separator) = separator else {
            results.append_null();
            continue;
        };
        let bytes = pieces.iter().flatten().map(|piece| separator.len() + piece.len()).sum();
        made_bytes += bytes;
        check_built(bytes).and_then(|()| meter::check(made_bytes, kernel.name()))?;
        text.clear();
        for (place, piece) in pieces.iter().flatten().enumerate() {
            if place > 0 && !separator.is_empty() {
                text.push_str(separator);
            }
            text.push_str(piece);
        }
        results.append_value(&text);
    }
    Ok(Arc::new(results.finish()))
}
