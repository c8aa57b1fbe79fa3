//! Turns correlated subqueries of any shape into joins, for the statements in which DataFusion cannot.
//!
//! The *domain* of a subquery is the distinct values of the outer columns that it reads. The subquery is rewritten to
//! give its rows for all of them at once, each with its values, and is joined to the outer rows by those. So
//! `LATERAL (… WHERE s.g = o.g ORDER BY n LIMIT 2)` numbers the rows of `domain JOIN s` within each `g`, and keeps two.
//!
//! - Queries are rewritten from the outside in, so the rows that a domain comes from read nothing outside themselves.
//! - Those rows are computed twice, so they must come out the same: ties are broken, and `random()` is refused.

mod domain;
mod push;
mod recursion;

use std::slice::from_mut;
use std::sync::Arc;

use arrow::datatypes::Field;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, NullEquality};
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{Distinct, Expr, Join, JoinConstraint, JoinType, LogicalPlan, Window, lit};
use tricklehouse_types::{Result, SqlError};

use self::domain::{Domain, matching, repeatable};
use crate::analyze::{filter, has_subquery, is_correlated, outer_reads, projection};
use crate::error::{Translate, raise};
use crate::syntax::depth::too_complex;

/// Each domain copies a part of the plan, which may have domains of its own.
const MAX_NODES: usize = 20_000;

pub(crate) fn flatten(plan: LogicalPlan) -> Result<LogicalPlan> {
    Flattener::default().plan(plan)
}

#[derive(Default)]
struct Flattener {
    names_given: usize,
    nodes: usize,
}

impl Flattener {
    fn fresh(&mut self) -> Column {
        self.names_given += 1;
        Column::new_unqualified(format!("outer@{}", self.names_given))
    }

    #[recursive::recursive]
    fn plan(&mut self, plan: LogicalPlan) -> Result<LogicalPlan> {
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            return Err(too_complex());
        }
        let outputs = columns(&plan);
        let plan = match with_early_tests(plan)? {
            LogicalPlan::Join(ref lateral) if let LogicalPlan::Subquery(inner) = &*lateral.right => {
                let left = repeatable(lateral.left.as_ref().clone())?;
                let domain = Domain::new(&left, &inner.subquery)?;
                let (right, values) = self.push(&inner.subquery, &domain)?;
                let test =
                    conjunction(matching(&domain.columns, &values, &domain).into_iter().chain(lateral.filter.clone()));
                projection(join(left, lateral.join_type, test, right)?, outputs)?
            }
            LogicalPlan::Projection(computed) if computed.expr.iter().any(reads_row) => {
                let mut input = repeatable(Arc::unwrap_or_clone(computed.input))?;
                let exprs = computed
                    .expr
                    .into_iter()
                    .map(|expr| self.joined(expr, from_mut(&mut input)))
                    .collect::<Result<_>>()?;
                projection(input, exprs)?
            }
            LogicalPlan::Filter(kept) if reads_row(&kept.predicate) => {
                // The other tests come first, and make the domains smaller.
                let (late, early): (Vec<_>, _) = split_conjunction_owned(kept.predicate)
                    .into_iter()
                    .partition(|test| has_subquery(test) || test.is_volatile());
                let mut input =
                    conjunction(early).into_iter().try_fold(repeatable(Arc::unwrap_or_clone(kept.input))?, filter)?;
                let late =
                    late.into_iter().map(|test| self.joined(test, from_mut(&mut input))).collect::<Result<Vec<_>>>()?;
                projection(conjunction(late).into_iter().try_fold(input, filter)?, outputs)?
            }
            LogicalPlan::Window(window) if window.window_expr.iter().any(reads_row) => {
                let mut input = repeatable(Arc::unwrap_or_clone(window.input))?;
                let calls = window
                    .window_expr
                    .into_iter()
                    .map(|call| self.joined(call, from_mut(&mut input)))
                    .collect::<Result<_>>()?;
                projection(LogicalPlan::Window(Window::try_new(calls, Arc::new(input)).translate()?), outputs)?
            }
            LogicalPlan::Join(Join { left, right, join_type, filter: Some(test), .. }) if reads_row(&test) => {
                let mut sides = [repeatable(Arc::unwrap_or_clone(left))?, repeatable(Arc::unwrap_or_clone(right))?];
                let (test, [left, right]) = (self.joined(test, &mut sides)?, sides);
                projection(join(left, join_type, Some(test), right)?, outputs)?
            }
            other => other,
        };
        let mut inner = |plan| self.plan(plan).map(Transformed::yes).map_err(raise);
        plan.map_children(&mut inner).data().and_then(|plan| plan.map_subqueries(inner).data()).translate()
    }

    /// `expr` with each correlated subquery as a column, which is joined to the one of `inputs` that it reads.
    fn joined(&mut self, expr: Expr, inputs: &mut [LogicalPlan]) -> Result<Expr> {
        let mut replace = |expr: Expr| -> Result<Expr> {
            let (rows, negated) = match expr {
                _ if !is_correlated_subquery(&expr) => return Ok(expr),
                Expr::ScalarSubquery(inner) => return self.attach(inputs, &inner.subquery, true),
                Expr::Exists(test) => (Arc::unwrap_or_clone(test.subquery.subquery), test.negated),
                // The analyzer writes it only where NULL and false are the same.
                Expr::InSubquery(test) => {
                    let rows = Arc::unwrap_or_clone(test.subquery.subquery);
                    let is_sought = seen_from_inside(*test.expr, &inputs[0])?.eq(columns(&rows).swap_remove(0));
                    (filter(rows, is_sought)?, false)
                }
                other => return Ok(other),
            };
            self.attach(inputs, &rows, false).map(|found| if negated { found.is_null() } else { found.is_not_null() })
        };
        expr.transform_up(|expr| replace(expr).map(Transformed::yes).map_err(raise)).data().translate()
    }

    /// Joins to each row of an input the value of its one row of `rows`, or else just whether it has any.
    fn attach(&mut self, inputs: &mut [LogicalPlan], rows: &LogicalPlan, takes_value: bool) -> Result<Expr> {
        let reads = outer_reads(rows);
        let has = |input: &LogicalPlan, read: &Expr| matches!(read, Expr::OuterReferenceColumn(_, column) if input.schema().has_column(column));
        let input = inputs.iter_mut().find(|input| reads.iter().all(|read| has(input, read)));
        let input = input
            .ok_or_else(|| SqlError::unsupported("a subquery that reads both sides of an outer join, in its ON"))?;
        let (domain, result) = (Domain::new(input, rows)?, self.fresh());
        let value = if takes_value { columns(rows).swap_remove(0) } else { lit(true) };
        let (rows, values) = self.push(rows, &domain)?;
        let rows = projection(rows, values.iter().cloned().chain([value.alias(&result.name)]).collect())?;
        let rows = if takes_value { rows } else { distinct(rows) };
        *input = join(std::mem::take(input), JoinType::Left, matching(&domain.columns, &values, &domain), rows)?;
        Ok(Expr::Column(result))
    }
}

