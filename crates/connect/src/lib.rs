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
mod dates;
mod delimited;
mod encode;
mod file;
#[cfg(test)]
mod fixture;
mod headings;
mod options;
#[cfg(test)]
mod options_tests;
pub mod postgres;
pub mod source;

use std::io::Read;

use arrow::array::ArrayRef;
use tricklehouse_types::{Result, SqlType};

pub use encode::RowEncoder;
pub use file::{FileWriter, read_file};
pub use options::{CopyOptions, Direction, OptionValue};

/// A column that is copied.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: String,
    pub sql_type: SqlType,
}

/// Rows, as a column for each field. `next` blocks on its input, yields no empty batch, and ends after an error.
pub type Batches = Box<dyn Iterator<Item = Result<Vec<ArrayRef>>> + Send>;

/// Reads the data of `COPY table FROM STDIN`, to the end of `input`.
///
/// An [`std::io::Error`] that wraps a [`tricklehouse_types::SqlError`] comes out as that error.
pub fn read_stream(
    input: Box<dyn Read + Send>,
    table: &str,
    fields: Vec<Field>,
    options: &CopyOptions,
) -> Result<Batches> {
    let origin = batch::Origin { table: table.into(), path: None };
    match options.0 {
        options::Format::Arrow => columnar::ipc::read(input, origin, fields),
        options::Format::Binary => binary::read(input, origin, fields),
        _ => delimited::read(input, origin, fields, options.dialect()?),
    }
}

/// The cryptography of every TLS connection, made or accepted.
#[expect(deprecated, reason = "it only lacks post-quantum key exchange, and the other provider needs a long C build")]
pub fn tls_provider() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}
