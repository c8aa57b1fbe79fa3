//! `GROUP BY`: its keys and sets, and the rule that what follows it reads only keys and aggregates.

use std::sync::Arc;

use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::functions_aggregate::expr_fn::count;
use datafusion::logical_expr::{Aggregate, Expr, GroupingSet, LogicalPlan, lit};
use datafusion::sql::sqlparser::ast::{self, GroupByExpr};
use tricklehouse_types::{Result, SqlError, SqlState};

use super::call::plain_arguments;
use super::compare::grouping_key;
use super::conditional::case;
use super::correlation::has_subquery;
use super::expansion::SetCall;
use super::namespace::{Clause, find};
use super::typed::Typed;
use super::{Analyzer, extend, projection, refuse};
use crate::error::{Translate, raise};
use crate::functions::stock;
use crate::syntax::names::{built_in, identifier};

const MAX_SETS: usize = 4096;

/// Each set lists its keys by position.
type Sets = Vec<Vec<usize>>;

pub struct Grouping {
    /// Each key, and the column that holds it before and after the grouping.
    keys: Vec<(Expr, Column)>,
    sets: Sets,
    samples: Vec<Sample>,
    /// Whether a key may be missing from a set.
    has_subtotals: bool,
}

/// A key whose equal values may be held differently. Rows are grouped by its [`grouping_key`], and a group shows one
/// of its values.
struct Sample {
    value: Expr,
    /// The position of the key that stands for it.
    key: usize,
    before: Column,
    after: Column,
}

/// One group of all rows.
impl Default for Grouping {
    fn default() -> Self {
        Self { keys: Vec::new(), sets: vec![Vec::new()], samples: Vec::new(), has_subtotals: false }
    }
}

impl Grouping {
    fn position(&self, expr: &Expr) -> Option<usize> {
        self.keys.iter().position(|(key, _)| key == expr)
    }

    /// Takes the calls that a key reads, itself or through another call.
    pub fn take_read(&self, calls: &mut Vec<SetCall>) -> Vec<SetCall> {
        let mut taken: Vec<SetCall> = Vec::new();
        // A call comes after those in its arguments.
        for at in (0..calls.len()).rev() {
            let mut readers = self.keys.iter().map(|(key, _)| key).chain(taken.iter().flat_map(|call| &call.arguments));
            if readers.any(|reader| calls[at].is_read_by(reader)) {
                taken.insert(0, calls.remove(at));
            }
        }
        taken
    }

    fn always_has(&self, column: &Column) -> bool {
        let at = self.position(&Expr::Column(column.clone()));
        at.is_some_and(|at| self.sets.iter().all(|set| set.contains(&at)))
    }
}

