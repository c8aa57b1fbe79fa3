//! Queries whose answers were recorded from PostgreSQL 15 or 18, by `cases/record`.
//!
//! A case is a statement on one line, and under it either `! SQLSTATE` or `= ` before the column names and
//! before each row. Rows are compared in order only if the statement ends with an `ORDER BY`.

use tricklehouse_types::SqlType;

use crate::fixture::{Fixture, lines};

/// A bare `numeric` is shown without the trailing zeros that PostgreSQL would keep.
fn without_trailing_zeros(row: &str, columns: &[(String, SqlType)]) -> String {
    let cells = row.split('|').zip(columns).map(|(cell, (_, sql_type))| match sql_type {
        SqlType::Numeric if cell.contains('.') => cell.trim_end_matches('0').trim_end_matches('.'),
        _ => cell,
    });
    cells.collect::<Vec<_>>().join("|")
}

/// What the statement gave, and what it should have.
fn outcome(fixture: &Fixture, sql: &str, recorded: &[&str]) -> (Vec<String>, Vec<String>) {
    let mut expected: Vec<_> = recorded.iter().map(|line| line.get(2..).unwrap_or("").to_owned()).collect();
    let result = fixture.plan(sql).and_then(|plan| Ok((plan.columns().to_vec(), lines(plan)?)));
    let (columns, mut rows) = match result {
        Ok(result) => result,
        Err(error) if expected == [error.state().code()] => return (expected.clone(), expected),
        Err(error) => return (vec![format!("{} {error}", error.state().code())], expected),
    };
    expected[1..].iter_mut().for_each(|row| *row = without_trailing_zeros(row, &columns));
    if sql.rsplit_once("ORDER BY").is_none_or(|(_, keys)| keys.matches(')').count() > keys.matches('(').count()) {
        rows.sort();
        expected[1..].sort();
    }
    rows.insert(0, columns.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join("|"));
    (rows, expected)
}

