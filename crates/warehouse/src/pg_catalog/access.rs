//! Roles and owners, and what of the catalog a role sees. No password, verifier or token is ever shown.
//!
//! - Roles, owners and grants are today's, whatever the snapshot, since those are the ones that govern.
//! - Anyone may read any definition in `pg_catalog`, as in PostgreSQL. Counts of rows and bytes need some privilege.

use std::sync::Arc;

use tricklehouse_store::{Column, Grant, Privileges, RoleId, TableDef};
use tricklehouse_types::{Result, SqlState, Value};

use super::directory::{hashed, table_oid};
use super::function::*;
use super::objects::{Relation, Schema};
use super::table::*;
use super::{Directory, is_own_schema};
use crate::access::{Authority, Permit, Role, Today, database_entry, unrecorded};
use crate::names::{PUBLIC, schema_entry};

/// That of `admin`, who owns what is built in.
pub(super) const FIRST_ROLE: u32 = 10;
const MASKED: &str = "********";

pub(super) const MAYBE_ROLE: Takes = &[None, Some(Text), Some(Oid)];

pub(super) const TABLES: &[Table] = &[
    table!(12020 pg_roles, for it in |d| d.roles.iter(), {
        rolname: Text = it.name, rolsuper: Bool = it.def.is_superuser, rolinherit: Bool = it.def.inherits,
        rolcreaterole: Bool = it.def.creates_roles || it.def.is_superuser, rolcreatedb: Bool = false,
        rolcanlogin: Bool = it.def.can_log_in, rolreplication: Bool = false, rolconnlimit: Int4 = -1,
        rolpassword: Text = MASKED, rolvaliduntil: TimestampTz = it.def.valid_until.map(|until| until.0),
        rolbypassrls: Bool = false, rolconfig: TEXTS = NULL, oid: Oid = role_oid(it.id),
    }),
    table!(12021 pg_user, for it in |d| d.roles.iter().filter(|it| it.def.can_log_in), {
        usename: Text = it.name, usesysid: Oid = role_oid(it.id), usecreatedb: Bool = false,
        usesuper: Bool = it.def.is_superuser, userepl: Bool = false, usebypassrls: Bool = false, passwd: Text = MASKED,
        valuntil: TimestampTz = it.def.valid_until.map(|until| until.0), useconfig: TEXTS = NULL,
    }),
    table!(1261 pg_auth_members, for (member, group) in |d| memberships(d), {
        oid: Oid = hashed(role_oid(group.id), "member", &role_oid(member.id).to_string()),
        roleid: Oid = role_oid(group.id), member: Oid = role_oid(member.id), grantor: Oid = FIRST_ROLE,
        admin_option: Bool = group.def.managers.contains(&member.id), inherit_option: Bool = member.def.inherits,
        set_option: Bool = true,
    }),
];

pub(super) const STANDARD_TABLES: &[Table] = &[
    table!(13020 enabled_roles, for it in |d| d.roles.iter().filter(|it| d.is_enabled(it.id)), {
        role_name: Text = it.name,
    }),
    table!(13021 applicable_roles, for (member, group) in |d| memberships(d).filter(|it| d.is_enabled(it.0.id)), {
        grantee: Text = member.name, role_name: Text = group.name,
        is_grantable: Text = yes_or_no(group.def.managers.contains(&member.id)),
    }),
];

pub(super) const FUNCTIONS: &[Declared] = &[
    function("pg_get_userbyid", &[OID], Text, |d, a| {
        Ok(d.role(a.oid(0)).map_or_else(|| format!("unknown (OID={})", a.oid(0)), |role| role.name.clone()).into())
    }),
    function("pg_has_role", &[MAYBE_ROLE, NAME_OR_OID, TEXT], Bool, |d, a| {
        let group = d.role(a.identified(1, |name| Ok(role_oid(d.role_named(name)?.id)))?);
        let Some((asked, group)) = d.asked(a)?.zip(group) else { return truth(None) };
        any_listed(a.text(2), |name, with_option| match name {
            "MEMBER" | "SET" | "USAGE" if with_option => Some(asked.manages(group)),
            "MEMBER" | "SET" => Some(asked.may_become(group.id)),
            "USAGE" => Some(asked.has_privileges_of(group.id)),
            _ => None,
        })
    }),
];

/// PostgreSQL's own, for a role that it has too.
pub(super) fn role_oid(role: RoleId) -> u32 {
    match (role, role.entry()) {
        (_, Some(entry)) => table_oid(entry),
        (RoleId::ADMIN, _) => FIRST_ROLE,
        (RoleId::READ_ALL, _) => 6181,
        (RoleId::WRITE_ALL, _) => 6182,
        _ => 0,
    }
}

/// Lets everyone read one of the catalog's own tables.
pub(super) fn open_to_all(def: &mut TableDef) {
    let (privileges, grantable) = (Privileges::SELECT, Privileges::NONE);
    def.rights.grants.push(Grant { grantor: RoleId::ADMIN, grantee: RoleId::PUBLIC, privileges, grantable });
}

