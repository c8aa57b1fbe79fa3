//! `DROP` of anything, schemas, and comments.

use std::collections::BTreeMap;
use std::sync::Arc;

use tricklehouse_store::{Kind, Privileges, TableDef, TableId, TableName};
use tricklehouse_types::{Result, SqlError, SqlState};

use super::Definer;
use crate::access::{Need, unrecorded};
use crate::syntax::{Comment, Name, Object, RoleName};
use crate::{catalog, names, source};

type Doomed = BTreeMap<TableId, Arc<TableDef>>;

impl Definer<'_> {
    pub(crate) fn drop_objects(
        &mut self,
        object: Object,
        names: &[Name],
        if_exists: bool,
        cascade: bool,
    ) -> Result<()> {
        let mut doomed = Doomed::new();
        for name in names {
            let (exists, state) = match object {
                Object::Index => (self.drop_index(name)?, SqlState::UNDEFINED_OBJECT),
                Object::Schema => (self.doom_schema(&name.name, cascade, &mut doomed)?, SqlState::INVALID_SCHEMA_NAME),
                Object::Table | Object::View => {
                    let found = self.context.user.find(self.transaction, name)?;
                    if let Some(id) = found {
                        let def = TableDef::clone(self.transaction.def(id)?);
                        if !self.authority()?.on_schema(&def.name.schema).owns {
                            self.to_change(id)?;
                        }
                        check_kind(&def, object)?;
                        names::check_not_mirrored(self.transaction, &def.name)?;
                        doomed.insert(id, Arc::new(def));
                    }
                    (found.is_some(), SqlState::UNDEFINED_TABLE)
                }
            };
            if !exists {
                self.skip(if_exists, state.error(format!("{} \"{name}\" does not exist", object.word())))?;
            }
        }
        self.drop_relations(doomed, cascade)
    }

    /// With `cascade`, also the views that read them and the foreign keys that point at them.
    pub(crate) fn drop_relations(&mut self, mut doomed: Doomed, cascade: bool) -> Result<()> {
        let mut waiting: Vec<_> = doomed.values().map(|def| def.name.clone()).collect();
        while let Some(name) = waiting.pop() {
            for (id, view) in self.readers(&name) {
                if doomed.insert(id, Arc::clone(&view)).is_none() {
                    self.cascade_to(&format!("view {}", view.name), &name.to_string(), cascade)?;
                    waiting.push(view.name.clone());
                }
            }
        }
        doomed.keys().try_for_each(|id| self.transaction.drop_table(*id))?;
        let is_doomed = |name: &TableName| doomed.values().any(|def| def.name == *name);
        for (id, def) in names::relations(self.transaction) {
            if let Some(key) = def.foreign_keys.iter().find(|key| is_doomed(&key.parent)) {
                self.cascade_to(
                    &format!("constraint {} on table {}", key.name, def.name),
                    &key.parent.to_string(),
                    cascade,
                )?;
                let mut def = TableDef::clone(&def);
                def.foreign_keys.retain(|key| !is_doomed(&key.parent));
                self.transaction.alter_table(id, def)?;
            }
        }
        Ok(())
    }

    pub(super) fn cascade_to(&mut self, dependent: &str, dropped: &str, cascade: bool) -> Result<()> {
        if !cascade {
            return Err(SqlState::DEPENDENT_OBJECTS_STILL_EXIST
                .error(format!("cannot drop {dropped} because other objects depend on it"))
                .with_detail(format!("{dependent} depends on {dropped}"))
                .with_hint("Use DROP ... CASCADE to drop the dependent objects too."));
        }
        self.notices.push(SqlState::SUCCESSFUL_COMPLETION.error(format!("drop cascades to {dependent}")));
        Ok(())
    }

    /// Returns whether it exists.
    fn doom_schema(&mut self, schema: &str, cascade: bool, doomed: &mut Doomed) -> Result<bool> {
        if schema == names::PUBLIC || source::exists(self.transaction, schema)? {
            return Err(SqlError::unsupported(format!(
                "dropping the schema \"{schema}\", which no CREATE SCHEMA made"
            )));
        }
        let Some(entry) = self.transaction.table_id(&names::schema_entry(schema)) else { return Ok(false) };
        doomed.insert(entry, Arc::new(self.to_change(entry)?));
        for (id, def) in names::relations(self.transaction).into_iter().filter(|(_, def)| def.name.schema == schema) {
            self.cascade_to(&def.name.to_string(), &format!("schema {schema}"), cascade)?;
            doomed.insert(id, def);
        }
        Ok(true)
    }

    pub(super) fn create_schema(
        &mut self,
        name: Option<&str>,
        owner: Option<&RoleName>,
        if_not_exists: bool,
    ) -> Result<()> {
        let owner = self.role(owner.unwrap_or(&RoleName::Current))?;
        let (name, authority) = (name.unwrap_or(&owner.name), self.authority()?);
        authority.on_database().require(Need::Whole(Privileges::CREATE))?;
        authority.require_becoming(&owner)?;
        let mut def = unrecorded(names::schema_entry(name));
        def.rights = authority.today.new_rights(&def.name, owner.id);
        if names::is_reserved_schema(name) {
            return Err(SqlState::RESERVED_NAME.error(format!("the schema name \"{name}\" is reserved")));
        }
        if names::schema_exists(self.transaction, name)? {
            return self
                .skip(if_not_exists, SqlState::DUPLICATE_SCHEMA.error(format!("schema \"{name}\" already exists")));
        }
        Ok(self.transaction.create_table(def).map(drop)?)
    }

    /// A schema that needs no entry gets one when there is something to note of it.
    pub(crate) fn schema_entry(&mut self, schema: &str) -> Result<TableId> {
        names::check_schema_exists(self.transaction, schema)?;
        self.entry_to_change(names::schema_entry(schema)).map(|(id, _)| id)
    }

    pub(super) fn comment(&mut self, comment: &Comment) -> Result<()> {
        let id = match comment.object {
            Some(Object::Schema) => self.schema_entry(&comment.name.name)?,
            _ => self.context.user.resolve(self.transaction, &comment.name, Need::Ownership)?,
        };
        let mut def = self.to_change(id)?;
        comment.object.into_iter().try_for_each(|object| check_kind(&def, object))?;
        match &comment.column {
            Some(column) => def.column_mut(catalog::column(&def, column)?.id).comment.clone_from(&comment.text),
            None => def.comment.clone_from(&comment.text),
        }
        Ok(self.transaction.alter_table(id, def)?)
    }
}

pub(crate) fn check_kind(def: &TableDef, object: Object) -> Result<()> {
    match (&def.kind, object) {
        (Kind::Table, Object::Table) | (Kind::View(_), Object::View) | (Kind::Schema, Object::Schema) => Ok(()),
        _ => Err(SqlState::WRONG_OBJECT_TYPE.error(format!("\"{}\" is not a {}", def.name, object.word()))),
    }
}
