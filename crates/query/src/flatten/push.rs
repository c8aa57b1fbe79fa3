//! Rewrites a subquery to give its rows for every value of a domain at once.
//!
//! - Each step keeps the columns that it had, and gains the domain's values under new names.
//! - The domain is joined in where nothing below reads the outer row.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, NullEquality, ScalarValue};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{
    Aggregate, Distinct, Expr, FetchType, Join, JoinType, Limit, LogicalPlan, SkipType, Union, Window, lit, when,
};
use tricklehouse_types::{Result, SqlError};

use super::domain::{Domain, matching};
use super::{Flattener, columns, distinct, join};
use crate::analyze::{filter, is_correlated, projection, with_order, with_row_numbers};
use crate::error::{Translate, raise, unsupported_correlation};
use crate::expand::Expand;

/// Rows, and their columns that hold the domain's values.
pub(super) type Pushed = (LogicalPlan, Vec<Expr>);

impl Flattener {
    #[recursive::recursive]
    pub(super) fn push(&mut self, plan: &LogicalPlan, domain: &Domain) -> Result<Pushed> {
        match plan {
            LogicalPlan::EmptyRelation(empty) if empty.produce_one_row => return self.instance(domain),
            _ if !is_correlated(plan) => {
                let (rows, values) = self.instance(domain)?;
                return Ok((join(rows, JoinType::Inner, None, plan.clone())?, values));
            }
            LogicalPlan::Sort(sort) => return self.push(&sort.input, domain),
            LogicalPlan::Limit(limit) => return self.limit(limit, domain),
            LogicalPlan::Join(join) => return self.join(join, domain),
            LogicalPlan::Union(union) => return self.union(union, domain),
            LogicalPlan::RecursiveQuery(query) => return self.recursion(query, domain),
            _ => {}
        }
        let (input, values) = self.push(plan.inputs()[0], domain)?;
        let rows = match bound(plan.clone(), domain, &values)? {
            LogicalPlan::Projection(computed) => projection(input, [computed.expr, values.clone()].concat())?,
            LogicalPlan::Filter(kept) => filter(input, kept.predicate)?,
            LogicalPlan::Distinct(Distinct::All(_)) => distinct(input),
            LogicalPlan::Aggregate(aggregate) => return self.aggregate(aggregate, (input, values), domain),
            LogicalPlan::Window(Window { mut window_expr, .. }) => {
                for call in &mut window_expr {
                    if let Expr::Alias(named) = call
                        && let Expr::WindowFunction(call) = &mut *named.expr
                    {
                        call.params.partition_by.extend(values.iter().cloned());
                    }
                }
                LogicalPlan::Window(Window::try_new(window_expr, Arc::new(input)).translate()?)
            }
            other => {
                let expand = Expand::of(&other).ok_or_else(unsupported_correlation)?;
                expand.expansion.clone().over(input).translate()?
            }
        };
        Ok((rows, values))
    }

    fn instance(&mut self, domain: &Domain) -> Result<Pushed> {
        self.renamed(domain.rows.clone(), Vec::new(), domain.columns.clone())
    }

    /// Only `kept`, and `values` under new names.
    fn renamed(&mut self, plan: LogicalPlan, mut kept: Vec<Expr>, values: Vec<Expr>) -> Result<Pushed> {
        let names: Vec<_> = values.iter().map(|_| self.fresh()).collect();
        kept.extend(values.into_iter().zip(&names).map(|(value, name)| value.alias(&name.name)));
        Ok((projection(plan, kept)?, names.into_iter().map(Expr::Column).collect()))
    }

    fn limit(&mut self, limit: &Limit, domain: &Domain) -> Result<Pushed> {
        let (SkipType::Literal(skip), FetchType::Literal(fetch)) =
            (limit.get_skip_type().translate()?, limit.get_fetch_type().translate()?)
        else {
            return Err(SqlError::internal("a limit that is not a constant"));
        };
        let (input, order) = with_order(&limit.input)?.unwrap_or_else(|| (limit.input.as_ref().clone(), Vec::new()));
        let ((input, values), number) = (self.push(&input, domain)?, self.fresh());
        let numbered = with_row_numbers(input, "row_number", &number, values.clone(), order)?;
        let (first, last) = (skip as u64 + 1, fetch.map_or(u64::MAX, |fetch| skip as u64 + fetch as u64));
        Ok((filter(numbered, Expr::Column(number).between(lit(first), lit(last)))?, values))
    }

    /// The columns of `plan`, and then the domain's values under these `names`.
    pub(super) fn push_as(&mut self, plan: &LogicalPlan, domain: &Domain, names: &[Column]) -> Result<LogicalPlan> {
        let (rows, values) = self.push(plan, domain)?;
        let values = values.into_iter().zip(names).map(|(value, name)| value.alias(&name.name));
        projection(rows, columns(plan).into_iter().chain(values).collect())
    }

    fn union(&mut self, union: &Union, domain: &Domain) -> Result<Pushed> {
        let names: Vec<_> = domain.columns.iter().map(|_| self.fresh()).collect();
        let inputs = union.inputs.iter().map(|input| self.push_as(input, domain, &names).map(Arc::new));
        let inputs = inputs.collect::<Result<_>>()?;
        let rows = LogicalPlan::Union(Union::try_new_with_loose_types(inputs).translate()?);
        Ok((rows, names.into_iter().map(Expr::Column).collect()))
    }

