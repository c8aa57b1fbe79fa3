//! Single promises that the random work does not reach, or would not name.

use std::sync::Arc;
use std::time::Duration;

use arrow::datatypes::{IntervalMonthDayNano, i256};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use tricklehouse_store::*;
use tricklehouse_types::{SqlError, SqlState, SqlType, Value};

use crate::lying_disk::LyingDisk;
use crate::tables::{self, Row, TestClock};

const PAIR: [(&str, SqlType); 2] = [("id", SqlType::BigInt), ("amount", SqlType::BigInt)];

struct Fixture {
    disk: LyingDisk,
    clock: Arc<TestClock>,
    store: Store,
    table: TableId,
}

fn create(store: &Store, def: TableDef) -> TableId {
    let mut transaction = store.begin();
    let table = transaction.create_table(def).unwrap();
    store.commit(transaction).unwrap();
    table
}

impl Fixture {
    fn new(def: TableDef) -> Self {
        let (disk, clock) = (LyingDisk::default(), Arc::default());
        let store = tables::open(&disk, &clock).unwrap();
        Self { table: create(&store, def), disk, clock, store }
    }

    fn writing(&self, rows: &[Row], rule: &OnConflict) -> Transaction {
        let mut transaction = self.store.begin();
        let columns = tables::columns_of(transaction.def(self.table).unwrap(), rows);
        transaction.insert(self.table, &columns, rows.len(), rule).unwrap();
        transaction
    }

    fn upsert(&self, rows: &[Row]) {
        self.store.commit(self.writing(rows, &OnConflict::Replace)).unwrap();
    }

    fn view(&self) -> TableView {
        self.store.snapshot().table(self.table).unwrap()
    }

    fn settle(&self) {
        while self.store.maintain().unwrap() {}
    }

    fn stages(&self) -> Vec<Stage> {
        self.view().all_parts().iter().map(Part::stage).collect()
    }

    fn segment_files(&self) -> usize {
        self.disk.image().files().iter().filter(|(file, _)| file.starts_with("segment")).count()
    }
}

fn pairs(keys: std::ops::Range<i64>, amount: i64) -> Vec<Row> {
    keys.map(|key| vec![key.into(), amount.into()]).collect()
}

/// Values of each type, in SQL's ascending order.
fn ascending_values() -> Vec<(SqlType, Vec<Value<'static>>)> {
    let edges = |bits: u32| {
        let positive = (0..bits).flat_map(|bit| [(1i128 << bit) - 1, 1 << bit]).chain([(1 << bits) - 1]);
        let mut all: Vec<i128> = positive.flat_map(|value| [value, -value - 1]).collect();
        all.sort();
        all.dedup();
        all.into_iter()
    };
    let ints = |bits| edges(bits).map(|value| Value::Int(value as i64)).collect();
    let decimal =
        |precision, bits| (SqlType::Decimal { precision, scale: 1 }, edges(bits).map(Value::Decimal).collect());
    let floats = || [f64::NEG_INFINITY, -1.5, -0.25, 0.0, 0.25, 3e9, f64::INFINITY].map(Value::Float).to_vec();
    let texts = ["", "\0", "\0\0", "\0a", "a", "a\0", "ab", &"long ".repeat(40), "é"].map(str::to_owned);
    let intervals = [(-1, 0, 0), (0, -1, 5), (0, 0, -1000), (0, 29, 0), (1, 0, 0), (0, 31, 0)];
    vec![
        (SqlType::Boolean, vec![Value::Boolean(false), Value::Boolean(true)]),
        (SqlType::SmallInt, ints(15)),
        (SqlType::Integer, ints(31)),
        (SqlType::BigInt, ints(63)),
        (SqlType::Date, ints(20)),
        (SqlType::Time, (0..5).map(Value::Int).collect()),
        (SqlType::Timestamp, ints(55)),
        (SqlType::TimestampTz, ints(55)),
        decimal(1, 3),
        decimal(9, 29),
        decimal(18, 59),
        decimal(38, 126),
        (SqlType::Numeric, edges(126).map(|value| Value::Numeric(i256::from_i128(value) << 100)).collect()),
        (SqlType::Real, floats()),
        (SqlType::Double, floats()),
        (SqlType::Text, texts.clone().map(Value::from).to_vec()),
        (SqlType::Bytea, texts.map(|text| Value::Bytes(text.into_bytes().into())).to_vec()),
        (SqlType::Interval, intervals.map(|(m, d, n)| Value::Interval(IntervalMonthDayNano::new(m, d, n))).to_vec()),
    ]
}

