//! What names mean to one session. Every statement finds its tables here.
//!
//! - A name without a schema is sought among the session's temporary tables, and then along its `search_path`.
//! - Nobody gets a table without saying what for, and that is where grants are checked.
//! - A schema is a table with an empty name, apart from `public` and those of sources, which need none.

use std::sync::{Arc, Weak};

use tricklehouse_query::DEFAULT_SCHEMA;
use tricklehouse_store::{Kind, RoleId, Store, TableDef, TableId, TableName, Transaction};
use tricklehouse_types::{Result, SqlError, SqlState};

use crate::access::{Authority, Need, Permit, Today};
use crate::syntax::Name;
use crate::{pg_catalog, source, system};

pub(crate) const PUBLIC: &str = DEFAULT_SCHEMA;
/// What a session calls its own temporary schema, and how the real name of each begins.
pub(crate) const TEMPORARY: &str = "pg_temp";

/// Whom a statement runs for.
#[derive(Clone)]
pub(crate) struct Actor {
    /// `current_user`.
    pub name: Arc<str>,
    /// The session's own role, if there was one of its name.
    pub login: Option<RoleId>,
    pub is_by_token: bool,
    pub store: Weak<Store>,
    /// It only asks what columns a view has, and reads no row.
    pub is_unchecked: bool,
    pub search_path: Arc<[String]>,
    pub temporary_schema: Arc<str>,
    pub settings: Arc<crate::session::Settings>,
}

impl Actor {
    /// What the current role may do now.
    pub fn authority<'a>(&self, transaction: &'a Transaction) -> Result<Authority<'a>> {
        let latest = self.store.upgrade().ok_or(tricklehouse_store::Error::Closed)?.snapshot();
        let unknown =
            || SqlState::INVALID_AUTHORIZATION_SPECIFICATION.error(format!("role \"{}\" does not exist", self.name));
        let own = Authority::of(Today { own: transaction, latest }, self.login.ok_or_else(unknown)?);
        let Some(name) = &self.settings.role else { return Ok(own) };
        let role = own.today.role_named(name)?;
        own.require_becoming(&role).map(|()| Authority::of(own.today, role.id))
    }

    /// The schemas of the search path that exist, and that it may use.
    pub fn schemas(&self, transaction: &Transaction) -> Result<Vec<String>> {
        let (mut schemas, authority) = (Vec::new(), self.authority(transaction)?);
        for schema in self.path() {
            if schema_exists(transaction, schema)? && authority.may_use(schema) {
                schemas.push(schema.to_owned());
            }
        }
        Ok(schemas)
    }

    fn path(&self) -> impl Iterator<Item = &str> {
        self.search_path.iter().map(|schema| if schema == "$user" { &*self.name } else { schema })
    }

    /// The schemas in which a name is sought, in order.
    pub fn places<'a>(&'a self, name: &'a Name) -> Vec<&'a str> {
        let is_open = |schema: &&str| !schema.starts_with(TEMPORARY) && *schema != system::SCHEMA;
        match name.schema.as_deref() {
            None => std::iter::once(&*self.temporary_schema).chain(self.path().filter(is_open)).collect(),
            Some(schema) if schema == TEMPORARY || *schema == *self.temporary_schema => vec![&self.temporary_schema],
            Some(schema) => Vec::from_iter(Some(schema).filter(is_open)),
        }
    }

    /// A table or a view, of which the caller must check what it may do with it.
    pub fn find(&self, transaction: &Transaction, name: &Name) -> Result<Option<TableId>> {
        if name.schema.as_deref() == Some(system::SCHEMA) {
            return Err(in_system_schema(name));
        }
        let authority = self.authority(transaction)?;
        for schema in self.places(name).into_iter().filter(|_| !name.name.is_empty()) {
            if authority.may_use(schema) {
                if let Some(id) = transaction.table_id(&TableName::new(schema, &name.name)) {
                    return Ok(Some(id));
                }
            } else if name.schema.is_some() && schema_exists(transaction, schema)? {
                return Err(authority.on_schema(schema).refusal());
            }
        }
        Ok(None)
    }

    pub fn resolve(&self, transaction: &Transaction, name: &Name, need: Need) -> Result<TableId> {
        self.resolve_with_permit(transaction, name, need).map(|(id, _)| id)
    }

    fn resolve_with_permit(&self, transaction: &Transaction, name: &Name, need: Need) -> Result<(TableId, Permit)> {
        let missing =
            || source::explain_absence(transaction, name, pg_catalog::explain_absence(name, no_such_table(name)));
        let id = self.find(transaction, name)?.ok_or_else(missing)?;
        let permit = self.authority(transaction)?.on(id)?;
        permit.require(need).map(|()| (id, permit))
    }

    /// A table, and not a view.
    pub fn resolve_table(&self, transaction: &Transaction, name: &Name, need: Need) -> Result<TableId> {
        let table = self.resolve(transaction, name, need)?;
        check_is_table(transaction.def(table)?).map(|()| table)
    }

    /// For a statement that changes the table's rows.
    pub fn resolve_to_write(&self, transaction: &Transaction, name: &Name, need: Need) -> Result<(TableId, Permit)> {
        let (table, permit) = self.resolve_with_permit(transaction, name, need)?;
        let def = transaction.def(table)?;
        if def.kind != Kind::Table {
            return Err(SqlError::unsupported(format!("writing through the view \"{name}\"")));
        }
        check_not_mirrored(transaction, &def.name).map(|()| (table, permit))
    }

    /// The full name of a table or a view that is being created.
    pub fn new_name(&self, transaction: &Transaction, name: &Name, is_temporary: bool) -> Result<TableName> {
        let is_own = |schema: &str| schema == TEMPORARY || *schema == *self.temporary_schema;
        let schema = match name.schema.as_deref() {
            schema if schema.map_or(is_temporary, is_own) => self.temporary_schema.to_string(),
            Some(_) if is_temporary => {
                let message = "cannot create temporary relation in non-temporary schema";
                return Err(SqlState::INVALID_TABLE_DEFINITION.error(message));
            }
            Some(system::SCHEMA) => return Err(in_system_schema(name)),
            Some(schema) => check_schema_exists(transaction, schema).map(|()| schema.to_owned())?,
            None => {
                let none = || SqlState::INVALID_SCHEMA_NAME.error("no schema has been selected to create in");
                self.schemas(transaction)?.into_iter().next().ok_or_else(none)?
            }
        };
        let name = TableName::new(schema, &name.name);
        check_not_mirrored(transaction, &name).map(|()| name)
    }
}

