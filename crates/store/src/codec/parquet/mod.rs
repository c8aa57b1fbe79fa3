//! One block of one column as a Parquet column chunk, which is how segments and the log both hold columns.
//!
//! - A chunk is decoded from its bytes, its row count and its type alone: no footer is read.
//! - The pages' values are encoded here, several times faster than by the library's writer, which allows for nested
//!   types and statistics. The library frames the pages, and reads those that `narrow` does not.

mod decode;
mod encode;
mod narrow;
mod packing;
#[cfg(test)]
mod tests;
mod unpacking;

use std::sync::{Arc, LazyLock};

use arrow::datatypes::{DataType, Field, Schema};
use hashbrown::HashMap;
use parking_lot::Mutex;
use parquet::arrow::{ArrowSchemaConverter, FieldLevels, ProjectionMask, parquet_to_arrow_field_levels};
use parquet::basic::{Compression, Type as PhysicalType};
use parquet::file::metadata::{FileMetaData, ParquetMetaData};
use parquet::schema::types::ColumnDescPtr;
use tricklehouse_types::SqlType;

pub(crate) use encode::{Effort, Encoded};

use crate::Result;

pub(crate) fn field(name: impl Into<String>, sql_type: SqlType) -> Field {
    // Parquet's own interval stops at milliseconds.
    let held_as = if sql_type == SqlType::Interval { DataType::FixedSizeBinary(16) } else { sql_type.arrow() };
    Field::new(name, held_as, true)
}

/// Encodes and decodes the columns of one Arrow type.
pub(crate) struct Codec {
    data_type: DataType,
    column: ColumnDescPtr,
    levels: FieldLevels,
    /// Of a file with this one column and no rows.
    metadata: ParquetMetaData,
}

impl Codec {
    /// Making one costs more than decoding a small block, so each is kept. There are under a thousand Arrow types.
    pub fn of(sql_type: SqlType) -> Result<Arc<Self>> {
        static MADE: LazyLock<Mutex<HashMap<DataType, Arc<Codec>>>> = LazyLock::new(Mutex::default);
        let mut made = MADE.lock();
        if let Some(codec) = made.get(&sql_type.arrow()) {
            return Ok(Arc::clone(codec));
        }
        let schema = Schema::new(vec![field("column", sql_type)]);
        let descriptor = ArrowSchemaConverter::new().convert(&schema)?;
        let levels = parquet_to_arrow_field_levels(&descriptor, ProjectionMask::all(), Some(schema.fields()))?;
        let column = descriptor.column(0);
        let metadata = ParquetMetaData::new(FileMetaData::new(2, 0, None, None, descriptor.into(), None), Vec::new());
        let codec = Arc::new(Self { data_type: sql_type.arrow(), column, levels, metadata });
        Ok(Arc::clone(made.entry(sql_type.arrow()).or_insert(codec)))
    }

    /// Integers pack well as deltas, and gain little from compression after that.
    fn holds_integers(&self) -> bool {
        matches!(self.column.physical_type(), PhysicalType::INT32 | PhysicalType::INT64)
    }

    fn compression(&self) -> Compression {
        if self.holds_integers() { Compression::UNCOMPRESSED } else { Compression::LZ4_RAW }
    }
}
