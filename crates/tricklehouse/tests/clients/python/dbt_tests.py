"""dbt-postgres builds the project in `../dbt`, in the database that libpq's environment variables name."""

import json
import os
import shutil
import tempfile
import unittest
from decimal import Decimal
from pathlib import Path

import psycopg
from dbt.cli.main import dbtRunner

OFFLINE = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DBT_VERSION_CHECK": "false"}


class Dbt(unittest.TestCase):
    def setUp(self):
        os.environ.update(OFFLINE)
        # dbt writes into its project.
        self.project = Path(self.enterContext(tempfile.TemporaryDirectory())) / "project"
        shutil.copytree(Path(__file__).parent.parent / "dbt", self.project)
        self.db = self.enterContext(psycopg.connect(autocommit=True))
        self.db.execute("CREATE ROLE analyst")

    def dbt(self, *command):
        folders = ["--project-dir", str(self.project), "--profiles-dir", str(self.project)]
        outcome = dbtRunner().invoke([*command, *folders, "--quiet", "--log-level-file", "none"])
        if outcome.exception:
            raise outcome.exception
        return outcome

    def statuses(self, *command):
        return {each.node.name: str(each.status) for each in self.dbt(*command).result}

    def rows(self, sql):
        return self.db.execute(sql).fetchall()

    def test_a_project_is_built_built_again_tested_and_documented(self):
        views, tables = ["named_orders", "store_report"], ["store_totals", "store_counts", "order_log", "merged_orders"]
        models = dict.fromkeys(views + tables, "success")
        self.assertEqual(self.statuses("seed"), {"stores": "success"})
        self.assertEqual(self.statuses("run"), models)
        totals = "SELECT name, total FROM marts.store_report ORDER BY name"
        self.assertEqual(self.rows(totals), [("Harbour", Decimal("0.01")), ("O'Connell St", Decimal("24.99"))])

        # The incremental models take only ids from 2 on, so the change to id 1 shows that they were not rebuilt.
        self.db.execute("UPDATE sales.orders SET amount = amount + 1; INSERT INTO sales.orders VALUES (2, 3, 2, 100)")
        self.assertEqual(self.statuses("seed"), {"stores": "success"})
        self.assertEqual(self.statuses("run"), models)
        self.assertEqual(self.rows(totals), [("Harbour", Decimal("101.01")), ("O'Connell St", Decimal("26.99"))])
        for model in ("order_log", "merged_orders"):
            amounts = self.rows(f"SELECT amount::text FROM marts.{model} ORDER BY store, id")
            self.assertEqual(amounts, [("19.99",), ("6.00",), ("0.01",), ("100.00",)])
        readable = "SELECT table_name FROM information_schema.role_table_grants WHERE grantee = 'analyst'"
        self.assertCountEqual([name for (name,) in self.rows(readable)], models)

        self.assertEqual(list(self.statuses("test").values()), ["pass"] * 4)
        self.db.execute("INSERT INTO marts.store_totals SELECT * FROM marts.store_totals")
        failed = [name for name, status in self.statuses("test").items() if status != "pass"]
        self.assertEqual(failed, ["unique_store_totals_name"])

        self.assertTrue(self.dbt("docs", "generate").success)
        catalog = json.loads((self.project / "target/catalog.json").read_text())
        self.assertEqual(
            {node["metadata"]["name"]: node["metadata"]["type"] for node in catalog["nodes"].values()},
            dict.fromkeys([*tables, "stores"], "BASE TABLE") | dict.fromkeys(views, "VIEW"),
        )
        documented = catalog["nodes"]["model.shop.store_totals"]
        self.assertEqual(documented["metadata"]["comment"], "What each store took")
        self.assertEqual(documented["columns"]["name"]["comment"], "The store's name")
        self.assertEqual(catalog["sources"]["source.shop.sales.orders"]["columns"]["amount"]["type"], "numeric(12,2)")
