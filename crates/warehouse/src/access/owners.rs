//! Changes of owner, and what clears the way for dropping a role.
//!
//! - Nobody can give an object to a role that they could not act as: a view reads with its owner's rights.

use std::sync::Arc;

use tricklehouse_store::{Kind, Privileges, RoleId, TableDef, TableId, TableName};
use tricklehouse_types::{Result, SqlError, SqlState};

use super::roles::check_not_built_in;
use super::today::Role;
use super::{Need, denied, lists, unrecorded};
use crate::define::{Definer, check_kind};
use crate::names;
use crate::syntax::{Name, Object, RoleName};

impl Definer<'_> {
    /// A copy of a definition that exists today, with no check of rights. One that needed no entry so far gets one.
    pub(crate) fn entry_to_change(&mut self, name: TableName) -> Result<(TableId, TableDef)> {
        let today = self.authority()?.today.named(&name).map(|(id, _)| id);
        let id = match (self.transaction.table_id(&name), today) {
            (None, None) => self.transaction.create_table(unrecorded(name))?,
            (Some(id), Some(today)) if id == today => id,
            _ => return Err(SqlState::SERIALIZATION_FAILURE.error("a role or an object was made or dropped meanwhile")),
        };
        Ok((id, TableDef::clone(self.transaction.def(id)?)))
    }

    pub(super) fn set_owner(
        &mut self,
        object: Object,
        name: &Name,
        if_exists: bool,
        owner: &RoleName,
    ) -> Result<&'static str> {
        let (owner, tag) = (self.role(owner)?, object.altered());
        let id = match object {
            Object::Schema => self.schema_entry(&name.name)?,
            _ => match self.context.user.find(self.transaction, name)? {
                Some(id) => id,
                None => return self.skip(if_exists, names::no_such_table(name)).map(|()| tag),
            },
        };
        let mut def = self.to_change(id)?;
        if object != Object::Table {
            check_kind(&def, object)?;
        }
        if def.kind != Kind::Schema {
            let theirs = super::Authority::of(self.authority()?.today, owner.id).on_schema(&def.name.schema);
            self.authority()?.require_superuser("").or_else(|_| theirs.require(Need::Whole(Privileges::CREATE)))?;
        }
        self.give(&mut def, &owner)?;
        Ok(self.transaction.alter_table(id, def).map(|()| tag)?)
    }

    fn give(&self, def: &mut TableDef, owner: &Role) -> Result<()> {
        self.authority()?.require_becoming(owner)?;
        if owner.id != RoleId::ADMIN && crate::source::exists(self.transaction, &def.name.schema)? {
            return Err(SqlError::unsupported("another owner for a source's schema or tables").with_hint("Use GRANT."));
        }
        lists::change_owner(def, owner.id);
        Ok(())
    }

    pub(super) fn reassign(&mut self, from: &[RoleName], to: &RoleName) -> Result<()> {
        let (from, to) = (self.roles_to_clear(from)?, self.role(to)?);
        self.authority()?.require_becoming(&to)?;
        for (id, def) in self.definitions().into_iter().filter(|(_, def)| from.contains(&def.rights.owner)) {
            let mut def = TableDef::clone(&def);
            self.give(&mut def, &to)?;
            self.transaction.alter_table(id, def)?;
        }
        Ok(())
    }

    /// Drops what the roles own and their tokens, and revokes what they have been given.
    pub(super) fn drop_owned(&mut self, roles: &[RoleName], cascade: bool) -> Result<()> {
        let (roles, mut doomed) = (self.roles_to_clear(roles)?, std::collections::BTreeMap::new());
        let mut schemas = Vec::new();
        for (id, def) in self.definitions() {
            match &def.kind {
                Kind::Token(token) if roles.contains(&token.role) => self.drop_token(id, token)?,
                Kind::Schema if roles.contains(&def.rights.owner) => schemas.push(def.name.schema.clone()),
                _ if roles.contains(&def.rights.owner) => drop(doomed.insert(id, def)),
                _ if roles.iter().any(|role| lists::mention(&def, *role)) => {
                    let mut def = TableDef::clone(&def);
                    lists::for_each(&mut def, |list| list.retain(|grant| !roles.contains(&grant.grantee)));
                    def.rights.defaults.retain(|it| !roles.contains(&it.grantee) && !roles.contains(&it.grantor));
                    lists::prune(&mut def);
                    self.transaction.alter_table(id, def)?;
                }
                _ => {}
            }
        }
        self.drop_relations(doomed, cascade)?;
        let schemas: Vec<_> = schemas.into_iter().map(|name| Name { schema: None, name }).collect();
        self.drop_objects(Object::Schema, &schemas, false, cascade)
    }

    fn roles_to_clear(&self, names: &[RoleName]) -> Result<Vec<RoleId>> {
        let checked = |name| {
            let role = self.role(name)?;
            if !self.authority()?.has_privileges_of(role.id) {
                return Err(denied(format!("for the objects of role \"{}\"", role.name)));
            }
            check_not_built_in(&role).map(|()| role.id)
        };
        names.iter().map(checked).collect()
    }

    fn definitions(&self) -> Vec<(TableId, Arc<TableDef>)> {
        let ids = self.transaction.table_ids().into_iter();
        ids.filter_map(|id| Some((id, Arc::clone(self.transaction.def(id).ok()?)))).collect()
    }
}
