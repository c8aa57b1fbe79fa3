//! What PostgreSQL cannot tell us about access: logins, tokens, and the ways to rows that only we have.
//! `slt/postgres/grants.slt` has the rest.

use rustix::process::Signal;

use crate::rig::driver::{connect, state};
use crate::rig::folder::files_holding;
use crate::rig::pair::Pair;
use crate::rig::program::Served;
use crate::rig::session::{Session, assert_says};

const DENIED: &str = "42501";

fn url(served: &Served, user: &str, password: &str) -> String {
    format!("postgres://{user}:{password}@{}/main", served.address)
}

fn new_user(served: &Served, admin: &Session, name: &str) -> Session {
    admin.run(&format!("CREATE USER {name} PASSWORD 'of-{name}'"));
    Session::open(&url(served, name, &format!("of-{name}")))
}

/// A server with a table that has been corrected once, its superuser, and a user without grants.
fn start() -> (Served, Session, Session) {
    let served = Served::start();
    let admin = Session::open(&served.url());
    admin.script(
        "CREATE TABLE staff (id int PRIMARY KEY, name text, pay int CHECK (pay > id));
         INSERT INTO staff VALUES (1, 'a', 4711); UPDATE staff SET name = 'b'",
    );
    let ann = new_user(&served, &admin, "ann");
    (served, admin, ann)
}

#[tokio::test]
async fn only_a_user_who_may_log_in_now_gets_in_and_a_kill_changes_nothing() {
    let mut served = Served::start();
    let statements = "CREATE USER ann PASSWORD 'first-secret'; ALTER USER ann PASSWORD 'second-secret';
        CREATE ROLE clerks PASSWORD 'p'; CREATE USER late PASSWORD 'p' VALID UNTIL '2001-01-01'; CREATE USER bare;
        CREATE USER barred PASSWORD 'p'; REVOKE CONNECT ON DATABASE main FROM PUBLIC;
        GRANT CONNECT ON DATABASE main TO ann, clerks, late, bare";
    served.connect().await.batch_execute(statements).await.unwrap();
    served.stop(Signal::KILL);
    served.start_again();
    for (user, password) in [("ann", "first-secret"), ("clerks", "p"), ("late", "p"), ("bare", "p"), ("barred", "p")] {
        assert_eq!(state(connect(&url(&served, user, password)).await), "28P01", "{user}");
    }
    let ann = connect(&url(&served, "ann", "second-secret")).await.unwrap();
    ann.batch_execute("ALTER USER ann PASSWORD 'third-secret'").await.unwrap();
    connect(&url(&served, "ann", "third-secret")).await.unwrap();
    assert!(files_holding(served.data(), "-secret").is_empty());
}

#[test]
fn the_past_and_the_change_feed_are_read_by_todays_grants() {
    let (_served, admin, ann) = start();
    let reads =
        ["SELECT count(*) FROM changes('staff', 0)", "SELECT count(*) FROM recent('staff')", "SELECT pay FROM staff"];
    reads.iter().for_each(|sql| drop(ann.fails(sql, DENIED)));
    let before = admin.run("SELECT current_commit()");
    admin.run("GRANT SELECT ON staff TO ann");
    assert_eq!(reads.map(|sql| ann.run(sql)), ["3", "1", "4711"]);
    let granted = admin.run("SELECT current_commit()");
    ann.expect(&format!("SET as_of = {before}; SELECT pay FROM staff"), "4711");

    admin.run("REVOKE SELECT ON staff FROM ann; GRANT SELECT (id) ON staff TO ann");
    ann.expect(&format!("SET as_of = {granted}; SELECT id FROM staff"), "1");
    reads.iter().for_each(|sql| drop(ann.fails(sql, DENIED)));

    admin.run("GRANT SELECT ON staff TO ann; ALTER TABLE staff ALTER pay TYPE numeric USING pay + 1");
    ann.expect("SELECT pay FROM staff", "4711");
    admin.run("REVOKE SELECT ON staff FROM ann");
    ann.fails("SELECT pay FROM staff", DENIED);
}

