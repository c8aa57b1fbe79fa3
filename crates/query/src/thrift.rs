//! DataFusion's physical rules for a query that is short of memory, kept from two faults with sort-merge joins.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::physical_expr::LexOrdering;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_optimizer::projection_pushdown::ProjectionPushdown;
use datafusion::physical_optimizer::sanity_checker::SanityCheckPlan;
use datafusion::physical_plan::joins::SortMergeJoinExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};

type Plan = Arc<dyn ExecutionPlan>;

/// The rules are told that there is one partition. The planner must be told otherwise, or it would not choose
/// sort-merge joins.
#[derive(Debug)]
pub(crate) struct OneThread;

impl PhysicalOptimizerRule for OneThread {
    fn optimize(&self, mut plan: Plan, options: &ConfigOptions) -> Result<Plan> {
        let mut options = options.clone();
        options.execution.target_partitions = 1;
        for rule in PhysicalOptimizer::new().rules {
            if rule.name() == SanityCheckPlan::new().name() {
                plan = plan.transform_up(with_sorted_inputs).data()?;
            }
            // It moves a projection below such a join, and leaves the join's filter reading other columns.
            if rule.name() != ProjectionPushdown::new().name() {
                plan = rule.optimize(plan, &options)?;
            }
        }
        Ok(plan)
    }

    fn name(&self) -> &str {
        "one_thread"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// The rules drop a sort that differs only in where NULLs go if its column has none, though an equal column may.
fn with_sorted_inputs(plan: Plan) -> Result<Transformed<Plan>> {
    if !plan.is::<SortMergeJoinExec>() {
        return Ok(Transformed::no(plan));
    }
    let mut orders = plan.required_input_ordering().into_iter();
    plan.map_children(|input| {
        Ok(match orders.next().flatten().map(|order| LexOrdering::from(order.into_single())) {
            Some(order) if !input.equivalence_properties().ordering_satisfy(order.clone())? => {
                Transformed::yes(Arc::new(SortExec::new(order, input)) as Plan)
            }
            _ => Transformed::no(input),
        })
    })
}
