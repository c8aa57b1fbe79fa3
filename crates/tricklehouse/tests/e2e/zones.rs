//! The session's time zone, where the `.slt` files cannot reach: at startup, and in prepared statements.

use crate::rig::driver;
use crate::rig::program::Served;

#[tokio::test]
async fn a_prepared_statement_follows_the_zone_of_each_run() {
    let served = Served::start();
    let client = driver::connect(&format!("{}?options=-c%20TimeZone%3DAsia/Tokyo", served.url())).await.unwrap();
    client.batch_execute("CREATE TABLE t (id int PRIMARY KEY, at timestamptz)").await.unwrap();
    let insert = client.prepare("INSERT INTO t VALUES ($1, '2025-01-01 12:00')").await.unwrap();
    client.execute(&insert, &[&1_i32]).await.unwrap();
    client.batch_execute("SET TIME ZONE 'Europe/Lisbon'").await.unwrap();
    client.execute(&insert, &[&2_i32]).await.unwrap();
    let rows = client.simple_query("RESET timezone; SELECT at FROM t ORDER BY id").await.unwrap();
    assert_eq!(driver::cells(&rows), [["2025-01-01 12:00:00+09"], ["2025-01-01 21:00:00+09"]]);
}
