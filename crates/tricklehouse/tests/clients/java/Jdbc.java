import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.math.BigDecimal;
import java.sql.*;
import java.time.*;
import java.util.*;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.postgresql.PGConnection;
import org.postgresql.util.PGInterval;
import org.postgresql.util.PGobject;

/** pgJDBC, on the database that libpq's environment variables name. Each check has a connection of its own. */
final class Jdbc {
    /** The driver names a statement at its fifth run, and asks for binary results from the sixth. */
    private static final int RUNS = 7;

    private interface Check { void run(Connection db) throws Exception; }

    private interface Action { void run() throws Exception; }

    private record Sample(String type, String text, Object value) {}

    public static void main(String[] arguments) throws Exception {
        // The driver makes this the session's zone.
        TimeZone.setDefault(TimeZone.getTimeZone("America/St_Johns"));
        String url = "jdbc:postgresql://%s:%s/main".formatted(System.getenv("PGHOST"), System.getenv("PGPORT"));
        String user = System.getenv("PGUSER");
        for (Check check : List.<Check>of(Jdbc::types, Jdbc::arrays, Jdbc::fetchSize, Jdbc::batches, Jdbc::session,
                Jdbc::changedTable, Jdbc::cancel, Jdbc::binaryCopy, Jdbc::resultColumns, Jdbc::metadata)) {
            try (Connection db = DriverManager.getConnection(url, user, System.getenv("PGPASSWORD"))) {
                check.run(db);
            }
        }
    }

    private static List<Sample> samples() throws SQLException {
        String digits = "-1234567890123456789012345678.9012345678";
        String key = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
        return List.of(
            new Sample("boolean", "true", true),
            new Sample("smallint", "-32768", Short.MIN_VALUE),
            new Sample("integer", "2147483647", Integer.MAX_VALUE),
            new Sample("bigint", "-9223372036854775808", Long.MIN_VALUE),
            new Sample("real", "1.5", 1.5f),
            new Sample("double precision", "0.30000000000000004", 0.1 + 0.2),
            new Sample("numeric(38,10)", digits, new BigDecimal(digits)),
            new Sample("numeric", "0.00001", new BigDecimal("0.00001")),
            new Sample("text", "na\u00efve", "na\u00efve"),
            new Sample("varchar(5)", "", ""),
            new Sample("char(4)", "ab", "ab  "),
            new Sample("bytea", "\\x00ff", new byte[] {0, -1}),
            new Sample("date", "1999-12-31", LocalDate.of(1999, 12, 31)),
            new Sample("time", "23:59:59.000001", LocalTime.parse("23:59:59.000001")),
            new Sample("timestamp", "9999-01-02 03:04:05.5", LocalDateTime.parse("9999-01-02T03:04:05.5")),
            new Sample("timestamptz", "2027-01-02 00:00", OffsetDateTime.parse("2027-01-02T03:30Z")),
            new Sample("interval", "14 months 3 days 4.5 seconds", new PGInterval(1, 2, 3, 0, 0, 4.5)),
            new Sample("uuid", key, UUID.fromString(key)),
            new Sample("json", "{\"b\":  1}", document("json", "{\"b\":  1}")),
            new Sample("jsonb", "{\"b\":  1}", document("jsonb", "{\"b\": 1}")));
    }

    private static PGobject document(String type, String text) throws SQLException {
        PGobject document = new PGobject();
        document.setType(type);
        document.setValue(text);
        return document;
    }

