//! The tables of the schema `system` that are about sources.
//!
//! Their errors, notes and rejects may quote any value, so others than a superuser see only the state of the sources
//! whose schemas they may use, and the rejects of their own loads.

use std::sync::Arc;

use tricklehouse_query::{self as query, TableProvider};
use tricklehouse_store::Transaction;
use tricklehouse_types::SqlType::{self, BigInt, Interval, Text};
use tricklehouse_types::{Result, SqlError, Value};

use super::control::{self, MICROBATCHES, REJECTS};
use super::definition::Definition;
use super::mirror::{Copying, Fate, Position, Stored, TableMap};
use crate::access::Authority;
use crate::system::{Row, of_rows};
use crate::units::interval;
use crate::warehouse::Shared;

const SOURCES: &[(&str, SqlType)] = &[
    ("name", Text),
    ("type", Text),
    ("state", Text),
    ("error", Text),
    ("lag", Interval),
    ("retained_log_bytes", BigInt),
    ("url", Text),
    ("position", Text),
    ("tables", BigInt),
    ("skipped_tables", Text),
    ("rejects", BigInt),
    ("copied_rows", BigInt),
    ("estimated_rows", BigInt),
];

const TABLES: &[(&str, SqlType)] = &[
    ("source", Text),
    ("table_name", Text),
    ("source_table", Text),
    ("state", Text),
    ("note", Text),
    ("copied_rows", BigInt),
    ("estimated_rows", BigInt),
];

const COLUMNS: &[(&str, SqlType)] = &[
    ("source", Text),
    ("table_name", Text),
    ("column_name", Text),
    ("source_type", Text),
    ("type", Text),
    ("state", Text),
    ("note", Text),
];

/// One source: what is stored of it, or during a copy, what will be.
struct Seen<'a> {
    shared: &'a Shared,
    definition: Definition,
    position: Position,
    is_copying: bool,
    view: Copying,
}

