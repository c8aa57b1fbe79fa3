//! One call of an aggregate function, and its running state for all groups.
//!
//! Counts and exact sums read vectors as they are. Any other function is run by its own accumulator, on Arrow.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, NullArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;
use datafusion::logical_expr::{Accumulator, EmitTo, GroupsAccumulator};
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use datafusion::physical_expr::expressions::CaseExpr;
use tricklehouse_store::Vector;
use tricklehouse_types::Result;

use super::totals::Totals;
use crate::batch::{Batch, Slot, positions, truths};
use crate::error::Translate;
use crate::functions::sum;
use crate::term::{Expression, Term, integer_constant};

/// Their results depend on the order of rows, which a pipeline does not keep.
const ORDERED: [&str; 5] = ["array_agg", "string_agg", "first_value", "last_value", "nth_value"];

pub struct Call {
    pub slot: Slot,
    function: Arc<AggregateFunctionExpr>,
    /// None for a count of all rows.
    arguments: Vec<Term>,
    /// The arguments are computed only for the rows that pass it.
    filter: Option<Term>,
}

pub enum State {
    Totals(Totals),
    Groups(Box<dyn GroupsAccumulator>),
    /// Of an aggregate without keys.
    Whole(Box<dyn Accumulator>),
}

fn is_count(function: &AggregateFunctionExpr) -> bool {
    function.fun().name() == "count" && !function.is_distinct() && function.expressions().len() == 1
}

/// `argument` without the `CASE` by which the analyzer keeps it from rows that `filter` drops.
fn unguarded(argument: Expression, filter: Option<&Expression>) -> Expression {
    let case = argument.downcast_ref::<CaseExpr>().filter(|case| case.expr().is_none());
    match case.and_then(|case| case.when_then_expr().first()) {
        Some((guard, value)) if filter == Some(guard) => Arc::clone(value),
        _ => argument,
    }
}

impl Call {
    pub fn can_make(function: &AggregateFunctionExpr, is_grouped: bool) -> bool {
        function.order_bys().is_empty()
            && !ORDERED.contains(&function.fun().name())
            && (!is_grouped || function.groups_accumulator_supported())
    }

    pub fn new(
        slot: Slot,
        function: &Arc<AggregateFunctionExpr>,
        filter: Option<&Expression>,
        term: impl Fn(&Expression) -> Result<Term>,
    ) -> Result<Self> {
        let mut arguments: Vec<_> = function.expressions().into_iter().map(|each| unguarded(each, filter)).collect();
        arguments.retain(|argument| !is_count(function) || integer_constant(argument).is_none());
        let (arguments, filter) = (arguments.iter().map(&term).collect::<Result<_>>()?, filter.map(&term).transpose()?);
        Ok(Self { slot, function: Arc::clone(function), arguments, filter })
    }

    /// The columns that it reads.
    pub fn slots(&self) -> Vec<Slot> {
        self.arguments.iter().chain(&self.filter).flat_map(Term::slots).collect()
    }

    pub fn start(&self, is_grouped: bool) -> Result<State> {
        let function = self.function.as_ref();
        let is_narrow = matches!(function.field().data_type(), DataType::Decimal128(..)) && !function.is_distinct();
        Ok(match sum::result_of(function.fun()).filter(|_| is_narrow) {
            Some(result) => State::Totals(Totals::sums(result)),
            None if is_count(function) => State::Totals(Totals::counts()),
            None if is_grouped => State::Groups(function.create_groups_accumulator().translate()?),
            None => State::Whole(function.create_accumulator().translate()?),
        })
    }

    /// `groups` has the group of each of `rows`, and there are `count` groups by now.
    pub fn update(&self, state: &mut State, rows: &Batch, groups: &[u32], count: usize) -> Result<()> {
        let passed = self.filter.as_ref().map(|filter| truths(&filter.evaluate(rows)?).map(|bits| positions(&bits)));
        let subset = passed.transpose()?.map(|passed| (rows.take(&self.slots(), &passed), passed.look_up(groups)));
        let (rows, groups) = subset.as_ref().map_or((rows, groups), |(rows, groups)| (rows, groups));
        let arguments = self.arguments.iter().map(|argument| argument.evaluate(rows)).collect::<Result<Vec<_>>>()?;
        match state {
            State::Totals(totals) => totals.update(arguments.first(), groups, count, self.filter.is_none()),
            State::Groups(state) => {
                // Given no filter, an accumulator takes it that every new group has a value here.
                let all = self.filter.as_ref().map(|_| BooleanArray::from(BooleanBuffer::new_set(rows.rows)));
                state.update_batch(&arrays(&arguments)?, &indices(groups), all.as_ref(), count).translate()
            }
            State::Whole(state) => state.update_batch(&arrays(&self.without_repeats(arguments))?).translate(),
        }
    }

    /// Each entry of a dictionary just once, for a function that repeats cannot change.
    fn without_repeats(&self, arguments: Vec<Vector>) -> Vec<Vector> {
        let ignores_repeats = self.function.is_distinct() || matches!(self.function.fun().name(), "min" | "max");
        match &arguments[..] {
            [Vector::Coded { dictionary, codes }] if ignores_repeats && dictionary.len() < codes.rows() => {
                let mut used = vec![false; dictionary.len()];
                codes.for_each(|entry| used[entry] = true);
                vec![Vector::Arrow(Arc::clone(dictionary)).take(&positions(&used.into()))]
            }
            _ => arguments,
        }
    }
}

impl State {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Totals(totals) => totals.bytes(),
            Self::Groups(state) => state.size(),
            Self::Whole(state) => state.size(),
        }
    }

    /// Columns with a row for each of its `count` groups, for another state to merge.
    pub fn into_partial(self, count: usize) -> Result<Vec<Vector>> {
        let arrays = match self {
            Self::Totals(totals) => return Ok(vec![totals.into_partial(count)?]),
            Self::Groups(_) if count == 0 => Vec::new(),
            Self::Groups(mut state) => state.state(EmitTo::All).translate()?,
            Self::Whole(mut state) => {
                state.state().and_then(|values| values.iter().map(|value| value.to_array()).collect()).translate()?
            }
        };
        Ok(arrays.into_iter().map(Vector::Arrow).collect())
    }

    pub fn merge(&mut self, partial: &[Vector], groups: &[u32], count: usize) -> Result<()> {
        match self {
            Self::Totals(totals) => totals.add(&partial[0], groups, count, true),
            Self::Groups(state) => state.merge_batch(&arrays(partial)?, &indices(groups), count).translate(),
            Self::Whole(state) => state.merge_batch(&arrays(partial)?).translate(),
        }
    }

    pub fn finish(self, count: usize) -> Result<Vector> {
        match self {
            Self::Totals(totals) => totals.finish(count),
            Self::Groups(_) if count == 0 => Ok(Vector::Arrow(Arc::new(NullArray::new(0)))),
            Self::Groups(mut state) => state.evaluate(EmitTo::All).map(Vector::Arrow).translate(),
            Self::Whole(mut state) => {
                state.evaluate().and_then(|value| value.to_array()).map(Vector::Arrow).translate()
            }
        }
    }
}

fn arrays(vectors: &[Vector]) -> Result<Vec<ArrayRef>> {
    vectors.iter().map(|vector| Ok(vector.to_arrow()?)).collect()
}

fn indices(groups: &[u32]) -> Vec<usize> {
    groups.iter().map(|group| *group as usize).collect()
}
