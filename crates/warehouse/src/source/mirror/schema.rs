//! Makes our tables match the source's.
//!
//! A table is altered in place where the store can do that, so it keeps its history. A change of key, of the order of
//! columns, or to a type that is not wider gives a new table, which keeps only the options that users set.

use std::collections::HashSet;

use tricklehouse_connect::source::{SourceTable, Wanted};
use tricklehouse_store::{ColumnId, TableDef, TableId, TableName, Transaction};
use tricklehouse_types::Result;

use super::mapping::{Choices, ColumnMap, Earlier};
use super::rejects::Rejects;
use super::{Stored, TableMap, map_tables};
use crate::access::Today;
use crate::source::definition::Definition;

pub(super) struct Defined {
    pub stored: Stored,
    pub wanted: Vec<Wanted>,
    /// In words.
    pub changes: Vec<String>,
}

/// What one table becomes.
struct Outcome {
    def: TableDef,
    /// The table that is altered; `None` for a new one.
    kept: Option<TableId>,
    needs_copy: bool,
}

pub(super) fn define(
    transaction: &mut Transaction,
    source: &Definition,
    before: &Stored,
    (tables, ids_hold): (&[SourceTable], bool),
    rejects: &mut Rejects<'_>,
) -> Result<Defined> {
    let mut mapped = map_tables(&source.options, &before.tables, tables, ids_hold);
    let (mut outcomes, mut changes, mut succeeded) = (Vec::new(), Vec::new(), HashSet::new());
    for ((map, earlier), table) in mapped.iter_mut().zip(tables) {
        let earlier = earlier.and_then(|earlier| Some((earlier, earlier.table.table?)));
        let name = TableName::new(&source.name, &map.name);
        outcomes.push(match (&map.skipped, earlier) {
            (Some(_), _) => None,
            (None, None) => {
                changes.extend(before.choices.as_ref().map(|_| format!("table {} was added", map.name)));
                let mut outcome = fresh(TableDef::new(name), map, table);
                outcome.def.rights = Today::of(transaction).mirror_rights(&outcome.def.name);
                Some(outcome)
            }
            (None, Some((earlier, id))) => {
                let old = transaction.def(id)?;
                let differences = differences(map, table, earlier, old);
                let in_place = altered(old, name.clone(), map, table, earlier);
                let mut outcome = in_place.unwrap_or_else(|| rebuilt((id, old), name, map, table));
                // A reject is known by its table's name and its columns.
                let loses_rejects = !differences.is_empty() && rejects.has_any(&old.name.name);
                let mut asked = source.recopies.iter().filter(|recopy| recopy.number > before.recopied);
                outcome.needs_copy |= loses_rejects || asked.any(|it| it.table.is_none_or(|id| id == earlier.table.id));
                changes.extend(differences);
                succeeded.insert(id);
                Some(outcome)
            }
        });
    }

    let kept: HashSet<TableId> = outcomes.iter().flatten().filter_map(|outcome| outcome.kept).collect();
    for (old, id) in before.tables.iter().filter_map(|old| Some((old, old.table?))).filter(|(_, id)| !kept.contains(id))
    {
        changes.extend((!succeeded.contains(&id)).then(|| format!("table {} was dropped or left out", old.name)));
        rejects.clear(transaction, &old.name)?;
        transaction.drop_table(id)?;
    }
    // Names are given up before any is taken, so that tables can swap them.
    for (id, outcome) in outcomes.iter().flatten().filter_map(|outcome| Some((outcome.kept?, outcome))) {
        let mut def = TableDef::clone(transaction.def(id)?);
        if def.name != outcome.def.name {
            rejects.clear(transaction, &def.name.name)?;
            def.name.name.insert(0, '\0');
            transaction.alter_table(id, def)?;
        }
    }
    let mut wanted = vec![Wanted::default(); tables.len()];
    for (((map, _), outcome), wanted) in mapped.iter_mut().zip(outcomes).zip(&mut wanted) {
        let Some(Outcome { def, kept, needs_copy }) = outcome else { continue };
        map.table = Some(match kept {
            Some(id) if **transaction.def(id)? == def => id,
            Some(id) => transaction.alter_table(id, def).map(|()| id)?,
            None => transaction.create_table(def)?,
        });
        *wanted = Wanted { columns: mirrored(map).map(|column| column.id).collect(), needs_copy };
    }
    let stored = Stored {
        choices: Some(Choices::of(&source.options)),
        tables: mapped.into_iter().map(|(map, _)| map).collect(),
        revision: before.revision + u64::from(!changes.is_empty()),
        recopied: source.recopies.iter().map(|recopy| recopy.number).fold(before.recopied, u64::max),
        memory: before.memory.clone(),
    };
    Ok(Defined { stored, wanted, changes })
}

