//! Making changes durable, then visible: the log, the checkpoint that shortens it, and the one writer of both.

mod checkpoint;
mod committer;
mod log;
mod queue;
mod record;

pub(crate) use checkpoint::Checkpoint;
pub(crate) use committer::State;
pub(crate) use log::{LogContents, LogWriter};
pub(crate) use queue::{Queue, Reply};
pub(crate) use record::{Appended, CommitRecord, DefChange, Record, Rewrite, TableChange};
