//! What the tests run on: our program, a private PostgreSQL, and two ways to talk to either.

pub mod driver;
pub mod postgres;
pub mod process;
pub mod program;
pub mod raw;
