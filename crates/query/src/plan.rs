//! A query that has been checked and typed, and the running of it.
//!
//! - All work that grows with the data happens on the engine's threads, never on the caller's.
//! - A result ends only when it is whole: whatever stops a query early, a panic too, is its last item.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::TreeNode;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tricklehouse_types::{Result, SqlError, SqlState, SqlType};

use crate::analyze::{Analysis, defeats_datafusion, has_correlation};
use crate::compiled::{batch, evaluate, evaluate_constant, physical};
use crate::engine::Shared;
use crate::error::{Translate, contained, panicked};
use crate::explain::{self, Detail};
use crate::flatten::flatten;
use crate::optimize::physical_plan;
use crate::pipeline::Pipeline;
use crate::table::schema;

/// How far a query may run ahead of its reader.
const BUFFERED_BATCHES: usize = 2;

/// How long a query that ran out of memory waits for some to be freed, before it is tried again.
const RELEASE_PATIENCE: Duration = Duration::from_secs(2);

/// A query's rows. Each column has exactly its [`SqlType`]'s Arrow type. Dropping this stops the query.
pub type Batches = BoxStream<'static, Result<RecordBatch>>;

/// A query, ready to run.
pub struct Plan {
    engine: Arc<Shared>,
    logical: LogicalPlan,
    parameters: Vec<SqlType>,
    columns: Vec<(String, SqlType)>,
    is_thrifty: bool,
}

impl Plan {
    pub(crate) fn new(engine: Arc<Shared>, analysis: Analysis<LogicalPlan>) -> Self {
        let Analysis { result: logical, parameters, columns, .. } = analysis;
        Self { engine, logical, parameters, columns, is_thrifty: false }
    }

    /// The same query as it is run when memory is short: by DataFusion's own joins and aggregates, on one thread.
    pub fn thrifty(self) -> Self {
        Self { is_thrifty: true, ..self }
    }

    pub fn parameters(&self) -> &[SqlType] {
        &self.parameters
    }

    /// The names and types of the result. Names may repeat.
    pub fn columns(&self) -> &[(String, SqlType)] {
        &self.columns
    }

    /// Starts the query.
    pub fn run(self) -> Batches {
        let schema = schema(self.columns.iter().map(|(name, sql_type)| (name.as_str(), *sql_type)));
        if reads_nothing(&self.logical) {
            return stream::iter([contained(|| labelled(&compute(&self.logical)?, &schema))]).boxed();
        }
        let (sender, receiver) = mpsc::channel(BUFFERED_BATCHES);
        let task = Task::spawn(&Arc::clone(&self.engine), async move {
            self.execute(Some(&Reader { sender, schema })).await.map(drop)
        });
        stream::unfold(Some((receiver, task)), async |running| {
            let (mut receiver, task) = running?;
            match receiver.recv().await {
                Some(batch) => Some((Ok(batch), Some((receiver, task)))),
                None => task.finish().await.err().map(|error| (Err(error), None)),
            }
        })
        .boxed()
    }

    /// The plan, a line for each operator. With `analyze`, the query is run and each line has its counts.
    pub async fn explain(self, analyze: bool, verbose: bool) -> Result<Vec<String>> {
        let task = Task::spawn(&Arc::clone(&self.engine), async move {
            let started = Instant::now();
            let plan =
                if analyze { self.execute(None).await? } else { self.optimize(self.first_session(), false).await? };
            let elapsed = started.elapsed();
            let mut lines = Vec::new();
            explain::lines(plan.as_ref(), 0, Detail { analyze, verbose }, &mut lines);
            lines.extend(analyze.then(|| format!("Execution Time: {:.3} ms", elapsed.as_secs_f64() * 1000.0)));
            Ok(lines)
        });
        task.finish().await
    }

    /// With `by_domain`, a correlated subquery is computed only for the values that outer rows have.
    async fn optimize(&self, session: &SessionState, by_domain: bool) -> Result<Arc<dyn ExecutionPlan>> {
        // Only by trying is it known whether DataFusion can turn every subquery into a join.
        if !by_domain && !defeats_datafusion(&self.logical) {
            match physical_plan(session, &self.logical).await {
                Err(_) if has_correlation(&self.logical) => {}
                outcome => return outcome.translate(),
            }
        }
        physical_plan(session, &flatten(self.logical.clone())?).await.translate()
    }

