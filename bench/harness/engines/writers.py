"""How each server is given a commit: the fastest of the forms that were tried, for a small one and for a large one.

Tried were literal and prepared INSERT … ON CONFLICT, arrays with `unnest`, COPY through a temporary table, DELETE and
COPY, and COPY of CSV or Arrow with ON_CONFLICT, as far as each server has them.
"""

from abc import abstractmethod
from collections.abc import Sequence

import pyarrow as pa

from ..tables import Table, as_arrow, as_csv
from . import Batch, Writer, rows_of
from .link import Call, Connection, Copy, Link

Steps = Sequence[Call | Copy]


class ServerWriter(Writer[Steps]):
    small_transactions: int
    """Up to this many are sent as parameters, and more by COPY."""

    def __init__(self, connection: Connection) -> None:
        self.connection, self.link = connection, Link(connection)

    def prepare(self, batch: Batch) -> Steps:
        is_small = min(map(len, batch.values())) <= self.small_transactions
        return [self.call(*part) if is_small else self.copy(*part) for part in batch.items()]

    def commit(self, inputs: Sequence[Steps]) -> None:
        steps = [step for own in inputs for step in own]
        if calls := [step for step in steps if isinstance(step, Call)]:
            assert len(calls) == len(steps), "the batches of one commit are of one size"
            self.link.call(calls)
        else:
            self.link.copy([step for step in steps if isinstance(step, Copy)])

    @abstractmethod
    def call(self, table: Table, rows: pa.Table) -> Call: ...

    @abstractmethod
    def copy(self, table: Table, rows: pa.Table) -> Copy: ...


class TricklehouseWriter(ServerWriter):
    small_transactions = 20

    def call(self, table: Table, rows: pa.Table) -> Call:
        values = [value for row in rows_of(rows) for value in self.link.in_binary(row, table.columns.values())]
        return Call(self.link.prepared(f"{table.insert(len(rows))} {table.on_conflict_overwrite()}"), values)

    def copy(self, table: Table, rows: pa.Table) -> Copy:
        return Copy(f"COPY {table.name} FROM STDIN (FORMAT arrow, ON_CONFLICT update)", as_arrow(rows))


class PostgresWriter(ServerWriter):
    small_transactions = 100

    def call(self, table: Table, rows: pa.Table) -> Call:
        types = [f"{kind}[]" for kind in table.columns.values()]
        arrays = ["{" + ",".join(f'"{value}"' for value in column.to_pylist()) + "}" for column in rows.columns]
        places = ", ".join(f"${place}::{kind}" for place, kind in enumerate(types, start=1))
        sql = f"INSERT INTO {table.name} SELECT * FROM unnest({places}) {table.on_conflict_overwrite()}"
        return Call(self.link.prepared(sql), self.link.in_binary(arrays, types))

    def copy(self, table: Table, rows: pa.Table) -> Copy:
        orders = ",".join(map(str, rows[table.key[0]].unique().to_pylist()))
        delete = f"DELETE FROM {table.name} WHERE {table.key[0]} = ANY('{{{orders}}}')"
        return Copy(f"{delete}; COPY {table.name} FROM STDIN (FORMAT binary)", self._in_binary(table, rows))

    def _in_binary(self, table: Table, rows: pa.Table) -> bytes:
        with self.connection.transaction(force_rollback=True), self.connection.cursor() as cursor:
            cursor.execute(f"CREATE TEMPORARY TABLE converted (LIKE {table.name})")
            self.link.copy([Copy("COPY converted FROM STDIN (FORMAT csv)", as_csv(rows))])
            with cursor.copy("COPY converted TO STDOUT (FORMAT binary)") as copy:
                return b"".join(copy)
