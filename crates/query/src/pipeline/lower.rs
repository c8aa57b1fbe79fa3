//! Finds the pipelines in DataFusion's plan, and turns their operators into nodes.
//!
//! A pipeline ends upward in a join or an aggregate, with the filters and projections straight above it. An operator
//! that has no node stays DataFusion's, and feeds the pipeline as an input.

use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{JoinSide, NullEquality};
use datafusion::physical_expr::split_conjunction;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode, PhysicalGroupBy};
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::recursive_query::RecursiveQueryExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::{ExecutionPlan, StatisticsArgs, StatisticsContext};
use tricklehouse_store::Integers;
use tricklehouse_types::Result;

use super::aggregate::{Aggregate, Call, Computed, Sets};
use super::estimate::{Slots, TEST_SHARE, join_rows};
use super::exec::Pipeline;
use super::join::{Join, Kind};
use super::node::{Node, Operator};
use super::order::{Graph, MAX_INPUTS};
use super::repeats::Repeats;
use crate::batch::Slot;
use crate::error::{Translate, raise};
use crate::keys::Keys;
use crate::scan::Scan;
use crate::term::{Expression, Term, can_fail};

/// For an input of which DataFusion knows nothing, such as the last step of a recursive query.
const UNKNOWN_ROWS: usize = 1000;

const MAX_SETS: usize = 256;

type Plan = Arc<dyn ExecutionPlan>;

/// Where an operator stands. A query that runs out of memory can be planned again only until its first row is out.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Top,
    /// Under an operator that reads all its input first.
    BeforeRows,
    /// Where other rows may go out first. Grouping is left to DataFusion, which can spill.
    NoRetry,
}

impl Place {
    fn under(self, plan: &Plan) -> Self {
        match self {
            Self::Top if plan.is::<SortExec>() || plan.is::<AggregateExec>() => Self::BeforeRows,
            Self::Top if plan.is::<UnionExec>() || plan.is::<RecursiveQueryExec>() => Self::NoRetry,
            same => same,
        }
    }
}

/// What holds for all the pipelines of a plan.
pub struct Planning {
    pub repeats: Repeats,
    pub threads: usize,
}

pub fn with_pipelines(plan: Plan, place: Place, planning: &Planning) -> Result<Plan> {
    if !ends_pipeline(&plan, place) {
        let below = place.under(&plan);
        let lowered =
            plan.map_children(|child| with_pipelines(child, below, planning).map(Transformed::yes).map_err(raise));
        return Ok(lowered.translate()?.data);
    }
    let mut lowering = Lowering { slots: Slots::default(), inputs: Vec::new(), planning };
    let (root, outputs) = lowering.node(&plan, place)?;
    Ok(Arc::new(Pipeline::new(
        root,
        (plan.schema(), outputs),
        lowering.slots.into_columns(),
        lowering.inputs,
        planning.threads,
    )))
}

fn ends_pipeline(plan: &Plan, place: Place) -> bool {
    match plan.is::<ProjectionExec>() || as_filter(plan).is_some() {
        true => ends_pipeline(plan.children()[0], place),
        false => as_join(plan).is_some() || as_aggregate(plan, place).is_some(),
    }
}

fn as_filter(plan: &Plan) -> Option<&FilterExec> {
    plan.downcast_ref::<FilterExec>().filter(|_| plan.fetch().is_none())
}

fn are_keys<'a>(mut keys: impl Iterator<Item = &'a Expression>, schema: &Schema) -> bool {
    keys.all(|key| key.data_type(schema).is_ok_and(|data_type| Keys::can_hold(&data_type)))
}

fn as_join(plan: &Plan) -> Option<(&HashJoinExec, Kind)> {
    let join = plan.downcast_ref::<HashJoinExec>().filter(|join| !join.null_aware && plan.fetch().is_none())?;
    let kind = Kind::of(join.join_type)?;
    are_keys(join.on.iter().map(|(key, _)| key), &join.left.schema()).then_some((join, kind))
}

