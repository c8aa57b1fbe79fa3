//! What one role may do today.
//!
//! - A superuser passes every check.
//! - A table or view that has been replaced since a statement's snapshot is read under the rights of its successor. One that has
//!   been dropped has nobody to revoke for it, so only its last owner may travel back to it.

use std::sync::Arc;

use tricklehouse_store::{Column, ColumnId, Grant, Kind, Privileges, RoleId, TableDef, TableId};
use tricklehouse_types::{Result, SqlError, SqlState};

use super::today::{Role, database_entry};
use super::{Today, denied};
use crate::names::{TEMPORARY, schema_entry};

/// What a statement wants a table for.
#[derive(Clone, Copy)]
pub(crate) enum Need {
    /// Only what the catalog tells anyone.
    Definition,
    /// The privilege on the whole table.
    Whole(Privileges),
    /// The privilege on at least one column. The caller checks the columns that it uses.
    SomeColumn(Privileges),
    Ownership,
}

pub(crate) struct Authority<'a> {
    pub today: Today<'a>,
    pub role: RoleId,
    pub is_superuser: bool,
    /// The role itself, those whose privileges it inherits, and `PUBLIC`.
    holders: Vec<RoleId>,
}

impl<'a> Authority<'a> {
    /// A role that has been dropped may do nothing.
    pub fn of(today: Today<'a>, role: RoleId) -> Self {
        let (is_superuser, holders) = match () {
            () if role == RoleId::ADMIN => (true, Vec::new()),
            () if role == RoleId::PUBLIC => (false, vec![role]),
            () if let Some(found) = today.role(role) => {
                (found.def.is_superuser, [today.groups(role, true), vec![RoleId::PUBLIC]].concat())
            }
            () => (false, Vec::new()),
        };
        Self { today, role, is_superuser, holders }
    }

    pub fn require_superuser(&self, action: &str) -> Result<()> {
        if self.is_superuser {
            Ok(())
        } else {
            Err(denied(format!("to {action}")).with_hint("That takes a superuser."))
        }
    }

    pub fn has_privileges_of(&self, role: RoleId) -> bool {
        self.is_superuser || self.holders.contains(&role)
    }

    /// Whether it may `SET ROLE` to this one, and so give it things to own.
    pub fn may_become(&self, role: RoleId) -> bool {
        self.is_superuser || (!self.holders.is_empty() && self.today.groups(self.role, false).contains(&role))
    }

    pub fn require_becoming(&self, role: &Role) -> Result<()> {
        if self.may_become(role.id) { Ok(()) } else { Err(denied(format!("to act as role \"{}\"", role.name))) }
    }

    /// Whether it may add members to this role.
    pub fn manages(&self, role: &Role) -> bool {
        let is_manager = role.def.managers.iter().any(|manager| self.holders.contains(manager));
        self.is_superuser || (is_manager && !role.def.is_superuser)
    }

    pub fn creates_roles(&self) -> bool {
        self.is_superuser || self.today.role(self.role).is_some_and(|role| role.def.creates_roles)
    }

    /// For changing a role, dropping it, and making its tokens.
    pub fn require_control(&self, role: &Role) -> Result<()> {
        match self.creates_roles() && self.manages(role) {
            true => Ok(()),
            false => Err(denied(format!("to manage role \"{}\"", role.name))
                .with_hint("That takes a superuser, or CREATEROLE and the ADMIN option on it.")),
        }
    }

    /// A session's own temporary schema is the only one that it can name.
    pub fn on_schema(&self, schema: &str) -> Permit {
        let mut permit = self.on_entry(self.today.entry(schema_entry(schema)));
        if schema.starts_with(TEMPORARY) {
            let may_create = self.on_database().held.has(Privileges::TEMPORARY);
            permit.held = if may_create { Privileges::OF_SCHEMA } else { Privileges::USAGE };
        }
        permit
    }

    pub fn may_use(&self, schema: &str) -> bool {
        self.is_superuser || self.on_schema(schema).held.has(Privileges::USAGE)
    }

    pub fn on_database(&self) -> Permit {
        self.on_entry(self.today.entry(database_entry()))
    }

    /// On something that the statement's transaction sees.
    pub fn on(&self, id: TableId) -> Result<Permit> {
        Ok(self.on_seen(id, self.today.own.def(id)?, self.today.own.snapshot().is_past()))
    }

    /// On a table that is read under the definition `seen`, by time travel if it `is_past`.
    pub fn on_seen(&self, id: TableId, seen: &Arc<TableDef>, is_past: bool) -> Permit {
        let (today, origin) = (&self.today, Some(seen.rights.origin.unwrap_or(id)));
        let mut permit = match () {
            () if self.is_superuser => self.on_entry(Arc::clone(seen)),
            () if let Some(now) = today.def(id) => self.on_entry(Arc::clone(now)),
            () => {
                let last = self.on_entry(Arc::clone(today.latest.last_def(id).unwrap_or(seen)));
                match today.all().find(|(_, def)| def.rights.origin == origin) {
                    Some((_, next)) => last.succeeded_by(&self.on_entry(Arc::clone(next))),
                    None if is_past && !last.owns => Permit { held: Privileges::NONE, columns: Vec::new(), ..last },
                    None => last,
                }
            }
        };
        permit.def = Arc::clone(seen);
        permit
    }