fn mirrored(map: &mut TableMap) -> impl Iterator<Item = &mut ColumnMap> {
    map.columns.iter_mut().filter(|column| column.fate.is_mirrored())
}

fn key_of(map: &TableMap, table: &SourceTable) -> Vec<ColumnId> {
    table.key.iter().filter_map(|id| map.columns.iter().find(|column| column.id == *id)?.column).collect()
}

fn fresh(mut def: TableDef, map: &mut TableMap, table: &SourceTable) -> Outcome {
    for column in mirrored(map) {
        let added = def.add_column(&column.name, column.sql_type);
        (added.not_null, column.column) = (table.key.contains(&column.id), Some(added.id));
    }
    def.key = key_of(map, table);
    Outcome { def, kept: None, needs_copy: true }
}

fn rebuilt((id, old): (TableId, &TableDef), name: TableName, map: &mut TableMap, table: &SourceTable) -> Outcome {
    let mut outcome = fresh(TableDef::new(name), map, table);
    let def = &mut outcome.def;
    let cluster_by = old.cluster_by.iter().filter_map(|id| def.column_named(&old.column(*id).name)).map(|it| it.id);
    (def.cluster_by, def.pack, def.rebuilt) = (cluster_by.collect(), old.pack, true);
    def.inherit(old);
    def.keep_rights(id, old);
    outcome
}

/// `None` if the table cannot be altered in place.
fn altered(
    old: &TableDef,
    name: TableName,
    map: &mut TableMap,
    table: &SourceTable,
    earlier: Earlier<'_>,
) -> Option<Outcome> {
    let (mut def, mut needs_copy, mut ids) = (old.clone(), !earlier.is_same, Vec::new());
    def.name = name;
    for (column, source) in map.columns.iter_mut().zip(&table.columns).filter(|(it, _)| it.fate.is_mirrored()) {
        let known = earlier.column(column.id, &column.name);
        let id = match known.and_then(|known| known.column) {
            Some(id) => {
                let ours = def.column_mut(id);
                ours.name.clone_from(&column.name);
                std::mem::replace(&mut ours.sql_type, column.sql_type).widens_to(column.sql_type).then_some(id)?
            }
            None => {
                let added = def.add_column(&column.name, column.sql_type);
                // One that the source had before, and that we did not mirror, has values of its own.
                match source.backfill.value(column.sql_type).filter(|_| known.is_none()) {
                    Some(value) => added.set_missing(&value),
                    None => needs_copy = true,
                }
                added.id
            }
        };
        column.column = Some(id);
        ids.push(id);
    }
    old.columns().filter(|column| !ids.contains(&column.id)).for_each(|column| def.drop_column(column.id));
    (ids.is_sorted() && key_of(map, table) == old.key).then_some(Outcome { def, kept: earlier.table.table, needs_copy })
}

fn differences(map: &TableMap, table: &SourceTable, earlier: Earlier<'_>, old: &TableDef) -> Vec<String> {
    let (name, mut changes, mut kept) = (&map.name, Vec::new(), HashSet::new());
    if earlier.table.name != *name {
        changes.push(format!("table {} was renamed to {name}", earlier.table.name));
    }
    if !earlier.is_same {
        changes.push(format!("table {name} was replaced"));
    }
    let ours = |column: &ColumnMap| earlier.column(column.id, &column.name).filter(|old| old.column.is_some());
    for column in map.columns.iter().filter(|column| column.fate.is_mirrored()) {
        let Some(was) = ours(column) else {
            changes.push(format!("column {name}.{} was added", column.name));
            continue;
        };
        kept.insert(was.id);
        if was.name != column.name {
            changes.push(format!("column {name}.{} was renamed to {}", was.name, column.name));
        }
        if was.source_type != column.source_type {
            changes
                .push(format!("column {name}.{} went from {} to {}", column.name, was.source_type, column.source_type));
        }
    }
    let dropped = earlier.table.columns.iter().filter(|was| was.column.is_some() && !kept.contains(&was.id));
    changes.extend(dropped.map(|was| format!("column {name}.{} was dropped", was.name)));
    let key = table.key.iter().map(|id| map.columns.iter().find(|column| column.id == *id).and_then(ours)?.column);
    if !key.eq(old.key.iter().copied().map(Some)) {
        changes.push(format!("the key of {name} has changed"));
    }
    changes
}
