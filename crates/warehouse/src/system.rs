//! The schema `system`: what the warehouse knows of itself, as of the reader's own snapshot.
//!
//! A role sees rows only about the tables that it has some privilege on, and no other session's temporary ones.

use std::sync::Arc;

use tricklehouse_query::{self as query, TableProvider, memory_table};
use tricklehouse_store::{ColumnId, Part, Selection, TableView};
use tricklehouse_types::SqlType::{self, BigInt, Interval, Text};
use tricklehouse_types::{Result, Value};

use crate::access::{self, Authority};
use crate::outcome::batch_of_values;
use crate::warehouse::Shared;
use crate::{ResultColumn, names, source, units};

pub(crate) const SCHEMA: &str = "system";

pub(crate) type Row = Vec<Value<'static>>;
/// Gives a system table's rows about one user table.
type Describe = fn(&TableView) -> Result<Vec<Row>>;

const TABLES: &[(&str, SqlType)] = &[
    ("schema", Text),
    ("name", Text),
    ("rows", BigInt),
    ("recent_rows", BigInt),
    ("packed_rows", BigInt),
    ("dead_rows", BigInt),
    ("parts", BigInt),
    ("bytes", BigInt),
    ("primary_key", Text),
    ("cluster_by", Text),
    ("additive", Text),
    ("pack_rows", BigInt),
    ("pack_bytes", BigInt),
    ("pack_after", Interval),
    ("last_commit", BigInt),
];

const PARTS: &[(&str, SqlType)] = &[
    ("schema", Text),
    ("table_name", Text),
    ("part", Text),
    ("stage", Text),
    ("rows", BigInt),
    ("dead_rows", BigInt),
    ("bytes", BigInt),
    ("first_commit", BigInt),
    ("last_commit", BigInt),
];

pub(crate) fn table(
    shared: &Shared,
    authority: &Authority<'_>,
    own_temporary: &str,
    name: &str,
) -> Result<Option<Arc<dyn TableProvider>>> {
    let transaction = authority.today.own;
    let (columns, describe): (_, Describe) = match name {
        "activity" => return crate::activity::table(shared).map(Some),
        "commits" => return Ok(Some(query::table(transaction.snapshot().timeline().table().clone()))),
        "tables" => (TABLES, |view| Ok(vec![table_row(view)?])),
        "parts" => (PARTS, |view| Ok(view.all_parts().iter().map(|part| part_row(view, part)).collect())),
        _ if let Some(table) = access::system_table(authority, name)? => return Ok(Some(table)),
        _ => return source::system_table(shared, authority, name),
    };
    let mut rows = Vec::new();
    for id in names::user_tables(transaction) {
        let schema = &transaction.def(id)?.name.schema;
        if (schema == own_temporary || !schema.starts_with(names::TEMPORARY)) && authority.on(id)?.is_concerned() {
            rows.extend(describe(&transaction.table(id)?)?);
        }
    }
    of_rows(columns, &rows).map(Some)
}

pub(crate) fn of_rows(columns: &[(&str, SqlType)], rows: &[Row]) -> Result<Arc<dyn TableProvider>> {
    memory_table(columns, vec![batch_of_values(&ResultColumn::all(columns), rows)?])
}

fn table_row(view: &TableView) -> Result<Row> {
    let (def, parts) = (view.def(), view.all_parts());
    let (rows, recent) = (view.count(Selection::Live)?, view.count(Selection::Recent)?);
    let (dead, bytes) =
        parts.iter().map(Part::info).fold((0, 0), |sum, part| (sum.0 + part.dead_rows, sum.1 + part.bytes));
    let counts = [rows, recent, rows - recent, dead, parts.len(), bytes as usize].map(|count| Value::Int(count as i64));
    let names = |ids: &[ColumnId]| Value::from((!ids.is_empty()).then(|| def.names(ids)));
    let options = [
        names(&def.key),
        names(&def.cluster_by),
        names(&def.additive),
        Value::Int(def.pack.rows as i64),
        Value::Int(def.pack.bytes as i64),
        units::interval(def.pack.after),
        view.last_write().map(|commit| commit.0).into(),
    ];
    Ok(name_of(view).into_iter().chain(counts).chain(options).collect())
}

fn part_row(view: &TableView, part: &Part) -> Row {
    let part = part.info();
    let labels = [part.name.into(), part.stage.name().into()];
    let counts = [part.rows as i64, part.dead_rows as i64, part.bytes as i64].map(Value::Int);
    let commits = [part.commits.map(|(first, _)| first.0), part.commits.map(|(_, last)| last.0)].map(Value::from);
    name_of(view).into_iter().chain(labels).chain(counts).chain(commits).collect()
}

fn name_of(view: &TableView) -> [Value<'static>; 2] {
    let name = view.def().name.clone();
    [name.schema.into(), name.name.into()]
}