    /// On what `def` defines today.
    pub fn on_entry(&self, def: Arc<TableDef>) -> Permit {
        let all = privileges_of(&def);
        if self.is_superuser {
            return Permit { def, owns: true, held: all, columns: Vec::new() };
        }
        let owns = self.holders.contains(&def.rights.owner);
        let writes = Privileges::INSERT | Privileges::UPDATE | Privileges::DELETE;
        let by_role = [
            (def.rights.owner, all - def.rights.owner_lacks),
            (RoleId::READ_ALL, Privileges::SELECT | Privileges::USAGE),
            (RoleId::WRITE_ALL, writes | Privileges::USAGE),
        ];
        let by_role = by_role.into_iter().filter(|(role, _)| self.holders.contains(role)).map(|(_, held)| held & all);
        let held = by_role.chain([self.granted(&def.rights.grants)]).collect();
        let columns = def.columns().map(|column| (column.id, self.granted(&column.grants)));
        Permit { columns: columns.filter(|(_, held)| !held.is_empty()).collect(), def, owns, held }
    }

    /// The role in whose name it grants `wanted` on the object or a column, and how much of that the role may grant.
    pub fn grantor(&self, def: &TableDef, column: Option<&Column>, wanted: Privileges) -> (RoleId, Privileges) {
        if self.has_privileges_of(def.rights.owner) {
            return (def.rights.owner, wanted);
        }
        let grants = def.rights.grants.iter().chain(column.iter().flat_map(|column| &column.grants));
        let of =
            |role: &RoleId| grants.clone().filter(|it| it.grantee == *role).map(|it| it.grantable & wanted).collect();
        let options = self.holders.iter().rev().map(|role| (*role, of(role)));
        options.max_by_key(|(_, held): &(_, Privileges)| held.each().count()).unwrap_or((self.role, Privileges::NONE))
    }

    fn granted(&self, grants: &[Grant]) -> Privileges {
        grants.iter().filter(|grant| self.holders.contains(&grant.grantee)).map(|grant| grant.privileges).collect()
    }
}

/// All that can be granted on an object of its kind.
pub(crate) fn privileges_of(def: &TableDef) -> Privileges {
    match def.kind {
        Kind::Table | Kind::View(_) => Privileges::OF_TABLE,
        Kind::Schema => Privileges::OF_SCHEMA,
        Kind::Database => Privileges::OF_DATABASE,
        Kind::Role(_) | Kind::Token(_) => Privileges::NONE,
    }
}

/// The kind of an object, and its name.
pub(super) fn described(def: &TableDef) -> (&'static str, String) {
    match def.kind {
        Kind::Table => ("table", def.name.to_string()),
        Kind::View(_) => ("view", def.name.to_string()),
        Kind::Schema => ("schema", def.name.schema.clone()),
        Kind::Database => ("database", def.name.name.clone()),
        Kind::Role(_) => ("role", def.name.name.clone()),
        Kind::Token(_) => ("token", def.name.name.clone()),
    }
}

/// What one role may do with one object.
pub(crate) struct Permit {
    def: Arc<TableDef>,
    pub owns: bool,
    /// On the whole of it.
    pub held: Privileges,
    columns: Vec<(ColumnId, Privileges)>,
}

impl Permit {
    /// A column of the same name, or a view's new query, may mean something else, so those must be granted on both.
    fn succeeded_by(self, next: &Self) -> Self {
        let held = if self.def.kind == Kind::Table { next.held } else { next.held & self.held };
        let on_both = |column: &Column| {
            Some((column.id, self.on_column(column.id) & next.on_column(next.def.column_named(&column.name)?.id)))
        };
        Self {
            owns: next.owns,
            held,
            columns: self.def.columns().filter_map(on_both).collect(),
            def: Arc::clone(&self.def),
        }
    }

    pub fn on_column(&self, id: ColumnId) -> Privileges {
        self.columns.iter().filter(|(column, _)| *column == id).map(|(_, held)| *held).chain([self.held]).collect()
    }

    pub fn on_some_column(&self) -> Privileges {
        self.columns.iter().map(|(_, held)| *held).chain([self.held]).collect()
    }

    /// Whether it has anything to do with the object at all.
    pub fn is_concerned(&self) -> bool {
        self.owns || !self.on_some_column().is_empty()
    }

    pub fn require(&self, need: Need) -> Result<()> {
        match need {
            Need::Whole(wanted) if !self.held.has(wanted) => Err(self.refusal()),
            Need::SomeColumn(wanted) if !self.on_some_column().has(wanted) => Err(self.refusal()),
            Need::Ownership if !self.owns => {
                let (kind, name) = described(&self.def);
                Err(SqlState::INSUFFICIENT_PRIVILEGE.error(format!("must be owner of {kind} {name}")))
            }
            _ => Ok(()),
        }
    }

    pub fn require_on<'c>(&self, wanted: Privileges, columns: impl IntoIterator<Item = &'c Column>) -> Result<()> {
        self.require(Need::SomeColumn(wanted))?;
        match columns.into_iter().find(|column| !self.on_column(column.id).has(wanted)) {
            Some(column) => Err(self.column_refusal(wanted, column)),
            None => Ok(()),
        }
    }

    pub fn refusal(&self) -> SqlError {
        let (kind, name) = described(&self.def);
        denied(format!("for {kind} {name}"))
    }

    pub fn column_refusal(&self, wanted: Privileges, column: &Column) -> SqlError {
        let wanted: String = wanted.each().map(|(_, name)| name).collect();
        self.refusal().with_detail(format!("{wanted} on column {} has not been granted.", column.name))
    }
}
