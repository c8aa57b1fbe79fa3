"""psycopg 3, on the database that libpq's environment variables name."""

import unittest
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta

import psycopg
from psycopg import errors
from psycopg.types.json import Json, Jsonb

from samples import COLUMNS, LITERALS, NULLS, SAMPLES, VALUES, Sample


def parameter(sample: Sample):
    if not sample.is_document:
        return sample.value
    wrap = Jsonb if sample.sql_type.startswith("jsonb") else Json
    return [wrap(sample.value[0]), None] if sample.sql_type.endswith("[]") else wrap(sample.value)


class Psycopg(unittest.TestCase):
    def setUp(self):
        self.db = self.connect()

    def connect(self, **options):
        return self.enterContext(psycopg.connect(autocommit=True, **options))

    def one(self, sql, parameters=None, **options):
        return self.db.execute(sql, parameters, **options).fetchone()[0]

    def test_every_type_is_read_in_text_and_in_binary(self):
        for binary in (False, True):
            self.assertEqual(self.db.execute(f"SELECT {LITERALS}", binary=binary).fetchone(), VALUES)

    def test_every_type_is_a_parameter_in_text_and_in_binary(self):
        self.db.execute(f"CREATE TEMP TABLE t ({COLUMNS})")
        for placeholder in ("%t", "%b"):
            insert = f"INSERT INTO t VALUES ({', '.join([placeholder] * len(SAMPLES))})"
            self.db.execute(insert, [parameter(sample) for sample in SAMPLES])
            self.db.execute(insert, NULLS)
        self.assertEqual(self.db.execute("SELECT * FROM t ORDER BY c0").fetchall(), [VALUES, VALUES, NULLS, NULLS])

    def test_every_type_is_copied_both_ways_in_text_and_in_binary(self):
        # psycopg has no writer for char(n).
        self.db.execute(f"CREATE TEMP TABLE t ({COLUMNS.replace(' char(', ' varchar(')})")
        types = [column.type_code for column in self.db.execute("SELECT * FROM t").description]
        for form in ("text", "binary"):
            self.db.execute("TRUNCATE t")
            with self.db.cursor().copy(f"COPY t FROM STDIN (FORMAT {form})") as copy:
                copy.set_types(types)
                copy.write_row([parameter(sample) for sample in SAMPLES])
                copy.write_row(NULLS)
            self.assertEqual(self.db.execute("SELECT * FROM t ORDER BY c0").fetchall(), [VALUES, NULLS])
            with self.db.cursor().copy(f"COPY (SELECT * FROM t ORDER BY c0) TO STDOUT (FORMAT {form})") as copy:
                copy.set_types(types)
                self.assertEqual(list(copy.rows()), [VALUES, NULLS])

    def test_a_copy_that_the_client_abandons_loads_nothing(self):
        self.db.execute("CREATE TEMP TABLE t (n int)")
        with self.assertRaises(KeyError), self.db.cursor().copy("COPY t FROM STDIN") as copy:
            copy.write_row([1])
            raise KeyError
        self.assertEqual(self.one("SELECT count(*) FROM t"), 0)

    def test_columns_are_described_with_their_sizes_and_names_may_repeat(self):
        sql = "SELECT c.id, o.id, email, amount FROM customers c JOIN sales.orders o ON c.id = customer"
        described = [(column.name, column.type_display) for column in self.db.execute(sql).description]
        self.assertEqual(
            described, [("id", "int4"), ("id", "int8"), ("email", "varchar(40)"), ("amount", "numeric(12,2)")]
        )

    def test_errors_have_their_own_classes(self):
        for sql, error in [
            ("SELEC 1", errors.SyntaxError),
            ("SELECT * FROM missing", errors.UndefinedTable),
            ("SELECT missing FROM customers", errors.UndefinedColumn),
            ("SELECT 'x'::int", errors.InvalidTextRepresentation),
            ("INSERT INTO customers VALUES (9, 'ann@example.com')", errors.UniqueViolation),
            ("INSERT INTO customers VALUES (9, NULL)", errors.NotNullViolation),
            ("UPDATE sales.orders SET amount = 0", errors.CheckViolation),
        ]:
            with self.subTest(sql), self.assertRaises(error):
                self.db.execute(sql)

    def test_an_aborted_transaction_takes_only_a_rollback_which_also_deallocates(self):
        self.db.autocommit = False
        for _ in range(2):
            self.assertEqual(self.one("SELECT %s + 1", [1], prepare=True), 2)
            self.assertRaises(errors.DivisionByZero, self.db.execute, "SELECT 1 / 0")
            self.assertRaises(errors.InFailedSqlTransaction, self.db.execute, "SELECT 1")
            self.db.rollback()
        self.assertRaises(errors.InvalidSqlStatementName, self.db.execute, "DEALLOCATE _pg3_0")
        self.db.rollback()

    def test_an_inner_transaction_rolls_back_alone(self):
        self.db.execute("CREATE TEMP TABLE t (n int PRIMARY KEY)")
        with self.db.transaction():
            self.db.execute("INSERT INTO t VALUES (1)")
            with self.assertRaises(errors.UniqueViolation), self.db.transaction():
                self.db.execute("INSERT INTO t VALUES (2)")
                self.db.execute("INSERT INTO t VALUES (1)")
        self.assertEqual(self.one("SELECT array_agg(n) FROM t"), [1])

    def test_a_read_only_transaction_says_so_and_refuses_writes(self):
        self.db.isolation_level, self.db.read_only = psycopg.IsolationLevel.REPEATABLE_READ, True
        with self.assertRaises(errors.ReadOnlySqlTransaction), self.db.transaction():
            self.assertEqual(self.one("SHOW transaction_isolation"), "repeatable read")
            self.assertEqual(self.one("SELECT current_setting('transaction_read_only')"), "on")
            self.db.execute("DELETE FROM sales.orders")
        self.assertEqual(self.one("SHOW transaction_read_only"), "off")

    def test_executemany_is_a_pipeline_that_returns_rows_and_fails_as_one(self):
        self.db.execute("CREATE TEMP TABLE t (n int PRIMARY KEY)")
        cursor = self.db.cursor()
        cursor.executemany("INSERT INTO t VALUES (%s) RETURNING -n", [[n] for n in range(20)], returning=True)
        self.assertEqual([result.fetchone()[0] for result in cursor.results()], [-n for n in range(20)])
        self.assertRaises(errors.UniqueViolation, cursor.executemany, "INSERT INTO t VALUES (%s)", [[20], [0]])
        self.assertEqual(self.one("SELECT count(*) FROM t WHERE n = ANY(%s)", [[0, 19, 20]]), 2)

    def test_a_server_side_cursor_is_read_in_pieces(self):
        for binary in (False, True):
            with self.db.transaction(), self.db.cursor("numbers", binary=binary) as cursor:
                cursor.execute("SELECT n FROM generate_series(1, %s::int) n ORDER BY n", [1000])
                self.assertEqual(cursor.fetchmany(2), [(1,), (2,)])
                cursor.scroll(10)
                self.assertEqual([n for (n,) in cursor], list(range(13, 1001)))

    def test_a_held_cursor_outlives_its_transaction_and_keeps_its_rows(self):
        self.db.execute("CREATE TEMP TABLE t AS SELECT generate_series(1, 300) AS n")
        with self.db.cursor("held", withhold=True) as cursor:
            cursor.execute("SELECT n FROM t ORDER BY n")
            self.db.execute("DROP TABLE t")
            self.assertEqual([n for (n,) in cursor], list(range(1, 301)))

    def test_a_running_query_is_cancelled(self):
        with ThreadPoolExecutor() as pool:
            running = pool.submit(self.db.execute, "SELECT pg_sleep(600)")
            # A request that comes before the query does nothing.
            while not wait([running], timeout=0.02).done:
                self.db.cancel_safe()
        self.assertRaises(errors.QueryCanceled, running.result)
        self.assertEqual(self.one("SELECT 1"), 1)

    def test_statement_timeout_stops_a_query(self):
        self.db.execute("SET statement_timeout = '50ms'")
        with self.assertRaisesRegex(errors.QueryCanceled, "statement timeout"):
            self.db.execute("SELECT pg_sleep(600)")

    def test_settings_belong_to_one_connection(self):
        other = self.connect(options="-c search_path=sales", application_name="report")
        self.assertEqual(self.one("SELECT set_config('TimeZone', %s, false)", ["Asia/Tokyo"]), "Asia/Tokyo")
        self.assertEqual(self.one("SELECT now()").utcoffset(), timedelta(hours=9))
        self.assertEqual(self.one("SELECT current_schema()"), "public")
        theirs = other.execute("SELECT current_setting('TimeZone'), count(*) FROM orders").fetchone()
        self.assertEqual((*theirs, other.info.parameter_status("application_name")), ("UTC", 3, "report"))

    def test_a_connection_knows_its_server_and_itself(self):
        other = self.connect(target_session_attrs="read-write")
        self.assertRegex(self.one("SELECT version()"), rf"^PostgreSQL {self.db.info.server_version // 10000}\.")
        self.assertEqual(self.one("SELECT pg_backend_pid()"), self.db.info.backend_pid)
        self.assertNotEqual(other.info.backend_pid, self.db.info.backend_pid)
