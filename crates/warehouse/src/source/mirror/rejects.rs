//! The rows that a mirror lacks because it cannot hold one of their values.
//!
//! - Each has a row in `system.rejects`, from the commit that leaves it out until the source corrects or deletes it.
//! - No commit leaves more of them than `max_rejects`.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use tricklehouse_connect::source::Cell;
use tricklehouse_store::{Column, TableDef, Transaction};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value};

use super::Position;
use crate::source::control::REJECTS;
use crate::source::runner::Runner;
use crate::syntax::tree::{literal, spelled};
use crate::system::Row;

/// A microbatch may pass the limit by this many, in the hope that they are corrected before it ends.
const SLACK: u64 = 10_000;
/// How many of a failed microbatch's rejects are kept.
const KEPT_OF_A_FAILURE: usize = 1000;
const SHOWN_BYTES: usize = 1000;

pub(super) struct Rejects<'a> {
    runner: &'a Runner,
    /// The ids of the rejects of each table and key.
    ids: HashMap<String, HashMap<String, Vec<i64>>>,
    count: u64,
    next_id: i64,
    /// Those of this microbatch, by id.
    new: BTreeMap<i64, (Row, SqlError)>,
    added: u64,
    /// Whether the table has the records of a microbatch that failed.
    has_failed_ones: bool,
}

