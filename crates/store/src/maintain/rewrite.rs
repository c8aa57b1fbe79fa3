//! Saving, packing and merging are one operation: some parts' live rows become new segments, their dead rows
//! history segments, and rows that died before the horizon nothing.
//!
//! The writing happens off the commit loop, from a snapshot. Publishing then only carries over the deletes that
//! were committed meanwhile.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::moves::{LEFT_BEHIND, Move};
use crate::commit::{Record, Rewrite, State};
use crate::deletes::{Bits, PackedBits, PageId, Stamp};
use crate::environment::Environment;
use crate::ids::SegmentId;
use crate::read::Source;
use crate::segment::{Caching, Segment, Sorter};
use crate::table::Table;
use crate::{CommitId, Error, Part, Result, RowId, Selection, Snapshot, Stage, TableId, TableView, Timestamp};

/// What to rewrite, in one snapshot of one table.
pub(super) struct Job {
    pub table: Arc<Table>,
    pub segments: Vec<Arc<Segment>>,
    /// Saved segments that are packed by calling them so.
    pub promoted: Vec<SegmentId>,
    /// All of the table's chunks, or none.
    pub chunks: bool,
    /// Of the segments that take the live rows.
    pub stage: Stage,
}

/// New segments that are on disk, and in no snapshot yet.
pub(super) struct Written {
    job: Job,
    added: Vec<Arc<Segment>>,
    moved: Move,
    started: Timestamp,
}

impl Job {
    pub fn write(self, snapshot: &Snapshot, env: &Arc<Environment>) -> Result<Written> {
        let started = env.options.clock.now();
        let (view, def) = (TableView::of(&self.table), self.table.def());
        let mut segments = self.segments.clone();
        segments.sort_by_key(|segment| segment.meta.written);
        let chunks = self.table.parts.chunks().filter(|_| self.chunks).cloned().map(Source::Chunk);
        let sources: Vec<Source> = segments.into_iter().map(Source::Segment).chain(chunks).collect();
        let parts = |selection| view.wrap(sources.iter().cloned(), selection, Caching::Pass);

        let mut live = Sorter::new(def, self.table.stored_columns(), self.stage, env).with_destinations();
        let mut from = Vec::new();
        let mut carried = 0;
        let reservation = env.memory.reserve(0);
        // A commit's own row outlives the horizon only with its neighbours.
        let expired = |part: &Part| self.table.id == TableId::COMMITS && part.written_range().1 < snapshot.horizon;
        for part in parts(Selection::Live).filter(|part| part.stage() != Stage::History && !expired(part)) {
            reservation.grow(part.rows() * size_of::<u32>());
            let mut places = vec![LEFT_BEHIND; part.rows()];
            for block in 0..part.blocks() {
                let (visible, start) =
                    (part.visible(block)?, part.block_span(block).start.offset_from(part.span().start));
                for offset in visible.offsets(part.block_rows(block)) {
                    places[start + offset] = carried;
                    carried += 1;
                }
                live.push(&part, block, &visible)?;
            }
            from.push((part.span(), places));
        }
        let sorted = live.finish()?;
        let places = from.iter_mut().flat_map(|(_, places)| places).filter(|place| **place != LEFT_BEHIND);
        places.for_each(|place| *place = sorted.destinations[*place as usize]);
        from.sort_by_key(|(span, _)| span.start);
        let moved = Move { from, to: sorted.segments.iter().map(|segment| segment.span()).collect(), reservation };

        let mut dead = Sorter::new(def, self.table.stored_columns(), Stage::History, env);
        for part in parts(Selection::DeletedAfter(self.table.horizon(snapshot))).filter(Part::may_be_visible) {
            (0..part.blocks()).try_for_each(|block| dead.push(&part, block, &part.visible(block)?))?;
        }
        let added = [sorted.segments, dead.finish()?.segments].concat();
        Ok(Written { job: self, added, moved, started })
    }
}

impl Written {
    pub fn publish(self, state: &State) -> Result<()> {
        let Self { job, added, moved, started } = self;
        let mut committer = state.committer();
        let snapshot = state.snapshot();
        let current = snapshot.tables.get(&job.table.id).ok_or_else(|| Error::internal("a table left mid-rewrite"))?;
        let rewrite = Rewrite {
            table: current.id,
            removed: job.segments.iter().map(|segment| segment.meta.id).collect(),
            promoted: job.promoted,
            chunk_rows_end: if job.chunks { job.table.parts.next_row() } else { RowId::FIRST_COMMITTED },
            added: added.iter().map(|segment| segment.meta.clone()).collect(),
            deletes: later_deletes(current, job.table.last_write, &moved)?,
            packed_through: (job.stage == Stage::Packed && job.chunks).then_some(started),
        };
        // Recorded first, because a large transaction follows moves without the lock. If the record is refused,
        // the epoch has not changed, and the move must go again before another takes its number.
        state.moves.record(current, moved);
        committer.publish(&Record::Rewrite(rewrite)).inspect_err(|_| state.moves.withdraw_newest())
    }
}

/// The deletes of moved rows that were committed after `since`, at their new places.
fn later_deletes(current: &Table, since: CommitId, moved: &Move) -> Result<Vec<(PageId, Stamp)>> {
    let mut remapped: BTreeMap<(CommitId, PageId), Bits> = BTreeMap::new();
    for (span, _) in &moved.from {
        for (page, stamps) in current.deletes.stamps(span) {
            for stamp in stamps.iter().rev().take_while(|stamp| stamp.commit > since) {
                for row in stamp.rows.unpack().rows(page).filter(|row| span.contains(row)) {
                    let now = moved.follow(row).ok_or_else(|| Error::internal("a row was deleted twice"))?;
                    remapped.entry((stamp.commit, PageId::of(now))).or_default().insert(now);
                }
            }
        }
    }
    Ok(remapped
        .into_iter()
        .map(|((commit, page), rows)| (page, Stamp { commit, rows: PackedBits::new(rows) }))
        .collect())
}
