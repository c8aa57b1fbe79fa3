//! Small stores for tests, and their tables as plain values.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use arrow::array::ArrayRef;
use tricklehouse_store::*;
use tricklehouse_types::{ColumnBuilder, ColumnReader, SqlType, Value};

use crate::lying_disk::LyingDisk;

pub type Row = Vec<Value<'static>>;

pub const WINDOW: Duration = Duration::from_secs(40);

/// Stands still until it is moved.
#[derive(Default)]
pub struct TestClock(AtomicI64);

impl TestClock {
    pub fn advance(&self, by: Duration) {
        self.0.fetch_add(by.as_micros() as i64, Ordering::Relaxed);
    }
}

impl Clock for TestClock {
    fn now(&self) -> Timestamp {
        Timestamp(1_000_000_000 + self.0.load(Ordering::Relaxed))
    }
}

/// Limits so small that a few dozen rows go through every stage.
pub fn options(clock: &Arc<TestClock>) -> Options {
    let limits = Limits {
        open_chunk_rows: 6,
        column_rows: 5,
        block_rows: 32,
        segment_rows: 80,
        segment_bytes: 1 << 20,
        logged_transaction_bytes: 6 << 10,
        log_bytes: 6 << 10,
        log_growth_bytes: 200,
        stage_bytes: 24 << 10,
        checkpoint_row_bytes: 2 << 10,
        delete_bytes: 3 << 10,
        move_bytes: 1 << 30,
        encoding_threads: 2,
    };
    Options { limits, clock: Arc::clone(clock) as _, background_work: false, ..Options::new(256 << 20, Some(WINDOW)) }
}

pub fn open(disk: &LyingDisk, clock: &Arc<TestClock>) -> Result<Store> {
    Store::open(Arc::new(disk.clone()), options(clock))
}

pub fn name(table: &str) -> TableName {
    TableName::new("public", table)
}

/// A table whose first `key_columns` are its key.
pub fn definition(table: &str, columns: &[(&str, SqlType)], key_columns: usize) -> TableDef {
    let mut def = TableDef::new(name(table));
    for (index, (name, sql_type)) in columns.iter().enumerate() {
        let column = def.add_column(*name, *sql_type);
        column.not_null = index < key_columns;
        let id = column.id;
        def.key.extend((index < key_columns).then_some(id));
    }
    def
}

pub fn columns_of(def: &TableDef, rows: &[Row]) -> Vec<ArrayRef> {
    let column = |(index, column): (usize, &Column)| {
        let mut builder = ColumnBuilder::new(column.sql_type, rows.len());
        rows.iter().for_each(|row| builder.push(&row[index]).unwrap());
        builder.finish()
    };
    def.columns().enumerate().map(column).collect()
}

pub struct Scanned {
    pub id: RowId,
    pub row: Row,
    pub written: i64,
    pub deleted: i64,
}

pub fn scan(view: &TableView, selection: Selection) -> Result<Vec<Scanned>> {
    let mut scanned = Vec::new();
    for part in view.parts(selection) {
        let before = scanned.len();
        for block in 0..part.blocks() {
            let offsets = part.visible(block)?.offsets(part.block_rows(block));
            if offsets.is_empty() {
                continue;
            }
            let columns = view.def().columns().map(|column| part.column(block, column)).collect::<Result<Vec<_>>>()?;
            let readers = ColumnReader::all(&columns)?;
            let (written, deleted) = (part.written(block)?, part.deleted(block)?);
            scanned.extend(offsets.into_iter().map(|offset| Scanned {
                id: RowId(part.block_span(block).start.0 + offset as i64),
                row: readers.iter().map(|reader| reader.get(offset).into_owned()).collect(),
                written: written.value(offset),
                deleted: deleted.value(offset),
            }));
        }
        assert!(part.visible_rows().is_none_or(|rows| rows == scanned.len() - before));
    }
    Ok(scanned)
}

/// The live rows, in the order of their first column.
pub fn rows(view: &TableView) -> Result<Vec<Row>> {
    let mut rows: Vec<Row> = scan(view, Selection::Live)?.into_iter().map(|scanned| scanned.row).collect();
    rows.sort_by_key(|row| int(&row[0]));
    Ok(rows)
}

pub fn int(value: &Value<'_>) -> i64 {
    match value {
        Value::Int(value) => *value,
        other => panic!("{other:?} is not an integer"),
    }
}
