//! A function of one integer or date, as a table of its results over a range.
//!
//! The table is made, or made wider, only once the rows since the last try outnumber its entries. So it never costs
//! more than computing for each row would have.

use std::ops::RangeInclusive;

use arrow::array::ArrayRef;
use parking_lot::Mutex;
use tricklehouse_store::{Codes, Integers, Vector, map};

use super::{ROWS_FOR_EACH_VALUE, narrowed};

const MAX_SPAN: u64 = 1 << 16;

#[derive(Default)]
pub struct Tabulated(Mutex<State>);

#[derive(Default)]
struct State {
    rows_missed: u64,
    /// A result for each value of the range, and one more for NULL.
    table: Option<(RangeInclusive<i64>, Vector)>,
}

impl Tabulated {
    /// `compute` gives the results of some values, unless one fails.
    pub fn look_up(&self, input: &Integers, compute: impl Fn(ArrayRef) -> Option<ArrayRef>) -> Option<Vector> {
        let (range, results) = self.covering(input, compute)?;
        let least = *range.start();
        let mut codes = map(&input.values(), |value| value.abs_diff(least) as u32);
        if let Some(valid) = &input.nulls {
            (!valid.inner()).set_indices().for_each(|row| codes[row] = results.rows() as u32 - 1);
        }
        Some(results.take(&Codes::from(codes)))
    }

    fn covering(
        &self,
        input: &Integers,
        compute: impl Fn(ArrayRef) -> Option<ArrayRef>,
    ) -> Option<(RangeInclusive<i64>, Vector)> {
        let mut state = self.0.lock();
        let known = state.table.as_ref().map_or(input.least..=input.greatest, |(range, _)| range.clone());
        let range = input.least.min(*known.start())..=input.greatest.max(*known.end());
        if state.table.is_some() && range == known {
            return state.table.clone();
        }
        let span = range.end().abs_diff(*range.start());
        state.rows_missed += input.rows() as u64;
        if span >= MAX_SPAN || state.rows_missed < (span + 2) * ROWS_FOR_EACH_VALUE as u64 {
            return None;
        }
        state.rows_missed = 0;
        let (values, valid) = (range.clone().chain([input.least]), (0..=span + 1).map(|at| at <= span));
        let values = Integers::new(input.data_type.clone(), values.collect(), Some(valid.collect()));
        state.table = Some((range, narrowed(compute(values.to_arrow().ok()?)?)));
        state.table.clone()
    }
}
