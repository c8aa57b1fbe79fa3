//! Reads a table's segments and chunks as one input, so that no query has to know of the stages.
//!
//! ```text
//! blocks ─► zone maps ─► visible rows ─► filters and joins' keys, best first ─► the other columns
//! ```
//!
//! - Filters narrow one mask, which starts as the visible rows. Only its survivors are ever copied.
//! - A column is read only for blocks that still have rows.
//! - An expression that can fail sees only rows that are visible and that passed the filters before it.

mod dynamic;
mod estimate;
mod exec;
mod filter;
mod indexed;
mod mask;
mod pattern;
mod picker;
mod prune;
mod reader;
mod sieve;
mod source;

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Result;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use tricklehouse_store::{CommitId, Selection, TableView, Timeline};

pub(crate) use self::exec::{Scan, ScanIdentity};
use self::source::{Field, Source};
use crate::error::raise;
use crate::table::Table;

/// The table's live rows.
pub fn table(view: TableView) -> Arc<dyn TableProvider> {
    provider(view, vec![Selection::Live], Vec::new())
}

/// The live rows with a last column, `_row`, that holds the bits of each one's `RowId`.
pub fn table_with_row_ids(view: TableView) -> Arc<dyn TableProvider> {
    provider(view, vec![Selection::Live], vec![Field::RowId])
}

/// The live rows that are not packed yet.
pub fn recent(view: TableView) -> Arc<dyn TableProvider> {
    provider(view, vec![Selection::Recent], Vec::new())
}

/// Each row that a commit later than `after` deleted or wrote, with `_commit`, `_committed_at` and `_sign`.
pub fn changes(view: TableView, after: CommitId, timeline: Timeline) -> Arc<dyn TableProvider> {
    let selections = vec![Selection::DeletedAfter(after), Selection::WrittenAfter(after)];
    provider(view, selections, vec![Field::Commit, Field::CommittedAt(timeline), Field::Sign])
}

fn provider(view: TableView, selections: Vec<Selection>, added: Vec<Field>) -> Arc<dyn TableProvider> {
    let source = Source::new(view, selections, added);
    let (types, key) = (source.types(), source.key());
    Table::describe(Arc::new(Provider(Arc::new(source))), types, key)
}

struct Provider(Arc<Source>);

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[async_trait]
impl TableProvider for Provider {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.0.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| match crate::analyze::has_subquery(filter) || filter.contains_outer() {
            true => TableProviderFilterPushDown::Unsupported,
            false => TableProviderFilterPushDown::Exact,
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let outputs = projection.cloned().unwrap_or_else(|| (0..self.0.schema.fields().len()).collect());
        let options = session.config_options();
        let threads = if options.optimizer.repartition_file_scans { options.execution.target_partitions } else { 1 };
        let scan = Scan::plan(Arc::clone(&self.0), outputs, filters, limit, threads);
        Ok(Arc::new(scan.map_err(raise)?))
    }
}
