//! The scan, against a plain copy of the same rows, with a table in every stage.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tricklehouse_query::memory_table;
use tricklehouse_store::{RowId, TableId};

use crate::fixture::{BLOCK_ROWS, Fixture, batches};

/// Rows for the ids that `ids` gives. `salt` makes them differ from earlier ones.
fn rows(ids: &str, salt: usize) -> String {
    format!(
        "SELECT n::bigint AS id, nullif((n * 7 + {salt}) % 100, 13)::smallint AS small, (n * 31 + {salt}) % 1000 AS other, \
         date '2020-01-01' + n / 50 AS day, date '2020-01-01' + (n * 13) % 900 AS due, \
         (nullif((n + {salt}) % 997, 5) / 4.0)::numeric(8,2) AS amount, \
         CASE n % 5 WHEN 0 THEN 'mail' WHEN 1 THEN 'ship' WHEN 2 THEN 'a special, long request ' || n % 7 WHEN 3 THEN '' END AS mode \
         FROM generate_series({ids}) n"
    )
}

fn delete(fixture: &Fixture, table: TableId, condition: &str) {
    let mut transaction = fixture.store.begin();
    for id in fixture.rows(&format!("SELECT _row FROM with_ids.t WHERE {condition}")) {
        assert!(transaction.delete(table, RowId(id.parse().unwrap())).unwrap());
    }
    fixture.store.commit(transaction).unwrap();
}

/// `t`, with packed, merged and open parts that all have dead rows; and `copy`, its live rows in memory.
fn staged() -> Fixture {
    let fixture = Fixture::new();
    let table = fixture.create("t", 1, &rows("1, 40000", 0));
    fixture.store.pack(table).unwrap();
    for salt in 1..8 {
        fixture.upsert(table, &rows(&format!("{salt}, 41000, 601"), salt));
    }
    while fixture.store.maintain().unwrap() {}
    fixture.upsert(table, &rows("2, 41000, 1202", 9));
    delete(&fixture, table, "id BETWEEN 900 AND 2100 OR other = 0");

    let plan = fixture.plan("SELECT * FROM t").unwrap();
    let columns = plan.columns().to_vec();
    let columns: Vec<_> = columns.iter().map(|(name, sql_type)| (name.as_str(), *sql_type)).collect();
    let copy = memory_table(&columns, batches(plan).unwrap()).unwrap();
    fixture.others.lock().insert("copy".into(), copy);
    fixture
}

fn condition(random: &mut StdRng) -> String {
    let operator = ["<", "<=", "=", ">=", ">", "<>"].choose(random).unwrap();
    let (n, not) = (random.random_range(0..1000), ["", "NOT"].choose(random).unwrap());
    match random.random_range(0..12) {
        0 => format!("id {operator} {}", n * 41),
        1 => format!("small {operator} {}", n / 10),
        2 => format!("other {not} BETWEEN {n} AND {}", n + 300),
        3 => format!("date '2020-01-01' + {n} {operator} day"),
        4 => format!("day {operator} due"),
        5 => format!("amount {operator} {n} / 3.0"),
        6 => format!("mode {not} IN ('mail', '', 'rail')"),
        7 => format!(
            "mode {not} LIKE '{}'",
            ["%special%request%", "s%", "%3", "ma%il", "mai%ail", "%", "_hip"].choose(random).unwrap()
        ),
        8 => format!("amount IS {not} NULL"),
        9 => format!("(id + small) % 7 {operator} 3"),
        10 => format!("mode {operator} 'ship'"),
        _ => format!("({} OR {})", condition(random), condition(random)),
    }
}

#[test]
fn any_filter_gives_the_rows_that_it_gives_on_a_plain_copy() {
    let (fixture, mut random) = (staged(), StdRng::seed_from_u64(7));
    for _ in 0..150 {
        let conditions: Vec<_> = (0..random.random_range(1..5)).map(|_| condition(&mut random)).collect();
        let outputs = ["count(*)", "count(*), sum(id), sum(amount), max(mode), min(due)"].choose(&mut random).unwrap();
        let query = |table| format!("SELECT {outputs} FROM {table} WHERE {}", conditions.join(" AND "));
        assert_eq!(fixture.rows(&query("t")), fixture.rows(&query("copy")), "{}", query("t"));
    }
}