#[test]
fn every_type_keeps_its_values_and_their_order_through_every_stage() {
    for (sql_type, values) in ascending_values() {
        let def = tables::definition("t", &[("key", sql_type), ("copy", sql_type)], 1);
        let rows: Vec<Row> = (values.iter().enumerate())
            .map(|(index, value)| vec![value.clone(), if index % 3 == 1 { Value::Null } else { value.clone() }])
            .collect();
        let (disk, clock) = (LyingDisk::default(), Arc::default());
        let mut options = tables::options(&clock);
        options.limits.segment_rows = 1000;
        let open = |disk: &LyingDisk| Store::open(Arc::new(disk.clone()), options.clone()).unwrap();
        let store = open(&disk);
        let table = create(&store, def);
        let mut shuffled = rows.clone();
        shuffled.shuffle(&mut StdRng::seed_from_u64(1));
        for batch in shuffled.chunks(20) {
            let mut transaction = store.begin();
            batch.iter().for_each(|row| assert!(transaction.insert_row(table, row, &OnConflict::Refuse).unwrap()));
            store.commit(transaction).unwrap();
        }
        let check = |store: &Store| {
            let view = store.snapshot().table(table).unwrap();
            rows.iter().for_each(|row| assert_eq!(view.row(view.find(&row[..1]).unwrap().unwrap()).unwrap(), *row));
            tables::scan(&view, Selection::Live).unwrap().into_iter().map(|scanned| scanned.row).collect::<Vec<_>>()
        };
        check(&store);
        let store = open(&disk.kill());
        store.maintain().unwrap();
        check(&store);
        store.pack(table).unwrap();
        assert_eq!(check(&store), rows, "{sql_type}");
    }
}

#[test]
fn zero_and_minus_zero_are_one_key() {
    let fixture = Fixture::new(tables::definition("t", &[("key", SqlType::Double)], 1));
    fixture.upsert(&[vec![Value::Float(0.0)], vec![Value::Float(-0.0)], vec![Value::Float(f64::NAN)]]);
    assert_eq!(tables::scan(&fixture.view(), Selection::Live).unwrap().len(), 2);
    assert!(fixture.view().find(&[Value::Float(-f64::NAN)]).unwrap().is_some());
}

#[test]
fn a_pack_comes_due_by_rows_by_bytes_and_by_age() {
    let never = PackLimits { rows: u64::MAX, bytes: u64::MAX, after: Duration::MAX };
    let minute = Duration::from_secs(60);
    for pack in
        [PackLimits { rows: 20, ..never }, PackLimits { bytes: 1000, ..never }, PackLimits { after: minute, ..never }]
    {
        let mut def = tables::definition("t", &PAIR, 1);
        def.pack = pack;
        let fixture = Fixture::new(def);
        fixture.upsert(&pairs(0..2, 0));
        fixture.settle();
        assert_eq!(fixture.stages(), [Stage::Open]);
        fixture.upsert(&pairs(2..30, 0));
        fixture.clock.advance(minute);
        fixture.settle();
        assert_eq!(fixture.stages(), [Stage::Packed], "{pack:?}");
    }
}

#[test]
fn small_segments_merge_and_a_file_goes_when_its_last_reader_does() {
    let fixture = Fixture::new(tables::definition("t", &PAIR, 1));
    for key in 0..4 {
        fixture.upsert(&pairs(key..key + 1, 0));
        fixture.store.pack(fixture.table).unwrap();
    }
    let reader = fixture.view();
    fixture.settle();
    assert_eq!((fixture.stages(), fixture.segment_files()), (vec![Stage::Packed], 5));
    assert_eq!(tables::rows(&reader).unwrap(), pairs(0..4, 0));
    drop(reader);
    fixture.settle();
    assert_eq!(fixture.segment_files(), 1);
}