#[test]
fn a_table_of_the_same_name_gives_no_way_to_a_dropped_one() {
    let (_served, admin, ann) = start();
    let then =
        admin.run("GRANT SELECT ON staff TO ann; GRANT CREATE ON SCHEMA public TO ann; SELECT current_commit() + 1");
    admin.run("DROP TABLE staff");
    ann.fails(&format!("RESTORE TABLE staff TO COMMIT {then}"), DENIED);
    ann.run("CREATE TABLE staff (id int)");
    ann.fails(&format!("RESTORE TABLE staff TO COMMIT {then}"), DENIED);
    ann.fails(&format!("SET as_of = {then}; SELECT * FROM staff"), DENIED);
    ann.run("DROP TABLE staff");
    admin.expect(&format!("RESTORE TABLE staff TO COMMIT {then}"), "");
    ann.fails("SELECT * FROM staff", DENIED);
}

#[test]
fn a_view_that_was_narrowed_cannot_be_read_as_it_was() {
    let (_served, admin, ann) = start();
    let then = admin.run("CREATE VIEW v AS SELECT pay FROM staff; SELECT current_commit() + 1");
    admin.run("CREATE OR REPLACE VIEW v AS SELECT pay FROM staff WHERE id > 1; GRANT SELECT ON v TO ann");
    ann.expect("SELECT * FROM v", "");
    ann.fails(&format!("SET as_of = {then}; SELECT * FROM v"), DENIED);
}

#[test]
fn a_snapshot_from_before_a_replacement_is_read_by_the_successors_grants() {
    let (_served, admin, ann) = start();
    admin.run("CREATE VIEW v AS SELECT pay FROM staff; GRANT SELECT ON v TO ann; GRANT SELECT (name) ON staff TO ann");
    ann.run("BEGIN; SELECT * FROM v");
    admin.run("CREATE OR REPLACE VIEW v AS SELECT pay + 1 AS pay FROM staff; ALTER TABLE staff ALTER id TYPE numeric");
    ann.expect("SELECT name, v.pay FROM staff, v", "b 4711");
    admin.run("REVOKE SELECT ON v FROM ann");
    ann.fails("SELECT * FROM v", DENIED);
}

#[test]
fn a_restored_copy_gives_no_rights_over_its_original() {
    let (_served, admin, ann) = start();
    let then = admin.run("GRANT SELECT ON staff TO ann; GRANT CREATE ON SCHEMA public TO ann; SELECT current_commit()");
    admin.run("ALTER TABLE staff RENAME TO people");
    ann.run(&format!("RESTORE TABLE staff TO COMMIT {then}"));
    let revoked = admin.run("REVOKE SELECT ON people FROM ann; SELECT current_commit() + 1");
    admin.run("ALTER TABLE people ALTER id TYPE numeric");
    ann.fails(&format!("SET as_of = {revoked}; SELECT * FROM people"), DENIED);
}

#[test]
fn the_insert_of_a_merge_cannot_read_the_table() {
    let (_served, admin, ann) = start();
    admin.run("GRANT SELECT (id, name), INSERT ON staff TO ann");
    let merge = |name| {
        format!(
            "MERGE INTO staff USING (VALUES (1), (2)) x(k) ON id = k WHEN NOT MATCHED THEN INSERT VALUES (k, {name})"
        )
    };
    ann.fails(&merge("(SELECT staff.pay::text)"), DENIED);
    admin.fails(&merge("max(staff.pay) OVER () || (SELECT '')"), "42P20");
    ann.run(&merge("'c'"));
}