/// Moves the tests of a filter that read only the left of a lateral join below it. The optimizer would do that later,
/// but then not for the domain.
fn with_early_tests(plan: LogicalPlan) -> Result<LogicalPlan> {
    let LogicalPlan::Filter(kept) = &plan else { return Ok(plan) };
    let LogicalPlan::Join(old @ Join { join_type: JoinType::Inner | JoinType::Left, .. }) = &*kept.input else {
        return Ok(plan);
    };
    if !kept.input.exists(|node| Ok(matches!(node, LogicalPlan::Subquery(_)))).translate()? {
        return Ok(plan);
    }
    let is_early = |test: &Expr| {
        !has_subquery(test)
            && !test.is_volatile()
            && test.column_refs().iter().all(|read| old.left.schema().has_column(read))
    };
    let (early, late): (Vec<_>, _) = split_conjunction_owned(kept.predicate.clone()).into_iter().partition(is_early);
    let left = conjunction(early).into_iter().try_fold(old.left.as_ref().clone(), filter)?;
    conjunction(late).into_iter().try_fold(LogicalPlan::Join(Join { left: Arc::new(left), ..old.clone() }), filter)
}

fn is_correlated_subquery(expr: &Expr) -> bool {
    match expr {
        Expr::ScalarSubquery(inner) => is_correlated(&inner.subquery),
        Expr::Exists(test) => is_correlated(&test.subquery.subquery),
        Expr::InSubquery(test) => is_correlated(&test.subquery.subquery),
        _ => false,
    }
}

fn reads_row(expr: &Expr) -> bool {
    expr.exists(|expr| Ok(is_correlated_subquery(expr))).unwrap_or(false)
}

fn seen_from_inside(expr: Expr, input: &LogicalPlan) -> Result<Expr> {
    let outward = |expr| {
        let Expr::Column(column) = expr else { return Ok(Transformed::no(expr)) };
        let data_type = input.schema().qualified_field_from_column(&column)?.1.data_type().clone();
        Ok(Transformed::yes(Expr::OuterReferenceColumn(Arc::new(Field::new("", data_type, true)), column)))
    };
    expr.transform_up(outward).data().translate()
}

fn columns(plan: &LogicalPlan) -> Vec<Expr> {
    plan.schema().columns().into_iter().map(Expr::Column).collect()
}

fn distinct(plan: LogicalPlan) -> LogicalPlan {
    LogicalPlan::Distinct(Distinct::All(Arc::new(plan)))
}

fn join(left: LogicalPlan, join_type: JoinType, test: Option<Expr>, right: LogicalPlan) -> Result<LogicalPlan> {
    let (left, right, nulls) = (Arc::new(left), Arc::new(right), NullEquality::NullEqualsNothing);
    Join::try_new(left, right, Vec::new(), test, join_type, JoinConstraint::On, nulls, false)
        .map(LogicalPlan::Join)
        .translate()
}
