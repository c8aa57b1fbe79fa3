//! An aggregate of doubles over a window. Subtracting a row that leaves the frame would not undo its
//! rounding, its infinity or its NaN, so a frame that slides is computed anew, as in PostgreSQL.
//!
//! - A result depends only on the rows that are in the frame.
//! - Rows leave in the order in which they came.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array};
use arrow::datatypes::{DataType, FieldRef, Float64Type, Schema};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature};
use datafusion::physical_expr::PhysicalExpr;

/// `function` takes only doubles, and skips a row that has a NULL.
pub fn recomputed(function: Arc<AggregateUDF>) -> Arc<AggregateUDF> {
    Arc::new(AggregateUDF::new_from_impl(Recomputed(function)))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Recomputed(Arc<AggregateUDF>);

impl AggregateUDFImpl for Recomputed {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        self.0.return_type(given)
    }

    fn default_value(&self, of: &DataType) -> Result<ScalarValue> {
        self.0.default_value(of)
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        self.0.accumulator(call)
    }

    fn create_sliding_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Frame {
            function: Arc::clone(&self.0),
            result: call.return_field,
            schema: call.schema.clone(),
            arguments: call.exprs.to_vec(),
            fields: call.expr_fields.to_vec(),
            columns: vec![VecDeque::new(); call.exprs.len()],
            known: None,
        }))
    }
}

#[derive(Debug)]
struct Frame {
    function: Arc<AggregateUDF>,
    result: FieldRef,
    schema: Schema,
    arguments: Vec<Arc<dyn PhysicalExpr>>,
    fields: Vec<FieldRef>,
    /// The frame's rows that have no NULL.
    columns: Vec<VecDeque<f64>>,
    /// The result, until the frame moves. Peers share one frame.
    known: Option<ScalarValue>,
}

fn whole_rows(columns: &[ArrayRef]) -> impl Iterator<Item = usize> {
    (0..columns[0].len()).filter(|row| columns.iter().all(|column| column.is_valid(*row)))
}

impl Accumulator for Frame {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        self.known = None;
        for (kept, column) in self.columns.iter_mut().zip(columns) {
            let column = column.as_primitive::<Float64Type>();
            kept.extend(whole_rows(columns).map(|row| column.value(row)));
        }
        Ok(())
    }

    fn retract_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        self.known = None;
        let leaving = whole_rows(columns).count();
        for kept in &mut self.columns {
            kept.drain(..leaving.min(kept.len()));
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        if let Some(known) = &self.known {
            return Ok(known.clone());
        }
        let mut fresh = self.function.accumulator(AccumulatorArgs {
            return_field: Arc::clone(&self.result),
            schema: &self.schema,
            ignore_nulls: false,
            order_bys: &[],
            is_reversed: false,
            name: self.function.name(),
            is_distinct: false,
            exprs: &self.arguments,
            expr_fields: &self.fields,
        })?;
        let column = |kept: &VecDeque<f64>| Arc::new(Float64Array::from(Vec::from(kept.clone()))) as ArrayRef;
        fresh.update_batch(&self.columns.iter().map(column).collect::<Vec<_>>())?;
        Ok(self.known.insert(fresh.evaluate()?).clone())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        datafusion::common::internal_err!("a window's frame has no partial state")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        self.state().map(drop)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.columns.iter().map(|kept| kept.capacity() * size_of::<f64>()).sum::<usize>()
    }
}
