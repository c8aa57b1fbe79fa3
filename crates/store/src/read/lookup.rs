//! Finds the live row of a key, and reads single rows by id.
//!
//! - A key has at most one live row in a view.
//! - Every index holds whole keys, so a hash never decides a match.

use std::sync::Arc;

use arrow::array::ArrayRef;
use tricklehouse_types::{ColumnBuilder, Value};

use super::TableView;
use crate::codec::key::{self, Key, Keys};
use crate::parts::Holder;
use crate::{Column, CommitId, Error, Result, RowId, TableDef};

impl TableView {
    /// The live row whose key columns hold `key`.
    pub fn find(&self, key: &[Value<'_>]) -> Result<Option<RowId>> {
        let mut bytes = Vec::new();
        key.iter().for_each(|value| key::push_value(&mut bytes, value));
        self.find_key(Key::new(&bytes))
    }

    /// For each row of `columns`, which are all the table's, the live row that has the same key.
    pub fn find_rows(&self, columns: &[ArrayRef]) -> Result<Vec<Option<RowId>>> {
        self.find_keys(&self.def.keys_of(columns)?.hashed())
    }

    /// All the values of one row.
    pub fn row(&self, row: RowId) -> Result<Vec<Value<'static>>> {
        self.values(row, &self.def.columns().collect::<Vec<_>>())
    }

    /// All the columns of `rows`. They are read fastest in ascending order.
    pub fn rows(&self, rows: &[RowId]) -> Result<Vec<ArrayRef>> {
        let columns: Vec<&Column> = self.def.columns().collect();
        let mut builders: Vec<_> =
            columns.iter().map(|column| ColumnBuilder::new(column.sql_type, rows.len())).collect();
        for row in rows {
            builders
                .iter_mut()
                .zip(self.values(*row, &columns)?)
                .try_for_each(|(builder, value)| builder.push(&value))?;
        }
        Ok(builders.iter_mut().map(ColumnBuilder::finish).collect())
    }

    /// One row's values of `columns`, which must be in the table's order.
    pub fn values(&self, row: RowId, columns: &[&Column]) -> Result<Vec<Value<'static>>> {
        match self.own.holder(row).or_else(|| self.committed.parts.holder(row)) {
            Some(Holder::Chunk(chunk)) => chunk.values(row.offset_from(chunk.first), columns),
            Some(Holder::Segment(segment)) => {
                let (position, contents) = (row.offset_from(segment.span().start), segment.contents()?);
                columns.iter().map(|column| segment.cell(&contents, position, column)).collect()
            }
            None => Err(Error::internal(format!("table \"{}\" has no row {row:?}", self.def.name))),
        }
    }

    pub(crate) fn is_live(&self, row: RowId) -> bool {
        !self.own_deletes.contains(row) && !self.committed.deletes.contains(row)
    }

    pub(crate) fn find_key(&self, key: Key<'_>) -> Result<Option<RowId>> {
        let mut found = [None];
        self.fill(&[key], &mut found)?;
        Ok(found[0])
    }

    pub(crate) fn find_keys(&self, keys: &[Key<'_>]) -> Result<Vec<Option<RowId>>> {
        let mut found = vec![None; keys.len()];
        self.fill(keys, &mut found)?;
        Ok(found)
    }

    /// The key of a row, as bytes.
    pub(crate) fn key_of(&self, row: RowId) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for id in &self.def.key {
            self.values(row, &[self.def.column(*id)])?.iter().for_each(|value| key::push_value(&mut bytes, value));
        }
        Ok(bytes)
    }

    fn fill(&self, keys: &[Key<'_>], found: &mut [Option<RowId>]) -> Result<()> {
        if self.is_past() {
            return Err(Error::internal("the key index has only the rows that are live now"));
        }
        let (deleted_here, deleted) = (self.own_deletes.reader(), self.committed.deletes.reader());
        self.own.find(keys, found, CommitId(0), |row| !deleted_here(row))?;
        self.committed.parts.find(keys, found, CommitId(0), |row| !deleted_here(row) && !deleted(row))
    }
}

impl TableDef {
    /// The key of each row of `columns`, which are all the table's. Empty if it has no key.
    pub(crate) fn keys_of(&self, columns: &[ArrayRef]) -> Result<Keys> {
        Keys::of(&self.key.iter().map(|id| Arc::clone(&columns[self.position(*id)])).collect::<Vec<_>>())
    }
}

impl super::Part {
    /// The key of each row of a block.
    pub(crate) fn keys(&self, block: usize, def: &TableDef) -> Result<Keys> {
        Keys::of(&def.key.iter().map(|id| self.column(block, def.column(*id))).collect::<Result<Vec<_>>>()?)
    }
}