    /** Each value is sent under the type that the driver declares for it, and read in text and then in binary. */
    private static void types(Connection db) throws SQLException {
        for (Sample sample : samples()) {
            run(db, "CREATE TEMP TABLE t (v %s); INSERT INTO t VALUES ('%s')".formatted(sample.type, sample.text));
            try (PreparedStatement insert = db.prepareStatement("INSERT INTO t VALUES (?)");
                    PreparedStatement select = db.prepareStatement("SELECT v FROM t")) {
                insert.setObject(1, sample.value);
                same(1, insert.executeUpdate());
                for (int run = 0; run < RUNS; run++) {
                    ResultSet rows = select.executeQuery();
                    for (int row = 0; row < 2; row++) {
                        same(true, rows.next());
                        same(sample.value, sample.value instanceof byte[]
                            ? rows.getBytes(1) : rows.getObject(1, sample.value.getClass()));
                    }
                }
            }
            run(db, "DROP TABLE t");
        }
    }

    private static void arrays(Connection db) throws SQLException {
        Object[] names = {"a \"b\"", null};
        Object[] amounts = {new BigDecimal("1.25")};
        String sql = "SELECT ?, ?, array_agg(id) FROM customers WHERE id = ANY(?)";
        try (PreparedStatement select = db.prepareStatement(sql)) {
            select.setArray(1, db.createArrayOf("text", names));
            select.setArray(2, db.createArrayOf("numeric", amounts));
            select.setObject(3, new int[] {2, 3});
            for (int run = 0; run < RUNS; run++) {
                ResultSet rows = select.executeQuery();
                rows.next();
                same(names, rows.getArray(1).getArray());
                same(amounts, rows.getArray(2).getArray());
                same(new Object[] {2}, rows.getArray(3).getArray());
            }
        }
    }

    /** Two portals are read in turn, with writes between their pieces that neither sees. */
    private static void fetchSize(Connection db) throws SQLException {
        run(db, "CREATE TEMP TABLE t AS SELECT generate_series(1, 500) AS n");
        db.setAutoCommit(false);
        try (Statement first = db.createStatement(); Statement second = db.createStatement()) {
            first.setFetchSize(64);
            second.setFetchSize(100);
            ResultSet up = first.executeQuery("SELECT n FROM t ORDER BY n");
            ResultSet down = second.executeQuery("SELECT n FROM t ORDER BY n DESC");
            run(db, "DELETE FROM t");
            for (int n = 1; n <= 500; n++) {
                same(true, up.next() && down.next());
                same(List.of(n, 501 - n), List.of(up.getInt(1), down.getInt(1)));
            }
            same(false, up.next() || down.next());
        }
    }

    private static void batches(Connection db) throws SQLException {
        run(db, "CREATE TEMP TABLE t (id int GENERATED ALWAYS AS IDENTITY, n bigint UNIQUE, at timestamptz)");
        db.setAutoCommit(false);
        String[] returned = {"id"};
        try (PreparedStatement insert = db.prepareStatement("INSERT INTO t (n, at) VALUES (?, ?)", returned)) {
            for (int n = 0; n < 3; n++) {
                insert.setInt(1, n);
                insert.setTimestamp(2, n == 0 ? null : new Timestamp(n * 1000L));
                insert.addBatch();
            }
            same(new int[] {1, 1, 1}, insert.executeBatch());
            same("1; 2; 3", shown(insert.getGeneratedKeys(), "id"));
            Savepoint before = db.setSavepoint();
            fails("23505", insert::executeUpdate);
            fails("25P02", () -> run(db, "SELECT 1"));
            db.rollback(before);
            insert.setString(1, "7");
            fails("42804", insert::executeUpdate);
            db.rollback(before);
        }
        db.commit();
        same("3", value(db, "SELECT sum(extract(epoch FROM at))::int FROM t"));
    }

    /** What pools, Metabase and DBeaver do to a new connection. */
    private static void session(Connection db) throws SQLException {
        same(true, db.isValid(0));
        same("America/St_Johns", value(db, "SHOW timezone"));
        db.setTransactionIsolation(Connection.TRANSACTION_READ_UNCOMMITTED);
        db.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
        same(Connection.TRANSACTION_REPEATABLE_READ, db.getTransactionIsolation());
        db.setClientInfo("ApplicationName", "Bo's report");
        same("Bo's report", db.getClientInfo("ApplicationName"));
        db.setSchema("sales");
        same(List.of("main", "sales"), List.of(db.getCatalog(), db.getSchema()));
        run(db, "SET SESSION TIMEZONE TO 'Asia/Tokyo'");
        same("2027-01-02 19:00:00+09", value(db, "SELECT max(placed_at) FROM orders"));
        db.setReadOnly(true);
        db.setAutoCommit(false);
        fails("25006", () -> run(db, "DELETE FROM orders"));
    }