impl<'a> Rejects<'a> {
    pub fn read(runner: &'a Runner, transaction: &Transaction, next_id: i64) -> Result<Self> {
        let (ids, new) = Default::default();
        let mut rejects = Self { runner, ids, count: 0, next_id, new, added: 0, has_failed_ones: false };
        let [owner, id, table, key, failed] =
            ["source_id", "id", "table_name", "key", "batch_failed"].map(|it| REJECTS.place(it));
        REJECTS.scan(transaction, |_, row| {
            match (&row[id], &row[table], &row[key]) {
                _ if row[owner] != Value::Int(runner.definition.id) => {}
                _ if row[failed] == Value::Boolean(true) => rejects.has_failed_ones = true,
                (Value::Int(id), Value::Text(table), Value::Text(key)) => rejects.note(table, key, *id),
                _ => return Err(SqlError::internal("a reject is not whole")),
            }
            Ok(())
        })?;
        Ok(rejects)
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn has_any(&self, table: &str) -> bool {
        self.ids.get(table).is_some_and(|keys| !keys.is_empty())
    }

    pub fn has_new(&self) -> bool {
        !self.new.is_empty()
    }

    pub fn is_over_limit(&self) -> bool {
        self.count > self.runner.definition.options.max_rejects
    }

    pub fn add(&mut self, transaction: &mut Transaction, def: &TableDef, row: &[Cell<'_>]) -> Result<()> {
        let is_bad = |(column, cell): (&Column, &Cell<'_>)| match cell {
            Cell::Bad(error) => Some((column.name.clone(), error.clone())),
            _ => None,
        };
        let (column, error) =
            def.columns().zip(row).find_map(is_bad).ok_or_else(|| SqlError::internal("a good row was rejected"))?;
        let (source, table, key, id) = (&self.runner.definition, &def.name.name, key_of(def, row), self.next_id);
        let shown = show(def.columns().zip(row), Some(SHOWN_BYTES));
        let record: Row = vec![
            source.name.clone().into(),
            Value::Int(source.id),
            Value::Int(id),
            table.clone().into(),
            column.clone().into(),
            key.clone().into(),
            shown.clone().into(),
            error.state().code().into(),
            error.message().to_owned().into(),
            Value::Int(self.runner.store.now().0),
            Value::Null,
            Value::Null,
            Value::Boolean(false),
        ];
        REJECTS.put(transaction, &record)?;
        self.note(table, &key, id);
        (self.next_id, self.added) = (id + 1, self.added + 1);
        if self.new.len() < KEPT_OF_A_FAILURE {
            let why = error.message().split_at(error.message().floor_char_boundary(SHOWN_BYTES)).0;
            let error = error.state().error(format!("column {}.{column} cannot hold a value: {why}", def.name));
            self.new.insert(id, (record, error.with_detail(format!("The row is ({shown})."))));
        }
        if self.count > source.options.max_rejects.saturating_add(SLACK) { self.check_limit() } else { Ok(()) }
    }

    /// Takes away the reject of a row that the source has changed or deleted, if it has one, and gives its column.
    #[inline]
    pub fn resolve(
        &mut self,
        transaction: &mut Transaction,
        def: &TableDef,
        row: &[Cell<'_>],
    ) -> Result<Option<String>> {
        let Some(keys) = self.ids.get_mut(&def.name.name).filter(|keys| !keys.is_empty()) else { return Ok(None) };
        let key = key_of(def, row);
        let Some(id) = keys.get_mut(&key).and_then(Vec::pop) else { return Ok(None) };
        if keys[&key].is_empty() {
            keys.remove(&key);
        }
        let record = REJECTS.get(transaction, &[Value::Int(self.runner.definition.id), Value::Int(id)])?;
        self.forget(transaction, id)?;
        Ok(record.map(|record| SqlType::Text.display(&record[REJECTS.place("column_name")])))
    }

    pub fn clear(&mut self, transaction: &mut Transaction, table: &str) -> Result<()> {
        self.ids
            .remove(table)
            .unwrap_or_default()
            .into_values()
            .flatten()
            .try_for_each(|id| self.forget(transaction, id))
    }

    pub fn check_limit(&self) -> Result<()> {
        let (source, limit) = (spelled(&self.runner.definition.name), self.runner.definition.options.max_rejects);
        // With none in this microbatch, the limit was lowered, and only new ones are refused.
        let cause = match self.new.first_key_value() {
            _ if !self.is_over_limit() || self.added == 0 => return Ok(()),
            Some((_, (_, error))) => error.clone(),
            None => SqlState::DATA_EXCEPTION.error("rows have values that cannot be held"),
        };
        Err(cause.with_hint(format!(
            "max_rejects is {limit}, and system.rejects has the rows. Correct them in the source and run RETRY REJECTS \
             FOR SOURCE {source}, or exclude the column, or raise max_rejects to go on without them."
        )))
    }

    /// Returns how many rows this microbatch rejected.
    pub fn commit(&mut self, transaction: &mut Transaction, position: &mut Position) -> Result<u64> {
        self.purge_failed_ones(transaction)?;
        (position.next_reject, position.rejected_rows) = (self.next_id, self.count);
        self.new.clear();
        Ok(std::mem::take(&mut self.added))
    }

    /// Keeps the records of a microbatch that failed for them, in another `transaction`.
    pub fn record_failure(mut self, transaction: &mut Transaction, position: &mut Position) -> Result<u64> {
        if self.check_limit().is_ok() {
            return Ok(0);
        }
        self.purge_failed_ones(transaction)?;
        for (mut record, _) in self.new.into_values() {
            record[REJECTS.place("batch_failed")] = Value::Boolean(true);
            REJECTS.put(transaction, &record)?;
        }
        position.next_reject = self.next_id;
        Ok(self.added)
    }

    fn purge_failed_ones(&mut self, transaction: &mut Transaction) -> Result<()> {
        if std::mem::take(&mut self.has_failed_ones) {
            let failed = REJECTS.place("batch_failed");
            REJECTS.purge(transaction, self.runner.definition.id, |row| row[failed] == Value::Boolean(true))?;
        }
        Ok(())
    }

    fn note(&mut self, table: &str, key: &str, id: i64) {
        self.ids.entry_ref(table).or_default().entry_ref(key).or_default().push(id);
        self.count += 1;
    }

    fn forget(&mut self, transaction: &mut Transaction, id: i64) -> Result<()> {
        self.count -= 1;
        self.new.remove(&id);
        REJECTS.remove(transaction, &[Value::Int(self.runner.definition.id), Value::Int(id)])
    }
}

/// What a row is known by: its key, or without one, all its values.
fn key_of(def: &TableDef, row: &[Cell<'_>]) -> String {
    show(def.columns().zip(row).filter(|(column, _)| def.key.is_empty() || def.key.contains(&column.id)), None)
}

/// Without a limit it is for comparing, and so leaves out a bad value's text, which a copy does not give.
fn show<'c>(cells: impl Iterator<Item = (&'c Column, &'c Cell<'c>)>, max_bytes: Option<usize>) -> String {
    let shown = cells.map(|(column, cell)| {
        let text = match cell {
            Cell::Value(value) if value.is_null() || column.sql_type.is_number() => {
                SqlType::display(column.sql_type, value)
            }
            Cell::Value(value) => literal(&column.sql_type.display(value)),
            Cell::Bad(error) if let (Some(text), Some(_)) = (error.context(), max_bytes) => text.into(),
            Cell::Unchanged | Cell::Bad(_) => "?".into(),
        };
        let (start, rest) = text.split_at(text.floor_char_boundary(max_bytes.unwrap_or(usize::MAX)));
        format!("{} = {start}{}", column.name, if rest.is_empty() { "" } else { "..." })
    });
    shown.collect::<Vec<_>>().join(", ")
}
