//! One thread's share of a scan: takes blocks in turn, filters them, and picks out the rows that are left.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use datafusion::physical_plan::metrics::{Count, ExecutionPlanMetricsSet, MetricBuilder, MetricType};
use futures::stream;
use tricklehouse_store::Vector;
use tricklehouse_types::Result;

use super::dynamic::Dynamic;
use super::exec::Scan;
use super::filter::Filter;
use super::mask::Mask;
use super::picker::Picker;
use super::sieve::Sieve;
use super::source::Block;
use crate::batch::{Batch, Flow, Slot, paced};

/// What `EXPLAIN ANALYZE` shows.
#[derive(Clone)]
pub struct Counts {
    pub all: ExecutionPlanMetricsSet,
    pub blocks_pruned: Count,
    blocks_read: Count,
    rows_read: Count,
    rows_given: Count,
}

impl Counts {
    pub fn new() -> Self {
        let all = ExecutionPlanMetricsSet::new();
        let metric = || MetricBuilder::new(&all).with_type(MetricType::Summary);
        let [blocks_pruned, blocks_read, rows_read] =
            ["blocks_pruned", "blocks_read", "rows_read"].map(|name| metric().counter(name, 0));
        Self { rows_given: metric().output_rows(0), blocks_pruned, blocks_read, rows_read, all }
    }
}

/// Blocks that go to whichever reader asks next, so that one that is held up holds up no other.
pub struct Queue {
    blocks: Vec<Block>,
    next: AtomicUsize,
}

impl Queue {
    pub fn new(blocks: Vec<Block>) -> Arc<Self> {
        Arc::new(Self { blocks, next: AtomicUsize::new(0) })
    }
}

pub struct Reader {
    scan: Scan,
    /// Columns of the source.
    wanted: Vec<(usize, Slot)>,
    keeps_order: bool,
    sieve: Sieve,
    dynamic: Vec<Dynamic>,
}

impl Reader {
    pub fn flow(
        scan: &Scan,
        queue: Arc<Queue>,
        outputs: &[(usize, Slot)],
        hints: &[Filter],
        keeps_order: bool,
    ) -> Flow {
        let mut reader = Self {
            keeps_order,
            wanted: outputs.iter().map(|(output, slot)| (scan.outputs[*output], *slot)).collect(),
            sieve: Sieve::new(&scan.filters, hints.iter().cloned()),
            dynamic: scan.dynamic.iter().cloned().map(Dynamic::new).collect(),
            scan: scan.clone(),
        };
        let step = move || Some(reader.read(queue.blocks.get(queue.next.fetch_add(1, Relaxed))?));
        paced(stream::iter(std::iter::from_fn(step)))
    }

    fn read(&mut self, block: &Block) -> Result<Batch> {
        let Scan { source, outputs, counts, .. } = &self.scan;
        for dynamic in &mut self.dynamic {
            dynamic.refresh(source, outputs)?;
            if !dynamic.admits(source, block)? {
                counts.blocks_pruned.add(1);
                return Ok(Batch::default());
            }
        }
        let Some(mut mask) = Mask::visible(block.selected.part.visible(block.index)?, block.rows()) else {
            return Ok(Batch::default());
        };
        counts.blocks_read.add(1);
        counts.rows_read.add(mask.count());

        // A column may be decoded anew each time that it is asked for.
        let mut known: Vec<(usize, Vector)> = Vec::new();
        let mut read = |column: usize| match known.iter().find(|(at, _)| *at == column) {
            Some((_, vector)) => Ok(vector.clone()),
            None => source.read(block, column).inspect(|vector| known.push((column, vector.clone()))),
        };
        let mut rows = self.sieve.apply(&mut mask, &mut read)?;
        for dynamic in &mut self.dynamic {
            rows = dynamic.sieve.apply(&mut mask, &mut read)?;
        }
        if rows == 0 {
            return Ok(Batch::default());
        }
        counts.rows_given.add(rows);
        let picker = Picker::new(&mask, rows, self.keeps_order);
        let columns = self.wanted.iter().map(|(column, slot)| Ok((*slot, picker.pick(read(*column)?))));
        Ok(Batch { rows, columns: columns.collect::<Result<_>>()? })
    }
}
