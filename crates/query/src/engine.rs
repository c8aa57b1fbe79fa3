//! What all queries share: DataFusion's rules, its memory and spill files, and the threads that run them.
//!
//! Nothing here changes after it is built. What differs between statements comes in a [`Scope`].

use std::path::Path;
use std::sync::Arc;

use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::memory_pool::{MemoryLimit, MemoryPool};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder, TaskContext};
use datafusion::optimizer::analyzer::resolve_grouping_function::ResolveGroupingFunction;
use datafusion::prelude::SessionConfig;
use datafusion::sql::sqlparser::ast;
use tokio::runtime::{self, Runtime};
use tricklehouse_types::{Result, SqlState, SqlType};

use crate::analyze::{self, Arguments};
use crate::compiled::Compiled;
use crate::error::{Translate, contained};
use crate::plan::Plan;
use crate::scope::{Input, Parameters, Scope, Target};
use crate::syntax::depth::make_shallow;

/// DataFusion's optimizer rebuilds a long `AND` as a deep tree. Only the pages that are touched cost memory.
const STACK_BYTES: usize = 256 << 20;

/// Plans and runs queries.
pub struct Engine {
    shared: Arc<Shared>,
}

pub(crate) struct Shared {
    pub hash_joins: SessionState,
    /// For a query whose hash join did not fit: DataFusion's does not spill, and its sort-merge join does.
    pub merge_joins: SessionState,
    pub task: Arc<TaskContext>,
    pub threads: runtime::Handle,
    runtime: Option<Runtime>,
}

impl Drop for Shared {
    fn drop(&mut self) {
        // A plain drop waits for the threads, which an asynchronous caller may not do.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl Engine {
    /// Queries reserve from `memory`, and spill into `spill_folder`, which is created if it is missing.
    pub fn new(memory: Arc<dyn MemoryPool>, spill_folder: &Path) -> Result<Self> {
        let failed = |what: String, error| SqlState::IO_ERROR.error(format!("could not {what}: {error}"));
        std::fs::create_dir_all(spill_folder)
            .map_err(|error| failed(format!("create {}", spill_folder.display()), error))?;
        let runtime = runtime::Builder::new_multi_thread()
            .thread_name("query")
            .thread_stack_size(STACK_BYTES)
            .enable_time()
            .build()
            .map_err(|error| failed("start the query threads".to_owned(), error))?;

        let mut config = config(&memory.memory_limit());
        let disk = DiskManagerBuilder::default()
            .with_mode(DiskManagerMode::Directories(vec![spill_folder.to_owned()]))
            .with_max_temp_directory_size(u64::MAX);
        let environment = RuntimeEnvBuilder::new().with_memory_pool(memory).with_disk_manager_builder(disk);
        let environment = environment.build_arc().translate()?;
        let session = |config: SessionConfig| {
            SessionStateBuilder::new()
                .with_config(config)
                .with_runtime_env(Arc::clone(&environment))
                .with_analyzer_rules(vec![Arc::new(ResolveGroupingFunction::new())])
                .build()
        };
        let hash_joins = session(config.clone());
        config.options_mut().optimizer.prefer_hash_join = false;
        let (merge_joins, task, threads) = (session(config), hash_joins.task_ctx(), runtime.handle().clone());
        Ok(Self { shared: Arc::new(Shared { hash_joins, merge_joins, task, threads, runtime: Some(runtime) }) })
    }

    /// Checks and types a query. Output `i` is cast for `targets[i]`, if there is one; whether there are
    /// as many outputs as targets is for the caller to judge.
    pub fn plan(
        &self,
        scope: &Scope,
        mut query: ast::Query,
        parameters: Parameters<'_>,
        targets: &[Option<Target>],
    ) -> Result<Plan> {
        make_shallow(&mut query)?;
        let (declared, arguments) = match parameters {
            Parameters::Declared(types) => (types.to_vec(), Arguments::Absent),
            Parameters::Bound(types, values) => (types.iter().copied().map(Some).collect(), Arguments::Values(values)),
        };
        let analysis = contained(|| analyze::query(scope, &query, declared, arguments, targets))?;
        Ok(Plan::new(Arc::clone(&self.shared), analysis))
    }

    /// Checks and types scalar expressions over `inputs`. A subquery or an aggregate is refused with 0A000.
    pub fn compile(
        &self,
        scope: &Scope,
        inputs: &[Input],
        mut expressions: Vec<(ast::Expr, Option<Target>)>,
        parameters: &[Option<SqlType>],
    ) -> Result<Compiled> {
        expressions.iter_mut().try_for_each(|(expr, _)| make_shallow(expr))?;
        contained(|| Compiled::new(inputs, analyze::expressions(scope, inputs, &expressions, parameters.to_vec())?))
    }
}

fn config(limit: &MemoryLimit) -> SessionConfig {
    let mut config = SessionConfig::new().with_create_default_catalog_and_schema(false);
    let options = config.options_mut();
    // Its logical and physical plans disagree on which expressions can be NULL.
    options.execution.skip_physical_aggregate_schema_check = true;
    // These rules move the fields of structs, which we do not have.
    options.optimizer.enable_leaf_expression_pushdown = false;
    // A scan's estimate comes from a sample, and is good enough to keep a small query on one thread.
    options.execution.use_row_number_estimates_to_optimize_partitioning = true;
    options.optimizer.enable_aggregate_dynamic_filter_pushdown = false;
    if let MemoryLimit::Finite(bytes) = limit {
        let each = bytes / (16 * options.execution.target_partitions);
        options.execution.sort_spill_reservation_bytes = each.min(options.execution.sort_spill_reservation_bytes);
    }
    config
}
