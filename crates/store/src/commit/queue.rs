//! Transactions waiting for the commit loop. There is no timer: a group is whatever arrived during the last sync.

use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex};

use crate::{CommitId, Error, Result, Transaction};

/// Told the outcome, on the commit loop's thread.
pub(crate) type Reply = Box<dyn FnOnce(Result<CommitId>) + Send>;

/// Each session has at most one transaction here, which bounds the queue.
#[derive(Default)]
pub(crate) struct Queue {
    waiting: Mutex<Waiting>,
    arrived: Condvar,
}

#[derive(Default)]
struct Waiting {
    requests: VecDeque<(Transaction, Reply)>,
    closed: bool,
}

impl Queue {
    pub fn push(&self, transaction: Transaction, reply: Reply) {
        let mut waiting = self.waiting.lock();
        if waiting.closed {
            drop(waiting);
            return reply(Err(Error::Closed));
        }
        waiting.requests.push_back((transaction, reply));
        drop(waiting);
        self.arrived.notify_one();
    }

    /// Waits for a group of about `max_bytes` at most. `None` once the queue is closed and empty.
    pub fn next_group(&self, max_bytes: usize) -> Option<(Vec<Transaction>, Vec<Reply>)> {
        let mut waiting = self.waiting.lock();
        self.arrived.wait_while(&mut waiting, |waiting| waiting.requests.is_empty() && !waiting.closed);
        let mut bytes = 0;
        let has_room = |(next, _): &&(Transaction, Reply)| {
            let before = bytes;
            bytes += next.chunk_bytes();
            before <= max_bytes
        };
        let count = waiting.requests.iter().take_while(has_room).count();
        (count > 0).then(|| waiting.requests.drain(..count).unzip())
    }

    pub fn close(&self) {
        self.waiting.lock().closed = true;
        self.arrived.notify_all();
    }
}
