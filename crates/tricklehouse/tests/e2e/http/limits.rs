//! Requests that are too large, too many or too slow, and a server that stops under them.

use rustix::process::Signal;

use super::client::{CSV, JSON, Site};
use super::upload::{GZIP, exported};
use crate::rig::poll::until;
use crate::rig::raw::ENDLESS_ROWS;
use crate::rig::session::{Session, assert_says};

const TABLE: &str = "CREATE TABLE t (n int)";
const HEALTH: &str = "GET /health HTTP/1.1\r\nHost: test\r\n\r\n";

#[test]
fn a_request_that_is_too_large_is_refused_however_it_hides_that() {
    let site = Site::start(&["--max-upload", "1kB"], TABLE);
    site.csv("t", &[], "1\n".repeat(512)).succeeded();
    assert_says(&site.csv("t", &[], "1\n".repeat(513)).failed(413, "54000").to_string(), &["1kB"]);
    site.csv("t", &["-H", "Transfer-Encoding: chunked"], "1\n".repeat(513)).failed(413, "54000");
    site.csv("t", &GZIP, exported(&site, "(SELECT 1 FROM generate_series(1, 513))", "a.csv.gz")).failed(413, "54000");
    // This client reads nothing until it has sent everything.
    let mut eager = site.begin("/v1/tables/t", &[CSV, "Content-Length: 16000000"]);
    eager.send(&"1\n".repeat(8_000_000)).reply().failed(413, "54000");
    site.begin("/v1/sql", &[JSON, "Content-Length: 1000000000"]).reply().failed(413, "54000");
    assert_eq!(site.begin("/v1/sql", &[&format!("Long: {}", "x".repeat(200_000))]).reply().status, 431);
    assert_eq!(site.connect().send("no HTTP at all\r\n\r\n").reply().status, 400);
    site.sql.expect("SELECT count(*) FROM t", "512");
}

#[test]
fn one_request_or_connection_too_many_is_told_so() {
    let site = Site::start(&["--max-connections", "1"], "");
    let mut held = [site.connect(), site.connect()];
    held.iter_mut().for_each(|socket| _ = socket.send(HEALTH).reply().succeeded());
    site.get("/health", &[]).failed(503, "53300");
    drop(held);
    until("there is room again", || site.get("/health", &[]).status == 200);
    // The SQL session has the only place.
    until("a request is refused a session", || site.query("SELECT 1", &[]).text().contains("too many connections"));
}

#[test]
fn a_client_that_stalls_anywhere_is_let_go() {
    let site = Site::start(&["--http-timeout", "1 second"], TABLE);
    let (mut silent, mut heading, mut idle) = (site.connect(), site.connect(), site.connect());
    heading.send("GET /health HTTP/1.1\r\n");
    idle.send(HEALTH).reply().succeeded();
    let mut sending = site.begin("/v1/tables/t", &[CSV, "Content-Length: 4"]);
    sending.send("1\n");
    let mut reading = site.begin_query("SELECT repeat('x', 1000) FROM generate_series(1, 1000000000000)");
    assert_eq!(reading.reply().status, 200);

    assert_eq!([silent.rest(), heading.rest(), idle.rest()], ["", "", ""]);
    sending.reply().failed(408, "57014");
    site.until_running(0);
    assert!(!reading.rest().ends_with("\r\n0\r\n\r\n"));
    site.sql.expect("SELECT count(*) FROM t", "0");
}

#[test]
fn a_shutdown_answers_every_request_and_waits_for_no_client() {
    let mut site = Site::start(&[], TABLE);
    let (mut idle, mut sending) = (site.connect(), site.begin("/v1/tables/t", &[CSV, "Content-Length: 4"]));
    idle.send(HEALTH).reply().succeeded();
    sending.send("1\n");
    let mut waiting = site.begin_query(&format!("INSERT INTO t VALUES (2); SELECT count(*) FROM ({ENDLESS_ROWS}) s"));
    let (mut reading, mut stalled) = (site.begin_query(ENDLESS_ROWS), site.begin_query(ENDLESS_ROWS));
    assert_eq!([reading.reply().status, stalled.reply().status], [200, 200]);
    site.until_running(4);

    site.served.process.signal(Signal::TERM);
    assert!(reading.rest().ends_with("\nERROR 57P01: the server is shutting down\n\r\n"));
    sending.reply().failed(503, "57P01");
    waiting.reply().failed(503, "57P01");
    assert_eq!(idle.rest(), "");
    assert_eq!(site.served.process.finish().0.code(), Some(0));
    site.served.start_again();
    Session::open(&site.served.url()).expect("SELECT count(*) FROM t", "0");
}
