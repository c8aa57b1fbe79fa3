//! The tests and functions that are written with keywords and take a pattern.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, Like};
use datafusion::sql::sqlparser::ast::{self, BinaryOperator};
use tricklehouse_types::{ArrayReader, Result, SqlError, SqlType};

use super::compare::{all, any};
use super::correlation::has_subquery;
use super::operator::undefined_operator;
use super::typed::{Kind, Typed};
use super::{Analyzer, literal};
use crate::functions::cast::{Coercion, is_text};
use crate::functions::text::shown;
use crate::syntax::names::built_in;

impl Analyzer<'_> {
    /// `value operator pattern`, where the operator is one of `LIKE`'s, or with `SIMILAR TO` a regular expression's.
    pub(super) fn pattern_test(
        &mut self,
        value: &ast::Expr,
        operator: &BinaryOperator,
        (pattern, is_any): (&ast::Expr, bool),
        escape: Option<&ast::ValueWithSpan>,
    ) -> Result<Expr> {
        // The parser takes `ALL (…)` here for a call.
        let every = match pattern {
            ast::Expr::Function(ast::Function { name, args: ast::FunctionArguments::List(list), .. })
                if built_in(name)? == "all" =>
            {
                super::call::plain_arguments(&list.args)?.pop()
            }
            _ => None,
        };
        if is_any || every.is_some() {
            super::refuse([(escape.is_some(), "ESCAPE with ANY or ALL")])?;
            return self.any_pattern(value, operator, every.unwrap_or(pattern), !is_any);
        }
        let (value, mut pattern) = (self.expression(value)?, vec![self.expression(pattern)?]);
        pattern.extend(escape.map(|escape| self.literal(escape)).transpose()?);
        let pattern = match operator {
            BinaryOperator::PGRegexMatch | BinaryOperator::PGRegexNotMatch => {
                self.call("similar_to_escape", pattern)?
            }
            _ if escape.is_some() => self.call("like_escape", pattern)?,
            _ => pattern.remove(0),
        };
        self.matches(value, operator, pattern)
    }

    /// Whether `value` matches any of an array of patterns, or `every` one.
    pub(super) fn any_pattern(
        &mut self,
        value: &ast::Expr,
        operator: &BinaryOperator,
        patterns: &ast::Expr,
        every: bool,
    ) -> Result<Expr> {
        let (value, patterns) = (self.expression(value)?, self.expression(patterns)?);
        super::refuse([(has_subquery(&patterns.expr), "ANY or ALL of a subquery's patterns")])?;
        let patterns = self.coerce(patterns, SqlType::TEXT_ARRAY, Coercion::Implicit)?;
        let held = match patterns.as_literal() {
            Some(ScalarValue::BinaryView(Some(held))) => held,
            Some(_) => return self.matches(value, operator, Typed::untyped(None)),
            None => return Err(SqlError::unsupported("ANY or ALL of patterns that are not constants")),
        };
        let mut tests = Vec::new();
        for pattern in ArrayReader::new(SqlType::Text, held).elements() {
            let value = self.copy(&value)?;
            tests.push(self.matches(value, operator, Typed::constant(pattern?, SqlType::Text))?);
        }
        Ok(if every { all(tests) } else { any(tests) })
    }

    fn matches(&mut self, value: Typed, operator: &BinaryOperator, pattern: Typed) -> Result<Expr> {
        let refusal = undefined_operator(value.kind, operator, pattern.kind);
        Ok(self.operator(value, operator, pattern)?.ok_or(refusal)?.expr)
    }

    pub(super) fn like(&mut self, value: Typed, pattern: Typed, negated: bool, any_case: bool) -> Result<Expr> {
        // Padding cannot matter to such a pattern, and a scan prunes only by the plain column.
        let written = pattern.expr.as_literal().and_then(|it| it.try_as_str()?);
        let is_open = written.is_some_and(|it| it.ends_with('%') && !it.contains([' ', '_', '\\']));
        let value = if is_open { value } else { padded(value) };
        let [value, pattern] = self.text_operands("~~", value, pattern)?;
        Ok(Expr::Like(Like::new(negated, Box::new(value), Box::new(pattern), None, any_case)))
    }

    pub(super) fn text_operands(&mut self, operator: &str, left: Typed, right: Typed) -> Result<[Expr; 2]> {
        let kinds = (left.kind, right.kind);
        let mut text = |value| self.try_coerce(value, SqlType::Text, Coercion::Implicit);
        let (left, right) =
            text(left)?.zip(text(right)?).ok_or_else(|| undefined_operator(kinds.0, operator, kinds.1))?;
        Ok([left, right])
    }

    /// `substring` by place, or by a pattern if it is given text. `substr` has only the first.
    pub(super) fn substring(&mut self, [text, from, count]: [Option<&ast::Expr>; 3], is_substr: bool) -> Result<Typed> {
        let mut arguments = self.expressions([text, from, count].into_iter().flatten())?;
        if from.is_none() {
            arguments.insert(1, literal::number("1")?);
        }
        let is_pattern = |value: &Typed| {
            value.kind.scalar().is_some_and(is_text) || (value.kind == Kind::Untyped && !value.is_null())
        };
        let by_pattern = !is_substr && arguments[1..].iter().all(is_pattern);
        self.call(if by_pattern { "substring_by_pattern" } else { "substr" }, arguments)
    }
}

/// A `char(n)` is kept without its padding, which patterns and `octet_length` see.
pub fn padded(value: Typed) -> Typed {
    match value.kind {
        Kind::Scalar(of @ SqlType::Char(_)) => Typed::call(shown(of), vec![value.expr]),
        _ => value,
    }
}