    /// Runs the query to its end, and gives the plan that did so.
    async fn execute(&self, reader: Option<&Reader>) -> Result<Arc<dyn ExecutionPlan>> {
        let (sessions, mut session, mut delivered) = (&self.engine.sessions, self.first_session(), false);
        let memory = sessions.task.memory_pool();
        let mut bad_value: Option<SqlError> = None;
        loop {
            let plan = self.optimize(session, bad_value.is_some()).await;
            let (plan, held_before) = (plan.map_err(|refusal| bad_value.take().unwrap_or(refusal))?, memory.reserved());
            let can_retry = !std::ptr::eq(session, &sessions.thrifty);
            match self.drain(&plan, reader, &mut delivered).await {
                Err(error) if error.state() == SqlState::OUT_OF_MEMORY && can_retry && !delivered => {}
                // DataFusion computes a subquery for all its keys, so the value may be under one that no row asks for.
                Err(error)
                    if error.state().code().starts_with("22")
                        && !delivered
                        && bad_value.is_none()
                        && has_correlation(&self.logical) =>
                {
                    bad_value = Some(error);
                    continue;
                }
                outcome => return outcome.map(|()| plan),
            }
            let has_groups =
                plan.exists(|plan| Ok(plan.downcast_ref().is_some_and(Pipeline::has_groups))).translate()?;
            session = if has_groups { &sessions.spilling } else { &sessions.thrifty };
            drop(plan);
            // Its other partitions let go of their memory only when they next yield.
            let deadline = Instant::now() + RELEASE_PATIENCE;
            while memory.reserved() > held_before && Instant::now() < deadline {
                tokio::time::sleep(RELEASE_PATIENCE / 200).await;
            }
        }
    }

    fn first_session(&self) -> &SessionState {
        if self.is_thrifty { &self.engine.sessions.thrifty } else { &self.engine.sessions.quick }
    }

    async fn drain(&self, plan: &Arc<dyn ExecutionPlan>, reader: Option<&Reader>, delivered: &mut bool) -> Result<()> {
        let mut batches = execute_stream(Arc::clone(plan), Arc::clone(&self.engine.sessions.task)).translate()?;
        while let Some(batch) = batches.next().await {
            let batch = batch.translate()?;
            if let Some(Reader { sender, schema }) = reader.filter(|_| batch.num_rows() > 0) {
                *delivered = true;
                sender.send(labelled(&batch, schema)?).await.map_err(|_| stopped())?;
            }
        }
        Ok(())
    }
}

struct Reader {
    sender: mpsc::Sender<RecordBatch>,
    schema: SchemaRef,
}

/// Work on the engine's threads, which stops when this is dropped.
struct Task<T> {
    handle: JoinHandle<Result<T>>,
    /// The threads must outlive the work.
    _engine: Arc<Shared>,
}

impl<T: Send + 'static> Task<T> {
    fn spawn(engine: &Arc<Shared>, work: impl Future<Output = Result<T>> + Send + 'static) -> Self {
        let work =
            AssertUnwindSafe(work).catch_unwind().map(|outcome| outcome.unwrap_or_else(|panic| Err(panicked(&*panic))));
        Self { handle: engine.threads.spawn(work), _engine: Arc::clone(engine) }
    }

    async fn finish(mut self) -> Result<T> {
        (&mut self.handle).await.map_err(|_| stopped())?
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.handle.abort();
    }
}

fn stopped() -> SqlError {
    SqlState::QUERY_CANCELED.error("the query was stopped")
}

fn labelled(rows: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    batch(Arc::clone(schema), rows.columns().to_vec(), rows.num_rows())
}

/// Whether the plan is `SELECT 1` or `VALUES`, which take less time to compute than to optimize.
fn reads_nothing(plan: &LogicalPlan) -> bool {
    let reads = |expr: &Expr| expr.exists(|expr| Ok(matches!(expr, Expr::ScalarSubquery(_)))).unwrap_or(true);
    match plan {
        LogicalPlan::Projection(projection) => reads_nothing(&projection.input) && !projection.expr.iter().any(reads),
        LogicalPlan::EmptyRelation(_) | LogicalPlan::Values(_) => true,
        _ => false,
    }
}

fn compute(plan: &LogicalPlan) -> Result<RecordBatch> {
    let schema = Arc::clone(plan.schema().inner());
    let (columns, rows): (Result<Vec<ArrayRef>>, _) = match plan {
        LogicalPlan::Projection(projection) => {
            let input = compute(&projection.input)?;
            let column = |expr| evaluate(&physical(expr, projection.input.schema())?, &input);
            (projection.expr.iter().map(column).collect(), input.num_rows())
        }
        LogicalPlan::Values(values) => {
            let column = |at: usize| {
                let cells = values.values.iter().map(|row| evaluate_constant("VALUES", &row[at]));
                ScalarValue::iter_to_array(cells.collect::<Result<Vec<_>>>()?).translate()
            };
            ((0..schema.fields().len()).map(column).collect(), values.values.len())
        }
        _ => (Ok(Vec::new()), 1),
    };
    let fields = schema.fields().iter().map(|field| field.as_ref().clone().with_nullable(true));
    batch(Arc::new(arrow::datatypes::Schema::new(fields.collect::<Vec<_>>())), columns?, rows)
}
