//! Comparisons of values and of rows, `BETWEEN`, and `IN` with a list.
//!
//! A column that is compared with a constant is not cast if the constant can be brought to the column's
//! type instead. That keeps the filter cheap, and lets the scan prune by it.

use std::cmp::Ordering;

use datafusion::logical_expr::{Expr, Operator, binary_expr, lit};
use datafusion::sql::sqlparser::ast::{self, BinaryOperator};
use tricklehouse_types::{Result, SqlState, SqlType};

use super::Analyzer;
use super::coerce::{common_kind, operand_type};
use super::operator::undefined_operator;
use super::typed::{Kind, Typed};
use super::window::peer_key;
use crate::functions::cast::{Coercion, is_float, is_text};
use crate::functions::time::interval_length;
use crate::functions::{float, order};
use crate::syntax::depth::balanced;

pub fn comparison_operator(operator: &BinaryOperator) -> Option<Operator> {
    Some(match operator {
        BinaryOperator::Eq => Operator::Eq,
        BinaryOperator::NotEq => Operator::NotEq,
        BinaryOperator::Lt => Operator::Lt,
        BinaryOperator::LtEq => Operator::LtEq,
        BinaryOperator::Gt => Operator::Gt,
        BinaryOperator::GtEq => Operator::GtEq,
        _ => return None,
    })
}

/// What a value is ordered by.
pub fn ordering_key(value: Typed) -> Expr {
    match value.kind {
        Kind::Scalar(SqlType::Interval) => interval_length().call(vec![value.expr]),
        Kind::Scalar(of) if order::has_key(of) => order::key(of).call(vec![value.expr]),
        _ => value.expr,
    }
}

/// What a value is tested for equality by. Sets and join filters go by bits, which differ for 0 and -0.
pub fn equality_key(value: Typed) -> Expr {
    let peer = peer_key(value);
    if peer.kind.element().is_some() { peer.expr } else { ordering_key(peer) }
}

/// What a value is grouped by, if not by itself. DataFusion groups floats by value, and all else by bytes.
pub fn grouping_key(value: Typed) -> Expr {
    if value.kind.has_unlike_equals() { ordering_key(value) } else { value.expr }
}

pub fn all(tests: Vec<Expr>) -> Expr {
    balanced(tests, &Expr::and).unwrap_or(lit(true))
}

pub fn any(tests: Vec<Expr>) -> Expr {
    balanced(tests, &Expr::or).unwrap_or(lit(false))
}

