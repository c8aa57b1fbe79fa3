//! A segment's table of contents: where each piece lies, its checksum, and each block's zone.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tricklehouse_types::SqlType;

use super::index::IndexLayout;
use super::secondary::SecondaryLayout;
use super::zones::StoredZones;
use crate::codec::envelope;
use crate::codec::parquet::Codec;
use crate::disk::File;
use crate::{Column, ColumnId, Result, Zones};

pub(super) const KIND: envelope::Kind = b"TRKLSEGM";

/// A checksummed run of a file's bytes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Extent {
    pub offset: u64,
    length: u32,
    checksum: u32,
}

impl Extent {
    pub fn of(offset: u64, bytes: &[u8]) -> Self {
        Self { offset, length: bytes.len() as u32, checksum: crc32fast::hash(bytes) }
    }

    pub fn read(self, file: &File) -> Result<Bytes> {
        let bytes = file.read_at(self.offset, self.length as usize)?;
        if crc32fast::hash(&bytes) != self.checksum {
            let what = format!("the checksum of {} bytes at offset {} does not match", self.length, self.offset);
            return Err(file.damaged(what));
        }
        Ok(bytes.into())
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredColumn {
    pub id: ColumnId,
    pub sql_type: SqlType,
    /// Each block's Parquet column chunk.
    pub blocks: Vec<Extent>,
    pub zones: StoredZones,
    #[serde(skip)]
    decoder: OnceLock<Arc<Codec>>,
}

impl StoredColumn {
    pub fn new(column: &Column) -> Self {
        let (blocks, zones, decoder) = Default::default();
        Self { id: column.id, sql_type: column.sql_type, blocks, zones, decoder }
    }

    pub fn decoder(&self) -> Result<&Codec> {
        if let Some(decoder) = self.decoder.get() {
            return Ok(decoder);
        }
        let decoder = Codec::of(self.sql_type)?;
        Ok(self.decoder.get_or_init(|| decoder))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Layout {
    /// In the order of their ids.
    pub columns: Vec<StoredColumn>,
    pub index: IndexLayout,
    pub secondary: Vec<SecondaryLayout>,
}

/// The contents as read, with the open file. The cache bounds how many are open.
pub(crate) struct Contents {
    pub(super) file: File,
    pub(super) layout: Layout,
    bytes: usize,
}

impl Contents {
    pub(super) fn read(file: File, extent: Extent) -> Result<Self> {
        /// Weighs enough that the cache of a few gigabytes cannot hold more files than a process may open.
        const OPEN_FILE_BYTES: usize = 32 << 10;
        let (layout, stored_bytes) = envelope::unseal(KIND, &extent.read(&file)?, &file)?;
        Ok(Self { file, layout, bytes: 2 * stored_bytes + OPEN_FILE_BYTES })
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn column(&self, id: ColumnId) -> Option<&StoredColumn> {
        let columns = &self.layout.columns;
        columns.binary_search_by_key(&id, |column| column.id).ok().map(|found| &columns[found])
    }

    /// `None` if the segment lacks the column, or holds it in a wider type than is asked for.
    pub fn zones(&self, column: &Column) -> Result<Option<Zones>> {
        let stored = self.column(column.id).filter(|stored| stored.sql_type.widens_to(column.sql_type));
        stored.map(|stored| stored.zones.decode(column.sql_type)).transpose()
    }
}
