//! One partition of a scan: filters its blocks in turn, and joins small results into full batches.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::{ArrayRef, RecordBatch};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::coalesce::{LimitedBatchCoalescer, PushBatchStatus};
use datafusion::physical_plan::metrics::{BaselineMetrics, Count, ExecutionPlanMetricsSet, MetricBuilder, MetricType};
use tricklehouse_types::Result;

use super::dynamic::Dynamic;
use super::exec::Scan;
use super::filter::gather;
use super::mask::Mask;
use super::source::Block;
use crate::compiled::batch;
use crate::error::Translate;

/// How long a partition keeps its thread. It can be cancelled, and other queries run, only in between.
const TIME_SLICE: Duration = Duration::from_millis(4);

/// A count that `EXPLAIN ANALYZE` shows.
pub fn counter(metrics: &ExecutionPlanMetricsSet, name: &'static str, partition: usize) -> Count {
    MetricBuilder::new(metrics).with_type(MetricType::Summary).counter(name, partition)
}

pub struct Reader {
    scan: Scan,
    blocks: std::vec::IntoIter<Block>,
    dynamic: Vec<Dynamic>,
    pending: LimitedBatchCoalescer,
    finished: bool,
    slice_began: Instant,
    baseline: BaselineMetrics,
    blocks_read: Count,
    blocks_pruned: Count,
    rows_read: Count,
}

impl Reader {
    pub fn new(scan: &Scan, blocks: Vec<Block>, partition: usize, batch_rows: usize) -> Self {
        Self {
            blocks: blocks.into_iter(),
            dynamic: scan.dynamic.iter().cloned().map(Dynamic::new).collect(),
            pending: LimitedBatchCoalescer::new(scan.schema(), batch_rows, scan.limit),
            finished: false,
            slice_began: Instant::now(),
            baseline: BaselineMetrics::new(&scan.metrics, partition),
            blocks_read: counter(&scan.metrics, "blocks_read", partition),
            blocks_pruned: counter(&scan.metrics, "blocks_pruned", partition),
            rows_read: counter(&scan.metrics, "rows_read", partition),
            scan: scan.clone(),
        }
    }

    pub async fn next(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            if let Some(batch) = self.pending.next_completed_batch() {
                self.baseline.record_output(batch.num_rows());
                return Ok(Some(batch));
            }
            if self.finished {
                return Ok(None);
            }
            if self.slice_began.elapsed() > TIME_SLICE {
                tokio::task::yield_now().await;
                self.slice_began = Instant::now();
            }
            let began = Instant::now();
            self.step()?;
            self.baseline.elapsed_compute().add_elapsed(began);
        }
    }

    fn step(&mut self) -> Result<()> {
        if let Some(block) = self.blocks.next() {
            let Some(rows) = self.read(&block)? else { return Ok(()) };
            if self.pending.push_batch(rows).translate()? == PushBatchStatus::Continue {
                return Ok(());
            }
        }
        self.finished = true;
        self.pending.finish().translate()
    }

    fn read(&mut self, block: &Block) -> Result<Option<RecordBatch>> {
        let Scan { source, outputs, filters, .. } = &self.scan;
        for dynamic in &mut self.dynamic {
            dynamic.refresh(source, outputs)?;
            if !dynamic.admits(source, block)? {
                self.blocks_pruned.add(1);
                return Ok(None);
            }
        }
        let Some(mut mask) = Mask::visible(block.selected.part.visible(block.index)?, block.rows()) else {
            return Ok(None);
        };
        self.blocks_read.add(1);
        self.rows_read.add(mask.count());

        // A column may be decoded anew each time that it is asked for.
        let mut read: Vec<Option<ArrayRef>> = vec![None; source.schema.fields().len()];
        let mut columns = |wanted: &[usize]| -> Result<Vec<ArrayRef>> {
            let column = |at: &usize| match &mut read[*at] {
                Some(column) => Ok(Arc::clone(column)),
                slot => Ok(Arc::clone(slot.insert(source.read(block, *at)?))),
            };
            wanted.iter().map(column).collect()
        };
        for filter in filters.iter() {
            filter.apply(&columns(&filter.columns)?, &mut mask)?;
            if mask.is_empty() {
                return Ok(None);
            }
        }
        self.dynamic.iter_mut().try_for_each(|dynamic| dynamic.apply(source, block, &mut mask))?;
        let columns = match mask.count() {
            0 => return Ok(None),
            rows if rows == mask.rows() => columns(outputs)?,
            _ => gather(&columns(outputs)?, &mask)?,
        };
        batch(self.scan.schema(), columns, mask.count()).map(Some)
    }
}
