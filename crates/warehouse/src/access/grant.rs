//! `GRANT`, `REVOKE` and `ALTER DEFAULT PRIVILEGES`, of privileges.

use tricklehouse_store::{Grant, Privileges, RoleId, TableDef, TableName};
use tricklehouse_types::{Result, SqlError, SqlState};

use super::authority::{described, privileges_of};
use super::today::DATABASE;
use super::{Authority, Need, database_entry, lists};
use crate::define::Definer;
use crate::syntax::{GrantStatement, Granted, Item, Objects, RoleName};
use crate::{catalog, names};

impl Definer<'_> {
    pub(crate) fn grant(&mut self, statement: &GrantStatement) -> Result<&'static str> {
        let grantee =
            |name: &RoleName| if *name == RoleName::Public { Ok(RoleId::PUBLIC) } else { Ok(self.role(name)?.id) };
        let grantees = statement.grantees.iter().map(grantee).collect::<Result<Vec<_>>>()?;
        let (items, objects) = match &statement.what {
            Granted::Privileges(items, objects) => (items, objects),
            Granted::Roles(groups) => return self.grant_roles(groups, statement),
        };
        if statement.with_option && !statement.revokes && grantees.contains(&RoleId::PUBLIC) {
            return Err(SqlState::INVALID_GRANT_OPERATION.error("grant options can only be granted to roles"));
        }
        let change = Change { statement, items, grantees };
        let tag = if statement.revokes { "REVOKE" } else { "GRANT" };
        if let Objects::Schemas(schemas) | Objects::TablesIn(schemas) = objects
            && schemas.iter().all(|schema| names::is_reserved_schema(schema))
        {
            // Everyone may read these, and nobody may do more.
            let reads = |(given, _): &Item| given.is_some_and(|it| (Privileges::SELECT | Privileges::USAGE).has(it));
            let is_moot = !statement.revokes && items.iter().all(reads);
            return if is_moot {
                Ok(tag)
            } else {
                Err(SqlError::unsupported("changing the privileges of the catalog"))
            };
        }
        for name in self.entries_of(objects)? {
            let (id, mut def) = self.entry_to_change(name)?;
            match objects {
                Objects::Future { kind, creators, .. } => self.change_defaults(&mut def, *kind, creators, &change)?,
                _ => {
                    let warning = change.apply(&mut def, &self.authority()?)?;
                    self.notices.extend(warning);
                }
            }
            self.transaction.alter_table(id, def)?;
        }
        Ok(if matches!(objects, Objects::Future { .. } | Objects::NoneIn { is_future: true, .. }) {
            "ALTER DEFAULT PRIVILEGES"
        } else {
            tag
        })
    }

    fn entries_of(&self, objects: &Objects) -> Result<Vec<TableName>> {
        let schema_entries = |schemas: &[String]| {
            let entry =
                |name: &String| names::check_schema_exists(self.transaction, name).map(|()| names::schema_entry(name));
            schemas.iter().map(entry).collect::<Result<Vec<_>>>()
        };
        match objects {
            Objects::Tables(tables) => {
                let ids = tables.iter().map(|name| self.context.user.resolve(self.transaction, name, Need::Definition));
                ids.map(|id| Ok(self.transaction.def(id?)?.name.clone())).collect()
            }
            Objects::TablesIn(schemas) => {
                let all = names::relations(self.transaction).into_iter().map(|(_, def)| def.name.clone());
                schema_entries(schemas).map(|_| all.filter(|name| schemas.contains(&name.schema)).collect())
            }
            Objects::Databases(named) => match named.iter().find(|name| *name != DATABASE) {
                Some(other) => {
                    Err(SqlState::INVALID_CATALOG_NAME.error(format!("database \"{other}\" does not exist")))
                }
                None => Ok(vec![database_entry()]),
            },
            Objects::Future { schemas, .. } if schemas.is_empty() => Ok(vec![database_entry()]),
            Objects::Future { kind: Privileges::OF_SCHEMA, .. } => Err(SqlState::INVALID_GRANT_OPERATION
                .error("cannot use IN SCHEMA clause when using GRANT/REVOKE ON SCHEMAS")),
            Objects::Schemas(schemas) | Objects::Future { schemas, .. } => schema_entries(schemas),
            Objects::NoneIn { schemas, .. } => schema_entries(schemas).map(|_| Vec::new()),
        }
    }

    fn change_defaults(
        &self,
        place: &mut TableDef,
        kind: Privileges,
        creators: &[RoleName],
        change: &Change<'_>,
    ) -> Result<()> {
        if change.items.iter().any(|(_, columns)| !columns.is_empty()) {
            return Err(SqlState::INVALID_GRANT_OPERATION.error("default privileges cannot be set for columns"));
        }
        let privileges = change.items.iter().map(|(given, _)| checked(*given, kind, "objects of this kind"));
        let privileges = privileges.collect::<Result<_>>()?;
        for creator in if creators.is_empty() { &[RoleName::Current] } else { creators } {
            let creator = self.role(creator)?;
            self.authority()?.require_becoming(&creator)?;
            if change.statement.revokes && change.grantees.contains(&creator.id) && place.name == database_entry() {
                return Err(SqlError::unsupported("revoking an owner's own privileges by default"));
            }
            change.edit(&mut place.rights.defaults, creator.id, creator.id, privileges);
        }
        Ok(())
    }
}

