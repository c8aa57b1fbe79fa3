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
    connections: Mutex<Connections>,
}

#[derive(Default)]
struct Connections {
    last_id: i32,
    cancellers: HashMap<CancelKey, Canceller>,
}

pub(crate) struct Registration<'a> {
    registry: &'a Registry,
    pub key: CancelKey,
}

impl Registry {
    pub fn new(limit: usize) -> Self {
        Self { limit, connections: Mutex::default() }
    }

    pub fn register(&self, canceller: Canceller) -> Result<Registration<'_>> {
        let mut connections = self.connections.lock();
        if connections.cancellers.len() >= self.limit {
            return Err(SqlState::TOO_MANY_CONNECTIONS
                .error(format!("too many connections: the limit is {}", self.limit))
                .with_hint("Close some, or start the server with a higher --max-connections."));
        }
        connections.last_id = connections.last_id % i32::MAX + 1;
        let key = CancelKey { id: connections.last_id, secret: rand::random() };
        connections.cancellers.insert(key, canceller);
        Ok(Registration { registry: self, key })
    }

    /// A wrong key does nothing, and the sender cannot tell.
    pub fn cancel(&self, key: CancelKey) {
        if let Some(canceller) = self.connections.lock().cancellers.get(&key) {
            canceller.cancel();
        }
    }

    pub fn cancel_all(&self) {
        self.connections.lock().cancellers.values().for_each(Canceller::cancel);
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.registry.connections.lock().cancellers.remove(&self.key);
    }
}
