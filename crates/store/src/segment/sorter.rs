//! Turns a stream of rows into sorted segments, holding one segment's worth at a time.
//!
//! Every segment is made here: by a large transaction, a checkpoint, a pack or a merge.

use std::sync::Arc;

use arrow::array::ArrayRef;

use super::writer::{EncodedBlock, SegmentWriter, commit_range};
use super::{Segment, Stage};
use crate::codec::hashes;
use crate::codec::key::Keys;
use crate::environment::Environment;
use crate::parallel;
use crate::read::Source;
use crate::stage::{Body, Chunk};
use crate::vector::Run;
use crate::{Column, ColumnId, Part, Reservation, Result, TableDef, Vector, Visible};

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
    batches: Vec<Vec<Vector>>,
    rows: usize,
    /// Of each row, by the table's key.
    keys: Keys,
    reservation: Reservation,
    segments: Vec<Arc<Segment>>,
    destinations: Option<Vec<u32>>,
    /// The threads that encode blocks. With none, the caller's does.
    helpers: usize,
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
        Self {
            env,
            def,
            stage,
            columns,
            batches,
            rows: 0,
            keys: Keys::default(),
            reservation,
            segments,
            destinations: None,
            helpers: 0,
        }
    }

    /// About how much it reserves for all the rows of `segment`, the hidden columns included.
    pub fn bytes_for(segment: &Segment) -> usize {
        segment.meta.decoded_bytes + segment.meta.rows * (SORT_BYTES_A_ROW + 2 * size_of::<i64>())
    }

    pub fn with_destinations(self) -> Self {
        Self { destinations: Some(Vec::new()), ..self }
    }

    /// Uses every core, for a writer that waits. Background work leaves the others to queries.
    pub fn in_haste(self) -> Self {
        Self { helpers: self.env.options.limits.encoding_threads, ..self }
    }

    /// Takes the `visible` rows of one block.
    pub fn push(&mut self, part: &Part, block: usize, visible: &Visible) -> Result<()> {
        if matches!(visible, Visible::None) {
            return Ok(());
        }
        let read = |column: &Column| match column.id {
            ColumnId::WRITTEN => Vector::narrow(Arc::new(part.written(block)?)),
            ColumnId::DELETED => Vector::narrow(Arc::new(part.deleted(block)?)),
            _ => part.vector(block, column),
        };
        let batch: Vec<_> = match visible {
            Visible::All if part.stage() == Stage::Merged => self.columns.iter().map(read).collect::<Result<_>>()?,
            Visible::All => self.columns.iter().map(|column| read(column)?.narrowed()).collect::<Result<_>>()?,
            _ => {
                let arrays = visible.select(self.columns.iter().map(|column| read(column)?.to_arrow()))?;
                arrays.into_iter().map(Vector::narrow).collect::<Result<_>>()?
            }
        };
        // Whole blocks of a merged chunk are shared with it, and it has reserved them.
        let shared = matches!(visible, Visible::All) && part.stage() == Stage::Merged;
        let copied: usize = batch.iter().filter(|_| !shared).map(Vector::bytes).sum();
        self.reservation.grow(copied + batch[0].rows() * SORT_BYTES_A_ROW);
        self.rows += batch[0].rows();
        match &part.source {
            Source::Chunk(Chunk { body: Body::Merged(chunk), .. }) if shared => {
                self.keys.append(chunk.blocks()[block].keys())
            }
            _ => self.keys.extend(&self.pick(&batch, &self.def.key)?)?,
        }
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
        let keys = std::mem::take(&mut self.keys);
        let key_order = keys.order();
        let order = match (self.def.cluster_by.as_slice(), self.def.key.as_slice()) {
            ([], []) => (0..self.rows as u32).collect(),
            ([], _) => key_order.clone(),
            (cluster_by, _) => self.keys_by(cluster_by)?.order(),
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
            self.batches.iter().scan(0, |next, batch| Some(std::mem::replace(next, *next + batch[0].rows()))).collect();
        let blocks: Vec<&[u32]> = order.chunks(block_rows).collect();
        let indexed_rows = if indexed { key_order.as_slice() } else { &[] };
        let entries = indexed_rows.iter().map(|row| (keys.get(*row as usize), positions[*row as usize]));
        let encode = |rows: &&[u32]| EncodedBlock::new(&columns, gather(&self.batches, rows, &starts));
        parallel::map(&blocks, self.helpers, encode, |mut encoded| {
            writer.write_index(entries)?;
            for index in self.def.indexes.iter().filter(|_| indexed) {
                let entries = hashes::entries(&self.keys_by(&index.columns)?, positions.iter().copied());
                writer.write_secondary(&index.columns, &entries)?;
            }
            (&mut encoded).try_for_each(|block| writer.write_block(block?))
        })?;
        let segment = writer.finish(self.stage, written)?;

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
        let bytes = |column: usize| self.batches.iter().map(|batch| batch[column].decoded_bytes()).sum::<usize>();
        let widest = (0..self.batches[0].len()).map(bytes).max().unwrap_or(0).div_ceil(self.rows);
        let fitting = (BLOCK_COLUMN_BYTES / widest.max(1)).max(1);
        (1 << fitting.ilog2()).min(self.env.options.limits.block_rows)
    }

    fn place_of(&self, id: ColumnId) -> usize {
        self.columns.partition_point(|column| column.id < id)
    }

    fn pick(&self, batch: &[Vector], ids: &[ColumnId]) -> Result<Vec<ArrayRef>> {
        ids.iter().map(|id| batch[self.place_of(*id)].to_arrow()).collect()
    }

    fn keys_by(&self, ids: &[ColumnId]) -> Result<Keys> {
        let mut keys = Keys::default();
        self.batches.iter().try_for_each(|batch| keys.extend(&self.pick(batch, ids)?))?;
        Ok(keys)
    }
}

/// The columns of `rows`, which are numbered across the `batches` that begin at `starts`.
fn gather(batches: &[Vec<Vector>], rows: &[u32], starts: &[usize]) -> impl Iterator<Item = Result<Vector>> {
    // The batches that are drawn on, and the place of each among those.
    let (mut used, mut places) = (Vec::new(), vec![None; batches.len()]);
    let (mut runs, mut span, mut piece) = (Vec::<Run>::new(), 0..0, 0);
    for row in rows.iter().map(|row| *row as usize) {
        if !span.contains(&row) {
            let batch = starts.partition_point(|start| *start <= row) - 1;
            span = starts[batch]..starts[batch] + batches[batch][0].rows();
            piece = *places[batch].get_or_insert_with(|| {
                used.push(&batches[batch]);
                used.len() - 1
            });
        }
        match runs.last_mut() {
            Some((last, run)) if *last == piece && run.end == row - span.start => run.end += 1,
            _ => runs.push((piece, row - span.start..row - span.start + 1)),
        }
    }
    let column =
        move |column: usize| Vector::gather(&used.iter().map(|batch| &batch[column]).collect::<Vec<&Vector>>(), &runs);
    (0..batches[0].len()).map(column)
}