impl Analyzer<'_> {
    pub(super) fn group_by(
        &mut self,
        clause: &GroupByExpr,
        outputs: &mut [(String, Typed)],
    ) -> Result<Option<Grouping>> {
        let items = match clause {
            GroupByExpr::Expressions(items, modifiers) if modifiers.is_empty() => items,
            _ => return Err(SqlError::unsupported(clause)),
        };
        let is_sets = |item| matches!(item, &ast::Expr::GroupingSets(_) | &ast::Expr::Rollup(_) | &ast::Expr::Cube(_));
        let mut grouping = Grouping { has_subtotals: items.iter().any(is_sets), ..Grouping::default() };
        for item in items {
            let sets = self.grouping_sets(item, outputs, &mut grouping)?;
            grouping.sets = product(&grouping.sets, &sets)?;
        }
        Ok((!items.is_empty()).then_some(grouping))
    }

    #[recursive::recursive]
    fn grouping_sets(
        &mut self,
        item: &ast::Expr,
        outputs: &mut [(String, Typed)],
        grouping: &mut Grouping,
    ) -> Result<Sets> {
        let mut lists = |lists: &[Vec<ast::Expr>]| -> Result<Sets> {
            lists.iter().map(|list| list.iter().map(|key| self.group_key(key, outputs, grouping)).collect()).collect()
        };
        Ok(match item {
            ast::Expr::GroupingSets(members) => {
                let mut sets = Vec::new();
                for member in members {
                    sets.extend(self.grouping_sets(&as_set(member)?, outputs, grouping)?);
                }
                sets
            }
            ast::Expr::Rollup(steps) => {
                let steps = lists(steps)?;
                (0..=steps.len()).rev().map(|kept| steps[..kept].concat()).collect()
            }
            ast::Expr::Cube(steps) => lists(steps)?
                .into_iter()
                .try_fold(vec![Vec::new()], |sets, step| product(&sets, &[step, Vec::new()]))?,
            ast::Expr::Tuple(keys) => lists(std::slice::from_ref(keys))?,
            _ => vec![vec![self.group_key(item, outputs, grouping)?]],
        })
    }

    fn group_key(
        &mut self,
        key: &ast::Expr,
        outputs: &mut [(String, Typed)],
        grouping: &mut Grouping,
    ) -> Result<usize> {
        let written = key;
        let mut key = self.within(Clause::GROUP_BY, |this| match key {
            // Unlike in ORDER BY, a column of the input comes before an output of the same name.
            ast::Expr::Identifier(name) if find(&this.level.entries, None, &identifier(name))?.is_some() => {
                this.expression(key)
            }
            _ => this.output_key("GROUP BY", key, outputs),
        })?;
        // A constant key is NULL in a set without it, so it must differ from the same constant elsewhere.
        if grouping.has_subtotals && key.expr.as_literal().is_some() {
            let output =
                outputs.iter_mut().zip(1..).find(|((name, output), position): &(&mut (String, Typed), i64)| {
                    output.expr == key.expr
                        && match written {
                            ast::Expr::Identifier(own) => identifier(own) == *name,
                            ast::Expr::Value(number) => number.to_string() == position.to_string(),
                            _ => true,
                        }
                });
            let Typed { expr, kind, .. } = self.settle(key)?;
            key = Typed::of_kind(case(vec![(lit(true), expr)], None), kind);
            output.into_iter().for_each(|((_, output), _)| *output = key.clone());
        }
        let is_expanded =
            |column: &Column| self.level.set_calls.iter().flat_map(|call| &call.outputs).any(|(own, _)| own == column);
        if key.expr.column_refs().iter().any(|column| self.level.entry(column).is_none() && !is_expanded(column)) {
            return Err(SqlState::GROUPING_ERROR.error("aggregate and window functions are not allowed in GROUP BY"));
        }
        let sampled = key.kind.has_unlike_equals() && key.expr.as_literal().is_none();
        let value = sampled.then(|| key.expr.clone());
        refuse([(value.as_ref().is_some_and(has_subquery), "grouping by a subquery of this type")])?;
        let key = grouping_key(key);
        Ok(grouping.position(&key).unwrap_or_else(|| {
            let column = key.try_as_col().cloned().unwrap_or_else(|| self.hoist(key.clone()));
            if let Some(value) = value {
                let (before, after) = (self.hoist(value.clone()), self.fresh("sample"));
                grouping.samples.push(Sample { value, key: grouping.keys.len(), before, after });
            }
            grouping.keys.push((key, column));
            grouping.keys.len() - 1
        }))
    }

    /// Groups `plan`, and makes each of `readers` read the groups in place of the rows.
    pub(super) fn group(
        &mut self,
        plan: LogicalPlan,
        mut grouping: Grouping,
        readers: Vec<&mut Expr>,
    ) -> Result<LogicalPlan> {
        for reader in readers {
            *reader = self.over_groups(std::mem::take(reader), &mut grouping)?;
        }
        let (mut calls, mut has_grouping) = (Vec::new(), false);
        for computed in std::mem::take(&mut self.level.aggregates) {
            let is_grouping = matches!(&computed.call, Expr::AggregateFunction(call) if call.func.name() == "grouping");
            has_grouping |= is_grouping;
            refuse([(
                is_grouping && !grouping.samples.is_empty(),
                "grouping() beside a key that is a document or an interval",
            )])?;
            let call = if is_grouping { self.over_groups(computed.call, &mut grouping)? } else { computed.call };
            let named = call.schema_name().to_string() == computed.column.name;
            calls.push(if named { call } else { call.alias(computed.column.name) });
        }
        for Sample { before, after, .. } in &grouping.samples {
            calls.push(stock::aggregate("min")?.call(vec![Expr::Column(before.clone())]).alias(&after.name));
        }
        let columns = |set: &Vec<usize>| set.iter().map(|at| Expr::Column(grouping.keys[*at].1.clone())).collect();
        let keys: Vec<_> = match grouping.sets.as_slice() {
            [set] => columns(set),
            sets => vec![Expr::GroupingSet(GroupingSet::GroupingSets(sets.iter().map(columns).collect()))],
        };
        if keys.is_empty() && calls.is_empty() {
            calls.push(count(lit(1_i64)));
        }
        let input = extend(plan, std::mem::take(&mut self.level.hoisted))?;
        let groups = LogicalPlan::Aggregate(Aggregate::try_new(Arc::new(input), keys, calls).translate()?);
        if !has_grouping {
            return Ok(groups);
        }
        // DataFusion drops its own column when it works out `grouping()`, which a window above would still expect.
        let kept = groups.schema().columns().into_iter().filter(|it| it.name != Aggregate::INTERNAL_GROUPING_ID);
        projection(groups, kept.map(Expr::Column).collect())
    }

    fn over_groups(&self, expr: Expr, grouping: &mut Grouping) -> Result<Expr> {
        let rewritten = expr.transform_down(|expr| {
            if let Some(at) = grouping.position(&expr).filter(|_| expr.as_literal().is_none()) {
                return Ok(Transformed::new(Expr::Column(grouping.keys[at].1.clone()), true, TreeNodeRecursion::Jump));
            }
            if let Some(sample) = grouping.samples.iter().find(|sample| sample.value == expr) {
                // In a set without the key, it is NULL.
                let in_set = Expr::Column(grouping.keys[sample.key].1.clone()).is_not_null();
                let shown = case(vec![(in_set, Expr::Column(sample.after.clone()))], None);
                return Ok(Transformed::new(shown, true, TreeNodeRecursion::Jump));
            }
            let read = match &expr {
                Expr::Column(_) => std::slice::from_ref(&expr),
                Expr::ScalarSubquery(subquery) => &subquery.outer_ref_columns,
                Expr::Exists(exists) => &exists.subquery.outer_ref_columns,
                Expr::InSubquery(test) => &test.subquery.outer_ref_columns,
                _ => &[],
            };
            for read in read {
                if let Expr::Column(column) | Expr::OuterReferenceColumn(_, column) = read {
                    self.require_grouped(column, grouping).map_err(raise)?;
                }
            }
            Ok(Transformed::no(expr))
        });
        Ok(rewritten.translate()?.data)
    }

    /// A column whose table's primary key is grouped by has one value in a group, so it joins the keys.
    fn require_grouped(&self, column: &Column, grouping: &mut Grouping) -> Result<()> {
        let expr = Expr::Column(column.clone());
        let Some(entry) = self.level.entry(column).filter(|_| grouping.position(&expr).is_none()) else {
            return Ok(());
        };
        let is_sampled = grouping.samples.iter().any(|sample| sample.value == expr);
        refuse([(is_sampled, "a subquery that reads a grouped document or interval")])?;
        if !entry.key.as_ref().is_some_and(|key| key.iter().all(|part| grouping.always_has(part))) {
            let name = entry.table.as_ref().map_or(entry.name.clone(), |table| format!("{table}.{}", entry.name));
            return Err(SqlState::GROUPING_ERROR.error(format!(
                "column \"{name}\" must appear in the GROUP BY clause or be used in an aggregate function"
            )));
        }
        grouping.sets.iter_mut().for_each(|set| set.push(grouping.keys.len()));
        grouping.keys.push((expr, column.clone()));
        Ok(())
    }
}

