//! The three ways in which handling a message fails, by how much of the connection survives.

use std::io;

use tricklehouse_types::{SqlError, SqlState};

pub(crate) type Flow<T = ()> = Result<T, Failure>;

pub(crate) enum Failure {
    /// Tell the client and go on.
    Statement(SqlError),
    /// Tell the client and hang up.
    Fatal(SqlError),
    /// Nobody is left to tell.
    Disconnected,
}

impl Failure {
    /// After bytes that make no sense, nothing says where the next message begins.
    pub fn malformed(what: impl Into<String>) -> Self {
        Self::Fatal(SqlState::PROTOCOL_VIOLATION.error(what))
    }

    pub fn idle() -> Self {
        let message = "terminating connection due to idle-in-transaction timeout";
        Self::Fatal(SqlState::IDLE_IN_TRANSACTION_SESSION_TIMEOUT.error(message))
    }

    pub fn shutdown() -> Self {
        Self::Fatal(SqlState::ADMIN_SHUTDOWN.error("terminating connection because the server is shutting down"))
    }
}

impl From<SqlError> for Failure {
    fn from(error: SqlError) -> Self {
        Self::Statement(error)
    }
}

impl From<io::Error> for Failure {
    fn from(_: io::Error) -> Self {
        Self::Disconnected
    }
}
