//! Operators with two operands.

use std::fmt::Display;

use datafusion::logical_expr::{Operator, binary_expr};
use datafusion::sql::sqlparser::ast::{self, BinaryOperator};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType};

use super::Analyzer;
use super::coerce::operand_type;
use super::compare::comparison_operator;
use super::pattern::padded;
use super::typed::{Kind, Typed, unlimited};
use crate::functions::arithmetic::Arithmetic;
use crate::functions::cast::{Coercion, is_float, is_integer, is_text};
use crate::functions::concat::{Joining, joined};
use crate::functions::decimal::Shape;
use crate::functions::{Overload, array_search, regexp};

impl Analyzer<'_> {
    pub(super) fn binary(&mut self, left: &ast::Expr, operator: &BinaryOperator, right: &ast::Expr) -> Result<Typed> {
        match (operator, comparison_operator(operator)) {
            (BinaryOperator::And | BinaryOperator::Or, _) => {
                let (name, connective) =
                    if *operator == BinaryOperator::And { ("AND", Operator::And) } else { ("OR", Operator::Or) };
                let (left, right) = (self.boolean(name, left)?, self.boolean(name, right)?);
                self.connect(left, connective, right).map(Typed::boolean)
            }
            (BinaryOperator::PGCustomBinaryOperator(name), _) => self.binary(left, &built_in_operator(name)?, right),
            (BinaryOperator::Overlaps, _) => self.overlaps(left, right),
            (_, Some(comparison)) => self.comparison(left, comparison, right).map(Typed::boolean),
            _ => {
                let (left, right) = (self.expression(left)?, self.expression(right)?);
                let kinds = (left.kind, right.kind);
                self.operator(left, operator, right)?.ok_or_else(|| undefined_operator(kinds.0, operator, kinds.1))
            }
        }
    }

    /// `None` if the operator does not take these types.
    pub(super) fn operator(&mut self, left: Typed, operator: &BinaryOperator, right: Typed) -> Result<Option<Typed>> {
        use BinaryOperator::*;
        let has_array = left.kind.element().or(right.kind.element()).is_some();
        let mut regex = |stock, left, right| {
            let [left, right] = self.text_operands(&operator.to_string(), padded(left), right)?;
            Ok(Some(Typed::boolean(binary_expr(left, stock, regexp::pattern().call(vec![right])))))
        };
        match operator {
            PGRegexMatch => regex(Operator::RegexMatch, left, right),
            PGRegexIMatch => regex(Operator::RegexIMatch, left, right),
            PGRegexNotMatch => regex(Operator::RegexNotMatch, left, right),
            PGRegexNotIMatch => regex(Operator::RegexNotIMatch, left, right),
            Plus => self.arithmetic(Arithmetic::Add, left, right),
            Minus if left.kind == Kind::Scalar(SqlType::Jsonb) => self.try_call("jsonb_delete", vec![left, right]),
            HashMinus => self.try_call("jsonb_delete_path", vec![left, right]),
            Minus => self.arithmetic(Arithmetic::Subtract, left, right),
            Multiply => self.arithmetic(Arithmetic::Multiply, left, right),
            Divide => self.arithmetic(Arithmetic::Divide, left, right),
            Modulo => self.arithmetic(Arithmetic::Remainder, left, right),
            PGExp => self.try_call("power", vec![left, right]),
            PGStartsWith => self.try_call("starts_with", vec![left, right]),
            AtArrow if has_array => self.array_test(left, array_search::contains, right),
            ArrowAt if has_array => self.array_test(right, array_search::contains, left),
            PGOverlap => self.array_test(left, array_search::overlaps, right),
            Arrow | LongArrow | HashArrow | HashLongArrow | AtArrow | ArrowAt | Question | QuestionPipe
            | QuestionAnd => self.try_call(&operator.to_string(), vec![left, right]),
            StringConcat if has_array => {
                let name = match [&left, &right].map(|side| side.kind.is_untyped() || side.kind.element().is_some()) {
                    [true, true] => "array_cat",
                    [true, false] => "array_append",
                    [false, _] => "array_prepend",
                };
                self.try_call(name, vec![left, right])
            }
            StringConcat if operand_type([&left, &right]) == Some(SqlType::Jsonb) => {
                self.try_call("jsonb_concat", vec![left, right])
            }
            StringConcat => self.concatenate(left, right),
            BitwiseAnd => self.bitwise(left, Operator::BitwiseAnd, right),
            BitwiseOr => self.bitwise(left, Operator::BitwiseOr, right),
            PGBitwiseXor => self.bitwise(left, Operator::BitwiseXor, right),
            PGBitwiseShiftLeft => self.bitwise(left, Operator::BitwiseShiftLeft, right),
            PGBitwiseShiftRight => self.bitwise(left, Operator::BitwiseShiftRight, right),
            PGLikeMatch | PGILikeMatch | PGNotLikeMatch | PGNotILikeMatch => {
                let negated = matches!(operator, PGNotLikeMatch | PGNotILikeMatch);
                let any_case = matches!(operator, PGILikeMatch | PGNotILikeMatch);
                Ok(Some(Typed::boolean(self.like(left, right, negated, any_case)?)))
            }
            _ => Err(SqlError::unsupported(format!("the operator {operator}"))),
        }
    }

    pub(super) fn arithmetic(&mut self, operation: Arithmetic, left: Typed, right: Typed) -> Result<Option<Typed>> {
        let common = match operand_type([&left, &right]) {
            Some(common) if common.is_number() => common,
            _ => return self.time_arithmetic(operation, left, right),
        };
        let kernel = if is_float(common) && operation == Arithmetic::Remainder {
            return Ok(None);
        } else if is_float(common) || is_integer(common) {
            operation.same_type(common)
        } else {
            let shape = |operand: &Typed| operand.shape().or(Shape::of(common));
            let Some((left_shape, right_shape)) = shape(&left).zip(shape(&right)) else { return Ok(None) };
            let result_type = if left.written && right.written { Shape::sure_type } else { Shape::result_type };
            operation.decimal(left_shape, right_shape, result_type)
        };
        let left = self.coerce(left, kernel.arguments[0], Coercion::Implicit)?;
        let right = self.coerce(right, kernel.arguments[1], Coercion::Implicit)?;
        Ok(Some(Typed::call(kernel, vec![left, right])))
    }

    fn time_arithmetic(&mut self, operation: Arithmetic, left: Typed, right: Typed) -> Result<Option<Typed>> {
        // An operand without a type is first taken to be of the other's.
        let given = [left.kind.scalar(), right.kind.scalar()];
        let alike = given[0].or(given[1]).filter(|_| left.kind.is_untyped() || right.kind.is_untyped()).map(unlimited);
        let exact = Overload::scalar(operation.name(), &[alike; 2])
            .filter(|found| found.arguments.iter().all(|taken| Some(*taken) == alike));
        match exact.or_else(|| Overload::scalar(operation.name(), &given)) {
            Some(overload) if given != [None; 2] => self.call_overload(overload, vec![left, right]).map(Some),
            _ => Ok(None),
        }
    }

    fn concatenate(&mut self, left: Typed, right: Typed) -> Result<Option<Typed>> {
        let kinds = [left.kind, right.kind];
        if kinds.contains(&Kind::Scalar(SqlType::Bytea)) && operand_type([&left, &right]).is_some() {
            return self.try_call("byteacat", vec![left, right]);
        }
        let textual = kinds.iter().any(|kind| kind.is_untyped() || kind.scalar().is_some_and(is_text));
        if !textual {
            return Ok(None);
        }
        let operands = vec![
            self.coerce(left, SqlType::Text, Coercion::Explicit)?,
            self.coerce(right, SqlType::Text, Coercion::Explicit)?,
        ];
        Ok(Some(Typed::new(joined(Joining::Operator, operands), SqlType::Text)))
    }

    fn bitwise(&mut self, left: Typed, operator: Operator, right: Typed) -> Result<Option<Typed>> {
        let Some(common) = operand_type([&left, &right]).filter(|common| is_integer(*common)) else { return Ok(None) };
        let (left, right) =
            (self.coerce(left, common, Coercion::Implicit)?, self.coerce(right, common, Coercion::Implicit)?);
        Ok(Some(Typed::new(binary_expr(left, operator, right), common)))
    }
}

/// What `OPERATOR(pg_catalog.~)` names.
fn built_in_operator(name: &[String]) -> Result<BinaryOperator> {
    use BinaryOperator::*;
    let known = [
        Eq,
        NotEq,
        Lt,
        LtEq,
        Gt,
        GtEq,
        Plus,
        Minus,
        Multiply,
        Divide,
        Modulo,
        StringConcat,
        PGRegexMatch,
        PGRegexIMatch,
        PGRegexNotMatch,
        PGRegexNotIMatch,
        PGLikeMatch,
        PGILikeMatch,
        PGNotLikeMatch,
        PGNotILikeMatch,
    ];
    let name = name.join(".");
    let found = known.into_iter().find(|operator| operator.to_string() == name.trim_start_matches("pg_catalog."));
    found.ok_or_else(|| SqlError::unsupported(format!("the operator {name}")))
}

pub fn undefined_operator(left: impl Display, operator: impl Display, right: Kind) -> SqlError {
    SqlState::UNDEFINED_FUNCTION
        .error(format!("operator does not exist: {}", format!("{left} {operator} {right}").trim_start()))
        .with_hint("No operator matches the given name and argument types. You might need to add explicit type casts.")
}
