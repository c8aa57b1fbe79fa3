//! Writes one segment file: the key index, the row groups, the contents, then Parquet's footer.
//!
//! A [`Segment`] exists only once its file and the file's name are durable. An unfinished file is collected.

use std::sync::Arc;

use arrow::datatypes::Schema;
use parquet::arrow::{ArrowSchemaConverter, add_encoded_arrow_schema_to_metadata};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::file::writer::SerializedFileWriter;

use super::contents::{self, Extent, Layout, StoredColumn};
use super::files::FileHandle;
use super::index::IndexLayout;
use super::secondary::SecondaryLayout;
use super::zones::StoredZones;
use super::{Segment, SegmentMeta, Stage};
use crate::codec::envelope;
use crate::codec::key::KeyRange;
use crate::codec::parquet::{Codec, Effort, Encoded, field};
use crate::disk::{File, FileName};
use crate::environment::Environment;
use crate::{Column, ColumnId, CommitId, Error, Result, Vector};

const WRITE_BYTES: usize = 1 << 20;

/// One block, ready for the file. Any thread can make one.
pub(super) struct EncodedBlock {
    columns: Vec<(Encoded, StoredZones)>,
    rows: usize,
    decoded_bytes: usize,
    deleted: Option<(CommitId, CommitId)>,
}

impl EncodedBlock {
    /// Each of `vectors` is dropped before the next is made, so that it is encoded while it is in the processor's cache.
    pub fn new(columns: &[Column], vectors: impl Iterator<Item = Result<Vector>>) -> Result<Self> {
        let mut block = Self { columns: Vec::new(), rows: 0, decoded_bytes: 0, deleted: None };
        for (column, vector) in columns.iter().zip(vectors) {
            let vector = vector?;
            let encoded = Codec::of(column.sql_type)?.encode(&vector, Effort::Small)?;
            let zone = StoredZones::of(&encoded.extremes, encoded.nulls)?;
            block.columns.push((encoded, zone));
            block.rows = vector.rows();
            block.decoded_bytes += vector.decoded_bytes();
            if column.id == ColumnId::DELETED {
                block.deleted = commit_range(None, &vector);
            }
        }
        Ok(block)
    }
}

pub(super) struct SegmentWriter {
    handle: Arc<FileHandle>,
    file: File,
    /// Encodes into a buffer, which [`SegmentWriter::drain`] moves to the file.
    parquet: SerializedFileWriter<Vec<u8>>,
    drained_bytes: u64,
    checksum: crc32fast::Hasher,
    layout: Layout,
    key_range: Option<KeyRange>,
    indexed: Vec<Vec<ColumnId>>,
    rows: usize,
    block_rows: usize,
    decoded_bytes: usize,
    deleted: Option<(CommitId, CommitId)>,
}

