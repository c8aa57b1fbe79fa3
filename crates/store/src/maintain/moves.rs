//! Where rewrites put rows, for the deletes that were aimed at their old places.
//!
//! A move is kept while some snapshot from before it is alive, up to a limit. A transaction that needs one that has
//! been let go finds its row missing, which is a conflict.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Weak};

use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;

use crate::table::Table;
use crate::{Reservation, RowId, TableId};

/// The place of a row that was dead, and so was not carried over.
pub(super) const LEFT_BEHIND: u32 = u32::MAX;

/// One rewrite's map from old ids to new ones.
pub(crate) struct Move {
    /// Each old part, in the order of their ids, with each row's place among all the rows of `to`.
    pub(super) from: Vec<(Range<RowId>, Vec<u32>)>,
    pub(super) to: Vec<Range<RowId>>,
    pub(super) reservation: Reservation,
}

impl Move {
    /// The row's id after the move, which is its old one if it did not take part. `None` if it was dead.
    pub fn follow(&self, row: RowId) -> Option<RowId> {
        let nearest = self.from.partition_point(|(span, _)| span.end <= row);
        let Some((span, places)) = self.from.get(nearest).filter(|(span, _)| span.contains(&row)) else {
            return Some(row);
        };
        let mut place = Some(places[row.offset_from(span.start)]).filter(|place| *place != LEFT_BEHIND)? as usize;
        self.to.iter().find_map(|span| {
            let found = span.start.plus(place);
            place = place.wrapping_sub(span.end.offset_from(span.start));
            (found < span.end).then_some(found)
        })
    }
}

#[derive(Default)]
pub(crate) struct Moves(Mutex<VecDeque<Entry>>);

struct Entry {
    table: TableId,
    /// The table's epoch before the move.
    epoch: u64,
    /// Alive while a snapshot of that epoch is.
    readers: Weak<u64>,
    moved: Arc<Move>,
}

impl Moves {
    pub(super) fn record(&self, before: &Table, moved: Move) {
        let readers = Arc::downgrade(&before.epoch);
        self.0.lock().push_back(Entry { table: before.id, epoch: *before.epoch, readers, moved: Arc::new(moved) });
    }

    pub(super) fn withdraw_newest(&self) {
        self.0.lock().pop_back();
    }

    /// The moves on record between two states of a table, in order.
    pub fn between(&self, earlier: &Table, later: &Table) -> Vec<Arc<Move>> {
        let wanted = |entry: &&Entry| entry.table == later.id && (*earlier.epoch..*later.epoch).contains(&entry.epoch);
        self.0.lock().iter().filter(wanted).map(|entry| Arc::clone(&entry.moved)).collect()
    }

    pub(super) fn prune(&self, max_bytes: usize) {
        let mut entries = self.0.lock();
        let mut needed = HashSet::new();
        entries.retain(|entry| {
            if entry.readers.strong_count() > 0 {
                needed.insert(entry.table);
            }
            needed.contains(&entry.table)
        });
        // The table that takes the most gives up its oldest. Its newest stays: running transactions need it now.
        while entries.iter().map(Entry::bytes).sum::<usize>() > max_bytes {
            let mut older_bytes: HashMap<TableId, usize> = HashMap::new();
            for entry in entries.iter().rev() {
                older_bytes.entry(entry.table).and_modify(|bytes| *bytes += entry.bytes()).or_default();
            }
            let heaviest =
                older_bytes.into_iter().filter(|(_, bytes)| *bytes > 0).max_by_key(|(table, bytes)| (*bytes, *table));
            let oldest = heaviest.and_then(|(table, _)| entries.iter().position(|entry| entry.table == table));
            let Some(oldest) = oldest else { break };
            entries.remove(oldest);
        }
    }
}

impl Entry {
    fn bytes(&self) -> usize {
        self.moved.reservation.bytes() + size_of::<Self>()
    }
}
