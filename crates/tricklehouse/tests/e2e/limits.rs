//! Statements as large as people send are answered, and larger ones are refused without harm.

use crate::rig::program::Served;
use crate::rig::session::Session;

fn chain(term: impl Fn(usize) -> String, between: &str, terms: usize) -> String {
    (0..terms).map(term).collect::<Vec<_>>().join(between)
}

#[test]
fn long_lists_are_answered() {
    let served = Served::start();
    let session = Session::open(&served.url());
    session.run("CREATE TABLE t AS SELECT n, n::text AS code, n AS id FROM generate_series(1, 10) n");
    let count = |condition: String| session.run(&format!("SELECT count(*) FROM t WHERE {condition}"));
    assert_eq!(count(chain(|at| format!("t.id = {}", 2 * at), " OR ", 5000)), "5");
    assert_eq!(
        count(chain(|at| format!("id BETWEEN {at} AND {at} AND lower(code) = '{}'", at | 1), " OR ", 5000)),
        "5"
    );
    assert_eq!(count(format!("{}true{}", "(".repeat(90), chain(|at| format!(" AND n <> {})", at + 4), "", 90))), "3");
    assert_eq!(count(format!("n IN ({})", chain(|at| (at + 5).to_string(), ", ", 100_000))), "6");
    assert_eq!(count(format!("code NOT IN ({})", chain(|at| format!("'{}'", at + 5), ", ", 100_000))), "4");
}

#[test]
fn a_statement_that_is_too_long_is_refused() {
    let served = Served::start();
    let session = Session::open(&served.url());
    session.fails(&format!("SELECT '{}'", "x".repeat(16 << 20)), "54000");
    session.fails(&format!("SELECT 1 IN ({}1)", "1,".repeat(1_000_000)), "54000");
    session.expect(&format!("SELECT length('{}')", "x".repeat(1 << 20)), "1048576");
}

#[test]
fn a_text_that_would_be_huge_is_refused_before_it_is_built() {
    let served = Served::start();
    let session = Session::open(&served.url());
    for sql in [
        "SELECT array_to_string(array_fill(1, ARRAY[100000]), repeat('y', 100000))".into(),
        "SELECT string_agg('a', repeat('y', 1000000)) FROM generate_series(1, 8000)".into(),
        format!("SELECT concat({}) FROM repeat('y', 5000000) s", chain(|_| "s".into(), ", ", 90)),
        format!("SELECT concat_ws(s, {}) FROM repeat('y', 5000000) s", chain(|_| "1".into(), ", ", 90)),
    ] {
        session.fails(&sql, "54000");
    }
}

#[test]
fn nothing_nests_deep_enough_to_end_the_process() {
    let served = Served::start();
    let session = Session::open(&served.url());
    let shapes = [
        ("SELECT ", "(SELECT ", "1", ")"),
        ("SELECT ", "- ", "1", ""),
        ("SELECT ", "NOT ", "true", ""),
        ("SELECT ", "abs(", "1", ")"),
        ("SELECT ", "ARRAY[", "1", "]"),
        ("SELECT ", "ROW(", "1", ")"),
        ("SELECT ", "CASE WHEN true THEN ", "1", " END"),
        ("SELECT ", "CAST(", "1", " AS int)"),
        ("SELECT ", "INTERVAL ", "'1 day'", ""),
        ("SELECT ", "", "1::int", "[]"),
        ("SELECT ", "", "'{}'::jsonb", " -> 'a'"),
        ("SELECT ", "", "(ARRAY[1])", "[1]"),
        ("SELECT ", "", "1", " IS NULL"),
        ("SELECT 1", "", "", " + or + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 BETWEEN 1 AND 2 + t.or"),
        ("SELECT 1::", "ARRAY<", "int", "> "),
        ("SELECT 1::", "TABLE(a ", "int", ")"),
        ("SELECT * FROM t", "", "", " PIVOT (sum(a) FOR b IN (1))"),
        ("SELECT * FROM JSON_TABLE('1', '$' ", "COLUMNS (NESTED PATH '$' ", "COLUMNS (a int PATH '$')", ")"),
        ("SELECT ", "ARRAY[", "an error here", "]"),
        ("SELECT * FROM ", "(", "generate_series(1, 2) a", ")"),
        ("SELECT * FROM ", "(SELECT * FROM ", "generate_series(1, 2) a", ") a"),
        ("SELECT * FROM t ", "JOIN t ", "", " ON true"),
        ("", "WITH a AS (", "SELECT 1", ") SELECT * FROM a"),
        ("", "(", "SELECT 1", ")"),
        ("", "EXPLAIN ", "SELECT 1", ""),
        ("", "PREPARE p AS ", "SELECT 1", ""),
        ("SELECT '", "[", "", "]"),
    ];
    for depth in [45, 190, 3000] {
        for (start, open, middle, close) in shapes {
            let end = if start.ends_with('\'') { "'::jsonb" } else { "" };
            let sql = format!("{start}{}{middle}{}{end}", open.repeat(depth), close.repeat(depth));
            let state = session.attempt(&sql).err().map(|error| error.state);
            assert!(state.as_deref() != Some("XX000"), "{depth} of {open}{close}");
        }
    }
    session.expect("SELECT 1", "1");
}
