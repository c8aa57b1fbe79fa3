//! A pipeline's operators, and how each is opened into flows.
//!
//! - A node gives at least the slots that it is asked for, and reads only what those need.
//! - A [`Hint`] says that rows whose value is not in a set will be dropped further up. A node may pass it down only
//!   where dropping rows early changes no other row.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::datatypes::DataType;
use datafusion::common::runtime::SpawnedTask;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use futures::future::{BoxFuture, try_join_all};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use tricklehouse_store::Vector;
use tricklehouse_types::{Result, SqlError};

use super::aggregate::Aggregate;
use super::join::Join;
use crate::batch::{Batch, Flow, Slot, paced, positions, truths};
use crate::error::Translate;
use crate::keys::KeySet;
use crate::scan::Scan;
use crate::term::Term;

pub type Hint = (Slot, Arc<KeySet>);

/// The name and the type of each slot.
pub type Columns = Arc<[(String, DataType)]>;

pub struct Node {
    pub operator: Operator,
    /// All that it can give.
    pub slots: Vec<Slot>,
    pub expected_rows: f64,
    pub given_rows: Arc<AtomicUsize>,
}

pub enum Operator {
    Scan(Arc<Scan>),
    /// One of the pipeline's children.
    Input(usize),
    Filter(Box<Node>, Term),
    /// Adds columns.
    Project(Box<Node>, Vec<(Slot, Term)>),
    /// Each input, with its slot for each of the union's.
    Union(Vec<(Node, Vec<Slot>)>),
    Join(Box<Join>),
    Aggregate(Box<Aggregate>),
}

/// What one run of a pipeline has to hand.
pub struct Run {
    pub inputs: Vec<Arc<dyn ExecutionPlan>>,
    pub columns: Columns,
    pub task: Arc<TaskContext>,
    pub threads: usize,
}

impl Run {
    pub fn batch_rows(&self) -> usize {
        self.task.session_config().batch_size()
    }

    pub fn typed(&self, slots: &[Slot]) -> Vec<(Slot, DataType)> {
        slots.iter().map(|slot| (*slot, self.columns[slot.0].1.clone())).collect()
    }

    pub fn reservation(&self, holder: &str) -> MemoryReservation {
        MemoryConsumer::new(holder).register(self.task.memory_pool())
    }
}

impl Node {
    pub fn new(operator: Operator, slots: Vec<Slot>, expected_rows: f64) -> Self {
        Self { operator, slots, expected_rows: expected_rows.max(1.0), given_rows: Arc::default() }
    }

    pub fn has(&self, slot: Slot) -> bool {
        self.slots.contains(&slot)
    }

    /// Does all that must be done before the first row. Slots and hints that are not this node's are ignored.
    pub fn open<'a>(&'a self, run: &'a Run, wanted: &[Slot], hints: &[Hint]) -> BoxFuture<'a, Result<Vec<Flow>>> {
        let mut wanted: Vec<_> = wanted.iter().copied().filter(|slot| self.has(*slot)).collect();
        wanted.sort_unstable();
        wanted.dedup();
        let hints: Vec<_> = hints.iter().filter(|(slot, _)| self.has(*slot)).cloned().collect();
        let counted = |flow: Flow| {
            let given = Arc::clone(&self.given_rows);
            flow.inspect_ok(move |batch| _ = given.fetch_add(batch.rows, Relaxed)).boxed()
        };
        async move { Ok(self.flows(run, wanted, hints).await?.into_iter().map(counted).collect()) }.boxed()
    }

