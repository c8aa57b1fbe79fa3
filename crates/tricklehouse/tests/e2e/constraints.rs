//! What constraints, identity columns and temporary tables promise across sessions, packs and restarts.

use std::collections::BTreeMap;

use futures::future::join_all;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rustix::process::Signal;

use crate::rig::driver::{run, state};
use crate::rig::program::Served;
use crate::rig::session::Session;

#[tokio::test]
async fn of_two_writers_of_one_unique_value_the_second_to_commit_fails() {
    let served = Served::start();
    let (first, second) = (served.connect().await, served.connect().await);
    run(&first, "CREATE TABLE t (id int PRIMARY KEY, code int UNIQUE)").await;
    for (code, between) in [(1, "SELECT 1"), (2, "PACK t")] {
        run(&second, &format!("BEGIN; INSERT INTO t VALUES (-{code}, {code})")).await;
        run(&first, &format!("INSERT INTO t VALUES ({code}, {code})")).await;
        run(&first, between).await;
        assert_eq!(state(second.batch_execute("COMMIT").await), "40001");
    }
    assert_eq!(run(&second, "SELECT * FROM t ORDER BY id").await, "1 1, 2 2");
}

#[tokio::test]
async fn a_new_constraint_and_a_row_that_breaks_it_never_both_commit() {
    let served = Served::start();
    let (first, second) = (served.connect().await, served.connect().await);
    for rule in ["UNIQUE (n)", "CHECK (id < 2)"] {
        let (alter, insert) = (format!("ALTER TABLE t ADD {rule}"), "INSERT INTO t VALUES (2, 1)".to_owned());
        for (winner, loser) in [(&alter, &insert), (&insert, &alter)] {
            run(&first, "DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, n int)").await;
            run(&first, "INSERT INTO t VALUES (1, 1)").await;
            run(&second, &format!("BEGIN; {loser}")).await;
            run(&first, winner).await;
            assert_eq!(state(second.batch_execute("COMMIT").await), "40001", "{loser} after {winner}");
        }
    }
}

#[tokio::test]
async fn racing_clients_store_each_unique_value_once() {
    let served = Served::start();
    let clients = join_all((0..8).map(|_| served.connect())).await;
    run(&clients[0], "CREATE TABLE t (id serial PRIMARY KEY, code int UNIQUE) WITH (pack_rows = 10)").await;
    join_all(clients.iter().map(async |client| {
        for code in 0..40 {
            run(client, &format!("INSERT INTO t (code) VALUES ({code}) ON CONFLICT (code) DO NOTHING")).await;
        }
    }))
    .await;
    assert_eq!(run(&clients[0], "SELECT count(*), count(DISTINCT code) FROM t").await, "40 40");
}

#[test]
fn indexes_agree_with_a_plain_model_through_packs_and_restarts() {
    let mut served = Served::start();
    let mut session = Session::open(&served.url());
    session.script(
        "CREATE TABLE t (id int PRIMARY KEY, code text UNIQUE, team int) WITH (pack_rows = 40);
         CREATE INDEX ON t (team)",
    );
    let (mut random, mut model) = (StdRng::seed_from_u64(5), BTreeMap::<i32, (i32, i32)>::new());
    for step in 1..=600 {
        let (id, code, team) = (random.random_range(0..150), random.random_range(0..200), random.random_range(0..20));
        let upsert = format!(
            "INSERT INTO t VALUES ({id}, 'c{code}', {team})
             ON CONFLICT (id) DO UPDATE SET code = excluded.code, team = excluded.team"
        );
        if step % 5 == 0 {
            session.script(&format!("DELETE FROM t WHERE code = 'c{code}'"));
            model.retain(|_, row| row.0 != code);
        } else if model.iter().any(|(other, row)| *other != id && row.0 == code) {
            session.fails(&upsert, "23505");
        } else {
            session.script(&upsert);
            model.insert(id, (code, team));
        }
        let members = model.iter().filter(|(_, row)| row.1 == team);
        let sum: i32 = members.map(|(id, _)| id + 1).sum();
        session.expect(&format!("SELECT coalesce(sum(id + 1), 0) FROM t WHERE team = {team}"), &sum.to_string());
        if step % 200 == 0 {
            served.stop(if step == 400 { Signal::TERM } else { Signal::KILL });
            served.start_again();
            session = Session::open(&served.url());
        }
    }
}

#[test]
fn no_identity_comes_twice_after_a_restart() {
    let mut served = Served::start();
    Session::open(&served.url()).script("CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY)");
    for (next, signal) in [("1", Signal::KILL), ("2", Signal::TERM), ("3", Signal::KILL), ("4", Signal::KILL)] {
        let session = Session::open(&served.url());
        session.expect("INSERT INTO t DEFAULT VALUES RETURNING id", next);
        session.script("DELETE FROM t");
        served.stop(signal);
        served.start_again();
    }
}

#[test]
fn a_temporary_table_is_its_sessions_alone_and_ends_with_it() {
    let mut served = Served::start();
    let (first, second) = (Session::open(&served.url()), Session::open(&served.url()));
    first.script("CREATE TEMP TABLE t AS SELECT 1 AS n");
    second.fails("SELECT * FROM t", "42P01");
    second.script("CREATE TEMP TABLE t AS SELECT 2 AS n");
    first.expect("SELECT * FROM t", "1");
    let theirs = first.run("SELECT min(\"schema\") FROM system.tables WHERE name = 't'");
    second.fails(&format!("SELECT * FROM {theirs}.t"), "42P01");
    drop(first);
    second.until("SELECT count(*) FROM system.tables WHERE name = 't'", "1");
    served.stop(Signal::KILL);
    served.start_again();
    Session::open(&served.url()).expect("SELECT count(*) FROM system.tables WHERE name = 't'", "0");
}
