//! Calls of aggregates, over a group or over a window. Each becomes a column that the query computes first.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{Column, ScalarValue};
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{AggregateUDF, Case, Expr, ExprSchemable, SortExpr, lit};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType};

use super::call::{Call, given_types, undefined_function};
use super::compare::{grouping_key, ordering_key};
use super::correlation::has_subquery;
use super::namespace::{Clause, Computed};
use super::typed::Typed;
use super::window::Over;
use super::{Analyzer, refuse};
use crate::error::Translate;
use crate::functions::arithmetic::Arithmetic;
use crate::functions::cast::Coercion;
use crate::functions::decimal::Shape;
use crate::functions::stock::{self, arrow_cast};
use crate::functions::{Overload, aggregate, float, float_sum, frame, gathered, order, precise, sum, time};

const ARGUMENT: Clause = Clause::plain("an aggregate's arguments");

/// Which rows an aggregate sees, and in what order.
#[derive(Clone, Default)]
pub struct Feed {
    pub distinct: bool,
    pub filter: Option<Box<Expr>>,
    pub order_by: Vec<SortExpr>,
    pub over: Option<Over>,
}

impl Analyzer<'_> {
    pub(super) fn aggregate(&mut self, call: &Call<'_>) -> Result<Typed> {
        let clause = self.level.clause;
        if call.over.is_none() && !clause.takes_aggregates {
            return Err(
                SqlState::GROUPING_ERROR.error(format!("aggregate functions are not allowed in {}", clause.name))
            );
        }
        if aggregate::ORDERED_SET.contains(&call.name) != (call.within_group.len() == 1) {
            return Err(
                SqlState::WRONG_OBJECT_TYPE.error("WITHIN GROUP goes with mode and the percentiles, and has one key")
            );
        }
        let ordered = !call.order_by.is_empty() || !call.within_group.is_empty();
        refuse([(
            call.over.is_some() && (call.distinct || ordered),
            "DISTINCT or ORDER BY in a window function's arguments",
        )])?;
        let over = call.over.map(|over| self.over(over)).transpose()?;
        let (arguments, feed) = self.within(if over.is_some() { Clause::WINDOW } else { ARGUMENT }, |this| {
            let ranked = call.within_group.iter().map(|key| &key.expr);
            let arguments = this.arguments_of(call.name, ranked.chain(call.arguments.iter().copied()))?;
            let filter = call.filter.map(|filter| this.condition("FILTER", filter).map(Box::new)).transpose()?;
            let order_by = this.sort_keys(if call.order_by.is_empty() { call.within_group } else { call.order_by })?;
            Ok((arguments, Feed { distinct: call.distinct, filter, order_by, over }))
        })?;
        let kinds: Vec<_> = arguments.iter().map(|argument| argument.kind).collect();
        self.typed_aggregate(call, arguments, feed)?.ok_or_else(|| undefined_function(call.name, kinds))
    }

    fn typed_aggregate(&mut self, call: &Call<'_>, mut arguments: Vec<Typed>, feed: Feed) -> Result<Option<Typed>> {
        let first = arguments.first().and_then(|first| first.kind.scalar());
        let is_interval = first == Some(SqlType::Interval);
        let is_exact = is_interval || first.and_then(Shape::of).is_some();
        Ok(Some(match (call.name, arguments.len()) {
            ("count", 0) if call.star => self.count(lit(1_i64), feed)?,
            ("count", 1) if feed.distinct => self.count(grouping_key(arguments.remove(0)), feed)?,
            ("count", 1) => self.count(arguments.remove(0).expr, feed)?,
            ("sum", 1) if matches!(first, Some(SqlType::SmallInt | SqlType::Integer)) => {
                Typed::new(self.integer_sum(arguments.remove(0), feed)?, SqlType::BigInt)
            }
            ("sum", 1) if is_exact => self.exact_sum(arguments.remove(0), feed)?,
            ("sum", 1) if first == Some(SqlType::Real) => {
                let value = self.coerce(arguments.remove(0), SqlType::Double, Coercion::Implicit)?;
                let total = self.float_sum(value, feed)?;
                Typed::new(self.coerce(total, SqlType::Real, Coercion::Assignment)?, SqlType::Real)
            }
            ("avg", 1) if is_exact => {
                let counted = self.copy(&arguments[0])?.expr;
                let total = self.exact_sum(arguments.remove(0), feed.clone())?;
                let count = self.count(counted, feed)?;
                return self.arithmetic(Arithmetic::Divide, total, count);
            }
            ("min" | "max", 1) if matches!(first, Some(SqlType::Json | SqlType::Jsonb)) => return Ok(None),
            // Arrow's order of intervals and of arrays is not PostgreSQL's.
            ("min" | "max", 1) if let Some(of) = first.filter(|of| is_interval || order::has_key(*of)) => {
                refuse([(feed.over.is_some(), "the least or greatest interval or array of a window")])?;
                let order_by = vec![SortExpr::new(ordering_key(self.copy(&arguments[0])?), call.name == "min", false)];
                let (value, feed) = (vec![arguments.remove(0).expr], Feed { distinct: false, order_by, ..feed });
                Typed::new(self.register(stock::aggregate("first_value")?, value, feed, of.arrow())?, of)
            }
            ("min" | "max", 1) => {
                let Typed { expr, kind, .. } = self.settle(arguments.remove(0))?;
                Typed::of_kind(self.register(stock::aggregate(call.name)?, vec![expr], feed, kind.arrow())?, kind)
            }
            ("array_agg", 1) => self.array_agg(arguments.remove(0), feed)?,
            ("json_agg" | "jsonb_agg", 1) | ("json_object_agg" | "jsonb_object_agg", 2) => {
                self.json_agg(call, arguments, feed)?
            }
            ("percentile_cont", 2) if !is_interval && is_plain_fraction(&arguments[1]) => {
                return self.overloaded(call, arguments, feed);
            }
            ("mode", 1) | ("percentile_disc" | "percentile_cont", 2) => self.ordered_set(call.name, arguments, feed)?,
            ("any_value", 1) => {
                return self.typed_aggregate(&Call { name: "min", arguments: Vec::new(), ..*call }, arguments, feed);
            }
            ("stddev" | "stddev_pop" | "var_samp" | "var_pop", 1) if is_exact && !is_interval && !feed.distinct => {
                self.exact_spread(call.name, arguments.remove(0), feed)?
            }
            ("grouping", 1..) => {
                let keys = arguments.into_iter().map(|key| key.expr).collect();
                Typed::new(self.register(stock::aggregate("grouping")?, keys, feed, DataType::Int32)?, SqlType::Integer)
            }
            _ => return self.overloaded(call, arguments, feed),
        }))
    }

    fn overloaded(&mut self, call: &Call<'_>, arguments: Vec<Typed>, feed: Feed) -> Result<Option<Typed>> {
        let Some(overload) = aggregate::overload(call.name, &given_types(&arguments)) else { return Ok(None) };
        let mut arguments = self.coerce_arguments(overload, arguments)?;
        Ok(Some(match call.name {
            "sum" => self.float_sum(arguments.remove(0), feed)?,
            "avg" => {
                let value = Typed::new(arguments.remove(0), SqlType::Double);
                let counted = self.copy(&value)?.expr;
                let total = self.float_sum(value.expr, feed.clone())?;
                let count = self.count(counted, feed)?;
                return self.arithmetic(Arithmetic::Divide, total, count);
            }
            "percentile_cont" => self.percentile(arguments.remove(0), &arguments[0], feed)?,
            "string_agg" => self.string_agg(overload, arguments, feed)?,
            _ => self.stock_aggregate(overload, arguments, feed)?,
        }))
    }

    /// A variance or a standard deviation of integers or decimals, from exact sums.
    fn exact_spread(&mut self, name: &str, value: Typed, feed: Feed) -> Result<Typed> {
        let exact = value.shape().map_or(SqlType::Numeric, Shape::sure_type);
        let value = Typed::new(self.coerce(value, exact, Coercion::Implicit)?, exact);
        let [left, right, counted] = [self.copy(&value)?, self.copy(&value)?, self.copy(&value)?];
        let square = self
            .arithmetic(Arithmetic::Multiply, left, right)?
            .ok_or_else(|| undefined_function(name, [value.kind]))?;
        let mut arguments = vec![
            self.count(counted.expr, feed.clone())?,
            self.exact_sum(value, feed.clone())?,
            self.exact_sum(square, feed)?,
        ];
        arguments.extend([!name.ends_with("_pop"), name.starts_with("stddev")].map(|flag| Typed::boolean(lit(flag))));
        self.apply(precise::spread(), arguments)
    }

    pub(super) fn stock_aggregate(&mut self, overload: &Overload, arguments: Vec<Expr>, feed: Feed) -> Result<Typed> {
        let function = stock::aggregate(overload.name)?;
        let (arguments, fields) = stock::coerce(function.as_ref(), arguments, overload.arguments)?;
        let returned = function.return_field(&fields).translate()?.data_type().clone();
        let slides = feed.over.is_some() && overload.arguments.iter().all(|taken| *taken == SqlType::Double);
        let function = if slides { frame::recomputed(function) } else { function };
        let column = self.register(function, arguments, feed, returned.clone())?;
        let result = arrow_cast(column, &returned, overload.result.arrow());
        Ok(match overload.result {
            SqlType::Double => Typed::call(float::settled(), vec![result]),
            sql_type => Typed::new(result, sql_type),
        })
    }

    fn float_sum(&mut self, value: Expr, feed: Feed) -> Result<Typed> {
        let function = match feed {
            Feed { distinct: true, .. } => gathered::distinct_sum(),
            Feed { over: Some(_), .. } => frame::recomputed(float_sum::function()),
            _ => float_sum::function(),
        };
        let feed = Feed { distinct: false, order_by: Vec::new(), ..feed };
        Ok(Typed::new(self.register(function, vec![value], feed, DataType::Float64)?, SqlType::Double))
    }

    fn percentile(&mut self, value: Expr, fraction: &Expr, feed: Feed) -> Result<Typed> {
        refuse([(feed.distinct, "DISTINCT with WITHIN GROUP")])?;
        let (value, fraction) = match fraction.as_literal() {
            Some(&ScalarValue::Float64(Some(fraction @ 0.0..=1.0))) => (value, fraction),
            Some(ScalarValue::Float64(Some(fraction))) => {
                let message = format!("percentile value {fraction} is not between 0 and 1");
                return Err(SqlState::NUMERIC_VALUE_OUT_OF_RANGE.error(message));
            }
            // The result is NULL, but the query still has one row for each group.
            Some(_) => (lit(ScalarValue::Float64(None)), 0.0),
            None => return Err(SqlError::unsupported("a percentile's fraction that is not a constant")),
        };
        let function = gathered::percentile(fraction, feed.order_by.iter().any(|key| !key.asc));
        let feed = Feed { order_by: Vec::new(), ..feed };
        Ok(Typed::new(self.register(function, vec![value], feed, DataType::Float64)?, SqlType::Double))
    }

    fn integer_sum(&mut self, value: Typed, feed: Feed) -> Result<Expr> {
        let total = self.exact_sum(value, feed)?;
        self.coerce(total, SqlType::BigInt, Coercion::Assignment)
    }

    /// The sum of integers, decimals or intervals.
    fn exact_sum(&mut self, value: Typed, feed: Feed) -> Result<Typed> {
        let Some(shape) = value.kind.scalar().and_then(Shape::of) else {
            refuse([(feed.distinct, "the sum or average of DISTINCT intervals")])?;
            let mut totals = Vec::new();
            for field in time::interval_fields() {
                let field = Typed::call(field, vec![self.copy(&value)?.expr]);
                totals.push(self.integer_sum(field, feed.clone())?);
            }
            return Ok(Typed::call(time::interval_of_fields(), totals));
        };
        let (taken, total) = sum::types(shape);
        let value = self.coerce(value, taken, Coercion::Implicit)?;
        let feed = Feed { order_by: Vec::new(), ..feed };
        Ok(Typed::new(self.register(sum::function(total), vec![value], feed, total.arrow())?, total))
    }

    fn count(&mut self, value: Expr, feed: Feed) -> Result<Typed> {
        // The averages of columns without NULLs then share one count.
        let never_null = self.level.schema.as_ref().is_some_and(|schema| value.nullable(schema).is_ok_and(|may| !may));
        let every_row = never_null && !feed.distinct && matches!(value, Expr::Column(_));
        let feed = Feed { order_by: Vec::new(), ..feed };
        let counted = vec![if every_row { lit(1_i64) } else { value }];
        Ok(Typed::new(self.register(stock::aggregate("count")?, counted, feed, DataType::Int64)?, SqlType::BigInt))
    }

    /// Notes that the query must compute this call, and gives the column that will hold it.
    pub(super) fn register(
        &mut self,
        function: Arc<AggregateUDF>,
        arguments: Vec<Expr>,
        feed: Feed,
        data_type: DataType,
    ) -> Result<Expr> {
        let Feed { distinct, filter, order_by, over } = feed;
        if let Some(over) = over {
            let arguments = guarded(arguments, filter.as_deref());
            return Ok(self.register_window(function.into(), arguments, filter, over, data_type));
        }
        let has_own_column = arguments.iter().any(Expr::any_column_refs);
        let is_outer =
            |expr: &Expr| expr.exists(|expr| Ok(matches!(expr, Expr::OuterReferenceColumn(..)))).unwrap_or(false);
        refuse([(!has_own_column && arguments.iter().any(is_outer), "an aggregate of an outer query's columns")])?;
        let arguments: Vec<_> = arguments.into_iter().map(|argument| self.hoist_subqueries(argument)).collect();
        let filter = filter.map(|filter| Box::new(self.hoist_subqueries(*filter)));
        let arguments = guarded(arguments, filter.as_deref());
        let name = function.name().to_owned();
        let call =
            Expr::AggregateFunction(AggregateFunction::new_udf(function, arguments, distinct, filter, order_by, None));
        if let Some(known) = self.level.aggregates.iter().find(|known| known.call == call) {
            return Ok(Expr::Column(known.column.clone()));
        }
        // DataFusion optimizes a call best under its own name, which two different calls may share.
        let mut column = Column::new_unqualified(call.schema_name().to_string());
        if name == "grouping" || self.level.aggregates.iter().any(|known| known.column == column) {
            column = self.fresh(&name);
        }
        self.level.aggregates.push(Computed { call, column: column.clone(), data_type });
        Ok(Expr::Column(column))
    }

    /// DataFusion turns a subquery into a join in a projection, but not in an aggregate.
    fn hoist_subqueries(&mut self, expr: Expr) -> Expr {
        if has_subquery(&expr) { Expr::Column(self.hoist(expr)) } else { expr }
    }

    pub(super) fn hoist(&mut self, expr: Expr) -> Column {
        let column = self.fresh("value");
        self.level.hoisted.push(expr.alias(&column.name));
        column
    }
}

/// Whether a percentile's fraction is one constant, for which only doubles need to be held.
fn is_plain_fraction(fraction: &Typed) -> bool {
    fraction.kind.element().is_none() && fraction.expr.as_literal().is_some()
}

/// DataFusion computes arguments for all rows, so one could fail for a row that `FILTER` is there to keep from it.
fn guarded(arguments: Vec<Expr>, filter: Option<&Expr>) -> Vec<Expr> {
    let Some(filter) = filter.filter(|filter| !filter.is_volatile() && !has_subquery(filter)) else { return arguments };
    let guard = |argument: Expr| match argument {
        Expr::Column(_) | Expr::Literal(..) => argument,
        computed => Expr::Case(Case::new(None, vec![(Box::new(filter.clone()), Box::new(computed))], None)),
    };
    arguments.into_iter().map(guard).collect()
}
