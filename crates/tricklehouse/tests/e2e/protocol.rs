//! The protocol, message by message. Each flow runs on us and on PostgreSQL, and must get the same replies.

use crate::rig::postgres::Postgres;
use crate::rig::program::Served;
use crate::rig::raw::Raw;

const INT4: u32 = 23;
const INT8: u32 = 20;

macro_rules! flows {
    ($(fn $name:ident($raw:ident) $body:block)*) => {
        $(
            #[test]
            fn $name() {
                let served = Served::start();
                play(served.raw(), |$raw| $body);
            }
        )*

        #[test]
        fn postgresql_gives_the_replies_that_the_flows_expect() {
            let postgres = Postgres::start();
            let flows: &[fn(&mut Raw)] = &[$(|$raw| $body),*];
            for (number, flow) in flows.iter().enumerate() {
                play(postgres.raw(&format!("flow{number}")), *flow);
            }
        }
    };
}

fn play(mut raw: Raw, flow: fn(&mut Raw)) {
    let created = raw.query("CREATE TABLE t (id int PRIMARY KEY, name text); INSERT INTO t VALUES (1, 'a'), (2, NULL)");
    assert_eq!(created, "CREATE TABLE; INSERT 0 2; ready I");
    flow(&mut raw);
}

#[track_caller]
fn assert_row_count(raw: &mut Raw, rows: usize) {
    assert_eq!(raw.query("SELECT count(*) AS n FROM t"), format!("columns n:20; row {rows}; SELECT 1; ready I"));
}

