//! A table as the analyzer sees it: DataFusion's provider, and what an Arrow schema cannot say.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{MemTable, Session, TableProvider};
use datafusion::common::Result as DataFusionResult;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use tricklehouse_types::{Result, SqlError, SqlType};

use crate::error::Translate;

/// The types are kept here and not in the fields' metadata, which DataFusion's operators do not all agree on.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub rows: Arc<dyn TableProvider>,
    pub types: Vec<SqlType>,
    /// The positions of the primary key's columns, if there is one.
    pub key: Vec<usize>,
}

impl Table {
    pub fn describe(rows: Arc<dyn TableProvider>, types: Vec<SqlType>, key: Vec<usize>) -> Arc<dyn TableProvider> {
        Arc::new(Self { rows, types, key })
    }

    /// The description of a provider. One that was not made here is described by its Arrow types.
    pub fn of(rows: Arc<dyn TableProvider>) -> Result<Self> {
        if let Some(table) = rows.downcast_ref::<Self>() {
            return Ok(table.clone());
        }
        let types = rows.schema().fields().iter().map(|field| type_of(field)).collect::<Result<_>>()?;
        Ok(Self { rows, types, key: Vec::new() })
    }
}

fn type_of(field: &Field) -> Result<SqlType> {
    use SqlType::*;
    let decimal = match *field.data_type() {
        DataType::Decimal128(precision, scale @ 0..) => Some(Decimal { precision, scale: scale as u8 }),
        _ => None,
    };
    let plain = [Boolean, SmallInt, Integer, BigInt, Real, Double, Numeric, Text, Bytea];
    let mut types = plain.into_iter().chain([Date, Time, Timestamp, TimestampTz, Interval]).chain(decimal);
    types.find(|sql_type| sql_type.arrow() == *field.data_type()).ok_or_else(|| {
        SqlError::unsupported(format!("column \"{}\" of the Arrow type {}", field.name(), field.data_type()))
    })
}

#[async_trait]
impl TableProvider for Table {
    fn schema(&self) -> SchemaRef {
        self.rows.schema()
    }

    fn table_type(&self) -> TableType {
        self.rows.table_type()
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> DataFusionResult<Vec<TableProviderFilterPushDown>> {
        self.rows.supports_filters_pushdown(filters)
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
        self.rows.scan(session, projection, filters, limit).await
    }
}

/// The Arrow schema of these columns, each of which may hold NULL.
pub(crate) fn schema<'a>(columns: impl IntoIterator<Item = (&'a str, SqlType)>) -> SchemaRef {
    let fields = columns.into_iter().map(|(name, sql_type)| Field::new(name, sql_type.arrow(), true));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

/// A table of these rows. Only the order and the types of the batches' columns matter, not their names.
pub fn memory_table(columns: &[(&str, SqlType)], batches: Vec<RecordBatch>) -> Result<Arc<dyn TableProvider>> {
    let schema = schema(columns.iter().copied());
    let renamed = batches.iter().map(|batch| RecordBatch::try_new(Arc::clone(&schema), batch.columns().to_vec()));
    let batches = renamed.collect::<Result<_, _>>().translate()?;
    let rows = MemTable::try_new(schema, vec![batches]).translate()?;
    Ok(Table::describe(Arc::new(rows), columns.iter().map(|(_, sql_type)| *sql_type).collect(), Vec::new()))
}
