//! The forms of dates and times that are more than a call: `'today'`, `make_interval(days => 3)` and `OVERLAPS`.

use datafusion::sql::sqlparser::ast::{self, FunctionArg, FunctionArgExpr};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value};

use super::Analyzer;
use super::call::undefined_function;
use super::literal::number;
use super::typed::{Kind, Typed};
use crate::functions::arithmetic::Arithmetic;
use crate::functions::time_build;
use crate::syntax::names::identifier;

/// A time or a timestamp, rounded to so many places of a second.
pub fn to_precision(value: Typed, places: u64) -> Typed {
    let (Kind::Scalar(of), ..6) = (value.kind, places) else { return value };
    let step = Typed::constant(Value::Int(10_i64.pow(6 - places as u32)), SqlType::BigInt);
    Typed::call(time_build::rounding(of), vec![value.expr, step.expr])
}

impl Analyzer<'_> {
    /// What a constant such as `'now'` or `'tomorrow'` means as a value of type `to`.
    pub(super) fn named_moment(&mut self, text: &str, to: SqlType) -> Result<Option<Typed>> {
        let is = |word: &str| text.trim().eq_ignore_ascii_case(word);
        let has_date = matches!(to, SqlType::Date | SqlType::Timestamp | SqlType::TimestampTz);
        if (has_date || to == SqlType::Time) && is("now") {
            return self.session_value("now");
        }
        let Some(at) = ["yesterday", "today", "tomorrow"].into_iter().position(|word| has_date && is(word)) else {
            return Ok(None);
        };
        let today = self.call("current_date", Vec::new())?;
        self.arithmetic(Arithmetic::Add, today, Typed::constant(Value::Int(at as i64 - 1), SqlType::Integer))
    }

    /// Each argument may be given by its name, or left out.
    pub(super) fn make_interval(&mut self, given: &[FunctionArg]) -> Result<Typed> {
        const NAMES: [&str; 7] = ["years", "months", "weeks", "days", "hours", "mins", "secs"];
        let (mut arguments, mut kinds) = (vec![None; NAMES.len()], Vec::new());
        for (at, argument) in given.iter().enumerate() {
            let (at, expr) = match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => (Some(at), expr),
                FunctionArg::Named { name, arg: FunctionArgExpr::Expr(expr), .. } => {
                    (NAMES.iter().position(|known| *known == identifier(name)), expr)
                }
                _ => return Err(SqlError::unsupported(format!("the argument {argument}"))),
            };
            let value = self.expression(expr)?;
            kinds.push(value.kind);
            match at.and_then(|at| arguments.get_mut(at)) {
                Some(place @ None) => *place = Some(value),
                _ => return Err(undefined_function("make_interval", kinds)),
            }
        }
        let arguments = arguments.into_iter().map(|value| value.map_or_else(|| number("0"), Ok));
        self.call("make_interval", arguments.collect::<Result<_>>()?)
    }

    /// `(start, end) OVERLAPS (start, end)`, where an end may be an interval.
    pub(super) fn overlaps(&mut self, left: &ast::Expr, right: &ast::Expr) -> Result<Typed> {
        let mut ends = Vec::new();
        for period in [left, right] {
            let Ok([start, mut end]) = <[Typed; 2]>::try_from(self.row(period)?) else {
                return Err(SqlState::SYNTAX_ERROR.error("wrong number of parameters in OVERLAPS expression"));
            };
            if end.kind == Kind::Scalar(SqlType::Interval) {
                let again = self.copy(&start)?;
                end = self.call(Arithmetic::Add.name(), vec![again, end])?;
            }
            ends.extend([start, end]);
        }
        self.call("overlaps", ends)
    }
}
