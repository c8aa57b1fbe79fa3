//! The tables in which sources are kept. They are written in the same commits as the rows that they speak of.
//!
//! They keep no history, so they are always read as they are now. SQL reaches only the last two, and cannot write.

use tricklehouse_connect::source::{decode, encode};
use tricklehouse_store::{RowId, Selection, TableDef, TableId, TableName, Transaction};
use tricklehouse_types::SqlType::{self, BigInt, Boolean, Bytea, Text, TimestampTz};
use tricklehouse_types::{ColumnReader, Result, SqlError, Value};

use crate::system::{Row, SCHEMA};
use crate::warehouse::Shared;

pub(crate) struct Control {
    pub name: &'static str,
    pub columns: &'static [(&'static str, SqlType)],
    pub key: &'static [&'static str],
}

/// A dropped source stays here, under its id, until what it created upstream is gone. The others have 0 there.
pub(super) const DEFINITIONS: Control = Control {
    name: "source_definitions",
    columns: &[("name", Text), ("dropped_id", BigInt), ("definition", Bytea)],
    key: &["name", "dropped_id"],
};

/// Changes with the source's schema.
pub(super) const MAPPINGS: Control =
    Control { name: "source_mappings", columns: &[("source_id", BigInt), ("mapping", Bytea)], key: &["source_id"] };

/// Changes with every microbatch.
pub(super) const POSITIONS: Control =
    Control { name: "source_positions", columns: &[("source_id", BigInt), ("position", Bytea)], key: &["source_id"] };

pub(super) const MICROBATCHES: Control = Control {
    name: "microbatches",
    columns: &[
        ("source", Text),
        ("source_id", BigInt),
        ("batch", BigInt),
        ("kind", Text),
        ("status", Text),
        ("started_at", TimestampTz),
        ("finished_at", TimestampTz),
        ("transactions", BigInt),
        ("rows", BigInt),
        ("rejects", BigInt),
        ("position", Text),
        ("note", Text),
        ("error", Text),
    ],
    key: &["source_id", "batch"],
};

pub(crate) const REJECTS: Control = Control {
    name: "rejects",
    columns: &[
        ("source", Text),
        ("source_id", BigInt),
        ("id", BigInt),
        ("table_name", Text),
        ("column_name", Text),
        ("key", Text),
        ("row", Text),
        ("sqlstate", Text),
        ("error", Text),
        ("rejected_at", TimestampTz),
        ("loaded_by", Text),
        ("role_id", BigInt),
        ("batch_failed", Boolean),
    ],
    key: &["source_id", "id"],
};

pub(super) const ALL: [&Control; 5] = [&DEFINITIONS, &MAPPINGS, &POSITIONS, &MICROBATCHES, &REJECTS];

/// `transaction`, or if that reads the past, the latest commit.
pub(super) fn present(shared: &Shared, transaction: &Transaction) -> Transaction {
    if transaction.snapshot().is_past() { shared.store.begin() } else { transaction.clone() }
}

impl Control {
    /// `None` until the first source is created.
    pub fn id(&self, transaction: &Transaction) -> Option<TableId> {
        transaction.table_id(&TableName::new(SCHEMA, self.name))
    }

    pub fn create_if_missing(&self, transaction: &mut Transaction) -> Result<()> {
        if self.id(transaction).is_none() {
            let mut def = TableDef::new(TableName::new(SCHEMA, self.name));
            for (name, sql_type) in self.columns {
                let id = def.add_column(*name, *sql_type).id;
                def.key.extend(self.key.contains(name).then_some(id));
            }
            def.forgets_history = true;
            transaction.create_table(def)?;
        }
        Ok(())
    }

    pub fn put(&self, transaction: &mut Transaction, row: &[Value<'_>]) -> Result<()> {
        let id = self.id(transaction).ok_or_else(|| SqlError::internal(format!("there is no table {}", self.name)))?;
        Ok(transaction.put_row(id, row).map(drop)?)
    }

    pub fn get(&self, transaction: &Transaction, key: &[Value<'_>]) -> Result<Option<Row>> {
        let Some(view) = self.id(transaction).map(|id| transaction.table(id)).transpose()? else { return Ok(None) };
        Ok(view.find(key)?.map(|row| view.row(row)).transpose()?)
    }

    pub fn remove(&self, transaction: &mut Transaction, key: &[Value<'_>]) -> Result<()> {
        let Some(id) = self.id(transaction) else { return Ok(()) };
        let found = transaction.table_to_write(id)?.find(key)?;
        Ok(found.into_iter().try_for_each(|row| transaction.delete(id, row).map(drop))?)
    }

    /// Stores `value` as the last column of the row with `key`.
    pub fn save(&self, transaction: &mut Transaction, key: &[Value<'_>], value: &impl serde::Serialize) -> Result<()> {
        self.put(transaction, &[key, &[Value::Bytes(encode(value)?.into())]].concat())
    }

    pub fn load<T: serde::de::DeserializeOwned>(
        &self,
        transaction: &Transaction,
        key: &[Value<'_>],
    ) -> Result<Option<T>> {
        self.get(transaction, key)?.as_deref().map(saved_value).transpose()
    }

    /// The place of a column in a row.
    pub fn place(&self, column: &str) -> usize {
        self.columns.iter().position(|(name, _)| *name == column).unwrap_or(self.columns.len())
    }

    pub fn scan(
        &self,
        transaction: &Transaction,
        mut each: impl FnMut(RowId, &[Value<'_>]) -> Result<()>,
    ) -> Result<()> {
        let Some(view) = self.id(transaction).map(|id| transaction.table(id)).transpose()? else { return Ok(()) };
        for part in view.parts(Selection::Live) {
            for block in 0..part.blocks() {
                let offsets = part.visible(block)?.offsets(part.block_rows(block));
                let columns = part.visible_columns(block, view.def())?;
                let readers = ColumnReader::all(&columns)?;
                for (row, offset) in offsets.into_iter().enumerate() {
                    let values: Vec<_> = readers.iter().map(|reader| reader.get(row)).collect();
                    each(RowId(part.block_span(block).start.0 + offset as i64), &values)?;
                }
            }
        }
        Ok(())
    }

    /// Deletes those of a source's rows that are `unwanted`.
    pub fn purge(
        &self,
        transaction: &mut Transaction,
        source: i64,
        unwanted: impl Fn(&[Value<'_>]) -> bool,
    ) -> Result<()> {
        let (Some(id), owner) = (self.id(transaction), self.place("source_id")) else { return Ok(()) };
        self.scan(&transaction.clone(), |row, values| {
            if values[owner] == Value::Int(source) && unwanted(values) {
                transaction.delete(id, row)?;
            }
            Ok(())
        })
    }
}

/// What [`Control::save`] stored in a row.
pub(super) fn saved_value<T: serde::de::DeserializeOwned>(row: &[Value<'_>]) -> Result<T> {
    match row.last() {
        Some(Value::Bytes(bytes)) => decode(bytes),
        _ => Err(SqlError::internal("a control row has no value")),
    }
}
