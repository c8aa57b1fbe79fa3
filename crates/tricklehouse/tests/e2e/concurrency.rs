//! Snapshot isolation, as several clients at once see it.

use futures::future::join_all;
use rand::random_range;
use tokio_postgres::Client;
use tokio_util::sync::CancellationToken;

use crate::rig::driver::{run, state};
use crate::rig::program::Served;

async fn clients<const N: usize>(served: &Served) -> [Client; N] {
    join_all((0..N).map(|_| served.connect())).await.try_into().unwrap()
}

#[tokio::test]
async fn of_two_writers_of_one_key_the_second_to_commit_gets_40001() {
    let served = Served::start();
    let [first, second] = clients(&served).await;
    run(&first, "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0)").await;
    let rivals = [
        ("UPDATE t SET n = 1 WHERE id = 1", "UPDATE t SET n = 2 WHERE id = 1"),
        ("DELETE FROM t WHERE id = 2", "UPDATE t SET n = 2 WHERE id = 2"),
        ("INSERT INTO t VALUES (3, 1)", "INSERT INTO t VALUES (3, 2)"),
    ];
    for (winner, loser) in rivals {
        run(&second, &format!("BEGIN; INSERT INTO t VALUES (99, 2); {loser}")).await;
        run(&first, &format!("BEGIN; {winner}; COMMIT")).await;
        assert_eq!(state(second.batch_execute("COMMIT").await), "40001", "{loser}");
    }
    assert_eq!(run(&second, "SELECT * FROM t ORDER BY id").await, "1 1, 3 1");
}

#[tokio::test]
async fn renames_of_different_tables_under_one_view_both_commit() {
    let served = Served::start();
    let [first, second] = clients(&served).await;
    let swap = |table| format!("ALTER TABLE {table} RENAME TO old_{table}; CREATE TABLE {table} AS SELECT 0 AS n");
    let set_up = "DROP SCHEMA IF EXISTS s CASCADE; CREATE SCHEMA s; CREATE TABLE a AS SELECT 1 AS n; \
                  CREATE TABLE b AS SELECT 2 AS n; CREATE VIEW v AS SELECT a.n AS x, b.n AS y FROM a, b";
    run(&first, "SET search_path = s").await;
    run(&second, "SET search_path = s").await;
    let (rename_view, replace_view) =
        ("ALTER VIEW v RENAME TO w", "CREATE OR REPLACE VIEW v AS SELECT n x, n y FROM b");
    // What commits first, what commits second, a query, and its answer if both do.
    for (winner, rival, query, expected) in [
        (&*swap("a"), &*swap("b"), "SELECT * FROM v, a, b", Some("1 2 0 0")),
        (rename_view, &swap("b"), "SELECT * FROM w, b", Some("1 2 0")),
        (&swap("a"), rename_view, "SELECT * FROM w, a", Some("1 2 0")),
        ("DROP TABLE a CASCADE", &swap("b"), "SELECT to_regclass('v'), * FROM b", Some("NULL 0")),
        ("ALTER TABLE b RENAME TO c", &swap("b"), "", None),
        (replace_view, &swap("b"), "", None),
        ("DROP VIEW v", rename_view, "", None),
        ("COMMENT ON VIEW v IS 'mine'", rename_view, "", None),
    ] {
        run(&first, set_up).await;
        run(&second, &format!("BEGIN; {rival}")).await;
        run(&first, winner).await;
        match (second.batch_execute("COMMIT").await, expected) {
            (Ok(()), Some(expected)) => assert_eq!(run(&first, query).await, expected, "{winner}"),
            (refused, _) => assert_eq!((&*state(refused), expected), ("40001", None), "{winner}"),
        }
    }
}

#[tokio::test]
async fn writers_of_different_keys_both_commit_even_across_a_pack() {
    let served = Served::start();
    let [first, second] = clients(&served).await;
    run(&first, "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0)").await;
    run(&second, "BEGIN; UPDATE t SET n = 2 WHERE id = 2").await;
    run(&first, "UPDATE t SET n = 1 WHERE id = 1").await;
    run(&first, "PACK t").await;
    run(&second, "COMMIT").await;
    assert_eq!(run(&first, "SELECT * FROM t ORDER BY id").await, "1 1, 2 2");
}

#[tokio::test]
async fn a_lone_update_of_a_busy_row_never_fails_and_is_never_lost() {
    let served = Served::start();
    let clients: [_; 8] = clients(&served).await;
    run(&clients[0], "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0)").await;
    join_all(clients.iter().map(async |client| {
        let prepared = client.prepare("UPDATE t SET n = n + 1 WHERE id = $1").await.unwrap();
        for _ in 0..20 {
            run(client, "UPDATE t SET n = n + 1").await;
            assert_eq!(client.execute(&prepared, &[&1]).await.unwrap(), 1);
        }
    }))
    .await;
    assert_eq!(run(&clients[0], "SELECT n FROM t").await, "320");
}

