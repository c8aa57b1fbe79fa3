//! The definitions that govern access: those of the latest commit, with a transaction's own changes on top.

use std::sync::Arc;

use tricklehouse_store::{
    Grant, Kind, Privileges, Rights, RoleDef, RoleId, Snapshot, TableDef, TableId, TableName, Transaction,
};
use tricklehouse_types::{Result, SqlState};

use crate::names::{PUBLIC, schema_entry};

/// The superuser that every warehouse has.
pub const ADMIN: &str = "admin";
pub(super) const DATABASE: &str = "main";
const BUILT_IN: [(RoleId, &str); 3] =
    [(RoleId::ADMIN, ADMIN), (RoleId::READ_ALL, "pg_read_all_data"), (RoleId::WRITE_ALL, "pg_write_all_data")];

pub(super) fn role_entry(role: &str) -> TableName {
    TableName::new("\0role", role)
}

pub(super) fn token_entry(token: &str) -> TableName {
    TableName::new("\0token", token)
}

pub(crate) fn database_entry() -> TableName {
    TableName::new("\0database", DATABASE)
}

/// The definition of a schema, a built-in role or the database for which no entry has been made yet.
pub(crate) fn unrecorded(name: TableName) -> TableDef {
    let (kind, of_all) = match () {
        () if name == database_entry() => (Kind::Database, Privileges::CONNECT | Privileges::TEMPORARY),
        () if name.name.is_empty() => {
            (Kind::Schema, if name.schema == PUBLIC { Privileges::USAGE } else { Privileges::NONE })
        }
        () => {
            let is_admin = name.name == ADMIN;
            let role = RoleDef { is_superuser: is_admin, can_log_in: is_admin, inherits: true, ..RoleDef::default() };
            (Kind::Role(role), Privileges::NONE)
        }
    };
    let grant =
        Grant { grantor: RoleId::ADMIN, grantee: RoleId::PUBLIC, privileges: of_all, grantable: Privileges::NONE };
    let mut def = TableDef::new(name);
    def.kind = kind;
    def.rights.grants.extend(Some(grant).filter(|_| !of_all.is_empty()));
    def
}

#[derive(Clone)]
pub(crate) struct Role {
    pub id: RoleId,
    pub name: String,
    pub def: RoleDef,
}

impl Role {
    fn of(id: RoleId, entry: &TableDef) -> Option<Self> {
        let Kind::Role(def) = &entry.kind else { return None };
        Some(Self { id, name: entry.name.name.clone(), def: def.clone() })
    }
}

#[derive(Clone)]
pub(crate) struct Today<'a> {
    pub own: &'a Transaction,
    pub latest: Arc<Snapshot>,
}

impl<'a> Today<'a> {
    /// As far as the transaction itself knows.
    pub fn of(own: &'a Transaction) -> Self {
        Self { own, latest: Arc::clone(own.snapshot()) }
    }

    pub fn def(&self, id: TableId) -> Option<&Arc<TableDef>> {
        self.own.def_over(&self.latest, id)
    }

    pub fn named(&self, name: &TableName) -> Option<(TableId, &Arc<TableDef>)> {
        let ids = [self.own.table_id(name), self.latest.table_id(name)].into_iter().flatten();
        ids.filter_map(|id| Some((id, self.def(id)?))).find(|(_, def)| def.name == *name)
    }

    pub fn all(&self) -> impl Iterator<Item = (TableId, &Arc<TableDef>)> {
        let created = self.own.changed_tables().filter(|id| self.latest.table(*id).is_none());
        self.latest.table_ids().chain(created).filter_map(|id| Some((id, self.def(id)?)))
    }

    /// Of a schema or the database.
    pub fn entry(&self, name: TableName) -> Arc<TableDef> {
        self.named(&name).map(|(_, def)| Arc::clone(def)).unwrap_or_else(|| Arc::new(unrecorded(name)))
    }

    pub fn role(&self, id: RoleId) -> Option<Role> {
        match BUILT_IN.iter().find(|(known, _)| *known == id) {
            Some((_, name)) => Role::of(id, &self.entry(role_entry(name))),
            None => Role::of(id, self.def(id.entry()?)?),
        }
    }

    pub fn find_role(&self, name: &str) -> Option<Role> {
        match BUILT_IN.iter().find(|(_, known)| *known == name) {
            Some((id, _)) => self.role(*id),
            None => self.named(&role_entry(name)).and_then(|(id, def)| Role::of(RoleId::of(id), def)),
        }
    }

    pub fn role_named(&self, name: &str) -> Result<Role> {
        self.find_role(name).ok_or_else(|| SqlState::UNDEFINED_OBJECT.error(format!("role \"{name}\" does not exist")))
    }

    pub fn roles(&self) -> Vec<Role> {
        let made = self
            .all()
            .filter_map(|(id, def)| Role::of(RoleId::of(id), def))
            .filter(|role| BUILT_IN.iter().all(|(_, name)| *name != role.name));
        BUILT_IN.iter().filter_map(|(id, _)| self.role(*id)).chain(made).collect()
    }

    pub fn role_name(&self, id: RoleId) -> String {
        match self.role(id) {
            Some(role) => role.name,
            None if id == RoleId::PUBLIC => "PUBLIC".into(),
            None => format!("unknown ({})", id.number()),
        }
    }

    /// The role, and the groups that it is in at any depth: all of them, or only those whose privileges reach it.
    pub fn groups(&self, role: RoleId, only_inherited: bool) -> Vec<RoleId> {
        let (mut found, mut next) = (vec![role], 0);
        while let Some(member) = found.get(next) {
            let member = self.role(*member).filter(|member| member.def.inherits || !only_inherited);
            for group in member.into_iter().flat_map(|member| member.def.groups) {
                found.extend((!found.contains(&group)).then_some(group));
            }
            next += 1;
        }
        found
    }

    /// Those of a table or a schema that `owner` creates.
    pub fn new_rights(&self, name: &TableName, owner: RoleId) -> Rights {
        self.by_default(name, owner, |creator| creator == owner)
    }

    /// Those of a table that a source creates, which it does for every superuser.
    pub fn mirror_rights(&self, name: &TableName) -> Rights {
        self.by_default(name, RoleId::ADMIN, |creator| self.role(creator).is_some_and(|role| role.def.is_superuser))
    }

    fn by_default(&self, name: &TableName, owner: RoleId, is_creator: impl Fn(RoleId) -> bool) -> Rights {
        let kind = if name.name.is_empty() { Privileges::OF_SCHEMA } else { Privileges::OF_TABLE };
        let mut rights = Rights { owner, ..Rights::default() };
        for place in [self.entry(database_entry()), self.entry(schema_entry(&name.schema))] {
            for default in place.rights.defaults.iter().filter(|it| is_creator(it.grantor) && it.grantee != owner) {
                let (privileges, grantable) = (default.privileges & kind, default.grantable & kind);
                super::lists::add(&mut rights.grants, Grant { grantor: owner, privileges, grantable, ..*default });
            }
        }
        rights
    }
}
