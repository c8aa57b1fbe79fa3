//! DataFusion's settings and rules, for the three ways in which a query is run.
//!
//! A query is first planned for speed. If it runs out of memory before its first row, it is planned again with
//! DataFusion's grouping, which spills. Last it is planned for thrift: by DataFusion's rules alone, on one thread, and
//! with sort-merge joins, which spill where hash joins cannot.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::memory_pool::{MemoryLimit, MemoryPool};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder, TaskContext};
use datafusion::optimizer::analyzer::resolve_grouping_function::ResolveGroupingFunction;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::aggregate_statistics::AggregateStatistics;
use datafusion::physical_optimizer::limited_distinct_aggregation::LimitedDistinctAggregation;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::prelude::SessionConfig;
use tricklehouse_types::Result;

use crate::error::Translate;
use crate::optimize;
use crate::pipeline::BuildPipelines;
use crate::restrain::Restrain;
use crate::thrift::OneThread;

/// The spill files that are merged at once. Left alone, one merge takes all memory and starves the next.
const MERGE_FAN_IN: usize = 8;

/// The sizes of a batch. An operator that spills still needs room for a few dozen of them.
const BATCH_ROWS: RangeInclusive<usize> = 512..=8192;
const BYTES_FOR_EACH_BATCH_ROW: usize = 6 << 10;

pub(crate) struct Sessions {
    pub quick: SessionState,
    pub spilling: SessionState,
    pub thrifty: SessionState,
    pub task: Arc<TaskContext>,
}

impl Sessions {
    pub fn new(memory: Arc<dyn MemoryPool>, spill_folder: &Path) -> Result<Self> {
        let config = config(&memory.memory_limit())?;
        let disk = DiskManagerBuilder::default()
            .with_mode(DiskManagerMode::Directories(vec![spill_folder.to_owned()]))
            .with_max_temp_directory_size(u64::MAX)
            .with_max_spill_merge_fan_in(MERGE_FAN_IN);
        let environment = RuntimeEnvBuilder::new().with_memory_pool(memory).with_disk_manager_builder(disk);
        let environment = environment.build_arc().translate()?;
        let session = |config| {
            SessionStateBuilder::new()
                .with_config(config)
                .with_runtime_env(Arc::clone(&environment))
                .with_analyzer_rules(vec![Arc::new(ResolveGroupingFunction::new())])
                .with_optimizer_rules(optimize::rules())
        };
        let [quick, spilling] = [false, true].map(|spills_groups| {
            // The first two find the aggregates that need not read all their input.
            let mut rules: Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>> = vec![
                Arc::new(AggregateStatistics::new()),
                Arc::new(LimitedDistinctAggregation::new()),
                Arc::new(BuildPipelines { spills_groups }),
            ];
            rules.extend(PhysicalOptimizer::new().rules);
            rules.push(Arc::new(Restrain));
            session(config.clone()).with_physical_optimizer_rules(rules).build()
        });
        let mut config = config.with_target_partitions(2).with_repartition_file_scans(false);
        config.options_mut().optimizer.prefer_hash_join = false;
        let thrifty =
            session(config).with_physical_optimizer_rules(vec![Arc::new(OneThread), Arc::new(Restrain)]).build();
        Ok(Self { task: quick.task_ctx(), quick, spilling, thrifty })
    }
}

fn config(limit: &MemoryLimit) -> Result<SessionConfig> {
    let mut config = SessionConfig::new().with_create_default_catalog_and_schema(false);
    let options = config.options_mut();
    // Its logical and physical plans disagree on which expressions can be NULL.
    options.execution.skip_physical_aggregate_schema_check = true;
    // These rules move the fields of structs, which we do not have.
    options.optimizer.enable_leaf_expression_pushdown = false;
    // A scan's estimate comes from a sample, and is good enough to keep a small query on one thread.
    options.execution.use_row_number_estimates_to_optimize_partitioning = true;
    // Testing each row against a running minimum costs as much as taking the minimum.
    options.optimizer.enable_aggregate_dynamic_filter_pushdown = false;
    // Up to here, one shared hash table is quicker than dealing both sides of a join out by their keys.
    options.optimizer.hash_join_single_partition_threshold_rows = 1 << 19;
    // A repartition deadlocks when it has two spill files open, so each is closed after one batch.
    options.set("datafusion.execution.max_spill_file_size_bytes", "1").translate()?;

    let MemoryLimit::Finite(bytes) = limit else { return Ok(config) };
    let thread_bytes = bytes / options.execution.target_partitions;
    let set_aside = &mut options.execution.sort_spill_reservation_bytes;
    *set_aside = (thread_bytes / 16).min(*set_aside);
    Ok(config.with_batch_size((thread_bytes / BYTES_FOR_EACH_BATCH_ROW).clamp(*BATCH_ROWS.start(), *BATCH_ROWS.end())))
}