/// The lower of an aggregate's two halves, which has its keys and arguments.
fn as_aggregate(plan: &Plan, place: Place) -> Option<&AggregateExec> {
    let upper = plan.downcast_ref::<AggregateExec>().filter(|upper| upper.limit_options().is_none())?;
    let lower = upper.input.downcast_ref::<AggregateExec>()?;
    let (keys, is_grouped) = (lower.group_expr(), !lower.group_expr().is_empty());
    let is_ours = matches!(upper.mode(), AggregateMode::Final | AggregateMode::FinalPartitioned)
        && *lower.mode() == AggregateMode::Partial
        && (!keys.has_grouping_set() || are_plain_sets(keys))
        && !(is_grouped && place == Place::NoRetry)
        && are_keys(keys.expr().iter().map(|(key, _)| key), &lower.input.schema())
        && lower.aggr_expr().iter().all(|call| Call::can_make(call, is_grouped));
    is_ours.then_some(lower)
}

/// Whether there are keys, few enough sets to merge side by side, and no set twice.
fn are_plain_sets(keys: &PhysicalGroupBy) -> bool {
    let sets = keys.groups();
    !keys.expr().is_empty() && sets.len() <= MAX_SETS && (1..sets.len()).all(|at| !sets[..at].contains(&sets[at]))
}

struct Lowering<'a> {
    slots: Slots,
    inputs: Vec<Plan>,
    planning: &'a Planning,
}

/// Joins that are not ordered yet, and the slot of each of their plan's columns.
type Lowered = (Graph, Vec<Slot>);

