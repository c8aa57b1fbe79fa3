//! DataFusion's logical optimizer, kept from the rewrites that change a query's answer.
//!
//! - A filter stays above an aggregate that gives a row for no input.
//! - A volatile test is made once for each row that it was written for.
//! - No rule drops a key of a group or a sort, or a join, on the strength of a column that is not unique.
//! - `IS NOT DISTINCT FROM` becomes a join's key only after the last rule has run. A join has one
//!   setting for the NULLs of all its keys, and the rules move keys between joins without it.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{FunctionalDependencies, NullEquality, Result};
use datafusion::execution::SessionState;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{Expr, Filter, LogicalPlan};
use datafusion::optimizer::extract_equijoin_predicate::ExtractEquijoinPredicate;
use datafusion::optimizer::push_down_filter::PushDownFilter;
use datafusion::optimizer::{ApplyOrder, Optimizer, OptimizerConfig, OptimizerRule};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_planner::{DefaultPhysicalPlanner, PhysicalPlanner};

use crate::expand::PlanExpansions;
use crate::functions::float;

type Rule = Arc<dyn OptimizerRule + Send + Sync>;

/// The rules that rely on what a schema says its keys are.
const TRUSTS_KEYS: [&str; 4] =
    ["eliminate_duplicated_expr", "eliminate_join", "optimize_projections", "replace_distinct_aggregate"];

/// DataFusion's rules in their order, with ours in the place of those that they restrict.
pub(crate) fn rules() -> Vec<Rule> {
    let ours: [Rule; 2] = [Arc::new(PushFilters), Arc::new(PlainKeys)];
    let replaced = |rule: Rule| ours.iter().find(|own| own.name() == rule.name()).cloned().unwrap_or(rule);
    let guarded =
        |rule: Rule| TRUSTS_KEYS.contains(&rule.name()).then(|| Arc::new(ForgetKeys) as Rule).into_iter().chain([rule]);
    Optimizer::new().rules.into_iter().map(replaced).flat_map(guarded).collect()
}

pub(crate) async fn physical_plan(session: &SessionState, plan: &LogicalPlan) -> Result<Arc<dyn ExecutionPlan>> {
    let plan = session.optimize(plan)?;
    let plan = plan.transform_up_with_subqueries(|node| with_keys(node, NullEquality::NullEqualsNull, session))?.data;
    let plan = plan.transform_up_with_subqueries(with_both_zeros)?.data;
    DefaultPhysicalPlanner::with_extension_planners(vec![Arc::new(PlanExpansions)])
        .create_physical_plan(&plan, session)
        .await
}

/// The rules turn a chain of equalities into a set, which tells 0 from -0 as an equality does not.
fn with_both_zeros(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let complete = |expr| match expr {
        Expr::InList(set) if set.list.iter().any(float::is_zero) => {
            let list = set.list.into_iter().flat_map(float::equals).collect();
            Ok(Transformed::yes(set.expr.in_list(list, set.negated)))
        }
        other => Ok(Transformed::no(other)),
    };
    let names = NamePreserver::new(&plan);
    plan.map_expressions(|expr| {
        let name = names.save(&expr);
        Ok(expr.transform_up(complete)?.update_data(|expr| name.restore(expr)))
    })
}

/// Makes keys of the equalities in a join's filter, if they treat NULLs as `nulls` says.
fn with_keys(plan: LogicalPlan, nulls: NullEquality, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
    // A join that already matches NULLs must not be given the key of a plain equality.
    if !matches!(&plan, LogicalPlan::Join(join) if join.null_equality == NullEquality::NullEqualsNothing) {
        return Ok(Transformed::no(plan));
    }
    let keyed = ExtractEquijoinPredicate::new().rewrite(plan.clone(), config)?;
    Ok(match &keyed.data {
        LogicalPlan::Join(join) if join.null_equality == nulls => keyed,
        _ => Transformed::no(plan),
    })
}

#[derive(Debug)]
struct PlainKeys;

impl OptimizerRule for PlainKeys {
    fn name(&self) -> &str {
        "extract_equijoin_predicate"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        with_keys(plan, NullEquality::NullEqualsNothing, config)
    }
}

/// DataFusion takes a group's key to fix the whole group if it was unique further down, as on one side of a join. In a
/// plan that has such a group, no key is trusted.
#[derive(Debug)]
struct ForgetKeys;

impl OptimizerRule for ForgetKeys {
    fn name(&self) -> &str {
        "forget_keys"
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let search = plan.apply_with_subqueries(|node| {
            let LogicalPlan::Aggregate(groups) = node else { return Ok(TreeNodeRecursion::Continue) };
            let count = groups.group_expr_len()?;
            let is_partial = groups.schema.functional_dependencies().iter().any(|key| key.source_indices.len() < count);
            Ok(if is_partial { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
        });
        if search? != TreeNodeRecursion::Stop {
            return Ok(Transformed::no(plan));
        }
        plan.transform_up_with_subqueries(|mut node| {
            let schema = match &mut node {
                LogicalPlan::Projection(step) => &mut step.schema,
                LogicalPlan::Aggregate(step) => &mut step.schema,
                LogicalPlan::Join(step) => &mut step.schema,
                LogicalPlan::Window(step) => &mut step.schema,
                LogicalPlan::Union(step) => &mut step.schema,
                LogicalPlan::SubqueryAlias(step) => &mut step.schema,
                _ => return Ok(Transformed::no(node)),
            };
            *schema = Arc::new(schema.as_ref().clone().with_functional_dependencies(FunctionalDependencies::empty())?);
            Ok(Transformed::yes(node))
        })
    }
}

#[derive(Debug)]
struct PushFilters;

impl OptimizerRule for PushFilters {
    fn name(&self) -> &str {
        "push_down_filter"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::TopDown)
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        // DataFusion's rule merges a stack of filters and pushes it in one step.
        let (mut tests, mut input) = (Vec::new(), &plan);
        while let LogicalPlan::Filter(filter) = input {
            tests.splice(..0, split_conjunction(&filter.predicate));
            input = &filter.input;
        }
        let (held, free): (Vec<_>, Vec<_>) = tests.into_iter().partition(|test| stays_above(test, input));
        if held.is_empty() {
            return PushDownFilter::new().rewrite(plan, config);
        }
        if free.is_empty() {
            return Ok(Transformed::no(plan));
        }
        // The lower filter is visited next, and goes on alone.
        let mut layers = [free, held].into_iter().filter_map(|tests| conjunction(tests.into_iter().cloned()));
        let filtered = |input, test| Filter::try_new(test, Arc::new(input)).map(LogicalPlan::Filter);
        layers.try_fold(input.clone(), filtered).map(Transformed::yes)
    }
}

fn stays_above(test: &Expr, input: &LogicalPlan) -> bool {
    match input {
        LogicalPlan::Aggregate(aggregate) if matches!(aggregate.group_expr[..], [] | [Expr::GroupingSet(_)]) => true,
        LogicalPlan::Aggregate(_)
        | LogicalPlan::Distinct(_)
        | LogicalPlan::Window(_)
        | LogicalPlan::Join(_)
        | LogicalPlan::Extension(_) => test.is_volatile(),
        _ => false,
    }
}
