//! The parts of a definition that SQL gives meaning to. The store keeps them, and reads only an [`Index`].

use serde::{Deserialize, Serialize};

use crate::{ColumnId, CounterId, RoleDef, TableName, TokenDef};

/// Whatever has a name among the tables is one, so that it is created, renamed and remembered in the same way.
#[derive(Clone, Default, PartialEq, Debug, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    Table,
    /// It has columns, and no rows.
    View(ViewDef),
    /// Its name is empty, and it has no columns.
    Schema,
    /// This and the next two have no columns either, and are in schemas that no statement can name.
    Database,
    Role(RoleDef),
    Token(TokenDef),
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct ViewDef {
    /// As it was written.
    pub query: String,
    pub bindings: Vec<Binding>,
}

/// What a name in a view's query stood for when the view was made.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Binding {
    pub written_schema: Option<String>,
    pub written_name: String,
    /// What it is called now.
    pub table: TableName,
    /// Each column that it had: its name then, and now.
    pub columns: Vec<(String, String)>,
}

/// Finds rows by some columns other than the key.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Index {
    pub name: String,
    pub columns: Vec<ColumnId>,
    /// No two live rows may have the same values, unless one is NULL.
    pub is_unique: bool,
    /// It was declared as a `UNIQUE` constraint.
    pub is_constraint: bool,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    /// SQL text.
    pub condition: String,
}

/// Never enforced.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct ForeignKey {
    pub name: String,
    pub columns: Vec<ColumnId>,
    pub parent: TableName,
    pub parent_columns: Vec<String>,
}

/// A column's default is `first`, plus `increment` for each number that was drawn from `counter` before.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub counter: CounterId,
    /// What a restart goes back to.
    pub start: i64,
    pub first: i64,
    pub increment: i64,
    /// A statement may not give it another value unasked.
    pub is_always: bool,
}
