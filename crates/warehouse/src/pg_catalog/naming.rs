//! From a name in a text to its object, and back, along the session's search path.

use tricklehouse_query::{quote_identifier, split_name};
use tricklehouse_store::TableName;
use tricklehouse_types::{Result, SqlError, SqlState};

use super::Directory;
use super::objects::{Relation, Schema};
use crate::names::{self, TEMPORARY};
use crate::syntax::Name;

impl Directory {
    fn on_path(&self, name: &str) -> Option<&Relation> {
        self.path.iter().find_map(|schema| self.named(&TableName::new(schema, name)))
    }

    /// Whether its bare name means it.
    pub fn is_visible(&self, relation: &Relation) -> bool {
        self.on_path(&relation.name).is_some_and(|found| found.oid == relation.oid)
    }

    /// As SQL writes it, with its schema only if it needs that.
    pub fn shortest_name(&self, relation: &Relation) -> String {
        if self.is_visible(relation) { quote_identifier(&relation.name) } else { full_name(relation) }
    }

    /// The relation that a text such as `shop."Orders"` names.
    pub fn relation_in(&self, text: &str) -> Result<&Relation> {
        let name = Name::of(parts_of(text)?)?;
        let found = match name.schema.as_deref() {
            Some(TEMPORARY) => self.named(&TableName::new(&*self.actor.temporary_schema, &name.name)),
            Some(schema) => self.named(&TableName::new(schema, &name.name)),
            None => self.on_path(&name.name),
        };
        found.ok_or_else(|| names::no_such_table(&name))
    }

    pub fn schema(&self, oid: u32) -> Option<&Schema> {
        self.schemas.iter().find(|schema| schema.oid == oid)
    }

    pub fn schema_named(&self, name: &str) -> Result<&Schema> {
        let missing = || SqlState::INVALID_SCHEMA_NAME.error(format!("schema \"{name}\" does not exist"));
        self.schemas.iter().find(|schema| schema.name == name).ok_or_else(missing)
    }
}

pub(super) fn full_name(relation: &Relation) -> String {
    let schema = if relation.is_temporary() { TEMPORARY } else { relation.schema() };
    format!("{}.{}", quote_identifier(schema), quote_identifier(&relation.name))
}

pub(super) fn parts_of(text: &str) -> Result<Vec<String>> {
    split_name(text).ok_or_else(|| invalid_name(text))
}

pub(super) fn invalid_name(text: &str) -> SqlError {
    SqlState::INVALID_NAME.error(format!("invalid name syntax: \"{text}\""))
}
