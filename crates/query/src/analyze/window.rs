//! Window functions, their `OVER` clauses, and the plan that computes them.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::{Column, ScalarValue};
use datafusion::logical_expr::expr::{WindowFunction, WindowFunctionParams};
use datafusion::logical_expr::{
    Expr, LogicalPlan, SortExpr, Window, WindowFrame, WindowFrameBound, WindowFrameUnits, WindowFunctionDefinition, lit,
};
use datafusion::sql::sqlparser::ast::{self, NamedWindowExpr, WindowType};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value};

use super::call::{Call, undefined_function};
use super::conditional::case;
use super::namespace::{Clause, Computed};
use super::order::sort_key;
use super::typed::{Kind, Typed};
use super::{Analyzer, Arguments, refuse};
use crate::error::Translate;
use crate::functions::cast::{Coercion, is_float, is_integer, rank};
use crate::functions::decimal::Shape;
use crate::functions::float;
use crate::functions::stock::{self, arrow_cast};
use crate::syntax::names::identifier;

const RANKS: [&str; 3] = ["row_number", "rank", "dense_rank"];
const OTHERS: [&str; 8] =
    ["percent_rank", "cume_dist", "ntile", "lag", "lead", "first_value", "last_value", "nth_value"];

pub fn exists(name: &str) -> bool {
    RANKS.contains(&name) || OTHERS.contains(&name)
}

/// An `OVER` clause.
#[derive(Clone)]
pub struct Over {
    partition_by: Vec<Expr>,
    order_by: Vec<SortExpr>,
    frame: WindowFrame,
}

impl Over {
    fn call(self, fun: WindowFunctionDefinition, args: Vec<Expr>, filter: Option<Box<Expr>>) -> Expr {
        let Self { partition_by, order_by, frame: window_frame } = self;
        let params = WindowFunctionParams {
            args,
            partition_by,
            order_by,
            window_frame,
            filter,
            null_treatment: None,
            distinct: false,
        };
        WindowFunction { fun, params }.into()
    }
}

