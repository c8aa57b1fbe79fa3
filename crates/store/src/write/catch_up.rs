//! Restates a draft on top of the table as it is now. This is the whole of conflict detection.
//!
//! | since the draft's snapshot                              | result                                       |
//! |---------------------------------------------------------|----------------------------------------------|
//! | a row that it deletes was rewritten elsewhere           | the delete follows the row                   |
//! | a row that it deletes was deleted                       | a conflict, unless the draft can settle it   |
//! | a key that it inserts gained a live row                 | the same                                     |
//! | values that it gives a unique index gained a live row  | a conflict                                   |
//! | the table was altered, and the draft's rows still fit   | they are taken                               |
//! | a view followed a rename, on either side                | both changes are kept: see `renames`         |
//! | any other change of definition, on either side          | a conflict                                   |
//!
//! To settle a key is to take back the draft's row for it, and insert again what was given for it.
//!
//! A large draft does all this off the commit loop, so that only the last moments are left for the loop.

use std::sync::Arc;

use tricklehouse_types::Value;

use super::OnConflict;
use super::draft::{Draft, Intent, LARGE_ROWS};
use crate::codec::key::Key;
use crate::deletes::{Bits, Deletes};
use crate::environment::Environment;
use crate::maintain::Moves;
use crate::segment::Caching;
use crate::table::Table;
use crate::{CommitId, Result, Selection, TableView};

impl Draft {
    /// Whether catching up with `current` could hold the commit loop for long.
    pub fn is_far_behind(&self, current: &Table) -> bool {
        self.is_large() && current.changed_rows - self.view.committed.changed_rows > LARGE_ROWS
    }

    pub fn catch_up(&mut self, current: &Arc<Table>, moves: &Moves, env: &Arc<Environment>) -> Result<()> {
        let base = Arc::clone(&self.view.committed);
        if Arc::ptr_eq(&base, current) {
            return Ok(());
        }
        let written_since = current.last_write > base.last_write;
        if current.dropped.is_some() || (self.exclusive && written_since) {
            return Err(self.conflict());
        }
        if !Arc::ptr_eq(base.def(), current.def()) {
            let (before, now) = (base.def(), current.def());
            if self.intent != Intent::Write || !now.accepts_rows_of(before) || now.additive != before.additive {
                return Err(self.conflict());
            }
            if self.settlement == Some(OnConflict::Replace) {
                // It was never given the columns that have been added since.
                let given = now.columns().map(|column| column.id).filter(|id| id.index() < before.columns_ever());
                self.settlement = Some(now.overwriting(given.collect()));
            }
            self.set_def(Arc::clone(now));
        }
        self.view.committed = Arc::clone(current);
        let lost = self.follow_deletes(&base, moves);
        if lost.total().rows > 0 && (self.view.def.key.is_empty() || self.settlement.is_none()) {
            return Err(self.conflict());
        }
        self.end_statement();
        if written_since && !self.view.def.key.is_empty() {
            self.settle_collisions(base.last_write, env)?;
        }
        for index in self.view.def.unique_indexes().filter(|_| written_since) {
            if self.view.repeat_among(index, &self.own_rows(false)?, base.last_write)?.is_some() {
                return Err(self.conflict());
            }
        }
        if lost.total().rows == 0 {
            return Ok(());
        }
        let (base, now) = (TableView::new(base, Arc::clone(&self.view.def), None), TableView::of(current));
        for row in lost.pages().flat_map(|(page, rows)| rows.rows(page)) {
            let key = base.key_of(row)?;
            match now.find_key(Key::new(&key))? {
                None => self.settle(Key::new(&key), env)?,
                // A collision, and so settled above.
                Some(theirs) if self.view.own_deletes.contains(theirs) => {}
                Some(_) => return Err(self.conflict()),
            }
        }
        Ok(())
    }

