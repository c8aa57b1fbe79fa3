//! What names mean in one transaction. Every statement finds its tables here.

use std::sync::Arc;

use tricklehouse_query::{self as query, Catalog, ScalarValue, TableProvider};
use tricklehouse_store::{Column, CommitId, Snapshot, Store, TableDef, TableId, TableName, Transaction};
use tricklehouse_types::{Result, SqlError, SqlState, Zone};

use crate::syntax::Name;
use crate::warehouse::Shared;
use crate::{source, system};

pub(crate) const PUBLIC: &str = query::DEFAULT_SCHEMA;
/// Under this schema a table has its row ids as a last column. No SQL text can spell it.
pub(crate) const WITH_ROW_IDS: &str = "\0rows";
pub(crate) const ROW_ID: &str = "_row";

/// The full name of a table that users may define and write.
pub(crate) fn user_name(transaction: &Transaction, name: &Name) -> Result<TableName> {
    match name.schema.as_deref() {
        None | Some(PUBLIC) => Ok(TableName::new(PUBLIC, &name.name)),
        Some(system::SCHEMA) => Err(in_system_schema(name)),
        Some(schema) if source::exists(transaction, schema)? => Err(mirrored(name)),
        Some(schema) => Err(SqlState::INVALID_SCHEMA_NAME.error(format!("schema \"{schema}\" does not exist"))),
    }
}

pub(crate) fn find(transaction: &Transaction, name: &Name) -> Result<Option<TableId>> {
    match name.schema.as_deref().unwrap_or(PUBLIC) {
        system::SCHEMA => Err(in_system_schema(name)),
        schema => Ok(transaction.table_id(&TableName::new(schema, &name.name))),
    }
}

pub(crate) fn resolve(transaction: &Transaction, name: &Name) -> Result<TableId> {
    find(transaction, name)?.ok_or_else(|| source::explain_absence(transaction, name, no_such_table(name)))
}

/// As [`resolve`], for a statement that changes the table.
pub(crate) fn resolve_to_write(transaction: &Transaction, name: &Name) -> Result<TableId> {
    let table = resolve(transaction, name)?;
    user_name(transaction, name).map(|_| table)
}

/// Every table that users or their sources made.
pub(crate) fn user_tables(transaction: &Transaction) -> Vec<TableId> {
    let is_visible = |id: &TableId| transaction.def(*id).is_ok_and(|def| def.name.schema != system::SCHEMA);
    transaction.table_ids().into_iter().filter(is_visible).collect()
}

fn in_system_schema(name: &Name) -> SqlError {
    SqlState::INSUFFICIENT_PRIVILEGE.error(format!("permission denied: \"{name}\" is in the system schema"))
}

fn mirrored(name: &Name) -> SqlError {
    SqlState::WRONG_OBJECT_TYPE
        .error(format!("cannot change \"{name}\": its schema is the read-only mirror of a source"))
        .with_hint("Make the change in the source, or work on a copy from CREATE TABLE … AS.")
}

pub(crate) fn no_such_table(name: &Name) -> SqlError {
    SqlState::UNDEFINED_TABLE.error(format!("relation \"{name}\" does not exist"))
}

pub(crate) fn column<'a>(def: &'a TableDef, name: &str) -> Result<&'a Column> {
    let missing =
        || SqlState::UNDEFINED_COLUMN.error(format!("column \"{name}\" of relation \"{}\" does not exist", def.name));
    def.column_named(name).ok_or_else(missing)
}

/// The columns of a list in a statement, which may name each only once.
pub(crate) fn columns<'a>(def: &'a TableDef, names: &[String]) -> Result<Vec<&'a Column>> {
    let mut found: Vec<&Column> = Vec::new();
    for name in names {
        if found.iter().any(|earlier| earlier.name == *name) {
            return Err(SqlState::DUPLICATE_COLUMN.error(format!("column \"{name}\" specified more than once")));
        }
        found.push(column(def, name)?);
    }
    Ok(found)
}

