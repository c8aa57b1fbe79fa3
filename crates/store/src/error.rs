//! What can go wrong, by what the caller should do about it.

use std::io;
use std::sync::Arc;

use tricklehouse_types::{SqlError, SqlState};

use crate::{CommitId, TableName};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// Another transaction changed the same row or definition first. Nothing was written. Retry.
    #[error("could not serialize access to table \"{table}\" due to a concurrent change")]
    Conflict { table: TableName },
    /// The request itself is wrong, as with a repeated key. Correct it.
    #[error(transparent)]
    Refused(#[from] SqlError),
    /// That point has left the time-travel window. Ask for a later one.
    #[error("that point is outside the time-travel window: the oldest commit that can be read is {oldest}")]
    Expired { oldest: CommitId },
    /// A file operation failed, and nothing was committed. Retry once its cause is gone.
    #[error("could not {action} \"{file}\": {source}")]
    Io { action: &'static str, file: String, source: Arc<io::Error> },
    /// The disk failed while this commit was being written. Reopen, then look.
    #[error("the commit may or may not be durable: {0}")]
    OutcomeUnknown(Arc<Error>),
    /// An earlier failure left the log in doubt. Reads go on; reopen to write.
    #[error("the warehouse takes no writes after an earlier failure: {0}")]
    Stopped(Arc<Error>),
    #[error("the warehouse is shutting down")]
    Closed,
    /// A file does not hold what was written to it. Restore it from a copy.
    #[error("\"{file}\" is damaged: {what}")]
    Damaged { file: String, what: String },
    /// Use a release that knows this format.
    #[error("\"{file}\" has format version {found}, and this release reads version {known}")]
    UnknownFormat { file: String, found: u32, known: u32 },
    /// Go through the process that holds the folder, or stop it.
    #[error("data folder \"{folder}\" is in use by another process")]
    InUse { folder: String },
}

impl Error {
    pub(crate) fn io(action: &'static str, file: String, source: io::Error) -> Self {
        Self::Io { action, file, source: Arc::new(source) }
    }

    pub(crate) fn internal(what: impl std::fmt::Display) -> Self {
        SqlError::internal(what).into()
    }
}

impl From<arrow::error::ArrowError> for Error {
    fn from(error: arrow::error::ArrowError) -> Self {
        Self::internal(error)
    }
}

impl From<parquet::errors::ParquetError> for Error {
    fn from(error: parquet::errors::ParquetError) -> Self {
        Self::internal(error)
    }
}

impl From<Error> for SqlError {
    fn from(error: Error) -> Self {
        let (state, hint) = match &error {
            Error::Refused(refusal) => return refusal.clone(),
            Error::Conflict { .. } => (SqlState::SERIALIZATION_FAILURE, Some("Retry the transaction.")),
            Error::Expired { .. } => (SqlState::SNAPSHOT_TOO_OLD, Some("--time-travel sets the window.")),
            Error::Io { source, .. } => match source.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => (SqlState::DISK_FULL, None),
                io::ErrorKind::NotFound => (SqlState::UNDEFINED_FILE, None),
                _ => (SqlState::IO_ERROR, None),
            },
            Error::OutcomeUnknown(_) => {
                (SqlState::TRANSACTION_RESOLUTION_UNKNOWN, Some("Restart the warehouse, then look for the rows."))
            }
            Error::Stopped(_) => (SqlState::IO_ERROR, Some("Mend the disk and restart the warehouse.")),
            Error::Closed => (SqlState::ADMIN_SHUTDOWN, None),
            Error::Damaged { .. } => {
                (SqlState::DATA_CORRUPTED, Some("`tricklehouse verify` lists all damage. Restore from a copy."))
            }
            Error::UnknownFormat { .. } => (SqlState::FEATURE_NOT_SUPPORTED, Some("Use a newer release.")),
            Error::InUse { .. } => (SqlState::OBJECT_IN_USE, None),
        };
        let converted = state.error(error.to_string());
        match hint {
            Some(hint) => converted.with_hint(hint),
            None => converted,
        }
    }
}
