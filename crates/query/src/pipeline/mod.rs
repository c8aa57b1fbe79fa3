//! Joins and aggregates, with the scans, filters and projections around them, as one of DataFusion's operators.
//!
//! Inside a pipeline rows stay in the cache's narrow form, and nothing is dealt out between threads by key.
//!
//! | module | job |
//! |---|---|
//! | `lower` | turns DataFusion's plan into `node`s, and leaves it whatever we have no node for |
//! | `order` | orders inner joins, by what `estimate` expects of them |
//! | `repeats` | finds the aggregates that come twice, and need to be computed once |
//! | `node` | opens the tree from the top: a join builds, then opens its other side with the keys that it found |
//! | `exec` | the operator |
//!
//! - A pipeline promises no order of rows.
//! - It cannot spill. At the memory limit it fails with 53200, and the query is planned again without it.

mod aggregate;
mod estimate;
mod exec;
mod join;
mod lower;
mod node;
mod order;
mod repeats;
mod show;

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::config::ConfigOptions;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;

pub(crate) use self::exec::Pipeline;
use self::lower::{Place, Planning};
use self::repeats::Repeats;
pub(crate) use self::show::Line;
use crate::error::raise;

/// Runs before the rules that add repartitions and sorts.
#[derive(Debug)]
pub(crate) struct BuildPipelines {
    /// Whether grouping is left to DataFusion, which can spill.
    pub spills_groups: bool,
}

impl PhysicalOptimizerRule for BuildPipelines {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, options: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        let place = if self.spills_groups { Place::NoRetry } else { Place::Top };
        let planning =
            Planning { repeats: Repeats::of(&plan).map_err(raise)?, threads: options.execution.target_partitions };
        // The plan outlives the lowering, which knows its operators by their addresses.
        lower::with_pipelines(Arc::clone(&plan), place, &planning).map_err(raise)
    }

    fn name(&self) -> &str {
        "build_pipelines"
    }

    fn schema_check(&self) -> bool {
        true
    }
}