    /// Points the deletes at where their rows lie now. Returns, by their old ids, those that are dead already.
    fn follow_deletes(&mut self, base: &Table, moves: &Moves) -> Deletes {
        let view = &mut self.view;
        let current = &view.committed;
        let is_held = |row| view.own.holder(row).is_some() || current.parts.holder(row).is_some();
        // Chunks leave a table from the oldest on, so if a page's first deleted row stays, all of them do.
        let stands = |page, rows: &Bits| {
            rows.and(&current.deletes.page(page)).is_empty()
                && (current.epoch == base.epoch || rows.rows(page).next().is_none_or(is_held))
        };
        if view.own_deletes.pages().all(|(page, rows)| stands(page, &rows)) {
            return Deletes::default();
        }
        let moves = moves.between(base, current);
        let (mut followed, mut lost) = (Deletes::default(), Deletes::default());
        for (page, rows) in view.own_deletes.pages() {
            if stands(page, &rows) {
                followed.add(page, rows, CommitId::PENDING);
                continue;
            }
            for row in rows.rows(page) {
                let now = moves.iter().try_fold(row, |row, moved| moved.follow(row));
                match now.filter(|now| is_held(*now) && !current.deletes.contains(*now)) {
                    Some(now) => followed.add_row(now, CommitId::PENDING),
                    None => lost.add_row(row, CommitId::PENDING),
                }
            }
        }
        view.own_deletes = followed;
        lost
    }

    /// Settles each key that has both a live row of the draft and one that was committed after `since`.
    fn settle_collisions(&mut self, since: CommitId, env: &Arc<Environment>) -> Result<()> {
        let view = self.view.clone();
        let mut settle_found = |keys: Vec<Key<'_>>, in_own: bool| {
            let (parts, since) = if in_own { (&view.own, CommitId(0)) } else { (&view.committed.parts, since) };
            let mut found = vec![None; keys.len()];
            parts.find(&keys, &mut found, since, |row| view.is_live(row))?;
            keys.into_iter().zip(found).filter(|(_, row)| row.is_some()).try_for_each(|(key, _)| self.settle(key, env))
        };
        if view.own.segments().is_empty() {
            return view.own.chunks().try_for_each(|chunk| {
                let live = (0..chunk.rows).filter(|position| !view.own_deletes.contains(chunk.first.plus(*position)));
                settle_found(live.map(|position| chunk.key(position)).collect(), false)
            });
        }
        // The draft is large, so go through what the others wrote instead.
        for part in TableView::of(&view.committed).select(Selection::GainedSince(since), Caching::Pass) {
            for block in 0..part.blocks() {
                let mut offsets = part.visible(block)?.offsets(part.block_rows(block));
                offsets.retain(|offset| view.is_live(part.block_span(block).start.plus(*offset)));
                if !offsets.is_empty() {
                    let keys = part.keys(block, &view.def)?;
                    settle_found(offsets.iter().map(|offset| Key::new(keys.get(*offset))).collect(), true)?;
                }
            }
        }
        Ok(())
    }

    fn settle(&mut self, key: Key<'_>, env: &Arc<Environment>) -> Result<()> {
        let rule = self.settlement.clone().filter(|_| !self.was_overwritten(key)).ok_or_else(|| self.conflict())?;
        let mine = self.view.find_key(key)?.filter(|row| self.view.own.holder(*row).is_some());
        let mine = mine.ok_or_else(|| self.conflict())?;
        let kept = self.incoming.as_mut().map_or(Ok(None), |incoming| incoming.take(key))?;
        let given = kept.map_or_else(|| self.view.row(mine), Ok)?;
        self.view.own_deletes.add_row(mine, CommitId::PENDING);
        self.insert_row(&given, &rule, env)?;
        self.bound_memory(env)
    }

    fn take(&mut self, key: Key<'_>) -> Result<Option<Vec<Value<'static>>>> {
        let Some(row) = self.view.find_key(key)? else { return Ok(None) };
        self.view.own_deletes.add_row(row, CommitId::PENDING);
        self.view.row(row).map(Some)
    }
}
