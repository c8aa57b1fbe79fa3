//! Pipelines, against the same queries run by DataFusion's own joins and aggregates.
//!
//! `TRICKLEHOUSE_TEST_SEEDS=100` runs a hundred times the usual queries.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::fixture::{Fixture, lines};

/// Keys that are dense, sparse, at the ends of their type, text and wide; each NULL in some blocks only.
fn rows(ids: &str, salt: usize) -> String {
    let nulled =
        |value: &str, every: usize| format!("CASE WHEN n > 600 AND n % {every} = 0 THEN NULL ELSE {value} END");
    let columns = [
        "n AS id".to_owned(),
        format!("{} AS few", nulled(&format!("((n + {salt}) % 5)::smallint"), 11)),
        format!("{} AS dense", nulled(&format!("(n * 37 + {salt}) % 1500 - 200"), 13)),
        format!("{} AS sparse", nulled("(n % 900)::bigint * 1000000007", 17)),
        "CASE n % 400 WHEN 0 THEN 9223372036854775807 WHEN 1 THEN -9223372036854775808 ELSE n % 700 END AS extreme"
            .into(),
        format!(
            "{} AS word",
            nulled("CASE n % 4 WHEN 0 THEN '' WHEN 1 THEN 'air' ELSE 'a rather long word ' || n % 9 END", 7)
        ),
        format!("{} AS note", nulled("'a note that is about ' || n % 1100", 19)),
        format!("{} AS price", nulled(&format!("(((n * 7919 + {salt}) % 200000 - 5000) / 100.0)::numeric(12,2)"), 23)),
        "((n % 800) * CASE WHEN n > 1500 THEN 1e22 ELSE 1 END)::numeric(30,2) AS huge".into(),
        "date '2020-01-01' + n / 9 AS day, n % 3 = 0 AS flag, (n % 50 / 4.0)::float8 AS share".into(),
    ];
    format!("SELECT {} FROM generate_series({ids}) n", columns.join(", "))
}

/// `big` is read by two threads. All three have packed, merged and open parts, and dead rows.
fn tables() -> Fixture {
    let fixture = Fixture::new();
    for (name, last) in [("big", 36_000), ("mid", 2_200), ("tiny", 12)] {
        let table = fixture.create(name, 1, &rows(&format!("1, {last}"), 0));
        fixture.store.pack(table).unwrap();
        for salt in 1..5 {
            fixture.upsert(table, &rows(&format!("{salt}, {}, {}", last + 9, last / 60 + 3), salt));
        }
        while fixture.store.maintain().unwrap() {}
        fixture.upsert(table, &rows(&format!("2, {last}, {}", last / 7), 9));
    }
    fixture
}

struct Writer(StdRng);

