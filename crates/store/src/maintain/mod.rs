//! The work behind the commits: merging chunks, packing, merging segments, checkpoints, expiry, removing files.
//!
//! - One job runs at a time, under this module's lock, so only commits can change a table while a job reads it.
//! - A job holds the commit loop only to publish its result.
//! - A job that fails changes nothing, and is tried again later.

mod moves;
mod policy;
mod rewrite;

use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use hashbrown::HashMap;
use parking_lot::MutexGuard;
use smallvec::SmallVec;

pub(crate) use moves::Moves;
use rewrite::{Job, Written};

use crate::commit::{Checkpoint, Record, State};
use crate::disk::FileName;
use crate::segment::SegmentFiles;
use crate::stage::MergedChunk;
use crate::table::Table;
use crate::{Reservation, Result, Snapshot, TableId, Timestamp};

/// How long a table is left alone after a job on it failed.
const RETRY_AFTER: Duration = Duration::from_secs(5);
/// A store that has been left alone for this long gives its memory back.
const REST_AFTER: Duration = Duration::from_secs(20);

pub(crate) struct Maintenance {
    state: Arc<State>,
    /// Stands for the deletion marks of the current snapshot.
    marks: Reservation,
    /// The log that the checkpoint on disk starts from.
    checkpoint_log: u64,
    /// A checkpoint whose log has been started, and that a failure kept from being written.
    unwritten: Option<Checkpoint>,
    /// The size of the last checkpoint that this process wrote.
    checkpoint_bytes: usize,
    last_expiry: Timestamp,
    /// About when the cache was last used. `None` if it has been emptied since.
    last_read: Option<Timestamp>,
    failures: HashMap<TableId, Timestamp>,
    /// The tables take turns, so that a busy one starves no other.
    last_served: TableId,
}

impl Maintenance {
    pub fn new(state: Arc<State>, checkpoint_log: u64) -> Self {
        let marks = state.env.memory.reserve(0);
        Self {
            state,
            marks,
            checkpoint_log,
            unwritten: None,
            checkpoint_bytes: 0,
            last_expiry: Timestamp(0),
            last_read: None,
            failures: HashMap::new(),
            last_served: TableId::COMMITS,
        }
    }

    /// Whether commits must wait for [`Maintenance::relieve`], because the background work has fallen behind.
    pub fn is_overdue(state: &State, log_bytes: u64) -> bool {
        let limits = &state.env.options.limits;
        state.snapshot().chunk_bytes > 2 * limits.stage_bytes || log_bytes > 3 * limits.log_bytes as u64
    }

    /// Whether going from one snapshot to the next gave the background thread something to do.
    pub fn is_prompted(before: &Snapshot, after: &Snapshot, tables: impl Iterator<Item = TableId>) -> bool {
        let grew = |id| {
            let (before, after) = (before.tables.get(&id), after.tables.get(&id)?);
            let counts = |table: &Arc<Table>| (table.parts.closed_chunks().len(), table.parts.segments().len());
            Some(before.map(counts) != Some(counts(after)) || policy::is_due_for_pack(after, Timestamp(i64::MIN)))
        };
        let mut tables: SmallVec<[TableId; 8]> = tables.collect();
        tables.sort_unstable();
        tables.dedup();
        tables.into_iter().filter_map(grew).any(|grew| grew)
    }

    /// Merges chunks, then does the most urgent of the other jobs. Returns false if there was none.
    pub fn step(&mut self) -> Result<bool> {
        self.tidy()?;
        self.merge_chunks()?;
        Ok(self.relieve()? || self.expire()? || self.rewrite_next()? || self.rest()?)
    }

