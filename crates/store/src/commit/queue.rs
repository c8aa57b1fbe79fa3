//! Transactions waiting for the commit loop. There is no timer: a group is whatever arrived during the last sync.
//!
//! One thread at a time has the *lead*, and commits. That is the commit loop, or a caller that found it idle.

use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex};

use crate::{CommitId, Error, Result, Transaction};

/// Told the outcome, on the commit loop's thread. It gets the transaction back, because memory is freed most cheaply
/// by the thread that took it.
pub(crate) type Reply = Box<dyn FnOnce(Result<CommitId>, Transaction) + Send>;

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
    is_led: bool,
}

/// Given up when it is dropped.
pub(crate) struct Lead<'a>(&'a Queue);

impl Drop for Lead<'_> {
    fn drop(&mut self) {
        let mut waiting = self.0.waiting.lock();
        waiting.is_led = false;
        if waiting.closed || !waiting.requests.is_empty() {
            self.0.arrived.notify_one();
        }
    }
}

impl Queue {
    pub fn push(&self, transaction: Transaction, reply: Reply) {
        let mut waiting = self.waiting.lock();
        if waiting.closed {
            drop(waiting);
            return reply(Err(Error::Closed), transaction);
        }
        waiting.requests.push_back((transaction, reply));
        drop(waiting);
        self.arrived.notify_one();
    }

    /// The lead, if nobody has it and nothing waits.
    pub fn lead_if_idle(&self) -> Option<Lead<'_>> {
        let mut waiting = self.waiting.lock();
        let is_idle = !waiting.is_led && !waiting.closed && waiting.requests.is_empty();
        waiting.is_led |= is_idle;
        is_idle.then(|| Lead(self))
    }

    /// Waits for the lead and a group of about `max_bytes` at most. `None` once the queue is closed and empty.
    pub fn next_group(&self, max_bytes: usize) -> Option<(Lead<'_>, Vec<Transaction>, Vec<Reply>)> {
        let mut waiting = self.waiting.lock();
        self.arrived
            .wait_while(&mut waiting, |waiting| waiting.is_led || (waiting.requests.is_empty() && !waiting.closed));
        let mut bytes = 0;
        let has_room = |(next, _): &&(Transaction, Reply)| {
            let before = bytes;
            bytes += next.chunk_bytes();
            before <= max_bytes
        };
        let count = waiting.requests.iter().take_while(has_room).count();
        waiting.is_led = count > 0;
        let (transactions, replies) = waiting.requests.drain(..count).unzip();
        (count > 0).then(|| (Lead(self), transactions, replies))
    }

    pub fn close(&self) {
        self.waiting.lock().closed = true;
        self.arrived.notify_all();
    }
}
