//! What has an OID in the catalog. Each object is a view of a part of one table's definition.

use std::sync::Arc;

use tricklehouse_store::{Column, ColumnId, Identity, TableDef, TableId};
use tricklehouse_types::SqlType;

pub(super) struct Schema {
    pub oid: u32,
    pub name: String,
    /// Its entry among the tables, if it has one.
    pub def: Option<Arc<TableDef>>,
}

/// A row of `pg_class`.
pub(super) struct Relation {
    pub oid: u32,
    pub name: String,
    pub namespace: u32,
    pub shape: Shape,
    /// The table that an index or a sequence belongs to. A table or a view is its own.
    pub table: u32,
    pub def: Arc<TableDef>,
    /// `None` for the catalog's own.
    pub id: Option<TableId>,
}

pub(super) enum Shape {
    Table,
    View,
    Index(Index),
    /// The counter of an identity column.
    Sequence(ColumnId, Identity),
}

pub(super) struct Index {
    pub columns: Vec<ColumnId>,
    pub is_unique: bool,
    pub is_primary: bool,
    pub constraint: Option<u32>,
}

pub(super) struct Constraint {
    pub oid: u32,
    pub name: String,
    pub rule: Rule,
    pub table: u32,
    /// Empty for a check.
    pub columns: Vec<ColumnId>,
    /// Its own, or for a foreign key that of the key which it refers to. 0 for a check.
    pub index: u32,
}

pub(super) enum Rule {
    PrimaryKey,
    Unique,
    Check(String),
    ForeignKey { parent: u32, columns: Vec<ColumnId> },
}

/// A column's default.
pub(super) struct ColumnDefault {
    pub oid: u32,
    pub table: u32,
    pub column: ColumnId,
}

/// A column's `attnum`. A dropped column leaves a gap.
pub(super) fn number(column: ColumnId) -> usize {
    column.index() + 1
}

pub(super) fn numbers(columns: &[ColumnId]) -> Vec<usize> {
    columns.iter().copied().map(number).collect()
}

/// The least and the greatest value of an identity column.
pub(super) fn bounds(of: SqlType, identity: &Identity) -> (i64, i64) {
    let greatest = i64::MAX >> (64 - 8 * of.type_length().clamp(1, 8));
    if identity.increment > 0 { (identity.start.min(1), greatest) } else { (-greatest - 1, identity.start.max(-1)) }
}

impl Relation {
    pub fn schema(&self) -> &str {
        &self.def.name.schema
    }

    /// Whether it is a table or a view.
    pub fn has_rows(&self) -> bool {
        self.oid == self.table
    }

    pub fn is_table(&self) -> bool {
        matches!(self.shape, Shape::Table)
    }

    pub fn is_view(&self) -> bool {
        matches!(self.shape, Shape::View)
    }

    pub fn is_temporary(&self) -> bool {
        self.schema().starts_with(crate::names::TEMPORARY)
    }

    pub fn has_indexes(&self) -> bool {
        self.is_table() && !(self.def.key.is_empty() && self.def.indexes.is_empty())
    }

    pub fn index(&self) -> Option<&Index> {
        if let Shape::Index(index) = &self.shape { Some(index) } else { None }
    }

    pub fn sequence(&self) -> Option<(&Column, &Identity)> {
        if let Shape::Sequence(column, identity) = &self.shape {
            Some((self.def.column(*column), identity))
        } else {
            None
        }
    }

    pub fn comment(&self) -> Option<&str> {
        self.def.comment.as_deref().filter(|_| self.has_rows())
    }

    /// Each column and its `attnum`.
    pub fn columns(&self) -> Vec<(usize, &Column)> {
        match &self.shape {
            Shape::Table | Shape::View => self.def.columns().map(|column| (number(column.id), column)).collect(),
            Shape::Index(index) => (1..).zip(index.columns.iter().map(|id| self.def.column(*id))).collect(),
            Shape::Sequence(..) => Vec::new(),
        }
    }

    pub fn column(&self, attnum: i64) -> Option<&Column> {
        self.columns().into_iter().find(|(number, _)| *number as i64 == attnum).map(|(_, column)| column)
    }
}

impl Constraint {
    /// The table that it refers to, and the columns there.
    pub fn parent(&self) -> Option<(u32, &[ColumnId])> {
        if let Rule::ForeignKey { parent, columns } = &self.rule { Some((*parent, columns)) } else { None }
    }

    pub fn condition(&self) -> Option<&str> {
        if let Rule::Check(condition) = &self.rule { Some(condition) } else { None }
    }

    /// Its `contype`, and its kind in SQL's words.
    pub fn kind(&self) -> (&'static str, &'static str) {
        match self.rule {
            Rule::PrimaryKey => ("p", "PRIMARY KEY"),
            Rule::Unique => ("u", "UNIQUE"),
            Rule::Check(_) => ("c", "CHECK"),
            Rule::ForeignKey { .. } => ("f", "FOREIGN KEY"),
        }
    }
}
