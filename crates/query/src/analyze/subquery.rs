//! Subqueries in expressions, in the forms that DataFusion turns into joins correctly.
//!
//! `IN`, `ANY` and `ALL` ask two things of the subquery: whether some row matches, and whether some row
//! might. Asking both with `EXISTS` gives the right answer for NULLs wherever the test stands.

use std::sync::Arc;

use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::expr::{AggregateFunction, Exists, InSubquery};
use datafusion::logical_expr::{Aggregate, Expr, LogicalPlan, Operator, SortExpr, lit};
use datafusion::sql::sqlparser::ast::{self, BinaryOperator};
use tricklehouse_types::{Result, SqlState, SqlType, Value};

use super::coerce::common_kind;
use super::compare::{comparison_operator, equality_key};
use super::conditional::case;
use super::correlation::{correlated_limit, has_one_row, is_correlated, is_total, subquery};
use super::expression::negate_if;
use super::namespace::Clause;
use super::typed::Typed;
use super::{Analyzer, Rows, filter, projection, refuse};
use crate::error::{Translate, too_many_rows};
use crate::functions::kernel::{Body, Kernel};
use crate::functions::stock;

/// What the place of a test needs from it.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    /// Only whether it is true.
    Truth,
    /// True, false or NULL.
    Value,
}

/// DataFusion's optimizer takes twice as long for each level.
const MAX_DEPTH: usize = 16;

/// Counts the subqueries of expressions that lie one within another, by way of views and `WITH` queries too.
#[recursive::recursive]
pub(super) fn check_depth(plan: &LogicalPlan, depth: usize) -> datafusion::common::Result<TreeNodeRecursion> {
    if depth > MAX_DEPTH {
        let error = SqlState::STATEMENT_TOO_COMPLEX.error(format!("subqueries are nested more than {MAX_DEPTH} deep"));
        return Err(crate::error::raise(error.with_hint("Write some of them as joins.")));
    }
    plan.apply(|node| node.apply_subqueries(|inner| check_depth(inner, depth + 1)))
}

