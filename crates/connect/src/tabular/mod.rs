//! What text, CSV, JSON Lines and worksheets have in common: rows of cells that are spelled, and not typed.
//!
//! ```text
//! a format's records ─► table ─► read ─► columns
//!                         │        └─ column ─ survey     how each column spells its numbers or dates
//!                       layout ─ titles                   which row has the headings, and which cell is whose
//! ```
//!
//! - A stream is taken at its options' word. All that is inferred, is inferred of files.
//! - A column of one file has one spelling. A value in another is a bad value.

mod column;
mod dates;
mod infer;
#[cfg(test)]
mod infer_tests;
mod layout;
mod numbers;
mod read;
mod record;
#[cfg(test)]
mod spelling_tests;
mod survey;
mod table;
mod titles;

pub(crate) use dates::refuse_ambiguous;
pub(crate) use infer::{Inference, Styles};
pub(crate) use layout::Columns;
pub(crate) use read::read;
pub(crate) use record::{Kind, MAX_CELLS, Record, head};
pub(crate) use survey::{Reopen, Style};
pub(crate) use table::{Source, Table};
