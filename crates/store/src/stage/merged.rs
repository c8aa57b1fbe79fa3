//! A closed chunk: blocks of columns under one hash index.
//!
//! Merging shares the large blocks and builds only the index anew, so that a lookup probes few chunks. Keys that
//! arrived in ascending order are their own index.

use std::sync::Arc;

use arrow::array::Int64Array;
use bytes::Bytes;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use parking_lot::Mutex;

use super::{Block, Body, Chunk};
use crate::codec::key::{Key, KeyRange, Ranked};
use crate::environment::Environment;
use crate::{ColumnId, CommitId, Error, Reservation, Result, RowId, TableDef};

/// A row in the index.
#[derive(Clone, Copy)]
struct Place {
    block: u16,
    offset: u16,
    /// The bits of its key's hash that the table does not use, so that another key seldom costs a visit to the block.
    check: u32,
}

impl Place {
    fn key(self, blocks: &[Arc<Block>]) -> Key<'_> {
        blocks[usize::from(self.block)].key(self.offset.into())
    }
}

fn check_of(hash: u64) -> u32 {
    (hash >> 24) as u32
}

/// The commit that wrote each row of a block.
#[derive(Clone)]
enum Written {
    All(CommitId),
    Each(Int64Array),
}

pub(crate) struct MergedChunk {
    blocks: Vec<Arc<Block>>,
    /// For each block. Empty if one commit wrote them all: then a table can take the chunk over from its transaction.
    written: Vec<Written>,
    /// The position of each block's first row.
    starts: Vec<usize>,
    /// `None` if the keys ascend.
    index: Option<HashTable<Place>>,
    pub key_range: Option<KeyRange>,
    /// The entries of each secondary index that has been searched, by its columns.
    entries: Mutex<Vec<(Vec<ColumnId>, Bytes)>>,
    reservation: Reservation,
}

impl MergedChunk {
    /// One chunk in place of `chunks`, which must follow one another.
    pub fn merge(def: &TableDef, chunks: &[Chunk], env: &Environment) -> Result<Chunk> {
        let (Some(first), Some(last)) = (chunks.first(), chunks.last()) else {
            return Err(Error::internal("a merge of no chunks"));
        };
        let mut pieces = Vec::new();
        for chunk in chunks {
            match &chunk.body {
                Body::Open(open) => {
                    let block = Block::from_open(def, open, chunk.rows, &env.memory)?;
                    pieces.push((Arc::new(block), Written::Each(chunk.written(0))));
                }
                Body::Merged(merged) => {
                    let written =
                        merged.written.iter().cloned().chain(std::iter::repeat(Written::All(chunk.written.0)));
                    pieces.extend(merged.blocks.iter().cloned().zip(written));
                }
            }
        }
        let mut joined = Vec::new();
        let mut rest = pieces.as_slice();
        while !rest.is_empty() {
            let mut rows = 0;
            let fits = |(block, _): &&(Arc<Block>, Written)| {
                rows += block.rows;
                rows <= env.options.limits.block_rows
            };
            let group;
            (group, rest) = rest.split_at(rest.iter().take_while(fits).count().max(1));
            joined.push(match group {
                [whole] => whole.clone(),
                small => {
                    let block = Block::concat(def, small.iter().map(|(block, _)| &**block), &env.memory)?;
                    let mut commits = Vec::with_capacity(block.rows);
                    small.iter().for_each(|(block, it)| commits.extend_from_slice(it.of(block.rows).values()));
                    (Arc::new(block), Written::Each(commits.into()))
                }
            });
        }
        let (blocks, mut written): (_, Vec<_>) = joined.into_iter().unzip();
        if first.written.0 == last.written.1 {
            written.clear();
        }
        let merged = Arc::new(Self { written, ..Self::new(blocks, env) });
        Ok(merged.into_chunk(first.first, (first.written.0, last.written.1)))
    }

