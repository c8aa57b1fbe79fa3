//! The values that a subquery is computed for.
//!
//! - A domain may have values that no outer row has, but never lacks one.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, JoinType, Limit, LogicalPlan, Operator, Sort, SortExpr, Window, binary_expr};
use tricklehouse_types::{Result, SqlError, SqlType};

use super::{columns, distinct};
use crate::analyze::{is_volatile, outer_reads, projection};
use crate::error::Translate;
use crate::functions::float;

pub struct Domain {
    /// The outer columns, and their types.
    pub columns: Vec<Expr>,
    pub types: Vec<DataType>,
    pub rows: LogicalPlan,
}

impl Domain {
    /// Of the columns of `input` that `subquery` reads.
    pub fn new(input: &LogicalPlan, subquery: &LogicalPlan) -> Result<Self> {
        let (mut read, mut types) = (Vec::new(), Vec::new());
        for reference in outer_reads(subquery) {
            if let Expr::OuterReferenceColumn(field, column) = reference
                && !read.contains(&column)
            {
                read.push(column);
                types.push(field.data_type().clone());
            }
        }
        let (mut source, has_all) =
            (input, |plan: &LogicalPlan| read.iter().all(|column| plan.schema().has_column(column)));
        while let LogicalPlan::Join(join) = source {
            source = match join.join_type {
                JoinType::Left if has_all(&join.left) => &join.left,
                JoinType::Inner if join.filter.is_none() && has_all(&join.left) => &join.left,
                JoinType::Inner
                    if join.filter.is_none()
                        && has_all(&join.right)
                        && !matches!(*join.right, LogicalPlan::Subquery(_)) =>
                {
                    &join.right
                }
                _ => break,
            };
        }
        // The last digits of a sum of floats depend on the order of its rows.
        let is_summed = types.iter().any(DataType::is_floating)
            && source.exists(|node| Ok(matches!(node, LogicalPlan::Aggregate(_)))).translate()?;
        if is_summed || is_volatile(source)? {
            return Err(SqlError::unsupported(
                "a subquery of this shape that reads random values or aggregated floats",
            )
            .with_hint("Store the outer rows in a table first."));
        }
        let columns: Vec<_> = read.iter().cloned().map(Expr::Column).collect();
        Ok(Self { rows: distinct(projection(source.clone(), columns.clone())?), columns, types })
    }

    /// Its columns, as a subquery reads them.
    pub fn outer_references(&self) -> Vec<Expr> {
        let typed = self.columns.iter().filter_map(Expr::try_as_col).zip(&self.types);
        typed
            .map(|(column, of)| Expr::OuterReferenceColumn(Arc::new(Field::new("", of.clone(), true)), column.clone()))
            .collect()
    }
}

/// Whether two sets of a domain's columns have the same values.
pub fn matching(left: &[Expr], right: &[Expr], domain: &Domain) -> Option<Expr> {
    let key = |column: &Expr, of: &DataType| match of {
        DataType::Float32 => float::key(SqlType::Real).call(vec![column.clone()]),
        DataType::Float64 => float::key(SqlType::Double).call(vec![column.clone()]),
        _ => column.clone(),
    };
    let pairs = left.iter().zip(right).zip(&domain.types);
    conjunction(
        pairs.map(|((left, right), of)| binary_expr(key(left, of), Operator::IsNotDistinctFrom, key(right, of))),
    )
}

/// `plan` with no choice left as to which rows a limit keeps, or how rows are numbered.
pub fn repeatable(plan: LogicalPlan) -> Result<LogicalPlan> {
    let settled = |node| {
        Ok(Transformed::yes(match node {
            LogicalPlan::Limit(limit) => {
                let (mut order, input) = match &*limit.input {
                    LogicalPlan::Sort(sort) => (sort.expr.clone(), Arc::clone(&sort.input)),
                    _ => (Vec::new(), Arc::clone(&limit.input)),
                };
                break_ties(&mut order, &input);
                let input = if order.is_empty() {
                    input
                } else {
                    Arc::new(LogicalPlan::Sort(Sort { expr: order, input, fetch: None }))
                };
                LogicalPlan::Limit(Limit { input, ..limit })
            }
            LogicalPlan::Window(mut window) => {
                for call in &mut window.window_expr {
                    if let Expr::Alias(named) = call
                        && let Expr::WindowFunction(call) = &mut *named.expr
                        && ["row_number", "ntile", "lag", "lead"].contains(&call.fun.name())
                    {
                        break_ties(&mut call.params.order_by, &window.input);
                    }
                }
                // The calls of one pass must share their order.
                let pass = |input, call| Window::try_new(vec![call], Arc::new(input)).map(LogicalPlan::Window);
                window.window_expr.into_iter().try_fold(Arc::unwrap_or_clone(window.input), pass)?
            }
            other => return Ok(Transformed::no(other)),
        }))
    };
    plan.transform_up(settled).data().translate()
}

fn break_ties(order: &mut Vec<SortExpr>, input: &LogicalPlan) {
    for column in columns(input) {
        if !order.iter().any(|key| key.expr == column) {
            order.push(column.sort(true, false));
        }
    }
}
