//! Reads a folder back into a snapshot: the checkpoint, then each log from the one that it names.
//!
//! | found                                                  | means                        | so               |
//! |--------------------------------------------------------|------------------------------|------------------|
//! | a bad frame with no good header after it, in the last log | a write that was never acknowledged | cut it off |
//! | a bad frame anywhere else                              | damage                       | refuse to open   |
//! | a log or segment that the state names is missing       | damage                       | refuse to open   |
//! | a segment that nothing names, an older log             | work that was cut short      | remove it        |
//! | no checkpoint, and at most an empty first log          | a new folder                 | create it        |
//!
//! Nothing is changed on disk until everything has been read and found sound.

use std::sync::Arc;

use tricklehouse_types::SqlState;

use crate::commit::{Checkpoint, LogContents, LogWriter, Record};
use crate::disk::FileName;
use crate::environment::Environment;
use crate::segment::SegmentFiles;
use crate::{Result, Snapshot};

const FIRST_LOG: u64 = 1;

pub(crate) struct Recovered {
    pub snapshot: Snapshot,
    pub checkpoint_log: u64,
    pub last_log: LogContents,
    files: Vec<FileName>,
}

/// Makes an empty warehouse, unless the folder has one.
pub(crate) fn create_if_new(env: &Environment) -> Result<()> {
    let files = env.folder.list()?;
    let half_made = |name: &FileName| match name {
        FileName::Unfinished => true,
        FileName::Log(FIRST_LOG) => LogContents::read(FIRST_LOG, None, env).is_ok_and(|log| log.is_empty()),
        _ => false,
    };
    if files.iter().all(half_made) {
        LogWriter::install(LogWriter::prepare(FIRST_LOG, 0, env)?, env)?;
        Checkpoint::of(&Snapshot::empty(), FIRST_LOG, &[], env)?.write(env)?;
    }
    Ok(())
}

/// Reads the folder without changing it.
pub(crate) fn read(env: &Arc<Environment>) -> Result<Recovered> {
    let files = env.folder.list()?;
    let require = |name| match files.binary_search(&name) {
        Ok(_) => Ok(()),
        Err(_) => Err(env.folder.damaged(name, "it is missing")),
    };
    if files.is_empty() {
        let message = format!("\"{}\" holds no warehouse", env.folder.path());
        return Err(SqlState::UNDEFINED_FILE.error(message).into());
    }
    require(FileName::Checkpoint)?;
    let checkpoint = Checkpoint::read(env)?;
    let (checkpoint_log, log_bytes) = (checkpoint.log, checkpoint.log_bytes);
    let mut snapshot = checkpoint.into_snapshot(env);

    let logs = files.iter().filter_map(|name| if let FileName::Log(number) = name { Some(*number) } else { None });
    let newest = logs.max().unwrap_or(0);
    let read_log = |number| require(FileName::Log(number)).and_then(|()| LogContents::read(number, None, env));
    let mut log = read_log(checkpoint_log)?;
    if (log.end as u64) < log_bytes {
        return Err(log.damaged_at_end());
    }
    for number in checkpoint_log + 1..=newest {
        let next = read_log(number)?;
        if next.header.previous_end != log.end as u64 {
            return Err(log.damaged_at_end());
        }
        replay(&log, &mut snapshot, env)?;
        log = next;
    }
    replay(&log, &mut snapshot, env)?;

    let segments =
        snapshot.tables.values().flat_map(|table| table.parts.segments().iter().chain(table.parts.history()));
    segments.map(|segment| FileName::Segment(segment.meta.id)).try_for_each(require)?;
    Ok(Recovered { snapshot, checkpoint_log, last_log: log, files })
}

fn replay(log: &LogContents, snapshot: &mut Snapshot, env: &Arc<Environment>) -> Result<()> {
    for record in log.records() {
        let record = record?;
        if let Record::Commit(commit) = &record
            && commit.id != snapshot.commit.next()
        {
            let what = format!("commit {} follows commit {}", commit.id, snapshot.commit);
            return Err(env.folder.damaged(FileName::Log(log.header.number), what));
        }
        snapshot.apply(&record, env)?;
    }
    Ok(())
}

impl Recovered {
    /// Makes what was read durable, removes what is left over, and returns the log, ready for more.
    pub fn resume(&self, env: &Environment) -> Result<LogWriter> {
        // The names that were just read may be ones that the last process never got to sync.
        env.folder.sync()?;
        if self.last_log.torn_bytes > 0 {
            tracing::warn!(bytes = self.last_log.torn_bytes, "cutting off a log write that was never acknowledged");
        }
        let log = LogWriter::resume(&self.last_log, env)?;
        for name in &self.files {
            match name {
                FileName::Segment(id) => env.files.adopt(*id),
                FileName::Log(number) if *number < self.checkpoint_log => env.folder.remove(*name)?,
                FileName::Unfinished => env.folder.remove(*name)?,
                FileName::Log(_) | FileName::Checkpoint => {}
            }
        }
        SegmentFiles::collect(env)?;
        Ok(log)
    }
}
