//! What can be told from a statement's text alone: names, types, and whether it is too deep to handle.

pub mod depth;
pub mod grammar;
pub mod names;
pub mod spelling;
pub mod types;
