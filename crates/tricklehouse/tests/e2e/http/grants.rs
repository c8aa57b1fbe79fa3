//! Users and tokens: what each may do, and how soon that changes.

use serde_json::json;

use super::client::{JSON, Site};
use super::keys::is_replay;
use crate::rig::session::assert_says;

const SCHEMA: &str = "CREATE TABLE t (id int PRIMARY KEY, note text); CREATE TABLE hidden (n int);
    CREATE USER till PASSWORD 'pw'; GRANT INSERT ON t TO till; CREATE ROLE analyst; GRANT SELECT (id) ON t TO analyst";
const TILL: [&str; 2] = ["-u", "till:pw"];

fn bearer(site: &Site, verb: &str) -> String {
    let made = site.query(&format!("{verb} TOKEN k WITH (role = analyst)"), &[]).json();
    format!("Authorization: Bearer {}", made["rows"][0][0].as_str().unwrap())
}

#[test]
fn a_token_has_its_roles_grants_until_it_is_replaced_expires_or_is_dropped() {
    let site = Site::start(&[], SCHEMA);
    site.sql.run("INSERT INTO t VALUES (1, 'private')");
    let first = bearer(&site, "CREATE");
    let ask = |token: &str, sql| site.query(sql, &["-H", token]);
    assert_eq!(ask(&first, "SELECT current_user, id FROM t").json()["rows"], json!([["analyst", 1]]));
    for sql in
        ["SELECT note FROM t", "SET ROLE admin", "COPY t FROM 'a.csv'", "CREATE TOKEN more WITH (role = analyst)"]
    {
        ask(&first, sql).failed(403, "42501");
    }
    ask(&first, "ALTER ROLE analyst PASSWORD 'for ever'").failed(403, "42501");
    site.query("ALTER USER till PASSWORD 'new'", &TILL).succeeded();
    site.csv("t", &["-H", &first], "2,a\n").failed(403, "42501");

    let second = bearer(&site, "CREATE OR REPLACE");
    ask(&first, "SELECT 1").failed(401, "28P01");
    for (change, status) in [
        ("ALTER TOKEN k SET (expires = now())", 401),
        ("ALTER TOKEN k SET (expires = 'infinity')", 200),
        ("DROP TOKEN k", 401),
    ] {
        site.sql.run(change);
        assert_eq!(ask(&second, "SELECT 1").status, status, "{change}");
    }
}

#[test]
fn a_change_to_a_user_counts_from_the_next_request_of_an_open_connection() {
    let site = Site::start(&[], "CREATE USER u PASSWORD 'pw'");
    let (mut socket, body) = (site.connect(), r#"{"sql": "SELECT 1"}"#);
    // `u:pw`
    let head = format!("POST /v1/sql HTTP/1.1\r\nHost: test\r\nAuthorization: Basic dTpwdw==\r\n{JSON}");
    for (change, status) in [
        ("SELECT 1", 200),
        ("ALTER USER u PASSWORD 'other'", 401),
        ("ALTER USER u PASSWORD 'pw'", 200),
        ("ALTER USER u NOLOGIN", 401),
        ("ALTER USER u LOGIN", 200),
        ("DROP USER u", 401),
    ] {
        site.sql.run(change);
        let reply = socket.send(&format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len())).reply();
        assert_eq!(reply.status, status, "{change}");
    }
    site.sql.run("CREATE USER ü PASSWORD 'a:é'");
    site.query("SELECT 1", &["-u", "ü:a:é"]).succeeded();
}

#[test]
fn insert_is_all_that_an_upload_needs_and_all_that_it_gets() {
    let site = Site::start(&[], SCHEMA);
    site.csv("t?on_error=reject", &TILL, "1,a\nx,b\n").succeeded();
    assert_eq!(site.query("SELECT row FROM system.rejects", &TILL).json()["rows"], json!([["x,b"]]));
    site.csv("t?on_conflict=update", &TILL, "1,b\n").failed(403, "42501");
    site.csv("hidden", &TILL, "1\n").failed(403, "42501");
    site.query("SELECT * FROM t", &TILL).failed(403, "42501");
    site.sql.expect("SELECT * FROM t", "1 a");

    let headers = ["Content-Type: text/csv", "Content-Length: 4", "Expect: 100-continue"];
    // `till:pw`
    let mut slow = site.begin_as("Authorization: Basic dGlsbDpwdw==", "/v1/tables/t", &headers);
    assert_eq!(slow.reply().status, 100);
    site.sql.run("REVOKE INSERT ON t FROM till");
    slow.send("2,b\n").reply().failed(403, "42501");
}

#[test]
fn a_key_belongs_to_one_role() {
    let site = Site::start(&[], SCHEMA);
    let send = |user, row| is_replay(&site.csv("t", &["-u", user, "-H", "Idempotency-Key: k"], row));
    assert!(!send("admin:open-sesame", "1,a\n"));
    assert!(!send("till:pw", "2,a\n"));
    site.sql.script("ALTER USER till RENAME TO old; CREATE USER till PASSWORD 'pw'; GRANT INSERT ON t TO till");
    assert!(send("old:pw", "2,a\n"));
    assert!(!send("till:pw", "3,a\n"));
    site.sql.expect("SELECT id FROM t ORDER BY id", "1, 2, 3");
}

#[test]
fn metrics_name_only_the_tables_that_the_user_can_see() {
    let site = Site::start(&[], SCHEMA);
    let metrics = site.get("/metrics", &TILL).succeeded();
    assert_says(&metrics, &[r#"table="t""#, "tricklehouse_commits_total"]);
    assert!(!metrics.contains("hidden"), "{metrics}");
}