#[test]
fn history_dropped_tables_and_rolled_back_loads_leave_no_file_behind() {
    let fixture = Fixture::new(tables::definition("t", &PAIR, 1));
    drop(fixture.writing(&pairs(0..300, 0), &OnConflict::Refuse));
    (1..3).for_each(|amount| fixture.upsert(&pairs(0..10, amount)));
    fixture.store.pack(fixture.table).unwrap();
    assert_eq!((fixture.stages(), fixture.segment_files()), (vec![Stage::History, Stage::Packed], 2));

    fixture.clock.advance(2 * tables::WINDOW);
    let expired = fixture.store.check_readable(&fixture.store.snapshot(), CommitId(2));
    assert!(matches!(expired, Err(Error::Expired { oldest: CommitId(3) })));
    fixture.settle();
    assert_eq!((fixture.stages(), fixture.segment_files()), (vec![Stage::Packed], 1));

    let mut transaction = fixture.store.begin();
    transaction.drop_table(fixture.table).unwrap();
    fixture.store.commit_together(vec![transaction]).remove(0).unwrap();
    fixture.clock.advance(2 * tables::WINDOW);
    fixture.settle();
    assert_eq!(fixture.segment_files(), 0);
}

#[test]
fn a_process_that_is_not_told_the_window_keeps_the_stored_one() {
    const YEAR: Duration = Duration::from_secs(365 * 86_400);
    let Fixture { disk, clock, store, .. } = Fixture::new(tables::definition("t", &PAIR, 1));
    drop(store);
    clock.advance(YEAR / 2);
    let oldest = |time_travel| {
        let store = Store::open(Arc::new(disk.clone()), Options { time_travel, ..tables::options(&clock) }).unwrap();
        store.maintain().unwrap();
        store.oldest_readable(&store.snapshot()).unwrap().0
    };
    assert_eq!([Some(YEAR), None, Some(YEAR / 4), Some(YEAR)].map(oldest), [0, 0, 1, 1]);
}

#[test]
fn a_load_that_settles_at_its_commit_comes_after_those_who_wrote_meanwhile() {
    let columns = [PAIR[0], PAIR[1], ("kept", SqlType::BigInt)];
    let triples = |keys: std::ops::Range<i64>, amount: i64, kept: i64| -> Vec<Row> {
        keys.map(|key| vec![key.into(), amount.into(), kept.into()]).collect()
    };
    let amount = tables::definition("t", &columns, 1).column_named("amount").unwrap().id;
    let rules = [(OnConflict::Replace, (1, 1)), (OnConflict::Skip, (2, 2)), (OnConflict::Update(vec![amount]), (1, 2))];
    // With 300 rows the load has written segments of its own.
    for (rows, (rule, contested)) in [5, 300].into_iter().flat_map(|rows| rules.clone().map(|rule| (rows, rule))) {
        let fixture = Fixture::new(tables::definition("t", &columns, 1));
        let [mut load, mut plain] =
            [&rule, &OnConflict::Refuse].map(|rule| fixture.writing(&triples(0..rows, 1, 1), rule));
        load.settle_at_commit(fixture.table, rule).unwrap();
        plain.settle_at_commit(fixture.table, OnConflict::Refuse).unwrap();
        fixture.upsert(&triples(0..2, 2, 2));
        assert_eq!(SqlError::from(fixture.store.commit(plain).unwrap_err()).state(), SqlState::UNIQUE_VIOLATION);
        fixture.store.commit(load).unwrap();
        let expected = [triples(0..2, contested.0, contested.1), triples(2..rows, 1, 1)].concat();
        assert_eq!(tables::rows(&fixture.view()).unwrap(), expected);
    }
}

