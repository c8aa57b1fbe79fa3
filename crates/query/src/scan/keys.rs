//! The integer keys that a hash join has built on, as a bitmap for the scan of its other side.
//!
//! DataFusion offers that scan a lookup in the join's hash table, which costs as much as the join would.
//! A bit for each value costs a twentieth of that.
//!
//! - A set is used only once every partition of the build side has ended.
//! - It is attached only where DataFusion placed the join's own filter, so rows may be dropped there.

use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{NullEquality, Result, Statistics};
use datafusion::config::ConfigOptions;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    ChildStats, DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties, StatisticsArgs,
};
use futures::{StreamExt, stream};
use parking_lot::Mutex;

use super::exec::Scan;

/// The widest range of keys that gets a bitmap, which is then 8 MB. It is also held to a word for each
/// key, or [`SMALL_RANGE`], so that it never outweighs the hash table.
const MAX_RANGE: u64 = 1 << 26;
const SMALL_RANGE: u64 = 1 << 23;
/// A build side with more rows than this is seldom selective.
const MAX_KEYS: usize = 1 << 20;

pub struct Bitmap {
    least: i64,
    words: Vec<u64>,
}

impl Bitmap {
    fn of(keys: &[i64]) -> Option<Self> {
        let (least, greatest) = (*keys.iter().min()?, *keys.iter().max()?);
        let range = greatest.abs_diff(least);
        if range >= (64 * keys.len() as u64).clamp(SMALL_RANGE, MAX_RANGE) {
            return None;
        }
        let mut words = vec![0; range as usize / 64 + 1];
        keys.iter().map(|key| key.abs_diff(least) as usize).for_each(|bit| words[bit / 64] |= 1 << (bit % 64));
        Some(Self { least, words })
    }

    #[inline(always)]
    pub fn contains(&self, key: i64) -> bool {
        let bit = key.wrapping_sub(self.least) as u64;
        self.words.get((bit / 64) as usize).is_some_and(|word| word >> (bit % 64) & 1 == 1)
    }
}

/// The values of one of a join's keys.
pub struct KeySet {
    /// The partitions that have not ended, and the keys so far unless they became too many.
    gathering: Mutex<(usize, Option<Vec<i64>>)>,
    bitmap: OnceLock<Arc<Bitmap>>,
}

impl KeySet {
    pub fn bitmap(&self) -> Option<&Arc<Bitmap>> {
        self.bitmap.get()
    }

    fn add(&self, column: &ArrayRef) -> Result<()> {
        let keys = &mut self.gathering.lock().1;
        keys.take_if(|keys| keys.len() + column.len() > MAX_KEYS);
        if let Some(keys) = keys {
            keys.extend(cast(column, &DataType::Int64)?.as_primitive::<Int64Type>().iter().flatten());
        }
        Ok(())
    }

    fn end_partition(&self) {
        let (running, keys) = &mut *self.gathering.lock();
        *running = running.saturating_sub(1);
        if let Some(bitmap) = keys.take_if(|_| *running == 0).and_then(|keys| Bitmap::of(&keys)) {
            self.bitmap.get_or_init(|| Arc::new(bitmap));
        }
    }
}

/// Puts a [`Tap`] under each hash join whose filter reached a scan, and gives the scan its keys.
#[derive(Debug)]
pub struct ShareJoinKeys;

impl PhysicalOptimizerRule for ShareJoinKeys {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, _: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        plan.transform_up(share).data()
    }

    fn name(&self) -> &str {
        "share_join_keys"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn share(plan: Arc<dyn ExecutionPlan>) -> Result<Transformed<Arc<dyn ExecutionPlan>>> {
    let join = plan.downcast_ref::<HashJoinExec>();
    let join = join.filter(|join| join.null_equality() == NullEquality::NullEqualsNothing && !join.null_aware);
    let filter = plan.dynamic_expressions_produced().first().and_then(|filter| filter.expression_id());
    let Some((join, filter)) = join.zip(filter) else { return Ok(Transformed::no(plan)) };
    let (mut build, mut probe) = (Arc::clone(join.left()), Arc::clone(join.right()));
    for (at, (key, _)) in join.on().iter().enumerate() {
        if !matches!(key.data_type(&build.schema())?, DataType::Int32 | DataType::Int64) {
            continue;
        }
        let gathering = Mutex::new((build.output_partitioning().partition_count(), Some(Vec::new())));
        let keys = Arc::new(KeySet { gathering, bitmap: OnceLock::new() });
        let attached = probe.transform_up(|node| {
            let Some(mut scan) = node.downcast_ref::<Scan>().cloned() else { return Ok(Transformed::no(node)) };
            let offer = scan.dynamic.iter_mut().find(|offer| offer.filter.expression_id() == Some(filter));
            let column = offer
                .as_ref()
                .and_then(|offer| Some(offer.filter.children().get(at)?.downcast_ref::<Column>()?.index()));
            let Some((offer, column)) = offer.zip(column) else { return Ok(Transformed::no(node)) };
            offer.keys.push((column, Arc::clone(&keys)));
            Ok(Transformed::yes(Arc::new(scan) as _))
        })?;
        if attached.transformed {
            build = Arc::new(Tap { input: build, key: Arc::clone(key), keys: Some(keys) });
        }
        probe = attached.data;
    }
    Ok(Transformed::yes(join.builder().with_new_children(vec![build, probe])?.build_exec()?))
}

/// Passes its input on, and notes each row's key.
#[derive(Clone)]
struct Tap {
    input: Arc<dyn ExecutionPlan>,
    key: Arc<dyn PhysicalExpr>,
    keys: Option<Arc<KeySet>>,
}

impl fmt::Debug for Tap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ShareKeys: {}", self.key)
    }
}

impl DisplayAs for Tap {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl ExecutionPlan for Tap {
    fn name(&self) -> &str {
        "ShareKeys"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self { input: children.swap_remove(0), ..Self::clone(&self) }))
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        visit(&self.key)
    }

    /// The scan forgets its filters at the same moment.
    fn reset_state(self: Arc<Self>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self { keys: None, ..Self::clone(&self) }))
    }

    fn child_stats_requests(&self, partition: Option<usize>) -> Vec<ChildStats> {
        vec![ChildStats::At(partition)]
    }

    fn statistics_from_inputs(&self, inputs: &[Arc<Statistics>], _: &StatisticsArgs) -> Result<Arc<Statistics>> {
        Ok(Arc::clone(&inputs[0]))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let input = self.input.execute(partition, context)?;
        let Some(keys) = &self.keys else { return Ok(input) };
        // It ends at the first error, so a partition that failed never counts as ended.
        let start = (input, Arc::clone(&self.key), Arc::clone(keys));
        let batches = stream::try_unfold(start, async |(mut input, key, keys)| {
            let Some(batch) = input.next().await.transpose()? else {
                keys.end_partition();
                return Ok(None);
            };
            keys.add(&key.evaluate(&batch)?.into_array(batch.num_rows())?)?;
            Ok(Some((batch, (input, key, keys))))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.fuse())))
    }
}
