//! The HTTP interface, through curl, and through a bare socket for what curl will not do.

mod client;
mod grants;
mod keys;
mod limits;
mod login;
mod metrics;
mod sql;
mod upload;
