//! PostgreSQL's text and CSV formats.
//!
//! ```text
//! bytes ─► separator ─► lines ─► cells ─► read ─► records          rows ─► write ─► bytes
//!                    └────── plain ─────┘
//! ```
//!
//! The splitting is our own because CSV libraries drop what `COPY` depends on: whether an empty cell was
//! quoted, and quotes in the middle of a cell.

mod cells;
mod dialect;
#[cfg(test)]
mod file_tests;
mod lines;
mod plain;
mod presumed;
mod read;
mod separator;
#[cfg(test)]
mod stream_tests;
mod write;

pub(crate) use dialect::{Columns, Dialect, Opening, Quoting};
pub(crate) use lines::Lines;
pub(crate) use read::Reader;
pub(crate) use separator::open_file;
pub(crate) use write::Writer;

use crate::batch::malformed;

const END_MARKER: &[u8] = b"\\.";
/// The text format's backslash letters, and the control characters that they stand for.
const ESCAPES: [(u8, u8); 6] = [(b'b', 8), (b't', b'\t'), (b'n', b'\n'), (b'v', 11), (b'f', 12), (b'r', b'\r')];
