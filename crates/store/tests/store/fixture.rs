//! A small store with one table.

use std::sync::Arc;

use tricklehouse_store::*;
use tricklehouse_types::SqlType;

use crate::lying_disk::LyingDisk;
use crate::tables::{self, Row, TestClock};

pub const PAIR: [(&str, SqlType); 2] = [("id", SqlType::BigInt), ("amount", SqlType::BigInt)];

pub struct Fixture {
    pub disk: LyingDisk,
    pub clock: Arc<TestClock>,
    pub store: Store,
    pub table: TableId,
}

pub fn create(store: &Store, def: TableDef) -> TableId {
    let mut transaction = store.begin();
    let table = transaction.create_table(def).unwrap();
    store.commit(transaction).unwrap();
    table
}

impl Fixture {
    pub fn new(def: TableDef) -> Self {
        let (disk, clock) = (LyingDisk::default(), Arc::default());
        let store = tables::open(&disk, &clock).unwrap();
        Self { table: create(&store, def), disk, clock, store }
    }

    pub fn writing(&self, rows: &[Row], rule: &OnConflict) -> Transaction {
        self.insert(self.store.begin(), rows, rule)
    }

    /// As a lone `COPY` does.
    pub fn loading(&self, rows: &[Row], rule: OnConflict) -> Transaction {
        let mut transaction = self.store.begin();
        transaction.settle_at_commit(self.table, rule.clone()).unwrap();
        self.insert(transaction, rows, &rule)
    }

    pub fn insert(&self, mut transaction: Transaction, rows: &[Row], rule: &OnConflict) -> Transaction {
        let columns = tables::columns_of(transaction.def(self.table).unwrap(), rows);
        transaction.insert(self.table, &columns, rows.len(), rule).unwrap();
        transaction
    }

    pub fn upsert(&self, rows: &[Row]) {
        self.store.commit(self.writing(rows, &OnConflict::Replace)).unwrap();
    }

    pub fn view(&self) -> TableView {
        self.store.snapshot().table(self.table).unwrap()
    }

    pub fn settle(&self) {
        while self.store.maintain().unwrap() {}
    }

    pub fn stages(&self) -> Vec<Stage> {
        self.view().all_parts().iter().map(Part::stage).collect()
    }

    pub fn segment_files(&self) -> usize {
        self.disk.image().files().iter().filter(|(file, _)| file.starts_with("segment")).count()
    }
}

pub fn pairs(keys: std::ops::Range<i64>, amount: i64) -> Vec<Row> {
    keys.map(|key| vec![key.into(), amount.into()]).collect()
}
