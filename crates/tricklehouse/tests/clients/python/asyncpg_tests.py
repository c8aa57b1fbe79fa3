"""asyncpg, which has every value in binary, on the database that libpq's environment variables name."""

import asyncio
import io
import json
import unittest

import asyncpg

from samples import COLUMNS, LITERALS, NULLS, SAMPLES, VALUES


class Asyncpg(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        asyncio.get_running_loop().set_debug(False)
        self.db = await asyncpg.connect()
        self.addAsyncCleanup(self.db.close)

    async def rows(self, sql):
        return [tuple(row) for row in await self.db.fetch(sql)]

    async def decode_documents(self):
        # The binary form of jsonb is its text, after a version number.
        for name, prefix in (("json", b""), ("jsonb", b"\x01")):
            await self.db.set_type_codec(
                name,
                schema="pg_catalog",
                format="binary",
                encoder=lambda value, prefix=prefix: prefix + json.dumps(value).encode(),
                decoder=lambda data, prefix=prefix: json.loads(data.removeprefix(prefix)),
            )

    async def test_every_type_is_a_result_and_a_parameter_once_its_arrays_are_looked_up(self):
        await self.decode_documents()
        self.assertEqual(await self.rows(f"SELECT {LITERALS}"), [VALUES])
        await self.db.execute(f"CREATE TEMP TABLE t ({COLUMNS})")
        placeholders = ", ".join(f"${place + 1}" for place in range(len(SAMPLES)))
        await self.db.executemany(f"INSERT INTO t VALUES ({placeholders})", [VALUES, NULLS])
        self.assertEqual(await self.rows("SELECT * FROM t ORDER BY c0"), [VALUES, NULLS])

    async def test_every_type_is_copied_both_ways_in_binary(self):
        await self.decode_documents()
        await self.db.execute(f"CREATE TEMP TABLE t ({COLUMNS})")
        self.assertEqual(await self.db.copy_records_to_table("t", records=[VALUES, NULLS]), "COPY 2")
        copied = io.BytesIO()
        await self.db.copy_from_table("t", output=copied, format="binary")
        copied.seek(0)
        await self.db.copy_to_table("t", source=copied, format="binary")
        self.assertEqual(await self.rows("SELECT * FROM t ORDER BY c0"), [VALUES, VALUES, NULLS, NULLS])

    async def test_a_statement_tells_the_types_of_its_parameters(self):
        sql = "SELECT amount FROM sales.orders WHERE id = ANY($1) AND placed_at IS DISTINCT FROM $2 ORDER BY 1 LIMIT $3"
        statement = await self.db.prepare(sql)
        self.assertEqual([each.name for each in statement.get_parameters()], ["int8[]", "timestamptz", "int8"])
        self.assertEqual(str(await statement.fetchval([1, 2], None, 1)), "19.99")

    async def test_a_pool_resets_a_connection_for_its_next_user(self):
        async with asyncpg.create_pool(min_size=1, max_size=1, server_settings={"search_path": "sales"}) as pool:
            async with pool.acquire() as db:
                first = await db.fetchval("SELECT pg_backend_pid()")
                await db.execute("SET search_path = public; DECLARE left_open CURSOR WITH HOLD FOR SELECT 1")
            async with pool.acquire() as db:
                self.assertEqual(await db.fetchval("SELECT pg_backend_pid()"), first)
                self.assertEqual(await db.fetchval("SHOW search_path"), "sales")
                with self.assertRaises(asyncpg.InvalidCursorNameError):
                    await db.execute("FETCH left_open")

    async def test_a_pool_serves_more_tasks_than_it_has_connections(self):
        await self.db.execute("CREATE TABLE visits (n int PRIMARY KEY)")
        async with asyncpg.create_pool(min_size=3, max_size=3) as pool:
            await asyncio.gather(*(pool.execute("INSERT INTO visits VALUES ($1)", n) for n in range(30)))
        self.assertEqual(await self.db.fetchval("SELECT sum(n) FROM visits"), sum(range(30)))

    async def test_a_cursor_is_read_in_pieces(self):
        sql = "SELECT n FROM generate_series(1, $1::int) n ORDER BY n"
        async with self.db.transaction(isolation="repeatable_read", readonly=True):
            self.assertEqual([row["n"] async for row in self.db.cursor(sql, 500, prefetch=70)], list(range(1, 501)))
            cursor = await self.db.cursor(sql, 500)
            self.assertEqual(await cursor.forward(100), 100)
            self.assertEqual([row["n"] for row in await cursor.fetch(2)], [101, 102])

    async def test_a_cached_statement_follows_a_change_of_its_table_and_writes_once(self):
        await self.db.execute("CREATE TEMP TABLE t (n int)")
        insert = "INSERT INTO t (n) VALUES (1) RETURNING *"
        self.assertEqual(await self.rows(insert), [(1,)])
        await self.db.execute("ALTER TABLE t ADD COLUMN note text")
        self.assertEqual(await self.rows(insert), [(1, None)])
        self.assertEqual(await self.db.fetchval("SELECT count(*) FROM t"), 2)

    async def test_a_query_that_the_client_gives_up_on_is_cancelled(self):
        sleep = await self.db.prepare("SELECT pg_sleep(600)")
        with self.assertRaises(TimeoutError):
            await sleep.fetch(timeout=0.2)
        self.assertEqual(await self.db.fetchval("SELECT 1"), 1)

    async def test_statement_timeout_aborts_the_transaction(self):
        await self.db.execute("BEGIN; SET LOCAL statement_timeout = 50")
        with self.assertRaises(asyncpg.QueryCanceledError):
            await self.db.execute("SELECT pg_sleep(600)")
        with self.assertRaises(asyncpg.InFailedSQLTransactionError):
            await self.db.fetch("SELECT 1")
        await self.db.execute("ROLLBACK")
        self.assertEqual(await self.db.fetchval("SHOW statement_timeout"), "0")
