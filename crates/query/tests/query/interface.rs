//! Parameters, targets and compiled expressions: what the statements that write are built on.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array};
use tricklehouse_query::{Input, Parameters, Target, sql_type, sqlparser::ast};
use tricklehouse_types::SqlType::{self, *};
use tricklehouse_types::{Result, Value};

use crate::fixture::{Fixture, expression, lines, parse, text};

const MONEY: SqlType = Decimal { precision: 5, scale: 2 };

fn sales() -> Fixture {
    let fixture = Fixture::new();
    let columns = "n AS id, (n * 1.5)::numeric(5,2) AS amount, date '2024-01-01' + n AS day, 'ab'::char(4) AS code";
    fixture.create("sales", 1, &format!("SELECT {columns} FROM generate_series(1, 9) n"));
    fixture
}

fn target(sql_type: SqlType) -> Option<Target> {
    Some(Target { column: "c".into(), sql_type })
}

fn assigned(fixture: &Fixture, sql: &str, types: &[SqlType]) -> Result<Vec<String>> {
    let targets: Vec<_> = types.iter().copied().map(target).collect();
    lines(fixture.engine.plan(&fixture.scope(), parse(sql)?, Parameters::Bound(&[], &[]), &targets)?)
}

#[test]
fn a_parameter_takes_its_type_from_its_use() {
    let fixture = sales();
    let cases: [(&str, &[SqlType]); 8] = [
        ("SELECT $1", &[Text]),
        ("SELECT * FROM sales WHERE id = $1 AND day > $2 LIMIT $3 OFFSET $4", &[Integer, Date, BigInt, BigInt]),
        ("SELECT amount * $1, $2::int + 1 FROM sales", &[Numeric, Integer]),
        ("SELECT 1 FROM sales WHERE id IN ($1, $2) AND code LIKE $3", &[Integer, Integer, Text]),
        ("SELECT substr($1, $2), coalesce($3, 1.5::float8)", &[Text, Integer, Double]),
        ("SELECT $1 IS NULL OR day = $1 FROM sales", &[Date]),
        ("SELECT $2 UNION SELECT id FROM sales", &[Text, Integer]),
        ("SELECT id FROM changes('sales', $1)", &[BigInt]),
    ];
    for (sql, expected) in cases {
        let plan = fixture.engine.plan(&fixture.scope(), parse(sql).unwrap(), Parameters::Declared(&[]), &[]).unwrap();
        assert_eq!(plan.parameters(), expected, "{sql}");
    }
}

#[test]
fn a_bound_query_has_the_columns_that_were_described() {
    let fixture = sales();
    let sql = "SELECT amount * $1, round(amount, $2), amount + $2 FROM sales WHERE code = $3 ORDER BY id LIMIT $2";
    let plan = |parameters| fixture.engine.plan(&fixture.scope(), parse(sql).unwrap(), parameters, &[]).unwrap();
    let described = plan(Parameters::Declared(&[None, Some(Integer)]));
    let values = [Numeric.parse_text("0.5").unwrap(), Value::Int(1), "ab  ".into()];
    let bound = plan(Parameters::Bound(described.parameters(), &values));
    assert_eq!(bound.columns(), described.columns());
    assert_eq!(lines(bound).unwrap(), ["0.75|1.5|2.50"]);
}

#[test]
fn each_cell_is_cast_for_its_target() {
    let fixture = sales();
    let values = "VALUES (1.005, '2024-02-29', 'ab   ', 2.5), ('7', NULL, 12, 1::float8)";
    let rows = assigned(&fixture, values, &[MONEY, Date, Varchar(Some(3)), Integer]).unwrap();
    assert_eq!(rows, ["1.01|2024-02-29|ab |3", "7.00|NULL|12|1"]);
    let select = "SELECT amount / 7, '2024-02-29', NULL FROM sales ORDER BY id LIMIT 1";
    assert_eq!(assigned(&fixture, select, &[MONEY, Date, Integer]).unwrap(), ["0.21|2024-02-29|NULL"]);

    let refusals = [
        ("VALUES (1000)", MONEY, "22003"),
        ("SELECT amount * 100 FROM sales", MONEY, "22003"),
        ("VALUES ('abcd')", Varchar(Some(3)), "22001"),
        ("SELECT day FROM sales", Char(3), "22001"),
        ("VALUES ('x')", Integer, "22P02"),
        ("SELECT code FROM sales", Integer, "42804"),
        ("VALUES (1)", Boolean, "42804"),
    ];
    for (sql, sql_type, state) in refusals {
        assert_eq!(assigned(&fixture, sql, &[sql_type]).unwrap_err().state().code(), state, "{sql}");
    }
    let query = parse("VALUES ($1, $2 + 1)").unwrap();
    let plan = fixture.engine.plan(&fixture.scope(), query, Parameters::Declared(&[]), &[target(Date), target(MONEY)]);
    assert_eq!(plan.unwrap().parameters(), [Date, Integer]);
}

