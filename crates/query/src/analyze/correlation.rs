//! Which correlated subqueries DataFusion can turn into joins without changing their answer.
//!
//! It lifts a filter that reads the outer row up to the join, past whatever lies between. That is wrong
//! past a limit, a window or the padded side of an outer join, so those shapes are refused. So are a
//! total that is not the subquery's last step, and a read of any query but the nearest one around.

use std::sync::Arc;

use datafusion::common::Spans;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::error::DataFusionError;
use datafusion::logical_expr::{Expr, FetchType, JoinType, LogicalPlan, SkipType, Subquery};
use tricklehouse_types::{Result, SqlError};

use crate::error::{Translate, raise, unsupported_correlation};

pub fn has_subquery(expr: &Expr) -> bool {
    let is_subquery = |expr: &Expr| Ok(matches!(expr, Expr::ScalarSubquery(_) | Expr::Exists(_) | Expr::InSubquery(_)));
    expr.exists(is_subquery).unwrap_or(true)
}

pub fn is_correlated(plan: &LogicalPlan) -> bool {
    !plan.all_out_ref_exprs().is_empty()
}

/// Whether `plan` aggregates all of its input into one row, which it gives even for no input.
pub fn is_total(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Projection(projection) => is_total(&projection.input),
        LogicalPlan::Aggregate(aggregate) => aggregate.group_expr.is_empty(),
        _ => false,
    }
}

/// `plan` as a scalar or a lateral subquery.
pub fn subquery(plan: LogicalPlan) -> Result<Subquery> {
    let outer_ref_columns = plan.all_out_ref_exprs();
    if !outer_ref_columns.is_empty() {
        refuse_any(&plan, |node| match node {
            LogicalPlan::Limit(_) | LogicalPlan::Window(_) => is_correlated(node),
            LogicalPlan::Aggregate(aggregate) => {
                matches!(aggregate.group_expr[..], [Expr::GroupingSet(_)]) && is_correlated(node)
            }
            LogicalPlan::Join(join) if join.join_type != JoinType::Inner => {
                let pads_left = matches!(join.join_type, JoinType::Right | JoinType::Full);
                node.contains_outer_reference()
                    || (pads_left && is_correlated(&join.left))
                    || (join.join_type != JoinType::Right && is_correlated(&join.right))
            }
            _ => false,
        })?;
        refuse_totals(below_last_aggregate(&plan))?;
    }
    Ok(Subquery { outer_ref_columns, subquery: Arc::new(plan), spans: Spans::new() })
}

/// The part of `plan` in which DataFusion would not make up for a total's missing row.
fn below_last_aggregate(plan: &LogicalPlan) -> &LogicalPlan {
    match plan {
        LogicalPlan::Projection(projection) => below_last_aggregate(&projection.input),
        LogicalPlan::Filter(filter) => below_last_aggregate(&filter.input),
        LogicalPlan::Aggregate(aggregate) => &aggregate.input,
        _ => plan,
    }
}

/// A subquery is joined to the rows that it is computed for, so it can read no others.
pub fn refuse_distant_reads(plan: &LogicalPlan) -> Result<()> {
    let checked = plan.apply_with_subqueries(|node| {
        let is_near = |read: &Expr| match read {
            Expr::OuterReferenceColumn(_, column) => {
                node.inputs().iter().any(|input| input.schema().has_column(column))
            }
            _ => true,
        };
        node.apply_subqueries(|inner| match inner {
            LogicalPlan::Subquery(inner) if !inner.outer_ref_columns.iter().all(is_near) => Err(raise(
                SqlError::unsupported("a subquery that reads a column from two queries out")
                    .with_hint("Write it as a join."),
            )),
            _ => Ok(TreeNodeRecursion::Continue),
        })
    });
    checked.map(drop).translate()
}

/// The analyzer has resolved every name, so a column that the optimizer misses in a correlated `plan` is
/// one that it failed to carry up to the join.
pub fn blame_correlation(plan: &LogicalPlan, error: DataFusionError) -> DataFusionError {
    if !matches!(error.find_root(), DataFusionError::SchemaError(..)) {
        return error;
    }
    let search = plan.apply_with_subqueries(|node| {
        Ok(if node.contains_outer_reference() { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    });
    if matches!(search, Ok(TreeNodeRecursion::Stop)) { raise(unsupported_correlation()) } else { error }
}

/// For a plan whose rows are counted or searched: a join would lose a total's row for an outer row
/// that has no input.
pub fn refuse_totals(plan: &LogicalPlan) -> Result<()> {
    refuse_any(plan, |node| matches!(node, LogicalPlan::Aggregate(_)) && is_total(node) && is_correlated(node))
}

fn refuse_any(plan: &LogicalPlan, is_wrong: impl Fn(&LogicalPlan) -> bool) -> Result<()> {
    if plan.exists(|node| Ok(is_wrong(node))).translate()? { Err(unsupported_correlation()) } else { Ok(()) }
}

/// What a correlated `LIMIT n` without an offset applies to, and the `n`.
pub fn correlated_limit(plan: &LogicalPlan) -> Option<(&LogicalPlan, usize)> {
    let LogicalPlan::Limit(limit) = plan else { return None };
    match (limit.get_skip_type().ok()?, limit.get_fetch_type().ok()?) {
        (SkipType::Literal(0), FetchType::Literal(Some(rows))) if is_correlated(plan) => Some((&limit.input, rows)),
        _ => None,
    }
}
