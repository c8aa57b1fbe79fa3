//! `COPY` in PostgreSQL's binary format, against PostgreSQL's own bytes.

use bytes::Bytes;
use futures::{SinkExt, TryStreamExt};
use tokio_postgres::Client;
use tokio_postgres::binary_copy::{BinaryCopyInWriter, BinaryCopyOutStream};
use tokio_postgres::types::Type;

use crate::rig::driver::{connect, run, state};
use crate::rig::postgres::Postgres;
use crate::rig::program::Served;

async fn messages(client: &Client, query: &str) -> Vec<Bytes> {
    let sql = format!("COPY ({query}) TO STDOUT (FORMAT binary)");
    client.copy_out(&sql).await.unwrap().try_collect().await.unwrap()
}

async fn load(client: &Client, data: Vec<u8>) -> Result<u64, tokio_postgres::Error> {
    let mut sink = Box::pin(client.copy_in("COPY t FROM STDIN (FORMAT binary)").await?);
    sink.send(Bytes::from(data)).await?;
    sink.as_mut().finish().await
}

#[tokio::test]
async fn every_type_has_postgresqls_bytes_in_postgresqls_messages() {
    let (served, postgres) = (Served::start(), Postgres::start());
    let (ours, theirs) = (served.connect().await, connect(&postgres.database("bytes")).await.unwrap());
    let create = "CREATE TABLE t (id int, a bool, b int2, c int8, d float4, e float8, f numeric(12,3), g numeric, \
                  h text, i char(4), j bytea, k date, l time, m timestamp, n timestamptz, o interval, p uuid, \
                  q json, r jsonb, s int[], u text[])";
    run(&ours, create).await;
    run(&theirs, create).await;
    let insert = r#"INSERT INTO t VALUES (1, true, -2, 9e18, 1.5, '-Infinity', -12345.670, 0.00001, repeat('é', 200000),
        'ab', '\x00ff', '1999-12-31', '23:59:59.5', 'infinity', '2027-01-02 03:04:05+01', '1 mon 2 days 3 s',
        'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"b":  1}', '{"b": [1.0]}', '{{1,NULL},{3,4}}', '{"",x}');
        INSERT INTO t (id) VALUES (2)"#;
    run(&theirs, insert).await;
    let all = "SELECT * FROM t ORDER BY id";
    assert_eq!(load(&ours, messages(&theirs, all).await.concat()).await.unwrap(), 2);
    assert!(run(&ours, all).await == run(&theirs, all).await);
    for query in [all, "SELECT * FROM t WHERE id < 0"] {
        assert!(messages(&ours, query).await == messages(&theirs, query).await, "{query}");
    }
}

#[tokio::test]
async fn data_that_is_cut_or_damaged_fails_as_in_postgresql() {
    let (served, postgres) = (Served::start(), Postgres::start());
    let (ours, theirs) = (served.connect().await, connect(&postgres.database("damage")).await.unwrap());
    run(&ours, "CREATE TABLE t (a int, b text)").await;
    run(&theirs, "CREATE TABLE t (a int, b text)").await;
    let whole = messages(&theirs, "SELECT 7, 'x'::text").await.concat();
    let with = |at: usize, byte: u8| [&whole[..at], &[byte], &whole[at + 1..]].concat();
    let cuts = [0, 5, 13, 17, 19, 23, 27, 31, 33, 34, 36].map(|length| whole[..length].to_vec());
    let changes = [with(0, b'p'), with(12, 2), with(14, 1), with(18, 99), with(20, 3), with(21, 0x80), with(33, 0xff)];
    for data in cuts.into_iter().chain(changes).chain([[&whole[..], b"x"].concat()]) {
        let outcome = async |client| match load(client, data.clone()).await {
            Ok(rows) => rows.to_string(),
            failed => state(failed),
        };
        assert_eq!(outcome(&ours).await, outcome(&theirs).await, "{data:?}");
    }
}

#[tokio::test]
async fn a_driver_writes_and_reads_binary_rows() {
    let served = Served::start();
    let (client, types) = (served.connect().await, [Type::INT8, Type::TEXT]);
    run(&client, "CREATE TABLE t (id bigint PRIMARY KEY, name text)").await;
    let rows: Vec<_> = (0..30_000_i64).map(|id| (id, (id % 3 > 0).then(|| format!("name {id}")))).collect();
    let mut writer =
        Box::pin(BinaryCopyInWriter::new(client.copy_in("COPY t FROM STDIN BINARY").await.unwrap(), &types));
    for (id, name) in &rows {
        writer.as_mut().write(&[id, name]).await.unwrap();
    }
    assert_eq!(writer.as_mut().finish().await.unwrap(), 30_000);
    let out = client.copy_out("COPY (SELECT * FROM t ORDER BY id) TO STDOUT BINARY").await.unwrap();
    let read = BinaryCopyOutStream::new(out, &types).map_ok(|row| (row.get(0), row.get(1)));
    assert!(read.try_collect::<Vec<(i64, Option<String>)>>().await.unwrap() == rows);
}