impl Lowering<'_> {
    fn node(&mut self, plan: &Plan, place: Place) -> Result<(Node, Vec<Slot>)> {
        let (graph, columns) = self.graph(plan, place)?;
        Ok((graph.ordered(&self.slots)?, columns))
    }

    fn graph(&mut self, plan: &Plan, place: Place) -> Result<Lowered> {
        let below = place.under(plan);
        if let Some(projection) = plan.downcast_ref::<ProjectionExec>() {
            let (input, columns) = self.graph(projection.input(), below)?;
            let outputs = projection.expr().iter().map(|output| (&output.expr, output.alias.as_str()));
            return self.project(input, (&projection.input().schema(), &columns), outputs);
        }
        if let Some((join, kind)) = as_join(plan) {
            return self.join(join, kind, below);
        }
        let (node, columns) = if let Some(filter) = as_filter(plan) {
            let (input, columns) = self.node(filter.input(), below)?;
            let test = Term::new(filter.predicate(), &filter.input().schema(), &columns)?;
            let (slots, rows) = (input.slots.clone(), input.expected_rows * TEST_SHARE);
            (
                Node::new(Operator::Filter(Box::new(input), test), slots, rows),
                picked(columns, filter.projection().as_deref()),
            )
        } else if let Some(aggregate) = as_aggregate(plan, place) {
            self.aggregate(aggregate, self.planning.repeats.result_of(plan), below)?
        } else if plan.is::<UnionExec>() {
            self.union(plan, below)?
        } else if let Some(scan) = plan.downcast_ref::<Scan>().filter(|scan| !scan.has_limit()) {
            let (rows, scan) = (scan.expected_rows() as f64, Arc::new(scan.clone()));
            let slots = self.slots.add_scan(&scan, &plan.schema());
            (Node::new(Operator::Scan(scan), slots.clone(), rows), slots)
        } else {
            let input = with_pipelines(Arc::clone(plan), place, self.planning)?;
            let statistics = StatisticsContext::new().compute(input.as_ref(), &StatisticsArgs::new()).translate()?;
            let rows = statistics.num_rows.get_value().copied().unwrap_or(UNKNOWN_ROWS) as f64;
            self.inputs.push(input);
            let slots = self.slots.add_all(&plan.schema(), rows);
            (Node::new(Operator::Input(self.inputs.len() - 1), slots.clone(), rows), slots)
        };
        Ok((node.into(), columns))
    }

    /// Gives each of `outputs` a slot. If all are plain columns, the joins below can still be moved past this.
    fn project<'a>(
        &mut self,
        input: Graph,
        (schema, columns): (&Schema, &[Slot]),
        outputs: impl Iterator<Item = (&'a Expression, &'a str)>,
    ) -> Result<Lowered> {
        let outputs = outputs
            .map(|(expr, name)| Ok((Term::new(expr, schema, columns)?, name, expr.data_type(schema).translate()?)));
        let outputs = outputs.collect::<Result<Vec<_>>>()?;
        if outputs.iter().all(|(term, ..)| matches!(term, Term::Column(_))) {
            return Ok((input, outputs.iter().flat_map(|(term, ..)| term.slots()).collect()));
        }
        let (input, mut added, mut slots) = (input.ordered(&self.slots)?, Vec::new(), Vec::new());
        for (term, name, data_type) in outputs {
            if let Term::Column(slot) = term {
                slots.push(slot);
                continue;
            }
            let slot = self.slots.add([(name, data_type)], input.expected_rows)[0];
            if let [only] = term.slots()[..] {
                self.slots.derive(slot, only);
            }
            slots.push(slot);
            added.push((slot, term));
        }
        let (all, rows) =
            (input.slots.iter().chain(added.iter().map(|(slot, _)| slot)).copied().collect(), input.expected_rows);
        Ok((Node::new(Operator::Project(Box::new(input), added), all, rows).into(), slots))
    }

    /// One side of a join, its columns, and its keys.
    fn side<'a>(
        &mut self,
        plan: &Plan,
        keys: impl Iterator<Item = &'a Expression> + Clone,
        place: Place,
    ) -> Result<(Lowered, Vec<Slot>)> {
        let ((graph, columns), schema) = (self.graph(plan, place)?, plan.schema());
        let terms = keys.clone().map(|key| Term::new(key, &schema, &columns)).collect::<Result<Vec<_>>>()?;
        // Integers are compared as such, so a key needs no cast to a wider type that is also always held so.
        let keeps_form = keys.clone().zip(&terms).all(|(key, term)| {
            matches!(term, Term::Column(_)) || key.data_type(&schema).is_ok_and(|of| Integers::always_holds(&of))
        });
        let (graph, keys) = match terms.iter().map(Term::same_integers).collect() {
            Some(keys) if keeps_form => (graph, keys),
            _ => self.project(graph, (&schema, &columns), keys.map(|key| (key, "key")))?,
        };
        Ok(((graph, columns), keys))
    }

    fn join(&mut self, join: &HashJoinExec, kind: Kind, place: Place) -> Result<Lowered> {
        let ((left, left_columns), left_keys) = self.side(&join.left, join.on.iter().map(|(key, _)| key), place)?;
        let ((right, right_columns), right_keys) = self.side(&join.right, join.on.iter().map(|(_, key)| key), place)?;
        let keys: Vec<_> = left_keys.into_iter().zip(right_keys).collect();
        let mut filters = Vec::new();
        if let Some(filter) = &join.filter {
            let slot = |side, at: usize| if side == JoinSide::Left { left_columns[at] } else { right_columns[at] };
            let columns: Vec<_> =
                filter.column_indices().iter().map(|column| slot(column.side, column.index)).collect();
            // Tests that can fail keep their guards, so only those that cannot are taken apart.
            let parts = split_conjunction(filter.expression());
            let parts = if can_fail(filter.expression())? { vec![filter.expression()] } else { parts };
            filters =
                parts.into_iter().map(|test| Term::new(test, filter.schema(), &columns)).collect::<Result<_>>()?;
        }
        let given = |columns: Vec<Slot>, is_kept: bool| if kind.pairs || is_kept { columns } else { Vec::new() };
        let columns = [given(left_columns, kind.build.is_some()), given(right_columns, kind.probe.is_some())].concat();
        let (columns, nulls_match) =
            (picked(columns, join.projection.as_deref()), join.null_equality == NullEquality::NullEqualsNull);

        let can_move = kind == Kind::INNER && !nulls_match && !filters.iter().any(Term::is_volatile);
        if can_move && left.inputs.len() + right.inputs.len() <= MAX_INPUTS {
            let mut graph = left;
            graph.inputs.extend(right.inputs);
            graph.equalities.extend(right.equalities.into_iter().chain(keys));
            graph.tests.extend(right.tests.into_iter().chain(filters));
            return Ok((graph, columns));
        }
        let (build, probe) = (left.ordered(&self.slots)?, right.ordered(&self.slots)?);
        let sides = [build.expected_rows, probe.expected_rows];
        let equal: Vec<_> = keys.iter().map(|(left, right)| [left, right].map(std::slice::from_ref)).collect();
        let rows = join_rows(kind, sides, self.slots.domain(&equal)?, filters.len());
        let join = Join { build, probe, kind, keys, nulls_match, filters };
        Ok((if sides[0] <= sides[1] { join } else { join.swapped() }.into_node(rows).into(), columns))
    }

    fn aggregate(
        &mut self,
        aggregate: &AggregateExec,
        computed: Option<Arc<Computed>>,
        place: Place,
    ) -> Result<(Node, Vec<Slot>)> {
        let ((input, columns), schema) = (self.graph(&aggregate.input, place)?, aggregate.input.schema());
        let keys = aggregate.group_expr().expr().iter().map(|(key, name)| (key, name.as_str()));
        let (input, mut outputs) = self.project(input, (&schema, &columns), keys)?;
        let input = input.ordered(&self.slots)?;
        let mut slots = outputs.clone();
        slots.sort_unstable();
        slots.dedup();
        let has_sets = aggregate.group_expr().has_grouping_set();
        let (carried, keys): (Vec<_>, Vec<_>) =
            slots.iter().partition(|slot| !has_sets && self.slots.is_fixed_by(**slot, &slots));
        let rows = self.slots.groups(&keys, input.expected_rows)?;
        let sets = has_sets.then(|| {
            // The keys, then the set's id.
            let fields = aggregate.schema().fields()[..=outputs.len()].to_vec();
            slots = self.slots.add_all(&Schema::new(fields.clone()), rows);
            let mut typed = slots.iter().zip(&fields).map(|(slot, field)| (*slot, field.data_type().clone()));
            let keys =
                outputs.iter().zip(&mut typed).map(|(input, (own, data_type))| (*input, own, data_type)).collect();
            let id = (slots[outputs.len()], fields[outputs.len()].data_type().clone());
            outputs = slots.clone();
            Sets { keys, absent: aggregate.group_expr().groups().to_vec(), id }
        });

        let mut calls = Vec::new();
        for (function, filter) in aggregate.aggr_expr().iter().zip(aggregate.filter_expr()) {
            let name = function.human_display().unwrap_or(function.name());
            let slot = self.slots.add([(name, function.field().data_type().clone())], rows)[0];
            calls.push(Call::new(slot, function, filter.as_ref(), |expr| Term::new(expr, &schema, &columns))?);
            outputs.push(slot);
            slots.push(slot);
        }
        let twins = computed.map(|computed| (computed, outputs.clone()));
        let aggregate = Aggregate { input, keys, carried, calls: calls.into(), sets, twins };
        Ok((Node::new(Operator::Aggregate(Box::new(aggregate)), slots, rows), outputs))
    }

    fn union(&mut self, plan: &Plan, place: Place) -> Result<(Node, Vec<Slot>)> {
        let inputs = plan.children().into_iter().map(|input| self.node(input, place)).collect::<Result<Vec<_>>>()?;
        let rows = inputs.iter().map(|(input, _)| input.expected_rows).sum();
        let slots = self.slots.add_all(&plan.schema(), rows);
        if let Some((_, columns)) =
            inputs.iter().max_by(|left, right| left.0.expected_rows.total_cmp(&right.0.expected_rows))
        {
            slots.iter().zip(columns).for_each(|(slot, like)| self.slots.derive(*slot, *like));
        }
        Ok((Node::new(Operator::Union(inputs), slots.clone(), rows), slots))
    }
}

fn picked(columns: Vec<Slot>, projection: Option<&[usize]>) -> Vec<Slot> {
    projection.map(|picked| picked.iter().map(|at| columns[*at]).collect()).unwrap_or(columns)
}
