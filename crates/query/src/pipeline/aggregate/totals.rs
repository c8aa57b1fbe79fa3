//! Counts and exact sums of all groups.
//!
//! Totals are kept in 64 bits for as long as the bounds of what was added prove that none can have overflowed, and
//! then in 128. A sum of no values is NULL.

use std::sync::Arc;

use arrow::array::{AsArray, Decimal128Array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Decimal128Type};
use tricklehouse_store::{Integers, Vector, each_width, vectorized};
use tricklehouse_types::{Result, SqlType};

use crate::batch::positions;
use crate::functions::decimal::{Shape, out_of_range, ten_to};

pub struct Totals {
    /// `None` for counts.
    sum: Option<SqlType>,
    /// A group's total is its entry here plus its entry, if any, in `carried`.
    recent: Vec<i64>,
    /// No entry of `recent` is further from zero.
    reach: u128,
    carried: Vec<i128>,
    /// Whether each group has had a value. `None` while all have.
    seen: Option<Vec<bool>>,
}

impl Totals {
    pub fn counts() -> Self {
        Self { sum: None, recent: Vec::new(), reach: 0, carried: Vec::new(), seen: None }
    }

    pub fn sums(result: SqlType) -> Self {
        Self { sum: Some(result), ..Self::counts() }
    }

    pub fn bytes(&self) -> usize {
        8 * self.recent.capacity() + 16 * self.carried.capacity() + self.seen.as_ref().map_or(0, Vec::capacity)
    }

    /// `is_whole` says that every group that is new has a row here.
    pub fn update(&mut self, values: Option<&Vector>, groups: &[u32], count: usize, is_whole: bool) -> Result<()> {
        if let Some(values) = values.filter(|_| self.sum.is_some()) {
            return self.add(values, groups, count, is_whole);
        }
        let valid =
            values.map(Vector::validity).transpose()?.flatten().map(|valid| positions(valid.inner()).look_up(groups));
        let groups = valid.as_deref().unwrap_or(groups);
        self.recent.resize(count, 0);
        self.reach += groups.len() as u128;
        scatter(&mut self.recent, groups, groups, |_| 1);
        Ok(())
    }

    pub fn add(&mut self, values: &Vector, groups: &[u32], count: usize, is_whole: bool) -> Result<()> {
        if let Some(valid) = values.validity()? {
            let valid = positions(valid.inner());
            return self.add(&values.take(&valid).detached()?, &valid.look_up(groups), count, false);
        }
        self.grow(count, is_whole);
        if let Some(seen) = &mut self.seen {
            groups.iter().for_each(|group| seen[*group as usize] = true);
        }
        let reach = |values: &Integers| u128::from(values.least.unsigned_abs().max(values.greatest.unsigned_abs()));
        let bounded = values.to_integers()?.map(|values| (reach(&values) * groups.len() as u128, values));
        let Some((reach, values)) = bounded.filter(|(reach, _)| *reach <= i64::MAX as u128) else {
            return self.add_wide(values, groups);
        };
        if self.reach + reach > i64::MAX as u128 {
            // Carrying costs a step for each group, so with many groups it may be dearer than adding wide.
            if groups.len() < count {
                return self.add_wide(&Vector::Integers(values), groups);
            }
            self.carry()?;
        }
        self.reach += reach;
        let base = values.base;
        each_width!(&values.codes, codes => scatter(&mut self.recent, groups, codes, move |code| base.wrapping_add(code.into())));
        Ok(())
    }

    fn grow(&mut self, count: usize, is_whole: bool) {
        if !is_whole && self.sum.is_some() {
            self.seen.get_or_insert_with(|| vec![true; self.recent.len()]);
        }
        self.seen.iter_mut().for_each(|seen| seen.resize(count, false));
        self.recent.resize(count, 0);
    }

