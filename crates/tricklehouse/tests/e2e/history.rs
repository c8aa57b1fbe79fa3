//! The statements that name a commit. Its number cannot be foreseen, so they are not in `.slt` files.

use rustix::process::Signal;
use tokio_postgres::Client;

use crate::rig::driver::{run, state};
use crate::rig::program::Served;

const ROWS: &str = "SELECT * FROM t ORDER BY id";
const STEPS: [(&str, &str); 4] = [
    ("CREATE TABLE t (id int PRIMARY KEY, n int)", ""),
    ("INSERT INTO t VALUES (1, 10), (2, 20)", "1 10, 2 20"),
    ("UPDATE t SET n = 11 WHERE id = 1", "1 11, 2 20"),
    ("DELETE FROM t WHERE id = 2", "1 11"),
];

/// Takes the steps, and returns the commit of each.
async fn write_history(client: &Client) -> Vec<u64> {
    let mut commits = Vec::new();
    for (write, _) in STEPS {
        run(client, write).await;
        commits.push(run(client, "SELECT current_commit()").await.parse().unwrap());
    }
    assert!(commits.is_sorted_by(|earlier, later| earlier < later), "{commits:?}");
    commits
}

async fn assert_history(client: &Client, commits: &[u64]) {
    for (commit, (_, rows)) in commits.iter().zip(STEPS) {
        run(client, &format!("SET as_of = {commit}")).await;
        assert_eq!(run(client, ROWS).await, rows, "as of {commit}");
    }
    run(client, "RESET as_of").await;
    let changes = format!("SELECT _commit, _sign, id, n FROM changes('t', {}) ORDER BY _commit, _sign", commits[1]);
    assert_eq!(run(client, &changes).await, format!("{0} -1 1 10, {0} 1 1 11, {1} -1 2 20", commits[2], commits[3]));
}

#[tokio::test]
async fn as_of_and_changes_give_the_same_past_after_a_pack_a_crash_and_a_restart() {
    let mut served = Served::start();
    let client = served.connect().await;
    let commits = write_history(&client).await;
    assert_history(&client, &commits).await;
    served.stop(Signal::KILL);
    served.start_again();
    let client = served.connect().await;
    assert_history(&client, &commits).await;
    run(&client, "PACK").await;
    assert_history(&client, &commits).await;
    served.stop(Signal::TERM);
    served.start_again();
    assert_history(&served.connect().await, &commits).await;
}

#[tokio::test]
async fn as_of_takes_the_time_of_a_commit() {
    let served = Served::start();
    let client = served.connect().await;
    let commits = write_history(&client).await;
    let at = run(&client, &format!("SELECT committed_at FROM system.commits WHERE \"commit\" = {}", commits[2])).await;
    run(&client, &format!("SET as_of = '{at}'")).await;
    assert_eq!(run(&client, ROWS).await, "1 11, 2 20");
}

#[tokio::test]
async fn the_past_has_its_own_columns_and_cannot_be_written() {
    let served = Served::start();
    let client = served.connect().await;
    let commits = write_history(&client).await;
    run(&client, "ALTER TABLE t DROP COLUMN n; CREATE TABLE later (id int)").await;
    run(&client, &format!("SET as_of = {}", commits[1])).await;
    assert_eq!(run(&client, ROWS).await, "1 10, 2 20");
    assert_eq!(state(client.simple_query("SELECT * FROM later").await), "42P01");
    assert_eq!(state(client.simple_query("DELETE FROM t").await), "25006");
    assert_eq!(run(&served.connect().await, ROWS).await, "1");
}

#[tokio::test]
async fn restore_table_is_a_new_commit_that_keeps_the_history_before_it() {
    let served = Served::start();
    let client = served.connect().await;
    let commits = write_history(&client).await;
    run(&client, "PACK").await;
    run(&client, &format!("RESTORE TABLE t TO COMMIT {}", commits[1])).await;
    assert_eq!(run(&client, ROWS).await, "1 10, 2 20");
    assert_eq!(state(client.simple_query("INSERT INTO t VALUES (2, 0)").await), "23505");
    run(&client, &format!("SET as_of = {}", commits[3])).await;
    assert_eq!(run(&client, ROWS).await, "1 11");
}

#[tokio::test]
async fn system_commits_counts_what_each_commit_wrote_and_deleted() {
    let served = Served::start();
    let client = served.connect().await;
    let commits = write_history(&client).await;
    let counts = format!(
        "SELECT transactions, rows_written, rows_deleted FROM system.commits WHERE \"commit\" > {} ORDER BY \"commit\"",
        commits[0]
    );
    assert_eq!(run(&client, &counts).await, "1 2 0, 1 1 1, 1 0 1");
}

#[tokio::test]
async fn snapshot_every_holds_one_sessions_reports_still() {
    let served = Served::start();
    let (reader, writer) = (served.connect().await, served.connect().await);
    write_history(&writer).await;
    run(&reader, "SET snapshot_every = '365 days'").await;
    assert_eq!(run(&reader, ROWS).await, "1 11");
    run(&writer, "INSERT INTO t VALUES (3, 30)").await;
    assert_eq!(run(&reader, ROWS).await, "1 11");
    assert_eq!(run(&writer, ROWS).await, "1 11, 3 30");
    run(&reader, "RESET snapshot_every").await;
    assert_eq!(run(&reader, ROWS).await, "1 11, 3 30");
}
