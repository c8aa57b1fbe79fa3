//! `CASE`, and the functions that are short for one. A branch that is not taken is not computed.

use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::functions::core::expr_fn::nullif;
use datafusion::logical_expr::utils::split_binary;
use datafusion::logical_expr::{Case, Expr, Operator, binary_expr, lit};
use datafusion::sql::sqlparser::ast;
use tricklehouse_types::{Result, SqlError, SqlType};

use super::Analyzer;
use super::compare::{all, any};
use super::correlation::has_subquery;
use super::first_known::first_known;
use super::typed::{Kind, Typed};
use crate::functions::arithmetic::divides_by_variable;
use crate::functions::cast::is_float;
use crate::functions::kernel::{Body, Kernel};
use crate::syntax::depth::too_complex;

const BOOLEAN: Kind = Kind::Scalar(SqlType::Boolean);

/// A value that is both tested and given doubles the expression, at each level.
const MAX_NESTED_TESTS: usize = 7;

pub fn case(branches: Vec<(Expr, Expr)>, otherwise: Option<Expr>) -> Expr {
    let branches = branches.into_iter().map(|(test, value)| (Box::new(test), Box::new(value))).collect();
    Expr::Case(Case::new(None, branches, otherwise.map(Box::new)))
}

/// A `CASE` of any kind. DataFusion rewrites a plain one of booleans into `AND` and `OR`, which compute
/// every branch; it leaves `CASE true WHEN …` alone.
fn lazy_case(branches: Vec<(Expr, Expr)>, otherwise: Option<Expr>, kind: Kind) -> Typed {
    let expr = match case(branches, otherwise) {
        Expr::Case(plain) if kind == BOOLEAN => Expr::Case(Case { expr: Some(Box::new(lit(true))), ..plain }),
        plain => plain,
    };
    Typed::of_kind(expr, kind)
}

/// Whether `expr` costs nothing to repeat, and cannot fail.
pub fn is_plain(expr: &Expr) -> bool {
    match expr {
        // Only a widening becomes one of DataFusion's casts.
        Expr::Cast(cast) => is_plain(&cast.expr),
        _ => matches!(expr, Expr::Column(_) | Expr::OuterReferenceColumn(..) | Expr::Literal(..)),
    }
}

/// How many `CASE`s stand in each other's tests.
#[recursive::recursive]
fn nested_tests(expr: &Expr) -> usize {
    let mut deepest = 0;
    let _ = expr.apply(|node| {
        let Expr::Case(case) = node else { return Ok(TreeNodeRecursion::Continue) };
        let branches =
            case.when_then_expr.iter().map(|(test, value)| (1 + nested_tests(test)).max(nested_tests(value)));
        deepest = branches.chain(case.else_expr.as_deref().map(nested_tests)).fold(deepest, usize::max);
        Ok(TreeNodeRecursion::Jump)
    });
    deepest
}

/// `CASE value WHEN …` compares bit by bit. Adding zero turns a float's -0 into 0.
fn with_one_zero(value: Expr, kind: Kind) -> Expr {
    match kind {
        Kind::Scalar(SqlType::Real) => value + lit(0.0_f32),
        Kind::Scalar(SqlType::Double) => value + lit(0.0_f64),
        _ => value,
    }
}

fn volatile_operand(construct: &str) -> SqlError {
    SqlError::unsupported(format!("a volatile operand in this {construct}")).with_hint("Compute it in a subquery.")
}

/// What `test` looks for in a list, if it is an `IN` or a `NOT IN`.
fn listed(test: &Expr) -> Option<&Expr> {
    match test {
        Expr::InList(test) => Some(&test.expr),
        Expr::Not(test) => listed(test),
        _ => None,
    }
}

