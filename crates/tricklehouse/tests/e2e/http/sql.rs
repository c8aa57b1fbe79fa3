//! `POST /v1/sql`.

use arrow::ipc::reader::StreamReader;
use arrow::util::pretty::pretty_format_batches;
use serde_json::json;

use super::client::{JSON, Site};
use crate::rig::raw::ENDLESS_ROWS;
use crate::rig::session::assert_says;

const AS_CSV: [&str; 2] = ["-H", "Accept: text/csv"];
const AS_ARROW: [&str; 2] = ["-H", "Accept: application/vnd.apache.arrow.stream"];
const EXACT: &str = "SELECT 9007199254740991 AS n, -9007199254740993 AS n, 12345678901234567890.10::numeric(22,2) AS d";

#[test]
fn json_keeps_exact_numbers_repeated_names_and_every_kind_of_value() {
    let site = Site::start(&[], "");
    let columns =
        [("n", "bigint"), ("n", "bigint"), ("d", "numeric(22,2)")].map(|it| json!({"name": it.0, "type": it.1}));
    let rows = json!([[9007199254740991_i64, "-9007199254740993", "12345678901234567890.10"]]);
    let whole = json!({"columns": columns, "rows": rows, "command": "SELECT", "row_count": 1, "notices": []});
    assert_eq!(site.query(EXACT, &[]).json(), whole);

    let sql = r#"SET timezone = 'Asia/Tokyo'; SELECT NULL, true, 0.5::float8, 'NaN'::float8, E'a"\n', '{"k": [1]}'::jsonb,
        ARRAY[1.5, NULL], timestamptz '2026-01-01 00:00+00'"#;
    let row = json!([null, true, 0.5, "NaN", "a\"\n", {"k": [1]}, ["1.5", null], "2026-01-01 09:00:00+09"]);
    assert_eq!(site.query(sql, &[]).json()["rows"][0], row);
    assert_eq!(site.query("SHOW timezone", &[]).json()["rows"], json!([["UTC"]]));
    assert_says(&site.query("DROP TABLE IF EXISTS absent", &[]).json()["notices"].to_string(), &["absent"]);
}

