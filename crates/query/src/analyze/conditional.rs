//! `CASE`, and the functions that are short for one. A branch that is not taken is not computed.

use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::utils::split_binary;
use datafusion::logical_expr::{Case, Expr, Operator, binary_expr, lit};
use datafusion::sql::sqlparser::ast;
use tricklehouse_types::{Result, SqlType};

use super::Analyzer;
use super::compare::{all, any};
use super::correlation::has_subquery;
use super::typed::{Kind, Typed};
use crate::functions::arithmetic::divides_by_variable;
use crate::functions::kernel::{Body, Kernel};

const BOOLEAN: Kind = Kind::Scalar(SqlType::Boolean);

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
        let mut tests = Vec::new();
        for branch in branches {
            tests.push(match &operand {
                Some(operand) => {
                    let (operand, candidate) = (self.copy(operand)?, self.expression(&branch.condition)?);
                    self.compare(operand, Operator::Eq, candidate)?
                }
                None => self.condition("CASE/WHEN", &branch.condition)?,
            });
        }
        let values = self.expressions(branches.iter().map(|branch| &branch.result).chain(otherwise))?;
        let (mut values, kind) = self.unify("CASE", values)?;
        let otherwise = otherwise.and_then(|_| values.pop());
        Ok(lazy_case(tests.into_iter().zip(values).collect(), otherwise, kind))
    }

    pub(super) fn coalesce(&mut self, values: Vec<Typed>) -> Result<Typed> {
        let (mut values, kind) = self.unify("COALESCE", values)?;
        let last = values.pop();
        let mut branches = Vec::new();
        for value in values {
            let value = Typed::of_kind(value, kind);
            branches.push((self.copy(&value)?.expr.is_not_null(), value.expr));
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
        let again = self.copy(&value)?;
        let equal = self.compare(again, Operator::Eq, other)?;
        Ok(Typed::of_kind(case(vec![(equal.is_not_true(), value.expr)], None), value.kind))
    }
}
