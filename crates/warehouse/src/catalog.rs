//! The tables and views that a query reads, and the columns that a statement names.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tricklehouse_query::sqlparser::tokenizer::Span;
use tricklehouse_query::{self as query, Catalog, Function, NamedArgument, ScalarValue, TableProvider, View};
use tricklehouse_store::{
    Binding, Column, ColumnId, CommitId, Kind, Privileges, RoleId, Snapshot, Store, TableDef, TableId, TableName,
    Transaction,
};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value, Zone};

use crate::access::{Authority, Need};
use crate::names::{Actor, PUBLIC, no_such_table};
use crate::syntax::{Name, tree};
use crate::warehouse::Shared;
use crate::{Canceller, pg_catalog, read_file, system};

/// In a schema whose name is this and then the real one, a table has its row ids as a last column. No SQL text can
/// spell it, nor the next, under which a table is read without regard to a view's bindings.
const WITH_ROW_IDS: &str = "\0rows ";
const UNBOUND: &str = "\0unbound ";
const READING: Need = Need::SomeColumn(Privileges::SELECT);
pub(crate) const ROW_ID: &str = "_row";

pub(crate) fn with_row_ids(schema: &str) -> String {
    format!("{WITH_ROW_IDS}{schema}")
}

/// A name for this very table, whoever asks.
pub(crate) fn exactly(table: &TableName) -> Name {
    Name { schema: Some(format!("{UNBOUND}{}", table.schema)), name: table.name.clone() }
}

/// In any order.
pub(crate) fn are_same_columns(a: &[ColumnId], b: &[ColumnId]) -> bool {
    a.iter().all(|id| b.contains(id)) && b.iter().all(|id| a.contains(id))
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
#[derive(Clone)]
pub(crate) struct Tables {
    pub shared: Arc<Shared>,
    pub transaction: Transaction,
    pub zone: Zone,
    pub actor: Arc<Actor>,
    pub naming: Naming,
    pub canceller: Canceller,
    pub directory: pg_catalog::Kept,
}

/// How a name finds its table.
#[derive(Clone)]
pub(crate) enum Naming {
    Session,
    /// The same, and what was found is noted, for a definition that is being made.
    Noted(Arc<Mutex<Notes>>),
    /// By the bindings of this view.
    /// It is read with the rights of its owner.
    View(Arc<TableDef>, RoleId),
}

/// What the text of a definition means now, and must go on meaning.
#[derive(Default)]
pub(crate) struct Notes {
    pub bindings: Vec<Binding>,
    /// Constants that took their values from the session, each spelled so that it does not.
    pub moments: BTreeMap<Span, String>,
}

impl Tables {
    fn authority(&self) -> Result<Authority<'_>> {
        let own = self.actor.authority(&self.transaction)?;
        Ok(match self.naming {
            _ if self.actor.is_unchecked => Authority::of(own.today, RoleId::ADMIN),
            Naming::View(_, owner) => Authority::of(own.today, owner),
            _ => own,
        })
    }

    /// The table or view, and the binding that led to it. The names that no text can spell come from statements that
    /// have been checked.
    fn resolve(&self, schema: Option<&str>, name: &str, need: Need) -> Result<(TableId, Option<&Binding>)> {
        let named = |table: &TableName| {
            let missing = || no_such_table(&Name { schema: Some(table.schema.clone()), name: table.name.clone() });
            self.transaction.table_id(table).ok_or_else(missing)
        };
        if let Some(schema) = schema.and_then(|it| it.strip_prefix(WITH_ROW_IDS).or(it.strip_prefix(UNBOUND))) {
            return Ok((named(&TableName::new(schema, name))?, None));
        }
        let written = Name { schema: schema.map(String::from), name: name.into() };
        let is_for_it = |it: &Binding| it.written_schema == written.schema && it.written_name == name;
        if let Naming::View(view, _) = &self.naming
            && let Kind::View(view) = &view.kind
        {
            let binding = view.bindings.iter().find(|it| is_for_it(it)).ok_or_else(|| no_such_table(&written))?;
            let id = named(&binding.table)?;
            return self.authority()?.on(id)?.require(need).map(|()| (id, Some(binding)));
        }
        let id = self.actor.resolve(&self.transaction, &written, need)?;
        if let Naming::Noted(noted) = &self.naming {
            let (def, mut noted) = (self.transaction.def(id)?, noted.lock());
            if !noted.bindings.iter().any(is_for_it) {
                let columns = def.columns().map(|column| (column.name.clone(), column.name.clone())).collect();
                let (written_schema, written_name) = (written.schema.clone(), written.name.clone());
                noted.bindings.push(Binding { written_schema, written_name, table: def.name.clone(), columns });
            }
        }
        Ok((id, None))
    }

    fn resolve_table(&self, name: &Name) -> Result<TableId> {
        let (id, _) = self.resolve(name.schema.as_deref(), &name.name, Need::Whole(Privileges::SELECT))?;
        crate::names::check_is_table(self.transaction.def(id)?).map(|()| id)
    }
}

impl Catalog for Tables {
    fn zone(&self) -> Zone {
        self.zone
    }

    fn table(&self, schema: Option<&str>, name: &str) -> Result<Arc<dyn TableProvider>> {
        if schema == Some(system::SCHEMA) {
            let missing = || no_such_table(&Name { schema: schema.map(String::from), name: name.into() });
            return system::table(&self.shared, &self.authority()?, &self.actor.temporary_schema, name)?
                .ok_or_else(missing);
        }
        if let Some(table) = pg_catalog::table(self, schema, name)? {
            return Ok(table);
        }
        let view = self.transaction.table(self.resolve(schema, name, READING)?.0)?;
        let with_row_ids = schema.is_some_and(|schema| schema.starts_with(WITH_ROW_IDS));
        Ok(if with_row_ids { query::table_with_row_ids(view) } else { query::table(view) })
    }