flows! {
    fn a_simple_query_answers_each_of_its_statements(raw) {
        assert_eq!(
            raw.query("SELECT * FROM t ORDER BY 1; DELETE FROM t WHERE id = 2 RETURNING id; SELECT id FROM t LIMIT 0"),
            "columns id:23 name:25; row 1 a; row 2 NULL; SELECT 2; \
             columns id:23; row 2; DELETE 1; columns id:23; SELECT 0; ready I"
        );
    }

    fn an_empty_query_is_not_an_error(raw) {
        assert_eq!(raw.query(" ; -- nothing"), "empty; ready I");
        raw.parse("", "", &[]).describe('S', "").bind("", "", &[]).execute("", 0);
        assert_eq!(raw.sync(), "parsed; takes []; no data; bound; empty; ready I");
    }

    fn the_statements_of_a_simple_query_fail_together(raw) {
        let replies = raw.query("INSERT INTO t VALUES (3); INSERT INTO t VALUES (1); INSERT INTO t VALUES (4)");
        assert_eq!(replies, "INSERT 0 1; ERROR 23505; ready I");
        assert_eq!(raw.query("INSERT INTO t VALUES (3); SELEC 1"), "ERROR 42601; ready I");
        assert_row_count(raw, 2);
    }

    fn ready_tells_the_state_of_the_transaction(raw) {
        assert_eq!(raw.query("BEGIN; DELETE FROM t"), "BEGIN; DELETE 2; ready T");
        assert_eq!(raw.query("SELEC"), "ERROR 42601; ready E");
        assert_eq!(raw.query("SELECT 1"), "ERROR 25P02; ready E");
        assert_eq!(raw.query("COMMIT"), "ROLLBACK; ready I");
        assert_row_count(raw, 2);
    }

    fn notices_come_before_their_tag(raw) {
        assert_eq!(raw.query("DROP TABLE IF EXISTS absent"), "NOTICE 00000; DROP TABLE; ready I");
        assert_eq!(raw.query("COMMIT"), "WARNING 25P01; COMMIT; ready I");
    }

    fn a_changed_setting_is_reported(raw) {
        assert_eq!(raw.settings["client_encoding"], "UTF8");
        assert_eq!(raw.settings["standard_conforming_strings"], "on");
        assert_eq!(raw.query("SET application_name = 'till'"), "SET; ready I");
        assert_eq!(raw.settings["application_name"], "till");
    }

    fn a_named_statement_is_described_and_outlives_its_transaction(raw) {
        raw.parse("find", "SELECT name FROM t WHERE id = $1", &[]).describe('S', "find");
        raw.parse("add", "INSERT INTO t VALUES ($1, $2)", &[INT8]).describe('S', "add");
        assert_eq!(raw.sync(), "parsed; takes [23]; columns name:25; parsed; takes [20, 25]; no data; ready I");
        assert_eq!(raw.bind("", "add", &["3", "c"]).execute("", 0).sync(), "bound; INSERT 0 1; ready I");
        assert_eq!(raw.bind("", "find", &["3"]).execute("", 0).sync(), "bound; row c; SELECT 1; ready I");
    }

    fn each_parameter_and_column_has_its_own_format(raw) {
        raw.parse("", "INSERT INTO t VALUES ($1, $2), ($3, $4) RETURNING id, name", &[INT4]);
        raw.bind_as("", "", &[1, 0, 0, 1], &[Some(&[0, 0, 1, 2]), Some(b"x"), Some(b"7"), None], &[1, 0]);
        assert_eq!(
            raw.describe('P', "").execute("", 0).sync(),
            "parsed; bound; columns id:23b name:25; \
             row \\x00\\x00\\x01\\x02 x; row \\x00\\x00\\x00\\x07 NULL; INSERT 0 2; ready I"
        );
    }

    fn a_row_limit_suspends_a_portal_and_the_next_execute_resumes_it(raw) {
        raw.query("BEGIN; INSERT INTO t VALUES (3), (4), (5)");
        raw.parse("s", "SELECT id FROM t ORDER BY id", &[]).bind("p", "s", &[]).bind("q", "s", &[]);
        assert_eq!(raw.execute("p", 2).sync(), "parsed; bound; bound; row 1; row 2; suspended; ready T");
        assert_eq!(raw.execute("q", 1).execute("p", 2).sync(), "row 1; suspended; row 3; row 4; suspended; ready T");
        assert_eq!(raw.execute("p", 2).execute("p", 2).sync(), "row 5; SELECT 1; SELECT 0; ready T");
    }

    fn a_portal_ends_with_its_transaction(raw) {
        raw.parse("s", "SELECT id FROM t ORDER BY id", &[]).bind("p", "s", &[]);
        assert_eq!(raw.execute("p", 1).sync(), "parsed; bound; row 1; suspended; ready I");
        assert_eq!(raw.execute("p", 1).sync(), "ERROR 34000; ready I");
        raw.query("BEGIN");
        raw.bind("p", "s", &[]).execute("p", 1).sync();
        raw.query("COMMIT; BEGIN");
        assert_eq!(raw.execute("p", 1).sync(), "ERROR 34000; ready E");
    }

    fn a_failed_transaction_yields_no_more_rows(raw) {
        raw.query("BEGIN");
        raw.parse("", "SELECT id FROM t", &[]).bind("p", "", &[]).execute("p", 1).sync();
        raw.query("SELECT * FROM absent");
        assert_eq!(raw.execute("p", 1).sync(), "ERROR 25P02; ready E");
    }

    fn a_portal_never_writes_twice(raw) {
        raw.pipeline("UPDATE t SET id = id + 10").execute("", 0);
        assert_eq!(raw.sync(), "parsed; bound; UPDATE 2; ERROR 55000; ready I");
    }

    fn names_are_taken_until_they_are_closed(raw) {
        assert_eq!(raw.parse("s", "SELECT 1", &[]).parse("s", "SELECT 2", &[]).sync(), "parsed; ERROR 42P05; ready I");
        assert_eq!(raw.bind("p", "s", &[]).bind("p", "s", &[]).sync(), "bound; ERROR 42P03; ready I");
        raw.bind("p", "s", &[]).close('P', "p");
        assert_eq!(raw.describe('P', "p").sync(), "bound; forgotten; ERROR 34000; ready I");
        raw.close('S', "s").close('S', "s");
        assert_eq!(raw.bind("", "s", &[]).sync(), "forgotten; forgotten; ERROR 26000; ready I");
    }

    fn deallocate_forgets_statements_of_the_protocol(raw) {
        raw.parse("a", "SELECT 1", &[]).parse("b", "SELECT 2", &[]).sync();
        assert_eq!(raw.query("DEALLOCATE a"), "DEALLOCATE; ready I");
        assert_eq!(raw.query("DEALLOCATE a"), "ERROR 26000; ready I");
        assert_eq!(raw.query("DEALLOCATE ALL"), "DEALLOCATE ALL; ready I");
        assert_eq!(raw.describe('S', "b").sync(), "ERROR 26000; ready I");
    }

    fn a_failed_parse_does_not_leave_the_unnamed_statement_before_it(raw) {
        assert_eq!(raw.parse("", "DELETE FROM t", &[]).sync(), "parsed; ready I");
        assert_eq!(raw.parse("", "SELECT 1; SELECT 2", &[]).sync(), "ERROR 42601; ready I");
        assert_eq!(raw.bind("", "", &[]).execute("", 0).sync(), "ERROR 26000; ready I");
    }

    fn flush_brings_replies_without_ending_the_transaction(raw) {
        raw.pipeline("INSERT INTO t VALUES (3)").message(b'H', "");
        assert_eq!([raw.reply(), raw.reply(), raw.reply()], ["parsed", "bound", "INSERT 0 1"]);
        raw.pipeline("INSERT INTO t VALUES (3)").message(b'H', "");
        assert_eq!([raw.reply(), raw.reply(), raw.reply()], ["parsed", "bound", "ERROR 23505"]);
        assert_eq!(raw.sync(), "ready I");
        assert_row_count(raw, 2);
    }

    fn an_error_skips_to_sync_and_the_next_pipeline_runs(raw) {
        raw.pipeline("INSERT INTO t VALUES (3)").pipeline("SELECT * FROM absent").pipeline("DELETE FROM t");
        raw.message(b'S', "").pipeline("INSERT INTO t VALUES (4)").message(b'S', "");
        assert_eq!(raw.replies(), "parsed; bound; INSERT 0 1; ERROR 42P01; ready I");
        assert_eq!(raw.replies(), "parsed; bound; INSERT 0 1; ready I");
        assert_row_count(raw, 3);
    }

    fn bad_parameters_are_refused_at_bind(raw) {
        raw.parse("s", "INSERT INTO t VALUES ($1, $2) RETURNING id, name", &[]).sync();
        assert_eq!(raw.bind("", "s", &["3"]).sync(), "ERROR 08P01; ready I");
        assert_eq!(raw.bind("", "s", &["three", "c"]).sync(), "ERROR 22P02; ready I");
        assert_eq!(raw.bind("", "s", &["3000000000", "c"]).sync(), "ERROR 22003; ready I");
        assert_eq!(raw.bind("", "s", &["3", "a\0b"]).sync(), "ERROR 22021; ready I");
        assert_eq!(raw.bind_as("", "s", &[], &[Some(b"3"), Some(b"\xff")], &[]).sync(), "ERROR 22021; ready I");
        assert_eq!(raw.bind_as("", "s", &[1], &[Some(&[0; 5]), None], &[]).sync(), "ERROR 22P03; ready I");
        assert_eq!(raw.bind_as("", "s", &[0, 0, 0], &[None, None], &[]).sync(), "ERROR 08P01; ready I");
        assert_eq!(raw.bind_as("", "s", &[], &[None, None], &[0, 0, 0]).sync(), "ERROR 08P01; ready I");
        assert_eq!(raw.bind_as("", "s", &[2], &[Some(b"3"), None], &[]).sync(), "ERROR 22023; ready I");
    }

    fn a_parameter_is_stored_by_the_limits_that_its_column_has_at_that_run(raw) {
        raw.query("CREATE TABLE p (id int PRIMARY KEY, price numeric(5,2), code varchar(2), padded char(3))");
        raw.parse("s", "INSERT INTO p VALUES ($1, $2, $3, $4), ($1 + 0 - 100, $2, $3, $4)", &[]);
        raw.parse("plain", "INSERT INTO p VALUES ($1, $2, $3, $4)", &[INT8]).sync();
        let run = |raw: &mut Raw, name, values: [&str; 4]| {
            raw.bind("", name, &values).execute("", 0).sync().trim_start_matches("bound; ").to_owned()
        };
        for name in ["s", "plain"] {
            assert_eq!(run(raw, name, ["1", "999.995", "a", "b"]), "ERROR 22003; ready I");
            assert_eq!(run(raw, name, ["1", "one", "a", "b"]), "ERROR 22P02; ready I");
            assert_eq!(run(raw, name, ["1", "1", "abc", "b"]), "ERROR 22001; ready I");
            assert_eq!(run(raw, name, ["1", "1", "a", "b\0"]), "ERROR 22021; ready I");
            assert_eq!(run(raw, name, ["3000000000", "1", "a", "b"]), "ERROR 22003; ready I");
        }
        assert_eq!(run(raw, "s", ["1", "1.005", "ab  ", "c"]), "INSERT 0 2; ready I");
        assert_eq!(run(raw, "plain", ["2", "1.005", "ab  ", "c"]), "INSERT 0 1; ready I");
        raw.query("ALTER TABLE p ALTER price TYPE numeric(7,3), ALTER code TYPE varchar(3)");
        assert_eq!(run(raw, "plain", ["3", "1.005", "abc", "c"]), "INSERT 0 1; ready I");
        assert_eq!(
            raw.query("SELECT concat(id, '|', price, '|', code, '|', octet_length(padded)) AS p FROM p ORDER BY id"),
            "columns p:25; row -99|1.010|ab|3; row 1|1.010|ab|3; row 2|1.010|ab|3; row 3|1.005|abc|3; SELECT 4; ready I"
        );
    }

    fn a_query_that_is_not_utf8_is_refused(raw) {
        assert_eq!(raw.message(b'Q', b"INSERT INTO t VALUES (3, 'caf\xe9')\0").replies(), "ERROR 22021; ready I");
        assert_row_count(raw, 2);
    }

    fn a_statement_is_refused_once_its_columns_have_changed(raw) {
        raw.parse("s", "SELECT * FROM t", &[]).sync();
        raw.query("ALTER TABLE t ADD COLUMN extra int");
        let replies = raw.bind_as("", "s", &[], &[], &[1, 1]).execute("", 0).sync();
        assert_eq!(replies.trim_start_matches("bound; "), "ERROR 0A000; ready I");
    }

    fn copy_in_takes_data_that_is_cut_anywhere(raw) {
        assert_eq!(raw.query("COPY t FROM STDIN"), "copy in 2");
        raw.message(b'd', b"3\tcaf\xc3").message(b'd', b"\xa9\n4").message(b'd', "\t\\N\n").message(b'c', "");
        assert_eq!(raw.replies(), "COPY 2; ready I");
        assert_eq!(
            raw.query("COPY (SELECT * FROM t WHERE id > 2 ORDER BY id) TO STDOUT"),
            r"copy out 2; data 3\tcaf\xc3\xa9\n; data 4\t\\N\n; copy done; COPY 2; ready I"
        );
    }

    fn copy_in_works_in_the_extended_protocol(raw) {
        assert_eq!(raw.pipeline("COPY t (id) FROM STDIN").sync(), "parsed; bound; copy in 1");
        assert_eq!(raw.message(b'd', "3\n").message(b'c', "").sync(), "COPY 1; ready I");
        assert_row_count(raw, 3);
    }

    fn a_copy_that_fails_loads_nothing(raw) {
        raw.query("COPY t FROM STDIN");
        assert_eq!(raw.message(b'd', "3\tc\n").message(b'f', "disk error\0").replies(), "ERROR 57014; ready I");
        raw.query("COPY t FROM STDIN");
        raw.message(b'd', "3\tc\nfour\td\n").message(b'd', "5\te\n").message(b'c', "");
        assert_eq!(raw.replies(), "ERROR 22P02; ready I");
        assert_row_count(raw, 2);
    }
}