pub(crate) fn schema_entry(schema: &str) -> TableName {
    TableName::new(schema, "")
}

pub(crate) fn schema_exists(transaction: &Transaction, schema: &str) -> Result<bool> {
    Ok(schema == PUBLIC
        || transaction.table_id(&schema_entry(schema)).is_some()
        || source::exists(transaction, schema)?)
}

pub(crate) fn check_schema_exists(transaction: &Transaction, schema: &str) -> Result<()> {
    match schema_exists(transaction, schema)? {
        true => Ok(()),
        false => Err(SqlState::INVALID_SCHEMA_NAME.error(format!("schema \"{schema}\" does not exist"))),
    }
}

pub(crate) fn is_reserved_schema(schema: &str) -> bool {
    [system::SCHEMA, "information_schema"].contains(&schema) || schema.starts_with("pg_")
}

pub(crate) fn check_is_table(def: &TableDef) -> Result<()> {
    match def.kind {
        Kind::Table => Ok(()),
        _ => Err(SqlState::WRONG_OBJECT_TYPE.error(format!("\"{}\" is not a table", def.name))),
    }
}

pub(crate) fn check_not_mirrored(transaction: &Transaction, name: &TableName) -> Result<()> {
    if name.schema != PUBLIC && source::exists(transaction, &name.schema)? {
        return Err(SqlState::WRONG_OBJECT_TYPE
            .error(format!("cannot change \"{name}\": its schema is the read-only mirror of a source"))
            .with_hint("Make the change in the source, or work on a copy from CREATE TABLE … AS."));
    }
    Ok(())
}

/// Every table and view that users or their sources made.
pub(crate) fn relations(transaction: &Transaction) -> Vec<(TableId, Arc<TableDef>)> {
    let defined =
        transaction.table_ids().into_iter().filter_map(|id| Some((id, Arc::clone(transaction.def(id).ok()?))));
    let is_relation =
        |def: &TableDef| matches!(def.kind, Kind::Table | Kind::View(_)) && def.name.schema != system::SCHEMA;
    defined.filter(|(_, def)| is_relation(def)).collect()
}

/// The same without views.
pub(crate) fn user_tables(transaction: &Transaction) -> Vec<TableId> {
    relations(transaction).into_iter().filter(|(_, def)| def.kind == Kind::Table).map(|(id, _)| id).collect()
}

/// Drops the tables of the temporary schemas that are `wanted`, and says whether there were any.
pub(crate) fn drop_temporary(transaction: &mut Transaction, wanted: impl Fn(&str) -> bool) -> Result<bool> {
    let mut temporary = relations(transaction);
    temporary.retain(|(_, def)| def.name.schema.starts_with(TEMPORARY) && wanted(&def.name.schema));
    temporary.iter().try_for_each(|(id, _)| transaction.drop_table(*id))?;
    Ok(!temporary.is_empty())
}

fn in_system_schema(name: &Name) -> SqlError {
    SqlState::INSUFFICIENT_PRIVILEGE.error(format!("permission denied: \"{name}\" is in the system schema"))
}

pub(crate) fn no_such_table(name: &Name) -> SqlError {
    SqlState::UNDEFINED_TABLE.error(format!("relation \"{name}\" does not exist"))
}