impl Analyzer<'_> {
    /// `left AND right`, or `OR`. DataFusion computes both sides for every row, so a division on the right
    /// is put behind the tests on the left that read its columns: `n <> 0 AND total / n > 1` cannot fail.
    pub(super) fn connect(&mut self, left: Expr, operator: Operator, right: Expr) -> Result<Expr> {
        let right = match operator {
            Operator::Or => self.guarded(right, std::slice::from_ref(&left), None)?,
            _ => right,
        };
        // DataFusion would merge two lists, and forget NULL if nothing is left of them.
        if listed(&left).is_some_and(|value| listed(&right) == Some(value)) {
            let same = Body::Columns(|_, columns| Ok(columns[0].clone()));
            let opaque = Kernel::new("boolean", vec![SqlType::Boolean], SqlType::Boolean, same);
            return Ok(binary_expr(left, operator, opaque.call(vec![right])));
        }
        // Inside a CASE, an equality would no longer serve as a join's key.
        let may_join =
            matches!(&right, Expr::BinaryExpr(test) if test.op == Operator::Eq && test.right.any_column_refs());
        if may_join || !right.exists(|node| Ok(divides_by_variable(node))).unwrap_or(false) {
            return Ok(binary_expr(left, operator, right));
        }
        let (read, mut guards) = (right.column_refs(), Vec::new());
        for test in split_binary(&left, operator) {
            if test.column_refs().is_subset(&read) && !has_subquery(test) && !test.is_volatile() {
                guards.push(self.copy(&Typed::boolean(test.clone()))?.expr);
            }
        }
        let right = match operator {
            _ if guards.is_empty() => right,
            Operator::And => lazy_case(vec![(all(guards).is_not_false(), right)], None, BOOLEAN).expr,
            _ => lazy_case(vec![(any(guards).is_not_true(), right)], None, BOOLEAN).expr,
        };
        Ok(binary_expr(left, operator, right))
    }

    pub(super) fn case(
        &mut self,
        operand: Option<&ast::Expr>,
        branches: &[ast::CaseWhen],
        otherwise: Option<&ast::Expr>,
    ) -> Result<Typed> {
        let operand = operand.map(|operand| self.expression(operand)).transpose()?;
        let volatile = operand.as_ref().is_some_and(|operand| operand.expr.is_volatile());
        let mut tests = Vec::new();
        for branch in branches {
            tests.push(match &operand {
                Some(operand) if volatile => {
                    let candidate = self.expression(&branch.condition)?;
                    let candidate = self.equal_as_it_is(operand, candidate)?.ok_or_else(|| volatile_operand("CASE"))?;
                    with_one_zero(candidate, operand.kind)
                }
                Some(operand) => {
                    let (operand, candidate) = (self.copy(operand)?, self.expression(&branch.condition)?);
                    self.compare(operand, Operator::Eq, candidate)?
                }
                None => self.condition("CASE/WHEN", &branch.condition)?,
            });
        }
        let values = self.expressions(branches.iter().map(|branch| &branch.result).chain(otherwise))?;
        let (mut values, kind) = self.unify("CASE", values)?;
        if !volatile {
            for (at, value) in values.iter_mut().enumerate() {
                *value = self.guarded(std::mem::take(value), &tests[..at], tests.get(at))?;
            }
            for at in (1..tests.len()).rev() {
                tests[at] = self.guarded(std::mem::take(&mut tests[at]), &tests[..at], None)?;
            }
        }
        let otherwise = otherwise.and_then(|_| values.pop());
        let mut result = lazy_case(tests.into_iter().zip(values).collect(), otherwise, kind);
        // Every branch must see the same value.
        if let (Expr::Case(case), true) = (&mut result.expr, volatile) {
            case.expr = operand.map(|operand| Box::new(with_one_zero(operand.expr, operand.kind)));
        }
        Ok(result)
    }

    pub(super) fn coalesce(&mut self, values: Vec<Typed>) -> Result<Typed> {
        let (mut values, kind) = self.unify("COALESCE", values)?;
        for at in (1..values.len()).rev() {
            if has_subquery(&values[at]) {
                self.count_copied(at)?;
                let exits: Vec<_> = values[..at].iter().map(|value| value.clone().is_not_null()).collect();
                values[at] = self.guarded(std::mem::take(&mut values[at]), &exits, None)?;
            }
        }
        if let Some(at) = values.iter().rposition(|value| !is_plain(value)).filter(|at| at + 1 < values.len()) {
            let operands = values.split_off(at);
            values.push(first_known(operands, kind.arrow()));
        }
        let last = values.pop();
        let mut branches = Vec::new();
        for value in values {
            let value = Typed::of_kind(value, kind);
            branches.push((self.copy_to_test("COALESCE", &value)?.expr.is_not_null(), value.expr));
        }
        Ok(if branches.is_empty() {
            Typed::of_kind(last.unwrap_or_default(), kind)
        } else {
            lazy_case(branches, last, kind)
        })
    }

    pub(super) fn null_if(&mut self, value: Typed, other: Typed) -> Result<Typed> {
        let value = match value.kind.is_untyped() {
            true => self.comparable(value, Operator::Eq, other.clone()).map(|[value, _]| value)?,
            false => value,
        };
        // DataFusion's function names the value once. It compares bit by bit, and a float has two zeros.
        if !is_plain(&value.expr)
            && let Some(other) = self.equal_as_it_is(&value, other.clone())?
        {
            let twins = match other.as_literal() {
                Some(ScalarValue::Float32(Some(0.0))) => vec![lit(0.0_f32), lit(-0.0_f32)],
                Some(ScalarValue::Float64(Some(0.0))) => vec![lit(0.0_f64), lit(-0.0_f64)],
                None if value.kind.scalar().is_some_and(is_float) => Vec::new(),
                _ => vec![other],
            };
            if !twins.is_empty() {
                return Ok(Typed::of_kind(twins.into_iter().fold(value.expr, nullif), value.kind));
            }
        }
        let again = self.copy_to_test("NULLIF", &value)?;
        let equal = self.compare(again, Operator::Eq, other)?;
        Ok(Typed::of_kind(case(vec![(equal.is_not_true(), value.expr)], None), value.kind))
    }

    /// What `value` must equal to be `= other`, if that comparison takes `value` without a cast.
    fn equal_as_it_is(&mut self, value: &Typed, other: Typed) -> Result<Option<Expr>> {
        let stand_in = Expr::Column(self.fresh("operand"));
        Ok(match self.compare(Typed { expr: stand_in.clone(), ..*value }, Operator::Eq, other)? {
            Expr::BinaryExpr(test) if *test.left == stand_in => Some(*test.right),
            _ => None,
        })
    }

    /// A second use of `value`, for the test that decides whether `construct` gives it.
    fn copy_to_test(&mut self, construct: &str, value: &Typed) -> Result<Typed> {
        if value.expr.is_volatile() {
            return Err(volatile_operand(construct));
        }
        if nested_tests(&value.expr) >= MAX_NESTED_TESTS { Err(too_complex()) } else { self.copy(value) }
    }
}
