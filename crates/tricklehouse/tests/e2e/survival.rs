//! Whatever one client does, the server and its other clients go on.

use std::time::Duration;

use crate::rig::driver::{run, state};
use crate::rig::program::Served;
use crate::rig::raw::{ENDLESS_ROWS, HUNG, Raw, cancel};

#[test]
fn a_malformed_message_ends_its_own_connection_and_rolls_it_back() {
    let served = Served::start();
    let mut bystander = served.raw();
    bystander.query("CREATE TABLE t (id int)");
    let messages: [&[u8]; 8] = [
        b"?\0\0\0\x04",
        b"Q\0\0\0\x03",
        b"Q\xff\xff\xff\xff",
        b"Q\0\0\0\x07abc",
        b"P\0\0\0\x08\0\0\xff\xff",
        b"D\0\0\0\x06X\0",
        b"E\0\0\0\x06\0\0",
        b"C\0\0\0\x08S\0..",
    ];
    for message in messages {
        let mut raw = served.raw();
        raw.query("BEGIN; INSERT INTO t VALUES (1)");
        assert_eq!(raw.bytes(message).replies(), "FATAL 08P01; closed", "{}", message.escape_ascii());
    }
    assert_eq!(bystander.query("SELECT * FROM t"), "columns id:23; SELECT 0; ready I");
}

#[test]
fn a_bind_cut_short_at_any_byte_is_refused() {
    let served = Served::start();
    let body = b"\0s\0\0\x01\0\0\0\x01\0\0\0\x017\0\x01\0\0";
    let bind = |body| served.raw().parse("s", "SELECT $1::int", &[]).message(b'B', body).sync();
    assert_eq!(bind(&body[..]), "parsed; bound; ready I");
    for length in 0..body.len() {
        assert_eq!(bind(&body[..length]), "parsed; FATAL 08P01; closed", "at {length}");
    }
}

#[test]
fn an_oversized_message_is_refused_before_its_body_arrives() {
    let served = Served::start();
    assert_eq!(Raw::connect(served.address).bytes(&20_000_u32.to_be_bytes()).replies(), "FATAL 54000; closed");
    assert_eq!(served.raw().bytes(b"Q\x7f\xff\xff\xff").replies(), "FATAL 54000; closed");
}

#[tokio::test]
async fn a_value_of_many_buffers_goes_in_and_comes_out() {
    let served = Served::start();
    let client = served.connect().await;
    let text = "0123456789".repeat(500_000);
    let row = client.query_one("SELECT $1::text", &[&text]).await.unwrap();
    assert!(row.get::<_, &str>(0) == text);
    assert_eq!(run(&client, "SELECT 1").await, "1");
}

#[tokio::test]
async fn a_statement_that_nests_without_end_is_an_error_not_a_crash() {
    let served = Served::start();
    let client = served.connect().await;
    let nested = format!("SELECT {}1{}", "(".repeat(100_000), ")".repeat(100_000));
    assert_eq!(state(client.simple_query(&nested).await), "54001");
    let terms: Vec<_> = (0..2000).map(|term| format!("n = {term}")).collect();
    assert_eq!(run(&client, &format!("SELECT n FROM (VALUES (7), (-1)) v(n) WHERE {}", terms.join(" OR "))).await, "7");
}

#[test]
fn a_client_that_stops_reading_holds_back_nobody_else() {
    let served = Served::start();
    let mut stalled = served.raw();
    assert!(stalled.start_query(ENDLESS_ROWS).reply().starts_with("columns"));
    assert_eq!(
        served.raw().query("CREATE TABLE t (id int); INSERT INTO t VALUES (1)"),
        "CREATE TABLE; INSERT 0 1; ready I"
    );
    assert_eq!(stalled.reply(), "row 1");
}

#[test]
fn cancel_stops_a_stream_of_rows_and_the_connection_goes_on() {
    let served = Served::start();
    let mut raw = served.raw();
    raw.start_query(ENDLESS_ROWS).reply();
    cancel(served.address, raw.cancel_key);
    assert_eq!(raw.replies_after_rows(), "ERROR 57014; ready I");
    assert_eq!(raw.query("SELECT 1 AS n"), "columns n:23; row 1; SELECT 1; ready I");
}

#[test]
fn cancel_does_nothing_with_a_wrong_key_or_to_an_idle_connection() {
    let served = Served::start();
    let mut raw = served.raw();
    let (id, secret) = raw.cancel_key;
    cancel(served.address, (id, secret));
    // Far more than the sockets hold, so that it is still running when the request arrives.
    raw.start_query("SELECT repeat('x', 1000) FROM generate_series(1, 50000)").reply();
    cancel(served.address, (id, secret ^ 1));
    assert_eq!(raw.replies_after_rows(), "SELECT 50000; ready I");
}

/// Runs `sql`, which never ends by itself, on a new connection, and cancels it.
async fn start_and_cancel(served: &Served, sql: &str) {
    let client = served.connect().await;
    // Nothing says when the statement has begun, so the request is repeated until it ends.
    let keep_cancelling = async {
        loop {
            tokio::time::sleep(Duration::from_millis(200)).await;
            client.cancel_token().cancel_query(tokio_postgres::NoTls).await.unwrap();
        }
    };
    let result = tokio::select! {
        result = client.simple_query(sql) => result,
        () = keep_cancelling => unreachable!(),
    };
    assert_eq!(state(result), "57014");
}

#[tokio::test]
async fn cancel_stops_a_write_that_has_sent_nothing_and_undoes_it() {
    let served = Served::start();
    let client = served.connect().await;
    run(&client, "CREATE TABLE t (n bigint)").await;
    let write = "INSERT INTO t SELECT n FROM generate_series(1, 1000000000000) s(n) WHERE n % 99999 = 1";
    start_and_cancel(&served, write).await;
    assert_eq!(run(&client, "SELECT count(*) FROM t").await, "0");
}

#[tokio::test]
async fn cancelled_joins_give_their_threads_back() {
    let served = Served::start();
    let client = served.connect().await;
    run(&client, "CREATE TABLE t AS SELECT 1 AS n FROM generate_series(1, 30000)").await;
    // Enough of them to take every thread, if each kept one.
    for _ in 0..std::thread::available_parallelism().unwrap().get() {
        start_and_cancel(&served, "SELECT count(*) FROM t a, t b, t c WHERE a.n + b.n + c.n = 7").await;
    }
    let sum = tokio::time::timeout(HUNG, run(&client, "SELECT sum(n) FROM t")).await;
    assert_eq!(sum.as_deref(), Ok("30000"));
}
