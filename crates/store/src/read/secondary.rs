//! Finds live rows by the columns of a secondary index, and so the rows that break a unique one.

use bytes::Bytes;
use tricklehouse_types::Value;

use super::{Part, Source, TableView, Visible};
use crate::codec::hashes;
use crate::codec::key::{self, Key, Keys};
use crate::stage::{Body, Chunk};
use crate::{Column, ColumnId, CommitId, Index, Result, RowId, Selection, Stage};

/// Each part is searched once for so many rows.
const ROWS_AT_ONCE: usize = 1 << 19;

/// Some rows of one block.
pub type BlockRows = (Part, usize, Visible);

impl TableView {
    /// The live rows that may have `values` in the columns of `index`. Hardly any of them has not.
    pub fn candidates(&self, index: &Index, values: &[Value<'_>]) -> Result<Vec<RowId>> {
        let mut rows = Vec::new();
        self.find_hashes(&index.columns, &[Key::new(&key_of(values)).hash], CommitId(0), |_, row| rows.push(row))?;
        Ok(rows)
    }

    /// The live row that has `values`, none of them NULL, in the columns of a unique index.
    pub fn find_unique(&self, index: &Index, values: &[Value<'_>]) -> Result<Option<RowId>> {
        for row in self.candidates(index, values)? {
            if key_of(&self.indexed_values(index, row)?) == key_of(values) {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    /// The values that one of `rows` shares in `index` with another live row, of a part written after `since`.
    pub fn repeat_among(
        &self,
        index: &Index,
        rows: &[BlockRows],
        since: CommitId,
    ) -> Result<Option<Vec<Value<'static>>>> {
        let (mut sought, columns) = (Vec::new(), self.columns_of(&index.columns));
        for (number, (part, block, visible)) in rows.iter().enumerate() {
            let arrays = columns.iter().map(|column| part.column(*block, column)).collect::<Result<Vec<_>>>()?;
            let (keys, span) = (Keys::of(&arrays)?, part.block_span(*block));
            let offsets = visible.offsets(keys.len()).into_iter();
            let whole = offsets.filter(|offset| arrays.iter().all(|array| array.is_valid(*offset)));
            sought.extend(whole.map(|offset| (Key::new(keys.get(offset)).hash, span.start.plus(offset))));
            if (sought.len() >= ROWS_AT_ONCE || number + 1 == rows.len())
                && let Some(values) = self.repeat_of(index, std::mem::take(&mut sought), since)?
            {
                return Ok(Some(values));
            }
        }
        Ok(None)
    }

    /// Every block that has a live row.
    pub fn live_blocks(&self) -> Result<Vec<BlockRows>> {
        blocks_of(self.parts(Selection::Live))
    }

    fn repeat_of(
        &self,
        index: &Index,
        mut rows: Vec<(u64, RowId)>,
        since: CommitId,
    ) -> Result<Option<Vec<Value<'static>>>> {
        rows.sort_unstable();
        let runs: Vec<_> = rows.chunk_by(|a, b| a.0 == b.0).collect();
        let (hashes, mut suspects): (Vec<_>, _) = (runs.iter().map(|run| run[0].0).collect(), Vec::new());
        self.find_hashes(&index.columns, &hashes, since, |run, other| {
            suspects.extend((runs[run].len() > 1 || runs[run][0].1 != other).then_some((run, other)));
        })?;
        for (run, other) in suspects {
            let values = self.indexed_values(index, other)?;
            for (_, row) in runs[run].iter().filter(|(_, row)| *row != other) {
                if key_of(&self.indexed_values(index, *row)?) == key_of(&values) {
                    return Ok(Some(values));
                }
            }
        }
        Ok(None)
    }

    fn indexed_values(&self, index: &Index, row: RowId) -> Result<Vec<Value<'static>>> {
        let each = index.columns.iter().map(|id| self.values(row, &[self.def.column(*id)]));
        Ok(each.collect::<Result<Vec<_>>>()?.concat())
    }

    fn columns_of(&self, ids: &[ColumnId]) -> Vec<&Column> {
        ids.iter().map(|id| self.def.column(*id)).collect()
    }

    /// Gives `found` the place of each of `sought`, which are in order, with each live row that has that hash.
    fn find_hashes(
        &self,
        ids: &[ColumnId],
        sought: &[u64],
        since: CommitId,
        mut found: impl FnMut(usize, RowId),
    ) -> Result<()> {
        let columns = self.columns_of(ids);
        let parts = self.parts(Selection::Live).into_iter();
        for part in parts.filter(|part| part.stage() != Stage::History && part.written_range().1 > since) {
            let first = part.span().start;
            let mut found = |place, position| {
                if self.is_live(first.plus(position)) {
                    found(place, first.plus(position));
                }
            };
            let build = || entries_of(&part, &columns);
            let entries = match &part.source {
                Source::Segment(segment) => {
                    segment.find_hashes(ids, sought, build, found)?;
                    continue;
                }
                Source::Chunk(Chunk { body: Body::Merged(merged), .. }) => merged.entries(ids, build)?,
                Source::Chunk(_) => build()?,
            };
            for (place, hash) in sought.iter().enumerate() {
                hashes::positions(&entries, *hash).for_each(|position| found(place, position));
            }
        }
        Ok(())
    }
}

pub(crate) fn blocks_of(parts: impl IntoIterator<Item = Part>) -> Result<Vec<BlockRows>> {
    let mut blocks = Vec::new();
    for part in parts {
        for block in 0..part.blocks() {
            blocks.push((part.clone(), block, part.visible(block)?));
        }
    }
    blocks.retain(|(.., visible)| !matches!(visible, Visible::None));
    Ok(blocks)
}

fn entries_of(part: &Part, columns: &[&Column]) -> Result<Bytes> {
    let mut keys = Keys::default();
    for block in 0..part.blocks() {
        keys.extend(&columns.iter().map(|column| part.column(block, column)).collect::<Result<Vec<_>>>()?)?;
    }
    Ok(hashes::entries(&keys, 0..).into())
}

fn key_of(values: &[Value<'_>]) -> Vec<u8> {
    let mut bytes = Vec::new();
    values.iter().for_each(|value| key::push_value(&mut bytes, value));
    bytes
}
