//! Runs an [`Expansion`].
//!
//! - A batch ends at its size in rows or in bytes, also in the middle of one call's rows, and then the thread is given
//!   back.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take_arrays;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::Result as DataFusionResult;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::{LogicalPlan, ScalarUDFImpl, UserDefinedLogicalNode};
use datafusion::physical_expr::{EquivalenceProperties, Partitioning, PhysicalExpr};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties};
use datafusion::physical_planner::{ExtensionPlanner, PhysicalPlanner};
use futures::{StreamExt, stream};
use tricklehouse_types::{ColumnBuilder, ColumnReader, Result, Value};

use super::{Expand, Expansion};
use crate::compiled::batch;
use crate::error::{Translate, raise};
use crate::functions::kernel::Cells;
use crate::functions::sets;

const BATCH_BYTES: usize = 4 << 20;

pub(crate) struct PlanExpansions;

#[async_trait]
impl ExtensionPlanner for PlanExpansions {
    async fn plan_extension(
        &self,
        _: &dyn PhysicalPlanner,
        node: &dyn UserDefinedLogicalNode,
        _: &[&LogicalPlan],
        inputs: &[Arc<dyn ExecutionPlan>],
        _: &dyn Session,
        _: &PhysicalPlanningContext,
    ) -> DataFusionResult<Option<Arc<dyn ExecutionPlan>>> {
        let Some(Expand { expansion, input, schema }) = node.as_any().downcast_ref() else { return Ok(None) };
        let places = expansion
            .calls
            .iter()
            .map(|(_, columns)| columns.iter().map(|it| input.schema().index_of_column(it)).collect());
        let work = Work {
            expansion: expansion.clone(),
            arguments: places.collect::<DataFusionResult<_>>()?,
            widths: expansion.calls.iter().map(|(function, _)| sets::columns(function).len()).collect(),
            schema: Arc::clone(schema.inner()),
        };
        Ok(Some(ExpandExec::over(Arc::new(work), Arc::clone(&inputs[0]))))
    }
}

#[derive(Debug)]
struct Work {
    expansion: Expansion,
    /// For each call, the places of its arguments in the input, and how many columns it gives.
    arguments: Vec<Vec<usize>>,
    widths: Vec<usize>,
    schema: SchemaRef,
}

#[derive(Debug)]
struct ExpandExec {
    work: Arc<Work>,
    input: Arc<dyn ExecutionPlan>,
    properties: Arc<PlanProperties>,
}

impl ExpandExec {
    fn over(work: Arc<Work>, input: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
        let properties = PlanProperties::new(
            EquivalenceProperties::new(Arc::clone(&work.schema)),
            Partitioning::UnknownPartitioning(input.output_partitioning().partition_count()),
            input.pipeline_behavior(),
            input.boundedness(),
        );
        Arc::new(Self { work, input, properties: Arc::new(properties) })
    }
}

impl DisplayAs for ExpandExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.work.expansion)
    }
}

impl ExecutionPlan for ExpandExec {
    fn name(&self) -> &str {
        "Expand"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> DataFusionResult<TreeNodeRecursion>,
    ) -> DataFusionResult<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        mut inputs: Vec<Arc<dyn ExecutionPlan>>,
    ) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
        Ok(Self::over(Arc::clone(&self.work), inputs.swap_remove(0)))
    }

    fn execute(&self, partition: usize, task: Arc<TaskContext>) -> DataFusionResult<SendableRecordBatchStream> {
        let run = Run {
            work: Arc::clone(&self.work),
            batch_rows: task.session_config().batch_size(),
            input: self.input.execute(partition, task)?,
            rest: RecordBatch::new_empty(self.input.schema()),
            open: Vec::new(),
            made: 0,
        };
        let batches =
            stream::try_unfold(run, async |mut run| Ok(run.next().await.map_err(raise)?.map(|batch| (batch, run))));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.fuse())))
    }
}

struct Run {
    work: Arc<Work>,
    batch_rows: usize,
    input: SendableRecordBatchStream,
    /// The rows of the input's last batch that are not done.
    rest: RecordBatch,
    /// The calls for the first of those, once they have begun, and how many rows they have made.
    open: Vec<Cells>,
    made: i64,
}

impl Run {
    async fn next(&mut self) -> Result<Option<RecordBatch>> {
        while self.rest.num_rows() == 0 {
            let Some(batch) = self.input.next().await else { return Ok(None) };
            self.rest = batch.translate()?;
        }
        let (batch, pause) = self.expand()?;
        if pause.is_zero() {
            tokio::task::yield_now().await
        } else {
            tokio::time::sleep(pause).await
        }
        Ok(Some(batch))
    }

    /// The next batch, and how long its calls want to sleep.
    fn expand(&mut self) -> Result<(RecordBatch, Duration)> {
        let Work { expansion, arguments, widths, schema } = &*self.work;
        let readers =
            arguments.iter().map(|places| places.iter().map(|at| ColumnReader::new(self.rest.column(*at))).collect());
        let readers = readers.collect::<Result<Vec<Vec<_>>>>()?;
        let mut columns: Vec<_> = expansion.outputs.iter().map(|(_, of)| ColumnBuilder::new(*of, 0)).collect();
        let (mut sources, mut cells, mut row, mut bytes, mut pause) = (Vec::new(), Vec::new(), 0, 0, Duration::ZERO);
        while row < self.rest.num_rows() && sources.len() < self.batch_rows && bytes < BATCH_BYTES {
            if self.open.is_empty() {
                for ((function, _), readers) in expansion.calls.iter().zip(&readers) {
                    let given: Vec<_> = readers.iter().map(|reader| reader.get(row)).collect();
                    if let (sets::SLEEP, [Value::Float(seconds @ 0.0..)]) = (function.name(), &given[..]) {
                        pause = pause.saturating_add(Duration::try_from_secs_f64(*seconds).unwrap_or(Duration::MAX));
                    }
                    self.open.push(Box::new(function.rows(&given)?.fuse()));
                }
            }
            // One function of one column, such as a long series, needs no row put together.
            if let ([call], [column, ordinal]) = (&mut self.open[..], &mut columns[..]) {
                while sources.len() + 1 < self.batch_rows
                    && bytes < BATCH_BYTES
                    && let Some(value) = call.next()
                {
                    let value = value?;
                    (bytes, self.made) = (bytes + value.outside_bytes(), self.made + 1);
                    column.push(&value)?;
                    ordinal.push(&Value::Int(self.made))?;
                    sources.push(row as u32);
                }
            }
            let mut has_row = false;
            for (call, width) in self.open.iter_mut().zip(widths) {
                for _ in 0..*width {
                    cells.push(call.next().transpose()?.inspect(|_| has_row = true).unwrap_or(Value::Null));
                }
            }
            if has_row || (expansion.keeps_empty && self.made == 0) {
                self.made += 1;
                cells.push(has_row.then_some(self.made).into());
                bytes += cells.iter().map(Value::outside_bytes).sum::<usize>();
                columns.iter_mut().zip(&cells).try_for_each(|(column, cell)| column.push(cell))?;
                sources.push(row as u32);
            }
            cells.clear();
            if !has_row {
                self.open.clear();
                (row, self.made) = (row + 1, 0);
            }
        }
        let sources = UInt32Array::from(sources);
        let mut arrays = take_arrays(self.rest.columns(), &sources, None).translate()?;
        arrays.extend(columns.iter_mut().map(ColumnBuilder::finish));
        self.rest = self.rest.slice(row, self.rest.num_rows() - row);
        Ok((batch(Arc::clone(schema), arrays, sources.len())?, pause))
    }
}
