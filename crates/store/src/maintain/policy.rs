//! Decides what to rewrite next. It only looks at a snapshot, and reads no file.

use std::sync::Arc;

use super::rewrite::Job;
use crate::environment::Environment;
use crate::segment::{Segment, Sorter};
use crate::stage::Chunk;
use crate::table::Table;
use crate::{Limits, RowId, Snapshot, Stage, TableId, Timestamp};

/// How many chunks of columns it takes to make a merge worth its cost.
const CHUNKS_A_MERGE: usize = 4;
/// How many small segments it takes to make a merge worth its cost.
const SEGMENTS_A_MERGE: usize = 4;
/// Saved segments are about to be packed anyway.
const SAVED_SEGMENTS_A_MERGE: usize = 8;
/// With more small segments than this, merging them comes before packing more.
const CROWD: usize = 16;
/// A segment is rewritten once one row in this many is dead.
const DEAD_SHARE: usize = 4;

impl Job {
    fn of_segments(table: &Arc<Table>, segments: Vec<Arc<Segment>>) -> Option<Self> {
        let stage = if segments.first()?.meta.stage == Stage::Saved { Stage::Saved } else { Stage::Packed };
        Some(Self { table: Arc::clone(table), segments, promoted: Vec::new(), chunks: false, stage })
    }

    /// Moves a table's chunks out of memory.
    pub fn save(table: &Arc<Table>) -> Self {
        Self { table: Arc::clone(table), segments: Vec::new(), promoted: Vec::new(), chunks: true, stage: Stage::Saved }
    }

    /// Packs the real-time partition or, if that is too large for one job, its oldest rows.
    pub fn pack(table: &Arc<Table>, limits: &Limits) -> Option<Self> {
        Self::pack_promoting(table, limits, |_| false)
    }

    /// The pack that is due at `now`, if one is. Writing a large saved segment again would change little in it, and
    /// leave it cold in the cache, so it is taken as it is.
    pub fn due_pack(table: &Arc<Table>, now: Timestamp, limits: &Limits) -> Option<Self> {
        let is_large = |segment: &&Arc<Segment>| !is_small(segment, SEGMENTS_A_MERGE, limits);
        is_due_for_pack(table, now).then(|| Self::pack_promoting(table, limits, is_large))?
    }

    fn pack_promoting(table: &Arc<Table>, limits: &Limits, promotes: impl Fn(&&Arc<Segment>) -> bool) -> Option<Self> {
        table.unpacked_since?;
        let (promoted, small): (Vec<_>, Vec<_>) = table.saved_segments().partition(promotes);
        let segments = within_one_job(small.iter().copied(), 2, limits);
        let (chunks, promoted) = (segments.len() == small.len(), promoted.iter().map(|it| it.meta.id).collect());
        Some(Self { table: Arc::clone(table), segments, promoted, chunks, stage: Stage::Packed })
    }
}

/// The runs of closed chunks that should each become one: the newest if they are many, and any that are still rows.
pub(super) fn chunks_to_merge<'a>(table: &'a Table, env: &Environment) -> impl Iterator<Item = &'a [Chunk]> + use<'a> {
    let closed = table.parts.closed_chunks();
    let newest =
        Some(table.parts.mergeable_chunks(RowId::FIRST_COMMITTED, env)).filter(|it| it.len() >= CHUNKS_A_MERGE);
    let older = &closed[..closed.len() - newest.map_or(0, <[Chunk]>::len)];
    older.chunk_by(|a, b| a.is_open() == b.is_open()).filter(|run| run[0].is_open()).chain(newest)
}

/// The tables with the most in their chunks, without which the others have at most `kept_bytes`.
pub(super) fn largest_in_memory(snapshot: &Snapshot, kept_bytes: usize) -> Vec<TableId> {
    let mut sizes: Vec<_> = snapshot.tables.values().map(|table| (table.parts.chunk_bytes(), table.id)).collect();
    sizes.sort();
    let mut total = 0;
    let is_kept = |(bytes, _): &(usize, TableId)| {
        total += bytes;
        total <= kept_bytes
    };
    let mut largest: Vec<_> = sizes.into_iter().skip_while(is_kept).map(|(_, table)| table).collect();
    largest.reverse();
    largest
}

pub(super) fn is_due_for_pack(table: &Table, now: Timestamp) -> bool {
    let Some(since) = table.unpacked_since else { return false };
    let (saved, limits) = (table.saved_segments(), table.def().pack);
    let rows = table.parts.chunk_rows() + saved.clone().map(|segment| segment.meta.rows).sum::<usize>();
    let bytes = table.parts.chunk_bytes() + saved.map(|segment| segment.meta.decoded_bytes).sum::<usize>();
    rows as u64 >= limits.rows || bytes as u64 >= limits.bytes || since <= now.minus(limits.after)
}

