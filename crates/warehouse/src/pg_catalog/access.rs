//! Roles, owners and privileges, as the catalog shows them. No password or verifier is ever shown.
//!
//! Every user is a superuser, and owns everything.

use tricklehouse_store::Column;
use tricklehouse_types::{Result, SqlState};

use super::Directory;
use super::function::*;
use super::functions::database;
use super::objects::{Relation, Schema};
use super::server::DATABASE_OID;
use super::table::*;
use crate::catalog;

/// The OID of the first superuser, who owns what is built in.
pub(super) const FIRST_ROLE: u32 = 10;

const MAYBE_ROLE: Takes = &[None, Some(Text), Some(Oid)];
const COLUMN: Takes = &[Some(Text), Some(Int4)];

pub(super) struct Role {
    pub oid: u32,
    pub name: String,
}

pub(super) const TABLES: &[Table] = &[
    table!(12020 pg_roles, for it in |d| d.roles(), {
        rolname: Text = it.name, rolsuper: Bool = true, rolinherit: Bool = true, rolcreaterole: Bool = true,
        rolcreatedb: Bool = true, rolcanlogin: Bool = true, rolreplication: Bool = false, rolconnlimit: Int4 = -1,
        rolpassword: Text = "********", rolvaliduntil: TimestampTz = NULL, rolbypassrls: Bool = false,
        rolconfig: TEXTS = NULL, oid: Oid = it.oid,
    }),
    table!(12021 pg_user, for it in |d| d.roles(), {
        usename: Text = it.name, usesysid: Oid = it.oid, usecreatedb: Bool = true, usesuper: Bool = true,
        userepl: Bool = false, usebypassrls: Bool = false, passwd: Text = "********", valuntil: TimestampTz = NULL,
        useconfig: TEXTS = NULL,
    }),
    table!(1261 pg_auth_members, {
        oid: Oid, roleid: Oid, member: Oid, grantor: Oid, admin_option: Bool, inherit_option: Bool, set_option: Bool,
    }),
    table!(826 pg_default_acl, { oid: Oid, defaclrole: Oid, defaclnamespace: Oid, defaclobjtype: Letter, defaclacl: TEXTS }),
];

pub(super) const STANDARD_TABLES: &[Table] =
    &[table!(13020 enabled_roles, for it in |d| d.roles(), { role_name: Text = it.name })];

pub(super) const FUNCTIONS: &[Declared] = &[
    function("pg_get_userbyid", &[OID], Text, |d, a| {
        Ok(d.role(a.oid(0)).map_or_else(|| format!("unknown (OID={})", a.oid(0)), |role| role.name).into())
    }),
    function("pg_has_role", &[MAYBE_ROLE, NAME_OR_OID, TEXT], Bool, |d, a| {
        truth(d.role(a.identified(1, |name| Ok(d.role_named(name)?.oid))?).map(|_| true))
    }),
    function("has_table_privilege", &[MAYBE_ROLE, NAME_OR_OID, TEXT], Bool, |d, a| {
        truth(a.relation(1, d)?.map(|_| true))
    }),
    function("has_any_column_privilege", &[MAYBE_ROLE, NAME_OR_OID, TEXT], Bool, |d, a| {
        truth(a.relation(1, d)?.map(|_| true))
    }),
    function("has_column_privilege", &[MAYBE_ROLE, NAME_OR_OID, COLUMN, TEXT], Bool, |d, a| {
        let Some(table) = a.relation(1, d)? else { return truth(None) };
        let named = a.text(2).map(|name| catalog::column(&table.def, name)).transpose()?;
        truth(named.or_else(|| table.column(a.int(2)?)).map(|_| true))
    }),
    function("has_schema_privilege", &[MAYBE_ROLE, NAME_OR_OID, TEXT], Bool, |d, a| {
        truth(d.schema(a.identified(1, |name| Ok(d.schema_named(name)?.oid))?).map(|_| true))
    }),
    function("has_database_privilege", &[MAYBE_ROLE, NAME_OR_OID, TEXT], Bool, |_, a| {
        truth((database(a, 1)? == DATABASE_OID).then_some(true))
    }),
];

impl Directory {
    fn user(&self) -> Role {
        Role { oid: FIRST_ROLE, name: self.actor.name.to_string() }
    }

    fn roles(&self) -> Vec<Role> {
        vec![self.user()]
    }

    pub fn role(&self, oid: u32) -> Option<Role> {
        self.roles().into_iter().find(|role| role.oid == oid)
    }

    pub fn role_named(&self, name: &str) -> Result<Role> {
        let missing = || SqlState::UNDEFINED_OBJECT.error(format!("role \"{name}\" does not exist"));
        self.roles().into_iter().find(|role| role.name == name).ok_or_else(missing)
    }

    pub fn owner(&self, _: &Relation) -> Role {
        self.user()
    }

    pub fn schema_owner(&self, _: &Schema) -> Role {
        self.user()
    }

    pub fn acl(&self, _: &Relation) -> Option<Vec<String>> {
        None
    }

    pub fn column_acl(&self, _: &Relation, _: &Column) -> Option<Vec<String>> {
        None
    }

    pub fn schema_acl(&self, _: &Schema) -> Option<Vec<String>> {
        None
    }

    pub fn owns(&self, _: &Relation) -> bool {
        true
    }

    /// Whether the user has some privilege on it, or on one of its columns.
    pub fn sees(&self, _: &Relation) -> bool {
        true
    }

    pub fn sees_column(&self, _: &Relation, _: &Column) -> bool {
        true
    }

    pub fn sees_schema(&self, _: &Schema) -> bool {
        true
    }
}