impl SegmentWriter {
    pub fn create(columns: &[Column], block_rows: usize, env: &Arc<Environment>) -> Result<Self> {
        env.check_writable()?;
        let version = KeyValue::new("tricklehouse.format".into(), envelope::FORMAT_VERSION.to_string());
        let mut properties = WriterProperties::builder()
            .set_writer_version(WriterVersion::PARQUET_2_0)
            .set_key_value_metadata(Some(vec![version]))
            .build();
        // A dropped column's name may have been used again.
        let fields = columns.iter().map(|column| field(format!("{}.{}", column.name, column.id.0), column.sql_type));
        let schema = Schema::new(fields.collect::<Vec<_>>());
        add_encoded_arrow_schema_to_metadata(&schema, &mut properties);
        let schema = ArrowSchemaConverter::new().convert(&schema)?.root_schema_ptr();
        let handle = FileHandle::for_new_file(env);
        Ok(Self {
            file: env.folder.create(FileName::Segment(handle.id))?,
            handle,
            parquet: SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties))?,
            drained_bytes: 0,
            checksum: crc32fast::Hasher::new(),
            layout: Layout {
                columns: columns.iter().map(StoredColumn::new).collect(),
                index: IndexLayout::default(),
                secondary: Vec::new(),
            },
            indexed: Vec::new(),
            key_range: None,
            rows: 0,
            block_rows,
            decoded_bytes: 0,
            deleted: None,
        })
    }

    /// `keys` are in order, each with the position of its row.
    pub fn write_index<'a>(
        &mut self,
        keys: impl ExactSizeIterator<Item = (&'a [u8], u32)> + DoubleEndedIterator + Clone,
    ) -> Result<()> {
        let ends = [keys.clone().next(), keys.clone().next_back()];
        self.key_range = KeyRange::of(ends.into_iter().flatten().map(|(key, _)| key));
        self.layout.index = IndexLayout::write(keys, |piece| self.append(piece))?;
        Ok(())
    }

    pub fn write_secondary(&mut self, columns: &[ColumnId], entries: &[u8]) -> Result<()> {
        let layout = SecondaryLayout::write(entries, |piece| self.append(piece))?;
        self.layout.secondary.push(layout);
        self.indexed.push(columns.to_vec());
        Ok(())
    }

    /// Every block but the last must be full.
    pub fn write_block(&mut self, block: EncodedBlock) -> Result<()> {
        let (mut offset, described) = (self.parquet.bytes_written(), self.parquet.schema_descr().columns().to_vec());
        let mut group = self.parquet.next_row_group()?;
        for ((column, described), (encoded, zone)) in self.layout.columns.iter_mut().zip(described).zip(block.columns) {
            group.append_column(&encoded.bytes, encoded.description(column.decoder()?, described)?)?;
            column.blocks.push(Extent::of(offset as u64, &encoded.bytes));
            column.zones.append(zone);
            offset += encoded.bytes.len();
        }
        group.close()?;
        self.rows += block.rows;
        self.decoded_bytes += block.decoded_bytes;
        self.deleted = spanning(self.deleted, block.deleted);
        self.drain(WRITE_BYTES)
    }

    pub fn finish(mut self, stage: Stage, written: (CommitId, CommitId)) -> Result<Arc<Segment>> {
        let contents = self.append(&envelope::seal(contents::KIND, &self.layout)?)?;
        self.parquet.finish()?;
        self.drain(0)?;
        self.file.sync()?;
        let env = &self.handle.env;
        env.folder.sync()?;
        let meta = SegmentMeta {
            id: self.handle.id,
            stage,
            rows: self.rows,
            block_rows: self.block_rows,
            file_bytes: self.drained_bytes,
            decoded_bytes: self.decoded_bytes,
            checksum: self.checksum.finalize(),
            contents,
            key_range: self.key_range,
            indexed: self.indexed,
            written,
            deleted: self.deleted,
        };
        Ok(Segment::new(meta, env))
    }

    fn append(&mut self, piece: &[u8]) -> Result<Extent> {
        let extent = Extent::of(self.parquet.bytes_written() as u64, piece);
        self.parquet.write_all(piece).map_err(Error::internal)?;
        self.drain(WRITE_BYTES)?;
        Ok(extent)
    }

    fn drain(&mut self, at_least_bytes: usize) -> Result<()> {
        let buffer = self.parquet.inner_mut();
        if buffer.len() >= at_least_bytes {
            self.file.write_at(self.drained_bytes, buffer)?;
            self.checksum.update(buffer);
            self.drained_bytes += buffer.len() as u64;
            buffer.clear();
        }
        Ok(())
    }
}

/// `so_far`, widened to take in a column of commits.
pub(super) fn commit_range(so_far: Option<(CommitId, CommitId)>, commits: &Vector) -> Option<(CommitId, CommitId)> {
    let commits = commits.to_integers().ok().flatten();
    spanning(so_far, commits.map(|commits| (CommitId(commits.least), CommitId(commits.greatest))))
}

fn spanning(a: Option<(CommitId, CommitId)>, b: Option<(CommitId, CommitId)>) -> Option<(CommitId, CommitId)> {
    a.into_iter().chain(b).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}