    fn view(&self, schema: Option<&str>, name: &str) -> Result<Option<View>> {
        if schema == Some(system::SCHEMA) || pg_catalog::schema_of(self, schema, name).is_some() {
            return Ok(None);
        }
        let (id, binding) = self.resolve(schema, name, READING)?;
        let def = self.transaction.def(id)?;
        let is_as_bound = |bound: &&Binding| {
            bound.columns.iter().map(|(then, now)| (then, now)).eq(def.columns().map(|it| (&it.name, &it.name)))
        };
        if let Some(Binding { columns, .. }) = binding.filter(|bound| !is_as_bound(bound)) {
            let unbound = exactly(&def.name);
            let present = columns.iter().filter(|(_, now)| def.column_named(now).is_some());
            let query = tree::select_from(present.clone().map(|(_, now)| tree::column(&unbound.name, now)), &unbound);
            let columns = present.map(|(then, _)| then.clone()).collect();
            return Ok(Some(View { query, columns, catalog: Arc::new(self.clone()) }));
        }
        let Kind::View(view) = &def.kind else { return Ok(None) };
        let owner = self.authority()?.today.def(id).unwrap_or(def).rights.owner;
        let catalog = Arc::new(Self { naming: Naming::View(Arc::clone(def), owner), ..self.clone() });
        let columns = def.columns().map(|column| column.name.clone()).collect();
        Ok(Some(View { query: tree::query(&view.query)?, columns, catalog }))
    }

    fn note_moment(&self, place: Span, value: &Value<'_>, sql_type: SqlType) {
        if let Naming::Noted(noted) = &self.naming {
            noted.lock().moments.insert(place, tree::literal(&sql_type.display(value)));
        }
    }

    fn hidden_columns(&self, schema: Option<&str>, name: &str) -> Result<Vec<(String, SqlError)>> {
        let authority = self.authority()?;
        if authority.is_superuser
            || schema.is_some_and(|schema| schema == system::SCHEMA || schema.starts_with('\0'))
            || pg_catalog::schema_of(self, schema, name).is_some()
        {
            return Ok(Vec::new());
        }
        let (id, binding) = self.resolve(schema, name, READING)?;
        let (permit, def) = (authority.on(id)?, self.transaction.def(id)?);
        let hidden = def.columns().filter(|column| !permit.on_column(column.id).has(Privileges::SELECT));
        let known_as = |column: &Column| match binding {
            Some(binding) => binding.columns.iter().find(|(_, now)| *now == column.name).map(|(then, _)| then.clone()),
            None => Some(column.name.clone()),
        };
        Ok(hidden
            .filter_map(|column| Some((known_as(column)?, permit.column_refusal(Privileges::SELECT, column))))
            .collect())
    }

    fn schema_of(&self, written: Option<&str>, table: &str) -> String {
        let found = || {
            Some(self.transaction.def(self.resolve(None, table, Need::Definition).ok()?.0).ok()?.name.schema.clone())
        };
        let written = written.map(|schema| schema.strip_prefix(WITH_ROW_IDS).unwrap_or(schema).to_owned());
        written
            .or_else(|| pg_catalog::schema_of(self, None, table).map(String::from))
            .or_else(found)
            .unwrap_or_else(|| PUBLIC.into())
    }

    fn setting(&self, name: &str) -> Option<String> {
        self.actor.settings.show(name).ok().map(|(_, value)| value)
    }

    fn session(&self) -> i32 {
        self.canceller.session()
    }

    fn search_path(&self) -> Vec<String> {
        self.actor.schemas(&self.transaction).unwrap_or_default()
    }

    fn functions(&self, name: &str) -> Result<Vec<Function>> {
        pg_catalog::functions(self, name)
    }

    fn table_function(
        &self,
        name: &str,
        arguments: &[ScalarValue],
        named: &[NamedArgument],
    ) -> Result<Option<Arc<dyn TableProvider>>> {
        let usage = |form: &str| SqlState::UNDEFINED_FUNCTION.error(format!("{name} is called as {name}({form})"));
        let table_name = |argument: &ScalarValue| argument.try_as_str().flatten().map(Name::parse).transpose();
        match (name, arguments) {
            ("read_file", _) => {
                self.authority()?.require_superuser("read the server's files")?;
                read_file::table(arguments, named, self.zone, &self.canceller).map(Some)
            }
            _ if !named.is_empty() => Ok(None),
            ("recent", [table]) if let Some(table) = table_name(table)? => {
                Ok(Some(query::recent(self.transaction.table(self.resolve_table(&table)?)?)))
            }
            ("changes", [table, after]) if let Some(table) = table_name(table)? => {
                self.changes(&table, after).map(Some)
            }
            ("recent", _) => Err(usage("'table'")),
            ("changes", _) => Err(usage("'table', commit")),
            (_, []) => pg_catalog::table_function(self, name),
            _ => Ok(None),
        }
    }
}

impl Tables {
    /// Only what is committed: the transaction's own writes have no commit yet.
    fn changes(&self, table: &Name, after: &ScalarValue) -> Result<Arc<dyn TableProvider>> {
        let snapshot = self.transaction.snapshot();
        let view = snapshot.table(self.resolve_table(table)?).ok_or_else(|| no_such_table(table))?;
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