    /** The driver prepares a statement again when it is told that its columns have changed. */
    private static void changedTable(Connection db) throws SQLException {
        run(db, "CREATE TEMP TABLE t AS SELECT 1 AS n");
        try (PreparedStatement select = db.prepareStatement("SELECT * FROM t")) {
            for (int run = 0; run < RUNS; run++) {
                same("1", shown(select.executeQuery(), "n"));
            }
            run(db, "ALTER TABLE t ADD COLUMN m int DEFAULT 2");
            same("1 2", shown(select.executeQuery(), "n", "m"));
        }
    }

    private static void cancel(Connection db) throws Exception {
        FutureTask<Void> running = new FutureTask<>(() -> fails("57014", () -> run(db, "SELECT pg_sleep(600)")), null);
        new Thread(running).start();
        while (true) {
            try {
                running.get(20, TimeUnit.MILLISECONDS);
                break;
            } catch (TimeoutException stillRunning) {
                // A request that comes before the query does nothing.
                db.unwrap(PGConnection.class).cancelQuery();
            }
        }
        run(db, "SET statement_timeout = 50");
        fails("57014", () -> run(db, "SELECT pg_sleep(600)"));
    }

    private static void binaryCopy(Connection db) throws Exception {
        var copier = db.unwrap(PGConnection.class).getCopyAPI();
        var bytes = new ByteArrayOutputStream();
        run(db, "CREATE TEMP TABLE t (LIKE sales.orders)");
        same(3L, copier.copyOut("COPY sales.orders TO STDOUT (FORMAT binary)", bytes));
        same(3L, copier.copyIn("COPY t FROM STDIN (FORMAT binary)", new ByteArrayInputStream(bytes.toByteArray())));
        same("3", value(db, "SELECT count(*) FROM (SELECT * FROM t INTERSECT SELECT * FROM sales.orders) AS kept"));
    }

    private static void resultColumns(Connection db) throws SQLException {
        String sql = "SELECT c.id, o.id, email, amount FROM customers c, sales.orders o"
            + " WHERE placed_at > ? AND store = ?";
        try (PreparedStatement select = db.prepareStatement(sql)) {
            ParameterMetaData parameters = select.getParameterMetaData();
            same("timestamptz int2", parameters.getParameterTypeName(1) + " " + parameters.getParameterTypeName(2));
            ResultSetMetaData columns = select.getMetaData();
            same(List.of("id", "id"), List.of(columns.getColumnLabel(1), columns.getColumnLabel(2)));
            same(List.of(Types.INTEGER, Types.BIGINT), List.of(columns.getColumnType(1), columns.getColumnType(2)));
            same(List.of(40, 12, 2), List.of(columns.getPrecision(3), columns.getPrecision(4), columns.getScale(4)));
            same("varchar", columns.getColumnTypeName(3));
            same(List.of("customers", "orders"), List.of(columns.getTableName(1), columns.getTableName(2)));
            same(List.of(true, false), List.of(columns.isAutoIncrement(1), columns.isAutoIncrement(2)));
            same(ResultSetMetaData.columnNoNulls, columns.isNullable(4));
        }
        db.setAutoCommit(false);
        try (Statement editing = db.createStatement(ResultSet.TYPE_FORWARD_ONLY, ResultSet.CONCUR_UPDATABLE)) {
            ResultSet rows = editing.executeQuery("SELECT * FROM customers WHERE id = 2");
            rows.next();
            rows.updateString("city", "Hull");
            rows.updateRow();
        }
        same("York Hull", value(db, "SELECT string_agg(city, ' ' ORDER BY id) FROM customers"));
    }

