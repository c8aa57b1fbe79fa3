//! Numbers that are handed out once, outside any transaction.
//!
//! Each commit logs the counters that have moved. So no number in a committed row comes again after a crash.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub struct CounterId(pub u64);

/// How many numbers have been drawn from each of some counters.
pub(crate) type Drawn = Vec<(CounterId, u64)>;

#[derive(Default)]
pub(crate) struct Counters(Mutex<State>);

#[derive(Default)]
struct State {
    drawn: BTreeMap<CounterId, u64>,
    unlogged: BTreeSet<CounterId>,
}

impl Counters {
    pub fn create(&self) -> CounterId {
        let mut state = self.0.lock();
        let id = CounterId(state.drawn.last_key_value().map_or(0, |(last, _)| last.0 + 1));
        state.drawn.insert(id, 0);
        state.unlogged.insert(id);
        id
    }

    /// Takes `count` numbers, and returns how many had been taken before.
    pub fn draw(&self, id: CounterId, count: u64) -> u64 {
        let mut state = self.0.lock();
        state.unlogged.insert(id);
        let drawn = state.drawn.entry(id).or_default();
        std::mem::replace(drawn, drawn.saturating_add(count))
    }

    pub fn unlogged(&self) -> Drawn {
        let state = self.0.lock();
        state.unlogged.iter().map(|id| (*id, state.drawn[id])).collect()
    }

    pub fn all(&self) -> Drawn {
        self.0.lock().drawn.iter().map(|(id, drawn)| (*id, *drawn)).collect()
    }

    /// Takes note of what is on disk.
    pub fn note_logged(&self, logged: &Drawn) {
        for (id, logged) in logged {
            let mut state = self.0.lock();
            let drawn = state.drawn.entry(*id).or_default();
            if *drawn <= *logged {
                *drawn = *logged;
                state.unlogged.remove(id);
            }
        }
    }
}
