//! The aggregates that keep all of a group's values. Each gathers them in an array, and then works on that.
//!
//! - Without an `ORDER BY` of its own, one takes its rows in the order of a sorted subquery in `FROM`.

use arrow::datatypes::DataType;
use datafusion::logical_expr::{Expr, LogicalPlan, SortExpr, lit};
use datafusion::sql::sqlparser::ast;
use tricklehouse_types::{ArrayBuilder, Result, SqlState, SqlType};

use super::aggregate::Feed;
use super::call::{Call, settled_types};
use super::conditional::case;
use super::correlation::{has_one_row, has_subquery};
use super::grouping::Grouping;
use super::namespace::Computed;
use super::order::sort_key;
use super::subquery::only_column;
use super::typed::{Kind, Typed};
use super::{Analyzer, Rows, projection, refuse};
use crate::error::Translate;
use crate::expand::Expand;
use crate::functions::array_build::{self, array_of};
use crate::functions::{Overload, array_edit, json_build, order, ranked, stock};

/// It is copied for each row of a batch before the memory is counted.
const MAX_DELIMITER_BYTES: usize = 4096;

/// `plan` with the columns that it is sorted by, which a projection may have dropped, and that order.
#[recursive::recursive]
pub fn with_order(plan: &LogicalPlan) -> Result<Option<(LogicalPlan, Vec<SortExpr>)>> {
    let input = match plan {
        LogicalPlan::Sort(sort) => return Ok(Some((plan.clone(), sort.expr.clone()))),
        LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::Limit(_) => plan.inputs()[0],
        _ => {
            let of_one_row = Expand::of(plan).filter(|expand| has_one_row(&expand.input));
            return Ok(of_one_row.map(|expand| (plan.clone(), vec![expand.expansion.ordinal().sort(true, false)])));
        }
    };
    let Some((input, order)) = with_order(input)? else { return Ok(None) };
    let LogicalPlan::Projection(outputs) = plan else {
        return Ok(Some((plan.with_new_exprs(plan.expressions(), vec![input]).translate()?, order)));
    };
    let mut exprs = outputs.expr.clone();
    for column in order.iter().flat_map(|key| key.expr.column_refs()).cloned().map(Expr::Column) {
        if !exprs.contains(&column) {
            exprs.push(column);
        }
    }
    Ok(Some((projection(input, exprs)?, order)))
}