/// Whether any item of a list such as `select, insert with grant option` holds. `None` says that it is no privilege.
pub(super) fn any_listed(list: Option<&str>, holds: impl Fn(&str, bool) -> Option<bool>) -> Result<Value<'static>> {
    let mut any = false;
    for item in list.unwrap_or_default().split(',').map(str::trim) {
        let upper = item.to_ascii_uppercase();
        let bare = upper.strip_suffix(" WITH GRANT OPTION").or(upper.strip_suffix(" WITH ADMIN OPTION"));
        let unknown = || SqlState::INVALID_PARAMETER_VALUE.error(format!("unrecognized privilege type: \"{item}\""));
        any |= holds(bare.unwrap_or(&upper), bare.is_some()).ok_or_else(unknown)?;
    }
    truth(Some(any))
}

fn memberships(d: &Directory) -> impl Iterator<Item = (&Role, &Role)> {
    let groups = |member: &Role| Vec::from_iter(member.def.groups.iter().filter_map(|id| d.role(role_oid(*id))));
    d.roles.iter().flat_map(move |member| groups(member).into_iter().map(move |group| (member, group)))
}

impl Directory {
    pub fn today(&self) -> Today<'_> {
        Today { own: &self.transaction, latest: Arc::clone(&self.latest) }
    }

    fn authority(&self) -> Authority<'_> {
        Authority::of(self.today(), self.user)
    }

    /// That of the role in a function's first argument, or else the user's.
    pub fn asked(&self, a: &Arguments<'_>) -> Result<Option<Authority<'_>>> {
        let role = match (a.text(0), a.int(0)) {
            (Some("public"), _) | (_, Some(0)) => Some(RoleId::PUBLIC),
            (Some(name), _) => Some(self.role_named(name)?.id),
            (_, Some(_)) => self.role(a.oid(0)).map(|role| role.id),
            (None, None) => Some(self.user),
        };
        Ok(role.map(|role| Authority::of(self.today(), role)))
    }

    pub fn role(&self, oid: u32) -> Option<&Role> {
        self.roles.iter().find(|role| role_oid(role.id) == oid)
    }

    pub fn role_named(&self, name: &str) -> Result<&Role> {
        let missing = || SqlState::UNDEFINED_OBJECT.error(format!("role \"{name}\" does not exist"));
        self.roles.iter().find(|role| role.name == name).ok_or_else(missing)
    }

    pub fn role_name(&self, role: RoleId) -> String {
        self.today().role_name(role)
    }

    /// Whether the user has this role's privileges.
    pub fn is_enabled(&self, role: RoleId) -> bool {
        role != RoleId::PUBLIC && self.authority().has_privileges_of(role)
    }

    /// The definition that has today's owner and grants of a relation's table.
    pub fn governing(&self, relation: &Relation) -> Arc<TableDef> {
        Arc::clone(relation.id.and_then(|id| self.transaction.def_over(&self.latest, id)).unwrap_or(&relation.def))
    }

    /// The same for a schema. The catalog's own are as `public` is at first.
    pub fn governing_schema(&self, schema: &Schema) -> Arc<TableDef> {
        match is_own_schema(&schema.name) {
            true => Arc::new(unrecorded(schema_entry(PUBLIC))),
            false => self.today().entry(schema_entry(&schema.name)),
        }
    }

    pub fn database(&self) -> Arc<TableDef> {
        self.today().entry(database_entry())
    }

    pub fn owner(&self, relation: &Relation) -> RoleId {
        self.governing(relation).rights.owner
    }

    pub fn permit(&self, authority: &Authority<'_>, relation: &Relation) -> Permit {
        match relation.id {
            Some(id) => authority.on_seen(id, &relation.def, self.transaction.snapshot().is_past()),
            None => authority.on_entry(Arc::clone(&relation.def)),
        }
    }

    pub fn schema_permit(&self, authority: &Authority<'_>, schema: &Schema) -> Permit {
        match is_own_schema(&schema.name) {
            true => authority.on_entry(self.governing_schema(schema)),
            false => authority.on_schema(&schema.name),
        }
    }

    pub fn owns(&self, relation: &Relation) -> bool {
        self.permit(&self.authority(), relation).owns
    }

    /// Whether the user has some privilege on it, or on one of its columns.
    pub fn sees(&self, relation: &Relation) -> bool {
        self.permit(&self.authority(), relation).is_concerned()
    }

    pub fn sees_column(&self, relation: &Relation, column: &Column) -> bool {
        let permit = self.permit(&self.authority(), relation);
        permit.owns || !(permit.on_column(column.id) & Privileges::OF_COLUMN).is_empty()
    }

    pub fn sees_schema(&self, schema: &Schema) -> bool {
        self.schema_permit(&self.authority(), schema).is_concerned()
    }
}
