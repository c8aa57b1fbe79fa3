//! The scan as one of DataFusion's operators: its blocks, their partitions, and what it tells the optimizer.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use datafusion::common::stats::Precision;
use datafusion::common::tree_node::{TreeNodeIterator, TreeNodeRecursion};
use datafusion::common::{ColumnStatistics, DFSchema, Result as DataFusionResult, Statistics};
use datafusion::config::ConfigOptions;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::physical_expr::expressions::DynamicFilterPhysicalExpr;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType, SchedulingType};
use datafusion::physical_plan::filter_pushdown::{ChildPushdownResult, FilterPushdownPhase, FilterPushdownPropagation};
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties, StatisticsArgs,
};
use tricklehouse_types::Result;

use super::dynamic::Offer;
use super::estimate;
use super::filter::{Filter, filters};
use super::prune::Pruner;
use super::reader::{Reader, counter};
use super::source::{Block, Selected, Source};
use crate::compiled::physical;
use crate::error::{Translate, raise};

/// Fewer rows than this are not worth a thread of their own.
const PARTITION_ROWS: usize = 32_768;

#[derive(Clone)]
pub struct Scan {
    pub(super) source: Arc<Source>,
    /// The source's columns that the scan gives.
    pub(super) outputs: Arc<[usize]>,
    pub(super) filters: Arc<[Filter]>,
    pub(super) dynamic: Vec<Offer>,
    /// For each partition.
    pub(super) limit: Option<usize>,
    pub(super) metrics: ExecutionPlanMetricsSet,
    conjuncts: Arc<[Expr]>,
    parts: Arc<[Arc<Selected>]>,
    partitions: Arc<[Vec<Block>]>,
    statistics: Arc<Statistics>,
    properties: Arc<PlanProperties>,
}

impl Scan {
    pub fn plan(
        source: Arc<Source>,
        outputs: Vec<usize>,
        conjuncts: &[Expr],
        limit: Option<usize>,
        threads: usize,
    ) -> Result<Self> {
        let conjuncts: Arc<[Expr]> = conjuncts.iter().cloned().map(unnormalize_col).collect();
        let columns = DFSchema::try_from(Arc::clone(&source.schema)).translate()?;
        let tests = conjuncts.iter().map(|conjunct| physical(conjunct, &columns)).collect::<Result<Vec<_>>>()?;
        let (parts, metrics) = (source.parts(), ExecutionPlanMetricsSet::new());
        let blocks = candidates(&source, &parts, &tests)?;
        let all_blocks: usize = parts.iter().map(|selected| selected.part.blocks()).sum();
        counter(&metrics, "blocks_pruned", 0).add(all_blocks - blocks.len());

        let mut filters = filters(&tests, &source.schema)?;
        let stored_rows: usize = blocks.iter().map(Block::rows).sum();
        let rows = match estimate::visible_rows(&parts).filter(|_| filters.is_empty()) {
            Some(rows) => Precision::Exact(rows),
            None => Precision::Inexact(
                (stored_rows as f64 * estimate::sample(&source, &blocks, &mut filters)?).ceil() as usize
            ),
        };
        let column = |at: &usize| {
            let distinct_count = estimate::distinct_values(&source, &parts, *at)?.min(&rows).to_inexact();
            Ok(ColumnStatistics { distinct_count, ..ColumnStatistics::new_unknown() })
        };
        let column_statistics = outputs.iter().map(column).collect::<Result<_>>()?;
        // Each partition stops at the limit on its own.
        let num_rows = limit.map_or(rows, |limit| rows.min(&Precision::Inexact(limit)));

        let partitions = deal(blocks, stored_rows.div_ceil(PARTITION_ROWS).clamp(1, threads));
        let schema = Arc::new(source.schema.project(&outputs).translate()?);
        let partitioning = Partitioning::UnknownPartitioning(partitions.len());
        let properties = PlanProperties::new(
            EquivalenceProperties::new(schema),
            partitioning,
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Ok(Self {
            source,
            outputs: outputs.into(),
            filters: filters.into(),
            dynamic: Vec::new(),
            limit,
            metrics,
            conjuncts,
            parts: parts.into(),
            partitions: partitions.into(),
            statistics: Arc::new(Statistics { num_rows, total_byte_size: Precision::Absent, column_statistics }),
            properties: Arc::new(properties.with_scheduling_type(SchedulingType::Cooperative)),
        })
    }
}

/// The blocks that the zone maps do not rule out.
fn candidates(source: &Source, parts: &[Arc<Selected>], tests: &[Arc<dyn PhysicalExpr>]) -> Result<Vec<Block>> {
    let pruner = Pruner::new(tests, source);
    let mut blocks = Vec::new();
    for selected in parts {
        let candidates = pruner.as_ref().map(|pruner| pruner.candidates(source, &selected.part)).transpose()?;
        let kept = (0..selected.part.blocks()).filter(|index| candidates.as_ref().is_none_or(|may| may[*index]));
        blocks.extend(kept.map(|index| Block { selected: Arc::clone(selected), index }));
    }
    Ok(blocks)
}

/// Gives each block to the partition with the fewest rows, so that neighbours are read side by side and a
/// filter that keeps one end of the table still keeps every thread busy.
fn deal(blocks: Vec<Block>, partitions: usize) -> Vec<Vec<Block>> {
    let mut hands = vec![(0, Vec::new()); partitions];
    for block in blocks {
        if let Some((rows, hand)) = hands.iter_mut().min_by_key(|(rows, _)| *rows) {
            *rows += block.rows();
            hand.push(block);
        }
    }
    hands.into_iter().map(|(_, hand)| hand).collect()
}

impl fmt::Debug for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}

