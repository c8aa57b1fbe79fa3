//! The warehouse as a library, with no server in between.

use std::time::Duration;

use arrow::util::display::array_value_to_string;
use futures::FutureExt;
use tempfile::TempDir;
use tricklehouse_warehouse::{Options, Outcome, Session, SqlState, Statement, Then, Value, Warehouse};

fn open(folder: &TempDir, time_travel: Option<Duration>) -> (Warehouse, Session) {
    let warehouse = Warehouse::open(folder.path(), Options { memory_bytes: 128 << 20, time_travel }).unwrap();
    let session = warehouse.session("admin");
    (warehouse, session)
}

/// Each row, with its cells joined by blanks.
async fn rows(session: &mut Session, sql: &str, parameters: &[Value<'_>]) -> Vec<String> {
    let batches = session.query(sql, parameters).await.unwrap();
    let line = |batch: &arrow::array::RecordBatch, row| {
        batch.columns().iter().map(|column| array_value_to_string(column, row).unwrap()).collect::<Vec<_>>().join(" ")
    };
    batches.iter().flat_map(|batch| (0..batch.num_rows()).map(move |row| line(batch, row))).collect()
}

async fn state(session: &mut Session, sql: &str) -> SqlState {
    session.query(sql, &[]).await.unwrap_err().state()
}

#[tokio::test]
async fn parameters_take_the_types_that_the_statement_needs_and_rows_outlive_the_handle() {
    let folder = TempDir::new().unwrap();
    let (warehouse, mut session) = open(&folder, None);
    rows(&mut session, "CREATE TABLE t (id int PRIMARY KEY, day date, amount numeric(6,2), note text)", &[]).await;
    let values = [Value::from(1), "2027-01-02".into(), "1.005".into(), "'; DROP TABLE t".into()];
    rows(&mut session, "INSERT INTO t VALUES ($1, $2, $3, $4)", &values).await;
    let refused = session.query("INSERT INTO t (id) VALUES ($1)", &[Value::from(1 << 40)]).await.unwrap_err();
    assert_eq!(refused.state(), SqlState::NUMERIC_VALUE_OUT_OF_RANGE);
    assert_eq!(Warehouse::verify(folder.path()).unwrap_err().state(), SqlState::OBJECT_IN_USE);

    warehouse.close().unwrap();
    assert_eq!(state(&mut session, "DELETE FROM t").await, SqlState::ADMIN_SHUTDOWN);
    let (_warehouse, mut session) = open(&folder, None);
    let found = rows(&mut session, "SELECT * FROM t WHERE day = $1", &["2027-01-02".into()]).await;
    assert_eq!(found, ["1 2027-01-02 1.01 '; DROP TABLE t"]);
}

#[tokio::test]
async fn a_prepared_write_follows_its_tables_name_and_definition() {
    let folder = TempDir::new().unwrap();
    let (_warehouse, mut session) = open(&folder, None);
    rows(&mut session, "CREATE TABLE t (id int PRIMARY KEY)", &[]).await;
    let statement = Statement::parse("INSERT INTO t (id) VALUES ($1)").unwrap().remove(0);
    let insert = session.prepare(statement, &[]).await.unwrap();
    let changes = ["ALTER TABLE t ADD n int DEFAULT 7", "ALTER TABLE t ALTER n SET DEFAULT 8"];
    for (id, change) in (1..).zip(changes.into_iter().chain(["ALTER TABLE t RENAME TO old; CREATE TABLE t (id text)"]))
    {
        session.run(&insert, &[Value::from(id)], Then::Commit).await.unwrap();
        rows(&mut session, change, &[]).await;
    }
    session.run(&insert, &[Value::from(4)], Then::Commit).await.unwrap();
    assert_eq!(rows(&mut session, "SELECT * FROM old ORDER BY id", &[]).await, ["1 7", "2 7", "3 8"]);
    assert_eq!(rows(&mut session, "SELECT * FROM t", &[]).await, ["4"]);
}

#[tokio::test]
async fn a_statement_that_is_dropped_half_way_can_never_be_committed() {
    let folder = TempDir::new().unwrap();
    let (_warehouse, mut session) = open(&folder, None);
    rows(&mut session, "CREATE TABLE t (n bigint)", &[]).await;
    rows(&mut session, "BEGIN; INSERT INTO t VALUES (0)", &[]).await;
    let endless = session.query("INSERT INTO t SELECT n FROM generate_series(1, 1000000000000) n", &[]);
    assert!(endless.now_or_never().is_none());
    assert_eq!(state(&mut session, "SELECT 1").await, SqlState::IN_FAILED_SQL_TRANSACTION);
    assert_eq!(rows(&mut session, "COMMIT; SELECT count(*) FROM t", &[]).await, ["0"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_transaction_larger_than_its_share_of_memory_reads_changes_and_rolls_back_its_own_rows() {
    let folder = TempDir::new().unwrap();
    let (_warehouse, mut session) = open(&folder, None);
    let load = "BEGIN; CREATE TABLE t (id bigint PRIMARY KEY, n int, note text);
        INSERT INTO t SELECT i, 1, repeat('x', 100) || i FROM generate_series(1, 80000) i;
        SAVEPOINT loaded; DELETE FROM t WHERE id % 2 = 0; ROLLBACK TO loaded;
        UPDATE t SET n = n + 1 WHERE id % 4 = 0;
        SELECT count(*) > 1 FROM system.parts WHERE stage = 'packed'";
    assert_eq!(rows(&mut session, load, &[]).await, ["true"]);
    assert_eq!(rows(&mut session, "COMMIT; SELECT count(*), sum(n) FROM t", &[]).await, ["80000 100000"]);
    assert_eq!(rows(&mut session, "SELECT count(*), sum(_sign) FROM changes('t', 0)", &[]).await, ["80000 80000"]);
    assert_eq!(state(&mut session, "INSERT INTO t VALUES (77777)").await, SqlState::UNIQUE_VIOLATION);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lone_copy_comes_after_whoever_wrote_its_keys_while_it_ran() {
    let folder = TempDir::new().unwrap();
    let (warehouse, mut session) = open(&folder, None);
    rows(&mut session, "CREATE TABLE t (id int PRIMARY KEY, n int, kept text); INSERT INTO t VALUES (1, 0, 'a')", &[])
        .await;
    let copy = Statement::parse("COPY t (id, n) FROM STDIN WITH (FORMAT csv, ON_CONFLICT update)").unwrap().remove(0);
    let Ok(Outcome::CopyIn(mut copy)) = session.run_statement(copy, Then::Commit).await else { panic!("no COPY") };
    copy.send("1,10\n2,20\n3,30\n3,31\n".into()).await.unwrap();
    rows(&mut warehouse.session("admin"), "UPDATE t SET kept = 'b'; INSERT INTO t VALUES (2, 0, 'c')", &[]).await;
    assert_eq!(session.finish_copy(copy).await.unwrap().to_string(), "COPY 4");
    assert_eq!(rows(&mut session, "SELECT * FROM t ORDER BY id", &[]).await, ["1 10 b", "2 20 c", "3 31 "]);
}

#[tokio::test]
async fn a_point_before_the_window_is_refused_also_by_a_process_that_was_not_told_the_window() {
    let folder = TempDir::new().unwrap();
    for window in [Some(Duration::ZERO), None] {
        let (_warehouse, mut session) = open(&folder, window);
        rows(&mut session, "CREATE TABLE IF NOT EXISTS t (n int)", &[]).await;
        rows(&mut session, "INSERT INTO t VALUES (1)", &[]).await;
        for past in ["SET as_of = 1", "SELECT * FROM changes('t', 1)", "RESTORE TABLE t TO COMMIT 1"] {
            assert_eq!(state(&mut session, past).await, SqlState::SNAPSHOT_TOO_OLD, "{past}");
        }
    }
}

#[tokio::test]
async fn a_window_that_would_outgrow_the_budget_is_refused_and_a_smaller_one_runs() {
    let folder = TempDir::new().unwrap();
    let (_warehouse, mut session) = open(&folder, None);
    let window = |rows| {
        format!("SELECT max(n + all_n) FROM (SELECT n, count(*) OVER () AS all_n FROM generate_series(1, {rows}) n) w")
    };
    assert_eq!(state(&mut session, &window(1_000_000_000)).await, SqlState::OUT_OF_MEMORY);
    assert_eq!(rows(&mut session, &window(100_000), &[]).await, ["200000"]);
}

#[tokio::test]
async fn replacing_a_table_conflicts_with_a_write_that_it_would_lose() {
    let folder = TempDir::new().unwrap();
    let (warehouse, mut session) = open(&folder, None);
    rows(&mut session, "CREATE TABLE t (n int)", &[]).await;
    rows(&mut session, "BEGIN; CREATE OR REPLACE TABLE t AS SELECT * FROM t", &[]).await;
    rows(&mut warehouse.session("admin"), "INSERT INTO t VALUES (1)", &[]).await;
    assert_eq!(state(&mut session, "COMMIT").await, SqlState::SERIALIZATION_FAILURE);
    assert_eq!(rows(&mut session, "SELECT * FROM t", &[]).await, ["1"]);
}

#[tokio::test]
async fn after_a_swap_changes_refuses_to_go_back_and_restore_brings_back_what_had_the_name() {
    let folder = TempDir::new().unwrap();
    let (_warehouse, mut session) = open(&folder, None);
    rows(&mut session, "CREATE TABLE t AS SELECT 1 AS n; CREATE TABLE staging AS SELECT 2 AS n", &[]).await;
    rows(&mut session, "DROP TABLE t; ALTER TABLE staging RENAME TO t", &[]).await;
    assert_eq!(state(&mut session, "SELECT * FROM changes('t', 1)").await, SqlState::SNAPSHOT_TOO_OLD);
    assert_eq!(rows(&mut session, "RESTORE TABLE t TO COMMIT 1; SELECT * FROM t", &[]).await, ["1"]);
}

#[tokio::test]
async fn a_prepared_insert_follows_the_columns_of_the_table_that_it_reads() {
    let folder = TempDir::new().unwrap();
    let (_warehouse, mut session) = open(&folder, None);
    rows(&mut session, "CREATE TABLE t (x int, y int DEFAULT 0); CREATE TABLE source AS SELECT 1 AS x", &[]).await;
    let insert = session.prepare(Statement::parse("INSERT INTO t SELECT * FROM source").unwrap().remove(0), &[]).await;
    for change in ["ALTER TABLE source ADD y int DEFAULT 7", "ALTER TABLE source DROP y", "SELECT 1"] {
        session.run(insert.as_ref().unwrap(), &[], Then::Commit).await.unwrap();
        rows(&mut session, change, &[]).await;
    }
    assert_eq!(rows(&mut session, "SELECT y FROM t ORDER BY y", &[]).await, ["0", "0", "7"]);
}

#[tokio::test]
async fn a_nan_that_arrives_with_its_sign_set_is_still_the_greatest_value() {
    let folder = TempDir::new().unwrap();
    let (_warehouse, mut session) = open(&folder, None);
    rows(&mut session, "CREATE TABLE t (d float8, r real)", &[]).await;
    rows(&mut session, "INSERT INTO t VALUES ($1, $1), (1, 1)", &[Value::Float(-f64::NAN)]).await;
    assert_eq!(rows(&mut session, "SELECT count(*) FROM t WHERE d > 0 AND r > 0", &[]).await, ["2"]);
}