/// The most useful rewrite of one table, if it needs any.
pub(super) fn next_job(table: &Arc<Table>, snapshot: &Snapshot, now: Timestamp, limits: &Limits) -> Option<Job> {
    if table.dropped.is_some() {
        return None;
    }
    let (live, history) = (table.parts.segments(), table.parts.history());
    let in_stage = |stage| live.iter().filter(move |segment| segment.meta.stage == stage);
    // A table that is always due for a pack must still have its merges.
    let crowded = in_stage(Stage::Packed).chain(history).filter(|segment| is_small(segment, SEGMENTS_A_MERGE, limits));
    let is_crowded = crowded.count() > CROWD;
    let pack = || Job::due_pack(table, now, limits);
    if !is_crowded && let Some(pack) = pack() {
        return Some(pack);
    }
    let expired = live.iter().chain(history).find(|segment| has_expired(table, segment, snapshot));
    let worn = || live.iter().find(|segment| is_much_deleted(table, segment) || lacks_an_index(table, segment));
    let segments = (expired.or_else(worn).map(|segment| vec![Arc::clone(segment)]))
        .or_else(|| small_ones(in_stage(Stage::Packed), SEGMENTS_A_MERGE, limits))
        .or_else(|| small_ones(in_stage(Stage::Saved), SAVED_SEGMENTS_A_MERGE, limits))
        .or_else(|| small_ones(history.iter(), SEGMENTS_A_MERGE, limits));
    segments.and_then(|segments| Job::of_segments(table, segments)).or_else(pack)
}

/// The rewrite that frees the most memory held by deletion marks.
pub(super) fn heaviest_deletes(snapshot: &Snapshot) -> Option<Job> {
    let segments =
        snapshot.tables.values().flat_map(|table| table.parts.segments().iter().map(move |one| (table, one)));
    let weight = |(table, segment): &(&Arc<Table>, &Arc<Segment>)| table.deletes.in_segment(segment.meta.id).bytes;
    let (table, segment) = segments.filter(|candidate| weight(candidate) > 0).max_by_key(weight)?;
    Job::of_segments(table, vec![Arc::clone(segment)])
}

fn has_expired(table: &Table, segment: &Segment, snapshot: &Snapshot) -> bool {
    let dead = table.deletes.in_segment(segment.meta.id);
    match segment.meta.deleted {
        Some((_, last)) => last <= snapshot.horizon,
        None if table.id == TableId::COMMITS => segment.meta.written.1 < snapshot.horizon,
        None => dead.rows == segment.meta.rows && dead.latest <= table.horizon(snapshot),
    }
}

/// A segment with no live row costs readers nothing, and already is the history that a rewrite would make.
fn is_much_deleted(table: &Table, segment: &Segment) -> bool {
    let (dead, rows) = (table.deletes.in_segment(segment.meta.id).rows, segment.meta.rows);
    dead * DEAD_SHARE >= rows && dead < rows
}

fn lacks_an_index(table: &Table, segment: &Segment) -> bool {
    table.def().indexes.iter().any(|index| !segment.meta.indexed.contains(&index.columns))
}

/// At least `count` small segments, of which none is larger than twice the smaller ones together. A row is then
/// merged a logarithmic number of times.
fn small_ones<'a>(
    segments: impl Iterator<Item = &'a Arc<Segment>>,
    count: usize,
    limits: &Limits,
) -> Option<Vec<Arc<Segment>>> {
    let mut small: Vec<_> = segments.filter(|segment| is_small(segment, count, limits)).collect();
    small.sort_by_key(|segment| segment.meta.rows);
    (0..small.len()).find_map(|first| {
        let mut rows = 0;
        let in_tier = |segment: &&Arc<Segment>| {
            let joins = rows == 0 || segment.meta.rows <= limits.block_rows.max(2 * rows);
            rows += segment.meta.rows;
            joins
        };
        let tier = within_one_job(small[first..].iter().copied().take_while(in_tier), 1, limits);
        (tier.len() >= count).then_some(tier)
    })
}

/// Whether `count` like it are sure to fit in one segment. Merging any larger could make as many as it took.
fn is_small(segment: &Segment, count: usize, limits: &Limits) -> bool {
    segment.meta.rows < limits.segment_rows / count && Sorter::bytes_for(segment) < limits.segment_bytes / (2 * count)
}

/// The first of `segments` that together fill about `outputs` new ones.
fn within_one_job<'a>(
    segments: impl Iterator<Item = &'a Arc<Segment>>,
    outputs: usize,
    limits: &Limits,
) -> Vec<Arc<Segment>> {
    let (mut rows, mut bytes) = (0, 0);
    let has_room = |segment: &&Arc<Segment>| {
        let room = rows < outputs * limits.segment_rows && bytes < outputs * limits.segment_bytes / 2;
        rows += segment.meta.rows;
        bytes += Sorter::bytes_for(segment);
        room
    };
    segments.take_while(has_room).cloned().collect()
}