impl Analyzer<'_> {
    pub(super) fn window_function(&mut self, call: &Call<'_>) -> Result<Typed> {
        let name = call.name;
        refuse([(!call.within_group.is_empty(), &format!("{name} with WITHIN GROUP"))])?;
        let over = call.over.ok_or_else(|| {
            SqlState::WRONG_OBJECT_TYPE.error(format!("window function {name} requires an OVER clause"))
        })?;
        let plain = !call.distinct && call.filter.is_none() && call.order_by.is_empty() && call.within_group.is_empty();
        refuse([(!plain, "DISTINCT, FILTER or ORDER BY in a window function's arguments")])?;
        let over = self.over(over)?;
        let mut given = self.within(Clause::WINDOW, |this| this.expressions(call.arguments.iter().copied()))?;
        let (arguments, returned, kind) = match (name, given.len()) {
            (_, 0) if RANKS.contains(&name) => (Vec::new(), DataType::UInt64, Kind::Scalar(SqlType::BigInt)),
            ("percent_rank" | "cume_dist", 0) => (Vec::new(), DataType::Float64, Kind::Scalar(SqlType::Double)),
            ("ntile", 1) => match self.row_count(name, given.remove(0))? {
                None => return Ok(Typed::constant(Value::Null, SqlType::Integer)),
                Some(..=0) => return Err(not_positive(name, SqlState::INVALID_ARGUMENT_FOR_NTILE)),
                Some(tiles) => (vec![lit(tiles)], DataType::UInt64, Kind::Scalar(SqlType::Integer)),
            },
            ("first_value" | "last_value", 1) | ("nth_value", 2) | ("lag" | "lead", 1..=3) => {
                let count = (given.len() > 1).then(|| self.row_count(name, given.remove(1))).transpose()?;
                let (mut arguments, kind) = self.unify(name, given)?;
                if arguments.get(1).is_some_and(|default| default.as_literal().is_none())
                    && let Some(Some(count)) = count
                {
                    let function = stock::window(name)?;
                    let mut read = |value, of| {
                        self.register_window(
                            Arc::clone(&function).into(),
                            vec![value, lit(count)],
                            None,
                            over.clone(),
                            of,
                        )
                    };
                    let (has_row, value) =
                        (read(lit(true), DataType::Boolean), read(arguments.remove(0), kind.arrow()));
                    return Ok(Typed::of_kind(case(vec![(has_row.is_not_null(), value)], arguments.pop()), kind));
                }
                match count {
                    Some(None) => return self.coerce_kind(Typed::untyped(None), kind),
                    Some(Some(..=0)) if name == "nth_value" => {
                        return Err(not_positive(name, SqlState::INVALID_ARGUMENT_FOR_NTH_VALUE));
                    }
                    Some(Some(count)) => arguments.insert(1, lit(count)),
                    None => {}
                }
                (arguments, kind.arrow(), kind)
            }
            _ => return Err(undefined_function(name, given.iter().map(|argument| argument.kind))),
        };
        let column = self.register_window(stock::window(name)?.into(), arguments, None, over, returned.clone());
        Ok(Typed::of_kind(arrow_cast(column, &returned, kind.arrow()), kind))
    }

    /// `None` for NULL.
    fn row_count(&mut self, function: &str, count: Typed) -> Result<Option<i64>> {
        match self.argument_of(function, count, SqlType::Integer)?.as_literal() {
            Some(ScalarValue::Int32(count)) => Ok(count.map(i64::from)),
            _ => Err(SqlError::unsupported("a window function's count that is not a constant")),
        }
    }

    pub(super) fn register_window(
        &mut self,
        function: WindowFunctionDefinition,
        arguments: Vec<Expr>,
        filter: Option<Box<Expr>>,
        over: Over,
        data_type: DataType,
    ) -> Expr {
        let column = self.fresh(function.name());
        let function = match function {
            WindowFunctionDefinition::AggregateUDF(function)
                if !data_type.is_primitive() && data_type != DataType::Boolean =>
            {
                let one_frame = over.frame.start_bound.is_unbounded() && over.frame.end_bound.is_unbounded();
                crate::meter::metered(function, one_frame).into()
            }
            other => other,
        };
        let call = over.call(function, arguments, filter);
        if let Some(known) = self.level.windows.iter().find(|known| known.call == call) {
            return Expr::Column(known.column.clone());
        }
        self.level.windows.push(Computed { call, column: column.clone(), data_type });
        Expr::Column(column)
    }

    pub(super) fn over(&mut self, over: &WindowType) -> Result<Over> {
        if !self.level.clause.takes_windows {
            return Err(windowing(format!("window functions are not allowed in {}", self.level.clause.name)));
        }
        let known = &self.level.named_windows;
        let spec = match over {
            WindowType::NamedWindow(name) => named(known, name)?,
            WindowType::WindowSpec(spec) => completed(known, spec)?,
        };
        self.within(Clause::WINDOW, |this| {
            let partition_by = this.expressions(&spec.partition_by)?.into_iter().map(|key| peer_key(key).expr);
            let partition_by = partition_by.filter(|key| key.as_literal().is_none()).collect();
            let mut keys = this.expressions(spec.order_by.iter().map(|key| &key.expr))?;
            let frame = match &spec.window_frame {
                Some(frame) => this.frame(frame, &mut keys)?,
                None => WindowFrame::new((!keys.is_empty()).then_some(false)),
            };
            let order_by = keys.into_iter().zip(&spec.order_by).map(|(key, by)| sort_key(peer_key(key), by.options));
            Ok(Over { partition_by, order_by: order_by.collect(), frame })
        })
    }

    /// Widens the key of a `RANGE` with offsets.
    fn frame(&mut self, frame: &ast::WindowFrame, order_by: &mut [Typed]) -> Result<WindowFrame> {
        use ast::WindowFrameBound::{CurrentRow, Following, Preceding};
        let (units, start, end) =
            (frame.units.into(), &frame.start_bound, frame.end_bound.as_ref().unwrap_or(&CurrentRow));
        if matches!(
            (start, end),
            (Following(None), _)
                | (_, Preceding(None))
                | (Following(_), CurrentRow | Preceding(_))
                | (CurrentRow, Preceding(_))
        ) {
            return Err(windowing("a frame cannot end before it starts"));
        }
        let offsets = [start, end].into_iter().filter_map(|bound| match bound {
            CurrentRow => None,
            Preceding(offset) | Following(offset) => offset.as_deref(),
        });
        let offsets: Vec<_> = offsets.collect();
        let offset_type = match (units, &mut *order_by) {
            (WindowFrameUnits::Range, [key]) if !offsets.is_empty() => self.widen_range_key(key, &offsets)?,
            (WindowFrameUnits::Range, _) if !offsets.is_empty() => {
                return Err(windowing("RANGE with an offset requires exactly one ORDER BY column"));
            }
            _ => SqlType::BigInt,
        };
        let mut offset = |offset: &Option<Box<ast::Expr>>| self.frame_offset(units, offset.as_deref(), offset_type);
        let mut bound = |bound: &ast::WindowFrameBound| match bound {
            CurrentRow => Ok(WindowFrameBound::CurrentRow),
            Preceding(rows) => offset(rows).map(WindowFrameBound::Preceding),
            Following(rows) => offset(rows).map(WindowFrameBound::Following),
        };
        let (start, end) = (bound(start)?, bound(end)?);
        match (units, order_by) {
            (WindowFrameUnits::Groups, []) => Err(windowing("GROUPS mode requires an ORDER BY clause")),
            // Without an order, every row is a peer of every other.
            (WindowFrameUnits::Range, []) => Ok(WindowFrame::new(None)),
            _ => Ok(WindowFrame::new_bounds(units, start, end)),
        }
    }

    /// DataFusion adds an offset in the key's own type, so `key` gets one in which that neither rounds nor
    /// overflows. Gives the type for the offsets.
    fn widen_range_key(&mut self, key: &mut Typed, offsets: &[&ast::Expr]) -> Result<SqlType> {
        let kind = key.kind;
        let (wide, offset_type) = match (kind.scalar(), key.shape()) {
            (Some(own), _) if is_float(own) => (SqlType::Double, SqlType::Double),
            (Some(SqlType::Date), _) => (SqlType::Timestamp, SqlType::Interval),
            (Some(own), _) if rank(own).0 == SqlType::TimestampTz => (own, SqlType::Interval),
            (Some(own), Some(mut shape)) => {
                let widest = if is_integer(own) { SqlType::BigInt } else { SqlType::Numeric };
                for offset in offsets {
                    let offset = self.expression(offset)?;
                    let (given, written) = (offset.kind, offset.shape());
                    self.try_coerce(offset, widest, Coercion::Implicit)?.ok_or_else(|| {
                        SqlError::unsupported(format!("RANGE on the type {kind} with an offset of the type {given}"))
                    })?;
                    shape = shape.union(written.or(Shape::of(widest)).unwrap_or(shape));
                }
                let wide = match shape.digits() {
                    ..=18 if is_integer(own) => SqlType::BigInt,
                    ..SqlType::MAX_PRECISION => {
                        SqlType::Decimal { precision: SqlType::MAX_PRECISION, scale: shape.scale }
                    }
                    _ => SqlType::Numeric,
                };
                (wide, wide)
            }
            _ => return Err(SqlError::unsupported(format!("RANGE with an offset on the type {kind}"))),
        };
        *key = self.coerce_kind(key.clone(), Kind::Scalar(wide))?;
        if offset_type == SqlType::Interval {
            *key = Typed::call(crate::functions::time::range_key(wide), vec![key.expr.clone()]);
        }
        Ok(offset_type)
    }

    fn frame_offset(
        &mut self,
        units: WindowFrameUnits,
        offset: Option<&ast::Expr>,
        sql_type: SqlType,
    ) -> Result<ScalarValue> {
        let Some(offset) = offset else { return Ok(ScalarValue::UInt64(None)) };
        let offset = self.expression(offset)?;
        let offset = self.coerce(offset, sql_type, Coercion::Assignment)?;
        let zero = ScalarValue::new_zero(&sql_type.arrow()).translate()?;
        let offset = match offset.as_literal() {
            Some(ScalarValue::Float64(Some(offset))) if !offset.is_finite() => {
                return Err(SqlError::unsupported("a frame's offset that is not finite"));
            }
            Some(offset) if *offset >= zero => offset.clone(),
            Some(_) if matches!(self.arguments, Arguments::Absent) => zero,
            _ => {
                return Err(SqlState::INVALID_PRECEDING_OR_FOLLOWING_SIZE
                    .error("a frame's offset must be a constant that is not negative"));
            }
        };
        if units == WindowFrameUnits::Range { Ok(offset) } else { offset.cast_to(&DataType::UInt64).translate() }
    }

    /// `plan` with a column that numbers the rows of each partition from 1.
    pub(super) fn numbered(
        &mut self,
        plan: LogicalPlan,
        partition_by: Vec<Expr>,
        order_by: Vec<SortExpr>,
    ) -> Result<(LogicalPlan, Column)> {
        let column = self.fresh("row_number");
        Ok((with_row_numbers(plan, "row_number", &column, partition_by, order_by)?, column))
    }
}

