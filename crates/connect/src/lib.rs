//! Outside systems and files become changes, and back. [`source`] is what every source has in common, and the rest of
//! this page is the formats of `COPY`.
//!
//! - A stream is read exactly as PostgreSQL reads it. A file is also allowed the habits of spreadsheets,
//!   and is refused, with the cause, wherever reading it would take a guess.
//! - Every column that leaves here has its field's Arrow type and respects its modifiers.
//! - Memory is bounded by a batch and a line, whatever the size of the input.

mod batch;
mod binary;
mod columnar;
mod delimited;
mod encode;
mod file;
#[cfg(test)]
mod fixture;
mod headings;
mod input;
#[cfg(test)]
mod input_tests;
mod json;
mod options;
pub mod postgres;
pub mod source;
mod tabular;
mod xlsx;

use std::io::Read;
use std::path::PathBuf;

use arrow::array::ArrayRef;
use tricklehouse_types::{Result, SqlError, SqlType};

pub use columnar::ArrowEncoder;
pub use encode::RowEncoder;
pub use file::FileWriter;
pub use input::{Described, Files, Watcher};
pub use json::{JsonSpelling, array_literal};
pub use options::{CopyOptions, Direction, OptionValue};

use options::Format;
use tabular::{Columns, Source, Table};

/// The most that a file is found to have, as in a table of PostgreSQL's.
const MAX_COLUMNS: usize = 1600;

/// A column that is copied.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: String,
    pub sql_type: SqlType,
}

/// The columns that rows are read as.
#[derive(Clone, Debug)]
pub struct Target {
    /// Begins the context of an error, as in `COPY sales`.
    pub label: String,
    pub fields: Vec<Field>,
    /// The positions of the fields that cannot be NULL. They give that error a place; the caller still checks.
    pub required: Vec<usize>,
}

/// Some rows, as a column for each field, and the bad rows that were among them. It has at least one of either.
#[derive(Debug)]
pub struct Parsed {
    pub columns: Vec<ArrayRef>,
    pub rejects: Vec<Reject>,
}

impl Parsed {
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |column| column.len())
    }
}

/// A row that was left out under `ON_ERROR reject`.
#[derive(Debug)]
pub struct Reject {
    pub path: Option<PathBuf>,
    /// Such as `line 3`.
    pub place: String,
    pub column: Option<String>,
    /// As its file has it, or the start of a long one.
    pub row: String,
    pub error: SqlError,
}

/// `next` blocks on its input, and ends after an error.
pub type Batches = Box<dyn Iterator<Item = Result<Parsed>> + Send>;

/// Reads the data of `COPY table FROM STDIN`, to the end of `input`.
///
/// An [`std::io::Error`] that wraps a [`SqlError`] comes out as that error.
pub fn read_stream(input: Box<dyn Read + Send>, target: Target, options: &CopyOptions) -> Result<Batches> {
    let origin = batch::Origin { label: target.label.clone(), path: None };
    let source = match &options.format {
        Format::Arrow => return columnar::ipc::read(input, origin, target.fields),
        Format::Binary => return binary::read(input, origin, target.fields),
        Format::Delimited(dialect) => {
            let text = input::decoded(input, dialect.encoding, false);
            Source::Delimited(Box::new(delimited::Reader::new(text, dialect.clone(), delimited::Opening::Anywhere)))
        }
        Format::Json(encoding) => {
            Source::Json(Box::new(json::Reader::new(input::decoded(input, *encoding, true), Some(&target.fields))))
        }
        Format::Parquet | Format::Xlsx(_) => return Err(SqlError::internal("this format needs a file")),
    };
    tabular::read(Table::open(source, origin, Columns::Given(&target.fields), options)?, &target, options, &[], None)
}

/// The cryptography of every TLS connection, made or accepted.
#[expect(deprecated, reason = "it only lacks post-quantum key exchange, and the other provider needs a long C build")]
pub fn tls_provider() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}