impl Analyzer<'_> {
    pub(super) fn subquery_rows(&mut self, query: &ast::Query) -> Result<Rows> {
        refuse([(self.level.clause == Clause::STANDALONE, "a subquery in this expression")])?;
        self.query(query, &[])
    }

    pub(super) fn scalar_subquery(&mut self, query: &ast::Query) -> Result<Typed> {
        let Rows { plan, columns } = self.subquery_rows(query)?;
        let value = only_column(columns)?;
        let Typed { expr, kind, .. } = self.settle(value)?;
        let expr = match correlated_limit(&plan) {
            Some((LogicalPlan::Sort(sort), 1)) => {
                self.summary(sort.input.as_ref().clone(), "first_value", expr, sort.expr.clone())?
            }
            Some((input, 1)) => self.summary(input.clone(), "first_value", expr, Vec::new())?,
            _ if has_one_row(&plan) || !is_correlated(&plan) => self.single_value(plan, expr)?,
            // The count is checked outside, where only the groups that an outer row asks for are seen.
            _ => {
                let counted = self.copy_plan(&plan)?;
                let count = self.summary(counted, "count", lit(1_i64), Vec::new())?;
                case(vec![(at_most_one().call(vec![count]), self.summary(plan, "min", expr, Vec::new())?)], None)
            }
        };
        Ok(Typed::of_kind(expr, kind))
    }

    /// The subquery `SELECT value FROM plan`.
    pub(super) fn single_value(&mut self, plan: LogicalPlan, value: Expr) -> Result<Expr> {
        Ok(Expr::ScalarSubquery(subquery(projection(plan, vec![value.alias(self.fresh("subquery").name)])?)))
    }

    /// The subquery `SELECT function(value ORDER BY keys) FROM plan`.
    fn summary(&mut self, plan: LogicalPlan, function: &str, value: Expr, keys: Vec<SortExpr>) -> Result<Expr> {
        let call = AggregateFunction::new_udf(stock::aggregate(function)?, vec![value], false, None, keys, None);
        let total = Aggregate::try_new(Arc::new(plan), Vec::new(), vec![Expr::AggregateFunction(call)]).translate()?;
        let output = Expr::from(total.schema.qualified_field(0));
        self.single_value(LogicalPlan::Aggregate(total), output)
    }

    pub(super) fn exists(&mut self, query: &ast::Query) -> Result<Expr> {
        let plan = self.subquery_rows(query)?.plan;
        match correlated_limit(&plan) {
            Some((input, 1..)) => self.has_rows(input.clone()),
            _ => self.has_rows(plan),
        }
    }

    fn has_rows(&mut self, plan: LogicalPlan) -> Result<Expr> {
        let correlated = is_correlated(&plan);
        match &plan {
            _ if correlated && is_total(&plan) => return Ok(lit(true)),
            LogicalPlan::Filter(having)
                if correlated && is_total(&having.input) && !having.predicate.contains_outer() =>
            {
                return Ok(self.single_value(having.input.as_ref().clone(), having.predicate.clone())?.is_true());
            }
            _ => {}
        }
        if correlated && self.level.clause.is_filter {
            let plan = projection(plan, vec![lit(true).alias(self.fresh("exists").name)])?;
            return Ok(Expr::Exists(Exists::new(subquery(plan), false)));
        }
        let plan = if correlated { plan } else { super::limit::limited(plan, None, Some(1)) };
        Ok(self.summary(plan, "count", lit(1_i64), Vec::new())?.gt(lit(0_i64)))
    }

    /// `left operator ANY (right)`, or `ALL`: which is true when no element fails the test.
    pub(super) fn quantified(
        &mut self,
        left: &ast::Expr,
        operator: &BinaryOperator,
        right: &ast::Expr,
        all: bool,
        wanted: Wanted,
    ) -> Result<Expr> {
        let sought = comparison_operator(operator).and_then(|test| if all { test.negate() } else { Some(test) });
        let Some(sought) = sought else { return self.any_pattern(left, operator, right, all) };
        let found = match right {
            ast::Expr::Subquery(query) => return self.any_row(left, sought, query, all, wanted),
            ast::Expr::Array(array) if !array.elem.iter().any(|item| matches!(item, ast::Expr::Array(_))) => {
                let (left, mut elements) = (self.row(left)?, self.expressions(&array.elem)?);
                let kind = common_kind("ARRAY", &elements).ok();
                self.coerce_elements(elements.iter_mut().collect(), kind)?;
                self.compare_with_any(left, sought, elements.into_iter().map(|element| vec![element]).collect())?
            }
            _ => {
                let (left, right) = (self.expression(left)?, self.expression(right)?);
                self.any_element(left, sought, right)?
            }
        };
        Ok(negate_if(all, found))
    }

    /// Whether `left` compares so with any row of `query`, or the opposite.
    pub(super) fn any_row(
        &mut self,
        left: &ast::Expr,
        operator: Operator,
        query: &ast::Query,
        negated: bool,
        wanted: Wanted,
    ) -> Result<Expr> {
        let (mut left, rows) = (self.row(left)?, self.subquery_rows(query)?);
        let Rows { plan, columns } = self.relation(rows)?.rows();
        let mut right: Vec<_> = columns.into_iter().map(|(_, value)| value).collect();
        if left.len() != right.len() {
            let excess = if right.len() > left.len() { "many" } else { "few" };
            return Err(SqlState::SYNTAX_ERROR.error(format!("subquery has too {excess} columns")));
        }
        if right.len() == 1 && is_total(&plan) {
            let Typed { expr, kind, .. } = right.remove(0);
            let total = Typed::of_kind(self.single_value(plan, expr)?, kind);
            return Ok(negate_if(negated, self.compare(left.remove(0), operator, total)?));
        }
        let one_equality = operator == Operator::Eq && left.len() == 1;
        let only_found = wanted == Wanted::Truth && !negated;
        if one_equality && only_found && self.level.clause.is_filter {
            let [left, right] = self.comparable(left.remove(0), operator, right.remove(0))?.map(equality_key);
            let plan = projection(plan, vec![right.alias(self.fresh("element").name)])?;
            return Ok(Expr::InSubquery(InSubquery::new(Box::new(left), subquery(plan), false)));
        }
        let inside = self.copy_row(&left)?.into_iter().map(|field| self.level.seen_from_inside(field));
        let test = self.compare_rows(inside.collect::<Result<_>>()?, operator, right.clone())?;
        let found = self.has_row_where(&plan, test.clone())?;
        if only_found {
            return Ok(found);
        }
        // For one column the doubt needs no comparison of every pair of rows.
        let doubt = match (left.as_slice(), right.as_slice()) {
            ([left], [right]) => {
                let unknown_left = left.expr.clone().is_null().and(self.has_row_where(&plan, lit(true))?);
                self.has_row_where(&plan, right.expr.clone().is_null())?.or(unknown_left)
            }
            _ => self.has_row_where(&plan, test.is_null())?,
        };
        Ok(match wanted {
            Wanted::Truth => negate_if(true, found).and(negate_if(true, doubt)),
            Wanted::Value => {
                case(vec![(found, lit(!negated)), (doubt, lit(ScalarValue::Boolean(None)))], Some(lit(negated)))
            }
        })
    }

    fn has_row_where(&mut self, plan: &LogicalPlan, test: Expr) -> Result<Expr> {
        let plan = self.copy_plan(plan)?;
        self.has_rows(filter(plan, test)?)
    }
}

pub fn only_column(mut columns: Vec<(String, Typed)>) -> Result<Typed> {
    match (columns.pop(), columns.pop()) {
        (Some((_, value)), None) => Ok(value),
        _ => Err(SqlState::SYNTAX_ERROR.error("subquery must return only one column")),
    }
}

fn at_most_one() -> Kernel {
    let check = Body::Cells(|row| if row.int(0) > 1 { Err(too_many_rows()) } else { Ok(Value::Boolean(true)) });
    Kernel::new("at_most_one_row", vec![SqlType::BigInt], SqlType::Boolean, check)
}