    async fn flows(&self, run: &Run, wanted: Vec<Slot>, hints: Vec<Hint>) -> Result<Vec<Flow>> {
        let position = |slot: Slot| self.slots.iter().position(|known| *known == slot).unwrap_or_default();
        let outputs: Vec<_> = wanted.iter().map(|slot| (position(*slot), *slot)).collect();
        match &self.operator {
            Operator::Scan(scan) => {
                let keys: Vec<_> = hints.into_iter().map(|(slot, keys)| (position(slot), keys)).collect();
                scan.open(&outputs, &keys, run.threads)
            }
            Operator::Input(at) => read(&run.inputs[*at], run, outputs),
            Operator::Filter(input, test) => {
                let flows = input.open(run, &[&wanted[..], &test.slots()].concat(), &hints).await?;
                let test = test.clone();
                Ok(mapped(flows, move |rows| Ok(rows.select(&wanted, &positions(&truths(&test.evaluate(&rows)?)?)))))
            }
            Operator::Project(input, terms) => {
                let terms: Vec<_> = terms.iter().filter(|(slot, _)| wanted.contains(slot)).cloned().collect();
                let read: Vec<_> = terms.iter().flat_map(|(_, term)| term.slots()).chain(wanted).collect();
                Ok(mapped(input.open(run, &read, &hints).await?, move |mut rows| {
                    for (slot, term) in &terms {
                        rows.columns.push((*slot, term.evaluate(&rows)?));
                    }
                    Ok(rows)
                }))
            }
            Operator::Union(inputs) => {
                let mut shares: Vec<Vec<Flow>> = Vec::new();
                for (input, slots) in inputs {
                    let renamed: Vec<_> = outputs.iter().map(|(at, slot)| (slots[*at], *slot)).collect();
                    let read: Vec<_> = renamed.iter().map(|(from, _)| *from).collect();
                    let hints: Vec<_> =
                        hints.iter().map(|(slot, keys)| (slots[position(*slot)], Arc::clone(keys))).collect();
                    let flows = mapped(input.open(run, &read, &hints).await?, move |rows| rows.renamed(&renamed));
                    shares.resize_with(shares.len().max(flows.len()), Vec::new);
                    shares.iter_mut().zip(flows).for_each(|(share, flow)| share.push(flow));
                }
                Ok(shares.into_iter().map(|share| stream::iter(share).flatten().boxed()).collect())
            }
            Operator::Join(join) => join.open(run, wanted, hints).await,
            Operator::Aggregate(aggregate) => aggregate.open(run, wanted, &hints).await,
        }
    }
}

fn read(input: &Arc<dyn ExecutionPlan>, run: &Run, outputs: Vec<(usize, Slot)>) -> Result<Vec<Flow>> {
    let flow = |partition| {
        let (batches, outputs) = (input.execute(partition, Arc::clone(&run.task)).translate()?, outputs.clone());
        Ok(paced(batches.map(move |batch| {
            let batch = batch.translate()?;
            let columns = outputs.iter().map(|(at, slot)| (*slot, Vector::Arrow(Arc::clone(batch.column(*at)))));
            Ok(Batch { rows: batch.num_rows(), columns: columns.collect() })
        })))
    };
    (0..input.output_partitioning().partition_count()).map(flow).collect()
}

fn mapped(flows: Vec<Flow>, step: impl Fn(Batch) -> Result<Batch> + Clone + Send + 'static) -> Vec<Flow> {
    let map = |flow: Flow| {
        let step = step.clone();
        let has_rows = |batch: &Batch| std::future::ready(batch.rows > 0);
        flow.map(move |batch| step(batch?)).try_filter(has_rows).boxed()
    };
    flows.into_iter().map(map).collect()
}

/// The results of `jobs`, run side by side. The first error, or dropping this, stops them all.
pub async fn in_parallel<T: Send + 'static>(
    jobs: impl ExactSizeIterator<Item = impl Future<Output = Result<T>> + Send + 'static>,
) -> Result<Vec<T>> {
    if jobs.len() == 1 {
        return try_join_all(jobs).await;
    }
    let finished = |task: SpawnedTask<Result<T>>| async { task.join_unwind().await.map_err(SqlError::internal)? };
    try_join_all(jobs.map(SpawnedTask::spawn).map(finished)).await
}