impl DisplayAs for Scan {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut stages = BTreeMap::<_, usize>::new();
        for selected in self.parts.iter() {
            *stages.entry(selected.part.stage().name()).or_default() += 1;
        }
        let stages: Vec<_> = stages.iter().map(|(stage, parts)| format!("{parts} {stage}")).collect();
        let columns: Vec<_> = self.outputs.iter().map(|at| self.source.schema.field(*at).name().as_str()).collect();
        write!(f, "Scan: {:?}, parts=[{}], columns=[{}]", self.source, stages.join(", "), columns.join(", "))?;
        if !self.conjuncts.is_empty() {
            let conjuncts: Vec<_> =
                self.conjuncts.iter().map(|conjunct| conjunct.human_display().to_string()).collect();
            write!(f, ", filters=[{}]", conjuncts.join(", "))?;
        }
        if !self.dynamic.is_empty() {
            write!(f, ", dynamic_filters={}", self.dynamic.len())?;
        }
        self.limit.map_or(Ok(()), |limit| write!(f, ", limit={limit}"))
    }
}

impl ExecutionPlan for Scan {
    fn name(&self) -> &str {
        "Scan"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    /// A join fills its filter only if it finds it here.
    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> DataFusionResult<TreeNodeRecursion>,
    ) -> DataFusionResult<TreeNodeRecursion> {
        self.dynamic.iter().apply_until_stop(|offer| visit(&offer.filter))
    }

    /// A recursive query runs the scan again, against a join that has other keys by then.
    fn reset_state(self: Arc<Self>) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self { dynamic: Vec::new(), metrics: ExecutionPlanMetricsSet::new(), ..Self::clone(&self) }))
    }

    fn handle_child_pushdown_result(
        &self,
        _: FilterPushdownPhase,
        offer: ChildPushdownResult,
        _: &ConfigOptions,
    ) -> DataFusionResult<FilterPushdownPropagation<Arc<dyn ExecutionPlan>>> {
        let offered = offer.parent_filters.iter().map(|offered| Arc::clone(&offered.filter));
        let mut scan = self.clone();
        let taken = offered.filter(|filter| filter.is::<DynamicFilterPhysicalExpr>() && self.limit.is_none());
        scan.dynamic.extend(taken.map(|filter| Offer { filter, keys: Vec::new() }));
        // "Unsupported" promises nothing, which leaves the scan free to skip a filter.
        let answer = FilterPushdownPropagation::all_unsupported(offer);
        Ok(if scan.dynamic.len() > self.dynamic.len() { answer.with_updated_node(Arc::new(scan)) } else { answer })
    }

    fn statistics_from_inputs(
        &self,
        _: &[Arc<Statistics>],
        asked: &StatisticsArgs,
    ) -> DataFusionResult<Arc<Statistics>> {
        let mut statistics = Arc::clone(&self.statistics);
        if asked.partition().is_some() && self.partitions.len() > 1 {
            let rows = &mut Arc::make_mut(&mut statistics).num_rows;
            *rows = rows.with_estimated_selectivity(1.0 / self.partitions.len() as f64);
        }
        Ok(statistics)
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> DataFusionResult<SendableRecordBatchStream> {
        let reader =
            Reader::new(self, self.partitions[partition].clone(), partition, context.session_config().batch_size());
        let batches = futures::stream::try_unfold(Box::new(reader), async |mut reader| {
            Ok(reader.next().await.map_err(raise)?.map(|batch| (batch, reader)))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), futures::StreamExt::fuse(batches))))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}
