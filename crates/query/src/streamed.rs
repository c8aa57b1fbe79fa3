//! A table whose rows come from outside, anew for each scan.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::catalog::streaming::StreamingTable;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::PartitionStream;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use tricklehouse_types::{Result, SqlType};

use crate::error::{Translate, raise};
use crate::table::{Table, schema};

/// Batches, each as its columns.
pub type ColumnStream = BoxStream<'static, Result<Vec<ArrayRef>>>;

/// `open` is called when a scan wants its first row.
pub fn streamed_table(
    columns: &[(&str, SqlType)],
    open: impl Fn() -> Result<ColumnStream> + Send + Sync + 'static,
) -> Result<Arc<dyn TableProvider>> {
    let schema = schema(columns.iter().copied());
    let rows = Arc::new(Streamed { schema: Arc::clone(&schema), open: Arc::new(open) });
    let rows = StreamingTable::try_new(schema, vec![rows]).translate()?;
    Ok(Table::describe(Arc::new(rows), columns.iter().map(|(_, sql_type)| *sql_type).collect(), Vec::new()))
}

struct Streamed {
    schema: SchemaRef,
    open: Arc<dyn Fn() -> Result<ColumnStream> + Send + Sync>,
}

impl fmt::Debug for Streamed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Streamed")
    }
}

impl PartitionStream for Streamed {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let (schema, open) = (Arc::clone(&self.schema), Arc::clone(&self.open));
        let batches = stream::once(async move { open() }).try_flatten();
        let batches =
            batches.map(move |columns| Ok(RecordBatch::try_new(Arc::clone(&schema), columns.map_err(raise)?)?));
        Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&self.schema), batches))
    }
}
