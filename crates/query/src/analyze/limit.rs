//! `LIMIT`, `OFFSET` and `FETCH`.
//!
//! - Counts that are known while planning make a limit. `WITH TIES`, and a count that a subquery gives, number the rows
//!   and filter them.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, Limit, LogicalPlan, Sort, lit};
use datafusion::sql::sqlparser::ast::{self, LimitClause};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value};

use super::correlation::has_subquery;
use super::namespace::Clause;
use super::window::with_row_numbers;
use super::{Analyzer, filter};
use crate::compiled::evaluate_constant;
use crate::functions::kernel::{Body, Kernel, Row};
use crate::functions::stock::arrow_cast;

pub fn limited(plan: LogicalPlan, skip: Option<i64>, fetch: Option<i64>) -> LogicalPlan {
    if skip.is_none() && fetch.is_none() {
        return plan;
    }
    let count = |rows: Option<i64>| rows.map(|rows| Box::new(lit(rows)));
    // DataFusion adds the two.
    let fetch = fetch.filter(|fetch| fetch.checked_add(skip.unwrap_or(0)).is_some());
    LogicalPlan::Limit(Limit { skip: count(skip), fetch: count(fetch), input: Arc::new(plan) })
}

impl Analyzer<'_> {
    pub(super) fn limit(&mut self, plan: LogicalPlan, query: &ast::Query) -> Result<LogicalPlan> {
        let (limit, offset) = match &query.limit_clause {
            None if query.fetch.is_none() => return Ok(plan),
            None => (None, None),
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) if limit_by.is_empty() => {
                (limit.as_ref(), offset.as_ref())
            }
            Some(clause) => return Err(SqlError::unsupported(clause.to_string().trim())),
        };
        let skip = self.row_limit("OFFSET", offset.map(|offset| &offset.value))?;
        let fetch = match &query.fetch {
            Some(_) if limit.is_some() => {
                return Err(SqlState::SYNTAX_ERROR.error("multiple LIMIT clauses not allowed"));
            }
            Some(fetch) if fetch.percent => return Err(SqlError::unsupported(fetch)),
            Some(ast::Fetch { quantity: None, .. }) => lit(1_i64),
            fetch => self.row_limit("LIMIT", fetch.as_ref().and_then(|fetch| fetch.quantity.as_ref()).or(limit))?,
        };
        let with_ties = query.fetch.as_ref().is_some_and(|fetch| fetch.with_ties);
        if with_ties || has_subquery(&skip) || has_subquery(&fetch) {
            return self.numbered_limit(plan, [skip, fetch], with_ties);
        }
        let known = |clause, count| match evaluate_constant(clause, count)? {
            ScalarValue::Int64(Some(rows)) => not_negative(clause, rows).map(Some),
            _ => Ok(None),
        };
        Ok(limited(plan, known("OFFSET", &skip)?, known("LIMIT", &fetch)?))
    }

    /// NULL if there is none.
    fn row_limit(&mut self, clause: &'static str, count: Option<&ast::Expr>) -> Result<Expr> {
        let Some(count) = count else { return Ok(lit(ScalarValue::Int64(None))) };
        let count = self.nested(|this| this.within(Clause::plain(clause), |this| this.expression(count)))?;
        self.argument_of(clause, count, SqlType::BigInt)
    }

    fn numbered_limit(&mut self, plan: LogicalPlan, counts: [Expr; 2], with_ties: bool) -> Result<LogicalPlan> {
        let (mut plan, order) = match plan {
            LogicalPlan::Sort(sort) => (Arc::unwrap_or_clone(sort.input), sort.expr),
            _ if with_ties => {
                return Err(SqlState::SYNTAX_ERROR.error("WITH TIES cannot be specified without ORDER BY clause"));
            }
            unsorted => (unsorted, Vec::new()),
        };
        let mut places = Vec::new();
        for function in ["row_number"].into_iter().chain(with_ties.then_some("rank")) {
            let column = self.fresh(function);
            plan = with_row_numbers(plan, function, &column, Vec::new(), order.clone())?;
            places.push(arrow_cast(Expr::Column(column), &DataType::UInt64, SqlType::BigInt.arrow()));
        }
        let arguments: Vec<_> = counts.into_iter().chain(places).collect();
        let test = Kernel::new(
            "within_limit",
            vec![SqlType::BigInt; arguments.len()],
            SqlType::Boolean,
            Body::CellsWithNulls(is_within),
        );
        let plan = filter(plan, test.call(arguments))?;
        Ok(if order.is_empty() {
            plan
        } else {
            LogicalPlan::Sort(Sort { expr: order, input: Arc::new(plan), fetch: None })
        })
    }
}

/// Of the offset, the limit, the row's number, and with ties its rank.
fn is_within(row: &Row<'_>) -> Result<Value<'static>> {
    let skip = not_negative("OFFSET", row.int(0))?;
    let fetch = if row.is_null(1) { i64::MAX } else { not_negative("LIMIT", row.int(1))? };
    Ok(Value::Boolean(fetch > 0 && row.int(2) > skip && row.int_or(3, row.int(2)) <= skip.saturating_add(fetch)))
}

fn not_negative(clause: &str, rows: i64) -> Result<i64> {
    let state =
        if clause == "LIMIT" { SqlState::INVALID_ROW_COUNT_IN_LIMIT } else { SqlState::INVALID_ROW_COUNT_IN_OFFSET };
    if rows < 0 { Err(state.error(format!("{clause} must not be negative"))) } else { Ok(rows) }
}