impl Analyzer<'_> {
    /// Gives an aggregate of `value` the order that it has in PostgreSQL if it names none. There, duplicates are dropped
    /// by sorting.
    pub(super) fn settle_order(&self, feed: &mut Feed, value: &Expr) {
        match feed {
            Feed { order_by, over: None, .. } if !order_by.is_empty() => {}
            Feed { distinct: false, order_by, over: None, .. } => order_by.clone_from(&self.level.input_order),
            Feed { order_by, over: None, .. } if !has_subquery(value) && !value.is_volatile() => {
                order_by.push(SortExpr::new(value.clone(), true, false));
            }
            _ => {}
        }
    }

    pub(super) fn string_agg(&mut self, overload: &Overload, arguments: Vec<Expr>, mut feed: Feed) -> Result<Typed> {
        let delimiter = arguments[1].as_literal().and_then(|it| it.try_as_str()).map(Option::unwrap_or_default);
        if delimiter.is_some_and(|it| it.len() > MAX_DELIMITER_BYTES) {
            let message = format!("the delimiter of string_agg is over the limit of {MAX_DELIMITER_BYTES} bytes");
            return Err(SqlState::PROGRAM_LIMIT_EXCEEDED.error(message));
        }
        self.settle_order(&mut feed, &arguments[0]);
        // DataFusion sorts the input for its `string_agg`, so a query's calls of it must share their order.
        let has_other_order = |known: &Computed| {
            matches!(&known.call, Expr::AggregateFunction(call) if call.func.name() == overload.name
                && !call.params.order_by.is_empty() && call.params.order_by != feed.order_by)
        };
        let clashes = !feed.order_by.is_empty() && self.level.aggregates.iter().any(has_other_order);
        let Some(delimiter) = delimiter.filter(|_| clashes) else {
            return self.stock_aggregate(overload, arguments, feed);
        };
        let value = Typed::new(arguments[0].clone(), SqlType::Text);
        let is_given = self.copy(&value)?.expr.is_not_null();
        let filter = match feed.filter.take() {
            Some(filter) => case(vec![(*filter, is_given)], None).is_true(),
            None => is_given,
        };
        let parts = self.gathered(value, Feed { filter: Some(Box::new(filter)), ..feed })?;
        self.call("array_to_string", vec![parts, Typed::constant(delimiter.into(), SqlType::Text)])
    }

    pub(super) fn array_agg(&mut self, value: Typed, mut feed: Feed) -> Result<Typed> {
        let value = self.settle(value)?;
        refuse([(feed.distinct && value.kind.element().is_some(), "array_agg of DISTINCT arrays")])?;
        if feed.distinct && value.kind.scalar().is_some_and(|of| order::has_key(of) || of == SqlType::Interval) {
            let key = self.copy(&value)?;
            return self.distinct_array(value, key, feed);
        }
        self.settle_order(&mut feed, &value.expr);
        self.gathered(value, feed)
    }

    fn gathered(&mut self, value: Typed, feed: Feed) -> Result<Typed> {
        let of = value.kind.scalar().unwrap_or(SqlType::Text);
        refuse([(of.is_vector(), &format!("an array of {of}"))])?;
        let list = self.register(
            stock::aggregate("array_agg")?,
            vec![value.expr],
            feed,
            DataType::new_list(of.arrow(), true),
        )?;
        Ok(Typed::call(array_build::of_list(of), vec![list]))
    }

    /// DataFusion can sort distinct values only by themselves, so these are sorted by `key` and then thinned.
    fn distinct_array(&mut self, value: Typed, key: Typed, mut feed: Feed) -> Result<Typed> {
        if feed.order_by.is_empty() && !has_subquery(&key.expr) {
            feed.order_by.push(sort_key(key, ast::OrderByOptions::default()));
        }
        let array = self.gathered(value, Feed { distinct: false, ..feed })?;
        self.apply(array_edit::distinct(array.kind.scalar().unwrap_or(SqlType::TEXT_ARRAY)), vec![array])
    }

    /// `json_agg` or `json_object_agg`, or their twins for `jsonb`.
    pub(super) fn json_agg(&mut self, call: &Call<'_>, arguments: Vec<Typed>, mut feed: Feed) -> Result<Typed> {
        let key = self.copy(&arguments[0])?;
        let is_row = key.kind == Kind::Scalar(SqlType::Json) && self.whole_row(call.arguments[0])?.is_some();
        let marks = match arguments.len() {
            1 if is_row || key.kind.element().is_some() => ["[", ", \n ", "]"],
            1 => ["[", ", ", "]"],
            _ => ["{ ", ", ", " }"],
        };
        let part = self.apply(json_build::part(settled_types(&arguments)), arguments)?;
        let parts = if feed.distinct {
            let key = if is_row { self.copy(&part)? } else { key };
            self.distinct_array(part, key, feed)?
        } else {
            self.settle_order(&mut feed, &part.expr);
            self.gathered(part, feed)?
        };
        let result = if call.name.starts_with("jsonb") { SqlType::Jsonb } else { SqlType::Json };
        let marks = marks.map(|mark| Typed::constant(mark.into(), SqlType::Text));
        self.apply(json_build::of_parts(result), [parts].into_iter().chain(marks).collect())
    }

    /// The arguments are the value of `WITHIN GROUP`, and a percentile's fraction or array of them.
    pub(super) fn ordered_set(&mut self, name: &str, mut arguments: Vec<Typed>, feed: Feed) -> Result<Typed> {
        let mut value = self.settle(arguments.remove(0))?;
        refuse([
            (feed.distinct, "DISTINCT with WITHIN GROUP"),
            (value.kind.element().is_some(), "WITHIN GROUP of arrays"),
        ])?;
        if name == "percentile_cont" && value.kind != Kind::Scalar(SqlType::Interval) {
            value = self.coerce_kind(value, Kind::Scalar(SqlType::Double))?;
        }
        let fraction = arguments
            .first()
            .map(|it| if it.kind.element().is_some() { array_of(SqlType::Double) } else { SqlType::Double });
        let kernel = ranked::summary(name, value.kind.scalar().unwrap_or(SqlType::Text), fraction);
        let descending = Typed::boolean(lit(feed.order_by.iter().any(|key| !key.asc)));
        let values = self.gathered(value, Feed { order_by: Vec::new(), ..feed })?;
        self.apply(kernel, [values, descending].into_iter().chain(arguments).collect())
    }

    /// `ARRAY(query)`.
    pub(super) fn array_of_rows(&mut self, query: &ast::Query) -> Result<Typed> {
        let rows = self.subquery_rows(query)?;
        let Rows { plan, columns } = self.relation(rows)?.rows();
        let (plan, order_by) = with_order(&plan)?.unwrap_or((plan, Vec::new()));
        let array = self.nested(|this| {
            let array = this.gathered(only_column(columns)?, Feed { order_by, ..Feed::default() })?;
            let total = this.group(plan, Grouping::default(), Vec::new())?;
            Ok(Typed::of_kind(this.single_value(total, array.expr)?, array.kind))
        })?;
        let element = array.kind.element().unwrap_or(SqlType::Text);
        self.coalesce(vec![array, Typed::constant(ArrayBuilder::new(element).finish_flat()?, array_of(element))])
    }
}
