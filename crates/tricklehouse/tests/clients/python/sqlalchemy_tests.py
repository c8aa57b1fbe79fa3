"""SQLAlchemy and pandas, over psycopg, on the database that libpq's environment variables name."""

import unittest
from decimal import Decimal

import pandas as pd
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.automap import automap_base
from sqlalchemy.orm import Session

from samples import COLUMNS, LITERALS, SCALARS, VALUES


def picked(found, *keys):
    return [tuple(each[key] for key in keys) for each in found]


class OnAnEngine(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.engine = sa.create_engine("postgresql+psycopg://", pool_pre_ping=True)
        cls.addClassCleanup(cls.engine.dispose)

    def setUp(self):
        # Closing it rolls back what a test made.
        self.db = self.enterContext(self.engine.connect())
        self.db.begin()
        self.inspector = sa.inspect(self.db)


class Reflection(OnAnEngine):
    def test_schemas_tables_and_views_are_listed(self):
        self.db.exec_driver_sql("CREATE TEMP TABLE scratch (n int)")
        self.assertLessEqual({"public", "sales"}, set(self.inspector.get_schema_names()))
        self.assertEqual(self.inspector.get_table_names(), ["customers"])
        self.assertEqual(self.inspector.get_table_names("sales"), ["orders"])
        self.assertEqual(self.inspector.get_temp_table_names(), ["scratch"])
        self.assertEqual(self.inspector.get_view_names(), ["spending"])
        self.assertEqual(self.inspector.get_materialized_view_names(), [])
        self.assertIn("sales.orders", self.inspector.get_view_definition("spending"))
        self.assertEqual([self.inspector.has_table(name) for name in ("customers", "orders")], [True, False])

    def test_columns_have_their_defaults_comments_and_identity(self):
        columns = self.inspector.get_columns("customers")
        self.assertEqual(
            picked(columns, "name", "nullable", "comment"),
            [("id", False, None), ("email", False, None), ("city", True, "Where they live"), ("tags", True, None)],
        )
        self.assertRegex(columns[2]["default"], "^'Leeds'")
        self.assertEqual(picked([columns[0]["identity"]], "always", "start", "increment"), [(False, 1, 1)])
        self.assertEqual(self.inspector.get_table_comment("customers"), {"text": "Who buys"})

    def test_keys_constraints_and_indexes_are_found(self):
        key = self.inspector.get_pk_constraint("orders", "sales")
        self.assertEqual(picked([key], "name", "constrained_columns"), [("orders_pkey", ["store", "id"])])
        foreign = self.inspector.get_foreign_keys("orders", "sales")
        self.assertEqual(
            picked(foreign, "name", "constrained_columns", "referred_table", "referred_columns"),
            [("placed_by", ["customer"], "customers", ["id"])],
        )
        unique = self.inspector.get_unique_constraints("customers")
        self.assertEqual(picked(unique, "name", "column_names"), [("customers_email_key", ["email"])])
        indexes = self.inspector.get_indexes("orders", "sales")
        self.assertEqual(
            picked(indexes, "name", "column_names", "unique"),
            [("orders_by_customer", ["customer", "placed_at"], False)],
        )
        [check] = self.inspector.get_check_constraints("orders", "sales")
        self.assertEqual(check["name"], "positive")
        self.assertRegex(check["sqltext"], "^amount > 0")

    def test_every_type_is_reflected_and_read(self):
        self.db.exec_driver_sql(f"CREATE TABLE t ({COLUMNS}); INSERT INTO t VALUES ({LITERALS})")
        table = sa.Table("t", sa.MetaData(), autoload_with=self.db)
        spelled = [column.type.compile(self.db.dialect).lower().replace(", ", ",") for column in table.columns]
        usual = [name.replace(" without time zone", "").replace(" with time zone", "tz") for name in spelled]
        scalars = [sample.sql_type for sample in SCALARS]
        self.assertEqual(usual, [*scalars, *(f"{name}[]" for name in scalars), "integer[]"])
        self.assertEqual(tuple(self.db.execute(table.select()).one()), VALUES)

    def test_reflected_classes_are_joined_and_written(self):
        base = automap_base()
        base.prepare(autoload_with=self.db, schema="sales")
        customers, orders = base.classes.customers, base.classes.orders
        with Session(self.db) as session:
            new = customers(email="cy@example.com", orders_collection=[orders(store=3, id=1, amount=7)])
            session.add(new)
            session.flush()
            self.assertEqual(new.city, "Leeds")
            totals = sa.select(sa.func.sum(orders.amount)).join(customers).group_by(customers.id).order_by(customers.id)
            self.assertEqual(session.scalars(totals).all(), [Decimal("24.99"), Decimal("0.01"), Decimal(7)])

    def test_a_declared_table_is_created_upserted_and_dropped(self):
        metadata = sa.MetaData()
        columns = [sa.Column("id", sa.Integer, primary_key=True), sa.Column("name", sa.String(9), unique=True)]
        stores = sa.Table("stores", metadata, *columns, sa.Column("visits", sa.Integer, index=True), comment="Shops")
        for _ in range(2):
            metadata.create_all(self.db)
        added = stores.insert().returning(stores.c.id, sort_by_parameter_order=True)
        self.assertEqual(self.db.scalars(added, [{"name": "a"}, {"name": "b"}]).all(), [1, 2])
        upsert = insert(stores).on_conflict_do_update(index_elements=["name"], set_={"visits": 5})
        self.db.execute(upsert, {"name": "b"})
        self.assertEqual(self.db.execute(stores.select().order_by("id")).all(), [(1, "a", None), (2, "b", 5)])
        metadata.drop_all(self.db)
        self.assertFalse(self.inspector.has_table("stores"))


class Pandas(OnAnEngine):
    def test_a_frame_is_written_replaced_appended_to_and_read_back(self):
        frame = pd.DataFrame(
            {
                "Order No": [1, 2, 2**40],
                "price": [0.1, None, 1e300],
                "name": ["naïve", None, "100%"],
                "paid": [True, False, True],
                "at": pd.to_datetime(["2027-01-02 03:04:05.000006", None, "1969-12-31 00:00:00.0"]),
                "instant": pd.to_datetime(["2027-01-02 10:00+02:00"] * 3, utc=True),
            }
        )
        frame.head(1).to_sql("frame", self.db)
        frame.head(2).to_sql("frame", self.db, if_exists="replace", index=False)
        frame.tail(1).to_sql("frame", self.db, if_exists="append", index=False, method="multi")
        pd.testing.assert_frame_equal(pd.read_sql("frame", self.db).sort_values("Order No", ignore_index=True), frame)

    def test_a_query_is_read_in_chunks_from_a_server_side_cursor(self):
        self.db.execution_options(stream_results=True)
        query = sa.text("SELECT n FROM generate_series(1, 250) n WHERE n > :least ORDER BY n")
        chunks = list(pd.read_sql_query(query, self.db, params={"least": 10}, chunksize=100))
        self.assertEqual([len(chunk) for chunk in chunks], [100, 100, 40])
        self.assertEqual(pd.concat(chunks)["n"].tolist(), list(range(11, 251)))

    def test_a_view_and_repeated_column_names_are_read(self):
        self.assertEqual(sorted(pd.read_sql_table("spending", self.db)["total"]), [0.01, 24.99])
        sql = "SELECT c.id, o.id FROM customers c JOIN sales.orders o ON c.id = customer ORDER BY 1, 2"
        frame = pd.read_sql(sql, self.db)
        self.assertEqual((list(frame.columns), frame.to_numpy().tolist()), (["id", "id"], [[1, 1], [1, 2], [2, 1]]))
