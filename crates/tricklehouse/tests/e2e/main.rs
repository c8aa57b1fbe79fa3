//! The real binary, driven by real clients, on loopback ports that the kernel picks.
//!
//! - A test waits for a message or a process, never for a time to pass, and asserts nothing about speed.
//! - Every process that a test starts is ended when its handle is dropped.
//! - Where PostgreSQL defines the answer, the same test also runs on a private PostgreSQL.

// Clippy lets `#[test]` functions unwrap, but not the functions that they call.
#![allow(clippy::unwrap_used)]

mod rig;

mod access;
mod binary_copy;
mod capture;
mod catalog;
mod clients;
mod concurrency;
mod constraints;
mod crash;
mod demo;
mod embedding;
mod history;
mod http;
mod limits;
mod login;
mod manual;
mod memory;
mod protocol;
mod serve;
mod shell;
mod slt;
mod sql;
mod survival;
mod tls;
mod verify;
mod zones;