fn check(cases: &str) {
    let fixture = Fixture::new();
    let mut lines = cases.lines().filter(|line| !line.is_empty() && !line.starts_with("--")).peekable();
    let mut failures = Vec::new();
    while let Some(sql) = lines.next() {
        let recorded: Vec<_> = std::iter::from_fn(|| lines.next_if(|line| line.starts_with(['=', '!']))).collect();
        if let Some((name, query)) = sql.strip_prefix("CREATE TABLE ").and_then(|rest| rest.split_once(" AS ")) {
            fixture.create(name, 0, query);
            continue;
        }
        let (given, expected) = outcome(&fixture, sql, &recorded);
        if given != expected {
            failures.push(format!("{sql}\n   given: {given:?}\nexpected: {expected:?}"));
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n\n"));
}

#[test]
fn numbers_have_the_digits_that_postgresql_gives() {
    check(include_str!("cases/numbers.sql"));
}

#[test]
fn text_and_time_behave_as_in_postgresql() {
    check(include_str!("cases/scalars.sql"));
}

#[test]
fn joins_subqueries_groups_and_windows_give_the_rows_that_postgresql_gives() {
    check(include_str!("cases/relations.sql"));
}

#[test]
fn a_window_keeps_its_place_from_batch_to_batch() {
    check(include_str!("cases/windows.sql"));
}

#[test]
fn floats_frames_and_patterns_keep_to_postgresql_at_their_edges() {
    check(include_str!("cases/functions.sql"));
}

#[test]
fn arrays_and_uuids_behave_as_in_postgresql() {
    check(include_str!("cases/arrays.sql"));
}

#[test]
fn documents_behave_as_in_postgresql() {
    check(include_str!("cases/json.sql"));
}

#[test]
fn templates_and_calendars_give_what_postgresql_gives() {
    check(include_str!("cases/templates.sql"));
}

#[test]
fn text_numbers_documents_and_arrays_are_built_as_in_postgresql() {
    check(include_str!("cases/building.sql"));
}

#[test]
fn functions_give_the_rows_that_they_give_in_postgresql() {
    check(include_str!("cases/sets.sql"));
}

#[test]
fn a_correlated_subquery_of_any_shape_has_the_answer_of_postgresql() {
    check(include_str!("cases/correlated.sql"));
}

#[test]
fn infinite_dates_behave_as_in_postgresql() {
    check(include_str!("cases/infinity.sql"));
}

#[test]
fn a_wrong_query_has_the_sqlstate_that_postgresql_gives() {
    check(include_str!("cases/errors.sql"));
}

#[test]
fn a_rewritten_query_keeps_its_answer() {
    check(include_str!("cases/rewrites.sql"));
}

#[test]
fn a_result_that_would_keep_under_16_digits_is_refused() {
    let fixture = Fixture::new();
    fixture.create("tiny", 0, "SELECT n, CASE n WHEN 1 THEN 1e-30 ELSE 0 END AS x FROM generate_series(1, 3) n");
    for sql in [
        "SELECT 1e-30 / 3e5",
        "SELECT -1e-22 / 30",
        "SELECT 1e-30 / 1e20",
        "SELECT 1 / 3e30",
        "SELECT x / 7 FROM tiny",
        "SELECT avg(x) FROM tiny",
        "SELECT avg(x) FROM tiny GROUP BY n > 0",
        "SELECT avg(x) OVER () FROM tiny",
        "SELECT avg(x) OVER (ORDER BY n) FROM tiny",
        "SELECT 1e-20 * 1e-20",
        "SELECT x * (1 / 3.0) FROM tiny",
        "SELECT (1 / 3e12) * (-1 / 7e12)",
    ] {
        let error = fixture.try_rows(sql).unwrap_err();
        assert_eq!(error.state().code(), "22003", "{sql}");
        assert!(error.to_string().contains("16 significant digits"), "{sql}: {error}");
    }
    for (sql, expected) in [
        ("SELECT 1e-22 / 3", "0.00000000000000000000003333333333333333"),
        ("SELECT 1e-30 / -4e5", "-0.0000000000000000000000000000000000025"),
        ("SELECT 0 / 3e30", "0"),
        ("SELECT avg(x) FROM tiny WHERE n < 3", "0.0000000000000000000000000000005"),
        ("SELECT 5e-20 * 2e-19", "0.00000000000000000000000000000000000001"),
        ("SELECT x * (1 / 4.0) FROM tiny WHERE n = 1", "0.00000000000000000000000000000025"),
        ("SELECT (1 / 3.0) * (1 / 3.0) * (1 / 7.0)", "0.0158730158730158730152380952380952381"),
    ] {
        assert_eq!(fixture.rows(sql), [expected], "{sql}");
    }
}

#[test]
fn a_shape_that_would_get_a_wrong_answer_is_refused() {
    let fixture = Fixture::new();
    fixture.create("j", 0, "SELECT NULL::int AS x, 1 AS y");
    let state = |sql: &str| fixture.try_rows(sql).map_err(|error| error.state().code());
    for sql in [
        "WITH q AS (SELECT random() r) SELECT a.r = b.r FROM q a, q b",
        "WITH q AS (SELECT (SELECT random()) r), p AS (SELECT * FROM q) SELECT * FROM p, q",
        "WITH RECURSIVE q AS (SELECT random() r), t AS (SELECT 1 n UNION SELECT 2 FROM t, q) SELECT * FROM t",
        "SELECT * FROM (SELECT random() r FROM j) a, LATERAL (SELECT y FROM j WHERE y > a.r LIMIT 2) l",
        "SELECT * FROM j a, LATERAL (SELECT count(*) FROM j b WHERE b.y = a.y GROUP BY ROLLUP (x)) l",
        "SELECT coalesce(nullif(random(), 0.5), y + 1) FROM j",
        "SELECT j FROM j",
        "SELECT 'aa' ~ '(a)\\1'",
        "SELECT 'ab' ~ 'a(?=b)'",
        "SELECT rank(1) WITHIN GROUP (ORDER BY y) FROM j",
        "SELECT (x, y) = (SELECT 1, 2) FROM j",
        "WITH RECURSIVE t(b) AS (SELECT '1.0'::jsonb UNION SELECT '1' FROM t) SELECT * FROM t",
        "SELECT count(*) OVER (ORDER BY date 'infinity' + y RANGE '1 day' PRECEDING) FROM j",
        "SELECT extract(year FROM date 'infinity')",
        "SELECT * FROM generate_series(timestamp '2024-01-01', 'infinity', '1 day')",
    ] {
        assert_eq!(state(sql), Err("0A000"), "{sql}");
    }
    let doubling = (0..22).fold("x".to_owned(), |inner, _| format!("coalesce({inner}, 1 / y)"));
    assert_eq!(state(&format!("SELECT {doubling} FROM j")), Err("54001"));
}

#[test]
fn a_subquery_does_not_fail_on_rows_that_never_reach_it() {
    check(include_str!("cases/guards.sql"));
}