#[test]
fn a_revoke_reaches_open_transactions_prepared_plans_and_assumed_roles() {
    let (served, admin, ann) = start();
    admin.run("CREATE ROLE clerks ROLE ann; GRANT ALL ON staff TO clerks");
    ann.run("PREPARE find AS SELECT pay FROM staff WHERE id = $1; PREPARE add AS INSERT INTO staff VALUES ($1)");
    let (held, assumed) =
        (Session::open(&url(&served, "ann", "of-ann")), Session::open(&url(&served, "ann", "of-ann")));
    ann.run("EXECUTE find(1); EXECUTE add(2)");
    held.run("BEGIN; SELECT * FROM staff");
    assumed.expect("SET ROLE clerks; SELECT count(*) FROM staff", "2");
    admin.run("REVOKE clerks FROM ann");
    for (session, sql) in [(&ann, "EXECUTE find(1)"), (&ann, "EXECUTE add(3)"), (&held, "SELECT 1 FROM staff")] {
        session.fails(sql, DENIED);
    }
    assumed.fails("SELECT 1 FROM staff", DENIED);
    ann.fails("SET ROLE admin", DENIED);
    ann.fails("SELECT set_config('role', 'admin', false)", DENIED);

    admin.run("DROP USER ann; CREATE USER ann SUPERUSER; GRANT SELECT ON staff TO PUBLIC");
    ann.fails("SELECT 1 FROM public.staff", DENIED);
}

#[test]
fn the_servers_files_sources_and_upkeep_are_not_for_everyone() {
    let (_served, admin, ann) = start();
    admin.run("GRANT SELECT, INSERT ON staff TO ann");
    for sql in [
        "SELECT * FROM read_file('absent.csv')",
        "COPY staff FROM 'absent.csv'",
        "COPY staff TO 'absent/out.csv'",
        "CREATE SOURCE s WITH (type = 'postgres', url = secret('url'))",
        "DROP SOURCE IF EXISTS s",
        "SHOW CREATE SOURCE s",
        "WAIT FOR SOURCE s",
        "VERIFY",
        "PACK staff",
        "RESTORE TABLE staff TO COMMIT 3",
        "CREATE OR REPLACE TABLE staff (n int)",
        "COPY staff FROM STDIN (ON_CONFLICT update)",
        "CREATE TOKEN t WITH (role = ann)",
    ] {
        ann.fails(sql, DENIED);
    }
    ann.run("PACK");
    admin.expect("SELECT packed_rows FROM system.tables", "0");
}

#[test]
fn no_spelling_reaches_the_names_that_skip_the_check() {
    let (_served, _admin, ann) = start();
    for sql in [
        r#"SELECT * FROM U&"\0000unbound public".staff"#,
        r#"SELECT * FROM recent(E'"\000unbound public".staff')"#,
        r#"SELECT * FROM recent(U&'"\0000rows public".staff')"#,
        r#"SELECT * FROM recent('"' || chr(0) || 'rows public".staff')"#,
        r#"SET search_path = E'\000role'; SELECT * FROM admin"#,
    ] {
        assert!(ann.attempt(sql).is_err(), "{sql}");
    }
}

#[test]
fn errors_and_system_tables_show_only_what_the_user_may_read() {
    let (served, admin, ann) = start();
    ann.expect("SELECT (SELECT count(*) FROM system.tables) + (SELECT count(*) FROM system.parts)", "0");
    admin.run("GRANT UPDATE (id), SELECT (id), INSERT ON staff TO ann; CREATE TEMPORARY TABLE mine (n int)");
    ann.expect("SELECT name FROM system.tables", "staff");
    ann.expect("SELECT column_name FROM system.grants WHERE name = 'staff' AND privilege = 'UPDATE'", "id");
    Session::open(&served.url()).expect("SELECT name FROM system.tables", "staff");
    assert!(!ann.fails("UPDATE staff SET id = 9999", "23514").text.contains("4711"));
    assert_says(&admin.fails("UPDATE staff SET id = 9999", "23514").detail, &["4711"]);

    for role in ["admin", "ann"] {
        let mut raw = served.raw();
        raw.query(&format!("SET ROLE {role}; COPY staff FROM STDIN (ON_ERROR reject)"));
        assert!(raw.message(b'd', format!("{role}\tx\t1\n")).message(b'c', "").replies().contains("COPY 0"));
    }
    admin.expect("SELECT loaded_by FROM system.rejects ORDER BY 1", "admin, ann");
    ann.expect("SELECT loaded_by FROM system.rejects", "ann");
    admin.run("ALTER USER ann RENAME TO former");
    new_user(&served, &admin, "ann").expect("SELECT count(*) FROM system.rejects", "0");
}