/// `plan` with a column of `function`, which is one of [`RANKS`].
pub fn with_row_numbers(
    plan: LogicalPlan,
    function: &str,
    column: &Column,
    partition_by: Vec<Expr>,
    order_by: Vec<SortExpr>,
) -> Result<LogicalPlan> {
    let over = Over { partition_by, order_by, frame: WindowFrame::new(None) };
    let call = over.call(stock::window(function)?.into(), Vec::new(), None);
    windows(plan, vec![Computed { call, column: column.clone(), data_type: DataType::UInt64 }])
}

/// `plan` with a column for each of `calls`. Those with the same partitions and order share a pass.
pub fn windows(mut plan: LogicalPlan, mut calls: Vec<Computed>) -> Result<LogicalPlan> {
    let arrangement = |computed: &Computed| match &computed.call {
        Expr::WindowFunction(call) => Some((call.params.partition_by.clone(), call.params.order_by.clone())),
        _ => None,
    };
    while let Some(first) = calls.first().map(arrangement) {
        let pass = calls.extract_if(.., |call| arrangement(call) == first);
        let pass = pass.map(|computed| computed.call.alias(computed.column.name)).collect();
        plan = LogicalPlan::Window(Window::try_new(pass, Arc::new(plan)).translate()?);
    }
    Ok(plan)
}

