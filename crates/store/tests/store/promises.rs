//! Single promises that the random work does not reach, or would not name.

use std::sync::Arc;
use std::time::Duration;

use arrow::datatypes::{IntervalMonthDayNano, i256};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use tricklehouse_store::*;
use tricklehouse_types::{SqlType, Value};

use crate::fixture::{Fixture, PAIR, create, pairs};
use crate::lying_disk::LyingDisk;
use crate::tables::{self, Row};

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
fn a_single_cell_of_a_full_block_reads_as_it_was_written_in_every_type() {
    const ROWS: usize = 9000;
    let (types, mut random) = (ascending_values(), StdRng::seed_from_u64(2));
    let names: Vec<String> = (0..types.len()).map(|index| format!("c{index}")).collect();
    let others = names.iter().zip(&types).map(|(name, (sql_type, _))| (name.as_str(), *sql_type));
    let def = tables::definition(
        "t",
        &[PAIR[0], ("distinct", SqlType::Text)].into_iter().chain(others).collect::<Vec<_>>(),
        1,
    );
    let mut row = |id: usize| -> Row {
        let any = |(_, values): &(_, Vec<Value<'static>>)| values.get(random.random_range(0..=values.len())).cloned();
        let cells = types.iter().map(any).map(|cell| cell.unwrap_or(Value::Null));
        [(id as i64).into(), format!("too many for a dictionary: {id}").into()].into_iter().chain(cells).collect()
    };
    let rows: Vec<Row> = (0..ROWS).map(&mut row).collect();
    let disk = LyingDisk::default();
    let open = || Store::open(Arc::new(disk.clone()), Options::new(1 << 30, None)).unwrap();
    let (store, columns) = (open(), tables::columns_of(&def, &rows));
    let (table, mut load) = (create(&store, def), store.begin());
    load.insert(table, &columns, ROWS, &OnConflict::Refuse).unwrap();
    store.commit(load).and_then(|_| store.pack(table)).and_then(|()| store.close()).unwrap();
    // Each time with an empty cache, or it would be whole blocks that are decoded.
    for id in [0, 1, 127, 128, 129, 2047, 2048, 8191, 8192, ROWS - 1].into_iter().chain((0..ROWS).step_by(173)) {
        let view = open().snapshot().table(table).unwrap();
        assert_eq!(view.row(view.find(&rows[id][..1]).unwrap().unwrap()).unwrap(), rows[id]);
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
        [PackLimits { rows: 20, ..never }, PackLimits { bytes: 700, ..never }, PackLimits { after: minute, ..never }]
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
fn a_due_pack_takes_a_large_saved_segment_as_it_is_with_its_deletes() {
    let mut def = tables::definition("t", &PAIR, 1);
    def.pack.after = Duration::from_secs(10);
    let fixture = Fixture::new(def);
    (0..7).for_each(|tens| fixture.upsert(&pairs(10 * tens..10 * tens + 10, 0)));
    fixture.store.checkpoint().unwrap();
    assert_eq!(fixture.stages(), [Stage::Saved]);
    let saved = fixture.view().all_parts()[0].info().name;
    fixture.upsert(&pairs(68..72, 1));
    fixture.clock.advance(Duration::from_secs(10));
    fixture.settle();
    let store = tables::open(&fixture.disk.kill(), &fixture.clock).unwrap();
    let view = store.snapshot().table(fixture.table).unwrap();
    let parts: Vec<_> = view.all_parts().iter().map(Part::info).collect();
    assert_eq!((&parts[0].name, parts[0].dead_rows), (&saved, 2));
    assert!(parts.iter().all(|part| part.stage == Stage::Packed));
    assert_eq!(tables::rows(&view).unwrap(), [pairs(0..68, 0), pairs(68..72, 1)].concat());
}

#[test]
fn a_store_that_is_left_alone_saves_its_rows() {
    let fixture = Fixture::new(tables::definition("t", &PAIR, 1));
    (0..7).for_each(|tens| fixture.upsert(&pairs(10 * tens..10 * tens + 10, 0)));
    fixture.settle();
    assert!(!fixture.stages().contains(&Stage::Saved));
    for _ in 0..2 {
        fixture.clock.advance(Duration::from_secs(21));
        fixture.settle();
    }
    assert_eq!(fixture.stages(), [Stage::Saved]);
    assert_eq!(tables::rows(&fixture.view()).unwrap(), pairs(0..70, 0));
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

#[test]
fn maintenance_comes_to_rest_when_segments_are_cut_by_their_bytes() {
    let mut options = tables::options(&Arc::default());
    (options.limits.segment_rows, options.limits.segment_bytes) = (1 << 20, 16 << 10);
    let store = Store::open(Arc::new(LyingDisk::default()), options).unwrap();
    let def = tables::definition("t", &[("id", SqlType::SmallInt)], 1);
    let columns = tables::columns_of(&def, &pairs(0..3000, 0));
    let (table, mut load) = (create(&store, def), store.begin());
    load.insert(table, &columns, 3000, &OnConflict::Refuse).unwrap();
    store.commit(load).unwrap();
    assert!((0..20).any(|_| !store.maintain().unwrap()));
}

#[test]
fn a_table_that_is_always_due_for_a_pack_starves_neither_its_merges_nor_other_tables() {
    let eager = |name| {
        let mut def = tables::definition(name, &PAIR, 1);
        def.pack.rows = 1;
        def
    };
    let fixture = Fixture::new(eager("busy"));
    let (other, mut transaction) = (create(&fixture.store, eager("other")), fixture.store.begin());
    transaction.insert_row(other, &pairs(0..1, 0)[0], &OnConflict::Refuse).unwrap();
    fixture.store.commit(transaction).unwrap();
    for key in 0..100 {
        fixture.upsert(&pairs(key..key + 1, 0));
        fixture.store.maintain().unwrap();
    }
    assert!(fixture.stages().len() < 25);
    assert_eq!(fixture.store.snapshot().table(other).unwrap().count(Selection::Recent).unwrap(), 0);
}