impl Writer {
    fn pick<'a>(&mut self, among: &[&'a str]) -> &'a str {
        among.choose(&mut self.0).unwrap()
    }

    fn test(&mut self, table: &str) -> String {
        let n = self.0.random_range(0..1500);
        let tests = [
            format!("@.id < {n}"),
            format!("@.id % 7 = {}", n % 7),
            format!("@.dense > {n}"),
            format!("@.few IN (1, {})", n % 5),
            format!("@.note LIKE '%about%{}%'", n % 30),
            format!("@.note ILIKE 'a%ABOUT {}%'", n % 30),
            "@.word <> 'air'".into(),
            "@.dense IS NULL".into(),
            "@.id < 0".into(),
            "true".into(),
            "true".into(),
        ];
        tests.choose(&mut self.0).unwrap().replace('@', table)
    }

    fn input(&mut self, table: &str, name: &str) -> String {
        let filtered = |this: &mut Self| format!("SELECT * FROM {table} WHERE {}", this.test(table));
        match self.0.random_range(0..8) {
            0 => format!("({} UNION ALL SELECT * FROM tiny) {name}", filtered(self)),
            1 => format!("({} ORDER BY id LIMIT 1700) {name}", filtered(self)),
            2 => format!(
                "(SELECT min(id) AS id, few, dense, max(sparse) AS sparse, max(extreme) AS extreme, min(word) AS word, \
                 min(note) AS note, sum(price) AS price, max(huge) AS huge, min(day) AS day, bool_or(flag) AS flag, \
                 max(share) AS share FROM {table} GROUP BY few, dense) {name}"
            ),
            _ => format!("({}) {name}", filtered(self)),
        }
    }

    /// One key keeps the pairs few.
    fn link(&mut self, left: &str, right: &str) -> String {
        let selective = [
            "L.id = R.id",
            "L.dense = R.id",
            "L.id = R.dense",
            "L.dense = R.dense",
            "L.sparse = R.sparse",
            "L.extreme = R.extreme",
            "L.extreme = R.id",
            "L.note = R.note",
            "L.huge = R.huge",
            "L.id + 1 = R.id",
            "L.id = R.id AND L.id = R.dense",
        ];
        let more = [
            "true",
            "true",
            "true",
            "L.few = R.few",
            "L.word = R.word AND L.flag = R.flag",
            "L.day <= R.day",
            "(L.few = 1 OR R.few = 2)",
        ];
        format!("{} AND {}", self.pick(&selective), self.pick(&more))
            .replace("L.", &format!("{left}."))
            .replace("R.", &format!("{right}."))
    }

    /// The inputs' names, and the `FROM` and `WHERE` that join them.
    fn joins(&mut self) -> (Vec<&'static str>, String) {
        let names = ["a", "b", "c", "d"][..self.0.random_range(1..=4)].to_vec();
        let first = self.pick(if names.len() < 3 { &["big", "mid"] } else { &["mid"] });
        let mut from = self.input(first, names[0]);
        for at in 1..names.len() {
            let kind = self.pick(&["JOIN", "JOIN", "JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]);
            let (table, earlier) = (self.pick(&["mid", "mid", "tiny"]), self.pick(&names[..at]));
            from += &format!(" {kind} {} ON {}", self.input(table, names[at]), self.link(earlier, names[at]));
        }
        let (not, outer, table) = (self.pick(&["", "NOT"]), self.pick(&names), self.pick(&["mid", "tiny"]));
        let filter = match self.0.random_range(0..3) {
            0 => format!("{not} EXISTS (SELECT FROM {} WHERE {})", self.input(table, "e"), self.link(outer, "e")),
            1 => self.test(outer),
            _ => "true".into(),
        };
        (names, format!("FROM {from} WHERE {filter}"))
    }

    fn of_any(&mut self, names: &[&str], among: &[&str], counts: std::ops::Range<usize>) -> Vec<String> {
        (0..self.0.random_range(counts)).map(|_| self.pick(among).replace('@', self.pick(names))).collect()
    }

    fn query(&mut self) -> String {
        let (names, rest) = self.joins();
        let keys = [
            "@.few",
            "@.dense",
            "@.sparse",
            "@.extreme",
            "@.word",
            "@.note",
            "@.huge",
            "@.flag",
            "@.id",
            "extract(month FROM @.day)",
            "length(@.word)",
            "@.id, @.note, @.price",
        ];
        let calls = [
            "count(*)",
            "count(@.word)",
            "count(DISTINCT @.dense)",
            "sum(@.id)",
            "sum(@.extreme)",
            "sum(@.huge)",
            "avg(@.price)",
            "sum(@.price * (1 - @.few) + @.dense)",
            "sum(7 - @.price * @.price)",
            "sum(@.sparse * 3 - @.id)",
            "sum(100 / @.few) FILTER (WHERE @.few > 1)",
            "count(*) FILTER (WHERE @.flag)",
            "sum(CASE WHEN @.word = 'air' THEN 1 ELSE 0 END)",
            "min(@.note)",
            "max(@.day)",
            "max(@.id) FILTER (WHERE @.flag)",
            "min(@.word) FILTER (WHERE @.id > 900)",
            "sum(@.share) FILTER (WHERE @.few = 2)",
            "bool_and(@.flag) FILTER (WHERE @.few = 2)",
            "sum(@.share)",
        ];
        let keys = self.of_any(&names, &keys, 0..4);
        let outputs = [keys.clone(), self.of_any(&names, &calls, 1..4)].concat().join(", ");
        let sets = self.pick(&["", "", "", "ROLLUP", "CUBE"]);
        let grouping = match (keys.join(", "), sets) {
            (keys, _) if keys.is_empty() => keys,
            (keys, "") => format!(" GROUP BY {keys}"),
            (keys, _) => format!(" GROUP BY {sets} ({keys})"),
        };
        format!("SELECT {outputs} {rest}{grouping}{}", self.pick(&["", "", " HAVING count(*) > 1"]))
    }
}

/// The sorted rows, or the error's code.
fn outcome(fixture: &Fixture, sql: &str, thrifty: bool) -> Result<Vec<String>, String> {
    let plan = fixture.plan(sql).unwrap_or_else(|error| panic!("{sql}: {error}"));
    let mut rows =
        lines(if thrifty { plan.thrifty() } else { plan }).map_err(|error| error.state().code().to_owned())?;
    rows.sort();
    Ok(rows)
}

#[test]
fn any_joins_and_aggregates_give_what_datafusion_gives() {
    let (fixture, mut answered) = (tables(), 0);
    let queries = 120 * std::env::var("TRICKLEHOUSE_TEST_SEEDS").map_or(1, |times| times.parse().unwrap());
    // The last four met faults of DataFusion's sort-merge joins.
    for seed in (0..queries).chain([324, 479, 1306, 2993]) {
        let sql = Writer(StdRng::seed_from_u64(seed)).query();
        let (given, expected) = (outcome(&fixture, &sql, false), outcome(&fixture, &sql, true));
        let differing =
            given.iter().flatten().zip(expected.iter().flatten()).find(|(given, expected)| given != expected);
        let counts = [&given, &expected].map(|rows| rows.as_ref().map(Vec::len));
        assert!(given == expected, "seed {seed}: {sql}\n{counts:?} {differing:?}\n{}", fixture.explain(&sql, false));
        answered += u64::from(given.is_ok_and(|rows| !rows.is_empty()));
    }
    assert!(answered > queries / 2, "only {answered} of the queries had rows");
}

#[test]
fn nulls_match_in_a_set_operation_and_arithmetic_fails_as_ever() {
    let fixture = tables();
    for sql in [
        "SELECT few, word FROM big INTERSECT SELECT few, word FROM mid WHERE id > 2000",
        "SELECT dense, note FROM mid EXCEPT SELECT dense, note FROM tiny",
        "SELECT count(*) FROM mid a JOIN mid b ON a.sparse IS NOT DISTINCT FROM b.sparse",
        "SELECT count(*) FROM tiny a JOIN mid b ON a.dense IS NOT DISTINCT FROM b.dense",
        "SELECT count(*), sum(a.id) FROM mid a JOIN mid b ON a.flag = b.flag AND a.id < 40",
        "SELECT few, word, grouping(few, word), max(id), count(*) FROM mid GROUP BY GROUPING SETS ((few), (word), ())",
        "SELECT few, max(id), count(*), sum(id) FROM mid WHERE id < 0 GROUP BY ROLLUP (few)",
        "SELECT count(DISTINCT word), count(DISTINCT few), max(word) FROM big WHERE id % 4 > 0",
        "SELECT sum(id * 59000) FROM big",
        "SELECT sum(id * 60000) FROM big",
        "SELECT sum(few * 9000::smallint) FROM mid",
        "SELECT sum(extreme - 1) FROM mid",
        "SELECT sum(extreme - 1) FROM mid WHERE extreme > 0",
        "SELECT sum(100 / few) FROM mid WHERE few <> 0",
        "SELECT sum(100 / few) FROM mid",
        "SELECT sum(huge * 1e10) FROM big",
        "SELECT sum(price::numeric(5,2)) FROM mid",
        "SELECT count(*), sum(price), min(note) FROM big WHERE id < 0",
    ] {
        assert_eq!(outcome(&fixture, sql, false), outcome(&fixture, sql, true), "{sql}");
    }
}

#[test]
fn groups_too_many_for_one_thread_are_each_given_once() {
    let fixture = Fixture::new();
    let columns = "n, nullif(n / 2 - 20000, 7) AS dense, (n / 2)::bigint << 30 AS round, \
                   nullif('a text for each two rows, ' || n / 2, 'a text for each two rows, 5000') AS name";
    let table = fixture.create("t", 1, &format!("SELECT {columns} FROM generate_series(1, 300000) n"));
    fixture.store.pack(table).unwrap();
    for keys in ["dense", "round", "name", "n % 3, name, dense", "ROLLUP (n % 3, dense)", "n, name"] {
        let last = if keys == "n, name" { "name" } else { "max(name)" };
        let groups = format!("SELECT count(*) AS rows, sum(n) AS total, {last} AS last FROM t GROUP BY {keys}");
        let sql = format!("SELECT rows, count(*), sum(total % 1009), min(last) FROM ({groups}) g GROUP BY 1");
        assert_eq!(outcome(&fixture, &sql, false), outcome(&fixture, &sql, true), "{sql}");
    }
}

#[test]
fn joins_are_ordered_by_their_size_and_not_as_they_were_written() {
    let sql = "SELECT count(*) FROM big a, big b, tiny c WHERE a.dense = b.dense AND b.id = c.id";
    let plan = tables().explain(sql, true);
    let joins: Vec<_> = plan.lines().filter(|line| line.contains("Join:")).collect();
    assert!(joins.len() == 2 && joins[0].contains("dense") && joins[1].contains("id"), "{plan}");
}

#[test]
fn an_aggregate_that_comes_twice_is_computed_once_and_one_that_differs_is_not() {
    let fixture = tables();
    let total = |value: &str, rest: &str| format!("(SELECT dense, {value} AS total FROM {rest} GROUP BY dense)");
    let first = total("sum(price)", "mid WHERE id > 5");
    for (second, shared) in [
        (first.clone(), 2),
        (total("sum(m.price)", "mid m WHERE m.id > 5"), 2),
        (total("sum(price)", "mid WHERE id > 900"), 0),
        (total("sum(price)", "big WHERE id > 5"), 0),
        (total("sum(price)", "recent('mid') WHERE id > 5"), 0),
        (total("max(price)", "mid WHERE id > 5"), 0),
        (total("sum(price) FILTER (WHERE flag)", "mid WHERE id > 5"), 0),
    ] {
        for sql in [
            format!("SELECT * FROM {first} a FULL JOIN {second} b ON a.dense = b.dense + 1"),
            format!("SELECT * FROM {first} a JOIN {second} b USING (dense) JOIN tiny ON tiny.id = a.dense"),
        ] {
            assert_eq!(outcome(&fixture, &sql, false), outcome(&fixture, &sql, true), "{sql}");
            assert_eq!(fixture.explain(&sql, false).matches(", shared").count(), shared, "{sql}");
        }
    }
    for volatile in [total("sum(random())", "mid"), total("sum(price)", "mid WHERE random() < 0.5")] {
        let sql = format!("SELECT * FROM {volatile} a FULL JOIN {volatile} b USING (dense)");
        assert!(!fixture.explain(&sql, false).contains(", shared"), "{sql}");
    }
}

#[test]
fn a_sort_merge_join_tests_a_column_that_it_does_not_give() {
    let fixture = Fixture::new();
    fixture.create("t", 1, "SELECT n AS id, n % 2 AS odd, 7 AS seven FROM generate_series(1, 4) n");
    let sql = "SELECT a.id, a.seven, b.id, b.seven FROM t a LEFT JOIN t b ON a.id = b.id AND (a.odd = 1 OR b.odd = 1)";
    let matched = |rows: Vec<String>| rows.iter().filter(|row| row.ends_with('7')).count();
    assert_eq!([false, true].map(|thrifty| outcome(&fixture, sql, thrifty).map(matched)), [Ok(2), Ok(2)]);
}

#[test]
fn a_row_with_many_partners_is_given_once_or_never() {
    let fixture = tables();
    for (outer, inner) in
        [("mid", "(SELECT * FROM mid WHERE id % 4 = 0)"), ("(SELECT * FROM mid WHERE id % 4 = 0)", "mid")]
    {
        for test in ["a.id <> b.id", "a.id > b.id + 2000", "a.dense = b.id + 0 * a.id", "a.price < b.price"] {
            for not in ["", "NOT"] {
                let sql = format!(
                    "SELECT id FROM {outer} a WHERE {not} EXISTS (SELECT FROM {inner} b WHERE a.flag = b.flag AND {test})"
                );
                assert_eq!(outcome(&fixture, &sql, false), outcome(&fixture, &sql, true), "{sql}");
            }
        }
    }
}

#[test]
fn keys_that_are_little_used_still_come_before_a_join_of_many_with_many() {
    let fixture = Fixture::new();
    for (parent, key_columns) in [("buyers", 1), ("sellers", 0)] {
        let rows = "SELECT 'p' || n AS id, n % 25 AS land FROM generate_series(1, 3000) n";
        fixture.store.pack(fixture.create(parent, key_columns, rows)).unwrap();
    }
    let rows = "SELECT 'p' || n % 20 + 1 AS buyer, 'p' || n % 19 + 1 AS seller FROM generate_series(1, 6000) n";
    fixture.store.pack(fixture.create("deals", 0, rows)).unwrap();
    let sql =
        "SELECT count(*) FROM deals, buyers b, sellers s WHERE buyer = b.id AND seller = s.id AND b.land = s.land";
    let plan = fixture.explain(sql, false);
    assert!(!plan.contains("on=[land = land]"), "{plan}");
}

#[test]
fn a_long_value_that_many_groups_carry_is_held_once() {
    let fixture = Fixture::new();
    let bodies = "SELECT n AS id, repeat('x', CASE n WHEN 1 THEN 400000 ELSE 20 END) || n AS body FROM generate_series(1, 500) n";
    fixture.create("pages", 1, bodies);
    fixture.create("links", 0, "SELECT n AS id, 1 AS page FROM generate_series(1, 8000) n");
    let groups = "SELECT links.id, pages.id, body FROM links JOIN pages ON pages.id = page GROUP BY 1, 2, 3";
    let plan = fixture.explain(&format!("SELECT count(body) FROM ({groups}) g"), true);
    assert!(plan.contains("output_rows=8000") && !plan.contains("AggregateExec"), "{plan}");
}
