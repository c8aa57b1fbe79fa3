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
use datafusion::physical_plan::metrics::MetricsSet;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties, StatisticsArgs,
};
use tricklehouse_types::Result;

use super::estimate;
use super::filter::{Filter, filters};
use super::indexed::retain_indexed;
use super::prune::{Pruner, holding_keys};
use super::reader::{Counts, Queue, Reader};
use super::source::{Block, Selected, Source};
use crate::batch::{Flow, Slot, flow_count, into_arrow};
use crate::compiled::physical;
use crate::error::Translate;
use crate::keys::KeySet;
use crate::term::Expression;

#[derive(Clone)]
pub struct Scan {
    pub(super) source: Arc<Source>,
    /// The source's columns that the scan gives.
    pub(super) outputs: Arc<[usize]>,
    pub(super) filters: Arc<[Filter]>,
    pub(super) dynamic: Vec<Expression>,
    pub(super) counts: Counts,
    /// For each partition.
    limit: Option<usize>,
    conjuncts: Arc<[Expr]>,
    parts: Arc<[Arc<Selected>]>,
    blocks: Arc<[Block]>,
    /// The name of the one that chose the blocks.
    index: Option<String>,
    rows: Precision<usize>,
    properties: Arc<PlanProperties>,
}

/// Equal for two scans of one statement that give the same rows, unless it is volatile.
#[derive(PartialEq, Eq, Hash)]
pub struct ScanIdentity {
    source: String,
    outputs: Arc<[usize]>,
    conjuncts: Arc<[Expr]>,
    limit: Option<usize>,
}

impl ScanIdentity {
    pub fn is_volatile(&self) -> bool {
        self.limit.is_some() || self.conjuncts.iter().any(Expr::is_volatile)
    }
}

impl Scan {
    pub(super) fn plan(
        source: Arc<Source>,
        outputs: Vec<usize>,
        conjuncts: &[Expr],
        limit: Option<usize>,
        threads: usize,
    ) -> Result<Self> {
        let conjuncts: Arc<[Expr]> = conjuncts.iter().cloned().map(unnormalize_col).collect();
        let columns = DFSchema::try_from(Arc::clone(&source.schema)).translate()?;
        let tests = conjuncts.iter().map(|conjunct| physical(conjunct, &columns)).collect::<Result<Vec<_>>>()?;
        let (parts, counts) = (source.parts(), Counts::new());
        let mut blocks = candidates(&source, &parts, &tests)?;
        let view = source.indexed_view().filter(|_| blocks.len() > 1);
        let index = view.map_or(Ok(None), |view| retain_indexed(view, &tests, &mut blocks))?;
        counts.blocks_pruned.add(parts.iter().map(|selected| selected.part.blocks()).sum::<usize>() - blocks.len());

        let filters = filters(&tests, &source.schema)?;
        let stored_rows: usize = blocks.iter().map(Block::rows).sum();
        let rows = match estimate::visible_rows(&parts).filter(|_| filters.is_empty()) {
            Some(rows) => Precision::Exact(rows),
            None => {
                Precision::Inexact((stored_rows as f64 * estimate::share(&source, &blocks, &filters)?).ceil() as usize)
            }
        };
        let properties = PlanProperties::new(
            EquivalenceProperties::new(Arc::new(source.schema.project(&outputs).translate()?)),
            Partitioning::UnknownPartitioning(flow_count(stored_rows, threads)),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Ok(Self {
            source,
            outputs: outputs.into(),
            filters: filters.into(),
            dynamic: Vec::new(),
            counts,
            limit,
            conjuncts,
            parts: parts.into(),
            blocks: blocks.into(),
            index,
            // Each partition stops at the limit on its own.
            rows: limit.map_or(rows, |limit| rows.min(&Precision::Inexact(limit))),
            properties: Arc::new(properties.with_scheduling_type(SchedulingType::Cooperative)),
        })
    }

    pub fn identity(&self) -> ScanIdentity {
        let (outputs, conjuncts) = (Arc::clone(&self.outputs), Arc::clone(&self.conjuncts));
        ScanIdentity { source: self.source.identity(), outputs, conjuncts, limit: self.limit }
    }

    /// The outputs that tell the rows apart, if some do.
    pub fn key(&self) -> Option<Vec<usize>> {
        let key = Some(self.source.key()).filter(|key| !key.is_empty())?;
        key.iter().map(|column| self.outputs.iter().position(|output| output == column)).collect()
    }

    pub fn has_limit(&self) -> bool {
        self.limit.is_some()
    }

    pub fn expected_rows(&self) -> usize {
        self.rows.get_value().copied().unwrap_or_default()
    }

    /// About how many rows the table has, whatever the filters.
    pub fn table_rows(&self) -> usize {
        self.parts.iter().map(|selected| selected.part.visible_rows().unwrap_or(selected.part.rows())).sum()
    }

    /// About how many values an output has in the whole table.
    pub fn distinct_values(&self, output: usize) -> Result<usize> {
        let known = estimate::distinct_values(&self.source, &self.parts, self.outputs[output])?;
        Ok(known.unwrap_or(usize::MAX).min(self.table_rows()))
    }

    pub fn seems_unique(&self, output: usize) -> Result<bool> {
        let column = self.outputs[output];
        Ok(self.source.key() == [column] || estimate::seems_unique(&self.source, &self.parts, column)?)
    }

    /// Flows of these outputs, in these slots, which share the blocks out as they go. They may leave out any row
    /// whose value of an output is not among its `keys`.
    pub fn open(&self, outputs: &[(usize, Slot)], keys: &[(usize, Arc<KeySet>)], threads: usize) -> Result<Vec<Flow>> {
        let mut blocks = self.blocks.to_vec();
        for (output, keys) in keys {
            blocks = holding_keys(&self.source, blocks, self.outputs[*output], keys)?;
        }
        self.counts.blocks_pruned.add(self.blocks.len() - blocks.len());
        let hints: Vec<_> = keys.iter().map(|(at, keys)| Filter::key_in(self.outputs[*at], Arc::clone(keys))).collect();
        let (flows, queue) = (flow_count(blocks.iter().map(Block::rows).sum(), threads), Queue::new(blocks));
        Ok((0..flows).map(|_| Reader::flow(self, Arc::clone(&queue), outputs, &hints, false)).collect())
    }

    fn partitions(&self) -> usize {
        self.properties.partitioning.partition_count()
    }
}

/// The blocks that the zone maps do not rule out.
fn candidates(source: &Source, parts: &[Arc<Selected>], tests: &[Expression]) -> Result<Vec<Block>> {
    let pruner = Pruner::new(tests, source);
    let mut blocks = Vec::new();
    for selected in parts {
        let candidates = pruner.as_ref().map(|pruner| pruner.candidates(source, &selected.part)).transpose()?;
        let kept = (0..selected.part.blocks()).filter(|index| candidates.as_ref().is_none_or(|may| may[*index]));
        blocks.extend(kept.map(|index| Block { selected: Arc::clone(selected), index }));
    }
    Ok(blocks)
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
        self.index.iter().try_for_each(|index| write!(f, ", index={index}"))?;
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
        self.dynamic.iter().apply_until_stop(visit)
    }

