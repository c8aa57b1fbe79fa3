// node-postgres, on the database that libpq's environment variables name.

const assert = require("node:assert/strict");
const { Buffer } = require("node:buffer");
const { Readable } = require("node:stream");
const { buffer } = require("node:stream/consumers");
const { pipeline } = require("node:stream/promises");
const { test } = require("node:test");

const { Client, Pool } = require("pg");
const copy = require("pg-copy-streams");
const Cursor = require("pg-cursor");

const DIGITS_38 = "-1234567890123456789012345678.9012345678";
const KEY = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";

// A type, a value as SQL spells it, and the same value as the driver gives and takes it.
const SAMPLES = [
  ["boolean", "true", true],
  ["smallint", "-32768", -32768],
  ["integer", "2147483647", 2147483647],
  ["bigint", "-9223372036854775808", "-9223372036854775808"],
  ["real", "1.5", 1.5],
  ["double precision", "0.30000000000000004", 0.1 + 0.2],
  ["numeric(38,10)", DIGITS_38, DIGITS_38],
  ["numeric", "1e-5", "0.00001"],
  ["text", "naïve ☃", "naïve ☃"],
  ["varchar(5)", "", ""],
  ["char(4)", "ab", "ab  "],
  ["bytea", "\\x00ff", Buffer.from([0, 255])],
  ["date", "1999-12-31", new Date(1999, 11, 31)],
  ["time", "23:59:59.000001", "23:59:59.000001"],
  ["timestamp", "9999-01-02 03:04:05.5", new Date(9999, 0, 2, 3, 4, 5, 500)],
  ["timestamptz", "1969-07-20 22:17:40+02", new Date("1969-07-20T20:17:40Z")],
  ["uuid", KEY, KEY],
  ["json", '{"a": [null]}', { a: [null] }],
  ["jsonb", '{"b": 1.5}', { b: 1.5 }],
  ["integer[]", "{{1,2},{3,NULL}}", [[1, 2], [3, null]]],
  ["text[]", '{"a,b","",NULL}', ["a,b", "", null]],
];

async function connect(context, options) {
  const client = new Client(options);
  await client.connect();
  context.after(() => client.end());
  return client;
}

async function rows(client, text, values) {
  return (await client.query({ text, values, rowMode: "array" })).rows;
}

test("every type is a result and a parameter", async (context) => {
  const db = await connect(context);
  const values = SAMPLES.map(([, , value]) => value);
  await db.query(`CREATE TEMP TABLE t (${SAMPLES.map(([type], place) => `c${place} ${type}`)})`);
  await db.query(`INSERT INTO t VALUES (${SAMPLES.map(([, text]) => db.escapeLiteral(text))})`);
  await db.query(`INSERT INTO t VALUES (${values.map((_, place) => `$${place + 1}`)})`, values);
  assert.deepEqual(await rows(db, "SELECT * FROM t"), [values, values]);

  const [[interval]] = await rows(db, "SELECT interval '14 months -3 days 4.5 seconds'");
  assert.deepEqual({ ...interval }, { years: 1, months: 2, days: -3, seconds: 4, milliseconds: 500 });
  assert.deepEqual(await rows(db, "SELECT $1::interval::text", [interval]), [["1 year 2 mons -3 days +00:00:04.5"]]);
});

test("parameters have no types, also in LIMIT and OFFSET", async (context) => {
  const db = await connect(context);
  const text = "SELECT amount, $1 FROM sales.orders WHERE store = ANY($2) ORDER BY 1 LIMIT $3 OFFSET $4";
  assert.deepEqual(await rows(db, text, [7, [1, 2], 1, 1]), [["5.00", "7"]]);
  for (const [limit, count] of [[2, 2], [0, 0], [null, 3]]) {
    const named = { name: "page", text: "SELECT * FROM sales.orders LIMIT $1", values: [limit] };
    assert.equal((await db.query(named)).rowCount, count);
  }
});

test("each statement of a query has its command and its count", async (context) => {
  const db = await connect(context);
  const results = await db.query("CREATE TEMP TABLE t (n int); INSERT INTO t VALUES (1), (2); DELETE FROM t");
  assert.deepEqual(
    results.map(({ command, rowCount }) => [command, rowCount]),
    [["CREATE", null], ["INSERT", 2], ["DELETE", 2]],
  );
});

test("an error has its code and detail, and aborts the transaction", async (context) => {
  const db = await connect(context);
  await db.query("BEGIN");
  await assert.rejects(db.query("INSERT INTO customers VALUES ($1, $2)", [1, "new"]), {
    code: "23505",
    detail: "Key (id)=(1) already exists.",
  });
  await assert.rejects(db.query("SELECT 1"), { code: "25P02" });
  assert.equal((await db.query("COMMIT")).command, "ROLLBACK");
});

test("a cursor is read in pieces, and closed before its end", async (context) => {
  const db = await connect(context);
  const cursor = db.query(new Cursor("SELECT n FROM generate_series(1, $1::int) n ORDER BY n", [1000]));
  assert.deepEqual(await cursor.read(2), [{ n: 1 }, { n: 2 }]);
  assert.deepEqual(await cursor.read(1), [{ n: 3 }]);
  await cursor.close();
  assert.deepEqual(await rows(db, "SELECT 1"), [[1]]);
});

test("COPY streams both ways", async (context) => {
  const db = await connect(context);
  await db.query("CREATE TEMP TABLE t (LIKE sales.orders)");
  for (const format of ["csv", "binary"]) {
    const data = await buffer(db.query(copy.to(`COPY sales.orders TO STDOUT (FORMAT ${format})`)));
    await pipeline(Readable.from([data]), db.query(copy.from(`COPY t FROM STDIN (FORMAT ${format})`)));
  }
  assert.deepEqual(await rows(db, "SELECT count(*), sum(amount) FROM t"), [["6", "50.00"]]);
});

test("a pool's options become settings of its connections", async (context) => {
  const pool = new Pool({ max: 2, lock_timeout: 5000, idle_in_transaction_session_timeout: 60000 });
  context.after(() => pool.end());
  const names = ["lock_timeout", "idle_in_transaction_session_timeout", "statement_timeout"];
  const answers = await Promise.all(names.map((name) => rows(pool, "SELECT current_setting($1)", [name])));
  assert.deepEqual(answers.flat(2), ["5s", "1min", "0"]);
});

test("statement_timeout stops a query", async (context) => {
  const db = await connect(context, { statement_timeout: 50 });
  await assert.rejects(db.query("SELECT pg_sleep(600)"), { code: "57014" });
});

test("a transaction that is left idle ends its connection", async (context) => {
  const db = await connect(context, { idle_in_transaction_session_timeout: 1 });
  const ended = new Promise((resolve) => db.on("error", resolve));
  await db.query("BEGIN");
  assert.equal((await ended).code, "25P03");
});
