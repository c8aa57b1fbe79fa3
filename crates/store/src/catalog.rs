//! A table's definition.
//!
//! - A column keeps its id and its place in every row for ever. A dropped one is only marked.
//! - So adding, dropping, renaming and widening a column rewrite nothing.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tricklehouse_types::{SqlType, Value};

use crate::codec::row;
use crate::{Check, ColumnId, ForeignKey, Grant, Identity, Index, Kind, OnConflict, Result, Rights, TableId};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
pub struct TableName {
    pub schema: String,
    pub name: String,
}

impl TableName {
    pub fn new(schema: impl Into<String>, name: impl Into<String>) -> Self {
        Self { schema: schema.into(), name: name.into() }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.schema.as_str() {
            "public" => f.write_str(&self.name),
            schema => write!(f, "{schema}.{}", self.name),
        }
    }
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Column {
    pub id: ColumnId,
    pub name: String,
    pub sql_type: SqlType,
    pub not_null: bool,
    /// The default's SQL text, which the store never reads.
    pub default: Option<String>,
    /// It takes the place of a default.
    pub identity: Option<Identity>,
    pub comment: Option<String>,
    pub grants: Vec<Grant>,
    pub(crate) dropped: bool,
    /// The value, as a row field, of rows that were written before the column was added.
    missing: Vec<u8>,
}

impl Column {
    fn new(id: ColumnId, name: String, sql_type: SqlType) -> Self {
        let (default, identity, comment, grants) = Default::default();
        Self {
            id,
            name,
            sql_type,
            not_null: false,
            default,
            identity,
            comment,
            grants,
            dropped: false,
            missing: row::NULL_FIELD.to_vec(),
        }
    }

    pub(crate) fn written() -> Self {
        Self::new(ColumnId::WRITTEN, "_written".into(), SqlType::BigInt)
    }

    pub(crate) fn deleted() -> Self {
        Self::new(ColumnId::DELETED, "_deleted".into(), SqlType::BigInt)
    }

    /// Sets what the rows that are older than this column show in it.
    pub fn set_missing(&mut self, value: &Value<'_>) {
        self.missing.clear();
        row::push_field(&mut self.missing, value);
    }

    pub(crate) fn missing(&self) -> Result<Value<'_>> {
        row::value(row::Fields::new(&self.missing).next().flatten(), self.sql_type)
    }
}

/// The real-time partition is packed when it passes any of these.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct PackLimits {
    pub rows: u64,
    pub bytes: u64,
    pub after: Duration,
}

impl Default for PackLimits {
    fn default() -> Self {
        Self { rows: 1_000_000, bytes: 256 << 20, after: Duration::from_secs(3600) }
    }
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct TableDef {
    pub name: TableName,
    pub kind: Kind,
    pub rights: Rights,
    pub comment: Option<String>,
    /// Every column that the table ever had, by id.
    pub(crate) slots: Vec<Column>,
    /// Empty for a table without a key. Fixed for the life of the table.
    pub key: Vec<ColumnId>,
    /// The key's name in SQL, if the user gave it one.
    pub key_name: Option<String>,
    pub indexes: Vec<Index>,
    pub checks: Vec<Check>,
    pub foreign_keys: Vec<ForeignKey>,
    /// The order of rows in segments; the key's if empty.
    pub cluster_by: Vec<ColumnId>,
    /// The columns that [`OnConflict::Add`](crate::OnConflict::Add) adds to.
    pub additive: Vec<ColumnId>,
    pub pack: PackLimits,
    /// The table began as a copy of one of the same name, so it has no changes from before its first commit.
    pub rebuilt: bool,
    /// Its dead rows go at their next rewrite, so it must never be read at an earlier commit.
    pub forgets_history: bool,
}

impl TableDef {
    pub fn new(name: TableName) -> Self {
        Self {
            name,
            kind: Kind::Table,
            rights: Rights::default(),
            comment: None,
            indexes: Vec::new(),
            checks: Vec::new(),
            foreign_keys: Vec::new(),
            slots: Vec::new(),
            key: Vec::new(),
            key_name: None,
            cluster_by: Vec::new(),
            additive: Vec::new(),
            pack: PackLimits::default(),
            rebuilt: false,
            forgets_history: false,
        }
    }

    /// The columns, in the order in which rows are given and returned.
    pub fn columns(&self) -> impl Iterator<Item = &Column> + Clone {
        self.slots.iter().filter(|column| !column.dropped)
    }

    pub fn column(&self, id: ColumnId) -> &Column {
        &self.slots[id.index()]
    }

    pub fn column_mut(&mut self, id: ColumnId) -> &mut Column {
        &mut self.slots[id.index()]
    }

    pub fn column_named(&self, name: &str) -> Option<&Column> {
        self.columns().find(|column| column.name == name)
    }

    /// The place of a column among [`TableDef::columns`].
    pub fn position(&self, id: ColumnId) -> usize {
        self.slots[..id.index()].iter().filter(|column| !column.dropped).count()
    }

