//! Transactions: private changes on top of a snapshot, checked against the latest state when they commit.

mod catch_up;
mod draft;
mod insert;
mod renames;
mod transaction;

pub use insert::OnConflict;
pub use transaction::Transaction;