/// The window of this name. Its definition may build only on those before it.
#[recursive::recursive]
fn named(known: &[ast::NamedWindowDefinition], name: &ast::Ident) -> Result<ast::WindowSpec> {
    let name = identifier(name);
    let at = known.iter().position(|window| identifier(&window.0) == name);
    let at = at.ok_or_else(|| SqlState::UNDEFINED_OBJECT.error(format!("window \"{name}\" does not exist")))?;
    match &known[at].1 {
        NamedWindowExpr::NamedWindow(other) => named(&known[..at], other),
        NamedWindowExpr::WindowSpec(spec) => completed(&known[..at], spec),
    }
}

fn completed(known: &[ast::NamedWindowDefinition], spec: &ast::WindowSpec) -> Result<ast::WindowSpec> {
    let Some(name) = &spec.window_name else { return Ok(spec.clone()) };
    let mut base = named(known, name)?;
    if !spec.partition_by.is_empty()
        || (!spec.order_by.is_empty() && !base.order_by.is_empty())
        || base.window_frame.is_some()
    {
        return Err(windowing(format!("cannot override the clauses of window \"{}\"", identifier(name))));
    }
    base.order_by.extend_from_slice(&spec.order_by);
    Ok(ast::WindowSpec { window_frame: spec.window_frame.clone(), ..base })
}

/// `key` in a form whose bits are the same for values that are equal.
pub fn peer_key(key: Typed) -> Typed {
    match key.kind {
        Kind::Scalar(of) if is_float(of) => Typed::call(float::key(of), vec![key.expr]),
        Kind::Scalar(SqlType::Interval) => Typed::call(crate::functions::time::interval_length(), vec![key.expr]),
        Kind::Scalar(of) if of.has_unlike_equals() => Typed::new(super::compare::ordering_key(key), SqlType::Bytea),
        _ => key,
    }
}

fn not_positive(function: &str, state: SqlState) -> SqlError {
    state.error(format!("argument of {function} must be greater than zero"))
}

fn windowing(message: impl Into<String>) -> SqlError {
    SqlState::WINDOWING_ERROR.error(message)
}
