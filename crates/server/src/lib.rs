//! PostgreSQL's wire protocol, and HTTP, in front of a [`Warehouse`](tricklehouse_warehouse::Warehouse).
//!
//! `wire` turns bytes into messages and back, `login` takes a client as far as a session, `connection` runs
//! its statements, and `server` owns the listener and the shutdown. `http` is a second door to the same sessions.
//! What a statement means is the warehouse's.
//!
//! - Every SQL connection logs in with SCRAM-SHA-256, and over TLS if its listener requires that.
//! - Whatever a client sends, and whatever panics while serving it, only its own connection ends.
//! - A connection buffers one incoming message and a bounded amount of output: a slow reader slows its own query.

mod connection;
mod failure;
mod http;
mod login;
mod registry;
mod server;
mod tls;
mod wire;

pub use http::HttpLimits;
pub use login::{ADMIN, DATABASE, OWNER_PARAMETER, generate_password, set_password};
pub use server::{Limits, Server};
pub use tls::Tls;