#[test]
fn filters_from_joins_and_limits_lose_no_row() {
    let fixture = staged();
    for sql in [
        "SELECT count(*), sum(a.id) FROM @ a JOIN @ b ON a.id = b.other WHERE b.id < 40",
        "SELECT count(*), sum(a.id) FROM @ a JOIN @ b ON a.id = b.id + 1 AND a.mode = b.mode WHERE b.small < 50",
        "SELECT count(*), sum(a.id) FROM @ a JOIN @ b ON a.other = b.other AND a.id = b.id WHERE b.small = 7",
        "SELECT count(*) FROM @ a JOIN (VALUES (-9223372036854775808), (5), (9223372036854775807), (NULL)) v(id) USING (id)",
        "SELECT count(*), sum(a.id) FROM @ a JOIN @ b ON a.other = b.id JOIN @ c ON c.id = b.id WHERE c.small = 7",
        "SELECT a.id, b.id FROM @ a JOIN @ b ON a.other = b.id ORDER BY b.id DESC, a.id LIMIT 9",
        "SELECT count(*), count(b.id) FROM @ a LEFT JOIN (SELECT id FROM @ WHERE small = 3) b USING (id)",
        "SELECT count(*) FROM @ a WHERE NOT EXISTS (SELECT FROM @ b WHERE b.amount = a.amount AND b.id < 500)",
        "SELECT count(*) FROM (SELECT amount FROM @ WHERE id < 20 INTERSECT SELECT amount FROM @) s",
        "SELECT id, amount FROM @ ORDER BY amount DESC, id LIMIT 70",
        "SELECT id FROM @ ORDER BY day, id LIMIT 5 OFFSET 890",
        "SELECT count(*) FROM (SELECT id FROM @ WHERE small > 50 LIMIT 9000 OFFSET 10) s",
        "SELECT count(*), count(amount), min(id), max(day) FROM @",
        "WITH RECURSIVE r(id) AS (SELECT 3::bigint UNION ALL SELECT a.id * 3 FROM r JOIN @ a USING (id)) SELECT count(*) FROM r",
    ] {
        assert_eq!(fixture.rows(&sql.replace('@', "t")), fixture.rows(&sql.replace('@', "copy")), "{sql}");
    }
}

#[test]
fn a_deleted_row_cannot_make_a_filter_fail() {
    let fixture = staged();
    assert_eq!(fixture.rows("SELECT count(*) FROM t WHERE 1000 / other > 0"), fixture.rows("SELECT count(*) FROM t"));
    assert_eq!(
        fixture.try_rows("SELECT count(*) FROM t WHERE 1000 / (other - 1) > 0").unwrap_err().state().code(),
        "22012"
    );
}

#[test]
fn zone_maps_leave_blocks_unread() {
    let fixture = Fixture::new();
    let table = fixture.create("t", 1, &rows(&format!("1, {}", 20 * BLOCK_ROWS), 0));
    fixture.store.pack(table).unwrap();
    for sql in ["SELECT mode FROM t WHERE id = 700", "SELECT mode FROM t JOIN (VALUES (700), (701)) v(id) USING (id)"] {
        let plan = fixture.explain(sql, true);
        assert!(
            ["parts=[1 packed]", "blocks_pruned=19", "blocks_read=1,"].iter().all(|fact| plan.contains(fact)),
            "{plan}"
        );
    }
    assert!(!fixture.explain("SELECT count(*) FROM t", false).contains("Scan"));
}

#[test]
fn recent_has_the_rows_not_yet_packed_and_changes_has_both_sides_of_a_correction() {
    let fixture = Fixture::new();
    let table = fixture.create("t", 1, "VALUES (1, 'a'), (2, 'b')");
    fixture.store.pack(table).unwrap();
    let before = fixture.scope().commit;
    fixture.upsert(table, "VALUES (2, 'c'), (3, 'd')");
    assert_eq!(fixture.rows("SELECT * FROM recent('t') ORDER BY 1"), ["2|c", "3|d"]);
    let sql = format!(
        "SELECT column1, column2, _sign, _commit = current_commit(), _committed_at IS NULL FROM changes('t', {before}) ORDER BY 1, 3"
    );
    assert_eq!(fixture.rows(&sql), ["2|b|-1|t|f", "2|c|1|t|f", "3|d|1|t|f"]);
}

#[test]
fn any_join_of_a_table_with_itself_gives_the_rows_that_it_gives_on_a_plain_copy() {
    let (fixture, mut random) = (staged(), StdRng::seed_from_u64(11));
    for _ in 0..40 {
        let mut from = format!("(SELECT * FROM @ WHERE {}) t0", condition(&mut random));
        for at in 1..4 {
            let kind = ["JOIN", "JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"].choose(&mut random).unwrap();
            let key = ["id", "other", "small", "id + 1"].choose(&mut random).unwrap();
            let (earlier, last) = (random.random_range(0..at), random.random_range(50..3000));
            from += &format!(" {kind} (SELECT * FROM @ WHERE id < {last}) t{at} ON t{at}.id = t{earlier}.{key}");
        }
        let sql = format!("SELECT count(*), sum(t0.id), sum(t1.id), sum(t2.other), count(t3.mode) FROM {from}");
        assert_eq!(fixture.rows(&sql.replace('@', "t")), fixture.rows(&sql.replace('@', "copy")), "{sql}");
    }
}
