//! Sends each form of expression to its rule. Special syntax, such as `TRIM(… FROM …)`, becomes a call.

use datafusion::logical_expr::{Expr, Operator};
use datafusion::sql::sqlparser::ast::{self, BinaryOperator, CastKind, CeilFloorKind, DateTimeField, UnaryOperator};
use tricklehouse_types::{Result, SqlError, SqlType};

use super::moment::to_precision;
use super::operator::undefined_operator;
use super::subquery::Wanted;
use super::typed::Typed;
use super::{Analyzer, literal};
use crate::functions::calendar;
use crate::functions::cast::{Coercion, is_text, rank};
use crate::syntax::names::{built_in, identifier, trim_function};
use crate::syntax::types::{cast_type, check_collation, sql_type};

impl Analyzer<'_> {
    #[recursive::recursive]
    pub(super) fn expression(&mut self, expr: &ast::Expr) -> Result<Typed> {
        use ast::Expr::*;
        match expr {
            Identifier(name) => match identifier(name).as_str() {
                keyword @ ("current_schema" | "current_role") if name.quote_style.is_none() => {
                    self.call(keyword, Vec::new())
                }
                _ => self.column(std::slice::from_ref(name)),
            },
            CompoundIdentifier(parts) => self.column(parts),
            CompoundFieldAccess { root, access_chain } => self.subscripted(root, access_chain),
            Value(value) => self.literal(value),
            Interval(interval) => literal::interval(interval),
            Nested(inner) => self.expression(inner),
            TypedString(constant) => {
                let value = self.literal(&constant.value)?;
                self.cast(value, &constant.data_type)
            }
            Cast { kind: CastKind::Cast | CastKind::DoubleColon, expr, data_type, array: false, format: None } => {
                let value = match expr.as_ref() {
                    Array(array) => self.array(&array.elem, sql_type(data_type)?.element())?,
                    _ if is_text(cast_type(data_type)?.0)
                        && let Some(row) = self.whole_row(expr)? =>
                    {
                        self.row_text(row)?
                    }
                    _ => self.expression(expr)?,
                };
                self.cast(value, data_type)
            }
            UnaryOp { op, expr } => self.unary(*op, expr),
            BinaryOp { left, op, right } => self.binary(left, op, right),
            Case { operand, conditions, else_result, .. } => {
                self.without_sets("CASE", |this| this.case(operand.as_deref(), conditions, else_result.as_deref()))
            }
            Function(function) => self.function(function),
            Subquery(query) => self.scalar_subquery(query),
            Array(array) => self.array(&array.elem, None),
            Collate { expr, collation } => check_collation(&built_in(collation)?).and_then(|()| self.expression(expr)),
            _ => match self.predicate(expr, Wanted::Value)? {
                Some(predicate) => Ok(Typed::boolean(predicate)),
                None => self.special_call(expr),
            },
        }
    }

    pub(super) fn expressions<'e>(&mut self, exprs: impl IntoIterator<Item = &'e ast::Expr>) -> Result<Vec<Typed>> {
        exprs.into_iter().map(|expr| self.expression(expr)).collect()
    }

    /// An operand of `construct` that must be a boolean.
    pub(super) fn boolean(&mut self, construct: &str, expr: &ast::Expr) -> Result<Expr> {
        let value = self.expression(expr)?;
        self.argument_of(construct, value, SqlType::Boolean)
    }

    /// A boolean of which only the truth matters: NULL and false both drop the row.
    #[recursive::recursive]
    pub(super) fn condition(&mut self, construct: &str, expr: &ast::Expr) -> Result<Expr> {
        match expr {
            ast::Expr::Nested(inner) => self.condition(construct, inner),
            ast::Expr::BinaryOp { left, op: BinaryOperator::And, right } => {
                let (left, right) = (self.condition("AND", left)?, self.condition("AND", right)?);
                self.connect(left, Operator::And, right)
            }
            ast::Expr::BinaryOp { left, op: BinaryOperator::Or, right } => {
                let (left, right) = (self.condition("OR", left)?, self.condition("OR", right)?);
                self.connect(left, Operator::Or, right)
            }
            _ => self.predicate(expr, Wanted::Truth)?.map_or_else(|| self.boolean(construct, expr), Ok),
        }
    }

    /// `expr` if it is a test written with keywords.
    fn predicate(&mut self, expr: &ast::Expr, wanted: Wanted) -> Result<Option<Expr>> {
        use ast::Expr::*;
        Ok(Some(match expr {
            IsNull(value) => self.null_test(value, Expr::is_null)?,
            IsNotNull(value) => self.null_test(value, Expr::is_not_null)?,
            IsTrue(value) => self.boolean("IS TRUE", value)?.is_true(),
            IsNotTrue(value) => self.boolean("IS NOT TRUE", value)?.is_not_true(),
            IsFalse(value) => self.boolean("IS FALSE", value)?.is_false(),
            IsNotFalse(value) => self.boolean("IS NOT FALSE", value)?.is_not_false(),
            IsUnknown(value) => self.boolean("IS UNKNOWN", value)?.is_null(),
            IsNotUnknown(value) => self.boolean("IS NOT UNKNOWN", value)?.is_not_null(),
            IsDistinctFrom(left, right) => self.comparison(left, Operator::IsDistinctFrom, right)?,
            IsNotDistinctFrom(left, right) => self.comparison(left, Operator::IsNotDistinctFrom, right)?,
            Between { expr, negated, low, high } => negate_if(*negated, self.between(expr, low, high)?),
            InList { expr, list, negated } => negate_if(*negated, self.in_list(expr, list)?),
            InSubquery { expr, subquery, negated } => self.any_row(expr, Operator::Eq, subquery, *negated, wanted)?,
            AnyOp { left, compare_op, right, .. } => self.quantified(left, compare_op, right, false, wanted)?,
            AllOp { left, compare_op, right } => self.quantified(left, compare_op, right, true, wanted)?,
            Exists { subquery, negated } => negate_if(*negated, self.exists(subquery)?),
            Like { negated, any, expr, pattern, escape_char } => {
                let operator = if *negated { BinaryOperator::PGNotLikeMatch } else { BinaryOperator::PGLikeMatch };
                self.pattern_test(expr, &operator, (pattern, *any), escape_char.as_ref())?
            }
            ILike { negated, any, expr, pattern, escape_char } => {
                let operator = if *negated { BinaryOperator::PGNotILikeMatch } else { BinaryOperator::PGILikeMatch };
                self.pattern_test(expr, &operator, (pattern, *any), escape_char.as_ref())?
            }
            SimilarTo { negated, expr, pattern, escape_char } => {
                let operator = if *negated { BinaryOperator::PGRegexNotMatch } else { BinaryOperator::PGRegexMatch };
                self.pattern_test(expr, &operator, (pattern, false), escape_char.as_ref())?
            }
            _ => return Ok(None),
        }))
    }

    fn special_call(&mut self, expr: &ast::Expr) -> Result<Typed> {
        use ast::Expr::*;
        const PLAIN: CeilFloorKind = CeilFloorKind::DateTimeField(DateTimeField::NoDateTime);
        let (name, arguments): (_, Vec<&ast::Expr>) = match expr {
            Extract { field, expr, .. } => return self.extract(field, expr),
            Substring { expr, substring_from, substring_for, shorthand, .. } => {
                return self.substring([Some(expr), substring_from.as_deref(), substring_for.as_deref()], *shorthand);
            }
            Ceil { expr, field } if *field == PLAIN => ("ceil", vec![expr]),
            Floor { expr, field } if *field == PLAIN => ("floor", vec![expr]),
            Position { expr, r#in } => ("strpos", vec![r#in, expr]),
            AtTimeZone { timestamp, time_zone } => ("timezone", vec![time_zone, timestamp]),
            Overlay { expr, overlay_what, overlay_from, overlay_for } => (
                "overlay",
                [expr, overlay_what, overlay_from].into_iter().chain(overlay_for).map(AsRef::as_ref).collect(),
            ),
            Trim { expr, trim_where, trim_what, trim_characters } => {
                let characters = trim_what.as_deref().into_iter().chain(trim_characters.iter().flatten());
                (trim_function(trim_where.as_ref()), [expr.as_ref()].into_iter().chain(characters).collect())
            }
            Tuple(_) | QualifiedWildcard(..) => return Err(SqlError::unsupported("a row as a value")),
            _ => return Err(SqlError::unsupported(format!("the expression {expr}"))),
        };
        let arguments = self.expressions(arguments)?;
        self.call(name, arguments)
    }

    fn extract(&mut self, field: &DateTimeField, value: &ast::Expr) -> Result<Typed> {
        let unit = field.to_string().trim_matches(['\'', '"']).to_ascii_lowercase();
        let arguments = vec![Typed::untyped(Some(unit.clone())), self.expression(value)?];
        match arguments[1].kind.scalar() {
            Some(of) if matches!(rank(of).0, SqlType::TimestampTz | SqlType::Interval) => Ok(Typed::call(
                calendar::extract(&unit, of)?.in_zone(self.zone),
                arguments.into_iter().map(|value| value.expr).collect(),
            )),
            _ => Err(super::call::undefined_function("extract", arguments.iter().map(|value| value.kind))),
        }
    }

    fn unary(&mut self, operator: UnaryOperator, operand: &ast::Expr) -> Result<Typed> {
        let name = match (operator, operand) {
            (UnaryOperator::Not, _) => return Ok(Typed::boolean(!self.boolean("NOT", operand)?)),
            // The least integer has no positive twin, so the sign belongs to the constant.
            (
                UnaryOperator::Minus,
                ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), .. }),
            ) => {
                return literal::number(&format!("-{digits}"));
            }
            (UnaryOperator::Minus | UnaryOperator::Plus, _) => "negate",
            (UnaryOperator::BitwiseNot, _) => "bitwise_not",
            (UnaryOperator::PGAbs, _) => "abs",
            (UnaryOperator::PGSquareRoot, _) => "sqrt",
            (UnaryOperator::PGCubeRoot, _) => "cbrt",
            _ => return Err(SqlError::unsupported(format!("the operator {operator}"))),
        };
        let value = self.expression(operand)?;
        if operator == UnaryOperator::Plus && value.kind.scalar().is_some_and(SqlType::is_number) {
            return Ok(value);
        }
        let refusal = undefined_operator("", operator, value.kind);
        self.try_call(name, vec![value])?.filter(|_| operator != UnaryOperator::Plus).ok_or(refusal)
    }

    fn cast(&mut self, value: Typed, data_type: &ast::DataType) -> Result<Typed> {
        let (to, places) = cast_type(data_type)?;
        let value = Typed::new(self.coerce(value, to, Coercion::Explicit)?, to);
        Ok(places.into_iter().fold(value, to_precision))
    }
}

pub fn negate_if(negated: bool, test: Expr) -> Expr {
    match test {
        _ if !negated => test,
        Expr::Exists(mut exists) => {
            exists.negated = !exists.negated;
            Expr::Exists(exists)
        }
        _ => !test,
    }
}
