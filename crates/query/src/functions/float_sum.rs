//! The sum of doubles. An average is this sum over a count.
//!
//! - Finite numbers whose total is not finite are an error.
//! - Nothing is ever taken back out of a total; [`super::frame`] serves a frame that slides.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float64Type};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, GroupsAccumulator, Signature, Volatility};
use tricklehouse_types::SqlType;

use super::decimal::out_of_range;
use super::float::one_nan;
use super::fold;
use crate::error::raise;

/// Adding to this changes no number, not even the other zero.
const NOTHING: f64 = -0.0;

/// Fewer rows are added in their order, which gives PostgreSQL's last digit.
const VECTOR_ROWS: usize = 512;

/// It does not take `DISTINCT`, which needs the values [`super::gathered`].
pub fn function() -> Arc<AggregateUDF> {
    Arc::new(AggregateUDF::new_from_impl(FloatSum(Signature::any(1, Volatility::Immutable))))
}

/// `total`, if there is one yet, with `values` added in their order.
pub fn added(total: Option<f64>, mut values: impl Iterator<Item = f64>) -> Result<Option<f64>> {
    let total = values.try_fold(total, |total, value| add(total.unwrap_or(NOTHING), value).map(Some));
    total.ok_or_else(|| raise(out_of_range(SqlType::Double)))
}

#[inline(always)]
fn add(total: f64, value: f64) -> Option<f64> {
    let sum = total + value;
    if sum.is_finite() { Some(sum) } else { beyond_finite(total, value) }
}

#[cold]
fn beyond_finite(total: f64, value: f64) -> Option<f64> {
    (!total.is_finite() || !value.is_finite()).then(|| one_nan(total + value))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct FloatSum(Signature);

impl AggregateUDFImpl for FloatSum {
    fn name(&self) -> &str {
        "sum"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Float64)
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Total(None)))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(fold::groups::<Float64Type>(NOTHING, add))
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }
}

#[derive(Debug)]
struct Total(Option<f64>);

impl Accumulator for Total {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let column = columns[0].as_primitive::<Float64Type>();
        let quick = if column.len() < VECTOR_ROWS { None } else { arrow::compute::sum(column) };
        self.0 = match quick.filter(|sum| sum.is_finite()) {
            Some(sum) => added(self.0, [sum].into_iter())?,
            None => added(self.0, column.iter().flatten())?,
        };
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.update_batch(states)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(ScalarValue::Float64(self.0))
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}