/// A member of `GROUPING SETS`, where the parser takes `ROLLUP` and `CUBE` for calls.
fn as_set(member: &[ast::Expr]) -> Result<ast::Expr> {
    if let [ast::Expr::Function(ast::Function { name, args: ast::FunctionArguments::List(list), .. })] = member
        && let name @ ("rollup" | "cube") = built_in(name)?.as_str()
    {
        let step = |step: &ast::Expr| if let ast::Expr::Tuple(keys) = step { keys.clone() } else { vec![step.clone()] };
        let steps = plain_arguments(&list.args)?.into_iter().map(step).collect();
        return Ok(if name == "cube" { ast::Expr::Cube(steps) } else { ast::Expr::Rollup(steps) });
    }
    Ok(ast::Expr::Tuple(member.to_vec()))
}

/// Each set of `left` together with each set of `right`.
fn product(left: &[Vec<usize>], right: &[Vec<usize>]) -> Result<Sets> {
    if left.len() * right.len() > MAX_SETS {
        return Err(
            SqlState::STATEMENT_TOO_COMPLEX.error(format!("too many grouping sets present (maximum {MAX_SETS})"))
        );
    }
    let union = |left: &Vec<usize>, right: &Vec<usize>| {
        let mut set = [left.as_slice(), right].concat();
        set.sort_unstable();
        set.dedup();
        set
    };
    Ok(left.iter().flat_map(|left| right.iter().map(move |right| union(left, right))).collect())
}