    fn add_wide(&mut self, values: &Vector, groups: &[u32]) -> Result<()> {
        self.carried.resize(self.recent.len(), 0);
        let values = match values {
            Vector::Integers(values) => values.values().iter().map(|value| i128::from(*value)).collect(),
            _ => values.to_arrow()?.as_primitive::<Decimal128Type>().values().clone(),
        };
        let mut overflowed = false;
        for (group, value) in groups.iter().zip(&values) {
            let (total, overflow) = self.carried[*group as usize].overflowing_add(*value);
            (self.carried[*group as usize], overflowed) = (total, overflowed | overflow);
        }
        self.check(overflowed)
    }

    fn carry(&mut self) -> Result<()> {
        self.carried.resize(self.recent.len(), 0);
        let mut overflowed = false;
        for (carried, recent) in self.carried.iter_mut().zip(&mut self.recent) {
            let (total, overflow) = carried.overflowing_add(std::mem::take(recent).into());
            (*carried, overflowed) = (total, overflowed | overflow);
        }
        self.reach = 0;
        self.check(overflowed)
    }

    fn check(&self, overflowed: bool) -> Result<()> {
        if overflowed { Err(out_of_range(self.sum.unwrap_or(SqlType::BigInt))) } else { Ok(()) }
    }

    /// The totals so far, which need not fit their type.
    pub fn into_partial(mut self, count: usize) -> Result<Vector> {
        if self.recent.len() < count {
            self.grow(count, false);
        }
        let (data_type, nulls) =
            (self.sum.map_or(DataType::Int64, SqlType::arrow), self.seen.take().map(NullBuffer::from));
        if self.carried.is_empty() {
            return Ok(Vector::Integers(Integers::new(data_type, self.recent.into(), nulls)));
        }
        self.carry()?;
        let totals = Decimal128Array::new(self.carried.into(), nulls);
        Ok(match self.sum {
            Some(_) => Vector::Arrow(Arc::new(totals.with_data_type(data_type))),
            None => Vector::Integers(Integers::new(
                data_type,
                totals.values().iter().map(|count| *count as i64).collect(),
                None,
            )),
        })
    }

    pub fn finish(self, count: usize) -> Result<Vector> {
        let sum = self.sum;
        let totals = self.into_partial(count)?;
        let Some((sum, shape)) = sum.zip(sum.and_then(Shape::of)) else { return Ok(totals) };
        let largest = match &totals {
            Vector::Integers(totals) => totals.least.unsigned_abs().max(totals.greatest.unsigned_abs()).into(),
            _ => totals
                .to_arrow()?
                .as_primitive::<Decimal128Type>()
                .values()
                .iter()
                .fold(0, |most, total| total.unsigned_abs().max(most)),
        };
        if largest < ten_to(shape.digits()).as_i128() as u128 { Ok(totals) } else { Err(out_of_range(sum)) }
    }
}

/// Adds the `value` of each of `codes` to its group's total. The caller has shown that none overflows.
fn scatter<T: Copy>(totals: &mut [i64], groups: &[u32], codes: &[T], value: impl Fn(T) -> i64) {
    match totals.len() {
        1 => few::<T, 1>(totals, groups, codes, value),
        2..=4 => few::<T, 4>(totals, groups, codes, value),
        5..=8 => few::<T, 8>(totals, groups, codes, value),
        _ => groups.iter().zip(codes).for_each(|(group, code)| totals[*group as usize] += value(*code)),
    }
}

/// With few groups, each addition to memory would wait for the last. So each row is offered to every total in turn.
fn few<T: Copy, const GROUPS: usize>(totals: &mut [i64], groups: &[u32], codes: &[T], value: impl Fn(T) -> i64) {
    let sums = vectorized(
        #[inline(always)]
        || {
            let mut sums = [0_i64; GROUPS];
            for (group, code) in groups.iter().zip(codes) {
                let value = value(*code);
                for (sum, own) in sums.iter_mut().zip(0..GROUPS as u32) {
                    *sum += if GROUPS == 1 || *group == own { value } else { 0 };
                }
            }
            sums
        },
    );
    totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
}