    pub fn add_column(&mut self, name: impl Into<String>, sql_type: SqlType) -> &mut Column {
        let id = ColumnId(self.slots.len() as u32);
        self.slots.push(Column::new(id, name.into(), sql_type));
        self.column_mut(id)
    }

    pub fn drop_column(&mut self, id: ColumnId) {
        self.column_mut(id).dropped = true;
        self.column_mut(id).grants.clear();
        self.cluster_by.retain(|kept| *kept != id);
        self.additive.retain(|kept| *kept != id);
        self.indexes.retain(|index| !index.columns.contains(&id));
        self.foreign_keys.retain(|key| !key.columns.contains(&id));
    }

    pub fn unique_indexes(&self) -> impl Iterator<Item = &Index> {
        self.indexes.iter().filter(|index| index.is_unique)
    }

    /// Whether the rows that a statement has written must be looked at again when it ends.
    pub fn has_rules(&self) -> bool {
        !self.checks.is_empty() || self.unique_indexes().next().is_some()
    }

    /// How many columns it has had, dropped ones included.
    pub fn columns_ever(&self) -> usize {
        self.slots.len()
    }

    /// What an insert that says nothing about conflicts does in this table.
    pub fn plain_insert(&self) -> OnConflict {
        if self.additive.is_empty() { OnConflict::Refuse } else { OnConflict::Add }
    }

    /// The rule that overwrites `columns` of the row with the same key.
    pub fn overwriting(&self, columns: Vec<ColumnId>) -> OnConflict {
        if columns.len() == self.columns().count() { OnConflict::Replace } else { OnConflict::Update(columns) }
    }

    /// The same definition for a new table that will hold a copy of the rows, without the dropped columns.
    pub fn for_rebuild(&self) -> Self {
        let renumber = |id: &ColumnId| ColumnId(self.position(*id) as u32);
        let slots =
            self.columns().map(|old| Column { id: renumber(&old.id), missing: row::NULL_FIELD.into(), ..old.clone() });
        let [key, cluster_by, additive] =
            [&self.key, &self.cluster_by, &self.additive].map(|ids| ids.iter().map(renumber).collect());
        let mut def = Self { slots: slots.collect(), key, cluster_by, additive, rebuilt: true, ..self.clone() };
        let lists = def
            .indexes
            .iter_mut()
            .map(|it| &mut it.columns)
            .chain(def.foreign_keys.iter_mut().map(|it| &mut it.columns));
        lists.flatten().for_each(|id| *id = renumber(id));
        def
    }

    /// Takes over what users have added to a table that this one replaces, as far as its columns are still here.
    pub fn inherit(&mut self, old: &Self) {
        let renumbered = |id: &ColumnId| self.column_named(&old.column(*id).name).map(|column| column.id);
        let kept = |index: &Index| {
            Some(Index { columns: index.columns.iter().map(renumbered).collect::<Option<_>>()?, ..index.clone() })
        };
        (self.indexes, self.comment) = (old.indexes.iter().filter_map(kept).collect(), old.comment.clone());
        for column in &mut self.slots {
            column.comment = old.column_named(&column.name).and_then(|old| old.comment.clone());
        }
    }

    /// Takes over the owner and the grants of the table that this one replaces.
    pub fn keep_rights(&mut self, old_id: TableId, old: &Self) {
        self.take_rights(old);
        self.rights.origin.get_or_insert(old_id);
    }

    /// The same, from a definition whose past is none of its concern.
    pub fn take_rights(&mut self, old: &Self) {
        self.rights = old.rights.clone();
        for column in &mut self.slots {
            column.grants = old.column_named(&column.name).map(|old| old.grants.clone()).unwrap_or_default();
        }
    }

    /// The key's name in errors and in `ON CONFLICT ON CONSTRAINT`.
    pub fn key_constraint(&self) -> String {
        self.key_name.clone().unwrap_or_else(|| format!("{}_pkey", self.name.name))
    }

    /// The names of some columns, joined by commas.
    pub fn names(&self, ids: &[ColumnId]) -> String {
        ids.iter().map(|id| self.column(*id).name.as_str()).collect::<Vec<_>>().join(", ")
    }

    /// Whether every row that is valid under `earlier`, a former definition of this table, is valid now.
    pub(crate) fn accepts_rows_of(&self, earlier: &Self) -> bool {
        let was_unique = |index: &Index| earlier.unique_indexes().any(|known| known.columns == index.columns);
        self.checks.iter().all(|check| earlier.checks.contains(check))
            && self.unique_indexes().all(was_unique)
            && self.columns().filter(|column| column.not_null).all(|column| {
                match earlier.slots.get(column.id.index()) {
                    Some(before) => before.not_null,
                    None => column.missing != row::NULL_FIELD,
                }
            })
    }

    /// Whether rows stored under `earlier` can be read under this definition as they lie.
    pub(crate) fn extends(&self, earlier: &Self) -> bool {
        let kept = |(now, before): (&Column, &Column)| {
            before.sql_type.widens_to(now.sql_type) && now.missing == before.missing && now.dropped >= before.dropped
        };
        self.key == earlier.key
            && self.slots.len() >= earlier.slots.len()
            && self.slots.iter().zip(&earlier.slots).all(kept)
    }
}
