//! Stock clients: `psql`, `pgbench` and `tokio-postgres`, and those of other languages in [`programs`].

mod programs;

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures::{SinkExt, TryStreamExt};
use tokio_postgres::types::ToSql;

use crate::rig::driver::run;
use crate::rig::postgres::{program, psql};
use crate::rig::process::Run;
use crate::rig::program::Served;

#[test]
fn psql_runs_a_script_with_copy_in_both_directions() {
    let served = Served::start();
    let script = "CREATE TABLE t (id int PRIMARY KEY, code char(3), amount numeric(8,2));\n\
                  \\copy t FROM STDIN WITH (FORMAT csv, HEADER)\nid,code,amount\n1,a,1.5\n2,,2\n\\.\n\
                  COPY t FROM STDIN WITH (FORMAT csv, ON_CONFLICT update);\n2,b,2.25\n3,c,3\n\\.\n\
                  SELECT sum(amount) FROM t;\n\
                  \\copy (SELECT * FROM t ORDER BY id) TO STDOUT WITH (FORMAT csv)\n";
    let printed = psql(&served.url()).feed(script).succeeded();
    assert_eq!(printed, "CREATE TABLE\nCOPY 2\nCOPY 2\n6.75\n1,a  ,1.50\n2,b  ,2.25\n3,c  ,3.00\n");
    psql(&served.url()).args(["-c", "INSERT INTO t VALUES (1)"]).run().failed_with("Key (id)=(1) already exists");
}

#[test]
fn psql_copies_files_of_its_own_in_each_format() {
    let (served, folder) = (Served::start(), tempfile::TempDir::new().unwrap());
    let mut script = String::from("CREATE TABLE t AS SELECT E'a,\"\n' AS note, ARRAY[1, NULL] AS sizes;\n");
    for format in ["text", "csv", "binary"] {
        script += &format!("\\copy t TO '{format}' (FORMAT {format})\n\\copy t FROM '{format}' (FORMAT {format})\n");
    }
    script += "SELECT count(*), * FROM t GROUP BY 2, 3";
    let printed = psql(&served.url()).current_dir(folder.path()).arg("--quiet").feed(&script).succeeded();
    assert_eq!(printed, "8|a,\"\n|{1,NULL}\n");
}

#[test]
fn show_all_lists_each_setting_with_its_present_value() {
    let served = Served::start();
    let printed = psql(&served.url()).feed("SET TIME ZONE 'Asia/Tokyo'; SHOW ALL").succeeded();
    for start in ["as_of||", "server_version_num|180000|", "TimeZone|Asia/Tokyo|", "transaction_read_only|off|"] {
        assert!(printed.lines().any(|line| line.starts_with(start)), "no {start} in {printed}");
    }
}

#[tokio::test]
async fn pgbench_commits_every_transaction_in_each_protocol_and_in_a_pipeline() {
    let served = Served::start();
    let client = served.connect().await;
    run(&client, "CREATE TABLE sales (till int, n int); CREATE TABLE tills (till int PRIMARY KEY, n int)").await;
    run(&client, "INSERT INTO tills VALUES (0, 0), (1, 0), (2, 0), (3, 0)").await;
    let transaction = "BEGIN;\nINSERT INTO sales VALUES (:client_id, :n);\n\
                       UPDATE tills SET n = n + :n WHERE till = :client_id;\nCOMMIT;\n";
    let pipelined = format!("\\startpipeline\n{transaction}\\endpipeline\n");
    for (protocol, script) in
        [("simple", transaction), ("extended", transaction), ("prepared", transaction), ("prepared", &pipelined)]
    {
        let mut pgbench = program("pgbench");
        pgbench.args(["-n", "-c", "4", "-t", "25", "-M", protocol, "-f", "-", &served.url()]);
        let printed = pgbench.feed(&format!("\\set n random(1, 100)\n{script}")).succeeded();
        assert!(printed.contains("processed: 100/100"), "{printed}");
    }
    let totals = "SELECT count(*), sum(n) = (SELECT sum(n) FROM tills) FROM sales";
    assert_eq!(run(&client, totals).await, "400 t");
}

#[tokio::test]
async fn binary_parameters_and_results_keep_their_values() {
    let served = Served::start();
    let client = served.connect().await;
    let columns = "a bool, b int2, c int4, d int8, e float4, f float8, g text, h bytea, i timestamptz, j int";
    run(&client, &format!("CREATE TABLE t ({columns})")).await;
    let (bytes, at) = (vec![0_u8, 255], SystemTime::UNIX_EPOCH + Duration::from_micros(1_700_000_000_000_001));
    let values: [&(dyn ToSql + Sync); 10] =
        [&true, &i16::MIN, &i32::MAX, &i64::MIN, &1.5_f32, &-0.1_f64, &"naïve", &bytes, &at, &None::<i32>];
    client.execute("INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)", &values).await.unwrap();

    assert_eq!(
        run(&client, "SELECT * FROM t").await,
        r"t -32768 2147483647 -9223372036854775808 1.5 -0.1 naïve \x00ff 2023-11-14 22:13:20.000001+00 NULL"
    );
    let row = client.query_one("SELECT * FROM t WHERE i = $1 LIMIT $2", &[&at, &1_i64]).await.unwrap();
    assert_eq!((row.get(0), row.get(1), row.get(2), row.get(3)), (true, i16::MIN, i32::MAX, i64::MIN));
    assert_eq!((row.get(4), row.get(5), row.get(6)), (1.5_f32, -0.1_f64, "naïve"));
    assert_eq!((row.get(7), row.get(8), row.get(9)), (bytes, at, None::<i32>));
}

