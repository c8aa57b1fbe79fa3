"""A server that speaks PostgreSQL's protocol."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import psycopg
from psycopg.sql import Literal

from ..tpch.schema import Table
from . import Reply


class Database(ABC):
    name: str

    def __init__(self, url: str) -> None:
        self.url = url

    def connect(self) -> None:
        self.connection = psycopg.connect(self.url, autocommit=True, prepare_threshold=2**62)

    def execute(self, sql: str, parameters: Sequence[object] | None = None) -> int:
        """Commits one statement, prepared if it has parameters, and returns how many rows it wrote."""
        return self.connection.execute(sql, parameters, prepare=parameters is not None).rowcount

    def query(self, sql: str) -> Reply:
        start = time.perf_counter()
        cursor = self.connection.execute(sql, prepare=False)
        return Reply(time.perf_counter() - start, cursor.fetchall)

    def load(self, table: Table, csv: Path) -> int:
        self.execute(table.definition())
        return self.execute(f"COPY {table.name} FROM {Literal(str(csv)).as_string()} WITH (FORMAT csv, HEADER)")

    @abstractmethod
    def settle(self) -> None: ...
