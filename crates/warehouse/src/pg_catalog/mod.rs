//! The schemas `pg_catalog` and `information_schema`, and the functions that go with them.
//!
//! Nothing is stored. A statement that names one of these tables or functions gets a [`Directory`] of its own
//! snapshot, and each column that it reads is computed from that.
//!
//! - A statement that names none of them pays only for comparing names.
//! - They show definitions and counts, never a table's rows. They leave out the schema `system`, and other sessions'
//!   temporary tables.
//!
//! | module | job |
//! |---|---|
//! | `directory`, `objects`, `naming` | the objects, their OIDs and their names |
//! | `table` | how a table is declared |
//! | `relations`, `links`, `listings`, `types`, `server`, `absent` | the tables of `pg_catalog` |
//! | `standard` | those of `information_schema` |
//! | `access`, `acl`, `privileges` | roles, owners and privileges, in both |
//! | `origins` | the attributes that a result's columns are |
//! | `function`, `functions`, `definitions` | how a function is declared, the functions, and the SQL that some write |

mod absent;
mod access;
mod acl;
mod definitions;
mod directory;
mod function;
mod functions;
mod links;
mod listings;
mod naming;
mod objects;
mod origins;
mod privileges;
mod relations;
mod server;
mod standard;
mod table;
mod types;

use std::sync::Arc;

use parking_lot::Mutex;
use tricklehouse_query::{Function, TableProvider, computed_table};
use tricklehouse_store::{Kind, TableName};
use tricklehouse_types::{Result, SqlError};

use self::directory::Directory;
use self::function::Declared;
pub use self::origins::Origin;
pub(crate) use self::origins::origins;
use self::table::Table;
use crate::catalog::{Naming, Tables};
use crate::names::Actor;
use crate::syntax::Name;

const PG_CATALOG: &str = "pg_catalog";
const INFORMATION_SCHEMA: &str = "information_schema";
const DATABASE: &str = "main";

const TABLES: &[(&str, &[Table])] = &[
    (PG_CATALOG, relations::TABLES),
    (PG_CATALOG, links::TABLES),
    (PG_CATALOG, listings::TABLES),
    (PG_CATALOG, types::TABLES),
    (PG_CATALOG, server::TABLES),
    (PG_CATALOG, access::TABLES),
    (PG_CATALOG, acl::TABLES),
    (PG_CATALOG, absent::TABLES),
    (INFORMATION_SCHEMA, standard::TABLES),
    (INFORMATION_SCHEMA, access::STANDARD_TABLES),
    (INFORMATION_SCHEMA, privileges::STANDARD_TABLES),
    (INFORMATION_SCHEMA, absent::STANDARD_TABLES),
];

const FUNCTIONS: &[&[Declared]] = &[functions::ALL, access::FUNCTIONS, acl::FUNCTIONS, privileges::FUNCTIONS];

/// One statement's directory, once something has needed it.
#[derive(Clone, Default)]
pub(crate) struct Kept(Arc<Mutex<Option<Arc<Directory>>>>);

fn directory(tables: &Tables) -> Result<Arc<Directory>> {
    let mut kept = tables.directory.0.lock();
    match &*kept {
        Some(directory) => Ok(Arc::clone(directory)),
        None => Ok(Arc::clone(kept.insert(Arc::new(Directory::new(tables)?)))),
    }
}

fn all_tables() -> impl Iterator<Item = (&'static str, &'static Table)> {
    TABLES.iter().flat_map(|(schema, tables)| tables.iter().map(move |table| (*schema, table)))
}

fn is_own_schema(schema: &str) -> bool {
    [PG_CATALOG, INFORMATION_SCHEMA].contains(&schema)
}

/// A quick test that the names of most of the user's tables fail.
pub(crate) fn may_mean(actor: &Actor, schema: Option<&str>, name: &str) -> bool {
    let is_on_path = || actor.search_path.iter().any(|schema| schema == INFORMATION_SCHEMA);
    schema.map_or_else(|| name.starts_with("pg_") || is_on_path(), is_own_schema)
}

/// The schema and the table, if the name means one of these and not one of the user's.
fn find(tables: &Tables, schema: Option<&str>, name: &str) -> Option<(&'static str, &'static Table)> {
    // A view may have been made under another path.
    if !may_mean(&tables.actor, schema, name) && !matches!(tables.naming, Naming::View(..)) {
        return None;
    }
    let found = all_tables().find(|(own, table)| table.name == name && schema.is_none_or(|schema| schema == *own))?;
    let is_meant = match &tables.naming {
        _ if schema.is_some() => true,
        // A view has a binding for each of the user's tables that it names.
        Naming::View(def, _) if let Kind::View(view) = &def.kind => {
            !view.bindings.iter().any(|binding| binding.written_schema.is_none() && binding.written_name == name)
        }
        _ => {
            let has_it =
                |it: &String| it == found.0 || tables.transaction.table_id(&TableName::new(it, name)).is_some();
            search_path(tables).into_iter().find(has_it).is_some_and(|first| first == found.0)
        }
    };
    is_meant.then_some(found)
}

/// Where a bare name is sought. `pg_catalog` comes right after the temporary schema, unless the path places it.
fn search_path(tables: &Tables) -> Vec<String> {
    let bare = Name { schema: None, name: String::new() };
    let mut path: Vec<_> = tables.actor.places(&bare).into_iter().map(String::from).collect();
    let authority = tables.actor.authority(&tables.transaction);
    path.retain(|schema| is_own_schema(schema) || authority.as_ref().is_ok_and(|it| it.may_use(schema)));
    if !path.iter().any(|schema| schema == PG_CATALOG) {
        path.insert(path.len().min(1), PG_CATALOG.into());
    }
    path
}

/// `missing`, unless the statement would change or copy one of these tables.
pub(crate) fn explain_absence(name: &Name, missing: SqlError) -> SqlError {
    let schema = name.schema.as_deref().unwrap_or(PG_CATALOG);
    match all_tables().any(|(own, table)| own == schema && table.name == name.name) {
        true => SqlError::unsupported(format!("this statement on the catalog's table \"{name}\""))
            .with_hint("Only a query can read it."),
        false => missing,
    }
}

pub(crate) fn schema_of(tables: &Tables, schema: Option<&str>, name: &str) -> Option<&'static str> {
    find(tables, schema, name).map(|(schema, _)| schema)
}

pub(crate) fn table(tables: &Tables, schema: Option<&str>, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
    find(tables, schema, name).map(|(_, table)| provider(tables, table)).transpose()
}

/// A function without arguments that gives rows.
pub(crate) fn table_function(tables: &Tables, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
    server::FUNCTIONS.iter().find(|function| function.name == name).map(|rows| provider(tables, rows)).transpose()
}

fn provider(tables: &Tables, table: &'static Table) -> Result<Arc<dyn TableProvider>> {
    let key = Vec::from_iter(table.columns.iter().position(|(name, _)| *name == "oid"));
    let directory = directory(tables)?;
    Ok(computed_table(table.columns, key, move |wanted| (table.compute)(&directory, wanted)))
}

pub(crate) fn functions(tables: &Tables, name: &str) -> Result<Vec<Function>> {
    match FUNCTIONS.iter().copied().flatten().find(|function| function.name == name) {
        Some(function) => Ok(function.signatures(&directory(tables)?)),
        None => Ok(Vec::new()),
    }
}