    /// A total has a row even for a value that has no input, in which only a count is not NULL.
    fn aggregate(&mut self, aggregate: Aggregate, (input, values): Pushed, domain: &Domain) -> Result<Pushed> {
        let Aggregate { group_expr: keys, aggr_expr: calls, schema, .. } = aggregate;
        if matches!(keys[..], [Expr::GroupingSet(_)]) {
            return Err(SqlError::unsupported("grouping sets in a subquery that reads an outer column"));
        }
        let groups = Aggregate::try_new(Arc::new(input), [keys.as_slice(), &values].concat(), calls.clone());
        let groups = LogicalPlan::Aggregate(groups.translate()?);
        if !keys.is_empty() {
            return Ok((groups, values));
        }
        let (all, wanted) = self.instance(domain)?;
        let mut outputs = wanted.clone();
        for (call, column) in calls.into_iter().zip(schema.columns()) {
            let (name, result) = (column.name.clone(), Expr::Column(column));
            outputs.push(match call.unalias() {
                Expr::AggregateFunction(call) if call.func.name().ends_with("count") => {
                    let zero =
                        ScalarValue::new_zero(schema.field_with_unqualified_name(&name).translate()?.data_type());
                    when(result.clone().is_null(), lit(zero.translate()?)).otherwise(result).translate()?.alias(name)
                }
                _ => result,
            });
        }
        Ok((projection(join(all, JoinType::Left, matching(&wanted, &values, domain), groups)?, outputs)?, wanted))
    }

    /// A side gets the domain if it reads it, or if its rows stay without a match.
    fn join(&mut self, old: &Join, domain: &Domain) -> Result<Pushed> {
        use JoinType::{Full, Inner, Right};
        let is_lateral = matches!(*old.right, LogicalPlan::Subquery(_));
        let on_right = !is_lateral && (matches!(old.join_type, Right | Full) || is_correlated(&old.right));
        let on_left = !on_right || !matches!(old.join_type, Inner | Right) || is_correlated(&old.left);
        let mut side =
            |plan: &LogicalPlan, gets| if gets { self.push(plan, domain) } else { Ok((plan.clone(), Vec::new())) };
        let ((left, of_left), (mut right, of_right)) = (side(&old.left, on_left)?, side(&old.right, on_right)?);
        let values = if on_left && old.join_type != Right { &of_left } else { &of_right };
        if is_lateral {
            right = redirected(right, domain, values)?;
        }
        let LogicalPlan::Join(Join { mut on, filter: mut test, .. }) =
            bound(LogicalPlan::Join(old.clone()), domain, values)?
        else {
            return Err(SqlError::internal("a join is no longer one"));
        };
        match old.null_equality {
            NullEquality::NullEqualsNull => on.extend(of_left.iter().cloned().zip(of_right.iter().cloned())),
            NullEquality::NullEqualsNothing => {
                test = conjunction(test.into_iter().chain(matching(&of_left, &of_right, domain)))
            }
        }
        let new = Join::try_new(
            Arc::new(left),
            Arc::new(right),
            on,
            test,
            old.join_type,
            old.join_constraint,
            old.null_equality,
            false,
        );
        let rows = LogicalPlan::Join(new.translate()?);
        if old.join_type != Full {
            return Ok((rows, values.clone()));
        }
        let either = |(left, right): (Expr, Expr)| when(left.clone().is_null(), right).otherwise(left).translate();
        let values = of_left.into_iter().zip(of_right).map(either).collect::<Result<_>>()?;
        self.renamed(rows, old.schema.columns().into_iter().map(Expr::Column).collect(), values)
    }
}

/// The one step `node`, reading `values` where it read the outer row.
fn bound(node: LogicalPlan, domain: &Domain, values: &[Expr]) -> Result<LogicalPlan> {
    let inner = |plan| redirected(plan, domain, values).map(Transformed::yes).map_err(raise);
    replaced(node.map_subqueries(inner).data().translate()?, domain, values, false).data().translate()
}

/// A subquery of such a step, whose outer row is now the one that has `values`.
fn redirected(plan: LogicalPlan, domain: &Domain, values: &[Expr]) -> Result<LogicalPlan> {
    plan.transform_up_with_subqueries(|node| replaced(node, domain, values, true)).data().translate()
}

fn replaced(
    node: LogicalPlan,
    domain: &Domain,
    values: &[Expr],
    stays_outer: bool,
) -> datafusion::common::Result<Transformed<LogicalPlan>> {
    let replace = |expr: Expr| {
        let Expr::OuterReferenceColumn(field, read) = &expr else { return Ok(Transformed::no(expr)) };
        let value = domain.columns.iter().position(|column| column.try_as_col() == Some(read)).map(|at| &values[at]);
        Ok(match value {
            Some(Expr::Column(value)) if stays_outer => {
                Transformed::yes(Expr::OuterReferenceColumn(Arc::clone(field), value.clone()))
            }
            Some(value) => Transformed::yes(value.clone()),
            None => Transformed::no(expr),
        })
    };
    let names = NamePreserver::new(&node);
    node.map_expressions(|expr| {
        let name = names.save(&expr);
        Ok(expr.transform_up(replace)?.update_data(|expr| name.restore(expr)))
    })
}
