//! No query ends the process, outgrows its memory, or runs on after it is dropped.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::datatypes::{Schema, SchemaRef};
use datafusion::catalog::streaming::StreamingTable;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::streaming::PartitionStream;

use crate::fixture::Fixture;

fn chain(term: impl Fn(usize) -> String, operator: &str, terms: usize) -> String {
    (0..terms).map(term).collect::<Vec<_>>().join(operator)
}

/// Tests run on threads with the 2 MB of stack that the server's have.
#[test]
fn a_long_statement_is_answered_or_refused() {
    let fixture = Fixture::new();
    fixture.create("t", 0, "SELECT n FROM generate_series(1, 10) n");
    let count = |condition: String| fixture.try_rows(&format!("SELECT count(*) FROM t WHERE {condition}"));
    assert_eq!(count(chain(|at| format!("n = {}", 2 * at), " OR ", 2000)).unwrap(), ["5"]);
    assert_eq!(count(chain(|at| format!("n > -{at}"), " AND ", 2000)).unwrap(), ["10"]);
    assert_eq!(count(format!("n IN ({})", chain(|at| (at + 5).to_string(), ", ", 20_000))).unwrap(), ["6"]);
    assert_eq!(count(chain(|_| "n".into(), " + ", 190) + " > 190").unwrap(), ["9"]);
    assert_eq!(fixture.rows(&chain(|at| format!("SELECT {at}"), " UNION ALL ", 190)).len(), 190);

    let nested = (0..22).fold("n > 0".to_owned(), |inner, _| format!("({inner}) BETWEEN false AND true"));
    let doubling = chain(|at| format!("c{} AS (SELECT * FROM c{at} UNION ALL SELECT * FROM c{at})", at + 1), ", ", 40);
    let stacked = chain(|at| format!("c{} AS (SELECT * FROM c{at})", at + 1), ", ", 5000);
    let mut refused = vec![
        format!("SELECT {nested} FROM t"),
        format!("WITH c0 AS (SELECT 1), {doubling} SELECT * FROM c40"),
        format!("WITH c0 AS (SELECT 1), {stacked} SELECT * FROM c5000"),
        format!("SELECT 1 FROM {}", chain(|at| format!("t t{at}"), ", ", 5000)),
    ];
    for terms in [2000, 11_900, 200_000] {
        refused.push(format!("SELECT {}", chain(|_| "1".into(), " + ", terms)));
        refused.push(format!("SELECT 1{}", "::x".repeat(terms)));
        refused.push(chain(|_| "SELECT 1, 2".into(), " UNION ", terms));
    }
    for sql in refused {
        assert_eq!(fixture.try_rows(&sql).unwrap_err().state().code(), "54001", "{}", &sql[..60]);
    }
}

#[derive(Debug)]
struct Panics(SchemaRef);

impl PartitionStream for Panics {
    fn schema(&self) -> &SchemaRef {
        &self.0
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        panic!("a fault in an operator")
    }
}

#[test]
fn a_panic_is_an_error_of_its_query_alone() {
    let (fixture, schema) = (Fixture::new(), Arc::new(Schema::empty()));
    let table = StreamingTable::try_new(Arc::clone(&schema), vec![Arc::new(Panics(schema))]).unwrap();
    fixture.others.lock().insert("faulty".into(), Arc::new(table));
    for sql in ["SELECT 1 FROM faulty", "SELECT count(*) FROM faulty GROUP BY random()"] {
        assert_eq!(fixture.try_rows(sql).unwrap_err().state().code(), "XX000");
    }
    assert_eq!(fixture.rows("SELECT count(*) FROM generate_series(1, 3)"), ["3"]);
}

#[test]
fn sorts_groups_and_joins_larger_than_memory_spill() {
    let fixture = Fixture::with_memory(64 << 20);
    let big = "(SELECT n, n * 7919::bigint % 400009 AS k, 'a text of some length ' || n AS note FROM generate_series(1, 400000) n)";
    let cases = [
        (
            format!("SELECT max(place) FROM (SELECT row_number() OVER (ORDER BY k, note) AS place FROM {big} a) s"),
            "400000",
        ),
        (
            format!("SELECT count(*), sum(total) FROM (SELECT sum(n) AS total FROM {big} a GROUP BY note) s"),
            "400000|80000200000",
        ),
        (format!("SELECT count(*), count(a.note || b.note) FROM {big} a JOIN {big} b USING (k)"), "400000|400000"),
    ];
    for (sql, expected) in &cases {
        assert_eq!(fixture.rows(sql), [*expected]);
    }
    std::thread::scope(|threads| {
        for (sql, expected) in &cases[..2] {
            threads.spawn(|| assert_eq!(fixture.rows(sql), [*expected]));
        }
    });
    let error =
        fixture.try_rows(&format!("SELECT length(string_agg(note || note || note, '')) FROM {big} a")).unwrap_err();
    assert_eq!(error.state().code(), "53200");
}

#[test]
fn dropping_the_rows_stops_the_query_and_frees_its_memory() {
    let fixture = Fixture::new();
    let (memory, began) = (fixture.store.memory(), Instant::now());
    let idle = memory.reserved_bytes();
    let wait_until = |done: &dyn Fn() -> bool| {
        while !done() {
            assert!(began.elapsed() < Duration::from_secs(60));
            std::thread::yield_now();
        }
    };
    let rows =
        fixture.plan("SELECT n % 1000, count(*) FROM generate_series(1, 9000000000000) n GROUP BY 1").unwrap().run();
    wait_until(&|| memory.reserved_bytes() > idle);
    drop(rows);
    wait_until(&|| memory.reserved_bytes() == idle);
}

#[tokio::test]
async fn an_engine_can_be_dropped_in_a_task() {
    drop(Fixture::new());
}