#[test]
fn a_creator_of_roles_cannot_make_itself_more() {
    let (served, admin, ann) = start();
    admin.run("ALTER USER ann CREATEROLE; CREATE USER other; GRANT CREATE ON SCHEMA public TO ann");
    new_user(&served, &ann, "bob").expect("SELECT current_user", "bob");
    ann.run("ALTER USER bob NOLOGIN; CREATE TOKEN of_bob WITH (role = bob); CREATE VIEW v AS SELECT 1 AS n");
    for sql in [
        "CREATE USER boss SUPERUSER",
        "CREATE USER boss IN ROLE admin",
        "ALTER USER admin PASSWORD 'mine'",
        "ALTER USER other PASSWORD 'mine'",
        "ALTER TOKEN of_bob SET (role = admin)",
        "ALTER VIEW v OWNER TO admin",
        "REASSIGN OWNED BY ann TO admin",
        "CREATE SCHEMA s AUTHORIZATION admin",
    ] {
        ann.fails(sql, DENIED);
    }
    admin.fails("ALTER USER admin NOLOGIN", "42939");
}

#[test]
fn a_token_is_shown_once_and_never_stored() {
    let (served, admin, ann) = start();
    let token = admin.run("CREATE TOKEN loader WITH (role = ann, expires = '2100-01-01 00:00+00')");
    assert!(token.starts_with("trickle_") && files_holding(served.data(), &token[token.len() - 32..]).is_empty());
    admin.expect("SELECT * FROM system.tokens", "loader ann 2100-01-01 00:00:00+00");
    ann.expect("SELECT * FROM system.tokens", "");
    admin.expect(
        "SHOW CREATE TOKEN loader",
        "CREATE TOKEN loader WITH (role = ann, expires = '2100-01-01 00:00:00+00')",
    );
    admin.fails("CREATE TOKEN loader WITH (role = ann)", "42710");
    assert_says(&admin.fails("CREATE TOKEN other WITH (rol = ann)", "22023").text, &["\"role\""]);
    assert_ne!(admin.run("CREATE OR REPLACE TOKEN loader WITH (role = ann)"), token);
    admin.fails("DROP USER ann", "2BP01");
    admin.run("DROP TOKEN loader; DROP USER ann");
}

#[test]
fn a_mirror_keeps_its_grants_when_it_is_rebuilt_and_new_tables_get_the_defaults() {
    let pair =
        Pair::mirroring("CREATE TABLE t (id int PRIMARY KEY, n int, hidden int); INSERT INTO t VALUES (1, 2, 3)", "");
    let ann = new_user(&pair.served, &pair.mirror, "ann");
    ann.fails("SELECT id FROM shop.t", DENIED);
    ann.expect("SELECT count(*) FROM system.sources", "0");
    pair.mirror.run(
        "GRANT USAGE ON SCHEMA shop TO ann; GRANT SELECT (id, n) ON shop.t TO ann;
         ALTER DEFAULT PRIVILEGES IN SCHEMA shop GRANT SELECT ON TABLES TO ann",
    );
    pair.source
        .run("ALTER TABLE t ALTER n TYPE text; CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (5)");
    ann.until("WAIT FOR SOURCE shop; SELECT n || '!', later.id FROM shop.t, shop.later", "2! 5");
    ann.fails("SELECT hidden FROM shop.t", DENIED);
    ann.expect("SELECT name, url FROM system.sources", "shop NULL");
    ann.expect("SELECT count(*) FROM system.microbatches", "0");
}
