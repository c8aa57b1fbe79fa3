//! Joins the items of a `FROM` clause.

use std::sync::Arc;

use datafusion::common::NullEquality;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::logical_expr::{self, Expr, Join, JoinType, LogicalPlan, Operator, lit};
use datafusion::sql::sqlparser::ast::{self, JoinConstraint, JoinOperator};
use tricklehouse_types::{Result, SqlError, SqlState};

use super::coerce::common_kind;
use super::compare::all;
use super::correlation::{has_subquery, outer_reads, subquery};
use super::from::single_row;
use super::namespace::{Clause, Entry, Relation, find};
use super::{Analyzer, extend, filter, refuse};
use crate::error::Translate;
use crate::expand::{Expand, Expansion};
use crate::syntax::depth::too_complex;
use crate::syntax::names::parts;

/// A plan is as deep as it has joins, and its schemas grow with their square.
const MAX_JOINS: usize = 200;

impl Analyzer<'_> {
    pub(super) fn from(&mut self, items: &[ast::TableWithJoins]) -> Result<Relation> {
        if items.iter().map(|item| 1 + item.joins.len()).sum::<usize>() > MAX_JOINS {
            return Err(too_complex());
        }
        let Some((first, rest)) = items.split_first() else {
            return Ok(Relation { plan: single_row(), entries: Vec::new() });
        };
        rest.iter().try_fold(self.joins(first, &[])?, |left, item| {
            let right = self.joins(item, &left.entries)?;
            self.join(left, JoinType::Inner, &JoinConstraint::None, right)
        })
    }

    pub(super) fn joins(&mut self, item: &ast::TableWithJoins, before: &[Entry]) -> Result<Relation> {
        use JoinOperator::*;
        if item.joins.len() > MAX_JOINS {
            return Err(too_complex());
        }
        item.joins.iter().try_fold(self.item(&item.relation, before)?, |left, join| {
            let (join_type, constraint) = match &join.join_operator {
                CrossJoin(constraint @ JoinConstraint::None) => (JoinType::Inner, constraint),
                Join(JoinConstraint::None) | Inner(JoinConstraint::None) => return Err(no_condition()),
                Join(constraint) | Inner(constraint) => (JoinType::Inner, constraint),
                Left(constraint) | LeftOuter(constraint) => (JoinType::Left, constraint),
                Right(constraint) | RightOuter(constraint) => (JoinType::Right, constraint),
                FullOuter(constraint) => (JoinType::Full, constraint),
                _ => return Err(SqlError::unsupported(join.to_string().trim())),
            };
            let right = self.item(&join.relation, &[before, &left.entries].concat())?;
            self.join(left, join_type, constraint, right)
        })
    }

    fn join(
        &mut self,
        left: Relation,
        join_type: JoinType,
        constraint: &JoinConstraint,
        right: Relation,
    ) -> Result<Relation> {
        let clashing = right.entries.iter().find(|entry| left.entries.iter().any(|other| entry.clashes_with(other)));
        if let Some(table) = clashing.and_then(|entry| entry.table.as_deref()) {
            return Err(SqlState::DUPLICATE_ALIAS.error(format!("table name \"{table}\" specified more than once")));
        }
        let shared = match constraint {
            JoinConstraint::Using(names) => {
                names.iter().map(|name| Ok(parts(name)?.join("."))).collect::<Result<_>>()?
            }
            JoinConstraint::Natural => {
                let on_right = |name: &String| right.entries.iter().any(|entry| !entry.merged && entry.name == *name);
                left.entries
                    .iter()
                    .filter(|entry| !entry.merged)
                    .map(|entry| entry.name.clone())
                    .filter(on_right)
                    .collect()
            }
            JoinConstraint::None if join_type != JoinType::Inner => return Err(no_condition()),
            _ => Vec::new(),
        };
        let (mut tests, mut merged, mut computed) = (Vec::new(), Vec::new(), Vec::new());
        let mut entries = [left.entries.as_slice(), &right.entries].concat();
        let (of_left, of_right) = entries.split_at_mut(left.entries.len());
        for (side, padding) in [(of_left, JoinType::Right), (of_right, JoinType::Left)] {
            side.iter_mut().for_each(|entry| entry.padded |= join_type == padding || join_type == JoinType::Full);
        }
        for name in &shared {
            let pair = [using(&left, name, "left")?, using(&right, name, "right")?];
            let kind = common_kind("JOIN/USING", &pair.map(Entry::value))?;
            tests.push(self.compare(pair[0].value(), Operator::Eq, pair[1].value())?);
            let value = match join_type {
                JoinType::Full => self.coalesce(pair.map(Entry::value).into())?,
                _ => self.coerce_kind(pair[usize::from(join_type == JoinType::Right)].value(), kind)?,
            };
            let column = value.expr.try_as_col().cloned().unwrap_or_else(|| {
                let column = self.fresh(name);
                computed.push(value.expr.alias(&column.name));
                column
            });
            merged.push(Entry::new(name, column, kind));
            entries.iter_mut().filter(|entry| entry.name == *name).for_each(|entry| entry.merged = true);
        }
        if let JoinConstraint::On(condition) = constraint {
            let clause = Clause { is_filter: join_type == JoinType::Inner, ..Clause::plain("JOIN conditions") };
            tests.push(
                self.seeing(entries.clone(), |this| this.within(clause, |this| this.condition("JOIN/ON", condition)))?,
            );
        }
        let plan = join_plan(left.plan, join_type, (!tests.is_empty()).then(|| all(tests)), right.plan)?;
        Ok(Relation { plan: extend(plan, computed)?, entries: [merged, entries].concat() })
    }
}