#[tokio::test]
async fn arrays_are_binary_parameters_and_results() {
    let served = Served::start();
    let client = served.connect().await;
    run(&client, "CREATE TABLE t (id int PRIMARY KEY, sizes bigint[], tags varchar(3)[])").await;
    let (sizes, tags) = (vec![Some(1_i64), None], vec!["a b", ""]);
    for id in 1..=3 {
        client.execute("INSERT INTO t VALUES ($1, $2, $3)", &[&id, &sizes, &tags]).await.unwrap();
    }
    let sql = "SELECT sizes, tags, array_agg(id ORDER BY id) FROM t WHERE id = ANY($1) AND tags && $2 GROUP BY 1, 2";
    let row = client.query_one(sql, &[&vec![1, 3, 5], &vec![""]]).await.unwrap();
    assert_eq!((row.get(0), row.get(1), row.get(2)), (sizes, tags, vec![1, 3]));
    assert_eq!(client.execute("DELETE FROM t WHERE id <> ALL($1)", &[&vec![2]]).await.unwrap(), 2);

    let described = client.prepare("SELECT $1::jsonb -> $2, $3::json, gen_random_uuid() = ANY($4)").await.unwrap();
    let names: Vec<_> = described.params().iter().map(|parameter| parameter.name()).collect();
    assert_eq!(names, ["jsonb", "text", "json", "_uuid"]);
}

#[tokio::test]
async fn a_column_of_a_result_names_its_table_only_where_that_is_sure() {
    let served = Served::start();
    let client = served.connect().await;
    run(&client, "CREATE TABLE a (gone int, id int, x int); ALTER TABLE a DROP gone; CREATE TABLE b (y int, id int)")
        .await;
    for (query, expected) in [
        ("SELECT x AS id, x + 1, y, b.id FROM a LEFT JOIN b ON true", "a.x ? b.y b.id"),
        ("SELECT *, a.*, a.id FROM a AS b, b AS a", "a.id a.x b.y b.id b.y b.id b.id"),
        ("SELECT id FROM a FULL JOIN b USING (id)", "?"),
        ("SELECT x FROM a AS swapped(x, id)", "?"),
        ("WITH a AS (SELECT 1 AS x) SELECT x FROM a", "?"),
        ("SELECT x FROM a UNION SELECT y FROM b", "?"),
    ] {
        let mut found = Vec::new();
        for column in client.prepare(query).await.unwrap().columns() {
            let lookup =
                "SELECT attrelid::regclass || '.' || attname FROM pg_attribute WHERE attrelid = $1 AND attnum = $2";
            let row = client.query_opt(lookup, &[&column.table_oid(), &column.column_id()]).await.unwrap();
            found.push(row.map_or("?".to_owned(), |row| row.get(0)));
        }
        assert_eq!(found.join(" "), expected, "{query}");
    }
}

#[tokio::test]
async fn a_large_table_is_copied_in_copied_out_and_fetched_in_pieces() {
    let served = Served::start();
    let mut client = served.connect().await;
    run(&client, "CREATE TABLE t (id int PRIMARY KEY, name text)").await;
    let lines: String = (0..30_000).map(|id| format!("{id}\trow {id}\n")).collect();
    let mut sink = Box::pin(client.copy_in("COPY t FROM STDIN").await.unwrap());
    for piece in lines.as_bytes().chunks(7001) {
        sink.send(Bytes::copy_from_slice(piece)).await.unwrap();
    }
    assert_eq!(sink.as_mut().finish().await.unwrap(), 30_000);

    let copied = client.copy_out("COPY (SELECT * FROM t ORDER BY id) TO STDOUT").await.unwrap();
    assert!(copied.try_collect::<Vec<_>>().await.unwrap().concat() == lines.as_bytes());

    let transaction = client.transaction().await.unwrap();
    let portal = transaction.bind("SELECT id FROM t ORDER BY id", &[]).await.unwrap();
    let mut ids: Vec<i32> = Vec::new();
    for expected in [11_000, 11_000, 8000] {
        let rows = transaction.query_portal(&portal, 11_000).await.unwrap();
        assert_eq!(rows.len(), expected);
        ids.extend(rows.iter().map(|row| row.get::<_, i32>(0)));
    }
    assert!(ids.into_iter().eq(0..30_000));
}
