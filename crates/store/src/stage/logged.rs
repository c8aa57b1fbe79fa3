//! A block as the log holds it: a Parquet column chunk for each column, and no keys, which follow from those.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tricklehouse_types::SqlType;

use super::Block;
use crate::codec::Blob;
use crate::codec::key::Keys;
use crate::codec::parquet::{Codec, Effort};
use crate::{Column, ColumnId, Error, Memory, Result, TableDef};

#[derive(Serialize, Deserialize)]
pub(crate) struct LoggedBlock {
    pub rows: usize,
    /// By column id, as in a [`Block`].
    columns: Vec<Option<(SqlType, Blob)>>,
}

impl Block {
    /// Does the work of [`Block::to_log`] now, while the commit does not wait for it.
    pub fn prepare_to_log(&self, def: &TableDef) -> Result<()> {
        let logged = self.to_log(def)?;
        *self.logged.lock() = Some(logged);
        Ok(())
    }

    pub fn to_log(&self, def: &TableDef) -> Result<LoggedBlock> {
        if let Some(prepared) = self.logged.lock().take() {
            return Ok(prepared);
        }
        let encode = |slot: &Column| {
            let encoded = Codec::of(slot.sql_type)?.encode(&self.vector(slot)?, Effort::Quick)?;
            Ok((slot.sql_type, Blob(encoded.bytes)))
        };
        let columns = def.slots.iter().map(|slot| (!slot.dropped).then(|| encode(slot)).transpose());
        Ok(LoggedBlock { rows: self.rows, columns: columns.collect::<Result<_>>()? })
    }
}

impl LoggedBlock {
    pub fn decode(&self, def: &TableDef, memory: &Arc<Memory>) -> Result<Block> {
        let decode = |(sql_type, chunk): &(SqlType, Blob)| {
            Codec::of(*sql_type)?.decode(chunk.0.clone(), self.rows, 0..self.rows)
        };
        let columns: Vec<_> =
            self.columns.iter().map(|column| column.as_ref().map(decode).transpose()).collect::<Result<_>>()?;
        let key_column = |id: &ColumnId| {
            columns
                .get(id.index())
                .cloned()
                .flatten()
                .ok_or_else(|| Error::internal("logged rows lack their key"))?
                .to_arrow()
        };
        let keys = Keys::of(&def.key.iter().map(key_column).collect::<Result<Vec<_>>>()?)?;
        Block::new(self.rows, columns, keys, memory)
    }
}
