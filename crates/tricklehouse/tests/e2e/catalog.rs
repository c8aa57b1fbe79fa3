//! `pg_catalog` and `information_schema`. The scripts of `tests/catalog` must print here what they print on PostgreSQL.

use std::fs;
use std::path::Path;

use rustix::process::Signal;

use crate::rig::pair::Pair;
use crate::rig::postgres::{Postgres, psql};
use crate::rig::process::Run;
use crate::rig::program::Served;
use crate::rig::session::Session;

/// Without what the oldest PostgreSQL that the tests run on lacks: `NOT ENFORCED`, and the privilege `MAINTAIN`.
fn older(text: &str) -> String {
    text.replace(" NOT ENFORCED", "").replace("arwdDxtm", "arwdDxt")
}

fn script(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/catalog/{name}.sql"))).unwrap()
}

fn printed(url: &str, script: &str) -> String {
    psql(url).args(["--quiet", "--pset=tuples_only=off", "--pset=null=∅"]).feed(script).succeeded()
}

fn assert_same_as_postgresql(names: &[&str]) {
    let (served, postgres) = (Served::start(), Postgres::start());
    let (ours, theirs) = (served.url(), postgres.database("main"));
    printed(&ours, &script("schema"));
    printed(&theirs, &older(&script("schema")));
    printed(&theirs, "ALTER SCHEMA public OWNER TO admin");
    for name in names {
        let (found, wanted) = (older(&printed(&ours, &script(name))), older(&printed(&theirs, &script(name))));
        let same = found.lines().zip(wanted.lines()).take_while(|(found, wanted)| found == wanted).count();
        let near = |text: &str| text.lines().skip(same.saturating_sub(3)).take(8).collect::<Vec<_>>().join("\n");
        assert!(found == wanted, "{name}.sql printed\n{}\n\nand on PostgreSQL\n{}", near(&found), near(&wanted));
    }
}

#[test]
fn psql_describes_objects_as_it_does_on_postgresql() {
    assert_same_as_postgresql(&["psql"]);
}

#[test]
fn the_types_and_functions_of_the_catalog_and_the_standard_views_are_postgresqls() {
    assert_same_as_postgresql(&["types", "standard"]);
}

#[test]
fn the_queries_of_tools_and_drivers_get_postgresqls_answers() {
    assert_same_as_postgresql(&["metabase", "grafana", "dbeaver", "drivers"]);
}

#[test]
fn roles_and_grants_show_as_they_do_on_postgresql() {
    assert_same_as_postgresql(&["access"]);
}

#[test]
fn a_tables_rows_are_counted_only_for_those_who_have_some_privilege_on_it() {
    const COUNTS: &str =
        "SELECT reltuples, n_live_tup, pg_table_size(oid) > 0 FROM pg_class JOIN pg_stat_user_tables ON oid = relid";
    let served = Served::start();
    let (admin, other) = (Session::open(&served.url()), Session::open(&served.url()));
    admin.script("CREATE TABLE t AS SELECT 1 AS n; CREATE USER ann PASSWORD 'secret'");
    other.script("SET ROLE ann; BEGIN");
    other.expect(COUNTS, "-1 NULL NULL");
    admin.script("GRANT SELECT (n) ON t TO ann");
    other.expect(COUNTS, "1 1 t");
    other.expect("SELECT attacl FROM pg_attribute WHERE attrelid = 't'::regclass", "{ann=r/admin}");
    admin.expect("SELECT DISTINCT rolpassword FROM pg_roles", "********");
    admin.fails("SELECT has_table_privilege('t', 'usage')", "22023");
}

#[test]
fn every_column_of_every_table_of_the_catalog_can_be_read() {
    let served = Served::start();
    let session = Session::open(&served.url());
    printed(&served.url(), &script("schema"));
    let all = "SELECT oid::regclass FROM pg_class WHERE oid < 16384";
    let tables = session.run(all);
    assert!(tables.contains("pg_attribute") && tables.contains("information_schema.columns"), "{tables}");
    tables.split(", ").for_each(|table| drop(session.run(&format!("SELECT * FROM {table}"))));
    printed(&served.url(), "\\l+\n\\dt+\n\\di+\n\\ds+\n\\du+\n\\dn+\n\\db+\n\\dTS+\n\\dfS+\n\\dO\n\\d+ pg_class");
}

