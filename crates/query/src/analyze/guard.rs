//! Keeps a subquery from failing on the rows that never reach it.
//!
//! A correlated subquery becomes a join, which computes it for every outer row. So in
//! `CASE WHEN qty <> 0 THEN (SELECT sum(p.amount) / o.qty …) END` it is given a NULL for `o.qty` wherever the branch is
//! not taken.
//!
//! - An outer column that is only compared cannot fail, and stays as it is, so that it may serve as the join's key.
//! - A guard changes nothing for a row that does reach the subquery.

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, ScalarValue};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, LogicalPlan, Subquery};
use tricklehouse_types::Result;

use super::Analyzer;
use super::conditional::{case, is_plain};
use super::correlation::{has_subquery, subquery};
use super::typed::Typed;
use crate::error::{Translate, raise};

impl Analyzer<'_> {
    /// `value`, which is reached only if none of `exits` is true and then `entry` is.
    pub(super) fn guarded(&mut self, value: Expr, exits: &[Expr], entry: Option<&Expr>) -> Result<Expr> {
        if !has_subquery(&value) || (exits.is_empty() && entry.is_none()) {
            return Ok(value);
        }
        value
            .transform_up(|mut expr| {
                let inner = match &mut expr {
                    Expr::ScalarSubquery(inner) => inner,
                    Expr::Exists(test) => &mut test.subquery,
                    Expr::InSubquery(test) => &mut test.subquery,
                    _ => return Ok(Transformed::no(expr)),
                };
                if exits.iter().chain(entry).all(|test| self.can_read(inner, test)) {
                    *inner = self.guard_reads(inner, exits, entry).map_err(raise)?;
                }
                Ok(Transformed::yes(expr))
            })
            .data()
            .translate()
    }

    /// Whether `inner` can compute `test` without becoming a subquery that is refused.
    fn can_read(&self, inner: &Subquery, test: &Expr) -> bool {
        let takes_more = self.level.schema.is_some() && !self.level.reads_groups();
        let is_readable = |column: &&Column| {
            let is_read = inner.outer_ref_columns.iter().any(|read| outer_column(read) == Some(column));
            self.level.entry(column).is_some_and(|entry| is_read || (takes_more && !entry.kind.arrow().is_floating()))
        };
        !has_subquery(test) && !test.is_volatile() && test.column_refs().iter().all(is_readable)
    }

    fn guard_reads(&mut self, inner: &Subquery, exits: &[Expr], entry: Option<&Expr>) -> Result<Subquery> {
        let mut guard = |expr: Expr| -> Result<Transformed<Expr>> {
            if is_plain_comparison(&expr) {
                return Ok(Transformed::new(expr, false, TreeNodeRecursion::Jump));
            }
            let Expr::OuterReferenceColumn(field, column) = &expr else { return Ok(Transformed::no(expr)) };
            if self.level.entry(column).is_none() || !inner.outer_ref_columns.contains(&expr) {
                return Ok(Transformed::no(expr));
            }
            let null = Expr::Literal(ScalarValue::try_new_null(field.data_type()).translate()?, None);
            let mut inside = |test: &Expr| {
                let test = self.copy(&Typed::boolean(test.clone()))?;
                self.level.seen_from_inside(test).map(|test| test.expr)
            };
            let mut branches =
                exits.iter().map(|exit| Ok((inside(exit)?, null.clone()))).collect::<Result<Vec<_>>>()?;
            let guarded = match entry {
                Some(entry) => {
                    branches.push((inside(entry)?, expr));
                    case(branches, None)
                }
                None => case(branches, Some(expr)),
            };
            Ok(Transformed::new(guarded, true, TreeNodeRecursion::Jump))
        };
        let plan = inner.subquery.as_ref().clone().transform_up_with_subqueries(|node: LogicalPlan| {
            let names = NamePreserver::new(&node);
            node.map_expressions(|expr| {
                let name = names.save(&expr);
                Ok(expr.transform_down(|expr| guard(expr).map_err(raise))?.update_data(|expr| name.restore(expr)))
            })
        });
        plan.data().map(subquery).translate()
    }
}

fn outer_column(expr: &Expr) -> Option<&Column> {
    if let Expr::OuterReferenceColumn(_, column) = expr { Some(column) } else { None }
}

fn is_plain_comparison(expr: &Expr) -> bool {
    matches!(expr, Expr::BinaryExpr(test) if test.op.negate().is_some() && is_plain(&test.left) && is_plain(&test.right))
}
