//! Restates a draft on top of the table as it is now. This is the whole of conflict detection.
//!
//! | since the draft's snapshot                              | result                                       |
//! |---------------------------------------------------------|----------------------------------------------|
//! | a row that it deletes was rewritten elsewhere           | the delete follows the row                   |
//! | a row that it deletes was deleted                       | a conflict, unless the draft can settle it   |
//! | a key that it inserts gained a live row                 | the same                                     |
//! | the table was altered, and the draft's rows still fit   | they are taken                               |
//! | any other change of definition, on either side          | a conflict                                   |
//!
//! A large draft does this once off the commit loop, so that only the last moments are left for the loop.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::OnConflict;
use super::draft::{Draft, Intent};
use super::insert::{combine, subtract};
use crate::codec::key::Key;
use crate::deletes::{Bits, Deletes};
use crate::environment::Environment;
use crate::maintain::Moves;
use crate::parts::Parts;
use crate::segment::Caching;
use crate::table::Table;
use crate::{CommitId, Result, RowId, Selection, TableView};

impl Draft {
    pub fn catch_up(&mut self, current: &Arc<Table>, moves: &Moves, env: &Environment) -> Result<()> {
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
            self.view.def = Arc::clone(now);
        }
        self.view.committed = Arc::clone(current);
        let lost = self.follow_deletes(&base, moves);
        if !written_since && lost.is_empty() {
            return Ok(());
        }
        if self.view.def.key.is_empty() || (self.settlement.is_none() && !lost.is_empty()) {
            return if lost.is_empty() { Ok(()) } else { Err(self.conflict()) };
        }
        let mut contested = self.colliding_keys(base.last_write)?;
        if contested.is_empty() && lost.is_empty() {
            return Ok(());
        }
        let base = TableView::new(base, Arc::clone(&self.view.def), None);
        contested.extend(lost.into_iter().map(|row| base.key_of(row)).collect::<Result<Vec<_>>>()?);
        contested.iter().try_for_each(|key| self.settle(Key::new(key), &base, env))
    }

    /// Points the deletes at where their rows lie now. Returns, by their old ids, those that are dead already.
    fn follow_deletes(&mut self, base: &Table, moves: &Moves) -> Vec<RowId> {
        let view = &mut self.view;
        let current = &view.committed;
        let is_held = |row| view.own.holder(row).is_some() || current.parts.holder(row).is_some();
        // Chunks leave a table from the oldest on, so if a page's first deleted row stays, all of them do.
        let stands = |page, rows: &Bits| {
            rows.and(&current.deletes.page(page)).is_empty()
                && (current.epoch == base.epoch || rows.rows(page).next().is_none_or(is_held))
        };
        if view.own_deletes.pages().all(|(page, rows)| stands(page, &rows)) {
            return Vec::new();
        }
        let moves = moves.between(base, current);
        let (mut followed, mut lost) = (Deletes::default(), Vec::new());
        for (page, rows) in view.own_deletes.pages() {
            if stands(page, &rows) {
                followed.add(page, rows, CommitId::PENDING);
                continue;
            }
            for row in rows.rows(page) {
                let now = moves.iter().try_fold(row, |row, moved| moved.follow(row));
                match now.filter(|now| is_held(*now) && !current.deletes.contains(*now)) {
                    Some(now) => followed.add_row(now, CommitId::PENDING),
                    None => lost.push(row),
                }
            }
        }
        view.own_deletes = followed;
        lost
    }

    /// The keys that have both a live row of the draft and one that was committed after `since`.
    fn colliding_keys(&self, since: CommitId) -> Result<BTreeSet<Vec<u8>>> {
        let view = &self.view;
        let mut colliding = BTreeSet::new();
        let mut probe = |keys: &[Key<'_>], parts: &Parts, since| {
            let mut found = vec![None; keys.len()];
            parts.find(keys, &mut found, since, |row| view.is_live(row))?;
            colliding
                .extend(keys.iter().zip(found).filter(|(_, row)| row.is_some()).map(|(key, _)| key.bytes.to_vec()));
            Result::<()>::Ok(())
        };
        if view.own.segments().is_empty() {
            for chunk in view.own.chunks() {
                let live = (0..chunk.rows).filter(|position| !view.own_deletes.contains(chunk.first.plus(*position)));
                probe(&live.map(|position| chunk.key(position)).collect::<Vec<_>>(), &view.committed.parts, since)?;
            }
        } else {
            // The draft is large, so go through what the others wrote instead.
            for part in TableView::of(&view.committed).select(Selection::GainedSince(since), Caching::Pass) {
                for block in 0..part.blocks() {
                    let (first, mut offsets) =
                        (part.block_span(block).start, part.visible(block)?.offsets(part.block_rows(block)));
                    offsets.retain(|offset| view.is_live(first.plus(*offset)));
                    if !offsets.is_empty() {
                        let keys = part.keys(block, &view.def)?;
                        let keys: Vec<_> = offsets.iter().map(|offset| Key::new(keys.get(*offset))).collect();
                        probe(&keys, &view.own, CommitId(0))?;
                    }
                }
            }
        }
        Ok(colliding)
    }

    /// Writes the draft's row for `key` again, as if the draft had begun after those who wrote that key meanwhile.
    fn settle(&mut self, key: Key<'_>, base: &TableView, env: &Environment) -> Result<()> {
        let rule = self.settlement.clone().filter(|_| !self.was_overwritten(key)).ok_or_else(|| self.conflict())?;
        let mine = self.view.find_key(key)?.filter(|row| self.view.own.holder(*row).is_some());
        let mine = mine.ok_or_else(|| self.conflict())?;
        self.view.own_deletes.add_row(mine, CommitId::PENDING);
        let theirs = self.view.find_key(key)?;
        let mut values = self.view.row(mine)?;
        match (&rule, theirs) {
            (OnConflict::Skip, _) => return Ok(()),
            // The columns that it kept came from a row that is gone.
            (OnConflict::Update(_), None) => return Err(self.conflict()),
            (OnConflict::Add, _) => {
                if let Some(before) = base.find_key(key)? {
                    subtract(&self.view.def, &mut values, &base.row(before)?)?;
                }
            }
            _ => {}
        }
        let Some(theirs) = theirs else { return self.append(key.bytes, &values, env) };
        let combined = combine(&self.view.def, &rule, &values, || self.view.row(theirs))?;
        self.view.own_deletes.add_row(theirs, CommitId::PENDING);
        self.append(key.bytes, combined.as_deref().unwrap_or(&values), env)
    }
}
