//! PostgreSQL's data types on Arrow: what each is called, how it is held, and how it is spelled.
//!
//! - A [`SqlType`] has exactly one Arrow type, and a [`Value`] means nothing without its `SqlType`.
//! - Every error that can reach a user is a [`SqlError`] with PostgreSQL's SQLSTATE.

mod array;
mod assign;
mod binary;
mod bytea;
mod catalog;
mod cells;
mod column;
mod error;
#[cfg(test)]
mod forms_tests;
mod json;
mod number;
mod oid;
mod sql_type;
mod string;
mod text;
mod time;
mod uuid;
mod value;

pub use array::{ArrayBuilder, ArrayReader, Dimension, Element};
pub use catalog::Registry;
pub use cells::CheckedText;
pub use column::{ColumnBuilder, ColumnReader, one_nan};
pub use error::{Result, SqlError, SqlState};
pub use json::{Json, JsonKind};
pub use sql_type::SqlType;
pub use string::utf8;
pub use time::Zone;
pub use value::Value;
