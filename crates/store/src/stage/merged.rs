//! A closed chunk: blocks of Arrow columns under one hash index.
//!
//! Merging shares the large blocks and builds only the index anew, so that a lookup probes few chunks.

use std::sync::Arc;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::{Block, Body, Chunk};
use crate::codec::key::{Key, KeyRange};
use crate::environment::Environment;
use crate::{CommitId, Error, Reservation, Result, RowId, TableDef};

/// A row, as its block's index and its offset in that block.
type Place = (u16, u16);

pub(crate) struct MergedChunk {
    blocks: Vec<Arc<Block>>,
    /// The position of each block's first row.
    starts: Vec<usize>,
    index: HashTable<Place>,
    key_range: Option<KeyRange>,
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
                Body::Open(open) => pieces.push(Arc::new(Block::from_open(def, open, chunk.rows, &env.memory)?)),
                Body::Merged(merged) => pieces.extend(merged.blocks.iter().cloned()),
            }
        }
        let mut blocks = Vec::new();
        let mut rest = pieces.as_slice();
        while !rest.is_empty() {
            let mut rows = 0;
            let fits = |block: &&Arc<Block>| {
                rows += block.rows;
                rows <= env.options.limits.block_rows
            };
            let group;
            (group, rest) = rest.split_at(rest.iter().take_while(fits).count().max(1));
            blocks.push(match group {
                [whole] => Arc::clone(whole),
                small => Arc::new(Block::concat(def, small, &env.memory)?),
            });
        }
        Ok(Self::new(blocks, env).into_chunk(first.first, (first.written.0, last.written.1)))
    }

    pub fn new(blocks: Vec<Arc<Block>>, env: &Environment) -> Self {
        let key = |(block, offset): Place| blocks[usize::from(block)].key(offset.into());
        let mut index = HashTable::with_capacity(blocks.iter().map(|block| block.hashes().len()).sum());
        for (number, block) in blocks.iter().enumerate() {
            for (offset, hash) in block.hashes().iter().enumerate() {
                let place = (number as u16, offset as u16);
                match index.entry(*hash, |other| key(*other).bytes == key(place).bytes, |other| key(*other).hash) {
                    Entry::Occupied(mut older) => *older.get_mut() = place,
                    Entry::Vacant(free) => drop(free.insert(place)),
                }
            }
        }
        let starts = blocks.iter().scan(0, |next, block| Some(std::mem::replace(next, *next + block.rows))).collect();
        let key_range = KeyRange::of(blocks.iter().flat_map(|block| &block.key_range).flat_map(KeyRange::ends));
        let reservation = env.memory.reserve(index.allocation_size());
        Self { blocks, starts, index, key_range, reservation }
    }

    pub fn into_chunk(self, first: RowId, written: (CommitId, CommitId)) -> Chunk {
        let rows = self.blocks.iter().map(|block| block.rows).sum();
        let bytes = self.blocks.iter().map(|block| block.bytes()).sum::<usize>() + self.reservation.bytes();
        Chunk { first, rows, bytes, written, body: Body::Merged(Arc::new(self)) }
    }

    pub fn blocks(&self) -> &[Arc<Block>] {
        &self.blocks
    }

    pub fn block_start(&self, block: usize) -> usize {
        self.starts[block]
    }

    pub fn repeats_a_key(&self) -> bool {
        self.index.len() < self.blocks.iter().map(|block| block.hashes().len()).sum()
    }

    pub fn may_hold(&self, least: &[u8], greatest: &[u8]) -> bool {
        self.key_range.as_ref().is_some_and(|range| range.overlaps(least, greatest))
    }

    #[inline]
    pub fn find(&self, key: Key<'_>) -> Option<usize> {
        let same = |(block, offset): &Place| self.blocks[usize::from(*block)].key((*offset).into()).bytes == key.bytes;
        self.index.find(key.hash, same).map(|(block, offset)| self.starts[usize::from(*block)] + usize::from(*offset))
    }

    /// The block that holds `position`, and the offset within it.
    pub fn locate(&self, position: usize) -> (&Block, usize) {
        let block = self.starts.partition_point(|start| *start <= position) - 1;
        (&self.blocks[block], position - self.starts[block])
    }
}