pub(crate) fn system_table(
    shared: &Shared,
    authority: &Authority<'_>,
    name: &str,
) -> Result<Option<Arc<dyn TableProvider>>> {
    let transaction = control::present(shared, authority.today.own);
    if let Some(stored) = [MICROBATCHES, REJECTS].into_iter().find(|table| table.name == name) {
        return match stored.id(&transaction) {
            Some(id) if authority.is_superuser => Ok(Some(query::table(transaction.table(id)?))),
            Some(_) if name == REJECTS.name => {
                of_rows(stored.columns, &own_rejects(&transaction, authority)?).map(Some)
            }
            _ => of_rows(stored.columns, &[]).map(Some),
        };
    }
    let (columns, describe): (_, fn(&Seen<'_>) -> Vec<Row>) = match name {
        "sources" => (SOURCES, |source| vec![source.row()]),
        "source_tables" => (TABLES, |source| source.table_rows()),
        "source_columns" => (COLUMNS, |source| source.column_rows()),
        _ => return Ok(None),
    };
    let mut rows = Vec::new();
    let is_shown = |source: &Definition| {
        source.dropped_at.is_none()
            && (authority.is_superuser || (name == "sources" && authority.may_use(&source.name)))
    };
    for definition in Definition::all(&transaction)?.into_iter().filter(is_shown) {
        let copying = shared.sources.live(definition.id).copying.lock().clone();
        let stored = Stored::read(&transaction, definition.id)?;
        let is_copying = copying.is_some() || stored.lacks_copies_for(&definition);
        let view = copying.unwrap_or(Copying { tables: stored.tables.into(), rows: Default::default() });
        let position = Position::read(&transaction, definition.id)?;
        rows.extend(describe(&Seen { shared, definition, position, is_copying, view }));
    }
    let cells = rows.iter_mut().filter(|_| !authority.is_superuser).flat_map(|row| row.iter_mut().zip(columns));
    cells
        .filter(|(_, (name, _))| ["error", "url", "skipped_tables"].contains(name))
        .for_each(|(cell, _)| *cell = Value::Null);
    of_rows(columns, &rows).map(Some)
}

fn own_rejects(transaction: &Transaction, authority: &Authority<'_>) -> Result<Vec<Row>> {
    let (user, place) = (Value::Int(authority.role.number()), REJECTS.place("role_id"));
    let mut rows = Vec::new();
    REJECTS.scan(transaction, |_, row| {
        rows.extend((row[place] == user).then(|| row.iter().map(|cell| cell.clone().into_owned()).collect()));
        Ok(())
    })?;
    Ok(rows)
}

impl Seen<'_> {
    fn row(&self) -> Row {
        let Self { definition, position, view, .. } = self;
        let standing = self.shared.sources.live(definition.id).progress.standing().borrow().clone();
        let (state, error) = match &standing.error {
            _ if definition.options.paused => ("paused", definition.held_for.clone()),
            Some(error) if error.state().is_transient() => ("retrying", Some(SqlError::to_string(error))),
            Some(error) => ("failed", Some(error.to_string())),
            None => (if self.is_copying { "copying" } else { "streaming" }, None),
        };
        // Before its first copy, it lacks all that has happened since it was created.
        let age =
            || std::time::Duration::from_micros((self.shared.store.now().0 - definition.created_at.0).max(0) as u64);
        let (skipped, mirrored): (Vec<_>, Vec<_>) = view.tables.iter().partition(|table| table.skipped.is_some());
        let mut skipped: Vec<_> = skipped.iter().map(|table| table.source_name.as_str()).collect();
        skipped.sort_unstable();
        let total = |part: fn(&(u64, u64)) -> u64| {
            (!view.rows.is_empty()).then(|| view.rows.values().map(part).sum::<u64>() as i64)
        };
        vec![
            self.name(),
            definition.options.kind.clone().into(),
            state.into(),
            error.into(),
            interval(standing.lag().unwrap_or_else(age)),
            standing.retained_log_bytes.filter(|_| !definition.options.paused).into(),
            definition.options.url.shown().into(),
            Some(position.position.clone()).filter(|position| !position.is_empty()).into(),
            Value::Int(mirrored.len() as i64),
            (!skipped.is_empty()).then(|| skipped.join(", ")).into(),
            Value::Int(position.rejected_rows as i64),
            total(|(copied, _)| *copied).into(),
            total(|(_, estimated)| *estimated).into(),
        ]
    }

    fn table_rows(&self) -> Vec<Row> {
        let row = |(place, table): (usize, &TableMap)| {
            let rows = self.view.rows.get(&place);
            let state = if table.skipped.is_some() { "skipped" } else { rows.map_or("mirrored", |_| "copying") };
            let counts = [rows.map(|rows| rows.0 as i64), rows.map(|rows| rows.1 as i64)].map(Value::from);
            let names = [self.name(), table.name.clone().into(), table.source_name.clone().into()];
            [&names[..], &[state.into(), table.skipped.clone().into()], &counts].concat()
        };
        self.view.tables.iter().enumerate().map(row).collect()
    }

    fn column_rows(&self) -> Vec<Row> {
        let columns = self.view.tables.iter().flat_map(|table| table.columns.iter().map(move |column| (table, column)));
        let rows = columns.map(|(table, column)| {
            let (state, note) = match (&column.fate, &table.skipped) {
                (Fate::Excluded(pattern), _) => ("excluded", Some(format!("exclude has {pattern}"))),
                (_, Some(why)) => ("skipped", Some(why.clone())),
                (Fate::Mirrored, _) => ("mirrored", None),
                (Fate::AsText, _) => ("text", Some("its type is not one of ours, so it arrives as its text".into())),
                (Fate::Ignored, _) => ("ignored", Some("it is new, and on_new_column is 'ignore'".into())),
                (Fate::LeftOut(why), _) => ("left out", Some(why.clone())),
            };
            let sql_type = (table.skipped.is_none() && column.fate.is_mirrored()).then(|| column.sql_type.to_string());
            let names = [&table.name, &column.name, &column.source_type].map(|name| Value::from(name.clone()));
            [&[self.name()], &names[..], &[sql_type.into(), state.into(), note.into()]].concat()
        });
        rows.collect()
    }

    fn name(&self) -> Value<'static> {
        self.definition.name.clone().into()
    }
}
