//! Checks every checksum and invariant of a folder, and changes nothing.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use arrow::array::Array;

use crate::codec::key::Key;
use crate::commit::{Checkpoint, LogContents};
use crate::environment::Environment;
use crate::read::Source;
use crate::segment::{Caching, Prober};
use crate::table::Table;
use crate::{CommitId, Error, Part, Result, Selection, Snapshot, Stage, TableId, TableView, recovery};

#[derive(Default, Debug)]
pub struct Verification {
    /// Empty if all is well.
    pub problems: Vec<String>,
    /// What is not a fault, but worth knowing.
    pub notes: Vec<String>,
    pub summary: String,
}

impl Verification {
    pub(crate) fn of_closed(env: &Arc<Environment>) -> Self {
        let mut report = Self::default();
        let Some(recovered) = report.check(recovery::read(env)) else {
            report.summary = "the warehouse cannot be opened".into();
            return report;
        };
        let torn = recovered.last_log.torn_bytes;
        if torn > 0 {
            report
                .notes
                .push(format!("the log ends in {torn} bytes that are no whole commit; the next start cuts them off"));
        }
        report.check_tables(&recovered.snapshot);
        report
    }

    /// Checks the checkpoint and the logs of an open store. The current log is read up to `log_end`.
    pub(crate) fn check_logs(&mut self, logs: std::ops::RangeInclusive<u64>, log_end: u64, env: &Environment) {
        self.check(Checkpoint::read(env));
        let mut end = Some(log_end);
        for number in logs.rev() {
            end = self.check(LogContents::read(number, end, env)).map(|log| log.header.previous_end);
        }
    }

    pub(crate) fn check_tables(&mut self, snapshot: &Snapshot) {
        let (mut segments, mut rows) = (0, 0);
        for table in snapshot.tables.values() {
            let sound_before = self.problems.len();
            for segment in table.parts.segments().iter().chain(table.parts.history()) {
                self.check(segment.check_whole_file());
                segments += 1;
            }
            if self.problems.len() == sound_before {
                let live = self.check(check_rows(table, snapshot.commit)).unwrap_or(0);
                rows += if table.id == TableId::COMMITS || table.dropped.is_some() { 0 } else { live };
            }
        }
        let (commit, tables) = (snapshot.commit, snapshot.table_ids().count());
        self.summary = format!("commit {commit}, tables: {tables}, live rows: {rows}, segments: {segments}");
    }

    fn check<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.problems.push(error.to_string())).ok()
    }
}

/// Decodes every row, and returns how many are live.
fn check_rows(table: &Arc<Table>, commit: CommitId) -> Result<usize> {
    let view = TableView::of(table);
    let parts = &table.parts;
    let segments = parts.segments().iter().chain(parts.history()).cloned().map(Source::Segment);
    let sources = segments.chain(parts.chunks().cloned().map(Source::Chunk));
    let (mut live, mut dead) = (0, 0);
    for part in view.wrap(sources, Selection::Live, Caching::Pass) {
        let mut visible = 0;
        for block in 0..part.blocks() {
            let offsets = part.visible(block)?.offsets(part.block_rows(block));
            visible += offsets.len();
            if let Some(what) = broken_promise(&view, &part, block, &offsets, commit)? {
                return Err(Error::Damaged {
                    file: part.info().name,
                    what: format!("in table \"{}\", {what}", view.def.name),
                });
            }
        }
        live += visible;
        dead += if part.stage() == Stage::History { 0 } else { part.rows() - visible };
    }
    if segments_share_a_live_key(table)? {
        return Err(Error::internal(format!("table \"{}\" has two live rows with one key", view.def.name)));
    }
    match dead == table.deletes.total().rows {
        true => Ok(live),
        false => Err(Error::internal(format!("table \"{}\" has deletion marks without a row", view.def.name))),
    }
}

fn broken_promise(
    view: &TableView,
    part: &Part,
    block: usize,
    live: &[usize],
    commit: CommitId,
) -> Result<Option<String>> {
    for column in view.def.columns() {
        let array = part.column(block, column)?;
        if column.not_null && array.null_count() > 0 && live.iter().any(|offset| array.is_null(*offset)) {
            return Ok(Some(format!("NOT NULL column \"{}\" holds a NULL", column.name)));
        }
    }
    let (written, deleted) = (part.written(block)?, part.deleted(block)?);
    let in_order = |(written, deleted): (&i64, &i64)| {
        (1..=commit.0).contains(written) && (*deleted == CommitId::NEVER.0 || (*written..=commit.0).contains(deleted))
    };
    if !written.values().iter().zip(deleted.values()).all(in_order) {
        return Ok(Some("a row's commits are out of order".into()));
    }
    if view.def.key.is_empty() || live.is_empty() {
        return Ok(None);
    }
    let (keys, first) = (part.keys(block, &view.def)?, part.block_span(block).start);
    let keys: Vec<Key<'_>> = live.iter().map(|offset| Key::new(keys.get(*offset))).collect();
    let rows = live.iter().map(|offset| Some(first.plus(*offset)));
    let found = match &part.source {
        Source::Segment(segment) => {
            let mut found = vec![None; keys.len()];
            Prober::new(segment, keys.len())?
                .find(keys.iter().copied().zip(0..), |at: usize, row| found[at] = Some(row))?;
            found
        }
        Source::Chunk(chunk) => {
            let mut elsewhere = vec![None; keys.len()];
            let is_another = |row| view.is_live(row) && !chunk.span().contains(&row);
            view.committed.parts.find(&keys, &mut elsewhere, CommitId(0), is_another)?;
            keys.iter().zip(elsewhere).map(|(key, other)| other.or(chunk.find(*key))).collect::<Vec<_>>()
        }
    };
    Ok((!found.into_iter().eq(rows)).then(|| "the key index does not lead to a live row, or a key is repeated".into()))
}

/// Merges the segments' indexes, so that the time does not grow with their number as looking each key up would.
fn segments_share_a_live_key(table: &Table) -> Result<bool> {
    let mut indexes =
        table.parts.segments().iter().map(|segment| segment.keys_in_order()).collect::<Result<Vec<_>>>()?;
    let mut next_live = |index: usize| {
        let live = indexes[index].find(|entry| !entry.as_ref().is_ok_and(|(_, row)| table.deletes.contains(*row)));
        Ok::<_, Error>(live.transpose()?.map(|(key, _)| Reverse((key, index))))
    };
    let mut heads = BinaryHeap::new();
    for index in 0..table.parts.segments().len() {
        heads.extend(next_live(index)?);
    }
    while let Some(Reverse((key, index))) = heads.pop() {
        heads.extend(next_live(index)?);
        if heads.peek().is_some_and(|Reverse((next, _))| *next <= key) {
            return Ok(true);
        }
    }
    Ok(false)
}
