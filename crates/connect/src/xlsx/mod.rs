//! Excel's workbooks, a row at a time in both directions.
//!
//! - A formula is read as the value that was saved with it, and none is ever written.
//! - A value that a cell would change, such as a 16th digit, is written as text.

mod cells;
mod limits;
mod read;
#[cfg(test)]
mod tests;
mod write;

use std::fmt::Display;

use tricklehouse_types::SqlError;

pub(crate) use read::Reader;
pub(crate) use write::Writer;

use crate::batch::malformed;

#[derive(Clone, Debug)]
pub(crate) struct Options {
    /// A name, or failing that a number from 1.
    pub sheet: Option<String>,
    pub null: Option<String>,
}

fn damaged(cause: impl Display) -> SqlError {
    malformed(format!("the file is not an xlsx workbook, or is damaged: {cause}"))
}
