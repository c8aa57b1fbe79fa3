//! Which correlated subqueries DataFusion can turn into joins without changing their answer.
//!
//! It lifts a filter that reads the outer row up to the join, past whatever lies between. That is wrong
//! past a limit, a window or the padded side of an outer join, so those shapes are refused.

use std::sync::Arc;

use datafusion::common::Spans;
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::{Expr, FetchType, JoinType, LogicalPlan, SkipType, Subquery};
use tricklehouse_types::Result;

use crate::error::{Translate, unsupported_correlation};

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
                (pads_left && is_correlated(&join.left))
                    || (join.join_type != JoinType::Right && is_correlated(&join.right))
            }
            _ => false,
        })?;
    }
    Ok(Subquery { outer_ref_columns, subquery: Arc::new(plan), spans: Spans::new() })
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
