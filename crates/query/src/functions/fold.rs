//! Folds the floats of each group into one, for a sum, a least or a greatest value.
//!
//! - A partial result is a value like any other, so merging is folding.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, BooleanArray, PrimitiveArray};
use arrow::buffer::NullBuffer;
use datafusion::common::Result;
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};
use datafusion::physical_expr::NullState;
use tricklehouse_types::SqlType;

use super::decimal::out_of_range;
use crate::error::raise;

/// `step` must leave a value as it is when it folds it into `start`. It gives `None` for an overflow.
pub fn groups<T: ArrowPrimitiveType + Send>(
    start: T::Native,
    step: impl Fn(T::Native, T::Native) -> Option<T::Native> + Send + Sync + 'static,
) -> Box<dyn GroupsAccumulator> {
    Box::new(Folds::<T, _> { start, step, results: Vec::new(), seen: NullState::new() })
}

struct Folds<T: ArrowPrimitiveType, Step> {
    start: T::Native,
    step: Step,
    results: Vec<T::Native>,
    seen: NullState,
}

impl<T, Step> GroupsAccumulator for Folds<T, Step>
where
    T: ArrowPrimitiveType + Send,
    Step: Fn(T::Native, T::Native) -> Option<T::Native> + Send + Sync + 'static,
{
    fn update_batch(
        &mut self,
        columns: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.results.resize(group_count, self.start);
        let (results, step, mut overflowed) = (self.results.as_mut_slice(), &mut self.step, false);
        self.seen.accumulate(groups, columns[0].as_primitive::<T>(), filter, group_count, |group, value| {
            match step(results[group], value) {
                Some(result) => results[group] = result,
                None => overflowed = true,
            }
        });
        if overflowed { Err(raise(out_of_range(SqlType::Double))) } else { Ok(()) }
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], group_count: usize) -> Result<()> {
        self.update_batch(states, groups, None, group_count)
    }

    fn convert_to_state(&self, columns: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let column = columns[0].as_primitive::<T>();
        let kept = filter.and_then(|filter| NullBuffer::union(Some(&filter.values().clone().into()), filter.nulls()));
        let nulls = NullBuffer::union(column.nulls(), kept.as_ref());
        Ok(vec![Arc::new(PrimitiveArray::<T>::new(column.values().clone(), nulls))])
    }

    fn state(&mut self, groups: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.evaluate(groups)?])
    }

    fn evaluate(&mut self, groups: EmitTo) -> Result<ArrayRef> {
        let results = groups.take_needed(&mut self.results);
        Ok(Arc::new(PrimitiveArray::<T>::new(results.into(), self.seen.build(groups))))
    }

    fn size(&self) -> usize {
        self.results.capacity() * size_of::<T::Native>() + self.seen.size()
    }
}
