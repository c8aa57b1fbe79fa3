"""The systems that are measured. A new peer is a module here with an `Engine`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ..tpch.schema import Table

Row = Sequence[object]


@dataclass(frozen=True)
class Reply:
    seconds: float
    """Until the whole result was in this process. Making Python objects of it is no engine's cost."""
    rows: Callable[[], Sequence[Row]]


class Engine(Protocol):
    name: str

    def load(self, table: Table, csv: Path) -> int:
        """Creates the table from the file, in the file's order, and returns its number of rows."""

    def settle(self) -> None:
        """Does now whatever the engine would do later by itself, so that it is at rest."""

    def query(self, sql: str) -> Reply: ...
