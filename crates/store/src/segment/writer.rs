//! Writes one segment file: the row groups, the key index, the contents, then Parquet's footer.
//!
//! A [`Segment`] exists only once its file and the file's name are durable. An unfinished file is collected.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::compute::{max, min};
use arrow::datatypes::{Int64Type, Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::contents::{self, Extent, Layout, StoredColumn};
use super::files::FileHandle;
use super::index::IndexLayout;
use super::{Segment, SegmentMeta, Stage, parquet_column};
use crate::codec::envelope;
use crate::codec::key::KeyRange;
use crate::disk::{File, FileName};
use crate::environment::Environment;
use crate::{Column, ColumnId, CommitId, Error, Result, decoded_bytes};

/// A block with more distinct text than this is stored plain, which also spares the hashing.
const DICTIONARY_BYTES: usize = 8 << 10;
/// Reading one cell decompresses one page of its block.
const PAGE_ROWS: usize = 2048;
const WRITE_BYTES: usize = 1 << 20;

pub(super) struct SegmentWriter {
    handle: Arc<FileHandle>,
    file: File,
    /// Encodes into a buffer, which [`SegmentWriter::drain`] moves to the file.
    parquet: ArrowWriter<Vec<u8>>,
    schema: SchemaRef,
    drained_bytes: u64,
    checksum: crc32fast::Hasher,
    columns: Vec<StoredColumn>,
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
            .set_statistics_enabled(EnabledStatistics::None)
            .set_offset_index_disabled(true)
            .set_data_page_row_count_limit(PAGE_ROWS)
            .set_dictionary_page_size_limit(DICTIONARY_BYTES)
            .set_key_value_metadata(Some(vec![version]));
        let mut fields = Vec::new();
        for column in columns {
            // A dropped column's name may have been used again.
            let name = format!("{}.{}", column.name, column.id.0);
            properties = parquet_column::configure(properties, &name, column.sql_type);
            fields.push(parquet_column::field(name, column.sql_type));
        }
        let schema = Arc::new(Schema::new(fields));
        let handle = FileHandle::for_new_file(env);
        Ok(Self {
            file: env.folder.create(FileName::Segment(handle.id))?,
            handle,
            parquet: ArrowWriter::try_new(Vec::new(), Arc::clone(&schema), Some(properties.build()))?,
            schema,
            drained_bytes: 0,
            checksum: crc32fast::Hasher::new(),
            columns: columns.iter().map(StoredColumn::new).collect(),
            rows: 0,
            block_rows,
            decoded_bytes: 0,
            deleted: None,
        })
    }

    /// Every block but the last must be full.
    pub fn write_block(&mut self, arrays: &[ArrayRef]) -> Result<()> {
        let held = arrays.iter().map(parquet_column::held_form).collect::<Result<_>>()?;
        let batch = RecordBatch::try_new(Arc::clone(&self.schema), held)?;
        self.parquet.write(&batch)?;
        self.parquet.flush()?;
        self.parquet.sync().map_err(Error::internal)?;
        self.rows += batch.num_rows();

        let group = self.parquet.flushed_row_groups().last().ok_or_else(|| Error::internal("an empty block"))?;
        for ((column, chunk), array) in self.columns.iter_mut().zip(group.columns()).zip(arrays) {
            let (offset, length) = chunk.byte_range();
            let bytes = &self.parquet.inner()[(offset - self.drained_bytes) as usize..][..length as usize];
            column.blocks.push(Extent::of(offset, bytes));
            column.zones.push(array)?;
            self.decoded_bytes += decoded_bytes(array);
            if column.id == ColumnId::DELETED {
                self.deleted = commit_range(self.deleted, array);
            }
        }
        self.drain(WRITE_BYTES)
    }

    /// `keys` are in order, each with the position of its row.
    pub fn finish<'a>(
        mut self,
        stage: Stage,
        written: (CommitId, CommitId),
        keys: impl ExactSizeIterator<Item = (&'a [u8], u32)> + DoubleEndedIterator + Clone,
    ) -> Result<Arc<Segment>> {
        let ends = [keys.clone().next(), keys.clone().next_back()];
        let key_range = KeyRange::of(ends.into_iter().flatten().map(|(key, _)| key));
        let index = IndexLayout::write(keys, |piece| self.append(piece))?;
        let layout = Layout { columns: std::mem::take(&mut self.columns), index };
        let contents = self.append(&envelope::seal(contents::KIND, &layout)?)?;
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
            key_range,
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
pub(super) fn commit_range(so_far: Option<(CommitId, CommitId)>, commits: &ArrayRef) -> Option<(CommitId, CommitId)> {
    let commits = commits.as_primitive::<Int64Type>();
    let these = min(commits).map(CommitId).zip(max(commits).map(CommitId));
    so_far.into_iter().chain(these).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}
