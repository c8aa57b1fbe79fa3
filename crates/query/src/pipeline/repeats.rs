//! Finds the aggregates that a plan has more than once, as it does when it reads a `WITH` query twice.
//!
//! Two are the same if their operators and expressions are, names apart. Anything volatile or unknown is like no other.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::union::UnionExec;
use tricklehouse_types::Result;

use super::aggregate::Computed;
use crate::scan::{Scan, ScanIdentity};
use crate::term::{Expression, nameless};

type Plan = Arc<dyn ExecutionPlan>;

#[derive(PartialEq, Eq, Hash)]
struct Signature {
    /// The operator and its settings.
    settings: String,
    expressions: Vec<Expression>,
    scan: Option<ScanIdentity>,
    inputs: Vec<usize>,
}

#[derive(Default)]
pub struct Repeats {
    numbers: HashMap<Signature, usize>,
    /// For each number, the addresses of the operators that have it.
    operators: Vec<Vec<usize>>,
    results: HashMap<usize, Arc<Computed>>,
}

impl Repeats {
    pub fn of(plan: &Plan) -> Result<Self> {
        let mut repeats = Self::default();
        // Each aggregate has two halves.
        if aggregates(plan) > 2 {
            repeats.number(plan)?;
        }
        for same in repeats.operators.iter().filter(|same| same.len() > 1) {
            let result = Arc::default();
            repeats.results.extend(same.iter().map(|operator| (*operator, Arc::clone(&result))));
        }
        Ok(repeats)
    }

    /// Where the result of an aggregate is kept for its twins, if it has any.
    pub fn result_of(&self, plan: &Plan) -> Option<Arc<Computed>> {
        self.results.get(&address(plan)).cloned()
    }

    #[recursive::recursive]
    fn number(&mut self, plan: &Plan) -> Result<Option<usize>> {
        let inputs = plan.children().into_iter().map(|input| self.number(input)).collect::<Result<Vec<_>>>()?;
        if plan.downcast_ref().is_some_and(only_renames) {
            return Ok(inputs[0]);
        }
        let (Some(inputs), Some((settings, expressions))) = (inputs.into_iter().collect(), described(plan)) else {
            return Ok(None);
        };
        let scan = plan.downcast_ref::<Scan>().map(Scan::identity);
        if expressions.iter().any(is_volatile) || scan.as_ref().is_some_and(ScanIdentity::is_volatile) {
            return Ok(None);
        }
        let (expressions, next) = (expressions.iter().map(nameless).collect::<Result<_>>()?, self.numbers.len());
        let number = *self.numbers.entry(Signature { settings, expressions, scan, inputs }).or_insert(next);
        self.operators.resize_with(self.numbers.len(), Vec::new);
        self.operators[number].push(address(plan));
        Ok(Some(number))
    }
}

fn only_renames(projection: &ProjectionExec) -> bool {
    let read = projection.expr().iter().map(|output| output.expr.downcast_ref::<Column>().map(Column::index));
    read.eq((0..projection.input().schema().fields().len()).map(Some))
}

fn address(plan: &Plan) -> usize {
    Arc::as_ptr(plan).addr()
}

#[recursive::recursive]
fn aggregates(plan: &Plan) -> usize {
    usize::from(plan.is::<AggregateExec>()) + plan.children().into_iter().map(aggregates).sum::<usize>()
}

/// All that decides an operator's rows, besides its inputs and a scan's identity.
fn described(plan: &Plan) -> Option<(String, Vec<Expression>)> {
    let mut expressions = Vec::new();
    let settings = if plan.fetch().is_some() {
        return None;
    } else if let Some(projection) = plan.downcast_ref::<ProjectionExec>() {
        expressions.extend(projection.expr().iter().map(|output| Arc::clone(&output.expr)));
        String::new()
    } else if let Some(filter) = plan.downcast_ref::<FilterExec>() {
        expressions.push(Arc::clone(filter.predicate()));
        format!("{:?}", filter.projection())
    } else if let Some(join) = plan.downcast_ref::<HashJoinExec>() {
        expressions.extend(join.on.iter().flat_map(|(left, right)| [left, right]).cloned());
        expressions.extend(join.filter.iter().map(|filter| Arc::clone(filter.expression())));
        let tested = join.filter.as_ref().map(|filter| filter.column_indices());
        format!("{:?}", (join.join_type, join.null_equality, join.null_aware, &join.projection, tested))
    } else if let Some(aggregate) = plan.downcast_ref::<AggregateExec>().filter(|it| it.limit_options().is_none()) {
        let (keys, mut calls) = (aggregate.group_expr(), Vec::new());
        expressions.extend(keys.expr().iter().map(|(key, _)| Arc::clone(key)));
        for (call, filter) in aggregate.aggr_expr().iter().zip(aggregate.filter_expr()) {
            call.order_bys().is_empty().then_some(())?;
            expressions.extend(call.expressions().into_iter().chain(filter.clone()));
            let result = call.field().data_type().clone();
            calls.push((call.fun().name(), result, call.is_distinct(), call.expressions().len(), filter.is_some()));
        }
        format!("{:?}", (aggregate.mode(), keys.groups(), keys.has_grouping_set(), calls))
    } else {
        (plan.is::<UnionExec>() || plan.is::<Scan>()).then(String::new)?
    };
    Some((format!("{} {settings}", plan.name()), expressions))
}
