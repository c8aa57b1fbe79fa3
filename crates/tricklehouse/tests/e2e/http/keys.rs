//! `Idempotency-Key`.

use super::client::{CSV, Reply, Site};
use super::upload::{GZIP, exported};

const TABLES: &str = "CREATE TABLE t (n int); CREATE TABLE keyed (n int PRIMARY KEY)";
const KEY: [&str; 2] = ["-H", "Idempotency-Key: first"];

pub fn is_replay(reply: &Reply) -> bool {
    reply.succeeded();
    reply.head.contains("idempotent-replayed: true")
}

#[test]
fn a_retry_gets_the_first_answer_even_after_a_kill() {
    let mut site = Site::start(&[], TABLES);
    let first = site.csv("t?on_error=reject", &KEY, "1\nx\n");
    assert!(!is_replay(&first));
    site.crash_and_start(&[]);
    let packed = exported(&site, "(VALUES ('1'), ('x'))", "a.csv.gz");
    for again in [
        site.csv("t?on_error=reject", &KEY, "1\nx\n"),
        site.csv("public.T?on_error=reject", &[KEY, GZIP].concat(), packed),
    ] {
        assert!(is_replay(&again));
        assert_eq!(again.text(), first.text());
    }
    site.sql.expect("SELECT (SELECT count(*) FROM t), count(*) FROM system.rejects", "1 1");
    site.sql.fails("SELECT * FROM system.upload_keys", "42P01");
}

#[test]
fn a_key_is_spent_only_by_a_commit_and_then_fits_no_other_request() {
    let site = Site::start(&[], TABLES);
    site.csv("t", &KEY, "x\n").failed(400, "22P02");
    assert!(!is_replay(&site.csv("t", &KEY, "1\n")));
    for (table, body) in [("t", "2\n"), ("keyed", "1\n"), ("t?null=1", "1\n")] {
        site.csv(table, &KEY, body).failed(409, "23505");
    }
    site.csv("t", &["-H", &format!("Idempotency-Key: {}", "k".repeat(256))], "1\n").failed(400, "22023");
    site.sql.expect("SELECT (SELECT count(*) FROM t), count(*) FROM keyed", "1 0");
}

#[test]
fn duplicates_that_arrive_together_load_once() {
    let site = Site::start(&[], TABLES);
    for (round, table) in ["t", "keyed", "t", "keyed"].into_iter().enumerate() {
        let rows: String = (0..2000).map(|n| format!("{}\n", round * 2000 + n)).collect();
        let headers = [CSV, &format!("Content-Length: {}", rows.len()), &format!("Idempotency-Key: {round}")];
        let mut sockets: Vec<_> = (0..6).map(|_| site.begin(&format!("/v1/tables/{table}"), &headers)).collect();
        site.until_running(sockets.len());
        sockets.iter_mut().for_each(|socket| _ = socket.send(&rows));
        let replies: Vec<_> = sockets.iter_mut().map(|socket| socket.reply()).collect();
        assert_eq!(replies.iter().filter(|reply| !is_replay(reply)).count(), 1);
        assert!(replies.iter().all(|reply| reply.json()["row_count"] == 2000));
    }
    site.sql.expect("SELECT (SELECT count(*) FROM t), count(*) FROM keyed", "4000 4000");
}

#[test]
fn a_key_expires_and_is_then_removed() {
    let brief = ["--idempotency-window", "1 microsecond"];
    let mut site = Site::start(&brief, TABLES);
    assert!(!is_replay(&site.csv("t", &KEY, "1\n")));
    assert!(!is_replay(&site.csv("t", &KEY, "1\n")));
    let last = site.sql.run("SELECT current_commit()");
    site.crash_and_start(&brief);
    site.sql.until(&format!("SELECT current_commit() > {last}"), "t");
    site.crash_and_start(&[]);
    assert!(!is_replay(&site.csv("t", &KEY, "1\n")));
    site.sql.expect("SELECT count(*) FROM t", "3");
}
