//! A small table whose columns are computed when a query is about to run, and only those that it reads.

use std::fmt;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{MemTable, Session, TableProvider};
use datafusion::common::Result as DataFusionResult;
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;
use tricklehouse_types::{Result, SqlType};

use crate::compiled::batch;
use crate::error::raise;
use crate::table::{Table, schema};

type Compute = dyn Fn(&[usize]) -> Result<(Vec<ArrayRef>, usize)> + Send + Sync;

/// `compute` gives the columns at some places, and the number of rows. `key` has the places of a primary key.
pub fn computed_table(
    columns: &[(&str, SqlType)],
    key: Vec<usize>,
    compute: impl Fn(&[usize]) -> Result<(Vec<ArrayRef>, usize)> + Send + Sync + 'static,
) -> Arc<dyn TableProvider> {
    let rows = Computed { schema: schema(columns.iter().copied()), compute: Box::new(compute) };
    Table::describe(Arc::new(rows), columns.iter().map(|(_, sql_type)| *sql_type).collect(), key)
}

struct Computed {
    schema: SchemaRef,
    compute: Box<Compute>,
}

impl fmt::Debug for Computed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Computed")
    }
}

#[async_trait]
impl TableProvider for Computed {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
        let wanted = projection.cloned().unwrap_or_else(|| (0..self.schema.fields().len()).collect());
        let schema = Arc::new(self.schema.project(&wanted)?);
        let rows = (self.compute)(&wanted).and_then(|(columns, rows)| batch(Arc::clone(&schema), columns, rows));
        MemTable::try_new(schema, vec![vec![rows.map_err(raise)?]])?.scan(session, None, &[], None).await
    }
}
