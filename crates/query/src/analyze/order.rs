//! What happens to a query's outputs: `DISTINCT` and `ORDER BY`.

use std::sync::Arc;

use datafusion::logical_expr::{Distinct, Expr, LogicalPlan, Sort, SortExpr, lit};
use datafusion::sql::sqlparser::ast;
use tricklehouse_types::{Result, SqlState};

use super::compare::{grouping_key, ordering_key};
use super::typed::{Kind, Typed};
use super::window::peer_key;
use super::{Analyzer, Rows, filter, projection, refuse};
use crate::syntax::names::identifier;

pub enum Duplicates {
    Keep,
    Drop,
    /// `DISTINCT ON`.
    DropBy(Vec<Typed>),
}

pub struct Arrangement {
    pub duplicates: Duplicates,
    pub order: Vec<(Typed, ast::OrderByOptions)>,
}

impl Arrangement {
    pub fn keys(&mut self) -> impl Iterator<Item = &mut Expr> {
        let distinct = if let Duplicates::DropBy(keys) = &mut self.duplicates { keys.as_mut_slice() } else { &mut [] };
        self.order.iter_mut().map(|(key, _)| key).chain(distinct).map(|key| &mut key.expr)
    }
}

/// NULL sorts as the greatest value.
pub fn sort_key(key: Typed, options: ast::OrderByOptions) -> SortExpr {
    let ascending = options.asc.unwrap_or(true);
    SortExpr::new(ordering_key(key), ascending, options.nulls_first.unwrap_or(!ascending))
}

/// Ties on the last key may come in any order, so it stays a plain column, by which a scan can prune.
fn sort_order(keys: Vec<(Typed, ast::OrderByOptions)>) -> Vec<SortExpr> {
    let count = keys.len();
    let sorted = |(at, (key, options))| sort_key(if at + 1 < count { peer_key(key) } else { key }, options);
    keys.into_iter().enumerate().map(sorted).collect()
}

/// What the rows of `plan`, whose columns are of these `kinds`, are told apart by.
pub fn row_keys(plan: &LogicalPlan, kinds: &[Kind]) -> Vec<Expr> {
    let columns = plan.schema().columns().into_iter().map(Expr::Column).enumerate();
    columns
        .map(|(at, column)| grouping_key(Typed::of_kind(column, kinds.get(at).copied().unwrap_or(Kind::Untyped))))
        .collect()
}

