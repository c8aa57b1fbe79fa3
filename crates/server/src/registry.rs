//! The connections that have logged in: how many there are, and how to cancel what each is running.
//!
//! - A connection is listed exactly as long as its [`Registration`] lives.

use std::collections::HashMap;

use parking_lot::Mutex;
use tricklehouse_types::{Result, SqlState};
use tricklehouse_warehouse::Canceller;

/// What a client must show, on another connection, to cancel its statement.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct CancelKey {
    pub id: i32,
    pub secret: i32,
}

pub(crate) struct Registry {
    limit: usize,
    cancellers: Mutex<HashMap<CancelKey, Canceller>>,
}

pub(crate) struct Registration<'a> {
    registry: &'a Registry,
    pub key: CancelKey,
}

impl Registry {
    pub fn new(limit: usize) -> Self {
        Self { limit, cancellers: Mutex::default() }
    }

    pub fn register(&self, canceller: Canceller) -> Result<Registration<'_>> {
        let mut cancellers = self.cancellers.lock();
        if cancellers.len() >= self.limit {
            return Err(SqlState::TOO_MANY_CONNECTIONS
                .error(format!("too many connections: the limit is {}", self.limit))
                .with_hint("Close some, or start the server with a higher --max-connections."));
        }
        let key = CancelKey { id: canceller.session(), secret: rand::random() };
        cancellers.insert(key, canceller);
        Ok(Registration { registry: self, key })
    }

    /// A wrong key does nothing, and the sender cannot tell.
    pub fn cancel(&self, key: CancelKey) {
        if let Some(canceller) = self.cancellers.lock().get(&key) {
            canceller.cancel();
        }
    }

    pub fn cancel_all(&self) {
        self.cancellers.lock().values().for_each(Canceller::cancel);
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.registry.cancellers.lock().remove(&self.key);
    }
}