fn join_plan(
    left: LogicalPlan,
    join_type: JoinType,
    condition: Option<Expr>,
    mut right: LogicalPlan,
) -> Result<LogicalPlan> {
    let reads_left =
        |read: &Expr| matches!(read, Expr::OuterReferenceColumn(_, column) if left.schema().has_column(column));
    if outer_reads(&right).iter().any(reads_left) {
        refuse([(!matches!(join_type, JoinType::Inner | JoinType::Left), "LATERAL in a RIGHT or FULL join")])?;
        let is_left = join_type == JoinType::Left;
        if (!is_left || condition == Some(lit(true)))
            && let Some(plan) = computed_beside(&left, &right, is_left)?
        {
            return condition.into_iter().try_fold(plan, filter);
        }
        right = LogicalPlan::Subquery(subquery(right));
    }
    // DataFusion turns a subquery into a join only in a filter.
    let (after, during) = match condition {
        Some(condition) if join_type == JoinType::Inner && has_subquery(&condition) => (Some(condition), None),
        condition => (None, condition),
    };
    let (constraint, nulls) = (logical_expr::JoinConstraint::On, NullEquality::NullEqualsNothing);
    let join = Join::try_new(Arc::new(left), Arc::new(right), Vec::new(), during, join_type, constraint, nulls, false);
    after.into_iter().try_fold(LogicalPlan::Join(join.translate()?), filter)
}

/// `left` with the columns of a lateral `right` that reads no table, and so needs no join.
fn computed_beside(left: &LogicalPlan, right: &LogicalPlan, keeps_empty: bool) -> Result<Option<LogicalPlan>> {
    let expand = Expand::of(right);
    let LogicalPlan::Projection(computed) = expand.map_or(right, |expand| &expand.input) else { return Ok(None) };
    if *computed.input != single_row() {
        return Ok(None);
    }
    let near = |expr| match expr {
        Expr::OuterReferenceColumn(_, column) if left.schema().has_column(&column) => {
            Ok(Transformed::yes(Expr::Column(column)))
        }
        other => Ok(Transformed::no(other)),
    };
    let exprs = computed.expr.iter().map(|expr| expr.clone().transform_up(near).data().translate());
    let plan = extend(left.clone(), exprs.collect::<Result<_>>()?)?;
    match expand {
        Some(expand) => Expansion { keeps_empty, ..expand.expansion.clone() }.over(plan).map(Some).translate(),
        None => Ok(Some(plan)),
    }
}

fn using<'a>(relation: &'a Relation, name: &str, side: &str) -> Result<&'a Entry> {
    find(&relation.entries, None, name)?.ok_or_else(|| {
        SqlState::UNDEFINED_COLUMN
            .error(format!("column \"{name}\" specified in USING clause does not exist in {side} table"))
    })
}

fn no_condition() -> SqlError {
    SqlState::SYNTAX_ERROR.error("a JOIN needs ON or USING")
}
