//! `generate_series`, of integers and of timestamps. Its rows are made as they are read.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::catalog::streaming::StreamingTable;
use datafusion::common::ScalarValue;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::PartitionStream;
use tricklehouse_types::SqlType::{BigInt, Integer, Interval, Timestamp, TimestampTz};
use tricklehouse_types::{ColumnBuilder, ColumnReader, Result, SqlError, SqlState, SqlType, Value};

use super::time::Span;
use super::{Overload, stock};
use crate::error::{Translate, raise};
use crate::table::{Table, schema};

const NAME: &str = "generate_series";

const OVERLOADS: &[Overload] = &[
    stock(NAME, &[Integer, Integer], Integer),
    stock(NAME, &[BigInt, BigInt], BigInt),
    stock(NAME, &[Integer, Integer, Integer], Integer),
    stock(NAME, &[BigInt, BigInt, BigInt], BigInt),
    stock(NAME, &[TimestampTz, TimestampTz, Interval], TimestampTz),
    stock(NAME, &[Timestamp, Timestamp, Interval], Timestamp),
];

pub fn overload(name: &str, given: &[Option<SqlType>]) -> Option<&'static Overload> {
    Overload::best(OVERLOADS.iter(), name, given)
}

/// The series of values of `sql_type` for the arguments of one of the overloads.
pub fn table(sql_type: SqlType, arguments: &[ScalarValue]) -> Result<Arc<dyn TableProvider>> {
    let arrays = arguments.iter().map(|argument| argument.to_array().translate()).collect::<Result<Vec<_>>>()?;
    let values: Vec<_> = ColumnReader::all(&arrays)?.iter().map(|reader| reader.get(0)).collect();
    let (next, last, step) = match values[..] {
        [Value::Int(first), Value::Int(last)] => (Some(first), last, Step::Number(1)),
        [Value::Int(first), Value::Int(last), Value::Int(step)] => (Some(first), last, Step::Number(step)),
        [Value::Int(first), Value::Int(last), Value::Interval(step)] => (Some(first), last, Step::Time(step.into())),
        _ => (None, 0, Step::Number(1)),
    };
    if step.direction() == 0 {
        return Err(SqlState::INVALID_PARAMETER_VALUE.error("step size cannot equal zero"));
    }
    // Only a LIMIT could end such a series.
    if next.is_some_and(|first| sql_type.is_infinite(first) || sql_type.is_infinite(last)) {
        return Err(SqlError::unsupported("a series with an infinite end"));
    }
    let schema = schema([(NAME, sql_type)]);
    let series = Series { schema: Arc::clone(&schema), sql_type, next, last, step };
    let rows = StreamingTable::try_new(schema, vec![Arc::new(series)]).translate()?;
    Ok(Table::describe(Arc::new(rows), vec![sql_type], Vec::new()))
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Number(i64),
    Time(Span),
}

impl Step {
    fn direction(self) -> i128 {
        match self {
            Self::Number(step) => step.signum().into(),
            Self::Time(step) => step.length().signum(),
        }
    }

    fn after(self, value: i64) -> Option<i64> {
        match self {
            Self::Number(step) => value.checked_add(step),
            Self::Time(step) => step.after(value, tricklehouse_types::Zone::UTC).ok(),
        }
    }
}

#[derive(Clone, Debug)]
struct Series {
    schema: SchemaRef,
    sql_type: SqlType,
    next: Option<i64>,
    last: i64,
    step: Step,
}

impl Series {
    fn batch(&mut self, rows: usize) -> Result<Option<RecordBatch>> {
        let mut column = ColumnBuilder::new(self.sql_type, rows);
        let (last, direction) = (i128::from(self.last), self.step.direction());
        for _ in 0..rows {
            let Some(value) = self.next.filter(|value| (last - i128::from(*value)) * direction >= 0) else { break };
            column.push(&Value::Int(value))?;
            self.next = self.step.after(value);
        }
        let batch = RecordBatch::try_new(Arc::clone(&self.schema), vec![column.finish()]).translate()?;
        Ok((batch.num_rows() > 0).then_some(batch))
    }
}

impl PartitionStream for Series {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, context: Arc<TaskContext>) -> SendableRecordBatchStream {
        let (mut series, rows) = (self.clone(), context.session_config().batch_size());
        let batches = std::iter::from_fn(move || series.batch(rows).map_err(raise).transpose());
        Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&self.schema), futures::stream::iter(batches)))
    }
}