    private static void metadata(Connection db) throws SQLException {
        DatabaseMetaData about = db.getMetaData();
        same(true, shown(about.getCatalogs(), "TABLE_CAT").contains("main"));
        same("sales", shown(about.getSchemas(null, "sal%"), "TABLE_SCHEM"));
        String[] kinds = {"TABLE", "VIEW"};
        same("customers TABLE Who buys; spending VIEW null",
            shown(about.getTables(null, "public", "%", kinds), "TABLE_NAME", "TABLE_TYPE", "REMARKS"));
        same("store int2 5 0 NO; id int8 19 0 NO; customer int4 10 0 YES; amount numeric 12 2 NO; "
                + "placed_at timestamptz 35 6 YES",
            shown(about.getColumns(null, "sales", "orders", "%"),
                "COLUMN_NAME", "TYPE_NAME", "COLUMN_SIZE", "DECIMAL_DIGITS", "IS_NULLABLE"));
        same("int4 YES null; varchar NO null; text NO Where they live; _text NO null",
            shown(about.getColumns(null, "public", "customers", "%"), "TYPE_NAME", "IS_AUTOINCREMENT", "REMARKS"));
        same("store 1; id 2", shown(about.getPrimaryKeys(null, "sales", "orders"), "COLUMN_NAME", "KEY_SEQ"));
        for (ResultSet keys : List.of(
                about.getImportedKeys(null, "sales", "orders"), about.getExportedKeys(null, "public", "customers"))) {
            same("placed_by customer customers id",
                shown(keys, "FK_NAME", "FKCOLUMN_NAME", "PKTABLE_NAME", "PKCOLUMN_NAME"));
        }
        same("orders_pkey store; orders_pkey id; orders_by_customer customer; orders_by_customer placed_at",
            shown(about.getIndexInfo(null, "sales", "orders", false, true), "INDEX_NAME", "COLUMN_NAME"));
        ResultSet privileges = about.getTablePrivileges(null, "sales", "orders");
        same(true, shown(privileges, "GRANTEE", "PRIVILEGE").contains("admin SELECT"));
        same(true, shown(about.getTypeInfo(), "TYPE_NAME", "DATA_TYPE").contains("; numeric " + Types.NUMERIC));
        same("", shown(about.getFunctions(null, "public", "%"), "FUNCTION_NAME"));
        same("", shown(about.getProcedures(null, "public", "%"), "PROCEDURE_NAME"));
        same(63, about.getMaxTableNameLength());
    }

    private static void run(Connection db, String sql) throws SQLException {
        try (Statement statement = db.createStatement()) {
            statement.execute(sql);
        }
    }

    private static String value(Connection db, String sql) throws SQLException {
        try (Statement statement = db.createStatement(); ResultSet rows = statement.executeQuery(sql)) {
            same(true, rows.next());
            return rows.getString(1);
        }
    }

    private static String shown(ResultSet rows, String... columns) throws SQLException {
        StringJoiner all = new StringJoiner("; ");
        while (rows.next()) {
            StringJoiner row = new StringJoiner(" ");
            for (String column : columns) {
                row.add(rows.getString(column));
            }
            all.add(row.toString());
        }
        return all.toString();
    }

    private static void same(Object expected, Object found) {
        if (!Objects.deepEquals(expected, found)) {
            throw new AssertionError("expected and found: " + Arrays.deepToString(new Object[] {expected, found}));
        }
    }

    private static void fails(String state, Action action) {
        try {
            action.run();
        } catch (Exception error) {
            if (error instanceof SQLException refusal && state.equals(refusal.getSQLState())) {
                return;
            }
            throw new AssertionError("expected " + state, error);
        }
        throw new AssertionError("expected " + state + ", but it succeeded");
    }
}
