//! Rows on their way through a scan or a pipeline, as vectors, and their way back into Arrow.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::{Array, AsArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::SchemaRef;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::coalesce::{LimitedBatchCoalescer, PushBatchStatus};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use tricklehouse_store::{Codes, Vector};
use tricklehouse_types::{Result, SqlError};

use crate::compiled::batch;
use crate::error::{Translate, raise};

/// How long a flow keeps its thread. It can be cancelled, and other queries run, only in between.
const TIME_SLICE: Duration = Duration::from_millis(4);
/// Fewer rows than this are not worth a thread of their own.
const FLOW_ROWS: usize = 32_768;

/// The name of a column that does not change when operators are put in another order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Slot(pub usize);

/// One thread's share of an operator's output. No batch is empty.
pub type Flow = BoxStream<'static, Result<Batch>>;

#[derive(Clone, Default)]
pub struct Batch {
    pub rows: usize,
    pub columns: Vec<(Slot, Vector)>,
}

impl Batch {
    pub fn column(&self, slot: Slot) -> Result<&Vector> {
        let found = self.columns.iter().find(|(known, _)| *known == slot);
        found.map(|(_, vector)| vector).ok_or_else(|| SqlError::internal("an operator was not given a column"))
    }

    /// These rows of those columns that are `wanted`.
    pub fn take(&self, wanted: &[Slot], rows: &Codes) -> Self {
        let columns = self.columns.iter().filter(|(slot, _)| wanted.contains(slot));
        Self { rows: rows.rows(), columns: columns.map(|(slot, vector)| (*slot, vector.take(rows))).collect() }
    }

    /// Like [`Batch::take`], for positions that only ascend.
    pub fn select(&self, wanted: &[Slot], rows: &Codes) -> Self {
        if rows.rows() < self.rows {
            return self.take(wanted, rows);
        }
        Self {
            rows: self.rows,
            columns: self.columns.iter().filter(|(slot, _)| wanted.contains(slot)).cloned().collect(),
        }
    }

    /// The same rows, holding on to little more memory than they need.
    pub fn detached(self) -> Result<Self> {
        let columns = self.columns.into_iter().map(|(slot, vector)| Ok((slot, vector.detached()?)));
        Ok(Self { rows: self.rows, columns: columns.collect::<Result<_>>()? })
    }

    /// Of detached rows. An array may be a slice of a large one that another operator answers for, and its rows may
    /// share one long value.
    pub fn bytes(&self) -> usize {
        let bytes = |vector: &Vector| {
            if let Vector::Arrow(_) = vector { vector.decoded_bytes().min(vector.bytes()) } else { vector.bytes() }
        };
        self.columns.iter().map(|(_, vector)| bytes(vector)).sum()
    }

    /// The column in the first slot of each pair, in the second.
    pub fn renamed(&self, slots: &[(Slot, Slot)]) -> Result<Self> {
        let columns = slots.iter().map(|(from, to)| Ok((*to, self.column(*from)?.clone())));
        Ok(Self { rows: self.rows, columns: columns.collect::<Result<_>>()? })
    }

    pub fn slice(&self, first: usize, rows: usize) -> Self {
        Self { rows, columns: self.columns.iter().map(|(slot, vector)| (*slot, vector.slice(first, rows))).collect() }
    }
}

/// Which of a condition's results are true.
pub fn truths(results: &Vector) -> Result<BooleanBuffer> {
    let results = results.to_arrow()?;
    let results = results.as_boolean();
    Ok(results.nulls().map_or_else(|| results.values().clone(), |valid| results.values() & valid.inner()))
}

/// The positions of the set bits.
pub fn positions(bits: &BooleanBuffer) -> Codes {
    let mut positions = Vec::with_capacity(bits.count_set_bits());
    positions.extend(bits.set_indices_u32());
    positions.into()
}

/// How many flows so many rows are worth.
pub fn flow_count(rows: usize, threads: usize) -> usize {
    rows.div_ceil(FLOW_ROWS).clamp(1, threads)
}

/// A flow of `steps`, each of which is brief and may give no row.
pub fn paced(steps: impl Stream<Item = Result<Batch>> + Send + 'static) -> Flow {
    let start = (steps.boxed(), None::<Instant>);
    let flow = stream::unfold(start, async |(mut steps, mut since)| {
        loop {
            if since.get_or_insert_with(Instant::now).elapsed() > TIME_SLICE {
                tokio::task::yield_now().await;
                since = None;
            }
            match steps.next().await? {
                Ok(batch) if batch.rows == 0 => {}
                step => return Some((step, (steps, since))),
            }
        }
    });
    flow.fuse().boxed()
}

/// The columns `slots` of a flow for one of DataFusion's operators, with small batches joined, up to `limit` rows.
pub fn into_arrow(
    flow: Flow,
    (schema, slots): (SchemaRef, Arc<[Slot]>),
    batch_rows: usize,
    limit: Option<usize>,
) -> SendableRecordBatchStream {
    let pending = LimitedBatchCoalescer::new(Arc::clone(&schema), batch_rows, limit);
    let batches = stream::try_unfold((Some(flow), pending, slots), async |(mut flow, mut pending, slots)| {
        loop {
            if let Some(full) = pending.next_completed_batch() {
                return Ok(Some((full, (flow, pending, slots))));
            }
            let Some(running) = &mut flow else { return Ok(None) };
            if let Some(rows) = running.try_next().await? {
                let columns = slots.iter().map(|slot| Ok(rows.column(*slot)?.to_compact_arrow()?));
                let rows = batch(pending.schema(), columns.collect::<Result<_>>()?, rows.rows)?;
                if pending.push_batch(rows).translate()? == PushBatchStatus::Continue {
                    continue;
                }
            }
            flow = None;
            pending.finish().translate()?;
        }
    });
    Box::pin(RecordBatchStreamAdapter::new(schema, batches.map_err(raise).fuse()))
}
