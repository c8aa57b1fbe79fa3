//! The aggregates that need all of a group's doubles at once.
//!
//! - The state is the values that are not NULL, in any order.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array};
use arrow::datatypes::{DataType, Field, FieldRef, Float64Type};
use datafusion::common::utils::SingleRowListArrayBuilder;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature, Volatility};

use super::float::one_nan;
use super::float_sum::added;

/// `fraction` is between 0 and 1.
pub fn percentile(fraction: f64, descending: bool) -> Arc<AggregateUDF> {
    let name = format!("percentile_cont_{fraction}{}", if descending { "_desc" } else { "" });
    function(name, Summary::Percentile { fraction_bits: fraction.to_bits(), descending })
}

pub fn distinct_sum() -> Arc<AggregateUDF> {
    function("distinct_sum".to_owned(), Summary::DistinctSum)
}

fn function(name: String, summary: Summary) -> Arc<AggregateUDF> {
    let signature = Signature::any(1, Volatility::Immutable);
    Arc::new(AggregateUDF::new_from_impl(Gathered { name, summary, signature }))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Summary {
    Percentile { fraction_bits: u64, descending: bool },
    DistinctSum,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Gathered {
    /// DataFusion tells calls apart by their names, so this spells out the summary.
    name: String,
    summary: Summary,
    signature: Signature,
}

impl AggregateUDFImpl for Gathered {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Float64)
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let values = DataType::new_list(DataType::Float64, true);
        Ok(vec![Arc::new(Field::new(format!("{}[values]", call.name), values, true))])
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Values { summary: self.summary, values: Vec::new() }))
    }
}

#[derive(Debug)]
struct Values {
    summary: Summary,
    values: Vec<f64>,
}

impl Values {
    fn drop_duplicates(&mut self) {
        self.values.sort_unstable_by(f64::total_cmp);
        self.values.dedup();
    }

    fn percentile(&mut self, fraction: f64, descending: bool) -> Option<f64> {
        let order = |left: &f64, right: &f64| if descending { right.total_cmp(left) } else { left.total_cmp(right) };
        let place = fraction * self.values.len().checked_sub(1)? as f64;
        let (_, &mut before, later) = self.values.select_nth_unstable_by(place as usize, order);
        if place.fract() == 0.0 {
            return Some(before);
        }
        let after = later.iter().copied().min_by(order)?;
        Some(one_nan(before + place.fract() * (after - before)))
    }
}

impl Accumulator for Values {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let room = self.values.capacity();
        self.values.extend(columns[0].as_primitive::<Float64Type>().iter().flatten().map(one_nan));
        // Only when the list has grown, so that a value is sorted a few times at most.
        if self.summary == Summary::DistinctSum && self.values.capacity() > room {
            self.drop_duplicates();
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        states[0].as_list::<i32>().iter().flatten().try_for_each(|values| self.update_batch(&[values]))
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let values = Arc::new(Float64Array::from(self.values.clone()));
        Ok(vec![SingleRowListArrayBuilder::new(values).build_list_scalar()])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(ScalarValue::Float64(match self.summary {
            Summary::Percentile { fraction_bits, descending } => {
                self.percentile(f64::from_bits(fraction_bits), descending)
            }
            Summary::DistinctSum => {
                self.drop_duplicates();
                added(None, self.values.iter().copied())?
            }
        }))
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.values.capacity() * size_of::<f64>()
    }
}