    /// The rows of one commit.
    pub fn new(blocks: Vec<Arc<Block>>, env: &Environment) -> Self {
        let ranges = blocks.iter().flat_map(|block| &block.key_range);
        let ascends = blocks.iter().all(|block| block.ascends)
            && ranges.clone().is_sorted_by(|earlier, later| earlier.ends()[1] < later.ends()[0]);
        let index = (!ascends).then(|| index_of(&blocks));
        let starts = blocks.iter().scan(0, |next, block| Some(std::mem::replace(next, *next + block.rows))).collect();
        let key_range = KeyRange::of(ranges.flat_map(KeyRange::ends));
        let reservation = env.memory.reserve(index.as_ref().map_or(0, HashTable::allocation_size));
        Self { blocks, written: Vec::new(), starts, index, key_range, entries: Mutex::default(), reservation }
    }

    pub fn into_chunk(self: Arc<Self>, first: RowId, written: (CommitId, CommitId)) -> Chunk {
        let rows = self.blocks.iter().map(|block| block.rows).sum();
        let bytes = self.blocks.iter().map(|block| block.bytes()).sum::<usize>() + self.reservation.bytes();
        Chunk { first, rows, bytes, written, body: Body::Merged(self) }
    }

    /// The commit of each row of a block. `only` is that of a chunk which one commit wrote.
    pub fn written(&self, block: usize, only: CommitId) -> Int64Array {
        self.written.get(block).unwrap_or(&Written::All(only)).of(self.blocks[block].rows)
    }

    pub fn blocks(&self) -> &[Arc<Block>] {
        &self.blocks
    }

    pub fn block_start(&self, block: usize) -> usize {
        self.starts[block]
    }

    pub fn entries(&self, columns: &[ColumnId], build: impl FnOnce() -> Result<Bytes>) -> Result<Bytes> {
        let mut known = self.entries.lock();
        if let Some((_, entries)) = known.iter().find(|(indexed, _)| indexed == columns) {
            return Ok(entries.clone());
        }
        let entries = build()?;
        self.reservation.grow(entries.len());
        known.push((columns.to_vec(), entries.clone()));
        Ok(entries)
    }

    pub fn repeats_a_key(&self) -> bool {
        let keys = || self.blocks.iter().map(|block| block.hashes().len()).sum();
        self.index.as_ref().is_some_and(|index| index.len() < keys())
    }

    #[inline]
    pub fn find(&self, key: Key<'_>) -> Option<usize> {
        let Some(index) = &self.index else { return self.search(Ranked::new(key.bytes)) };
        let same = |place: &Place| place.check == check_of(key.hash) && place.key(&self.blocks).bytes == key.bytes;
        index.find(key.hash, same).map(|place| self.starts[usize::from(place.block)] + usize::from(place.offset))
    }

    fn search(&self, key: Ranked<'_>) -> Option<usize> {
        let begins_by_key = |block: &Arc<Block>| block.key_range.as_ref().is_some_and(|range| range.ranked()[0] <= key);
        let block = self.blocks.partition_point(begins_by_key).checked_sub(1)?;
        let keys = self.blocks[block].keys();
        let offset = keys.count_up_to(key).checked_sub(1)?;
        (keys.get(offset) == key.bytes).then(|| self.starts[block] + offset)
    }

    /// The block that holds `position`, and the offset within it.
    pub fn locate(&self, position: usize) -> (&Block, usize) {
        let block = self.starts.partition_point(|start| *start <= position) - 1;
        (&self.blocks[block], position - self.starts[block])
    }
}

impl Written {
    fn of(&self, rows: usize) -> Int64Array {
        match self {
            Self::All(commit) => Int64Array::from_value(commit.0, rows),
            Self::Each(commits) => commits.clone(),
        }
    }
}

/// The newest row of each key.
fn index_of(blocks: &[Arc<Block>]) -> HashTable<Place> {
    let mut index = HashTable::with_capacity(blocks.iter().map(|block| block.hashes().len()).sum());
    for (number, block) in blocks.iter().enumerate() {
        for (offset, hash) in block.hashes().iter().enumerate() {
            let place = Place { block: number as u16, offset: offset as u16, check: check_of(*hash) };
            let same = |other: &Place| other.check == place.check && other.key(blocks).bytes == place.key(blocks).bytes;
            match index.entry(*hash, same, |other| other.key(blocks).hash) {
                Entry::Occupied(mut older) => *older.get_mut() = place,
                Entry::Vacant(free) => drop(free.insert(place)),
            }
        }
    }
    index
}
