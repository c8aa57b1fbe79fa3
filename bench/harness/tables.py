"""A table's shape, in types that every engine understands."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.csv


@dataclass(frozen=True)
class Table:
    name: str
    key: tuple[str, ...]
    columns: Mapping[str, str] = field(hash=False)
    repetitive: frozenset[str] = frozenset()
    """The columns of text with few distinct values, for an engine that has to be told."""
    nullable: frozenset[str] = frozenset()

    def definition(self, *, keyed: bool = True) -> str:
        parts = [f"{name} {kind}{'' if name in self.nullable else ' NOT NULL'}" for name, kind in self.columns.items()]
        key = [f"PRIMARY KEY ({', '.join(self.key)})"] if keyed and self.key else []
        return f"CREATE TABLE {self.name} ({', '.join(parts + key)})"

    def insert(self, rows: int) -> str:
        """With a parameter for each value."""
        places = (f"${place}" for place in itertools.count(1))
        values = (f"({', '.join(itertools.islice(places, len(self.columns)))})" for _ in range(rows))
        return f"INSERT INTO {self.name} VALUES {', '.join(values)}"

    def on_conflict_overwrite(self) -> str:
        overwrite = ", ".join(f"{name} = excluded.{name}" for name in self.columns if name not in self.key)
        return f"ON CONFLICT ({', '.join(self.key)}) DO UPDATE SET {overwrite}"


def read_by(queries: Iterable[str], tables: Sequence[Table]) -> list[Table]:
    """Those that the queries name, so that a run of a few queries loads no others."""
    words = {word for sql in queries for word in re.findall(r"\w+", sql.lower())}
    return [table for table in tables if table.name in words]


def as_csv(rows: pa.Table) -> bytes:
    """Without a header."""
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(rows, sink, pyarrow.csv.WriteOptions(include_header=False))
    return sink.getvalue().to_pybytes()


def as_arrow(rows: pa.Table) -> bytes:
    """In Arrow's stream format."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as stream:
        stream.write_table(rows, max_chunksize=8192)
    return sink.getvalue().to_pybytes()