    /// Empties the cache and saves the chunks, if nobody has read or committed for a while.
    fn rest(&mut self) -> Result<bool> {
        let (env, snapshot) = (&self.state.env, self.state.snapshot());
        let now = env.options.clock.now();
        if env.memory.cache.was_used() {
            self.last_read = Some(now);
        }
        if self.last_read.unwrap_or(snapshot.committed_at).max(snapshot.committed_at) > now.minus(REST_AFTER) {
            return Ok(false);
        }
        if self.last_read.take().is_some() {
            env.memory.cache.clear();
        }
        let has_rows = snapshot.chunk_bytes > env.options.limits.checkpoint_row_bytes;
        drop(snapshot);
        if has_rows { self.checkpoint().map(|()| true) } else { Ok(false) }
    }

    /// Frees the chunks' memory or shortens the log, if either is past its limit.
    pub fn relieve(&mut self) -> Result<bool> {
        let state = Arc::clone(&self.state);
        let limits = &state.env.options.limits;
        let (log_bytes, is_full) =
            (state.committer().log_position().1, state.snapshot().chunk_bytes > limits.stage_bytes);
        // A checkpoint of many deletion marks is not worth writing for less log than its own size.
        let log_limit = self.checkpoint_bytes.clamp(limits.log_bytes, 2 * limits.log_bytes) as u64;
        if self.unwritten.is_some() {
            self.finish_checkpoint()?;
        } else if log_bytes > if is_full { log_limit / 2 } else { log_limit } {
            self.checkpoint()?;
        } else if is_full {
            let largest = policy::largest_in_memory(&state.snapshot(), limits.stage_bytes / 2);
            self.save_chunks(&largest)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub fn checkpoint(&mut self) -> Result<()> {
        self.finish_checkpoint()?;
        let (env, mut committer) = (&self.state.env, self.state.committer());
        let snapshot = committer.start_log()?;
        let (log, _) = committer.log_position();
        drop(committer);
        let left_out = policy::largest_in_memory(&snapshot, env.options.limits.checkpoint_row_bytes);
        self.unwritten = Some(Checkpoint::of(&snapshot, log, &left_out, env)?);
        drop(snapshot);
        self.finish_checkpoint()
    }

    fn finish_checkpoint(&mut self) -> Result<()> {
        let unsaved = self.unwritten.as_ref().map(|checkpoint| checkpoint.unsaved(&self.state.snapshot()));
        self.save_chunks(&unsaved.unwrap_or_default())?;
        let (env, Some(checkpoint)) = (&self.state.env, &mut self.unwritten) else { return Ok(()) };
        env.check_writable()?;
        checkpoint.log_bytes = self.state.committer().log_position().1;
        self.checkpoint_bytes = checkpoint.write(env)?;
        let stale = std::mem::replace(&mut self.checkpoint_log, checkpoint.log)..checkpoint.log;
        self.unwritten = None;
        stale.into_iter().try_for_each(|number| env.folder.remove(FileName::Log(number)))
    }

    /// Starts to pack a table's real-time partition. `None` if it is empty.
    pub fn begin_pack(this: MutexGuard<'_, Self>, table: TableId) -> Result<Option<PendingRewrite<'_>>> {
        let (snapshot, env) = (this.state.snapshot(), &this.state.env);
        let job = snapshot.tables.get(&table).and_then(|table| Job::pack(table, &env.options.limits));
        let Some(job) = job else { return Ok(None) };
        let completes = job.chunks;
        Ok(Some(PendingRewrite { written: job.write(&snapshot, env)?, maintenance: this, completes }))
    }

    /// Starts the rewrite that the background thread would do next.
    pub fn begin_next(this: MutexGuard<'_, Self>) -> Result<Option<PendingRewrite<'_>>> {
        let snapshot = this.state.snapshot();
        let Some(job) = this.next_job(&snapshot) else { return Ok(None) };
        Ok(Some(PendingRewrite { written: job.write(&snapshot, &this.state.env)?, maintenance: this, completes: true }))
    }

    /// Lets go of the moves and files that nobody needs, and counts the deletion marks again.
    pub fn tidy(&mut self) -> Result<()> {
        let state = &self.state;
        state.env.check_writable()?;
        state.moves.prune(state.env.options.limits.move_bytes);
        self.marks.resize(state.snapshot().tables.values().map(|table| table.deletes.total().bytes).sum());
        SegmentFiles::collect(&state.env)
    }

    pub fn checkpoint_log(&self) -> u64 {
        self.checkpoint_log
    }

    /// Writes these tables' chunks out.
    fn save_chunks(&self, tables: &[TableId]) -> Result<()> {
        let env = &self.state.env;
        for id in tables {
            let snapshot = self.state.snapshot();
            let Some(table) = snapshot.tables.get(id) else { continue };
            // A pack that is due saves writing these rows twice, unless it would have older rows to read first.
            let pack = Job::due_pack(table, env.options.clock.now(), &env.options.limits);
            let pack = pack.filter(|pack| pack.segments.is_empty());
            pack.unwrap_or_else(|| Job::save(table)).write(&snapshot, env)?.publish(&self.state)?;
        }
        Ok(())
    }

    fn merge_chunks(&self) -> Result<()> {
        let env = &self.state.env;
        for table in self.state.snapshot().tables.values() {
            for chunks in policy::chunks_to_merge(table, env) {
                let merged = MergedChunk::merge(table.def(), chunks, env)?;
                self.state.committer().replace_chunks(table.id, merged)?;
            }
        }
        Ok(())
    }

    /// Moves the horizon up to the edge of the time-travel window, a few times in each window.
    fn expire(&mut self) -> Result<bool> {
        let (options, snapshot) = (&self.state.env.options, self.state.snapshot());
        let now = options.clock.now();
        if self.last_expiry > now.minus((snapshot.window / 16).clamp(Duration::from_secs(1), Duration::from_secs(60))) {
            return Ok(false);
        }
        self.last_expiry = now;
        let horizon = snapshot.window_start(now)?;
        if horizon > snapshot.horizon {
            self.state.committer().publish(&Record::Expire { horizon })?;
        }
        Ok(horizon > snapshot.horizon)
    }

    fn next_job(&self, snapshot: &Snapshot) -> Option<Job> {
        if self.unwritten.is_some() {
            return None;
        }
        let options = &self.state.env.options;
        let now = options.clock.now();
        let rested =
            |table: &Table| self.failures.get(&table.id).is_none_or(|failed| *failed <= now.minus(RETRY_AFTER));
        let heavy = (self.marks.bytes() > options.limits.delete_bytes).then(|| policy::heaviest_deletes(snapshot));
        let later = snapshot.tables.range((Bound::Excluded(self.last_served), Bound::Unbounded));
        let in_turn = later.chain(snapshot.tables.range(..=self.last_served));
        let routine = in_turn.filter_map(|(_, table)| policy::next_job(table, snapshot, now, &options.limits));
        heavy.flatten().into_iter().chain(routine).find(|job| rested(&job.table))
    }

    fn rewrite_next(&mut self) -> Result<bool> {
        let (env, snapshot) = (&self.state.env, self.state.snapshot());
        let Some(job) = self.next_job(&snapshot) else { return Ok(false) };
        let table = job.table.id;
        self.last_served = table;
        let done = job.write(&snapshot, env).and_then(|written| written.publish(&self.state));
        match done {
            Ok(()) => self.failures.remove(&table),
            Err(_) => self.failures.insert(table, env.options.clock.now()),
        };
        done.map(|()| true)
    }
}

/// A rewrite whose segments are written. Commits go on meanwhile; other maintenance waits.
pub struct PendingRewrite<'a> {
    maintenance: MutexGuard<'a, Maintenance>,
    written: Written,
    completes: bool,
}

impl PendingRewrite<'_> {
    /// Puts the new segments in the old parts' place. Returns false if a pack has more to do.
    pub fn publish(mut self) -> Result<bool> {
        self.written.publish(&self.maintenance.state)?;
        self.maintenance.tidy()?;
        MutexGuard::unlock_fair(self.maintenance);
        Ok(self.completes)
    }
}