#[test]
fn a_stricter_definition_and_rows_that_it_never_checked_cannot_both_commit() {
    for alter_first in [true, false] {
        let fixture = Fixture::new(tables::definition("t", &PAIR, 1));
        let write = fixture.writing(&[vec![1.into(), Value::Null]], &OnConflict::Refuse);
        let (mut alter, mut def) = (fixture.store.begin(), TableDef::clone(fixture.view().def()));
        def.column_mut(def.column_named("amount").unwrap().id).not_null = true;
        alter.alter_table(fixture.table, def).unwrap();
        let outcomes = fixture.store.commit_together(if alter_first { vec![alter, write] } else { vec![write, alter] });
        assert!(matches!(outcomes[..], [Ok(_), Err(Error::Conflict { .. })]));
    }
}

#[test]
fn of_two_tables_created_with_one_name_the_second_conflicts() {
    let fixture = Fixture::new(tables::definition("t", &PAIR, 1));
    let mut both = vec![fixture.store.begin(), fixture.store.begin()];
    for one in &mut both {
        one.create_table(tables::definition("u", &PAIR, 1)).unwrap();
    }
    assert!(matches!(fixture.store.commit_together(both)[..], [Ok(_), Err(Error::Conflict { .. })]));
}

#[test]
fn a_folder_has_one_owner_and_its_segments_are_plain_parquet() {
    let folder = tempfile::tempdir().unwrap();
    let disk = Arc::new(LocalDisk::create(folder.path()).unwrap());
    let store = Store::open(disk, Options::new(256 << 20, None)).unwrap();
    assert!(matches!(LocalDisk::open(folder.path()), Err(Error::InUse { .. })));
    let def = tables::definition("t", &PAIR, 1);
    let columns = tables::columns_of(&def, &pairs(0..20_000, 5));
    let (table, mut transaction) = (create(&store, def), store.begin());
    transaction.insert(table, &columns, 20_000, &OnConflict::Refuse).unwrap();
    store.commit(transaction).unwrap();
    store.pack(table).unwrap();
    store.close().unwrap();
    assert!(LocalDisk::open(folder.path()).is_ok());

    let file = std::fs::File::open(folder.path().join("segment-0000000000.parquet")).unwrap();
    let mut reader = ParquetRecordBatchReaderBuilder::try_new(file).unwrap().with_batch_size(20_000).build().unwrap();
    assert_eq!(reader.next().unwrap().unwrap().columns(), columns);
}

#[test]
fn transfers_keep_their_total_while_the_background_thread_rewrites_everything() {
    const ACCOUNTS: i64 = 3000;
    let mut options = Options { background_work: true, ..tables::options(&Arc::default()) };
    options.limits.segment_rows = 1500;
    let store = Store::open(Arc::new(LyingDisk::default()), options).unwrap();
    let mut def = tables::definition("t", &PAIR, 1);
    def.pack.rows = 100;
    let columns = tables::columns_of(&def, &pairs(0..ACCOUNTS, 100));
    let (table, mut load) = (create(&store, def), store.begin());
    load.insert(table, &columns, ACCOUNTS as usize, &OnConflict::Refuse).unwrap();
    store.commit(load).unwrap();

    let transfer = |random: &mut StdRng| {
        let mut transaction = store.begin();
        for change in [-7, 7] {
            let (key, view) = (Value::Int(random.random_range(0..ACCOUNTS / 30) * 30), transaction.table(table)?);
            let old = view.row(view.find(std::slice::from_ref(&key))?.unwrap())?;
            transaction.insert_row(table, &[key, (tables::int(&old[1]) + change).into()], &OnConflict::Replace)?;
        }
        store.commit(transaction)
    };
    let total = || {
        let rows = tables::rows(&store.snapshot().table(table).unwrap()).unwrap();
        (rows.len() as i64, rows.iter().map(|row| tables::int(&row[1])).sum::<i64>())
    };
    std::thread::scope(|scope| {
        for seed in 0..4 {
            scope.spawn(move || {
                let mut random = StdRng::seed_from_u64(seed);
                for round in 0..300 {
                    assert!(matches!(transfer(&mut random), Ok(_) | Err(Error::Conflict { .. })));
                    assert!(round % 60 != 0 || total() == (ACCOUNTS, ACCOUNTS * 100));
                }
            });
        }
    });
    assert_eq!((total(), store.verify().problems.len()), ((ACCOUNTS, ACCOUNTS * 100), 0));
}