impl Analyzer<'_> {
    /// One of each set of equal rows of `plan`, whose columns are of these `kinds`.
    pub(super) fn distinct(&mut self, plan: LogicalPlan, kinds: &[Kind]) -> Result<LogicalPlan> {
        if !kinds.iter().any(|kind| kind.has_unlike_equals()) {
            return Ok(LogicalPlan::Distinct(Distinct::All(Arc::new(plan))));
        }
        let (keys, columns) = (row_keys(&plan, kinds), row_keys(&plan, &[]));
        projection(self.first_of_each(plan, keys, Vec::new())?, columns)
    }

    /// The first row in this `order` for each value of `keys`.
    pub(super) fn distinct_on(
        &mut self,
        plan: LogicalPlan,
        keys: &[Typed],
        order: &[(Typed, ast::OrderByOptions)],
    ) -> Result<LogicalPlan> {
        let leading = order.iter().take_while(|(lead, _)| keys.iter().any(|key| key.expr == lead.expr)).count();
        let is_leading = |key: &Typed| order[..leading].iter().any(|(lead, _)| lead.expr == key.expr);
        if leading < order.len() && !keys.iter().all(is_leading) {
            let message = "SELECT DISTINCT ON expressions must match initial ORDER BY expressions";
            return Err(SqlState::INVALID_COLUMN_REFERENCE.error(message));
        }
        let peers = keys.iter().map(|key| peer_key(key.clone()).expr).collect();
        self.first_of_each(plan, peers, sort_order(order[leading..].to_vec()))
    }

    fn first_of_each(&mut self, plan: LogicalPlan, keys: Vec<Expr>, order: Vec<SortExpr>) -> Result<LogicalPlan> {
        let (numbered, number) = self.numbered(plan, keys, order)?;
        filter(numbered, Expr::Column(number).eq(lit(1_u64)))
    }

    /// The keys of an aggregate or a window, which cannot name outputs.
    pub(super) fn sort_keys(&mut self, keys: &[ast::OrderByExpr]) -> Result<Vec<SortExpr>> {
        keys.iter().map(|key| Ok((self.expression(&key.expr)?, key.options))).collect::<Result<_>>().map(sort_order)
    }

    pub(super) fn output_order(
        &mut self,
        keys: &[ast::OrderByExpr],
        outputs: &[(String, Typed)],
    ) -> Result<Vec<(Typed, ast::OrderByOptions)>> {
        refuse([(keys.iter().any(|key| key.with_fill.is_some()), "WITH FILL")])?;
        keys.iter().map(|key| Ok((self.output_key("ORDER BY", &key.expr, outputs)?, key.options))).collect()
    }

    /// A key of `clause`: an output's position or name, or else an expression.
    pub(super) fn output_key(&mut self, clause: &str, key: &ast::Expr, outputs: &[(String, Typed)]) -> Result<Typed> {
        if let ast::Expr::Identifier(name) = key {
            let name = identifier(name);
            let mut named = outputs.iter().filter(|(output, _)| *output == name).map(|(_, value)| value);
            match named.next() {
                Some(first) if named.all(|other| other.expr == first.expr) => return self.copy(first),
                Some(_) => return Err(SqlState::AMBIGUOUS_COLUMN.error(format!("{clause} \"{name}\" is ambiguous"))),
                None => {}
            }
        }
        let value = self.expression(key)?;
        let Some(position) = value.written_integer() else { return Ok(value) };
        match usize::try_from(position).ok().and_then(|position| outputs.get(position.checked_sub(1)?)) {
            Some((_, output)) => self.copy(output),
            None => {
                Err(SqlState::INVALID_COLUMN_REFERENCE
                    .error(format!("{clause} position {position} is not in select list")))
            }
        }
    }

    /// Drops duplicates and sorts. Outputs and keys are computed first, so that each is computed once.
    pub(super) fn arrange(&mut self, rows: Rows, mut arrangement: Arrangement) -> Result<Rows> {
        if arrangement.order.is_empty() && matches!(arrangement.duplicates, Duplicates::Keep) {
            return Ok(rows);
        }
        let Rows { plan, mut columns } = rows;
        let mut computed = Vec::new();
        for (name, value) in &mut columns {
            let column = self.fresh(name);
            let read = if value.kind.is_untyped() { value.expr.clone() } else { Expr::Column(column.clone()) };
            computed.push((std::mem::replace(value, Typed::of_kind(read, value.kind)).expr, column));
        }
        for key in arrangement.keys() {
            let at = computed.iter().position(|(expr, _)| expr == key).unwrap_or_else(|| {
                computed.push((key.clone(), self.fresh("key")));
                computed.len() - 1
            });
            *key = Expr::Column(computed[at].1.clone());
        }
        let has_hidden_keys = computed.len() > columns.len();
        let mut plan = projection(plan, computed.into_iter().map(|(expr, column)| expr.alias(column.name)).collect())?;
        let Arrangement { duplicates, order } = arrangement;
        match duplicates {
            Duplicates::Keep => {}
            Duplicates::Drop if has_hidden_keys => {
                let message = "for SELECT DISTINCT, ORDER BY expressions must appear in select list";
                return Err(SqlState::INVALID_COLUMN_REFERENCE.error(message));
            }
            Duplicates::Drop => {
                plan = self.distinct(plan, &columns.iter().map(|(_, value)| value.kind).collect::<Vec<_>>())?
            }
            Duplicates::DropBy(keys) => {
                plan = self.distinct_on(plan, &keys, &order)?;
            }
        }
        if !order.is_empty() {
            plan = LogicalPlan::Sort(Sort { expr: sort_order(order), input: Arc::new(plan), fetch: None });
        }
        Ok(Rows { plan, columns })
    }
}
