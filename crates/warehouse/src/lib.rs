//! Tricklehouse inside your own program: the same SQL and the same guarantees as the server, without a socket.
//!
//! Open a [`Warehouse`], take a [`Session`] for each line of work, and run SQL. Results are Arrow batches.
//!
//! ```no_run
#![doc = include_str!("../examples/embed.rs")]
//! ```
//!
//! [`Session::query`] is all that most programs need. The rest of [`Session`] is what a protocol server needs:
//! prepared statements, streamed results, `COPY`, and transactions that span several calls.
//!
//! - Sessions need a Tokio runtime. Queries and commits run on the warehouse's own threads.
//! - A write that returned is durable, and is visible to every statement that starts afterwards.
//! - A statement that fails changes nothing.

mod access;
mod activity;
mod catalog;
mod copy;
mod define;
mod explain;
mod formula;
mod lookup;
mod names;
mod outcome;
mod parameters;
mod pg_catalog;
mod planner;
mod read_file;
mod session;
mod source;
mod syntax;
mod system;
mod turns;
mod units;
mod upload;
mod warehouse;
mod write;

pub use access::{ADMIN, Verifier};
pub use copy::{CopyIn, CopyOut};
pub use outcome::{Outcome, ResultColumn, Rows, Tag};
pub use parameters::Encoded;
pub use pg_catalog::Origin;
pub use session::{Canceller, Prepared, Session, Then, TransactionStatus};
pub use syntax::Statement;
pub use tricklehouse_connect::source::hide_passwords;
pub use tricklehouse_store::Verification;
pub use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value};
pub use units::{format_size, parse_duration, parse_size};
pub use upload::{Receipt, Upload, UploadKey, UploadRequest};
pub use warehouse::{Options, Warehouse};