#[test]
fn an_oid_outlives_a_restart_a_rename_and_the_objects_beside_it() {
    const OIDS: &str =
        "SELECT oid FROM pg_class UNION ALL SELECT oid FROM pg_constraint UNION ALL SELECT oid FROM pg_namespace";
    let mut served = Served::start();
    printed(&served.url(), "CREATE TABLE early (id int PRIMARY KEY)");
    printed(&served.url(), &script("schema"));
    let session = Session::open(&served.url());
    session.script("BEGIN; DROP TABLE early");
    let after_drop = session.run(&format!("{OIDS} ORDER BY 1"));
    session.script("ROLLBACK");
    let before = session.run(&format!("{OIDS} ORDER BY 1"));
    assert!(after_drop.split(", ").all(|oid| before.split(", ").any(|known| known == oid)));
    session
        .script("DROP TABLE early; ALTER TABLE customers RENAME TO buyers; ALTER TABLE buyers RENAME email TO address");
    served.stop(Signal::KILL);
    served.start_again();
    let session = Session::open(&served.url());
    session.expect(&format!("{OIDS} ORDER BY 1"), &after_drop);
    let query = session.run("SELECT pg_get_viewdef('emails')");
    assert_eq!(query.trim(), "SELECT customers.id, customers.email FROM public.buyers AS customers (id, email);");
}

#[test]
fn the_catalog_is_of_the_readers_own_snapshot() {
    const TABLES: &str =
        "SELECT string_agg(relname || '=' || reltuples, ',' ORDER BY relname) FROM pg_class WHERE relnamespace = 2200";
    let served = Served::start();
    let (reader, writer) = (Session::open(&served.url()), Session::open(&served.url()));
    writer.script("CREATE TABLE a AS SELECT 1 AS n");
    let first = writer.run("SELECT current_commit()");
    reader.script("BEGIN");
    reader.expect(TABLES, "a=1");
    writer.script("BEGIN; INSERT INTO a VALUES (2); ALTER TABLE a RENAME TO b; CREATE TABLE c (n int)");
    writer.expect(TABLES, "b=2,c=0");
    writer.script("COMMIT");
    reader.expect(TABLES, "a=1");
    reader.script("COMMIT");
    reader.expect(TABLES, "b=2,c=0");
    reader.script(&format!("SET as_of = {first}"));
    reader.expect(TABLES, "a=1");
}

#[test]
fn a_session_sees_only_its_own_temporary_tables_and_nothing_of_the_system_schema() {
    let served = Served::start();
    let (own, other) = (Session::open(&served.url()), Session::open(&served.url()));
    own.script("CREATE TEMP TABLE scratch (id int PRIMARY KEY)");
    let described = "SELECT relpersistence, relnamespace = pg_my_temp_schema() FROM pg_class \
                     WHERE oid = 'pg_temp.scratch'::regclass";
    own.expect(described, "t t");
    own.expect("SELECT table_type FROM information_schema.tables WHERE table_name = 'scratch'", "LOCAL TEMPORARY");
    let others = "SELECT count(*) FROM pg_class WHERE oid >= 16384";
    other.expect(others, "0");
    other.expect(
        "SELECT string_agg(nspname, ',' ORDER BY nspname) FROM pg_namespace",
        "information_schema,pg_catalog,public",
    );
    for name in [own.run("SELECT pg_my_temp_schema()::regnamespace") + ".scratch", "system.commits".into()] {
        other.fails(&format!("SELECT '{name}'::regclass"), "42P01");
    }
    other.fails("DELETE FROM pg_class", "0A000");
    other.fails("CREATE TABLE t (o regclass)", "0A000");
    for name in ["pg_authid", "pg_catalog.pg_shadow"] {
        other.fails(&format!("SELECT * FROM {name}"), "42P01");
    }
}

#[test]
fn a_source_is_a_schema_of_tables_that_cannot_be_written() {
    let pair = Pair::mirroring("CREATE TABLE a (id int PRIMARY KEY, owner oid)", "");
    let columns =
        "SELECT column_name, udt_name, is_updatable FROM information_schema.columns WHERE table_schema = 'shop'";
    pair.mirror.expect(&format!("{columns} ORDER BY 1"), "id int4 NO, owner text NO");
    pair.mirror.expect("SELECT indkey FROM pg_index WHERE indrelid = 'shop.a'::regclass AND indisprimary", "1");
    pair.mirror.expect("SELECT nspname FROM pg_namespace WHERE oid >= 16384", "shop");
}

#[tokio::test]
async fn the_types_of_the_catalog_have_their_binary_forms() {
    let served = Served::start();
    let client = served.connect().await;
    let sql = "SELECT oid, typname, typtype, $2::regclass::oid FROM pg_type WHERE oid = ANY($1)";
    let row = client.query_one(sql, &[&vec![1007_u32], &"pg_class"]).await.unwrap();
    assert_eq!((row.get(0), row.get(1), row.get(2), row.get(3)), (1007_u32, "_int4", b'b' as i8, 1259_u32));
}