#[tokio::test]
async fn additive_inserts_of_one_key_never_conflict() {
    let served = Served::start();
    let clients: [_; 8] = clients(&served).await;
    run(&clients[0], "CREATE TABLE t (id int PRIMARY KEY, amount numeric(12,2)) WITH (additive = amount)").await;
    for _ in 0..15 {
        // All are open before any commits.
        join_all(clients.iter().map(|client| run(client, "BEGIN; INSERT INTO t VALUES (1, 0.25), (2, 1)"))).await;
        join_all(clients.iter().map(|client| run(client, "COMMIT"))).await;
    }
    assert_eq!(run(&clients[0], "SELECT * FROM t ORDER BY id").await, "1 30.00, 2 120.00");
}

#[tokio::test]
async fn readers_always_see_the_same_total_while_money_moves_and_tables_pack() {
    let served = Served::start();
    let [packer, reader, tellers @ ..] = clients::<6>(&served).await;
    for table in ["checking", "savings"] {
        run(&packer, &format!("CREATE TABLE {table} (id int PRIMARY KEY, balance bigint) WITH (pack_rows = 50)")).await;
        run(&packer, &format!("INSERT INTO {table} SELECT n, 1000 FROM generate_series(1, 10) s(n)")).await;
    }
    let done = CancellationToken::new();
    let transfers = async {
        let moved = join_all(tellers.iter().map(|teller| transfer(teller, 40))).await;
        done.cancel();
        moved.iter().sum::<i64>()
    };
    let reads = async {
        let total = "SELECT count(*), sum(balance) FROM (SELECT * FROM checking UNION ALL SELECT * FROM savings) a";
        while !done.is_cancelled() {
            assert_eq!(run(&reader, total).await, "20 20000");
        }
    };
    let packs = async {
        while !done.is_cancelled() {
            run(&packer, "PACK").await;
        }
    };
    let (moved, (), ()) = tokio::join!(transfers, reads, packs);
    assert_eq!(run(&reader, "SELECT sum(balance) FROM savings").await, (10_000 + moved).to_string());
}

/// Returns how much its committed transfers moved.
async fn transfer(teller: &Client, transfers: usize) -> i64 {
    let (mut moved, mut committed) = (0, 0);
    while committed < transfers {
        let (from, to, amount) = (random_range(1..=10), random_range(1..=10), random_range(1..100));
        run(teller, &format!("BEGIN; UPDATE checking SET balance = balance - {amount} WHERE id = {from}")).await;
        run(teller, &format!("UPDATE savings SET balance = balance + {amount} WHERE id = {to}")).await;
        match teller.batch_execute("COMMIT").await {
            Ok(()) => (moved, committed) = (moved + amount, committed + 1),
            conflict => assert_eq!(state(conflict), "40001"),
        }
    }
    moved
}

#[tokio::test]
async fn a_readers_snapshot_holds_across_writes_packs_and_a_drop() {
    let served = Served::start();
    let [reader, writer] = clients(&served).await;
    run(&writer, "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1), (2, 2)").await;
    run(&writer, "PACK").await;
    run(&writer, "INSERT INTO t VALUES (3, 3)").await;
    assert_eq!(run(&reader, "BEGIN; SELECT count(*) FROM t").await, "3");
    let writes = [
        "UPDATE t SET n = 0",
        "DELETE FROM t WHERE id = 2",
        "PACK",
        "ALTER TABLE t DROP n",
        "TRUNCATE t",
        "DROP TABLE t",
    ];
    for write in writes {
        run(&writer, write).await;
        assert_eq!(run(&reader, "SELECT * FROM t ORDER BY id").await, "1 1, 2 2, 3 3", "after {write}");
    }
    run(&reader, "COMMIT").await;
    assert_eq!(state(reader.simple_query("SELECT * FROM t").await), "42P01");
}

#[tokio::test]
async fn nobody_else_sees_a_transactions_rows_or_tables_before_it_commits() {
    let served = Served::start();
    let [writer, reader] = clients(&served).await;
    run(&writer, "CREATE TABLE old (id int)").await;
    run(&writer, "BEGIN; INSERT INTO old VALUES (1); CREATE TABLE new AS SELECT * FROM old").await;
    assert_eq!(run(&reader, "SELECT count(*) FROM old").await, "0");
    assert_eq!(state(reader.simple_query("SELECT * FROM new").await), "42P01");
    run(&writer, "COMMIT").await;
    assert_eq!(run(&reader, "SELECT * FROM old UNION ALL SELECT * FROM new").await, "1, 1");
}