impl Analyzer<'_> {
    /// The fields of `(a, b)`. Any other expression is a row of one.
    pub(super) fn row(&mut self, expr: &ast::Expr) -> Result<Vec<Typed>> {
        match self.whole_row(expr)? {
            Some(row) => Ok(row.values()),
            None => self.expressions([expr]),
        }
    }

    pub(super) fn copy_row(&mut self, row: &[Typed]) -> Result<Vec<Typed>> {
        row.iter().map(|field| self.copy(field)).collect()
    }

    pub(super) fn comparison(&mut self, left: &ast::Expr, operator: Operator, right: &ast::Expr) -> Result<Expr> {
        let left = self.row(left)?;
        super::refuse([(
            left.len() > 1 && matches!(right, ast::Expr::Subquery(_)),
            "comparing a row with a subquery, other than by IN,",
        )])?;
        let right = self.row(right)?;
        self.compare_rows(left, operator, right)
    }

    pub(super) fn null_test(&mut self, value: &ast::Expr, test: fn(Expr) -> Expr) -> Result<Expr> {
        Ok(all(self.row(value)?.into_iter().map(|field| test(field.expr)).collect()))
    }

    pub(super) fn between(&mut self, value: &ast::Expr, low: &ast::Expr, high: &ast::Expr) -> Result<Expr> {
        // `Grammar` keeps the keyword as a prefix of the first bound.
        if let ast::Expr::Prefixed { prefix, value: low } = low {
            let upward = self.between(value, low, high)?;
            let is_symmetric = prefix.value.eq_ignore_ascii_case("symmetric");
            return Ok(if is_symmetric {
                self.copy(&Typed::boolean(upward))?.expr.or(self.between(value, high, low)?)
            } else {
                upward
            });
        }
        let (value, low, high) = (self.row(value)?, self.row(low)?, self.row(high)?);
        let again = self.copy_row(&value)?;
        Ok(self.compare_rows(value, Operator::GtEq, low)?.and(self.compare_rows(again, Operator::LtEq, high)?))
    }

    pub(super) fn in_list(&mut self, value: &ast::Expr, list: &[ast::Expr]) -> Result<Expr> {
        let mut value = self.row(value)?;
        let mut list = list.iter().map(|item| self.row(item)).collect::<Result<Vec<_>>>()?;
        // PostgreSQL makes one array of the items that read no column, if there are several.
        let is_constant = |item: &&mut Typed| !item.expr.any_column_refs();
        let mut constants: Vec<_> = list.iter_mut().flatten().filter(is_constant).collect();
        if let ([value], 2..) = (value.as_mut_slice(), constants.len()) {
            let kind = common_kind("IN", constants.iter().map(|item| &**item).chain([&*value])).ok();
            constants.extend(value.kind.is_untyped().then_some(value));
            self.coerce_elements(constants, kind)?;
        }
        self.compare_with_any(value, Operator::Eq, list)
    }

    /// Gives `items` the `kind` of their array, where that can change a comparison: a float rounds them,
    /// and a quoted constant is read as that kind.
    pub(super) fn coerce_elements(&mut self, items: Vec<&mut Typed>, kind: Option<Kind>) -> Result<()> {
        let Some(element) = kind.and_then(Kind::scalar).filter(|element| !is_text(*element)) else { return Ok(()) };
        for item in items.into_iter().filter(|item| is_float(element) || item.kind.is_untyped()) {
            *item = self.coerce_kind(item.clone(), Kind::Scalar(element))?;
        }
        Ok(())
    }

    /// Whether `value` compares so with any of `rows`.
    pub(super) fn compare_with_any(
        &mut self,
        value: Vec<Typed>,
        operator: Operator,
        rows: Vec<Vec<Typed>>,
    ) -> Result<Expr> {
        let (mut constants, mut tests) = (Vec::new(), Vec::new());
        // What an equality with a constant has on its left. Those that share it become one set.
        let mut probe = None;
        for row in rows {
            let value = self.copy_row(&value)?;
            match self.compare_rows(value, operator, row)? {
                Expr::BinaryExpr(test)
                    if test.op == Operator::Eq
                        && test.right.as_literal().is_some()
                        && *probe.get_or_insert_with(|| test.left.clone()) == test.left =>
                {
                    constants.extend(float::equals(*test.right));
                }
                test => tests.push(test),
            }
        }
        Ok(any(probe.map(|probe| probe.in_list(constants, false)).into_iter().chain(tests).collect()))
    }

    pub(super) fn compare_rows(&mut self, left: Vec<Typed>, operator: Operator, right: Vec<Typed>) -> Result<Expr> {
        if left.len() != right.len() {
            return Err(SqlState::SYNTAX_ERROR.error("unequal number of entries in row expressions"));
        }
        let fields = left.len();
        let pairs = left.into_iter().zip(right);
        let strict = match operator {
            Operator::Lt | Operator::LtEq => Operator::Lt,
            Operator::Gt | Operator::GtEq => Operator::Gt,
            _ => {
                let tests = pairs.map(|(left, right)| self.compare(left, operator, right)).collect::<Result<_>>()?;
                return Ok(if matches!(operator, Operator::Eq | Operator::IsNotDistinctFrom) {
                    all(tests)
                } else {
                    any(tests)
                });
            }
        };
        // The first field that differs decides.
        let (mut ties, mut tests) = (Vec::new(), Vec::new());
        for (at, (left, right)) in pairs.enumerate() {
            let mut earlier = self.copy_row(&ties)?.into_iter().map(|tie| tie.expr).collect::<Vec<_>>();
            let last = at + 1 == fields;
            if !last {
                let (left, right) = (self.copy(&left)?, self.copy(&right)?);
                ties.push(Typed::boolean(self.compare(left, Operator::Eq, right)?));
            }
            earlier.push(self.compare(left, if last { operator } else { strict }, right)?);
            tests.push(all(earlier));
        }
        Ok(any(tests))
    }

    pub(super) fn compare(&mut self, left: Typed, operator: Operator, right: Typed) -> Result<Expr> {
        let beside_constant = |value: &Typed, other: &Typed| match (&value.expr, &other.expr, value.kind) {
            (Expr::Column(_), Expr::Literal(..), Kind::Scalar(own)) => Some((value.expr.clone(), own)),
            _ => None,
        };
        let columns = (beside_constant(&left, &right), beside_constant(&right, &left));
        let [left, right] = self.comparable(left, operator, right)?;
        let is_float_column =
            |value: &Typed| matches!(value.expr, Expr::Column(_)) && value.kind.scalar().is_some_and(is_float);
        // These two may become the keys of a join.
        if matches!(operator, Operator::Eq | Operator::IsNotDistinctFrom)
            && is_float_column(&left)
            && is_float_column(&right)
        {
            return Ok(binary_expr(equality_key(left), operator, equality_key(right)));
        }
        if left.kind.scalar().is_some_and(order::has_key) {
            let is_order = matches!(operator, Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq);
            let key = if is_order { ordering_key } else { equality_key };
            return Ok(binary_expr(key(left), operator, key(right)));
        }
        let narrowed = match (columns, operator.swap()) {
            ((Some((column, own)), _), _) => self.narrowed(column, own, operator, &right)?,
            ((_, Some((column, own))), Some(swapped)) => self.narrowed(column, own, swapped, &left)?,
            _ => None,
        };
        Ok(narrowed.unwrap_or_else(|| binary_expr(ordering_key(left), operator, ordering_key(right))))
    }

    /// Both operands in the type in which they compare.
    pub(super) fn comparable(&mut self, left: Typed, operator: Operator, right: Typed) -> Result<[Typed; 2]> {
        let common = operand_type([&left, &right])
            .filter(|common| *common != SqlType::Json)
            .ok_or_else(|| undefined_operator(left.kind, operator, right.kind))?;
        let padded = [&left, &right].iter().any(|operand| matches!(operand.kind, Kind::Scalar(SqlType::Char(_))));
        let mut prepare = |operand: Typed| {
            // Beside a char(n), trailing blanks count only in a value of type text.
            let trim = padded && !matches!(operand.kind, Kind::Scalar(SqlType::Char(_) | SqlType::Text));
            let operand = self.coerce_kind(operand, Kind::Scalar(common))?;
            if trim { self.call("bpchar", vec![operand]) } else { Ok(operand) }
        };
        Ok([prepare(left)?, prepare(right)?])
    }

    /// The comparison in the column's own type: `day < '2024-01-01 12:00'` is `day <= '2024-01-01'`.
    fn narrowed(&mut self, column: Expr, own: SqlType, operator: Operator, constant: &Typed) -> Result<Option<Expr>> {
        let is_wider = |wide: &SqlType| {
            *wide != own && !matches!(wide, SqlType::Interval | SqlType::Oid) && !is_float(*wide) && !is_text(*wide)
        };
        let Some(wide) = constant.kind.scalar().filter(is_wider) else { return Ok(None) };
        let nearest = self.coerce(constant.clone(), own, Coercion::Explicit)?;
        let widened = self.coerce(Typed::new(nearest.clone(), own), wide, Coercion::Explicit)?;
        let order =
            widened.as_literal().zip(constant.expr.as_literal()).and_then(|(near, exact)| near.partial_cmp(exact));
        let operator = match (order, operator) {
            (Some(Ordering::Equal), _) => operator,
            (Some(Ordering::Less), Operator::Lt | Operator::LtEq) => Operator::LtEq,
            (Some(Ordering::Less), Operator::Gt | Operator::GtEq) => Operator::Gt,
            (Some(Ordering::Greater), Operator::Lt | Operator::LtEq) => Operator::Lt,
            (Some(Ordering::Greater), Operator::Gt | Operator::GtEq) => Operator::GtEq,
            _ => return Ok(None),
        };
        Ok(Some(binary_expr(column, operator, nearest)))
    }
}
