//! `POST /v1/tables/{name}`.

use std::net::Shutdown;

use serde_json::json;

use super::client::{CSV, Site};
use crate::rig::folder::files_holding;
use crate::rig::session::assert_says;

pub const SALES: &str = "CREATE TABLE sales (id bigint PRIMARY KEY, item text DEFAULT 'none', amount numeric(22,2))";
pub const GZIP: [&str; 2] = ["-H", "Content-Encoding: gzip"];
const ALL: &str = "SELECT * FROM sales ORDER BY id";

/// The bytes that `COPY source TO` writes in a file of this name.
pub fn exported(site: &Site, source: &str, name: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    site.sql.run(&format!("COPY {source} TO '{}'", path.display()));
    std::fs::read(path).unwrap()
}

#[test]
fn every_format_loads_the_same_rows() {
    let site = Site::start(&[], SALES);
    site.sql.run("INSERT INTO sales VALUES (1, 'a,é', 12345678901234567890.10), (9007199254740993, NULL, -0.05)");
    let (rows, file) = (site.sql.run(ALL), |name| exported(&site, "sales", name));
    let arrow = site.query(ALL, &["-H", "Accept: application/vnd.apache.arrow.stream"]).body;
    for (content_type, encoding, body) in [
        ("text/csv; charset=UTF-8", "identity", file("a.csv")),
        ("Text/CSV", "gzip", file("a.csv.gz")),
        ("text/tab-separated-values", "identity", file("a.tsv")),
        ("application/x-ndjson", "gzip", file("a.jsonl.gz")),
        ("application/vnd.apache.parquet", "identity", file("a.parquet")),
        ("application/vnd.apache.arrow.stream", "identity", arrow),
        ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "identity", file("a.xlsx")),
    ] {
        site.sql.run("TRUNCATE sales");
        let headers = ["-H", &format!("Content-Type: {content_type}"), "-H", &format!("Content-Encoding: {encoding}")];
        let receipt = json!({"table": "public.sales", "row_count": 2, "rejected": 0, "warning": null});
        assert_eq!(site.post("/v1/tables/sales", &headers, body).json(), receipt, "{content_type}");
        site.sql.expect(ALL, &rows);
    }
}

#[test]
fn a_file_is_read_as_people_save_it_and_takes_the_options_of_copy() {
    let site = Site::start(&[], SALES);
    site.csv("sales", &[], "\u{feff}March\r\n\r\nAmount;Item;ID\r\n1.234,50;tea;1\r\n").succeeded();
    site.post("/v1/tables/sales", &["-H", "Content-Type: text/csv; charset=latin1"], b"2,caf\xe9,2\n").succeeded();
    site.csv("sales?columns=id,amount&on_conflict=update&null=NA&header", &[], "a,b\n2,NA\n3,7\n").succeeded();
    site.sql.expect(ALL, "1 tea 1234.50, 2 café NULL, 3 none 7.00");

    let error = site.csv("sales", &[], "4,a,1\n5,b,x\n").failed(400, "22P02");
    assert_eq!(error["context"], "COPY sales, line 2, column amount: \"x\"\nin file \"upload\"");
    site.csv("sales", &[], "4,a,1\n1,b,1\n").failed(409, "23505");
    assert_says(
        &site.csv("sales?on_conflit=update", &[], "4,a,1\n").failed(400, "42601").to_string(),
        &["on_conflict"],
    );
    site.sql.expect("SELECT count(*) FROM sales", "3");

    let receipt = site.csv("sales?on_error=reject", &[], "4,a,1\n5,b,x\n").json();
    assert_eq!((&receipt["row_count"], &receipt["rejected"]), (&json!(1), &json!(1)));
    site.sql.expect("SELECT source, key, row FROM system.rejects", "upload line 2 5,b,x");
}

#[test]
fn the_name_is_a_name_and_never_sql() {
    let site = Site::start(
        &[],
        r#"CREATE TABLE t (n int); CREATE SCHEMA s; CREATE TABLE s."A.b/""c" (n int); CREATE TABLE "order" (n int)"#,
    );
    for (name, table) in [("T", "public.t"), ("order", "public.order"), ("s.%22A.b%2F%22%22c%22", "s.A.b/\"c")] {
        assert_eq!(site.csv(name, &[], "1\n").json()["table"], table);
    }
    for name in ["t--x", "t;", "t%20FROM%20STDIN;DROP%20TABLE%20t", "t(n)", "%22T%22", "s.t"] {
        site.csv(name, &[], "1\n").failed(404, "42P01");
    }
    for name in ["t%22", "t.", "t%00"] {
        site.csv(name, &[], "1\n").failed(400, "42601");
    }
    site.csv("system.upload_keys", &[], "1\n").failed(403, "42501");
    site.sql.expect("SELECT count(*) FROM t", "1");
}

#[test]
fn a_body_that_is_cut_off_loads_nothing_and_leaves_nothing() {
    let site = Site::start(&[], SALES);
    let rows: String = (0..30_000).map(|id| format!("{id},never-loaded,1\n")).collect();
    for (framing, opening) in [
        (format!("Content-Length: {}", rows.len() + 1), String::new()),
        ("Transfer-Encoding: chunked".into(), format!("{:x}\r\n", rows.len() - 2)),
    ] {
        let mut socket = site.begin("/v1/tables/sales", &[CSV, &framing]);
        let sent = if opening.is_empty() { rows.clone() } else { format!("{opening}{}\r\n", &rows[..rows.len() - 2]) };
        socket.send(&sent).0.get_ref().shutdown(Shutdown::Write).unwrap();
        socket.reply().failed(400, "08P01");
    }
    let packed = exported(&site, "(SELECT n, 'a', 1 FROM generate_series(1, 1000) s(n))", "a.csv.gz");
    for length in [0, packed.len() / 2, packed.len() - 1] {
        site.csv("sales", &GZIP, &packed[..length]).failed(400, "22P04");
    }
    site.until_running(0);
    site.sql.expect("SELECT count(*) FROM sales", "0");
    assert_eq!(files_holding(site.served.data(), "never-loaded").len(), 0);
}

#[test]
fn what_can_be_refused_without_the_body_is() {
    let site = Site::start(&[], SALES);
    let ask = |path| site.begin(path, &[CSV, "Content-Length: 6", "Expect: 100-continue"]);
    ask("/v1/tables/absent").reply().failed(404, "42P01");
    ask("/v1/tables/sales?columns=absent").reply().failed(400, "42703");
    let mut welcome = ask("/v1/tables/sales");
    assert_eq!(welcome.reply().status, 100);
    assert_eq!(welcome.send("1,a,1\n").reply().json()["row_count"], 1);
    site.csv("sales", &["-H", "Content-Encoding: br"], "2,a,1\n").failed(415, "0A000");
}
