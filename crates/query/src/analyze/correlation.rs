//! What a subquery reads of the queries around it, and whether DataFusion can turn it into a join.
//!
//! It lifts a filter that reads the outer row up to the join, past whatever lies between. That is wrong past a limit, a
//! window or the padded side of an outer join. It also gets wrong a total that is not the subquery's last step, and a
//! read of any query but the nearest one around. Those are left to [`flatten`](crate::flatten).

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::Spans;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, FetchType, JoinType, LogicalPlan, SkipType, Subquery};
use tricklehouse_types::Result;

use crate::error::Translate;

pub fn has_subquery(expr: &Expr) -> bool {
    let is_subquery = |expr: &Expr| Ok(matches!(expr, Expr::ScalarSubquery(_) | Expr::Exists(_) | Expr::InSubquery(_)));
    expr.exists(is_subquery).unwrap_or(true)
}

pub fn is_correlated(plan: &LogicalPlan) -> bool {
    !outer_reads(plan).is_empty()
}

/// The outer references, in `plan` and its subqueries, to columns that come from outside it.
#[recursive::recursive]
pub fn outer_reads(plan: &LogicalPlan) -> Vec<Expr> {
    let mut reads: Vec<_> = plan.inputs().into_iter().flat_map(outer_reads).collect();
    let _ = plan.apply_expressions(|expr| {
        expr.apply(|node| {
            match node {
                Expr::OuterReferenceColumn(..) => reads.push(node.clone()),
                _ => reads.extend(subquery_of(node).into_iter().flat_map(|inner| outer_reads(&inner.subquery))),
            }
            Ok(TreeNodeRecursion::Continue)
        })
    });
    let mut seen = HashSet::new();
    reads.retain(|read| !is_from_input(plan, read) && seen.insert(read.clone()));
    reads
}

fn subquery_of(expr: &Expr) -> Option<&Subquery> {
    match expr {
        Expr::ScalarSubquery(subquery) => Some(subquery),
        Expr::Exists(exists) => Some(&exists.subquery),
        Expr::InSubquery(test) => Some(&test.subquery),
        _ => None,
    }
}

fn is_from_input(plan: &LogicalPlan, read: &Expr) -> bool {
    matches!(read, Expr::OuterReferenceColumn(_, column) if plan.inputs().iter().any(|input| input.schema().has_column(column)))
}

pub fn is_volatile(plan: &LogicalPlan) -> Result<bool> {
    let stop_at =
        |expr: &Expr| Ok(if expr.is_volatile() { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue });
    Ok(plan.apply_with_subqueries(|node| node.apply_expressions(stop_at)).translate()? == TreeNodeRecursion::Stop)
}

/// Whether `plan` is sure to give at most one row.
pub fn has_one_row(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Limit(limit) if matches!(limit.get_fetch_type(), Ok(FetchType::Literal(Some(..=1)))) => true,
        LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::Sort(_) | LogicalPlan::Limit(_) => {
            has_one_row(plan.inputs()[0])
        }
        LogicalPlan::EmptyRelation(_) => true,
        _ => is_total(plan),
    }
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
pub fn subquery(plan: LogicalPlan) -> Subquery {
    Subquery { outer_ref_columns: outer_reads(&plan), subquery: Arc::new(plan), spans: Spans::new() }
}

pub fn has_correlation(plan: &LogicalPlan) -> bool {
    any_node(plan, LogicalPlan::contains_outer_reference)
}

/// Whether DataFusion would give a wrong answer for one of a statement's subqueries.
pub fn defeats_datafusion(plan: &LogicalPlan) -> bool {
    any_node(plan, |node| {
        let is_wrong = |inner: &Subquery, searched: bool| {
            !inner.outer_ref_columns.iter().all(|read| is_from_input(node, read)) || is_misread(inner, searched)
        };
        let mut found = matches!(node, LogicalPlan::Join(join) if matches!(&*join.right, LogicalPlan::Subquery(inner) if is_wrong(inner, false)));
        let _ = node.apply_expressions(|expr| {
            let is_searched = |expr: &Expr| !matches!(expr, Expr::ScalarSubquery(_));
            found |=
                expr.exists(|expr| Ok(subquery_of(expr).is_some_and(|inner| is_wrong(inner, is_searched(expr)))))?;
            Ok(TreeNodeRecursion::Continue)
        });
        found
    })
}

fn any_node(plan: &LogicalPlan, test: impl Fn(&LogicalPlan) -> bool) -> bool {
    let search = plan.apply_with_subqueries(|node| {
        Ok(if test(node) { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    });
    matches!(search, Ok(TreeNodeRecursion::Stop))
}

/// Where the rows are `searched`, a join would lose even the last total's row for an outer row that has no input.
fn is_misread(Subquery { subquery: plan, outer_ref_columns, .. }: &Subquery, searched: bool) -> bool {
    let blocks = |node: &LogicalPlan| match node {
        LogicalPlan::Limit(_) | LogicalPlan::Window(_) | LogicalPlan::Extension(_) | LogicalPlan::Union(_) => {
            is_correlated(node)
        }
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
    };
    let is_lost =
        |node: &LogicalPlan| matches!(node, LogicalPlan::Aggregate(_)) && is_total(node) && is_correlated(node);
    !outer_ref_columns.is_empty()
        && (any_node(plan, blocks) || any_node(if searched { plan } else { below_last_aggregate(plan) }, is_lost))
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

/// What a correlated `LIMIT n` without an offset applies to, and the `n`.
pub fn correlated_limit(plan: &LogicalPlan) -> Option<(&LogicalPlan, usize)> {
    let LogicalPlan::Limit(limit) = plan else { return None };
    match (limit.get_skip_type().ok()?, limit.get_fetch_type().ok()?) {
        (SkipType::Literal(0), FetchType::Literal(Some(rows))) if is_correlated(plan) => Some((&limit.input, rows)),
        _ => None,
    }
}
