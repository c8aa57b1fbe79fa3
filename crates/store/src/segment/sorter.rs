//! Turns a stream of rows into sorted segments, holding one segment's worth at a time.
//!
//! Every segment is made here: by a large transaction, a checkpoint, a pack or a merge.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::compute::interleave;

use super::writer::{SegmentWriter, commit_range};
use super::{Segment, Stage};
use crate::codec::key::Keys;
use crate::environment::Environment;
use crate::{Column, ColumnId, Part, Reservation, Result, TableDef, Visible, decoded_bytes};

/// The sort's keys and orders, for each row.
const SORT_BYTES_A_ROW: usize = 48;
/// The most that one column of one block should take when it is decoded.
const BLOCK_COLUMN_BYTES: usize = 512 << 10;

pub(crate) struct Sorter<'a> {
    env: &'a Arc<Environment>,
    def: &'a TableDef,
    stage: Stage,
    /// The table's columns to keep, then the hidden ones.
    columns: Vec<Column>,
    batches: Vec<Vec<ArrayRef>>,
    rows: usize,
    reservation: Reservation,
    segments: Vec<Arc<Segment>>,
    destinations: Option<Vec<u32>>,
}

/// The segments, and if asked for, where each row went: its place among all their rows, in the order given.
pub(crate) struct Sorted {
    pub segments: Vec<Arc<Segment>>,
    pub destinations: Vec<u32>,
}

impl<'a> Sorter<'a> {
    pub fn new(def: &'a TableDef, mut columns: Vec<Column>, stage: Stage, env: &'a Arc<Environment>) -> Self {
        columns.push(Column::written());
        columns.extend((stage == Stage::History).then(Column::deleted));
        let (batches, segments) = Default::default();
        let reservation = env.memory.reserve(0);
        Self { env, def, stage, columns, batches, rows: 0, reservation, segments, destinations: None }
    }

    /// About how much it reserves for all the rows of `segment`, the hidden columns included.
    pub fn bytes_for(segment: &Segment) -> usize {
        segment.meta.decoded_bytes + segment.meta.rows * (SORT_BYTES_A_ROW + 2 * size_of::<i64>())
    }

    pub fn with_destinations(self) -> Self {
        Self { destinations: Some(Vec::new()), ..self }
    }

    /// Takes the `visible` rows of one block.
    pub fn push(&mut self, part: &Part, block: usize, visible: &Visible) -> Result<()> {
        let read = |column: &Column| -> Result<ArrayRef> {
            match column.id {
                ColumnId::WRITTEN => Ok(Arc::new(part.written(block)?)),
                ColumnId::DELETED => Ok(Arc::new(part.deleted(block)?)),
                _ => part.column(block, column),
            }
        };
        let batch = visible.select(self.columns.iter().map(read))?;
        if batch.is_empty() {
            return Ok(());
        }
        // Whole blocks of a merged chunk are shared with it, and it has reserved them.
        let shared = matches!(visible, Visible::All) && part.stage() == Stage::Merged;
        let copied: usize = batch.iter().filter(|_| !shared).map(|array| array.get_array_memory_size()).sum();
        self.reservation.grow(copied + batch[0].len() * SORT_BYTES_A_ROW);
        self.rows += batch[0].len();
        self.batches.push(batch);

        let limits = &self.env.options.limits;
        if self.rows >= limits.segment_rows || self.reservation.bytes() >= limits.segment_bytes {
            self.write_segment()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Sorted> {
        self.write_segment()?;
        Ok(Sorted { segments: self.segments, destinations: self.destinations.unwrap_or_default() })
    }

    fn write_segment(&mut self) -> Result<()> {
        let mut columns = self.columns.clone();
        let written_at = self.place_of(ColumnId::WRITTEN);
        let Some(written) = self.batches.iter().fold(None, |range, batch| commit_range(range, &batch[written_at]))
        else {
            return Ok(());
        };
        let indexed = self.stage != Stage::History;
        let keys = self.keys(if indexed || self.def.cluster_by.is_empty() { &self.def.key } else { &[] })?;
        let key_order = keys.order();
        let order = match (self.def.cluster_by.as_slice(), self.def.key.as_slice()) {
            ([], []) => (0..self.rows as u32).collect(),
            ([], _) => key_order.clone(),
            (cluster_by, _) => self.keys(cluster_by)?.order(),
        };
        let mut positions = vec![0; self.rows];
        order.iter().enumerate().for_each(|(position, row)| positions[*row as usize] = position as u32);

        // One commit for all rows is kept in the segment's entry, unless the file would have no column at all.
        if written.0 == written.1 && columns.len() > 1 {
            columns.remove(written_at);
            self.batches.iter_mut().for_each(|batch| drop(batch.remove(written_at)));
        }
        let block_rows = self.block_rows();
        let mut writer = SegmentWriter::create(&columns, block_rows, self.env)?;
        let starts: Vec<usize> =
            self.batches.iter().scan(0, |next, batch| Some(std::mem::replace(next, *next + batch[0].len()))).collect();
        for rows in order.chunks(block_rows) {
            writer.write_block(&self.gather(rows, &starts)?)?;
        }
        let indexed_rows = if indexed { key_order.as_slice() } else { &[] };
        let entries = indexed_rows.iter().map(|row| (keys.get(*row as usize), positions[*row as usize]));
        let segment = writer.finish(self.stage, written, entries)?;

        if let Some(destinations) = &mut self.destinations {
            let earlier = destinations.len() as u32;
            destinations.extend(positions.iter().map(|position| earlier + position));
        }
        self.segments.push(segment);
        self.batches.clear();
        self.rows = 0;
        self.reservation.resize(0);
        Ok(())
    }

    /// Fewer than usual if a column is wide, because reading one row decodes a whole block of it.
    fn block_rows(&self) -> usize {
        let bytes = |column: usize| self.batches.iter().map(|batch| decoded_bytes(&batch[column])).sum::<usize>();
        let widest = (0..self.batches[0].len()).map(bytes).max().unwrap_or(0).div_ceil(self.rows);
        let fitting = (BLOCK_COLUMN_BYTES / widest.max(1)).max(1);
        (1 << fitting.ilog2()).min(self.env.options.limits.block_rows)
    }

    fn place_of(&self, id: ColumnId) -> usize {
        self.columns.partition_point(|column| column.id < id)
    }

    fn keys(&self, ids: &[ColumnId]) -> Result<Keys> {
        let mut keys = Keys::default();
        for batch in &self.batches {
            keys.extend(&ids.iter().map(|id| Arc::clone(&batch[self.place_of(*id)])).collect::<Vec<_>>())?;
        }
        Ok(keys)
    }

    /// The columns of `rows`, which are numbered across the batches that begin at `starts`.
    fn gather(&self, rows: &[u32], starts: &[usize]) -> Result<Vec<ArrayRef>> {
        let locate = |row: u32| {
            let batch = starts.partition_point(|start| *start <= row as usize) - 1;
            (batch, row as usize - starts[batch])
        };
        let (batch, offset) = locate(rows[0]);
        let first = &self.batches[batch];
        if offset + rows.len() <= first[0].len() && rows.is_sorted_by(|a, b| a + 1 == *b) {
            return Ok(first.iter().map(|array| array.slice(offset, rows.len())).collect());
        }
        let places: Vec<(usize, usize)> = rows.iter().map(|row| locate(*row)).collect();
        let column = |column: usize| {
            let pieces: Vec<&dyn Array> = self.batches.iter().map(|batch| batch[column].as_ref()).collect();
            Ok(interleave(&pieces, &places)?)
        };
        (0..first.len()).map(column).collect()
    }
}
