//! JSON Lines: an object on each line, with a key for each column.
//!
//! A number keeps its digits both ways: it is never read or written through a float.

mod read;
#[cfg(test)]
mod tests;
mod write;

pub(crate) use read::Reader;
pub use read::array_literal;
pub use write::JsonSpelling;
pub(crate) use write::Writer;