/// Checks that `number` is a commit that time travel can read in `snapshot`.
pub(crate) fn past_commit(store: &Store, snapshot: &Snapshot, number: i64) -> Result<CommitId> {
    if !(0..=snapshot.commit().0).contains(&number) {
        let message = format!("there is no commit {number}: the latest is {}", snapshot.commit());
        return Err(SqlState::INVALID_PARAMETER_VALUE.error(message));
    }
    store.check_readable(snapshot, CommitId(number))?;
    Ok(CommitId(number))
}

/// The tables as a query sees them. Writes that the transaction makes afterwards do not show.
pub(crate) struct Tables {
    pub shared: Arc<Shared>,
    pub transaction: Transaction,
    pub zone: Zone,
}

impl Catalog for Tables {
    fn zone(&self) -> Zone {
        self.zone
    }

    fn table(&self, schema: Option<&str>, name: &str) -> Result<Arc<dyn TableProvider>> {
        let with_row_ids = schema == Some(WITH_ROW_IDS);
        let name = Name { schema: schema.filter(|_| !with_row_ids).map(String::from), name: name.into() };
        if schema == Some(system::SCHEMA) {
            return system::table(&self.shared, &self.transaction, &name.name)?.ok_or_else(|| no_such_table(&name));
        }
        let view = self.transaction.table(resolve(&self.transaction, &name)?)?;
        Ok(if with_row_ids { query::table_with_row_ids(view) } else { query::table(view) })
    }

    fn schema_of<'a>(&self, written: Option<&'a str>) -> &'a str {
        written.filter(|schema| *schema != WITH_ROW_IDS).unwrap_or(PUBLIC)
    }

    fn table_function(&self, name: &str, arguments: &[ScalarValue]) -> Result<Option<Arc<dyn TableProvider>>> {
        let usage = |form: &str| SqlState::UNDEFINED_FUNCTION.error(format!("{name} is called as {name}({form})"));
        let table_name = |argument: &ScalarValue| argument.try_as_str().flatten().map(Name::parse).transpose();
        match (name, arguments) {
            ("recent", [table]) if let Some(table) = table_name(table)? => {
                Ok(Some(query::recent(self.transaction.table(resolve(&self.transaction, &table)?)?)))
            }
            ("changes", [table, after]) if let Some(table) = table_name(table)? => {
                self.changes(&table, after).map(Some)
            }
            ("recent", _) => Err(usage("'table'")),
            ("changes", _) => Err(usage("'table', commit")),
            _ => Ok(None),
        }
    }
}

impl Tables {
    /// Only what is committed: the transaction's own writes have no commit yet.
    fn changes(&self, table: &Name, after: &ScalarValue) -> Result<Arc<dyn TableProvider>> {
        let snapshot = self.transaction.snapshot();
        let view = snapshot.table(resolve(&self.transaction, table)?).ok_or_else(|| no_such_table(table))?;
        let number = match after {
            // A parameter, while the statement is only described.
            _ if after.is_null() => None,
            _ => Some(after.to_string().trim().parse().map_err(|_| {
                SqlState::INVALID_PARAMETER_VALUE
                    .error(format!("changes takes the number of a commit, not \"{after}\""))
            })?),
        };
        let after = number.map_or(Ok(snapshot.commit()), |number| past_commit(&self.shared.store, snapshot, number))?;
        if let Some(taken) =
            ["_commit", "_committed_at", "_sign"].iter().find(|name| view.def().column_named(name).is_some())
        {
            let message = format!("changes adds the column \"{taken}\", which table \"{table}\" has already");
            return Err(SqlState::DUPLICATE_COLUMN.error(message).with_hint("Rename the table's column."));
        }
        let held_before = snapshot.as_of(after).table_id(&view.def().name);
        if held_before.is_some_and(|id| id != view.id()) || (view.def().rebuilt && after < view.first_commit()) {
            let message = format!(
                "table \"{table}\" was rebuilt or replaced after commit {after}, and has no changes from before"
            );
            return Err(SqlState::SNAPSHOT_TOO_OLD
                .error(message)
                .with_hint("Read the whole table, and go on from there."));
        }
        Ok(query::changes(view, after, snapshot.timeline()))
    }
}
