//! Carries errors across DataFusion, in both directions.
//!
//! - A [`SqlError`] raised inside a plan comes out unchanged, however DataFusion wrapped it.
//! - The analyzer has already refused every wrong statement, so a plan that DataFusion cannot build is
//!   a missing feature and not the user's mistake.

use std::any::Any;
use std::error::Error;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use tricklehouse_types::{Result, SqlError, SqlState};

/// Wraps our error for the journey through DataFusion.
pub(crate) fn raise(error: SqlError) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

/// Gives a result of DataFusion's or Arrow's our error.
pub(crate) trait Translate<T> {
    fn translate(self) -> Result<T>;
}

impl<T, E: Into<DataFusionError>> Translate<T> for std::result::Result<T, E> {
    fn translate(self) -> Result<T> {
        self.map_err(|error| translate(&error.into()))
    }
}

/// Runs `work`, and reports its panic as an error.
pub(crate) fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(panicked(&*panic)))
}

pub(crate) fn panicked(panic: &(dyn Any + Send)) -> SqlError {
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    SqlError::internal(format!("the query failed: {}", message.unwrap_or("no reason was given")))
}

fn translate(error: &(dyn Error + 'static)) -> SqlError {
    if let Some(error) = error.downcast_ref::<SqlError>() {
        return error.clone();
    }
    let known = if let Some(error) = error.downcast_ref() {
        from_datafusion(error)
    } else if let Some(error) = error.downcast_ref() {
        from_arrow(error)
    } else {
        error.downcast_ref().map(from_io)
    };
    known.or_else(|| error.source().map(translate)).unwrap_or_else(|| match error.to_string() {
        message if message.starts_with("regex parse error") => from_message(&message),
        message => SqlError::internal(message),
    })
}

fn from_datafusion(error: &DataFusionError) -> Option<SqlError> {
    Some(match error {
        DataFusionError::Shared(inner) => translate(inner.as_ref()),
        DataFusionError::ResourcesExhausted(message) => SqlState::OUT_OF_MEMORY
            .error("out of memory")
            .with_detail(first_line(message))
            .with_hint("Start the warehouse with a larger --memory, or filter the query's inputs."),
        DataFusionError::Plan(message) | DataFusionError::NotImplemented(message) => unplannable(message),
        DataFusionError::Execution(message) => from_message(message),
        DataFusionError::Internal(message) => SqlError::internal(first_line(message)),
        _ => return None,
    })
}

fn from_arrow(error: &ArrowError) -> Option<SqlError> {
    Some(match error {
        ArrowError::DivideByZero => division_by_zero(),
        ArrowError::ArithmeticOverflow(message) => {
            SqlState::NUMERIC_VALUE_OUT_OF_RANGE.error("value out of range").with_detail(message)
        }
        ArrowError::CastError(message) | ArrowError::ParseError(message) => {
            SqlState::INVALID_TEXT_REPRESENTATION.error(first_line(message))
        }
        ArrowError::ComputeError(message) | ArrowError::InvalidArgumentError(message) => from_message(message),
        ArrowError::NotYetImplemented(message) => unplannable(message),
        ArrowError::MemoryError(message) => SqlState::OUT_OF_MEMORY.error("out of memory").with_detail(message),
        _ => return None,
    })
}

fn from_io(error: &io::Error) -> SqlError {
    let full = matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded);
    let state = if full { SqlState::DISK_FULL } else { SqlState::IO_ERROR };
    state.error(format!("could not use a query's temporary file: {error}"))
}

fn unplannable(message: &str) -> SqlError {
    let lower = message.to_lowercase();
    if ["subquery", "correlated", "outerreference", "outer_ref", "exists("].iter().any(|word| lower.contains(word)) {
        return unsupported_correlation();
    }
    SqlError::unsupported("a query of this shape").with_detail(first_line(message))
}

/// The libraries' functions report a bad value in words alone.
fn from_message(message: &str) -> SqlError {
    let lower = message.to_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| lower.contains(word));
    if says(&["scalar subquery returned more than one row"]) {
        too_many_rows()
    } else if says(&["regular expression", "regex parse error"]) {
        let cause = message.rsplit_once("error: ").map_or(message, |(_, cause)| cause);
        SqlState::INVALID_REGULAR_EXPRESSION.error(format!("invalid regular expression: {}", first_line(cause)))
    } else if says(&["negative substring length", "negative count"]) {
        SqlState::SUBSTRING_ERROR.error("negative substring length not allowed")
    } else if says(&["overflow", "out of range"]) {
        SqlState::NUMERIC_VALUE_OUT_OF_RANGE.error(first_line(message))
    } else {
        SqlState::INVALID_PARAMETER_VALUE.error(first_line(message))
    }
}

/// What follows the first line is a backtrace, or advice for DataFusion's own users.
fn first_line(message: &str) -> &str {
    message.lines().next().unwrap_or_default().trim()
}

#[cold]
pub(crate) fn division_by_zero() -> SqlError {
    SqlState::DIVISION_BY_ZERO.error("division by zero")
}

pub(crate) fn too_many_rows() -> SqlError {
    SqlState::CARDINALITY_VIOLATION.error("more than one row returned by a subquery used as an expression")
}

pub(crate) fn unsupported_correlation() -> SqlError {
    SqlError::unsupported("a correlated subquery of this shape").with_hint("Write it as a join.")
}