struct Change<'a> {
    statement: &'a GrantStatement,
    items: &'a [Item],
    grantees: Vec<RoleId>,
}

impl Change<'_> {
    /// Gives a warning if the role may not pass all of it on.
    fn apply(&self, def: &mut TableDef, authority: &Authority<'_>) -> Result<Option<SqlError>> {
        // If the two differ, the commit conflicts. But a check must not pass on what has been revoked.
        let today = authority.today.entry(def.name.clone());
        let permit = authority.on_entry(today.clone());
        if !permit.is_concerned() {
            return Err(permit.refusal());
        }
        let (&GrantStatement { revokes, with_option, cascade, .. }, owner) = (self.statement, def.rights.owner);
        let ((kind, name), mut is_short) = (described(def), false);
        let mut allowed = |column: Option<&str>, wanted: Privileges, is_all: bool| {
            let (grantor, allowed) = authority.grantor(&today, column.and_then(|it| today.column_named(it)), wanted);
            is_short |= allowed.is_empty() || (allowed != wanted && !is_all);
            (grantor, allowed)
        };
        for (given, columns) in self.items {
            for column in columns {
                let (id, wanted) =
                    (catalog::column(def, column)?.id, checked(*given, Privileges::OF_COLUMN, "column")?);
                let (grantor, privileges) = allowed(Some(column), wanted, given.is_none());
                self.edit(&mut def.column_mut(id).grants, grantor, owner, privileges);
            }
            if !columns.is_empty() {
                continue;
            }
            let (grantor, privileges) = allowed(None, checked(*given, privileges_of(def), kind)?, given.is_none());
            match revokes {
                true => lists::for_each(def, |list| self.edit(list, grantor, owner, privileges)),
                false => self.edit(&mut def.rights.grants, grantor, owner, privileges),
            }
            if grantor == owner && self.grantees.contains(&owner) && !(revokes && with_option) {
                let lacks = def.rights.owner_lacks;
                def.rights.owner_lacks = if revokes { lacks | privileges } else { lacks - privileges };
            }
        }
        if lists::prune(def) && !cascade {
            let error = SqlState::DEPENDENT_OBJECTS_STILL_EXIST.error("dependent privileges exist");
            return Err(error.with_hint("Use CASCADE to revoke them too."));
        }
        let (state, verb) = match revokes {
            true => (SqlState::PRIVILEGE_NOT_REVOKED, "revoked"),
            false => (SqlState::PRIVILEGE_NOT_GRANTED, "granted"),
        };
        Ok(is_short.then(|| state.error(format!("not all privileges were {verb} for \"{name}\""))))
    }

    /// An owner's own privileges are in no list.
    fn edit(&self, list: &mut Vec<Grant>, grantor: RoleId, owner: RoleId, privileges: Privileges) {
        let GrantStatement { revokes, with_option, .. } = *self.statement;
        let only_if = |wanted: bool| if wanted { privileges } else { Privileges::NONE };
        for grantee in self.grantees.iter().copied().filter(|grantee| *grantee != owner) {
            let grant = Grant { grantor, grantee, privileges, grantable: privileges };
            match revokes {
                true => lists::remove(list, Grant { privileges: only_if(!with_option), ..grant }),
                false => lists::add(list, Grant { grantable: only_if(with_option), ..grant }),
            }
        }
    }
}

fn checked(given: Option<Privileges>, all: Privileges, kind: &str) -> Result<Privileges> {
    match (given.unwrap_or(all) - all).each().next() {
        Some((_, name)) => {
            Err(SqlState::INVALID_GRANT_OPERATION.error(format!("invalid privilege type {name} for {kind}")))
        }
        None => Ok(given.unwrap_or(all)),
    }
}
