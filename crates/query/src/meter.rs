//! Bounds what one step of a query makes, where that can be far more than it read: a long text for each row of a batch.
//!
//! A step runs on one thread without a pause, and cannot reach the memory pool. So each of the engine's threads knows
//! the limit, and counts for itself. Other threads compute only a few rows at a time, and have none.

use std::cell::Cell;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion::common::{Result as DataFusionResult, ScalarValue, human_readable_size};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature};
use tricklehouse_types::{Result, SqlState, Value};

use crate::error::raise;

thread_local! {
    static LIMIT_BYTES: Cell<usize> = const { Cell::new(usize::MAX) };
    /// By the window functions of the current step.
    static MADE_BYTES: Cell<usize> = const { Cell::new(0) };
}

pub(crate) fn limit_this_thread(bytes: usize) {
    LIMIT_BYTES.set(bytes);
}

#[inline]
pub(crate) fn check(made_bytes: usize, function: &str) -> Result<()> {
    if made_bytes <= LIMIT_BYTES.get() {
        return Ok(());
    }
    Err(SqlState::OUT_OF_MEMORY
        .error("out of memory")
        .with_detail(format!(
            "The results of {function} for one batch of rows pass {}.",
            human_readable_size(LIMIT_BYTES.get())
        ))
        .with_hint("Start the warehouse with a larger --memory, or compute it for fewer rows."))
}

/// The values that one call of `function` makes, if they fit.
pub(crate) fn collect<'a>(values: impl Iterator<Item = Result<Value<'a>>>, function: &str) -> Result<Vec<Value<'a>>> {
    let mut made_bytes = 0;
    let counted = |value: Result<Value<'a>>| {
        made_bytes += size_of::<Value<'_>>() + value.as_ref().map_or(0, Value::outside_bytes);
        check(made_bytes, function).and(value)
    };
    values.map(counted).collect()
}

/// A window is about to compute some results.
pub(crate) fn begin_step() {
    MADE_BYTES.set(0);
}

/// An aggregate over a window, with its results counted. With `one_frame`, it is computed once for a partition and then
/// repeated for every row.
pub(crate) fn metered(function: Arc<AggregateUDF>, one_frame: bool) -> Arc<AggregateUDF> {
    Arc::new(AggregateUDF::new_from_impl(Metered { function, one_frame }))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Metered {
    function: Arc<AggregateUDF>,
    one_frame: bool,
}

impl Metered {
    fn counting(&self, inner: Box<dyn Accumulator>) -> Box<dyn Accumulator> {
        Box::new(Counting { inner, function: Arc::clone(&self.function), rows: self.one_frame.then_some(0) })
    }
}

impl AggregateUDFImpl for Metered {
    fn name(&self) -> &str {
        self.function.name()
    }

    fn signature(&self) -> &Signature {
        self.function.signature()
    }

    fn coerce_types(&self, given: &[DataType]) -> DataFusionResult<Vec<DataType>> {
        self.function.coerce_types(given)
    }

    fn return_type(&self, given: &[DataType]) -> DataFusionResult<DataType> {
        self.function.return_type(given)
    }

    fn accumulator(&self, call: AccumulatorArgs) -> DataFusionResult<Box<dyn Accumulator>> {
        self.function.accumulator(call).map(|inner| self.counting(inner))
    }

    fn create_sliding_accumulator(&self, call: AccumulatorArgs) -> DataFusionResult<Box<dyn Accumulator>> {
        self.function.create_sliding_accumulator(call).map(|inner| self.counting(inner))
    }
}

#[derive(Debug)]
struct Counting {
    inner: Box<dyn Accumulator>,
    function: Arc<AggregateUDF>,
    /// How many it has seen, if its one result is repeated for each.
    rows: Option<usize>,
}

impl Accumulator for Counting {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> DataFusionResult<()> {
        self.rows = self.rows.map(|rows| rows + columns[0].len());
        self.inner.update_batch(columns)
    }

    fn retract_batch(&mut self, columns: &[ArrayRef]) -> DataFusionResult<()> {
        self.inner.retract_batch(columns)
    }

    fn supports_retract_batch(&self) -> bool {
        self.inner.supports_retract_batch()
    }

    fn evaluate(&mut self) -> DataFusionResult<ScalarValue> {
        let result = self.inner.evaluate()?;
        let copies = match (&result, self.rows) {
            // Views of one text share it.
            (ScalarValue::Utf8View(_) | ScalarValue::BinaryView(_), Some(_)) => 1,
            (_, Some(rows)) => rows,
            // The results are gathered, and then copied into a column.
            (_, None) => 2,
        };
        let bytes = match &result {
            // A list's buffers may have room to spare, which is not copied.
            ScalarValue::List(list) => tricklehouse_store::decoded_bytes(list.values()),
            other => other.size() - size_of::<ScalarValue>(),
        };
        MADE_BYTES.set(MADE_BYTES.get().saturating_add(bytes.saturating_mul(copies)));
        check(MADE_BYTES.get(), self.function.name()).map(|()| result).map_err(raise)
    }

    fn state(&mut self) -> DataFusionResult<Vec<ScalarValue>> {
        self.inner.state()
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> DataFusionResult<()> {
        self.inner.merge_batch(states)
    }

    fn size(&self) -> usize {
        self.inner.size()
    }
}
