//! What all queries share: DataFusion's rules, its memory and spill files, and the threads that run them.
//!
//! Nothing here changes after it is built. What differs between statements comes in a [`Scope`].

use std::path::Path;
use std::sync::Arc;

use datafusion::execution::memory_pool::{MemoryLimit, MemoryPool};
use datafusion::sql::sqlparser::ast;
use tokio::runtime::{self, Runtime};
use tricklehouse_types::{Result, SqlState, SqlType};

use crate::analyze::{self, Arguments};
use crate::compiled::Compiled;
use crate::error::contained;
use crate::plan::Plan;
use crate::scope::{Input, Parameters, Scope, Target};
use crate::sessions::Sessions;
use crate::syntax::depth::make_shallow;

/// DataFusion's optimizer rebuilds a long `AND` as a deep tree. Only the pages that are touched cost memory.
const STACK_BYTES: usize = 256 << 20;

/// Plans and runs queries.
pub struct Engine {
    shared: Arc<Shared>,
}

pub(crate) struct Shared {
    pub sessions: Sessions,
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
        // Between two checks of the stack may lie the parsing of a whole view, for which the default leaves too little.
        recursive::set_minimum_stack_size(512 << 10);
        let failed = |what: String, error| SqlState::IO_ERROR.error(format!("could not {what}: {error}"));
        std::fs::create_dir_all(spill_folder)
            .map_err(|error| failed(format!("create {}", spill_folder.display()), error))?;
        let step_bytes = if let MemoryLimit::Finite(bytes) = memory.memory_limit() { bytes } else { usize::MAX };
        let runtime = runtime::Builder::new_multi_thread()
            .on_thread_start(move || crate::meter::limit_this_thread(step_bytes))
            .thread_name("query")
            .thread_stack_size(STACK_BYTES)
            .enable_time()
            .build()
            .map_err(|error| failed("start the query threads".to_owned(), error))?;

        let sessions = Sessions::new(memory, spill_folder)?;
        Ok(Self { shared: Arc::new(Shared { sessions, threads: runtime.handle().clone(), runtime: Some(runtime) }) })
    }

    pub fn threads(&self) -> &runtime::Handle {
        &self.shared.threads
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

    /// Checks and types scalar expressions over `inputs`. A subquery is refused with 0A000.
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
