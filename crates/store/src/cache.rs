//! Decoded pieces of segments, bounded by weight. A piece enters only after its checksum has passed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytes::Bytes;
use quick_cache::sync::DefaultLifecycle;
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};

use crate::ids::SegmentId;
use crate::segment::Contents;
use crate::{ColumnId, Vector};

/// Few shards, because a piece that is larger than its shard is never kept.
const SHARDS: usize = 4;
const TYPICAL_PIECE_BYTES: usize = 16 << 10;
const ENTRY_OVERHEAD_BYTES: usize = 320;

/// A piece is named by its segment and its offset in the file.
type Place = (SegmentId, u64);

#[derive(Clone)]
pub(crate) enum Piece {
    Contents(Arc<Contents>),
    Column(Vector),
    /// A page of the key index or of its filter.
    Page(Bytes),
    /// The entries of the indexes that are newer than the segment, by their columns.
    Entries(Vec<(Vec<ColumnId>, Bytes)>),
    /// How many single cells have been read of a column's block that is not kept yet.
    Visits(u8),
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<Place, Piece> for ByBytes {
    fn weight(&self, _: &Place, piece: &Piece) -> u64 {
        let bytes = match piece {
            Piece::Contents(contents) => contents.bytes(),
            Piece::Column(column) => column.bytes(),
            Piece::Page(page) => page.len(),
            Piece::Entries(known) => known.iter().map(|(_, entries)| entries.len()).sum(),
            Piece::Visits(_) => 0,
        };
        (bytes + ENTRY_OVERHEAD_BYTES) as u64
    }
}

pub(crate) struct Cache(quick_cache::sync::Cache<Place, Piece, ByBytes>, AtomicBool);

impl Cache {
    pub fn new(capacity_bytes: usize) -> Self {
        let options = OptionsBuilder::new()
            .shards(SHARDS)
            .estimated_items_capacity((capacity_bytes / TYPICAL_PIECE_BYTES).max(1))
            .weight_capacity(capacity_bytes as u64)
            .build()
            .expect("both required options are set");
        let lifecycle = DefaultLifecycle::default();
        Self(
            quick_cache::sync::Cache::with_options(options, ByBytes, DefaultHashBuilder::default(), lifecycle),
            AtomicBool::new(false),
        )
    }

    pub fn get(&self, place: Place) -> Option<Piece> {
        // Only read while it is set, so that the cores keep sharing its cache line.
        if !self.1.load(Relaxed) {
            self.1.store(true, Relaxed);
        }
        self.0.get(&place)
    }

    pub fn insert(&self, place: Place, piece: Piece) {
        self.0.insert(place, piece);
    }

    pub fn resize(&self, capacity_bytes: usize) {
        self.0.set_capacity(capacity_bytes as u64);
    }

    pub fn clear(&self) {
        self.0.clear();
    }

    /// Whether it has been asked for anything since the last call.
    pub fn was_used(&self) -> bool {
        self.1.swap(false, Relaxed)
    }

    pub fn forget(&self, segments: &[SegmentId]) {
        self.0.retain(|(segment, _), _| !segments.contains(segment));
    }
}
