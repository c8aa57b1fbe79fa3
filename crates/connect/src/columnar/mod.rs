//! Parquet and Arrow from anywhere, and Parquet for anyone.
//!
//! - Columns are matched by name, never by position.
//! - A value arrives exactly, or the copy fails with its row and column: nothing is rounded, cut or made NULL.

mod decoded;
mod exact;
pub(crate) mod ipc;
pub(crate) mod parquet;
mod read;
mod stream;
#[cfg(test)]
mod tests;
mod write;

pub use stream::ArrowEncoder;
pub(crate) use write::Writer;