    /// A recursive query runs the scan again, against a join that has other keys by then.
    fn reset_state(self: Arc<Self>) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self { dynamic: Vec::new(), ..Self::clone(&self) }))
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
        scan.dynamic.extend(taken);
        // "Unsupported" promises nothing, which leaves the scan free to skip a filter.
        let answer = FilterPushdownPropagation::all_unsupported(offer);
        Ok(if scan.dynamic.len() > self.dynamic.len() { answer.with_updated_node(Arc::new(scan)) } else { answer })
    }

    fn statistics_from_inputs(
        &self,
        _: &[Arc<Statistics>],
        asked: &StatisticsArgs,
    ) -> DataFusionResult<Arc<Statistics>> {
        let share = if asked.partition().is_some() { self.partitions() } else { 1 };
        let num_rows = if share > 1 { self.rows.with_estimated_selectivity(1.0 / share as f64) } else { self.rows };
        let column_statistics = vec![ColumnStatistics::new_unknown(); self.outputs.len()];
        Ok(Arc::new(Statistics { num_rows, total_byte_size: Precision::Absent, column_statistics }))
    }

    /// Neighbouring blocks go to different partitions, so a filter that keeps one end of the table keeps all busy.
    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> DataFusionResult<SendableRecordBatchStream> {
        let queue = Queue::new(self.blocks.iter().skip(partition).step_by(self.partitions()).cloned().collect());
        let outputs: Vec<_> = (0..self.outputs.len()).map(|output| (output, Slot(output))).collect();
        let columns = (self.schema(), outputs.iter().map(|(_, slot)| *slot).collect());
        Ok(into_arrow(
            Reader::flow(self, queue, &outputs, &[], true),
            columns,
            context.session_config().batch_size(),
            self.limit,
        ))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.counts.all.clone_inner())
    }
}