#[test]
fn accept_chooses_csv_or_arrow() {
    let site = Site::start(&[], "");
    let values = ["9007199254740991", "-9007199254740993", "12345678901234567890.10"];
    assert_eq!(site.query(EXACT, &AS_CSV).succeeded(), format!("n,n,d\n{}\n", values.join(",")));
    assert_eq!(site.query("SELECT 1 AS a WHERE false", &AS_CSV).succeeded(), "a\n");
    let arrow = site.query(&format!("{EXACT}, ARRAY['a b'] AS list"), &AS_ARROW).body;
    let batches: Vec<_> = StreamReader::try_new(&arrow[..], None).unwrap().map(Result::unwrap).collect();
    assert_says(&pretty_format_batches(&batches).unwrap().to_string(), &[&values[..], &[r#"{"a b"}"#]].concat());
    assert_eq!(site.query("CHECKPOINT", &AS_CSV).status, 204);

    for (accept, given) in
        [("*/*, text/csv", "text/csv"), ("text/csv; q=0.5, */*", "application/json"), ("text/*", "text/csv")]
    {
        let head = site.query("SELECT 1", &["-H", &format!("Accept: {accept}")]).head;
        assert_says(&head, &[&format!("content-type: {given}")]);
    }
    site.query("SELECT 1", &["-H", "Accept: text/html"]).failed(406, "0A000");
}

#[test]
fn parameters_are_values_and_keep_their_digits() {
    let site =
        Site::start(&[], "CREATE TABLE t (a bigint, b numeric(30,10), c text, d date, e jsonb, f int[], g bool)");
    let send = |body: &str| site.post("/v1/sql", &["-H", JSON], body);
    let insert = r#"{"sql": "INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6, $7)", "params":
        [9007199254740993, 12345678901234567890.0123456789, "'); --", "2026-02-03", {"k": 1.10}, [1, null], null]}"#;
    assert_eq!(send(insert).json()["row_count"], 1);
    let row = r#"9007199254740993 12345678901234567890.0123456789 '); -- 2026-02-03 {"k": 1.10} {1,NULL} NULL"#;
    site.sql.expect("SELECT * FROM t", row);
    let select = r#"{"sql": "SET as_of = DEFAULT; SELECT left(c, $1) FROM t WHERE a = ANY($2)", "params": [2, ["9007199254740993"]]}"#;
    assert_eq!(send(select).json()["rows"], json!([["')"]]));

    send(r#"{"sql": "SELECT $1, $2", "params": [1]}"#).failed(400, "42P02");
    send(r#"{"sql": "SELECT $1"}"#).failed(400, "42P02");
    for body in [
        r#"{"sql": "SELECT $1", "params": [1, 2]}"#,
        r#"{"sql": "SELECT 1", "parms": []}"#,
        r#"{"sql": 1}"#,
        "[]",
        "{",
        "",
    ] {
        send(body).failed(400, "08P01");
    }
}

#[test]
fn a_request_is_one_transaction_and_cannot_leave_one_open() {
    let site = Site::start(&[], "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)");
    for (sql, status, state) in [
        ("INSERT INTO t VALUES (2); INSERT INTO t VALUES (1)", 409, "23505"),
        ("INSERT INTO t VALUES (2); SELECT 1 / (id - 1) FROM t", 400, "22012"),
        ("INSERT INTO t VALUES (2); SELECT 1 / (id - 1) FROM t; SELECT 1", 400, "22012"),
        ("BEGIN; INSERT INTO t VALUES (2)", 400, "25001"),
        ("BEGIN; INSERT INTO t VALUES (2); SELECT * FROM t", 400, "25001"),
        ("INSERT INTO t VALUES (2); COPY t FROM STDIN", 400, "0A000"),
        ("SET statement_timeout = 1; SELECT count(*) FROM generate_series(1, 1000000000000)", 504, "57014"),
        ("-- nothing", 400, "42601"),
    ] {
        site.query(sql, &[]).failed(status, state);
    }
    site.query("INSERT INTO t VALUES (2)", &["-H", "Idempotency-Key: k"]).failed(400, "0A000");
    site.sql.expect("SELECT * FROM t", "1");
    assert_eq!(site.query("INSERT INTO t VALUES (2); SELECT count(*) FROM t", &[]).json()["rows"], json!([[2]]));
    assert_eq!(site.query("BEGIN; INSERT INTO t VALUES (3); COMMIT", &[]).json()["command"], "COMMIT");
    site.sql.expect("SELECT * FROM t ORDER BY id", "1, 2, 3");
}

#[test]
fn a_long_result_is_streamed_and_one_that_fails_late_cannot_pass_for_whole() {
    let site = Site::start(&[], "CREATE TABLE t (id int)");
    let rows = |last| format!("SELECT repeat('x', 30), 1 / (100000 - n) FROM generate_series(1, {last}) s(n)");
    let whole = site.query(&rows(30_000), &[]);
    assert_says(&whole.head, &["transfer-encoding: chunked"]);
    assert_eq!(whole.json()["rows"].as_array().unwrap().len(), 30_000);
    let arrow = site.query(&rows(30_000), &AS_ARROW).body;
    assert_eq!(
        StreamReader::try_new(&arrow[..], None).unwrap().map(|it| it.unwrap().num_rows()).sum::<usize>(),
        30_000
    );

    let failing = format!("INSERT INTO t VALUES (1); {}", rows(100_000));
    let [json, csv, arrow] = [&[][..], &AS_CSV, &AS_ARROW].map(|accept| site.query(&failing, accept));
    for reply in [&json, &csv, &arrow] {
        assert_eq!((reply.status, reply.is_whole), (200, false));
        assert_eq!(reply.text().lines().last(), Some("ERROR 22012: division by zero"));
    }
    assert!(serde_json::from_slice::<serde_json::Value>(&json.body).is_err());
    assert_eq!(csv.text().matches('"').count(), 1);
    assert!(StreamReader::try_new(&arrow.body[..], None).unwrap().any(|batch| batch.is_err()));
    site.sql.expect("SELECT count(*) FROM t", "0");
}

#[test]
fn a_client_that_leaves_cancels_its_statement() {
    let site = Site::start(&[], "CREATE TABLE t (n bigint)");
    let mut reading = site.begin_query(ENDLESS_ROWS);
    assert_eq!(reading.reply().status, 200);
    let waiting = site.begin_query(&format!("INSERT INTO t SELECT count(*) FROM ({ENDLESS_ROWS}) s"));
    site.until_running(2);
    drop((reading, waiting));
    site.until_running(0);
}