#[test]
fn a_compiled_expression_takes_new_rows_and_parameters() {
    let fixture = Fixture::new();
    let inputs = ["t", "excluded"].map(|name| Input { qualifier: name.into(), columns: vec![("n".into(), Integer)] });
    let compile = |sql: &str, to| fixture.engine.compile(&fixture.scope(), &inputs, vec![(expression(sql), to)], &[]);
    let compiled = compile("coalesce(t.n, 0) / 3.0 + excluded.n * $1", target(MONEY)).unwrap();
    assert_eq!(compiled.parameters(), [Integer]);
    assert!(compiled.is_reusable());
    let columns: [ArrayRef; 2] =
        [Arc::new(Int32Array::from(vec![Some(1), None])), Arc::new(Int32Array::from(vec![2, 3]))];
    let evaluate = |factor| compiled.evaluate(&columns, 2, &[Value::Int(factor)]);
    assert_eq!(text(compiled.columns(), &evaluate(10).unwrap(), 2), ["20.33", "30.00"]);
    assert_eq!(evaluate(1000).unwrap_err().state().code(), "22003");

    let now = compile("now()", None).unwrap();
    assert!(!now.is_reusable());
    assert_eq!(text(now.columns(), &now.evaluate(&columns, 2, &[]).unwrap(), 1), ["2027-01-02 03:04:05+00"]);
    for (sql, state) in [("(SELECT 1)", "0A000"), ("1 IN (SELECT 1)", "0A000"), ("sum(t.n)", "42803"), ("n", "42702")] {
        assert_eq!(compile(sql, None).err().unwrap().state().code(), state, "{sql}");
    }
}

#[test]
fn the_session_is_what_the_scope_says() {
    let fixture = sales();
    let sql =
        "SELECT current_user, current_date, current_commit(), current_database(), current_schema, left(version(), 13)";
    assert_eq!(fixture.rows(sql), [format!("admin|2027-01-02|{}|main|public|PostgreSQL 18", fixture.scope().commit)]);
}

#[test]
fn settings_come_from_the_catalog() {
    let fixture = Fixture::new();
    let sql = "SELECT current_setting('DateStyle'), current_setting('x', true), current_schemas(true)";
    assert_eq!(fixture.rows(sql), ["ISO, MDY|NULL|{pg_catalog,public}"]);
    assert_eq!(fixture.try_rows("SELECT current_setting('x')").unwrap_err().state().code(), "42704");
}

#[test]
fn a_view_sees_nothing_of_the_statement_around_it() {
    let fixture = sales();
    let sql = r#"WITH sales AS (SELECT 0) SELECT v.first, n FROM views."SELECT max(id), count(*) n FROM sales" v"#;
    assert_eq!(fixture.rows(sql), ["9|9"]);
    for (sql, state) in [
        (r#"SELECT (SELECT * FROM views."SELECT id") FROM sales"#, "42703"),
        (r#"SELECT * FROM views."SELECT $1""#, "42P02"),
        ("SELECT * FROM views.itself", "54001"),
    ] {
        assert_eq!(fixture.try_rows(sql).unwrap_err().state().code(), state, "{sql}");
    }
}

#[test]
fn grouping_by_a_key_fixes_the_other_columns() {
    assert_eq!(sales().rows("SELECT id, amount, count(*) FROM sales GROUP BY id ORDER BY day LIMIT 1"), ["1|1.50|1"]);
}

#[test]
fn a_column_is_not_cast_to_meet_a_constant() {
    let sql =
        "SELECT id FROM sales WHERE day < date '2024-01-01' + interval '3' day AND amount > 0.06 - 0.001 AND id < 7.5";
    let plan = sales().explain(sql, false);
    assert!(plan.contains("filters=[day < 2024-01-04, amount >= 0.06, id < 8]"), "{plan}");
}

#[test]
fn what_would_be_ignored_is_refused() {
    let fixture = sales();
    for sql in [
        "SELECT * FROM sales FOR UPDATE",
        "SELECT * FROM (SELECT * FROM sales FOR SHARE) s",
        "SELECT * FROM sales TABLESAMPLE BERNOULLI (10) REPEATABLE (1)",
        "SELECT * INTO other FROM sales",
        "SELECT code COLLATE \"de_DE\" FROM sales",
        "SELECT (SELECT sum(s.id)) FROM sales s",
        "WITH gone AS (DELETE FROM sales RETURNING *) SELECT * FROM gone",
    ] {
        assert_eq!(fixture.try_rows(sql).unwrap_err().state().code(), "0A000", "{sql}");
    }
}

#[test]
fn types_go_by_the_names_that_postgresql_has_for_them() {
    let named = |name: &str| match expression(&format!("NULL::{name}")) {
        ast::Expr::Cast { data_type, .. } => sql_type(&data_type).map_err(|error| error.state().code()),
        other => panic!("{other}"),
    };
    let known = [("float", Double), ("float(24)", Real), ("pg_catalog.int8", BigInt), ("timestamptz", TimestampTz)];
    for (name, expected) in known.into_iter().chain([("numeric", Numeric), ("dec(5,2)", MONEY), ("char", Char(1))]) {
        assert_eq!(named(name), Ok(expected));
    }
    for name in ["inet", "xml[]", "serial", "bit(3)", "numeric(39,0)", "time with time zone"] {
        assert_eq!(named(name), Err("0A000"), "{name}");
    }
    assert_eq!((named("tinyint"), named("varchar(0)")), (Err("42704"), Err("22023")));
}
