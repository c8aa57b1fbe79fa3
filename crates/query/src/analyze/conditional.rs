//! `CASE`, and the functions that are short for one. A branch that is not taken is not computed.

use datafusion::logical_expr::{Case, Expr, Operator};
use datafusion::sql::sqlparser::ast;
use tricklehouse_types::Result;

use super::Analyzer;
use super::typed::Typed;

pub fn case(branches: Vec<(Expr, Expr)>, otherwise: Option<Expr>) -> Expr {
    let branches = branches.into_iter().map(|(test, value)| (Box::new(test), Box::new(value))).collect();
    Expr::Case(Case::new(None, branches, otherwise.map(Box::new)))
}

impl Analyzer<'_> {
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
        Ok(Typed::of_kind(case(tests.into_iter().zip(values).collect(), otherwise), kind))
    }

    pub(super) fn coalesce(&mut self, values: Vec<Typed>) -> Result<Typed> {
        let (mut values, kind) = self.unify("COALESCE", values)?;
        let last = values.pop();
        let mut branches = Vec::new();
        for value in values {
            let value = Typed::of_kind(value, kind);
            branches.push((self.copy(&value)?.expr.is_not_null(), value.expr));
        }
        Ok(Typed::of_kind(if branches.is_empty() { last.unwrap_or_default() } else { case(branches, last) }, kind))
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
