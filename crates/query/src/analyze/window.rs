//! Window functions, their `OVER` clauses, and the plan that computes them.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::{Column, ScalarValue};
use datafusion::logical_expr::expr::{WindowFunction, WindowFunctionParams};
use datafusion::logical_expr::{
    Expr, LogicalPlan, SortExpr, Window, WindowFrame, WindowFrameBound, WindowFrameUnits, WindowFunctionDefinition,
};
use datafusion::sql::sqlparser::ast::{self, NamedWindowExpr, WindowType};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType};

use super::call::{Call, undefined_function};
use super::namespace::{Clause, Computed};
use super::typed::{Kind, Typed};
use super::{Analyzer, Arguments, refuse};
use crate::error::Translate;
use crate::functions::cast::{Coercion, rank};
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
            ("ntile", 1) => {
                (vec![self.row_count(name, given.remove(0))?], DataType::UInt64, Kind::Scalar(SqlType::Integer))
            }
            ("first_value" | "last_value", 1) | ("nth_value", 2) | ("lag" | "lead", 1..=3) => {
                let count = (given.len() > 1).then(|| self.row_count(name, given.remove(1))).transpose()?;
                let (mut arguments, kind) = self.unify(name, given)?;
                refuse([(
                    arguments.get(1).is_some_and(|default| default.as_literal().is_none()),
                    "a default that is not a constant",
                )])?;
                arguments.splice(1..1, count);
                (arguments, kind.arrow(), kind)
            }
            _ => return Err(undefined_function(name, given.iter().map(|argument| argument.kind))),
        };
        let column = self.register_window(stock::window(name)?.into(), arguments, None, over, returned.clone());
        Ok(Typed::of_kind(arrow_cast(column, &returned, kind.arrow()), kind))
    }

    fn row_count(&mut self, function: &str, count: Typed) -> Result<Expr> {
        let count = self.argument_of(function, count, SqlType::Integer)?;
        refuse([(count.as_literal().is_none(), "a window function's count that is not a constant")])?;
        Ok(arrow_cast(count, &DataType::Int32, DataType::Int64))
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
            let partition_by = this.expressions(&spec.partition_by)?.into_iter().map(|key| key.expr);
            let partition_by = partition_by.filter(|key| key.as_literal().is_none()).collect();
            let frame = match &spec.window_frame {
                Some(frame) => this.frame(frame, &spec.order_by)?,
                None => WindowFrame::new((!spec.order_by.is_empty()).then_some(false)),
            };
            Ok(Over { partition_by, order_by: this.sort_keys(&spec.order_by)?, frame })
        })
    }

    fn frame(&mut self, frame: &ast::WindowFrame, order_by: &[ast::OrderByExpr]) -> Result<WindowFrame> {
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
        let mut bound = |bound: &ast::WindowFrameBound| {
            Ok::<_, SqlError>(match bound {
                CurrentRow => WindowFrameBound::CurrentRow,
                Preceding(offset) => {
                    WindowFrameBound::Preceding(self.frame_offset(units, offset.as_deref(), order_by)?)
                }
                Following(offset) => {
                    WindowFrameBound::Following(self.frame_offset(units, offset.as_deref(), order_by)?)
                }
            })
        };
        let (start, end) = (bound(start)?, bound(end)?);
        match (units, order_by) {
            (WindowFrameUnits::Groups, []) => Err(windowing("GROUPS mode requires an ORDER BY clause")),
            // Without an order, every row is a peer of every other.
            (WindowFrameUnits::Range, []) => Ok(WindowFrame::new(None)),
            _ => Ok(WindowFrame::new_bounds(units, start, end)),
        }
    }

    fn frame_offset(
        &mut self,
        units: WindowFrameUnits,
        offset: Option<&ast::Expr>,
        order_by: &[ast::OrderByExpr],
    ) -> Result<ScalarValue> {
        let Some(offset) = offset else { return Ok(ScalarValue::UInt64(None)) };
        let sql_type = match (units, order_by) {
            (WindowFrameUnits::Range, [key]) => match self.expression(&key.expr)?.kind {
                Kind::Scalar(key) if key.is_number() => key,
                Kind::Scalar(key) if rank(key).0 == SqlType::TimestampTz => SqlType::Interval,
                kind => return Err(SqlError::unsupported(format!("RANGE with an offset on the type {kind}"))),
            },
            (WindowFrameUnits::Range, _) => {
                return Err(windowing("RANGE with an offset requires exactly one ORDER BY column"));
            }
            _ => SqlType::BigInt,
        };
        let offset = self.expression(offset)?;
        let offset = self.coerce(offset, sql_type, Coercion::Assignment)?;
        let zero = ScalarValue::new_zero(&sql_type.arrow()).translate()?;
        let offset = match offset.as_literal() {
            Some(offset) if *offset >= zero => offset.clone(),
            Some(_) if matches!(self.arguments, Arguments::Absent) => zero,
            _ => {
                return Err(
                    SqlState::INVALID_PARAMETER_VALUE.error("a frame's offset must be a constant that is not negative")
                );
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
        let over = Over { partition_by, order_by, frame: WindowFrame::new(None) };
        let (call, column) =
            (over.call(stock::window("row_number")?.into(), Vec::new(), None), self.fresh("row_number"));
        Ok((windows(plan, vec![Computed { call, column: column.clone(), data_type: DataType::UInt64 }])?, column))
    }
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

fn windowing(message: impl Into<String>) -> SqlError {
    SqlState::WINDOWING_ERROR.error(message)
}
